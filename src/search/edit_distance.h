/* Edit distance, for host and device: a column at a time, and outwards from a known point. */
#pragma once

#include "string_pool.h"

#define PG_EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

PG_SHARED uint8_t pg_fold(uint8_t byte) {
    return (uint8_t)(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
}

/* Eight bytes of a pool, from any address. */
PG_SHARED uint64_t pg_load8(const uint8_t *at, bool fold) {
    uint64_t word;
#ifdef __CUDA_ARCH__
    const uint32_t *aligned = (const uint32_t *)((uintptr_t)at & ~(uintptr_t)3);
    const uint32_t shift = (uint32_t)((uintptr_t)at & 3) * 8, middle = __ldg(aligned + 1);
    word = (uint64_t)__funnelshift_r(middle, __ldg(aligned + 2), shift) << 32 |
           __funnelshift_r(__ldg(aligned), middle, shift);
#else
    memcpy(&word, at, sizeof word);
#endif
    if (!fold)
        return word;
    const uint64_t low = word & PG_EACH_BYTE(0x7f);
    const uint64_t upper = (low + PG_EACH_BYTE(0x80 - 'A')) & ~(low + PG_EACH_BYTE(0x7f - 'Z')) & ~word;
    return word | (upper & PG_EACH_BYTE(0x80)) >> 2;
}

/* Ones in the first `count` bytes, of 1 to 8. */
PG_SHARED uint64_t pg_first_bytes(uint32_t count) {
    return UINT64_MAX >> (64 - 8 * count);
}

/* The top bit of each byte that is not zero. */
PG_SHARED uint64_t pg_nonzero_bytes(uint64_t word) {
    return (((word & PG_EACH_BYTE(0x7f)) + PG_EACH_BYTE(0x7f)) | word) & PG_EACH_BYTE(0x80);
}

/* How many bytes have their top bit set, in a word with no other bits. */
PG_SHARED uint32_t pg_count_bytes(uint64_t tops) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__popcll(tops);
#else
    return (uint32_t)((tops >> 7) * PG_EACH_BYTE(1) >> 56);
#endif
}

/* Zero bytes at the start of a word that is not zero, or at its end. */
PG_SHARED int32_t pg_zero_bytes(uint64_t word, bool at_end) {
#ifdef __CUDA_ARCH__
    return (at_end ? __clzll((long long)word) : __ffsll((long long)word) - 1) >> 3;
#else
    return (at_end ? __builtin_clzll(word) : __builtin_ctzll(word)) >> 3;
#endif
}

/* Advances 32 rows of the distance matrix by one byte of text (Myers 1999). `plus` and `minus` are the rows
 * that exceed, or fall short of, the row above. `rise` and `fall` say the same of the column before: they
 * come in for the row above these, and go out for the last. A macro, so that it serves vectors of patterns
 * too. */
#define PG_MYERS_STEP(type, equal, plus, minus, rise, fall)                     \
    do {                                                                        \
        const type down = (equal) | (minus), seeds = (equal) | (fall);          \
        const type across = (((seeds & (plus)) + (plus)) ^ (plus)) | seeds;     \
        const type rises = (minus) | ~(across | (plus)), falls = (plus)&across; \
        const type shifted = rises << 1 | (rise);                               \
        (plus) = falls << 1 | (fall) | ~(down | shifted);                       \
        (minus) = shifted & down;                                               \
        (rise) = rises >> 31;                                                   \
        (fall) = falls >> 31;                                                   \
    } while (0)

/* A pattern and a payload as seen from one point in each, looking forwards or backwards. */
typedef struct pg_outlook {
    const uint8_t *pattern, *text;
    int32_t pattern_length, text_length;
    bool backwards, fold;
} pg_outlook;

/* Follows a diagonal of the matrix from `row` for as long as the bytes agree. */
PG_SHARED int32_t pg_slide(const pg_outlook *outlook, int32_t row, int32_t diagonal) {
    const int32_t last = PG_MIN(outlook->pattern_length, outlook->text_length - diagonal);
    while (row < last) {
        const int32_t at = outlook->backwards ? -8 - row : row;
        const uint8_t *text = outlook->text + at + (outlook->backwards ? -diagonal : diagonal);
        const uint64_t differing = pg_load8(outlook->pattern + at, false) ^ pg_load8(text, outlook->fold);
        row += differing ? pg_zero_bytes(differing, outlook->backwards) : 8;
        if (differing)
            break;
    }
    return PG_MIN(row, last);
}

/* The fewest edits that turn the pattern into a beginning of the text, or `most` + 1. It keeps the furthest
 * row that each diagonal has reached (Landau and Vishkin 1989), so it needs no table of the pattern's. */
PG_SHARED uint32_t pg_extend(const pg_outlook *outlook, uint32_t most) {
    enum { MIDDLE = PG_MOST_ERRORS + 1, NONE = -2 * MIDDLE };
    int32_t rows[2 * MIDDLE + 1] = {NONE, NONE, NONE, NONE, -1, NONE, NONE, NONE, NONE};
    for (int32_t errors = 0; errors <= (int32_t)most; errors++) {
        int32_t after_insertion = NONE;
        for (int32_t diagonal = -errors; diagonal <= errors; diagonal++) {
            int32_t *row = &rows[MIDDLE + diagonal];
            const int32_t from = PG_MAX(PG_MAX(row[0], row[1]) + 1, after_insertion);
            after_insertion = *row;
            if (from < 0 || from + diagonal < 0 || diagonal > outlook->text_length)
                continue;
            *row = pg_slide(outlook, from, diagonal);
            if (*row == outlook->pattern_length)
                return (uint32_t)errors;
        }
    }
    return most + 1;
}

/* The distance of the closest substring of a payload that puts the pattern's byte `offset` at `at`; or more
 * than the queries' errors. */
PG_SHARED uint32_t pg_distance_through(const pg_queries *queries, uint32_t pattern, uint32_t offset,
                                       const pg_string_pool *payloads, uint32_t payload, uint32_t at) {
    pg_outlook outlook = {queries->pool.bytes + queries->pool.starts[pattern] + offset,
                          payloads->bytes + at,
                          (int32_t)offset,
                          (int32_t)(at - payloads->starts[payload]),
                          true,
                          queries->ignore_case};
    const uint32_t before = pg_extend(&outlook, queries->errors);
    if (before > queries->errors)
        return before;
    outlook.pattern_length = (int32_t)(pg_string_pool_length(&queries->pool, pattern) - offset);
    outlook.text_length = (int32_t)(payloads->starts[payload + 1] - at);
    outlook.backwards = false;
    return before + pg_extend(&outlook, queries->errors - before);
}
