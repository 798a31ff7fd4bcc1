/* An FM-index of one shard of the payloads, and the search through it, for host and device.
 *
 * The index is of the shard's bytes in lower case, with nothing between payloads. So it can only propose too
 * much, and each place that it proposes is then measured in the payload itself. */
#pragma once

#include "edit_distance.h"

enum {
    PG_FM_BLOCK = 256,  /* rows between checkpoints */
    PG_FM_SPAN = 65536, /* rows between full counts */
    PG_FM_SAMPLING = 8  /* every eighth place in the text has its row marked */
};

typedef struct pg_fm_marks {
    uint32_t bits, before; /* for 32 rows, and how many marks precede them */
} pg_fm_marks;

/* Row 0 is the empty suffix; the others are the suffixes in order. */
typedef struct pg_fm {
    uint32_t start;   /* of the text, within the payloads' pool */
    uint32_t rows;    /* the text's length plus one */
    uint32_t primary; /* the row of the whole text, before which `bwt` has a 0 that is not really there */
    uint32_t present[256 / 32];
    uint64_t *bwt;    /* a byte a row: the one before the suffix */
    uint32_t *spans;  /* [span][byte]: the byte's first row, plus its count before the span */
    uint16_t *blocks; /* [block][byte]: its count from the span's start to the block's */
    pg_fm_marks *marks;
    uint32_t *samples; /* the places of the marked rows */
} pg_fm;

PG_SHARED size_t pg_fm_block_count(const pg_fm *fm) {
    return fm->rows / PG_FM_BLOCK + 2;
}

PG_SHARED size_t pg_fm_span_count(const pg_fm *fm) {
    return pg_fm_block_count(fm) / (PG_FM_SPAN / PG_FM_BLOCK) + 1;
}

PG_SHARED size_t pg_fm_marks_count(const pg_fm *fm) {
    return fm->rows / 32 + 1;
}

PG_SHARED size_t pg_fm_sample_count(const pg_fm *fm) {
    return (fm->rows - 1) / PG_FM_SAMPLING + 1;
}

/* The last-to-first mapping: how many suffixes sort before `byte` followed by the suffix of `row`. */
PG_SHARED uint32_t pg_fm_rank(const pg_fm *fm, uint32_t byte, uint32_t row) {
    const uint32_t block = (row + PG_FM_BLOCK / 2) / PG_FM_BLOCK, checkpoint = block * PG_FM_BLOCK;
    const uint32_t known = fm->spans[checkpoint / PG_FM_SPAN * 256 + byte] + fm->blocks[block * 256 + byte];
    const bool behind = checkpoint > row;
    const uint64_t wanted = PG_EACH_BYTE(byte), below = (UINT64_C(1) << row % 8 * 8) - 1;
    /* Each byte of `sums` counts matches at its place in the words between the checkpoint and the row. */
    uint64_t sums =
        (~pg_nonzero_bytes(fm->bwt[row / 8] ^ wanted) >> 7 & PG_EACH_BYTE(1)) & (behind ? ~below : below);
    const uint32_t end = (behind ? checkpoint : row) / 8;
    for (uint32_t word = behind ? row / 8 + 1 : checkpoint / 8; word < end; word++)
        sums += ~pg_nonzero_bytes(fm->bwt[word] ^ wanted) >> 7 & PG_EACH_BYTE(1);
    const uint32_t between = (uint32_t)(sums * PG_EACH_BYTE(1) >> 56);
    return (behind ? known - between : known + between) - (byte == 0 && row > fm->primary);
}

/* Where in the pool a row's suffix starts. Takes fewer than PG_FM_SAMPLING steps. */
PG_SHARED uint32_t pg_fm_locate(const pg_fm *fm, uint32_t row) {
    uint32_t steps = 0;
    for (; !(fm->marks[row / 32].bits >> row % 32 & 1); steps++)
        row = pg_fm_rank(fm, ((const uint8_t *)fm->bwt)[row], row);
    const pg_fm_marks marks = fm->marks[row / 32];
    const uint32_t earlier = marks.bits & ((1u << row % 32) - 1);
#ifdef __CUDA_ARCH__
    return fm->start + fm->samples[marks.before + (uint32_t)__popc(earlier)] + steps;
#else
    return fm->start + fm->samples[marks.before + (uint32_t)__builtin_popcount(earlier)] + steps;
#endif
}

/* Rows to locate and measure: the pattern's byte `offset` would lie `ahead` bytes into each one's suffix. */
typedef struct pg_lead {
    uint32_t low, high;
    uint16_t offset, ahead;
} pg_lead;

PG_SHARED bool pg_lead_measure(const pg_fm *fm, const pg_lead *lead, uint32_t row, const pg_queries *queries,
                               uint32_t pattern, const pg_string_pool *payloads, pg_hit *hit) {
    const uint32_t at = pg_fm_locate(fm, row) + lead->ahead, payload = pg_string_pool_find(payloads, at);
    const uint32_t distance = pg_distance_through(queries, pattern, lead->offset, payloads, payload, at);
    *hit = pg_hit_make(payload, pattern, distance & 3);
    return distance <= queries->errors;
}

/* A pattern is cut into K + 1 parts, and has a trail for each. Trail i matches part i exactly, and goes on
 * backwards with at most one error by the start of part i - 1, two by that of part i - 2, and so on (a suffix
 * filter, after Karkkainen and Na 2007).
 *
 * No match is missed. Let S(t) be the errors in parts 0 to t, less t + 1. S(-1) is 0 and S(K) is negative, so
 * there is a first i with S(i) < 0. For each j <= i, S(i) - S(j - 1) < 0: parts j to i hold at most i - j
 * errors.
 *
 * The stack cannot overflow. A matching byte changes the top frame in place, and only an error pushes a
 * frame, so the depth is the errors spent plus one. No frame is pushed once those reach the allowance, which
 * is at most i <= K <= PG_MOST_ERRORS. */
