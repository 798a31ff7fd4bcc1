/* An "offset" is a distance along the timeline in ticks, with silences cut. A "place" runs from 0 to 1. */
#include "portglow/store/timeline.h"

#include <stdlib.h>
#include <string.h>

enum {
    BINS = 4096,
    /* A burst starts at a bin that has BURST_FACTOR times as much as both the one before it and the mean
     * of the CALM_BINS before it. */
    CALM_BINS = 20,
    BURST_FACTOR = 3,
    BUCKET_PARTS = 60 /* of saved history, lest an hour's packets stand in one bin */
};

/* Floors that keep the divisions by them finite. */
#define LEAST_SHARE 1e-3
#define LEAST_WIDTH 1e-9

#define SLIVER 0.5 /* of a tick: a packet in less time than this would make a false peak */

typedef struct bin {
    int64_t tick;  /* at its first offset */
    int64_t first; /* its first tick with packets */
    pg_counter counter;
} bin;

struct pg_timeline {
    pthread_mutex_t mutex;
    bool live;
    pg_timeline_extent extent;

    /* A refill replaces the rest. */
    int64_t width;                  /* of a bin, in offsets */
    int64_t next_tick, next_offset; /* just after the last tick added */
    pg_gaps gaps;                   /* of a live one */
    uint32_t count;
    bin bins[BINS];
};

pg_timeline *pg_timeline_create(void) {
    pg_timeline *timeline = pg_alloc(1, sizeof(pg_timeline));
    pthread_mutex_init(&timeline->mutex, NULL);
    timeline->width = 1;
    timeline->count = 1;
    return timeline;
}

static void add_bucket(void *context, const pg_bucket *bucket) {
    pg_timeline *timeline = context;
    const pg_bucket_info info = pg_bucket_describe(bucket);
    pg_counter all = pg_bucket_total(&info);
    const int64_t ticks = (info.end - info.start) / PG_TICK, parts = PG_MIN(ticks, BUCKET_PARTS);
    for (int64_t part = 0; part < parts; part++) {
        const int64_t from = info.start + ticks * part / parts * PG_TICK,
                      to = info.start + ticks * (part + 1) / parts * PG_TICK;
        const int64_t own = pg_gaps_time_outside(&timeline->gaps, from, to),
                      left = pg_gaps_time_outside(&timeline->gaps, from, info.end);
        const double share = own < left ? (double)own / (double)left : 1;
        const pg_counter counter = share < 1 ? (pg_counter){(uint64_t)((double)all.packets * share),
                                                            (uint64_t)((double)all.bytes * share)}
                                             : all;
        const pg_gap *gap = pg_gaps_find(&timeline->gaps, from + 1);
        pg_timeline_add(timeline, (gap && gap->to < to ? gap->to : from) / PG_TICK, counter);
        all = (pg_counter){all.packets - counter.packets, all.bytes - counter.bytes};
    }
}

static pg_timeline *from_history(pg_model *past, int64_t to) {
    pg_timeline *timeline = pg_timeline_create();
    pg_coverage coverage;
    pg_model_coverage(past, &coverage);
    timeline->gaps = coverage.gaps;
    timeline->live = true;
    timeline->bins[0].tick = timeline->next_tick = pg_model_earliest(past) / PG_TICK;
    pg_model_history(past, 0, to, add_bucket, timeline);
    return timeline;
}

pg_timeline *pg_timeline_create_live(pg_model *past) {
    return from_history(past, PG_FOREVER);
}

void pg_timeline_refill(pg_timeline *timeline, pg_model *past, int64_t to) {
    pg_timeline *fresh = from_history(past, to);
    const size_t kept = offsetof(pg_timeline, width);
    pthread_mutex_lock(&timeline->mutex);
    memcpy((char *)timeline + kept, (char *)fresh + kept, sizeof *timeline - kept);
    pthread_mutex_unlock(&timeline->mutex);
    pg_timeline_destroy(fresh);
}

void pg_timeline_destroy(pg_timeline *timeline) {
    pthread_mutex_destroy(&timeline->mutex);
    free(timeline);
}

