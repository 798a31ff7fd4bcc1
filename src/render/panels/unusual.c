/* The unusual view: how far each port's and each length's packet rate is from its normal. */
#include <string.h>

#include "../length_panels.h"
#include "../search_alert_panels.h"
#include "portglow/base/top.h"

enum {
    MOST_LISTED = 32,
    RANKED_GROUPS = MOST_LISTED + 8, /* the spares allow for a device that rounds its scores differently */
    BIN = 16,
    BINS = PG_JUMBO / BIN + 1 /* the last has all that are longer */
};

typedef struct ranked {
    uint32_t index; /* a port, a group of ports or a bin */
    float score;
    pg_deviation deviation;
} ranked;

typedef struct ranking {
    ranked list[RANKED_GROUPS];
    uint32_t count;
} ranking;

static bool beats(const void *one, const void *other) {
    const ranked *a = one, *b = other;
    return a->score != b->score ? a->score > b->score : a->index < b->index;
}

static void rank(ranking *ranks, uint32_t most, ranked item) {
    if (item.score > 0)
        pg_top_insert(ranks->list, &ranks->count, most, &item, sizeof item, beats);
}

static pg_color color_of(const pg_frame *frame, float doublings) {
    return pg_ramp_color(frame->palette, doublings < 0 ? PG_RAMP_BELOW : PG_RAMP_ABOVE,
                         fabsf(pg_doublings_level(doublings)));
}

static pg_label ratio_label(const pg_deviation *odd) {
    if (odd->normal < PG_IDLE_PPS || odd->rate < PG_IDLE_PPS)
        return pg_format("%s", odd->rate > odd->normal ? "new" : "silent");
    const float times = fmaxf(odd->rate / odd->normal, odd->normal / odd->rate);
    const pg_label figure =
        times < 9.95f ? pg_format("%.1f", times) : pg_text_count((uint64_t)llrintf(times));
    return odd->rate > odd->normal ? pg_format("%s×", figure.text) : pg_format("1/%s", figure.text);
}

static void draw_legend(pg_frame *frame, pg_rect *line) {
    static const char *const ticks[] = {"1/64", "1/8", "normal", "8× normal", "64×"};
    const float u = frame->u;
    if (line->w < 200 * u)
        return;
    pg_rect labels = pg_cut_right(line, 320 * u);
    labels = pg_snap(pg_around(pg_centre(labels), labels.w, 24 * u));
    const pg_rect strip = pg_cut_top(&labels, 8 * u);
    for (int32_t part = 0; part < 2 * (int32_t)PG_WIDEST_DOUBLINGS; part++) {
        const float from = (float)part - PG_WIDEST_DOUBLINGS, width = strip.w / (2 * PG_WIDEST_DOUBLINGS);
        pg_draw_list_gradient(frame->draw_list,
                              (pg_rect){strip.x + width * (float)part, strip.y, width, strip.h},
                              color_of(frame, from + 0.01f), color_of(frame, from + 0.99f));
    }
    pg_cut_top(&labels, 3 * u);
    pg_ruler ruler = {.strip = labels};
    for (uint32_t at = 0; at < PG_COUNT(ticks); at++)
        pg_ruler_label(frame, &ruler, strip.x + strip.w * (float)at / 4, ticks[at]);
    pg_cut_right(line, 14 * u);
}

static const uint32_t *find_services(pg_frame *frame) {
    const pg_transports transports = frame->view->transports;
    uint32_t *services = pg_heatmap_texture_staging(frame->heatmap)->services;
    if (frame->named && frame->named_transports == transports)
        return services;
    memset(services, 0, PG_PORTS / 8);
    for (uint32_t port = 0; port < PG_PORTS; port++)
        services[port / 32] |= (uint32_t)(pg_service_among(transports, port) != NULL) << port % 32;
    frame->named = true;
    frame->named_transports = transports;
    return services;
}

/* The host works the best groups out again, so that the list has the same figures on every back end. */
static void judge_ports(pg_frame *frame, const pg_unusual_job *job, ranking *ranks) {
    const uint32_t *services = find_services(frame);
    const float *scores = pg_heatmap_texture_staging(frame->heatmap)->scores;
    pg_heatmap_texture_judge(frame->heatmap, &frame->data->alerts, job);
    ranking groups = {0};
    for (uint32_t group = 0; group < PG_PORT_GROUPS; group++)
        rank(&groups, RANKED_GROUPS, (ranked){.index = group, .score = scores[group]});
    for (const ranked *group = groups.list; group < groups.list + groups.count; group++)
        for (uint32_t port = group->index * PG_GROUP_PORTS; port < (group->index + 1) * PG_GROUP_PORTS;
             port++) {
            const pg_deviation deviation =
                pg_port_deviation(job, frame->ewmas, frame->data->alerts.normals, port);
            rank(ranks, MOST_LISTED,
                 (ranked){port, pg_port_score(job, services, port, deviation), deviation});
        }
}

