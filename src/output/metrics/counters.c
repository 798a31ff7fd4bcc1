/* The counters behind the metrics, and which ports have a series. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "counters.h"

enum {
    PROMOTION = 1000, /* packets in a minute that earn a port a series */
    IDLE_MINUTES = 60 /* after which it may lose it to another */
};

const uint32_t pg_length_buckets[PG_LENGTH_BUCKETS - 1] = {64, 127, 255, 511, 1023, 1518, 4096, 9216, 65535};

#define UDP(port) \
    { PG_TRANSPORT_UDP, port }
#define TCP(port) \
    { PG_TRANSPORT_TCP, port }

/* Every probe has these from its start and keeps them, so their sums over probes miss nothing. */
static const struct {
    pg_transport transport;
    uint32_t port;
} standing[] = {UDP(53),   UDP(67),   UDP(123),  UDP(137),  UDP(161),  UDP(443),  UDP(500),   UDP(514),
                UDP(1900), UDP(3478), UDP(4500), UDP(4789), UDP(5060), UDP(5353), UDP(11211), UDP(51820),
                TCP(22),   TCP(23),   TCP(25),   TCP(53),   TCP(80),   TCP(389),  TCP(443),   TCP(445),
                TCP(853),  TCP(873),  TCP(993),  TCP(2049), TCP(3306), TCP(3389), TCP(5432),  TCP(8080)};

static void begin_series(pg_metrics *metrics, uint32_t index, pg_transport transport, uint32_t port,
                         int64_t now) {
    metrics->counters.ports[index] = (pg_port_series){.transport = transport, .port = port, .begun = now};
    metrics->series_of[transport][port] = (uint8_t)(index + 1);
}

void pg_metrics_reset(pg_metrics *metrics) {
    metrics->counters = (pg_metrics_counters){.port_count = PG_COUNT(standing)};
    memset(metrics->series_of, 0, sizeof metrics->series_of);
    memset(metrics->link_was_saved, 0, sizeof metrics->link_was_saved);
    for (uint32_t at = 0; at < PG_COUNT(standing); at++)
        begin_series(metrics, at, standing[at].transport, standing[at].port, 0);
}

pg_metrics *pg_metrics_create(void) {
    pg_metrics *metrics = pg_alloc(1, sizeof *metrics);
    pthread_mutex_init(&metrics->lock, NULL);
    pg_metrics_reset(metrics);
    return metrics;
}

void pg_metrics_destroy(pg_metrics *metrics) {
    if (!metrics)
        return;
    pg_metrics_stop(metrics);
    pthread_mutex_destroy(&metrics->lock);
    free(metrics);
}

static void promote(pg_metrics *metrics, pg_transport transport, uint32_t port) {
    pg_metrics_counters *counters = &metrics->counters;
    if (counters->port_count < PG_MOST_PORT_SERIES) {
        begin_series(metrics, counters->port_count++, transport, port, pg_now());
        return;
    }
    uint32_t idlest = PG_COUNT(standing);
    for (uint32_t at = idlest; at < counters->port_count; at++)
        if (counters->ports[at].idle_minutes > counters->ports[idlest].idle_minutes)
            idlest = at;
    const pg_port_series *old = &counters->ports[idlest];
    if (old->idle_minutes < IDLE_MINUTES)
        return;
    metrics->series_of[old->transport][old->port] = 0;
    begin_series(metrics, idlest, transport, port, pg_now());
}

static void count_port(pg_metrics *metrics, pg_counter_update entry) {
    const pg_transport transport = pg_key_transport(entry.key);
    const uint32_t port = pg_key_port_number(entry.key);
    if (!metrics->series_of[transport][port] && port < PG_PROMOTED_PORTS) {
        uint32_t *packets = &metrics->this_minute[transport][port];
        const bool tried = *packets == PROMOTION;
        *packets = (uint32_t)PG_MIN(*packets + entry.counter.packets, (uint64_t)PROMOTION);
        if (!tried && *packets == PROMOTION)
            promote(metrics, transport, port);
    }
    pg_counter *sides = metrics->counters.other[transport];
    if (metrics->series_of[transport][port]) {
        pg_port_series *series = &metrics->counters.ports[metrics->series_of[transport][port] - 1];
        series->idle_minutes = 0;
        sides = series->sides;
    }
    pg_counter_add(&sides[pg_key_side(entry.key)], entry.counter);
}

static void count_vlan(pg_metrics_counters *counters, uint32_t vlan, pg_counter counter) {
    uint32_t at = 0;
    while (at < counters->vlan_count && counters->vlans[at].vlan != vlan)
        at++;
    if (at == counters->vlan_count && at < PG_MOST_VLAN_SERIES)
        counters->vlans[counters->vlan_count++] = (pg_vlan_series){.vlan = vlan, .begun = pg_now()};
    pg_counter_add(at < PG_MOST_VLAN_SERIES ? &counters->vlans[at].counter : &counters->other_vlans, counter);
}

static void count(pg_metrics *metrics, pg_counter_update entry) {
    if (entry.key < PG_KEY_FRAME_LENGTHS) {
        count_port(metrics, entry);
    } else if (entry.key < PG_KEY_UDP_LENGTHS) {
        uint32_t bucket = 0;
        while (bucket < PG_COUNT(pg_length_buckets) &&
               entry.key - PG_KEY_FRAME_LENGTHS > pg_length_buckets[bucket])
            bucket++;
        metrics->counters.lengths[bucket] += entry.counter.packets;
    } else if (entry.key >= PG_KEY_PROTO_CLASSES && entry.key < PG_KEY_VLANS) {
        pg_counter_add(&metrics->counters.kinds[entry.key - PG_KEY_PROTO_CLASSES], entry.counter);
    } else if (entry.key - PG_KEY_VLANS < PG_VLAN_IDS) {
        count_vlan(&metrics->counters, entry.key - PG_KEY_VLANS, entry.counter);
    }
}

