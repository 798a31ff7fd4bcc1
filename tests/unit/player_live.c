/* Input that is read once: pipes and links, and their past. */
#include "portglow/store/timeline.h"
#include "support/player_fixture.h"

enum { PACKETS = 100000 };

static memory_packet *packets; /* a hundred a second, for 1,000 s */

static int make_packets(void **state) {
    (void)state;
    packets = player_fixture_steady_packets(PACKETS, 10 * PG_MILLISECOND);
    return 0;
}

static int free_packets(void **state) {
    (void)state;
    free(packets);
    return 0;
}

static float shown_rate(player_fixture *play) {
    pg_model *model = pg_player_lock(play->player);
    const pg_ewma fade = pg_model_ewmas(model)[pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, 40000)];
    const float rate = pg_ewma_at(fade, pg_model_rate_time(model)).packets;
    pg_player_unlock(play->player);
    return rate;
}

static void a_pipe_rewinds_through_every_tier_while_it_goes_on(void **state) {
    (void)state;
    memory_source recording = {.packets = packets, .count = PACKETS, .closed = true};
    player_fixture play = {0};
    player_fixture_start(&play, &recording, PG_SOURCE_STREAM, (pg_player_desc){0});
    player_fixture_advance(&play, 800 * PG_SECOND + 50 * PG_MILLISECOND);
    const model_hash before = player_fixture_model_hash(&play);
    pg_player_pause(play.player, true);
    assert_true(player_fixture_advance(&play, 5 * PG_SECOND).rewound);
    assert_int_equal(player_fixture_model_hash(&play).totals, before.totals);
    assert_int_equal(player_fixture_model_hash(&play).ewmas, before.ewmas);
    assert_int_equal(player_fixture_present_packets(&play), 80505);

    static const int64_t moments[] = {7903, 7500, 4007, 4010, 500, 7990, 333};
    for (size_t row = 0; row < PG_COUNT(moments); row++) {
        pg_player_seek(play.player, moments[row] * PG_TICK);
        const pg_player_status status = player_fixture_advance(&play, PG_SECOND);
        assert_true(status.rewound && !status.seeking);
        assert_int_equal(status.stamp, FIRST_STAMP + moments[row] * PG_TICK);
        assert_int_equal(player_fixture_packets(&play), moments[row] * 10);
        assert_float_equal(shown_rate(&play), 100, 0.1);
    }

    pg_player_set_speed(play.player, 10);
    pg_player_pause(play.player, false);
    for (int64_t frame = 1; frame <= 160; frame++) {
        assert_int_equal(player_fixture_advance(&play, PG_SECOND / 2).time, (333 + frame * 50) * PG_TICK);
        assert_int_equal(player_fixture_packets(&play), 3330 + frame * 500);
    }
    assert_false(player_fixture_advance(&play, 10 * PG_SECOND).rewound);
    assert_int_equal(player_fixture_packets(&play), player_fixture_present_packets(&play));
    pg_player_seek(play.player, 0);
    assert_true(player_fixture_advance(&play, 0).rewound && player_fixture_packets(&play) == 0);
    pg_player_stop(play.player);
    assert_false(pg_player_describe(play.player).rewound);
    player_fixture_end(&play);
}

static void a_rewind_respects_a_reset_until_it_passes_it(void **state) {
    (void)state;
    memory_source recording = {.packets = packets, .count = PACKETS, .closed = true};
    player_fixture play = {0};
    player_fixture_start(&play, &recording, PG_SOURCE_STREAM, (pg_player_desc){0});
    player_fixture_advance(&play, 10 * PG_SECOND);
    pg_player_reset(play.player);
    player_fixture_advance(&play, 10 * PG_SECOND);
    pg_player_seek(play.player, 12 * PG_SECOND);
    player_fixture_advance(&play, 0);
    assert_int_equal(player_fixture_packets(&play), 200);
    pg_player_seek(play.player, 3 * PG_SECOND);
    player_fixture_advance(&play, 0);
    assert_int_equal(player_fixture_packets(&play), 300);
    pg_player_go_to_end(play.player);
    assert_false(player_fixture_advance(&play, 0).rewound);
    assert_int_equal(player_fixture_packets(&play), 2000);
    player_fixture_end(&play);
}

static uint64_t top_packets(pg_player *player) {
    const pg_top_query query = {1u << PG_TRANSPORT_UDP, 1u << PG_SIDE_SRC, PG_UNIT_PACKETS, true};
    pg_top top = {0};
    pg_model_top(pg_player_lock(player), &query, &top, 1);
    pg_player_unlock(player);
    return top.total.packets;
}

