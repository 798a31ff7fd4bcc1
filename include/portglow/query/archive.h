/* Where packets can be read again. Times are the model's: pass_start + time. */
#pragma once

#include "portglow/pipeline/recording.h"
#include "portglow/query/hosts_file.h"
#include "portglow/query/kept_headers.h"
#include "portglow/query/matched_packets.h"
#include "portglow/query/packet_ring.h"
#include "portglow/query/probe_counts.h"

/* All are borrowed. */
typedef struct pg_packet_archive {
    pg_recording *recording; /* gives files and the demo again, and says what moment is shown */
    pg_kept_headers *kept;   /* spares most of that reading; or NULL */
    pg_packet_ring *recent;  /* for live and stream input; NULL otherwise */
    pg_probe_counts *probes; /* on a wall; NULL otherwise */
    uint32_t threads;        /* for a question that can use several; 0 is one */
    pg_tunnels tunnels;
    const pg_rules *rules;       /* or NULL for the default ones */
    bool headers_only;           /* what is saved from a file is cut as the recent packets would be */
    int64_t start;               /* of this run: saved state keeps no packets of earlier ones */
    pg_matched_packets *matched; /* are saved whole, where `recent` has their headers; or NULL */

    /* For a selection's link and name. Each may be NULL. */
    pg_link_table *links;
    const pg_hosts_file *hosts_file;
    pg_names *names;
} pg_packet_archive;

/* False where no packet with a time in [from, to) can be read again. */
bool pg_packet_archive_keeps(const pg_packet_archive *archive, int64_t from, int64_t to);
