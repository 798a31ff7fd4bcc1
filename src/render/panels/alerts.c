/* The alerts view: the list, and the chosen alert with its figures and hosts. */
#include "../search_alert_panels.h"

enum { KIND, TEXT, CULPRIT, VICTIM, START, END, LASTED, STATE, COLUMNS };

/* 0 is amber, and the rest are red. */
uint32_t pg_alert_severity(pg_alert_kind kind) {
    static const uint32_t severities[PG_ALERT_KINDS] = {
        [PG_ALERT_LINK] = 3, [PG_ALERT_FLOOD] = 2, [PG_ALERT_STORM] = 2,
        [PG_ALERT_LOSS] = 1, [PG_ALERT_SWEEP] = 1, [PG_ALERT_SCAN] = 1};
    return severities[kind];
}

pg_color pg_alert_color(const pg_frame *frame, pg_alert_kind kind) {
    return pg_alert_severity(kind) ? frame->palette->bad : frame->palette->warning;
}

uint32_t pg_unmuted_alerts(const pg_frame *frame) {
    const pg_alert_data *alerts = &frame->data->alerts;
    uint32_t count = 0;
    for (uint32_t at = alerts->ahead; at < alerts->count; at++)
        count += !alerts->list[at].muted;
    return count;
}

/* The index knows of an alert before the player has raised it. */
static const char *state_of(const pg_frame *frame, const pg_alert *alert) {
    return alert->muted                              ? "muted"
           : alert->start > frame->time              ? "ahead"
           : alert->open || alert->end > frame->time ? "open"
                                                     : "ended";
}

static void draw_row(pg_frame *frame, const pg_table *table, const pg_alert *alert) {
    const bool live = alert->open && !alert->muted;
    const pg_color color = alert->muted ? frame->palette->faint : pg_alert_color(frame, alert->kind);
    const pg_text_role role = alert->muted ? PG_MUTED : PG_BODY;
    const pg_alert_labels labels = pg_alert_labels_of(alert);
    const int64_t lasted = alert->end - alert->start;
    pg_rect kind = table->cells[KIND], text = table->cells[TEXT];
    pg_badge(frame, &kind, PG_LEFT, color, pg_alert_title(alert).text);
    pg_cut_right(&text, 14 * frame->u);
    pg_write(frame, text, live ? PG_STRONG : role, PG_LEFT, alert->text);
    pg_table_write(frame, table, CULPRIT, role, labels.culprit.text);
    pg_table_write(frame, table, VICTIM, role, labels.victim.text);
    pg_table_write(frame, table, START, role, pg_stamp_label(frame, alert->stamp).text);
    pg_table_write(frame, table, END, PG_SMALL,
                   alert->open ? "–" : pg_stamp_label(frame, alert->stamp + lasted).text);
    pg_table_write(frame, table, LASTED, PG_SMALL, pg_text_duration(lasted).text);
    pg_draw_list_text(frame->draw_list, table->cells[STATE],
                      pg_tinted(pg_text_style(frame, live ? PG_STRONG : PG_SMALL, PG_RIGHT),
                                live ? color : frame->palette->faint),
                      state_of(frame, alert));
}

/* Makes a column at least as wide as a text and its gap. */
static void widen(pg_frame *frame, pg_column *column, pg_label text) {
    const float width =
        pg_draw_list_measure(frame->draw_list, pg_text_style(frame, PG_BODY, PG_LEFT), text.text);
    if (width > 0)
        column->width = fmaxf(column->width, fmaxf(width / frame->u + 16, 56));
}

