/* Links and VLANs as rows of a table, each with a small graph on a scale of its own. */
#include <string.h>

#include "../direction_panels.h"
#include "portglow/base/top.h"

enum { MOST_ROWS = 64 };

typedef struct row {
    uint32_t number, place; /* of the link or the VLAN; in the order to show them in */
    bool troubled;
    uint64_t bytes;
} row;

static bool matters_more(const void *left, const void *right) {
    const row *one = left, *other = right;
    return one->troubled != other->troubled ? one->troubled : one->bytes > other->bytes;
}

static bool comes_first(const void *one, const void *other) {
    return ((const row *)one)->place < ((const row *)other)->place;
}

typedef struct listing {
    pg_card card;
    pg_table table;
    pg_rect axis, graphs; /* `graphs` is that column, over the rows so far */
    pg_span span;
    uint32_t count;
    row rows[MOST_ROWS];
} listing;

/* The last column is the graphs'. */
static listing begin_listing(pg_frame *frame, pg_rect rect, const char *title, const pg_column *columns,
                             uint32_t column_count, uint32_t rows) {
    listing self = {.card = pg_card_draw(frame, rect, title, NULL)};
    self.axis = pg_cut_bottom(&self.card.body, 17 * frame->u);
    self.table = pg_table_begin(frame, self.card.body, columns, column_count, rows);
    const float tallest = 100 * frame->u; /* room to spare goes to the graphs */
    self.table.row_height =
        fmaxf(self.table.row_height, floorf(fminf(self.table.rest.h / (float)rows, tallest)));
    const pg_rect cell = self.table.cells[column_count - 1];
    self.graphs = (pg_rect){cell.x + 16 * frame->u, self.table.rest.y, fmaxf(cell.w - 16 * frame->u, 0), 0};
    self.span = pg_link_span(frame, self.graphs.w / 2);
    return self;
}

/* Where not all fit, those in trouble and the busiest stay. */
static void offer(listing *self, row candidate) {
    const uint32_t room = PG_MIN(pg_rows_left(&self->table), (uint32_t)MOST_ROWS);
    if (room)
        pg_top_insert(self->rows, &self->count, room, &candidate, sizeof candidate, matters_more);
}

static void put_in_order(pg_frame *frame, listing *self, uint32_t offered) {
    row ordered[MOST_ROWS];
    uint32_t count = 0;
    for (uint32_t at = 0; at < self->count; at++)
        pg_top_insert(ordered, &count, MOST_ROWS, &self->rows[at], sizeof(row), comes_first);
    memcpy(self->rows, ordered, count * sizeof(row));
    if (offered > count)
        pg_write_next(frame, &self->card.heading, pg_text_style(frame, PG_SMALL, PG_LEFT),
                      pg_format("the busiest %u of %s", count, pg_text_count(offered).text).text, 0);
}

/* Of the row that is being drawn. */
static pg_rect plot_of(const pg_frame *frame, const listing *self) {
    const pg_rect line = pg_inset(self->table.row, 0, 2 * frame->u);
    return (pg_rect){self->graphs.x, line.y, self->graphs.w, line.h};
}

/* Returns the highest of the stack. */
static float draw_graph(pg_frame *frame, listing *self, const float (*values)[PG_MOST_STEPS],
                        const pg_color *colors, uint32_t count) {
    float peak = 0;
    for (uint32_t step = 0; step < self->span.count; step++) {
        float sum = 0;
        for (uint32_t at = 0; at < count; at++)
            sum += values[at][step];
        peak = fmaxf(peak, sum);
    }
    self->graphs.h = pg_bottom(self->table.row) - self->graphs.y;
    if (self->graphs.w > 0)
        pg_plot_stack(frame, plot_of(frame, self), self->span, fmaxf(peak, 1), values, colors, count);
    return peak;
}

static void end_listing(pg_frame *frame, const listing *self) {
    if (self->graphs.w <= 0 || self->count == 0)
        return;
    pg_hatch_uncounted(frame, self->graphs, false, self->span);
    pg_clock_axis(
        frame,
        (pg_rect){self->graphs.x, pg_bottom(self->graphs) + 2 * frame->u, self->graphs.w, self->axis.h},
        self->span);
}

