#include "portglow/pipeline/ordered_counter.h"

#include <stdlib.h>

/* Time stops here, some 146 years in, so that sums of times cannot overflow. */
#define LATEST_TIME (INT64_C(1) << 62)

typedef struct capture_clock {
    bool running; /* false until the first packet */
    int64_t time, highest_stamp;
} capture_clock;

/* All that a feed needs, beside its source's place, to go on. */
typedef struct feed_state {
    capture_clock clock; /* before the first packet of the batch */
    uint32_t used;       /* packets of the batch already counted */
    pg_ordered_counter_place place;
} feed_state;

struct pg_ordered_counter_mark {
    pg_seek_pos *source;
    feed_state state;
};

struct pg_ordered_counter {
    pg_ordered_counter_desc desc;
    pg_classifier *classifier; /* NULL where nothing is counted */
    feed_state state;
    capture_clock clock_after; /* the batch */
    pg_batch batch;
    int64_t *times;
    uint32_t time_room;
    uint32_t skip; /* packets to pass over, after a seek to the middle of a batch */

    int64_t tick;
    bool holding, discarding;
    pg_step ending; /* PG_STEP_MORE until there is one */
    pg_error fault;
};

static int64_t clock_advance(capture_clock *clock, int64_t stamp) {
    const int64_t gained = clock->running ? stamp - clock->highest_stamp : 0;
    if (gained >= 0 || gained < -PG_SECOND)
        clock->highest_stamp = stamp;
    clock->time += PG_CLAMP(gained, 0, LATEST_TIME - clock->time);
    clock->running = true;
    return clock->time;
}

static void hand_on(void *context, pg_delta delta) {
    const pg_ordered_counter *feed = context;
    if (!feed->discarding)
        feed->desc.take(feed->desc.context, feed->tick, delta);
}

pg_ordered_counter *pg_ordered_counter_create(const pg_ordered_counter_desc *desc, pg_error *error) {
    pg_ordered_counter *feed = pg_alloc(1, sizeof *feed);
    feed->desc = *desc;
    feed->state.place.next_time = PG_FOREVER;
    if (desc->take && !(feed->classifier = pg_classifier_create(&desc->backend, 0,
                                                                (pg_delta_consumer){feed, hand_on}, error))) {
        free(feed);
        return NULL;
    }
    return feed;
}

void pg_ordered_counter_destroy(pg_ordered_counter *feed) {
    if (!feed)
        return;
    pg_classifier_destroy(feed->classifier);
    free(feed->times);
    free(feed);
}

bool pg_ordered_counter_flush(pg_ordered_counter *feed, pg_error *error) {
    if (!feed->holding)
        return true;
    feed->holding = false;
    return (!feed->classifier || pg_classifier_flush(feed->classifier, error)) &&
           pg_batch_consumers_flush(&feed->desc.consumers, 0, error);
}

/* Hands on what is held, then returns `step`. An ending is kept, with its error, to be repeated. */
static pg_step conclude(pg_ordered_counter *feed, pg_step step, pg_error *error) {
    pg_error flushing;
    if (!pg_ordered_counter_flush(feed, &flushing) && step != PG_STEP_FAILED) {
        *error = flushing;
        step = PG_STEP_FAILED;
    }
    if (step == PG_STEP_FAILED)
        feed->fault = *error;
    if (step == PG_STEP_FAILED || step == PG_STEP_END) {
        feed->ending = step;
        feed->state.place.next_time = PG_FOREVER;
    }
    return step;
}

static void note_next(pg_ordered_counter *feed) {
    pg_ordered_counter_place *place = &feed->state.place;
    place->next_time = feed->state.used < feed->batch.count ? feed->times[feed->state.used] : PG_FOREVER;
}

static void accept_batch(pg_ordered_counter *feed) {
    pg_batch *batch = &feed->batch;
    const uint32_t skipped = PG_MIN(feed->skip, batch->count);
    if (batch->count > feed->time_room)
        feed->times = pg_realloc(feed->times, feed->time_room = batch->count, sizeof(int64_t));
    capture_clock clock = feed->clock_after;
    for (uint32_t index = 0; index < batch->count; index++)
        feed->times[index] = clock_advance(&clock, batch->stamps[index]);
    batch->times = feed->times;
    feed->clock_after = clock;
    feed->state.used = skipped;
    feed->skip -= skipped;
    if (feed->state.place.packets == 0 && batch->count > 0)
        feed->state.place.origin = batch->stamps[0] - feed->times[0];
    note_next(feed);
}

