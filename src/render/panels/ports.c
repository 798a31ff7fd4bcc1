/* The card of the traffic's port maps, with the legend that they share. */
#include "../panels.h"
#include "portglow/packet/services.h"

typedef struct busy {
    const pg_top *tops;
    float amounts[PG_MOST_TOPS]; /* as the map shows them: every chosen transport together */
    uint32_t count;
} busy;

/* Returns the highest amount. */
static float find_busy(const pg_frame *frame, pg_side side, busy *ports) {
    float highest = 0;
    const pg_top_list *tops = &frame->model->tops[pg_sides_of(side)];
    ports->tops = tops->list;
    ports->count = tops->count;
    for (uint32_t at = 0; at < ports->count; at++) {
        const pg_top *top = &ports->tops[at];
        ports->amounts[at] = pg_amount(frame, pg_read_port(frame, pg_sides_of(side), top->port));
        highest = fmaxf(highest, ports->amounts[at]);
    }
    return highest;
}

static pg_spot spot_of(const pg_frame *frame, const pg_top *top, float amount) {
    const pg_scale scale = frame->request.job.map_scale;
    const char *service = pg_service_name(top->transport, top->port);
    return (pg_spot){.port = top->port,
                     .color = pg_ramp_color(frame->palette, PG_RAMP_HEAT, pg_scale_level(scale, amount)),
                     .strength = pg_glow_strength(frame, amount),
                     .name = pg_format("%s", service ? service : "")};
}

/* The three leaders, then named services, which say more than ephemeral ports do, then the rest. */
static uint32_t add_spots(const pg_frame *frame, const busy *ports, pg_spot *spots, uint32_t count) {
    /* Where no port stands out, as in a scan, glows would single out some for no reason. */
    const float crowd = ports->count == PG_MOST_TOPS ? ports->amounts[PG_MOST_TOPS - 1] : 0;
    for (uint32_t turn = 0; turn < 2; turn++)
        for (uint32_t at = 0; at < ports->count; at++) {
            pg_spot spot = spot_of(frame, &ports->tops[at], ports->amounts[at]);
            if (ports->amounts[at] < crowd * 1.5f)
                spot.strength = fminf(spot.strength, 0.2f);
            uint32_t same = 0;
            while (same < count && spots[same].port != spot.port)
                same++;
            if (same == count && ports->amounts[at] != crowd && (turn || at < 3 || *spot.name.text))
                spots[count++] = spot;
        }
    return count;
}

void pg_draw_ports(pg_frame *frame, pg_rect rect, const pg_spot *marks, uint32_t mark_count) {
    const pg_view *view = frame->view;
    pg_heat_job *job = &frame->request.job;
    busy ports[PG_PORT_SIDES] = {0};
    float highest = 0;
    const uint32_t sides = pg_side_bits(view->sides);
    for (pg_side side = 0; side < PG_PORT_SIDES; side++)
        if (sides >> side & 1)
            highest = fmaxf(highest, find_busy(frame, side, &ports[side]));
    const float zoom = view->zoom[view->id].scale;
    const bool discs =
        view->sides == PG_SHOW_SERVICE && view->layout == PG_LAYOUT_WELL_KNOWN && zoom <= 1.01f;
    /* Its discs take their colours from the same scale. */
    const pg_top_list portless = pg_with_portless_traffic(frame, &(pg_top_list){0});
    if (portless.count)
        highest = fmaxf(highest, pg_top_amount(frame, portless.list));
    job->map_scale = pg_map_scale(frame, highest);

    const bool both = view->sides == PG_SHOW_BOTH, roomy = rect.w > 700 * frame->u;
    const pg_label subtitle = zoom > 1.01f ? pg_format("%s  ·  zoom %.3g×", pg_amount_name(frame), zoom)
                                           : pg_format("%s", pg_amount_name(frame));
    pg_card card = pg_card_draw(frame, rect, pg_ports_title(view->transports, view->sides).text,
                                roomy ? subtitle.text : NULL);
    pg_cut_top(&card.body, 5 * frame->u);
    pg_cut_bottom(&card.body, 3 * frame->u);
    for (pg_side side = 0; side < PG_PORT_SIDES; side++) {
        if (!(sides >> side & 1))
            continue;
        pg_spot spots[PG_MOST_MARKS + PG_MOST_TOPS] = {0};
        pg_map_desc desc = {.side = pg_sides_of(side), .spots = spots, .discs = discs};
        for (uint32_t at = 0; at < mark_count; at++)
            if (!marks[at].sides || marks[at].sides >> side & 1)
                spots[desc.spot_count++] = marks[at];
        desc.mark_count = desc.spot_count;
        desc.spot_count = add_spots(frame, &ports[side], spots, desc.spot_count);
        pg_rect place = pg_take_column(frame, &card.body, both && side == PG_SIDE_SRC ? 2 : 1);
        if (both)
            pg_write(frame, pg_cut_top(&place, 20 * frame->u), PG_SMALL, PG_CENTRE,
                     pg_selection_label(PG_SHOW_ALL, desc.side).text);
        pg_draw_map(frame, place, &desc);
    }
    /* Last, so that no glow tints it. */
    pg_legend(frame, &card.heading, job->map_scale,
              *pg_amount_unit(frame) ? pg_amount_unit(frame) : " packets", frame->measure == PG_MEASURE_RATE);
    if (view->sides == PG_SHOW_SERVICE)
        pg_legend_entry(frame, &card.heading, pg_mix(frame->palette->well, frame->palette->clients, 0.7f),
                        "clients");
}
