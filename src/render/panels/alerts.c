/* The alerts view: the list, and the chosen alert with its figures and hosts. */
#include "../search_alert_panels.h"

enum { KIND, TEXT, START, END, LASTED, STATE, COLUMNS };

static const pg_column columns[COLUMNS] = {
    {"kind", 76, PG_LEFT, 1},    {"what happened", PG_FREE(80), PG_LEFT, 0},
    {"start", 100, PG_RIGHT, 0}, {"end", 100, PG_RIGHT, 3},
    {"lasted", 80, PG_RIGHT, 4}, {"state", 76, PG_RIGHT, 2}};

pg_color pg_alert_color(const pg_frame *frame, const pg_alert *alert) {
    return alert->kind == PG_ALERT_BUSY || alert->kind == PG_ALERT_SILENT ? frame->palette->warning
                                                                          : frame->palette->bad;
}

static void draw_row(pg_frame *frame, const pg_table *table, const pg_alert *alert) {
    const bool live = alert->open && !alert->muted;
    const pg_color color = alert->muted ? frame->palette->faint : pg_alert_color(frame, alert);
    const int64_t lasted = alert->end - alert->start;
    pg_rect kind = table->cells[KIND];
    pg_badge(frame, &kind, PG_LEFT, color, pg_alert_title(alert).text);
    pg_table_write(frame, table, TEXT, live ? PG_STRONG : alert->muted ? PG_MUTED : PG_BODY, alert->text);
    pg_table_write(frame, table, START, alert->muted ? PG_MUTED : PG_BODY,
                   pg_stamp_label(frame, alert->stamp).text);
    pg_table_write(frame, table, END, PG_SMALL,
                   alert->open ? "–" : pg_stamp_label(frame, alert->stamp + lasted).text);
    pg_table_write(frame, table, LASTED, PG_SMALL, pg_text_duration(lasted).text);
    pg_draw_list_text(frame->draw_list, table->cells[STATE],
                      pg_tinted(pg_text_style(frame, live ? PG_STRONG : PG_SMALL, PG_RIGHT),
                                live ? color : frame->palette->faint),
                      alert->muted  ? "muted"
                      : alert->open ? "open"
                                    : "ended");
}

static void draw_list(pg_frame *frame, pg_rect rect, const pg_alert_data *alerts) {
    uint32_t open = 0;
    for (uint32_t at = 0; at < alerts->count; at++)
        open += alerts->list[at].open && !alerts->list[at].muted;
    pg_card card =
        pg_card_draw(frame, rect, "Alerts",
                     pg_format("%u open of %s, newest first", open, pg_text_count(alerts->count).text).text);
    pg_draw_hints(frame, &card.body,
                  (const char *const[]){"j k", "choose", "A", "go to its start", "Enter", "inspect its port",
                                        "x", "mute or unmute its port", NULL});
    pg_table table =
        pg_table_begin(frame, card.body, columns, COLUMNS, (uint32_t)(card.body.h / (28 * frame->u)));
    for (uint32_t at = pg_first_row((uint32_t)PG_MAX(alerts->chosen, 0), alerts->count, pg_rows_left(&table));
         at < alerts->count && pg_table_next(&table); at++) {
        pg_choice_row(frame, table.row, (pg_pick){.kind = PG_PICK_ALERT, .first = at},
                      (int32_t)at == alerts->chosen);
        draw_row(frame, &table, &alerts->list[at]);
    }
}

static void write_figure(pg_frame *frame, pg_rect *body, const char *name, const char *value) {
    if (body->h < 20 * frame->u)
        return;
    pg_rect line = pg_cut_top(body, 23 * frame->u);
    pg_write(frame, pg_cut_left(&line, 64 * frame->u), PG_TINY, PG_LEFT, name);
    pg_write(frame, line, PG_BODY, PG_RIGHT, value);
}

