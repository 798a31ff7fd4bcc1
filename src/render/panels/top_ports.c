/* The busiest ports, with their rates over 2, 10 and 40 seconds. */
#include "../host_panels.h"
#include "portglow/packet/services.h"

#define HOSTS_LINE 17.0f

enum { PORT, SERVICE, RATES, TOTAL = RATES + PG_TOP_WINDOWS, COLUMNS };

static const pg_column rate_columns[COLUMNS] = {
    {"port", 70, PG_LEFT, 0},  {"service", PG_FREE(80), PG_LEFT, 0},
    {"2 s", 52, PG_RIGHT, 1},  {"10 s", 60, PG_RIGHT, 0},
    {"40 s", 54, PG_RIGHT, 2}, {"total", 66, PG_RIGHT, 3}};
static const pg_column total_columns[COLUMNS] = {{"port", 70, PG_LEFT, 0},
                                                 {"service", PG_FREE(80), PG_LEFT, 0},
                                                 {"total", 72, PG_RIGHT, 0},
                                                 {"share", 62, PG_RIGHT, 1}};

/* Of a port's packets, the most that can have it on both sides: those have both ports low, or both high. */
static float most_on_both_sides(const pg_frame *frame, const pg_top *top) {
    const pg_low_port_side alike_side =
        pg_port_class_of(top->port) == PG_CLASS_SYSTEM ? PG_LOW_PORT_SIDE_BOTH : PG_LOW_PORT_SIDE_NEITHER;
    pg_counter alike = {0};
    for (uint32_t key = PG_KEY_PROTO_CLASSES; top->lesser_side.packets && key <= PG_LAST_KEY_PROTO_CLASSES;
         key++) {
        const pg_proto_class kind = pg_key_to_proto_class(key);
        if (kind.transport == top->transport && kind.low_port_side == alike_side)
            pg_counter_add(&alike, frame->totals[key]);
    }
    return fminf(pg_total_amount(alike, frame->view->unit),
                 pg_total_amount(top->lesser_side, frame->view->unit));
}

/* Of all traffic, what has the port on a side shown. A packet with it on both is in its total twice, so the
 * share is then only a bound. */
static pg_label share_label(const pg_frame *frame, const pg_top *top) {
    const pg_unit unit = frame->view->unit;
    const float all = pg_total_amount(frame->summary.all, unit), total = pg_total_amount(top->total, unit);
    if (pg_portless_name(top))
        return pg_share_label(total / all);
    const float most = fminf(total, pg_total_amount(frame->summary.transport[top->transport], unit)),
                least = total - most_on_both_sides(frame, top);
    return pg_format("%s%s", most - least >= all * 0.001f ? "≤" : "", pg_share_label(most / all).text);
}

static void draw_row(pg_frame *frame, const pg_table *table, const pg_top_list *tops, const pg_top *top,
                     float highest) {
    const pg_unit unit = frame->view->unit;
    const pg_color color = frame->palette->series[top->transport];
    const char *portless = pg_portless_name(top);
    if (!portless)
        pg_cursor_row(frame, table->row, pg_top_pick(top, frame->view->sides));
    pg_rect port = table->cells[PORT];
    pg_row_bar(frame, table->row, highest > 0 ? pg_top_amount(frame, top) / highest : 0,
               pg_alpha(color, 0.85f));
    pg_swatch(frame, &port, color);
    pg_write(frame, port, portless ? PG_MUTED : PG_STRONG, PG_LEFT,
             portless ? "none" : pg_format("%u", top->port).text);
    if (portless || pg_service_name(top->transport, top->port))
        pg_write_fitted(frame, table->cells[SERVICE], pg_text_style(frame, PG_BODY, PG_LEFT),
                        portless ? portless : pg_service_title(tops, top).text);
    else
        pg_table_write(frame, table, SERVICE, PG_MUTED, pg_transport_name(top->transport));
    if (frame->measure == PG_MEASURE_TOTAL) {
        pg_table_write(frame, table, RATES, PG_BODY, pg_total_label(frame, top->total).text);
        pg_table_write(frame, table, RATES + 1, PG_SMALL, share_label(frame, top).text);
        return;
    }
    const bool means = pg_top_has_means(top);
    for (uint32_t window = 0; window < (means ? PG_TOP_WINDOWS : 1); window++)
        pg_table_write(frame, table, RATES + window,
                       !means || window == PG_RANKED_WINDOW ? PG_STRONG : PG_SMALL,
                       pg_rate_label(pg_rate_amount(top->rates[window], unit), "").text);
    pg_table_write(frame, table, TOTAL, PG_SMALL, pg_total_label(frame, top->total).text);
}