void pg_metrics_tick(pg_metrics *metrics, const pg_tick *tick) {
    pthread_mutex_lock(&metrics->lock);
    const int64_t minute = tick->tick / (60 * PG_SECOND / PG_TICK);
    if (minute != metrics->minute) {
        metrics->minute = minute;
        memset(metrics->this_minute, 0, sizeof metrics->this_minute);
        for (uint32_t at = 0; at < metrics->counters.port_count; at++)
            metrics->counters.ports[at].idle_minutes++;
    }
    metrics->counters.dropped += tick->dropped;
    metrics->dropped_in_run += tick->dropped;
    for (uint32_t at = 0; at < tick->delta.count; at++)
        count(metrics, tick->delta.entries[at]);
    pthread_mutex_unlock(&metrics->lock);
}

void pg_metrics_add_late(pg_metrics *metrics, pg_delta delta) {
    pthread_mutex_lock(&metrics->lock);
    for (uint32_t at = 0; at < delta.count; at++)
        count(metrics, delta.entries[at]);
    pthread_mutex_unlock(&metrics->lock);
}

/* Last, and only where there are any: the series that no Prometheus has seen, which the next run is to begin.
 */
static void transfer_unscraped(pg_metrics *metrics, pg_serial *serial) {
    pg_metrics_counters *counters = &metrics->counters;
    for (uint32_t at = 0; !serial->reading && at < counters->port_count; at++)
        if (counters->ports[at].begun > metrics->scraped)
            pg_serial_below(serial, at, counters->port_count);
    while (serial->reading && !serial->failed && ungetc(getc(serial->file), serial->file) != EOF)
        counters->ports[pg_serial_below(serial, 0, counters->port_count)].begun = PG_FOREVER;
}

void pg_metrics_serialize_vlans(pg_metrics *metrics, pg_serial *serial) {
    pthread_mutex_lock(&metrics->lock);
    pg_metrics_counters *counters = &metrics->counters;
    pg_serial_counter(serial, &counters->other_vlans);
    counters->vlan_count = pg_serial_below(serial, counters->vlan_count, PG_MOST_VLAN_SERIES + 1);
    for (pg_vlan_series *series = counters->vlans; series < counters->vlans + counters->vlan_count;
         series++) {
        series->vlan = pg_serial_below(serial, series->vlan, PG_VLAN_IDS);
        pg_serial_counter(serial, &series->counter);
    }
    pthread_mutex_unlock(&metrics->lock);
}

/* A scraper has seen those that have packets, so they must not be shown as 0 again. */
static void note_saved_links(pg_metrics *metrics) {
    for (uint32_t key = PG_KEY_LINKS; key <= PG_LAST_KEY_LINKS; key++)
        metrics->link_was_saved[(key - PG_KEY_LINKS) / PG_DIRECTIONS] |=
            metrics->counters.kinds[key - PG_KEY_PROTO_CLASSES].packets > 0;
}

static_assert(PG_KEY_REASONS - PG_KEY_PROTO_CLASSES == 1344 && PG_KEY_LINKS - PG_KEY_PROTO_CLASSES == 1377 &&
                  PG_KEY_VLANS - PG_KEY_PROTO_CLASSES == 2657,
              "saved metrics hold these blocks as one run: put a new block before them or after them");

void pg_metrics_serialize(pg_metrics *metrics, pg_serial *serial) {
    pthread_mutex_lock(&metrics->lock);
    pg_metrics_counters *counters = &metrics->counters;
    const uint32_t kinds = pg_serial_below(serial, PG_COUNT(counters->kinds), PG_COUNT(counters->kinds) + 1);
    /* Counters that were saved before there were links have no services either. */
    const pg_side sides = kinds > PG_KEY_LINKS - PG_KEY_PROTO_CLASSES ? PG_PORT_SIDES : PG_SIDES;
    for (uint32_t at = 0; at < kinds; at++)
        pg_serial_counter(serial, &counters->kinds[at]);
    for (uint32_t bucket = 0; bucket < PG_LENGTH_BUCKETS; bucket++)
        pg_serial_u64(serial, &counters->lengths[bucket]);
    pg_serial_u64(serial, &counters->dropped);
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        for (pg_side side = 0; side < sides; side++)
            pg_serial_counter(serial, &counters->other[transport][side]);

    memset(metrics->series_of, 0, sizeof metrics->series_of);
    counters->port_count = pg_serial_below(serial, counters->port_count, PG_MOST_PORT_SERIES + 1);
    for (uint32_t at = 0; at < counters->port_count; at++) {
        pg_port_series *series = &counters->ports[at];
        series->transport = pg_serial_below(serial, series->transport, PG_PORT_TRANSPORTS);
        series->port = pg_serial_below(serial, series->port, PG_PORTS);
        for (pg_side side = 0; side < sides; side++)
            pg_serial_counter(serial, &series->sides[side]);
        metrics->series_of[series->transport][series->port] = (uint8_t)(at + 1);
    }
    if (serial->reading)
        note_saved_links(metrics);
    transfer_unscraped(metrics, serial);
    pthread_mutex_unlock(&metrics->lock);
}
