/* Each edge between two parts is judged by the traffic in a window on either side of it, for all traffic and
 * for each of the busiest services. The nearer parts weigh more, so a burst scores highest at its start. */
#include "changes.h"

#include <stdlib.h>

enum {
    WINDOWS = 16,      /* in the whole capture, */
    LEAST_WINDOW = 25, /* but of at least this many parts */
    LEAST_PACKETS = 30 /* on the busier side */
};

#define ALL PG_ABSENT /* in place of a service's key */
#define LEAST_SIZE 0.015
#define LEAST_RATIO 3.0         /* of the rates of all traffic */
#define LEAST_SERVICE_RATIO 6.0 /* of one service's */
#define PACKETS_WEIGHT 0.7      /* a change in both is told in bits */
#define FALL_WEIGHT 0.4         /* every burst ends, and its start says more */
#define BURST_SHARE 0.9 /* of a window: the new rate is taken over as long as it takes to get so much */

typedef struct finder {
    const pg_survey *survey;
    uint32_t window;
    pg_counter ordinary;         /* outside alerts */
    bool taken[PG_SURVEY_PARTS]; /* by an alert or a larger change, with their windows */
    pg_counter series[PG_SURVEY_PARTS];
} finder;

static double amount(pg_counter counter, pg_unit unit) {
    return unit == PG_UNIT_BITS ? (double)counter.bytes * 8 : (double)counter.packets;
}

static double sum_of(const pg_survey *survey, uint32_t key, pg_unit unit, uint32_t first, uint32_t end) {
    double sum = 0;
    for (uint32_t at = first; at < end; at++)
        sum += amount(pg_survey_counter(&survey->parts[at], key), unit);
    return sum;
}

static double rate_of(const pg_survey *survey, uint32_t key, pg_unit unit, uint32_t first, uint32_t end) {
    return sum_of(survey, key, unit, first, end) * PG_SECOND /
           (double)PG_MAX(survey->edges[end] - survey->edges[first], PG_TICK);
}

static void take(finder *self, uint32_t first, uint32_t end) {
    for (uint32_t at = first > self->window ? first - self->window : 0;
         at < PG_MIN(end + self->window, self->survey->part_count); at++)
        self->taken[at] = true;
}

static void leave_out_alerts(finder *self) {
    const pg_survey *survey = self->survey;
    for (uint32_t at = 0; at < survey->part_count; at++) {
        bool alerted = false;
        for (const pg_alert *alert = survey->alerts; alert < survey->alerts + survey->alert_count; alert++)
            alerted |= alert->start < survey->edges[at + 1] + PG_SECOND &&
                       alert->end + PG_SECOND > survey->edges[at];
        if (alerted)
            take(self, at, at + 1);
        else
            pg_counter_add(&self->ordinary, survey->parts[at].all);
    }
}

/* Of the series, and 0 for no change worth telling. */
static double size_at(const finder *self, uint32_t edge, pg_unit unit, double least_ratio) {
    const uint32_t lengths[2] = {PG_MIN(self->window, edge),
                                 PG_MIN(self->window, self->survey->part_count - edge)};
    double means[2], packets[2] = {0};
    for (uint32_t side = 0; side < 2; side++) {
        double sum = 0, weights = 0;
        for (uint32_t away = 0; away < lengths[side]; away++) {
            const pg_counter counter = self->series[side ? edge + away : edge - 1 - away];
            sum += amount(counter, unit) * (self->window - away);
            weights += self->window - away;
            packets[side] += (double)counter.packets;
        }
        means[side] = sum / weights;
    }
    const bool rises = means[1] > means[0];
    if (means[rises] < least_ratio * means[!rises] || packets[rises] < LEAST_PACKETS)
        return 0;
    return fabs(means[1] - means[0]) * lengths[rises] / fmax(amount(self->ordinary, unit), 1) *
           (rises ? 1 : FALL_WEIGHT) * (unit == PG_UNIT_BITS ? 1 : PACKETS_WEIGHT);
}

/* A side of under a quarter of a window would make a change of every capture's first and last packets. */
static pg_change largest_of(finder *self, uint32_t key) {
    const pg_survey *survey = self->survey;
    const uint32_t margin = (self->window + 3) / 4;
    for (uint32_t at = 0; at < survey->part_count; at++)
        self->series[at] = pg_survey_counter(&survey->parts[at], key);
    pg_change best = {0};
    for (uint32_t edge = margin; edge + margin <= survey->part_count; edge++)
        for (pg_unit unit = PG_UNIT_PACKETS; unit <= PG_UNIT_BITS && !self->taken[edge]; unit++) {
            const double size = size_at(self, edge, unit, key == ALL ? LEAST_RATIO : LEAST_SERVICE_RATIO);
            if (size > best.size)
                best = (pg_change){.size = size, .part = edge, .unit = unit, .service = key};
        }
    return best;
}

