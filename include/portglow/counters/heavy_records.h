/* The arithmetic that picks a busy tick's few records of interest, on the host and on the device. Packets are
 * summed in buckets, by a hash that is the same in every run. Each bucket then gets bits that say what its
 * records are wanted for. */
#pragma once

#include "portglow/counters/conversation_sample.h"

enum {
    PG_MOST_FILTER_BITS = 14,
    PG_MOST_FILTER_BUCKETS = 1 << PG_MOST_FILTER_BITS,
    PG_BUSY_TICK = 2 * PG_MOST_FILTER_BUCKETS /* packets, from which it has that many */
};

/* The bits below these are for hosts. */
enum {
    PG_FILTER_CONVERSATION = 1 << PG_ENDS * PG_SIDES,
    PG_FILTER_ALL = 2 * PG_FILTER_CONVERSATION - 1,
    PG_FILTER_SAMPLED = 2 * PG_FILTER_CONVERSATION /* only where there are buckets */
};

/* The host on that side of what `sender` has sent. */
PG_SHARED uint32_t pg_filter_host(uint32_t sender, pg_side side) {
    return 1u << ((uint32_t)side * PG_ENDS + (sender ^ (uint32_t)side));
}

typedef struct pg_record_buckets {
    uint16_t ends[PG_ENDS], conversation;
} pg_record_buckets;

typedef struct pg_filter_sums {
    pg_counter *conversations;
    pg_counter (*hosts)[PG_SIDES]; /* or NULL */
    uint32_t bits;
} pg_filter_sums;

PG_SHARED pg_record_buckets pg_record_buckets_of(const pg_conversation_key *key, uint32_t bits) {
    const uint64_t spread = UINT64_C(0x9e3779b97f4a7c15), one = pg_hash_address(key->address[0], 0),
                   other = pg_hash_address(key->address[1], 0);
    const pg_record_buckets buckets = {
        {(uint16_t)(one * spread >> (64 - bits)), (uint16_t)(other * spread >> (64 - bits))},
        (uint16_t)(pg_sample_hash_of(one, other, key->rest) >> (32 - bits))};
    return buckets;
}

/* Calls ADD(counter's address, amount) for each sum that a record adds to. */
#define PG_FOR_EACH_FILTER_SUM(sums, buckets, record, ADD)                                 \
    do {                                                                                   \
        const pg_counter by_0 = (record)->sent[0], by_1 = (record)->sent[1];               \
        ADD(&(sums).conversations[(buckets).conversation], pg_conversation_total(record)); \
        if ((sums).hosts) {                                                                \
            ADD(&(sums).hosts[(buckets).ends[0]][PG_SIDE_SRC], by_0);                      \
            ADD(&(sums).hosts[(buckets).ends[0]][PG_SIDE_DST], by_1);                      \
            ADD(&(sums).hosts[(buckets).ends[1]][PG_SIDE_SRC], by_1);                      \
            ADD(&(sums).hosts[(buckets).ends[1]][PG_SIDE_DST], by_0);                      \
        }                                                                                  \
    } while (0)

/* The bits for a record. `passes` has those of each bucket, as for end 0. */
PG_SHARED uint32_t pg_filter_wants(const uint8_t *passes, pg_record_buckets buckets) {
    const uint32_t hosts = PG_FILTER_CONVERSATION - 1;
    return (passes[buckets.ends[0]] & hosts) | (passes[buckets.ends[1]] & hosts) << 1 |
           (passes[buckets.conversation] & ~hosts);
}
