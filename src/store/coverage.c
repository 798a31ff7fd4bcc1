#include "portglow/store/coverage.h"

#include <math.h>
#include <string.h>

#include "model_state.h"

/* A packet in a sliver of time beside a gap would make a false peak. */
#define SLIVER (PG_TICK / 2)
#define FINEST_STAMP (PG_MILLISECOND / 1000)

/* After a file or pipe a gap is under a tick long, and only the step in the origin shows the time away. */
static double length_of(const pg_gap *gap, const pg_gap *next) {
    const double step = gap->origin && next->origin ? (double)next->origin - (double)gap->origin : 0;
    return (double)(gap->to - gap->from) + fabs(step);
}

void pg_gaps_add(pg_gaps *gaps, pg_gap gap) {
    if (gaps->count == PG_MOST_GAPS) {
        uint32_t least = 0;
        double shortest = INFINITY;
        for (uint32_t at = 0; at < gaps->count; at++) {
            const double length =
                length_of(&gaps->list[at], at + 1 < gaps->count ? &gaps->list[at + 1] : &gap);
            least = length < shortest ? at : least;
            shortest = fmin(length, shortest);
        }
        memmove(gaps->list + least, gaps->list + least + 1, (--gaps->count - least) * sizeof gap);
    }
    gaps->list[gaps->count++] = gap;
}

