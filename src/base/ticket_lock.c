#include "portglow/base/ticket_lock.h"

void pg_ticket_lock_take(pg_ticket_lock *lock) {
    if (!lock)
        return;
    pthread_mutex_lock(&lock->mutex);
    for (const uint64_t ticket = lock->issued++; lock->served != ticket;)
        pthread_cond_wait(&lock->released, &lock->mutex);
    pthread_mutex_unlock(&lock->mutex);
}

void pg_ticket_lock_release(pg_ticket_lock *lock) {
    if (!lock)
        return;
    pthread_mutex_lock(&lock->mutex);
    if (++lock->served != lock->issued)
        pthread_cond_broadcast(&lock->released);
    pthread_mutex_unlock(&lock->mutex);
}
