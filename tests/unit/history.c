/* The levels of history, its cap, and the saved form. */
#include <string.h>

#include "portglow/store/saved_model.h"
#include "portglow/store/snapshot.h"
#include "support/check.h"
#include "support/model_hash.h"

#define MINUTE (60 * PG_SECOND)
#define DAY (24 * 60 * MINUTE)

enum { BUSIEST = 4242, MIB = 1 << 20 };

/* What history holds of a range of keys. Every summary checks that buckets are in order and runs in range. */
typedef struct summary {
    uint32_t first_key, count;
    int64_t start, end, longest;
    uint32_t buckets, merged, last_key;
    pg_counter all, exact;
} summary;

static void summary_run(void *context, const pg_run *run) {
    summary *found = context;
    assert_in_range(run->key, found->last_key, found->first_key + found->count - run->width);
    assert_in_range(run->active, 1, run->width);
    found->last_key = run->key;
    pg_counter_add(&found->all, run->counter);
    if (run->width == 1)
        pg_counter_add(&found->exact, run->counter);
}

static void summary_bucket(void *context, const pg_bucket *bucket) {
    summary *found = context;
    const pg_bucket_info info = pg_bucket_describe(bucket);
    assert_true(info.start >= found->end && info.end > info.start);
    found->start = found->buckets++ ? found->start : info.start;
    found->end = info.end;
    found->longest = PG_MAX(found->longest, info.end - info.start);
    found->merged += info.merged;
    found->last_key = found->first_key;
    pg_bucket_runs(bucket, found->first_key, found->count, summary_run, found);
}

static summary summary_of(pg_model *model, int64_t from, uint32_t first_key, uint32_t count) {
    summary found = {.first_key = first_key, .count = count};
    pg_model_history(model, from, PG_FOREVER, summary_bucket, &found);
    return found;
}

static void add(pg_model *model, int64_t time, uint32_t key, uint64_t packets) {
    pg_model_add(model, time / PG_TICK, (pg_delta){&(pg_counter_update){key, {packets, packets * 1500}}, 1});
}

/* A packet for each `stride`-th port and length, and a thousand more for the busiest. */
static void add_all_busy(pg_model *model, int64_t time, uint32_t stride) {
    pg_counter_update *entries = pg_alloc(PG_KEY_PROTO_CLASSES, sizeof(pg_counter_update));
    uint32_t count = 0;
    for (uint32_t key = 0; key < PG_KEY_PROTO_CLASSES; key += stride)
        entries[count++] = (pg_counter_update){key, {1, 60}};
    pg_model_add(model, time / PG_TICK, (pg_delta){entries, count});
    add(model, time, BUSIEST, 1000);
    add(model, time, PG_KEY_PROTO_CLASSES, 1000 + count);
    free(entries);
}

static void assert_history_sums_to_totals(pg_model *model) {
    static const uint32_t tables[] = {0,
                                      PG_PORTS,
                                      5 * PG_PORTS,
                                      PG_KEY_FRAME_LENGTHS,
                                      PG_KEY_UDP_LENGTHS - 1,
                                      PG_KEY_UDP_LENGTHS,
                                      PG_KEY_PROTO_CLASSES,
                                      PG_KEYS};
    for (size_t table = 0; table + 1 < PG_COUNT(tables); table++) {
        pg_counter total = {0};
        for (uint32_t key = tables[table]; key < tables[table + 1]; key++)
            pg_counter_add(&total, pg_model_totals(model)[key]);
        const summary found = summary_of(model, 0, tables[table], tables[table + 1] - tables[table]);
        assert_int_equal(found.all.packets, total.packets);
        assert_int_equal(found.all.bytes, total.bytes);
    }
}

static void a_month_is_kept_and_grows_no_further(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    uint64_t after_a_month = 0;
    int64_t time = 0;
    for (; time < 40 * DAY; time += 20 * PG_SECOND) {
        add(model, time, 53, UINT64_C(1) << 33);
        if (time == 31 * DAY)
            assert_history_sums_to_totals(model);
        if (time == 32 * DAY)
            after_a_month = history_bytes(model);
    }
    assert_in_range(history_bytes(model), after_a_month * 9 / 10, after_a_month * 11 / 10);
    assert_int_equal(pg_model_totals(model)[53].packets, (UINT64_C(1) << 33) * 40 * 24 * 180);
    for (; time < 40 * DAY + 20 * MINUTE; time += PG_TICK)
        add(model, time, 53, 1);
    assert_int_equal(summary_of(model, time - 2 * MINUTE, 0, PG_KEYS).longest, PG_TICK);
    const summary recent = summary_of(model, time - 10 * MINUTE, 0, PG_KEYS);
    assert_int_equal(recent.longest, PG_SECOND);
    assert_int_equal(recent.exact.packets, 6000);
    assert_in_range(time - summary_of(model, 0, 0, PG_KEYS).start, 31 * DAY, 32 * DAY);
    assert_false(pg_model_gave_up_detail(model));
    pg_model_destroy(model);
}