static bool has_no_normals(const pg_frame *frame) {
    return frame->data->alerts.status.learning && frame->data->alerts.status.learned == 0;
}

static bool sweep_is_open(const pg_frame *frame) {
    const pg_alert_data *alerts = &frame->data->alerts;
    for (const pg_alert *alert = alerts->list; alert < alerts->list + alerts->count; alert++)
        if (alert->kind == PG_ALERT_SWEEP && alert->open)
            return true;
    return false;
}

/* Takes a line off the bottom of `*body` while the detector is learning. */
static void draw_learning(pg_frame *frame, pg_rect *body) {
    const pg_detector_status *status = &frame->data->alerts.status;
    if (!status->learning)
        return;
    pg_rect line = pg_cut_bottom(body, 26 * frame->u);
    pg_badge(frame, &line, PG_LEFT, frame->palette->warning, "STILL LEARNING");
    char text[128];
    snprintf(text, sizeof text, "%s of a day seen; normal is the recent mean%s",
             pg_share_label(status->learned).text, sweep_is_open(frame) ? ", this sweep included" : "");
    pg_write(frame, line, PG_SMALL, PG_LEFT, text);
}

static void draw_map(pg_frame *frame, pg_rect rect, ranking *ranks) {
    const pg_view *view = frame->view;
    const pg_unusual_job job = {.time = frame->model->rate_time,
                                .transports = pg_transport_bits(view->transports),
                                .sides = pg_side_bits(view->sides),
                                .counted = frame->request.job.transports,
                                .learning = frame->data->alerts.status.learning,
                                .no_normals = has_no_normals(frame)};
    judge_ports(frame, &job, ranks);
    pg_spot spots[MOST_LISTED];
    for (uint32_t at = 0; at < ranks->count; at++) {
        const pg_deviation *odd = &ranks->list[at].deviation;
        spots[at] = (pg_spot){.port = ranks->list[at].index,
                              .color = color_of(frame, odd->doublings),
                              .strength = fminf(fabsf(odd->doublings) / (2 * PG_WIDEST_DOUBLINGS), 1),
                              .name = pg_format("· %s", ratio_label(odd).text)};
    }
    pg_card card = pg_card_draw(
        frame, rect, pg_format("%s against normal", pg_ports_title(view->transports, view->sides).text).text,
        NULL);
    if (card.heading.w < 280 * frame->u)
        card.heading = pg_cut_top(&card.body, 26 * frame->u);
    draw_legend(frame, &card.heading);
    draw_learning(frame, &card.body);
    pg_draw_map(frame, pg_inset(card.body, 0, 3 * frame->u),
                &(pg_map_desc){.side = view->sides,
                               .unusual = &job,

                               .spots = spots,
                               .spot_count = PG_MIN(ranks->count, 12u)});
}

static pg_pick bin_target(const pg_frame *frame, uint32_t bin) {
    const bool udp = frame->view->udp_lengths;
    return (pg_pick){.kind = udp ? PG_PICK_UDP_LENGTHS : PG_PICK_FRAME_LENGTHS,
                     .first = bin * BIN,
                     .last = bin + 1 < BINS ? (bin + 1) * BIN - 1 : (uint32_t)PG_LONGEST_FRAME - udp};
}

static pg_deviation judge_bin(const pg_frame *frame, uint32_t bin) {
    const pg_pick target = bin_target(frame, bin);
    const float *normals = frame->data->alerts.normals;
    pg_deviation odd = {0};
    pg_key_range ranges[PG_MOST_PICK_RANGES];
    pg_pick_keys(target, ranges);
    const pg_key_range all = ranges[0];
    for (uint32_t key = all.first; key < all.first + all.count; key++)
        odd.normal += normals[key];
    const pg_key_range seen = pg_length_keys(frame, target.first, target.last);
    for (uint32_t key = seen.first; key < seen.first + seen.count; key++)
        odd.rate += pg_packet_rate(frame->ewmas[key], frame->model->rate_time);
    odd.doublings = has_no_normals(frame) ? 0 : pg_doublings(odd.rate, odd.normal);
    return odd;
}

