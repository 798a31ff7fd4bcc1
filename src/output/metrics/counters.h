/* What the parts of the metrics share: the counters, their text and their server. */
#pragma once

#include <pthread.h>

#include "portglow/output/metrics.h"

enum {
    PG_MOST_PORT_SERIES = 128,
    PG_MOST_VLAN_SERIES = 64,
    PG_LENGTH_BUCKETS = 10,
    PG_PROMOTED_PORTS = PG_CLIENT_PORTS
};

/* The longest frame in each bucket but the last, which has no limit. */
extern const uint32_t pg_length_buckets[PG_LENGTH_BUCKETS - 1];

typedef struct pg_port_series {
    pg_transport transport;
    uint32_t port;
    uint32_t idle_minutes;
    int64_t
        begun; /* on the steady clock; 0 for one that the run started with, or PG_FOREVER until a scrape */
    pg_counter sides[PG_PORT_SIDES];
} pg_port_series;

typedef struct pg_vlan_series {
    uint32_t vlan;
    int64_t begun; /* as for a port */
    pg_counter counter;
} pg_vlan_series;

/* Every packet with ports counts in one series for each side, its port's or else `other`, and is never moved
 * from one to the other. So each of them only grows, and together they add up to the transport's total. */
typedef struct pg_metrics_counters {
    pg_counter kinds[PG_KEY_VLANS - PG_KEY_PROTO_CLASSES]; /* the counters from PG_KEY_PROTO_CLASSES on */
    uint64_t lengths[PG_LENGTH_BUCKETS];
    uint64_t dropped;
    pg_counter other[PG_PORT_TRANSPORTS][PG_PORT_SIDES];
    uint32_t port_count;
    pg_port_series ports[PG_MOST_PORT_SERIES];

    /* The first VLANs to be seen keep a series each. */
    pg_counter other_vlans;
    uint32_t vlan_count;
    pg_vlan_series vlans[PG_MOST_VLAN_SERIES];
} pg_metrics_counters;

struct pg_metrics {
    pg_metrics_desc desc;
    struct pg_http_server *server;
    struct pg_scrapers *scrapers;
    /* As for a port, and the server's: of a file's or pipe's drops, and of each link's counters and drops. */
    int64_t drops_begun, links_begun[PG_MOST_LINKS], link_drops_begun[PG_MOST_LINKS];
    bool link_was_saved[PG_MOST_LINKS];

    pthread_mutex_t lock; /* guards the rest, and is never held while a client is served */
    pg_metrics_counters counters;
    uint64_t dropped_in_run;                         /* of counters.dropped */
    uint8_t series_of[PG_PORT_TRANSPORTS][PG_PORTS]; /* index into counters.ports plus one, or 0 */
    int64_t minute, scraped; /* the last scrape by a Prometheus, on the steady clock */
    uint32_t this_minute[PG_PORT_TRANSPORTS][PG_PROMOTED_PORTS]; /* packets of ports with no series */
};

/* Prometheus counts only what a series gains after its first sample. So one that has begun since the client's
 * last scrape, at `since`, is written as 0. Returns the time of this scrape. */
int64_t pg_metrics_write(pg_metrics *metrics, int64_t since, bool prometheus, FILE *out);
void pg_metrics_stop(pg_metrics *metrics);
