/* Whatever a player has been told to do, what it shows depends on the input and the position alone. */
#include "support/player_fixture.h"

enum { PACKETS = 50000, MIB = 1 << 20 };

/* Bursts, equal stamps, silences and clocks that run back, with each packet's time known by construction. */
static memory_packet packets[PACKETS];
static int64_t times[PACKETS], period;

static int make_packets(void **state) {
    (void)state;
    uint64_t seed = 6;
    int64_t time = 0, origin = FIRST_STAMP;
    for (uint32_t index = 0, still = 0; index < PACKETS; index++) {
        const uint64_t luck = pg_random(&seed), ports = pg_random(&seed);
        int64_t late = 0;
        if (still > 0)
            still--;
        else if (index > 0 && luck % 8000 == 0)
            time += (int64_t)(luck % 4001) * PG_SECOND;
        else if (index > 0 && luck % 8000 == 1) /* a step back lasts from its 1,000th packet */
            origin -= 3600 * PG_SECOND, still = 999;
        else if (index > 0 && luck % 500 == 3) /* a stray */
            late = -20000 * PG_SECOND, still = 1;
        else if (index > 0 && luck % 100 == 2)
            late = PG_SECOND / 2;
        else if (index > 0 && luck % 3)
            time += (int64_t)(luck >> 32) % (index / 12000 % 2 ? 5000 : 20 * PG_MILLISECOND);
        times[index] = time;
        packets[index] = (memory_packet){origin + time - late, (uint16_t)ports, (uint16_t)(ports >> 16) % 300,
                                         60 + (uint32_t)(ports >> 32) % 1400};
    }
    period = (time / PG_TICK + 1) * PG_TICK;
    return 0;
}

static void assert_counts_before(player_fixture *play, int64_t time) {
    pg_counter *expected = pg_alloc(2 * PG_PORTS, sizeof(pg_counter));
    for (uint32_t index = 0; index < PACKETS; index++) {
        const uint64_t plays = (uint64_t)(time / period + (times[index] < time % period));
        pg_counter_add(&expected[packets[index].src], (pg_counter){plays, plays * packets[index].length});
        pg_counter_add(&expected[PG_PORTS + packets[index].dst],
                       (pg_counter){plays, plays * packets[index].length});
    }
    const pg_counter *totals = pg_model_totals(pg_player_lock(play->player));
    assert_memory_equal(&totals[pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, 0)], expected,
                        2 * PG_PORTS * sizeof(pg_counter));
    pg_player_unlock(play->player);
    free(expected);
}

static void assert_same_as_straight_play(player_fixture *play, pg_player_desc desc) {
    const model_hash shown = player_fixture_model_hash(play);
    assert_counts_before(play, shown.time);
    if (shown.time == 0)
        return;
    memory_source recording = {.packets = packets, .count = PACKETS, .batch = 256};
    player_fixture straight = {0};
    player_fixture_start(&straight, &recording, PG_SOURCE_FILE,
                         (pg_player_desc){.speed = PG_SPEED_MAX,
                                          .limits.duration = shown.time,
                                          .loop = desc.loop,
                                          .history_bytes = desc.history_bytes,
                                          .keep_conversations = desc.keep_conversations});
    player_fixture_advance(&straight, 0);
    assert_same_hash(shown, player_fixture_model_hash(&straight));
    player_fixture_end(&straight);
}

static void give_any_command(pg_player *player, uint64_t *seed, bool may_go_flat_out) {
    static const double speeds[] = {0.001, 0.1, 1, 30, 200, PG_SPEED_MAX};
    const uint64_t luck = pg_random(seed);
    switch (pg_random(seed) % 10) {
    case 0:
    case 1:
    case 2:
        pg_player_seek(player, times[luck % PACKETS] + (int64_t)(luck >> 32) % 3 - 1);
        break;
    case 3:
        pg_player_seek(player, (int64_t)(luck % (uint64_t)(period + period / 8)));
        break;
    case 4:
    case 5:
        pg_player_set_speed(player, speeds[luck % (PG_COUNT(speeds) - !may_go_flat_out)]);
        break;
    case 6:
        pg_player_pause(player, luck % 3 == 0);
        break;
    case 7:
        pg_player_step(player);
        break;
    case 8:
        pg_player_next_activity(player);
        break;
    default:
        pg_player_go_to_end(player);
    }
}

static void any_commands_end_as_straight_play_does(void **state) {
    (void)state;
    for (uint64_t run = 0; run < 8; run++) {
        const pg_player_desc desc = {.keep_conversations = 6000 * PG_SECOND,
                                     .loop = run & 1,
                                     .index = run % 4 != 3,
                                     .history_bytes = run & 4 ? 2 * MIB : 0};
        memory_source recording = {.packets = packets, .count = PACKETS, .batch = 1 + (uint32_t)run * 33};
        player_fixture play = {0};
        player_fixture_start(&play, &recording, PG_SOURCE_FILE, desc);
        uint64_t seed = run;
        for (uint32_t round = 1; round <= 30; round++) {
            give_any_command(play.player, &seed, !desc.loop);
            if (pg_random(&seed) % 3 == 0 && round % 10)
                continue;
            const pg_player_status status =
                player_fixture_advance(&play, (int64_t)(pg_random(&seed) % PG_SECOND));
            assert_false(status.seeking || status.failed);
            assert_counts_before(&play, status.pass_start + status.time);
            if (round % 10 == 0)
                assert_same_as_straight_play(&play, desc);
        }
        player_fixture_end(&play);
    }
}

