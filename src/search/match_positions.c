/* The engines only say that a packet matches, and how closely. Where it does is worked out here, for the few
 * matches that are kept. That costs far more than finding them, and most are never looked at. So while there
 * is room, they only share a copy of their payload, and are worked out when they are read. */
#include <stdlib.h>

#include "dns_names.h"
#include "edit_distance.h"
#include "portglow/base/top.h"
#include "results.h"

enum { BUDGET = 256 << 20 /* bytes for all patterns */, BAND = PG_MOST_ERRORS, FAR = 2 * BAND + 2 };

typedef struct pg_payload_copy {
    atomic_uint holders;
    uint32_t payload, size; /* the first is its number in its batch */
    atomic_int_least64_t *spare;
    uint8_t bytes[];
} pg_payload_copy;

typedef struct pg_kept {
    pg_payload_meta meta;
    pg_payload_copy *whole; /* until the offset, length and bytes are worked out */
    uint32_t query, offset;
    uint16_t length;
    uint8_t distance, before, after;
    uint8_t bytes[]; /* the substring, with so many bytes before and after it */
} pg_kept;

typedef struct needle {
    const uint8_t *bytes;
    uint32_t length;
    bool ignore_case;
} needle;

/* The distance between `row` bytes of the pattern and `row + diagonal - BAND - 1` bytes of the substring. The
 * outermost diagonals are beyond reach. */
typedef uint8_t band[PG_LONGEST_PATTERN + 1][2 * BAND + 3];

static needle needle_of(const pg_queries *queries, uint32_t pattern) {
    return (needle){queries->pool.bytes + queries->pool.starts[pattern],
                    pg_string_pool_length(&queries->pool, pattern), queries->ignore_case};
}

static uint32_t differs(const needle *pattern, uint32_t i, uint8_t byte) {
    return pattern->bytes[i] != (pattern->ignore_case ? pg_fold(byte) : byte);
}

/* Where the first substring within `distance` ends. Rows that are past that distance are left out (Ukkonen).
 */
static uint32_t first_end(const needle *pattern, const uint8_t *text, uint32_t length, uint32_t distance) {
    uint32_t column[PG_LONGEST_PATTERN + 1] = {0}, last = distance, end = 0;
    for (uint32_t row = 0; row <= pattern->length; row++)
        column[row] = row;
    for (; end < length && last < pattern->length; end++) {
        last++;
        for (uint32_t row = 1, diagonal = 0; row <= last; row++) {
            const uint32_t gap = PG_MIN(column[row], column[row - 1]) + 1;
            const uint32_t step = diagonal + differs(pattern, row - 1, text[end]);
            diagonal = column[row];
            column[row] = PG_MIN(gap, step);
        }
        while (last > 0 && column[last] > distance)
            last--;
    }
    return end;
}

/* For a substring whose length is within BAND of the pattern's. Exact up to BAND. */
static uint32_t align(const needle *pattern, const uint8_t *text, uint32_t length, band cells) {
    memset(cells, FAR, (pattern->length + 1) * sizeof cells[0]);
    for (uint32_t row = 0; row <= pattern->length; row++)
        for (uint32_t column = row > BAND ? row - BAND : 0; column <= PG_MIN(row + BAND, length); column++) {
            const uint32_t at = column + BAND + 1 - row;
            uint32_t cell = row + column;
            if (row > 0 && column > 0) {
                const uint32_t gap = PG_MIN(cells[row][at - 1], cells[row - 1][at + 1]) + 1u;
                const uint32_t step = cells[row - 1][at] + differs(pattern, row - 1, text[column - 1]);
                cell = PG_MIN(gap, step);
            }
            cells[row][at] = (uint8_t)PG_MIN(cell, (uint32_t)FAR);
        }
    return cells[pattern->length][length + BAND + 1 - pattern->length];
}

/* Of the closest substrings that end at about the first place, takes one as near the pattern's length as can
 * be: "exampl3" reads better as a substitution than "exampl" does as a deletion. */