static uint32_t ended_by(const pg_gaps *gaps, int64_t time) {
    uint32_t low = 0;
    for (uint32_t high = gaps->count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (gaps->list[middle].to <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void pg_gaps_fill(pg_gaps *gaps, int64_t from, int64_t to) {
    const uint32_t first = ended_by(gaps, from);
    if (first == gaps->count || gaps->list[first].from >= to)
        return;
    const pg_gaps old = *gaps;
    gaps->count = first;
    for (const pg_gap *gap = old.list + first; gap != old.list + old.count; gap++) {
        if (gap->from < from)
            pg_gaps_add(gaps, (pg_gap){gap->from, from, gap->origin});
        if (gap->to > to)
            pg_gaps_add(gaps, (pg_gap){PG_MAX(gap->from, to), gap->to, gap->origin});
    }
}

void pg_gaps_move_back(pg_gaps *gaps, int64_t by, int64_t kept_from) {
    const uint32_t gone = ended_by(gaps, kept_from);
    gaps->count -= gone;
    for (uint32_t at = 0; at < gaps->count; at++) {
        const pg_gap gap = gaps->list[gone + at];
        gaps->list[at] =
            (pg_gap){PG_MAX(gap.from - by, 0), gap.to - by, gap.origin ? pg_stamp_sum(gap.origin, by) : 0};
    }
}

int64_t pg_gaps_time_outside(const pg_gaps *gaps, int64_t from, int64_t to) {
    if (to <= from)
        return 0;
    int64_t time = to - from;
    for (uint32_t at = ended_by(gaps, from); at < gaps->count && gaps->list[at].from < to; at++)
        time -= PG_MIN(gaps->list[at].to, to) - PG_MAX(gaps->list[at].from, from);
    return time;
}

const pg_gap *pg_gaps_find(const pg_gaps *gaps, int64_t time) {
    const uint32_t at = ended_by(gaps, time);
    return at < gaps->count && gaps->list[at].from < time ? &gaps->list[at] : NULL;
}

int64_t pg_gaps_run_start(const pg_gaps *gaps, int64_t time) {
    const uint32_t count = ended_by(gaps, time);
    return count ? gaps->list[count - 1].to : 0;
}

const pg_gap *pg_gaps_next_with_origin(const pg_gaps *gaps, int64_t time) {
    for (uint32_t at = ended_by(gaps, time); at < gaps->count; at++)
        if (gaps->list[at].origin)
            return &gaps->list[at];
    return NULL;
}

/* A gap is known by its end, since a release without this section may have added or dropped some. */
void pg_gaps_serialize_origins(void *context, pg_serial *serial) {
    pg_gaps *gaps = context;
    const uint32_t count = pg_serial_below(serial, gaps->count, PG_MOST_GAPS + 1);
    for (uint32_t at = 0; at < count && !serial->failed; at++) {
        pg_gap gap = serial->reading ? (pg_gap){0} : gaps->list[at];
        pg_serial_i64(serial, &gap.to);
        pg_serial_i64(serial, &gap.origin);
        const uint32_t ended = ended_by(gaps, gap.to);
        if (serial->reading && ended && gaps->list[ended - 1].to == gap.to)
            gaps->list[ended - 1].origin = gap.origin;
    }
}

bool pg_coverage_starts_late(const pg_coverage *coverage) {
    return coverage->gaps.count && coverage->gaps.list->from == 0 &&
           coverage->gaps.list->to >= coverage->from;
}

int64_t pg_coverage_within(const pg_coverage *coverage, int64_t from, int64_t to) {
    return pg_gaps_time_outside(&coverage->gaps, PG_MAX(from, coverage->from), PG_MIN(to, coverage->to));
}

bool pg_coverage_is_young(const pg_coverage *coverage, int64_t time) {
    return time - PG_MAX(coverage->from, coverage->rates_from) < SLIVER;
}

int64_t pg_coverage_divisor(const pg_coverage *coverage, int64_t from, int64_t to) {
    return PG_MAX(pg_coverage_within(coverage, from, to),
                  to > coverage->rates_from ? coverage->shortest : SLIVER);
}

int64_t pg_rate_duration(uint64_t packets, int64_t duration) {
    return packets == 1 || duration < FINEST_STAMP ? PG_MAX(duration, PG_SECOND) : duration;
}

double pg_ewma_weight(int64_t from, int64_t to) {
    if (to <= from)
        return 0;
    const int64_t first = from / PG_TICK, last = (to - 1) / PG_TICK;
    const double fade = -PG_TICK_SECONDS / (double)PG_EWMA_SECONDS, left = exp(fade),
                 gain = (1 - left) / (double)PG_TICK;
    if (first == last)
        return gain * (double)(to - from);
    const double first_left = exp(fade * (double)(last - first));
    return gain * (double)(to - last * PG_TICK) + (left - first_left) +
           gain * (double)((first + 1) * PG_TICK - from) * first_left;
}

static int64_t counted_to(const pg_model *model) {
    return model->time + model->lead;
}

int64_t pg_model_rates_from(const pg_model *model) {
    return PG_MAX(model->counted_from, pg_gaps_run_start(&model->rollup->gaps, counted_to(model)));
}

/* Whether rates are under a second old and rest on one packet, or on one instant. */
static bool is_too_brief(const pg_model *model, int64_t duration) {
    if (duration >= PG_SECOND)
        return false;
    float sum = 0;
    for (uint32_t key = PG_KEY_PROTO_CLASSES; key <= PG_LAST_KEY_PROTO_CLASSES; key++)
        sum += model->ewmas[key].rate.packets;
    /* Within a second, a packet keeps over half of its weight. */
    const uint64_t packets = (uint64_t)ceilf(sum / pg_model_gain(model) * 0.999f);
    return pg_rate_duration(packets, duration) != duration;
}

int64_t pg_model_rate_time(const pg_model *model) {
    const int64_t from = pg_model_rates_from(model), to = PG_MAX(counted_to(model), from + 1);
    if (pg_gaps_find(&model->rollup->gaps, to))
        return pg_time_sum(to, PG_EWMA_TICKS * PG_TICK);
    double weight = pg_ewma_weight(from, to);
    if (is_too_brief(model, to - from))
        weight *= (double)PG_SECOND / (double)(to - from);
    return pg_tick_ceiling(to) + llround(log(weight) * (double)PG_EWMA_SECONDS * (double)PG_SECOND);
}

void pg_model_coverage(const pg_model *model, pg_coverage *coverage) {
    const pg_rollup *rollup = model->rollup;
    /* In the tick that it starts in, a model has only its present tick to show. */
    coverage->from = model->time < model->since ? model->counted_from : pg_model_earliest(model);
    coverage->to = counted_to(model);
    coverage->dropped = rollup->horizon > model->since;
    coverage->rates_from = pg_model_rates_from(model);
    coverage->shortest =
        is_too_brief(model, coverage->to - coverage->rates_from)
            ? PG_SECOND
            : PG_CLAMP(coverage->to - PG_MAX(coverage->from, coverage->rates_from), 1, SLIVER);
    coverage->gaps = rollup->gaps;
}
