/* The links view: a card for each link, with its figures and its graph, above the VLANs. */
#include <stdlib.h>
#include <string.h>

#include "../direction_panels.h"

#define LEAST_CARD 132.0f /* with less room for each, links are rows of a table */
#define TALL_CARD 330.0f  /* from here on, the figures are above the graph rather than beside it */

pg_link_state pg_link_state_of(const pg_frame *frame, uint32_t link) {
    static const char *const troubles[] = {[PG_INTERFACE_NO_CARRIER] = "NO CARRIER",
                                           [PG_INTERFACE_DOWN] = "DOWN",
                                           [PG_INTERFACE_GONE] = "GONE",
                                           [PG_INTERFACE_UNUSABLE] = "UNUSABLE",
                                           [PG_INTERFACE_UNHEARD] = "PROBE SILENT"};
    const pg_link_status *status = &frame->data->links.links[link];
    const pg_palette *palette = frame->palette;
    if (!status->live)
        return (pg_link_state){frame->data->status.kind == PG_SOURCE_LIVE ? "NOT CAPTURED" : "RECORDED",
                               palette->faint};
    if (status->state != PG_INTERFACE_UP)
        return (pg_link_state){troubles[status->state], palette->bad};
    if (status->catching_up)
        return (pg_link_state){"LATE", palette->warning};
    if (status->repeated)
        return (pg_link_state){"SAME WIRE", palette->faint};
    return (pg_link_state){status->mirror ? "UP, MIRROR" : "UP", palette->good};
}

bool pg_link_rate_is_unknown(const pg_frame *frame, uint32_t link) {
    return frame->measure == PG_MEASURE_RATE && frame->data->links.links[link].state == PG_INTERFACE_UNHEARD;
}

pg_figure_text pg_link_lag(const pg_frame *frame, const pg_link_status *status) {
    const bool late = status->catching_up || status->state == PG_INTERFACE_UNHEARD;
    return (pg_figure_text){status->lag < 10 * PG_SECOND
                                ? pg_format("%.1f s", (double)status->lag / PG_SECOND)
                                : pg_text_duration(status->lag),
                            late ? frame->palette->warning : frame->palette->soft};
}

pg_figure_text pg_link_clock(const pg_frame *frame, const pg_link_status *status) {
    const int64_t size = (llabs(status->clock_offset) + PG_MILLISECOND / 2) / PG_MILLISECOND * PG_MILLISECOND;
    return (pg_figure_text){
        size ? pg_format("%s%s", status->clock_offset < 0 ? "−" : "+", pg_text_duration(size).text)
             : pg_format("0 ms"),
        size >= PG_SECOND ? frame->palette->warning : frame->palette->soft};
}

static void draw_heading(pg_frame *frame, pg_rect *line, uint32_t link) {
    const pg_link_status *status = &frame->data->links.links[link];
    const pg_link_state state = pg_link_state_of(frame, link);
    pg_cut_left(line, pg_write(frame, (pg_rect){line->x, line->y, line->w * 0.35f, line->h}, PG_LARGE,
                               PG_LEFT, status->name) +
                          10 * frame->u);
    pg_badge(frame, line, PG_LEFT, state.color, state.name);
    const pg_style style = pg_text_style(frame, PG_SMALL, PG_LEFT);
    if (status->drops.known)
        pg_write_next(frame, line, status->drops.count ? pg_tinted(style, frame->palette->bad) : style,
                      pg_format("%s dropped", pg_packets_label(status->drops.count).text).text, 18);
    else
        pg_write_next(frame, line, pg_tinted(style, frame->palette->faint), "drops unknown", 18);
    if (!status->remote)
        return;
    const pg_figure_text lag = pg_link_lag(frame, status), clock = pg_link_clock(frame, status);
    pg_write_next(frame, line, pg_tinted(style, lag.color), pg_format("lag %s", lag.label.text).text, 18);
    pg_write_next(frame, line, pg_tinted(style, clock.color), pg_format("clock %s", clock.label.text).text,
                  18);
}

static void draw_figure(pg_frame *frame, pg_rect rect, uint32_t link, pg_direction direction,
                        const pg_band_series *series) {
    const pg_capacity capacity = frame->data->links.links[link].capacity;
    const pg_reading reading = pg_read_link(frame, link, direction);
    const bool totals = frame->measure == PG_MEASURE_TOTAL;
    const pg_band band = pg_band_of(direction);
    pg_draw_direction_figure(
        frame, rect,
        &(pg_direction_figure){.band = band,
                               .reading = reading,
                               .capacity = direction == PG_DIRECTION_IN ? capacity.in : capacity.out,
                               .load = totals ? pg_band_peak(series, band) : reading.rate.bytes * 8,
                               .load_is_peak = totals});
}

