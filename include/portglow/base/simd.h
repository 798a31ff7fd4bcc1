/* Vectors of eight numbers, as for the headers of eight packets at once. For the host only. */
#pragma once

#include <assert.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "portglow/base/base.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first of a pair of bytes is the low one");

enum { PG_LANES = 8 };

/* A number for each packet. A comparison gives -1 where it holds. */
typedef int16_t pg_lanes __attribute__((vector_size(PG_LANES * sizeof(int16_t))));
typedef uint16_t pg_unsigned_lanes __attribute__((vector_size(sizeof(pg_lanes))));
typedef int8_t pg_narrow_lanes __attribute__((vector_size(PG_LANES)));

/* Interleaves the first or second halves of two vectors, in one instruction. */
static inline pg_lanes pg_lanes_interleave(pg_lanes a, pg_lanes b, bool second) {
    return second ? (pg_lanes){a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]}
                  : (pg_lanes){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
}

/* Sixteen bytes of each packet, as eight vectors of pairs of bytes. Three rounds of interleaving transpose
 * them, and the compiler drops what is not used. */
static inline __attribute__((always_inline)) void
pg_lanes_read_pairs(pg_lanes pairs[PG_LANES], const uint8_t *const packets[PG_LANES], uint32_t at) {
#pragma GCC unroll 8
    for (uint32_t lane = 0; lane < PG_LANES; lane++)
        memcpy(&pairs[lane], packets[lane] + at, sizeof(pg_lanes));
#pragma GCC unroll 3
    for (uint32_t round = 0; round < 3; round++) {
        pg_lanes next[PG_LANES];
#pragma GCC unroll 8
        for (uint32_t row = 0; row < PG_LANES; row++)
            next[row] = pg_lanes_interleave(pairs[row / 2], pairs[row / 2 + PG_LANES / 2], row % 2);
#pragma GCC unroll 8
        for (uint32_t row = 0; row < PG_LANES; row++)
            pairs[row] = next[row];
    }
}

static inline pg_lanes pg_lanes_first(pg_lanes pairs) {
    return pairs & 0xff;
}

static inline pg_lanes pg_lanes_second(pg_lanes pairs) {
    return (pg_lanes)((pg_unsigned_lanes)pairs >> 8);
}

static inline pg_lanes pg_lanes_be16(pg_lanes pairs) {
    return (pg_lanes)((pg_unsigned_lanes)pairs << 8) | pg_lanes_second(pairs);
}

static inline uint64_t pg_lanes_bits(pg_lanes truths) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16((__m128i)truths, _mm_setzero_si128()));
#else
    const pg_narrow_lanes narrow = __builtin_convertvector(truths, pg_narrow_lanes);
    uint64_t word;
    memcpy(&word, &narrow, sizeof word);
    return (word & UINT64_C(0x8040201008040201)) * UINT64_C(0x0101010101010101) >> 56;
#endif
}

/* A bit for each of 64 bytes, which are 1 or 0. */
static inline uint64_t pg_bits_of_bytes(const uint8_t *truths) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (uint32_t at = 0; at < 64; at += 8) {
        uint64_t word;
        memcpy(&word, truths + at, sizeof word);
        bits |= word * UINT64_C(0x0102040810204080) >> 56 << at;
    }
    return bits;
}

/* A bit for each of 64 words that is `value`. */
static inline uint64_t pg_bits_of_equal_words(const uint32_t *words, uint32_t value) {
#ifdef __SSE2__
    const __m128i wanted = _mm_set1_epi32((int32_t)value);
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (uint32_t at = 0; at < 64; at += 16) {
        __m128i same[4];
#pragma GCC unroll 4
        for (size_t part = 0; part < 4; part++)
            same[part] = _mm_cmpeq_epi32(_mm_loadu_si128((const __m128i *)(words + at) + part), wanted);
        const __m128i bytes =
            _mm_packs_epi16(_mm_packs_epi32(same[0], same[1]), _mm_packs_epi32(same[2], same[3]));
        bits |= (uint64_t)(uint32_t)_mm_movemask_epi8(bytes) << at;
    }
    return bits;
#else
    uint8_t truths[64];
    for (uint32_t at = 0; at < 64; at++)
        truths[at] = words[at] == value;
    return pg_bits_of_bytes(truths);
#endif
}
