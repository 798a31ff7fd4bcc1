/* The window's questions. One thread answers them and frees the old ones; another builds the index. */
#include "portglow/finder.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "search.h"
#include "whole_capture.h"

enum { NICER_BY = 5 };

typedef struct question question;
struct question {
    pg_finder *finder;
    pg_patterns *patterns;
    pg_search *search;
    atomic_bool withdrawn;
    atomic_int_least64_t reached; /* the time up to which the capture has been read */
    int64_t asked_at;

    /* Under the finder's lock. */
    pg_finder_status status;
    uint32_t users; /* lanes that are searching for it just now */
    question *next; /* among the withdrawn */
};

typedef enum index_state { INDEX_UNWANTED, INDEX_BUILDING, INDEX_READY, INDEX_IMPOSSIBLE } index_state;

struct pg_finder {
    pg_finder_desc desc;
    pg_player *player; /* NULL until the first question, which starts the answerer */
    atomic_bool ending;
    pthread_t answerer, builder;
    bool has_builder;
    pg_capture_index indexed; /* the builder's until it is ready, and then the answerer's */

    pthread_mutex_t lock;
    pthread_cond_t changed;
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
    pg_finder *finder = context;
    const bool built =
        pg_capture_index_build(&finder->indexed, finder->player, &finder->desc, &finder->ending);
    pthread_mutex_lock(&finder->lock);
    finder->index_state = built ? INDEX_READY : INDEX_IMPOSSIBLE;
    pthread_cond_broadcast(&finder->changed);
    pthread_mutex_unlock(&finder->lock);
    return NULL;
}

static void want_index(pg_finder *finder) {
    if (finder->index_state != INDEX_UNWANTED || finder->desc.engine == PG_ENGINE_SCAN)
        return;
    finder->index_state = INDEX_BUILDING;
    finder->builder = pg_thread_start(build_index, finder);
    finder->has_builder = true;
}

static bool see_capture(void *context, uint32_t lane, const pg_batch *batch, pg_error *error) {
    question *asked = context;
    if (atomic_load(&asked->withdrawn))
        return pg_fail(error, "the search was called off");
    atomic_store(&asked->reached, batch->times[batch->count - 1]);
    return pg_search_lane_see(asked->search, lane, batch, error);
}

static bool scan_capture(question *asked, pg_error *error) {
    pg_error later;
    const bool read = pg_capture_read(asked->finder->player, (pg_tap){asked, see_capture, NULL}, error);
    return pg_search_lane_flush(asked->search, 0, read ? error : &later) && read;
}

static void conclude(question *asked, const pg_error *fault) {
    asked->status.state = fault ? PG_FINDER_FAILED : PG_FINDER_DONE;
    asked->status.took = pg_now() - asked->asked_at;
    if (fault)
        snprintf(asked->status.fault, sizeof asked->status.fault, "%.255s", fault->text);
}

/* With the lock held, which it lets go meanwhile. */
static void answer(pg_finder *finder, question *asked) {
    const bool by_index = finder->index_state == INDEX_READY;
    pg_error error;
    pthread_mutex_unlock(&finder->lock);
    const bool ok = by_index ? pg_search_use_index(asked->search, finder->indexed.index,
                                                   &finder->indexed.chunk, &asked->withdrawn, &error)
                             : scan_capture(asked, &error);
    pthread_mutex_lock(&finder->lock);
    conclude(asked, ok ? NULL : &error);
    /* Scanning answers the first question sooner than indexing could; the index is for the next. */
    if (ok)
        want_index(finder);
    pthread_cond_broadcast(&finder->changed);
}

static question *take_unused(pg_finder *finder) {
    question **link = &finder->withdrawn;
    while (*link && (*link)->users > 0)
        link = &(*link)->next;
    question *unused = *link;
    if (unused)
        *link = unused->next;
    return unused;
}

static void *answer_questions(void *context) {
    pg_finder *finder = context;
    give_way();
    pthread_mutex_lock(&finder->lock);
    while (!atomic_load(&finder->ending)) {
        const bool due = finder->standing && finder->standing->status.state == PG_FINDER_SEARCHING;
        const bool needs_index = finder->desc.engine == PG_ENGINE_INDEX;
        if (due && needs_index)
            want_index(finder);
        question *unused = take_unused(finder);
        if (unused) {
            pthread_mutex_unlock(&finder->lock);
            destroy_question(unused);
            pthread_mutex_lock(&finder->lock);
        } else if (due && !(needs_index && finder->index_state == INDEX_BUILDING)) {
            answer(finder, finder->standing);
        } else {
            pthread_cond_wait(&finder->changed, &finder->lock);
        }
    }
    pthread_mutex_unlock(&finder->lock);
    return NULL;
}

