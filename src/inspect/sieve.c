/* The sieve's thread reads packets, a little ahead of the playhead where they come from a file, and queues
 * what each tick's accepted packets add up to. A tick enters the model once the moment shown reaches it. */
#include "portglow/sieve.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/decode.h"
#include "portglow/filter.h"
#include "portglow/tally.h"

#define LEAD (4 * PG_SECOND) /* read ahead at speed 1 */
#define FASTEST 16.0         /* the lead grows with the speed up to this */
enum {
    HISTORY_BYTES = 32 << 20,
    MOST_QUEUED = 1 << 20, /* entries */
    MOST_BACKLOG = 1 << 20 /* packets read from long ago before giving up on all but the recent past */
};

typedef struct part {
    struct part *next;
    int64_t tick;
    uint32_t count;
    pg_entry entries[];
} part;

struct pg_sieve {
    pg_past past;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool quit;
    bool stale;  /* the model is to be replaced, by one that counts from `since` */
    bool looped; /* what was read ahead is to be read again, from `pass_start` */

    pg_model *model;
    pg_sieve_status status;
    int64_t time;    /* the moment shown; negative until it is known */
    int64_t covered; /* packets before this time are in the model or the queue */
    int64_t lead, pass_start;
    part *oldest, *newest;
    uint64_t queued;

    /* Only the thread uses these. */
    pg_filter *filter;
    pg_tally *tally;
    int64_t tick; /* of what the tally holds */
    uint64_t read;
    bool stopped; /* the scan under way was ended on purpose */
    pg_recent_cursor cursor;
};

static void drop_oldest(pg_sieve *sieve) {
    part *old = sieve->oldest;
    sieve->oldest = old->next;
    sieve->queued -= old->count;
    free(old);
}

static void apply_due(pg_sieve *sieve) {
    if (sieve->stale || sieve->looped)
        return;
    for (const part *due; (due = sieve->oldest) && due->tick * PG_TICK < sieve->time; drop_oldest(sieve))
        pg_model_add(sieve->model, due->tick, (pg_delta){due->entries, due->count});
    if (sieve->time >= 0)
        pg_model_advance(sieve->model, PG_MIN(sieve->time, sieve->covered));
}

static void start_again(pg_sieve *sieve, int64_t since) {
    sieve->stale = true;
    sieve->status = (pg_sieve_status){.since = since};
}

/* Queues the tally, and returns whether to read on. Every packet before `covered` has been read. */
static bool hand_on(pg_sieve *sieve, int64_t covered) {
    const pg_delta sum = pg_tally_sum(sieve->tally);
    part *fresh = NULL;
    if (sum.count) {
        fresh = pg_alloc(1, sizeof *fresh + sum.count * sizeof(pg_entry));
        *fresh = (part){.tick = sieve->tick, .count = sum.count};
        memcpy(fresh->entries, sum.entries, sum.count * sizeof(pg_entry));
        pg_tally_clear(sieve->tally);
    }
    pthread_mutex_lock(&sieve->lock);
    if (fresh) {
        *(sieve->oldest ? &sieve->newest->next : &sieve->oldest) = fresh;
        sieve->newest = fresh;
        sieve->queued += fresh->count;
    }
    sieve->covered = PG_MAX(sieve->covered, covered);
    apply_due(sieve);
    const bool from_file = !sieve->past.recent;
    if (from_file && !sieve->stale && sieve->read > MOST_BACKLOG &&
        covered < sieve->time - 2 * PG_INSPECT_SPAN)
        start_again(sieve, (sieve->time - PG_INSPECT_SPAN) / PG_TICK * PG_TICK);
    const bool go_on =
        !sieve->quit && !sieve->stale && !sieve->looped && !(from_file && sieve->queued > MOST_QUEUED);
    pthread_mutex_unlock(&sieve->lock);
    return go_on;
}