static pg_kept *cut_match(const pg_queries *queries, const pg_kept *uncut, const uint8_t *text,
                          uint32_t size) {
    const needle wanted = needle_of(queries, uncut->query), *pattern = &wanted;
    const uint32_t distance = uncut->distance;
    const uint32_t earliest = first_end(pattern, text, size, distance);
    pg_kept *kept = pg_alloc(1, sizeof *kept + pattern->length + distance + 2 * (size_t)PG_CONTEXT_BYTES);
    *kept = (pg_kept){.meta = uncut->meta, .query = uncut->query, .distance = uncut->distance};
    for (uint32_t trial = 0; trial <= 2 * distance; trial++) {
        const uint32_t length = trial % 2 ? pattern->length + (trial + 1) / 2 : pattern->length - trial / 2;
        for (uint32_t end = PG_MAX(earliest, length); end <= PG_MIN(earliest + distance, size); end++) {
            band cells;
            if (align(pattern, text + end - length, length, cells) == distance) {
                kept->offset = end - length;
                kept->length = (uint16_t)length;
                kept->before = (uint8_t)PG_MIN(kept->offset, (uint32_t)PG_CONTEXT_BYTES);
                kept->after = (uint8_t)PG_MIN(size - end, (uint32_t)PG_CONTEXT_BYTES);
                memcpy(kept->bytes, text + kept->offset - kept->before, kept->before + length + kept->after);
                return kept;
            }
        }
    }
    return kept;
}

static uint64_t digest(const pg_payload_meta *meta, const uint8_t *text, uint32_t size) {
    uint64_t state = (uint64_t)size << 34 | (uint64_t)meta->transport << 32 | (uint32_t)meta->port[0] << 16 |
                     meta->port[1];
    for (uint32_t at = 0; at < size; at += 8)
        state = pg_random(&state) ^ (pg_load8(text + at, false) & pg_first_bytes(PG_MIN(size - at, 8u)));
    return pg_random(&state) | 1;
}

/* Packets with one stamp go by their contents, so that the order in which workers find them does not matter.
 */
static bool precedes(const pg_payload_meta *a, const pg_payload_meta *b) {
    return a->stamp != b->stamp     ? a->stamp < b->stamp
           : a->digest != b->digest ? a->digest < b->digest
           : a->time != b->time     ? a->time < b->time
                                    : a->frame < b->frame;
}

uint32_t pg_positions_allowed(const pg_queries *queries) {
    const size_t overhead =
        sizeof(pg_kept) + 2 * (size_t)PG_CONTEXT_BYTES + sizeof(pg_kept *) + 16 /* the allocator's */;
    size_t one_each = 0;
    for (uint32_t query = 0; query < queries->pool.count; query = pg_query_end(queries, query))
        one_each += overhead + pg_string_pool_length(&queries->pool, query);
    return (uint32_t)PG_MIN(BUDGET / PG_MAX(one_each, overhead), (size_t)PG_MOST_POSITIONS);
}

static bool kept_precedes(const void *one, const void *other) {
    return precedes(&(*(pg_kept *const *)one)->meta, &(*(pg_kept *const *)other)->meta);
}

static void release(pg_payload_copy *copy) {
    if (!copy || atomic_fetch_sub(&copy->holders, 1) > 1)
        return;
    atomic_fetch_add(copy->spare, (int64_t)(sizeof *copy + copy->size));
    free(copy);
}

static void free_kept(pg_kept *kept) {
    release(kept->whole);
    free(kept);
}

/* For the caller to release. NULL where there is no room. */
static pg_payload_copy *share_payload(pg_payload_copies *copies, uint32_t payload, const uint8_t *text,
                                      uint32_t size) {
    pg_payload_copy **slot = &copies->recent[payload % PG_COUNT(copies->recent)];
    if (!*slot || (*slot)->payload != payload) {
        const size_t cost = sizeof **slot + size;
        if (atomic_load(copies->spare) < (int64_t)cost)
            return NULL;
        atomic_fetch_sub(copies->spare, (int64_t)cost);
        release(*slot);
        *slot = pg_alloc(1, cost);
        **slot = (pg_payload_copy){1, payload, size, copies->spare};
        memcpy((*slot)->bytes, text, size);
    }
    atomic_fetch_add(&(*slot)->holders, 1);
    return *slot;
}

