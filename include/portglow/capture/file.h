/* Capture files: pcap and pcapng, plain or compressed, from a path or a pipe. */
#pragma once

#include "portglow/capture/links.h"

/* The strings must outlive the source. */
typedef struct pg_file_desc {
    const char *const *paths; /* a playlist, which docs/files.md puts in order; "-" is standard input */
    uint32_t path_count;
    const char *filter;   /* BPF, or NULL */
    uint32_t chunk_size;  /* bytes read at a time; 0 is the tuned default */
    bool whole_packets;   /* a consumer will read every byte, so reading beats mapping */
    bool totals_only;     /* plain files that overlap only slightly then need not be merged */
    pg_link_table *links; /* numbers the interfaces by their names; borrowed, or NULL */
} pg_file_desc;

/* Reads in order, on one thread. While files are merged, batches keep one `file`, and each interface of each
 * file has a clock of its own. Returns NULL on failure. */
pg_source *pg_file_open(const pg_file_desc *desc, pg_error *error);

/* Up to `threads` queues that between them deliver every packet once. Input that is compressed, piped
 * or to be merged gets one queue, as from pg_file_open. */
bool pg_file_open_queues(const pg_file_desc *desc, uint32_t threads, pg_rx_queues *queues, pg_error *error);
