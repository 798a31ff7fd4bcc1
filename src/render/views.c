/* The table of views, and how each arranges its panels. Small windows and large fonts drop the lesser ones.
 */
#include "address_panels.h"
#include "direction_panels.h"
#include "host_panels.h"
#include "length_panels.h"
#include "search_alert_panels.h"

static bool is_wide(const pg_frame *frame, pg_rect rect) {
    return rect.w >= 800 * frame->u;
}

static bool is_tall(const pg_frame *frame, pg_rect rect) {
    return rect.h >= 440 * frame->u;
}

static void draw_headline(pg_frame *frame, pg_rect *column, const pg_band_series *directions) {
    if (pg_has_directions(frame))
        pg_draw_direction_headline(frame, column, directions);
    else
        pg_draw_rates(frame, pg_take_top(frame, column, 88 * frame->u));
}

/* Traffic that is all local has one direction, and its transports say more. */
static void draw_recent_traffic(pg_frame *frame, pg_rect rect, const pg_band_series *directions) {
    if (pg_traffic_is_sparse(frame, directions))
        pg_draw_sparse_traffic(frame, rect);
    else if (pg_has_directions(frame) || pg_direction_total(frame->totals, PG_DIRECTION_TRANSIT).packets)
        pg_draw_recent_directions(frame, rect, directions);
    else
        pg_draw_traffic(frame, rect);
}

static void draw_upright_overview(pg_frame *frame, pg_rect rect, const pg_band_series *directions) {
    draw_headline(frame, &rect, directions);
    pg_rect below = pg_take_bottom(frame, &rect, rect.h * 0.4f);
    pg_draw_marked_ports(frame, rect);
    pg_draw_top_ports(frame, pg_take_column(frame, &below, 2));
    draw_recent_traffic(frame, below, directions);
}

static void draw_overview(pg_frame *frame, pg_rect rect) {
    const bool tall = rect.h >= 400 * frame->u;
    pg_band_series directions;
    pg_read_recent_directions(frame, &directions);
    if (pg_shows_capture_summary(frame))
        pg_draw_capture_summary(frame, &rect, &directions);
    if (pg_frame_is_upright(frame)) {
        draw_upright_overview(frame, rect, &directions);
        return;
    }
    const float u = frame->u;
    const bool roomy = is_tall(frame, rect); /* or else the top list needs all of its column */
    pg_rect side = pg_take_right(frame, &rect, is_wide(frame, rect) ? 372 * u : rect.w * 0.4f);
    pg_rect below =
        tall ? pg_take_bottom(frame, &rect, PG_CLAMP(rect.h * 0.28f, 146 * u, 280 * u)) : (pg_rect){0};
    pg_draw_marked_ports(frame, rect);
    draw_headline(frame, &side, &directions);
    const pg_rect mix = roomy ? pg_take_bottom(frame, &side, below.h) : (pg_rect){0};
    pg_draw_top_ports(frame, side);
    if (!tall)
        return;
    const pg_rect beside = below.w >= 640 * u ? pg_take_right(frame, &below, below.w * 0.35f) : (pg_rect){0};
    if (roomy || beside.w > 0)
        pg_draw_mix(frame, roomy ? mix : beside);
    if (roomy && beside.w > 0) {
        const pg_length_figures figures = pg_length_figures_of(frame);
        pg_draw_histogram(frame, beside, &figures, false);
    }
    draw_recent_traffic(frame, below, &directions);
}

static void draw_lengths(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_length_figures figures = pg_length_figures_of(frame);
    pg_rect side = is_wide(frame, rect) ? pg_take_right(frame, &rect, 280 * u) : (pg_rect){0};
    const pg_rect below = rect.h >= 270 * u
                              ? pg_take_bottom(frame, &rect, fminf(rect.h * 0.6f, rect.h - 150 * u))
                              : (pg_rect){0};
    if (side.w > 0) {
        const pg_rect top = pg_take_top(frame, &side, fmaxf(below.h > 0 ? rect.h : 0, 180 * u));
        pg_draw_length_figures(frame, top, &figures);
        if (side.h >= 80 * u)
            pg_draw_common_lengths(frame, side, &figures);
    }
    const pg_length_axis axis = pg_draw_histogram(frame, rect, &figures, true);
    if (below.h > 0)
        pg_draw_length_waterfall(frame, below, axis, &figures);
}

static void draw_protocols(pg_frame *frame, pg_rect rect) {
    if (rect.h >= 300 * frame->u)
        pg_draw_breakdowns(frame, &rect, rect.h * 0.56f);
    pg_draw_service_chart(frame, rect);
}

static const struct {
    void (*draw)(pg_frame *frame, pg_rect rect);
    pg_chart chart;
} views[PG_VIEWS] = {
    [PG_VIEW_OVERVIEW] = {draw_overview, PG_CHART_MAP},
    [PG_VIEW_PORTS] = {pg_draw_marked_ports, PG_CHART_MAP},
    [PG_VIEW_LENGTHS] = {draw_lengths, PG_CHART_LENGTHS},
    [PG_VIEW_WATERFALL] = {pg_draw_waterfall, PG_CHART_WATERFALL},
    [PG_VIEW_PROTOCOLS] = {draw_protocols, PG_CHART_NONE},
    [PG_VIEW_HOSTS] = {pg_draw_hosts, PG_CHART_NONE},
    [PG_VIEW_MATCHES] = {pg_draw_matches, PG_CHART_NONE},
    [PG_VIEW_UNUSUAL] = {pg_draw_unusual, PG_CHART_MAP},
    [PG_VIEW_ALERTS] = {pg_draw_alerts, PG_CHART_NONE},
    [PG_VIEW_LINKS] = {pg_draw_links, PG_CHART_NONE},
    [PG_VIEW_ADDRESSES] = {pg_draw_addresses, PG_CHART_NETWORKS},
};

/* Bottom to top. */
static void (*const overlays[])(pg_frame *frame) = {
    pg_draw_hover,
    pg_draw_help,
    pg_draw_messages,
};

pg_chart pg_chart_of(pg_view_id view) {
    return views[view].chart;
}

pg_rect pg_page_of(const pg_frame *frame, pg_rect window) {
    return pg_inset(window, rintf(10 * frame->u), 0);
}

void pg_draw_view(pg_frame *frame) {
    const float u = frame->u;
    pg_rect rect = pg_page_of(frame, frame->draw_list->bounds);
    pg_draw_footer(frame, pg_cut_bottom(&rect, 30 * u));
    const pg_rect timeline = pg_cut_bottom(&rect, 36 * u);
    pg_cut_bottom(&rect, 6 * u);
    pg_draw_caption(frame, &rect);
    pg_draw_header_rows(frame, &rect);
    pg_draw_timing(frame, &rect);
    frame->stage = rect;
    (frame->view->inspection.open ? pg_draw_inspector : views[frame->view->id].draw)(frame, rect);
    pg_draw_empty_state(frame);
    pg_dim_stale_picture(frame);
    pg_draw_timeline(frame, timeline);
    for (size_t at = 0; at < PG_COUNT(overlays); at++)
        overlays[at](frame);
}