static pg_step read_batch(pg_ordered_counter *feed, int64_t wait, pg_error *error) {
    pg_source *source = feed->desc.source;
    feed->state.clock = feed->clock_after;
    feed->state.used = feed->batch.count = 0;
    pg_batch batch;
    switch (source->ops->read(source, &batch, wait, error)) {
    case PG_READ_PACKETS:
        feed->batch = batch;
        accept_batch(feed);
        return PG_STEP_MORE;
    case PG_READ_IDLE:
        return conclude(feed, PG_STEP_IDLE, error);
    case PG_READ_END:
        return conclude(feed, PG_STEP_END, error);
    case PG_READ_FAILED:
        break;
    }
    return conclude(feed, PG_STEP_FAILED, error);
}

/* How many of the batch's unused packets come before `time`. */
static uint32_t count_before(const pg_ordered_counter *feed, int64_t time) {
    uint32_t low = feed->state.used, high = feed->batch.count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (feed->times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low - feed->state.used;
}

static bool count_packets(pg_ordered_counter *feed, int64_t until, pg_error *error) {
    pg_ordered_counter_place *place = &feed->state.place;
    const int64_t tick = place->next_time / PG_TICK;
    if (tick != feed->tick && !pg_ordered_counter_flush(feed, error))
        return false;
    feed->tick = tick;
    feed->holding = true;

    const uint64_t allowed =
        feed->desc.limits.packets ? feed->desc.limits.packets - place->packets : UINT64_MAX;
    const uint32_t due = count_before(feed, PG_MIN(until, (tick + 1) * PG_TICK));
    const pg_batch part = pg_batch_part(&feed->batch, feed->state.used, (uint32_t)PG_MIN(due, allowed));
    feed->state.used += part.count;
    place->packets += part.count;
    place->last_time = feed->times[feed->state.used - 1];
    place->origin = part.stamps[part.count - 1] - place->last_time;
    note_next(feed);
    return (!feed->classifier || pg_classifier_add(feed->classifier, &part, error)) &&
           pg_batch_consumers_consume(&feed->desc.consumers, 0, &part, error);
}

pg_step pg_ordered_counter_step(pg_ordered_counter *feed, int64_t until, int64_t wait, pg_error *error) {
    const pg_limits limits = feed->desc.limits;
    const pg_ordered_counter_place *place = &feed->state.place;
    if (feed->ending == PG_STEP_FAILED)
        *error = feed->fault;
    if (feed->ending != PG_STEP_MORE)
        return feed->ending;
    if (limits.packets && place->packets >= limits.packets)
        return conclude(feed, PG_STEP_END, error);
    if (feed->state.used == feed->batch.count)
        return read_batch(feed, wait, error);

    const int64_t end = limits.duration ? limits.duration : PG_FOREVER;
    if (place->next_time >= end)
        return conclude(feed, PG_STEP_END, error);
    if (place->next_time >= until)
        return conclude(feed, PG_STEP_REACHED, error);
    return count_packets(feed, PG_MIN(until, end), error) ? PG_STEP_MORE
                                                          : conclude(feed, PG_STEP_FAILED, error);
}

pg_ordered_counter_place pg_ordered_counter_where(const pg_ordered_counter *feed) {
    return feed->state.place;
}

pg_ordered_counter_mark *pg_ordered_counter_mark_create(pg_ordered_counter *feed) {
    pg_ordered_counter_mark mark = {feed->desc.source->ops->mark(feed->desc.source), feed->state};
    mark.state.used += feed->skip;
    return pg_copy(&mark, sizeof mark);
}

void pg_ordered_counter_mark_destroy(pg_ordered_counter_mark *mark) {
    if (mark)
        free(mark->source);
    free(mark);
}

bool pg_ordered_counter_seek(pg_ordered_counter *feed, const pg_ordered_counter_mark *mark, pg_error *error) {
    feed->discarding = true;
    const bool flushed = pg_ordered_counter_flush(feed, error);
    feed->discarding = false;
    feed->state = mark ? mark->state : (feed_state){.place.next_time = PG_FOREVER};
    feed->clock_after = feed->state.clock;
    feed->skip = feed->state.used;
    feed->state.used = feed->batch.count = 0;
    feed->ending = PG_STEP_MORE;
    return flushed && feed->desc.source->ops->seek(feed->desc.source, mark ? mark->source : NULL, error);
}
