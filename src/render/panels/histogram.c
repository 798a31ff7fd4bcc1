/* The length histogram. The host lays the bars out and scales the axis; their heights come from the heat
 * path. */
#include "../length_panels.h"

float pg_length_x(const pg_length_axis *axis, double length) {
    return axis->plot.x + axis->plot.w * (float)((pg_length_place(axis->bins, length) - axis->viewport.x) /
                                                 axis->viewport.w);
}

static pg_bar bar_of(const pg_frame *frame, pg_bins bins, uint32_t first, uint32_t end) {
    const uint32_t start = pg_bin_start(bins, first);
    const pg_key_range keys = pg_length_keys(frame, start, pg_bin_start(bins, end) - 1);
    return (pg_bar){keys.first, keys.count, pg_bin_start(bins, first + 1) - start};
}

static float amount_of(const pg_frame *frame, pg_bar bar) {
    const void *cells = frame->measure == PG_MEASURE_TOTAL ? (const void *)frame->totals : frame->ewmas;
    return pg_heat_bar_share(&frame->request.job, cells, bar, 0, 1);
}

static pg_scale scale_for(const pg_frame *frame, const pg_length_axis *self) {
    const uint32_t first = pg_bin_at(self->bins, self->viewport.x),
                   end = pg_bin_at(self->bins, pg_right(self->viewport)) + 1;
    float highest = 0;
    if (self->bins == PG_BINS_WIRESHARK)
        for (uint32_t bin = first; bin < end; bin++)
            highest = fmaxf(highest, amount_of(frame, bar_of(frame, self->bins, bin, bin + 1)));
    else
        highest = amount_of(frame, bar_of(frame, self->bins, first, end));
    if (frame->view->linear)
        return (pg_scale){0, pg_round_up(fmaxf(highest, 1))};
    pg_scale scale = pg_log_scale(frame, frame->measure, highest);
    if (frame->measure == PG_MEASURE_TOTAL && frame->view->unit == PG_UNIT_PACKETS)
        scale.low /= 10; /* or a single packet would have no height */
    /* The decades through which a lone packet fades would make all the bars of a busy link alike. */
    if (frame->measure == PG_MEASURE_RATE)
        scale.low = PG_CLAMP(scale.high / 1000, scale.low, scale.low * 100);
    return scale;
}

/* Bins narrower than a bar share one. */
static void draw_bars(pg_frame *frame, const pg_length_axis *self, const pg_length_split *split) {
    const float least = fmaxf(rintf(1.6f * frame->u), 1);
    const uint32_t count = pg_bin_count(self->bins);
    pg_heat_request *request = &frame->request;
    for (uint32_t bin = pg_bin_at(self->bins, self->viewport.x), end;
         bin < count && request->job.bar_count < PG_MOST_BARS; bin = end) {
        const float left = rintf(pg_length_x(self, pg_bin_start(self->bins, bin)));
        const double reach =
            self->viewport.x + (double)self->viewport.w * (left + least - 0.5f - self->plot.x) / self->plot.w;
        end = PG_MAX(pg_bin_at(self->bins, reach), bin) + 1;
        const pg_bar bar = bar_of(frame, self->bins, bin, end);
        if (left >= pg_right(self->plot) || bar.count == 0)
            break;
        const float width = fmaxf(rintf(pg_length_x(self, pg_bin_start(self->bins, end))) - left, least);
        const float gap = width >= 5 * frame->u ? ceilf(fminf(width * 0.12f, 8 * frame->u)) : 0;
        const float x = fminf(left + floorf(gap / 2), pg_right(self->plot) - least);
        pg_draw_split_bar(frame, (pg_rect){x, self->plot.y, width - gap, self->plot.h},
                          request->job.bar_count, split, bin);
        request->bars[request->job.bar_count++] = bar;
    }
}

