/* The busiest services as labelled discs over the map. Each keeps one of a few fixed places, and all are as
 * large as those allow, so that a few services fill the map as well as many do. */
#include "map.h"
#include "portglow/packet/services.h"

#define LEAST_RADIUS 27.0f /* that holds a label */
#define MOST_GROWTH 120.0f
#define SPACING 7.0f

enum { MOST_COLUMNS = 5, MOST_IN_A_LOW_MAP = 8 };

typedef struct place_list {
    pg_point list[3 * MOST_COLUMNS];
    uint32_t count, in_middle; /* the middle row comes first */
    float pitch;
} place_list;

/* Three staggered rows, or one in a low map. */
static place_list list_places(const pg_frame *frame, pg_rect rect) {
    const float least = 2 * (LEAST_RADIUS + SPACING) * frame->u;
    const bool low = rect.h < 3 * least;
    const float across = floorf(rect.w / fmaxf(low ? rect.h * 0.75f : rect.h * 0.42f, 1.5f * least));
    const uint32_t columns =
        (uint32_t)PG_CLAMP(across, 1.0f, (float)(low ? MOST_IN_A_LOW_MAP : MOST_COLUMNS));
    place_list places = {.pitch = rect.w / (float)columns};
    if (fminf(rect.w, rect.h) < least)
        return places;
    const bool staggered = !low && columns > 1;
    for (uint32_t at = staggered; at < columns; at++)
        places.list[places.count++] =
            (pg_point){rect.x + places.pitch * ((float)at + (staggered ? 0 : 0.5f)), pg_centre(rect).y};
    places.in_middle = places.count;
    for (uint32_t at = 0; at < 2 * columns && !low; at++)
        places.list[places.count++] = (pg_point){rect.x + places.pitch * ((float)(at % columns) + 0.5f),
                                                 rect.y + rect.h * (at < columns ? 0.21f : 0.79f)};
    return places;
}

static float distance(pg_point one, pg_point other) {
    return hypotf(one.x - other.x, one.y - other.y);
}

/* A free place near its cell, and away from those who chose earlier. The first two want the middle row. */
static pg_point choose_place(const pg_map *map, const place_list *places, uint32_t port) {
    const pg_point cell = pg_centre(pg_map_port(map, port));
    pg_point best = {0};
    float least = INFINITY;
    for (uint32_t at = 0; at < places->count; at++) {
        const pg_point place = places->list[at];
        float cost = distance(place, cell) / places->pitch +
                     (map->disc_count < 2 && at >= places->in_middle ? 9.0f : 0);
        for (uint32_t other = 0; other < map->disc_count; other++) {
            const float apart = distance(place, map->discs[other].centre) / places->pitch;
            cost += apart == 0 ? INFINITY : fmaxf(1.4f - apart, 0) * (other < 2 ? 5.0f : 1.0f);
        }
        best = cost < least ? place : best;
        least = fminf(least, cost);
    }
    return best;
}

/* Past the least radius, a disc's grows with the root of its amount, by one factor for all. */
static void size_discs(const pg_frame *frame, pg_map *map, float busiest) {
    const float least = fmaxf(LEAST_RADIUS * frame->u, fminf(map->rect.w, map->rect.h) * 0.075f),
                spacing = SPACING * frame->u;
    const pg_rect room = pg_inset(map->rect, least + spacing, least + spacing);
    float factor = fminf(fminf(room.w, room.h) * 0.45f, MOST_GROWTH * frame->u), weights[PG_MOST_DISCS];
    for (uint32_t at = 0; at < map->disc_count; at++) {
        const pg_point centre = map->discs[at].centre;
        const float to_edge = fminf(fminf(centre.x - room.x, pg_right(room) - centre.x),
                                    fminf(centre.y - room.y, pg_bottom(room) - centre.y));
        weights[at] = sqrtf(map->discs[at].amount / busiest) + 1e-6f;
        factor = fminf(factor, fmaxf(to_edge, 0) / weights[at]);
        for (uint32_t other = 0; other < at; other++)
            factor =
                fminf(factor, fmaxf(distance(centre, map->discs[other].centre) - 2 * least - spacing, 0) /
                                  (weights[at] + weights[other]));
    }
    for (uint32_t at = 0; at < map->disc_count; at++)
        map->discs[at].radius = least + factor * weights[at];
}

