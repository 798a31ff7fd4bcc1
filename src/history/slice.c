/* Reading slices. */
#include "slice.h"

#include <stdlib.h>

pg_slice *pg_slice_retain(pg_slice *slice) {
    atomic_fetch_add_explicit(&slice->references, 1, memory_order_relaxed);
    return slice;
}

void pg_slice_release(pg_slice *slice) {
    /* Each holder's release orders its reads before the last holder's acquire, and so before the free. */
    if (slice && atomic_fetch_sub_explicit(&slice->references, 1, memory_order_acq_rel) == 1)
        free(slice);
}

pg_slice_info pg_slice_describe(const pg_slice *slice) {
    return slice->info;
}

pg_row_reader pg_slice_read_from(const pg_slice *slice, uint32_t place) {
    const uint32_t signposts = slice->rows / PG_SIGNPOST_ROWS;
    uint32_t passed = 0;
    for (uint32_t high = signposts; passed < high;) {
        const uint32_t middle = (passed + high) / 2;
        if (slice->signposts[middle].previous < place)
            passed = middle + 1;
        else
            high = middle;
    }
    const pg_signpost from = passed ? slice->signposts[passed - 1] : (pg_signpost){0};
    pg_row_reader reader = {(const uint8_t *)(slice->signposts + signposts) + from.offset,
                            slice->rows - passed * PG_SIGNPOST_ROWS, from.previous, 0};
    pg_row row;
    for (pg_row_reader ahead = reader; pg_row_read(&ahead, &row) && row.place < place;)
        reader = ahead;
    return reader;
}

pg_run pg_row_run(const pg_row *row, uint32_t shift) {
    if (row->place < PG_KEYS)
        return (pg_run){row->place, 1, 1, row->cell};
    const uint32_t first = (row->place - PG_KEYS) << shift;
    return (pg_run){first + (first >= PG_KEY_UDP_LENGTHS - 1), 1u << shift, row->active, row->cell};
}

static bool find_row(const pg_slice *slice, uint32_t place, pg_row *row) {
    pg_row_reader reader = pg_slice_read_from(slice, place);
    return pg_row_read(&reader, row) && row->place == place;
}

pg_cell pg_slice_cell(const pg_slice *slice, uint32_t key) {
    pg_row row;
    if (find_row(slice, key, &row))
        return row.cell;
    if (slice->shift && pg_key_is_mergeable(key) &&
        find_row(slice, pg_key_block_place(key, slice->shift), &row))
        return (pg_cell){row.cell.packets / row.active, row.cell.bytes / row.active};
    return (pg_cell){0};
}

/* The next block that has packets within [first, end), cut to that range. */
static bool next_block(pg_row_reader *reader, uint32_t shift, uint32_t first, uint32_t end, pg_run *run) {
    for (pg_row row; pg_row_read(reader, &row);) {
        const pg_run whole = pg_row_run(&row, shift);
        if (whole.key >= end)
            return false;
        const uint32_t from = PG_MAX(whole.key, first) - whole.key, to = PG_MIN(whole.width, end - whole.key);
        if (from >= to)
            continue;
        const pg_cell cell = {pg_even_share(whole.cell.packets, to, whole.width) -
                                  pg_even_share(whole.cell.packets, from, whole.width),
                              pg_even_share(whole.cell.bytes, to, whole.width) -
                                  pg_even_share(whole.cell.bytes, from, whole.width)};
        *run = (pg_run){whole.key + from, to - from, PG_MIN(whole.active, to - from), cell};
        if (cell.packets)
            return true;
    }
    return false;
}

void pg_slice_runs(const pg_slice *slice, uint32_t first_key, uint32_t count,
                   void (*visit)(void *context, const pg_run *run), void *context) {
    if (first_key >= PG_KEYS)
        return;
    const uint32_t end = first_key + PG_MIN(count, PG_KEYS - first_key);
    pg_row_reader keys = pg_slice_read_from(slice, first_key), blocks = {0};
    if (slice->shift)
        blocks = pg_slice_read_from(slice, pg_key_block_place(first_key, slice->shift));
    pg_run block;
    bool has_block = next_block(&blocks, slice->shift, first_key, end, &block);
    for (;;) {
        pg_row row;
        const bool has_key = pg_row_read(&keys, &row) && row.place < end;
        while (has_block && (!has_key || block.key <= row.place)) {
            visit(context, &block);
            has_block = next_block(&blocks, slice->shift, first_key, end, &block);
        }
        if (!has_key)
            return;
        visit(context, &(pg_run){row.place, 1, 1, row.cell});
    }
}
