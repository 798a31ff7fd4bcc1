/* The ticks that watchers have yet to see: all those ahead, and the stretches that seeks jumped over. */
#pragma once

#include "portglow/base.h"

enum { PG_MOST_UNSEEN = 64 /* stretches; the earliest is given up to make room */ };

typedef struct pg_ticks {
    int64_t first, end;
} pg_ticks;

typedef struct pg_unseen {
    uint32_t count;
    pg_ticks list[PG_MOST_UNSEEN + 1]; /* in order; the last has no end */
} pg_unseen;

pg_unseen pg_unseen_from(int64_t tick);
/* Takes out the first run of unseen ticks within `range`. False where there is none. */
bool pg_unseen_take(pg_unseen *unseen, pg_ticks range, pg_ticks *taken);
