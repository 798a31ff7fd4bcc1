/* Sorts a batch's packets, with no branch that usual traffic makes hard to predict, into the few that need a
 * closer look, the TCP segments that matter only if they go on from an opening, and the rest. */
#pragma once

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

typedef struct pg_client_segment {
    uint64_t flow_hash;
    uint32_t index; /* in the batch */
} pg_client_segment;

/* Start it zeroed. A list may have a packet too many, such as a malformed one, but never lacks one. */
typedef struct pg_name_prefilter {
    uint64_t *notable;           /* a bit a packet */
    pg_client_segment *segments; /* in order, and none of them notable */
    uint32_t segment_count;
    uint64_t *openers;  /* those of the notable that may begin an opening */
    uint64_t *low_syns; /* those of the openers that pass pg_is_low_client_syn */
    uint32_t room;
} pg_name_prefilter;

void pg_name_prefilter_run(pg_name_prefilter *prefilter, const pg_batch *batch, pg_tunnels tunnels);
void pg_name_prefilter_free(pg_name_prefilter *prefilter);
/* The first segment from that packet on, or the end of them. */
const pg_client_segment *pg_name_prefilter_segment_from(const pg_name_prefilter *prefilter, uint32_t index);

/* The first packet from `index` on that has its bit set, or `end` where there is none before that. */
static inline uint32_t pg_name_prefilter_next(const uint64_t *bitmap, uint32_t index, uint32_t end) {
    enum { BITS = 64 };
    for (; index < end; index += BITS - index % BITS) {
        const uint64_t bits = bitmap[index / BITS] >> index % BITS;
        if (bits)
            return PG_MIN(index + (uint32_t)__builtin_ctzll(bits), end);
    }
    return end;
}
