/* The flows in which some thread has seen a packet that may begin an opening, and has yet to read it. Only
 * their segments need to wait for that thread. It counts by hash, so it may say yes wrongly, but never no.
 * Any thread. */
#pragma once

#include <stdatomic.h>

#include "portglow/base/base.h"

enum { PG_ANNOUNCEMENT_SLOTS = 1 << 14 };

/* Start it zeroed. */
typedef struct pg_announcements {
    _Atomic uint32_t flows[PG_ANNOUNCEMENT_SLOTS];
    _Atomic uint32_t floods; /* batches with too many to tell, which stand for every flow */
} pg_announcements;

static inline _Atomic uint32_t *pg_announcements_of(pg_announcements *all, uint64_t flow_hash) {
    return &all->flows[flow_hash % PG_ANNOUNCEMENT_SLOTS];
}

/* Relaxed order is enough, since whatever numbers the batches lies between this and the later ones. */
static inline void pg_announce(_Atomic uint32_t *count) {
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* Whoever then finds nothing announced also finds the watches that the packet led to. */
static inline void pg_withdraw(_Atomic uint32_t *count) {
    atomic_fetch_sub_explicit(count, 1, memory_order_release);
}

static inline bool pg_is_announced(_Atomic uint32_t *count) {
    return atomic_load_explicit(count, memory_order_acquire) != 0;
}
