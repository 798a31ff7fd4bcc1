/* Counters for Prometheus, and the server that offers them at /metrics. See docs/monitoring.md. */
#pragma once

#include "portglow/capture/links.h"
#include "portglow/detect/detector.h"

typedef struct pg_metrics pg_metrics;

pg_metrics *pg_metrics_create(void);
void pg_metrics_destroy(pg_metrics *metrics); /* stops serving; accepts NULL */

/* Give it every tick that a pg_tick_listener hears of. It never waits for a client. */
void pg_metrics_tick(pg_metrics *metrics, const pg_tick *tick);

/* Counts that came after their tick. */
void pg_metrics_add_late(pg_metrics *metrics, pg_delta delta);

/* Writes or reads the counters, for the state file. Read only before the first tick. */
void pg_metrics_serialize(pg_metrics *metrics, pg_serial *serial);
void pg_metrics_serialize_vlans(pg_metrics *metrics,
                                pg_serial *serial); /* likewise, in a section of their own */
void pg_metrics_reset(pg_metrics *metrics);         /* undoes a read that failed part of the way */

/* All borrowed until the metrics are destroyed. */
typedef struct pg_metrics_desc {
    const char *address;    /* "[HOST:]PORT"; an IPv6 host goes in brackets; port 0 takes a free one */
    pg_source *source;      /* any worker, for its status */
    pg_detector *detector;  /* or NULL */
    const char *counted_on; /* "NVIDIA H100" or "CPU" */
    pg_link_table *links;   /* or NULL */
} pg_metrics_desc;

/* Serves on a thread of its own. Call it after pg_state_open. */
bool pg_metrics_serve(pg_metrics *metrics, const pg_metrics_desc *desc, pg_error *error);
void pg_metrics_announce(pg_metrics *metrics); /* says where it serves */
