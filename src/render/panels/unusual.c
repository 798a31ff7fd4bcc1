/* The unusual view: how far each port's and each length's packet rate is from its normal. */
#include <stdlib.h>

#include "../search_alert_panels.h"
#include "portglow/packet/services.h"

#define WIDEST 6.0f         /* doublings from normal to either end of the scale */
#define ORDINARY 1.0f       /* doublings within which nothing is coloured or listed */
#define IDLE 0.25f          /* packets a second, below which a ratio would mean little */
#define BUSY_CLIENT 1000.0f /* packets a second */

enum {
    STRIDE = 1024 /* ports summed at a time, so that the sums stay in the cache */
};
enum { MOST_LISTED = 32, BIN = 16, BINS = PG_JUMBO / BIN + 1 /* the last has all that are longer */ };

typedef struct deviation {
    uint32_t index; /* a port or a bin */
    float rate, normal, doublings;
} deviation;

typedef struct ranking {
    deviation list[MOST_LISTED];
    uint32_t count;
} ranking;

static inline float rate_of(const pg_frame *frame, uint32_t key) {
    const pg_ewma ewma = frame->ewmas[key];
    return ewma.rate.packets > 0 ? pg_ewma_at(ewma, frame->time).packets : 0;
}

static inline bool makes_list(const ranking *ranks, deviation odd) {
    if (ranks->count == MOST_LISTED && fabsf(odd.doublings) <= fabsf(ranks->list[MOST_LISTED - 1].doublings))
        return false;
    /* A few packets more or fewer are chance, whatever their ratio. */
    return fabsf(odd.doublings) >= ORDINARY && fabsf(odd.rate - odd.normal) >= 2 + 2 * sqrtf(odd.normal);
}

/* Takes one that makes the list. */
static void rank(ranking *ranks, deviation odd) {
    uint32_t at = ranks->count < MOST_LISTED ? ranks->count++ : MOST_LISTED - 1;
    for (; at > 0 && fabsf(ranks->list[at - 1].doublings) < fabsf(odd.doublings); at--)
        ranks->list[at] = ranks->list[at - 1];
    ranks->list[at] = odd;
}

/* Ordinary traffic has the level that is grey on the diverging colour maps. */
static float level_of(float doublings) {
    const float place = (fabsf(doublings) - ORDINARY) / (WIDEST - ORDINARY);
    return place < 0 ? PG_AFTERGLOW
                     : copysignf(PG_LEAST_LEVEL + (1 - PG_LEAST_LEVEL) * PG_MIN(place, 1.0f), doublings);
}

static pg_color color_of(const pg_frame *frame, float doublings) {
    return pg_ramp_color(frame->palette, doublings < 0 ? PG_RAMP_BELOW : PG_RAMP_ABOVE,
                         fabsf(level_of(doublings)));
}

