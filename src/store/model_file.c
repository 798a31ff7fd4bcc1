/* The saved form of a model, which docs/history.md lays out. It must stay readable for ever. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bucket_builder.h"
#include "model_state.h"
#include "varint.h"

enum { MOST_BUCKETS = 1 << 14 /* five times what the rollup hold */ };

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

static void put_counters(FILE *out, const pg_model *model, bool present) {
    uint32_t next = 0;
    for (uint32_t first = 0; first < PG_KEYS; first += PG_PAGE_KEYS)
        for (uint32_t key = first; model->page_versions[first / PG_PAGE_KEYS] && key < first + PG_PAGE_KEYS;
             key++) {
            if (!model->totals[key].packets)
                continue;
            const pg_counter counter =
                present ? pg_delta_sum_counter(model->present, key) : model->totals[key];
            if (counter.packets)
                put_entry(out, &next, key, counter);
        }
    put(out, 0);
}

static void put_bucket(FILE *out, uint32_t level, const pg_bucket *bucket) {
    put(out, level);
    put(out, (uint64_t)(bucket->info.start / PG_TICK));
    put(out, (uint64_t)((bucket->info.end - bucket->info.start) / PG_TICK));
    put(out, bucket->shift);
    pg_bucket_reader reader = pg_bucket_read_from(bucket, 0);
    pg_bucket_entry entry = {0};
    bool more = pg_bucket_entry_read(&reader, &entry);
    for (uint32_t next = 0; more && entry.place < PG_KEYS; more = pg_bucket_entry_read(&reader, &entry))
        put_entry(out, &next, entry.place, entry.counter);
    put(out, 0);
    for (uint32_t next = 0; more; more = pg_bucket_entry_read(&reader, &entry)) {
        put_entry(out, &next, entry.place - PG_KEYS, entry.counter);
        put(out, entry.active);
    }
    put(out, 0);
}

static void put_gaps(FILE *out, const pg_gaps *gaps) {
    if (gaps->count)
        put(out, gaps->count);
    for (const pg_gap *gap = gaps->list; gap != gaps->list + gaps->count; gap++) {
        put(out, (uint64_t)gap->from);
        put(out, (uint64_t)gap->to);
    }
}

bool pg_model_save(pg_model *model, FILE *out, pg_error *error) {
    flockfile(out);
    put(out, (uint64_t)model->time);
    put(out, (uint64_t)(model->own_rollup.horizon / PG_TICK));
    put(out, (uint64_t)(model->own_rollup.squeezed / PG_TICK));
    put_counters(out, model, true);
    put_counters(out, model, false);
    put(out, model->own_rollup.count);
    pg_rollup_walk walk = pg_rollup_walk_from(&model->own_rollup, 0);
    for (const pg_bucket *bucket; (bucket = pg_rollup_next(&walk));)
        put_bucket(out, walk.level, bucket);
    put_gaps(out, &model->own_rollup.gaps);
    funlockfile(out);
    return !ferror(out) || pg_fail(error, "cannot write the totals and history: %s", strerror(errno));
}

/* After the first fault every number reads as 0, which ends every list. */
typedef struct loader {
    FILE *in;
    const char *fault;
} loader;

static void require(loader *load, bool sound, const char *fault) {
    if (!sound && !load->fault)
        load->fault = fault;
}

