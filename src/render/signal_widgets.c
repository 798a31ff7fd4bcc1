/* What the panels of search and alerts share. */
#include <time.h>

#include "signal_panels.h"

const pg_signals *pg_signals_of(const pg_frame *frame) {
    static pg_signals none; /* not const, which would put its megabytes in the program file */
    return frame->scene->signals ? frame->scene->signals : &none;
}

uint32_t pg_first_row(uint32_t chosen, uint32_t count, uint32_t room) {
    return count <= room ? 0 : PG_MIN(chosen - PG_MIN(chosen, room / 2), count - room);
}

uint32_t pg_rows_left(const pg_table *table) {
    return (uint32_t)(table->rest.h / table->row_height);
}

void pg_choice_row(pg_frame *frame, const pg_table *table, pg_target_kind kind, uint32_t row, bool chosen) {
    const pg_target target = {.kind = kind, .first = row, .last = row};
    pg_frame_hit(frame, (pg_hit){.rect = table->row, .target = target});
    if (chosen || pg_same_target(target, frame->view->cursor))
        pg_canvas_round(frame->canvas, pg_inset(table->row, -5 * frame->u, 0), 4 * frame->u,
                        pg_alpha(frame->palette->text, chosen ? 0.12f : 0.05f));
}

void pg_draw_hints(pg_frame *frame, pg_rect *body, const char *const *pairs) {
    pg_rect line = pg_cut_bottom(body, 22 * frame->u);
    const pg_style action = pg_voice_style(frame, PG_TINY, PG_LEFT);
    pg_style key = pg_tinted(action, frame->palette->soft);
    key.bold = true;
    for (; *pairs; pairs += 2) {
        if (pg_canvas_measure(frame->canvas, key, pairs[0]) +
                pg_canvas_measure(frame->canvas, action, pairs[1]) + 8 * frame->u >
            line.w)
            return;
        pg_write_next(frame, &line, key, pairs[0], 6);
        pg_write_next(frame, &line, action, pairs[1], 18);
    }
}

void pg_draw_advice(pg_frame *frame, pg_rect rect, const char *title, const char *lines) {
    const float u = frame->u, step = rintf(22 * u), width = fminf(620 * u, rect.w);
    const pg_style style = pg_tinted(pg_voice_style(frame, PG_BODY, PG_CENTRE), frame->palette->soft);
    const float height = pg_write_lines(frame, (pg_rect){.w = width}, style, step, lines).y + 42 * u;
    pg_rect box = pg_around(pg_centre(rect), width, fminf(height, rect.h));
    pg_write(frame, pg_cut_top(&box, 40 * u), PG_LARGE, PG_CENTRE, title);
    pg_write_lines(frame, box, style, step, lines);
}

pg_label pg_plural(uint64_t count, const char *noun) {
    return pg_format("%s %s%s", pg_text_count(count).text, noun, count == 1 ? "" : "s");
}

pg_label pg_stamp_label(const pg_frame *frame, int64_t stamp) {
    const time_t then = (time_t)(stamp / PG_SECOND), now = (time_t)(frame->scene->status.stamp / PG_SECOND);
    struct tm local, today;
    pg_label label = {""};
    if (!localtime_r(&then, &local) || !localtime_r(&now, &today))
        return label;
    if (local.tm_yday == today.tm_yday && local.tm_year == today.tm_year)
        strftime(label.text, sizeof label.text, "%H:%M:%S", &local);
    else
        strftime(label.text, sizeof label.text, "%b %d %H:%M", &local);
    return label;
}
