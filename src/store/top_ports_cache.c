/* The latest answers to top queries, which the thread that changes a model may keep up for its readers. */
#include <stdlib.h>
#include <string.h>

#include "model_state.h"
#include "top_ports.h"

enum { MOST_UNREAD = 32 /* rankings ahead, before a query is taken to be off the screen */ };

typedef struct answer {
    pg_top_query query;
    uint64_t version, used;
    int64_t tick;
    bool kept_up;
    uint32_t unread, count;
    pg_top tops[PG_MOST_TOPS];
} answer;

struct pg_rankings {
    pg_ranker *readers, *writers;
    uint64_t uses;
    answer list[PG_RANKED_QUERIES];
};

void pg_rankings_destroy(pg_rankings *rankings) {
    if (!rankings)
        return;
    pg_ranker_destroy(rankings->readers);
    pg_ranker_destroy(rankings->writers);
    free(rankings);
}

static void refresh(pg_ranker **ranker, const pg_model *model, answer *given) {
    if (given->version == model->version && given->tick == model->time / PG_TICK)
        return;
    if (!*ranker)
        *ranker = pg_ranker_create();
    given->count = pg_ranker_rank(*ranker, model, &given->query, given->tops);
    given->version = model->version;
    given->tick = model->time / PG_TICK;
}

static answer *find_answer(pg_rankings *rankings, const pg_top_query *query) {
    answer *stalest = rankings->list;
    for (answer *given = rankings->list; given != rankings->list + PG_RANKED_QUERIES; given++) {
        if (given->used && pg_top_query_equal(&given->query, query))
            return given;
        if (given->used < stalest->used)
            stalest = given;
    }
    *stalest = (answer){.query = *query, .tick = -1};
    return stalest;
}

uint32_t pg_model_top(pg_model *model, const pg_top_query *query, pg_top *tops, uint32_t most) {
    if (!model->rankings)
        model->rankings = pg_alloc(1, sizeof(pg_rankings));
    answer *given = find_answer(model->rankings, query);
    given->used = ++model->rankings->uses;
    given->unread = 0;
    if (!given->kept_up)
        refresh(&model->rankings->readers, model, given);
    const uint32_t count = PG_MIN(given->count, most);
    memcpy(tops, given->tops, count * sizeof(pg_top));
    return count;
}

void pg_model_rank_ahead(pg_model *model, const pg_guard *guard) {
    answer wanted[PG_RANKED_QUERIES];
    pg_guard_lock(guard);
    pg_rankings *rankings = model->rankings;
    for (uint32_t index = 0; index < PG_RANKED_QUERIES; index++) {
        wanted[index].kept_up = false;
        if (!rankings)
            continue;
        answer *given = &rankings->list[index];
        given->kept_up = given->used && given->unread < MOST_UNREAD;
        given->unread += given->kept_up;
        wanted[index] = *given;
    }
    pg_guard_unlock(guard);

    for (uint32_t index = 0; index < PG_RANKED_QUERIES; index++) {
        answer *made = &wanted[index];
        if (!made->kept_up)
            continue;
        refresh(&rankings->writers, model, made);
        pg_guard_lock(guard);
        answer *given = &rankings->list[index];
        if (pg_top_query_equal(&given->query, &made->query)) {
            made->used = given->used;
            made->unread = given->unread;
            *given = *made;
        }
        pg_guard_unlock(guard);
    }
}
