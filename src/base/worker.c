#include "portglow/base/worker.h"

static void *run(void *context) {
    pg_worker *worker = context;
    pg_worker_lock(worker);
    for (;;) {
        worker->woken = false;
        worker->busy = true;
        const int64_t pause = worker->step(worker->context);
        worker->busy = pause <= 0 || worker->woken;
        pthread_cond_broadcast(&worker->changed);
        if (worker->busy)
            continue;
        if (worker->stopping)
            break;
        const int64_t asleep_since = pg_now();
        for (int64_t left = pause; left > 0 && !worker->woken; left = pause - (pg_now() - asleep_since))
            pg_thread_wait(&worker->changed, &worker->lock, left);
    }
    pg_worker_unlock(worker);
    return NULL;
}

void pg_worker_init(pg_worker *worker, pg_worker_step *step, void *context) {
    *worker = (pg_worker){.step = step, .context = context};
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->changed, NULL);
}

void pg_worker_stop(pg_worker *worker) {
    pg_worker_lock(worker);
    worker->stopping = true;
    const bool started = worker->started;
    if (started)
        pg_worker_wake(worker);
    pg_worker_unlock(worker);
    if (started)
        pthread_join(worker->thread, NULL);
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->lock);
}

void pg_worker_lock(pg_worker *worker) {
    pthread_mutex_lock(&worker->lock);
}

void pg_worker_unlock(pg_worker *worker) {
    pthread_mutex_unlock(&worker->lock);
}

void pg_worker_wake(pg_worker *worker) {
    if (!worker->started)
        worker->thread = pg_thread_start(run, worker);
    worker->started = worker->woken = worker->busy = true;
    pthread_cond_broadcast(&worker->changed);
}

void pg_worker_wait_idle(pg_worker *worker) {
    while (worker->busy)
        pg_worker_wait(worker);
}

void pg_worker_wait(pg_worker *worker) {
    pthread_cond_wait(&worker->changed, &worker->lock);
}
