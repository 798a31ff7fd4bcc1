/* Moving averages pick the candidates, and history gives their true mean rates. */
#include "top_ports.h"

#include <stdlib.h>

#include "model_state.h"
#include "portglow/base/top.h"

enum {
    CANDIDATES = PG_MOST_TOPS + 16,
    MANY_KNOCKS = 100, /* in all, from which a port is ranked by its total */
    RANKING_WINDOW = 100,
    LONGEST_WINDOW = 400,
    PORT_PAGES = PG_PORT_TRANSPORTS * PG_PORTS / PG_PAGE_KEYS
};

static const int64_t window_ticks[PG_TOP_WINDOWS] = {20, RANKING_WINDOW, LONGEST_WINDOW};
static const double lead_to_pass = 1.02; /* too little to see in a bar */

/* A port of one transport: the transport times PG_PORTS, plus its number. */
typedef struct scored_port {
    uint32_t id;
    double score;
} scored_port;

typedef struct candidate {
    uint32_t id;
    bool known; /* `recent` is filled, from the buckets that the ranking names */
    double score;
    pg_top top;
    pg_rate recent[LONGEST_WINDOW]; /* counts, by tick */
} candidate;

typedef struct ranking {
    pg_top_query query;
    uint64_t version, used;
    uint32_t count;
    candidate *order[CANDIDATES];        /* every slot once: `count` in their order, then the free ones */
    uint64_t identities[LONGEST_WINDOW]; /* by tick; 0 where there was no bucket */
    double ceilings[PORT_PAGES];         /* no score in a page rises above this until the page changes */
    candidate slots[CANDIDATES];
} ranking;

struct pg_ranker {
    uint64_t uses;
    ranking list[PG_RANKED_QUERIES];
};

pg_ranker *pg_ranker_create(void) {
    return pg_alloc(1, sizeof(pg_ranker));
}

void pg_ranker_destroy(pg_ranker *ranker) {
    free(ranker);
}

static uint32_t key_of(uint32_t id, uint32_t side) {
    return pg_key_port((pg_transport)(id / PG_PORTS), (pg_side)side, id % PG_PORTS);
}

/* A flood of SYNs is all knocks too, but is worth naming. */
static inline bool is_only_knocked_on(const pg_model *model, uint32_t id, int64_t tick) {
    const uint32_t key = key_of(id, PG_SIDE_SERVICE);
    if (!pg_service_is_only_knocked_on(model->totals, key))
        return false;
    if (model->summed)
        return model->totals[key].packets < (uint64_t)(PG_MAX(model->time - model->counted_from, PG_SECOND) /
                                                       (PG_SECOND / PG_FLOODING_PPS));
    return pg_model_carry(model, model->ewmas[key], tick).packets < PG_FLOODING_PPS;
}

bool pg_model_is_only_knocked_on(const pg_model *model, pg_transport transport, uint32_t port) {
    const uint32_t id = (uint32_t)transport * PG_PORTS + port;
    return model->totals[key_of(id, PG_SIDE_SERVICE)].packets &&
           is_only_knocked_on(model, id, model->time / PG_TICK);
}

static inline double candidate_score(const pg_model *model, const pg_top_query *query, uint32_t id,
                                     int64_t tick) {
    const bool packets = query->unit == PG_UNIT_PACKETS;
    if (query->sides >> PG_SIDE_SERVICE & 1 && is_only_knocked_on(model, id, tick) &&
        !(query->by_total && model->totals[key_of(id, PG_SIDE_SERVICE)].packets >= MANY_KNOCKS))
        return 0;
    double score = 0;
    for (uint32_t side = 0; side < PG_PORT_SIDES; side++) {
        if (!(query->sides >> side & 1))
            continue;
        if (query->by_total) {
            const pg_counter total = model->totals[key_of(id, side)];
            score += (double)(packets ? total.packets : total.bytes);
        } else {
            const pg_rate rate = pg_model_carry(model, model->ewmas[key_of(id, side)], tick);
            score += (double)(packets ? rate.packets : rate.bytes);
        }
    }
    return score;
}

static bool beats(const void *first, const void *second) {
    const scored_port *one = first, *other = second;
    return one->score > other->score || (one->score == other->score && one->id < other->id);
}