static void totals_stay_true_in_a_past_that_lost_detail(void **state) {
    (void)state;
    memory_packet *dense = player_fixture_steady_packets(PACKETS, PG_MILLISECOND / 10);
    memory_source recording = {.packets = dense, .count = PACKETS, .closed = true};
    player_fixture play = {0};
    player_fixture_start(&play, &recording, PG_SOURCE_STREAM, (pg_player_desc){.history_bytes = 100000});
    assert_true(player_fixture_advance(&play, 20 * PG_SECOND).ended);
    pg_player_seek(play.player, 4 * PG_SECOND);
    assert_false(player_fixture_advance(&play, 0).ended);
    assert_int_equal(player_fixture_packets(&play), 40000);
    pg_model *model = pg_player_lock(play.player);
    assert_true(pg_model_gave_up_detail(model));
    const pg_counter *ports = &pg_model_totals(model)[pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, 0)];
    for (uint32_t port = 0; port < PG_PORTS; port++)
        assert_int_equal(ports[port].packets, port >= 1 && port <= 1000 ? 40 : 0);
    pg_player_unlock(play.player);
    player_fixture_end(&play);
    free(dense);
}

static void a_starved_pipe_keeps_time_and_then_catches_up(void **state) {
    (void)state;
    memory_source recording = {.packets = packets, .count = PACKETS, .arrived = 1};
    player_fixture play = {.threaded = true};
    player_fixture_start(&play, &recording, PG_SOURCE_STREAM, (pg_player_desc){.index = true});
    player_fixture_wait_for(pg_player_describe(play.player).time > 3 * PG_SECOND / 2);
    assert_int_equal(player_fixture_packets(&play), 1);
    /* Each burst is five seconds long, so the lot would outlast the wait if it were paced. */
    for (uint32_t burst = 1; burst <= 40; burst++) {
        recording.arrived = burst * 500;
        player_fixture_wait_for(player_fixture_packets(&play) == burst * 500);
        const uint32_t reads = recording.reads;
        player_fixture_wait_for(recording.reads > reads + 1);
    }
    player_fixture_end(&play);
}

static void a_report_reads_a_pipe_on_capture_time_alone(void **state) {
    (void)state;
    memory_source recording = {.packets = packets, .count = PACKETS, .arrived = 10};
    player_fixture play = {.threaded = true};
    player_fixture_start(&play, &recording, PG_SOURCE_STREAM,
                         (pg_player_desc){.speed = PG_SPEED_MAX, .limits.duration = 200 * PG_MILLISECOND});
    player_fixture_wait_for(recording.reads > 200);
    assert_false(pg_player_describe(play.player).ended);
    recording.arrived = 50;
    player_fixture_wait_for(pg_player_describe(play.player).ended);
    assert_int_equal(player_fixture_packets(&play), 20);
    player_fixture_end(&play);
}

typedef struct witness {
    int64_t next_tick;
    uint64_t packets;
    bool in_order;
} witness;

static void listen_to(void *context, const pg_tick *told, uint32_t told_count) {
    witness *seen = context;
    for (const pg_tick *tick = told; tick != told + told_count; tick++) {
        seen->in_order &= tick->tick == seen->next_tick++;
        for (uint32_t index = 0; index < tick->delta.count; index++)
            if (tick->delta.entries[index].key < PG_PORTS)
                seen->packets += tick->delta.entries[index].counter.packets;
    }
}

/* Returns a moment after the packets and before any later ones. */
static int64_t deliver(player_fixture *play, memory_source *recording, uint32_t count) {
    recording->arrived = count;
    player_fixture_wait_for(player_fixture_present_packets(play) == count);
    const int64_t moment = (pg_model_time(pg_player_lock_present(play->player)) / PG_TICK + 1) * PG_TICK;
    pg_player_unlock(play->player);
    player_fixture_wait_for(pg_player_describe(play->player).length > moment);
    return moment;
}

static void a_link_is_counted_while_its_past_is_shown(void **state) {
    (void)state;
    witness seen = {.in_order = true};
    memory_source recording = {.packets = packets, .count = PACKETS};
    player_fixture play = {.threaded = true};
    player_fixture_start(&play, &recording, PG_SOURCE_LIVE,
                         (pg_player_desc){.on_ticks = listen_to, .tick_context = &seen});
    const int64_t first = deliver(&play, &recording, 300);
    deliver(&play, &recording, 1000);
    pg_player_pause(play.player, true);
    player_fixture_wait_for(pg_player_describe(play.player).rewound);
    deliver(&play, &recording, 5000);
    assert_int_equal(player_fixture_packets(&play), 1000);
    pg_player_seek(play.player, first);
    player_fixture_wait_for(!pg_player_describe(play.player).seeking);
    assert_int_equal(player_fixture_packets(&play), 300);
    pg_player_set_speed(play.player, 16);
    assert_true(pg_player_describe(play.player).speed == 16);
    pg_player_go_to_end(play.player);
    player_fixture_wait_for(!pg_player_describe(play.player).rewound);
    assert_true(pg_player_describe(play.player).speed == 1);
    assert_int_equal(player_fixture_packets(&play), 5000);

    recording.arrived = 5100;
    pg_player_stop(play.player);
    assert_int_equal(player_fixture_packets(&play), 5100);
    assert_true(seen.in_order && seen.packets == 5100);
    player_fixture_end(&play);
}

