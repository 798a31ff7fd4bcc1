/* How busy the link is: the headline figures, the rate over time, and each protocol's share. */
#include <string.h>

#include "../panels.h"

void pg_draw_large_figure(pg_frame *frame, pg_rect rect, pg_label figure, pg_color color) {
    char *unit = figure.text + strcspn(figure.text, " ");
    if (*unit)
        *unit++ = '\0';
    pg_style large = pg_tinted(pg_text_style(frame, PG_HUGE, PG_LEFT), color),
             small = pg_text_style(frame, PG_BODY, PG_LEFT);
    large.size = fminf(large.size, rect.w * 0.225f);
    small.size = large.size * 0.42f;
    pg_write_next(frame, &rect, large, figure.text, 5);
    rect.y += (large.size - small.size) * 0.365f; /* on the same baseline */
    pg_draw_list_text(frame->draw_list, rect, pg_tinted(small, frame->palette->soft), unit);
}

static void draw_figure(pg_frame *frame, pg_rect rect, const char *name, pg_label figure, pg_color color) {
    pg_write(frame, pg_cut_top(&rect, 22 * frame->u), PG_SMALL, PG_LEFT, name);
    pg_draw_large_figure(frame, rect, figure, color);
}

void pg_draw_rates(pg_frame *frame, pg_rect rect) {
    pg_rect body = pg_card_draw(frame, rect, NULL, NULL).body;
    const pg_rect left = pg_take_column(frame, &body, 2);
    const pg_palette *palette = frame->palette;
    const pg_counter all = frame->summary.all;
    if (frame->measure == PG_MEASURE_TOTAL) {
        draw_figure(frame, left, "Packets in all", pg_packets_label(all.packets), palette->accent);
        draw_figure(frame, body, "Bytes in all", pg_text_si((double)all.bytes, "B"), palette->text);
    } else {
        draw_figure(frame, left, "Packets", pg_rate_label(frame->rate.packets, "pps"), palette->accent);
        draw_figure(frame, body, "Bandwidth", pg_rate_label(frame->rate.bytes * 8, "bit/s"), palette->text);
    }
}

void pg_draw_rate_stack(pg_frame *frame, pg_card card, pg_span span, const float (*values)[PG_MOST_STEPS],
                        const pg_color *colors, uint32_t count) {
    float peak = 0;
    for (uint32_t step = 0; step < span.count; step++) {
        float sum = 0;
        for (uint32_t row = 0; row < count; row++)
            sum += values[row][step];
        peak = fmaxf(peak, sum);
    }
    pg_write_next(frame, &card.heading, pg_text_style(frame, PG_SMALL, PG_RIGHT),
                  pg_peak_label(frame, peak, pg_span_is_counted(span)).text, 8);
    if (span.step > PG_SECOND)
        pg_write_next(frame, &card.heading, pg_text_style(frame, PG_TINY, PG_RIGHT),
                      pg_format("means of %s,", pg_text_duration(span.step).text).text, 0);
    const pg_rect strip = pg_cut_bottom(&card.body, 17 * frame->u);
    const pg_scale scale = {0, pg_round_up(fmaxf(peak, 1))};
    pg_cut_top(&card.body, 6 * frame->u);
    pg_value_axis(frame, &card.body, scale, pg_rate_unit(frame));
    pg_time_axis(frame, (pg_rect){card.body.x, strip.y + 2 * frame->u, card.body.w, strip.h}, false, span);
    pg_plot_stack(frame, card.body, span, scale.high, values, colors, count);
    pg_hatch_uncounted(frame, card.body, false, span);
}

void pg_draw_traffic(pg_frame *frame, pg_rect rect) {
    pg_series series;
    pg_series_read(frame, PG_TRANSPORT_HISTORY, &series);
    pg_draw_rate_stack(frame, pg_card_draw(frame, rect, "Traffic", NULL), series.span, series.values,
                       frame->palette->series, PG_TRANSPORTS);
}

static void draw_shares(pg_frame *frame, pg_rect bar, const float *shares) {
    float start = 0;
    pg_draw_list_rect(frame->draw_list, bar, frame->palette->grid);
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; start += shares[transport++])
        if (bar.w * shares[transport] > 0.5f)
            pg_draw_list_rect(frame->draw_list,
                              (pg_rect){bar.x + bar.w * start, bar.y, bar.w * shares[transport], bar.h},
                              frame->palette->series[transport]);
}

/* Those that have had a packet, and the one that keys have moved the cursor to. */
static uint32_t list_transports(const pg_frame *frame, pg_transport listed[PG_TRANSPORTS]) {
    const pg_pick cursor = frame->view->cursor;
    uint32_t count = 0;
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
        if (frame->summary.transport[transport].packets ||
            (cursor.kind == PG_PICK_TRANSPORT && cursor.first == transport))
            listed[count++] = transport;
    return count;
}

uint32_t pg_mix_rows(const pg_frame *frame) {
    return list_transports(frame, (pg_transport[PG_TRANSPORTS]){0});
}

void pg_draw_mix(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    float shares[PG_TRANSPORTS];
    const float all = pg_amount(frame, (pg_reading){frame->rate, frame->summary.all});
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
        shares[transport] = all > 1e-3f ? pg_amount(frame, pg_read_transport(frame, transport)) / all : 0;
    pg_rect body = pg_card_draw(frame, rect, "Protocols", pg_amount_name(frame)).body;
    draw_shares(frame, pg_cut_top(&body, 10 * u), shares);
    pg_cut_top(&body, 3 * u);
    pg_transport listed[PG_TRANSPORTS];
    const uint32_t count = list_transports(frame, listed);
    pg_rect second = body;
    const bool one_column = body.h >= (float)count * ceilf(19 * u);
    if (!one_column) {
        body = pg_cut_left(&second, second.w / 2 - 12 * u);
        pg_cut_left(&second, 24 * u);
    }
    static const pg_column columns[] = {
        {NULL, PG_FREE(80), PG_LEFT, 0}, {NULL, 96, PG_RIGHT, 1}, {NULL, 54, PG_RIGHT, 0}};
    const uint32_t rows = one_column ? count : (count + 1) / 2;
    pg_table table = pg_table_begin(frame, body, columns, PG_COUNT(columns), rows);
    for (uint32_t at = 0; at < count; at++) {
        const pg_transport transport = listed[at];
        if (at == rows)
            table = pg_table_begin(frame, second, columns, PG_COUNT(columns), rows);
        if (!pg_table_next(&table))
            continue;
        const bool seen = shares[transport] > 1e-9f;
        pg_rect name = table.cells[0];
        pg_cursor_row(frame, table.row,
                      (pg_pick){.kind = PG_PICK_TRANSPORT, .first = transport, .last = transport});
        pg_swatch(frame, &name, pg_alpha(frame->palette->series[transport], seen ? 1 : 0.35f));
        pg_write(frame, name, seen ? PG_BODY : PG_MUTED, PG_LEFT, pg_transport_title_in(frame, transport));
        pg_table_write(frame, &table, 1, seen ? PG_BODY : PG_MUTED,
                       pg_amount_label(frame, shares[transport] * all).text);
        pg_table_write(frame, &table, 2, seen ? PG_BODY : PG_MUTED,
                       pg_share_label(seen ? shares[transport] : 0).text);
    }
}
