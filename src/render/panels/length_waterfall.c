/* Length against time, newest at the top. */
#include "../length_panels.h"
#include "../waterfall_rows.h"

enum { ROWS = PG_WATERFALL_ROWS / 2 };

#define DOT_WIDTH 9.0f    /* at least, so that a single length is a stripe from across a room */
#define NAMED_SHARE 0.05f /* of the traffic, from which a length is named above its stripe */

/* Whole columns to each of Wireshark's ranges, so that no dot lies under two bars. */
static uint32_t columns_for(const pg_frame *frame, pg_rect plot) {
    const uint32_t each = (uint32_t)(plot.w / (DOT_WIDTH * frame->u) / PG_LENGTH_RANGES);
    return PG_CLAMP(each, 1u, (uint32_t)PG_WATERFALL_COLUMNS / PG_LENGTH_RANGES) * PG_LENGTH_RANGES;
}

/* The dots that have some lengths. It has no width where none is in sight. */
static pg_rect dots_of(const pg_length_axis *axis, uint32_t columns, uint32_t first, uint32_t last) {
    const float dot = axis->plot.w / (float)columns, rounding = 1e-3f;
    const float from = floorf((pg_length_x(axis, first) - axis->plot.x) / dot + rounding),
                to = fmaxf(floorf((pg_length_x(axis, last + 1) - axis->plot.x) / dot + rounding), from + 1);
    return pg_intersection(
        (pg_rect){axis->plot.x + from * dot, axis->plot.y, (to - from) * dot, axis->plot.h}, axis->plot);
}

static void name_stripes(pg_frame *frame, const pg_length_axis *axis, uint32_t columns,
                         const pg_length_figures *figures) {
    const float u = frame->u;
    pg_ruler ruler = {.strip = {axis->plot.x, axis->plot.y - 23 * u, axis->plot.w, 16 * u}, .strong = true};
    for (const pg_common_length *each = figures->common;
         each < figures->common + figures->common_count && each->amount >= NAMED_SHARE * figures->amount;
         each++) {
        const pg_rect dots = dots_of(axis, columns, each->length, each->length);
        const float x = pg_centre(dots).x;
        if (dots.w > 0 &&
            pg_ruler_label(frame, &ruler, x,
                           pg_format("%s%u", each->length == PG_LONGEST_FRAME ? "≥" : "", each->length).text))
            pg_draw_list_rect(frame->draw_list, (pg_rect){x - u, axis->plot.y - 6 * u, 2 * u, 5 * u},
                              frame->palette->accent);
    }
}

/* Lines between the ranges, which lead the eye from a bar to its stripes. */
static void rule_ranges(pg_frame *frame, const pg_length_axis *axis) {
    for (uint32_t range = 1; range < PG_LENGTH_RANGES; range++) {
        const float x = pg_length_x(axis, pg_length_range_start(range));
        if (x > axis->plot.x && x < pg_right(axis->plot))
            pg_draw_list_rect(frame->draw_list, (pg_rect){x, axis->plot.y, frame->u * 0.7f, axis->plot.h},
                              pg_alpha(frame->palette->faint, 0.18f));
    }
}

void pg_draw_length_waterfall(pg_frame *frame, pg_rect rect, pg_length_axis axis,
                              const pg_length_figures *figures) {
    const float u = frame->u;
    const pg_pick cursor = frame->view->cursor, target = pg_bin_pick(frame->view, axis.bins, 0);
    pg_card card = pg_card_draw(frame, rect, "Lengths over time",
                                pg_history_subtitle(frame, rect.w > 800 * u ? "newest at the top" : "").text);
    pg_cut_top(&card.body, 24 * u);
    const pg_rect left = pg_cut_left(&card.body, axis.plot.x - card.body.x);
    axis.plot = (pg_rect){axis.plot.x, card.body.y, axis.plot.w, card.body.h};
    if (axis.plot.w < 4 * u || axis.plot.h < 1)
        return;
    const uint32_t columns = columns_for(frame, axis.plot);
    const pg_waterfall_rows rows =
        pg_draw_waterfall_rows(frame, axis.plot, pg_span_of(frame, PG_COUNTER_HISTORY, ROWS),
                               (pg_waterfall_shape){.left = axis.viewport.x,
                                                    .width = axis.viewport.w,
                                                    .columns = columns,
                                                    .kind = target.kind,
                                                    .bins = axis.bins});
    if (axis.bins == PG_BINS_WIRESHARK)
        rule_ranges(frame, &axis);
    pg_label_waterfall_rows(frame, &rows, axis.plot, left, &card.heading, "lengths");
    name_stripes(frame, &axis, columns, figures);
    const pg_rect pointed =
        cursor.kind == target.kind ? dots_of(&axis, columns, cursor.first, cursor.last) : (pg_rect){0};
    if (pointed.w > 0)
        pg_draw_list_outline(frame->draw_list, pg_inset(pointed, -u, 0), u,
                             pg_alpha(frame->palette->text, 0.6f));
    pg_frame_hit(frame, (pg_hit){.rect = axis.plot,
                                 .target = target,
                                 .chart = PG_CHART_LENGTHS,
                                 .viewport = axis.viewport,
                                 .zooms = true,
                                 .bins = axis.bins,
                                 .columns = columns});
}
