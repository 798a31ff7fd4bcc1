/* The display filter's thread reads packets, a little ahead of the playhead where they come from a file, and
 * queues what each tick's accepted packets add up to. A tick enters the model once the moment shown reaches
 * it. */
#include "portglow/query/display_filter.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/worker.h"
#include "portglow/counters/delta_sum.h"
#include "portglow/packet/bpf.h"
#include "portglow/packet/decode.h"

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
    pg_counter_update entries[];
} part;

struct pg_display_filter {
    pg_packet_archive past;
    pg_worker worker;
    bool stale;  /* the model is to be replaced, by one that counts from `since` */
    bool looped; /* what was read ahead is to be read again, from `pass_start` */

    pg_model *model;
    pg_display_filter_status status;
    int64_t time;    /* the moment shown; negative until it is known */
    int64_t covered; /* packets before this time are in the model or the queue */
    int64_t lead, pass_start;
    part *oldest, *newest;
    uint64_t queued;

    /* Only the thread uses these. */
    pg_bpf *filter;
    pg_delta_sum *tally;
    int64_t tick; /* of what the tally holds */
    uint64_t read;
    bool stopped; /* the scan under way was ended on purpose */
    pg_packet_ring_cursor cursor;
};

static void drop_oldest(pg_display_filter *display_filter) {
    part *old = display_filter->oldest;
    display_filter->oldest = old->next;
    display_filter->queued -= old->count;
    free(old);
}

static void apply_due(pg_display_filter *display_filter) {
    if (display_filter->stale || display_filter->looped)
        return;
    for (const part *due; (due = display_filter->oldest) && due->tick * PG_TICK < display_filter->time;
         drop_oldest(display_filter))
        pg_model_add(display_filter->model, due->tick, (pg_delta){due->entries, due->count});
    if (display_filter->time >= 0)
        pg_model_advance(display_filter->model, PG_MIN(display_filter->time, display_filter->covered));
}

static void start_again(pg_display_filter *display_filter, int64_t since) {
    display_filter->stale = true;
    display_filter->status = (pg_display_filter_status){.since = since};
}

/* Queues the tally, and returns whether to read on. Every packet before `covered` has been read. */
static bool hand_on(pg_display_filter *display_filter, int64_t covered) {
    const pg_delta sum = pg_delta_sum_get(display_filter->tally);
    part *fresh = NULL;
    if (sum.count) {
        fresh = pg_alloc(1, sizeof *fresh + sum.count * sizeof(pg_counter_update));
        *fresh = (part){.tick = display_filter->tick, .count = sum.count};
        memcpy(fresh->entries, sum.entries, sum.count * sizeof(pg_counter_update));
        pg_delta_sum_clear(display_filter->tally);
    }
    pg_worker_lock(&display_filter->worker);
    if (fresh) {
        *(display_filter->oldest ? &display_filter->newest->next : &display_filter->oldest) = fresh;
        display_filter->newest = fresh;
        display_filter->queued += fresh->count;
    }
    display_filter->covered = PG_MAX(display_filter->covered, covered);
    apply_due(display_filter);
    const bool from_file = !display_filter->past.recent;
    if (from_file && !display_filter->stale && display_filter->read > MOST_BACKLOG &&
        covered < display_filter->time - 2 * PG_INSPECT_SPAN)
        start_again(display_filter, (display_filter->time - PG_INSPECT_SPAN) / PG_TICK * PG_TICK);
    const bool go_on = !display_filter->worker.stopping && !display_filter->stale &&
                       !display_filter->looped && !(from_file && display_filter->queued > MOST_QUEUED);
    pg_worker_unlock(&display_filter->worker);
    return go_on;
}

static void count(pg_display_filter *display_filter, const uint8_t *bytes, pg_descriptor descriptor) {
    const pg_decoded packet = pg_decode(bytes, descriptor, display_filter->past.tunnels);
    pg_counter_update entries[PG_MOST_PACKET_KEYS];
    uint32_t used = 0;
    const pg_counter counter = {1, descriptor.length};
#define NOTE(key) (entries[used++] = (pg_counter_update){key, counter})
    PG_FOR_EACH_KEY(&packet, descriptor.length, NOTE);
#undef NOTE
    pg_delta_sum_add(display_filter->tally, (pg_delta){entries, used});
}

static bool see(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker;
    pg_display_filter *display_filter = context;
    for (uint32_t at = 0; at < batch->count; at++, display_filter->read++) {
        const int64_t tick = batch->times[at] / PG_TICK;
        if (tick != display_filter->tick) {
            display_filter->stopped = !hand_on(display_filter, tick * PG_TICK);
            if (display_filter->stopped)
                return pg_fail(error, "the display filter stopped reading");
            display_filter->tick = tick;
        }
        const uint8_t *bytes = batch->bytes + batch->descriptors[at].offset;
        if (pg_bpf_accepts(display_filter->filter, bytes, &batch->descriptors[at]))
            count(display_filter, bytes, batch->descriptors[at]);
    }
    return true;
}

/* By the cursor and not by time alone, since a slow worker's packets arrive after later ones. */
static bool scan_recent(pg_display_filter *display_filter, int64_t from, int64_t to, pg_error *error) {
    pg_packet_range *excerpt =
        pg_packet_ring_range(display_filter->past.recent, 0, to, &display_filter->cursor);
    pg_worker_lock(&display_filter->worker);
    if (from == 0)
        display_filter->status.since = pg_packet_range_start(excerpt);
    else if (pg_packet_range_start(excerpt) > from)
        display_filter->status.missed = true;
    pg_worker_unlock(&display_filter->worker);
    const bool whole =
        pg_packet_range_scan(excerpt, (pg_batch_consumer){.context = display_filter, .consume = see}, error);
    pg_packet_range_destroy(excerpt);
    return whole;
}

