/* The card beside the cursor: what it points at, its rate, its total and its recent history. */
#include "../address_panels.h"

typedef struct history {
    const pg_frame *frame;
    pg_pick target;
    pg_span span;
    pg_key_range ranges[PG_MOST_PICK_RANGES];
    uint32_t range_count;
    float values[1][PG_MOST_STEPS];
    bool merged[PG_MOST_STEPS]; /* the target's own count is lost */
} history;

static void add_run(void *sum, const pg_run *run) {
    pg_counter_add(sum, run->counter);
}

static void add_bucket(history *self, const pg_history_item *item) {
    const pg_bucket_info info = item->info;
    pg_counter sum =
        self->target.kind == PG_PICK_TRANSPORT ? info.transport[self->target.first] : (pg_counter){0};
    bool exact = true;
    for (const pg_key_range *keys = self->ranges; keys != self->ranges + self->range_count; keys++)
        if (pg_bucket_is_exact(item->bucket, keys->first, keys->count))
            pg_bucket_runs(item->bucket, keys->first, keys->count, add_run, &sum);
        else
            exact = false;
    pg_span_spread(self->span, info, &sum, 1, self->frame->view->unit, self->values);
    uint32_t step, end;
    for (pg_span_steps(self->span, info, &step, &end); step < end && !exact; step++)
        self->merged[step] = true;
}

static void hatch_merged(pg_frame *frame, pg_rect rect, const history *self) {
    const pg_span span = self->span;
    for (uint32_t first = 0, end = 0; first < span.count; first = end + 1) {
        for (end = first; end < span.count && self->merged[end];)
            end++;
        pg_hatch_time(frame, rect, false, span,
                      (pg_time_range){(span.first + first) * span.step, (span.first + end) * span.step},
                      "detail " PG_NOT_KEPT);
    }
}

static void draw_history(pg_frame *frame, pg_rect rect, pg_pick target) {
    history self = {.frame = frame, .target = target, .span = pg_span_of(frame, PG_COUNTER_HISTORY, 80)};
    self.range_count = pg_pick_keys(target, self.ranges);
    uint32_t at, end;
    for (pg_span_buckets(frame->model, self.span, &at, &end); at < end; at++)
        add_bucket(&self, &frame->model->history[at]);
    float peak = 0;
    bool merged = false;
    for (uint32_t step = 0; step < self.span.count; step++) {
        peak = fmaxf(peak, self.values[0][step]);
        merged |= self.merged[step];
    }
    pg_rect line = pg_cut_bottom(&rect, 18 * frame->u);
    pg_write_next(frame, &line, pg_text_style(frame, PG_TINY, PG_RIGHT),
                  pg_peak_label(frame, peak, pg_span_is_counted(self.span) && (peak > 0 || !merged)).text, 8);
    pg_write(frame, line, PG_TINY, PG_LEFT,
             pg_format("last %s", pg_text_duration(self.span.to - self.span.from).text).text);
    pg_draw_list_rect(frame->draw_list, (pg_rect){rect.x, pg_bottom(rect), rect.w, frame->u},
                      pg_alpha(frame->palette->faint, 0.4f));
    if (peak > 0)
        pg_plot_stack(frame, rect, self.span, peak, self.values, &frame->palette->accent, 1);
    hatch_merged(frame, rect, &self);
    pg_hatch_uncounted(frame, rect, false, self.span);
}

/* A wide range of ports would mean reading most of history for every frame, and addresses are not in it. */
static bool has_history(pg_pick target) {
    return target.kind == PG_PICK_PORTS ? target.last - target.first < 256 : target.kind != PG_PICK_ADDRESSES;
}

static void name_target(const pg_frame *frame, pg_pick target, pg_label *title, pg_label *detail) {
    const pg_label range = target.first == target.last ? pg_format("%u", target.first)
                                                       : pg_format("%u–%u", target.first, target.last);
    if (target.kind == PG_PICK_TRANSPORT) {
        *title = pg_format("%s", pg_transport_title_in(frame, target.first));
        *detail = pg_format("Protocol");
    } else if (target.kind == PG_PICK_PORTS) {
        const char *service =
            target.first == target.last ? pg_service_among(target.transports, target.first) : NULL;
        *title = pg_format("%s  %s", range.text, service ? service : "");
        *detail = pg_format("%s port%s", pg_selection_label(target.transports, target.sides).text,
                            target.first == target.last ? "" : "s");
    } else {
        *title = target.last == PG_LONGEST_FRAME ? pg_format("≥%u bytes", target.first)
                                                 : pg_format("%s bytes", range.text);
        *detail = pg_format("%s length", target.kind == PG_PICK_UDP_LENGTHS ? "UDP" : "Frame");
    }
}

static void write_pair(pg_frame *frame, pg_rect *body, const char *name, pg_label packets, pg_label bytes) {
    pg_rect line = pg_cut_top(body, 20 * frame->u);
    pg_write(frame, pg_cut_left(&line, 36 * frame->u), PG_TINY, PG_LEFT, name);
    pg_write(frame, pg_cut_right(&line, 92 * frame->u), PG_BODY, PG_RIGHT, bytes.text);
    pg_write(frame, line, PG_BODY, PG_RIGHT, packets.text);
}

void pg_draw_hover(pg_frame *frame) {
    const float u = frame->u;
    const pg_pick target = frame->view->cursor;
    const pg_rect anchor = frame->anchor;
    if (anchor.w == 0 || target.kind == PG_PICK_TIMELINE)
        return;
    pg_rect place = {pg_right(anchor) + 14 * u, anchor.y + fminf(anchor.h / 2, 20 * u), 264 * u,
                     (has_history(target) ? 166.0f : 108.0f) * u};
    if (pg_right(place) > pg_right(frame->stage))
        place.x = anchor.x - 14 * u - place.w;
    pg_rect body = pg_overlay(frame, pg_keep_inside(place, frame->stage), false);
    const pg_reading reading = pg_read_pick(frame, target);
    pg_label title, detail;
    if (target.kind == PG_PICK_ADDRESSES)
        pg_name_cell_pick(frame, target, &title, &detail);
    else
        name_target(frame, target, &title, &detail);
    pg_style style = pg_text_style(frame, PG_LARGE, PG_LEFT);
    style.size = 17 * u;
    pg_draw_list_text(frame->draw_list, pg_cut_top(&body, 24 * u), style, title.text);
    pg_write(frame, pg_cut_top(&body, 20 * u), PG_SMALL, PG_LEFT, detail.text);
    const bool known = !frame->data->selection.choices || frame->data->selection.status.has_detail;
    write_pair(frame, &body,
               frame->model->whole || (frame->data->selection.choices && frame->model->ended) ? "at end"
                                                                                              : "now",
               !known       ? pg_format("…")
               : frame->gap ? pg_format(PG_NOT_RUNNING)
                            : pg_rate_label(reading.rate.packets, "pps"),
               frame->gap || !known ? pg_format("–") : pg_rate_label(reading.rate.bytes * 8, "bit/s"));
    write_pair(frame, &body, "total",
               pg_format("%s packet%s", pg_packets_label(reading.total.packets).text,
                         reading.total.packets == 1 ? "" : "s"),
               pg_text_si((double)reading.total.bytes, "B"));
    pg_cut_top(&body, 8 * u);
    if (has_history(target) && !known)
        pg_hatch(frame, body, "reading…");
    else if (has_history(target))
        draw_history(frame, body, target);
}
