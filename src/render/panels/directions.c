/* Whether the uplink is full, and which way: the overview's headline, and its chart of the recent past. */
#include "../direction_panels.h"

#define LOAD_LINE 20.0f /* the least room for a load's figure under its bar */

pg_reading pg_read_link(const pg_frame *frame, uint32_t link, pg_direction direction) {
    pg_reading reading = {0};
    pg_read_keys(frame, pg_key_link(link, direction), 1, &reading);
    return reading;
}

pg_reading pg_read_band(const pg_frame *frame, pg_band band) {
    pg_reading reading = {0};
    for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++)
        for (uint32_t link = 0; link < PG_MOST_LINKS && pg_band_of(direction) == band; link++)
            if (frame->totals[pg_key_link(link, direction)].packets)
                pg_read_keys(frame, pg_key_link(link, direction), 1, &reading);
    if (band != PG_BAND_OTHER)
        return reading;
    /* Saved totals may be from before there were directions. */
    reading.total = frame->summary.all;
    for (pg_direction direction = 0; direction < PG_DIRECTION_NONE; direction++) {
        const pg_counter known = pg_direction_total(frame->totals, direction);
        reading.total.packets -= PG_MIN(reading.total.packets, known.packets);
        reading.total.bytes -= PG_MIN(reading.total.bytes, known.bytes);
    }
    return reading;
}

/* A file's readers know of links that play has not come to. */
bool pg_link_is_shown(const pg_frame *frame, uint32_t link) {
    const pg_link_status *status = &frame->data->links.links[link];
    return status->live || status->drops.count || pg_link_total(frame->totals, link).packets;
}

pg_label pg_bits_label(const pg_frame *frame, pg_reading reading) {
    return frame->measure == PG_MEASURE_TOTAL ? pg_text_si((double)reading.total.bytes, "B")
                                              : pg_rate_label(reading.rate.bytes * 8, "bit/s");
}

pg_color pg_load_color(const pg_frame *frame, float share, pg_color usual) {
    return share >= PG_FULL ? frame->palette->bad : share >= PG_BUSY ? frame->palette->warning : usual;
}

static pg_label load_label(float share) {
    return share > 0.0001f && share < 0.005f ? pg_format("<1%%")
                                             : pg_format("%.0f%%", fmin(share * 100, 9999));
}

static void draw_load(pg_frame *frame, pg_rect rect, const pg_direction_figure *figure, float share) {
    const float u = frame->u;
    const pg_color color = pg_load_color(frame, share, pg_band_color(frame, figure->band));
    pg_rect bar = pg_cut_top(&rect, 10 * u);
    pg_draw_list_round(frame->draw_list, bar, 3 * u, frame->palette->grid);
    if (share > 0)
        pg_draw_list_round(frame->draw_list, pg_cut_left(&bar, fmaxf(bar.w * share, 3 * u)), 3 * u, color);
    if (rect.h < LOAD_LINE * u)
        return;
    pg_rect line = pg_cut_top(&rect, 28 * u);
    const pg_style large = pg_text_style(frame, PG_LARGE, PG_LEFT),
                   small = pg_text_style(frame, PG_SMALL, PG_LEFT);
    pg_write_next(frame, &line, pg_tinted(large, pg_load_color(frame, share, large.color)),
                  load_label(share).text, 6);
    line.y += (large.size - small.size) * 0.365f; /* on the same baseline */
    const pg_label capacity = pg_round_label((double)figure->capacity, "bit/s");
    if (!pg_write_next(frame, &line, small,
                       pg_format("of %s%s", capacity.text, figure->load_is_peak ? " at peak" : "").text, 0) &&
        figure->load_is_peak)
        pg_write_next(frame, &line, small, "at peak", 0);
}

