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

static void describe_lost_probe(void *context, pg_link_list *list) {
    (void)context;
    list->links->live = list->links->remote = true;
    list->links->state = PG_INTERFACE_UNHEARD;
    list->links->lag = 8 * PG_SECOND;
}

static void a_service_is_not_silent_because_its_probe_is(void **state) {
    (void)state;
    static pg_findings findings;
    pg_link_table *links = pg_link_table_create();
    pg_link_table_add(links, "lab/eth0", sizeof "lab/eth0");
    pg_link_table_set_describer(links, describe_lost_probe, NULL);
    pg_detector *wall = pg_detector_create(&(pg_detector_desc){.probes = PG_PROBES_ALONE}, &(pg_error){0});
    wall->link_faults = pg_link_faults_create(links, &(pg_source){.ops = &(pg_source_ops){0}});
    pg_link_faults_find(wall->link_faults, 100 * PG_SECOND, &findings);
    const pg_alert with_it = alert_of(PG_ALERT_SILENT, 514, 92), earlier = alert_of(PG_ALERT_SILENT, 514, 60);
    assert_true(pg_detector_leaves_to_probes(wall, &with_it));
    assert_false(pg_detector_leaves_to_probes(wall, &earlier));
    pg_detector_destroy(wall);
    pg_link_table_destroy(links);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_event_is_one_alert),
                                       cmocka_unit_test(a_service_is_not_silent_because_its_probe_is),
                                       cmocka_unit_test(another_event_is_the_walls_to_raise)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
