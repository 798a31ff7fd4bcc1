/* Top ports. Fades nominate candidates, and history gives their true mean rates.
 *
 * All fades fall alike, so only a key that has counted packets since the last look can join the candidates.
 */
#include <stdlib.h>
#include <string.h>

#include "model_state.h"

enum { CANDIDATES = PG_MOST_TOPS + 16, RANKINGS = 8, LONGEST_WINDOW = 400 };

static const int64_t window_ticks[PG_TOP_WINDOWS] = {20, 100, LONGEST_WINDOW};
static const double lead_to_pass = 1.1;
/* Keeps noise among many equal ports from changing the candidates, each of which costs a read of history. */
static const double lead_to_unseat = 1.25;

/* A port of one transport: the transport times PG_PORTS, plus its number. */
typedef struct nominee {
    uint32_t id;
    double score;
} nominee;

typedef struct candidate {
    uint32_t id;
    double score;
    pg_top top;
    int64_t known; /* the tick up to which `recent` is filled, and `means` worked out; -1 at first */
    pg_rate means[PG_TOP_WINDOWS];
    pg_rate recent[LONGEST_WINDOW]; /* counts, by tick */
} candidate;

typedef struct ranking {
    pg_top_query query;
    uint64_t version, used;
    int64_t tick;
    uint32_t count;
    candidate *order[CANDIDATES]; /* every slot once: `count` in their order, then the free ones */
    candidate slots[CANDIDATES];
} ranking;

struct pg_rankings {
    uint64_t uses;
    ranking list[RANKINGS];
};

void pg_rankings_destroy(pg_rankings *rankings) {
    free(rankings);
}

static uint32_t key_of(uint32_t id, uint32_t side) {
    return pg_key_port((pg_transport)(id / PG_PORTS), (pg_side)side, id % PG_PORTS);
}

static inline double nomination_score(const pg_model *model, const pg_top_query *query, uint32_t id,
                                      int64_t tick) {
    const bool packets = query->unit == PG_UNIT_PACKETS;
    double score = 0;
    for (uint32_t side = 0; side < PG_SIDES; side++) {
        if (!(query->sides >> side & 1))
            continue;
        if (query->by_total) {
            const pg_cell total = model->totals[key_of(id, side)];
            score += (double)(packets ? total.packets : total.bytes);
        } else {
            const pg_rate rate = pg_model_carry(model, model->fades[key_of(id, side)], tick);
            score += (double)(packets ? rate.packets : rate.bytes);
        }
    }
    return score;
}

static bool beats(nominee one, nominee other) {
    return one.score > other.score || (one.score == other.score && one.id < other.id);
}

typedef struct shortlist {
    nominee list[CANDIDATES]; /* best first */
    uint32_t count;
} shortlist;

static inline void offer(shortlist *best, nominee offered) {
    if (best->count == CANDIDATES ? !beats(offered, best->list[CANDIDATES - 1]) : offered.score <= 0)
        return;
    for (uint32_t index = 0; index < best->count; index++)
        if (best->list[index].id == offered.id)
            return;
    uint32_t place = best->count < CANDIDATES ? best->count++ : CANDIDATES - 1;
    for (; place > 0 && beats(offered, best->list[place - 1]); place--)
        best->list[place] = best->list[place - 1];
    best->list[place] = offered;
}

static bool page_changed(const pg_model *model, const ranking *rank, uint32_t first_id) {
    for (uint32_t side = 0; side < PG_SIDES; side++)
        if (rank->query.sides >> side & 1 &&
            model->page_versions[key_of(first_id, side) / PG_PAGE_KEYS] > rank->version)
            return true;
    return false;
}

static void nominate(const pg_model *model, const ranking *rank, int64_t tick, shortlist *best) {
    const double lead = rank->query.by_total ? 1 : lead_to_unseat;
    for (uint32_t index = 0; index < rank->count; index++) {
        const uint32_t id = rank->order[index]->id;
        offer(best, (nominee){id, lead * nomination_score(model, &rank->query, id, tick)});
    }
    if (rank->version == model->version)
        return;
    for (uint32_t first = 0; first < PG_PORT_TRANSPORTS * PG_PORTS; first += PG_PAGE_KEYS)
        if (rank->query.transports >> first / PG_PORTS & 1 && page_changed(model, rank, first))
            for (uint32_t id = first; id < first + PG_PAGE_KEYS; id++)
                offer(best, (nominee){id, nomination_score(model, &rank->query, id, tick)});
}

/* Those who stay keep their order, and newcomers go last. */
static void seat(ranking *rank, const shortlist *best) {
    bool seated[CANDIDATES] = {0};
    uint32_t count = 0;
    for (uint32_t index = 0; index < rank->count; index++) {
        candidate *member = rank->order[index];
        uint32_t place = 0;
        while (place < best->count && best->list[place].id != member->id)
            place++;
        if (place == best->count)
            continue;
        seated[place] = true;
        rank->order[index] = rank->order[count];
        rank->order[count++] = member;
    }
    for (uint32_t place = 0; place < best->count; place++)
        if (!seated[place]) {
            rank->order[count]->id = best->list[place].id;
            rank->order[count++]->known = -1;
        }
    rank->count = count;
}

