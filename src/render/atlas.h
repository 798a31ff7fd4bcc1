/* One grey picture that holds every glyph in use, and the few shapes that the draw list is made from. */
#pragma once

#include "geometry.h"

enum { PG_ATLAS_SIZE = 2048, PG_GLYPH_PHASES = 4 /* places within a pixel that a glyph may start at */ };

typedef struct pg_glyph {
    pg_rect place;   /* in the atlas */
    pg_point offset; /* of its top left from the pen, on the baseline */
    float advance;
} pg_glyph;

typedef enum pg_sprite { PG_SPRITE_GLOW, PG_SPRITE_DISC } pg_sprite;

typedef struct pg_atlas pg_atlas;

pg_atlas *pg_atlas_create(pg_error *error);
void pg_atlas_destroy(pg_atlas *atlas);

/* `size` is in pixels. Once the atlas is full, new entries come back blank. */
pg_glyph pg_atlas_glyph(pg_atlas *atlas, uint32_t character, uint32_t size, bool bold, uint32_t phase);
pg_rect pg_atlas_sprite(pg_atlas *atlas, pg_sprite sprite, uint32_t size);
/* Empties an atlas that has filled up, and returns whether it had: whatever used it must then be redone. */
bool pg_atlas_recycle(pg_atlas *atlas);

/* The pixels, with the rows that have changed since the last call. */
const uint8_t *pg_atlas_take_changes(pg_atlas *atlas, uint32_t *first_row, uint32_t *row_count);