typedef struct shortlist {
    scored_port list[CANDIDATES]; /* best first */
    uint32_t count;
} shortlist;

static inline bool makes_list(const shortlist *best, scored_port offered) {
    return best->count == CANDIDATES ? beats(&offered, &best->list[CANDIDATES - 1]) : offered.score > 0;
}

static inline void offer(shortlist *best, scored_port offered) {
    if (!makes_list(best, offered))
        return;
    for (uint32_t index = 0; index < best->count; index++)
        if (best->list[index].id == offered.id)
            return;
    pg_top_insert(best->list, &best->count, CANDIDATES, &offered, sizeof offered, beats);
}

static uint64_t page_version(const pg_model *model, uint32_t sides, uint32_t first_id) {
    uint64_t version = 0;
    for (uint32_t side = 0; side < PG_PORT_SIDES; side++)
        if (sides >> side & 1)
            version = PG_MAX(version, model->page_versions[key_of(first_id, side) / PG_PAGE_KEYS]);
    return version;
}

/* No score by total in a page is above this, which is far quicker to find than the scores. */
static double highest_total(const pg_model *model, const pg_top_query *query, uint32_t first_id) {
    uint64_t sum = 0;
    for (uint32_t side = 0; side < PG_PORT_SIDES; side++) {
        const pg_counter *totals = &model->totals[key_of(first_id, side)];
        uint64_t highest = 0;
        for (uint32_t at = 0; query->sides >> side & 1 && at < PG_PAGE_KEYS; at++)
            highest = PG_MAX(highest, query->unit == PG_UNIT_PACKETS ? totals[at].packets : totals[at].bytes);
        sum += highest;
    }
    return (double)sum;
}

/* The last candidates are offered first only to raise the bar, so that most pages need no look. */
static void pick_candidates(const pg_model *model, ranking *rank, int64_t tick, shortlist *best) {
    const pg_top_query query = rank->query;
    for (uint32_t index = 0; index < rank->count; index++) {
        const uint32_t id = rank->order[index]->id;
        offer(best, (scored_port){id, candidate_score(model, &query, id, tick)});
    }
    for (uint32_t first = 0; first < PG_PORT_TRANSPORTS * PG_PORTS; first += PG_PAGE_KEYS) {
        const uint64_t version =
            query.transports >> first / PG_PORTS & 1 ? page_version(model, query.sides, first) : 0;
        double *ceiling = &rank->ceilings[first / PG_PAGE_KEYS], highest = 0;
        if (version == 0 || (version <= rank->version && !makes_list(best, (scored_port){first, *ceiling})))
            continue;
        if (query.by_total &&
            !makes_list(best, (scored_port){first, *ceiling = highest_total(model, &query, first)}))
            continue;
        for (uint32_t id = first; id < first + PG_PAGE_KEYS; id++) {
            const double score = candidate_score(model, &query, id, tick);
            highest = PG_MAX(highest, score);
            offer(best, (scored_port){id, score});
        }
        *ceiling = highest;
    }
    rank->version = model->version;
}

/* Those who stay keep their slots, and so what was read of their history. */
static void update_candidates(ranking *rank, const shortlist *best) {
    bool kept[CANDIDATES] = {0};
    uint32_t count = 0;
    for (uint32_t index = 0; index < rank->count; index++) {
        candidate *member = rank->order[index];
        uint32_t place = 0;
        while (place < best->count && best->list[place].id != member->id)
            place++;
        if (place == best->count)
            continue;
        kept[place] = true;
        rank->order[index] = rank->order[count];
        rank->order[count++] = member;
    }
    for (uint32_t place = 0; place < best->count; place++)
        if (!kept[place]) {
            rank->order[count]->id = best->list[place].id;
            rank->order[count++]->known = false;
        }
    rank->count = count;
}

static pg_rate count_per_tick(const pg_bucket *bucket, uint32_t sides, uint32_t id) {
    pg_counter counter = {0};
    for (uint32_t side = 0; side < PG_PORT_SIDES; side++)
        if (sides >> side & 1)
            pg_counter_add(&counter, pg_bucket_counter(bucket, key_of(id, side)));
    const int64_t ticks = (bucket->info.end - bucket->info.start) / PG_TICK;
    return (pg_rate){(float)counter.packets / (float)ticks, (float)counter.bytes / (float)ticks};
}