static void draw_list(pg_frame *frame, pg_rect rect, const pg_alert_data *alerts) {
    /* A column of addresses has no width while it is empty. */
    pg_column columns[COLUMNS] = {{"kind", 76, PG_LEFT, 1},    {"what happened", PG_FREE(300), PG_LEFT, 0},
                                  {"culprit", 0, PG_LEFT, 3},  {"victim", 0, PG_LEFT, 3},
                                  {"start", 0, PG_RIGHT, 0},   {"end", 0, PG_RIGHT, 6},
                                  {"lasted", 64, PG_RIGHT, 4}, {"state", 60, PG_RIGHT, 2}};
    uint32_t open = 0;
    for (uint32_t at = 0; at < alerts->count; at++)
        open += alerts->list[at].open && !alerts->list[at].muted;
    pg_card card = pg_card_draw(frame, rect, "Alerts",
                                pg_format("%u open of %s, %s first", open, pg_text_count(alerts->count).text,
                                          alerts->ahead ? "latest" : "newest")
                                    .text);
    pg_draw_hints(frame, &card.body,
                  (const char *const[]){"j k", "choose", "A", "go to its start", "Enter",
                                        "inspect its packets", "x", "mute its port or host", "X",
                                        "mute its kind", NULL});
    const uint32_t rows = (uint32_t)(card.body.h / (28 * frame->u)), focus = pg_alert_data_focus(alerts);
    /* Every row that can be in sight is within this many of the focus. */
    const uint32_t near = 2 * rows;
    float longest = 0, others = 0;
    for (uint32_t at = focus - PG_MIN(focus, near); at < PG_MIN(focus + near + 1, alerts->count); at++) {
        const pg_alert *alert = &alerts->list[at];
        const pg_alert_labels labels = pg_alert_labels_of(alert);
        longest = fmaxf(longest, pg_draw_list_measure(frame->draw_list,
                                                      pg_text_style(frame, PG_STRONG, PG_LEFT), alert->text));
        widen(frame, &columns[CULPRIT], labels.culprit);
        widen(frame, &columns[VICTIM], labels.victim);
        widen(frame, &columns[START], pg_stamp_label(frame, alert->stamp));
        widen(frame, &columns[END], pg_stamp_label(frame, alert->stamp + (alert->end - alert->start)));
    }
    for (uint32_t column = 0; column < COLUMNS; column++)
        others += fmaxf(columns[column].width, 0);
    if (longest + (others + 14) * frame->u > card.body.w) /* the sentences need the room more */
        columns[END].width = 0;
    /* The card below has the whole of a long IPv6 address. */
    for (uint32_t column = CULPRIT; column <= VICTIM; column++)
        columns[column].width = fminf(columns[column].width, card.body.w / frame->u / 8);
    pg_table table = pg_table_begin(frame, card.body, columns, COLUMNS, rows);
    for (uint32_t at = pg_first_row(focus, alerts->count, pg_rows_left(&table));
         at < alerts->count && pg_table_next(&table); at++) {
        pg_choice_row(frame, table.row, (pg_pick){.kind = PG_PICK_ALERT, .first = at},
                      (int32_t)at == alerts->chosen);
        draw_row(frame, &table, &alerts->list[at]);
    }
}

/* An empty value takes no line. */
static void write_figure(pg_frame *frame, pg_rect *body, const char *name, pg_label value) {
    if (body->h < 20 * frame->u || !*value.text)
        return;
    pg_rect line = pg_cut_top(body, 22 * frame->u);
    pg_write(frame, pg_cut_left(&line, 58 * frame->u), PG_TINY, PG_LEFT, name);
    pg_write_fitted(frame, line, pg_text_style(frame, PG_BODY, PG_RIGHT), value.text);
}

static pg_label rates_label(const pg_alert *alert, float rate, float bits) {
    const pg_alert_labels labels = pg_alert_labels_of(alert);
    const pg_label tries = rate < 10 ? pg_format("%.1f", (double)rate) : pg_text_count((uint64_t)rintf(rate));
    const pg_label count =
        labels.of_packets ? pg_rate_label(rate, "pps") : pg_format("%s %ss/s", tries.text, labels.noun);
    return bits > 0 ? pg_format("%s, %s", count.text, pg_rate_label(bits, "bit/s").text) : count;
}

static void draw_subject(pg_frame *frame, pg_rect body, const pg_alert *alert) {
    static const char *const sides[PG_PORT_SIDES] = {"source", "destination", "service"};
    const pg_alert_labels labels = pg_alert_labels_of(alert);
    write_figure(frame, &body, "culprit", labels.culprit);
    write_figure(frame, &body, "MAC", labels.mac);
    write_figure(frame, &body, "victim", labels.victim);
    write_figure(frame, &body, "link", pg_format("%s", alert->link));
    if (alert->has_port)
        write_figure(
            frame, &body, "port",
            pg_format("%s %s %u", pg_transport_title(alert->transport), sides[alert->side], alert->port));
    write_figure(frame, &body, "vector", labels.vector);
    write_figure(frame, &body, "noticed",
                 pg_format("after %s", pg_text_duration(alert->raised - alert->start).text));
    write_figure(frame, &body, "saved as", pg_format("%s", alert->capture));
}

