/* The waterfall's rows, kept from frame to frame. A dot is the mean rate, over its row's time, of its busiest
 * port. */
#pragma once

#include "frame.h"

enum { PG_CASCADE_COLUMNS = 768, PG_CASCADE_ROWS = 320 };

/* Rows are kept while none of this changes. Compared as bytes, so it has no padding. */
typedef struct pg_cascade_shape {
    int64_t step;
    float left, width; /* of what is in sight, on the port axis */
    uint32_t columns, transports, sides, unit;
} pg_cascade_shape;

pg_cascade *pg_cascade_create(void); /* free() it */

/* Remakes the rows whose history has changed, newest first. In a hurry it stops after a few milliseconds'
 * worth, and returns false if some are left. */
bool pg_cascade_refresh(pg_cascade *self, pg_model *model, pg_span span, pg_cascade_shape shape,
                        bool hurried);
uint32_t pg_cascade_unread(const pg_cascade *self); /* rows with nothing to show yet */
float pg_cascade_highest(const pg_cascade *self);
/* The span's rows, newest first, with PG_EMBER in those not yet read. Valid until the next call. */
const float *pg_cascade_levels(pg_cascade *self, pg_scale scale);
