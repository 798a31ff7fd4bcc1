/* Playing files on an injected clock: pace, loops, limits, silences, steps and the timeline. */
#include <string.h>

#include "support/player_fixture.h"

#define TEN_YEARS (PG_SECOND * 86400 * 3652)

/* Ten seconds, with a packet each millisecond. */
static memory_source steady;

static int make_steady(void **state) {
    (void)state;
    steady = (memory_source){.packets = player_fixture_steady_packets(10000, PG_MILLISECOND), .count = 10000};
    return 0;
}

static int free_steady(void **state) {
    (void)state;
    free((void *)steady.packets);
    return 0;
}

static uint64_t steady_packets_before(int64_t time) {
    return (uint64_t)((time + PG_MILLISECOND - 1) / PG_MILLISECOND);
}

static void the_pace_never_drifts_on_any_pass(void **state) {
    (void)state;
    static const double speeds[] = {0.001, 0.37, 1, 8, 100};
    for (size_t row = 0; row < PG_COUNT(speeds); row++) {
        player_fixture play = {0};
        player_fixture_start(&play, &steady, PG_SOURCE_FILE,
                             (pg_player_desc){.speed = speeds[row], .loop = true});
        uint64_t seed = row;
        for (uint32_t frame = 0; frame < 1000; frame++) {
            const pg_player_status status =
                player_fixture_advance(&play, (int64_t)(pg_random(&seed) % (60 * PG_MILLISECOND)));
            const int64_t due = llround((double)play.clock * speeds[row]);
            assert_int_equal(status.pass, due / (10 * PG_SECOND));
            assert_int_equal(status.time, due % (10 * PG_SECOND));
            assert_int_equal(status.stamp, FIRST_STAMP + status.time);
            assert_int_equal(player_fixture_packets(&play), steady_packets_before(due));
            assert_false(status.behind || status.ended);
        }
        player_fixture_end(&play);
    }
}

static void commands_take_effect_when_they_are_given(void **state) {
    (void)state;
    player_fixture play = {0};
    player_fixture_start(&play, &steady, PG_SOURCE_FILE, (pg_player_desc){.start = 2 * PG_SECOND});
    play.clock += PG_SECOND;
    pg_player_set_speed(play.player, 2);
    play.clock += PG_SECOND;
    pg_player_pause(play.player, true);
    assert_true(pg_player_describe(play.player).paused);
    assert_int_equal(player_fixture_advance(&play, 50 * PG_SECOND).time, 5 * PG_SECOND);

    pg_player_step(play.player);
    assert_int_equal(player_fixture_advance(&play, PG_SECOND).time, 5 * PG_SECOND + PG_TICK);
    pg_player_set_speed(play.player, 0.01);
    pg_player_step(play.player);
    pg_player_step(play.player);
    assert_int_equal(player_fixture_advance(&play, 0).time, 5102 * PG_MILLISECOND);
    assert_int_equal(player_fixture_packets(&play), 5102);
    pg_player_pause(play.player, false);
    assert_int_equal(player_fixture_advance(&play, PG_SECOND).time, 5112 * PG_MILLISECOND);

    pg_player_go_to_end(play.player);
    assert_true(player_fixture_advance(&play, 0).ended);
    pg_player_seek(play.player, 0);
    assert_false(player_fixture_advance(&play, 0).ended);
    assert_int_equal(player_fixture_packets(&play), 0);
    player_fixture_end(&play);
}

static void limits_name_the_final_moment(void **state) {
    (void)state;
    static const struct {
        pg_limits limits;
        bool loop;
        uint64_t packets;
        int64_t end;
    } rows[] = {
        {{0, 0}, false, 10000, 9999 * PG_MILLISECOND + 1},
        {{0, 2500 * PG_MILLISECOND}, false, 2500, 2500 * PG_MILLISECOND},
        {{0, 60 * PG_SECOND}, false, 10000, 60 * PG_SECOND},
        {{77, 60 * PG_SECOND}, false, 77, 76 * PG_MILLISECOND + 1},
        {{25001, 0}, true, 25001, 25 * PG_SECOND + 1},
        {{20000, 0}, true, 20000, 19999 * PG_MILLISECOND + 1},
        {{0, 30 * PG_SECOND}, true, 30000, 30 * PG_SECOND},
    };
    for (size_t row = 0; row < 2 * PG_COUNT(rows); row++) {
        player_fixture play = {0};
        player_fixture_start(&play, &steady, PG_SOURCE_FILE,
                             (pg_player_desc){.limits = rows[row / 2].limits,
                                              .loop = rows[row / 2].loop,
                                              .speed = row % 2 ? 1 : PG_SPEED_MAX,
                                              .fill_duration = true,
                                              .index = row % 2});
        const pg_player_status status = player_fixture_advance(&play, 100 * PG_SECOND);
        assert_true(status.ended && !status.failed);
        assert_int_equal(status.pass_start + status.time, rows[row / 2].end);
        assert_int_equal(player_fixture_model_hash(&play).time, rows[row / 2].end);
        assert_int_equal(player_fixture_packets(&play), rows[row / 2].packets);
        player_fixture_end(&play);
    }
}

