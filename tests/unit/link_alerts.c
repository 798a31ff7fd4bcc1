/* Links that are down, silent or full, a second at a time. */
#include "support/check.h"

#include "portglow/detect/detector.h"

#define MEGABIT UINT64_C(1000000)

typedef struct wire {
    pg_source source;
    pg_interface_state state;
    pg_link_table *table;
    pg_detector *detector;
    int64_t second;
    pg_alert alerts[8];
} wire;

static void describe_links(pg_source *source, pg_input_place place, pg_link_list *list) {
    (void)place;
    list->links[0].live = true;
    list->links[0].state = ((wire *)source)->state;
}

static int plug_in(void **state) {
    static const pg_source_ops ops = {.describe_links = describe_links};
    wire *self = *state = pg_alloc(1, sizeof *self);
    self->source = (pg_source){&ops, PG_SOURCE_LIVE};
    self->table = pg_link_table_create();
    pg_link_table_set_capacity(self->table, "100M/20M", &(pg_error){0});
    pg_link_table_add(self->table, "wan0", 4);
    self->detector =
        pg_detector_create(&(pg_detector_desc){.live = &self->source, .links = self->table}, &(pg_error){0});
    return 0;
}

static int unplug(void **state) {
    wire *self = *state;
    pg_detector_destroy(self->detector);
    pg_link_table_destroy(self->table);
    free(self);
    return 0;
}

/* In frames of 1,250 bytes, to one service. Returns how many alerts there have been. */
static uint32_t carry(wire *self, uint32_t seconds, pg_direction direction, uint64_t bits) {
    const pg_counter counter = {bits / 10000, bits / 8};
    const pg_counter_update entries[] = {{pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_DST, 443), counter},
                                         {pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_SERVICE, 443), counter},
                                         {pg_key_link(0, direction), counter}};
    while (seconds--) {
        const int64_t tick = ++self->second * 10 - 1;
        pg_detector_ticks(self->detector,
                          &(pg_tick){tick, tick * PG_TICK, {entries, bits ? PG_COUNT(entries) : 0}}, 1);
    }
    return pg_detector_alerts(self->detector, self->alerts, PG_COUNT(self->alerts));
}

static void a_link_that_goes_down_is_one_alert_with_its_services(void **state) {
    wire *self = *state;
    carry(self, 100, PG_DIRECTION_IN, 5 * MEGABIT);
    self->state = PG_INTERFACE_NO_CARRIER;
    assert_int_equal(carry(self, 1, PG_DIRECTION_IN, 0), 0);
    assert_int_equal(carry(self, 1, PG_DIRECTION_IN, 0), 1);
    assert_int_equal(carry(self, 28, PG_DIRECTION_IN, 0), 1);
    assert_string_equal(self->alerts[0].text, "Link wan0 down for 30 s: no carrier");
    assert_string_equal(self->alerts[0].link, "wan0");
    self->state = PG_INTERFACE_UP;
    assert_int_equal(carry(self, 1, PG_DIRECTION_IN, 5 * MEGABIT), 1);
    assert_false(self->alerts[0].open);
    assert_int_equal(self->alerts[0].start, 100 * PG_SECOND);
    assert_int_equal(self->alerts[0].end, 130 * PG_SECOND);
}

static void a_link_that_flaps_does_not_raise_an_alert_each_time(void **state) {
    wire *self = *state;
    for (uint32_t flap = 0; flap < 30; flap++) {
        self->state = flap % 2 ? PG_INTERFACE_NO_CARRIER : PG_INTERFACE_UP;
        carry(self, 4, PG_DIRECTION_IN, 0);
    }
    assert_int_equal(carry(self, 0, PG_DIRECTION_IN, 0), 2);
}

static void a_dead_mirror_port_is_silent_each_time(void **state) {
    wire *self = *state;
    carry(self, 100, PG_DIRECTION_TRANSIT, 5 * MEGABIT);
    assert_int_equal(carry(self, 4, PG_DIRECTION_TRANSIT, 0), 0);
    assert_int_equal(carry(self, 1, PG_DIRECTION_TRANSIT, 0), 1);
    assert_int_equal(carry(self, 3595, PG_DIRECTION_TRANSIT, 0), 1);
    assert_string_equal(self->alerts[0].text, "Link wan0 silent for 60 min, after 500 pps, 5.00 Mbit/s");
    carry(self, 600, PG_DIRECTION_TRANSIT, 5 * MEGABIT);
    assert_int_equal(carry(self, 15, PG_DIRECTION_TRANSIT, 0), 2);
    assert_int_equal(self->alerts[1].kind, PG_ALERT_LINK);
}

static void a_link_that_often_pauses_is_silent_only_after_far_longer(void **state) {
    wire *self = *state;
    for (uint32_t pause = 10; pause < 200; pause += pause / 2) {
        carry(self, 3, PG_DIRECTION_IN, MEGABIT / 10);
        assert_int_equal(carry(self, pause, PG_DIRECTION_IN, 0), 0);
    }
    carry(self, 3, PG_DIRECTION_IN, MEGABIT / 10);
    assert_int_equal(carry(self, 1000, PG_DIRECTION_IN, 0), 1);
}

static void each_direction_is_full_at_its_own_capacity_after_a_minute(void **state) {
    wire *self = *state;
    carry(self, 200, PG_DIRECTION_IN, 89 * MEGABIT);
    carry(self, 59, PG_DIRECTION_IN, 99 * MEGABIT);
    carry(self, 200, PG_DIRECTION_LOCAL, 50 * MEGABIT);
    carry(self, 30, PG_DIRECTION_OUT, 19 * MEGABIT);
    carry(self, 1, PG_DIRECTION_OUT, 12 * MEGABIT);
    assert_int_equal(carry(self, 28, PG_DIRECTION_OUT, 19 * MEGABIT), 0);
    assert_int_equal(carry(self, 1, PG_DIRECTION_OUT, 19 * MEGABIT), 1);
    assert_string_equal(self->alerts[0].text,
                        "Link wan0 full outbound for 60 s: 1.90 kpps, 19.0 Mbit/s of 20.0 Mbit/s");
    assert_int_equal(self->alerts[0].start, 459 * PG_SECOND);
    assert_int_equal(carry(self, 20, PG_DIRECTION_OUT, MEGABIT), 1);
    assert_false(self->alerts[0].open);
    assert_int_equal(carry(self, 60, PG_DIRECTION_LOCAL, 95 * MEGABIT), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_link_that_goes_down_is_one_alert_with_its_services, plug_in,
                                        unplug),
        cmocka_unit_test_setup_teardown(a_link_that_flaps_does_not_raise_an_alert_each_time, plug_in, unplug),
        cmocka_unit_test_setup_teardown(a_dead_mirror_port_is_silent_each_time, plug_in, unplug),
        cmocka_unit_test_setup_teardown(a_link_that_often_pauses_is_silent_only_after_far_longer, plug_in,
                                        unplug),
        cmocka_unit_test_setup_teardown(each_direction_is_full_at_its_own_capacity_after_a_minute, plug_in,
                                        unplug),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
