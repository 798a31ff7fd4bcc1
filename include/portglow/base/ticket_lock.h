/* A lock that is granted in the order of asking, so that a thread which takes it all the time starves no
 * other. Waiters sleep. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_ticket_lock {
    pthread_mutex_t mutex;
    pthread_cond_t released;
    uint64_t issued, served;
} pg_ticket_lock;

#define PG_TICKET_LOCK_FREE ((pg_ticket_lock){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0})

/* Both accept NULL, for data that only one thread uses. */
void pg_ticket_lock_take(pg_ticket_lock *lock);
void pg_ticket_lock_release(pg_ticket_lock *lock);
