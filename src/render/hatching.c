/* Hatching for time that a chart has no counts of, lest it pass for a quiet network. */
#include "widgets.h"

void pg_hatch(pg_frame *frame, pg_rect rect, const char *reason) {
    const float u = frame->u, apart = rintf(8 * u);
    if (rect.w < 1 || rect.h < 1)
        return;
    pg_draw_list_rect(frame->draw_list, rect, pg_mix(frame->palette->card, frame->palette->faint, 0.06f));
    /* Each line is where x + y has one value, so that neighbouring areas share their lines. */
    for (int32_t line = (int32_t)ceilf((rect.x + rect.y) / apart);
         (float)line * apart < pg_right(rect) + pg_bottom(rect); line++) {
        const float sum = (float)line * apart, left = fmaxf(rect.x, sum - pg_bottom(rect)),
                    right = fminf(pg_right(rect), sum - rect.y);
        pg_draw_list_line(frame->draw_list, (pg_point[]){{left, sum - left}, {right, sum - right}}, 2,
                          0.8f * u, pg_alpha(frame->palette->faint, 0.25f));
    }
    const pg_style style = pg_tinted(pg_text_style(frame, PG_TINY, PG_CENTRE), frame->palette->soft);
    const pg_rect label =
        pg_around(pg_centre(rect), pg_draw_list_measure(frame->draw_list, style, reason) + 10 * u, 16 * u);
    if (!*reason || label.w > rect.w || label.h > rect.h)
        return;
    pg_draw_list_round(frame->draw_list, label, 3 * u, frame->palette->card);
    pg_draw_list_text(frame->draw_list, label, style, reason);
}

void pg_hatch_time(pg_frame *frame, pg_rect plot, bool vertical, pg_span span, pg_time_range range,
                   const char *reason) {
    const double length = (double)(span.to - span.from);
    const float from = (float)PG_CLAMP((double)(range.from - span.from) / length, 0, 1),
                to = (float)PG_CLAMP((double)(range.to - span.from) / length, 0, 1);
    pg_hatch(frame,
             vertical ? (pg_rect){plot.x, pg_bottom(plot) - plot.h * to, plot.w, plot.h * (to - from)}
                      : (pg_rect){plot.x + plot.w * from, plot.y, plot.w * (to - from), plot.h},
             reason);
}

void pg_hatch_uncounted(pg_frame *frame, pg_rect plot, bool vertical, pg_span span) {
    const pg_coverage *coverage = span.coverage;
    pg_hatch_time(frame, plot, vertical, span, (pg_time_range){0, coverage->from},
                  coverage->dropped                   ? PG_NOT_KEPT
                  : pg_coverage_starts_late(coverage) ? PG_NOT_RUNNING
                  : frame->data->selection.choices    ? "before the selection"
                                                      : "before the reset");
    for (const pg_gap *gap = coverage->gaps.list; gap != coverage->gaps.list + coverage->gaps.count; gap++)
        pg_hatch_time(frame, plot, vertical, span,
                      (pg_time_range){PG_MAX(gap->from, coverage->from), gap->to}, PG_NOT_RUNNING);
}
