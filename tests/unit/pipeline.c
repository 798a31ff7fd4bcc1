/* Counting on many threads, paused and sought at random, against one packet at a time. On CUDA too, where
 * there is a GPU. */
#include "portglow/capture/file.h"
#include "portglow/playback/player.h"
#include "support/check.h"
#include "support/irregular_capture.h"
#include "support/model_hash.h"

enum { HISTORY_BYTES = 300000 };

static const struct {
    uint32_t threads, chunk_size;
} ways[] = {{0, 0}, {1, 700}, {3, 4096}, {7, 20000}, {5, 0}};

static void open_queues(pg_rx_queues *queues, size_t way) {
    pg_error error;
    const pg_file_desc file = {&irregular_capture_write()->path, 1, .chunk_size = ways[way].chunk_size};
    assert_ok(pg_file_open_queues(&file, ways[way].threads, queues, &error), error);
}

/* What came out, checked as it comes. */
typedef struct received {
    const irregular_capture *capture;
    uint64_t packets;
    _Atomic uint64_t consumed, time_sum;
    uint32_t whole_ticks;
} received;

static void check_segments(void *context, const pg_segment *const *segments, uint32_t count) {
    received *got = context;
    for (uint32_t index = 0; index < count; index++) {
        const pg_segment *segment = segments[index];
        const uint64_t first = got->packets;
        for (uint32_t at = 0; at < segment->delta.count; at++) {
            const pg_counter_update *entry = &segment->delta.entries[at];
            assert_true(at == 0 || entry[-1].key < entry->key);
            got->packets += entry->key - PG_KEY_PROTO_CLASSES < PG_PROTO_CLASSES ? entry->counter.packets : 0;
        }
        const int64_t *times = got->capture->times;
        assert_in_range(got->packets, first + 1, IRREGULAR_PACKETS);
        assert_int_equal(times[first] / PG_TICK, segment->tick);
        assert_int_equal(times[got->packets - 1] / PG_TICK, segment->tick);
        got->whole_ticks += segment->bucket != NULL;
        if (segment->bucket)
            assert_true((first == 0 || times[first - 1] / PG_TICK < segment->tick) &&
                        times[got->packets] / PG_TICK > segment->tick);
    }
}

static bool sum_times(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    received *got = context;
    uint64_t sum = 0;
    for (uint32_t index = 0; index < batch->count; index++)
        sum += (uint64_t)batch->times[index];
    got->consumed += batch->count;
    got->time_sum += sum;
    return true;
}

static pg_step run_until(pg_pipeline *pipeline, int64_t until, uint64_t *seed, const received *got) {
    pg_error error;
    pg_step step;
    while ((step = pg_pipeline_step(pipeline, until, 0, &error)) == PG_STEP_MORE)
        if (pg_random(seed) % 16 == 0) {
            pg_pipeline_pause(pipeline);
            assert_int_equal(pg_pipeline_describe(pipeline).packets, got->packets);
        }
    assert_ok(step != PG_STEP_FAILED, error);
    return step;
}

static void check_stops_and_seeks(bool cuda) {
    const irregular_capture *capture = irregular_capture_write();
    uint64_t seed = 3, all_times = 0;
    for (uint32_t index = 0; index < IRREGULAR_PACKETS; index++)
        all_times += (uint64_t)capture->times[index];
    for (size_t way = 0; way < PG_COUNT(ways); way++) {
        pg_rx_queues queues;
        pg_error error;
        open_queues(&queues, way);
        received got = {capture};
        pg_pipeline *pipeline = pg_pipeline_create(&(pg_pipeline_desc){.queues = &queues,
                                                                       .backend.cuda = cuda,
                                                                       .consumers = {{{&got, sum_times}}, 1},
                                                                       .seekable = true,
                                                                       .consume = check_segments,
                                                                       .context = &got},
                                                   &error);
        assert_ok(pipeline, error);
        pg_input_position *positions[40];
        for (uint32_t stop = 0; stop < PG_COUNT(positions); stop++) {
            const int64_t until = capture->times[stop * 2900 + 100 + pg_random(&seed) % 2000] + stop % 2;
            assert_int_equal(run_until(pipeline, until, &seed, &got), PG_STEP_REACHED);
            assert_int_equal(got.packets, irregular_capture_count_before(capture, until));
            assert_int_equal(got.consumed, got.packets);
            assert_int_equal(pg_pipeline_describe(pipeline).next_time, capture->times[got.packets]);
            positions[stop] = pg_pipeline_position(pipeline);
        }
        assert_int_equal(run_until(pipeline, PG_FOREVER, &seed, &got), PG_STEP_END);
        assert_int_equal(got.time_sum, all_times);
        assert_int_equal(pg_pipeline_describe(pipeline).first_stamp, 1700000000 * PG_SECOND);
        assert_true(got.whole_ticks > 100);

        for (uint32_t turn = 0; turn < PG_COUNT(positions); turn++) {
            pg_input_position *from = positions[turn * 7 % PG_COUNT(positions)];
            got.packets = pg_input_position_describe(from).packets;
            const uint64_t most = got.packets + 1 + pg_random(&seed) % 3000;
            assert_ok(
                pg_pipeline_seek(pipeline, from, (pg_pipeline_pass){0, most, IRREGULAR_PACKETS}, &error),
                error);
            assert_int_equal(run_until(pipeline, PG_FOREVER, &seed, &got), PG_STEP_END);
            assert_int_equal(got.packets, most);
            pg_input_position_destroy(from);
        }
        assert_int_equal(got.consumed, IRREGULAR_PACKETS);
        pg_pipeline_destroy(pipeline);
        pg_rx_queues_close(&queues);
    }
}

