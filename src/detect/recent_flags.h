/* A few flags for each hash that was seen in the last two minutes, in 2 MiB. Of over a quarter of a million,
 * the oldest give way. */
#pragma once

#include "portglow/base/simd.h"

enum {
    PG_RECENT_SET_BITS = 15,
    PG_RECENT_TICKS = 120 * (PG_SECOND / PG_TICK),
    PG_RECENT_SPARED = 10 /* ticks, within which an entry that is in use gets a second chance */
};

/* One cache line. */
typedef struct pg_recent_set {
    pg_lanes tags;
    uint16_t flags[PG_LANES], ticks[PG_LANES]; /* the low bits of when each was last entered */
    uint64_t next, unused;                     /* the way whose turn it is to be replaced */
} pg_recent_set;

/* Start it zeroed. */
typedef struct pg_recent_flags {
    pg_recent_set room[(1 << PG_RECENT_SET_BITS) + 1];
} pg_recent_flags;

static inline pg_recent_set *pg_recent_set_of(pg_recent_flags *self, uint32_t hash) {
    return (pg_recent_set *)((char *)self->room + -(uintptr_t)self->room % sizeof(pg_recent_set)) +
           hash % (1 << PG_RECENT_SET_BITS);
}

static inline int16_t pg_recent_tag(uint32_t hash) {
    return (int16_t)(hash >> PG_RECENT_SET_BITS);
}

/* A bit for each way that has the hash. */
static inline uint64_t pg_recent_ways_of(const pg_recent_set *set, uint32_t hash) {
    return pg_lanes_bits(set->tags == pg_recent_tag(hash));
}

static inline uint32_t pg_recent_flags_get(pg_recent_flags *self, uint32_t hash) {
    const pg_recent_set *const set = pg_recent_set_of(self, hash);
    const uint64_t ways = pg_recent_ways_of(set, hash);
    return ways ? set->flags[__builtin_ctzll(ways)] : 0;
}

/* Its flags, which are 0 if it is new or was last entered over `longest` ticks ago. Whether it is new cannot
 * be foretold, so that takes no branch. */
static inline uint16_t *pg_recent_flags_enter(pg_recent_flags *self, uint32_t hash, uint16_t tick,
                                              uint16_t longest) {
    pg_recent_set *const set = pg_recent_set_of(self, hash);
    const uint64_t ways = pg_recent_ways_of(set, hash), is_new = ways == 0;
    const uint64_t next =
        set->next + (is_new & ((uint16_t)(tick - set->ticks[set->next % PG_LANES]) < PG_RECENT_SPARED) &
                     (set->flags[set->next % PG_LANES] != 0));
    const uint32_t way = (uint32_t)__builtin_ctzll(ways | is_new << next % PG_LANES);
    set->next = next + is_new;
    set->flags[way] &= (uint16_t) - (!is_new & ((uint16_t)(tick - set->ticks[way]) <= longest));
    ((int16_t *)&set->tags)[way] = pg_recent_tag(hash);
    set->ticks[way] = tick;
    return &set->flags[way];
}
