/* Totals, ewmas, the change list and top ports. */
#include "portglow/store/snapshot.h"
#include "support/check.h"
#include "support/model_hash.h"

static const pg_top_query udp_destinations = {1 << PG_TRANSPORT_UDP, 1 << PG_SIDE_DST, PG_UNIT_PACKETS,
                                              false};

static uint32_t port_key(uint32_t port) {
    return pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, port);
}

static void add(pg_model *model, int64_t tick, uint32_t key, uint64_t packets, uint64_t bytes) {
    pg_model_add(model, tick, (pg_delta){&(pg_counter_update){key, {packets, bytes}}, 1});
}

static void steady_traffic_settles_at_its_rate_then_ewmas(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    for (int64_t tick = 0; tick < 400; tick++)
        add(model, tick, port_key(53), 50, 5000);
    const pg_ewma ewma = pg_model_ewmas(model)[port_key(53)];
    assert_float_equal(pg_ewma_at(ewma, 40 * PG_SECOND).packets, 500, 0.05);
    assert_float_equal(pg_ewma_at(ewma, 40 * PG_SECOND).bytes, 50000, 5);
    assert_float_equal(pg_ewma_at(ewma, 42 * PG_SECOND).packets, 500 / M_E, 0.05);
    assert_int_equal(pg_model_totals(model)[port_key(53)].bytes, 2000000);
    pg_model_destroy(model);
}

static void parts_of_a_tick_make_no_difference(void **state) {
    (void)state;
    pg_model *whole = pg_model_create(0), *split = pg_model_create(0);
    uint64_t seed = 1;
    int64_t tick = 0;
    for (uint32_t round = 0; round < 5000; round++) {
        tick += 1 + (int64_t)(pg_random(&seed) % 40);
        const uint32_t key = port_key(pg_random(&seed) % 20);
        const uint64_t packets = 3 + pg_random(&seed) % 100000000,
                       part = 1 + pg_random(&seed) % (packets - 1);
        add(whole, tick, key, packets, packets * 61);
        pg_model_advance(split, tick * PG_TICK - 1);
        add(split, tick, key, part, part * 61);
        pg_model_advance(split, tick * PG_TICK + PG_TICK / 2);
        if (round % 100 == 0) {
            pg_snapshot *snapshot = pg_snapshot_take(split);
            add(split, tick + 7, port_key(999), 1, 60);
            pg_snapshot_restore(snapshot, split);
            pg_snapshot_destroy(snapshot);
        }
        add(split, tick - 5, key, packets - part, (packets - part) * 61);
    }
    pg_model_advance(whole, pg_model_time(split));
    assert_alike(likeness_of(whole), likeness_of(split));
    pg_model_destroy(whole);
    pg_model_destroy(split);
}

static void changes_list_each_key_once(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0), *other = pg_model_create(0);
    uint64_t cursor = 0;
    const uint32_t *keys;
    uint32_t count;
    assert_false(pg_model_changes(model, &cursor, &keys, &count));
    add(model, 0, 7, 1, 60);
    add(model, 1, 9, 1, 60);
    add(model, 2, 7, 1, 60);
    assert_true(pg_model_changes(model, &cursor, &keys, &count));
    assert_int_equal(count, 2);
    assert_memory_equal(keys, ((uint32_t[]){7, 9}), 2 * sizeof(uint32_t));
    add(model, 2, 7, 1, 60);
    assert_true(pg_model_changes(model, &cursor, &keys, &count));
    assert_int_equal(count, 1);

    assert_false(pg_model_changes(other, &cursor, &keys, &count));
    assert_false(pg_model_changes(model, &cursor, &keys, &count));
    pg_snapshot *empty = pg_snapshot_take(other);
    pg_snapshot_restore(empty, model);
    assert_false(pg_model_changes(model, &cursor, &keys, &count));
    pg_snapshot_destroy(empty);
    pg_model_destroy(model);
    pg_model_destroy(other);
}

static void top_rates_are_means_over_their_windows(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    pg_top tops[PG_MOST_TOPS];
    for (int64_t tick = 0; tick < 600; tick++) {
        add(model, tick, port_key(53), 10, 1000);
        if (tick >= 550)
            add(model, tick, port_key(123), 100, 4000);
        if (tick % 7 == 0)
            pg_model_top(model, &udp_destinations, tops, PG_MOST_TOPS);
    }
    pg_model_advance(model, 60 * PG_SECOND);
    assert_int_equal(pg_model_top(model, &udp_destinations, tops, PG_MOST_TOPS), 2);
    assert_int_equal(tops[0].port, 123);
    assert_int_equal(tops[0].total.packets, 5000);
    for (uint32_t window = 0; window < PG_TOP_WINDOWS; window++) {
        assert_float_equal(tops[0].rates[window].packets, ((float[]){1000, 500, 125})[window], 0.01);
        assert_float_equal(tops[1].rates[window].bytes, 10000, 0.1);
    }
    pg_top_query by_total = udp_destinations;
    by_total.by_total = true;
    pg_model_advance(model, 1000 * PG_SECOND);
    assert_int_equal(pg_model_top(model, &udp_destinations, tops, PG_MOST_TOPS), 0);
    assert_int_equal(pg_model_top(model, &by_total, tops, 1), 1);
    assert_int_equal(tops[0].port, 53);
    pg_model_destroy(model);
}

