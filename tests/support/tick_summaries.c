#include "support/tick_summaries.h"

enum { BATCH = 1000, MOST_PARTS = 512 };

typedef struct gathered {
    pg_launch_pool *pool;
    pg_packed_conversations parts[MOST_PARTS];
    pg_tick_records records;
    uint64_t host_records;
    pg_counter *counters;
    uint32_t merges;
} gathered;

static void add_delta(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    (void)group, (void)packets;
    for (uint32_t at = 1; at < delta.count; at++)
        assert_true(delta.keys[at - 1] < delta.keys[at]);
    pg_packed_add_to(((gathered *)context)->counters, delta);
}

static void add_merged(void *context, pg_packed_delta delta) {
    assert_int_equal(++((gathered *)context)->merges, 1);
    add_delta(context, 0, 0, delta);
}

static void keep_records(void *context, uint64_t group, pg_conversations records) {
    (void)group;
    gathered *got = context;
    assert_true(got->records.count < MOST_PARTS);
    got->parts[got->records.count++].whole =
        (pg_conversations){pg_copy(records.list, records.count * sizeof *records.list), records.count};
    got->host_records += records.count;
}

static void keep_device_part(void *context, uint64_t group, pg_device_part part) {
    (void)group;
    gathered *got = context;
    pg_device_parts_add(&got->records.on_device, got->pool, part);
}

static void add_batch(pg_classifier *classifier, const traffic_desc *traffic, uint64_t first,
                      uint32_t count) {
    static uint8_t bytes[BATCH * TRAFFIC_LONGEST];
    pg_descriptor descriptors[BATCH];
    int64_t times[BATCH];
    for (uint32_t index = 0; index < count; index++) {
        const uint32_t at = index * TRAFFIC_LONGEST,
                       length = traffic_frame_of(traffic, first + index, bytes + at);
        descriptors[index] = (pg_descriptor){at, length, length, PG_LINK_ETHERNET, 0};
        times[index] = (int64_t)first + index;
    }
    pg_error error;
    const pg_batch batch = {.bytes = bytes, .descriptors = descriptors, .times = times, .count = count};
    assert_ok(pg_classifier_add(classifier, &batch, 0, &error), error);
}

tick_summary tick_summary_count(const tested_backend *backend, pg_launch_pool *pool,
                                const traffic_desc *traffic) {
    gathered got = {pool, .records.parts = got.parts, .counters = pg_alloc(PG_KEYS, sizeof(pg_counter))};
    pg_backend_config config = backend->config;
    config.group_conversations = true;
    config.launch_pool = pool;
    pg_error error;
    pg_classifier *classifier = backend->create(
        &config, 0, (pg_delta_consumer){&got, add_delta, keep_records, keep_device_part}, &error);
    assert_ok(classifier, error);
    const uint64_t last = traffic->packets - 1; /* goes alone, and so has too many entries for the pool */
    for (uint64_t first = 0; first < last; first += BATCH) {
        if (pool)
            pg_launch_pool_use(pool, first > last / 4);
        add_batch(classifier, traffic, first, (uint32_t)PG_MIN(last - first, BATCH));
    }
    assert_ok(pg_classifier_flush(classifier, &error), error);
    add_batch(classifier, traffic, last, 1);
    assert_ok(pg_classifier_flush(classifier, &error), error);
    pg_classifier_destroy(classifier);
    const pg_device_parts *on_device = &got.records.on_device;
    if (on_device->entries)
        assert_true(on_device->device->merge(on_device, (pg_merged_consumer){&got, add_merged}));
    tick_summary tick = {.counters = got.counters,
                         .host_records = got.host_records,
                         .device_records = on_device->records,
                         .device_entries = on_device->entries};
    tick.summary = pg_conversation_summary_of(&got.records, &tick.sample);
    pg_device_parts_clear(&got.records.on_device);
    while (got.records.count > 0)
        free((void *)got.parts[--got.records.count].whole.list);
    return tick;
}

void tick_summary_free(tick_summary *tick) {
    pg_conversation_summary_release(tick->summary);
    free(tick->sample);
    free(tick->counters);
}

void assert_same_summaries(const pg_conversation_summary *one, const pg_conversation_summary *other) {
    assert_memory_equal(&one->total, &other->total, sizeof one->total);
    for (uint32_t list = 0; list < PG_SUMMARY_LISTS; list++) {
        assert_memory_equal(&one->lists[list].floor, &other->lists[list].floor, sizeof(pg_counter));
        assert_int_equal(one->lists[list].count, other->lists[list].count);
        for (uint32_t at = 0; at < one->lists[list].count; at++)
            assert_memory_equal(&one->lists[list].entries[at], &other->lists[list].entries[at],
                                offsetof(pg_summary_entry, name));
    }
}

static int by_flags(const void *one, const void *other) {
    return memcmp(one, other, sizeof(pg_sampled_flags));
}

static int by_key(const void *one, const void *other) {
    return memcmp(one, other, sizeof(pg_conversation_key));
}

static void sort_sample(pg_conversation_sample *sample) {
    qsort(sample->flags, sample->flags_count, sizeof *sample->flags, by_flags);
    qsort(sample->records, sample->record_count, sizeof *sample->records, by_key);
}

void assert_same_samples(pg_conversation_sample *one, pg_conversation_sample *other) {
    sort_sample(one);
    sort_sample(other);
    assert_int_equal(one->level, other->level);
    assert_int_equal(one->flags_count, other->flags_count);
    assert_int_equal(one->record_count, other->record_count);
    assert_memory_equal(one->flags, other->flags, one->flags_count * sizeof *one->flags);
    assert_memory_equal(one->records, other->records, one->record_count * sizeof *one->records);
}

void assert_pool_changes_nothing(const tested_backend *backend, pg_pool_device_opener *open) {
    const traffic_desc ticks[] = {{TRAFFIC_SMALL, .conversations = true, .packets = 200000},
                                  {TRAFFIC_MIXED, .conversations = true, .packets = 150000},
                                  {TRAFFIC_SMALL, .packets = 100000}};
    pg_launch_pool *pool = pg_launch_pool_create(0, open);
    for (const traffic_desc *traffic = ticks; traffic != ticks + PG_COUNT(ticks); traffic++) {
        tick_summary plain =
                         tick_summary_count(&(tested_backend){.create = pg_classifier_create}, NULL, traffic),
                     pooled = tick_summary_count(backend, pool, traffic);
        assert_true(pooled.host_records > 0 && pooled.device_records >= PG_BUSY_TICK);
        assert_int_equal(pooled.summary->total.packets, traffic->packets);
        assert_true(pooled.device_entries > 0);
        assert_memory_equal(plain.counters, pooled.counters, PG_KEYS * sizeof(pg_counter));
        assert_same_summaries(plain.summary, pooled.summary);
        assert_same_samples(plain.sample, pooled.sample);
        tick_summary_free(&plain);
        tick_summary_free(&pooled);
    }
    assert_null(pg_launch_pool_take(pool, 1, 0).records);
    assert_null(pg_launch_pool_take(pool, 0, PG_PACKED_MOST_BYTES / 100).records);
    for (uint32_t launch = 0; launch < PG_POOL_LAUNCHES; launch++)
        assert_non_null(pg_launch_pool_take(pool, 0, 0).records);
    assert_null(pg_launch_pool_take(pool, 0, 0).records);
    pg_launch_pool_destroy(pool);
}
