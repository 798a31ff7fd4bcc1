/* A wall's side: reads the probes' messages on a thread of its own, and lets the store's writer add each
 * count once, at its own time. Times are the model's. See docs/probes.md. */
#pragma once

#include "portglow/detect/detector.h"
#include "portglow/query/probe_counts.h"
#include "portglow/remote/broker.h"
#include "portglow/store/store.h"

/* All borrowed until the wall is destroyed. */
typedef struct pg_wall_desc {
    pg_broker *broker; /* NULL where the caller brings the messages */
    pg_link_table *links;
    pg_detector *detector; /* takes the probes' alerts; or NULL */
    const pg_rules *rules;
    bool with_hosts;         /* otherwise addresses and names are dropped as they come */
    pg_probe_counts *recent; /* for selections; or NULL */
    /* Optional. Hears of what is added to a past tick, which no tick listener does. */
    void (*on_late)(void *context, pg_delta delta);
    void *context;
} pg_wall_desc;

typedef struct pg_wall pg_wall;

pg_wall *pg_wall_create(const pg_wall_desc *desc);
void pg_wall_destroy(pg_wall *self); /* accepts NULL; after the player */

/* These are for the store's writer. The wall begins at `time`, which ends the gap that began at `stopped`. */
void pg_wall_start(pg_wall *self, int64_t stopped, int64_t time, int64_t origin);
void pg_wall_set_present(pg_wall *self, int64_t time, int64_t origin); /* which the store's time trails */
/* Whether every probe has had its chance to tell of the time up to then. */
bool pg_wall_has_all_before(pg_wall *self, int64_t time);
/* False too once the broker fails, or the reader waits for room. */
bool pg_wall_is_reading_up_to(pg_wall *self, int64_t time);

typedef struct pg_wall_added {
    uint64_t packets;
    bool changed_past;
    bool more; /* is ready */
} pg_wall_added;

/* Adds what has come for the past, a few milliseconds' worth. With `ends_tick`, also all for the store's
 * present tick. */
pg_wall_added pg_wall_add_to(pg_wall *self, pg_store *store, bool ends_tick);

/* After the last of those. Fails if more than the stream's last few seconds are uncounted. */
bool pg_wall_check_complete(pg_wall *self, pg_error *error);

/* The reading thread's work, for one message. */
void pg_wall_receive(pg_wall *self, const pg_delivery *delivery);

/* Adds the probes to the status of the run's own input. Any thread. */
void pg_wall_describe(pg_wall *self, pg_source_status *status);

/* For the state file: what has been counted of each probe, and where to read on. It must be written while
 * held, with the model as it is then. */
void pg_wall_hold(void *wall, bool held);
void pg_wall_serialize(void *wall, pg_serial *serial);
void pg_wall_reset(void *wall);