void pg_payload_copies_release(pg_payload_copies *copies) {
    for (size_t i = 0; i < PG_COUNT(copies->recent); i++)
        release(copies->recent[i]);
}

void pg_positions_offer(pg_positions *positions, uint32_t most, const pg_queries *queries,
                        pg_payload_batch *batch, pg_payload_copies *copies, pg_hit hit) {
    pg_payload_meta *meta = &batch->metas[pg_hit_payload(hit)];
    if (positions->count == most && meta->stamp > positions->last_stamp)
        return;
    const pg_payload_meta *last = positions->count == most ? &positions->list[most - 1]->meta : NULL;
    const uint8_t *text = batch->payloads.bytes + batch->payloads.starts[pg_hit_payload(hit)];
    const uint32_t size = pg_string_pool_length(&batch->payloads, pg_hit_payload(hit));
    if (meta->digest == 0)
        meta->digest = digest(meta, text, size);
    if (last && !precedes(meta, last))
        return;

    if (last)
        free_kept(positions->list[--positions->count]);
    if (!positions->list)
        positions->list = pg_alloc(most, sizeof(pg_kept *));
    const pg_kept uncut = {.meta = *meta,
                           .whole = share_payload(copies, pg_hit_payload(hit), text, size),
                           .query = pg_hit_pattern(hit),
                           .distance = (uint8_t)pg_hit_distance(hit)};
    pg_kept *kept = uncut.whole ? pg_copy(&uncut, sizeof uncut) : cut_match(queries, &uncut, text, size);
    pg_top_insert(positions->list, &positions->count, most, &kept, sizeof(pg_kept *), kept_precedes);
    positions->last_stamp = positions->list[positions->count - 1]->meta.stamp;
}

static void mark_differences(const needle *pattern, pg_position *position) {
    band cells;
    align(pattern, position->bytes, position->length, cells);
    for (uint32_t row = pattern->length, column = position->length; row > 0 || column > 0;) {
        const uint32_t at = column + BAND + 1 - row;
        const uint32_t changed =
            row > 0 && column > 0 ? differs(pattern, row - 1, position->bytes[column - 1]) : FAR;
        if (row > 0 && cells[row][at] == cells[row - 1][at] + changed) {
            position->differs[--column] = changed;
            row--;
        } else if (row == 0 || (column > 0 && cells[row][at] == cells[row][at - 1] + 1)) {
            position->differs[--column] = true;
        } else {
            position->missing++;
            row--;
        }
    }
}

void pg_positions_read(pg_positions *positions, uint32_t i, const pg_queries *queries,
                       pg_position *position) {
    pg_kept *uncut = positions->list[i];
    if (uncut->whole) {
        positions->list[i] = cut_match(queries, uncut, uncut->whole->bytes, uncut->whole->size);
        free_kept(uncut);
    }
    const pg_kept *kept = positions->list[i];
    const needle wanted = needle_of(queries, kept->query);
    *position = (pg_position){.stamp = kept->meta.stamp,
                              .time = kept->meta.time,
                              .frame = kept->meta.frame,
                              .hosts = {kept->meta.hosts[PG_SIDE_SRC], kept->meta.hosts[PG_SIDE_DST]},
                              .before = kept->before,
                              .after = kept->after,
                              .transport = kept->meta.transport,
                              .port = {kept->meta.port[PG_SIDE_SRC], kept->meta.port[PG_SIDE_DST],
                                       kept->meta.port[PG_SIDE_SERVICE]},
                              .offset = kept->offset,
                              .length = kept->length,
                              .distance = kept->distance};
    memcpy(position->context[0], kept->bytes, kept->before);
    memcpy(position->bytes, kept->bytes + kept->before, kept->length);
    memcpy(position->context[1], kept->bytes + kept->before + kept->length, kept->after);
    mark_differences(&wanted, position);
}

void pg_positions_free(pg_positions *positions) {
    while (positions->count > 0)
        free_kept(positions->list[--positions->count]);
    free(positions->list);
}
