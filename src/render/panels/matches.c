/* The matches view: the patterns, with their counts and ports. */
#include "../search_alert_panels.h"
#include "portglow/packet/services.h"

enum { PATTERN, PACKETS, DISTANCE, GAP, PORTS, COLUMNS };

pg_label pg_allowance_label(const pg_pattern_row *row) {
    return pg_format("%s%s%s", row->errors ? "up to " : "",
                     row->errors ? pg_plural(row->errors, "error").text : "exact",
                     row->ignore_case ? ", any case" : "");
}

static void draw_ports(pg_frame *frame, pg_rect line, const pg_pattern_row *row) {
    const pg_style name = pg_text_style(frame, PG_BODY, PG_LEFT),
                   aside = pg_text_style(frame, PG_TINY, PG_LEFT);
    uint32_t shown = 0;
    for (; shown < PG_MIN(row->match.port_count, (uint32_t)PG_ROW_PORTS); shown++) {
        const pg_match_port *port = &row->ports[shown];
        const pg_transport transport = pg_key_transport(port->key);
        const uint32_t number = pg_key_port_number(port->key);
        const char *service = pg_service_name(transport, number);
        const pg_label title = pg_format("%s %s %u%s%s", pg_transport_title(transport),
                                         pg_key_side(port->key) == PG_SIDE_SRC ? "from" : "to", number,
                                         service ? " " : "", service ? service : "");
        const pg_label count = pg_format("×%s", pg_text_count(port->packets).text);
        if (pg_draw_list_measure(frame->draw_list, name, title.text) +
                pg_draw_list_measure(frame->draw_list, aside, count.text) + 90 * frame->u >
            line.w)
            break;
        pg_write_next(frame, &line, name, title.text, 5);
        pg_write_next(frame, &line, aside, count.text, 16);
    }
    if (shown < row->match.port_count)
        pg_write_next(frame, &line, aside,
                      pg_format("%s%s more", row->match.ports_complete ? "+" : "over ",
                                pg_text_count(row->match.port_count - shown).text)
                          .text,
                      0);
}

static void draw_row(pg_frame *frame, const pg_table *table, const pg_pattern_row *row) {
    const pg_search_data *matches = &frame->data->search;
    const bool hit = row->match.packets > 0, several = matches->patterns > 1;
    pg_rect name = table->cells[PATTERN];
    if (several)
        pg_row_bar(frame, table->row, hit ? (float)row->match.packets / (float)matches->packets : 0,
                   pg_alpha(frame->palette->good, 0.85f));
    pg_swatch(frame, &name, hit ? frame->palette->good : frame->palette->grid);
    if (row->typed && several)
        pg_badge(frame, &name, PG_RIGHT, frame->palette->accent, "typed");
    pg_write(frame, name, hit ? PG_STRONG : PG_MUTED, PG_LEFT, row->text);
    pg_table_write(frame, table, PACKETS, hit ? PG_BODY : PG_MUTED, pg_text_count(row->match.packets).text);
    if (!hit)
        return;
    pg_table_write(frame, table, DISTANCE, PG_BODY,
                   row->match.best_distance ? pg_plural(row->match.best_distance, "edit").text : "exact");
    draw_ports(frame, table->cells[PORTS], row);
}

static void draw_list(pg_frame *frame, pg_rect rect) {
    const pg_search_data *matches = &frame->data->search;
    const pg_label subtitle = pg_format("%s of %s found", pg_text_count(matches->matched).text,
                                        pg_text_count(matches->patterns).text);
    pg_card card = pg_card_draw(frame, rect, "Patterns", matches->patterns > 1 ? subtitle.text : NULL);
    pg_draw_search_status(frame, &card.heading);
    pg_draw_hints(frame, &card.body,
                  (const char *const[]){"/", "search", "E", "errors allowed", "m M", "next, previous hit",
                                        "v", "hosts and bytes", matches->patterns > 1 ? "j k" : NULL,
                                        "choose a pattern", NULL});
    const pg_column columns[COLUMNS] = {
        {"pattern", PG_FREE(80), PG_LEFT, 0},
        {"packets", 110, PG_RIGHT, 0},
        {"best distance", 110, PG_RIGHT, 1},
        {"", 24, PG_LEFT, 2},
        {"busiest ports, with their packets",
         card.body.w / frame->u * (card.body.w > 1000 * frame->u ? 0.5f : 0.4f), PG_LEFT, 2}};
    const uint32_t rows = PG_MIN(matches->patterns, (uint32_t)(card.body.h / (26 * frame->u)));
    pg_table table = pg_table_begin(frame, card.body, columns, COLUMNS, rows);
    const uint32_t chosen = matches->chosen - matches->first_row;
    for (uint32_t at = pg_first_row(chosen, matches->row_count, pg_rows_left(&table));
         at < matches->row_count && pg_table_next(&table); at++) {
        pg_choice_row(frame, table.row, (pg_pick){.kind = PG_PICK_PATTERN, .first = matches->first_row + at},
                      at == chosen);
        draw_row(frame, &table, &matches->rows[at]);
    }
}

void pg_draw_matches(pg_frame *frame, pg_rect rect) {
    const pg_search_data *matches = &frame->data->search;
    if (matches->patterns == 0) {
        const pg_rect body = pg_card_draw(frame, rect, "Patterns", NULL).body;
        if (matches->status.state == PG_SEARCH_JOB_FAILED)
            pg_draw_advice(frame, body, "Cannot search for that", matches->status.fault);
        else if (frame->summary.all.packets && !pg_view_has_keys(frame->view))
            pg_draw_advice(frame, body, "No patterns",
                           "Start portglow with --match TEXT or --match-file FILE.");
        else if (frame->summary.all.packets) /* or else the empty state has this place */
            pg_draw_advice(
                frame, body, "Press / to search payloads",
                "Find the ports that carry a name, a user agent or a beacon, even with a few bytes changed.\n"
                "Tab in the prompt allows up to three errors, and \\xNN is any byte.\n"
                "For a standing list, start with --match TEXT or --match-file FILE.");
        return;
    }
    const float needed = (84 + 28 * (float)PG_MIN(matches->patterns, 100u)) * frame->u;
    draw_list(frame, pg_take_top(frame, &rect, fminf(needed, rect.h * 0.48f)));
    pg_draw_positions(frame, rect);
}
