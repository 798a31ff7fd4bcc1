/* What a selection looks like: its lengths, its TCP flags and its ports. */
#include "../host_panels.h"
#include "portglow/packet/services.h"

/* Short enough for a bar, and never rounded to none or all. */
static pg_label percent_label(uint64_t part, uint64_t whole) {
    const double percent = 100 * (double)part / (double)whole;
    return percent < 1 ? pg_format("<1%%") : pg_format("%.0f%%", part < whole ? fmin(percent, 99) : percent);
}

void pg_draw_selected_lengths(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_host_query *focus = pg_host_data_focus(&frame->data->hosts);
    const pg_query_result *result = &focus->result;
    pg_card card = pg_card_draw(frame, rect, "Frame lengths", "bytes");
    if (!pg_has_packets(frame, card.body, focus))
        return;
    pg_write_next(frame, &card.heading, pg_text_style(frame, PG_SMALL, PG_RIGHT),
                  pg_format("mean %.0f", (double)result->total.bytes / (double)result->total.packets).text,
                  0);
    uint64_t highest = 1;
    for (uint32_t range = 0; range < PG_LENGTH_RANGES; range++)
        highest = PG_MAX(highest, result->lengths[range].packets);
    pg_rect plot = card.body;
    const pg_rect strip = pg_cut_bottom(&plot, 16 * u);
    const float step = plot.w / PG_LENGTH_RANGES, label = 15 * u;
    const pg_style style = {10 * u, frame->palette->soft, false, PG_CENTRE};
    pg_draw_list_rect(frame->draw_list, (pg_rect){plot.x, pg_bottom(plot), plot.w, u}, frame->palette->grid);
    for (uint32_t range = 0; range < PG_LENGTH_RANGES && plot.h > label; range++) {
        const uint64_t packets = result->lengths[range].packets;
        const float x = plot.x + step * (float)range;
        const float height = fmaxf((plot.h - label) * (float)packets / (float)highest, 2 * u);
        const pg_rect bar = {x + 2 * u, pg_bottom(plot) - height, step - 4 * u, height};
        if (range)
            pg_draw_list_text(frame->draw_list, (pg_rect){x - step / 2, strip.y, step, strip.h},
                              pg_tinted(style, frame->palette->faint),
                              pg_format("%u", pg_length_range_start(range)).text);
        if (!packets)
            continue;
        pg_draw_list_rect(frame->draw_list, bar, frame->palette->accent);
        pg_draw_list_text(frame->draw_list, (pg_rect){x - u, bar.y - label, step + 2 * u, label}, style,
                          percent_label(packets, result->total.packets).text);
    }
}

void pg_draw_selected_flags(pg_frame *frame, pg_rect rect) {
    static const pg_column columns[] = {
        {NULL, 42, PG_LEFT, 0}, {NULL, PG_FREE(80), PG_LEFT, 0}, {NULL, 58, PG_RIGHT, 0}};
    const pg_host_query *focus = pg_host_data_focus(&frame->data->hosts);
    const pg_query_result *result = &focus->result;
    const struct {
        const char *name;
        uint64_t packets;
    } flags[] = {{"SYN", result->syn}, {"RST", result->rst}, {"FIN", result->fin}};
    const pg_card card = pg_card_draw(frame, rect, "TCP flags", "share of TCP packets");
    if (!pg_has_packets(frame, card.body, focus))
        return;
    if (!result->tcp) {
        pg_say_empty(frame, card.body, "no TCP");
        return;
    }
    pg_table table = pg_table_begin(frame, card.body, columns, PG_COUNT(columns), PG_COUNT(flags));
    for (size_t at = 0; at < PG_COUNT(flags) && pg_table_next(&table); at++) {
        const double share = (double)flags[at].packets / (double)result->tcp;
        pg_table_write(frame, &table, 0, PG_BODY, flags[at].name);
        pg_meter(frame, table.cells[1], (float)share, frame->palette->series[PG_TRANSPORT_TCP]);
        pg_table_write(frame, &table, 2, PG_BODY, pg_share_label(share).text);
    }
}

void pg_draw_selected_ports(pg_frame *frame, pg_rect rect, pg_side side) {
    static const pg_column columns[] = {
        {NULL, 68, PG_LEFT, 0}, {NULL, PG_FREE(80), PG_LEFT, 0}, {NULL, 74, PG_RIGHT, 0}};
    static const char *const titles[2][PG_SIDES] = {{"Source ports", "Destination ports"},
                                                    {"Its own ports", "Its peers' ports"}};
    const float u = frame->u;
    const pg_host_query *focus = pg_host_data_focus(&frame->data->hosts);
    const pg_query_result *result = &focus->result;
    const pg_port_use *uses = result->ports[side];
    pg_card card = pg_card_draw(frame, rect, titles[focus->selection.host.version != 0][side], NULL);
    if (!pg_has_packets(frame, card.body, focus))
        return;
    if (!result->port_count[side]) {
        pg_say_empty(frame, card.body, "no ports");
        return;
    }
    pg_write_next(frame, &card.heading, pg_text_style(frame, PG_TINY, PG_RIGHT),
                  pg_format("%s in all", pg_text_count(result->distinct_ports[side]).text).text, 0);
    float highest = 1;
    for (uint32_t at = 0; at < result->port_count[side]; at++)
        highest = fmaxf(highest, pg_total_amount(uses[at].counter, frame->view->unit));
    pg_table table =
        pg_table_begin(frame, card.body, columns, PG_COUNT(columns), (uint32_t)(card.body.h / (22 * u)));
    for (const pg_port_use *use = uses; use < uses + result->port_count[side] && pg_table_next(&table);
         use++) {
        const pg_color color = frame->palette->series[use->transport];
        const char *service = pg_service_name(use->transport, use->port);
        pg_rect port = table.cells[0];
        pg_row_bar(frame, table.row, pg_total_amount(use->counter, frame->view->unit) / highest,
                   pg_alpha(color, 0.85f));
        pg_swatch(frame, &port, color);
        pg_write(frame, port, PG_STRONG, PG_LEFT, pg_format("%u", use->port).text);
        pg_table_write(frame, &table, 1, service ? PG_BODY : PG_MUTED,
                       service ? service : pg_transport_name(use->transport));
        pg_table_write(frame, &table, 2, PG_BODY, pg_counter_label(frame, use->counter).text);
    }
}
