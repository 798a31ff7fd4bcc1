/* A selection over a span of the archive: the same packets each time that it is read. */
#pragma once

#include <stdatomic.h>

#include "archive_reader.h"
#include "portglow/query/inspector.h"

typedef struct pg_packet_query {
    pg_packet_archive archive;
    pg_selection selection;
    pg_unit unit; /* that ranks the result */
    int64_t from, to;
    bool dropped;           /* see pg_query_result */
    int64_t pass_start;     /* of a file: a loop may have moved on by the time that it is read again */
    pg_packet_range *range; /* where the input cannot be read again */
} pg_packet_query;

/* Times in [from, to). Release it with pg_packet_range_destroy on its range. */
pg_packet_query pg_packet_query_take(const pg_packet_archive *archive, const pg_selection *selection,
                                     int64_t from, int64_t to);

/* How a scan may end early, which it does as a failure, and how far it got. Start it zeroed. */
typedef struct pg_query_scan {
    const atomic_bool *abandoned; /* or NULL */
    bool in_any_order;            /* on the archive's threads; otherwise on the caller's */
    bool to_save;                 /* see pg_archive_reader_desc */
    uint64_t packets;             /* set to how many were read, selected or not, */
    int64_t reached;              /* and to the time of the last */
} pg_query_scan;

/* Shows the consumer its selected packets. */
bool pg_packet_query_scan(const pg_packet_query *query, pg_query_scan *scan, pg_batch_consumer consumer,
                          pg_error *error);
/* The same in the caller's own steps. Closing notes how far those got. */
pg_archive_reader *pg_packet_query_open(const pg_packet_query *query, const pg_query_scan *scan,
                                        pg_batch_consumer consumer);
void pg_packet_query_close(pg_archive_reader *reader, pg_query_scan *scan);
/* Of its span, as far as the input goes, for rates. */
int64_t pg_packet_query_duration(const pg_packet_query *query, const pg_query_scan *scan);

pg_decoded pg_packet_query_decode(const pg_packet_query *query, const uint8_t *bytes,
                                  pg_descriptor descriptor);

/* These two work on the calling thread. Damage part of the way through is no failure: the result says so. */
bool pg_packet_query_run(const pg_packet_query *query, const atomic_bool *abandoned, pg_query_result *result,
                         pg_error *error);
/* Never writes over a file. The file stays within `most_bytes`; 0 is no limit. */
bool pg_packet_query_save(const pg_packet_query *query, const char *path, uint64_t most_bytes,
                          pg_saved *saved, pg_error *error);