static void empty_and_broken_inputs_end(void **state) {
    (void)state;
    player_fixture play = {0};
    pg_error error;
    player_fixture_start(&play, &(memory_source){0}, PG_SOURCE_FILE,
                         (pg_player_desc){.loop = true, .index = true});
    pg_rate rates[4];
    assert_true(player_fixture_advance(&play, 0).ended && pg_player_result(play.player, &error));
    pg_player_timeline(play.player, rates, 4);
    assert_true(rates[3].packets == 0 && pg_player_time_at(play.player, 0.5) == 0);
    player_fixture_end(&play);

    memory_source broken = {.packets = steady.packets, .count = 500, .cut_short = true};
    player_fixture_start(&play, &broken, PG_SOURCE_FILE, (pg_player_desc){.loop = true, .index = true});
    assert_true(player_fixture_advance(&play, PG_SECOND).ended && !pg_player_result(play.player, &error));
    assert_string_equal(pg_player_describe(play.player).fault, "the memory source is cut short");
    assert_int_equal(player_fixture_packets(&play), 500);
    pg_player_seek(play.player, PG_TICK);
    player_fixture_advance(&play, 0);
    assert_int_equal(player_fixture_packets(&play), 100);
    player_fixture_end(&play);
}

/* Times: 0, 1 s, 1 s, ten years and 1 s, the same again for a stamp far behind, and a second more. */
static const memory_packet gaps[] = {
    {FIRST_STAMP, 1, 1, 60},
    {FIRST_STAMP + PG_SECOND, 1, 2, 60},
    {FIRST_STAMP + PG_SECOND / 2, 1, 3, 60},
    {FIRST_STAMP + TEN_YEARS + PG_SECOND, 1, 4, 60},
    {FIRST_STAMP - TEN_YEARS, 1, 5, 60},
    {FIRST_STAMP + TEN_YEARS + 2 * PG_SECOND, 1, 6, 60},
};

static void silences_are_skipped_alike_at_any_frame_rate(void **state) {
    (void)state;
    for (int64_t frames = 1; frames <= 100; frames *= 10) {
        memory_source recording = {.packets = gaps, .count = PG_COUNT(gaps), .batch = 2};
        player_fixture play = {0};
        player_fixture_start(&play, &recording, PG_SOURCE_FILE, (pg_player_desc){0});
        pg_player_status status = {0};
        for (int64_t frame = 0; frame < frames; frame++)
            status = player_fixture_advance(&play, 5 * PG_SECOND / frames);
        /* One second of packets, three of silence, half a second's run-up, and half a second more. */
        assert_in_range(status.time, TEN_YEARS + 3 * PG_SECOND / 2 - 1, TEN_YEARS + 3 * PG_SECOND / 2);
        assert_in_range(status.skipped, TEN_YEARS - 1, TEN_YEARS);
        assert_int_equal(player_fixture_packets(&play), 5);
        status = player_fixture_advance(&play, 10 * PG_SECOND);
        assert_true(status.ended && status.skipped == 0);
        assert_int_equal(status.stamp, gaps[5].stamp + 1);
        player_fixture_end(&play);
    }
}

static void what_is_kept_of_a_silence_is_played(void **state) {
    (void)state;
    pg_time_range kept[] = {{2 * PG_SECOND, 6 * PG_SECOND}, {100 * PG_SECOND, 102 * PG_SECOND}};
    for (int64_t frames = 1; frames <= 100; frames *= 10) {
        memory_source recording = {.packets = gaps, .count = PG_COUNT(gaps), .batch = 2};
        player_fixture play = {0};
        player_fixture_start(&play, &recording, PG_SOURCE_FILE, (pg_player_desc){.kept = {kept, 2}});
        pg_player_status status = {0};
        for (int64_t frame = 0; frame < frames; frame++)
            status = player_fixture_advance(&play, 7 * PG_SECOND / frames);
        assert_int_equal(status.time, 101 * PG_SECOND);
        /* The rest of that, half a second's run-up, and half a second more. */
        assert_int_equal(player_fixture_advance(&play, 2 * PG_SECOND).time, TEN_YEARS + 3 * PG_SECOND / 2);
        player_fixture_end(&play);
    }
}