static void count(pg_sieve *sieve, const uint8_t *bytes, pg_slot slot) {
    const pg_packet packet = pg_decode(bytes, slot, sieve->past.tunnels);
    pg_entry entries[PG_MOST_PACKET_KEYS];
    uint32_t used = 0;
    const pg_cell cell = {1, slot.length};
#define NOTE(key) (entries[used++] = (pg_entry){key, cell})
    PG_FOR_EACH_KEY(&packet, slot.length, NOTE);
#undef NOTE
    pg_tally_add(sieve->tally, (pg_delta){entries, used});
}

static bool see(void *context, uint32_t lane, const pg_batch *batch, pg_error *error) {
    (void)lane;
    pg_sieve *sieve = context;
    for (uint32_t at = 0; at < batch->count; at++, sieve->read++) {
        const int64_t tick = batch->times[at] / PG_TICK;
        if (tick != sieve->tick) {
            sieve->stopped = !hand_on(sieve, tick * PG_TICK);
            if (sieve->stopped)
                return pg_fail(error, "the display filter stopped reading");
            sieve->tick = tick;
        }
        const uint8_t *bytes = batch->bytes + batch->slots[at].offset;
        if (pg_filter_accepts(sieve->filter, bytes, &batch->slots[at]))
            count(sieve, bytes, batch->slots[at]);
    }
    return true;
}

/* By the cursor and not by time alone, since a slow lane's packets arrive after later ones. */
static bool scan_recent(pg_sieve *sieve, int64_t from, int64_t to, pg_error *error) {
    pg_excerpt *excerpt = pg_recent_excerpt(sieve->past.recent, 0, to, &sieve->cursor);
    pthread_mutex_lock(&sieve->lock);
    if (from == 0)
        sieve->status.since = pg_excerpt_start(excerpt);
    else if (pg_excerpt_start(excerpt) > from)
        sieve->status.missed = true;
    pthread_mutex_unlock(&sieve->lock);
    const bool whole = pg_excerpt_scan(excerpt, (pg_tap){.context = sieve, .see = see}, error);
    pg_excerpt_destroy(excerpt);
    return whole;
}

/* This and the next two are entered and left with the lock held. */
static void read_on(pg_sieve *sieve) {
    const int64_t from = sieve->covered, time = sieve->time;
    pthread_mutex_unlock(&sieve->lock);
    int64_t lead = 0, to = time + 1;
    if (!sieve->past.recent) {
        const double speed = pg_player_describe(sieve->past.player).speed;
        lead = (int64_t)((double)LEAD * PG_CLAMP(speed, 1.0, FASTEST));
        to = PG_MAX(time + lead, from + PG_TICK) / PG_TICK * PG_TICK;
    }
    pg_error error;
    sieve->read = 0;
    sieve->stopped = false;
    const bool whole = sieve->past.recent ? scan_recent(sieve, from, to, &error)
                                          : pg_player_scan(sieve->past.player, from, to,
                                                           (pg_tap){.context = sieve, .see = see}, &error);
    if (!sieve->stopped)
        hand_on(sieve, whole ? to : PG_FOREVER);
    pthread_mutex_lock(&sieve->lock);
    sieve->lead = lead;
    if (!whole && !sieve->stopped)
        snprintf(sieve->status.fault, sizeof sieve->status.fault, "%.255s", error.text);
}

static void replace_model(pg_sieve *sieve) {
    pthread_mutex_unlock(&sieve->lock);
    pg_model *fresh = pg_model_create(HISTORY_BYTES);
    sieve->cursor = (pg_recent_cursor){0};
    pthread_mutex_lock(&sieve->lock);
    pg_model_destroy(sieve->model);
    sieve->model = fresh;
    while (sieve->oldest)
        drop_oldest(sieve);
    sieve->covered = sieve->status.since;
    sieve->stale = false;
}

