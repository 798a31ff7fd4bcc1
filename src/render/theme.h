/* Colours, and the colour maps. */
#pragma once

#include "portglow/render/heat.h"

/* 0xRRGGBBAA, not premultiplied. */
typedef uint32_t pg_color;

/* The colour maps. On a diverging scale, positive levels use PG_RAMP_ABOVE and negative ones PG_RAMP_BELOW.
 */
typedef enum pg_ramp { PG_RAMP_HEAT, PG_RAMP_ABOVE, PG_RAMP_BELOW, PG_RAMPS } pg_ramp;

enum { PG_RAMP_STOPS = 7, PG_SERIES_COLORS = 7 };

typedef struct pg_palette {
    pg_color page, card, edge, raised; /* `raised` is for overlays and chosen rows */
    pg_color well, afterglow;          /* a map's cell with no traffic, and with traffic only earlier */
    pg_color clients;                  /* their ports on the map of services, at its strongest */
    pg_color usual; /* in place of `afterglow` on a diverging scale: traffic that is near its normal */
    pg_color grid, text, soft, faint; /* lines, then text from strongest to weakest */
    pg_color accent, good, warning, bad;
    pg_color series[PG_SERIES_COLORS]; /* distinct to the colour-blind; in pg_transport's order */
    pg_color ramps[PG_RAMPS][PG_RAMP_STOPS];
    bool luminous; /* glows add light */
} pg_palette;

const pg_palette *pg_palette_of(pg_theme theme);
pg_color pg_ramp_color(const pg_palette *palette, pg_ramp ramp, float level);
pg_color pg_mix(pg_color from, pg_color to, float share);

PG_SHARED pg_color pg_alpha(pg_color color, float alpha) {
    return (color & 0xffffff00) | (uint32_t)((float)(color & 0xff) * PG_CLAMP(alpha, 0.0f, 1.0f));
}