/* Fills the ring for the ticks before `end`. Those before the last `ticks` count as empty. */
static void read_history(const pg_model *model, ranking *rank, int64_t end, int64_t ticks) {
    pg_rollup_walk walk = pg_rollup_walk_from(model->rollup, (end - ticks) * PG_TICK);
    const pg_bucket *next = pg_rollup_next(&walk);
    for (int64_t tick = end - LONGEST_WINDOW; tick < end; tick++) {
        while (next && next->info.end <= tick * PG_TICK)
            next = pg_rollup_next(&walk);
        const pg_bucket *bucket =
            tick >= end - ticks && next && next->info.start <= tick * PG_TICK ? next : NULL;
        const int64_t at = (tick + LONGEST_WINDOW) % LONGEST_WINDOW;
        const uint64_t identity = bucket ? bucket->info.identity : 0;
        for (candidate **member = rank->order; member != rank->order + rank->count; member++)
            if (!(*member)->known || identity != rank->identities[at])
                (*member)->recent[at] =
                    bucket ? count_per_tick(bucket, rank->query.sides, (*member)->id) : (pg_rate){0};
        rank->identities[at] = identity;
    }
    for (uint32_t index = 0; index < rank->count; index++)
        rank->order[index]->known = true;
}

static pg_rate mean_over(double packets, double bytes, int64_t ticks) {
    const double seconds = (double)(PG_MAX(ticks, 1) * PG_TICK) / (double)PG_SECOND;
    return (pg_rate){(float)(packets / seconds), (float)(bytes / seconds)};
}

static void find_means(const candidate *member, int64_t tick, int64_t ticks, pg_rate means[PG_TOP_WINDOWS]) {
    double packets = 0, bytes = 0;
    int64_t summed = 0, at = tick % LONGEST_WINDOW;
    for (uint32_t window = 0; window < PG_TOP_WINDOWS; window++) {
        for (; summed < PG_MIN(window_ticks[window], ticks); summed++) {
            at = (at ? at : LONGEST_WINDOW) - 1;
            packets += (double)member->recent[at].packets;
            bytes += (double)member->recent[at].bytes;
        }
        means[window] = mean_over(packets, bytes, summed);
    }
}

int64_t pg_ranker_ticks(const pg_model *model) {
    const int64_t from = PG_MAX(pg_tick_ceiling(pg_model_rates_from(model)), model->rollup->horizon);
    return PG_CLAMP(model->time / PG_TICK - from / PG_TICK, 0, LONGEST_WINDOW);
}

static void measure(const pg_model *model, const pg_top_query *query, candidate *member, int64_t tick,
                    int64_t ticks, int64_t rate_time) {
    pg_rate means[PG_TOP_WINDOWS];
    find_means(member, tick, ticks, means);
    pg_top *top = &member->top;
    *top = (pg_top){.transport = (pg_transport)(member->id / PG_PORTS), .port = member->id % PG_PORTS};
    pg_counter present = {0};
    pg_rate fading = {0};
    for (uint32_t side = 0; side < PG_PORT_SIDES; side++)
        if (query->sides >> side & 1) {
            const uint32_t key = key_of(member->id, side);
            const pg_counter total = model->totals[key];
            const pg_rate rate = pg_ewma_at(model->ewmas[key], rate_time);
            top->lesser_side = (pg_counter){PG_MIN(top->total.packets, total.packets),
                                            PG_MIN(top->total.bytes, total.bytes)};
            pg_counter_add(&top->total, total);
            pg_counter_add(&present, pg_delta_sum_counter(model->present, key));
            fading = (pg_rate){fading.packets + rate.packets, fading.bytes + rate.bytes};
        }
    /* Finished ticks keep the figures still between frames. A port with none shows the present one. Until
     * any has finished, too little has faded to tell the fading rate from a mean. */
    for (uint32_t window = 0; window < PG_TOP_WINDOWS; window++)
        top->rates[window] = ticks == 0 ? fading
                             : means[window].packets > 0
                                 ? means[window]
                                 : mean_over((double)present.packets, (double)present.bytes,
                                             PG_MIN(ticks + 1, window_ticks[window]));

    const bool packets = query->unit == PG_UNIT_PACKETS;
    if (query->by_total)
        member->score = (double)(packets ? top->total.packets : top->total.bytes);
    else /* The 40-second rate orders ports that have gone quiet. */
        member->score = packets ? (double)top->rates[1].packets + 1e-6 * (double)top->rates[2].packets
                                : (double)top->rates[1].bytes + 1e-6 * (double)top->rates[2].bytes;
}

