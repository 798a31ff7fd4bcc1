/* Joins a session to the ui and the renderer, as the window, exports and the web page do. */
#pragma once

#include "portglow/app/session.h"
#include "portglow/ui/ui.h"

/* pg_ui_open, as the options ask, with any tour made first. Start from a ui of zeroes. */
bool pg_presentation_open_ui(pg_ui *ui, pg_session *session, pg_error *error);
pg_view pg_presentation_opening_view(const pg_session *session);
pg_collector_desc pg_presentation_inputs(const pg_session *session); /* once the player has started */
/* Starts the player at the speed that the options and the script come to, and attaches the ui to it. */
bool pg_presentation_play(pg_ui *ui, pg_session *session, const pg_player_desc *desc, pg_error *error);

/* The rest need a current GL context. NULL on failure. Release the renderer with pg_render_destroy, while the
 * context is still current. */
pg_renderer *pg_presentation_renderer(const pg_session *session, pg_error *error);
bool pg_presentation_draw(pg_ui *ui, const pg_session *session, pg_size size, pg_error *error);

/* The frame just drawn, as pg_picture_read gives it. The caller frees it. */
uint8_t *pg_presentation_read(pg_size size);

/* --size, or else `usual`. */
pg_size pg_presentation_size(const pg_options *options, pg_size usual);
