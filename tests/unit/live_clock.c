/* When live packets count. No result depends on how soon a thread runs. */
#include "src/pipeline/live_clock.h"

#include "support/player_fixture.h"

#define MS PG_MILLISECOND
#define HOUR (3600 * PG_SECOND)

static pg_live_clock live;

static pg_live_moment at(int64_t time) {
    return (pg_live_moment){time, FIRST_STAMP};
}

/* Counts a batch of one packet, and returns its time. */
static int64_t count(uint32_t queue, int64_t stamp, pg_live_moment now) {
    const pg_live_timing timing = pg_live_clock_begin_batch(&live, queue, stamp, now);
    const int64_t time = pg_live_time_of(&timing, stamp);
    pg_live_clock_note_packets(&live, queue, time);
    return time;
}

static int64_t advance(int64_t now) {
    pg_live_clock_advance(&live, now);
    return live.time;
}

static void the_clock_waits_for_the_slowest_queue_whose_backlog_keeps_its_times(void **state) {
    (void)state;
    pg_live_clock_init(&live, 2, FIRST_STAMP);
    count(0, FIRST_STAMP + 90 * MS, at(100 * MS));
    for (int64_t now = PG_TICK; now < 30 * PG_SECOND; now += PG_TICK) {
        pg_live_clock_note_empty(&live, 1, at(now + PG_TICK));
        assert_int_equal(advance(now), 90 * MS - PG_LIVE_LAG);
    }
    for (int64_t time = PG_TICK; time < 30 * PG_SECOND; time += PG_TICK) {
        assert_int_equal(count(0, FIRST_STAMP + time, at(30 * PG_SECOND)), time);
        assert_int_equal(advance(30 * PG_SECOND), time - PG_LIVE_LAG);
    }
    pg_live_clock_note_empty(&live, 0, at(31 * PG_SECOND));
    assert_int_equal(advance(30 * PG_SECOND), 30 * PG_SECOND - PG_LIVE_LAG);
}

static void a_stopped_process_has_time_to_read_its_rings(void **state) {
    (void)state;
    pg_live_clock_init(&live, 1, FIRST_STAMP);
    count(0, FIRST_STAMP + 500 * MS, at(510 * MS));
    const int64_t before = advance(510 * MS);
    assert_int_equal(advance(HOUR), before);
    assert_int_equal(count(0, FIRST_STAMP + 508 * MS, at(HOUR)), 508 * MS);
}

static void waiting_packets_keep_their_times_when_the_wall_clock_moves(void **state) {
    (void)state;
    static const int64_t steps[] = {HOUR, -HOUR, 500 * MS, -500 * MS, 2 * PG_SECOND, -2 * PG_SECOND};
    for (size_t row = 0; row < PG_COUNT(steps); row++) {
        pg_live_clock_init(&live, 1, FIRST_STAMP);
        const pg_live_moment read = {3 * PG_SECOND, FIRST_STAMP + steps[row]};
        for (int64_t time = 8 * MS; time < read.time; time += 8 * MS)
            assert_int_equal(count(0, (time < PG_SECOND ? FIRST_STAMP : read.origin) + time, read), time);
    }
}

static void a_stamp_that_cannot_be_right_counts_when_it_is_read(void **state) {
    (void)state;
    static const int64_t stamps[] = {0, FIRST_STAMP - HOUR, FIRST_STAMP + HOUR, INT64_MAX, INT64_MIN};
    pg_live_clock_init(&live, 1, FIRST_STAMP);
    for (int64_t row = 0; row < (int64_t)PG_COUNT(stamps); row++)
        assert_int_equal(count(0, stamps[row], at((row + 1) * PG_TICK)), (row + 1) * PG_TICK);
}

enum { QUEUES = 3, BLOCK = 16, A_TICK = 200, MOST_TICKS = 4096, FRAME = 60 };
#define GAP (PG_TICK / A_TICK)

/* Evenly stamped packets, in blocks of 8 ms. */
typedef struct steady_queue {
    pg_source source;
    int64_t next_stamp;
    uint32_t blocks, stall_after;
    int64_t stamps[BLOCK];
    pg_descriptor descriptors[BLOCK];
} steady_queue;