static void write_cell(pg_frame *frame, const pg_table *table, uint32_t column, pg_color color,
                       const char *text) {
    pg_draw_list_text(frame->draw_list, table->cells[column],
                      pg_tinted(pg_text_style(frame, PG_BODY, table->columns[column].align), color), text);
}

uint32_t pg_vlans_seen(const pg_frame *frame) {
    uint32_t count = 0;
    for (uint32_t vlan = 0; vlan < PG_VLAN_IDS; vlan++)
        count += frame->totals[PG_KEY_VLANS + vlan].packets > 0;
    return count;
}

static void draw_vlan(pg_frame *frame, listing *self, uint32_t vlan) {
    const pg_table *table = &self->table;
    pg_reading reading = {0};
    pg_read_keys(frame, PG_KEY_VLANS + vlan, 1, &reading);
    const bool totals = frame->measure == PG_MEASURE_TOTAL, active = reading.rate.packets > PG_FAINTEST_PPS;
    const double share = totals ? (double)reading.total.bytes / (double)PG_MAX(frame->summary.all.bytes, 1)
                                : reading.rate.bytes / fmaxf(frame->rate.bytes, 1);
    float values[1][PG_MOST_STEPS];
    pg_read_key_history(frame, self->span, PG_KEY_VLANS + vlan, values[0]);
    const float peak = draw_graph(frame, self, values, &frame->palette->series[1], 1);
    pg_hatch_empty_runs(frame, plot_of(frame, self), self->span, values, 1, true);
    pg_table_write(frame, table, 0, PG_STRONG, pg_format("%u", vlan).text);
    write_cell(frame, table, 1, active ? frame->palette->good : frame->palette->faint,
               active ? "active" : "quiet");
    pg_table_write(frame, table, 2, active || totals ? PG_BODY : PG_MUTED,
                   pg_bits_label(frame, reading).text);
    pg_table_write(frame, table, 3, PG_SMALL, pg_share_label(active || totals ? share : 0).text);
    pg_table_write(frame, table, 4, PG_SMALL, pg_rate_label(peak, "bit/s").text);
}

void pg_draw_vlan_table(pg_frame *frame, pg_rect rect) {
    const pg_column columns[] = {{"VLAN", 70, PG_LEFT, 0},
                                 {"state", 70, PG_LEFT, 3},
                                 {frame->measure == PG_MEASURE_TOTAL ? "total" : "rate", 100, PG_RIGHT, 0},
                                 {"share", 70, PG_RIGHT, 4},
                                 {"peak", 104, PG_RIGHT, 2},
                                 {"", PG_FREE(140), PG_LEFT, 1}};
    const uint32_t seen = pg_vlans_seen(frame);
    listing self = begin_listing(frame, rect, "VLANs", columns, PG_COUNT(columns), seen);
    for (uint32_t vlan = 0; vlan < PG_VLAN_IDS; vlan++)
        if (frame->totals[PG_KEY_VLANS + vlan].packets)
            offer(&self, (row){vlan, vlan, false, frame->totals[PG_KEY_VLANS + vlan].bytes});
    put_in_order(frame, &self, seen);
    for (uint32_t at = 0; at < self.count && pg_table_next(&self.table); at++)
        draw_vlan(frame, &self, self.rows[at].number);
    end_listing(frame, &self);
}

static void write_direction(pg_frame *frame, const pg_table *table, uint32_t column, pg_reading reading,
                            uint64_t capacity) {
    const bool loaded = capacity && frame->measure == PG_MEASURE_RATE;
    const float share = loaded ? reading.rate.bytes * 8 / (float)capacity : 0;
    const pg_label amount = pg_bits_label(frame, reading);
    write_cell(frame, table, column, pg_load_color(frame, share, frame->palette->text),
               loaded ? pg_format("%s  %.0f%%", amount.text, fmin(share * 100, 999)).text : amount.text);
}

