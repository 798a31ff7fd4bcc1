#include "dns_names.h"

#include <stdlib.h>

#include "edit_distance.h"

enum { LONGEST_LABEL = 63 };

static bool is_digit(uint8_t byte) {
    return byte >= '0' && byte <= '9';
}

/* Services have underscores, and multicast DNS has UTF-8. */
static bool is_label_byte(uint8_t byte) {
    return (pg_fold(byte) >= 'a' && pg_fold(byte) <= 'z') || is_digit(byte) || byte == '-' || byte == '_' ||
           byte >= 0x80;
}

bool pg_dns_name_encode(const uint8_t *text, uint32_t length, uint8_t *encoded) {
    uint32_t label = 0, dots = 0;
    bool lettered = false; /* the last label is; in an address or a version it is a number */
    for (uint32_t at = length; at-- > 0;) {
        if (text[at] == '.') {
            if (label == 0 ? at + 1 < length : !lettered)
                return false;
            encoded[at] = (uint8_t)label;
            label = 0;
            dots++;
        } else {
            if (!is_label_byte(text[at]) || ++label > LONGEST_LABEL)
                return false;
            encoded[at] = text[at];
            lettered |= !is_digit(text[at]);
        }
    }
    return dots > 0 && lettered;
}

static uint64_t pair_of(const pg_queries *queries, pg_hit hit) {
    return pg_hit_pair(hit) - pg_query_is_dns(queries, pg_hit_pattern(hit));
}

static bool is_better(pg_hit hit, pg_hit other) {
    return pg_hit_distance(hit) != pg_hit_distance(other) ? pg_hit_distance(hit) < pg_hit_distance(other)
                                                          : hit < other;
}

uint32_t pg_dns_hits_merge(const pg_queries *queries, pg_hit *hits, uint32_t count) {
    uint32_t first = 0, bits = 1, kept = 0;
    while (first < count && !pg_query_is_dns(queries, pg_hit_pattern(hits[first])))
        first++;
    if (first == count)
        return count;
    while ((UINT64_C(1) << bits) / 2 < count)
        bits++;
    const size_t room = (size_t)1 << bits;
    uint32_t *places = pg_alloc(room, sizeof *places); /* a hash table of places among the kept, plus one */
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t pair = pair_of(queries, hits[i]);
        size_t slot = pair * PG_HASH_FACTOR >> (64 - bits);
        while (places[slot] && pair_of(queries, hits[places[slot] - 1]) != pair)
            slot = (slot + 1) & (room - 1);
        if (!places[slot]) {
            hits[kept++] = hits[i];
            places[slot] = kept;
        } else if (is_better(hits[i], hits[places[slot] - 1])) {
            hits[places[slot] - 1] = hits[i];
        }
    }
    free(places);
    return kept;
}
