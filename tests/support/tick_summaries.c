#include "support/tick_summaries.h"

enum { BATCH = 1000, MOST_PARTS = 512 };

typedef struct gathered {
    pg_record_pool *pool;
    pg_packed_conversations parts[MOST_PARTS];
    pg_tick_records records;
    uint64_t host_records;
} gathered;

static void skip_delta(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    (void)context, (void)group, (void)packets, (void)delta;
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

static void add_batch(pg_classifier *classifier, const traffic_desc *traffic, uint64_t first) {
    static uint8_t bytes[BATCH * TRAFFIC_LONGEST];
    pg_descriptor descriptors[BATCH];
    int64_t times[BATCH];
    for (uint32_t index = 0; index < BATCH; index++) {
        const uint32_t at = index * TRAFFIC_LONGEST,
                       length = traffic_frame_of(traffic, first + index, bytes + at);
        descriptors[index] = (pg_descriptor){at, length, length, PG_LINK_ETHERNET, 0};
        times[index] = (int64_t)first + index;
    }
    pg_error error;
    const pg_batch batch = {.bytes = bytes, .descriptors = descriptors, .times = times, .count = BATCH};
    assert_ok(pg_classifier_add(classifier, &batch, 0, &error), error);
}

tick_summary tick_summary_count(const tested_backend *backend, pg_record_pool *pool,
                                const traffic_desc *traffic) {
    gathered got = {pool, .records.parts = got.parts};
    pg_backend_config config = backend->config;
    config.group_conversations = true;
    config.record_pool = pool;
    pg_error error;
    pg_classifier *classifier = backend->create(
        &config, 0, (pg_delta_consumer){&got, skip_delta, keep_records, keep_device_part}, &error);
    assert_ok(classifier, error);
    for (uint64_t first = 0; first < traffic->packets; first += BATCH) {
        if (pool)
            pg_record_pool_use(pool, first > traffic->packets / 4);
        add_batch(classifier, traffic, first);
    }
    assert_ok(pg_classifier_flush(classifier, &error), error);
    pg_classifier_destroy(classifier);
    tick_summary tick = {.host_records = got.host_records, .device_records = got.records.on_device.records};
    tick.summary = pg_conversation_summary_of(&got.records, &tick.sample);
    pg_device_parts_clear(&got.records.on_device);
    while (got.records.count > 0)
        free((void *)got.parts[--got.records.count].whole.list);
    return tick;
}

void tick_summary_free(tick_summary *tick) {
    pg_conversation_summary_release(tick->summary);
    free(tick->sample);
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

void assert_pool_changes_nothing(const tested_backend *backend, pg_record_device_opener *open) {
    const traffic_desc ticks[] = {{TRAFFIC_SMALL, .conversations = true, .packets = 200000},
                                  {TRAFFIC_MIXED, .conversations = true, .packets = 150000},
                                  {TRAFFIC_SMALL, .packets = 100000}};
    pg_record_pool *pool = pg_record_pool_create(0, open);
    for (const traffic_desc *traffic = ticks; traffic != ticks + PG_COUNT(ticks); traffic++) {
        tick_summary plain =
                         tick_summary_count(&(tested_backend){.create = pg_classifier_create}, NULL, traffic),
                     pooled = tick_summary_count(backend, pool, traffic);
        assert_true(pooled.host_records > 0 && pooled.device_records >= PG_BUSY_TICK);
        assert_int_equal(pooled.summary->total.packets, traffic->packets);
        assert_same_summaries(plain.summary, pooled.summary);
        assert_same_samples(plain.sample, pooled.sample);
        tick_summary_free(&plain);
        tick_summary_free(&pooled);
    }
    assert_null(pg_record_pool_take(pool, 1));
    for (uint32_t launch = 0; launch < PG_POOL_LAUNCHES; launch++)
        assert_non_null(pg_record_pool_take(pool, 0));
    assert_null(pg_record_pool_take(pool, 0));
    pg_record_pool_destroy(pool);
}
