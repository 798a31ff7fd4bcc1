/* The list of keys, in as many columns as it needs, with smaller type if it must. */
#include <string.h>

#include "../panels.h"

#define LINE 1.55f /* in type sizes */

typedef struct sheet {
    pg_style group, keys, action;
    float keys_width, column_width;
    uint32_t columns, lines;
} sheet;

static bool starts_group(const pg_view *view, uint32_t at) {
    return at == 0 || strcmp(view->help[at].group, view->help[at - 1].group) != 0;
}

/* Flows the rows down columns of `lines`, keeping a group whole if a column can hold it. Returns the columns
 * used. */
static uint32_t flow(pg_frame *frame, const sheet *page, const pg_rect *body) {
    const pg_view *view = frame->view;
    const float height = page->action.size * LINE;
    uint32_t column = 0, line = 0;
    for (uint32_t at = 0; at < view->help_count; at++, line++) {
        const bool heading = starts_group(view, at);
        uint32_t needed = 1;
        while (heading && at + needed < view->help_count && !starts_group(view, at + needed))
            needed++;
        line += heading && line > 0;
        if (line + heading + (needed < page->lines ? needed : 1) > page->lines && line > 0) {
            column++;
            line = 0;
        }
        line += heading;
        if (!body)
            continue;
        pg_rect row = {body->x + page->column_width * (float)column, body->y + height * (float)line,
                       page->column_width, height};
        const pg_rect keys = pg_cut_left(&row, page->keys_width - page->keys.size);
        pg_cut_left(&row, page->keys.size);
        if (heading)
            pg_draw_list_text(frame->draw_list, (pg_rect){row.x, row.y - height, row.w, height}, page->group,
                              view->help[at].group);
        pg_draw_list_text(frame->draw_list, keys, page->keys, view->help[at].keys);
        pg_draw_list_text(frame->draw_list, row, page->action, view->help[at].action);
    }
    return column + 1;
}

static sheet lay_out(pg_frame *frame, pg_rect room, float size) {
    const pg_palette *palette = frame->palette;
    sheet page = {{size, palette->accent, true, PG_LEFT},
                  {size, palette->text, true, PG_RIGHT},
                  {size, palette->soft, false, PG_LEFT},
                  0,
                  0,
                  0,
                  2};
    for (const pg_help_row *row = frame->view->help; row < frame->view->help + frame->view->help_count;
         row++) {
        page.keys_width =
            fmaxf(page.keys_width, pg_draw_list_measure(frame->draw_list, page.keys, row->keys) + size);
        page.column_width =
            fmaxf(page.column_width,
                  pg_draw_list_measure(frame->draw_list, page.action, row->action) + size * 1.5f);
    }
    page.column_width += page.keys_width;
    const uint32_t most = (uint32_t)fmaxf(room.w / page.column_width, 1);
    page.lines = PG_MAX(frame->view->help_count / most, 2u);
    while ((page.columns = flow(frame, &page, NULL)) > most)
        page.lines++;
    return page;
}

void pg_draw_help(pg_frame *frame) {
    if (!frame->view->help)
        return;
    const float u = frame->u;
    const pg_rect room = pg_inset(frame->draw_list->bounds, 34 * u, 26 * u);
    float size = rintf(14 * u);
    sheet page = lay_out(frame, room, size);
    while (size > 6 && ((float)page.lines * size * LINE > room.h || page.column_width > room.w))
        page = lay_out(frame, room, size -= fmaxf(floorf(size / 14), 1));
    const pg_rect body =
        pg_around(pg_centre(room), page.column_width * (float)page.columns, (float)page.lines * size * LINE);
    pg_draw_list_rect(frame->draw_list, frame->draw_list->bounds, pg_alpha(frame->palette->page, 0.7f));
    pg_overlay(frame, pg_inset(body, -24 * u, -18 * u), true);
    flow(frame, &page, &body);
}