static void top_sums_sides_and_ranks_by_unit(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    add(model, 0, pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_SRC, 443), 3, 4500);
    add(model, 0, pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_DST, 443), 3, 180);
    add(model, 0, port_key(443), 5, 300);
    add(model, 0, pg_key_port(PG_TRANSPORT_SCTP, PG_SIDE_DST, 65535), 1, 9000);
    pg_top tops[4];
    assert_int_equal(pg_model_top(model, &(pg_top_query){7, 3, PG_UNIT_PACKETS, false}, tops, 4), 3);
    assert_int_equal(tops[0].transport, PG_TRANSPORT_TCP);
    assert_int_equal(tops[0].total.bytes, 4680);
    assert_int_equal(pg_model_top(model, &(pg_top_query){7, 3, PG_UNIT_BITS, false}, tops, 4), 3);
    assert_int_equal(tops[0].port, 65535);
    assert_int_equal(pg_model_top(model, &udp_destinations, tops, 4), 1);
    pg_model_destroy(model);
}

static void close_rivals_keep_their_order(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    uint64_t seed = 2;
    uint32_t leader = 0, changes = 0;
    pg_top tops[2];
    for (int64_t tick = 0; tick < 2000; tick++) {
        for (uint32_t port = 1; port <= 2; port++)
            add(model, tick, port_key(port),
                80 + pg_random(&seed) % 40 + (tick > 1800 && port != leader) * 100, 1);
        assert_int_equal(pg_model_top(model, &udp_destinations, tops, 2), 2);
        changes += tick > 100 && tick <= 1800 && tops[0].port != leader;
        leader = tick <= 1800 ? tops[0].port : leader;
    }
    assert_int_equal(changes, 0);
    assert_int_not_equal(tops[0].port, leader);
    pg_model_destroy(model);
}

static void top_finds_the_busiest_of_all_ports(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    pg_counter_update *entries = pg_alloc(PG_KEY_FRAME_LENGTHS, sizeof(pg_counter_update));
    const pg_top_query all = {7, 1 << PG_SIDE_SRC, PG_UNIT_PACKETS, false};
    pg_top tops[PG_MOST_TOPS];
    for (int64_t tick = 0; tick < 4; tick++) {
        for (uint32_t key = 0; key < PG_KEY_FRAME_LENGTHS; key++)
            entries[key] = (pg_counter_update){key, {1 + key % 5, 600}};
        pg_model_add(model, tick, (pg_delta){entries, PG_KEY_FRAME_LENGTHS});
        assert_int_equal(pg_model_top(model, &all, tops, PG_MOST_TOPS), PG_MOST_TOPS);
    }
    for (uint32_t rank = 0; rank < PG_MOST_TOPS; rank++)
        add(model, 4, pg_key_port(rank % 3, PG_SIDE_SRC, 2000 * rank), UINT64_C(1) << (40 - rank), 1);
    pg_model_advance(model, 5 * PG_TICK);
    assert_int_equal(pg_model_top(model, &all, tops, PG_MOST_TOPS), PG_MOST_TOPS);
    for (uint32_t rank = 0; rank < PG_MOST_TOPS; rank++) {
        assert_int_equal(tops[rank].transport, rank % 3);
        assert_int_equal(tops[rank].port, 2000 * rank);
    }
    free(entries);
    pg_model_destroy(model);
}

/* Close rivals, bursts and many quiet ports. */
static void add_crowd(pg_model *model, int64_t tick) {
    uint64_t seed = (uint64_t)tick;
    pg_counter_update entries[400];
    for (uint32_t index = 0; index < PG_COUNT(entries); index++) {
        const uint64_t luck = pg_random(&seed), packets = index < 40 ? 100 + index + luck % 50 : 1 + luck % 3;
        const uint32_t port = index < 40 ? index * 7 % 40 : index * 150 + (uint32_t)(luck >> 32) % 150;
        entries[index] =
            (pg_counter_update){port_key(port), {packets * (luck % 997 ? 1 : 3000), 60 * packets}};
    }
    pg_model_add(model, tick, (pg_delta){entries, tick / 50 % 5 == 4 ? 3 : PG_COUNT(entries)});
}