static void commands_may_race_the_player_and_its_index(void **state) {
    (void)state;
    for (uint64_t run = 0; run < 3; run++) {
        const pg_player_desc desc = {.keep_conversations = 6000 * PG_SECOND,
                                     .index = true,
                                     .speed = PG_SPEED_MAX,
                                     .history_bytes = run ? 0 : 2 * MIB};
        memory_source recording = {.packets = packets, .count = PACKETS};
        player_fixture play = {.threaded = true};
        player_fixture_start(&play, &recording, PG_SOURCE_FILE, desc);
        uint64_t seed = run;
        for (uint32_t round = 0; round < 100; round++) {
            pg_rate rates[16];
            pg_top tops[4];
            pg_model *model = pg_player_lock(play.player);
            give_any_command(play.player, &seed, true);
            pg_model_top(model, &(pg_top_query){1, 3, PG_UNIT_BITS, false}, tops, 4);
            pg_player_timeline(play.player, rates, 16);
            pg_player_unlock(play.player);
            pg_sleep((int64_t)(pg_random(&seed) % (3 * PG_MILLISECOND)));
        }
        pg_player_pause(play.player, true);
        pg_player_seek(play.player, times[PACKETS / 3]);
        player_fixture_wait_for(!pg_player_describe(play.player).seeking);
        assert_int_equal(player_fixture_model_hash(&play).time, times[PACKETS / 3]);
        assert_same_as_straight_play(&play, desc);
        player_fixture_end(&play);
    }
}

static void a_second_seek_may_land_between_a_packet_and_its_ticks_end(void **state) {
    (void)state;
    memory_source recording = {.packets = packets, .count = PACKETS};
    player_fixture play = {0};
    player_fixture_start(&play, &recording, PG_SOURCE_FILE, (pg_player_desc){.index = true, .paused = true});
    player_fixture_advance(&play, 0);
    for (int64_t tick = 0, index = 0; index < PACKETS - 1; index++) {
        if (times[index + 1] / PG_TICK == times[index] / PG_TICK || ++tick % 3)
            continue;
        const int64_t end = (times[index] / PG_TICK + 1) * PG_TICK;
        pg_player_seek(play.player, end);
        pg_player_seek(play.player, end - 1);
        player_fixture_advance(&play, 0);
        assert_int_equal(pg_model_time(pg_player_lock(play.player)), end - 1);
        pg_player_unlock(play.player);
    }
    player_fixture_end(&play);
}

typedef struct witness {
    uint64_t packets, ticks_after_seek;
    int64_t last_time, next_tick;
} witness;

static bool see(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    witness *seen = context;
    (void)worker, (void)error;
    seen->packets += batch->count;
    seen->last_time = batch->times[batch->count - 1];
    return true;
}

static void listen_to(void *context, const pg_tick *told, uint32_t told_count) {
    witness *seen = context;
    for (const pg_tick *tick = told; tick != told + told_count; tick++) {
        assert_true(tick->after_seek || tick->tick >= seen->next_tick);
        seen->next_tick = tick->tick + 1;
        seen->ticks_after_seek += tick->after_seek;
        for (uint32_t index = 0; index < tick->delta.count; index++)
            if (tick->delta.entries[index].key < PG_PORTS)
                seen->packets += tick->delta.entries[index].counter.packets;
    }
}

static void listeners_see_nothing_twice(void **state) {
    (void)state;
    witness once = {0}, ticks = {0};
    memory_source recording = {.packets = packets, .count = PACKETS};
    player_fixture play = {0};
    player_fixture_start(&play, &recording, PG_SOURCE_FILE,
                         (pg_player_desc){.consumers = {{{&once, see, NULL}}, 1},
                                          .on_ticks = listen_to,
                                          .tick_context = &ticks,
                                          .index = true});
    player_fixture_advance(&play, 50 * PG_SECOND + PG_TICK / 2);
    pg_player_seek(play.player, 10 * PG_SECOND);
    pg_player_set_speed(play.player, PG_SPEED_MAX);
    assert_true(player_fixture_advance(&play, 0).ended);
    assert_true(pg_player_describe(play.player).packets > PACKETS); /* some were counted again */
    assert_int_equal(once.packets, PACKETS);
    assert_int_equal(ticks.packets, PACKETS);
    assert_int_equal(ticks.ticks_after_seek, 0);
    player_fixture_end(&play);
}