static void read_history(const pg_model *model, uint32_t sides, candidate *member, int64_t from, int64_t to) {
    for (int64_t tick = from; tick < to; tick++)
        member->recent[tick % LONGEST_WINDOW] = (pg_rate){0};
    pg_tiers_walk walk = pg_tiers_walk_from(model->tiers, from * PG_TICK);
    for (const pg_slice *slice; (slice = pg_tiers_next(&walk)) && slice->info.start < to * PG_TICK;) {
        pg_cell cell = {0};
        for (uint32_t side = 0; side < PG_SIDES; side++)
            if (sides >> side & 1)
                pg_cell_add(&cell, pg_slice_cell(slice, key_of(member->id, side)));
        const int64_t first = slice->info.start / PG_TICK, end = slice->info.end / PG_TICK;
        const pg_rate each = {(float)cell.packets / (float)(end - first),
                              (float)cell.bytes / (float)(end - first)};
        for (int64_t tick = PG_MAX(first, from); tick < PG_MIN(end, to); tick++)
            member->recent[tick % LONGEST_WINDOW] = each;
    }
}

static pg_rate mean_over(double packets, double bytes, int64_t ticks) {
    const double seconds = (double)(PG_MAX(ticks, 1) * PG_TICK) / (double)PG_SECOND;
    return (pg_rate){(float)(packets / seconds), (float)(bytes / seconds)};
}

static void update_means(const pg_model *model, uint32_t sides, candidate *member, int64_t tick,
                         int64_t ticks) {
    read_history(model, sides, member, PG_MAX(member->known, tick - ticks), tick);
    member->known = tick;
    double packets = 0, bytes = 0;
    int64_t summed = 0;
    for (uint32_t window = 0; window < PG_TOP_WINDOWS; window++) {
        for (; summed < PG_MIN(window_ticks[window], ticks); summed++) {
            packets += (double)member->recent[(tick - 1 - summed) % LONGEST_WINDOW].packets;
            bytes += (double)member->recent[(tick - 1 - summed) % LONGEST_WINDOW].bytes;
        }
        member->means[window] = mean_over(packets, bytes, summed);
    }
}

static void measure(const pg_model *model, const pg_top_query *query, candidate *member, int64_t tick) {
    const int64_t ticks = PG_CLAMP(tick - model->since / PG_TICK, 0, LONGEST_WINDOW);
    if (member->known != tick)
        update_means(model, query->sides, member, tick, ticks);
    pg_top *top = &member->top;
    *top = (pg_top){.transport = (pg_transport)(member->id / PG_PORTS), .port = member->id % PG_PORTS};
    pg_cell present = {0};
    for (uint32_t side = 0; side < PG_SIDES; side++)
        if (query->sides >> side & 1) {
            pg_cell_add(&top->total, model->totals[key_of(member->id, side)]);
            pg_cell_add(&present, pg_tally_cell(model->present, key_of(member->id, side)));
        }
    /* Finished ticks keep the figures still between frames. A port with none shows the present one. */
    for (uint32_t window = 0; window < PG_TOP_WINDOWS; window++)
        top->rates[window] = member->means[window].packets > 0
                                 ? member->means[window]
                                 : mean_over((double)present.packets, (double)present.bytes,
                                             PG_MIN(ticks + 1, window_ticks[window]));

    const bool packets = query->unit == PG_UNIT_PACKETS;
    if (query->by_total)
        member->score = (double)(packets ? top->total.packets : top->total.bytes);
    else /* The 40-second rate orders ports that have gone quiet. */
        member->score = packets ? (double)top->rates[1].packets + 1e-6 * (double)top->rates[2].packets
                                : (double)top->rates[1].bytes + 1e-6 * (double)top->rates[2].bytes;
}

static void sort(ranking *rank, double lead) {
    for (uint32_t index = 1; index < rank->count; index++) {
        candidate *member = rank->order[index];
        uint32_t place = index;
        for (; place > 0 && member->score > rank->order[place - 1]->score * lead; place--)
            rank->order[place] = rank->order[place - 1];
        rank->order[place] = member;
    }
}

static ranking *find_ranking(pg_model *model, const pg_top_query *query) {
    if (!model->rankings)
        model->rankings = pg_alloc(1, sizeof(pg_rankings));
    ranking *stalest = model->rankings->list;
    for (ranking *rank = model->rankings->list; rank != model->rankings->list + RANKINGS; rank++) {
        if (rank->used && rank->query.transports == query->transports && rank->query.sides == query->sides &&
            rank->query.unit == query->unit && rank->query.by_total == query->by_total)
            return rank;
        if (rank->used < stalest->used)
            stalest = rank;
    }
    stalest->query = *query;
    stalest->version = stalest->count = 0;
    stalest->tick = -1;
    for (uint32_t index = 0; index < CANDIDATES; index++)
        stalest->order[index] = &stalest->slots[index];
    return stalest;
}

static void refresh(const pg_model *model, ranking *rank, int64_t tick) {
    /* A lead is asked for only against an order that somebody has just been looking at. */
    const bool watched = rank->count > 0 && tick - rank->tick < window_ticks[1] && !rank->query.by_total;
    shortlist best = {.count = 0};
    nominate(model, rank, tick, &best);
    seat(rank, &best);
    for (uint32_t index = 0; index < rank->count; index++)
        measure(model, &rank->query, rank->order[index], tick);
    sort(rank, watched ? lead_to_pass : 1);
    rank->version = model->version;
    rank->tick = tick;
}

uint32_t pg_model_top(pg_model *model, const pg_top_query *query, pg_top *tops, uint32_t most) {
    ranking *rank = find_ranking(model, query);
    rank->used = ++model->rankings->uses;
    if (rank->version != model->version || rank->tick != model->time / PG_TICK)
        refresh(model, rank, model->time / PG_TICK);
    uint32_t count = 0;
    for (; count < PG_MIN(rank->count, PG_MIN(most, (uint32_t)PG_MOST_TOPS)) && rank->order[count]->score > 0;
         count++)
        tops[count] = rank->order[count]->top;
    return count;
}
