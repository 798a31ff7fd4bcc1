/* The traffic chart of an ended file that is mostly silence. History would show a spike or two, and none of
 * what is over 31 days before the end. So this has the timeline's rates, from which silences are cut. */
#include "../direction_panels.h"
#include "../timeline_axis.h"

#define MOST_PLAYED 0.5        /* of the file's length, once its silences are cut */
#define LEAST_BUSY_STEPS 0.25f /* of a chart of history that is worth showing, */
#define LEAST_KEPT 0.5         /* and of the packets, in that history */

static bool is_mostly_silence(const pg_timeline_data *timeline) {
    const int64_t *times = timeline->times;
    const double mean = (double)(times[timeline->column_count] - times[0]) / timeline->column_count;
    uint32_t brief = 0;
    for (uint32_t at = 0; at < timeline->column_count; at++)
        brief += (double)(times[at + 1] - times[at]) < MOST_PLAYED * mean;
    return brief > timeline->column_count / 2;
}

static bool history_says_little(const pg_frame *frame, const pg_band_series *series) {
    const uint64_t kept = pg_history_total(frame->model, (pg_time_range){0, PG_FOREVER}).packets;
    uint32_t busy = 0;
    for (uint32_t step = 0; step < series->span.count; step++)
        busy += pg_band_total(series, step) > 0;
    return series->span.to > PG_HISTORY_SPAN || (float)busy < LEAST_BUSY_STEPS * (float)series->span.count ||
           (double)kept < LEAST_KEPT * (double)frame->summary.all.packets;
}

bool pg_traffic_is_sparse(const pg_frame *frame, const pg_band_series *series) {
    const pg_frame_data *data = frame->data;
    const uint32_t choices = data->selection.choices;
    const bool has_same_packets =
        !choices || (data->timeline.narrowed && !(choices >> PG_CHOICE_STRETCH & 1));
    return frame->model->whole && pg_source_can_read_again(data->status.kind) && has_same_packets &&
           data->timeline.column_count && is_mostly_silence(&data->timeline) &&
           history_says_little(frame, series);
}

void pg_draw_sparse_traffic(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_timeline_data *timeline = &frame->data->timeline;
    const pg_rate *rates = frame->data->selection.choices ? timeline->selected : timeline->rates;
    float peak = 0;
    for (uint32_t at = 0; at < timeline->column_count; at++)
        peak = fmaxf(peak, pg_rate_amount(rates[at], frame->view->unit));
    pg_card card = pg_card_draw(frame, rect, "Traffic", "with silences cut");
    pg_write_next(frame, &card.heading, pg_text_style(frame, PG_SMALL, PG_RIGHT),
                  pg_peak_label(frame, peak, true).text, 0);
    const pg_rect strip = pg_cut_bottom(&card.body, 17 * u);
    const pg_scale scale = {0, pg_round_up(fmaxf(peak, 1))};
    pg_rect plot = card.body;
    pg_cut_top(&plot, 6 * u);
    pg_value_axis(frame, &plot, scale, pg_rate_unit(frame));
    if (plot.w < 1 || plot.h < 1)
        return;
    const float width = plot.w / (float)timeline->column_count;
    for (uint32_t at = 0; at < timeline->column_count; at++) {
        const float amount = pg_rate_amount(rates[at], frame->view->unit),
                    height = fmaxf(plot.h * amount / scale.high, 2 * u);
        if (amount > 0)
            pg_draw_list_rect(frame->draw_list,
                              (pg_rect){plot.x + width * (float)at, pg_bottom(plot) - height, width, height},
                              frame->palette->accent);
    }
    pg_timeline_axis(frame, (pg_rect){plot.x, strip.y + 4 * u, plot.w, strip.h});
}
