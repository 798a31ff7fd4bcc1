/* The top senders or receivers. */
#include "../host_panels.h"

enum { HOST, MAC, VLAN, PORT, PEER_PORT, RATE, TOTAL, SHARE, COLUMNS };

#define ADDRESS_WIDTH 345.0f /* of the longest IPv6 address; other columns give way to it */

pg_label pg_distinct_label(pg_distinct distinct) {
    if (distinct.exact)
        return pg_text_count(distinct.count);
    return pg_format("%s ±%.0f%%", pg_text_si((double)distinct.count, "").text, PG_DISTINCT_ERROR * 100);
}

pg_label pg_counter_label(const pg_frame *frame, pg_counter cell) {
    const bool fits = frame->view->unit == PG_UNIT_PACKETS && cell.packets < 1000000;
    return fits ? pg_text_count(cell.packets) : pg_total_label(frame, cell);
}

bool pg_has_packets(pg_frame *frame, pg_rect rect, const pg_host_query *query) {
    const bool done = query->outcome == PG_OUTCOME_DONE;
    if (done && query->result.total.packets)
        return true;
    const char *none = !query->result.dropped ? "no packets"
                       : query->result.gone   ? PG_NOT_KEPT
                                              : "none among those still kept";
    pg_say_empty(frame, rect, done ? none : query->outcome == PG_OUTCOME_FAILED ? "unknown" : "reading…");
    return false;
}

static pg_label port_label(const pg_talker *talker, uint32_t port) {
    return port != PG_ABSENT ? pg_format("%u", port) : pg_format("%s", talker->has_ports ? "many" : "–");
}

/* A host that is listed has sent something, however long it took. */
static pg_label mean_rate_label(const pg_frame *frame, pg_rate rate) {
    const float amount = pg_rate_amount(rate, frame->view->unit);
    return amount < 0.01f ? pg_format("<0.01 %s", pg_rate_unit(frame))
                          : pg_rate_label(amount, pg_rate_unit(frame));
}

static float amount_of(const pg_frame *frame, pg_counter cell) {
    return pg_total_amount(cell, frame->view->unit);
}

static void draw_host(pg_frame *frame, pg_rect line, const pg_address *address, const char *name) {
    const pg_label text = pg_host_text(address);
    pg_cut_right(&line, 8 * frame->u);
    pg_cut_left(&line, pg_write(frame, line, PG_STRONG, PG_LEFT, name ? name : text.text) + 8 * frame->u);
    if (name)
        pg_write_next(frame, &line, pg_text_style(frame, PG_SMALL, PG_LEFT), text.text, 0);
}

static void draw_row(pg_frame *frame, const pg_table *table, const pg_talker *talker, const char *name,
                     pg_counter all) {
    const pg_address mac = pg_mac_address(talker->mac);
    const pg_host *host = &talker->host;
    draw_host(frame, table->cells[HOST], &host->address, name);
    if (host->address.version != PG_MAC_VERSION)
        pg_table_write(frame, table, MAC, PG_SMALL, talker->has_mac ? pg_host_text(&mac).text : "–");
    pg_table_write(frame, table, VLAN, PG_SMALL,
                   talker->vlan == PG_ABSENT ? "–" : pg_format("%u", talker->vlan).text);
    pg_table_write(frame, table, PORT, PG_SMALL, port_label(talker, talker->port).text);
    pg_table_write(frame, table, PEER_PORT, PG_SMALL, port_label(talker, talker->peer_port).text);
    pg_table_write(frame, table, RATE, PG_BODY, mean_rate_label(frame, talker->rate).text);
    pg_rect total = table->cells[TOTAL];
    if (host->error)
        pg_write_next(frame, &total,
                      pg_tinted(pg_text_style(frame, PG_TINY, PG_RIGHT), frame->palette->warning),
                      pg_format("+≤%s", pg_text_si((double)host->error, "").text).text, 4);
    pg_write(frame, total, PG_BODY, PG_RIGHT, pg_counter_label(frame, host->counter).text);
    pg_table_write(frame, table, SHARE, PG_SMALL,
                   pg_share_label(amount_of(frame, host->counter) / fmaxf(amount_of(frame, all), 1)).text);
}

static void draw_rows(pg_frame *frame, pg_card card, const pg_query_result *result, pg_side side) {
    const pg_inspection *inspection = &frame->view->inspection;
    const pg_talker *talkers = result->talkers[side];
    const uint32_t count = result->talker_count[side];
    bool estimated = false;
    float highest = 1;
    for (uint32_t at = 0; at < count; at++) {
        estimated |= talkers[at].host.error > 0;
        highest = fmaxf(highest, amount_of(frame, talkers[at].host.counter));
    }
    const pg_column columns[COLUMNS] = {
        {"host", PG_FREE(ADDRESS_WIDTH), PG_LEFT, 0},
        {"MAC", 118, PG_LEFT, 4},
        {"VLAN", 40, PG_RIGHT, 5},
        {"port", 54, PG_RIGHT, 3},
        {"peer port", 66, PG_RIGHT, 1},
        {"rate", 94, PG_RIGHT, 2},
        {frame->view->unit == PG_UNIT_PACKETS ? "packets" : "total", estimated ? 124 : 74, PG_RIGHT, 0},
        {"share", 56, PG_RIGHT, 6}};
    pg_table table =
        pg_table_begin(frame, card.body, columns, COLUMNS, (uint32_t)(card.body.h / (23 * frame->u)));
    const int32_t chosen =
        side == inspection->chosen_side ? pg_host_data_chosen_row(&frame->data->hosts, inspection) : -1;
    const uint32_t first = (uint32_t)PG_MAX(chosen + 1 - (int32_t)pg_rows_left(&table), 0);
    uint32_t at = first;
    for (; at < count && pg_table_next(&table); at++) {
        const bool is_chosen = (int32_t)at == chosen;
        const pg_pick target = {.kind = PG_PICK_HOST, .first = at, .sides = pg_sides_of(side)};
        pg_choice_row(frame, table.row, target, is_chosen);
        pg_row_bar(frame, table.row, amount_of(frame, talkers[at].host.counter) / highest,
                   is_chosen ? frame->palette->accent : pg_alpha(frame->palette->faint, 0.7f));
        draw_row(frame, &table, &talkers[at], frame->data->hosts.all.names[side][at], result->total);
    }
    const pg_style style = pg_text_style(frame, PG_TINY, PG_RIGHT);
    const pg_label all = pg_distinct_label(result->distinct[side]);
    if (at > first)
        pg_write_next(frame, &card.heading, style,
                      at - first == result->distinct[side].count
                          ? pg_format("all %s", all.text).text
                          : pg_format("%u–%u of %s", first + 1, at, all.text).text,
                      14);
    if (estimated)
        pg_write_next(frame, &card.heading, pg_tinted(style, frame->palette->warning),
                      "estimated: +≤ is the most packets that a count may lack", 0);
}

void pg_draw_talkers(pg_frame *frame, pg_rect rect, pg_side side) {
    const pg_host_query *all = &frame->data->hosts.all;
    const pg_card card =
        pg_card_draw(frame, rect, side == PG_SIDE_SRC ? "Senders" : "Receivers",
                     frame->view->unit == PG_UNIT_BITS ? "most bits first" : "most packets first");
    if (!pg_has_packets(frame, card.body, all))
        return;
    if (all->result.talker_count[side])
        draw_rows(frame, card, &all->result, side);
    else
        pg_say_empty(frame, card.body,
                     side == PG_SIDE_SRC ? "these packets name no sender" : "these packets name no receiver");
}