static void draw_link(pg_frame *frame, listing *self, uint32_t link) {
    const pg_table *table = &self->table;
    const pg_link_status *status = &frame->data->links.links[link];
    const pg_link_state state = pg_link_state_of(frame, link);
    pg_choice_row(frame, table->row, (pg_pick){.kind = PG_PICK_LINK, .first = link}, false);
    pg_reading all = {0};
    pg_read_keys(frame, pg_key_link(link, 0), PG_DIRECTIONS, &all);
    pg_band_series series;
    pg_read_link_history(frame, self->span, link, &series);
    pg_color colors[PG_BANDS];
    for (pg_band band = 0; band < PG_BANDS; band++)
        colors[band] = pg_band_color(frame, band);
    draw_graph(frame, self, series.values, colors, PG_BANDS);
    pg_hatch_link(frame, plot_of(frame, self), &series, link);
    pg_table_write(frame, table, 0, PG_STRONG, status->name);
    pg_rect badge = table->cells[1];
    pg_cut_left(&badge, 6 * frame->u);
    pg_draw_list_text(frame->draw_list, badge, pg_tinted(pg_text_style(frame, PG_TINY, PG_LEFT), state.color),
                      state.name);
    if (pg_link_rate_is_unknown(frame, link)) {
        write_cell(frame, table, 4, frame->palette->faint, "unknown");
    } else {
        write_direction(frame, table, 2, pg_read_link(frame, link, PG_DIRECTION_IN), status->capacity.in);
        write_direction(frame, table, 3, pg_read_link(frame, link, PG_DIRECTION_OUT), status->capacity.out);
        pg_table_write(frame, table, 4, PG_BODY, pg_bits_label(frame, all).text);
    }
    write_cell(frame, table, 5, status->drops.count ? frame->palette->bad : frame->palette->faint,
               status->drops.known ? pg_packets_label(status->drops.count).text : "unknown");
    if (!status->remote)
        return;
    const pg_figure_text lag = pg_link_lag(frame, status), clock = pg_link_clock(frame, status);
    write_cell(frame, table, 6, lag.color, lag.label.text);
    write_cell(frame, table, 7, clock.color, clock.label.text);
}

static bool is_troubled(const pg_frame *frame, uint32_t link) {
    const pg_link_status *status = &frame->data->links.links[link];
    const float in = pg_read_link(frame, link, PG_DIRECTION_IN).rate.bytes * 8,
                out = pg_read_link(frame, link, PG_DIRECTION_OUT).rate.bytes * 8;
    return (status->live && status->state != PG_INTERFACE_UP) || status->catching_up ||
           (status->capacity.in &&
            fmaxf(in / (float)status->capacity.in, out / (float)status->capacity.out) >= PG_FULL);
}

void pg_draw_link_table(pg_frame *frame, pg_rect rect, const uint32_t *links, uint32_t count) {
    pg_column columns[] = {
        {"link", 170, PG_LEFT, 0}, {"  state", 104, PG_LEFT, 1}, {"in", 136, PG_RIGHT, 2},
        {"out", 136, PG_RIGHT, 2}, {"all", 104, PG_RIGHT, 0},    {"dropped", 76, PG_RIGHT, 3},
        {"lag", 64, PG_RIGHT, 3},  {"clock", 80, PG_RIGHT, 3},   {"", PG_FREE(140), PG_LEFT, 4}};
    const uint32_t used = PG_COUNT(columns) - (pg_frame_is_wall(frame) ? 0 : 2);
    columns[used - 1] = columns[PG_COUNT(columns) - 1];
    listing self = begin_listing(frame, rect, "Links", columns, used, count);
    for (uint32_t at = 0; at < count; at++) {
        offer(&self, (row){links[at], at, is_troubled(frame, links[at]),
                           pg_link_total(frame->totals, links[at]).bytes});
    }
    put_in_order(frame, &self, count);
    for (uint32_t at = 0; at < self.count && pg_table_next(&self.table); at++)
        draw_link(frame, &self, self.rows[at].number);
    end_listing(frame, &self);
}