/* Halves the bins in use: by pairs, or by dropping the older half once history no longer reaches it. */
static void make_room(pg_timeline *timeline) {
    if (timeline->live && timeline->width * (BINS / 2) > PG_HISTORY_SPAN / PG_TICK) {
        memmove(timeline->bins, timeline->bins + BINS / 2, BINS / 2 * sizeof(bin));
        timeline->next_offset -= timeline->width * (BINS / 2);
    } else {
        for (uint32_t index = 0; index < BINS / 2; index++) {
            bin pair = timeline->bins[2 * index];
            const bin *second = &timeline->bins[2 * index + 1];
            pair.first = pair.counter.packets ? pair.first : second->first;
            pg_counter_add(&pair.counter, second->counter);
            timeline->bins[index] = pair;
        }
        timeline->width *= 2;
    }
    timeline->count = BINS / 2;
}

static void add_tick(pg_timeline *timeline, int64_t tick, pg_counter counter) {
    int64_t gap = tick - timeline->next_tick;
    if (!timeline->live && gap > PG_SILENCE / PG_TICK)
        gap = (PG_LINGER + PG_RUN_UP) / PG_TICK;
    while (timeline->count * timeline->width <= timeline->next_offset + gap) {
        if (timeline->count == BINS) {
            make_room(timeline);
            continue;
        }
        const int64_t into_gap = timeline->count * timeline->width - timeline->next_offset;
        timeline->bins[timeline->count++] =
            (bin){.tick = into_gap < PG_LINGER / PG_TICK ? timeline->next_tick + into_gap
                                                         : tick - (gap - into_gap)};
    }
    bin *last = &timeline->bins[timeline->count - 1];
    if (!last->counter.packets)
        last->first = tick;
    pg_counter_add(&last->counter, counter);
    timeline->next_offset += gap + 1;
    timeline->next_tick = tick + 1;
}

void pg_timeline_add(pg_timeline *timeline, int64_t tick, pg_counter counter) {
    pthread_mutex_lock(&timeline->mutex);
    if (tick >= timeline->next_tick && counter.packets)
        add_tick(timeline, tick, counter);
    pthread_mutex_unlock(&timeline->mutex);
}

void pg_timeline_extend(pg_timeline *timeline, pg_timeline_extent extent) {
    pthread_mutex_lock(&timeline->mutex);
    timeline->extent.length = PG_MAX(timeline->extent.length, extent.length);
    timeline->extent.known = PG_MAX(timeline->extent.known, extent.known);
    pthread_mutex_unlock(&timeline->mutex);
}

pg_timeline_extent pg_timeline_measure(pg_timeline *timeline) {
    pthread_mutex_lock(&timeline->mutex);
    const pg_timeline_extent extent = timeline->extent;
    pthread_mutex_unlock(&timeline->mutex);
    return extent;
}

