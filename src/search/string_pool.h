/* What the engines take, payloads and patterns as strings packed end to end, and the hits that they give. */
#pragma once

#include <string.h>

#include "portglow/search/search.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "payload search reads eight bytes at a time, in little-endian order"
#endif

#define PG_HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15) /* 2^64 over the golden ratio */

/* Bytes before the first string and after the last that may be read, whatever they hold. */
enum { PG_STRING_POOL_MARGIN = 64 };

/* String i runs from bytes + starts[i] to bytes + starts[i + 1]. None is empty. */
typedef struct pg_string_pool {
    uint8_t *bytes;
    uint32_t *starts;
    uint32_t count;
} pg_string_pool;

enum { PG_MOST_QUERIES = 2 * PG_MOST_PATTERNS };

typedef struct pg_queries {
    pg_string_pool pool; /* in lower case where case is ignored */
    uint32_t errors;
    bool ignore_case;
    bool *dns; /* on the host, or NULL: whether a query is the one before it as DNS writes it */
} pg_queries;

/* Payload, pattern and distance, from the highest bits down, so the lesser hit of a pair is the closer. */
typedef uint64_t pg_hit;

/* Takes each pair of payload and pattern once at most, in no order, but the hits of a domain name's two
 * queries in one payload in the same call. It may overwrite the hits. */
typedef struct pg_hit_consumer {
    void *context;
    void (*consume)(void *context, pg_hit *hits, uint32_t count);
} pg_hit_consumer;

PG_SHARED pg_hit pg_hit_make(uint32_t payload, uint32_t pattern, uint32_t distance) {
    return (uint64_t)payload << 32 | pattern << 2 | distance;
}

PG_SHARED uint32_t pg_hit_payload(pg_hit hit) {
    return (uint32_t)(hit >> 32);
}

PG_SHARED uint32_t pg_hit_pattern(pg_hit hit) {
    return (uint32_t)hit >> 2;
}

PG_SHARED uint32_t pg_hit_distance(pg_hit hit) {
    return (uint32_t)hit & 3;
}

PG_SHARED uint64_t pg_hit_pair(pg_hit hit) {
    return hit >> 2;
}

PG_SHARED uint32_t pg_string_pool_length(const pg_string_pool *pool, uint32_t string) {
    return pool->starts[string + 1] - pool->starts[string];
}

PG_SHARED uint32_t pg_string_pool_size(const pg_string_pool *pool) {
    return pool->starts[pool->count] - pool->starts[0];
}

/* The string that holds the byte at `at`. */
PG_SHARED uint32_t pg_string_pool_find(const pg_string_pool *pool, uint32_t at) {
    uint32_t first = 0;
    for (uint32_t count = pool->count; count > 1; count -= count / 2)
        first += pool->starts[first + count / 2] <= at ? count / 2 : 0;
    return first;
}

PG_BEGIN_C

/* The room is fixed, and costs memory only as it is used. */
pg_string_pool pg_string_pool_create(uint32_t most_strings, size_t most_bytes);
void pg_string_pool_destroy(pg_string_pool *pool);

PG_END_C

static inline void pg_string_pool_add(pg_string_pool *pool, const uint8_t *bytes, uint32_t length) {
    const uint32_t at = pool->starts[pool->count];
    memcpy(pool->bytes + at, bytes, length);
    pool->starts[++pool->count] = at + length;
}
