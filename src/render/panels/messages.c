/* Words over the picture: the empty state, the caption, a title card, the prompt and the notice. */
#include <stdlib.h>
#include <string.h>

#include "../panels.h"

#define CAPTION_SIZE 19.0f

static void write_reason(pg_frame *frame, pg_rect body, const char *title, const char *detail) {
    pg_write(frame, pg_cut_top(&body, 40 * frame->u), PG_LARGE, PG_CENTRE, title);
    pg_write(frame, pg_cut_top(&body, 24 * frame->u), PG_SMALL, PG_CENTRE, detail);
}

static void draw_reason(pg_frame *frame, const char *title, const char *detail) {
    const pg_rect place =
        pg_around(pg_centre(frame->stage), fminf(380 * frame->u, frame->stage.w), 92 * frame->u);
    write_reason(frame, pg_overlay(frame, place, false), title, detail);
}

/* In place of charts that have nothing to say. */
static void draw_cover(pg_frame *frame, const char *title, const char *detail) {
    const float u = frame->u;
    frame->draw_list->layer++;
    pg_draw_list_rect(frame->draw_list, pg_inset(frame->stage, -2 * u, -2 * u), frame->palette->page);
    const pg_rect inside = pg_card_draw(frame, frame->stage, NULL, NULL).body;
    pg_frame_hit(frame, (pg_hit){.rect = frame->stage});
    frame->anchor = (pg_rect){0};
    write_reason(frame, pg_around(pg_centre(inside), inside.w, 64 * u), title, detail);
}

/* Charts of the moment would show a quiet network, so this covers them. */
static void draw_gap(pg_frame *frame) {
    const pg_gap *gap = frame->gap;
    const int64_t began = pg_stamp_at(frame, gap->from);
    const int64_t lasted = PG_MAX(pg_stamp_sum(pg_stamp_at(frame, gap->to), -began), gap->to - gap->from);
    const bool dated = PG_MAX(frame->data->status.length - gap->from, lasted) > 12 * PG_SECOND * 3600;
    char detail[3 * sizeof(pg_label) + 48];
    snprintf(detail, sizeof detail, "Nothing was counted for %s, from %s to %s.",
             pg_text_duration(lasted).text, pg_moment_label(frame, gap->from, dated).text,
             pg_moment_label(frame, gap->to, dated).text);
    draw_cover(frame, "portglow was not running", detail);
}

/* Those views have something true to say about a gap, or about other times. */
static bool outlasts_gap(const pg_view *view) {
    return !view->inspection.open && (view->id == PG_VIEW_WATERFALL || view->id == PG_VIEW_MATCHES ||
                                      view->id == PG_VIEW_ALERTS || view->id == PG_VIEW_LINKS);
}

void pg_draw_empty_state(pg_frame *frame) {
    const pg_player_status *status = &frame->data->status;
    if (frame->gap && !outlasts_gap(frame->view)) {
        draw_gap(frame);
        return;
    }
    if (frame->data->selection.choices && frame->data->selection.probes == PG_SHARE_ALL_MISSING) {
        draw_cover(frame, "The packets are at the probes",
                   "A wall has their counts by probe, link and time. Click a chip to remove it, or press U "
                   "for all.");
        return;
    }
    const bool shows_interfaces =
        frame->view->id == PG_VIEW_LINKS && status->kind == PG_SOURCE_LIVE && !frame->data->selection.choices;
    if (frame->summary.all.packets || pg_view_shows_hosts(frame->view) || shows_interfaces)
        return;
    const char *trouble = status->failed ? status->fault : status->source.trouble;
    /* A file's first packets are a moment away, and words would only flash. */
    const bool starting =
        frame->time < PG_SECOND / 2 && status->kind != PG_SOURCE_LIVE && !status->failed && !status->stalled;
    const pg_selection_data *selection = &frame->data->selection;
    if (selection->choices) {
        if (selection->status.dropped && selection->status.from == selection->status.to)
            draw_cover(frame, "These packets are " PG_NOT_KEPT,
                       "A selection reads recent packets only. Press U to clear it, or End for the present.");
        else if (selection->status.answered)
            draw_reason(frame, "No packets are selected",
                        pg_view_has_keys(frame->view) ? "Click a chip to remove it, or press U for all."
                                                      : "");
    } else if (status->ended) {
        draw_cover(frame, "No packets", *trouble ? trouble : "The input ended with nothing to count.");
    } else if (!starting) {
        pg_draw_list_rect(frame->draw_list, frame->stage, pg_alpha(frame->palette->page, 0.6f));
        draw_reason(frame, "No traffic yet",
                    *trouble                  ? trouble
                    : pg_frame_is_wall(frame) ? "Ports will glow here as probes publish."
                                              : "Ports will glow here as packets arrive.");
    }
}

/* The band has two lines, or three in smaller type. */
void pg_draw_caption(pg_frame *frame, pg_rect *rect) {
    const float u = frame->u, room = 2 * rintf(CAPTION_SIZE * u * 1.3f), widest = rect->w - 32 * u;
    if (!frame->view->has_captions || room + 10 * u > rect->h / 3)
        return;
    const pg_rect band = pg_take_bottom(frame, rect, room + 10 * u);
    pg_draw_list_round(frame->draw_list, band, 7 * u,
                       frame->palette->luminous ? frame->palette->raised : frame->palette->card);
    for (uint32_t lines = 2; lines <= 3 && !frame->caption_placed; lines++) {
        const pg_style style = {(lines == 2 ? CAPTION_SIZE : 14) * u, frame->palette->text, false, PG_CENTRE};
        const float line = floorf(room / (float)lines),
                    height =
                        pg_write_lines(frame, (pg_rect){.w = widest}, style, line, frame->view->caption).y;
        frame->caption_placed = height <= room;
        if (frame->caption_placed)
            pg_write_lines(frame, pg_around(pg_centre(band), widest, height), style, line,
                           frame->view->caption);
    }
}

