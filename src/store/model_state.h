/* The inside of a model, for the files that share its work. Where its own rollup has a lock, which readers
 * hold, adding and advancing take that lock briefly and do their heavy work without it. */
#pragma once

#include "portglow/counters/delta_sum.h"
#include "portglow/store/conversation_history.h"
#include "portglow/store/snapshot.h"
#include "rollup.h"

enum {
    PG_EWMA_TICKS = 1024, /* after which nothing is left of any rate */
    PG_KEYS_A_HOLD = 8192 /* of the readers' lock: about a tenth of a millisecond */
};

typedef struct pg_rankings pg_rankings;

struct pg_model {
    int64_t time;
    int64_t lead;              /* see pg_model_set_counted_to */
    int64_t counted_from;      /* its ewmas have nothing earlier */
    int64_t since;             /* the whole tick from which it shows history */
    pg_rollup *rollup;         /* `own_rollup`, or for an overlay another model's */
    pg_rollup own_rollup;      /* an overlay uses its lock alone */
    pg_delta_sum *present;     /* the tick that `time` is in */
    pg_bucket *present_bucket; /* the same packed, or NULL until asked for */
    pg_delta_sum *spare;       /* empty, or NULL: lets a long sum be cleared with the lock free */
    bool from_history;         /* see pg_model_is_from_history */
    bool summed;               /* see pg_model_set_summed */
    pg_rankings *rankings;     /* NULL until asked for */

    pg_conversation_history *conversations; /* for an overlay, another model's */

    uint64_t epoch;                   /* unique in the process; a new one whenever the past changes */
    uint64_t version;                 /* rises whenever a counter changes */
    uint64_t page_versions[PG_PAGES]; /* 0 for a page of keys that is all empty */

    float left[PG_EWMA_TICKS]; /* of a rate, after so many ticks */
    pg_counter totals[PG_PAGES * PG_PAGE_KEYS];
    pg_ewma ewmas[PG_PAGES * PG_PAGE_KEYS];
    /* For keys in the present tick, their ewma without it. Each part of a tick works the ewma out afresh from
     * this and the tick's whole-number sum, so rounding cannot depend on the parts. */
    pg_rate carried[PG_PAGES * PG_PAGE_KEYS];
};

uint64_t pg_model_new_epoch(void);
/* Empties the counters and the present tick, and leaves the time and the finished buckets. */
void pg_model_clear_counters(pg_model *model);
/* pg_model_advance, which leaves the conversations for later. */
void pg_model_advance_counters(pg_model *model, int64_t time);
/* Adds to the present tick. Takes no lock. */
void pg_model_count(pg_model *model, pg_delta delta);

/* An overlay has counters of its own, starting empty at `whole`'s time, and shows `whole`'s history from
 * `since` up to its own time. It must not outlive `whole`, and shares its one thread at a time. */
pg_model *pg_model_create_overlay(pg_model *whole, int64_t since);
void pg_model_rank_ahead(pg_model *model, pg_ticket_lock *lock); /* see pg_store_rank_ahead */
void pg_rankings_destroy(pg_rankings *rankings);                 /* accepts NULL */

int64_t pg_model_rates_from(const pg_model *model); /* see pg_coverage */
/* The ewma of one packet a second through [from, to), as of the end of the last tick in that. */
double pg_ewma_weight(int64_t from, int64_t to);

static inline int64_t pg_tick_ceiling(int64_t time) {
    return (time + PG_TICK - 1) / PG_TICK * PG_TICK;
}

static inline bool pg_model_is_overlay(const pg_model *model) {
    return model->rollup != &model->own_rollup;
}

static inline float pg_model_left(const pg_model *model, int64_t ticks) {
    return ticks >= PG_EWMA_TICKS ? 0.0f : model->left[ticks > 0 ? ticks : 0];
}

/* What is left of a ewma at the end of `tick`. It runs out well below PG_EWMA_FLOOR, so that rounding cannot
 * make pg_ewma_at see anything in one that has. */
static inline pg_rate pg_model_carry(const pg_model *model, pg_ewma ewma, int64_t tick) {
    const float left = pg_model_left(model, tick - ewma.tick), packets = ewma.rate.packets * left;
    return packets < PG_EWMA_FLOOR / 2 ? (pg_rate){0} : (pg_rate){packets, ewma.rate.bytes * left};
}

/* Call for each key whose counter changes, after raising the model's version. */
static inline void pg_model_touch(pg_model *model, uint32_t key) {
    model->page_versions[key / PG_PAGE_KEYS] = model->version;
}

#define PG_TICK_SECONDS ((double)PG_TICK / (double)PG_SECOND)

/* With this gain, steady traffic settles at its true rate. */
static inline float pg_model_gain(const pg_model *model) {
    return (1.0f - model->left[1]) / (float)PG_TICK_SECONDS;
}

/* `sum` is all that the key has counted in `tick`. Signed numbers convert without a branch. */
static inline pg_ewma pg_ewma_after(pg_rate carried, pg_counter sum, float gain, int64_t tick) {
    return (pg_ewma){{carried.packets + (float)(int64_t)sum.packets * gain,
                      carried.bytes + (float)(int64_t)sum.bytes * gain},
                     tick};
}
