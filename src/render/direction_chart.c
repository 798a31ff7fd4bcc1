/* The mirrored chart: what comes in above a line, what goes out below it, both on one scale. */
#include "direction_panels.h"

#define LEAST_SIDE 0.4f    /* of the other one, so that neither is a sliver */
#define NEAR_CAPACITY 0.2f /* from this share on, the scale reaches the capacity */

const pg_band pg_legend_bands[PG_BANDS] = {PG_BAND_IN, PG_BAND_OUT, PG_BAND_LOCAL, PG_BAND_TRANSIT,
                                           PG_BAND_OTHER};

pg_band pg_band_of(pg_direction direction) {
    static const pg_band bands[PG_DIRECTIONS] = {[PG_DIRECTION_IN] = PG_BAND_IN,
                                                 [PG_DIRECTION_OUT] = PG_BAND_OUT,
                                                 [PG_DIRECTION_LOCAL] = PG_BAND_LOCAL,
                                                 [PG_DIRECTION_TRANSIT] = PG_BAND_TRANSIT,
                                                 [PG_DIRECTION_NONE] = PG_BAND_OTHER};
    return bands[direction];
}

const char *pg_band_name(const pg_frame *frame, pg_band band) {
    static const char *const names[PG_BANDS] = {"in", "local", "transit", "other", "out"};
    const uint64_t packets = band == PG_BAND_OTHER ? pg_read_band(frame, band).total.packets : 0;
    return packets == 0                                                     ? names[band]
           : packets == frame->summary.network[PG_NETWORK_ARP].packets      ? "ARP"
           : packets == frame->summary.transport[PG_TRANSPORT_NONE].packets ? "not IP"
                                                                            : names[band];
}

pg_color pg_band_color(const pg_frame *frame, pg_band band) {
    const pg_color *series = frame->palette->series;
    const pg_color colors[PG_BANDS] = {series[3], series[6], pg_mix(series[2], series[6], 0.35f),
                                       pg_mix(series[4], series[6], 0.35f), series[5]};
    return colors[band];
}

static float stack_at(const pg_band_series *series, pg_band first, pg_band end, uint32_t step) {
    float sum = 0;
    for (pg_band band = first; band < end; band++)
        sum += series->values[band][step];
    return sum;
}

static float stack_peak(const pg_band_series *series, pg_band first, pg_band end) {
    float peak = 0;
    for (uint32_t step = 0; step < series->span.count; step++)
        peak = fmaxf(peak, stack_at(series, first, end, step));
    return peak;
}

float pg_band_total(const pg_band_series *series, uint32_t step) {
    return stack_at(series, 0, PG_BANDS, step);
}

float pg_band_peak(const pg_band_series *series, pg_band band) {
    return stack_peak(series, band, band + 1);
}

static float scale_end(float peak, float capacity, bool near) {
    peak = fmaxf(peak, 10);
    const float tenth = pg_round_up(peak) / 10;
    return fmaxf(near ? capacity * 1.08f : 0,
                 near && peak <= capacity * 1.08f ? 0 : tenth * ceilf(peak / tenth));
}

static void draw_dashes(pg_frame *frame, pg_rect plot, float y, pg_color color) {
    const float u = frame->u;
    for (uint32_t dash = 0; (float)dash * 10 * u < plot.w; dash++) {
        const float x = (float)dash * 10 * u;
        pg_draw_list_rect(frame->draw_list, (pg_rect){plot.x + x, y, fminf(5 * u, plot.w - x), u}, color);
    }
}

/* One side's rules, `pixels` to a bit a second from the middle line. */
static void draw_rules(pg_frame *frame, pg_ruler *ruler, pg_rect plot, float middle, float pixels, float end,
                       float step) {
    for (int32_t tick = (int32_t)(end / step + 0.01f); tick > 0; tick--) {
        const float value = step * (float)tick, y = middle + value * pixels;
        if (pg_ruler_label(frame, ruler, y, pg_round_label(value, "bit/s").text))
            pg_draw_list_rect(frame->draw_list, (pg_rect){plot.x, y, plot.w, frame->u * 0.7f},
                              frame->palette->grid);
    }
}

