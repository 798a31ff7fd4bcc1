/* Slices of history as packed rows, and the mixer that makes them.
 *
 * A row's place is a key, or PG_KEYS plus the number of a block of 2^shift neighbouring ports or lengths.
 *
 * A packed row starts with its gap from the row before, times PG_SHORT_COUNTS. Scans and floods touch most
 * ports with a few packets of one size, so a count below PG_SHORT_COUNTS of packets as long as the last lone
 * one since the signpost is added to that. Otherwise packets and bytes follow. A block's row ends with its
 * active keys. */
#pragma once

#include <stdatomic.h>

#include "portglow/model.h"
#include "varint.h"

enum {
    PG_BLOCK_KEYS = PG_KEY_KINDS - 1, /* the ports and lengths, less the cell that long frames share */
    PG_LEAST_SHIFT = 3,
    PG_MOST_SHIFT = 16, /* so that no block spans two tables */
    PG_PLACES = PG_KEYS + (PG_BLOCK_KEYS >> PG_LEAST_SHIFT),
    PG_SIGNPOST_ROWS = 32,
    PG_SHORT_COUNTS = 4
};

typedef struct pg_row {
    uint32_t place;
    uint32_t active;
    pg_cell cell;
} pg_row;

/* Where a row starts, for every PG_SIGNPOST_ROWS-th but the first. */
typedef struct pg_signpost {
    uint32_t previous; /* the place of the row before */
    uint32_t offset;
} pg_signpost;

/* Immutable but for the first two fields, so threads may share one. */
struct pg_slice {
    atomic_uint references;
    uint32_t charges; /* see pg_keyframe_charge */
    pg_slice_info info;
    uint32_t shift; /* 0 where there are no blocks */
    uint32_t rows;
    uint32_t mergeable;      /* rows for ports, lengths and blocks */
    uint32_t size;           /* of the allocation */
    pg_signpost signposts[]; /* followed by the rows */
};

typedef struct pg_row_reader {
    const uint8_t *at;
    uint32_t left, previous;
    uint64_t lone_bytes;
} pg_row_reader;

pg_slice *pg_slice_retain(pg_slice *slice);
void pg_slice_release(pg_slice *slice); /* accepts NULL */

/* Starts at the first row whose place is at least `place`. */
pg_row_reader pg_slice_read_from(const pg_slice *slice, uint32_t place);
pg_run pg_row_run(const pg_row *row, uint32_t shift);

/* One key's count. For a merged key, the mean of its block's active keys. */
pg_cell pg_slice_cell(const pg_slice *slice, uint32_t key);

/* Sums rows in any order. It is empty again after each call that returns a slice. */
typedef struct pg_mixer pg_mixer;

pg_mixer *pg_mixer_create(void);
void pg_mixer_destroy(pg_mixer *mixer);
void pg_mixer_add_row(pg_mixer *mixer, const pg_row *row, uint32_t shift);
void pg_mixer_add_delta(pg_mixer *mixer, pg_delta delta);
void pg_mixer_add_slice(pg_mixer *mixer, const pg_slice *slice);
pg_slice *pg_mixer_pack(pg_mixer *mixer, int64_t start, int64_t end);

/* A copy with at most `rows` mergeable rows: the busiest keys by packets and by bytes, and blocks for the
 * rest. */
enum { PG_FEWEST_ROWS = 4 * PG_MOST_TOPS };
pg_slice *pg_mixer_shrink(pg_mixer *mixer, const pg_slice *slice, uint32_t rows);

static inline bool pg_row_read(pg_row_reader *reader, pg_row *row) {
    if (reader->left == 0)
        return false;
    reader->left--;
    const uint32_t head = (uint32_t)pg_varint_get(&reader->at), count = head % PG_SHORT_COUNTS;
    row->place = reader->previous += head / PG_SHORT_COUNTS;
    row->cell = (pg_cell){count, count * reader->lone_bytes};
    if (count == 0) {
        row->cell.packets = pg_varint_get(&reader->at);
        row->cell.bytes = pg_varint_get(&reader->at);
        reader->lone_bytes = row->cell.packets == 1 ? row->cell.bytes : reader->lone_bytes;
    }
    row->active = row->place < PG_KEYS ? 1 : (uint32_t)pg_varint_get(&reader->at);
    return true;
}

static inline bool pg_key_is_mergeable(uint32_t key) {
    return key < PG_KEY_KINDS && key != PG_KEY_UDP_LENGTHS - 1;
}

static inline uint32_t pg_key_block_place(uint32_t key, uint32_t shift) {
    return PG_KEYS + ((key - (key >= PG_KEY_UDP_LENGTHS)) >> shift);
}

/* The first `part` of `parts` even parts of a count, without overflow. */
static inline uint64_t pg_even_share(uint64_t count, uint64_t part, uint64_t parts) {
    return count / parts * part + count % parts * part / parts;
}
