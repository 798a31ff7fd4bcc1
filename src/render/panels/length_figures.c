/* Lengths in numbers: the mean, percentiles, and Wireshark's ranges. */
#include "../panels.h"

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
    const uint32_t count = PG_MIN((uint32_t)PG_COUNT(items), (uint32_t)(rect.w / (125 * frame->u)));
    for (uint32_t at = 0; at < count; at++) {
        pg_rect place = pg_take_column(frame, &rect, count - at);
        pg_write(frame, pg_cut_top(&place, 18 * frame->u), PG_SMALL, PG_LEFT, items[at].name);
        pg_write(frame, place, PG_LARGE, PG_LEFT, figures->known ? items[at].value.text : "–");
    }
}

void pg_draw_length_ranges(pg_frame *frame, pg_rect rect) {
    static const pg_column columns[] = {
        {"bytes", PG_FREE(80), PG_LEFT, 0}, {"", 100, PG_RIGHT, 0}, {"share", 62, PG_RIGHT, 0}};
    const uint32_t count = pg_bin_count(PG_BINS_WIRESHARK);
    const pg_rect body = pg_card_draw(frame, rect, "Ranges", pg_amount_name(frame)).body;
    float amounts[16], all = 0;
    for (uint32_t bin = 0; bin < count; bin++) {
        const pg_pick range = pg_bin_pick(frame->view, PG_BINS_WIRESHARK, bin);
        const pg_key_range keys = pg_length_keys(frame, range.first, range.last);
        pg_reading reading = {0};
        pg_read_keys(frame, keys.first, keys.count, &reading);
        all += amounts[bin] = pg_amount(frame, reading);
    }
    pg_table table = pg_table_begin(frame, body, columns, PG_COUNT(columns), count);
    const float spare = floorf(table.rest.h / (float)count) - table.row_height;
    for (uint32_t bin = 0; bin < count && pg_table_next(&table); bin++) {
        const pg_pick range = pg_bin_pick(frame->view, PG_BINS_WIRESHARK, bin);
        const pg_rect meter = pg_cut_top(&table.rest, fminf(spare, 26 * frame->u));
        const float share = amounts[bin] >= 0.005f ? amounts[bin] / all : 0;
        pg_cursor_row(frame, (pg_rect){table.row.x, table.row.y, table.row.w, table.row.h + meter.h * 0.7f},
                      range);
        pg_table_write(frame, &table, 0, share > 0 ? PG_STRONG : PG_MUTED,
                       (bin + 1 < count ? pg_format("%u–%u", range.first, range.last)
                                        : pg_format("%u and up", range.first))
                           .text);
        pg_table_write(frame, &table, 1, share > 0 ? PG_BODY : PG_MUTED,
                       pg_amount_label(frame, amounts[bin]).text);
        pg_table_write(frame, &table, 2, share > 0 ? PG_BODY : PG_MUTED, pg_share_label(share).text);
        if (meter.h >= 7 * frame->u)
            pg_meter(frame, (pg_rect){meter.x, meter.y, meter.w, 6 * frame->u}, share,
                     frame->palette->accent);
    }
}
