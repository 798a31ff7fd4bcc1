/* The window's requests, on CUDA where there is a GPU. */
#include "portglow/search/search_job.h"

#include <string.h>

#include "portglow/capture/demo.h"
#include "portglow/capture/file.h"
#include "portglow/packet/decode.h"
#include "support/corpus.h"
#include "support/measure.h"
#include "support/player_fixture.h"
#include "support/search_cases.h"

typedef struct setup {
    player_fixture fixture;
    pg_search_job *job;
} setup;

static pg_search_job *create_search_job(pg_engine engine) {
    pg_error error;
    return pg_search_job_create(&(pg_search_job_desc){{.cuda = pg_gpu_count(&error) > 0}, engine, 2, NULL});
}

static setup open_demo(pg_engine engine, int64_t duration, pg_rx_queues *queues) {
    pg_error error;
    setup at = {.job = create_search_job(engine)};
    *queues = (pg_rx_queues){{pg_demo_open(&(pg_demo_desc){0}, &error)}, 1};
    assert_ok(queues->list[0], error);
    at.fixture.player = pg_player_start(
        &(pg_player_desc){queues, .limits.duration = duration, .history_bytes = 16 << 20, .paused = true},
        &error);
    assert_ok(at.fixture.player, error);
    return at;
}

static void close_setup(setup *at, pg_rx_queues *queues) {
    pg_player_stop(at->fixture.player);
    pg_search_job_destroy(at->job);
    pg_player_destroy(at->fixture.player);
    pg_rx_queues_close(queues);
}

static pg_search *start_search(setup *at, const char *text, uint32_t errors) {
    pg_error error;
    assert_ok(pg_search_job_start(at->job, pg_player_recording(at->fixture.player),
                                  &(pg_patterns_desc){&text, 1, .errors = errors}, &error),
              error);
    return pg_search_job_search(at->job);
}

typedef struct plain_count {
    const char *text;
    uint32_t errors;
    uint64_t packets;
    int64_t first;
} plain_count;

static bool count_plainly(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    plain_count *count = context;
    for (uint32_t i = 0; i < batch->count; i++) {
        const uint8_t *frame = batch->bytes + batch->descriptors[i].offset;
        const pg_decoded packet = pg_decode(frame, batch->descriptors[i], PG_TUNNELS_OUTER);
        const uint8_t *payload = frame + packet.payload;
        const uint32_t length = strlen(count->text);
        const bool matches = count->errors
                                 ? plain_distance((const uint8_t *)count->text, length, payload,
                                                  packet.payload_length, false, false) <= count->errors
                                 : memmem(payload, packet.payload_length, count->text, length) != NULL;
        if (matches && count->packets++ == 0)
            count->first = batch->times[i];
    }
    return true;
}

static void expect_result(setup *at, const char *text, uint32_t errors, bool indexed) {
    pg_search *search = start_search(at, text, errors);
    plain_count count = {text, .errors = errors};
    pg_error error;
    assert_ok(pg_recording_read(pg_player_recording(at->fixture.player), 0, 0, PG_FOREVER,
                                (pg_batch_consumer){&count, count_plainly, NULL}, &error),
              error);
    assert_true(count.packets > 0);
    pg_search_job_wait_idle(at->job);
    assert_int_equal(pg_search_job_describe(at->job).state, PG_SEARCH_JOB_DONE);
    assert_int_equal(pg_search_match(search, 0).packets, count.packets);
    assert_int_equal(pg_search_next(search, -1), count.first);
    assert_int_equal(pg_search_describe(search).indexed, indexed);
}

static void each_engine_searches_the_whole_capture(void **state) {
    (void)state;
    for (pg_engine engine = PG_ENGINE_AUTO; engine <= PG_ENGINE_INDEX; engine++) {
        pg_rx_queues queues;
        setup at = open_demo(engine, PG_SECOND, &queues);
        expect_result(&at, "HTTQ/1.1", 1, engine == PG_ENGINE_INDEX);
        assert_int_equal(pg_search_job_describe(at.job).index_ready, engine != PG_ENGINE_SCAN);
        expect_result(&at, "exampel", 2, engine != PG_ENGINE_SCAN);
        expect_result(&at, "e", 0, engine != PG_ENGINE_SCAN);
        close_setup(&at, &queues);
    }
}

static void a_capture_too_large_to_index_is_scanned(void **state) {
    (void)state;
#ifdef __SANITIZE_THREAD__
    skip_because("scanning over 256 MiB takes minutes under ThreadSanitizer");
#endif
    pg_rx_queues queues;
    setup at = open_demo(PG_ENGINE_INDEX, 0, &queues);
    expect_result(&at, "porta1-logim", 0, false);
    assert_true(pg_search_describe(pg_search_job_search(at.job)).payload_bytes > 256 << 20);
    close_setup(&at, &queues);
}

