#include "baseline_state.h"

#include <stdlib.h>
#include <time.h>

enum {
    LEAST_SECONDS = 600, /* fewer say little about an hour, and are carried into the next */
    /* A rate is stored as a byte: 0 for none, then this many steps to a doubling, from 1/128 a second. */
    STEPS = 7,
    LOWEST_POWER = -7
};

pg_baseline *pg_baseline_create(bool dense) {
    pg_baseline *baseline = pg_alloc(1, sizeof *baseline);
    if (dense)
        pg_use_huge_pages(baseline->now, sizeof baseline->now);
    baseline->previous = PG_HOURS;
    baseline->minute = INT64_MIN;
    for (uint32_t code = 1; code < PG_COUNT(baseline->rates); code++)
        baseline->rates[code] = exp2f((float)code / STEPS + LOWEST_POWER);
    tzset();
    return baseline;
}

void pg_baseline_destroy(pg_baseline *baseline) {
    free(baseline);
}

void pg_baseline_store(uint8_t *code, float rate) {
    const long step = rate > 0 ? lroundf((log2f(rate) - LOWEST_POWER) * STEPS) : 0;
    if (*code != PG_CLAMP(step, 0, UINT8_MAX))
        *code = (uint8_t)PG_CLAMP(step, 0, UINT8_MAX);
}

/* A peak loses a step a day, so it halves in a week and a weekly job stays normal. A suspect peak adds
 * only a quarter of its height: it is still reported on its second day, and is normal from its third. */
static void fold_key(pg_baseline *baseline, uint32_t key) {
    const pg_hour_sums now = baseline->now[key];
    uint8_t *mean = &baseline->mean[baseline->hour][key], *peak = &baseline->peak[baseline->hour][key];
    const float faded = baseline->rates[PG_MAX(*peak, 1) - 1];
    const bool recurs = faded >= now.suspect_peak / 8;
    const float today = (now.sum + (recurs ? now.excess : 0)) / (float)baseline->seconds;
    const float before = baseline->rates[*mean];
    pg_baseline_store(mean, before + (today - before) / (float)baseline->days[baseline->hour]);
    pg_baseline_store(peak,
                      fmaxf(fmaxf(faded, now.peak), fminf(faded + now.suspect_peak / 4, now.suspect_peak)));

    const uint32_t bit = UINT32_C(1) << baseline->hour;
    if (now.active >= baseline->seconds - baseline->seconds / 100)
        baseline->steady[key] |= bit;
    else if (baseline->steady[key] & bit)
        baseline->steady[key] &= ~bit;
    if (now.active)
        baseline->now[key] = (pg_hour_sums){0};
}

static void fold(pg_baseline *baseline) {
    const uint32_t hour = baseline->hour;
    baseline->days[hour] = PG_MIN(baseline->days[hour] + 1, (uint32_t)PG_MEMORY_DAYS);
    for (uint32_t key = 0; key < PG_TRACKED_KEYS; key++)
        if (baseline->now[key].active || baseline->mean[hour][key] || baseline->peak[hour][key])
            fold_key(baseline, key);
    baseline->previous = hour;
    baseline->seconds = 0;
}

void pg_baseline_begin(pg_baseline *baseline, int64_t stamp) {
    const time_t second = stamp / PG_SECOND;
    if (second / 60 == baseline->minute && baseline->seconds < PG_HOUR_SECONDS)
        return;
    baseline->minute = second / 60;
    struct tm local = {0};
    localtime_r(&second, &local);
    if (baseline->seconds >= ((uint32_t)local.tm_hour == baseline->hour ? PG_HOUR_SECONDS : LEAST_SECONDS))
        fold(baseline);
    baseline->hour = (uint32_t)local.tm_hour;
}

void pg_baseline_learn(pg_baseline *baseline, uint32_t key, pg_sample sample) {
    pg_hour_sums *now = &baseline->now[key];
    const float usual = sample.suspect ? fminf(sample.rate, pg_baseline_normal(baseline, key)) : sample.rate;
    float *peak = sample.suspect ? &now->suspect_peak : &now->peak;
    *peak = PG_MAX(*peak, sample.peak);
    now->sum += usual;
    now->excess += sample.rate - usual;
    now->active++;
}

