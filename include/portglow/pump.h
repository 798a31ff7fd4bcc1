/* Counts lanes flat out, a thread each, with no regard to order: live capture, and files when only totals
 * are wanted. The threads never wait for whoever collects the counts. */
#pragma once

#include "portglow/feed.h"

typedef struct pg_pump_desc {
    const pg_lanes *lanes; /* borrowed */
    pg_backend backend;
    pg_taps taps;
    /* For live lanes only. A packet's time is start_time plus the steady clock's advance since the start. */
    pg_limits limits;
    int64_t start_time;
} pg_pump_desc;

typedef struct pg_pump pg_pump;

/* Returns NULL on failure. */
pg_pump *pg_pump_start(const pg_pump_desc *desc, pg_error *error);
/* Stops and joins the threads, and drops what was not collected. Accepts NULL. */
void pg_pump_destroy(pg_pump *pump);

/* Asks the threads to finish. Live lanes first count what had already arrived. */
void pg_pump_stop(pg_pump *pump);

/* When the slowest live lane last came round its loop, by the steady clock. Idle lanes come round too. */
int64_t pg_pump_pulse(pg_pump *pump);

/* Waits up to `wait` for the end, then gives the sink what was counted since the last call; live counts are
 * at most some 20 ms old. Returns PG_STEP_MORE, or END or FAILED with the last counts. One thread only. */
pg_step pg_pump_collect(pg_pump *pump, int64_t wait, pg_sink sink, pg_error *error);
