/* Totals, fading rates, changed pages and top ports. */
#include <malloc.h>

#include "portglow/store/store.h"
#include "src/store/model_state.h"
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

static void steady_traffic_settles_at_its_rate_then_fades(void **state) {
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
    assert_same_hash(model_hash_of(whole), model_hash_of(split));
    pg_model_destroy(whole);
    pg_model_destroy(split);
}

static void each_reader_learns_of_its_own_changed_pages(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0), *other = pg_model_create(0);
    pg_change_cursor often = {0}, seldom = {0};
    uint32_t pages[PG_PAGES], count;
    assert_false(pg_model_changed_pages(model, &often, pages, &count));
    assert_false(pg_model_changed_pages(model, &seldom, pages, &count));
    add(model, 0, 7, 1, 60);
    add(model, 1, 9 * PG_PAGE_KEYS, 1, 60);
    add(model, 2, 8, 1, 60);
    assert_true(pg_model_changed_pages(model, &often, pages, &count));
    assert_int_equal(count, 2);
    assert_memory_equal(pages, ((uint32_t[]){0, 9}), 2 * sizeof(uint32_t));
    add(model, 2, 3 * PG_PAGE_KEYS, 1, 60);
    assert_true(pg_model_changed_pages(model, &often, pages, &count));
    assert_int_equal(count, 1);
    assert_true(pg_model_changed_pages(model, &seldom, pages, &count));
    assert_int_equal(count, 3);

    assert_false(pg_model_changed_pages(other, &often, pages, &count));
    pg_snapshot *empty = pg_snapshot_take(other);
    pg_snapshot_restore(empty, model);
    assert_false(pg_model_changed_pages(model, &seldom, pages, &count));
    assert_int_equal(count, 0);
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
                96 + pg_random(&seed) % 8 + (tick > 1800 && port != leader) * 100, 1);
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
                pg_model_rank_ahead(watched, NULL);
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

static void a_whole_tick_is_the_same_as_its_parts(void **state) {
    (void)state;
    pg_model *in_parts = pg_model_create(400000), *whole = pg_model_create(400000);
    pg_counter_update *sorted = pg_alloc(PG_KEYS, sizeof *sorted);
    for (int64_t tick = 0; tick < 1500; tick += tick % 13 ? 1 : 4) {
        add_crowd(in_parts, tick);
        add(in_parts, tick, port_key(7), 5, 500);
        const pg_delta delta = {sorted, pg_model_present_tick(in_parts).count};
        pg_delta_sort(pg_model_present_tick(in_parts), sorted);
        pg_model_advance(in_parts, (tick + 1) * PG_TICK);
        pg_bucket *bucket = pg_bucket_from_tick(delta, tick);
        pg_model_add_ticks(whole, &(pg_whole_tick){delta, bucket}, 1);
        pg_bucket_release(bucket);
        if (tick % 37 == 0)
            assert_same_hash(model_hash_of(in_parts), model_hash_of(whole));
    }
    assert_same_hash(model_hash_of(in_parts), model_hash_of(whole));
    assert_true(pg_model_gave_up_detail(whole));
    free(sorted);
    pg_model_destroy(whole);
    pg_model_destroy(in_parts);
}

/* Their merges are made ahead, which a cap that shrinks the same buckets may make useless. */
static void many_ticks_at_once_are_the_same_as_one_by_one(void **state) {
    (void)state;
    enum { MOST = 150, KEYS = 300 };
    static pg_counter_update entries[MOST][KEYS];
    uint64_t seed = 3;
    for (uint64_t cap = 0; cap <= 2 << 20; cap += 2 << 20) {
        pg_model *singly = pg_model_create(cap), *together = pg_model_create(cap);
        for (int64_t tick = 0; tick < 9000;) {
            pg_whole_tick ticks[MOST];
            const uint32_t count = 1 + (uint32_t)(pg_random(&seed) % MOST);
            for (uint32_t at = 0; at < count; at++, tick += pg_random(&seed) % 200 ? 1 : 50) {
                for (uint32_t key = 0; key < KEYS; key++)
                    entries[at][key] =
                        (pg_counter_update){key * 100 + (uint32_t)(pg_random(&seed) % 100), {1, 60 + key}};
                const pg_delta delta = {entries[at], KEYS};
                ticks[at] = (pg_whole_tick){delta, pg_bucket_from_tick(delta, tick)};
                pg_model_add_ticks(singly, &ticks[at], 1);
            }
            pg_model_add_ticks(together, ticks, count);
            for (uint32_t at = 0; at < count; at++)
                pg_bucket_release(ticks[at].bucket);
        }
        assert_same_hash(model_hash_of(singly), model_hash_of(together));
        assert_int_equal(pg_model_gave_up_detail(together), cap != 0);
        pg_model_destroy(together);
        pg_model_destroy(singly);
    }
}

