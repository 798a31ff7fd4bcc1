/* A frame as a list of shapes, in the order drawn. It makes no GL calls: gl_draw.h draws it. */
#pragma once

#include "atlas.h"
#include "theme.h"

typedef struct pg_vertex {
    float x, y, u, v;
    pg_color color; /* premultiplied */
} pg_vertex;

/* The shader that a batch needs. */
typedef enum pg_shader {
    PG_SHADER_FLAT,
    PG_SHADER_ATLAS,
    PG_SHADER_BARS,
    PG_SHADER_HEATMAP,
    PG_SHADER_RINGS,
    PG_SHADERS
} pg_shader;

/* A grid of levels, drawn through a colour map. Where cells share a pixel, the strongest shows. */
typedef struct pg_heatmap {
    uint32_t first_row; /* in the heat texture */
    uint32_t columns, rows;
    pg_rect viewport; /* the cells shown */
    pg_ramp ramp;     /* PG_RAMP_ABOVE takes signed levels */
    pg_point block;   /* cells to each port, where ports are large enough to have gaps between them; or 0 */
    float halo;       /* 0 to 1 */
    bool clients;     /* the second map shows, in their colour, where this one has nothing */
} pg_heatmap;

enum { PG_MOST_RINGS = 8 };

typedef struct pg_ring {
    float radius;
    pg_color color;
} pg_ring;

typedef struct pg_quads {
    pg_shader shader;
    uint32_t first, count;
    pg_rect clip;
    pg_heatmap heatmap;
    pg_ring rings[PG_MOST_RINGS]; /* premultiplied */
    uint32_t ring_count;
    pg_rect covers; /* whole pixels that it leaves nothing to be seen beneath; may be empty */
    bool clears;    /* one large opaque quad, the same as `clip`: a clear is far quicker than shading it */
} pg_quads;

/* Where a piece of text went, for tests. Text may cover text only on a lower layer. */
typedef struct pg_written {
    pg_rect rect;
    uint32_t layer;
    bool elided;
    char text[96];
} pg_written;

enum { PG_MOST_QUADS = 1 << 16, PG_MOST_BATCHES = 1024, PG_MOST_WRITTEN = 4096 };

/* Shapes past these limits are left out. */
typedef struct pg_draw_list {
    pg_atlas *atlas;
    const pg_palette *palette;
    pg_rect bounds, clip;
    uint32_t layer;
    uint32_t quad_count, batch_count, written_count;
    pg_vertex vertices[PG_MOST_QUADS][4];
    pg_quads batches[PG_MOST_BATCHES];
    pg_written written[PG_MOST_WRITTEN];
} pg_draw_list;

void pg_draw_list_begin(pg_draw_list *draw_list, pg_rect bounds, const pg_palette *palette);
void pg_draw_list_clip(pg_draw_list *draw_list, pg_rect clip); /* `bounds` ends clipping */

void pg_draw_list_rect(pg_draw_list *draw_list, pg_rect rect,
                       pg_color color); /* on whole pixels, at least one */
void pg_draw_list_outline(pg_draw_list *draw_list, pg_rect rect, float width,
                          pg_color color); /* inside `rect` */
void pg_draw_list_round(pg_draw_list *draw_list, pg_rect rect, float radius, pg_color color);
void pg_draw_list_gradient(pg_draw_list *draw_list, pg_rect rect, pg_color left, pg_color right);
/* The band between two lines that share their x, shaded from `upper` to `lower`. */
void pg_draw_list_area(pg_draw_list *draw_list, const pg_point *tops, const pg_point *bottoms, uint32_t count,
                       pg_color upper, pg_color lower);
/* The same in one colour, with soft edges. It must be a pixel high at least. */
void pg_draw_list_band(pg_draw_list *draw_list, const pg_point *tops, const pg_point *bottoms, uint32_t count,
                       pg_color color);
void pg_draw_list_line(pg_draw_list *draw_list, const pg_point *points, uint32_t count, float width,
                       pg_color color);
/* Up to PG_MOST_RINGS circles about one centre, from the inside out, each shaded into the next. The last must
 * be clear. */
void pg_draw_list_rings(pg_draw_list *draw_list, pg_point centre, const pg_ring *rings, uint32_t count);
void pg_draw_list_glow(pg_draw_list *draw_list, pg_point centre, float radius, pg_color color);
void pg_draw_list_sprite(pg_draw_list *draw_list, pg_rect rect, pg_rect in_atlas, pg_color color);

/* Fills `rect` from the bottom, as far as the heat texture's bar of that index says. The colour is opaque, or
 * 0 for that of its height. */
void pg_draw_list_bar(pg_draw_list *draw_list, pg_rect rect, uint32_t index, pg_color color);
void pg_draw_list_heatmap(pg_draw_list *draw_list, pg_rect rect, const pg_heatmap *heatmap);

typedef enum pg_align { PG_LEFT, PG_CENTRE, PG_RIGHT } pg_align;

typedef struct pg_style {
    float size; /* in pixels */
    pg_color color;
    bool bold;
    pg_align align;
} pg_style;

/* One line of any bytes, centred on the box's height and cut with an ellipsis to its width. Returns the width
 * used. */
float pg_draw_list_text(pg_draw_list *draw_list, pg_rect box, pg_style style, const char *text);
float pg_draw_list_measure(pg_draw_list *draw_list, pg_style style, const char *text);
/* How many bytes of `text` make its first line at that width, broken after a space where there is one. */
size_t pg_draw_list_wrap(pg_draw_list *draw_list, pg_style style, const char *text, float width);
