/* What a search keeps of its matches: positions, hit times and ports, and their bounds. */
#include "src/search/results.h"
#include "support/check.h"
#include "support/search_cases.h"

typedef struct fixture {
    pg_patterns *patterns;
    pg_search *search;
} fixture;

static fixture start(const char *text, uint32_t errors, pg_backend_config backend, pg_engine engine) {
    pg_error error;
    fixture made = {.patterns = pg_patterns_create(&(pg_patterns_desc){&text, 1, .errors = errors}, &error)};
    assert_ok(made.patterns, error);
    made.search = pg_search_create(&(pg_search_desc){made.patterns, backend, .engine = engine}, &error);
    assert_ok(made.search, error);
    return made;
}

static bool send_packet(const fixture *made, const char *payload, int64_t time, pg_error *error) {
    uint8_t frame[UDP_FRAME_HEADERS + 128];
    const uint32_t length = udp_frame_headers(frame, 40000, 53, strlen(payload));
    memcpy(frame + UDP_FRAME_HEADERS, payload, strlen(payload) + 1);
    const pg_descriptor descriptor = {0, length, length, PG_LINK_ETHERNET, 0};
    return pg_search_consumer(made->search)
        .consume(made->search, 0, &(pg_batch){frame, &descriptor, &time, &time, 1}, error);
}

static bool flush(const fixture *made, pg_error *error) {
    return pg_search_consumer(made->search).flush(made->search, 0, error);
}

static void finish(fixture *made) {
    pg_search_destroy(made->search);
    pg_patterns_destroy(made->patterns);
}

static void positions_mark_the_bytes_that_differ(void **state) {
    (void)state;
    static const struct {
        const char *payload, *stretch, *marks;
        uint32_t offset, missing;
    } rows[] = {{"an example.", "example", "       ", 3, 0},
                {"an exampl3.", "exampl3", "      ^", 3, 0},
                {"an 3xamp1e.", "3xamp1e", "^    ^ ", 3, 0},
                {"an exa-mple.", "exa-mple", "   ^    ", 3, 0},
                {"an exmple.", "exmple", "      ", 3, 1},
                {"ample", "ample", "     ", 0, 2},
                {"exemple, then example", "example", "       ", 14, 0}};
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        fixture made = start("example", 2, (pg_backend_config){0}, PG_ENGINE_AUTO);
        pg_error error;
        pg_position position;
        assert_ok(send_packet(&made, rows[row].payload, 5, &error) && flush(&made, &error), error);
        assert_int_equal(pg_search_positions(made.search, 0, &position, 1), 1);
        assert_int_equal(position.length, strlen(rows[row].stretch));
        assert_memory_equal(position.bytes, rows[row].stretch, position.length);
        for (uint32_t i = 0; i < position.length; i++)
            assert_int_equal(position.differs[i], rows[row].marks[i] == '^');
        assert_int_equal(position.offset, rows[row].offset);
        assert_int_equal(position.missing, rows[row].missing);
        assert_int_equal(position.time, 5);
        assert_int_equal(position.port[PG_SIDE_DST], 53);
        finish(&made);
    }
}

/* TCP with an IPv4 length of 0, and more of it than positions may keep copies of. */
static void positions_are_the_same_once_copies_have_no_room(void **state) {
    (void)state;
    enum { SIZE = 1 << 20, PACKETS = 20, HEADERS = 54 };
    fixture made = start("needle", 1, (pg_backend_config){0}, PG_ENGINE_AUTO);
    const pg_descriptor descriptor = {0, SIZE, SIZE, PG_LINK_ETHERNET, 0};
    pg_error error;
    for (int64_t i = 0; i < PACKETS; i++) {
        uint8_t *frame = pg_alloc(SIZE, 1);
        memcpy(frame + 12, (uint8_t[]){8, 0, 0x45, [11] = 6, [34] = 0x50}, 35);
        memcpy(frame + HEADERS + i, "neXdle", 7);
        assert_ok(pg_search_consumer(made.search)
                      .consume(made.search, 0, &(pg_batch){frame, &descriptor, &i, &i, 1}, &error),
                  error);
        free(frame);
    }
    assert_ok(flush(&made, &error), error);
    pg_position positions[PACKETS];
    assert_int_equal(pg_search_positions(made.search, 0, positions, PACKETS), PACKETS);
    for (uint32_t i = 0; i < PACKETS; i++) {
        assert_int_equal(positions[i].offset, i);
        assert_int_equal(positions[i].stamp, i);
        assert_memory_equal(positions[i].bytes, "neXdle", 6);
    }
    finish(&made);
}