typedef struct heard {
    int64_t next_tick;
    uint64_t packets, out_of_place;
} heard;

static void hear(void *context, const pg_tick *told, uint32_t told_count) {
    heard *got = context;
    for (const pg_tick *tick = told; tick != told + told_count; tick++) {
        for (uint32_t at = 0; at < tick->delta.count; at++)
            if (tick->delta.entries[at].key - PG_KEY_PROTO_CLASSES < PG_PROTO_CLASSES)
                got->packets += tick->delta.entries[at].counter.packets;
        const int64_t *times = irregular_capture_write()->times;
        got->out_of_place += tick->tick < got->next_tick ||
                             (tick->delta.count && times[got->packets - 1] / PG_TICK != tick->tick);
        got->next_tick = tick->tick + 1;
    }
}

static int64_t stopped_clock(void *context) {
    (void)context;
    return 0;
}

static void check_the_store(bool cuda) {
    const irregular_capture *capture = irregular_capture_write();
    const int64_t moments[] = {capture->times[IRREGULAR_PACKETS - 1] + 1, capture->times[50000],
                               capture->times[99999] + 1, capture->times[7000]};
    model_hash expected[PG_COUNT(moments)];
    for (size_t moment = 0; moment < PG_COUNT(moments); moment++) {
        pg_model *plain = irregular_capture_model(capture, moments[moment], HISTORY_BYTES);
        expected[moment] = model_hash_of(plain);
        assert_true(moment > 0 || pg_model_gave_up_detail(plain));
        pg_model_destroy(plain);
    }
    for (size_t way = 0; way < PG_COUNT(ways); way++) {
        pg_rx_queues queues;
        pg_error error;
        open_queues(&queues, way);
        heard got = {0};
        pg_player *player = pg_player_start(&(pg_player_desc){.queues = &queues,
                                                              .backend.cuda = cuda,
                                                              .history_bytes = 4 * HISTORY_BYTES,
                                                              .speed = PG_SPEED_MAX,
                                                              .index = true,
                                                              .on_ticks = hear,
                                                              .tick_context = &got,
                                                              .clock = stopped_clock},
                                            &error);
        assert_ok(player, error);
        for (size_t moment = 0; moment < PG_COUNT(moments); moment++) {
            if (moment > 0) {
                pg_player_pause(player, true);
                pg_player_seek(player, moments[moment]);
            }
            pg_player_settle(player);
            assert_same_hash(expected[moment], model_hash_of(pg_player_lock(player)));
            pg_player_unlock(player);
        }
        pg_player_destroy(player);
        assert_int_equal(got.packets, IRREGULAR_PACKETS);
        assert_int_equal(got.out_of_place, 0);
        pg_rx_queues_close(&queues);
    }
}

static void stops_and_seeks_are_exact(void **state) {
    (void)state;
    check_stops_and_seeks(false);
}

static void the_store_is_the_same_however_it_was_filled(void **state) {
    (void)state;
    check_the_store(false);
}

static void both_hold_on_cuda(void **state) {
    (void)state;
    require_gpu();
    check_stops_and_seeks(true);
    check_the_store(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(stops_and_seeks_are_exact),
                                       cmocka_unit_test(the_store_is_the_same_however_it_was_filled),
                                       cmocka_unit_test(both_hold_on_cuda)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