static void gaps_of_years_cost_nothing(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    for (int64_t decade = 0; decade < 20; decade++)
        add(model, decade * 3652 * DAY, 53, 1);
    pg_model_advance(model, PG_FOREVER);
    add(model, PG_FOREVER, 53, 1);
    assert_int_equal(pg_model_totals(model)[53].packets, 21);
    assert_in_range(history_bytes(model), 1, 1000);
    pg_model_destroy(model);
}

static void the_cap_holds_with_every_port_busy(void **state) {
    (void)state;
    pg_model *model = pg_model_create(8 * MIB);
    uint64_t ticks = 0;
    /* The strides in time carry merged buckets through every level. */
    for (int64_t time = 0; time < 20 * DAY; time += ticks < 25 ? PG_TICK : time / 2, ticks++) {
        add_all_busy(model, time, 1);
        assert_in_range(history_bytes(model), 0, 8 * MIB);
    }
    assert_true(pg_model_gave_up_detail(model));
    assert_history_sums_to_totals(model);
    const summary around = summary_of(model, 0, 0, PG_PORTS),
                  recent = summary_of(model, pg_model_time(model) / 2, 0, PG_PORTS);
    assert_true(around.merged > 0 && recent.merged == 0);
    assert_true(around.exact.packets >= ticks * 1001);
    assert_in_range(summary_of(model, 0, BUSIEST, 1).exact.packets, ticks * 1001, ticks * 1002);
    assert_int_equal(summary_of(model, 0, 0, 1001).all.packets +
                         summary_of(model, 0, 1001, PG_PORTS - 1001).all.packets,
                     around.all.packets);
    pg_model_destroy(model);
}

static void coarsening_that_falls_behind_loses_nothing(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    for (int64_t tick = 0; tick < 25; tick++)
        add_all_busy(model, tick * PG_TICK, 3);
    for (int64_t tick = 0; tick < 30; tick++) {
        add(model, 3 * DAY + tick * PG_TICK, 53, 1);
        if (tick < 4)
            assert_history_sums_to_totals(model);
    }
    assert_history_sums_to_totals(model);
    assert_int_equal(summary_of(model, 0, 0, 1).buckets, 31);
    assert_false(pg_model_gave_up_detail(model));
    pg_model_destroy(model);
}

static void a_tiny_cap_drops_the_oldest(void **state) {
    (void)state;
    pg_model *model = pg_model_create(10000);
    for (int64_t tick = 0; tick < 500; tick++)
        add(model, tick * PG_TICK, 53, 1);
    assert_in_range(history_bytes(model), 5000, 10000);
    assert_int_equal(summary_of(model, 0, 0, PG_KEYS).start, pg_model_earliest(model));
    assert_true(pg_model_gave_up_detail(model));
    pg_model_destroy(model);
}

typedef struct saved {
    const char *name;
    const void *bytes;
    size_t size;
} saved;

/* NULL where the sections are refused. */
static pg_model *load_sections(pg_sections *sections, uint64_t cap) {
    pg_error error;
    pg_model *model = pg_model_create(cap);
    if (!pg_model_load(model, sections, &error)) {
        assert_non_null(strstr(error.text, "damaged"));
        pg_model_destroy(model);
        model = NULL;
    }
    pg_sections_clear(sections);
    return model;
}

static pg_model *load(const saved *list, size_t count) {
    pg_sections sections = {0};
    for (const saved *one = list; one != list + count; one++)
        pg_sections_add(&sections,
                        (pg_section){pg_format("%s", one->name), pg_copy(one->bytes, one->size), one->size});
    return load_sections(&sections, 0);
}

static pg_model *saved_and_loaded(pg_model *model, uint64_t cap) {
    pg_sections sections = {0};
    pg_model_save(model, &sections);
    return load_sections(&sections, cap);
}

