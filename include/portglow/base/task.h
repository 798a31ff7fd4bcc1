/* One function that a background thread runs on request, for one owner. From a start until the owner has
 * collected it, what the function works on is the thread's. */
#pragma once

#include "portglow/base/worker.h"

/* Lives inside its owner, and must not move. */
typedef struct pg_task {
    pg_worker worker; /* for pg_worker_stop */
    bool started;     /* and not yet collected; the owner may read it. The rest is private */
    bool pending;
    void (*run)(void *context);
    void *context;
} pg_task;

void pg_task_init(pg_task *task, void (*run)(void *context), void *context);
void pg_task_start(pg_task *task); /* only where it is not `started` */
/* True once for each start, when the function has returned. */
bool pg_task_collect(pg_task *task, bool wait);
