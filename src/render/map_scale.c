/* The scale of the maps. It rises at once and falls more slowly than any rate fades, so a fading cell never
 * brightens. It is worked out from history, since a frame may not depend on those before it. */
#include "panel_context.h"

#define HOLD 30.0f        /* seconds for which a power of ten stays after it was needed */
#define DECADE_TIME 10.0f /* seconds that it then takes to fall tenfold; a rate takes 4.6 */

static float seconds_of(int64_t duration) {
    return (float)duration / (float)PG_SECOND;
}

static float amount_in(const pg_frame *frame, const pg_bucket_info *info) {
    const pg_counter sum = pg_bucket_total(info);
    return pg_rate_amount((pg_rate){(float)sum.packets, (float)sum.bytes}, frame->view->unit);
}

/* In decades, of the fading rate of all traffic, which no cell's exceeds. */
static float recent_peak(const pg_frame *frame) {
    const pg_model_copy *model = frame->model;
    const float tick_share = 1 - expf(-seconds_of(PG_TICK) / PG_EWMA_SECONDS);
    float rate = 0, weight = 0, peak = -INFINITY;
    int64_t time = PG_MAX(model->coverage.rates_from, 0);
    for (const pg_history_item *item = model->history; item != model->history + model->history_count;
         item++) {
        const pg_bucket_info *info = &item->info;
        if (info->end <= time)
            continue;
        const int64_t length = info->end - info->start;
        const bool next_tick = info->start == time && length == PG_TICK;
        const float kept = next_tick ? 1 - tick_share : expf(-seconds_of(info->end - time) / PG_EWMA_SECONDS),
                    share = next_tick ? tick_share : 1 - expf(-seconds_of(length) / PG_EWMA_SECONDS);
        rate = rate * kept + amount_in(frame, info) / seconds_of(length) * share;
        weight = weight * kept + 1 - kept; /* which makes up for the time before rates began */
        time = info->end;
        const float fall = fmaxf(seconds_of(frame->time - time) - HOLD, 0) / DECADE_TIME;
        peak = fmaxf(peak, ceilf(log10f(rate / weight) - 1e-4f) - fall);
    }
    return peak;
}

pg_scale pg_map_scale(const pg_frame *frame, float highest) {
    pg_scale scale = pg_log_scale(frame, frame->measure, highest);
    if (frame->measure == PG_MEASURE_RATE)
        scale.high = fmaxf(scale.high, powf(10, recent_peak(frame)));
    return scale;
}
