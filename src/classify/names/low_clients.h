/* The TCP flows from a port below 1024 to one above that have lately sent a SYN. They are clients', though
 * the prefilter passes over them as servers'. It goes by hash, so it may say yes wrongly, but never no. Any
 * thread. */
#pragma once

#include <stdatomic.h>

#include "portglow/base/time_sum.h"

#define PG_LOW_CLIENT_SPAN (300 * PG_SECOND) /* after its SYN, for which a flow is read */

enum { PG_LOW_CLIENT_SLOTS = 1 << 14 };

/* Start it zeroed. Each number is the stamp at which some flows are no longer read, or 0. Relaxed order is
 * enough, since the sequencer's lock lies between a preview and the packets that follow it. */
typedef struct pg_low_clients {
    _Atomic int64_t all, slots[PG_LOW_CLIENT_SLOTS];
} pg_low_clients;

static inline void pg_low_clients_extend(_Atomic int64_t *until, int64_t to) {
    for (int64_t was = *until; was < to && !atomic_compare_exchange_weak(until, &was, to);)
        continue;
}

static inline void pg_low_clients_add(pg_low_clients *self, uint64_t flow_hash, int64_t stamp) {
    const int64_t until = pg_stamp_sum(PG_MAX(stamp, 0), PG_LOW_CLIENT_SPAN);
    pg_low_clients_extend(&self->slots[flow_hash % PG_LOW_CLIENT_SLOTS], until);
    pg_low_clients_extend(&self->all, until);
}

static inline bool pg_low_clients_any(const pg_low_clients *self, int64_t stamp) {
    return PG_MAX(stamp, 0) < atomic_load_explicit(&self->all, memory_order_relaxed);
}

static inline bool pg_low_clients_has(const pg_low_clients *self, uint64_t flow_hash, int64_t stamp) {
    return PG_MAX(stamp, 0) <
           atomic_load_explicit(&self->slots[flow_hash % PG_LOW_CLIENT_SLOTS], memory_order_relaxed);
}
