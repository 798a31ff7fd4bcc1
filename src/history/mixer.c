/* Making slices. A two-level bitmap over dense cells sorts rows at a cost that follows their number. */
#include <stdlib.h>
#include <string.h>

#include "slice.h"
#include "varint.h"

enum {
    WORDS = (PG_PLACES + 63) / 64,
    GROUPS = (WORDS + 63) / 64,
    LONGEST_ROW = 4 + 2 * PG_LONGEST_VARINT + 3,
    GRADES = 64 * 16
};

struct pg_mixer {
    uint32_t shift;
    uint64_t groups[GROUPS], words[WORDS];
    pg_cell cells[PG_PLACES];
    uint32_t active[PG_PLACES - PG_KEYS];
    pg_signpost signposts[PG_PLACES / PG_SIGNPOST_ROWS];
    uint8_t packed[(size_t)PG_PLACES * LONGEST_ROW]; /* its pages are touched only as far as it is used */
};

pg_mixer *pg_mixer_create(void) {
    return pg_alloc(1, sizeof(pg_mixer));
}

void pg_mixer_destroy(pg_mixer *mixer) {
    free(mixer);
}

static inline void add_cell(pg_mixer *mixer, uint32_t place, pg_cell cell) {
    pg_cell_add(&mixer->cells[place], cell);
    mixer->words[place / 64] |= UINT64_C(1) << place % 64;
    mixer->groups[place / 4096] |= UINT64_C(1) << place / 64 % 64;
}

static void add_block(pg_mixer *mixer, uint32_t place, uint32_t active, pg_cell cell) {
    add_cell(mixer, place, cell);
    uint32_t *sum = &mixer->active[place - PG_KEYS];
    *sum = PG_MIN(*sum + active, 1u << mixer->shift);
}

static inline pg_row take_row(pg_mixer *mixer, uint32_t place) {
    pg_row row = {place, 1, mixer->cells[place]};
    mixer->cells[place] = (pg_cell){0};
    if (place >= PG_KEYS) {
        row.active = mixer->active[place - PG_KEYS];
        mixer->active[place - PG_KEYS] = 0;
    }
    return row;
}

/* In rising order, a block moves to a place that has already been passed. */
static void widen_blocks(pg_mixer *mixer, uint32_t shift) {
    const uint32_t old = mixer->shift;
    mixer->shift = shift;
    for (uint32_t block = 0; old && block < (uint32_t)PG_BLOCK_KEYS >> old; block++) {
        const uint32_t place = PG_KEYS + block;
        if (mixer->active[block]) {
            const pg_row row = take_row(mixer, place);
            mixer->words[place / 64] &= ~(UINT64_C(1) << place % 64);
            add_block(mixer, PG_KEYS + (block >> (shift - old)), row.active, row.cell);
        }
    }
}

void pg_mixer_add_row(pg_mixer *mixer, const pg_row *row, uint32_t shift) {
    if (row->place < PG_KEYS) {
        add_cell(mixer, row->place, row->cell);
        return;
    }
    if (shift > mixer->shift)
        widen_blocks(mixer, shift);
    add_block(mixer, PG_KEYS + ((row->place - PG_KEYS) >> (mixer->shift - shift)), row->active, row->cell);
}

void pg_mixer_add_delta(pg_mixer *mixer, pg_delta delta) {
    for (uint32_t index = 0; index < delta.count; index++)
        add_cell(mixer, delta.entries[index].key, delta.entries[index].cell);
}

void pg_mixer_add_slice(pg_mixer *mixer, const pg_slice *slice) {
    pg_row_reader reader = pg_slice_read_from(slice, 0);
    for (pg_row row; pg_row_read(&reader, &row);)
        pg_mixer_add_row(mixer, &row, slice->shift);
}

typedef struct packing {
    pg_slice_info info;
    uint8_t *at;
    uint32_t rows, mergeable, previous;
    uint64_t lone_bytes; /* 0 until a reader that starts at the last signpost would know it */
} packing;