static void draw_lengths(pg_frame *frame, pg_rect rect, ranking *ranks) {
    static const char *const ticks[] = {"64×", "normal", "1/64"};
    const float u = frame->u;
    pg_rect plot =
        pg_card_draw(frame, rect,
                     frame->view->udp_lengths ? "UDP lengths against normal" : "Frame lengths against normal",
                     "in bins of 16 bytes")
            .body;
    pg_rect below = pg_cut_bottom(&plot, 18 * u);
    pg_ruler left = {.strip = pg_cut_left(&plot, 42 * u), .vertical = true};
    pg_cut_left(&plot, 6 * u);
    pg_cut_left(&below, 48 * u);
    plot = pg_inset(plot, 0, 5 * u);
    const float middle = pg_centre(plot).y, width = plot.w / BINS;
    for (uint32_t at = 0; at < PG_COUNT(ticks); at++) {
        const float y = plot.y + plot.h * (float)at / 2;
        pg_ruler_label(frame, &left, y, ticks[at]);
        pg_draw_list_rect(frame->draw_list, (pg_rect){plot.x, y, plot.w, u * 0.7f},
                          at == 1 ? frame->palette->faint : frame->palette->grid);
    }
    pg_ruler lengths = {.strip = below};
    pg_ruler_label(frame, &lengths, pg_right(plot), pg_format("≥%u bytes", PG_JUMBO).text);
    for (uint32_t bin = 0; bin < BINS; bin++) {
        const float x = plot.x + width * (float)bin;
        const pg_deviation odd = judge_bin(frame, bin);
        rank(ranks, MOST_LISTED, (ranked){bin, pg_deviation_score(odd), odd});
        const float height = plot.h / 2 * fminf(fabsf(odd.doublings) / PG_WIDEST_DOUBLINGS, 1);
        if (height >= 0.5f)
            pg_draw_list_rect(frame->draw_list,
                              (pg_rect){x, odd.doublings > 0 ? middle - height : middle, width - u, height},
                              color_of(frame, odd.doublings));
        if (bin * BIN % 256 == 0)
            pg_ruler_label(frame, &lengths, x, pg_format("%u", bin * BIN).text);
    }
}

static void draw_list(pg_frame *frame, pg_rect rect, const ranking *ranks, bool ports) {
    const pg_column columns[] = {{ports ? "port" : "bytes", PG_FREE(80), PG_LEFT, 0},
                                 {"now", 62, PG_RIGHT, 1},
                                 {"normal", 62, PG_RIGHT, 2},
                                 {"change", 66, PG_RIGHT, 0}};
    const pg_view *view = frame->view;
    const pg_card card =
        pg_card_draw(frame, rect, ports ? "Most unusual ports" : "Most unusual lengths", "packets a second");
    if (ranks->count == 0 && ports && sweep_is_open(frame)) {
        pg_draw_advice(frame, card.body, "No single port stands out",
                       "A sweep sends each port a packet or two.\nThe waterfall shows its course.");
        return;
    }
    if (ranks->count == 0) {
        pg_say_empty(frame, card.body,
                     has_no_normals(frame) ? "a normal takes a second of traffic"
                                           : "none is far from normal");
        return;
    }
    pg_table table = pg_table_begin(frame, card.body, columns, PG_COUNT(columns),
                                    (uint32_t)(card.body.h / (24 * frame->u)));
    for (const ranked *item = ranks->list; item < ranks->list + ranks->count && pg_table_next(&table);
         item++) {
        const pg_deviation *odd = &item->deviation;
        const pg_pick target = !ports ? bin_target(frame, item->index)
                                      : (pg_pick){.kind = PG_PICK_PORTS,
                                                  .first = item->index,
                                                  .last = item->index,
                                                  .sides = view->sides,
                                                  .transports = view->transports};
        const char *service = ports ? pg_service_among(view->transports, item->index) : NULL;
        const pg_label name = ports                     ? pg_format("%u", item->index)
                              : item->index + 1 == BINS ? pg_format("≥%u", target.first)
                                                        : pg_format("%u–%u", target.first, target.last);
        pg_rect line = table.cells[0];
        pg_cursor_row(frame, table.row, target);
        pg_row_bar(frame, table.row, fabsf(odd->doublings) / PG_WIDEST_DOUBLINGS,
                   pg_alpha(color_of(frame, odd->doublings), 0.85f));
        pg_swatch(frame, &line, color_of(frame, odd->doublings));
        pg_write_next(frame, &line, pg_text_style(frame, PG_STRONG, PG_LEFT), name.text, 8);
        if (service)
            pg_write(frame, line, PG_SMALL, PG_LEFT, service);
        pg_table_write(frame, &table, 1, PG_BODY, pg_rate_label(odd->rate, "").text);
        pg_table_write(frame, &table, 2, PG_SMALL, pg_rate_label(odd->normal, "").text);
        pg_table_write(frame, &table, 3, PG_STRONG, ratio_label(odd).text);
    }
}

void pg_draw_unusual(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const float side = rect.w >= 800 * u ? 372 * u : rect.w * 0.4f;
    const bool tall = rect.h >= 400 * u;
    pg_rect below = tall ? pg_take_bottom(frame, &rect, fmaxf(146 * u, rect.h * 0.24f)) : (pg_rect){0};
    ranking ports = {0}, lengths = {0};
    pg_rect list = pg_take_right(frame, &rect, side);
    draw_map(frame, rect, &ports);
    draw_list(frame, list, &ports, true);
    if (!tall)
        return;
    list = pg_take_right(frame, &below, side);
    draw_lengths(frame, below, &lengths);
    draw_list(frame, list, &lengths, false);
}
