/* One frame of a session, as the window and the film both draw it. A GL context must be current. */
#pragma once

#include "../ui/ui.h"

/* NULL on failure. Release it with pg_render_destroy, while the context is still current. */
pg_renderer *pg_frame_renderer(const pg_session *session, pg_error *error);
bool pg_frame_draw(const pg_ui *ui, pg_size size, pg_error *error);

/* The frame just drawn, as pg_picture_read gives it. The caller frees it. */
uint8_t *pg_frame_read(pg_size size);

/* --size, or else `usual`. */
pg_size pg_frame_size(const pg_options *options, pg_size usual);