static inline void pack_row(pg_mixer *mixer, packing *state, pg_row row) {
    const uint64_t head = (uint64_t)(row.place - state->previous) * PG_SHORT_COUNTS;
    if ((row.cell.packets - 1 < PG_SHORT_COUNTS - 1) & (state->lone_bytes != 0) &
        (row.cell.bytes == row.cell.packets * state->lone_bytes)) {
        state->at = pg_varint_put(state->at, head + row.cell.packets);
    } else {
        state->at =
            pg_varint_put(pg_varint_put(pg_varint_put(state->at, head), row.cell.packets), row.cell.bytes);
        state->lone_bytes = row.cell.packets == 1 ? row.cell.bytes : state->lone_bytes;
    }
    if (row.place >= PG_KEYS) {
        state->at = pg_varint_put(state->at, row.active);
        state->info.merged = true;
    } else if (row.place >= PG_KEY_KINDS && row.place < PG_KEY_KINDS + PG_KINDS) {
        pg_cell_add(&state->info.transport[pg_key_to_kind(row.place).transport], row.cell);
    }
    state->mergeable += row.place >= PG_KEYS || pg_key_is_mergeable(row.place);
    state->previous = row.place;
    if (++state->rows % PG_SIGNPOST_ROWS == 0) {
        mixer->signposts[state->rows / PG_SIGNPOST_ROWS - 1] =
            (pg_signpost){row.place, (uint32_t)(state->at - mixer->packed)};
        state->lone_bytes = 0;
    }
}

pg_slice *pg_mixer_pack(pg_mixer *mixer, int64_t start, int64_t end) {
    static atomic_uint_fast64_t identities;
    packing state = {.info = {.start = start, .end = end}, .at = mixer->packed};
    state.info.identity = atomic_fetch_add_explicit(&identities, 1, memory_order_relaxed) + 1;
    for (uint32_t group = 0; group < GROUPS; group++)
        for (; mixer->groups[group]; mixer->groups[group] &= mixer->groups[group] - 1) {
            const uint32_t word = group * 64 + (uint32_t)__builtin_ctzll(mixer->groups[group]);
            for (uint64_t bits = mixer->words[word]; bits; bits &= bits - 1)
                pack_row(mixer, &state, take_row(mixer, word * 64 + (uint32_t)__builtin_ctzll(bits)));
            mixer->words[word] = 0;
        }

    const size_t signposts = state.rows / PG_SIGNPOST_ROWS * sizeof(pg_signpost);
    const size_t packed = (size_t)(state.at - mixer->packed), size = sizeof(pg_slice) + signposts + packed;
    pg_slice *slice = pg_realloc(NULL, 1, size);
    atomic_init(&slice->references, 1);
    slice->charges = 0;
    slice->info = state.info;
    slice->shift = state.info.merged ? mixer->shift : 0;
    slice->rows = state.rows;
    slice->mergeable = state.mergeable;
    slice->size = (uint32_t)size;
    memcpy(slice->signposts, mixer->signposts, signposts);
    memcpy((uint8_t *)slice->signposts + signposts, mixer->packed, packed);
    mixer->shift = 0;
    return slice;
}

/* Sixteen grades to each doubling. */
static uint32_t grade_of(uint64_t count) {
    if (count < 16)
        return (uint32_t)count;
    const uint32_t bits = 63 - (uint32_t)__builtin_clzll(count);
    return bits * 16 + (uint32_t)(count >> (bits - 4) & 15);
}

/* The lowest grade that, with all above it, has no more than `most` keys. */
static uint32_t pass_grade(const uint32_t *keys_by_grade, uint32_t most) {
    uint32_t grade = GRADES;
    for (uint32_t kept = 0; grade > 0 && kept + keys_by_grade[grade - 1] <= most; grade--)
        kept += keys_by_grade[grade - 1];
    return grade;
}

pg_slice *pg_mixer_shrink(pg_mixer *mixer, const pg_slice *slice, uint32_t rows) {
    uint32_t by_packets[GRADES] = {0}, by_bytes[GRADES] = {0};
    pg_row row;
    pg_row_reader reader = pg_slice_read_from(slice, 0);
    while (pg_row_read(&reader, &row) && row.place < PG_KEY_KINDS) {
        by_packets[grade_of(row.cell.packets)]++;
        by_bytes[grade_of(row.cell.bytes)]++;
    }
    const uint32_t packets_grade = pass_grade(by_packets, rows / 4),
                   bytes_grade = pass_grade(by_bytes, rows / 4);

    mixer->shift = PG_MAX(slice->shift, (uint32_t)PG_LEAST_SHIFT);
    while ((uint32_t)PG_BLOCK_KEYS >> mixer->shift > rows / 2 && mixer->shift < PG_MOST_SHIFT)
        mixer->shift++;
    for (reader = pg_slice_read_from(slice, 0); pg_row_read(&reader, &row);)
        if (pg_key_is_mergeable(row.place) && grade_of(row.cell.packets) < packets_grade &&
            grade_of(row.cell.bytes) < bytes_grade)
            add_block(mixer, pg_key_block_place(row.place, mixer->shift), 1, row.cell);
        else
            pg_mixer_add_row(mixer, &row, slice->shift);
    return pg_mixer_pack(mixer, slice->info.start, slice->info.end);
}
