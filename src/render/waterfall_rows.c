#include "waterfall_rows.h"

#include "widgets.h"

/* From a decade or more below one packet a row, so that a scan is bright enough to follow. A busy link has
 * packets of nearly every length, so there the foot rises, and those stay dark behind the stripes. */
static pg_scale scale_for(const pg_frame *frame, pg_span span, pg_pick_kind kind) {
    const float one =
        (frame->view->unit == PG_UNIT_BITS ? 500.0f : 1.0f) * (float)PG_SECOND / (float)span.step;
    const float low = powf(10, floorf(log10f(one) - 0.99f));
    const float high =
        powf(10, ceilf(log10f(fmaxf(pg_waterfall_cache_highest(frame->waterfall), low * 1000)) - 1e-4f));
    return (pg_scale){kind == PG_PICK_PORTS ? low : PG_CLAMP(high / 1000, low, low * 100), high};
}

static float rows_in_plot(const pg_frame *frame, pg_span span) {
    return fmaxf((float)(span.to - span.from) / (float)span.step,
                 frame->model->ended ? (float)span.count : 0);
}

/* The newest finished row is always at the top, so the picture moves by whole rows and does not shimmer. */
static void draw_rows(pg_frame *frame, pg_rect plot, pg_span span, uint32_t columns, pg_scale scale) {
    const float rows = rows_in_plot(frame, span);
    const float shown = fminf(rows, (float)span.count);
    frame->request.waterfall = pg_waterfall_cache_picture(frame->waterfall, scale);
    pg_draw_list_heatmap(
        frame->draw_list, pg_cut_top(&plot, plot.h * shown / rows),
        &(pg_heatmap){.columns = columns, .rows = span.count, .viewport = {0, 0, (float)columns, shown}});
    pg_draw_list_rect(frame->draw_list, plot, frame->palette->well);
}

/* A line down the plot's left edge, beside rows that show quieter values as the mean of their neighbours.
 * Returns whether there are any. */
static bool mark_merged_rows(pg_frame *frame, pg_rect plot, pg_span span) {
    const pg_history_item *history = frame->model->history;
    const float row = plot.h * (float)span.step / (float)(span.to - span.from);
    bool any = false;
    uint32_t at, end;
    for (pg_span_buckets(frame->model, span, &at, &end); at < end; at++) {
        uint32_t first, last;
        if (!history[at].info.merged)
            continue;
        pg_span_steps(span, history[at].info, &first, &last);
        while (at + 1 < end && history[at + 1].info.merged)
            at++;
        pg_span_steps(span, history[at].info, &(uint32_t){0}, &last);
        const float top = fminf(row * (float)(span.count - last), plot.h),
                    bottom = fminf(row * (float)(span.count - first), plot.h);
        pg_draw_list_rect(frame->draw_list,
                          (pg_rect){plot.x - 4 * frame->u, plot.y + top, 2 * frame->u, bottom - top},
                          frame->palette->warning);
        any = true;
    }
    return any;
}

/* As the rows are drawn: the last one ends at the top. */
static pg_span span_of_rows(const pg_frame *frame, pg_span span) {
    const int64_t top = (span.first + span.count) * span.step;
    span.from = frame->model->ended ? span.first * span.step : top - (span.to - span.from);
    span.to = top;
    return span;
}

pg_waterfall_rows pg_draw_waterfall_rows(pg_frame *frame, pg_rect plot, pg_span span,
                                         pg_waterfall_shape shape) {
    shape.step = span.step;
    shape.unit = frame->view->unit;
    frame->lively |= !pg_waterfall_cache_refresh(frame->waterfall, frame, span, shape);
    const pg_scale scale = scale_for(frame, span, shape.kind);
    draw_rows(frame, plot, span, shape.columns, scale);
    return (pg_waterfall_rows){span, scale, plot.h / rows_in_plot(frame, span)};
}

void pg_label_waterfall_rows(pg_frame *frame, const pg_waterfall_rows *rows, pg_rect plot, pg_rect left,
                             pg_rect *heading, const char *values) {
    const pg_style warning = pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->warning);
    const pg_span drawn = span_of_rows(frame, rows->span);
    pg_hatch_uncounted(frame, plot, true, drawn);
    pg_legend(frame, heading, rows->scale, pg_rate_unit(frame), false);
    if (mark_merged_rows(frame, plot, drawn))
        pg_write_next(frame, heading, warning, pg_format("marked rows average their quieter %s", values).text,
                      14);
    if (pg_waterfall_cache_unread(frame->waterfall) > 2)
        pg_write_next(frame, heading, warning, "reading history…", 0);
    left.w -= 6 * frame->u;
    pg_time_axis(frame, left, true, rows->span);
}