void pg_baseline_learn_quiet(pg_baseline *baseline, const pg_quiet_sample *samples, uint32_t count) {
    enum { PREFETCH_AHEAD = 48 };
    for (uint32_t at = 0; at < count; at++) {
        const pg_hour_sums *ahead = &baseline->now[samples[PG_MIN(at + PREFETCH_AHEAD, count - 1)].key];
        __builtin_prefetch(&ahead->sum, 0, 2);
        __builtin_prefetch(&ahead->active, 0, 2);
        pg_hour_sums *now = &baseline->now[samples[at].key];
        now->peak = PG_MAX(now->peak, samples[at].peak);
        now->sum += samples[at].rate;
        now->active++;
    }
}

void pg_baseline_end(pg_baseline *baseline) {
    baseline->seconds++;
}

float pg_baseline_normal(const pg_baseline *baseline, uint32_t key) {
    if (baseline->days[baseline->hour])
        return baseline->rates[baseline->mean[baseline->hour][key]];
    const float sum = baseline->now[key].sum, seconds = (float)baseline->seconds;
    if (baseline->previous == PG_HOURS)
        return sum / PG_MAX(seconds, 1);
    return (sum + baseline->rates[baseline->mean[baseline->previous][key]] * LEAST_SECONDS) /
           (seconds + LEAST_SECONDS);
}

float pg_baseline_ceiling(const pg_baseline *baseline, uint32_t key) {
    uint8_t highest = 0;
    for (uint32_t hour = baseline->hour + PG_HOURS - 1; hour <= baseline->hour + PG_HOURS + 1; hour++)
        highest = PG_MAX(highest, baseline->peak[hour % PG_HOURS][key]);
    return baseline->rates[highest];
}

float pg_baseline_peak_this_hour(const pg_baseline *baseline, uint32_t key) {
    return baseline->now[key].peak;
}

uint32_t pg_baseline_hours_above(const pg_baseline *baseline, uint32_t key, float rate) {
    uint32_t hours = 0;
    for (uint32_t hour = 0; hour < PG_HOURS; hour++)
        hours |= (uint32_t)(baseline->rates[baseline->peak[hour][key]] >= rate) << hour;
    return hours;
}

bool pg_baseline_is_in_use(const pg_baseline *baseline, uint32_t key, uint32_t run) {
    enum { FEWEST_SECONDS = 2, SHARE = 60 /* one second in so many */ };
    const float least_mean = 0.5f;
    const uint32_t known = baseline->days[baseline->hour] ? baseline->hour : baseline->previous;
    return baseline->now[key].active >= run + PG_MAX((uint32_t)FEWEST_SECONDS, baseline->seconds / SHARE) ||
           (known != PG_HOURS && baseline->rates[baseline->mean[known][key]] >= least_mean);
}

bool pg_baseline_steady(const pg_baseline *baseline, uint32_t key) {
    return baseline->steady[key] >> baseline->hour &
           baseline->steady[key] >> (baseline->hour + 1) % PG_HOURS & 1;
}

bool pg_baseline_knows(const pg_baseline *baseline, uint32_t hours_ahead) {
    return baseline->days[(baseline->hour + hours_ahead) % PG_HOURS] > 0;
}

bool pg_baseline_has_watched(const pg_baseline *baseline, uint32_t seconds) {
    return baseline->previous != PG_HOURS || baseline->seconds >= seconds;
}

double pg_baseline_learned(const pg_baseline *baseline) {
    double hours = pg_baseline_knows(baseline, 0)
                       ? 0
                       : PG_MIN(baseline->seconds, PG_HOUR_SECONDS - 1.0) / PG_HOUR_SECONDS;
    for (uint32_t hour = 0; hour < PG_HOURS; hour++)
        hours += baseline->days[hour] > 0;
    return hours / PG_HOURS;
}
