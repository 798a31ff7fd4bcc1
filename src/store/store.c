#include "portglow/store/store.h"

#include <stdlib.h>

#include "model_state.h"
#include "rewind.h"

struct pg_store {
    pg_ticket_lock lock;
    pg_ticket_lock changing; /* held through a change that takes the lock several times; taken before it */
    pg_model *present;
    pg_model *since_reset; /* an overlay, or NULL */
    pg_rewind *rewind;     /* NULL unless rewound */
    _Atomic int64_t origin, reset_time;
};

pg_store *pg_store_create(pg_model *present) {
    pg_store *store = pg_alloc(1, sizeof *store);
    store->lock = store->changing = PG_TICKET_LOCK_FREE;
    store->present = present;
    present->own_rollup.lock = &store->lock;
    return store;
}

void pg_store_destroy(pg_store *store) {
    if (!store)
        return;
    pg_rewind_destroy(store->rewind);
    pg_model_destroy(store->since_reset);
    pg_model_destroy(store->present);
    free(store);
}

/* What is shown unless rewound. */
static pg_model *front(const pg_store *store) {
    return store->since_reset ? store->since_reset : store->present;
}

static pg_model *shown(const pg_store *store) {
    return store->rewind ? pg_rewind_model(store->rewind) : front(store);
}

pg_model *pg_store_lock(pg_store *store) {
    pg_ticket_lock_take(&store->lock);
    return shown(store);
}

pg_model *pg_store_lock_present(pg_store *store) {
    pg_ticket_lock_take(&store->changing);
    pg_ticket_lock_take(&store->lock);
    pg_ticket_lock_release(&store->changing);
    return store->present;
}

void pg_store_unlock(pg_store *store) {
    pg_ticket_lock_release(&store->lock);
}

int64_t pg_store_origin(pg_store *store) {
    return atomic_load_explicit(&store->origin, memory_order_relaxed);
}

void pg_store_set_origin(pg_store *store, int64_t origin) {
    atomic_store_explicit(&store->origin, origin, memory_order_relaxed);
}

const pg_model *pg_store_present(const pg_store *store) {
    return store->present;
}

void pg_store_add(pg_store *store, int64_t tick, pg_delta delta) {
    pg_ticket_lock_take(&store->changing);
    pg_model_add(store->present, tick, delta);
    if (store->since_reset)
        pg_model_add(store->since_reset, tick, delta);
    pg_ticket_lock_release(&store->changing);
}

void pg_store_add_totals(pg_store *store, pg_delta delta) {
    pg_ticket_lock_take(&store->changing);
    pg_model_add_totals(store->present, delta);
    pg_ticket_lock_release(&store->changing);
}

void pg_store_add_ticks(pg_store *store, const pg_whole_tick *ticks, uint32_t count) {
    pg_ticket_lock_take(&store->changing);
    pg_model_add_ticks(store->present, ticks, count);
    if (store->since_reset)
        pg_model_add_ticks(store->since_reset, ticks, count);
    pg_ticket_lock_release(&store->changing);
}

void pg_store_add_late(pg_store *store, const pg_late_counts *list, uint32_t count) {
    pg_ticket_lock_take(&store->changing);
    pg_model_add_late(store->present, list, count);
    if (store->since_reset)
        pg_model_add_late(store->since_reset, list, count);
    pg_ticket_lock_release(&store->changing);
}

void pg_store_add_old(pg_store *store, const pg_late_counts *list, uint32_t count, int64_t counted_to,
                      pg_history_age age) {
    pg_ticket_lock_take(&store->changing);
    pg_model_add_old(store->present, list, count, counted_to, age);
    pg_ticket_lock_release(&store->changing);
}

void pg_store_advance(pg_store *store, int64_t time) {
    pg_ticket_lock_take(&store->changing);
    pg_model_advance(store->present, time);
    if (store->since_reset)
        pg_model_advance(store->since_reset, time);
    pg_ticket_lock_release(&store->changing);
}

void pg_store_restore(pg_store *store, const pg_snapshot *snapshot) {
    pg_store_set_reset(store, false);
    pg_ticket_lock_take(&store->lock);
    pg_snapshot_restore(snapshot, store->present);
    pg_ticket_lock_release(&store->lock);
}

/* The writer needs no lock to read finished buckets. */
void pg_store_refill_timeline(pg_store *store, pg_timeline *timeline) {
    pg_timeline_refill(timeline, store->present, store->present->time / PG_TICK * PG_TICK);
}

void pg_store_rank_ahead(pg_store *store) {
    pg_model_rank_ahead(shown(store), &store->lock);
}

void pg_store_rank_present_ahead(pg_store *store) {
    if (shown(store) != store->present)
        pg_model_rank_ahead(store->present, &store->lock);
}

void pg_store_set_reset(pg_store *store, bool reset) {
    if (!reset && !store->since_reset)
        return;
    pg_model *old = store->since_reset;
    pg_rewind *rewind = store->rewind;
    pg_model *overlay = reset ? pg_model_create_overlay(store->present, store->present->time) : NULL;
    if (overlay)
        overlay->own_rollup.lock = &store->lock;
    pg_ticket_lock_take(&store->lock);
    store->since_reset = overlay;
    store->reset_time = overlay ? overlay->counted_from : 0;
    store->rewind = NULL;
    pg_ticket_lock_release(&store->lock);
    pg_rewind_destroy(rewind);
    pg_model_destroy(old);
}

int64_t pg_store_reset_time(pg_store *store) {
    return store->reset_time;
}

int64_t pg_store_earliest_shown(const pg_store *store) {
    return pg_model_earliest(front(store));
}

void pg_store_set_rewound(pg_store *store, bool rewound) {
    pg_rewind *old = store->rewind;
    if (rewound == (old != NULL))
        return;
    pg_rewind *rewind = rewound ? pg_rewind_create(front(store)) : NULL;
    pg_ticket_lock_take(&store->lock);
    store->rewind = rewind;
    pg_ticket_lock_release(&store->lock);
    pg_rewind_destroy(old);
}

bool pg_store_is_rewound(const pg_store *store) {
    return store->rewind != NULL;
}

bool pg_store_rewind_to(pg_store *store, int64_t time) {
    pg_ticket_lock_take(&store->lock);
    const bool done = pg_rewind_move(store->rewind, time);
    pg_ticket_lock_release(&store->lock);
    return done;
}