pg_rect pg_draw_direction_chart(pg_frame *frame, pg_rect rect, const pg_band_series *series,
                                pg_capacity capacity) {
    const float u = frame->u, most_in = (float)capacity.in, most_out = (float)capacity.out;
    const float peak_up = stack_peak(series, PG_BAND_IN, PG_BAND_OUT),
                peak_out = pg_band_peak(series, PG_BAND_OUT);
    const bool near = capacity.in && (pg_band_peak(series, PG_BAND_IN) >= most_in * NEAR_CAPACITY ||
                                      peak_out >= most_out * NEAR_CAPACITY);
    const bool mirrored = near || peak_out > 0 || pg_band_peak(series, PG_BAND_IN) > 0;
    const float least_up = scale_end(peak_up, most_in, near),
                least_down = scale_end(peak_out, most_out, near);
    const float down = mirrored ? fmaxf(least_down, least_up * LEAST_SIDE) : 0,
                up = fmaxf(least_up, down * LEAST_SIDE);

    const float width =
        pg_draw_list_measure(frame->draw_list, pg_text_style(frame, PG_TINY, PG_LEFT), "000 Mbit/s");
    pg_ruler ruler = {.strip = pg_inset(pg_cut_left(&rect, width + 2 * u), 0, -6 * u), .vertical = true};
    pg_cut_left(&rect, 6 * u);
    if (rect.w < 1 || rect.h < 1)
        return rect;
    const float pixels = rect.h / (up + down), middle = rect.y + up * pixels;
    /* The capacities come first, lest they be crowded out. */
    if (capacity.in && most_in <= up)
        pg_ruler_label(frame, &ruler, middle - most_in * pixels, pg_round_label(most_in, "bit/s").text);
    if (capacity.out && most_out <= down)
        pg_ruler_label(frame, &ruler, middle + most_out * pixels, pg_round_label(most_out, "bit/s").text);
    pg_ruler_label(frame, &ruler, middle, "0");
    const float step = pg_round_up(fminf(24 * u / pixels, fmaxf(up, down) / 2.5f));
    draw_rules(frame, &ruler, rect, middle, -pixels, up, step);
    if (mirrored)
        draw_rules(frame, &ruler, rect, middle, pixels, down, step);

    pg_color colors[PG_BANDS];
    for (pg_band band = 0; band < PG_BANDS; band++)
        colors[band] = pg_band_color(frame, band);
    pg_plot_stack(frame, (pg_rect){rect.x, rect.y, rect.w, up * pixels}, series->span, up, series->values,
                  colors, PG_BAND_OUT);
    pg_plot_stack(frame, (pg_rect){rect.x, middle, rect.w, down * pixels}, series->span, -down,
                  series->values + PG_BAND_OUT, colors + PG_BAND_OUT, 1);
    pg_draw_list_rect(frame->draw_list, (pg_rect){rect.x, middle - u / 2, rect.w, u},
                      pg_mix(frame->palette->card, frame->palette->faint, 0.5f));
    if (capacity.in && most_in <= up)
        draw_dashes(frame, rect, middle - most_in * pixels, frame->palette->bad);
    if (capacity.out && most_out <= down)
        draw_dashes(frame, rect, middle + most_out * pixels, frame->palette->bad);
    pg_hatch_uncounted(frame, rect, false, series->span);
    return rect;
}

void pg_draw_direction_legend(pg_frame *frame, pg_rect *line, const pg_band_series *series) {
    const pg_style style = pg_text_style(frame, PG_SMALL, PG_LEFT);
    for (const pg_band *band = pg_legend_bands; band < pg_legend_bands + PG_BANDS; band++) {
        if (!(pg_band_peak(series, *band) > 0) ||
            pg_draw_list_measure(frame->draw_list, style, pg_band_name(frame, *band)) + 18 * frame->u >
                line->w)
            continue;
        pg_swatch(frame, line, pg_band_color(frame, *band));
        pg_write_next(frame, line, style, pg_band_name(frame, *band), 10);
    }
    const pg_span span = series->span;
    const pg_label peak = pg_span_is_counted(span) ? pg_rate_label(stack_peak(series, 0, PG_BANDS), "bit/s")
                                                   : (pg_label){"unknown"};
    /* Such a sum is higher than anything that the axis shows. */
    const bool both = pg_band_peak(series, PG_BAND_OUT) > 0 && stack_peak(series, 0, PG_BAND_OUT) > 0;
    if (pg_write_next(frame, line, pg_text_style(frame, PG_SMALL, PG_RIGHT),
                      pg_format("peak %s%s", peak.text, both ? " combined" : "").text, 8) &&
        span.step > PG_SECOND)
        pg_write_next(frame, line, pg_text_style(frame, PG_TINY, PG_RIGHT),
                      pg_format("means of %s,", pg_text_duration(span.step).text).text, 0);
}
