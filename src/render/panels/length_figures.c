/* Lengths in numbers: the mean, percentiles, and the commonest. */
#include "../length_panels.h"
#include "portglow/base/top.h"

pg_key_range pg_length_keys(const pg_frame *frame, uint32_t first, uint32_t last) {
    const bool udp = frame->view->udp_lengths;
    const uint32_t end = PG_MIN(last + 1, frame->model->length_limits[udp]);
    first = PG_MIN(first, end);
    return (pg_key_range){(udp ? PG_KEY_UDP_LENGTHS : PG_KEY_FRAME_LENGTHS) + first, end - first};
}

static double weight_of(const pg_frame *frame, uint32_t key) {
    if (frame->measure == PG_MEASURE_TOTAL || !frame->totals[key].packets)
        return (double)frame->totals[key].packets;
    const float rate = pg_ewma_at(frame->ewmas[key], frame->model->rate_time).packets;
    return rate < 1e-3f ? 0 : rate;
}

static bool is_commoner(const void *one, const void *other) {
    return ((const pg_common_length *)one)->amount > ((const pg_common_length *)other)->amount;
}

static void offer_length(const pg_frame *frame, pg_length_figures *figures, uint32_t key, uint32_t length) {
    const void *cell =
        frame->measure == PG_MEASURE_TOTAL ? (const void *)&frame->totals[key] : &frame->ewmas[key];
    const pg_common_length offered = {length, pg_heat_amount(&frame->request.job, cell)};
    figures->amount += offered.amount;
    pg_top_insert(figures->common, &figures->common_count, PG_COMMON_LENGTHS, &offered, sizeof offered,
                  is_commoner);
}

pg_length_figures pg_length_figures_of(const pg_frame *frame) {
    const pg_key_range keys = pg_length_keys(frame, 0, PG_LONGEST_FRAME);
    pg_length_figures figures = {0};
    double packets = 0, bytes = 0, below = 0;
    for (uint32_t length = 0; length < keys.count; length++) {
        const double weight = weight_of(frame, keys.first + length);
        if (weight == 0)
            continue;
        const pg_counter total = frame->totals[keys.first + length];
        figures.least = packets > 0 ? figures.least : length;
        figures.most = length;
        packets += weight;
        if (frame->view->id == PG_VIEW_LENGTHS)
            offer_length(frame, &figures, keys.first + length, length);
        bytes += weight * (length < PG_LONGEST_FRAME ? length : (double)total.bytes / (double)total.packets);
    }
    figures.known = packets > 0;
    figures.mean = figures.known ? (float)(bytes / packets) : 0;
    for (uint32_t length = figures.least; length <= figures.most && below < packets * 0.99; length++) {
        figures.median = below < packets * 0.5 ? length : figures.median;
        figures.p90 = below < packets * 0.9 ? length : figures.p90;
        figures.p99 = length;
        below += weight_of(frame, keys.first + length);
    }
    return figures;
}

static pg_label length_label(uint32_t length) {
    return pg_format("%s%s B", length == PG_LONGEST_FRAME ? "≥" : "", pg_text_count(length).text);
}

void pg_draw_length_figures(pg_frame *frame, pg_rect rect, const pg_length_figures *figures) {
    const struct {
        const char *name;
        pg_label value;
    } items[] = {{"Mean", pg_format("%s B", pg_text_count((uint64_t)llrintf(figures->mean)).text)},
                 {"Median", length_label(figures->median)},
                 {"90th percentile", length_label(figures->p90)},
                 {"99th percentile", length_label(figures->p99)},
                 {"Shortest", length_label(figures->least)},
                 {"Longest", length_label(figures->most)}};
    const uint32_t rows = PG_COUNT(items) / 2;
    pg_rect body = pg_card_draw(frame, rect, NULL, NULL).body, row = {0};
    for (uint32_t at = 0; at < PG_COUNT(items); at++) {
        if (at % 2 == 0)
            row = pg_take_row(frame, &body, rows - at / 2);
        pg_rect place = pg_take_column(frame, &row, 2 - at % 2);
        pg_write(frame, pg_cut_top(&place, 18 * frame->u), PG_SMALL, PG_LEFT, items[at].name);
        pg_write(frame, pg_cut_top(&place, 28 * frame->u), PG_LARGE, PG_LEFT,
                 figures->known ? items[at].value.text : "–");
    }
}

void pg_draw_common_lengths(pg_frame *frame, pg_rect rect, const pg_length_figures *figures) {
    static const pg_column columns[] = {
        {"length", PG_FREE(80), PG_LEFT, 0}, {"", 90, PG_RIGHT, 0}, {"share", 56, PG_RIGHT, 0}};
    const pg_rect body = pg_card_draw(frame, rect, "Top lengths", pg_amount_name(frame)).body;
    pg_table table = pg_table_begin(frame, body, columns, PG_COUNT(columns), 10);
    for (const pg_common_length *each = figures->common;
         each < figures->common + figures->common_count && pg_table_next(&table); each++) {
        const float share = each->amount / figures->amount;
        pg_cursor_row(frame, table.row,
                      pg_length_pick(frame->view, (pg_length_range){each->length, each->length}));
        pg_table_write(frame, &table, 0, PG_STRONG, length_label(each->length).text);
        pg_table_write(frame, &table, 1, PG_BODY, pg_amount_label(frame, each->amount).text);
        pg_table_write(frame, &table, 2, PG_BODY, pg_share_label(share).text);
        pg_row_bar(frame, table.row, share, frame->palette->accent);
    }
}