/* Flushes where there is no batch. A fault ends the question, never the capture. */
static bool follow(void *context, uint32_t lane, const pg_batch *batch, pg_error *error) {
    pg_finder *finder = context;
    pthread_mutex_lock(&finder->lock);
    question *asked =
        finder->standing && finder->standing->status.state == PG_FINDER_FOLLOWING ? finder->standing : NULL;
    if (asked)
        asked->users++;
    pthread_mutex_unlock(&finder->lock);
    if (!asked)
        return true;
    const bool ok = batch ? pg_search_lane_see(asked->search, lane, batch, error)
                          : pg_search_lane_flush(asked->search, lane, error);
    pthread_mutex_lock(&finder->lock);
    if (!ok)
        conclude(asked, error);
    if (--asked->users == 0 && asked != finder->standing)
        pthread_cond_broadcast(&finder->changed);
    pthread_mutex_unlock(&finder->lock);
    return true;
}

static bool flush(void *context, uint32_t lane, pg_error *error) {
    return follow(context, lane, NULL, error);
}

pg_tap pg_finder_tap(pg_finder *finder) {
    return (pg_tap){finder, follow, flush};
}

static void replace_question(pg_finder *finder, question *asked) {
    pthread_mutex_lock(&finder->lock);
    if (finder->standing) {
        atomic_store(&finder->standing->withdrawn, true);
        finder->standing->next = finder->withdrawn;
        finder->withdrawn = finder->standing;
    }
    finder->standing = asked;
    pthread_cond_broadcast(&finder->changed);
    pthread_mutex_unlock(&finder->lock);
}

pg_finder *pg_finder_create(const pg_finder_desc *desc) {
    pg_finder *finder = pg_alloc(1, sizeof *finder);
    finder->desc = *desc;
    pthread_mutex_init(&finder->lock, NULL);
    pthread_cond_init(&finder->changed, NULL);
    return finder;
}

void pg_finder_destroy(pg_finder *finder) {
    if (!finder)
        return;
    atomic_store(&finder->ending, true);
    replace_question(finder, NULL);
    if (finder->player)
        pthread_join(finder->answerer, NULL);
    if (finder->has_builder)
        pthread_join(finder->builder, NULL);
    for (question *unused; (unused = take_unused(finder));)
        destroy_question(unused);
    pg_capture_index_destroy(&finder->indexed);
    pthread_cond_destroy(&finder->changed);
    pthread_mutex_destroy(&finder->lock);
    free(finder);
}

bool pg_finder_ask(pg_finder *finder, pg_player *player, const pg_patterns_desc *desc, pg_error *error) {
    if (!finder->player) {
        finder->player = player;
        finder->answerer = pg_thread_start(answer_questions, finder);
    }
    question *asked = pg_alloc(1, sizeof *asked);
    asked->finder = finder;
    asked->asked_at = pg_now();
    asked->patterns = pg_patterns_create(desc, error);
    if (asked->patterns)
        asked->search = pg_search_create(
            &(pg_search_desc){asked->patterns, finder->desc.backend, .engine = PG_ENGINE_SCAN}, error);
    if (!asked->search) {
        destroy_question(asked);
        return false;
    }
    const pg_source_kind kind = pg_player_describe(player).kind;
    asked->status.state =
        kind == PG_SOURCE_FILE || kind == PG_SOURCE_DEMO ? PG_FINDER_SEARCHING : PG_FINDER_FOLLOWING;
    replace_question(finder, asked);
    return true;
}

void pg_finder_cancel(pg_finder *finder) {
    replace_question(finder, NULL);
}

void pg_finder_settle(pg_finder *finder) {
    pthread_mutex_lock(&finder->lock);
    while (finder->index_state == INDEX_BUILDING ||
           (finder->standing && finder->standing->status.state == PG_FINDER_SEARCHING))
        pthread_cond_wait(&finder->changed, &finder->lock);
    pthread_mutex_unlock(&finder->lock);
}

pg_finder_status pg_finder_describe(pg_finder *finder) {
    pthread_mutex_lock(&finder->lock);
    const question *asked = finder->standing;
    pg_finder_status status = asked ? asked->status : (pg_finder_status){.state = PG_FINDER_IDLE};
    status.index_ready = finder->index_state == INDEX_READY;
    pthread_mutex_unlock(&finder->lock);
    status.progress = status.state == PG_FINDER_DONE;
    if (asked && status.state == PG_FINDER_SEARCHING) {
        const double place = pg_player_place_of(finder->player, atomic_load(&asked->reached));
        status.progress = PG_CLAMP(place, 0.0, 1.0);
    }
    return status;
}

pg_search *pg_finder_search(pg_finder *finder) {
    return finder->standing ? finder->standing->search : NULL;
}