static void draw_figures(pg_frame *frame, pg_rect body, const pg_alert *alert) {
    const pg_alert_labels labels = pg_alert_labels_of(alert);
    const pg_label total = pg_plural(alert->total.packets, labels.noun);
    if (alert->open && alert->rate > 0)
        write_figure(frame, &body, "now", rates_label(alert, alert->rate, alert->bits));
    if (alert->peak > 0)
        write_figure(frame, &body, "peak", rates_label(alert, alert->peak, alert->peak_bits));
    if (alert->normal > 0)
        write_figure(frame, &body, "normal", rates_label(alert, alert->normal, 0));
    if (alert->total.packets)
        write_figure(frame, &body, alert->kind == PG_ALERT_LOSS ? "lost" : "in all",
                     labels.has_bytes && alert->total.bytes
                         ? pg_format("%s, %s", total.text, pg_text_si((double)alert->total.bytes, "B").text)
                         : total);
    if (alert->senders > 1)
        write_figure(frame, &body, "senders", pg_format("about %s", pg_text_count(alert->senders).text));
}

/* The whole sentence, which the list may have cut short, above two columns. */
static void draw_details(pg_frame *frame, pg_rect rect, const pg_alert_data *alerts) {
    const uint32_t focus = pg_alert_data_focus(alerts);
    const pg_alert *alert = &alerts->list[focus];
    pg_card card = pg_card_draw(frame, rect,
                                alerts->chosen >= 0     ? "Chosen alert"
                                : focus < alerts->ahead ? "Next alert"
                                                        : "Newest alert",
                                NULL);
    pg_badge(frame, &card.heading, PG_RIGHT, pg_alert_color(frame, alert->kind), pg_alert_title(alert).text);
    if (card.body.h >= 120 * frame->u) {
        const pg_point used = pg_write_lines(frame, card.body, pg_text_style(frame, PG_BODY, PG_LEFT),
                                             rintf(19 * frame->u), alert->text);
        pg_cut_top(&card.body, used.y + 6 * frame->u);
    }
    draw_subject(frame, pg_cut_left(&card.body, card.body.w * 0.45f), alert);
    pg_cut_left(&card.body, 24 * frame->u);
    draw_figures(frame, card.body, alert);
}

static void draw_hosts(pg_frame *frame, pg_rect rect, const pg_alert_data *alerts, pg_side side) {
    static const pg_column host_columns[] = {{NULL, PG_FREE(80), PG_LEFT, 0}, {NULL, 64, PG_RIGHT, 0}};
    const pg_alert_host *hosts = alerts->list[pg_alert_data_focus(alerts)].hosts[side];
    const pg_card card = pg_card_draw(frame, rect, side == PG_SIDE_SRC ? "Top senders" : "Top receivers",
                                      "packets at its start");
    if (!*hosts[0].address) {
        pg_say_empty(frame, card.body,
                     frame->data->is_private                                 ? "hidden by --private"
                     : alerts->chosen >= 0 || !pg_view_has_keys(frame->view) ? "none known"
                                                                             : "choose an alert with j or k");
        return;
    }
    pg_table table = pg_table_begin(frame, card.body, host_columns, PG_COUNT(host_columns), PG_ALERT_HOSTS);
    for (uint32_t at = 0; at < PG_ALERT_HOSTS && *hosts[at].address && pg_table_next(&table); at++) {
        pg_write_fitted(frame, table.cells[0], pg_text_style(frame, PG_BODY, PG_LEFT), hosts[at].address);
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
                    ? "Floods, scans, storms, busy or silent services, link faults and loss are listed here."
                    : "Floods, scans, storms and newly busy or silent services are listed here.");
        return;
    }
    pg_rect below = pg_take_bottom(frame, &rect, fminf(200 * frame->u, rect.h * 0.5f));
    draw_list(frame, rect, alerts);
    if (frame->view->in_browser && (frame->data->is_private || pg_frame_is_upright(frame))) {
        draw_details(frame, below, alerts);
        return;
    }
    draw_details(frame, pg_take_column(frame, &below, 2), alerts);
    draw_hosts(frame, pg_take_column(frame, &below, 2), alerts, PG_SIDE_SRC);
    draw_hosts(frame, below, alerts, PG_SIDE_DST);
}
