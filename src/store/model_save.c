/* Writes the saved form of a model, which docs/state.md lays out. */
#include "model_file.h"

static void put(FILE *out, uint64_t value) {
    uint8_t bytes[PG_LONGEST_VARINT];
    const uint8_t *end = pg_varint_put(bytes, value);
    for (const uint8_t *at = bytes; at != end; at++)
        putc_unlocked(*at, out);
}

static void put_entry(FILE *out, uint32_t *next, uint32_t number, pg_counter counter) {
    put(out, number - *next + 1);
    put(out, counter.packets);
    put(out, counter.bytes);
    *next = number + 1;
}

static void put_span(FILE *out, const pg_bucket *bucket) {
    put(out, (uint64_t)(bucket->info.start / PG_TICK));
    put(out, (uint64_t)((bucket->info.end - bucket->info.start) / PG_TICK));
}

static void put_buckets(void *context, pg_serial *serial) {
    const pg_model *model = context;
    const pg_rollup *rollup = &model->own_rollup;
    FILE *out = serial->file;
    put(out, (uint64_t)model->time);
    put(out, (uint64_t)(rollup->horizon / PG_TICK));
    put(out, (uint64_t)(rollup->squeezed / PG_TICK));
    put(out, rollup->count);
    pg_rollup_walk walk = pg_rollup_walk_from(rollup, 0);
    for (const pg_bucket *bucket; (bucket = pg_rollup_next(&walk));) {
        put(out, walk.level);
        put_span(out, bucket);
    }
    put(out, rollup->gaps.count);
    for (const pg_gap *gap = rollup->gaps.list; gap != rollup->gaps.list + rollup->gaps.count; gap++) {
        put(out, (uint64_t)gap->from);
        put(out, (uint64_t)gap->to);
    }
    serial->failed = ferror(out);
}

typedef struct block_source {
    const pg_model *model;
    const pg_bucket *present;
    pg_saved_block block;
} block_source;

static void put_totals(void *context, pg_serial *serial) {
    const block_source *from = context;
    put(serial->file, from->block.size);
    for (uint32_t at = 0, next = 0; at < from->block.size; at++) {
        const uint32_t key = from->block.first + at;
        if (!from->model->page_versions[key / PG_PAGE_KEYS])
            at += PG_PAGE_KEYS - 1 - key % PG_PAGE_KEYS;
        else if (from->model->totals[key].packets)
            put_entry(serial->file, &next, at, from->model->totals[key]);
    }
    put(serial->file, 0);
    serial->failed = ferror(serial->file);
}

/* A bucket's entries at `count` places from `first`. */
typedef struct entry_range {
    pg_bucket_reader reader;
    uint32_t first, count;
} entry_range;

static entry_range range_of(const pg_bucket *bucket, uint32_t first, uint32_t count) {
    return (entry_range){pg_bucket_read_from(bucket, first), first, count};
}

static bool next_in(entry_range *range, pg_bucket_entry *entry) {
    return pg_bucket_entry_read(&range->reader, entry) && entry->place - range->first < range->count;
}

static bool is_empty(entry_range range) {
    return !next_in(&range, &(pg_bucket_entry){0});
}

static void put_list(FILE *out, entry_range range) {
    pg_bucket_entry entry;
    for (uint32_t next = 0; next_in(&range, &entry);) {
        put_entry(out, &next, entry.place - range.first, entry.counter);
        if (entry.place >= PG_KEYS)
            put(out, entry.active);
    }
    put(out, 0);
}

static void put_record(FILE *out, const pg_bucket *bucket, const pg_saved_block *block) {
    const uint32_t shift = bucket->shift;
    const entry_range keys = range_of(bucket, block->first, block->size);
    const entry_range runs =
        shift && pg_key_is_mergeable(block->first)
            ? range_of(bucket, pg_key_block_place(block->first, shift), block->size >> shift)
            : (entry_range){0};
    if (is_empty(keys) && is_empty(runs))
        return;
    put_span(out, bucket);
    put(out, is_empty(runs) ? 0 : shift);
    put_list(out, keys);
    put_list(out, runs);
}

static void put_history(void *context, pg_serial *serial) {
    const block_source *from = context;
    put(serial->file, from->block.size);
    pg_rollup_walk walk = pg_rollup_walk_from(&from->model->own_rollup, 0);
    for (const pg_bucket *bucket; (bucket = pg_rollup_next(&walk));)
        put_record(serial->file, bucket, &from->block);
    put_record(serial->file, from->present, &from->block);
    serial->failed = ferror(serial->file);
}

void pg_model_save(pg_model *model, pg_sections *sections) {
    sections->reading = false;
    pg_bucket *present = pg_bucket_from_unsorted(pg_delta_sum_get(model->present), model->time / PG_TICK);
    pg_sections_transfer(sections, PG_SECTION_BUCKETS, put_buckets, model);
    pg_sections_transfer(sections, PG_SECTION_GAP_ORIGINS, pg_gaps_serialize_origins,
                         &model->own_rollup.gaps);
    for (uint32_t at = 0; at < PG_SAVED_BLOCKS; at++) {
        block_source from = {model, present, pg_saved_block_at(at)};
        pg_sections_transfer(sections, pg_format(PG_SECTION_TOTALS "%s", from.block.name.text).text,
                             put_totals, &from);
        pg_sections_transfer(sections, pg_format(PG_SECTION_HISTORY "%s", from.block.name.text).text,
                             put_history, &from);
    }
    pg_bucket_release(present);
    if (!pg_conversation_history_is_kept(model->conversations))
        return;
    pg_sections_transfer(sections, PG_SECTION_CONVERSATIONS, pg_conversation_history_serialize,
                         model->conversations);
    pg_sections_transfer(sections, PG_SECTION_ABSENCES, pg_conversation_history_serialize_absences,
                         model->conversations);
}
