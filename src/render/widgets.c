/* Text, cards, meters and hints. */
#include "widgets.h"

#include <string.h>

pg_style pg_text_style(const pg_frame *frame, pg_text_role role, pg_align align) {
    const pg_palette *palette = frame->palette;
    const pg_style styles[] = {[PG_TINY] = {11, palette->faint, false, align},
                               [PG_SMALL] = {12, palette->soft, false, align},
                               [PG_BODY] = {13, palette->text, false, align},
                               [PG_STRONG] = {13, palette->text, true, align},
                               [PG_HEADING] = {14, palette->text, true, align},
                               [PG_LARGE] = {20, palette->text, true, align},
                               [PG_HUGE] = {38, palette->text, true, align},
                               [PG_MUTED] = {13, pg_alpha(palette->faint, 0.8f), false, align}};
    pg_style style = styles[role];
    style.size *= frame->u;
    return style;
}

pg_style pg_tinted(pg_style style, pg_color color) {
    style.color = color;
    return style;
}

float pg_write(pg_frame *frame, pg_rect box, pg_text_role role, pg_align align, const char *text) {
    return pg_draw_list_text(frame->draw_list, box, pg_text_style(frame, role, align), text);
}

static pg_rect cut_end(pg_rect *line, pg_align align, float size) {
    return align == PG_RIGHT ? pg_cut_right(line, size) : pg_cut_left(line, size);
}

bool pg_write_next(pg_frame *frame, pg_rect *line, pg_style style, const char *text, float gap) {
    const float width = pg_draw_list_measure(frame->draw_list, style, text);
    if (width > line->w)
        return false;
    pg_draw_list_text(frame->draw_list, cut_end(line, style.align, width), style, text);
    cut_end(line, style.align, gap * frame->u);
    return true;
}

float pg_write_fitted(pg_frame *frame, pg_rect box, pg_style style, const char *text) {
    const float width = pg_draw_list_measure(frame->draw_list, style, text);
    if (width > box.w)
        style.size = fmaxf(floorf(floorf(style.size) * box.w / width - 0.25f), style.size * 2 / 3);
    return pg_draw_list_text(frame->draw_list, box, style, text);
}

pg_point pg_write_lines(pg_frame *frame, pg_rect box, pg_style style, float line_height, const char *text) {
    pg_point extent = {0};
    while (*text) {
        char line[1024] = "";
        const size_t length = pg_draw_list_wrap(frame->draw_list, style, text, box.w);
        memcpy(line, text, PG_MIN(length, sizeof line - 1));
        if (extent.y + line_height <= box.h + 1)
            pg_draw_list_text(frame->draw_list, (pg_rect){box.x, box.y + extent.y, box.w, line_height}, style,
                              line);
        extent = (pg_point){fmaxf(extent.x, pg_draw_list_measure(frame->draw_list, style, line)),
                            extent.y + line_height};
        text += length + (text[length] == '\n' || text[length] == ' ');
    }
    return extent;
}

void pg_swatch(pg_frame *frame, pg_rect *line, pg_color color) {
    const float size = 2 * rintf(4 * frame->u);
    if (line->w >= size)
        pg_draw_list_round(frame->draw_list, pg_around(pg_centre(pg_cut_left(line, size)), size, size), size,
                           color);
    pg_cut_left(line, 6 * frame->u);
}

bool pg_badge(pg_frame *frame, pg_rect *line, pg_align align, pg_color color, const char *text) {
    const pg_style style = {11 * frame->u, color, true, PG_CENTRE};
    const float width = pg_draw_list_measure(frame->draw_list, style, text) + 14 * frame->u;
    if (width > line->w)
        return false;
    const pg_rect badge = pg_around(pg_centre(cut_end(line, align, width)), width, 19 * frame->u);
    pg_draw_list_round(frame->draw_list, badge, 4 * frame->u, pg_alpha(color, 0.17f));
    pg_draw_list_text(frame->draw_list, badge, style, text);
    cut_end(line, align, 8 * frame->u);
    return true;
}

static pg_rect take(const pg_frame *frame, pg_rect *rect, float pixels, pg_rect (*cut)(pg_rect *, float)) {
    const pg_rect taken = cut(rect, pixels);
    cut(rect, PG_GAP * frame->u);
    return taken;
}

pg_rect pg_take_left(const pg_frame *frame, pg_rect *rect, float pixels) {
    return take(frame, rect, pixels, pg_cut_left);
}

pg_rect pg_take_right(const pg_frame *frame, pg_rect *rect, float pixels) {
    return take(frame, rect, pixels, pg_cut_right);
}

pg_rect pg_take_top(const pg_frame *frame, pg_rect *rect, float pixels) {
    return take(frame, rect, pixels, pg_cut_top);
}

pg_rect pg_take_bottom(const pg_frame *frame, pg_rect *rect, float pixels) {
    return take(frame, rect, pixels, pg_cut_bottom);
}

