/* The window's questions. One thread answers them and frees the old ones; another builds the index. */
#include "portglow/search/search_job.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "portglow/base/worker.h"
#include "search.h"
#include "whole_capture.h"

enum { NICER_BY = 5 };

typedef struct question question;
struct question {
    pg_search_job *search_job;
    pg_patterns *patterns;
    pg_search *search;
    atomic_bool withdrawn;
    atomic_int_least64_t reached; /* the time up to which the capture has been read */
    int64_t asked_at;

    /* Under the search job's lock. */
    pg_search_job_status status;
    uint32_t users; /* lanes that are searching for it just now */
    question *next; /* among the withdrawn */
};

typedef enum index_state { INDEX_UNWANTED, INDEX_BUILDING, INDEX_READY, INDEX_IMPOSSIBLE } index_state;

struct pg_search_job {
    pg_search_job_desc desc;
    pg_player *player; /* NULL until the first question */
    atomic_bool ending;
    pthread_t builder;
    bool has_builder;
    pg_capture_index indexed; /* the builder's until it is ready, and then the answerer's */
    bool gave_way;            /* only the answerer uses it */

    pg_worker worker; /* its lock guards the rest */
    question *standing, *withdrawn;
    index_state index_state;
};

static void destroy_question(question *asked) {
    pg_search_destroy(asked->search);
    pg_patterns_destroy(asked->patterns);
    free(asked);
}

/* Leaves the processor to capture and drawing first. Threads that this one starts inherit that. */
static void give_way(void) {
    const id_t thread = (id_t)gettid();
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + NICER_BY);
}

static void *build_index(void *context) {
    pg_search_job *search_job = context;
    const bool built = pg_capture_index_build(&search_job->indexed, search_job->player, &search_job->desc,
                                              &search_job->ending);
    pg_worker_lock(&search_job->worker);
    search_job->index_state = built ? INDEX_READY : INDEX_IMPOSSIBLE;
    pg_worker_wake(&search_job->worker);
    pg_worker_unlock(&search_job->worker);
    return NULL;
}

static void want_index(pg_search_job *search_job) {
    if (atomic_load(&search_job->ending) || search_job->index_state != INDEX_UNWANTED ||
        search_job->desc.engine == PG_ENGINE_SCAN)
        return;
    search_job->index_state = INDEX_BUILDING;
    search_job->builder = pg_thread_start(build_index, search_job);
    search_job->has_builder = true;
}

static bool see_capture(void *context, uint32_t lane, const pg_batch *batch, pg_error *error) {
    question *asked = context;
    if (atomic_load(&asked->withdrawn))
        return pg_fail(error, "the search was called off");
    atomic_store(&asked->reached, batch->times[batch->count - 1]);
    return pg_search_worker_see(asked->search, lane, batch, error);
}

static bool scan_capture(question *asked, pg_error *error) {
    pg_error later;
    const bool read =
        pg_capture_read(asked->search_job->player, (pg_batch_consumer){asked, see_capture, NULL}, error);
    return pg_search_worker_flush(asked->search, 0, read ? error : &later) && read;
}

static void conclude(question *asked, const pg_error *fault) {
    asked->status.state = fault ? PG_SEARCH_JOB_FAILED : PG_SEARCH_JOB_DONE;
    asked->status.took = pg_now() - asked->asked_at;
    if (fault)
        snprintf(asked->status.fault, sizeof asked->status.fault, "%.255s", fault->text);
}

/* With the lock held, which it lets go meanwhile. */
static void answer(pg_search_job *search_job, question *asked) {
    const bool by_index = search_job->index_state == INDEX_READY;
    pg_error error;
    pg_worker_unlock(&search_job->worker);
    const bool ok = by_index ? pg_search_use_index(asked->search, search_job->indexed.index,
                                                   &search_job->indexed.chunk, &asked->withdrawn, &error)
                             : scan_capture(asked, &error);
    pg_worker_lock(&search_job->worker);
    conclude(asked, ok ? NULL : &error);
    /* Scanning answers the first question sooner than indexing could; the index is for the next. */
    if (ok)
        want_index(search_job);
}

static question *take_unused(pg_search_job *search_job) {
    question **link = &search_job->withdrawn;
    while (*link && (*link)->users > 0)
        link = &(*link)->next;
    question *unused = *link;
    if (unused)
        *link = unused->next;
    return unused;
}

static int64_t step(void *context) {
    pg_search_job *search_job = context;
    if (!search_job->gave_way)
        give_way();
    search_job->gave_way = true;
    const bool due = search_job->standing && search_job->standing->status.state == PG_SEARCH_JOB_SEARCHING;
    const bool needs_index = search_job->desc.engine == PG_ENGINE_INDEX;
    if (due && needs_index)
        want_index(search_job);
    question *unused = take_unused(search_job);
    if (unused) {
        pg_worker_unlock(&search_job->worker);
        destroy_question(unused);
        pg_worker_lock(&search_job->worker);
    } else if (due && !(needs_index && search_job->index_state == INDEX_BUILDING)) {
        answer(search_job, search_job->standing);
    } else {
        return PG_FOREVER;
    }
    return 0;
}

