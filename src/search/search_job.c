/* The searches that the window requests. A worker runs them and frees the old ones; another thread builds the
 * index. */
#include "portglow/search/search_job.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "portglow/base/worker.h"
#include "portglow/capture/live.h"
#include "search.h"
#include "whole_capture.h"

enum { NICER_BY = 5 };

typedef struct request request;
struct request {
    pg_search_job *job;
    pg_patterns *patterns;
    pg_search *search;
    atomic_bool cancelled;
    atomic_int_least64_t reached; /* the time up to which the capture has been read */
    int64_t started;

    /* Under the search job's lock. */
    pg_search_job_status status;
    uint32_t users; /* capture threads that are searching for it just now */
    request *next;  /* among the cancelled */
};

typedef enum index_state { INDEX_UNWANTED, INDEX_BUILDING, INDEX_READY, INDEX_IMPOSSIBLE } index_state;

struct pg_search_job {
    pg_search_job_desc desc;
    pg_recording *recording; /* NULL until the first request */
    atomic_bool ending;
    pthread_t builder;
    bool has_builder;
    pg_capture_index indexed; /* the builder's until it is ready, and then the worker's */
    bool priority_lowered;    /* only the worker uses it */

    pg_worker worker; /* its lock guards the rest */
    request *current, *cancelled;
    index_state index_state;
};

static void destroy_request(request *it) {
    pg_search_destroy(it->search);
    pg_patterns_destroy(it->patterns);
    free(it);
}

/* Leaves the processor to capture and drawing first. Threads that this one starts inherit that. */
static void lower_priority(void) {
    const id_t thread = (id_t)gettid();
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + NICER_BY);
}

static void *build_index(void *context) {
    pg_search_job *job = context;
    const bool built = pg_capture_index_build(&job->indexed, job->recording, &job->desc, &job->ending);
    pg_worker_lock(&job->worker);
    job->index_state = built ? INDEX_READY : INDEX_IMPOSSIBLE;
    pg_worker_wake(&job->worker);
    pg_worker_unlock(&job->worker);
    return NULL;
}

static void want_index(pg_search_job *job) {
    if (atomic_load(&job->ending) || job->index_state != INDEX_UNWANTED || job->desc.engine == PG_ENGINE_SCAN)
        return;
    job->index_state = INDEX_BUILDING;
    job->builder = pg_thread_start(build_index, job);
    job->has_builder = true;
}

static bool consume_capture(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    request *it = context;
    if (atomic_load(&it->cancelled))
        return pg_fail(error, "the search was called off");
    atomic_store(&it->reached, batch->times[batch->count - 1]);
    return pg_search_worker_consume(it->search, worker, batch, error);
}

static bool scan_capture(request *it, pg_error *error) {
    pg_error later;
    const bool read = pg_capture_read(it->job->recording,
                                      (pg_batch_consumer){.context = it, .consume = consume_capture}, error);
    return pg_search_worker_flush(it->search, 0, read ? error : &later) && read;
}

static void finish(request *it, const pg_error *fault) {
    it->status.state = fault ? PG_SEARCH_JOB_FAILED : PG_SEARCH_JOB_DONE;
    it->status.took = pg_now() - it->started;
    if (fault)
        snprintf(it->status.fault, sizeof it->status.fault, "%.255s", fault->text);
}

/* With the lock held, which it lets go meanwhile. */
static void run_request(pg_search_job *job, request *it) {
    const bool by_index = job->index_state == INDEX_READY;
    pg_error error;
    pg_worker_unlock(&job->worker);
    const bool ok = by_index ? pg_search_use_index(it->search, job->indexed.index, &job->indexed.gathered,
                                                   &it->cancelled, &error)
                             : scan_capture(it, &error);
    pg_worker_lock(&job->worker);
    finish(it, ok ? NULL : &error);
    /* Scanning serves the first request sooner than indexing could; the index is for the next. */
    if (ok)
        want_index(job);
}

static request *take_unused(pg_search_job *job) {
    request **link = &job->cancelled;
    while (*link && (*link)->users > 0)
        link = &(*link)->next;
    request *unused = *link;
    if (unused)
        *link = unused->next;
    return unused;
}

static int64_t step(void *context) {
    pg_search_job *job = context;
    if (!job->priority_lowered)
        lower_priority();
    job->priority_lowered = true;
    const bool due = job->current && job->current->status.state == PG_SEARCH_JOB_SEARCHING;
    const bool needs_index = job->desc.engine == PG_ENGINE_INDEX;
    if (due && needs_index)
        want_index(job);
    request *unused = take_unused(job);
    if (unused) {
        pg_worker_unlock(&job->worker);
        destroy_request(unused);
        pg_worker_lock(&job->worker);
    } else if (due && !(needs_index && job->index_state == INDEX_BUILDING)) {
        run_request(job, job->current);
    } else {
        return PG_FOREVER;
    }
    return 0;
}

