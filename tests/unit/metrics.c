#include "support/check.h"

#include "src/output/metrics/counters.h"
#include "support/sim_network.h"

static void see(void *metrics, const pg_tick *told, uint32_t told_count) {
    for (const pg_tick *tick = told; tick != told + told_count; tick++)
        pg_metrics_tick(metrics, tick);
}

static const pg_port_series *find(const pg_metrics_counters *counters, pg_transport transport,
                                  uint32_t port) {
    for (const pg_port_series *series = counters->ports; series < counters->ports + counters->port_count;
         series++)
        if (series->transport == transport && series->port == port)
            return series;
    return NULL;
}

/* Returns by how much the series grew together, and fails if one shrank. */
static uint64_t growth(const pg_metrics_counters *before, const pg_metrics_counters *after, pg_side side) {
    assert_true(after->other[PG_TRANSPORT_UDP][side].packets >=
                before->other[PG_TRANSPORT_UDP][side].packets);
    uint64_t grown =
        after->other[PG_TRANSPORT_UDP][side].packets - before->other[PG_TRANSPORT_UDP][side].packets;
    for (const pg_port_series *series = after->ports; series < after->ports + after->port_count; series++) {
        const pg_port_series *old = find(before, series->transport, series->port);
        const uint64_t earlier = old ? old->sides[side].packets : 0;
        assert_true(series->sides[side].packets >= earlier);
        grown += series->sides[side].packets - earlier;
    }
    return grown;
}

/* A new port is busy every ten seconds for three hours: many more than there are series. */
static void port_series_are_bounded_only_grow_and_miss_nothing(void **state) {
    (void)state;
    pg_metrics *metrics = pg_metrics_create();
    sim_network net = sim_network_create(3);
    while (net.second < 3 * SIM_HOUR) {
        const pg_metrics_counters before = metrics->counters;
        const uint32_t packets = sim_random(&net, 200, 900);
        sim_send(&net, (sim_flow){PG_TRANSPORT_UDP, sim_random(&net, 32768, 65535),
                                  6000 + (uint32_t)net.second / 10, packets, 100, 0});
        sim_end_second(&net, see, metrics);
        assert_int_equal(growth(&before, &metrics->counters, PG_SIDE_SRC), packets);
        assert_int_equal(growth(&before, &metrics->counters, PG_SIDE_DST), packets);
        assert_int_equal(growth(&before, &metrics->counters, PG_SIDE_SERVICE), packets);
    }
    assert_int_equal(metrics->counters.port_count, PG_MOST_PORT_SERIES);
    assert_null(find(&metrics->counters, PG_TRANSPORT_UDP, 6000));
    assert_non_null(find(&metrics->counters, PG_TRANSPORT_UDP, 6000 + 2 * 360 + 30));
    assert_non_null(find(&metrics->counters, PG_TRANSPORT_TCP, 22));
    sim_network_destroy(&net);
    pg_metrics_destroy(metrics);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(port_series_are_bounded_only_grow_and_miss_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
