/* The rates of a few ports over time. Looking one up in every bucket is too slow for each frame, so a step's
 * rate is kept for as long as its history stays the same. */
#pragma once

#include "panel_context.h"

enum { PG_MOST_CHARTED = 8 };

pg_service_history *pg_service_history_create(void); /* free() it */

/* Fills a row of `values` for each of up to PG_MOST_CHARTED ports, in the view's unit. */
void pg_service_history_read(const pg_frame *frame, pg_span span, const pg_top_list *ports, pg_sides sides,
                             float (*values)[PG_MOST_STEPS]);