const pg_disc *pg_map_disc(const pg_map *map, uint32_t port) {
    for (uint32_t at = 0; at < map->disc_count; at++)
        if (map->discs[at].port == port)
            return &map->discs[at];
    return NULL;
}

pg_rect pg_disc_box(const pg_disc *disc) {
    return pg_around(disc->centre, 2 * disc->radius, 2 * disc->radius);
}

void pg_draw_disc_ring(pg_frame *frame, const pg_disc *disc, pg_color color) {
    const float inside = disc->radius + 2 * frame->u, outside = inside + 2 * frame->u;
    const pg_ring rings[] = {{inside - 1, 0}, {inside, color}, {outside, color}, {outside + 1, 0}};
    pg_draw_list_rings(frame->draw_list, disc->centre, rings, PG_COUNT(rings));
}

void pg_map_place_discs(const pg_frame *frame, pg_map *map) {
    const place_list places = list_places(frame, map->rect);
    const pg_top_list busy =
        pg_by_seniority(&frame->model->busy, PG_MIN(places.count, (uint32_t)PG_MOST_DISCS));
    /* Discs shrink beside traffic that has no ports, and with the slower mean, as a link falls quiet. */
    float busiest = frame->request.job.map_scale.low;
    for (uint32_t transport = PG_PORT_TRANSPORTS; transport < PG_TRANSPORTS; transport++)
        busiest = fmaxf(busiest, pg_amount(frame, pg_read_transport(frame, transport)));
    for (const pg_top *top = busy.list; top < busy.list + busy.count; top++) {
        const pg_disc *shared = pg_map_disc(map, top->port);
        if (shared) { /* as its cell does, it has every transport */
            map->discs[shared - map->discs].name = pg_service_among(frame->view->transports, top->port);
            continue;
        }
        const pg_reading reading = pg_read_port(frame, PG_SHOW_SERVICE, top->port);
        const pg_disc disc = {.port = top->port,
                              .name = pg_service_name(top->transport, top->port),
                              .total = reading.total,
                              .amount = pg_amount(frame, reading),
                              .centre = choose_place(map, &places, top->port)};
        map->discs[map->disc_count++] = disc;
        busiest = fmaxf(busiest, fmaxf(disc.amount, pg_top_amount(frame, top)));
    }
    size_discs(frame, map, busiest);
}

static pg_color color_of(const pg_frame *frame, const pg_disc *disc) {
    const pg_scale scale = frame->request.job.map_scale;
    return pg_ramp_color(frame->palette, PG_RAMP_HEAT,
                         disc->amount >= scale.low ? pg_scale_level(scale, disc->amount) : PG_AFTERGLOW);
}

/* Type comes in a few sizes, so that words keep still while their disc breathes. */
static pg_style style_for(pg_frame *frame, float wanted, float width, bool bold, const char *text) {
    static const float sizes[] = {44, 34, 26, 20, 16, 13, 11, 9};
    pg_style style = {0, frame->palette->text, bold, PG_CENTRE};
    for (size_t at = 0; at < PG_COUNT(sizes); at++) {
        style.size = sizes[at] * frame->u;
        if (style.size <= fmaxf(wanted, 11 * frame->u) &&
            pg_draw_list_measure(frame->draw_list, style, text) <= width)
            break;
    }
    return style;
}

