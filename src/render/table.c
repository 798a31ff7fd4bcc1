/* Tables: their columns, their rows, and the bar and the shade of a row. */
#include "widgets.h"

#define CHOSEN_SHADE 0.12f
#define POINTED_SHADE 0.05f

/* In units, of the columns that are kept, with the least that the free one needs. */
static float width_needed(const pg_column *columns, uint32_t count, uint32_t most_spare) {
    float width = 0;
    for (uint32_t at = 0; at < count; at++)
        width += columns[at].spare <= most_spare ? fabsf(columns[at].width) : 0;
    return width;
}

pg_table pg_table_begin(pg_frame *frame, pg_rect rect, const pg_column *columns, uint32_t column_count,
                        uint32_t rows) {
    const float u = frame->u, least_row = 19 * u, most_row = 28 * u;
    pg_table table = {.columns = columns, .column_count = column_count};
    uint32_t most_spare = PG_MOST_COLUMNS;
    while (most_spare > 0 && width_needed(columns, column_count, most_spare) * u > rect.w)
        most_spare--;
    pg_rect line = pg_cut_top(&rect, columns[0].title ? 17 * u : 0);
    const float extra = line.w - width_needed(columns, column_count, most_spare) * u;
    for (uint32_t at = 0; at < column_count; at++) {
        const float width = columns[at].spare > most_spare ? 0
                            : columns[at].width >= 0       ? columns[at].width * u
                                                           : extra - columns[at].width * u;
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

void pg_table_write(pg_frame *frame, const pg_table *table, uint32_t column, pg_text_role role,
                    const char *text) {
    pg_write(frame, table->cells[column], role, table->columns[column].align, text);
}

void pg_row_bar(pg_frame *frame, pg_rect row, float share, pg_color color) {
    const float u = frame->u, height = rintf((row.h >= 22 * u ? 3.0f : 2.0f) * u);
    const pg_rect track = {row.x, rintf(pg_centre(row).y + 8 * u), row.w, height};
    pg_draw_list_rect(frame->draw_list, track, pg_alpha(frame->palette->grid, 0.55f));
    if (share > 0)
        pg_draw_list_rect(frame->draw_list,
                          (pg_rect){track.x, track.y, fmaxf(track.w * fminf(share, 1), 2 * u), height},
                          color);
}

uint32_t pg_first_row(uint32_t chosen, uint32_t count, uint32_t room) {
    return count <= room ? 0 : PG_MIN(chosen - PG_MIN(chosen, room / 2), count - room);
}

uint32_t pg_rows_left(const pg_table *table) {
    return (uint32_t)(table->rest.h / table->row_height);
}

static void shade(pg_frame *frame, pg_rect row, float strength) {
    pg_draw_list_round(frame->draw_list, pg_inset(row, -5 * frame->u, 0), 4 * frame->u,
                       pg_alpha(frame->palette->text, strength));
}

void pg_cursor_row(pg_frame *frame, pg_rect row, pg_pick target) {
    target.listed = true;
    pg_frame_hit(frame, (pg_hit){.rect = row, .target = target});
    if (pg_same_pick(target, frame->view->cursor) && frame->anchor.w == 0) {
        frame->anchor = pg_inset(row, -5 * frame->u, 0);
        shade(frame, row, CHOSEN_SHADE);
    }
}

void pg_choice_row(pg_frame *frame, pg_rect row, pg_pick target, bool chosen) {
    target.last = target.first;
    pg_frame_hit(frame, (pg_hit){.rect = row, .target = target});
    if (chosen || pg_same_pick(target, frame->view->cursor))
        shade(frame, row, chosen ? CHOSEN_SHADE : POINTED_SHADE);
}
