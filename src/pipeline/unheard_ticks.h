/* The ticks that a listener has yet to hear of: all those ahead, and the stretches that seeks jumped over. */
#pragma once

#include "portglow/base/base.h"

enum { PG_MOST_RANGES = 64 /* stretches; the earliest is given up to make room */ };

typedef struct pg_ticks {
    int64_t first, end;
} pg_ticks;

typedef struct pg_unheard_ticks {
    uint32_t count;
    pg_ticks list[PG_MOST_RANGES + 1]; /* in order; the last has no end */
} pg_unheard_ticks;

pg_unheard_ticks pg_unheard_ticks_from(int64_t tick);
/* Takes out the first run of its ticks within `range`. False where there is none. */
bool pg_unheard_ticks_take(pg_unheard_ticks *set, pg_ticks range, pg_ticks *taken);