enum { PG_BRANCH_DELETION = 2 * 256, PG_BRANCH_MATCH, PG_BRANCH_UNDECIDED };

typedef struct pg_trail_frame {
    uint32_t low, high;
    uint16_t left;   /* bytes of the pattern still to match */
    uint16_t taken;  /* bytes of text matched */
    uint16_t branch; /* the next to try: twice a byte for substituting it, plus one for inserting it */
} pg_trail_frame;

/* Where a trail stops branching and gives its rows as they are, which is always safe. Several threads may
 * share a trail: each takes the first errors whose byte is its `share` modulo `shares`. */
typedef struct pg_trail_style {
    uint32_t few_rows, branchings;
    uint32_t share, shares;
} pg_trail_style;

typedef struct pg_trail {
    const pg_fm *fm;
    const uint8_t *pattern;
    pg_trail_style style;
    uint32_t first_length, later_length; /* of the parts */
    uint32_t part, depth;
    pg_trail_frame *stack; /* PG_MOST_ERRORS + 1 frames */
} pg_trail;

PG_SHARED pg_trail pg_trail_start(const pg_fm *fm, const pg_queries *queries, uint32_t pattern, uint32_t part,
                                  pg_trail_style style, pg_trail_frame *stack) {
    /* The first part is the longest, since its trail has nothing else to narrow its rows. */
    const uint32_t length = pg_string_pool_length(&queries->pool, pattern),
                   even = length / (queries->errors + 1);
    const uint32_t later = even - even / 5, first = length - later * queries->errors;
    const pg_trail_frame root = {0, fm->rows, (uint16_t)(first + part * later), 0, PG_BRANCH_UNDECIDED};
    const pg_trail trail = {
        fm, queries->pool.bytes + queries->pool.starts[pattern], style, first, later, part, 1, stack};
    stack[0] = root;
    return trail;
}

PG_SHARED void pg_trail_prepend(const pg_trail *trail, pg_trail_frame *frame, uint32_t byte) {
    const bool present = trail->fm->present[byte / 32] >> byte % 32 & 1;
    frame->low = present ? pg_fm_rank(trail->fm, byte, frame->low) : 0;
    frame->high = present ? pg_fm_rank(trail->fm, byte, frame->high) : 0;
    frame->taken++;
}

/* Chooses a frame's first branch. Returns false where its rows are to be given as they are. */
PG_SHARED bool pg_trail_decide(pg_trail *trail, pg_trail_frame *frame) {
    if (frame->left == 0)
        return false;
    const uint32_t part = frame->left <= trail->first_length
                              ? 0
                              : (frame->left - 1 - trail->first_length) / trail->later_length + 1;
    frame->branch = PG_BRANCH_MATCH;
    if (trail->depth - 1 >= trail->part - part)
        return true;
    /* The first frame is the same in every share, so what becomes of it must not depend on `branchings`. */
    if (frame->high - frame->low <= trail->style.few_rows ||
        (trail->depth > 1 && trail->style.branchings == 0))
        return false;
    trail->style.branchings -= trail->depth > 1;
    frame->branch = (uint16_t)(trail->depth == 1 ? 2 * trail->style.share : 0);
    return true;
}

PG_SHARED void pg_trail_err(pg_trail *trail, pg_trail_frame *frame) {
    pg_trail_frame child = *frame;
    child.branch = PG_BRANCH_UNDECIDED;
    if (frame->branch == PG_BRANCH_DELETION) {
        frame->branch = PG_BRANCH_MATCH;
        child.left--;
        if (trail->depth > 1 || trail->style.share == 0)
            trail->stack[trail->depth++] = child;
        return;
    }
    const uint32_t byte = frame->branch / 2u;
    const bool inserts = frame->branch % 2 || byte == pg_fold(trail->pattern[frame->left - 1]);
    pg_trail_prepend(trail, &child, byte);
    const uint32_t next_byte = PG_MIN(byte + (trail->depth == 1 ? trail->style.shares : 1), 256u);
    frame->branch = (uint16_t)(inserts || child.low == child.high ? 2 * next_byte : 2 * byte + 1);
    child.left = (uint16_t)(child.left - !inserts);
    if (child.low < child.high)
        trail->stack[trail->depth++] = child;
}

/* Returns false at the trail's end. */
PG_SHARED bool pg_trail_next(pg_trail *trail, pg_lead *lead) {
    while (trail->depth > 0) {
        pg_trail_frame *frame = &trail->stack[trail->depth - 1];
        if (frame->branch == PG_BRANCH_UNDECIDED && !pg_trail_decide(trail, frame)) {
            const uint32_t length = trail->part ? trail->later_length : trail->first_length;
            lead->low = frame->low;
            lead->high = frame->high;
            lead->offset = (uint16_t)(trail->first_length + trail->part * trail->later_length - length);
            lead->ahead = (uint16_t)(frame->taken - length);
            if (--trail->depth > 0 || trail->style.share == 0)
                return true;
        } else if (frame->branch == PG_BRANCH_MATCH) {
            pg_trail_prepend(trail, frame, pg_fold(trail->pattern[--frame->left]));
            frame->branch = PG_BRANCH_UNDECIDED;
            trail->depth -= frame->low == frame->high;
        } else {
            pg_trail_err(trail, frame);
        }
    }
    return false;
}

PG_BEGIN_C

/* Indexes `length` bytes of the pool, from `start`. Fails only for want of memory. */
bool pg_fm_build(pg_fm *fm, const pg_string_pool *payloads, uint32_t start, uint32_t length);
void pg_fm_destroy(pg_fm *fm);

PG_END_C
