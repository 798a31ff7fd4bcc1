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

/* The free place that a port likes best, in an order of its own, so that a disc moves only when another
 * claims that place, and then not far. A whole capture's picture stands still, so there they spread out too,
 * with the first two in the middle row. */
static pg_point choose_place(const pg_map *map, const place_list *places, uint32_t port, bool spread) {
    pg_point cell = pg_centre(port < PG_PORTS ? pg_map_port(map, port) : map->rect);
    /* Most services' cells are at the very top, which discs would crowd and cover. */
    cell.y += spread ? 0 : (pg_centre(map->rect).y - cell.y) * 0.7f;
    pg_point best = {0};
    float least = INFINITY;
    for (uint32_t at = 0; at < places->count; at++) {
        const pg_point place = places->list[at];
        float crowding = map->disc_count < 2 && at >= places->in_middle ? 9.0f : 0;
        bool taken = false;
        for (uint32_t other = 0; other < map->disc_count; other++) {
            const float apart = distance(place, map->discs[other].place) / places->pitch;
            taken |= apart == 0;
            crowding += fmaxf(1.4f - apart, 0) * (other < 2 ? 5.0f : 1.0f);
        }
        const float cost = taken ? INFINITY : distance(place, cell) / places->pitch + (spread ? crowding : 0);
        best = cost < least ? place : best;
        least = fminf(least, cost);
    }
    return best;
}

/* Past the least radius, a disc's grows with the root of its amount. One that meets the edge leans inwards.
 * Returns whether they stay apart. */
static bool grow_discs(pg_map *map, float least, float spacing, float growth, float busiest) {
    bool apart = true;
    for (pg_disc *disc = map->discs; disc < map->discs + map->disc_count; disc++) {
        disc->radius = least + growth * sqrtf(disc->amount / busiest);
        const float size = 2 * (disc->radius + spacing);
        disc->centre = pg_centre(pg_keep_inside(pg_around(disc->place, size, size), map->rect));
        for (const pg_disc *other = map->discs; other < disc; other++)
            apart &= distance(disc->centre, other->centre) >= disc->radius + other->radius + spacing;
    }
    return apart;
}

/* As large as they can be, by one factor for all. */
static void size_discs(const pg_frame *frame, pg_map *map, float busiest) {
    const float side = fminf(map->rect.w, map->rect.h), least = fmaxf(LEAST_RADIUS * frame->u, side * 0.075f),
                spacing = SPACING * frame->u;
    const float most = PG_CLAMP((side - 2 * (least + spacing)) * 0.45f, 0, MOST_GROWTH * frame->u);
    float growth = 0, step = most;
    for (int turn = 0; turn < 12 && growth < most; turn++, step /= 2)
        growth += grow_discs(map, least, spacing, growth + step, busiest) ? step : 0;
    grow_discs(map, least, spacing, growth, busiest);
}

const pg_disc *pg_map_disc(const pg_map *map, uint32_t port) {
    for (uint32_t at = 0; at < map->disc_count; at++)
        if (map->discs[at].top.port == port)
            return &map->discs[at];
    return NULL;
}

