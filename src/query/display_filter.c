/* The display filter's thread reads packets, a little ahead of the playhead where they come from a file, and
 * queues what each tick's accepted packets add up to. A tick enters the model once the moment shown reaches
 * it. */
#include "portglow/query/display_filter.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/worker.h"
#include "portglow/classify/classifier.h"
#include "portglow/counters/delta_sum.h"
#include "portglow/packet/bpf.h"

#define LEAD (4 * PG_SECOND) /* read ahead at speed 1 */
#define FASTEST 16.0         /* the lead grows with the speed up to this */
enum {
    HISTORY_BYTES = 32 << 20,
    MOST_QUEUED = 1 << 20, /* entries */
    MOST_BACKLOG = 1 << 20 /* packets read from long ago before giving up on all but the recent past */
};

typedef struct queued_tick {
    struct queued_tick *next;
    int64_t tick;
    uint32_t count;
    pg_counter_update entries[];
} queued_tick;

struct pg_display_filter {
    pg_packet_archive archive;
    pg_worker worker;
    bool stale;  /* the model is to be replaced, by one that counts from `since` */
    bool looped; /* what was read ahead is to be read again, from `pass_start` */

    pg_model *model;
    pg_display_filter_status status;
    int64_t time;    /* the moment shown; negative until it is known */
    int64_t covered; /* packets before this time are in the model or the queue */
    int64_t lead, pass_start, reset_at;
    int64_t end; /* of a file, as far as is known */
    queued_tick *oldest, *newest;
    uint64_t queued;

    /* Only the thread uses these. */
    pg_bpf *bpf;
    pg_classifier *classifier; /* which counts into the sum */
    pg_delta_sum *tick_sum;
    int64_t tick;        /* of what the sum holds */
    int64_t first, last; /* times: of the earliest packet to count, and of the last one read */
    uint64_t read;
    bool stopped; /* the scan under way was ended on purpose */
    pg_packet_ring_cursor cursor;
};

static void drop_oldest(pg_display_filter *filter) {
    queued_tick *old = filter->oldest;
    filter->oldest = old->next;
    filter->queued -= old->count;
    free(old);
}

static void apply_due(pg_display_filter *filter) {
    if (filter->stale || filter->looped)
        return;
    for (const queued_tick *due; (due = filter->oldest) && due->tick * PG_TICK < filter->time;
         drop_oldest(filter))
        pg_model_add(filter->model, due->tick, (pg_delta){due->entries, due->count});
    if (filter->time < 0)
        return;
    pg_model_advance(filter->model, PG_MIN(filter->time, filter->covered));
    /* A file's tick enters whole. */
    const int64_t time = pg_model_time(filter->model), tick_end = (time + PG_TICK - 1) / PG_TICK * PG_TICK;
    if (!filter->archive.recent)
        pg_model_set_counted_to(filter->model, PG_CLAMP(filter->end, time, tick_end));
}

static void start_again(pg_display_filter *filter, int64_t since) {
    filter->stale = true;
    filter->status = (pg_display_filter_status){.since = PG_MAX(since, filter->reset_at)};
}

/* Queues the sum, and returns whether to read on. Every packet before `covered` has been read. */
static bool queue_tick(pg_display_filter *filter, int64_t covered) {
    pg_error error;
    pg_classifier_flush(filter->classifier, &error); /* the CPU's cannot fail */
    const pg_delta sum = pg_delta_sum_get(filter->tick_sum);
    queued_tick *fresh = NULL;
    if (sum.count) {
        fresh = pg_alloc(1, sizeof *fresh + sum.count * sizeof(pg_counter_update));
        *fresh = (queued_tick){.tick = filter->tick, .count = sum.count};
        memcpy(fresh->entries, sum.entries, sum.count * sizeof(pg_counter_update));
        pg_delta_sum_clear(filter->tick_sum);
    }
    pg_worker_lock(&filter->worker);
    if (fresh) {
        *(filter->oldest ? &filter->newest->next : &filter->oldest) = fresh;
        filter->newest = fresh;
        filter->queued += fresh->count;
    }
    filter->covered = PG_MAX(filter->covered, covered);
    filter->end = PG_MAX(filter->end, filter->last + 1);
    apply_due(filter);
    const bool from_file = !filter->archive.recent;
    if (from_file && !filter->stale && filter->read > MOST_BACKLOG &&
        covered < filter->time - 2 * PG_INSPECT_SPAN)
        start_again(filter, (filter->time - PG_INSPECT_SPAN) / PG_TICK * PG_TICK);
    const bool go_on = !filter->worker.stopping && !filter->stale && !filter->looped &&
                       !(from_file && filter->queued > MOST_QUEUED);
    pg_worker_unlock(&filter->worker);
    return go_on;
}

