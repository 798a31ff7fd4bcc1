#include <string.h>

#include "portglow/classify/backend.h"
#include "portglow/classify/staging_buffer.h"
#include "portglow/counters/summary.h"
#include "support/counting.h"
#include "support/traffic.h"

enum { BATCH = 100, BATCHES = 6 };

/* A GPU that is lost at a chosen call, with whatever it held. */
typedef struct doomed {
    pg_backend_ops base, *inner;
    int32_t calls_left;
} doomed;

static bool doomed_count(pg_backend_ops *base, const pg_batch *batch, pg_error *error) {
    doomed *self = (doomed *)base;
    return self->inner->count(self->inner, batch, error) &&
           (self->calls_left-- > 0 || pg_fail(error, "GPU lost"));
}

static bool doomed_drain(pg_backend_ops *base, pg_delta *delta, pg_error *error) {
    doomed *self = (doomed *)base;
    return self->calls_left-- > 0 ? self->inner->drain(self->inner, delta, error)
                                  : pg_fail(error, "GPU lost");
}

static void doomed_destroy(pg_backend_ops *base) {
    ((doomed *)base)->inner->destroy(((doomed *)base)->inner);
}

/* Adds and flushes batches until one fails. Checks that just the others were counted; returns how many. */
static uint32_t count_until_lost(int32_t calls, bool may_fall_back, pg_error *error) {
    static uint8_t bytes[BATCH * TRAFFIC_LONGEST];
    static int64_t stamps[BATCH];
    pg_descriptor descriptors[BATCH];
    pg_counter *counters = pg_alloc(PG_KEYS, sizeof *counters);
    traffic_counts *expected = pg_alloc(1, sizeof *expected);
    doomed gpu = {
        {doomed_count, doomed_drain, doomed_destroy}, pg_backend_create_cpu(PG_TUNNELS_OUTER), calls};
    const pg_backend_config backend = {.cuda = true, .may_fall_back = may_fall_back};
    pg_classifier *classifier = pg_classifier_wrap(&gpu.base, &backend, pg_delta_consumer_into(counters));
    uint32_t counted = 0;
    for (; counted < BATCHES; counted++) {
        for (uint32_t index = 0; index < BATCH; index++) {
            const uint32_t at = index * TRAFFIC_LONGEST;
            const uint32_t length = traffic_frame(TRAFFIC_MIXED, counted * BATCH + index, bytes + at, NULL);
            descriptors[index] = (pg_descriptor){at, length, length, PG_LINK_ETHERNET, 0};
        }
        const pg_batch batch = {.bytes = bytes, .descriptors = descriptors, .stamps = stamps, .count = BATCH};
        if (!pg_classifier_add(classifier, &batch, error) || !pg_classifier_flush(classifier, error))
            break;
    }
    for (uint32_t index = 0; index < counted * BATCH; index++)
        traffic_frame(TRAFFIC_MIXED, index, bytes, expected);
    traffic_check("the classifier", expected, counters);
    pg_classifier_destroy(classifier);
    free(expected);
    free(counters);
    return counted;
}

static void a_lost_gpu_ends_the_run_with_what_was_counted(void **state) {
    (void)state;
    for (int32_t calls = 0; calls < 2 * BATCHES; calls++) {
        pg_error error;
        assert_int_equal(count_until_lost(calls, false, &error), calls / 2);
        assert_non_null(strstr(error.text, "GPU lost"));
    }
    assert_false(pg_classifier_fell_back());
}

static void under_auto_a_lost_gpu_loses_nothing(void **state) {
    (void)state;
    for (int32_t calls = 0; calls < 2 * BATCHES; calls++)
        assert_int_equal(count_until_lost(calls, true, &(pg_error){0}), BATCHES);
    assert_true(pg_classifier_fell_back());
}

static void a_block_carries_headers_alone_and_counts_the_same(void **state) {
    (void)state;
    enum { DESCRIPTORS = 5000, BYTES = 100000 };
    void *buffer = pg_alloc(pg_staging_buffer_size(DESCRIPTORS, BYTES), 1);
    pg_staging_buffer block = pg_staging_buffer_in(buffer, DESCRIPTORS, BYTES);
    uint8_t frame[TRAFFIC_LONGEST];
    for (bool fitted = true; fitted;) {
        const uint32_t length = traffic_frame(TRAFFIC_MIXED, block.count, frame, NULL);
        const pg_batch one = {.bytes = frame,
                              .descriptors = &(pg_descriptor){0, length, length, PG_LINK_ETHERNET, 0},
                              .count = 1};
        fitted = pg_staging_buffer_pack(&block, &one, PG_TUNNELS_OUTER);
    }
    assert_in_range(block.used, BYTES - 72, BYTES);
    assert_in_range(block.count, BYTES / 72, BYTES / 42);

    traffic_counts *expected = pg_alloc(1, sizeof *expected);
    for (uint32_t index = 0; index < block.count; index++)
        traffic_frame(TRAFFIC_MIXED, index, frame, expected);
    pg_counter *counters = pg_alloc(PG_KEYS, sizeof *counters);
    pg_backend_ops *ops = pg_backend_create_cpu(PG_TUNNELS_OUTER);
    pg_delta delta;
    pg_error error;
    const pg_batch carried = {
        .bytes = block.bytes, .descriptors = pg_staging_buffer_descriptors(&block), .count = block.count};
    assert_ok(ops->count(ops, &carried, &error) && ops->drain(ops, &delta, &error), error);
    pg_delta_consumer_into(counters).take(counters, delta);
    traffic_check("the parcel", expected, counters);
    ops->destroy(ops);
    free(counters);
    free(expected);
    free(buffer);
}

static int use_cpu(void **state) {
    static pg_backend_config backend;
    *state = &backend;
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {COUNTING_TESTS, cmocka_unit_test(counting_past_32_bits),
                                       cmocka_unit_test(a_lost_gpu_ends_the_run_with_what_was_counted),
                                       cmocka_unit_test(under_auto_a_lost_gpu_loses_nothing),
                                       cmocka_unit_test(a_block_carries_headers_alone_and_counts_the_same)};
    return cmocka_run_group_tests(tests, use_cpu, NULL);
}