/* Keeps the rows of the machine that has most in that column, and returns how many. */
static uint32_t keep_busiest(const pg_conversation_row **rows, uint32_t count, pg_flow_column column,
                             pg_unit unit) {
    uint64_t amounts[PG_NO_FLOW_NODE + 1] = {0};
    uint32_t busiest = PG_NO_FLOW_NODE, kept = 0;
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t node = rows[at]->nodes[column];
        const uint64_t amount = pg_flow_amount(rows[at]->conversation.total, unit);
        amounts[node] = node == PG_NO_FLOW_NODE ? PG_MAX(amounts[node], amount) : amounts[node] + amount;
        busiest = amounts[node] > amounts[busiest] ? node : busiest;
    }
    for (uint32_t at = 0; at < count; at++)
        if (rows[at]->nodes[column] == busiest)
            rows[kept++] = rows[at];
    return kept;
}

/* A conversation of a service's busiest site with that one's busiest machine, or NULL. */
static const pg_conversation_row *busiest_pair(const pg_frame *frame, const pg_top *top) {
    const pg_conversation_data *data = &frame->data->conversations;
    const pg_conversation_row *rows[PG_CONVERSATION_ROWS];
    uint32_t count = 0;
    if (frame->view->sides != PG_SHOW_SERVICE || data->counting || pg_portless_name(top))
        return NULL;
    for (const pg_conversation_row *row = data->rows; row < data->rows + data->count; row++)
        if (pg_service_same(pg_conversation_service(&row->conversation),
                            (pg_service){top->transport, top->port}))
            rows[count++] = row;
    count = keep_busiest(rows, count, PG_FLOW_REMOTE, data->unit);
    return keep_busiest(rows, count, PG_FLOW_LOCAL, data->unit) ? rows[0] : NULL;
}

/* The arrow points the way that most of it goes. */
static void draw_pair(pg_frame *frame, pg_rect line, const pg_conversation_row *row) {
    const bool received = pg_conversation_mostly_receives(row);
    const pg_style style = pg_text_style(frame, PG_SMALL, PG_LEFT);
    pg_cut_left(&line, 14 * frame->u);
    pg_cut_left(&line, pg_write_machine(frame, (pg_rect){line.x, line.y, line.w * 0.45f, line.h}, style,
                                        &row->local) +
                           6 * frame->u);
    pg_write_next(
        frame, &line,
        (pg_style){style.size, pg_band_color(frame, pg_conversation_band(row, received)), true, PG_LEFT},
        received ? "←" : "→", 6);
    pg_write_machine(frame, line, style, &row->remote);
}

static bool has_ports(const pg_frame *frame) {
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        for (pg_low_port_side low = 0; low < PG_LOW_PORT_SIDES; low++)
            if (pg_transport_bits(frame->view->transports) >> transport & 1 &&
                frame->summary.low_port_side[transport][low].packets)
                return true;
    return false;
}

void pg_draw_top_ports(pg_frame *frame, pg_rect rect) {
    const pg_top_list listed = pg_with_portless_traffic(frame, &frame->model->tops[frame->view->sides]);
    const pg_top *tops = listed.list;
    const uint32_t count = listed.count;
    const pg_card card =
        pg_card_draw(frame, rect, frame->view->sides == PG_SHOW_SERVICE ? "Top services" : "Top ports",
                     pg_amount_name(frame));
    if (count == 0) {
        pg_say_empty(frame, card.body,
                     has_ports(frame)      ? "only connection attempts"
                     : frame->model->ended ? "none"
                                           : "none yet");
        return;
    }
    const bool totals = frame->measure == PG_MEASURE_TOTAL;
    const float u = frame->u;
    const uint32_t rows = (uint32_t)(card.body.h / (24 * u));
    pg_table table = pg_table_begin(frame, card.body, totals ? total_columns : rate_columns,
                                    totals ? RATES + 2 : COLUMNS, rows);
    float highest = 0;
    for (uint32_t at = 0; at < count; at++)
        highest = fmaxf(highest, pg_top_amount(frame, &tops[at]));
    for (uint32_t at = 0; at < count && pg_table_next(&table); at++) {
        draw_row(frame, &table, &listed, &tops[at], highest);
        const pg_conversation_row *pair = busiest_pair(frame, &tops[at]);
        if (pair && table.rest.h >= HOSTS_LINE * u)
            draw_pair(frame, pg_cut_top(&table.rest, HOSTS_LINE * u), pair);
    }
}