static void draw_all(pg_frame *frame, pg_rect rect, uint32_t link) {
    pg_reading all = {0};
    pg_read_keys(frame, pg_key_link(link, 0), PG_DIRECTIONS, &all);
    const bool totals = frame->measure == PG_MEASURE_TOTAL;
    pg_write(frame, pg_cut_top(&rect, 22 * frame->u), PG_SMALL, PG_LEFT, pg_all_traffic_label(frame));
    pg_draw_large_figure(frame, pg_cut_top(&rect, 46 * frame->u), pg_bits_label(frame, all),
                         frame->palette->text);
    if (rect.h >= 16 * frame->u)
        pg_write(frame, pg_cut_top(&rect, 18 * frame->u), PG_SMALL, PG_LEFT,
                 totals ? pg_plural(all.total.packets, "packet").text
                        : pg_rate_label(all.rate.packets, "pps").text);
}

/* What goes neither in nor out, as far as there is room. */
static void draw_rest(pg_frame *frame, pg_rect rect, uint32_t link) {
    static const pg_direction rest[] = {PG_DIRECTION_LOCAL, PG_DIRECTION_TRANSIT, PG_DIRECTION_NONE};
    rect.w = fminf(rect.w, 170 * frame->u);
    for (size_t at = 0; at < PG_COUNT(rest) && rect.h >= 20 * frame->u && rect.w >= 160 * frame->u; at++) {
        const pg_reading reading = pg_read_link(frame, link, rest[at]);
        if (!reading.total.packets)
            continue;
        pg_rect line = pg_cut_top(&rect, 20 * frame->u);
        pg_swatch(frame, &line, pg_band_color(frame, pg_band_of(rest[at])));
        pg_write_next(frame, &line, pg_text_style(frame, PG_BODY, PG_RIGHT),
                      pg_bits_label(frame, reading).text, 4);
        pg_write(frame, line, PG_SMALL, PG_LEFT, pg_band_name(frame, pg_band_of(rest[at])));
    }
}

/* A link on which nothing has gone in or out has only its sum to show. */
static void draw_figures(pg_frame *frame, pg_rect rect, uint32_t link, const pg_band_series *series) {
    const float u = frame->u, gap = 20 * u;
    const bool directed = pg_read_link(frame, link, PG_DIRECTION_IN).total.packets ||
                          pg_read_link(frame, link, PG_DIRECTION_OUT).total.packets;
    const float width = fminf(rect.w / 2 - gap / 2, 220 * u);
    pg_rect below = rect;
    rect = pg_cut_top(&below, (directed && frame->data->links.links[link].capacity.in ? 108.0f : 88.0f) * u);
    pg_cut_top(&below, 8 * u);
    draw_rest(frame, below, link);
    for (pg_direction direction = PG_DIRECTION_IN; directed && direction <= PG_DIRECTION_OUT; direction++) {
        draw_figure(frame, pg_cut_left(&rect, width), link, direction, series);
        pg_cut_left(&rect, gap);
    }
    if (rect.w >= fminf(width, 170 * u))
        draw_all(frame, pg_cut_left(&rect, width + gap), link);
    if (below.h < 20 * u)
        draw_rest(frame, pg_inset(rect, 0, 4 * u), link);
}

static void draw_card(pg_frame *frame, pg_rect rect, uint32_t link) {
    const float u = frame->u;
    pg_rect body = pg_card_draw(frame, rect, NULL, NULL).body, heading = pg_cut_top(&body, 26 * u);
    pg_frame_hit(frame, (pg_hit){.rect = rect, .target = {.kind = PG_PICK_LINK, .first = link}});
    pg_cut_top(&body, 4 * u);
    const bool tall = rect.h >= TALL_CARD * u, loaded = frame->data->links.links[link].capacity.in;
    const pg_rect figures = tall ? pg_cut_top(&body, (loaded ? 114.0f : 94.0f) * u)
                                 : pg_cut_left(&body, fminf(350 * u, body.w * 0.45f));
    pg_cut_left(&body, tall ? 0 : 14 * u);
    pg_band_series series;
    pg_read_link_history(frame, pg_link_span(frame, body.w - 70 * u), link, &series);

    draw_heading(frame, &heading, link);
    pg_rect legend = tall ? pg_cut_top(&body, 22 * u) : heading;
    pg_cut_left(&legend, body.x + 70 * u - legend.x);
    pg_draw_direction_legend(frame, &legend, &series);
    if (pg_link_rate_is_unknown(frame, link))
        pg_write(frame, figures, PG_MUTED, PG_LEFT, "Its rates are unknown");
    else
        draw_figures(frame, figures, link, &series);
    const pg_rect strip = pg_cut_bottom(&body, 17 * u);
    pg_cut_top(&body, 6 * u);
    pg_cut_bottom(&body, 3 * u);
    const pg_rect plot =
        pg_draw_direction_chart(frame, body, &series, frame->data->links.links[link].capacity);
    pg_hatch_link(frame, plot, &series, link);
    pg_clock_axis(frame, (pg_rect){plot.x, strip.y + 2 * u, plot.w, strip.h}, series.span);
}

