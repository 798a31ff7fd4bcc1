/* Knows which of a waterfall's rows are made, and gathers the history for those that are not. */
#pragma once

#include "panel_context.h"

/* Rows are kept while none of this changes. Compared as bytes, so it has no padding. */
typedef struct pg_waterfall_shape {
    int64_t step;
    float left, width; /* of what is in sight, on the axis */
    uint32_t columns, unit;
    uint32_t kind;              /* a pg_pick_kind: ports, or either kind of length */
    uint32_t transports, sides; /* of ports */
    uint32_t bins;              /* that lay out the axis of lengths */
} pg_waterfall_shape;

pg_waterfall_cache *pg_waterfall_cache_create(void); /* free() it */
void pg_waterfall_cache_forget(pg_waterfall_cache *self);

/* Remakes the rows whose history has changed, newest first. A hurried frame does one batch of them, and false
 * means that some are left. */
bool pg_waterfall_cache_refresh(pg_waterfall_cache *self, const pg_frame *frame, pg_span span,
                                pg_waterfall_shape shape);
uint32_t pg_waterfall_cache_unread(const pg_waterfall_cache *self); /* rows with nothing to show yet */
float pg_waterfall_cache_highest(const pg_waterfall_cache *self);
/* The span's rows, newest first. */
pg_waterfall_picture pg_waterfall_cache_picture(const pg_waterfall_cache *self, pg_scale scale);
