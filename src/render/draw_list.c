#include "draw_list.h"

#include <string.h>

enum { GLOW_SIZE = 128, LEAST_CLEARED = 16384 /* pixels */ };

static pg_color premultiplied(pg_color color) {
    const uint32_t alpha = color & 0xff;
    pg_color result = alpha;
    for (uint32_t shift = 8; shift < 32; shift += 8)
        result |= ((color >> shift & 0xff) * alpha + 127) / 255 << shift;
    return result;
}

void pg_draw_list_begin(pg_draw_list *draw_list, pg_rect bounds, const pg_palette *palette) {
    draw_list->palette = palette;
    draw_list->bounds = draw_list->clip = bounds;
    draw_list->quad_count = draw_list->batch_count = draw_list->written_count = draw_list->layer = 0;
}

void pg_draw_list_clip(pg_draw_list *draw_list, pg_rect clip) {
    draw_list->clip = pg_snap(clip);
}

static bool continues(const pg_quads *batch, pg_shader shader, pg_rect clip) {
    return shader != PG_SHADER_HEATMAP && !batch->clears && !batch->ring_count && batch->shader == shader &&
           pg_same_rect(batch->clip, clip);
}

/* Corners go clockwise from the top left. Returns the batch that took the quad, or NULL. */
static pg_quads *add_quad(pg_draw_list *draw_list, pg_shader shader, const pg_vertex corners[4]) {
    if (draw_list->quad_count == PG_MOST_QUADS || draw_list->batch_count == PG_MOST_BATCHES)
        return NULL;
    if (draw_list->batch_count == 0 ||
        !continues(&draw_list->batches[draw_list->batch_count - 1], shader, draw_list->clip))
        draw_list->batches[draw_list->batch_count++] =
            (pg_quads){.shader = shader, .first = draw_list->quad_count, .clip = draw_list->clip};
    memcpy(draw_list->vertices[draw_list->quad_count++], corners, sizeof draw_list->vertices[0]);
    pg_quads *batch = &draw_list->batches[draw_list->batch_count - 1];
    batch->count++;
    return batch;
}

static pg_quads *add_rect(pg_draw_list *draw_list, pg_shader shader, pg_rect rect, pg_rect uv, pg_color left,
                          pg_color right) {
    if (!(rect.w > 0 && rect.h > 0))
        return NULL;
    return add_quad(draw_list, shader,
                    (pg_vertex[]){{rect.x, rect.y, uv.x, uv.y, left},
                                  {pg_right(rect), rect.y, pg_right(uv), uv.y, right},
                                  {pg_right(rect), pg_bottom(rect), pg_right(uv), pg_bottom(uv), right},
                                  {rect.x, pg_bottom(rect), uv.x, pg_bottom(uv), left}});
}

/* The atlas shader draws solid colour where u is negative, so small shapes can join a batch of glyphs. The
 * flat one is kept for large ones, where it saves software OpenGL a texture look-up a pixel. */
static const pg_rect solid = {-1, -1, 0, 0};

static pg_shader solid_shader(float area) {
    return area > 4096 ? PG_SHADER_FLAT : PG_SHADER_ATLAS;
}

void pg_draw_list_gradient(pg_draw_list *draw_list, pg_rect rect, pg_color left, pg_color right) {
    add_rect(draw_list, solid_shader(rect.w * rect.h), rect, solid, premultiplied(left),
             premultiplied(right));
}

static void clear(pg_draw_list *draw_list, pg_rect rect, pg_color color) {
    const pg_rect clip = draw_list->clip;
    draw_list->clip = rect;
    pg_quads *batch = add_rect(draw_list, PG_SHADER_FLAT, rect, solid, color, color);
    if (batch) {
        batch->clears = true;
        batch->covers = rect;
    }
    draw_list->clip = clip;
}

void pg_draw_list_rect(pg_draw_list *draw_list, pg_rect rect, pg_color color) {
    if (!(rect.w > 0 && rect.h > 0))
        return;
    rect = pg_snap(rect);
    const bool unclipped =
        draw_list->clip.w == draw_list->bounds.w && draw_list->clip.h == draw_list->bounds.h;
    if ((color & 0xff) == 0xff && rect.w * rect.h > LEAST_CLEARED && unclipped)
        clear(draw_list, rect, color);
    else
        pg_draw_list_gradient(draw_list, (pg_rect){rect.x, rect.y, fmaxf(rect.w, 1), fmaxf(rect.h, 1)}, color,
                              color);
}