static float share_of(const pg_frame *frame, float size, uint32_t count) {
    return (size - ceilf(PG_GAP * frame->u) * (float)(count - 1)) / (float)count;
}

pg_rect pg_take_column(const pg_frame *frame, pg_rect *rect, uint32_t count) {
    return pg_take_left(frame, rect, share_of(frame, rect->w, count));
}

pg_rect pg_take_row(const pg_frame *frame, pg_rect *rect, uint32_t count) {
    return pg_take_top(frame, rect, share_of(frame, rect->h, count));
}

pg_card pg_card_draw(pg_frame *frame, pg_rect rect, const char *title, const char *subtitle) {
    const float u = frame->u;
    pg_draw_list_round(frame->draw_list, rect, 7 * u, frame->palette->card);
    pg_card card = {.body = pg_snap(pg_inset(rect, 12 * u, 8 * u))};
    if (!title)
        return card;
    card.heading = pg_cut_top(&card.body, 22 * u);
    pg_cut_top(&card.body, 4 * u);
    pg_cut_left(&card.heading, pg_write(frame, card.heading, PG_HEADING, PG_LEFT, title) + 10 * u);
    if (subtitle)
        pg_write_next(frame, &card.heading,
                      pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->faint), subtitle,
                      14);
    return card;
}

pg_rect pg_overlay(pg_frame *frame, pg_rect rect, bool solid) {
    const float u = frame->u, edge = fmaxf(rintf(u), 1);
    rect = pg_snap(rect);
    frame->draw_list->layer++;
    pg_draw_list_round(frame->draw_list, rect, 8 * u,
                       pg_mix(frame->palette->edge, frame->palette->faint, 0.3f));
    pg_draw_list_round(frame->draw_list, pg_inset(rect, edge, edge), 8 * u - edge, frame->palette->raised);
    if (solid)
        pg_frame_hit(frame, (pg_hit){.rect = rect});
    return pg_inset(rect, rintf(14 * u), rintf(10 * u));
}

void pg_say_empty(pg_frame *frame, pg_rect rect, const char *text) {
    pg_draw_list_text(frame->draw_list, rect,
                      pg_tinted(pg_text_style(frame, PG_SMALL, PG_CENTRE), frame->palette->faint), text);
}

void pg_meter(pg_frame *frame, pg_rect rect, float share, pg_color color) {
    rect = pg_around(pg_centre(rect), rect.w, rintf(6 * frame->u));
    pg_draw_list_round(frame->draw_list, rect, 2 * frame->u, frame->palette->grid);
    if (share > 0)
        pg_draw_list_round(frame->draw_list, pg_cut_left(&rect, fmaxf(rect.w * share, 2 * frame->u)),
                           2 * frame->u, color);
}

void pg_draw_hints(pg_frame *frame, pg_rect *body, const char *const *pairs) {
    if (!pg_view_has_keys(frame->view))
        return;
    pg_rect line = pg_cut_bottom(body, 22 * frame->u);
    const pg_style action = pg_text_style(frame, PG_TINY, PG_LEFT);
    pg_style key = pg_tinted(action, frame->palette->soft);
    key.bold = true;
    for (; *pairs; pairs += 2) {
        if (pg_draw_list_measure(frame->draw_list, key, pairs[0]) +
                pg_draw_list_measure(frame->draw_list, action, pairs[1]) + 8 * frame->u >
            line.w)
            return;
        pg_write_next(frame, &line, key, pairs[0], 6);
        pg_write_next(frame, &line, action, pairs[1], 18);
    }
}

void pg_draw_advice(pg_frame *frame, pg_rect rect, const char *title, const char *lines) {
    const float u = frame->u, step = rintf(22 * u), width = fminf(620 * u, rect.w);
    const pg_style style = pg_tinted(pg_text_style(frame, PG_BODY, PG_CENTRE), frame->palette->soft);
    const float height = pg_write_lines(frame, (pg_rect){.w = width}, style, step, lines).y + 42 * u;
    pg_rect box = pg_around(pg_centre(rect), width, fminf(height, rect.h));
    pg_write(frame, pg_cut_top(&box, 40 * u), PG_LARGE, PG_CENTRE, title);
    pg_write_lines(frame, box, style, step, lines);
}

bool pg_draw_refusal(pg_frame *frame, pg_rect rect) {
    if (!frame->data->is_private)
        return false;
    pg_draw_advice(frame, pg_card_draw(frame, rect, NULL, NULL).body, "Addresses are hidden",
                   frame->view->in_browser ? "They reach a browser only with --web-hosts."
                                           : "portglow was started with --private.");
    return true;
}

pg_rect pg_draw_cursor_ring(pg_frame *frame, pg_rect cell) {
    const float u = frame->u;
    const pg_rect ring =
        pg_around(pg_centre(cell), fmaxf(cell.w, 8 * u) + 4 * u, fmaxf(cell.h, 8 * u) + 4 * u);
    pg_draw_list_outline(frame->draw_list, ring, 1.5f * u, frame->palette->text);
    return ring;
}
