/* Busy ticks, whose deltas are merged and conversations picked on the GPU, against the CPU back end. */
#include <unistd.h>

#include "portglow/capture/file.h"
#include "portglow/pipeline/pipeline.h"
#include "support/tick_summaries.h"

enum { TICKS = 16, TICK_PACKETS = 100000 };

static void a_tick_in_the_pool_gives_the_same_summary(void **state) {
    (void)state;
    require_gpu();
    assert_pool_changes_nothing(&(tested_backend){{.cuda = true}, pg_classifier_create}, pg_pool_device_open);
}

typedef struct played {
    tick_summary ticks[TICKS];
    uint64_t waiting_packets[TICKS], counted[TICKS], checksums[TICKS];
    _Atomic uint64_t shown;
    pg_step end;
} played;

static pg_pool_device real;
static _Atomic int32_t calls_left;
static uint64_t most_shown = UINT64_MAX; /* the consumer fails once, at that packet */

static bool sum_until_lost(const pg_device_parts *parts, pg_filter_sums sums) {
    return calls_left-- > 0 && real.sum(parts, sums);
}

static bool fetch_until_lost(const pg_device_parts *parts, const uint8_t *passes,
                             pg_conversation_consumer consumer) {
    return calls_left-- > 0 && real.fetch(parts, passes, consumer);
}

static bool merge_until_lost(const pg_device_parts *parts, pg_merged_consumer consumer) {
    return calls_left-- > 0 && real.merge(parts, consumer);
}

static pg_pool_device *open_doomed(int32_t gpu, pg_error *error) {
    pg_pool_device *device = pg_pool_device_open(gpu, error);
    assert_ok(device, *error);
    real = *device;
    device->sum = sum_until_lost;
    device->fetch = fetch_until_lost;
    device->merge = merge_until_lost;
    return device;
}

static bool show(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker;
    ((played *)context)->shown += batch->count;
    return most_shown - batch->first_packet >= batch->count || pg_fail(error, "the disk is full");
}

static void keep_segments(void *context, const pg_segment *const *segments, uint32_t count) {
    played *got = context;
    for (uint32_t index = 0; index < count; index++) {
        const pg_segment *segment = segments[index];
        got->counted[segment->tick] += pg_delta_total(segment->delta).packets;
        for (const pg_counter_update *entry = segment->delta.entries;
             entry != segment->delta.entries + segment->delta.count; entry++)
            got->checksums[segment->tick] +=
                pg_random(&(uint64_t){entry->key}) * (entry->counter.bytes + (entry->counter.packets << 32));
        if (segment->summary)
            got->ticks[segment->tick] = (tick_summary){pg_conversation_summary_retain(segment->summary),
                                                       pg_conversation_sample_copy(segment->sample)};
        for (uint32_t part = 0; part < segment->conversation_parts; part++)
            for (uint32_t at = 0; at < pg_packed_conversations_count(&segment->conversations[part]); at++) {
                const pg_conversation record = pg_packed_conversation_at(&segment->conversations[part], at);
                got->waiting_packets[segment->tick] += pg_conversation_total(&record).packets;
            }
    }
}

/* It stops within one tick, which therefore comes in parts. */
static played play(const char *path, bool cuda, int64_t stop) {
    played got = {0};
    pg_rx_queues queues;
    pg_error error;
    assert_ok(pg_file_open_queues(&(pg_file_desc){&path, 1}, 4, &queues, &error), error);
    pg_pipeline *pipeline =
        pg_pipeline_create(&(pg_pipeline_desc){.queues = &queues,
                                               .backend = {.cuda = cuda, .group_conversations = true},
                                               .consumers = {{{&got, show}}, 1},
                                               .seekable = true,
                                               .open_pool = open_doomed,
                                               .consume = keep_segments,
                                               .context = &got},
                           &error);
    assert_ok(pipeline, error);
    while (pg_pipeline_step(pipeline, stop, 0, &error) == PG_STEP_MORE)
        continue;
    while ((got.end = pg_pipeline_step(pipeline, PG_FOREVER, 0, &error)) == PG_STEP_MORE)
        continue;
    pg_pipeline_destroy(pipeline);
    pg_rx_queues_close(&queues);
    return got;
}

enum { CUT_TICK = 9 };

static void assert_same_ticks(const played *cpu, played *cuda) {
    assert_int_equal(cuda->end, PG_STEP_END);
    assert_int_equal(cuda->shown, TICKS * TICK_PACKETS);
    uint32_t compared = 0;
    for (uint32_t tick = 0; tick < TICKS; tick++) {
        /* A slow machine may cut others too. */
        if (cuda->ticks[tick].summary && cpu->ticks[tick].summary) {
            assert_same_summaries(cpu->ticks[tick].summary, cuda->ticks[tick].summary);
            assert_same_samples(cpu->ticks[tick].sample, cuda->ticks[tick].sample);
            compared++;
        }
        assert_int_equal(cuda->counted[tick], TICK_PACKETS);
        assert_int_equal(cuda->checksums[tick], cpu->checksums[tick]);
        assert_int_equal(cuda->waiting_packets[tick], cuda->ticks[tick].summary ? 0 : TICK_PACKETS);
        tick_summary_free(&cuda->ticks[tick]);
    }
    assert_int_equal(cuda->waiting_packets[CUT_TICK], TICK_PACKETS);
    assert_in_range(compared, TICKS / 2, TICKS - 1);
}

/* The pool fails at each of its calls in turn, and at last at none. */
static void a_file_gives_the_same_ticks_wherever_the_pool_is_lost(void **state) {
    (void)state;
    require_gpu();
    char path[] = "/tmp/portglow-XXXXXX";
    close(mkstemp(path));
    free(traffic_write(path, &(traffic_desc){TRAFFIC_SMALL, .conversations = true,
                                             .packets = (uint64_t)TICKS * TICK_PACKETS}));
    played cpu = play(path, false, PG_FOREVER);
    int32_t calls = 0;
    do {
        calls_left = calls++;
        played cuda = play(path, true, CUT_TICK * PG_TICK + PG_TICK * 3 / 4);
        assert_same_ticks(&cpu, &cuda);
    } while (calls_left < 0);
    assert_true(calls > 4);
    for (uint32_t tick = 0; tick < TICKS; tick++)
        tick_summary_free(&cpu.ticks[tick]);
    /* Counting again does not hide a consumer's fault. */
    for (most_shown = TICK_PACKETS; most_shown < 6 * (uint64_t)TICK_PACKETS; most_shown += TICK_PACKETS / 2) {
        calls_left = 0;
        played failed = play(path, true, PG_FOREVER);
        assert_int_equal(failed.end, PG_STEP_FAILED);
        for (uint32_t tick = 0; tick < TICKS; tick++)
            tick_summary_free(&failed.ticks[tick]);
    }
    unlink(path);
}

/* An argument names tests to leave out: the last is too long for compute-sanitizer. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tick_in_the_pool_gives_the_same_summary),
        cmocka_unit_test(a_file_gives_the_same_ticks_wherever_the_pool_is_lost)};
    if (argc > 1)
        cmocka_set_skip_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
