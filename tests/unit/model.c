/* Totals, fades, the change list and top ports. */
#include "portglow/keyframe.h"
#include "support/check.h"
#include "support/likeness.h"

static const pg_top_query udp_destinations = {1 << PG_TRANSPORT_UDP, 1 << PG_SIDE_DST, PG_UNIT_PACKETS,
                                              false};

static uint32_t port_key(uint32_t port) {
    return pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, port);
}

static void add(pg_model *model, int64_t tick, uint32_t key, uint64_t packets, uint64_t bytes) {
    pg_model_add(model, tick, (pg_delta){&(pg_entry){key, {packets, bytes}}, 1});
}

static void steady_traffic_settles_at_its_rate_then_fades(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    for (int64_t tick = 0; tick < 400; tick++)
        add(model, tick, port_key(53), 50, 5000);
    const pg_fade fade = pg_model_fades(model)[port_key(53)];
    assert_float_equal(pg_fade_at(fade, 40 * PG_SECOND).packets, 500, 0.05);
    assert_float_equal(pg_fade_at(fade, 40 * PG_SECOND).bytes, 50000, 5);
    assert_float_equal(pg_fade_at(fade, 42 * PG_SECOND).packets, 500 / M_E, 0.05);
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
            pg_keyframe *keyframe = pg_keyframe_take(split);
            add(split, tick + 7, port_key(999), 1, 60);
            pg_keyframe_restore(keyframe, split);
            pg_keyframe_destroy(keyframe);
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
    pg_keyframe *empty = pg_keyframe_take(other);
    pg_keyframe_restore(empty, model);
    assert_false(pg_model_changes(model, &cursor, &keys, &count));
    pg_keyframe_destroy(empty);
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
    pg_entry *entries = pg_alloc(PG_KEY_FRAME_LENGTHS, sizeof(pg_entry));
    const pg_top_query all = {7, 1 << PG_SIDE_SRC, PG_UNIT_PACKETS, false};
    pg_top tops[PG_MOST_TOPS];
    for (int64_t tick = 0; tick < 4; tick++) {
        for (uint32_t key = 0; key < PG_KEY_FRAME_LENGTHS; key++)
            entries[key] = (pg_entry){key, {1 + key % 5, 600}};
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_traffic_settles_at_its_rate_then_fades),
        cmocka_unit_test(parts_of_a_tick_make_no_difference),
        cmocka_unit_test(changes_list_each_key_once),
        cmocka_unit_test(top_rates_are_means_over_their_windows),
        cmocka_unit_test(top_sums_sides_and_ranks_by_unit),
        cmocka_unit_test(close_rivals_keep_their_order),
        cmocka_unit_test(top_finds_the_busiest_of_all_ports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