static void searches_can_be_replaced_and_cancelled_at_any_time(void **state) {
    (void)state;
    pg_rx_queues queues;
    setup at = open_demo(PG_ENGINE_AUTO, PG_SECOND, &queues);
    assert_int_equal(pg_search_job_describe(at.job).state, PG_SEARCH_JOB_IDLE);
    for (uint32_t i = 0; i < 20; i++)
        pg_search_describe(start_search(&at, "superseded", i % 4));
    pg_search *current = pg_search_job_search(at.job);
    pg_error error;
    assert_false(pg_search_job_start(at.job, pg_player_recording(at.fixture.player),
                                     &(pg_patterns_desc){(const char *[]){"\\q"}, .text_count = 1}, &error));
    assert_ptr_equal(pg_search_job_search(at.job), current);
    pg_search_job_cancel(at.job);
    assert_null(pg_search_job_search(at.job));
    assert_int_equal(pg_search_job_describe(at.job).state, PG_SEARCH_JOB_IDLE);
    pg_search_job_wait_idle(at.job);
    expect_result(&at, "example", 0, pg_search_job_describe(at.job).index_ready);
    start_search(&at, "left unfinished", 3);
    close_setup(&at, &queues);
}

/* The capture's packets are a microsecond apart, and every one has a space. */
static void times_stay_within_one_pass_of_a_loop(void **state) {
    (void)state;
    const char *path = measure_scratch("loop.pcap");
    corpus *text = corpus_create(CORPUS_TEXT);
    corpus_write(text, path, 1);
    free(text);
    pg_error error;
    pg_rx_queues queues = {{pg_file_open(&(pg_file_desc){&path, .path_count = 1}, &error)}, 1};
    assert_ok(queues.list[0], error);
    setup at = {.job = create_search_job(PG_ENGINE_AUTO)};
    at.fixture.player =
        pg_player_start(&(pg_player_desc){&queues, .history_bytes = 16 << 20, .loop = true}, &error);
    assert_ok(at.fixture.player, error);
    player_fixture_wait_for(pg_player_describe(at.fixture.player).pass_start > 0);
    for (uint32_t turn = 0; turn < 2; turn++) {
        pg_search *search = start_search(&at, " ", 0);
        pg_search_job_wait_idle(at.job);
        assert_int_equal(pg_search_match(search, 0).packets, 2048);
        assert_int_equal(pg_search_previous(search, PG_FOREVER), 2 * PG_MILLISECOND);
    }
    close_setup(&at, &queues);
}

static void pass_by(pg_batch_consumer consumer, uint32_t worker, int64_t time) {
    uint8_t frame[UDP_FRAME_HEADERS + 8];
    const uint32_t length = udp_frame_headers(frame, 40000, 53, 7);
    memcpy(frame + UDP_FRAME_HEADERS, "exampl3", 8);
    const pg_descriptor descriptor = {0, length, length, PG_LINK_ETHERNET, 0};
    pg_error error;
    assert_ok(consumer.consume(consumer.context, worker, &(pg_batch){frame, &descriptor, &time, &time, 1},
                               &error) &&
                  consumer.flush(consumer.context, worker, &error),
              error);
}

static void live_traffic_is_searched_from_now_on(void **state) {
    (void)state;
    memory_source silence = {0};
    setup at = {.fixture.threaded = true, .job = create_search_job(PG_ENGINE_AUTO)};
    const pg_batch_consumer consumer = pg_search_job_consumer(at.job);
    player_fixture_start(&at.fixture, &silence, PG_SOURCE_LIVE, (pg_player_desc){0});
    for (int64_t turn = 0; turn < 2; turn++) {
        pass_by(consumer, 0, turn * PG_SECOND);
        pg_search *search = start_search(&at, "example", 1);
        assert_int_equal(pg_search_job_describe(at.job).state, PG_SEARCH_JOB_FOLLOWING);
        pass_by(consumer, 0, turn * PG_SECOND + PG_TICK);
        pass_by(consumer, 1, turn * PG_SECOND + 2 * PG_TICK);
        assert_int_equal(pg_search_match(search, 0).packets, 2);
        assert_int_equal(pg_search_next(search, -1), turn * PG_SECOND + PG_TICK);
    }
    pg_player_stop(at.fixture.player);
    pg_search_job_destroy(at.job);
    player_fixture_end(&at.fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_engine_searches_the_whole_capture),
                                       cmocka_unit_test(a_capture_too_large_to_index_is_scanned),
                                       cmocka_unit_test(searches_can_be_replaced_and_cancelled_at_any_time),
                                       cmocka_unit_test(times_stay_within_one_pass_of_a_loop),
                                       cmocka_unit_test(live_traffic_is_searched_from_now_on)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