static void begin_pass(pg_sieve *sieve) {
    for (const part *old; (old = sieve->oldest); drop_oldest(sieve))
        if (old->tick * PG_TICK < sieve->pass_start)
            pg_model_add(sieve->model, old->tick, (pg_delta){old->entries, old->count});
    sieve->covered = PG_MAX(sieve->pass_start, sieve->status.since);
    sieve->looped = false;
}

static bool behind(const pg_sieve *sieve) {
    return sieve->stale || sieve->looped || sieve->covered <= sieve->time;
}

static bool has_work(const pg_sieve *sieve) {
    return behind(sieve) || (sieve->time >= 0 && sieve->covered <= sieve->time + sieve->lead / 2 &&
                             sieve->queued < MOST_QUEUED / 2);
}

static void *run(void *context) {
    pg_sieve *sieve = context;
    pthread_mutex_lock(&sieve->lock);
    while (!sieve->quit) {
        if (!has_work(sieve)) {
            pthread_cond_wait(&sieve->changed, &sieve->lock);
            continue;
        }
        if (sieve->stale)
            replace_model(sieve);
        else if (sieve->looped)
            begin_pass(sieve);
        else
            read_on(sieve);
        pthread_cond_broadcast(&sieve->changed);
    }
    pthread_mutex_unlock(&sieve->lock);
    return NULL;
}

pg_sieve *pg_sieve_create(const pg_past *past, const char *expression, pg_error *error) {
    pg_filter *filter = pg_filter_create(expression, error);
    if (!filter)
        return NULL;
    pg_sieve *sieve = pg_alloc(1, sizeof *sieve);
    *sieve = (pg_sieve){.past = *past,
                        .model = pg_model_create(HISTORY_BYTES),
                        .time = -1,
                        .filter = filter,
                        .tally = pg_tally_create()};
    pthread_mutex_init(&sieve->lock, NULL);
    pthread_cond_init(&sieve->changed, NULL);
    sieve->thread = pg_thread_start(run, sieve);
    return sieve;
}

void pg_sieve_destroy(pg_sieve *sieve) {
    if (!sieve)
        return;
    pthread_mutex_lock(&sieve->lock);
    sieve->quit = true;
    pthread_cond_broadcast(&sieve->changed);
    pthread_mutex_unlock(&sieve->lock);
    pthread_join(sieve->thread, NULL);
    while (sieve->oldest)
        drop_oldest(sieve);
    pg_model_destroy(sieve->model);
    pg_tally_destroy(sieve->tally);
    pg_filter_destroy(sieve->filter);
    pthread_cond_destroy(&sieve->changed);
    pthread_mutex_destroy(&sieve->lock);
    free(sieve);
}

/* Returns with the lock held. */
static void follow(pg_sieve *sieve, int64_t time) {
    const int64_t pass_start = sieve->past.recent ? 0 : pg_player_describe(sieve->past.player).pass_start;
    pthread_mutex_lock(&sieve->lock);
    if (pass_start != sieve->pass_start && time >= pass_start) {
        sieve->pass_start = pass_start;
        sieve->looped = true;
    }
    if (time < sieve->time || (sieve->time < 0 && sieve->looped))
        start_again(sieve, sieve->pass_start);
    sieve->time = time;
    apply_due(sieve);
    if (has_work(sieve))
        pthread_cond_broadcast(&sieve->changed);
}

pg_model *pg_sieve_lock(pg_sieve *sieve, int64_t time, pg_sieve_status *status) {
    follow(sieve, time);
    *status = sieve->status;
    /* Live input is always a frame behind, which is not worth a mention. */
    status->catching_up = sieve->stale || sieve->covered < time - PG_SECOND;
    return sieve->model;
}

void pg_sieve_unlock(pg_sieve *sieve) {
    pthread_mutex_unlock(&sieve->lock);
}

void pg_sieve_settle(pg_sieve *sieve, int64_t time) {
    follow(sieve, time);
    while (behind(sieve))
        pthread_cond_wait(&sieve->changed, &sieve->lock);
    pthread_mutex_unlock(&sieve->lock);
}
