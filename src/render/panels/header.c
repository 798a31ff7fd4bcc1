/* The top line: the title, the views, and the capture's clock. */
#include <time.h>

#include "../panels.h"

#define LEAST_PADDING 23.0f /* of a tab, with its key */

#define NAME(id, name) name,
static const char *const view_names[PG_VIEWS] = {PG_VIEW_LIST(NAME)};

static void draw_mark(pg_frame *frame, pg_rect *line) {
    const float u = frame->u;
    const pg_point centre = pg_centre(pg_cut_left(line, 26 * u));
    pg_draw_list_glow(frame->draw_list, centre, 20 * u,
                      frame->palette->ramps[PG_RAMP_HEAT][frame->palette->luminous ? 4 : 1]);
    pg_draw_list_round(frame->draw_list, pg_around(centre, 9 * u, 9 * u), 2 * u, frame->palette->accent);
}

/* The date comes too where that leaves `kept` pixels of the line. */
static void draw_clock(pg_frame *frame, pg_rect *line, float kept) {
    const time_t seconds = (time_t)(pg_stamp_shown(frame) / PG_SECOND);
    struct tm local;
    char day[32] = "no date", clock[32];
    if (frame->data->status.stamp == 0 || !localtime_r(&seconds, &local))
        return;
    if (pg_stamp_has_date(pg_stamp_shown(frame)))
        strftime(day, sizeof day, "%Y-%m-%d %Z", &local);
    strftime(clock, sizeof clock, "%H:%M:%S", &local);
    pg_style style = pg_text_style(frame, PG_BODY, PG_RIGHT);
    style.size = 18 * frame->u;
    pg_write_next(frame, line, style, clock, 10);
    style = pg_tinted(pg_text_style(frame, PG_SMALL, PG_RIGHT), frame->palette->faint);
    if (line->w - pg_draw_list_measure(frame->draw_list, style, day) - 8 * frame->u >= kept)
        pg_write_next(frame, line, style, day, 8);
}

static float names_width(pg_frame *frame, pg_text_role role) {
    float width = 0;
    for (pg_view_id id = 0; id < PG_VIEWS; id++)
        width +=
            pg_draw_list_measure(frame->draw_list, pg_text_style(frame, role, PG_LEFT), view_names[id]) + 1;
    return width;
}

static float tabs_width(pg_frame *frame, pg_text_role role) {
    return names_width(frame, role) + PG_VIEWS * LEAST_PADDING * frame->u;
}

/* Where all the names do not fit even in small type, the other views show only their keys. */
static void draw_tabs(pg_frame *frame, pg_rect line) {
    const float u = frame->u;
    const pg_text_role role = line.w >= tabs_width(frame, PG_BODY) ? PG_BODY : PG_SMALL;
    const pg_style style = pg_tinted(pg_text_style(frame, role, PG_LEFT), frame->palette->text),
                   digit = pg_text_style(frame, PG_TINY, PG_LEFT);
    const bool named = line.w >= tabs_width(frame, role);
    const float padding = named ? fminf((line.w - names_width(frame, role)) / PG_VIEWS, 32 * u) : 32 * u;
    for (pg_view_id id = 0; id < PG_VIEWS; id++) {
        const bool chosen = id == frame->view->id;
        const float width = named || chosen
                                ? pg_draw_list_measure(frame->draw_list, style, view_names[id]) + padding
                                : 22 * u;
        if (width > line.w)
            return;
        pg_rect tab = pg_inset(pg_cut_left(&line, width), 0, 8 * u);
        if (chosen)
            pg_draw_list_round(frame->draw_list, tab, 6 * u,
                               frame->palette->luminous ? frame->palette->raised : frame->palette->card);
        pg_cut_left(&tab, named || chosen ? padding / 2 - 7 * u : 8 * u);
        pg_write_next(frame, &tab, chosen ? pg_tinted(digit, frame->palette->accent) : digit,
                      pg_format("%c", PG_VIEW_KEYS[id]).text, 4);
        if (named || chosen)
            pg_write_next(frame, &tab, chosen ? style : pg_tinted(style, frame->palette->faint),
                          view_names[id], 0);
    }
}

static void draw_title(pg_frame *frame, pg_rect *line, float widest) {
    const char *title = frame->view->title ? frame->view->title : "portglow";
    draw_mark(frame, line);
    pg_cut_left(line,
                pg_write(frame, (pg_rect){line->x, line->y, widest, line->h}, PG_LARGE, PG_LEFT, title) +
                    10 * frame->u);
    if (frame->data->status.kind == PG_SOURCE_DEMO)
        pg_badge(frame, line, PG_LEFT, frame->palette->accent, "DEMO");
}

void pg_draw_header(pg_frame *frame, pg_rect rect) {
    const bool tabs = pg_view_has_keys(frame->view);
    draw_title(frame, &rect, rect.w * 0.4f);
    draw_clock(frame, &rect, tabs ? tabs_width(frame, PG_SMALL) : 0);
    if (tabs)
        draw_tabs(frame, rect);
}

pg_rect pg_draw_bare_header(pg_frame *frame, pg_rect rect) {
    if (rect.w < 1000 * frame->u)
        return rect;
    draw_title(frame, &rect, rect.w * 0.15f);
    draw_clock(frame, &rect, rect.w);
    return rect;
}