void pg_draw_direction_figure(pg_frame *frame, pg_rect rect, const pg_direction_figure *figure) {
    const float u = frame->u;
    const bool loaded = figure->capacity && figure->load >= 0, totals = frame->measure == PG_MEASURE_TOTAL;
    const float share = loaded ? figure->load / (float)figure->capacity : 0;
    const bool full = share >= PG_FULL && !figure->load_is_peak;
    const pg_color color = pg_band_color(frame, figure->band);
    if (full)
        pg_draw_list_round(frame->draw_list, pg_inset(rect, -6 * u, -2 * u), 5 * u,
                           pg_alpha(frame->palette->bad, 0.16f));

    pg_rect line = pg_cut_top(&rect, 22 * u);
    pg_write_next(frame, &line, pg_tinted(pg_text_style(frame, PG_LARGE, PG_LEFT), color),
                  figure->band == PG_BAND_IN ? "In" : "Out", 8);
    if (full)
        pg_write_next(frame, &line, pg_tinted(pg_text_style(frame, PG_LARGE, PG_RIGHT), frame->palette->bad),
                      "FULL", 8);
    if (loaded && rect.h < (46 + 10 + LOAD_LINE) * u)
        pg_write_next(frame, &line, pg_text_style(frame, PG_STRONG, PG_RIGHT),
                      pg_format("%s%s", figure->load_is_peak ? "peak " : "", load_label(share).text).text, 4);
    if (line.w > 30 * u)
        pg_write(frame, line, PG_SMALL, PG_LEFT, totals ? "total" : figure->link ? figure->link : "");
    pg_draw_large_figure(frame, pg_cut_top(&rect, 46 * u), pg_bits_label(frame, figure->reading),
                         full ? frame->palette->bad : frame->palette->text);
    if (loaded)
        draw_load(frame, rect, figure, share);
    else if (rect.h >= 16 * u)
        pg_write(frame, pg_cut_top(&rect, 18 * u), PG_SMALL, PG_LEFT,
                 totals ? pg_plural(figure->reading.total.packets, "packet").text
                        : pg_rate_label(figure->reading.rate.packets, "pps").text);
}

void pg_draw_transit_hint(pg_frame *frame, pg_rect *rect, float transit, float all) {
    const pg_style style = pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->warning);
    static const char *const hints[] = {
        "Much is transit, with neither end local. Name your networks with --local CIDR",
        "Much is transit: name your networks with --local", "Transit? Set --local"};
    for (size_t at = 0; at < PG_COUNT(hints) && pg_transit_is_much(transit, all); at++)
        if (pg_draw_list_measure(frame->draw_list, style, hints[at]) <= rect->w) {
            pg_draw_list_text(frame->draw_list, pg_cut_bottom(rect, 17 * frame->u), style, hints[at]);
            return;
        }
}

/* What is left of all the bytes has no IP addresses, or was counted before there were directions. */
void pg_read_recent_directions(const pg_frame *frame, pg_band_series *series) {
    const pg_span span = pg_span_of(frame, PG_TRANSPORT_HISTORY, PG_RECENT_STEPS);
    *series = (pg_band_series){.span = span};
    uint32_t at, end;
    for (pg_span_buckets(frame->model, span, &at, &end); at < end; at++) {
        const pg_bucket_info *info = &frame->model->history[at].info;
        uint64_t bytes[PG_BANDS] = {[PG_BAND_OTHER] = pg_bucket_total(info).bytes};
        for (pg_direction direction = 0; direction < PG_DIRECTION_NONE; direction++) {
            bytes[pg_band_of(direction)] = info->direction_bytes[direction];
            bytes[PG_BAND_OTHER] -= PG_MIN(bytes[PG_BAND_OTHER], info->direction_bytes[direction]);
        }
        uint32_t step, end_step;
        for (pg_span_steps(span, *info, &step, &end_step); step < end_step; step++) {
            const float weight = 8 * pg_span_weight(span, step, *info);
            for (pg_band band = 0; band < PG_BANDS; band++)
                series->values[band][step] += (float)bytes[band] * weight;
        }
    }
}

/* Of the only link that is shown, as the sum of several has no one limit. */
static pg_capacity sole_capacity(const pg_frame *frame) {
    pg_capacity capacity = {0};
    uint32_t count = 0;
    for (uint32_t link = 0; link < frame->data->links.count; link++) {
        const pg_link_status *status = &frame->data->links.links[link];
        /* A link of an earlier run has no part in this one's traffic. */
        if (!pg_link_is_shown(frame, link) || status->repeated ||
            (!status->live && frame->data->status.kind == PG_SOURCE_LIVE))
            continue;
        capacity = status->capacity;
        count++;
    }
    return count == 1 ? capacity : (pg_capacity){0};
}

static pg_direction_figure headline_figure(const pg_frame *frame, pg_direction direction,
                                           const pg_band_series *series) {
    pg_direction_figure figure = {.band = pg_band_of(direction), .load = -1};
    const pg_capacity sole = sole_capacity(frame);
    float fullest = -1;
    for (uint32_t link = 0; link < PG_MOST_LINKS; link++) {
        pg_read_keys(frame, pg_key_link(link, direction), 1, &figure.reading);
        const pg_link_status *status = &frame->data->links.links[link];
        if (link >= frame->data->links.count || !status->capacity.in || !pg_link_is_shown(frame, link))
            continue;
        const uint64_t capacity = direction == PG_DIRECTION_IN ? status->capacity.in : status->capacity.out;
        const float load = pg_read_link(frame, link, direction).rate.bytes * 8;
        if (frame->measure == PG_MEASURE_RATE && load / (float)capacity > fullest) {
            fullest = load / (float)capacity;
            figure.capacity = capacity;
            figure.load = load;
            figure.link = sole.in ? NULL : status->name;
        }
    }
    if (frame->measure == PG_MEASURE_TOTAL && sole.in && frame->model->ended) {
        figure.capacity = direction == PG_DIRECTION_IN ? sole.in : sole.out;
        figure.load = pg_band_peak(series, figure.band);
        figure.load_is_peak = true;
    }
    return figure;
}

