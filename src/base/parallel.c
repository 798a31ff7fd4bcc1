/* The shared threads start when first needed, and sleep between loops for as long as the program runs. */
#include "portglow/base/parallel.h"

#include <stdatomic.h>

enum { MOST_THREADS = 15, OTHER_CORES = 3 /* for the caller, the detector and the frames */ };

typedef struct loop {
    struct loop *next;
    void (*job)(void *context, uint32_t index);
    void *context;
    uint32_t count, started;
    atomic_uint finished; /* its caller also watches it without the lock */
} loop;

/* The last turns are watched for so long, since sleeping and waking would add much to them. */
#define SHORT_WAIT (PG_MILLISECOND / 5)

static _Atomic int32_t busy_cores;

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; /* guards the rest, and every loop */
static pthread_cond_t loop_added = PTHREAD_COND_INITIALIZER, loop_finished = PTHREAD_COND_INITIALIZER;
static loop *open_loops; /* those with a turn that has not been started */
static uint32_t threads, idle_threads;

/* Entered and left with the lock held. It first wakes so many threads, which then need not wait for that
 * lock. */
static void run_next(loop *self, uint32_t sleepers) {
    const uint32_t index = self->started++;
    for (loop **link = &open_loops; self->started == self->count && *link; link = &(*link)->next)
        if (*link == self) {
            *link = self->next;
            break;
        }
    pthread_mutex_unlock(&lock);
    for (; sleepers > 0; sleepers--)
        pthread_cond_signal(&loop_added);
    self->job(self->context, index);
    pthread_mutex_lock(&lock);
    if (++self->finished == self->count)
        pthread_cond_broadcast(&loop_finished);
}

static void *help(void *context) {
    pthread_mutex_lock(&lock);
    for (;;) {
        for (idle_threads++; !open_loops;)
            pthread_cond_wait(&loop_added, &lock);
        idle_threads--;
        run_next(open_loops, 0);
    }
    return context;
}

void pg_parallel_note_busy(bool busy) {
    atomic_fetch_add_explicit(&busy_cores, busy ? 1 : -1, memory_order_relaxed);
}

void pg_parallel_for(uint32_t count, bool worthwhile, void (*job)(void *context, uint32_t index),
                     void *context) {
    if (count < 2 || !worthwhile) {
        for (uint32_t index = 0; index < count; index++)
            job(context, index);
        return;
    }
    const uint32_t cores = pg_thread_cores(), most = PG_MIN(cores - 1, (uint32_t)MOST_THREADS);
    const int32_t free_cores =
        (int32_t)cores - OTHER_CORES - atomic_load_explicit(&busy_cores, memory_order_relaxed);
    const uint32_t helpers = PG_MIN(count - 1, (uint32_t)PG_MAX(free_cores, 1));
    pthread_mutex_lock(&lock);
    loop self = {.next = open_loops, .job = job, .context = context, .count = count};
    open_loops = &self;
    for (uint32_t helper = idle_threads; helper < helpers && threads < most; helper++, threads++)
        pthread_detach(pg_thread_start(help, NULL));
    run_next(&self, PG_MIN(helpers, idle_threads));
    while (self.started < count)
        run_next(&self, 0);
    if (free_cores > 0 && self.finished < count) {
        pthread_mutex_unlock(&lock);
        for (const int64_t until = pg_now() + SHORT_WAIT; self.finished < count && pg_now() < until;)
            PG_RELAX();
        pthread_mutex_lock(&lock);
    }
    while (self.finished < count)
        pthread_cond_wait(&loop_finished, &lock);
    pthread_mutex_unlock(&lock);
} // NOLINT(clang-analyzer-core.StackAddressEscape): the loop's last turn takes it off the list
