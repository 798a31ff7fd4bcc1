/* The heaviest conversations, or those of the chosen host. */
#include "../host_panels.h"

enum { LOCAL, SERVICE, REMOTE, PORT, RECEIVED, SENT, TOTAL, SHARE, COLUMNS };

static void draw_machine(pg_frame *frame, pg_rect cell, const pg_conversation_row *row, pg_side side) {
    const pg_machine *machine = side == PG_SIDE_SRC ? &row->local : &row->remote;
    const uint32_t node = row->nodes[pg_flow_column_of(side)];
    if (node != PG_NO_FLOW_NODE)
        pg_frame_hit(frame,
                     (pg_hit){.rect = cell,
                              .target = {.kind = PG_PICK_HOST, .first = node, .sides = pg_sides_of(side)}});
    pg_cut_right(&cell, 12 * frame->u);
    pg_cut_left(&cell, pg_write_machine(frame, cell, pg_text_style(frame, PG_BODY, PG_LEFT), machine) +
                           8 * frame->u);
    if (*machine->name)
        pg_write_next(frame, &cell, pg_text_style(frame, PG_TINY, PG_LEFT),
                      pg_address_text(&machine->address).text, 0);
}

static void draw_row(pg_frame *frame, const pg_table *table, const pg_conversation_row *row) {
    const pg_conversation_data *data = &frame->data->conversations;
    const pg_conversation_info *info = &row->conversation;
    const uint64_t amount = pg_flow_amount(info->total, data->unit),
                   error = pg_flow_amount(info->error, data->unit);
    const uint64_t sent = pg_conversation_row_sent(row, PG_FLOW_LOCAL, data->unit);
    const bool received = pg_conversation_mostly_receives(row);
    pg_rect local = table->cells[LOCAL];
    pg_swatch(frame, &local, pg_band_color(frame, pg_conversation_band(row, received)));
    draw_machine(frame, local, row, PG_SIDE_SRC);
    draw_machine(frame, table->cells[REMOTE], row, PG_SIDE_DST);
    pg_table_write(frame, table, SERVICE, PG_BODY, pg_service_label(pg_conversation_service(info)).text);
    if (info->transport != PG_TRANSPORT_NONE) {
        const bool serves = row->serves; /* the arrow points to the server */
        pg_table_write(frame, table, PORT, PG_TINY,
                       pg_format("%s %u %s %u", pg_transport_name(info->transport),
                                 serves ? info->server_port : info->client_port, serves ? "←" : "→",
                                 serves ? info->client_port : info->server_port)
                           .text);
    }
    pg_table_write(frame, table, RECEIVED, PG_SMALL, pg_flow_label(frame, amount - sent, 0).text);
    pg_table_write(frame, table, SENT, PG_SMALL, pg_flow_label(frame, sent, 0).text);
    pg_table_write(frame, table, TOTAL, PG_STRONG, pg_flow_label(frame, amount, error).text);
    pg_table_write(frame, table, SHARE, PG_SMALL,
                   pg_share_label((double)amount / (double)data->diagram.total).text);
}

static void draw_hints(pg_frame *frame, pg_rect line) {
    if (!pg_view_has_keys(frame->view))
        return;
    static const char *const hints[][2] = {
        {"w", "saves"}, {"Enter", "inspects"}, {"s", "other side"}, {"j k", "choose a host"}};
    const pg_style faint = pg_text_style(frame, PG_TINY, PG_RIGHT);
    const size_t need_packets = 2;
    for (size_t at = pg_frame_is_wall(frame) ? need_packets : 0;
         at < PG_COUNT(hints) && line.w > 140 * frame->u; at++) {
        pg_write_next(frame, &line, faint, hints[at][1], 5);
        pg_write_next(frame, &line, (pg_style){faint.size, frame->palette->soft, true, PG_RIGHT},
                      hints[at][0], 18);
    }
}

void pg_draw_conversations(pg_frame *frame, pg_rect rect) {
    const pg_conversation_data *data = &frame->data->conversations;
    const pg_address *chosen = &frame->view->inspection.chosen;
    pg_card card = pg_card_draw(frame, rect, "Conversations",
                                chosen->version ? pg_format("of %s", pg_host_text(chosen).text).text
                                : data->unit == PG_UNIT_BITS ? "most bits first"
                                                             : "most packets first");
    draw_hints(frame, card.heading);
    uint32_t count = 0;
    for (const pg_conversation_row *row = data->rows; row < data->rows + data->count; row++)
        count += pg_conversation_is_chosen(frame, row);
    if (!count) {
        pg_say_empty(frame, card.body, "none of them is among the heaviest");
        return;
    }
    const pg_column columns[COLUMNS] = {
        {pg_flow_column_title(frame, PG_FLOW_LOCAL), fminf(card.body.w / frame->u * 0.26f, 290), PG_LEFT, 0},

        {"service", 112, PG_LEFT, 0},
        {pg_flow_column_title(frame, PG_FLOW_REMOTE), PG_FREE(260), PG_LEFT, 0},
        {"ports", 136, PG_LEFT, 3},
        {"received", 92, PG_RIGHT, 1},
        {"sent", 92, PG_RIGHT, 1},
        {"both", 112, PG_RIGHT, 0},
        {"share", 56, PG_RIGHT, 2}};
    pg_table table = pg_table_begin(frame, card.body, columns, COLUMNS, PG_CONVERSATION_ROWS);
    for (const pg_conversation_row *row = data->rows; row < data->rows + data->count; row++)
        if (pg_conversation_is_chosen(frame, row) && pg_table_next(&table))
            draw_row(frame, &table, row);
}