static void saved_state_comes_back_even_under_a_smaller_cap(void **state) {
    (void)state;
    pg_model *model = pg_model_create(MIB / 2);
    for (int64_t time = PG_TICK; time < 9 * DAY; time += time / 4 + PG_TICK)
        add_all_busy(model, time, 40);
    add(model, 0, 53, UINT64_C(1) << 50);
    pg_model_advance(model, pg_model_time(model) + 12345);
    pg_model *same = saved_and_loaded(model, MIB / 2), *smaller = saved_and_loaded(model, MIB / 8);
    assert_true(same && smaller && pg_model_gave_up_detail(same));
    model_hash before = model_hash_of(model);
    before.ewmas = model_hash_of(same).ewmas;
    assert_same_hash(before, model_hash_of(same));
    assert_int_equal(model_hash_of(smaller).totals, before.totals);
    assert_in_range(history_bytes(smaller), 0, MIB / 8);
    assert_history_sums_to_totals(smaller);
    pg_model_destroy(model);
    pg_model_destroy(same);
    pg_model_destroy(smaller);
}

/* A release that lacks two blocks keeps their sections while it runs on, and its buckets age without them. */
static void blocks_that_another_release_kept_come_back(void **state) {
    (void)state;
    static const char *const lacking[] = {"totals/ports.udp.src", "history/ports.udp.src", "totals/vlans",
                                          "history/vlans"};
    static const int64_t aways[] = {PG_TICK, 5 * MINUTE, 3 * DAY, 40 * DAY};
    for (size_t row = 0; row < PG_COUNT(aways); row++) {
        pg_model *model = pg_model_create(MIB / 2);
        for (int64_t time = PG_TICK; time < DAY; time += time / 2 + PG_TICK) {
            add_all_busy(model, time, 40);
            add(model, time, PG_KEY_VLANS + 7, 3);
            add(model, time, PG_KEY_PROTO_CLASSES, 3);
        }
        const pg_counter ports = summary_of(model, 0, 0, PG_PORTS).all,
                         vlan = pg_model_totals(model)[PG_KEY_VLANS + 7];
        pg_sections sections = {0}, kept = {0};
        pg_model_save(model, &sections);
        pg_model_destroy(model);
        for (size_t at = 0; at < PG_COUNT(lacking); at++)
            pg_sections_add(&kept, pg_sections_take(&sections, lacking[at]));

        model = load_sections(&sections, 0);
        assert_int_equal(pg_model_totals(model)[PG_KEY_VLANS + 7].packets, 0);
        const int64_t back = pg_model_time(model) + aways[row];
        for (int64_t tick = 0; tick < 3; tick++)
            add(model, back + tick * PG_TICK, PG_KEY_PROTO_CLASSES, 1);
        pg_model_save(model, &sections);
        pg_model_destroy(model);
        for (size_t at = 0; at < PG_COUNT(lacking); at++) {
            free(pg_sections_take(&sections, lacking[at]).bytes);
            pg_sections_add(&sections, pg_sections_take(&kept, lacking[at]));
        }
        pg_sections_clear(&kept);

        model = load_sections(&sections, 0);
        assert_non_null(model);
        const bool expired = aways[row] > PG_HISTORY_SPAN;
        assert_int_equal(pg_model_totals(model)[PG_KEY_VLANS + 7].bytes, vlan.bytes);
        assert_int_equal(summary_of(model, 0, PG_KEY_VLANS + 7, 1).all.bytes, expired ? 0 : vlan.bytes);
        assert_int_equal(summary_of(model, 0, 0, PG_PORTS).all.packets, expired ? 0 : ports.packets);
        pg_model_destroy(model);
    }
}

/* Written out from docs/state.md. */
/* clang-format off */
static const uint8_t buckets[] = {
    0x80, 0xe4, 0x97, 0xd0, 0x12, 0, 0,  /* 5 s; nothing let go or merged */
    2, 1, 10, 10, 0, 30, 1,              /* second 1, and tick 30 */
    0,                                   /* gaps */
};
static const uint8_t totals[] = {0x80, 0x80, 4, 54, 4, 0xf0, 1, 27, 2, 120, 0}; /* ports 53 and 80 */
static const uint8_t history[] = {
    0x80, 0x80, 4,
    10, 10, 4, 54, 2, 120, 0, 6, 2, 120, 1, 0, /* port 53, and ports 80 to 95 */
    30, 1, 0, 54, 1, 60, 0, 0,
    50, 1, 0, 54, 1, 60, 0, 0,                 /* the present tick */
};
static const uint8_t in_format_1[] = {
    0x80, 0xe4, 0x97, 0xd0, 0x12, 0, 0,
    0xb6, 0x80, 0x0c, 1, 60, 0,                 /* the present tick: key 196,661 */
    0xb6, 0x80, 0x0c, 4, 0xf0, 1, 27, 2, 120, 0, /* totals */
    2,                                          /* buckets */
    1, 10, 10, 4, 0xb6, 0x80, 0x0c, 2, 120, 0, 0x86, 0x60, 2, 120, 1, 0,
    0, 30, 1, 0, 0xb6, 0x80, 0x0c, 1, 60, 0, 0,
};
/* clang-format on */
static const saved example[] = {{"buckets", buckets, sizeof buckets},
                                {"totals/ports.tcp.dst", totals, sizeof totals},
                                {"history/ports.tcp.dst", history, sizeof history}};
