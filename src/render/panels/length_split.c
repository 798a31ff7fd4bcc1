/* The histogram's bars by direction. They share a bar's width, since on a logarithmic scale a stack would
 * give its lowest part nearly all of the height. */
#include "../length_panels.h"

#define LEAST_KNOWN 0.99f /* of all packets; rates fade out key by key, so their sums differ a little */

static float packets_of(const pg_frame *frame, pg_reading reading) {
    return frame->measure == PG_MEASURE_TOTAL ? (float)reading.total.packets : reading.rate.packets;
}

pg_length_split pg_length_split_of(const pg_frame *frame) {
    pg_length_split split = {0};
    if (frame->view->udp_lengths || frame->view->bins != PG_BINS_WIRESHARK)
        return split;
    float known = 0;
    bool varied = false; /* a colour would tell nothing of traffic that is all local, or all in transit */
    for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++) {
        const pg_band band = pg_band_of(direction);
        for (uint32_t range = 0; range < PG_LENGTH_RANGES; range++) {
            pg_read_keys(frame, pg_key_length_direction(range, direction), 1, &split.readings[range][band]);
            pg_read_keys(frame, pg_key_length_direction(range, direction), 1, &split.sums[band]);
        }
        known += packets_of(frame, split.sums[band]);
        varied |= (band == PG_BAND_IN || band == PG_BAND_OUT) && split.sums[band].total.packets;
    }
    varied |= split.sums[PG_BAND_LOCAL].total.packets && split.sums[PG_BAND_TRANSIT].total.packets;
    split.shown =
        varied && known >= LEAST_KNOWN * packets_of(frame, (pg_reading){frame->rate, frame->summary.all});
    return split;
}

/* The part of a range that is split, of all that its bar holds. */
static float known_share(const pg_frame *frame, const pg_length_split *split, uint32_t range) {
    const pg_key_range keys =
        pg_length_keys(frame, pg_length_range_start(range), pg_length_range_start(range + 1) - 1);
    pg_reading all = {0};
    pg_read_keys(frame, keys.first, keys.count, &all);
    float known = 0;
    for (pg_band band = 0; band < PG_BANDS; band++)
        known += packets_of(frame, split->readings[range][band]);
    return known > 0 ? known / fmaxf(packets_of(frame, all), known) : 0;
}

void pg_draw_split_bar(pg_frame *frame, pg_rect rect, uint32_t index, const pg_length_split *split,
                       uint32_t range) {
    if (!split->shown || known_share(frame, split, range) < LEAST_KNOWN) {
        pg_draw_list_bar(frame->draw_list, rect, index, 0);
        return;
    }
    float whole = 0, sum = 0, left = rect.x;
    for (uint32_t at = 0; at < PG_BANDS; at++)
        whole += pg_amount(frame, split->readings[range][pg_legend_bands[at]]);
    for (uint32_t at = 0; at < PG_BANDS && whole > 0; at++) {
        sum += pg_amount(frame, split->readings[range][pg_legend_bands[at]]);
        const float right = rect.x + rintf(rect.w * sum / whole);
        if (right > left)
            pg_draw_list_bar(frame->draw_list, (pg_rect){left, rect.y, right - left, rect.h}, index,
                             pg_band_color(frame, pg_legend_bands[at]));
        left = right;
    }
}

void pg_draw_split_legend(pg_frame *frame, pg_rect *line, const pg_length_split *split) {
    const pg_style style = pg_text_style(frame, PG_BODY, PG_LEFT);
    pg_label names[PG_BANDS];
    float width = 0;
    for (uint32_t at = 0; at < PG_BANDS; at++) {
        names[at] = pg_format("%s", split->sums[pg_legend_bands[at]].total.packets
                                        ? pg_band_name(frame, pg_legend_bands[at])
                                        : "");
        width += *names[at].text
                     ? pg_draw_list_measure(frame->draw_list, style, names[at].text) + 28 * frame->u
                     : 0;
    }
    pg_rect room = pg_cut_right(line, width);
    pg_cut_right(line, 10 * frame->u);
    pg_write_next(frame, line, pg_text_style(frame, PG_SMALL, PG_RIGHT), "width by direction", 0);
    for (uint32_t at = 0; at < PG_BANDS; at++) {
        if (!*names[at].text)
            continue;
        pg_swatch(frame, &room, pg_band_color(frame, pg_legend_bands[at]));
        if (!pg_write_next(frame, &room, style, names[at].text, 12))
            return;
    }
}
