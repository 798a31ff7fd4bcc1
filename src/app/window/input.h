/* Turns GLUT's key and mouse callbacks into calls on the ui. */
#pragma once

#include "../../ui/ui.h"

/* For the current window. The ui must outlive it. */
void pg_window_listen(pg_ui *ui);