static uint32_t bin_of(const pg_timeline *timeline, int64_t tick) {
    uint32_t low = 0;
    for (uint32_t high = timeline->count - 1; low < high;) {
        const uint32_t middle = (low + high + 1) / 2;
        if (timeline->bins[middle].tick <= tick)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static double ticks_since(int64_t tick, int64_t time) {
    return (double)(time - tick * PG_TICK) / (double)PG_TICK;
}

static double offset_of(const pg_timeline *timeline, int64_t time) {
    if (time / PG_TICK >= timeline->next_tick) {
        /* After the last packet comes a silence, and after that whatever has not been read yet. */
        const int64_t end = PG_MAX(timeline->extent.length, timeline->next_tick * PG_TICK);
        const double quiet = ticks_since(timeline->next_tick, PG_MIN(time, end));
        return (double)timeline->next_offset +
               (timeline->live ? quiet : fmin(quiet, (double)PG_SILENCE / (double)PG_TICK)) +
               ticks_since(0, PG_MAX(time - end, 0));
    }
    const uint32_t index = bin_of(timeline, time / PG_TICK);
    const int64_t first = index * timeline->width;
    return (double)first + PG_CLAMP(ticks_since(timeline->bins[index].tick, time), 0,
                                    (double)PG_MIN(timeline->width, timeline->next_offset - first));
}

/* What is shown, in offsets. Until a file is all read, its width is guessed from the known share. */
typedef struct viewport {
    double low, width;
    double known; /* the end of the part that has been read */
} viewport;

static viewport viewport_of(const pg_timeline *timeline) {
    const pg_timeline_extent extent = timeline->extent;
    const double low = timeline->live ? offset_of(timeline, PG_MAX(extent.length - PG_HISTORY_SPAN, 0)) : 0;
    const double known = offset_of(timeline, extent.length);
    return (viewport){.low = low,
                      .width = fmax((known - low) / fmax(extent.known, LEAST_SHARE), LEAST_WIDTH),
                      .known = known};
}

/* The ticks between two offsets that are in no gap. */
static double ticks_counted(const pg_timeline *timeline, double from, double to) {
    if (timeline->gaps.count == 0)
        return fmax(to - from, 0);
    const int64_t zero = timeline->bins[0].tick * PG_TICK; /* a live timeline cuts no silences */
    return ticks_since(0, pg_gaps_time_outside(&timeline->gaps, zero + llround(from * (double)PG_TICK),
                                               zero + llround(to * (double)PG_TICK)));
}

/* The last tick's packets lie before `end`. */
static pg_rate rate_between(const pg_timeline *timeline, double from, double to, double end) {
    const double width = (double)timeline->width;
    const double seconds = ticks_counted(timeline, from, to) * (double)PG_TICK / (double)PG_SECOND;
    double packets = 0, bytes = 0;
    for (uint32_t index = (uint32_t)fmin(from / width, BINS);
         index < timeline->count && index * width < fmin(to, end); index++) {
        const double start = index * width, stop = fmin(start + width, end);
        const double share = ticks_counted(timeline, fmax(from, start), fmin(to, stop)) /
                             fmax(ticks_counted(timeline, start, stop), fmin(end, SLIVER));
        packets += share * (double)timeline->bins[index].counter.packets;
        bytes += share * (double)timeline->bins[index].counter.bytes;
    }
    return seconds > 0 ? (pg_rate){(float)(packets / seconds), (float)(bytes / seconds)} : (pg_rate){0};
}

/* A tick is added when it ends, or when the input does. Until then it looks like the one before. */
static pg_rate column_rate(const pg_timeline *timeline, viewport seen, double from, double to) {
    const double added = (double)timeline->next_offset, finished = floor(seen.known + LEAST_WIDTH);
    if (timeline->extent.known < 1)
        return from >= seen.known ? (pg_rate){PG_RATE_UNREAD, PG_RATE_UNREAD}
                                  : rate_between(timeline, from, to, added);
    if (timeline->gaps.count && ticks_counted(timeline, from, to) == 0)
        return (pg_rate){PG_RATE_GAP, PG_RATE_GAP};
    if (seen.known < added || to <= finished)
        return rate_between(timeline, from, to, fmin(added, seen.known));
    return rate_between(timeline, fmax(fmin(from, finished - 1), 0), finished, added);
}

void pg_timeline_rates(pg_timeline *timeline, pg_rate *rates, uint32_t count) {
    pthread_mutex_lock(&timeline->mutex);
    const viewport seen = viewport_of(timeline);
    for (uint32_t index = 0; index < count; index++)
        rates[index] = column_rate(timeline, seen, seen.low + seen.width * index / count,
                                   seen.low + seen.width * (index + 1) / count);
    pthread_mutex_unlock(&timeline->mutex);
}

void pg_timeline_series_rates(pg_timeline *timeline, const pg_tick_series *series, pg_rate *rates,
                              uint32_t count) {
    pthread_mutex_lock(&timeline->mutex);
    const viewport seen = viewport_of(timeline);
    const double width = seen.width / count, read = offset_of(timeline, series->covered);
    for (uint32_t index = 0; index < count; index++)
        rates[index] =
            seen.low + width * index < read ? (pg_rate){0} : (pg_rate){PG_RATE_UNREAD, PG_RATE_UNREAD};
    for (const pg_series_step *step = series->steps; step != series->steps + series->count; step++) {
        const double from = offset_of(timeline, step->first * PG_TICK),
                     to = fmax(fmin(offset_of(timeline, (step->last + 1) * PG_TICK), read),
                               from + LEAST_WIDTH);
        const double seconds = fmax(to - from, fmin(read, SLIVER)) * (double)PG_TICK / (double)PG_SECOND;
        for (uint32_t index = (uint32_t)PG_CLAMP((from - seen.low) / width, 0, count);
             index < count && seen.low + width * index < fmin(to, read); index++) {
            const double start = seen.low + width * index;
            const double share = fmax(fmin(to, start + width) - fmax(from, start), 0) / width / seconds;
            rates[index].packets += (float)(share * (double)step->counter.packets);
            rates[index].bytes += (float)(share * (double)step->counter.bytes);
        }
    }
    pthread_mutex_unlock(&timeline->mutex);
}

double pg_timeline_place_of(pg_timeline *timeline, int64_t time) {
    pthread_mutex_lock(&timeline->mutex);
    const viewport seen = viewport_of(timeline);
    const double place = (offset_of(timeline, PG_MAX(time, 0)) - seen.low) / seen.width;
    pthread_mutex_unlock(&timeline->mutex);
    return PG_CLAMP(place, 0, 1);
}

static int64_t time_after(int64_t time, double ticks) {
    return time +
           llround(fmin(ticks * (double)PG_TICK, (double)(PG_LATEST_TIME - PG_MIN(time, PG_LATEST_TIME))));
}

static int64_t time_of(const pg_timeline *timeline, double offset) {
    if (offset >= (double)timeline->next_offset)
        return time_after(timeline->next_tick * PG_TICK, offset - (double)timeline->next_offset);
    const int64_t index = (int64_t)offset / timeline->width;
    return time_after(timeline->bins[index].tick * PG_TICK, offset - (double)(index * timeline->width));
}

int64_t pg_timeline_time_at(pg_timeline *timeline, double place) {
    pthread_mutex_lock(&timeline->mutex);
    const viewport seen = viewport_of(timeline);
    const double offset = seen.low + fmin(fmax(place, 0), 1) * seen.width;
    const int64_t time =
        offset >= seen.known || place >= 1
            ? time_after(timeline->extent.length, timeline->extent.known < 1 ? offset - seen.known : 0)
            : time_of(timeline, offset);
    pthread_mutex_unlock(&timeline->mutex);
    return time;
}

int64_t pg_timeline_time_before(pg_timeline *timeline, int64_t time, int64_t by) {
    const int64_t plain = PG_MAX(time - by, 0);
    pthread_mutex_lock(&timeline->mutex);
    const double offset = fmax(offset_of(timeline, time) - ticks_since(0, by), 0);
    const bool cut = offset < offset_of(timeline, plain) - 1;
    const int64_t found = cut ? PG_MIN(time_of(timeline, offset), plain) : plain;
    pthread_mutex_unlock(&timeline->mutex);
    return found;
}

static bool starts_burst(const pg_timeline *timeline, uint32_t index) {
    const uint32_t calm = PG_MIN(index, (uint32_t)CALM_BINS);
    uint64_t before = 0;
    for (uint32_t back = 1; back <= calm; back++)
        before += timeline->bins[index - back].counter.packets;
    const uint64_t usual = PG_MAX((before + calm - 1) / calm, timeline->bins[index - 1].counter.packets);
    return timeline->bins[index].counter.packets > BURST_FACTOR * usual;
}

int64_t pg_timeline_next_burst(pg_timeline *timeline, int64_t time) {
    pthread_mutex_lock(&timeline->mutex);
    uint32_t index = PG_MAX(bin_of(timeline, time / PG_TICK), 1);
    while (index < timeline->count &&
           !(timeline->bins[index].first >= time / PG_TICK && starts_burst(timeline, index)))
        index++;
    const int64_t found = index < timeline->count ? (timeline->bins[index].first + 1) * PG_TICK : -1;
    pthread_mutex_unlock(&timeline->mutex);
    return found;
}