/* Whichever service differs most between the two sides. */
static void attribute(const pg_survey *survey, pg_change *change, uint32_t first, uint32_t end) {
    const bool rises = change->rates[1] > change->rates[0];
    const uint32_t edge = change->part;
    double most = 0;
    for (const pg_survey_traffic *part = &survey->parts[rises ? edge : first];
         part < &survey->parts[rises ? end : edge]; part++) {
        const uint32_t key = part->services->key;
        if (!part->count || key == change->service)
            continue;
        const double share = (rate_of(survey, key, change->unit, edge, end) -
                              rate_of(survey, key, change->unit, first, edge)) /
                             (change->rates[1] - change->rates[0]);
        if (share > fmax(most, 0.2)) {
            most = share;
            change->service = key;
        }
    }
    change->mostly = most > 0.5;
}

/* Whether the part holds a silence that would outweigh a whole window. */
static bool has_long_silence(const finder *self, uint32_t part) {
    const int64_t from = self->survey->edges[part], to = self->survey->edges[part + 1];
    return (to - from) / self->window > pg_time_set_outside(&self->survey->extent.skips, from, to);
}

/* False where the plain rates do not bear the change out. Those are not taken across a long silence. */
static bool describe(const finder *self, pg_change *change) {
    const pg_survey *survey = self->survey;
    const pg_unit unit = change->unit;
    const uint32_t edge = change->part, key = change->service;
    uint32_t first = edge, last = edge;
    while (first > 0 && edge - first < self->window && !has_long_silence(self, first - 1))
        first--;
    while (last < survey->part_count && last - edge < self->window && !has_long_silence(self, last))
        last++;
    if (last == edge)
        return false;
    change->after_silence =
        first > 0 && has_long_silence(self, first - 1) && sum_of(survey, ALL, unit, first, edge) == 0;
    first -= first == edge;
    const double after = sum_of(survey, key, unit, edge, last);
    const bool rises = after / (last - edge) > sum_of(survey, key, unit, first, edge) / (edge - first);
    uint32_t end = edge + 1;
    while (end < last && (!rises || sum_of(survey, key, unit, edge, end) < BURST_SHARE * after ||
                          survey->edges[end] - survey->edges[edge] < PG_SECOND))
        end++;
    change->after = (pg_time_range){survey->edges[edge], survey->edges[end]};
    const double all[2] = {rate_of(survey, ALL, unit, first, edge), rate_of(survey, ALL, unit, edge, end)};
    change->of_all = key == ALL || all[rises] >= LEAST_RATIO * all[!rises];
    for (uint32_t side = 0; side < 2; side++) {
        const uint32_t from = side ? edge : first, to = side ? end : edge;
        change->rates[side] = change->of_all ? all[side] : rate_of(survey, key, unit, from, to);
        change->lengths[side] = sum_of(survey, ALL, PG_UNIT_BITS, from, to) / 8 /
                                fmax(sum_of(survey, ALL, PG_UNIT_PACKETS, from, to), 1);
    }
    if (change->rates[rises] < LEAST_RATIO * change->rates[!rises])
        return false;
    if (change->of_all) {
        change->service = ALL;
        attribute(survey, change, first, end);
    }
    return true;
}

uint32_t pg_changes_find(const pg_survey *survey, pg_change changes[PG_MOST_CHANGES]) {
    finder *self = pg_alloc(1, sizeof *self);
    self->survey = survey;
    self->window = PG_MAX(survey->part_count / WINDOWS, (uint32_t)LEAST_WINDOW);
    leave_out_alerts(self);
    uint32_t count = 0;
    while (count < PG_MOST_CHANGES) {
        pg_change best = largest_of(self, ALL);
        for (uint32_t at = 0; at < survey->total.count; at++) {
            const pg_change change = largest_of(self, survey->total.services[at].key);
            best = change.size > best.size ? change : best;
        }
        if (best.size < LEAST_SIZE)
            break;
        take(self, best.part, best.part + 1);
        if (describe(self, &best))
            changes[count++] = best;
    }
    free(self);
    return count;
}