/* Centred lines in a box that fits them, taken off the bottom of `*room`. */
static void draw_words(pg_frame *frame, pg_rect *room, float size, const char *text) {
    const float u = frame->u;
    const pg_style style = {size * u, frame->palette->text, false, PG_CENTRE};
    const float line = rintf(style.size * 1.35f), widest = room->w - 32 * u;
    const pg_point extent = pg_write_lines(frame, (pg_rect){.w = widest}, style, line, text);
    const float height = extent.y + 2 * rintf(10 * u);
    const pg_rect strip = pg_take_bottom(frame, room, height);
    const pg_rect body = pg_overlay(frame, pg_around(pg_centre(strip), extent.x + 40 * u, strip.h), false);
    pg_write_lines(frame, pg_around(pg_centre(body), widest, body.h), style, line, text);
}

static void draw_prompt(pg_frame *frame, pg_rect *room) {
    const float u = frame->u;
    const pg_view *view = frame->view;
    const float width = fminf(720 * u, room->w);
    const pg_style complaint = pg_tinted(pg_text_style(frame, PG_BODY, PG_LEFT), frame->palette->bad);
    const float more = pg_write_lines(frame, (pg_rect){.w = width - 2 * rintf(14 * u) - 1}, complaint,
                                      rintf(19 * u), view->typed_error)
                           .y;
    const pg_rect strip = pg_take_bottom(frame, room, 48 * u + more + 2);
    pg_rect body = pg_overlay(frame, pg_around(pg_centre(strip), width, strip.h), true),
            line = pg_cut_top(&body, 28 * u);
    pg_style style = {17 * u, frame->palette->accent, true, PG_LEFT};
    pg_write_next(frame, &line, style, view->prompt, 12);
    style = (pg_style){17 * u, frame->palette->text, false, PG_LEFT};
    const char *typed = view->typed; /* its end stays in sight */
    if (pg_draw_list_measure(frame->draw_list, style, typed) > line.w - 6 * u)
        pg_write_next(frame, &line, style, "…", 2);
    for (float over = pg_draw_list_measure(frame->draw_list, style, typed) - (line.w - 6 * u);
         over > 0 && *typed;) {
        typed += PG_MAX(pg_draw_list_wrap(frame->draw_list, style, typed, over), (size_t)1);
        while ((*typed & 0xc0) == 0x80)
            typed++;
        over = pg_draw_list_measure(frame->draw_list, style, typed) - (line.w - 6 * u);
    }
    pg_write_next(frame, &line, style, typed, 1);
    pg_draw_list_rect(frame->draw_list, pg_inset(pg_cut_left(&line, 2 * u), 0, 4 * u),
                      frame->palette->accent);
    pg_write_lines(frame, body, complaint, rintf(19 * u), view->typed_error);
}

/* The type shrinks until the card fits. */
static void draw_card(pg_frame *frame) {
    const pg_palette *palette = frame->palette;
    const pg_rect bounds = frame->draw_list->bounds;
    const pg_rect room = pg_inset(bounds, bounds.w * 0.08f, bounds.h * 0.08f);
    const char *rest = strchr(frame->view->card, '\n') + 1;
    char title[PG_LONGEST_CARD];
    snprintf(title, sizeof title, "%.*s", (int)(rest - frame->view->card), frame->view->card);
    pg_style large = {0, palette->text, true, PG_CENTRE}, small = {0, palette->soft, false, PG_CENTRE};
    float heights[3], u = frame->u / 0.85f;
    do {
        u *= 0.85f;
        large.size = rintf(54 * u);
        small.size = rintf(27 * u);
        heights[0] = pg_write_lines(frame, (pg_rect){.w = room.w}, large, rintf(large.size * 1.25f), title).y;
        heights[1] = rintf(48 * u);
        heights[2] = pg_write_lines(frame, (pg_rect){.w = room.w}, small, rintf(small.size * 1.6f), rest).y;
    } while (heights[0] + heights[1] + heights[2] > room.h && small.size > 6);

    frame->draw_list->layer++;
    pg_draw_list_rect(frame->draw_list, bounds, palette->page);
    pg_frame_hit(frame, (pg_hit){.rect = bounds});
    pg_rect box = pg_around(pg_centre(room), room.w, fminf(heights[0] + heights[1] + heights[2] + 2, room.h));
    pg_write_lines(frame, pg_cut_top(&box, heights[0]), large, rintf(large.size * 1.25f), title);
    pg_draw_list_round(frame->draw_list, pg_around(pg_centre(pg_cut_top(&box, heights[1])), 96 * u, 4 * u),
                       2 * u, palette->accent);
    pg_write_lines(frame, box, small, rintf(small.size * 1.6f), rest);
    frame->caption_placed = true;
    frame->notice_placed = false;
}

void pg_draw_messages(pg_frame *frame) {
    const pg_view *view = frame->view;
    pg_rect room = pg_inset(frame->stage, 16 * frame->u, 30 * frame->u);
    if (*view->card && !view->help)
        draw_card(frame);
    if (*view->prompt)
        draw_prompt(frame, &room);
    if (*view->caption && !view->help && !frame->caption_placed)
        draw_words(frame, &room, CAPTION_SIZE, view->caption);
    if (*view->notice && !frame->notice_placed)
        draw_words(frame, &room, 15, view->notice);
}