static void draw_broker(pg_frame *frame, pg_rect *line) {
    const pg_broker_status *broker = &frame->data->links.broker;
    char text[sizeof broker->trouble] = "";
    if (*broker->trouble)
        memcpy(text, broker->trouble, sizeof text);
    else if (broker->refused)
        snprintf(text, sizeof text, "%s left out; %s", pg_plural(broker->refused, "message").text,
                 broker->last_refused);
    const pg_style style = pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->warning);
    if (*text)
        pg_cut_left(line, pg_draw_list_text(frame->draw_list, *line, style, text) + 20 * frame->u);
}

static void draw_footer(pg_frame *frame, pg_rect line) {
    static const char *const names[] = {
        [PG_PERIOD_HOUR] = "hour", [PG_PERIOD_DAY] = "day", [PG_PERIOD_MONTH] = "month"};
    const pg_style style = pg_tinted(pg_text_style(frame, PG_SMALL, PG_RIGHT), frame->palette->faint);
    pg_style chosen = pg_tinted(style, frame->palette->accent);
    chosen.bold = true;
    line = pg_inset(line, 12 * frame->u, 0);
    for (size_t period = PG_COUNT(names); period-- > 0;)
        pg_write_next(frame, &line, period == frame->view->period ? chosen : style, names[period], 10);
    pg_write_next(frame, &line, pg_text_style(frame, PG_TINY, PG_RIGHT),
                  pg_view_has_keys(frame->view) ? "T for the last" : "the last", 20);
    draw_broker(frame, &line);
    pg_reading transit = {0};
    for (uint32_t link = 0; link < frame->data->links.count; link++)
        pg_read_keys(frame, pg_key_link(link, PG_DIRECTION_TRANSIT), 1, &transit);
    if (frame->measure == PG_MEASURE_TOTAL)
        pg_draw_transit_hint(frame, &line, (float)transit.total.bytes, (float)frame->summary.all.bytes);
    else
        pg_draw_transit_hint(frame, &line, transit.rate.bytes, frame->rate.bytes);
}

/* Beside live links, one of an earlier run keeps its place only while its graph has something in it. */
static bool is_listed(const pg_frame *frame, uint32_t link) {
    const char *chosen = frame->view->selection.link;
    if (*chosen && !pg_link_name_matches(frame->data->links.links[link].name, chosen))
        return false;
    if (frame->data->status.kind != PG_SOURCE_LIVE || frame->data->links.links[link].live)
        return pg_link_is_shown(frame, link);
    const pg_link_history *history = &frame->model->links;
    for (int64_t step = history->first; step * history->step < history->to; step++)
        for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++)
            if (pg_link_history_bytes(history, pg_key_link(link, direction), step))
                return true;
    return false;
}

void pg_draw_links(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_link_list *list = &frame->data->links;
    uint32_t links[PG_MOST_LINKS], count = 0;
    for (uint32_t at = 0; at < list->count; at++)
        if (is_listed(frame, list->by_name[at]))
            links[count++] = list->by_name[at];
    if (count == 0) {
        pg_card_draw(frame, rect, "Links", NULL);
        if (pg_frame_is_wall(frame))
            pg_say_empty(frame, rect,
                         *list->broker.trouble ? list->broker.trouble : "No probe has published yet");
        else if (frame->summary.all.packets)
            pg_say_empty(frame, rect, "This traffic was saved without its links");
        return;
    }
    draw_footer(frame, pg_take_bottom(frame, &rect, 17 * u));
    const uint32_t vlans = pg_vlans_seen(frame);
    if (vlans && rect.h >= 300 * u)
        pg_draw_vlan_table(frame,
                           pg_take_bottom(frame, &rect, fminf((81 + 26 * (float)vlans) * u, rect.h * 0.42f)));
    if (rect.h < (float)count * (LEAST_CARD + PG_GAP) * u - PG_GAP * u || rect.w < 480 * u) {
        pg_draw_link_table(frame, rect, links, count);
        return;
    }
    for (uint32_t at = 0; at < count; at++)
        draw_card(frame, pg_take_row(frame, &rect, count - at), links[at]);
}
