/* A selection over a span of the archive: the same packets each time that it is read. */
#pragma once

#include <stdatomic.h>

#include "portglow/query/inspector.h"

typedef struct pg_packet_query {
    pg_packet_archive archive;
    pg_selection selection;
    bool unprompted; /* narrows it to TCP packets with neither ACK nor RST */
    pg_unit unit;    /* that ranks the result */
    int64_t from, to;
    bool dropped;           /* see pg_query_result */
    int64_t pass_start;     /* of a file: a loop may have moved on by the time that it is read again */
    pg_packet_range *range; /* where the input cannot be read again */
} pg_packet_query;

/* Times in [from, to). Release it with pg_packet_range_destroy on its
 * range.
 */
pg_packet_query pg_packet_query_take(const pg_packet_archive *archive, const pg_selection *selection,
                                     int64_t from, int64_t to);
/* Shows the consumer all of its packets, selected or not. */
bool pg_packet_query_scan(const pg_packet_query *query, pg_batch_consumer consumer, pg_error *error);

pg_decoded pg_packet_query_decode(const pg_packet_query *query, const uint8_t *bytes,
                                  pg_descriptor descriptor);
bool pg_packet_query_holds(const pg_packet_query *query, const uint8_t *bytes, pg_descriptor descriptor,
                           const pg_decoded *packet);

/* Ways for a run to end early, which it does as a failure. All zero is none. */
typedef struct pg_query_limits {
    const atomic_bool *abandoned;
    uint64_t most_packets;
    uint64_t packets; /* set to how many were read, selected or not, */
    int64_t reached;  /* and to the time of the last */
} pg_query_limits;

/* These two work on the calling thread. Damage part of the way through is no failure: the result says so. */
bool pg_packet_query_run(const pg_packet_query *query, pg_query_limits *limits, pg_query_result *result,
                         pg_error *error);
/* Never writes over a file. The file stays within `most_bytes`; 0 is no limit. */
bool pg_packet_query_save(const pg_packet_query *query, const char *path, uint64_t most_bytes,
                          pg_saved *saved, pg_error *error);

bool pg_selection_holds(const pg_selection *selection, const uint8_t *bytes, pg_descriptor descriptor,
                        const pg_decoded *packet);
/* Of an Ethernet frame with one tag at most; 0 for others, and where the field is a length. */
uint32_t pg_ethertype_of(const uint8_t *bytes, pg_descriptor descriptor, const pg_decoded *packet);
