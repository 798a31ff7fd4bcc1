/* Counts queues flat out, a thread each, with no regard to order: live capture, and files when only totals
 * are wanted. The threads never wait for whoever collects the counts. */
#pragma once

#include "portglow/pipeline/ordered_counter.h"

typedef struct pg_parallel_counter_desc {
    const pg_rx_queues *queues; /* borrowed */
    pg_backend_config backend;
    pg_batch_consumers consumers;
    /* For live queues only. A packet's time is start_time plus the steady clock's advance since the start. */
    pg_limits limits;
    int64_t start_time;
} pg_parallel_counter_desc;

typedef struct pg_parallel_counter pg_parallel_counter;

/* Returns NULL on failure. */
pg_parallel_counter *pg_parallel_counter_start(const pg_parallel_counter_desc *desc, pg_error *error);
/* Stops and joins the threads, and drops what was not collected. Accepts NULL. */
void pg_parallel_counter_destroy(pg_parallel_counter *pump);

/* Asks the threads to finish. Live queues first count what had already arrived. */
void pg_parallel_counter_stop(pg_parallel_counter *pump);

/* When the slowest live worker last came round its loop, by the steady clock. Idle queues come round too. */
int64_t pg_parallel_counter_pulse(pg_parallel_counter *pump);

/* Waits up to `wait` for the end, then gives the sink what was counted since the last call; live counts are
 * at most some 20 ms old. Returns PG_STEP_MORE, or END or FAILED with the last counts. One thread only. */
pg_step pg_parallel_counter_collect(pg_parallel_counter *pump, int64_t wait, pg_delta_consumer sink,
                                    pg_error *error);
