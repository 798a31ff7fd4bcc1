/* The strip that names the display filter, and says how much passes it. */
#include "../host_panels.h"

static void draw_remark(pg_frame *frame, pg_rect *line) {
    const pg_display_filter_status *display_filter = &frame->data->filter.status;
    const pg_player_status *status = &frame->data->status;
    const pg_palette *palette = frame->palette;
    const pg_style style = pg_text_style(frame, PG_SMALL, PG_RIGHT);
    /* A file's present tick is filtered whole, ahead of the playhead. */
    const uint64_t played = frame->data->unfiltered.summary.all.packets;
    const pg_label passed = pg_text_count(PG_MIN(frame->summary.all.packets, played));
    if (*display_filter->fault)
        pg_draw_list_text(frame->draw_list, pg_cut_right(line, line->w / 2), pg_tinted(style, palette->bad),
                          display_filter->fault);
    else if (pg_view_shows_hosts(frame->view))
        pg_write_next(frame, line, pg_tinted(style, palette->warning), "hosts are not filtered", 14);
    else if (display_filter->catching_up && !frame->summary.all.packets)
        pg_write_next(frame, line, style, "reading…", 14);
    else if (display_filter->since > frame->time && !frame->summary.all.packets)
        pg_write_next(frame, line, pg_tinted(style, palette->warning), PG_NOT_KEPT, 14);
    else if (display_filter->since > status->pass_start)
        pg_write_next(frame, line, style,
                      pg_format("%s packets since %s", passed.text,
                                pg_moment_label(frame, display_filter->since, false).text)
                          .text,
                      14);
    else
        pg_write_next(frame, line, style,
                      pg_format("%s of %s packets", passed.text,
                                pg_text_count(frame->data->unfiltered.summary.all.packets).text)
                          .text,
                      14);
    if (display_filter->missed)
        pg_write_next(frame, line, pg_tinted(style, palette->warning), "missed some", 14);
}

void pg_draw_filter(pg_frame *frame, pg_rect *rect) {
    if (!frame->data->filter.on)
        return;
    const float u = frame->u;
    const pg_rect strip = pg_take_top(frame, rect, 30 * u);
    pg_draw_list_round(frame->draw_list, strip, 7 * u,
                       pg_mix(frame->palette->card, frame->palette->accent, 0.12f));
    pg_rect line = pg_inset(strip, 8 * u, 0);
    pg_badge(frame, &line, PG_LEFT, frame->palette->accent, "FILTERED");
    pg_cut_right(&line, 4 * u);
    if (line.w > 700 * u)
        pg_write_next(frame, &line, pg_text_style(frame, PG_TINY, PG_RIGHT), "f edits", 14);
    draw_remark(frame, &line);
    pg_write(frame, line, PG_STRONG, PG_LEFT, frame->view->filter);
}
