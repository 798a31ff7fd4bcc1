/* Turns GLUT's key and mouse callbacks into calls on the ui. */
#pragma once

#include "portglow/ui/ui.h"

/* For the current window. The ui must outlive it. */
void pg_window_listen(pg_ui *ui);