/* Each goes ahead of the first that it leads, so that afterwards none leads any before it. */
static void sort(ranking *rank, double lead) {
    double least = INFINITY;
    for (uint32_t index = 0; index < rank->count; index++) {
        candidate *member = rank->order[index];
        least = PG_MIN(least, member->score);
        if (member->score <= least * lead)
            continue;
        uint32_t place = 0;
        while (member->score <= rank->order[place]->score * lead)
            place++;
        for (uint32_t moved = index; moved > place; moved--)
            rank->order[moved] = rank->order[moved - 1];
        rank->order[place] = member;
    }
}

static double amount_at(const ranking *rank, const candidate *member, int64_t at) {
    return (double)(rank->query.unit == PG_UNIT_PACKETS ? member->recent[at].packets
                                                        : member->recent[at].bytes);
}

static void order_by_port(ranking *rank) {
    for (uint32_t index = 0; index < rank->count; index++)
        rank->order[index]->score = PG_PORT_TRANSPORTS * PG_PORTS - rank->order[index]->id;
    sort(rank, 1);
}

/* An order kept from call to call would depend on who had looked and when, so it is worked out afresh. */
static void replay_ordering(ranking *rank, int64_t end, int64_t ticks) {
    for (uint32_t index = 0; index < rank->count; index++)
        rank->order[index]->score = 0;
    for (int64_t run = 0; run < ticks; run++) {
        const int64_t at = (end - ticks + run) % LONGEST_WINDOW,
                      past = (at + LONGEST_WINDOW - RANKING_WINDOW) % LONGEST_WINDOW;
        for (candidate **member = rank->order; member != rank->order + rank->count; member++) {
            const double lost = run >= RANKING_WINDOW ? amount_at(rank, *member, past) : 0;
            (*member)->score = PG_MAX((*member)->score + amount_at(rank, *member, at) - lost, 0);
        }
        if (run + 1 >= RANKING_WINDOW)
            sort(rank, lead_to_pass);
    }
}

static ranking *find_ranking(pg_ranker *ranker, const pg_top_query *query) {
    ranking *stalest = ranker->list;
    for (ranking *rank = ranker->list; rank != ranker->list + PG_RANKED_QUERIES; rank++) {
        if (rank->used && pg_top_query_equal(&rank->query, query))
            return rank;
        if (rank->used < stalest->used)
            stalest = rank;
    }
    stalest->query = *query;
    stalest->version = stalest->count = 0;
    for (uint32_t index = 0; index < CANDIDATES; index++)
        stalest->order[index] = &stalest->slots[index];
    return stalest;
}

uint32_t pg_ranker_rank(pg_ranker *ranker, const pg_model *model, const pg_top_query *query,
                        pg_top tops[PG_MOST_TOPS]) {
    const int64_t tick = model->time / PG_TICK, ticks = pg_ranker_ticks(model),
                  rate_time = pg_model_rate_time(model);
    ranking *rank = find_ranking(ranker, query);
    rank->used = ++ranker->uses;
    shortlist best = {.count = 0};
    pick_candidates(model, rank, tick, &best);
    update_candidates(rank, &best);
    read_history(model, rank, tick, ticks);
    order_by_port(rank);
    if (!query->by_total)
        replay_ordering(rank, tick, ticks);
    for (uint32_t index = 0; index < rank->count; index++)
        measure(model, query, rank->order[index], tick, ticks, rate_time);
    sort(rank, query->by_total ? 1 : lead_to_pass);
    uint32_t count = 0;
    for (; count < PG_MIN(rank->count, (uint32_t)PG_MOST_TOPS) && rank->order[count]->score > 0; count++)
        tops[count] = rank->order[count]->top;
    return count;
}
