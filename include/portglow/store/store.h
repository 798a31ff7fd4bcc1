/* The models of a run and their lock: the present, and what is shown in its place after a reset or a rewind.
 * One thread writes, and so may read without the lock. Any thread may read with it. */
#pragma once

#include "portglow/store/snapshot.h"
#include "portglow/store/timeline.h"

typedef struct pg_store pg_store;

pg_store *pg_store_create(pg_model *present); /* takes it over */
void pg_store_destroy(pg_store *store);       /* accepts NULL */

/* The model at the moment shown, to be held briefly. A large delta may be counted in part, and while the
 * writer is at work top ports may be a few frames old. */
pg_model *pg_store_lock(pg_store *store);
/* The present, with every packet counted wholly or not at all: for reports and saved state. */
pg_model *pg_store_lock_present(pg_store *store);
void pg_store_unlock(pg_store *store);

/* The stamp of time 0, or 0 until it is known. Any thread. */
int64_t pg_store_reset_time(pg_store *store); /* 0 while there is none */
int64_t pg_store_origin(pg_store *store);

/* The rest are for the writer. They take the lock themselves. */
const pg_model *pg_store_present(const pg_store *store);
void pg_store_set_origin(pg_store *store, int64_t origin);

/* As the model's functions of these names. */
void pg_store_add(pg_store *store, int64_t tick, pg_delta delta);
void pg_store_add_totals(pg_store *store, pg_delta delta); /* but not to those since a reset */
void pg_store_add_ticks(pg_store *store, const pg_whole_tick *ticks, uint32_t count);
void pg_store_add_late(pg_store *store, const pg_late_counts *list, uint32_t count);
void pg_store_add_old(pg_store *store, const pg_late_counts *list, uint32_t count, int64_t counted_to,
                      pg_history_age age); /* not after a reset */
void pg_store_advance(pg_store *store, int64_t time);
void pg_store_restore(pg_store *store, const pg_snapshot *snapshot);
void pg_store_refill_timeline(pg_store *store, pg_timeline *timeline); /* with the ticks that are over */
/* Answers the top queries that readers have lately asked, which spares their frames the work. They get those
 * answers until the next call, so make one before leaving the store at rest. */
void pg_store_rank_ahead(pg_store *store);
void pg_store_rank_present_ahead(pg_store *store); /* the same for the present, while it is not shown */

/* A reset shows totals and history from the present moment on only. A change to it ends any rewind. */
void pg_store_set_reset(pg_store *store, bool reset);
int64_t pg_store_earliest_shown(const pg_store *store); /* that a rewind can reach without ending a reset */

/* A rewind shows the past, rebuilt from history. It starts at the present moment. */
void pg_store_set_rewound(pg_store *store, bool rewound);
bool pg_store_is_rewound(const pg_store *store);
/* Does a few milliseconds of the work of showing `time`, rounded down to a tick. True once that is done. */
bool pg_store_rewind_to(pg_store *store, int64_t time);
