/* Frame data into a PNG. The work is done on a thread of low priority that holds no lock, with an offscreen
 * GL context and heat from the CPU, so it shares nothing with a window or with CUDA. One caller at a time. */
#pragma once

#include "portglow/app/options.h"
#include "portglow/view/frame_data.h"

typedef struct pg_web_drawer pg_web_drawer;

/* For frames that fit in `largest`, on GPU `gpu` if that can draw. NULL on failure. */
pg_web_drawer *pg_web_drawer_create(pg_size largest, int32_t gpu, pg_error *error);
void pg_web_drawer_destroy(pg_web_drawer *self); /* accepts NULL */

uint32_t pg_web_drawer_timeline_columns(pg_web_drawer *self, const pg_view *view, pg_size size,
                                        int64_t length);
/* Waits for the work. NULL on failure; the caller frees the result. */
uint8_t *pg_web_drawer_draw(pg_web_drawer *self, const pg_frame_data *data, size_t *size, pg_error *error);
