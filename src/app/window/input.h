/* Turns GLUT's key and mouse callbacks into calls on the control. */
#pragma once

#include "../control/control.h"

/* For the current window. The control must outlive it. */
void pg_window_listen(pg_control *control);