static const saved old_example = {PG_SECTION_FORMAT_1_MODEL, in_format_1, sizeof in_format_1};

static void assert_example_at(pg_model *model, pg_side side) {
    const uint32_t first = pg_key_port(PG_TRANSPORT_TCP, side, 0);
    assert_non_null(model);
    assert_int_equal(pg_model_time(model), 5 * PG_SECOND);
    assert_int_equal(pg_model_totals(model)[first + 53].bytes, 240);
    assert_int_equal(summary_of(model, 0, first + 53, 1).exact.packets, 4);
    assert_int_equal(summary_of(model, 0, first + 80, 16).all.bytes, 120);
    assert_int_equal(summary_of(model, 0, 0, PG_KEYS).start, PG_SECOND);
}

static void the_saved_form_is_as_documented(void **state) {
    (void)state;
    pg_model *model = load(example, PG_COUNT(example));
    assert_example_at(model, PG_SIDE_DST);
    assert_int_equal(summary_of(model, 0, 0, PG_KEYS).all.packets, 6);
    pg_sections again = {0};
    pg_model_save(model, &again);
    for (const saved *one = example; one != example + PG_COUNT(example); one++) {
        assert_int_equal(pg_sections_find(&again, one->name)->size, one->size);
        assert_memory_equal(pg_sections_find(&again, one->name)->bytes, one->bytes, one->size);
    }
    pg_sections_clear(&again);
    pg_model_destroy(model);
}

static void format_1_has_its_destination_ports_as_services_too(void **state) {
    (void)state;
    pg_model *model = load(&old_example, 1);
    assert_example_at(model, PG_SIDE_DST);
    assert_example_at(model, PG_SIDE_SERVICE);
    assert_int_equal(summary_of(model, 0, 0, PG_KEYS).all.packets, 12);
    pg_model_destroy(model);
}

static void damage(const saved *list, size_t count, size_t which) {
    saved changed[PG_COUNT(example)];
    memcpy(changed, list, count * sizeof *list);
    const size_t size = list[which].size;
    /* A block's history may end after any record. */
    for (changed[which].size = 1; changed[which].size < size; changed[which].size++)
        if (list[which].bytes != history || !memchr((uint8_t[]){3, 15, 23}, (int)changed[which].size, 3))
            assert_null(load(changed, count));
    uint32_t refused = 0;
    for (size_t at = 0; at < size; at++)
        for (size_t choice = 0; choice < 4; choice++) {
            uint8_t *bytes = pg_copy(list[which].bytes, size);
            bytes[at] = (uint8_t[]){0, 17, 0x7f, 0xff}[choice];
            changed[which].bytes = bytes;
            pg_model *model = load(changed, count);
            free(bytes);
            refused += !model;
            if (!model)
                continue;
            add(model, DAY, 53, 1);
            add(model, 2 * DAY, 53, 1);
            summary_of(model, 0, 0, PG_KEYS);
            pg_model_destroy(model);
        }
    assert_true(refused > size);
}

static void damaged_state_is_refused_or_harmless(void **state) {
    (void)state;
    for (size_t which = 0; which < PG_COUNT(example); which++)
        damage(example, PG_COUNT(example), which);
    damage(&old_example, 1, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_month_is_kept_and_grows_no_further),
        cmocka_unit_test(gaps_of_years_cost_nothing),
        cmocka_unit_test(the_cap_holds_with_every_port_busy),
        cmocka_unit_test(coarsening_that_falls_behind_loses_nothing),
        cmocka_unit_test(a_tiny_cap_drops_the_oldest),
        cmocka_unit_test(saved_state_comes_back_even_under_a_smaller_cap),
        cmocka_unit_test(blocks_that_another_release_kept_come_back),
        cmocka_unit_test(the_saved_form_is_as_documented),
        cmocka_unit_test(format_1_has_its_destination_ports_as_services_too),
        cmocka_unit_test(damaged_state_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