bool pg_has_directions(const pg_frame *frame) {
    const uint64_t bytes = pg_direction_total(frame->totals, PG_DIRECTION_IN).bytes +
                           pg_direction_total(frame->totals, PG_DIRECTION_OUT).bytes;
    return bytes > pg_direction_total(frame->totals, PG_DIRECTION_TRANSIT).bytes / 100;
}

static void draw_all_traffic(pg_frame *frame, pg_rect line) {
    const pg_reading all = {frame->rate, frame->summary.all};
    const pg_style style = pg_text_style(frame, PG_STRONG, PG_RIGHT);
    pg_write_next(frame, &line, style, pg_bits_label(frame, all).text, 14);
    pg_write_next(frame, &line, pg_tinted(style, frame->palette->accent),
                  frame->measure == PG_MEASURE_TOTAL ? pg_plural(all.total.packets, "packet").text
                                                     : pg_rate_label(all.rate.packets, "pps").text,
                  8);
    pg_write_next(frame, &line, pg_text_style(frame, PG_SMALL, PG_LEFT), pg_all_traffic_label(frame), 0);
}

/* What all traffic has besides in and out. */
static void draw_other_bands(pg_frame *frame, pg_rect line) {
    char text[3 * sizeof(pg_label)] = "";
    size_t used = 0;
    for (pg_band band = PG_BAND_LOCAL; band <= PG_BAND_OTHER; band++) {
        const pg_reading reading = pg_read_band(frame, band);
        if (reading.total.packets)
            used += (size_t)snprintf(text + used, sizeof text - used, "%s%s %.24s", used ? ", " : "",
                                     pg_band_name(frame, band), pg_bits_label(frame, reading).text);
    }
    pg_write_next(frame, &line, pg_text_style(frame, PG_SMALL, PG_LEFT), "Neither", 8);
    pg_write_fitted(frame, line, pg_text_style(frame, PG_SMALL, PG_RIGHT), text);
}

void pg_draw_direction_headline(pg_frame *frame, pg_rect *column, const pg_band_series *series) {
    const float u = frame->u;
    const pg_direction_figure in = headline_figure(frame, PG_DIRECTION_IN, series),
                              out = headline_figure(frame, PG_DIRECTION_OUT, series);
    const bool has_more = in.reading.total.packets + out.reading.total.packets < frame->summary.all.packets;
    const float more = has_more ? 17 * u : 0, height = (in.capacity ? 150.0f : 130.0f) * u + more;
    pg_rect body = pg_card_draw(frame, pg_take_top(frame, column, height), NULL, NULL).body;
    draw_all_traffic(frame, pg_cut_bottom(&body, 20 * u));
    if (has_more)
        draw_other_bands(frame, pg_cut_bottom(&body, more));
    pg_cut_bottom(&body, 5 * u);
    pg_draw_direction_figure(frame, pg_cut_left(&body, body.w / 2 - 9 * u), &in);
    pg_cut_left(&body, 18 * u);
    pg_draw_direction_figure(frame, body, &out);
}

void pg_draw_recent_directions(pg_frame *frame, pg_rect rect, const pg_band_series *series) {
    const float u = frame->u;
    pg_card card = pg_card_draw(frame, rect, "Traffic", NULL);
    pg_draw_direction_legend(frame, &card.heading, series);
    float transit = 0, all = 0;
    for (uint32_t step = 0; step < series->span.count; step++) {
        transit += series->values[PG_BAND_TRANSIT][step];
        for (pg_band band = 0; band < PG_BANDS; band++)
            all += series->values[band][step];
    }
    pg_draw_transit_hint(frame, &card.body, transit, all);
    const pg_rect strip = pg_cut_bottom(&card.body, 17 * u);
    pg_cut_top(&card.body, 6 * u);
    pg_cut_bottom(&card.body, 3 * u);
    const pg_rect plot = pg_draw_direction_chart(frame, card.body, series, sole_capacity(frame));
    pg_time_axis(frame, (pg_rect){plot.x, strip.y + 2 * u, plot.w, strip.h}, false, series->span);
}