static void add_to_sum(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    (void)group, (void)packets;
    for (uint32_t at = 0; at < delta.count; at++)
        pg_delta_sum_add(
            context,
            (pg_delta){&(pg_counter_update){delta.keys[at], pg_packed_counter(delta.values[at])}, 1});
}

/* For up to PG_BPF_BLOCK packets of the present tick. */
static bool count_accepted(pg_display_filter *filter, pg_batch block, pg_error *error) {
    pg_descriptor descriptors[PG_BPF_BLOCK];
    pg_batch accepted = {.bytes = block.bytes, .descriptors = descriptors};
    for (uint64_t left = pg_bpf_select(filter->bpf, block.bytes, block.descriptors, block.count); left;
         left &= left - 1) {
        const uint32_t index = (uint32_t)__builtin_ctzll(left);
        if (block.times[index] >= filter->first)
            descriptors[accepted.count++] = block.descriptors[index];
    }
    filter->read += block.count;
    filter->last = block.times[block.count - 1];
    return pg_classifier_add(filter->classifier, &accepted, 0, error);
}

static bool consume(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker;
    pg_display_filter *filter = context;
    for (uint32_t at = 0; at < batch->count;) {
        const int64_t tick = batch->times[at] / PG_TICK;
        if (tick != filter->tick) {
            filter->stopped = !queue_tick(filter, tick * PG_TICK);
            if (filter->stopped)
                return pg_fail(error, "the display filter stopped reading");
            filter->tick = tick;
        }
        const uint32_t first = at;
        while (at < batch->count && at - first < PG_BPF_BLOCK && batch->times[at] / PG_TICK == tick)
            at++;
        if (!count_accepted(filter, pg_batch_part(batch, first, at - first), error))
            return false;
    }
    return true;
}

/* By the cursor and not by time alone, since a slow worker's packets arrive after later ones. */
static bool scan_ring(pg_display_filter *filter, int64_t from, int64_t to, pg_error *error) {
    pg_packet_range *range = pg_packet_ring_range(filter->archive.recent, 0, to, &filter->cursor);
    pg_worker_lock(&filter->worker);
    const int64_t kept_from = PG_MAX(pg_packet_range_start(range), PG_MIN(filter->archive.start, to));
    if (from <= filter->status.since) { /* nothing has been counted yet */
        filter->first = filter->status.since = PG_MAX(kept_from, filter->reset_at);
        pg_model_start_at(filter->model, filter->first);
    } else if (kept_from > from) {
        filter->status.missed = true;
    }
    pg_worker_unlock(&filter->worker);
    const bool whole =
        pg_packet_range_scan(range, (pg_batch_consumer){.context = filter, .consume = consume}, error);
    pg_packet_range_destroy(range);
    return whole;
}

/* This and the next two are entered and left with the lock held. */
static void read_on(pg_display_filter *filter) {
    const int64_t from = filter->covered, time = filter->time, pass_start = filter->pass_start;
    pg_worker_unlock(&filter->worker);
    int64_t lead = 0, to = time + 1;
    if (!filter->archive.recent) {
        const double speed = pg_recording_playhead(filter->archive.recording).speed;
        lead = (int64_t)((double)LEAD * PG_CLAMP(speed, 1.0, FASTEST));
        to = PG_MAX(time + lead, from + PG_TICK) / PG_TICK * PG_TICK;
    }
    pg_error error;
    filter->read = 0;
    filter->stopped = false;
    const bool whole =
        filter->archive.recent
            ? scan_ring(filter, from, to, &error)
            : pg_recording_read(filter->archive.recording, pass_start, from, to,
                                (pg_batch_consumer){.context = filter, .consume = consume}, &error);
    if (!filter->stopped)
        queue_tick(filter, whole ? to : PG_FOREVER);
    pg_worker_lock(&filter->worker);
    filter->lead = lead;
    if (!whole && !filter->stopped)
        snprintf(filter->status.fault, sizeof filter->status.fault, "%.255s", error.text);
}

