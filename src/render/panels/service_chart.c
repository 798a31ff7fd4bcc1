/* The busiest services over time, stacked with the rest of the traffic, and a list of those bands. */
#include "../panels.h"
#include "portglow/base/top.h"

enum { MOST_SERVICES = PG_SERIES_COLORS - 1 /* the last is grey */, MOST_BANDS = MOST_SERVICES + 2 };

_Static_assert((int)MOST_SERVICES <= (int)PG_MOST_CHARTED, "the model's copy has looked them up");

typedef struct band {
    pg_label name;
    pg_color color;
    pg_pick target; /* none for the rest */
    pg_counter total;
    float amount; /* the total once the input has ended, and otherwise the mean over the chart */
} band;

typedef struct chart {
    pg_span span;
    uint32_t count;
    band bands[MOST_BANDS];
    float values[MOST_BANDS][PG_MOST_STEPS];
} chart;

/* A port has its own colour unless one with a larger total has taken that, so colours seldom change. */
static void add_services(const pg_frame *frame, chart *self) {
    const pg_top_list busy = pg_by_seniority(&frame->model->busy, MOST_SERVICES);
    uint32_t taken = 0;
    pg_port_series_read(frame, self->span, &busy, self->values);
    for (const pg_top *top = busy.list; top < busy.list + busy.count; top++) {
        uint32_t color = (top->port + top->port / 64 + top->transport) % MOST_SERVICES;
        while (taken >> color & 1)
            color = (color + 1) % MOST_SERVICES;
        taken |= 1u << color;
        self->bands[self->count++] = (band){pg_service_title(&busy, top), frame->palette->series[color],
                                            pg_top_pick(top, PG_SHOW_SERVICE), top->total, 0};
    }
}

/* It goes by its largest kind, and stands out once it is most of the traffic. */
static band portless_band(const pg_frame *frame, pg_color grey) {
    pg_top_list kinds = pg_portless_traffic(frame), ranked = {0};
    uint64_t packets = 0;
    for (const pg_top *kind = kinds.list; kind < kinds.list + kinds.count; kind++)
        if (!pg_portless_is_of_a_port_transport(kind)) {
            pg_top_list_add(&ranked, kind, frame->view->unit, PG_MEASURE_TOTAL);
            packets += kind->total.packets;
        }
    return (band){.name = pg_format("%s%s", ranked.count ? pg_portless_word(ranked.list) : "no ports",
                                    ranked.count > 1 ? " and the like" : ""),
                  .color = packets > frame->summary.all.packets / 2
                               ? frame->palette->text
                               : pg_mix(grey, frame->palette->card, 0.45f)};
}

static void add_rest(const pg_frame *frame, chart *self, const pg_series *series) {
    const uint32_t services = self->count, other = services, portless = services + 1;
    const pg_color grey = frame->palette->series[MOST_SERVICES];
    self->bands[other] = (band){.name = {"other services"}, .color = grey};
    self->bands[portless] = portless_band(frame, grey);
    self->count += 2;
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++) {
        const uint32_t row = (uint32_t)transport < PG_PORT_TRANSPORTS ? other : portless;
        pg_counter_add(&self->bands[row].total, frame->summary.transport[transport]);
        for (uint32_t step = 0; step < self->span.count; step++)
            self->values[row][step] += series->values[transport][step];
    }
    pg_counter *left = &self->bands[other].total;
    for (uint32_t row = 0; row < services; row++) {
        left->packets -= PG_MIN(left->packets, self->bands[row].total.packets);
        left->bytes -= PG_MIN(left->bytes, self->bands[row].total.bytes);
        for (uint32_t step = 0; step < self->span.count; step++) {
            const float rest = self->values[other][step] - self->values[row][step];
            self->values[other][step] =
                rest > self->values[row][step] * 1e-5f ? rest : 0; /* or it is rounding */
        }
    }
}

static bool lists_totals(const pg_frame *frame) {
    return frame->model->ended && frame->measure == PG_MEASURE_TOTAL;
}

static float amount_of(const pg_frame *frame, const chart *self, uint32_t row) {
    if (lists_totals(frame))
        return pg_total_amount(self->bands[row].total, frame->view->unit);
    double sum = 0, time = 0;
    for (uint32_t step = 0; step < self->span.count; step++) {
        const pg_time_range window = pg_span_window(self->span, step);
        const double counted = (double)pg_coverage_within(self->span.coverage, window.from, window.to);
        sum += self->values[row][step] * counted;
        time += counted;
    }
    return (float)(sum / fmax(time, 1));
}

static bool is_larger(const void *one, const void *other) {
    return ((const band *)one)->amount > ((const band *)other)->amount;
}

static void draw_list(pg_frame *frame, pg_rect rect, const chart *self) {
    const pg_column columns[] = {{"service", PG_FREE(150), PG_LEFT, 0},
                                 {lists_totals(frame) ? "total" : "mean", 88, PG_RIGHT, 1},
                                 {"share", 56, PG_RIGHT, 0}};
    band sorted[MOST_BANDS];
    uint32_t count = 0;
    float all = 0;
    for (uint32_t row = 0; row < self->count; row++) {
        band each = self->bands[row];
        all += each.amount = amount_of(frame, self, row);
        if (each.amount > 0)
            pg_top_insert(sorted, &count, MOST_BANDS, &each, sizeof each, is_larger);
    }
    pg_table table = pg_table_begin(frame, rect, columns, PG_COUNT(columns), count);
    for (const band *each = sorted; each < sorted + count && pg_table_next(&table); each++) {
        pg_rect name = table.cells[0];
        if (each->target.kind != PG_PICK_NONE)
            pg_cursor_row(frame, table.row, each->target);
        pg_row_bar(frame, table.row, each->amount / all, each->color);
        pg_swatch(frame, &name, each->color);
        pg_write(frame, name, each->target.kind == PG_PICK_NONE ? PG_BODY : PG_STRONG, PG_LEFT,
                 each->name.text);
        pg_table_write(frame, &table, 1, PG_BODY,
                       lists_totals(frame) ? pg_total_label(frame, each->total).text
                                           : pg_rate_label(each->amount, pg_rate_unit(frame)).text);
        pg_table_write(frame, &table, 2, PG_BODY, pg_share_label(each->amount / all).text);
    }
}

void pg_draw_service_chart(pg_frame *frame, pg_rect rect) {
    pg_series series;
    pg_series_read(frame, PG_COUNTER_HISTORY, &series);
    chart self = {.span = series.span};
    add_services(frame, &self);
    add_rest(frame, &self, &series);
    pg_color colors[MOST_BANDS];
    for (uint32_t row = 0; row < self.count; row++)
        colors[row] = self.bands[row].color;
    pg_card card = pg_card_draw(frame, rect, "Services over time", pg_history_subtitle(frame, "").text);
    const pg_rect list = pg_cut_right(&card.body, fminf(300 * frame->u, rect.w * 0.4f));
    pg_cut_right(&card.heading, list.w + 24 * frame->u);
    pg_cut_right(&card.body, 24 * frame->u);
    pg_draw_rate_stack(frame, card, self.span, self.values, colors, self.count);
    draw_list(frame,
              (pg_rect){list.x, card.heading.y + 4 * frame->u, list.w,
                        pg_bottom(list) - card.heading.y - 4 * frame->u},
              &self);
}