static void a_threaded_player_waits_exactly_at_each_stop(void **state) {
    (void)state;
    player_fixture play = {.threaded = true};
    player_fixture_start(&play, &steady, PG_SOURCE_FILE, (pg_player_desc){.stops = true, .speed = 1e6});
    for (int64_t stop = 0; stop < 9 * PG_SECOND; stop += 1234567891) {
        player_fixture_wait_for(pg_player_describe(play.player).waiting);
        assert_int_equal(pg_player_describe(play.player).time, stop);
        assert_int_equal(player_fixture_packets(&play), steady_packets_before(stop));
        pg_player_go_on(play.player, stop + 1234567891, 0);
    }
    player_fixture_end(&play);
}

static void a_loop_that_uses_up_the_clock_says_so(void **state) {
    (void)state;
    /* The clock counts 285 years, and a pass takes ten: the 29th runs past its end. */
    for (uint32_t paced = 0; paced < 2; paced++) {
        memory_source recording = {.packets = gaps, .count = PG_COUNT(gaps)};
        player_fixture play = {0};
        player_fixture_start(
            &play, &recording, PG_SOURCE_FILE,
            (pg_player_desc){.loop = true, .index = true, .speed = paced ? 1 : PG_SPEED_MAX});
        pg_player_status status = player_fixture_advance(&play, 0);
        for (uint32_t second = 0; second < 300 && !status.ended; second++)
            status = player_fixture_advance(&play, PG_SECOND);
        assert_true(status.ended && status.failed);
        assert_non_null(strstr(status.fault, "285 years"));
        assert_int_equal(player_fixture_packets(&play), 29 * PG_COUNT(gaps));

        pg_player_pause(play.player, true);
        pg_player_seek(play.player, PG_SECOND / 2);
        assert_false(player_fixture_advance(&play, 0).ended);
        assert_int_equal(player_fixture_packets(&play), 28 * PG_COUNT(gaps) + 1);
        player_fixture_end(&play);
    }
}

static void a_move_back_crosses_a_skipped_silence(void **state) {
    (void)state;
    memory_source recording = {.packets = gaps, .count = PG_COUNT(gaps)};
    player_fixture play = {0};
    player_fixture_start(&play, &recording, PG_SOURCE_FILE, (pg_player_desc){.index = true, .paused = true});
    player_fixture_advance(&play, 0);
    const int64_t end = TEN_YEARS + 2 * PG_SECOND;
    assert_int_equal(pg_player_time_before(play.player, end, PG_SECOND + 7), TEN_YEARS + PG_SECOND - 7);
    /* A second of packets, 3.5 s for the silence, and half a second of the 1.1 s before it. */
    assert_int_equal(pg_player_time_before(play.player, end, 5 * PG_SECOND), 6 * PG_TICK);
    assert_int_equal(pg_player_time_before(play.player, end, 60 * PG_SECOND), 0);
    assert_in_range(pg_player_time_before(play.player, TEN_YEARS / 2, PG_SECOND), 3 * PG_SECOND,
                    4 * PG_SECOND);
    player_fixture_end(&play);
}

static void kept_silences_play_out_until_next_activity(void **state) {
    (void)state;
    memory_source recording = {.packets = gaps, .count = PG_COUNT(gaps)};
    player_fixture play = {0};
    player_fixture_start(&play, &recording, PG_SOURCE_FILE,
                         (pg_player_desc){.keep_silences = true, .index = true});
    const pg_player_status status = player_fixture_advance(&play, 1000 * PG_SECOND);
    assert_true(status.time == 1000 * PG_SECOND && status.skipped == 0 && status.indexed == 1);
    assert_int_equal(status.length, TEN_YEARS + 2 * PG_SECOND + 1);
    pg_player_next_activity(play.player);
    assert_int_equal(player_fixture_advance(&play, 0).time, TEN_YEARS + PG_SECOND + 1);
    assert_int_equal(player_fixture_packets(&play), 5);

    /* The timeline is 1.1 s of packets, 3.5 s for the silence, and 1 s more. */
    assert_float_equal(pg_player_place_of(play.player, PG_SECOND), 1 / 5.6, 0.001);
    assert_float_equal(pg_player_place_of(play.player, TEN_YEARS + PG_SECOND), 4.6 / 5.6, 0.001);
    assert_in_range(pg_player_time_at(play.player, 5.1 / 5.6) - TEN_YEARS, 1499 * PG_MILLISECOND,
                    1501 * PG_MILLISECOND);
    assert_int_equal(pg_player_time_at(play.player, 1), status.length);
    player_fixture_end(&play);
}