static void label_length(pg_frame *frame, const pg_length_axis *self, pg_ruler *ruler, float x,
                         uint32_t length) {
    const float u = frame->u;
    if (pg_ruler_label(frame, ruler, x, pg_format("%u", length).text))
        pg_draw_list_rect(frame->draw_list,
                          (pg_rect){fminf(x, pg_right(self->plot) - u), pg_bottom(self->plot), u, 4 * u},
                          frame->palette->faint);
}

static void label_ranges(pg_frame *frame, const pg_length_axis *self, pg_ruler *ruler) {
    const uint32_t count = pg_bin_count(self->bins);
    for (uint32_t bin = 0; bin < count; bin++) {
        const uint32_t start = pg_bin_start(self->bins, bin), end = pg_bin_start(self->bins, bin + 1);
        const pg_label label = bin + 1 < count ? pg_format("%u–%u", start, end - 1) : pg_format("≥%u", start);
        if (pg_length_x(self, end) - pg_length_x(self, start) >= 74 * frame->u)
            pg_ruler_label(frame, ruler, pg_length_x(self, (start + end) / 2.0), label.text);
        else if (bin % 2 == 1 || pg_length_x(self, end) - pg_length_x(self, start) >= 40 * frame->u)
            label_length(frame, self, ruler, pg_length_x(self, start), start);
    }
}

static void label_lengths(pg_frame *frame, const pg_length_axis *self, pg_ruler *ruler) {
    const uint32_t end = pg_bin_start(self->bins, pg_bin_at(self->bins, pg_right(self->viewport)) + 1);
    const uint32_t least_step = pg_bin_start(self->bins, 1);
    for (uint32_t length = pg_bin_start(self->bins, pg_bin_at(self->bins, self->viewport.x)), step;
         length <= end; length = (length / step + 1) * step) {
        for (step = least_step; step < PG_LONGEST_FRAME &&
                                pg_length_x(self, length + step) - pg_length_x(self, length) < 44 * frame->u;)
            step *= 2;
        label_length(frame, self, ruler, pg_length_x(self, length + (least_step == 1 ? 0.5 : 0)), length);
    }
}

static void shade_tail(pg_frame *frame, const pg_length_axis *self, bool named) {
    pg_rect tail = self->plot;
    pg_cut_left(&tail, pg_length_x(self, PG_JUMBO) - tail.x);
    pg_draw_list_rect(frame->draw_list, tail, pg_alpha(frame->palette->faint, 0.07f));
    tail = pg_inset(tail, 6 * frame->u, 0);
    tail = pg_cut_top(&tail, 20 * frame->u);
    if (named)
        pg_write_next(frame, &tail, pg_text_style(frame, PG_TINY, PG_RIGHT), "jumbo, on a log axis", 0);
}

static void mark_figures(pg_frame *frame, const pg_length_axis *self, pg_rect strip,
                         const pg_length_figures *figures) {
    const struct {
        const char *name;
        double length;
    } marks[] = {
        {"mean", figures->mean}, {"median", figures->median}, {"99%", figures->p99}, {"90%", figures->p90}};
    pg_ruler ruler = {.strip = {self->plot.x, strip.y, self->plot.w, strip.h}};
    for (size_t at = 0; at < PG_COUNT(marks); at++) {
        const float x = pg_length_x(self, fmin(marks[at].length, PG_LONGEST_FRAME) + 0.5),
                    dash = 4 * frame->u;
        if (pg_ruler_label(frame, &ruler, x, marks[at].name))
            for (int32_t step = 0; (float)(2 * step + 1) * dash < self->plot.h; step++)
                pg_draw_list_rect(frame->draw_list,
                                  (pg_rect){x, self->plot.y + 2 * (float)step * dash, frame->u, dash},
                                  pg_alpha(frame->palette->text, self->bins == PG_BINS_EXACT ? 0.25f : 0.6f));
    }
}