static void draw_figures(pg_frame *frame, pg_rect rect, const pg_alert *alert, bool chosen) {
    static const char *const sides[PG_PORT_SIDES] = {"source", "destination", "service"};
    const char *unit = alert->kind == PG_ALERT_SWEEP ? "ports/s" : "pps";
    pg_card card = pg_card_draw(frame, rect, chosen ? "Chosen alert" : "Newest alert", NULL);
    pg_badge(frame, &card.heading, PG_RIGHT, pg_alert_color(frame, alert), pg_alert_title(alert).text);
    if (alert->has_port)
        write_figure(
            frame, &card.body, "port",
            pg_format("%s %s %u", pg_transport_title(alert->transport), sides[alert->side], alert->port)
                .text);
    write_figure(frame, &card.body, "peak", pg_rate_label(alert->peak, unit).text);
    if (alert->kind != PG_ALERT_LOSS)
        write_figure(frame, &card.body, "normal", pg_rate_label(alert->normal, unit).text);
    write_figure(frame, &card.body, alert->kind == PG_ALERT_LOSS ? "lost" : "in all",
                 pg_plural(alert->total.packets, pg_alert_noun(alert)).text);
    write_figure(frame, &card.body, "noticed",
                 pg_format("after %s", pg_text_duration(alert->raised - alert->start).text).text);
    if (*alert->capture)
        write_figure(frame, &card.body, "saved as", alert->capture);
}

static void draw_hosts(pg_frame *frame, pg_rect rect, const pg_alert_data *alerts, pg_side side) {
    static const pg_column host_columns[] = {{NULL, PG_FREE(80), PG_LEFT, 0}, {NULL, 76, PG_RIGHT, 0}};
    const pg_alert_host *hosts = alerts->list[PG_MAX(alerts->chosen, 0)].hosts[side];
    const pg_card card = pg_card_draw(frame, rect, side == PG_SIDE_SRC ? "Top senders" : "Top receivers",
                                      "packets in its first seconds");
    if (!*hosts[0].address) {
        pg_say_empty(frame, card.body,
                     frame->data->is_private ? "hidden by --private"
                     : alerts->chosen >= 0   ? "none known"
                                             : "choose an alert with j or k to see them");
        return;
    }
    pg_table table = pg_table_begin(frame, card.body, host_columns, PG_COUNT(host_columns), PG_ALERT_HOSTS);
    for (uint32_t at = 0; at < PG_ALERT_HOSTS && *hosts[at].address && pg_table_next(&table); at++) {
        pg_table_write(frame, &table, 0, PG_BODY, hosts[at].address);
        pg_table_write(frame, &table, 1, PG_BODY, pg_text_count(hosts[at].packets).text);
        pg_row_bar(frame, table.row, (float)hosts[at].packets / (float)hosts[0].packets,
                   frame->palette->accent);
    }
}

void pg_draw_alerts(pg_frame *frame, pg_rect rect) {
    const pg_alert_data *alerts = &frame->data->alerts;
    if (alerts->count == 0) {
        const pg_rect body = pg_card_draw(frame, rect, "Alerts", NULL).body;
        if (frame->summary.all.packets) /* or else the empty state has this place */
            pg_draw_advice(
                frame, body, "No alerts so far",
                pg_frame_is_live(frame)
                    ? "Floods, port sweeps, newly busy ports, ports gone silent and capture loss are listed "
                      "here."
                    : "Floods, port sweeps, newly busy ports and ports gone silent are listed here.\n"
                      "Only what is played is watched, not what a seek jumps over.");
        return;
    }
    pg_rect below = pg_take_bottom(frame, &rect, fminf(180 * frame->u, rect.h * 0.45f));
    draw_list(frame, rect, alerts);
    draw_figures(frame, pg_take_column(frame, &below, 3), &alerts->list[PG_MAX(alerts->chosen, 0)],
                 alerts->chosen >= 0);
    draw_hosts(frame, pg_take_column(frame, &below, 2), alerts, PG_SIDE_SRC);
    draw_hosts(frame, below, alerts, PG_SIDE_DST);
}