static void write_label(pg_frame *frame, const pg_disc *disc) {
    const float radius = disc->radius, width = radius * 1.72f;
    const pg_label number = pg_format("%u", disc->port);
    const bool bare = frame->measure == PG_MEASURE_TOTAL && frame->view->unit == PG_UNIT_PACKETS;
    const pg_label amount = frame->measure == PG_MEASURE_RATE ? pg_amount_label(frame, disc->amount)
                            : bare && radius >= 52 * frame->u
                                ? pg_format("%s packet%s", pg_total_label(frame, disc->total).text,
                                            disc->total.packets == 1 ? "" : "s")
                                : pg_total_label(frame, disc->total);
    const char *title = disc->name ? disc->name : number.text;
    pg_style large = style_for(frame, radius * 0.42f, width, true, title);
    if (pg_draw_list_measure(frame->draw_list, large, title) > width)
        large = style_for(frame, radius * 0.42f, width, true, title = number.text);
    const pg_style small = style_for(frame, radius * 0.27f, width, false, amount.text);
    const bool numbered = title != number.text && radius >= 40 * frame->u;
    const pg_style tiny =
        pg_tinted(style_for(frame, radius * 0.17f, width, false, number.text), frame->palette->soft);
    pg_rect box =
        pg_around(disc->centre, width, 1.25f * (large.size + small.size + (numbered ? tiny.size : 0)));
    if (numbered)
        pg_draw_list_text(frame->draw_list, pg_cut_top(&box, tiny.size * 1.1f), tiny, number.text);
    pg_draw_list_text(frame->draw_list, pg_cut_top(&box, large.size * 1.25f), large, title);
    if (pg_draw_list_measure(frame->draw_list, small, amount.text) <= width)
        pg_draw_list_text(frame->draw_list, pg_cut_top(&box, small.size * 1.25f), small, amount.text);
}

static void draw_disc(pg_frame *frame, const pg_map *map, const pg_disc *disc) {
    const pg_palette *palette = frame->palette;
    const pg_color color = color_of(frame, disc), *ramp = palette->ramps[PG_RAMP_HEAT];
    /* Dimmed, the scale's yellows would be brown, and paled, its violets grey. */
    const pg_color core = palette->luminous ? pg_mix(color, ramp[2], 0.7f) : ramp[0],
                   tint = palette->luminous ? pg_mix(color, ramp[3], 0.55f) : pg_mix(color, ramp[1], 0.85f);
    const bool lit = disc->amount >= frame->request.job.map_scale.low;
    const float radius = disc->radius, rim = fmaxf(radius * 0.045f, 2 * frame->u), warmth = lit ? 1 : 0.15f;
    const pg_ring rings[] = {
        {0, pg_alpha(pg_mix(palette->well, core, 0.26f * warmth), 0.92f)},
        {radius * 0.65f, pg_alpha(pg_mix(palette->well, core, 0.42f * warmth), 0.92f)},
        {radius - rim - 0.5f, pg_alpha(pg_mix(palette->well, tint, 0.8f * warmth), 0.95f)},
        {radius - rim + 0.5f, color},
        {radius - 0.5f, color},
        {radius + 0.5f, pg_alpha(tint, 0.42f * warmth)},
        {radius * 1.08f, pg_alpha(tint, 0.14f * warmth)},
        {radius * 1.25f, pg_alpha(tint, 0)}};
    pg_draw_list_rings(frame->draw_list, disc->centre, rings, PG_COUNT(rings));
    pg_frame_hit(
        frame,
        (pg_hit){.rect = pg_disc_box(disc), .target = pg_map_pick(frame, map, disc->port), .round = true});
}

void pg_map_draw_discs(pg_frame *frame, const pg_map *map) {
    const pg_pick cursor = frame->view->cursor;
    const pg_disc *end = map->discs + map->disc_count;
    for (const pg_disc *disc = map->discs; disc < end; disc++) {
        const pg_point cell = pg_centre(pg_map_port(map, disc->port));
        const float share = disc->radius / fmaxf(distance(cell, disc->centre), disc->radius);
        const pg_point rim = {disc->centre.x + (cell.x - disc->centre.x) * share,
                              disc->centre.y + (cell.y - disc->centre.y) * share};
        /* Long lines would cross one another. */
        if ((cursor.kind == PG_PICK_PORTS && cursor.first == disc->port) ||
            distance(cell, disc->centre) < map->rect.h * 0.75f)
            pg_draw_list_line(frame->draw_list, (pg_point[]){cell, rim}, 2, frame->u,
                              pg_alpha(color_of(frame, disc), 0.45f));
    }
    for (const pg_disc *disc = map->discs; disc < end; disc++)
        draw_disc(frame, map, disc);
    for (const pg_disc *disc = map->discs; disc < end; disc++)
        write_label(frame, disc);
}