static void draw_cursor(pg_frame *frame, const pg_length_axis *self, pg_pick_kind kind) {
    const pg_pick cursor = frame->view->cursor;
    if (cursor.kind != kind)
        return;
    const float left = pg_length_x(self, cursor.first),
                width = fmaxf(pg_length_x(self, cursor.last + 1) - left, 2 * frame->u);
    const pg_rect column = {left, self->plot.y, width, self->plot.h};
    pg_draw_list_rect(frame->draw_list, column,
                      pg_alpha(frame->palette->text, width > 6 * frame->u ? 0.12f : 0.5f));
    if (!cursor.listed && pg_overlap(column, self->plot))
        frame->anchor = column;
}

pg_length_axis pg_draw_histogram(pg_frame *frame, pg_rect rect, const pg_length_figures *figures,
                                 bool main_chart) {
    const float u = frame->u;
    const pg_view *view = frame->view;
    const pg_length_split split = main_chart ? pg_length_split_of(frame) : (pg_length_split){0};
    const pg_pick target = pg_bin_pick(view, view->bins, 0);
    pg_length_axis self = {.bins = view->bins,
                           .viewport = main_chart ? pg_viewport_of(view) : (pg_rect){0, 0, 1, 1}};
    static const char *const bin_names[] = {"Wireshark's ranges", "128-byte bins", "exact bytes"};
    const pg_label subtitle =
        main_chart ? pg_format("%s  ·  %s  ·  %s", pg_amount_name(frame), bin_names[self.bins],
                               view->linear ? "linear" : "log")
                   : pg_format("%s", frame->measure == PG_MEASURE_TOTAL ? pg_amount_name(frame) : "");
    pg_card card =
        pg_card_draw(frame, rect, view->udp_lengths ? "UDP lengths" : "Frame lengths", subtitle.text);
    if (split.shown)
        pg_draw_split_legend(frame, &card.heading, &split);
    else if (figures->known)
        pg_write_next(frame, &card.heading, pg_text_style(frame, PG_SMALL, PG_RIGHT),
                      pg_format("mean %.0f B", figures->mean).text, 0);
    const pg_rect above = pg_cut_top(&card.body, (main_chart ? 18.0f : 6.0f) * u);
    pg_rect below = pg_cut_bottom(&card.body, 17 * u);
    self.plot = card.body;
    frame->request.job.bar_scale = scale_for(frame, &self);
    pg_value_axis(frame, &self.plot, frame->request.job.bar_scale, pg_amount_unit(frame));
    if (self.plot.w < 1 || self.plot.h < 1)
        return self;
    below.y += 3 * u;
    pg_write(frame, (pg_rect){below.x, below.y + u, self.plot.x - below.x - 5 * u, below.h}, PG_TINY, PG_LEFT,
             "bytes");
    pg_draw_list_rect(frame->draw_list, (pg_rect){self.plot.x, pg_bottom(self.plot), self.plot.w, u},
                      frame->palette->edge);
    pg_ruler ruler = {.strip = {self.plot.x, below.y + u, self.plot.w, below.h}};
    (self.bins == PG_BINS_WIRESHARK ? label_ranges : label_lengths)(frame, &self, &ruler);
    if (self.bins != PG_BINS_WIRESHARK)
        shade_tail(frame, &self, main_chart);
    /* A line would hide a bar of one byte, and a wide bar would hide the line. */
    if (main_chart && figures->known && self.bins == PG_BINS_EXACT)
        mark_figures(frame, &self, above, figures);
    pg_draw_list_clip(frame->draw_list, self.plot);
    draw_bars(frame, &self, &split);
    draw_cursor(frame, &self, target.kind);
    pg_draw_list_clip(frame->draw_list, frame->draw_list->bounds);
    if (main_chart && figures->known && self.bins != PG_BINS_EXACT)
        mark_figures(frame, &self, above, figures);
    pg_frame_hit(frame, (pg_hit){.rect = self.plot,
                                 .target = target,
                                 .chart = PG_CHART_LENGTHS,
                                 .viewport = self.viewport,
                                 .zooms = main_chart,
                                 .bins = self.bins});
    return self;
}
