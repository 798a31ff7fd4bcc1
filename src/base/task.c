#include "portglow/base/task.h"

static int64_t step(void *context) {
    pg_task *task = context;
    if (task->pending) {
        pg_worker_unlock(&task->worker);
        task->run(task->context);
        pg_worker_lock(&task->worker);
        task->pending = false;
    }
    return PG_FOREVER;
}

void pg_task_init(pg_task *task, void (*run)(void *context), void *context) {
    *task = (pg_task){.run = run, .context = context};
    pg_worker_init(&task->worker, step, task);
}

void pg_task_start(pg_task *task) {
    pg_worker_lock(&task->worker);
    task->started = task->pending = true;
    pg_worker_wake(&task->worker);
    pg_worker_unlock(&task->worker);
}

bool pg_task_collect(pg_task *task, bool wait) {
    if (!task->started)
        return false;
    pg_worker_lock(&task->worker);
    if (wait)
        pg_worker_wait_idle(&task->worker);
    task->started = task->pending;
    pg_worker_unlock(&task->worker);
    return !task->started;
}
