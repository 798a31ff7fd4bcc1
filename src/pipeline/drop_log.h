/* When a link dropped its packets. Ticks may end long after their time, so each looks its own drops up. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_drop_reading {
    int64_t time;
    uint64_t total; /* dropped by then */
} pg_drop_reading;

/* Start it zeroed, and free `readings`. */
typedef struct pg_drop_log {
    pg_drop_reading *readings; /* the first is the last that was taken */
    uint32_t first, count, room;
} pg_drop_log;

/* Neither the time nor the total may go back. */
void pg_drop_log_add(pg_drop_log *log, pg_drop_reading reading);
/* The drops before `time` that have not been taken yet. Those between two readings are spread evenly. */
uint64_t pg_drop_log_take(pg_drop_log *log, int64_t time);
