/* Text, cards and tables. */
#include "widgets.h"

#include <string.h>

pg_style pg_voice_style(const pg_frame *frame, pg_voice voice, pg_align align) {
    const pg_palette *palette = frame->palette;
    const pg_style styles[] = {[PG_TINY] = {11, palette->faint, false, align},
                               [PG_SMALL] = {12, palette->soft, false, align},
                               [PG_BODY] = {13, palette->text, false, align},
                               [PG_STRONG] = {13, palette->text, true, align},
                               [PG_HEADING] = {14, palette->text, true, align},
                               [PG_LARGE] = {20, palette->text, true, align},
                               [PG_HUGE] = {38, palette->text, true, align},
                               [PG_MUTED] = {13, pg_alpha(palette->faint, 0.8f), false, align}};
    pg_style style = styles[voice];
    style.size *= frame->u;
    return style;
}

pg_style pg_tinted(pg_style style, pg_color color) {
    style.color = color;
    return style;
}

float pg_write(pg_frame *frame, pg_rect box, pg_voice voice, pg_align align, const char *text) {
    return pg_canvas_text(frame->canvas, box, pg_voice_style(frame, voice, align), text);
}

static pg_rect cut_end(pg_rect *line, pg_align align, float size) {
    return align == PG_RIGHT ? pg_cut_right(line, size) : pg_cut_left(line, size);
}

bool pg_write_next(pg_frame *frame, pg_rect *line, pg_style style, const char *text, float gap) {
    const float width = pg_canvas_measure(frame->canvas, style, text);
    if (width > line->w)
        return false;
    pg_canvas_text(frame->canvas, cut_end(line, style.align, width), style, text);
    cut_end(line, style.align, gap * frame->u);
    return true;
}

pg_point pg_write_lines(pg_frame *frame, pg_rect box, pg_style style, float line_height, const char *text) {
    pg_point extent = {0};
    while (*text) {
        char line[1024] = "";
        const size_t length = pg_canvas_wrap(frame->canvas, style, text, box.w);
        memcpy(line, text, PG_MIN(length, sizeof line - 1));
        if (extent.y + line_height <= box.h + 1)
            pg_canvas_text(frame->canvas, (pg_rect){box.x, box.y + extent.y, box.w, line_height}, style,
                           line);
        extent = (pg_point){fmaxf(extent.x, pg_canvas_measure(frame->canvas, style, line)),
                            extent.y + line_height};
        text += length + (text[length] == '\n' || text[length] == ' ');
    }
    return extent;
}

void pg_swatch(pg_frame *frame, pg_rect *line, pg_color color) {
    const float size = 2 * rintf(4 * frame->u);
    if (line->w >= size)
        pg_canvas_round(frame->canvas, pg_around(pg_centre(pg_cut_left(line, size)), size, size), size,
                        color);
    pg_cut_left(line, 6 * frame->u);
}

bool pg_badge(pg_frame *frame, pg_rect *line, pg_align align, pg_color color, const char *text) {
    const pg_style style = {11 * frame->u, color, true, PG_CENTRE};
    const float width = pg_canvas_measure(frame->canvas, style, text) + 14 * frame->u;
    if (width > line->w)
        return false;
    const pg_rect badge = pg_around(pg_centre(cut_end(line, align, width)), width, 19 * frame->u);
    pg_canvas_round(frame->canvas, badge, 4 * frame->u, pg_alpha(color, 0.17f));
    pg_canvas_text(frame->canvas, badge, style, text);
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
    pg_canvas_round(frame->canvas, rect, 7 * u, frame->palette->card);
    pg_card card = {.body = pg_snap(pg_inset(rect, 12 * u, 8 * u))};
    if (!title)
        return card;
    card.heading = pg_cut_top(&card.body, 22 * u);
    pg_cut_top(&card.body, 4 * u);
    pg_cut_left(&card.heading, pg_write(frame, card.heading, PG_HEADING, PG_LEFT, title) + 10 * u);
    if (subtitle)
        pg_write_next(frame, &card.heading,
                      pg_tinted(pg_voice_style(frame, PG_SMALL, PG_LEFT), frame->palette->faint), subtitle,
                      14);
    return card;
}