static void hit_times_lead_from_hit_to_hit(void **state) {
    (void)state;
    fixture made = start("hit", 0, (pg_backend_config){0}, PG_ENGINE_AUTO);
    pg_error error;
    const int64_t times[] = {9 * PG_SECOND, PG_SECOND + 7, PG_SECOND + 3, PG_SECOND + 9, 0};
    for (size_t i = 0; i < PG_COUNT(times); i++)
        assert_ok(send_packet(&made, "hit", times[i], &error) &&
                      send_packet(&made, "miss", times[i] + PG_TICK, &error),
                  error);
    assert_ok(flush(&made, &error), error);
    assert_int_equal(pg_search_next(made.search, -1), 0);
    assert_int_equal(pg_search_next(made.search, 0), PG_SECOND + 3);
    assert_int_equal(pg_search_next(made.search, PG_SECOND + 3), 9 * PG_SECOND);
    assert_int_equal(pg_search_next(made.search, 9 * PG_SECOND), -1);
    assert_int_equal(pg_search_previous(made.search, 9 * PG_SECOND), PG_SECOND + 3);
    assert_int_equal(pg_search_previous(made.search, 0), -1);
    assert_int_equal(pg_search_next(made.search, PG_FOREVER), -1);
    pg_match_port ports[3];
    assert_int_equal(pg_search_ports(made.search, PG_ANY_PATTERN, ports, 3), 2);
    assert_int_equal(ports[1].key, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, 53));
    assert_int_equal(ports[1].packets, 5);
    finish(&made);
}

static void hit_times_coarsen_and_lose_no_packet(void **state) {
    (void)state;
    enum { HITS = 200000 };
    pg_hit_times hit_times = {0};
    const int64_t close_together[] = {7, 3, 9};
    for (size_t i = 0; i < PG_COUNT(close_together); i++)
        pg_hit_times_add(&hit_times, &(pg_payload_meta){.time = close_together[i]});
    assert_int_equal(hit_times.count, 1);
    assert_int_equal(hit_times.list[0].packets, 3);
    hit_times.count = 0;
    for (int64_t i = 0; i < HITS; i++)
        pg_hit_times_add(&hit_times, &(pg_payload_meta){.time = i * PG_SECOND});
    uint64_t packets = 0;
    assert_in_range(hit_times.count, PG_MOST_HIT_TIMES / 2, PG_MOST_HIT_TIMES);
    for (uint32_t i = 0; i < hit_times.count; packets += hit_times.list[i++].packets)
        assert_int_equal(hit_times.list[i].time, packets * PG_SECOND);
    assert_int_equal(packets, HITS);
    free(hit_times.list);
}

static void listed_ports_stay_exact_once_memory_runs_out(void **state) {
    (void)state;
    atomic_int_least64_t spare = 16;
    pg_port_counts counts = {0};
    for (uint32_t i = 0; i < 200; i++)
        pg_port_counts_add(&counts, &(pg_payload_meta){.port = {(uint16_t)(i % 100), 53}}, &spare);
    assert_true(counts.incomplete);
    assert_in_range(counts.count, 2, 16);
    pg_match_port *ports = pg_port_counts_copy(&counts);
    pg_match_ports_sort(ports, counts.count);
    for (uint32_t i = 0; i < counts.count; i++)
        assert_int_equal(ports[i].packets, i == 0 ? 200 : 2);
    free(ports);
    free(counts.slots);
}

/* No machine has this device. */
static void a_failing_gpu_loses_nothing_or_fails(void **state) {
    (void)state;
    for (uint32_t way = 0; way < 4; way++) {
        const pg_backend_config backend = {
            .cuda = true, .may_fall_back = way % 2, .gpus = {9999}, .gpu_count = 1};
        fixture made = start("needle", 1, backend, way / 2 ? PG_ENGINE_INDEX : PG_ENGINE_SCAN);
        pg_error error;
        bool ok = true;
        for (int64_t i = 0; i < 20000 && ok; i++)
            ok = send_packet(&made, i % 2 ? "hay, hay and a neadle" : "hay and more hay", i, &error);
        assert_int_equal(ok && flush(&made, &error), backend.may_fall_back);
        assert_int_equal(pg_search_match(made.search, 0).packets, backend.may_fall_back ? 10000 : 0);
        assert_int_equal(pg_search_describe(made.search).cuda, !backend.may_fall_back);
        finish(&made);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(positions_mark_the_bytes_that_differ),
                                       cmocka_unit_test(positions_are_the_same_once_copies_have_no_room),
                                       cmocka_unit_test(hit_times_lead_from_hit_to_hit),
                                       cmocka_unit_test(hit_times_coarsen_and_lose_no_packet),
                                       cmocka_unit_test(listed_ports_stay_exact_once_memory_runs_out),
                                       cmocka_unit_test(a_failing_gpu_loses_nothing_or_fails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