static void top_does_not_depend_on_who_looked_before(void **state) {
    (void)state;
    for (uint32_t run = 0; run < 4; run++) {
        const uint64_t cap = run & 1 ? 400000 : 0;
        pg_top_query query = udp_destinations;
        query.by_total = run == 2;
        pg_model *watched = pg_model_create(cap);
        for (int64_t tick = 0; tick < 700; tick++) {
            pg_top seen[PG_MOST_TOPS], fresh[PG_MOST_TOPS];
            add_crowd(watched, tick);
            if (run == 3)
                pg_model_rank_ahead(watched, &(pg_guard){0});
            const uint32_t count = pg_model_top(watched, &query, seen, PG_MOST_TOPS);
            if (tick % 41)
                continue;
            pg_model *unseen = pg_model_create(cap);
            pg_snapshot *snapshot = pg_snapshot_take(watched);
            pg_snapshot_restore(snapshot, unseen);
            assert_int_equal(count, PG_MOST_TOPS);
            assert_int_equal(pg_model_top(unseen, &query, fresh, PG_MOST_TOPS), count);
            assert_memory_equal(seen, fresh, sizeof seen);
            for (uint32_t later = 1; later < count && !query.by_total; later++)
                for (uint32_t earlier = 0; earlier < later; earlier++)
                    assert_true(seen[later].rates[1].packets <= 1.101f * seen[earlier].rates[1].packets + 1);
            pg_snapshot_destroy(snapshot);
            pg_model_destroy(unseen);
        }
        assert_int_equal(pg_model_gave_up_detail(watched), cap != 0);
        pg_model_destroy(watched);
    }
}

static void history_carries_a_snapshot_on_while_it_is_whole(void **state) {
    (void)state;
    pg_model *played = pg_model_create(400000), *jumped = pg_model_create(400000);
    pg_snapshot *snapshot = NULL;
    uint32_t reached = 0, refused = 0;
    for (int64_t tick = 0; tick < 900; tick += tick % 13 ? 1 : 4) {
        add_crowd(played, tick);
        if (!snapshot)
            snapshot = pg_snapshot_take(played);
        add(played, tick, port_key(7), 5, 500);
        pg_model_advance(played, (tick + 1) * PG_TICK);
        pg_snapshot *history = pg_snapshot_take_history(played);
        if (!pg_snapshot_reaches(snapshot, history)) {
            refused++;
            pg_snapshot_destroy(snapshot);
            snapshot = NULL;
        } else if (reached++ % 37 == 0) {
            pg_snapshot_restore(snapshot, jumped);
            pg_snapshot_go_on(history, jumped);
            assert_alike(likeness_of(played), likeness_of(jumped));
        }
        pg_snapshot_destroy(history);
    }
    assert_true(reached > 300 && refused > 0);
    pg_snapshot_destroy(snapshot);
    pg_model_destroy(jumped);
    pg_model_destroy(played);
}

typedef struct onlooker {
    pg_model *model;
    bool held;
    likeness last;
    uint32_t holds;
} onlooker;

static void lock(void *context) {
    onlooker *self = context;
    assert_false(self->held);
    assert_alike(self->last, likeness_of(self->model));
    self->held = true;
    self->holds++;
}

static void unlock(void *context) {
    onlooker *self = context;
    assert_true(self->held);
    self->held = false;
    self->last = likeness_of(self->model);
}

static void a_guarded_model_changes_only_under_the_lock_and_in_pieces(void **state) {
    (void)state;
    enum { KEYS = 20000, CAP = 150000 };
    pg_model *plain = pg_model_create(CAP);
    onlooker reader = {.model = pg_model_create(CAP)};
    reader.last = likeness_of(reader.model);
    pg_model_set_guard(reader.model, (pg_guard){lock, unlock, &reader});
    pg_counter_update *entries = pg_alloc(KEYS, sizeof(pg_counter_update));
    for (uint32_t key = 0; key < KEYS; key++)
        entries[key] = (pg_counter_update){key, {1 + key % 7, 600}};
    static const int64_t ticks[] = {0, 0, 1, 2, 12, 1300, 1301, 9000, 9001};
    for (uint32_t index = 0; index < PG_COUNT(ticks); index++) {
        reader.holds = 0;
        pg_model_add(reader.model, ticks[index], (pg_delta){entries, KEYS});
        pg_model_add(plain, ticks[index], (pg_delta){entries, KEYS});
        assert_true(reader.holds >= 3 && !reader.held);
        assert_alike(likeness_of(plain), reader.last);
    }
    assert_true(pg_model_gave_up_detail(reader.model));
    free(entries);
    pg_model_destroy(reader.model);
    pg_model_destroy(plain);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_traffic_settles_at_its_rate_then_ewmas),
        cmocka_unit_test(parts_of_a_tick_make_no_difference),
        cmocka_unit_test(changes_list_each_key_once),
        cmocka_unit_test(top_rates_are_means_over_their_windows),
        cmocka_unit_test(top_sums_sides_and_ranks_by_unit),
        cmocka_unit_test(close_rivals_keep_their_order),
        cmocka_unit_test(top_finds_the_busiest_of_all_ports),
        cmocka_unit_test(top_does_not_depend_on_who_looked_before),
        cmocka_unit_test(history_carries_a_snapshot_on_while_it_is_whole),
        cmocka_unit_test(a_guarded_model_changes_only_under_the_lock_and_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