/* Flushes where there is no batch. A fault ends the question, never the capture. */
static bool follow(void *context, uint32_t lane, const pg_batch *batch, pg_error *error) {
    pg_search_job *search_job = context;
    pg_worker_lock(&search_job->worker);
    question *asked = search_job->standing && search_job->standing->status.state == PG_SEARCH_JOB_FOLLOWING
                          ? search_job->standing
                          : NULL;
    if (asked)
        asked->users++;
    pg_worker_unlock(&search_job->worker);
    if (!asked)
        return true;
    const bool ok = batch ? pg_search_worker_see(asked->search, lane, batch, error)
                          : pg_search_worker_flush(asked->search, lane, error);
    pg_worker_lock(&search_job->worker);
    if (!ok)
        conclude(asked, error);
    if (--asked->users == 0 && asked != search_job->standing)
        pg_worker_wake(&search_job->worker);
    pg_worker_unlock(&search_job->worker);
    return true;
}

static bool flush(void *context, uint32_t lane, pg_error *error) {
    return follow(context, lane, NULL, error);
}

pg_batch_consumer pg_search_job_consumer(pg_search_job *search_job) {
    return (pg_batch_consumer){search_job, follow, flush};
}

static void replace_question(pg_search_job *search_job, question *asked) {
    pg_worker_lock(&search_job->worker);
    if (search_job->standing) {
        atomic_store(&search_job->standing->withdrawn, true);
        search_job->standing->next = search_job->withdrawn;
        search_job->withdrawn = search_job->standing;
    }
    search_job->standing = asked;
    if (search_job->standing || search_job->withdrawn)
        pg_worker_wake(&search_job->worker);
    pg_worker_unlock(&search_job->worker);
}

pg_search_job *pg_search_job_create(const pg_search_job_desc *desc) {
    pg_search_job *search_job = pg_alloc(1, sizeof *search_job);
    search_job->desc = *desc;
    pg_worker_init(&search_job->worker, step, search_job);
    return search_job;
}

void pg_search_job_destroy(pg_search_job *search_job) {
    if (!search_job)
        return;
    atomic_store(&search_job->ending, true);
    replace_question(search_job, NULL);
    /* First, since it wakes the worker. None starts once `ending` is set and the lock has been taken. */
    if (search_job->has_builder)
        pthread_join(search_job->builder, NULL);
    pg_worker_stop(&search_job->worker);
    pg_capture_index_destroy(&search_job->indexed);
    free(search_job);
}

bool pg_search_job_ask(pg_search_job *search_job, pg_player *player, const pg_patterns_desc *desc,
                       pg_error *error) {
    if (!search_job->player)
        search_job->player = player;
    question *asked = pg_alloc(1, sizeof *asked);
    asked->search_job = search_job;
    asked->asked_at = pg_now();
    asked->patterns = pg_patterns_create(desc, error);
    if (asked->patterns)
        asked->search = pg_search_create(
            &(pg_search_desc){asked->patterns, search_job->desc.backend, .engine = PG_ENGINE_SCAN}, error);
    if (!asked->search) {
        destroy_question(asked);
        return false;
    }
    const pg_source_kind kind = pg_player_describe(player).kind;
    asked->status.state =
        kind == PG_SOURCE_FILE || kind == PG_SOURCE_DEMO ? PG_SEARCH_JOB_SEARCHING : PG_SEARCH_JOB_FOLLOWING;
    replace_question(search_job, asked);
    return true;
}

void pg_search_job_cancel(pg_search_job *search_job) {
    replace_question(search_job, NULL);
}

void pg_search_job_settle(pg_search_job *search_job) {
    pg_worker_lock(&search_job->worker);
    while (search_job->index_state == INDEX_BUILDING ||
           (search_job->standing && search_job->standing->status.state == PG_SEARCH_JOB_SEARCHING))
        pg_worker_wait(&search_job->worker);
    pg_worker_unlock(&search_job->worker);
}

pg_search_job_status pg_search_job_describe(pg_search_job *search_job) {
    pg_worker_lock(&search_job->worker);
    const question *asked = search_job->standing;
    pg_search_job_status status = asked ? asked->status : (pg_search_job_status){.state = PG_SEARCH_JOB_IDLE};
    status.index_ready = search_job->index_state == INDEX_READY;
    pg_worker_unlock(&search_job->worker);
    status.progress = status.state == PG_SEARCH_JOB_DONE;
    if (asked && status.state == PG_SEARCH_JOB_SEARCHING) {
        const double place = pg_player_place_of(search_job->player, atomic_load(&asked->reached));
        status.progress = PG_CLAMP(place, 0.0, 1.0);
    }
    return status;
}

pg_search *pg_search_job_search(pg_search_job *search_job) {
    return search_job->standing ? search_job->standing->search : NULL;
}