static void a_second_screen_keeps_to_the_present(void **state) {
    (void)state;
    memory_source recording = {.packets = packets, .count = PACKETS};
    player_fixture play = {.threaded = true};
    player_fixture_start(&play, &recording, PG_SOURCE_LIVE, (pg_player_desc){0});
    player_fixture second = {.player = pg_player_present(play.player)};
    const int64_t first = deliver(&play, &recording, 300);
    player_fixture_wait_for(top_packets(second.player) == 300);
    pg_player_reset(play.player);
    player_fixture_wait_for(pg_player_reset_time(play.player) > 0);
    pg_player_pause(play.player, true);
    player_fixture_wait_for(pg_player_describe(play.player).rewound);
    const int64_t last = deliver(&play, &recording, 1000);
    assert_int_equal(player_fixture_packets(&play), 0);
    assert_int_equal(player_fixture_packets(&second), 1000);
    assert_int_equal(pg_player_reset_time(second.player), 0);
    player_fixture_wait_for(top_packets(second.player) == 1000);

    pg_player_set_speed(play.player, 16);
    pg_player_seek(play.player, first);
    player_fixture_wait_for(!pg_player_describe(play.player).seeking);
    player_fixture_wait_for(pg_player_describe(second.player).time >= last);
    const pg_player_status status = pg_player_describe(second.player);
    assert_true(!status.paused && !status.rewound && status.speed == 1);
    player_fixture_end(&play);
}

static void a_resumed_link_leaves_a_gap_and_ends_at_its_duration(void **state) {
    (void)state;
    pg_model *saved = pg_model_create(0);
    pg_model_add(saved, 10, (pg_delta){&(pg_counter_update){PG_KEY_PROTO_CLASSES, {5, 300}}, 1});
    memory_source recording = {.packets = packets, .count = PACKETS};
    player_fixture play = {.threaded = true};
    player_fixture_start(&play, &recording, PG_SOURCE_LIVE,
                         (pg_player_desc){.resume = saved,
                                          .resume_origin = pg_stamp_now() - 86400 * PG_SECOND,
                                          .limits.duration = 2 * PG_TICK});
    player_fixture_wait_for(pg_player_describe(play.player).ended);
    assert_in_range(pg_player_describe(play.player).time, 86400 * PG_SECOND, 86500 * PG_SECOND);
    assert_int_equal(pg_player_describe(play.player).time % PG_TICK, 0);
    assert_int_equal(player_fixture_packets(&play), 5);
    pg_rate rates[2];
    pg_player_timeline(play.player, rates, 2);
    assert_true(rates[0].packets > 0 && rates[1].packets == 0);
    player_fixture_end(&play);
}

static void a_live_timeline_spans_the_last_month_for_ever(void **state) {
    (void)state;
    const int64_t minute = 60 * PG_SECOND, day = 1440 * minute;
    pg_model *empty = pg_model_create(0);
    pg_timeline *timeline = pg_timeline_create_live(empty);
    /* On day N, from 0, the rate is 1 + N packets a second, which come once a minute. */
    for (int64_t today = 0; today < 200; today++) {
        for (int64_t time = today * day; time < (today + 1) * day; time += minute)
            pg_timeline_add(timeline, time / PG_TICK, (pg_counter){60 * (1 + (uint64_t)today), 0});
        pg_timeline_extend(timeline, (pg_timeline_extent){(today + 1) * day, 1});
        const int64_t days = PG_MIN(today + 1, 31), first = today + 1 - days;
        pg_rate rates[31];
        pg_timeline_rates(timeline, rates, (uint32_t)days);
        for (int64_t shown = 0; shown < days; shown++)
            assert_float_equal(rates[shown].packets, 1 + first + shown, 0.5);
        assert_in_range(pg_timeline_time_at(timeline, 0), first * day, first * day + PG_TICK);
        assert_float_equal(pg_timeline_place_of(timeline, today * day), 1 - 1.0 / days, 1e-4);
    }
    pg_timeline_destroy(timeline);
    pg_model_destroy(empty);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pipe_rewinds_through_every_tier_while_it_goes_on),
        cmocka_unit_test(a_rewind_respects_a_reset_until_it_passes_it),
        cmocka_unit_test(totals_stay_true_in_a_past_that_lost_detail),
        cmocka_unit_test(a_starved_pipe_keeps_time_and_then_catches_up),
        cmocka_unit_test(a_report_reads_a_pipe_on_capture_time_alone),
        cmocka_unit_test(a_link_is_counted_while_its_past_is_shown),
        cmocka_unit_test(a_second_screen_keeps_to_the_present),
        cmocka_unit_test(a_resumed_link_leaves_a_gap_and_ends_at_its_duration),
        cmocka_unit_test(a_live_timeline_spans_the_last_month_for_ever),
    };
    return cmocka_run_group_tests(tests, make_packets, free_packets);
}