static void jump_to_the_end(player_fixture *play, memory_source *recording, witness *ticks) {
    player_fixture_start(
        play, recording, PG_SOURCE_FILE,
        (pg_player_desc){.on_ticks = listen_to, .tick_context = ticks, .index = true, .paused = true});
    player_fixture_advance(play, 0);
    pg_player_go_to_end(play->player);
    assert_true(player_fixture_advance(play, 0).ended);
}

static void listeners_catch_up_on_what_a_seek_jumped_over(void **state) {
    (void)state;
    witness ticks = {0};
    memory_source recording = {.packets = packets, .count = PACKETS};
    player_fixture play = {0};
    jump_to_the_end(&play, &recording, &ticks);
    assert_true(ticks.packets < PACKETS);
    pg_player_seek(play.player, 0);
    pg_player_set_speed(play.player, PG_SPEED_MAX);
    pg_player_pause(play.player, false);
    assert_true(player_fixture_advance(&play, 0).ended);
    assert_int_equal(ticks.packets, PACKETS);
    assert_int_equal(ticks.ticks_after_seek, 2);
    player_fixture_end(&play);
}

static void a_limit_is_told_from_the_end_of_the_input(void **state) {
    (void)state;
    const struct {
        pg_limits limits;
        bool limited;
    } rows[] = {{{0}, false},
                {{.packets = PACKETS - 1}, true},
                {{.packets = PACKETS + 1}, false},
                {{.duration = times[PACKETS - 1]}, true},
                {{.duration = times[PACKETS - 1] + PG_SECOND}, false}};
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        memory_source recording = {.packets = packets, .count = PACKETS};
        player_fixture play = {0};
        player_fixture_start(&play, &recording, PG_SOURCE_FILE,
                             (pg_player_desc){.limits = rows[row].limits, .speed = PG_SPEED_MAX});
        const pg_player_status status = player_fixture_advance(&play, 0);
        assert_true(status.ended);
        assert_int_equal(status.limited, rows[row].limited);
        player_fixture_end(&play);
    }
}

static void thorough_consumers_miss_nothing_that_a_seek_passes(void **state) {
    (void)state;
    witness once = {0};
    memory_source recording = {.packets = packets, .count = PACKETS};
    player_fixture play = {0};
    player_fixture_start(&play, &recording, PG_SOURCE_FILE,
                         (pg_player_desc){.consumers = {{{&once, see, NULL}}, 1},
                                          .thorough = true,
                                          .index = true,
                                          .paused = true,
                                          .start = times[5000]});
    static const uint32_t stops[] = {5000, 30000, 100, 20000, 45000};
    uint64_t passed = 0;
    for (uint32_t stop = 0; stop < PG_COUNT(stops); stop++) {
        if (stop > 0)
            pg_player_seek(play.player, times[stops[stop]]);
        player_fixture_advance(&play, 0);
        while (times[passed] < times[stops[stop]])
            passed++;
        assert_int_equal(once.packets, passed);
    }
    pg_player_go_to_end(play.player);
    assert_true(player_fixture_advance(&play, 0).ended);
    assert_int_equal(once.packets, PACKETS);
    player_fixture_end(&play);
}

static void a_seek_jumps_and_a_scan_leaves_the_player_be(void **state) {
    (void)state;
    witness ticks = {0}, scanned = {0};
    memory_source recording = {.packets = packets, .count = PACKETS};
    player_fixture play = {0};
    jump_to_the_end(&play, &recording, &ticks);
    const uint32_t reads = recording.reads;
    assert_true(reads < PACKETS / 64);
    assert_int_equal(ticks.ticks_after_seek, 1);

    const int64_t from = times[23000], to = times[40000];
    uint64_t expected = 0;
    for (uint32_t index = 0; index < PACKETS; index++)
        expected += times[index] >= from && times[index] < to;
    pg_error error;
    assert_ok(pg_recording_read(pg_player_recording(play.player), 0, from, to,
                                (pg_batch_consumer){&scanned, see, NULL}, &error),
              error);
    assert_int_equal(scanned.packets, expected);
    assert_in_range(scanned.last_time, from, to - 1);
    assert_int_equal(recording.reads, reads);
    player_fixture_end(&play);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_commands_end_as_straight_play_does),
        cmocka_unit_test(commands_may_race_the_player_and_its_index),
        cmocka_unit_test(a_second_seek_may_land_between_a_packet_and_its_ticks_end),
        cmocka_unit_test(listeners_see_nothing_twice),
        cmocka_unit_test(listeners_catch_up_on_what_a_seek_jumped_over),
        cmocka_unit_test(a_limit_is_told_from_the_end_of_the_input),
        cmocka_unit_test(thorough_consumers_miss_nothing_that_a_seek_passes),
        cmocka_unit_test(a_seek_jumps_and_a_scan_leaves_the_player_be),
    };
    return cmocka_run_group_tests(tests, make_packets, NULL);
}