/* This and the next two are entered and left with the lock held. */
static void read_on(pg_display_filter *display_filter) {
    const int64_t from = display_filter->covered, time = display_filter->time;
    pg_worker_unlock(&display_filter->worker);
    int64_t lead = 0, to = time + 1;
    if (!display_filter->past.recent) {
        const double speed = pg_player_describe(display_filter->past.player).speed;
        lead = (int64_t)((double)LEAD * PG_CLAMP(speed, 1.0, FASTEST));
        to = PG_MAX(time + lead, from + PG_TICK) / PG_TICK * PG_TICK;
    }
    pg_error error;
    display_filter->read = 0;
    display_filter->stopped = false;
    const bool whole =
        display_filter->past.recent
            ? scan_recent(display_filter, from, to, &error)
            : pg_player_scan(display_filter->past.player, from, to,
                             (pg_batch_consumer){.context = display_filter, .consume = see}, &error);
    if (!display_filter->stopped)
        hand_on(display_filter, whole ? to : PG_FOREVER);
    pg_worker_lock(&display_filter->worker);
    display_filter->lead = lead;
    if (!whole && !display_filter->stopped)
        snprintf(display_filter->status.fault, sizeof display_filter->status.fault, "%.255s", error.text);
}

static void replace_model(pg_display_filter *display_filter) {
    pg_worker_unlock(&display_filter->worker);
    pg_model *fresh = pg_model_create(HISTORY_BYTES);
    display_filter->cursor = (pg_packet_ring_cursor){0};
    pg_worker_lock(&display_filter->worker);
    pg_model_destroy(display_filter->model);
    display_filter->model = fresh;
    while (display_filter->oldest)
        drop_oldest(display_filter);
    display_filter->covered = display_filter->status.since;
    display_filter->stale = false;
}

static void begin_pass(pg_display_filter *display_filter) {
    for (const part *old; (old = display_filter->oldest); drop_oldest(display_filter))
        if (old->tick * PG_TICK < display_filter->pass_start)
            pg_model_add(display_filter->model, old->tick, (pg_delta){old->entries, old->count});
    display_filter->covered = PG_MAX(display_filter->pass_start, display_filter->status.since);
    display_filter->looped = false;
}

static bool behind(const pg_display_filter *display_filter) {
    return display_filter->stale || display_filter->looped || display_filter->covered <= display_filter->time;
}

static bool has_work(const pg_display_filter *display_filter) {
    return behind(display_filter) ||
           (display_filter->time >= 0 &&
            display_filter->covered <= display_filter->time + display_filter->lead / 2 &&
            display_filter->queued < MOST_QUEUED / 2);
}

static int64_t step(void *context) {
    pg_display_filter *display_filter = context;
    if (display_filter->worker.stopping || !has_work(display_filter))
        return PG_FOREVER;
    if (display_filter->stale)
        replace_model(display_filter);
    else if (display_filter->looped)
        begin_pass(display_filter);
    else
        read_on(display_filter);
    return 0;
}

pg_display_filter *pg_display_filter_create(const pg_packet_archive *past, const char *expression,
                                            pg_error *error) {
    pg_bpf *filter = pg_bpf_create(expression, error);
    if (!filter)
        return NULL;
    pg_display_filter *display_filter = pg_alloc(1, sizeof *display_filter);
    *display_filter = (pg_display_filter){.past = *past,
                                          .model = pg_model_create(HISTORY_BYTES),
                                          .time = -1,
                                          .filter = filter,
                                          .tally = pg_delta_sum_create()};
    pg_worker_init(&display_filter->worker, step, display_filter);
    return display_filter;
}

void pg_display_filter_destroy(pg_display_filter *display_filter) {
    if (!display_filter)
        return;
    pg_worker_stop(&display_filter->worker);
    while (display_filter->oldest)
        drop_oldest(display_filter);
    pg_model_destroy(display_filter->model);
    pg_delta_sum_destroy(display_filter->tally);
    pg_bpf_destroy(display_filter->filter);
    free(display_filter);
}

/* Returns with the lock held. */
static void follow(pg_display_filter *display_filter, int64_t time) {
    const int64_t pass_start =
        display_filter->past.recent ? 0 : pg_player_describe(display_filter->past.player).pass_start;
    pg_worker_lock(&display_filter->worker);
    if (pass_start != display_filter->pass_start && time >= pass_start) {
        display_filter->pass_start = pass_start;
        display_filter->looped = true;
    }
    if (time < display_filter->time || (display_filter->time < 0 && display_filter->looped))
        start_again(display_filter, display_filter->pass_start);
    display_filter->time = time;
    apply_due(display_filter);
    if (has_work(display_filter))
        pg_worker_wake(&display_filter->worker);
}

pg_model *pg_display_filter_lock(pg_display_filter *display_filter, int64_t time,
                                 pg_display_filter_status *status) {
    follow(display_filter, time);
    *status = display_filter->status;
    /* Live input is always a frame behind, which is not worth a mention. */
    status->catching_up = display_filter->stale || display_filter->covered < time - PG_SECOND;
    return display_filter->model;
}

void pg_display_filter_unlock(pg_display_filter *display_filter) {
    pg_worker_unlock(&display_filter->worker);
}

void pg_display_filter_settle(pg_display_filter *display_filter, int64_t time) {
    follow(display_filter, time);
    while (behind(display_filter))
        pg_worker_wait(&display_filter->worker);
    pg_worker_unlock(&display_filter->worker);
}