static void replace_model(pg_display_filter *filter) {
    pg_worker_unlock(&filter->worker);
    pg_model *fresh = pg_model_create(HISTORY_BYTES);
    filter->cursor = (pg_packet_ring_cursor){0};
    filter->first = filter->last = 0;
    pg_worker_lock(&filter->worker);
    pg_model_destroy(filter->model);
    filter->model = fresh;
    while (filter->oldest)
        drop_oldest(filter);
    filter->covered = filter->end = filter->status.since;
    pg_model_start_at(fresh, filter->status.since);
    filter->stale = false;
}

static void begin_pass(pg_display_filter *filter) {
    for (const queued_tick *old; (old = filter->oldest); drop_oldest(filter))
        if (old->tick * PG_TICK < filter->pass_start)
            pg_model_add(filter->model, old->tick, (pg_delta){old->entries, old->count});
    filter->covered = filter->end = PG_MAX(filter->pass_start, filter->status.since);
    filter->looped = false;
}

static bool behind(const pg_display_filter *filter) {
    return filter->stale || filter->looped || filter->covered <= filter->time;
}

static bool has_work(const pg_display_filter *filter) {
    return behind(filter) || (filter->time >= 0 && filter->covered <= filter->time + filter->lead / 2 &&
                              filter->queued < MOST_QUEUED / 2);
}

static int64_t step(void *context) {
    pg_display_filter *filter = context;
    if (filter->worker.stopping || !has_work(filter))
        return PG_FOREVER;
    if (filter->stale)
        replace_model(filter);
    else if (filter->looped)
        begin_pass(filter);
    else
        read_on(filter);
    return 0;
}

pg_display_filter *pg_display_filter_create(const pg_packet_archive *archive, const char *expression,
                                            pg_error *error) {
    pg_bpf *bpf = pg_bpf_create(expression, error);
    if (!bpf)
        return NULL;
    pg_display_filter *filter = pg_alloc(1, sizeof *filter);
    *filter = (pg_display_filter){.archive = *archive,
                                  .model = pg_model_create(HISTORY_BYTES),
                                  .time = -1,
                                  .bpf = bpf,
                                  .tick_sum = pg_delta_sum_create()};
    filter->classifier =
        pg_classifier_create(&(pg_backend_config){.tunnels = archive->tunnels, .rules = archive->rules}, 0,
                             (pg_delta_consumer){.context = filter->tick_sum, .consume = add_to_sum}, error);
    pg_worker_init(&filter->worker, step, filter);
    pg_worker_set_batch(&filter->worker);
    return filter;
}

void pg_display_filter_destroy(pg_display_filter *filter) {
    if (!filter)
        return;
    pg_worker_stop(&filter->worker);
    while (filter->oldest)
        drop_oldest(filter);
    pg_model_destroy(filter->model);
    pg_classifier_destroy(filter->classifier);
    pg_delta_sum_destroy(filter->tick_sum);
    pg_bpf_destroy(filter->bpf);
    free(filter);
}

void pg_display_filter_start_at(pg_display_filter *filter, int64_t time) {
    pg_worker_lock(&filter->worker);
    if (time != filter->reset_at) {
        filter->reset_at = time;
        start_again(filter, filter->pass_start);
    }
    pg_worker_unlock(&filter->worker);
}

/* Returns with the lock held. */
static void follow(pg_display_filter *filter, int64_t time) {
    const pg_playhead playhead =
        filter->archive.recent ? (pg_playhead){0} : pg_recording_playhead(filter->archive.recording);
    const int64_t pass_start = playhead.pass_start;
    pg_worker_lock(&filter->worker);
    if (pass_start != filter->pass_start && time >= pass_start) {
        filter->pass_start = pass_start;
        filter->looped = true;
    }
    if (time < filter->time || (filter->time < 0 && filter->looped))
        start_again(filter, filter->pass_start);
    filter->time = time;
    filter->end = PG_MAX(filter->end, pass_start + playhead.length);
    apply_due(filter);
    if (has_work(filter))
        pg_worker_wake(&filter->worker);
}

pg_model *pg_display_filter_lock(pg_display_filter *filter, int64_t time, pg_display_filter_status *status) {
    follow(filter, time);
    *status = filter->status;
    /* Live input is always a frame behind, which is not worth a mention. */
    status->catching_up = filter->stale || filter->covered < time - PG_SECOND;
    return filter->model;
}

void pg_display_filter_unlock(pg_display_filter *filter) {
    pg_worker_unlock(&filter->worker);
}

void pg_display_filter_wait(pg_display_filter *filter, int64_t time) {
    follow(filter, time);
    while (behind(filter))
        pg_worker_wait(&filter->worker);
    pg_worker_unlock(&filter->worker);
}