const pg_disc *pg_map_picked_disc(const pg_map *map, pg_pick pick) {
    for (const pg_disc *disc = map->discs; disc < map->discs + map->disc_count; disc++)
        if (pick.kind == PG_PICK_PORTS && disc->top.port == pick.first &&
            pg_transport_bits(pick.transports) >> disc->top.transport & 1)
            return disc;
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

/* A disc is one row of the top list. It stands for its whole cell unless another transport shares that. */
static pg_disc disc_of(const pg_frame *frame, const pg_map *map, const pg_top *top) {
    if (pg_portless_name(top))
        return (pg_disc){.top = *top, .amount = pg_top_amount(frame, top)};
    const pg_pick own = pg_top_pick(top, PG_SHOW_SERVICE), cell = pg_map_pick(frame, map, top->port);
    const float amount = pg_amount(frame, pg_read_pick(frame, own));
    const bool shared = pg_amount(frame, pg_read_pick(frame, cell)) > amount;
    return (pg_disc){.top = *top, .target = shared ? own : cell, .amount = amount};
}

void pg_map_place_discs(const pg_frame *frame, pg_map *map) {
    const place_list places = list_places(frame, map->rect);
    const pg_top_list all = pg_with_portless_traffic(frame, &frame->model->busy),
                      busy = pg_by_seniority(&all, PG_MIN(places.count, (uint32_t)PG_MOST_DISCS));
    /* Discs shrink with the slower mean, as a link falls quiet. */
    float busiest = frame->request.job.map_scale.low;
    for (const pg_top *top = busy.list; top < busy.list + busy.count; top++) {
        pg_disc disc = disc_of(frame, map, top);
        disc.place = choose_place(map, &places, top->port, frame->model->whole);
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

static bool fits(pg_frame *frame, float width, bool bold, const char *text) {
    return pg_draw_list_measure(frame->draw_list, style_for(frame, 0, width, bold, text), text) <= width;
}

/* A count has its unit, lest it be taken for a port. */
static pg_label amount_of(pg_frame *frame, const pg_disc *disc, float width) {
    if (frame->measure == PG_MEASURE_RATE)
        return pg_amount_label(frame, disc->amount);
    const pg_label total = pg_total_label(frame, disc->top.total);
    const pg_label counted =
        pg_format("%s %s%s", total.text, disc->radius >= 52 * frame->u ? "packet" : "pkt",
                  disc->top.total.packets == 1 ? "" : "s");
    return frame->view->unit == PG_UNIT_PACKETS && fits(frame, width, false, counted.text) ? counted : total;
}

typedef struct disc_words {
    pg_label above, title;
} disc_words;

static disc_words words_of(pg_frame *frame, const pg_disc *disc, float width) {
    const pg_top *top = &disc->top;
    const bool roomy = disc->radius >= 40 * frame->u;
    if (pg_portless_name(top))
        return (disc_words){pg_format("%s", roomy ? "no ports" : ""), pg_format("%s", pg_portless_word(top))};
    const char *name = pg_service_name(top->transport, top->port),
               *transport = pg_transport_title(top->transport);
    const pg_label brief = pg_format("%s", pg_transport_name(top->transport));
    if (name && fits(frame, width, true, name))
        return (disc_words){roomy ? pg_format("%s %u", transport, top->port) : brief, pg_format("%s", name)};
    return (disc_words){roomy ? pg_format("%s port", transport) : brief, pg_format("%u", top->port)};
}

static void write_label(pg_frame *frame, const pg_disc *disc) {
    const float radius = disc->radius, width = radius * 1.72f;
    const disc_words words = words_of(frame, disc, width);
    const pg_label amount = amount_of(frame, disc, width * 0.94f);
    const pg_style large = style_for(frame, radius * 0.42f, width, true, words.title.text),
                   small = style_for(frame, radius * 0.27f, width * 0.94f, false, amount.text),
                   tiny = pg_tinted(style_for(frame, radius * 0.17f, width * 0.7f, false, words.above.text),
                                    frame->palette->soft);
    const float above = *words.above.text ? tiny.size * 1.1f : 0;
    pg_rect box = pg_around(disc->centre, width, 1.25f * (large.size + small.size) + above * 1.15f);
    if (above > 0)
        pg_draw_list_text(frame->draw_list, pg_cut_top(&box, above), tiny, words.above.text);
    pg_draw_list_text(frame->draw_list, pg_cut_top(&box, large.size * 1.25f), large, words.title.text);
    if (fits(frame, width, false, amount.text))
        pg_draw_list_text(frame->draw_list, pg_cut_top(&box, small.size * 1.25f), small, amount.text);
}

static void draw_disc(pg_frame *frame, const pg_disc *disc) {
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
    pg_frame_hit(frame, (pg_hit){.rect = pg_disc_box(disc), .target = disc->target, .round = true});
}

/* Long ones are thinner, since they cross others. */
static void draw_leader(pg_frame *frame, const pg_map *map, const pg_disc *disc) {
    const pg_point cell = pg_centre(pg_map_port(map, disc->top.port));
    const float length = distance(cell, disc->centre), share = disc->radius / fmaxf(length, disc->radius);
    const pg_point rim = {disc->centre.x + (cell.x - disc->centre.x) * share,
                          disc->centre.y + (cell.y - disc->centre.y) * share};
    const bool strong = length < map->rect.h * 0.75f || disc == pg_map_picked_disc(map, frame->view->cursor);
    pg_draw_list_line(
        frame->draw_list, (pg_point[]){cell, rim}, 2, (strong ? 1.8f : 1.1f) * frame->u,
        pg_alpha(pg_mix(color_of(frame, disc), frame->palette->text, 0.15f), strong ? 0.9f : 0.6f));
}

void pg_map_draw_discs(pg_frame *frame, const pg_map *map) {
    const pg_disc *end = map->discs + map->disc_count;
    for (const pg_disc *disc = map->discs; disc < end; disc++)
        if (!pg_portless_name(&disc->top))
            draw_leader(frame, map, disc);
    for (const pg_disc *disc = map->discs; disc < end; disc++)
        draw_disc(frame, disc);
    for (const pg_disc *disc = map->discs; disc < end; disc++)
        write_label(frame, disc);
}
