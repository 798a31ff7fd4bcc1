/* What alerts need of one tick's conversations, in a few thousand entries. A busier tick keeps its heaviest,
 * and those whose hash starts with `level` zeros. The hash is the same in every tick and run, so a
 * conversation that is sampled can be followed from tick to tick. */
#pragma once

#include "portglow/counters/conversation.h"

enum {
    PG_SAMPLE_SIZE = 4096, /* conversations, about */
    /* More flags, beside the PG_SENT_ ones. */
    PG_SENT_ANY = 32,
    PG_SENT_DATA = 64, /* more bytes than bare TCP headers would take */
    PG_SAMPLED_HEAVY = PG_SERVER_IS_END_1
                       << 1, /* it is there whatever its hash, and stands for itself alone */
    PG_SAMPLED_AS_PROBE = PG_SAMPLED_HEAVY
                          << 1, /* a record of a busy tick, which can be no part of a flood */
    /* A UDP probe is no more than this in a tick. */
    PG_PROBE_PACKETS = 3,
    PG_PROBE_BYTES = 500 /* a frame */
};

typedef struct pg_sampled_flags {
    uint32_t hash, flags;
} pg_sampled_flags;

/* One allocation: free() it. */
typedef struct pg_conversation_sample {
    size_t size;
    uint32_t level;
    uint32_t flags_count, record_count;
    pg_sampled_flags *flags; /* of each conversation in the sample */
    pg_conversation
        *records; /* of those that may be part of a flood or a scan, with the same hash and flags */
} pg_conversation_sample;

/* From pg_hash_address of both ends under seed 0, and the rest of the key. */
PG_SHARED uint32_t pg_sample_hash_of(uint64_t one, uint64_t other, uint64_t rest) {
    return (uint32_t)(pg_hash_words(one ^ rest, ~other) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static inline uint32_t pg_sample_hash(const pg_conversation_key *key) {
    return pg_sample_hash_of(pg_hash_address(key->address[0], 0), pg_hash_address(key->address[1], 0),
                             key->rest);
}

static inline bool pg_is_sampled(uint32_t hash, uint32_t level) {
    return (uint64_t)hash >> (32 - level) == 0;
}

/* The PG_SENT_ flags of one end. */
static inline uint32_t pg_sent_by(uint32_t flags, uint32_t end) {
    return flags >> end * PG_SENT_BITS & ((1u << PG_SENT_BITS) - 1);
}

/* The first word of the /24, or in IPv6 the /64, of an address as a key has it. */
static inline uint64_t pg_subnet_word(uint8_t version, const uint64_t address[2]) {
    return address[0] & (version == 4 ? UINT64_MAX << 40 : UINT64_MAX);
}

static inline uint32_t pg_subnet_bucket(uint64_t subnet, uint32_t bits) {
    return (uint32_t)((subnet ^ subnet >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

/* `sampled` has every conversation at that level, whole and once. `heavy` has some of any hash. */
pg_conversation_sample *pg_conversation_sample_create(uint32_t level, pg_conversations sampled,
                                                      pg_conversations heavy);
pg_conversation_sample *pg_conversation_sample_copy(const pg_conversation_sample *sample);