void pg_draw_list_outline(pg_draw_list *draw_list, pg_rect rect, float width, pg_color color) {
    rect = pg_snap(rect);
    width = fmaxf(rintf(width), 1);
    pg_draw_list_rect(draw_list, pg_cut_top(&rect, width), color);
    pg_draw_list_rect(draw_list, pg_cut_bottom(&rect, width), color);
    pg_draw_list_rect(draw_list, pg_cut_left(&rect, width), color);
    pg_draw_list_rect(draw_list, pg_cut_right(&rect, width), color);
}

void pg_draw_list_sprite(pg_draw_list *draw_list, pg_rect rect, pg_rect in_atlas, pg_color color) {
    color = premultiplied(color);
    add_rect(draw_list, PG_SHADER_ATLAS, rect, in_atlas, color, color);
}

void pg_draw_list_round(pg_draw_list *draw_list, pg_rect rect, float radius, pg_color color) {
    rect = pg_snap(rect);
    radius = floorf(fminf(radius, fminf(rect.w, rect.h) / 2));
    if (radius >= 1) {
        pg_rect disc = pg_atlas_sprite(draw_list->atlas, PG_SPRITE_DISC, 2 * (uint32_t)radius);
        const pg_rect caps[] = {pg_cut_top(&rect, radius), pg_cut_bottom(&rect, radius)};
        for (size_t end = 0; end < PG_COUNT(caps); end++) {
            pg_rect cap = caps[end], half = pg_cut_top(&disc, radius);
            pg_draw_list_sprite(draw_list, pg_cut_left(&cap, radius), pg_cut_left(&half, radius), color);
            pg_draw_list_sprite(draw_list, pg_cut_right(&cap, radius), half, color);
            pg_draw_list_rect(draw_list, cap, color);
        }
    }
    pg_draw_list_rect(draw_list, rect, color);
}

void pg_draw_list_area(pg_draw_list *draw_list, const pg_point *tops, const pg_point *bottoms, uint32_t count,
                       pg_color upper, pg_color lower) {
    float highest = INFINITY, lowest = -INFINITY;
    for (uint32_t at = 0; at < count; at++) {
        highest = fminf(highest, tops[at].y);
        lowest = fmaxf(lowest, bottoms[at].y);
    }
    for (uint32_t at = 0; at + 1 < count; at++) {
        if (tops[at].y >= bottoms[at].y && tops[at + 1].y >= bottoms[at + 1].y)
            continue;
        const pg_point points[4] = {tops[at], tops[at + 1], bottoms[at + 1], bottoms[at]};
        pg_vertex corners[4];
        for (uint32_t corner = 0; corner < 4; corner++) {
            const float depth = PG_CLAMP((points[corner].y - highest) / (lowest - highest), 0.0f, 1.0f);
            corners[corner] = (pg_vertex){points[corner].x, points[corner].y, solid.x, solid.y,
                                          premultiplied(pg_mix(upper, lower, depth))};
        }
        add_quad(draw_list, PG_SHADER_FLAT, corners);
    }
}

/* Each edge fades over a pixel's height, or more where it is steep. */
void pg_draw_list_band(pg_draw_list *draw_list, const pg_point *tops, const pg_point *bottoms, uint32_t count,
                       pg_color color) {
    const pg_color colors[4] = {0, premultiplied(color), premultiplied(color), 0};
    pg_vertex before[4], after[4];
    for (uint32_t at = 0; at < count; at++) {
        const pg_point from = tops[at - (at > 0)], to = tops[at + (at + 1 < count)];
        const float slope = (to.y - from.y) / fmaxf(to.x - from.x, 1);
        const float fade = fminf(sqrtf(1 + slope * slope), bottoms[at].y - tops[at].y) / 2;
        const float ys[4] = {tops[at].y - fade, tops[at].y + fade, bottoms[at].y - fade,
                             bottoms[at].y + fade};
        for (uint32_t row = 0; row < 4; row++)
            after[row] = (pg_vertex){tops[at].x, ys[row], solid.x, solid.y, colors[row]};
        for (uint32_t row = 0; at > 0 && row < 3; row++)
            add_quad(draw_list, PG_SHADER_FLAT,
                     (pg_vertex[]){before[row], after[row], after[row + 1], before[row + 1]});
        memcpy(before, after, sizeof before);
    }
}