static uint64_t get(loader *load, uint64_t most, const char *fault) {
    uint64_t value = 0;
    for (uint32_t shift = 0; !load->fault; shift += 7) {
        const int byte = getc_unlocked(load->in);
        require(load, byte != EOF, "they stop short");
        require(load, shift < 63 || byte <= 1, "a number is too long");
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    require(load, value <= most, fault);
    return load->fault ? 0 : value;
}

/* Rows are numbered below `limit`. `*next` starts at 0. */
static bool get_entry(loader *load, uint32_t *next, uint32_t limit, pg_bucket_entry *entry) {
    const uint32_t gap = (uint32_t)get(load, limit - *next, "a counter's number is out of range");
    if (gap == 0)
        return false;
    *next += gap;
    *entry = (pg_bucket_entry){.place = *next - 1, .active = 1};
    entry->counter.packets = get(load, UINT64_MAX, NULL);
    entry->counter.bytes = get(load, UINT64_MAX, NULL);
    require(load, entry->counter.packets > 0, "a counter is listed with no packets");
    return !load->fault;
}

static void get_counters(loader *load, pg_model *model) {
    pg_bucket_entry entry = {0};
    for (uint32_t next = 0; get_entry(load, &next, PG_KEYS, &entry);)
        pg_model_add(model, 0, (pg_delta){&(pg_counter_update){entry.place, entry.counter}, 1});
    model->version++;
    for (uint32_t next = 0; get_entry(load, &next, PG_KEYS, &entry);) {
        require(load, entry.counter.packets >= model->totals[entry.place].packets,
                "a total is less than its last tick");
        model->totals[entry.place] = entry.counter;
        pg_model_touch(model, entry.place);
    }
}

/* `*level` and `*end`, in ticks, are those of the bucket before. */
static void get_bucket(loader *load, pg_model *model, uint32_t *level, uint64_t *end) {
    static const char *const misplaced = "a bucket of history is out of place";
    const uint64_t now = (uint64_t)(model->time / PG_TICK);
    *level = (uint32_t)get(load, *level, misplaced);
    const uint64_t span = (uint64_t)(pg_rollup_span(*level) / PG_TICK), start = get(load, now, misplaced);
    const uint64_t ticks = get(load, PG_MIN(span - start % span, now - start), misplaced);
    require(load, start >= *end && ticks > 0, misplaced);
    *end = start + ticks;

    const uint32_t shift = (uint32_t)get(load, PG_MOST_SHIFT, "a block is too wide");
    require(load, shift == 0 || shift >= PG_LEAST_SHIFT, "a block is too narrow");
    pg_bucket_entry entry = {0};
    pg_bucket_builder builder = pg_bucket_builder_start(PG_PLACES);
    for (uint32_t next = 0; get_entry(load, &next, PG_KEYS, &entry);)
        pg_bucket_builder_add(&builder, entry);
    for (uint32_t next = 0; get_entry(load, &next, shift ? (uint32_t)PG_MERGED_KEYS >> shift : 0, &entry);) {
        entry.place += PG_KEYS;
        entry.active = (uint32_t)get(load, UINT64_C(1) << shift, "a block has more keys than its width");
        require(load, entry.active > 0, "a block has no keys");
        if (!load->fault)
            pg_bucket_builder_add(&builder, entry);
    }
    pg_bucket *bucket =
        pg_bucket_builder_finish(&builder, shift, (int64_t)start * PG_TICK, (int64_t)*end * PG_TICK);
    if (load->fault)
        pg_bucket_release(bucket);
    else
        pg_rollup_append(model->rollup, *level, bucket);
}

/* A history with no gaps ends before them. */
static void get_gaps(loader *load, pg_model *model) {
    static const char *const misplaced = "a gap in history is out of place";
    if (load->fault || ungetc(getc_unlocked(load->in), load->in) == EOF)
        return;
    pg_gap gap = {0};
    for (uint64_t left = get(load, PG_MOST_GAPS, "there are too many gaps"); left > 0; left--) {
        const int64_t end = gap.to;
        gap.from = (int64_t)get(load, (uint64_t)model->time, misplaced);
        gap.to = (int64_t)get(load, (uint64_t)model->time, misplaced);
        require(load, end <= gap.from && gap.from < gap.to, misplaced);
        if (!load->fault)
            pg_gaps_add(&model->rollup->gaps, gap);
    }
}

bool pg_model_load(pg_model *model, FILE *in, pg_error *error) {
    static const char *const late = "a time is out of range";
    loader load = {.in = in};
    flockfile(in);
    model->time = (int64_t)get(&load, PG_LATEST_TIME, late);
    uint64_t end = get(&load, (uint64_t)(model->time / PG_TICK), late);
    model->rollup->horizon = (int64_t)end * PG_TICK;
    model->rollup->squeezed = (int64_t)get(&load, (uint64_t)(model->time / PG_TICK), late) * PG_TICK;
    get_counters(&load, model);
    uint32_t level = PG_ROLLUP_LEVELS - 1;
    for (uint64_t left = get(&load, MOST_BUCKETS, "there are too many buckets"); left > 0 && !load.fault;
         left--) {
        get_bucket(&load, model, &level, &end);
        pg_rollup_hold_cap(model->rollup);
    }
    get_gaps(&load, model);
    funlockfile(in);
    if (ferror(in))
        return pg_fail(error, "cannot read the totals and history: %s", strerror(errno));
    return !load.fault || pg_fail(error, "the totals and history are damaged: %s", load.fault);
}

int64_t pg_model_set_clock_back(pg_model *model) {
    const int64_t widest = pg_rollup_span(PG_ROLLUP_LEVELS - 1);
    if (model->time < PG_LATEST_TIME / 3)
        return 0;
    const int64_t by = (model->time - 2 * PG_HISTORY_SPAN) / widest * widest;
    const pg_delta present = pg_delta_sum_get(model->present);
    for (uint32_t index = 0; index < present.count; index++)
        model->ewmas[present.entries[index].key].tick -= by / PG_TICK;
    pg_rollup_move_back(model->rollup, by);
    model->time -= by;
    return by;
}
