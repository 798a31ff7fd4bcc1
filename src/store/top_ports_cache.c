/* The latest answers to top queries, which the thread that changes a model may keep up for its readers. */
#include <stdlib.h>
#include <string.h>

#include "model_state.h"
#include "top_ports.h"

enum { MOST_UNREAD = 32 /* rankings ahead, before a query is taken to be off the screen */ };

typedef struct cached_top {
    pg_top_query query;
    uint64_t version, used;
    int64_t tick, rate_time; /* the latter only where the answer depends on it */
    bool kept_up;
    uint32_t unread, count;
    pg_top tops[PG_MOST_TOPS];
} cached_top;

struct pg_rankings {
    pg_ranker *readers, *writers;
    uint64_t uses;
    cached_top list[PG_RANKED_QUERIES];
};

void pg_rankings_destroy(pg_rankings *rankings) {
    if (!rankings)
        return;
    pg_ranker_destroy(rankings->readers);
    pg_ranker_destroy(rankings->writers);
    free(rankings);
}

static void refresh(pg_ranker **ranker, const pg_model *model, cached_top *given) {
    const int64_t rate_time = pg_ranker_ticks(model) ? 0 : pg_model_rate_time(model);
    if (given->version == model->version && given->tick == model->time / PG_TICK &&
        given->rate_time == rate_time)
        return;
    if (!*ranker)
        *ranker = pg_ranker_create();
    given->count = pg_ranker_rank(*ranker, model, &given->query, given->tops);
    given->version = model->version;
    given->tick = model->time / PG_TICK;
    given->rate_time = rate_time;
}

static cached_top *find_cached(pg_rankings *rankings, const pg_top_query *query) {
    cached_top *stalest = rankings->list;
    for (cached_top *given = rankings->list; given != rankings->list + PG_RANKED_QUERIES; given++) {
        if (given->used && pg_top_query_equal(&given->query, query))
            return given;
        if (given->used < stalest->used)
            stalest = given;
    }
    *stalest = (cached_top){.query = *query, .tick = -1};
    return stalest;
}

uint32_t pg_model_top(pg_model *model, const pg_top_query *query, pg_top *tops, uint32_t most) {
    if (!model->rankings)
        model->rankings = pg_alloc(1, sizeof(pg_rankings));
    cached_top *given = find_cached(model->rankings, query);
    given->used = ++model->rankings->uses;
    given->unread = 0;
    if (!given->kept_up)
        refresh(&model->rankings->readers, model, given);
    const uint32_t count = PG_MIN(given->count, most);
    memcpy(tops, given->tops, count * sizeof(pg_top));
    return count;
}

void pg_model_rank_ahead(pg_model *model, pg_ticket_lock *lock) {
    cached_top wanted[PG_RANKED_QUERIES];
    pg_ticket_lock_take(lock);
    pg_rankings *rankings = model->rankings;
    for (uint32_t index = 0; index < PG_RANKED_QUERIES; index++) {
        wanted[index].kept_up = false;
        if (!rankings)
            continue;
        cached_top *given = &rankings->list[index];
        given->kept_up = given->used && given->unread < MOST_UNREAD;
        given->unread += given->kept_up;
        wanted[index] = *given;
    }
    pg_ticket_lock_release(lock);

    for (uint32_t index = 0; index < PG_RANKED_QUERIES; index++) {
        cached_top *made = &wanted[index];
        if (!made->kept_up)
            continue;
        refresh(&rankings->writers, model, made);
        pg_ticket_lock_take(lock);
        cached_top *given = &rankings->list[index];
        if (pg_top_query_equal(&given->query, &made->query)) {
            made->used = given->used;
            made->unread = given->unread;
            *given = *made;
        }
        pg_ticket_lock_release(lock);
    }
}