static pg_label ratio_label(const deviation *odd) {
    if (odd->normal < IDLE || odd->rate < IDLE)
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
    for (int32_t part = 0; part < 2 * (int32_t)WIDEST; part++) {
        const float from = (float)part - WIDEST, width = strip.w / (2 * WIDEST);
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

/* A client takes a new port for each conversation, so that its start and its end are no news. */
static bool is_notable(const pg_frame *frame, const deviation *odd) {
    if (fmaxf(odd->rate, odd->normal) >= BUSY_CLIENT || pg_service_among(frame->view->transports, odd->index))
        return true;
    return odd->index < PG_CLIENT_PORTS &&
           (odd->doublings > 0 || !pg_signals_of(frame)->alarms.status.learning);
}

/* Adds up STRIDE ports from `first`, over the transports and sides shown. */
static void sum_ports(const pg_frame *frame, uint32_t first, float *restrict rates, float *restrict normals) {
    const pg_view *view = frame->view;
    const float *learned = pg_signals_of(frame)->normals;
    pg_key_range ranges[PG_MOST_TARGET_RANGES];
    const uint32_t count = pg_pick_keys(
        (pg_pick){.kind = PG_PICK_PORTS, .sides = view->sides, .transports = view->transports}, ranges);
    for (const pg_key_range *range = ranges; range < ranges + count; range++) {
        const uint32_t key = range->first + first;
        const float *more = learned + key;
        for (uint32_t at = 0; at < STRIDE; at++)
            normals[at] += more[at];
        if (frame->summary.transport[pg_key_transport(key)].packets)
            for (uint32_t at = 0; at < STRIDE; at++)
                rates[at] += rate_of(frame, key + at);
    }
}

static void judge_ports(const pg_frame *frame, float *levels, ranking *ranks) {
    for (uint32_t first = 0; first < PG_PORTS; first += STRIDE) {
        float rates[STRIDE] = {0}, normals[STRIDE] = {0};
        sum_ports(frame, first, rates, normals);
        for (uint32_t at = 0; at < STRIDE; at++) {
            deviation odd = {first + at, rates[at], normals[at], 0};
            if (fabsf(odd.rate - odd.normal) >= IDLE)
                odd.doublings = pg_unusual(odd.rate, odd.normal);
            const bool shown = odd.rate >= PG_FAINTEST_PPS || odd.doublings <= -ORDINARY;
            levels[odd.index] = shown ? level_of(odd.doublings) : 0;
            if (makes_list(ranks, odd) && is_notable(frame, &odd))
                rank(ranks, odd);
        }
    }
}

static bool sweep_is_open(const pg_frame *frame) {
    const pg_alarms *alarms = &pg_signals_of(frame)->alarms;
    for (const pg_alert *alert = alarms->list; alert < alarms->list + alarms->count; alert++)
        if (alert->kind == PG_ALERT_SWEEP && alert->open)
            return true;
    return false;
}

/* Takes a line off the bottom of `*body` while the watch is learning. */
static void draw_learning(pg_frame *frame, pg_rect *body) {
    const pg_detector_status *status = &pg_signals_of(frame)->alarms.status;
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
    float *levels = pg_realloc(NULL, PG_PORTS, sizeof *levels);
    judge_ports(frame, levels, ranks);
    pg_spot spots[MOST_LISTED];
    for (uint32_t at = 0; at < ranks->count; at++) {
        const deviation *odd = &ranks->list[at];
        spots[at] = (pg_spot){.port = odd->index,
                              .color = color_of(frame, odd->doublings),
                              .strength = fminf(fabsf(odd->doublings) / (2 * WIDEST), 1),
                              .name = pg_format("· %s", ratio_label(odd).text)};
    }
    pg_card card = pg_card_draw(
        frame, rect,
        pg_format("%s ports against normal", pg_selection_label(view->transports, view->sides).text).text,
        NULL);
    if (card.heading.w < 280 * frame->u)
        card.heading = pg_cut_top(&card.body, 26 * frame->u);
    draw_legend(frame, &card.heading);
    draw_learning(frame, &card.body);
    pg_draw_map(frame, pg_inset(card.body, 0, 3 * frame->u),
                &(pg_map_desc){.side = view->sides,
                               .levels = levels,
                               .ramp = PG_RAMP_ABOVE,
                               .spots = spots,
                               .spot_count = PG_MIN(ranks->count, 12u)});
    free(levels);
}

static pg_pick bin_target(const pg_frame *frame, uint32_t bin) {
    const bool udp = frame->view->udp_lengths;
    return (pg_pick){.kind = udp ? PG_PICK_UDP_LENGTHS : PG_PICK_FRAME_LENGTHS,
                     .first = bin * BIN,
                     .last = bin + 1 < BINS ? (bin + 1) * BIN - 1 : (uint32_t)PG_LONGEST_FRAME - udp};
}

static deviation judge_bin(const pg_frame *frame, uint32_t bin) {
    const pg_pick target = bin_target(frame, bin);
    const float *normals = pg_signals_of(frame)->normals;
    deviation odd = {.index = bin};
    pg_key_range all;
    pg_pick_keys(target, &all);
    for (uint32_t key = all.first; key < all.first + all.count; key++)
        odd.normal += normals[key];
    const pg_key_range seen = pg_length_keys(frame, target.first, target.last);
    for (uint32_t key = seen.first; key < seen.first + seen.count; key++)
        odd.rate += rate_of(frame, key);
    odd.doublings = pg_unusual(odd.rate, odd.normal);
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
        const deviation odd = judge_bin(frame, bin);
        if (makes_list(ranks, odd))
            rank(ranks, odd);
        const float height = plot.h / 2 * fminf(fabsf(odd.doublings) / WIDEST, 1);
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
        pg_say_empty(frame, card.body, "none is far from normal");
        return;
    }
    pg_table table = pg_table_begin(frame, card.body, columns, PG_COUNT(columns),
                                    (uint32_t)(card.body.h / (24 * frame->u)));
    for (const deviation *odd = ranks->list; odd < ranks->list + ranks->count && pg_table_next(&table);
         odd++) {
        const pg_pick target = !ports ? bin_target(frame, odd->index)
                                      : (pg_pick){.kind = PG_PICK_PORTS,
                                                  .first = odd->index,
                                                  .last = odd->index,
                                                  .sides = view->sides,
                                                  .transports = view->transports};
        const char *service = ports ? pg_service_among(view->transports, odd->index) : NULL;
        const pg_label name = ports                    ? pg_format("%u", odd->index)
                              : odd->index + 1 == BINS ? pg_format("≥%u", target.first)
                                                       : pg_format("%u–%u", target.first, target.last);
        pg_rect line = table.cells[0];
        pg_cursor_row(frame, table.row, target);
        pg_row_bar(frame, table.row, fabsf(odd->doublings) / WIDEST,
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

static void draw_panels(pg_frame *frame, pg_rect rect) {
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

/* Both sides are shown while an open alert's port is on the one that is not. */
void pg_draw_unusual(pg_frame *frame, pg_rect rect) {
    const pg_alarms *alarms = &pg_signals_of(frame)->alarms;
    const pg_view *chosen = frame->view;
    pg_view shown = *chosen;
    for (const pg_alert *alert = alarms->list; alert < alarms->list + alarms->count; alert++)
        if (alert->open && !alert->muted && alert->has_port && chosen->sides != pg_sides_of(alert->side))
            shown.sides = PG_SHOW_BOTH;
    frame->view = &shown;
    draw_panels(frame, rect);
    frame->view = chosen;
}
