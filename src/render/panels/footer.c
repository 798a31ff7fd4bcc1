/* The bottom line: the state of the input, and whether the picture can be trusted. */
#include <string.h>

#include "../panels.h"

static void draw_state(pg_frame *frame, pg_rect *line) {
    const pg_player_status *status = &frame->data->status;
    const pg_palette *palette = frame->palette;
    const struct {
        bool holds;
        const char *name;
        pg_color color;
    } states[] = {{status->failed, "FAILED", palette->bad},
                  {frame->view->frozen, "FROZEN", palette->series[PG_TRANSPORT_TCP]},
                  {status->seeking, "SEEKING", palette->warning},
                  {status->ended, status->limited ? "STOPPED" : "ENDED", palette->soft},
                  {status->paused, "PAUSED", palette->warning},
                  {status->rewound, "REWOUND", palette->warning},
                  {status->stalled, "STALLED", palette->bad},
                  {true, pg_frame_is_live(frame) ? "LIVE" : "PLAYING", palette->good}};
    size_t at = 0;
    while (!states[at].holds)
        at++;
    pg_badge(frame, line, PG_LEFT, states[at].color, states[at].name);
    if (status->speed != 1 && status->speed > 0 && !status->ended)
        pg_badge(frame, line, PG_LEFT, palette->accent,
                 isinf(status->speed) ? "flat out"
                                      : pg_format("%.*g×", status->speed < 100 ? 3 : 10,
                                                  status->speed < 100 ? status->speed : round(status->speed))
                                            .text);
}

static void draw_remarks(pg_frame *frame, pg_rect *line, bool has_packets) {
    const pg_player_status *status = &frame->data->status;
    const pg_label skipped = pg_format("skipped %s of silence", pg_text_duration(status->skipped).text);
    const bool has_measure = frame->view->id != PG_VIEW_UNUSUAL && frame->view->id != PG_VIEW_ALERTS;
    const char *const remarks[] = {
        status->source.trouble, status->skipped ? skipped.text : "",
        status->behind ? "cannot keep this speed" : "",
        frame->model->gave_up_detail ? "history gave up detail" : "",
        frame->measure != frame->view->measure && has_packets && has_measure ? "showing totals" : ""};
    const pg_style style = pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->warning);
    if (status->failed)
        pg_cut_left(line, pg_draw_list_text(frame->draw_list, *line, pg_tinted(style, frame->palette->bad),
                                            status->fault) +
                              14 * frame->u);
    for (size_t at = 0; at < PG_COUNT(remarks); at++)
        if (*remarks[at])
            pg_write_next(frame, line, style, remarks[at], 14);
}

/* A notice takes the place of the lesser figures rather than cover a chart. */
static void draw_notice(pg_frame *frame, pg_rect *line) {
    const float u = frame->u;
    const pg_style style = {14 * u, frame->palette->page, false, PG_CENTRE};
    const float width = pg_draw_list_measure(frame->draw_list, style, frame->view->notice) + 20 * u;
    if (!*frame->view->notice || width > line->w)
        return;
    const pg_rect pill = pg_inset(pg_take_left(frame, line, width), 0, 4 * u);
    pg_draw_list_round(frame->draw_list, pill, 5 * u, frame->palette->text);
    pg_draw_list_text(frame->draw_list, pill, style, frame->view->notice);
    frame->notice_placed = true;
}

/* Each figure has room for its widest value, so that its neighbours keep still. */
static void draw_figure(pg_frame *frame, pg_rect *line, const char *name, const char *value, float room,
                        pg_color color) {
    const pg_style style = pg_text_style(frame, PG_TINY, PG_LEFT);
    const float width = pg_draw_list_measure(frame->draw_list, style, name) + (6 + room) * frame->u;
    if (width + 14 * frame->u > line->w)
        return;
    pg_rect place = pg_cut_right(line, width);
    pg_write_next(frame, &place, style, name, 5);
    pg_draw_list_text(frame->draw_list, place, pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), color),
                      value);
    pg_cut_right(line, 10 * frame->u);
}

void pg_draw_footer(pg_frame *frame, pg_rect rect) {
    const pg_source_status *source = &frame->data->status.source;
    const pg_palette *palette = frame->palette;
    const pg_summary summary = frame->data->unfiltered.summary;
    const pg_rate rate = frame->data->unfiltered.rate;
    const uint64_t unclear = summary.not_understood.packets;
    draw_state(frame, &rect);
    pg_cut_left(&rect, pg_write(frame, (pg_rect){rect.x, rect.y, rect.w * 0.25f, rect.h}, PG_BODY, PG_LEFT,
                                basename(source->name)) +
                           14 * frame->u);
    if (rect.w > 900 * frame->u && pg_view_has_keys(frame->view))
        pg_write_next(frame, &rect, pg_text_style(frame, PG_TINY, PG_RIGHT), "h for keys", 14);
    if (source->drops_known || pg_frame_is_live(frame))
        draw_figure(frame, &rect, "dropped",
                    source->drops_known ? pg_packets_label(source->dropped).text : "unknown",
                    source->drops_known ? 46 : 58,
                    source->dropped       ? palette->bad
                    : source->drops_known ? palette->soft
                                          : palette->faint);
    draw_remarks(frame, &rect, summary.all.packets > 0);
    draw_notice(frame, &rect);
    draw_figure(frame, &rect, "decode errors", pg_packets_label(unclear).text, 46,
                unclear ? palette->warning : palette->soft);
    draw_figure(frame, &rect, "packets", pg_packets_label(summary.all.packets).text, 46, palette->soft);
    if (frame->gap || (frame->data->status.ended && frame->measure == PG_MEASURE_TOTAL))
        return;
    draw_figure(frame, &rect, "", pg_rate_label(rate.bytes * 8, "bit/s").text, 74, palette->soft);
    draw_figure(frame, &rect, "", pg_rate_label(rate.packets, "pps").text, 68, palette->soft);
}