/* Series keys cannot be shrunk, so this cap drops each bucket after its merge is made and before that is due.
 */
static void merges_made_ahead_go_with_the_buckets_that_the_cap_drops(void **state) {
    (void)state;
    enum { TICKS = 100, VLANS = 350, KEPT_TICKS = 1150 };
    static pg_counter_update entries[VLANS];
    for (uint32_t at = 0; at < VLANS; at++)
        entries[at] = (pg_counter_update){PG_KEY_VLANS + 1 + at, {1 + at % 3, 700 + at}};
    const pg_delta delta = {entries, VLANS};
    pg_bucket *one = pg_bucket_from_tick(delta, 0);
    const uint64_t cap = KEPT_TICKS * pg_bucket_cost(one);
    pg_bucket_release(one);
    pg_model *model = pg_model_create(cap);
    size_t settled = 0;
    for (int64_t tick = 0; tick < 12000; tick += TICKS) {
        pg_whole_tick ticks[TICKS];
        for (uint32_t at = 0; at < TICKS; at++)
            ticks[at] = (pg_whole_tick){delta, pg_bucket_from_tick(delta, tick + at)};
        pg_model_add_ticks(model, ticks, TICKS);
        for (uint32_t at = 0; at < TICKS; at++)
            pg_bucket_release(ticks[at].bucket);
        settled = tick == 3000 ? mallinfo2().uordblks : settled;
    }
    assert_true(pg_model_gave_up_detail(model));
    assert_true(mallinfo2().uordblks <= settled + cap);
    pg_model_destroy(model);
}

typedef struct reader {
    pg_store *store;
    atomic_bool done;
    atomic_uint looks, changes_seen;
} reader;

static void *look_twice_at_each_hold(void *context) {
    for (reader *self = context; !self->done; self->looks++) {
        pg_model *model = pg_store_lock(self->store);
        const model_hash first = model_hash_of(model), second = model_hash_of(model);
        pg_store_unlock(self->store);
        self->changes_seen += first.totals != second.totals || first.history != second.history;
    }
    return NULL;
}

static void a_store_changes_only_under_its_lock(void **state) {
    (void)state;
    enum { KEYS = 20000, CAP = 150000 };
    pg_model *plain = pg_model_create(CAP);
    reader frames = {.store = pg_store_create(pg_model_create(CAP))};
    const pthread_t thread = pg_thread_start(look_twice_at_each_hold, &frames);
    pg_counter_update *entries = pg_alloc(KEYS, sizeof(pg_counter_update));
    for (uint32_t key = 0; key < KEYS; key++)
        entries[key] = (pg_counter_update){key, {1 + key % 7, 600}};
    while (frames.looks == 0)
        pg_sleep(PG_MILLISECOND);
    static const int64_t ticks[] = {0, 0, 1, 2, 12, 1300, 1301, 9000, 9001};
    for (uint32_t index = 0; index < PG_COUNT(ticks); index++) {
        pg_store_add(frames.store, ticks[index], (pg_delta){entries, KEYS});
        pg_model_add(plain, ticks[index], (pg_delta){entries, KEYS});
    }
    frames.done = true;
    pthread_join(thread, NULL);
    assert_int_equal(frames.changes_seen, 0);
    assert_true(pg_model_gave_up_detail(plain));
    assert_same_hash(model_hash_of(plain), model_hash_of(pg_store_lock(frames.store)));
    pg_store_unlock(frames.store);
    free(entries);
    pg_store_destroy(frames.store);
    pg_model_destroy(plain);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_traffic_settles_at_its_rate_then_fades),
        cmocka_unit_test(parts_of_a_tick_make_no_difference),
        cmocka_unit_test(each_reader_learns_of_its_own_changed_pages),
        cmocka_unit_test(top_rates_are_means_over_their_windows),
        cmocka_unit_test(top_sums_sides_and_ranks_by_unit),
        cmocka_unit_test(close_rivals_keep_their_order),
        cmocka_unit_test(top_finds_the_busiest_of_all_ports),
        cmocka_unit_test(top_does_not_depend_on_who_looked_before),
        cmocka_unit_test(a_whole_tick_is_the_same_as_its_parts),
        cmocka_unit_test(many_ticks_at_once_are_the_same_as_one_by_one),
        cmocka_unit_test(merges_made_ahead_go_with_the_buckets_that_the_cap_drops),
        cmocka_unit_test(a_store_changes_only_under_its_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