static pg_read read_steady(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    static const uint8_t frame[2 * FRAME];
    steady_queue *self = (steady_queue *)source;
    (void)wait, (void)error;
    if (self->blocks == 0)
        self->next_stamp = pg_stamp_now();
    if (++self->blocks == self->stall_after)
        pg_sleep(5 * PG_TICK);
    for (uint32_t index = 0; index < BLOCK; index++, self->next_stamp += GAP) {
        self->stamps[index] = self->next_stamp;
        self->descriptors[index] = (pg_descriptor){0, FRAME, FRAME, PG_LINK_ETHERNET, 0};
    }
    pg_sleep(self->next_stamp - pg_stamp_now());
    *batch = (pg_batch){frame, self->descriptors, self->stamps, NULL, BLOCK};
    return PG_READ_PACKETS;
}

static void describe(pg_source *source, pg_source_status *status) {
    (void)source;
    *status = (pg_source_status){.progress = -1};
}

static uint64_t heard[MOST_TICKS];
static atomic_ullong shown[MOST_TICKS];
static int64_t last_shown[QUEUES];
static atomic_bool out_of_order;

static void hear(void *context, const pg_tick *told, uint32_t told_count) {
    for (const pg_tick *tick = told; tick != told + told_count; tick++) {
        (void)context;
        for (const pg_counter_update *each = tick->delta.entries;
             each < tick->delta.entries + tick->delta.count; each++)
            if (each->key >= PG_KEY_PROTO_CLASSES && each->key <= PG_LAST_KEY_PROTO_CLASSES)
                heard[tick->tick % MOST_TICKS] += each->counter.packets;
    }
}

static bool show(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)context, (void)error;
    for (uint32_t index = 0; index < batch->count; last_shown[worker] = batch->times[index++]) {
        shown[batch->times[index] / PG_TICK % MOST_TICKS]++;
        if (batch->times[index] < last_shown[worker])
            out_of_order = true;
    }
    return true;
}

static void steady_traffic_is_level_through_stalls_and_up_to_the_stop(void **state) {
    (void)state;
    static const pg_source_ops ops = {.read = read_steady, .status = describe};
    steady_queue steady[QUEUES];
    pg_rx_queues queues = {.count = QUEUES};
    for (uint32_t queue = 0; queue < QUEUES; queue++) {
        steady[queue] = (steady_queue){{&ops, PG_SOURCE_LIVE}, .stall_after = 30 * queue};
        queues.list[queue] = &steady[queue].source;
    }
    pg_error error;
    pg_player *player = pg_player_start(
        &(pg_player_desc){.queues = &queues, .on_ticks = hear, .consumers = {{{.consume = show}}, 1}},
        &error);
    assert_non_null(player);
    player_fixture_wait_for(pg_player_describe(player).time > 12 * PG_TICK);
    pg_player_stop(player);
    const pg_player_status status = pg_player_describe(player);
    pg_player_destroy(player);

    int64_t all_began = 0;
    for (uint32_t queue = 0; queue < QUEUES; queue++)
        all_began = PG_MAX(all_began, steady[queue].next_stamp - GAP * BLOCK * steady[queue].blocks);
    for (int64_t tick = (all_began - status.first_stamp) / PG_TICK + 1; tick * PG_TICK < status.time;
         tick++) {
        assert_in_range(heard[tick], QUEUES * (A_TICK - 1), QUEUES * (A_TICK + 1));
        assert_int_equal(shown[tick], heard[tick]);
    }
    assert_int_equal(status.time % PG_TICK, 0);
    assert_false(out_of_order);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clock_waits_for_the_slowest_queue_whose_backlog_keeps_its_times),
        cmocka_unit_test(a_stopped_process_has_time_to_read_its_rings),
        cmocka_unit_test(waiting_packets_keep_their_times_when_the_wall_clock_moves),
        cmocka_unit_test(a_stamp_that_cannot_be_right_counts_when_it_is_read),
        cmocka_unit_test(steady_traffic_is_level_through_stalls_and_up_to_the_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