/* Flushes where there is no batch. A fault ends the request, never the capture. */
static bool follow(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    pg_search_job *job = context;
    if (batch && batch->headers_only) /* read before the search began */
        return true;
    pg_worker_lock(&job->worker);
    request *it = job->current && job->current->status.state == PG_SEARCH_JOB_FOLLOWING ? job->current : NULL;
    if (it)
        it->users++;
    pg_worker_unlock(&job->worker);
    if (!it)
        return true;
    const bool ok = batch ? pg_search_worker_consume(it->search, worker, batch, error)
                          : pg_search_worker_flush(it->search, worker, error);
    pg_worker_lock(&job->worker);
    if (!ok)
        finish(it, error);
    if (--it->users == 0 && it != job->current)
        pg_worker_wake(&job->worker);
    pg_worker_unlock(&job->worker);
    return true;
}

static bool flush(void *context, uint32_t worker, pg_error *error) {
    return follow(context, worker, NULL, error);
}

pg_batch_consumer pg_search_job_consumer(pg_search_job *job) {
    return (pg_batch_consumer){.context = job, .consume = follow, .flush = flush};
}

static void replace_request(pg_search_job *job, request *it) {
    if (job->desc.live)
        pg_live_want_payloads(job->desc.live, it != NULL);
    pg_worker_lock(&job->worker);
    if (job->current) {
        atomic_store(&job->current->cancelled, true);
        job->current->next = job->cancelled;
        job->cancelled = job->current;
    }
    job->current = it;
    if (job->current || job->cancelled)
        pg_worker_wake(&job->worker);
    pg_worker_unlock(&job->worker);
}

pg_search_job *pg_search_job_create(const pg_search_job_desc *desc) {
    pg_search_job *job = pg_alloc(1, sizeof *job);
    job->desc = *desc;
    pg_worker_init(&job->worker, step, job);
    return job;
}

void pg_search_job_destroy(pg_search_job *job) {
    if (!job)
        return;
    atomic_store(&job->ending, true);
    replace_request(job, NULL);
    /* First, since it wakes the worker. None starts once `ending` is set and the lock has been taken. */
    if (job->has_builder)
        pthread_join(job->builder, NULL);
    pg_worker_stop(&job->worker);
    pg_capture_index_destroy(&job->indexed);
    free(job);
}

bool pg_search_job_start(pg_search_job *job, pg_recording *recording, const pg_patterns_desc *desc,
                         pg_error *error) {
    if (!job->recording)
        job->recording = recording;
    request *it = pg_alloc(1, sizeof *it);
    it->job = job;
    it->started = pg_now();
    it->patterns = pg_patterns_create(desc, error);
    if (it->patterns)
        it->search = pg_search_create(&(pg_search_desc){it->patterns, job->desc.backend, PG_ENGINE_SCAN,
                                                        .matching = job->desc.matching},
                                      error);
    if (!it->search) {
        destroy_request(it);
        return false;
    }
    it->status.state =
        pg_recording_can_read_again(recording) ? PG_SEARCH_JOB_SEARCHING : PG_SEARCH_JOB_FOLLOWING;
    replace_request(job, it);
    return true;
}

void pg_search_job_cancel(pg_search_job *job) {
    replace_request(job, NULL);
}

void pg_search_job_wait_idle(pg_search_job *job) {
    pg_worker_lock(&job->worker);
    while (job->index_state == INDEX_BUILDING ||
           (job->current && job->current->status.state == PG_SEARCH_JOB_SEARCHING))
        pg_worker_wait(&job->worker);
    pg_worker_unlock(&job->worker);
}

pg_search_job_status pg_search_job_describe(pg_search_job *job) {
    pg_worker_lock(&job->worker);
    const request *it = job->current;
    pg_search_job_status status = it ? it->status : (pg_search_job_status){.state = PG_SEARCH_JOB_IDLE};
    status.index_ready = job->index_state == INDEX_READY;
    pg_worker_unlock(&job->worker);
    status.progress = status.state == PG_SEARCH_JOB_DONE;
    if (it && status.state == PG_SEARCH_JOB_SEARCHING) {
        const double place =
            (double)atomic_load(&it->reached) / (double)(pg_recording_playhead(job->recording).length + 1);
        status.progress = PG_CLAMP(place, 0.0, 1.0);
    }
    return status;
}

pg_search *pg_search_job_search(pg_search_job *job) {
    return job->current ? job->current->search : NULL;
}
