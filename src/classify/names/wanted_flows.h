/* Which flows' segments may be wanted, in one small table that every client segment looks at. A flow is
 * watched, or it is announced: some thread has seen a packet of it that may begin an opening, and has yet to
 * read that. Only an announced flow's segments need wait for the thread. It counts by hash, so it may say yes
 * wrongly, but never no. Any thread. */
#pragma once

#include <stdatomic.h>

#include "portglow/base/base.h"

enum { PG_WANTED_SLOTS = 1 << 13 };

/* What each adds to its slot, which has far fewer watches than make an announcement. */
typedef enum pg_wanted_for { PG_WATCHED = 1, PG_ANNOUNCED = 1 << 10 } pg_wanted_for;

/* Start it zeroed. */
typedef struct pg_wanted_flows {
    _Atomic uint32_t slots[PG_WANTED_SLOTS];
    _Atomic uint32_t floods; /* batches with too much to announce, which stand for every flow */
} pg_wanted_flows;

static inline void pg_wanted_flows_add(pg_wanted_flows *wanted, uint64_t flow_hash, pg_wanted_for kind) {
    atomic_fetch_add_explicit(&wanted->slots[flow_hash % PG_WANTED_SLOTS], kind, memory_order_relaxed);
}

/* Whoever then finds a flow no longer announced also finds the watch that its packet led to. */
static inline void pg_wanted_flows_remove(pg_wanted_flows *wanted, uint64_t flow_hash, pg_wanted_for kind) {
    atomic_fetch_sub_explicit(&wanted->slots[flow_hash % PG_WANTED_SLOTS], kind, memory_order_release);
}

/* 0 for a flow that is neither, and PG_ANNOUNCED or more for one that is announced. */
static inline uint32_t pg_wanted_flows_get(const pg_wanted_flows *wanted, uint64_t flow_hash) {
    return atomic_load_explicit(&wanted->slots[flow_hash % PG_WANTED_SLOTS], memory_order_acquire);
}
