/* Which of its own alerts a wall leaves to its probes. */
#include "src/detect/detector_state.h"
#include "support/check.h"

static pg_alert alert_of(pg_alert_kind kind, uint32_t port, int64_t seconds) {
    return (pg_alert){.id = 1,
                      .kind = kind,
                      .open = true,
                      .start = seconds * PG_SECOND,
                      .transport = PG_TRANSPORT_UDP,
                      .has_port = true,
                      .port = port};
}

static bool leaves(pg_alert relayed, pg_alert own) {
    pg_detector *wall = pg_detector_create(&(pg_detector_desc){.probes = PG_PROBES_ALONE}, &(pg_error){0});
    pg_alert_set_probe(&relayed, "lab", 1);
    pg_detector_relay(wall, &relayed, true);
    const bool left = pg_detector_leaves_to_probes(wall, &own);
    pg_detector_destroy(wall);
    return left;
}

static void one_event_is_one_alert(void **state) {
    (void)state;
    assert_true(leaves(alert_of(PG_ALERT_FLOOD, 123, 10), alert_of(PG_ALERT_BUSY, 123, 50)));
    /* A call has two ports, and either may seem the busier. */
    assert_true(leaves(alert_of(PG_ALERT_BUSY, 27654, 15), alert_of(PG_ALERT_BUSY, 25602, 16)));
    assert_true(leaves(alert_of(PG_ALERT_SILENT, 514, 16), alert_of(PG_ALERT_SILENT, 162, 15)));
}

static void another_event_is_the_walls_to_raise(void **state) {
    (void)state;
    assert_false(leaves(alert_of(PG_ALERT_BUSY, 27654, 15), alert_of(PG_ALERT_BUSY, 4444, 30)));
    assert_false(leaves(alert_of(PG_ALERT_BUSY, 514, 15), alert_of(PG_ALERT_SILENT, 514, 15)));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_event_is_one_alert),
                                       cmocka_unit_test(another_event_is_the_walls_to_raise)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
