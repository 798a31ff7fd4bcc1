/* A few flags for each hash that was seen in the last two minutes, in 2 MiB. When it is crowded the oldest
 * give way, which at 40,000 hashes a second is after some six seconds. */
#pragma once

#include "portglow/base/base.h"

enum { PG_RECENT_SETS = 1 << 15, PG_RECENT_WAYS = 8, PG_RECENT_TICKS = 120 * (PG_SECOND / PG_TICK) };

/* One cache line. */
typedef struct pg_recent_set {
    uint32_t hashes[PG_RECENT_WAYS];
    uint16_t flags[PG_RECENT_WAYS], ticks[PG_RECENT_WAYS]; /* the low bits of when each was last entered */
} pg_recent_set;

/* Start it zeroed. */
typedef struct pg_recent_flags {
    pg_recent_set room[PG_RECENT_SETS + 1];
} pg_recent_flags;

static inline pg_recent_set *pg_recent_set_of(pg_recent_flags *self, uint32_t hash) {
    return (pg_recent_set *)((char *)self->room + -(uintptr_t)self->room % sizeof(pg_recent_set)) +
           hash % PG_RECENT_SETS;
}

/* PG_RECENT_WAYS where it is not there. */
static inline uint32_t pg_recent_way_of(const pg_recent_set *set, uint32_t hash) {
    uint32_t way = PG_RECENT_WAYS;
#pragma GCC unroll 8
    for (uint32_t at = 0; at < PG_RECENT_WAYS; at++)
        way = set->hashes[at] == hash ? at : way;
    return way;
}

static inline uint32_t pg_recent_flags_get(pg_recent_flags *self, uint32_t hash) {
    const pg_recent_set *const set = pg_recent_set_of(self, hash);
    const uint32_t way = pg_recent_way_of(set, hash);
    return way < PG_RECENT_WAYS ? set->flags[way] : 0;
}

/* Its flags, which are 0 if it is new or was last entered over `longest` ticks ago. The caller sets some. */
static inline uint16_t *pg_recent_flags_enter(pg_recent_flags *self, uint32_t hash, uint16_t tick,
                                              uint16_t longest) {
    pg_recent_set *const set = pg_recent_set_of(self, hash);
    const uint32_t found = pg_recent_way_of(set, hash);
    uint32_t oldest = 0; /* its age above its way */
#pragma GCC unroll 8
    for (uint32_t at = 0; at < PG_RECENT_WAYS; at++)
        oldest = PG_MAX(
            oldest, (set->flags[at] ? (uint16_t)(tick - set->ticks[at]) : 1u << 16) * PG_RECENT_WAYS + at);
    const uint32_t way = (found < PG_RECENT_WAYS ? found : oldest) % PG_RECENT_WAYS;
    const bool known = (found < PG_RECENT_WAYS) & ((uint16_t)(tick - set->ticks[way]) <= longest);
    set->flags[way] &= (uint16_t)-known;
    set->hashes[way] = hash;
    set->ticks[way] = tick;
    return &set->flags[way];
}