static void the_timeline_shows_a_burst_and_leads_to_it(void **state) {
    (void)state;
    /* Ten packets a second for 2,000 s, and 5,000 more in the tick at 1,500 s. */
    memory_packet *packets = player_fixture_steady_packets(25000, PG_TICK);
    for (uint32_t index = 15001; index < 25000; index++)
        packets[index].stamp = FIRST_STAMP + PG_MAX(index - 5000, 15000) * PG_TICK;
    memory_source recording = {.packets = packets, .count = 25000};
    player_fixture play = {0};
    player_fixture_start(&play, &recording, PG_SOURCE_FILE, (pg_player_desc){.paused = true, .index = true});
    pg_rate rates[10];
    pg_player_timeline(play.player, rates, 10);
    assert_true(rates[9].packets < 0);
    player_fixture_advance(&play, 0);
    pg_player_timeline(play.player, rates, 10);
    for (uint32_t index = 0; index < 10; index++)
        assert_float_equal(rates[index].packets, index == 7 ? 35 : 10, 0.05);
    pg_player_next_activity(play.player);
    assert_in_range(player_fixture_advance(&play, 0).time, 1499 * PG_SECOND, 1501 * PG_SECOND);
    player_fixture_end(&play);
    free(packets);
}

static void a_reset_hides_the_past_from_the_screen_alone(void **state) {
    (void)state;
    player_fixture play = {0};
    player_fixture_start(&play, &steady, PG_SOURCE_FILE, (pg_player_desc){0});
    player_fixture_advance(&play, 2050 * PG_MILLISECOND);
    pg_player_reset(play.player);
    player_fixture_advance(&play, PG_SECOND);
    assert_int_equal(player_fixture_packets(&play), 1000);
    assert_int_equal(player_fixture_present_packets(&play), 3050);
    pg_player_seek(play.player, 4 * PG_SECOND);
    player_fixture_advance(&play, 0);
    assert_int_equal(player_fixture_packets(&play), 4000);
    player_fixture_end(&play);
}

static void a_resumed_file_goes_on_from_the_saved_model(void **state) {
    (void)state;
    pg_model *saved = pg_model_create(0);
    pg_model_add(saved, 72, (pg_delta){&(pg_counter_update){PG_KEY_PROTO_CLASSES, {5, 300}}, 1});
    player_fixture play = {0};
    player_fixture_start(&play, &steady, PG_SOURCE_FILE, (pg_player_desc){.resume = saved, .index = true});
    assert_int_equal(player_fixture_advance(&play, 3 * PG_SECOND).pass_start, 73 * PG_TICK);
    assert_int_equal(player_fixture_packets(&play), 3005);
    pg_player_seek(play.player, PG_SECOND);
    assert_int_equal(player_fixture_advance(&play, 0).stamp, FIRST_STAMP + PG_SECOND);
    assert_int_equal(player_fixture_packets(&play), 1005);
    player_fixture_end(&play);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pace_never_drifts_on_any_pass),
        cmocka_unit_test(commands_take_effect_when_they_are_given),
        cmocka_unit_test(limits_name_the_final_moment),
        cmocka_unit_test(empty_and_broken_inputs_end),
        cmocka_unit_test(silences_are_skipped_alike_at_any_frame_rate),
        cmocka_unit_test(what_is_kept_of_a_silence_is_played),
        cmocka_unit_test(a_threaded_player_waits_exactly_at_each_stop),
        cmocka_unit_test(a_loop_that_uses_up_the_clock_says_so),
        cmocka_unit_test(a_move_back_crosses_a_skipped_silence),
        cmocka_unit_test(kept_silences_play_out_until_next_activity),
        cmocka_unit_test(the_timeline_shows_a_burst_and_leads_to_it),
        cmocka_unit_test(a_reset_hides_the_past_from_the_screen_alone),
        cmocka_unit_test(a_resumed_file_goes_on_from_the_saved_model),
    };
    return cmocka_run_group_tests(tests, make_steady, free_steady);
}
