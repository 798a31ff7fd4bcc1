/* How long a script takes to play, worked out as the script runner and the player would go through it. */
#include <stdlib.h>

#include "portglow/ui/script.h"

typedef struct skipped_time {
    const pg_time_set *skips;
    int64_t *before; /* each of them, and the end */
} skipped_time;

/* How much is played from the start to `time`. */
static int64_t played_by(const skipped_time *skipped, int64_t time) {
    const pg_time_set *skips = skipped->skips;
    const size_t passed = pg_time_set_before(skips, time);
    return (passed < skips->count ? PG_MIN(time, skips->list[passed].from) : time) - skipped->before[passed];
}

pg_running_time pg_script_running_time(const pg_script *script, pg_time_range span, double speed,
                                       const pg_time_set *skips) {
    const skipped_time skipped = {skips, pg_alloc(skips->count + 1, sizeof(int64_t))};
    for (size_t at = 0; at < skips->count; at++)
        skipped.before[at + 1] = skipped.before[at] + (skips->list[at].to - skips->list[at].from);
    double *speeds = pg_alloc(script->count + 1, sizeof *speeds); /* on the way to each step */
    bool *fired = pg_alloc(script->count + 1, sizeof *fired);
    speeds[0] = speed;
    for (uint32_t at = 0; at < script->count; at++)
        speeds[at + 1] = pg_script_step_is_speed(&script->steps[at])
                             ? pg_script_step_speed(&script->steps[at])
                             : speeds[at];

    pg_running_time total = {0};
    int64_t time = PG_MIN(span.from, span.to);
    for (uint32_t at = pg_script_due(script, time - 1);;) {
        const pg_script_step *step =
            at < script->count && script->steps[at].time <= span.to ? &script->steps[at] : NULL;
        if (step && !pg_script_step_is_speed(step) && (!pg_script_step_fires(step) || fired[at])) {
            at++;
            continue;
        }
        const int64_t next = step ? step->time : span.to;
        /* The player rounds to the nearest nanosecond, which shows at the speed of a very brief capture. */
        const double played = (double)(played_by(&skipped, next) - played_by(&skipped, time));
        total.played += fmax(played - 0.499, 0) / speeds[at];
        if (!step)
            break;
        const bool seeks = step->kind == PG_SCRIPT_SEEK;
        total.held += (double)step->duration;
        fired[at] = true;
        time = seeks ? PG_MIN(step->target, span.to) : next;
        at = seeks ? pg_script_due(script, time - 1) : at + 1;
    }
    free(skipped.before);
    free(speeds);
    free(fired);
    return total;
}