pg_rect pg_overlay(pg_frame *frame, pg_rect rect, bool solid) {
    const float u = frame->u, edge = fmaxf(rintf(u), 1);
    rect = pg_snap(rect);
    frame->canvas->layer++;
    pg_canvas_round(frame->canvas, rect, 8 * u, pg_mix(frame->palette->edge, frame->palette->faint, 0.3f));
    pg_canvas_round(frame->canvas, pg_inset(rect, edge, edge), 8 * u - edge, frame->palette->raised);
    if (solid)
        pg_frame_hit(frame, (pg_hit){.rect = rect});
    return pg_inset(rect, rintf(14 * u), rintf(10 * u));
}

void pg_say_empty(pg_frame *frame, pg_rect rect, const char *text) {
    pg_canvas_text(frame->canvas, rect,
                   pg_tinted(pg_voice_style(frame, PG_SMALL, PG_CENTRE), frame->palette->faint), text);
}

static float fixed_width(const pg_column *columns, uint32_t count, uint32_t most_spare) {
    float width = 0;
    for (uint32_t at = 0; at < count; at++)
        width += columns[at].spare <= most_spare ? columns[at].width : 0;
    return width;
}

pg_table pg_table_begin(pg_frame *frame, pg_rect rect, const pg_column *columns, uint32_t column_count,
                        uint32_t rows) {
    const float u = frame->u, least_free = 80, least_row = 19 * u, most_row = 28 * u;
    pg_table table = {.columns = columns, .column_count = column_count};
    uint32_t most_spare = PG_MOST_COLUMNS;
    while (most_spare > 0 && (fixed_width(columns, column_count, most_spare) + least_free) * u > rect.w)
        most_spare--;
    pg_rect line = pg_cut_top(&rect, columns[0].title ? 17 * u : 0);
    const float free = line.w - fixed_width(columns, column_count, most_spare) * u;
    for (uint32_t at = 0; at < column_count; at++) {
        const float width = columns[at].spare > most_spare ? 0
                            : columns[at].width > 0        ? columns[at].width * u
                                                           : free;
        table.cells[at] = pg_cut_left(&line, floorf(width));
        if (columns[at].title)
            pg_write(frame, table.cells[at], PG_TINY, columns[at].align, columns[at].title);
    }
    table.rest = rect;
    table.row_height =
        floorf(fminf(rect.h / fmaxf(fminf((float)rows, floorf(rect.h / least_row)), 1), most_row));
    table.row_height = fmaxf(table.row_height, floorf(least_row));
    return table;
}

bool pg_table_next(pg_table *table) {
    if (table->rest.h < table->row_height)
        return false;
    table->row = pg_cut_top(&table->rest, table->row_height);
    for (uint32_t at = 0; at < table->column_count; at++) {
        table->cells[at].y = table->row.y;
        table->cells[at].h = table->row.h;
    }
    return true;
}

void pg_table_write(pg_frame *frame, const pg_table *table, uint32_t column, pg_voice voice,
                    const char *text) {
    pg_write(frame, table->cells[column], voice, table->columns[column].align, text);
}

void pg_row_bar(pg_frame *frame, pg_rect row, float share, pg_color color) {
    const float u = frame->u, height = rintf((row.h >= 22 * u ? 3.0f : 2.0f) * u);
    const pg_rect track = {row.x, rintf(pg_centre(row).y + 8 * u), row.w, height};
    pg_canvas_rect(frame->canvas, track, pg_alpha(frame->palette->grid, 0.55f));
    if (share > 0)
        pg_canvas_rect(frame->canvas,
                       (pg_rect){track.x, track.y, fmaxf(track.w * fminf(share, 1), 2 * u), height}, color);
}

void pg_meter(pg_frame *frame, pg_rect rect, float share, pg_color color) {
    rect = pg_around(pg_centre(rect), rect.w, rintf(6 * frame->u));
    pg_canvas_round(frame->canvas, rect, 2 * frame->u, frame->palette->grid);
    if (share > 0)
        pg_canvas_round(frame->canvas, pg_cut_left(&rect, fmaxf(rect.w * share, 2 * frame->u)), 2 * frame->u,
                        color);
}
