/* The waterfall's rows, kept from frame to frame. A dot is the mean rate, over its row's time, of its busiest
 * port. */
#pragma once

#include "frame.h"

enum { PG_WATERFALL_CACHE_COLUMNS = 768, PG_WATERFALL_CACHE_ROWS = 320 };

/* Rows are kept while none of this changes. Compared as bytes, so it has no padding. */
typedef struct pg_waterfall_cache_shape {
    int64_t step;
    float left, width; /* of what is in sight, on the port axis */
    uint32_t columns, transports, sides, unit;
} pg_waterfall_cache_shape;

pg_waterfall_cache *pg_waterfall_cache_create(void); /* free() it */

/* Remakes the rows whose history has changed, newest first. In a hurry it stops after a few milliseconds'
 * worth, and returns false if some are left. */
bool pg_waterfall_cache_refresh(pg_waterfall_cache *self, pg_model *model, pg_span span,
                                pg_waterfall_cache_shape shape, bool hurried);
uint32_t pg_waterfall_cache_unread(const pg_waterfall_cache *self); /* rows with nothing to show yet */
float pg_waterfall_cache_highest(const pg_waterfall_cache *self);
/* The span's rows, newest first, with PG_AFTERGLOW in those not yet read. Valid until the next call. */
const float *pg_waterfall_cache_levels(pg_waterfall_cache *self, pg_scale scale);