/* Each segment is a slice through the middle of a disc, which gives it soft edges. */
void pg_draw_list_line(pg_draw_list *draw_list, const pg_point *points, uint32_t count, float width,
                       pg_color color) {
    const pg_rect disc = pg_atlas_sprite(draw_list->atlas, PG_SPRITE_DISC, (uint32_t)fmaxf(rintf(width), 2));
    const float u = pg_centre(disc).x, top = disc.y - 0.5f, bottom = pg_bottom(disc) + 0.5f;
    color = premultiplied(color);
    for (uint32_t at = 0; at + 1 < count; at++) {
        const pg_point from = points[at], to = points[at + 1];
        const float length = sqrtf((to.x - from.x) * (to.x - from.x) + (to.y - from.y) * (to.y - from.y));
        if (length == 0)
            continue;
        const float reach = (width + 1) / 2 / length, x = (to.y - from.y) * reach,
                    y = (from.x - to.x) * reach;
        add_quad(draw_list, PG_SHADER_ATLAS,
                 (pg_vertex[]){{from.x + x, from.y + y, u, top, color},
                               {to.x + x, to.y + y, u, top, color},
                               {to.x - x, to.y - y, u, bottom, color},
                               {from.x - x, from.y - y, u, bottom, color}});
    }
}

/* On the octagon around them, in three strips. */
void pg_draw_list_rings(pg_draw_list *draw_list, pg_point centre, const pg_ring *rings, uint32_t count) {
    const float far = rings[count - 1].radius, near = far * ((float)M_SQRT2 - 1);
    const pg_point right_side[4] = {{near, -far}, {far, -near}, {far, near}, {near, far}};
    pg_quads *batch = NULL;
    for (uint32_t strip = 0; strip < 3; strip++) {
        pg_vertex corners[4];
        for (uint32_t corner = 0; corner < 4; corner++) {
            const pg_point edge = right_side[strip + corner / 2];
            const float x = corner == 1 || corner == 2 ? edge.x : -edge.x;
            corners[corner] =
                (pg_vertex){centre.x + x, centre.y + edge.y, x, edge.y, premultiplied(rings->color)};
        }
        batch = add_quad(draw_list, PG_SHADER_RINGS, corners);
    }
    for (uint32_t at = 0; batch && at < count; at++)
        batch->rings[batch->ring_count++] = (pg_ring){rings[at].radius, premultiplied(rings[at].color)};
}

void pg_draw_list_glow(pg_draw_list *draw_list, pg_point centre, float radius, pg_color color) {
    /* A premultiplied colour with no alpha only adds light. */
    color = draw_list->palette->luminous ? premultiplied(color) & 0xffffff00
                                         : premultiplied(pg_alpha(color, 0.6f));
    add_rect(draw_list, PG_SHADER_ATLAS, pg_around(centre, 2 * radius, 2 * radius),
             pg_atlas_sprite(draw_list->atlas, PG_SPRITE_GLOW, GLOW_SIZE), color, color);
}

/* Every corner starts on the baseline; the vertex shader lifts each by v times the bar's level. */
void pg_draw_list_bar(pg_draw_list *draw_list, pg_rect rect, uint32_t index, pg_color color) {
    const float base = pg_bottom(rect), u = (float)index;
    const pg_color foot = color ? pg_mix(color, draw_list->palette->card, 0.35f) : 0;
    add_quad(draw_list, PG_SHADER_BARS,
             (pg_vertex[]){{rect.x, base, u, rect.h, color},
                           {pg_right(rect), base, u, rect.h, color},
                           {pg_right(rect), base, u, 0, foot},
                           {rect.x, base, u, 0, foot}});
}

void pg_draw_list_heatmap(pg_draw_list *draw_list, pg_rect rect, const pg_heatmap *heatmap) {
    pg_quads *batch = add_rect(draw_list, PG_SHADER_HEATMAP, rect, heatmap->viewport, 0, 0);
    if (!batch)
        return;
    const float x = ceilf(rect.x), y = ceilf(rect.y);
    batch->heatmap = *heatmap;
    batch->covers = pg_intersection((pg_rect){x, y, floorf(pg_right(rect)) - x, floorf(pg_bottom(rect)) - y},
                                    batch->clip);
}
