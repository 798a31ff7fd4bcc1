/* Reads and checks the parts of a saved model that both formats have. */
#include <stdlib.h>

#include "model_file.h"

enum { MOST_BUCKETS = 1 << 14 /* five times what the rollup holds */ };

pg_loader pg_loader_of(pg_section section, const char **fault) {
    const uint8_t *bytes = (const uint8_t *)section.bytes;
    return (pg_loader){bytes, bytes ? bytes + section.size : NULL, fault};
}

void pg_loader_require(pg_loader *load, bool sound, const char *fault) {
    if (!sound && !*load->fault)
        *load->fault = fault;
}

uint64_t pg_loader_number(pg_loader *load, uint64_t most, const char *fault) {
    uint64_t value = 0;
    for (uint32_t shift = 0; !*load->fault; shift += 7) {
        pg_loader_require(load, load->at != load->end, "they stop short");
        const uint8_t byte = load->at != load->end ? *load->at++ : 0;
        pg_loader_require(load, shift < 63 || byte <= 1, "a number is too long");
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    pg_loader_require(load, value <= most, fault);
    return *load->fault ? 0 : value;
}

bool pg_loader_entry(pg_loader *load, uint32_t *next, uint32_t limit, pg_bucket_entry *entry) {
    const uint32_t gap =
        (uint32_t)pg_loader_number(load, limit - *next, "a counter's number is out of range");
    if (gap == 0)
        return false;
    *next += gap;
    *entry = (pg_bucket_entry){.place = *next - 1, .active = 1};
    entry->counter.packets = pg_loader_number(load, UINT64_MAX, NULL);
    entry->counter.bytes = pg_loader_number(load, UINT64_MAX, NULL);
    pg_loader_require(load, entry->counter.packets > 0, "a counter is listed with no packets");
    return !*load->fault;
}

bool pg_loader_run(pg_loader *load, uint32_t *next, uint32_t keys, uint32_t shift, pg_bucket_entry *entry) {
    if (!pg_loader_entry(load, next, shift ? keys >> shift : 0, entry))
        return false;
    entry->active =
        (uint32_t)pg_loader_number(load, UINT64_C(1) << shift, "a run has more keys than its width");
    pg_loader_require(load, entry->active > 0, "a run has no keys");
    return !*load->fault;
}

uint32_t pg_loader_shift(pg_loader *load) {
    const uint32_t shift = (uint32_t)pg_loader_number(load, PG_MOST_SHIFT, "a run is too wide");
    pg_loader_require(load, shift == 0 || shift >= PG_LEAST_SHIFT, "a run is too narrow");
    return shift;
}

pg_bucket_span pg_loader_times(pg_loader *load, pg_model *model) {
    static const char *const late = "a time is out of range";
    model->time = (int64_t)pg_loader_number(load, PG_LATEST_TIME, late);
    const uint64_t now = (uint64_t)(model->time / PG_TICK), horizon = pg_loader_number(load, now, late);
    model->rollup->horizon = (int64_t)horizon * PG_TICK;
    model->rollup->squeezed = (int64_t)pg_loader_number(load, now, late) * PG_TICK;
    return (pg_bucket_span){PG_ROLLUP_LEVELS - 1, horizon, horizon};
}

uint32_t pg_loader_bucket_count(pg_loader *load) {
    return (uint32_t)pg_loader_number(load, MOST_BUCKETS, "there are too many buckets");
}

pg_bucket_span pg_loader_span(pg_loader *load, const pg_model *model, pg_bucket_span before) {
    static const char *const misplaced = "a bucket of history is out of place";
    const uint64_t now = (uint64_t)(model->time / PG_TICK);
    const uint32_t level = (uint32_t)pg_loader_number(load, before.level, misplaced);
    const uint64_t widest = (uint64_t)(pg_rollup_span(level) / PG_TICK);
    const uint64_t start = pg_loader_number(load, now, misplaced);
    const uint64_t ticks = pg_loader_number(load, PG_MIN(widest - start % widest, now - start), misplaced);
    pg_loader_require(load, start >= before.end && ticks > 0, misplaced);
    return (pg_bucket_span){level, start, start + ticks};
}

void pg_loader_append(pg_loader *load, pg_model *model, uint32_t level, pg_bucket *bucket) {
    if (*load->fault) {
        pg_bucket_release(bucket);
        return;
    }
    pg_rollup_append(model->rollup, level, bucket);
    pg_rollup_hold_cap(model->rollup);
}

void pg_loader_gaps(pg_loader *load, pg_model *model) {
    static const char *const misplaced = "a gap in history is out of place";
    pg_gap gap = {0};
    for (uint64_t left = pg_loader_number(load, PG_MOST_GAPS, "there are too many gaps"); left > 0; left--) {
        const int64_t end = gap.to;
        gap.from = (int64_t)pg_loader_number(load, (uint64_t)model->time, misplaced);
        gap.to = (int64_t)pg_loader_number(load, (uint64_t)model->time, misplaced);
        pg_loader_require(load, end <= gap.from && gap.from < gap.to, misplaced);
        if (!*load->fault)
            pg_gaps_add(&model->rollup->gaps, gap);
    }
}

void pg_loader_set_present(pg_model *model, uint32_t key, pg_counter counter) {
    pg_model_add(model, 0, (pg_delta){&(pg_counter_update){key, counter}, 1});
}

void pg_loader_set_total(pg_loader *load, pg_model *model, uint32_t key, pg_counter counter) {
    pg_loader_require(load, counter.packets >= model->totals[key].packets,
                      "a total is less than its last tick");
    model->totals[key] = counter;
    model->version++;
    pg_model_touch(model, key);
}

static void finish_part(pg_bucket_parts *parts, int64_t start, int64_t end) {
    parts->finished = pg_realloc(parts->finished, parts->count + 1, sizeof(pg_bucket *));
    parts->finished[parts->count++] = pg_bucket_builder_finish(&parts->builder, parts->shift, start, end);
    parts->builder.bucket = NULL;
    parts->shift = 0;
}

void pg_bucket_parts_add(pg_bucket_parts *parts, pg_bucket_entry entry, uint32_t shift) {
    if (parts->builder.bucket &&
        (entry.place <= parts->builder.previous || (parts->shift && shift != parts->shift)))
        finish_part(parts, 0, 0);
    if (!parts->builder.bucket)
        parts->builder = pg_bucket_builder_start(PG_PLACES);
    if (entry.place >= PG_KEYS)
        parts->shift = shift;
    pg_bucket_builder_add(&parts->builder, entry);
}

pg_bucket *pg_bucket_parts_finish(pg_bucket_parts *parts, pg_bucket_span span) {
    const int64_t start = (int64_t)span.start * PG_TICK, end = (int64_t)span.end * PG_TICK;
    if (!parts->builder.bucket)
        parts->builder = pg_bucket_builder_start(0);
    finish_part(parts, start, end);
    pg_bucket *bucket = parts->count == 1 ? pg_bucket_retain(parts->finished[0])
                                          : pg_bucket_merge(parts->finished, parts->count, start, end);
    for (uint32_t at = 0; at < parts->count; at++)
        pg_bucket_release(parts->finished[at]);
    free(parts->finished);
    return bucket;
}
