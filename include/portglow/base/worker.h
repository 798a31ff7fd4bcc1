/* A background thread that sleeps until it has work, with the lock that guards what it shares. */
#pragma once

#include "portglow/base/base.h"

/* Does one piece of work and returns 0, to be called again at once; or returns how long to sleep unless
 * woken, which may be PG_FOREVER. It is entered and left with the lock held, and lets it go for anything
 * slow. */
typedef int64_t pg_worker_step(void *context);

/* Lives inside its owner, and must not move. */
typedef struct pg_worker {
    bool stopping; /* for a step to read, under the lock, and cut its work short; the rest is private */
    bool started, woken, busy;
    pg_worker_step *step;
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} pg_worker;

/* The thread starts at the first wake, with the priority and capabilities of the thread that wakes it. */
void pg_worker_init(pg_worker *worker, pg_worker_step *step, void *context);
/* Sets `stopping`, lets steps run until one asks to sleep, and frees the thread and the lock. */
void pg_worker_stop(pg_worker *worker);

void pg_worker_lock(pg_worker *worker);
void pg_worker_unlock(pg_worker *worker);

/* These three need the lock held. */
void pg_worker_wake(pg_worker *worker);
/* Until a step that began after the last wake has asked to sleep. */
void pg_worker_wait_idle(pg_worker *worker);
/* Until the next step ends or the next wake, or for no reason: call it in a loop on a condition. */
void pg_worker_wait(pg_worker *worker);
