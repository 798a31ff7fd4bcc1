/* What the window needs of X11 and GLUT does not offer: monitors, the screen saver, waiting, and failures. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_area {
    int32_t x, y, width, height;
} pg_area;

/* Checks that there is a display, and finds the monitor with that RandR name or number, counted from 1.
 * NULL means the primary one. */
bool pg_desktop_find_monitor(const char *name, pg_area *area, pg_error *error);

/* From here on, an X error or a lost server no longer ends the process. */
void pg_desktop_catch_errors(void);

/* The rest are for the window whose context is current. */
void pg_desktop_attach(void);
bool pg_desktop_lost(void);        /* the server has gone: make no more GL calls */
bool pg_desktop_window_gone(void); /* another program destroyed the window */
bool pg_desktop_has_manager(void);
void pg_desktop_place(const pg_area *area);
void pg_desktop_keep_awake(bool awake);
void pg_desktop_set_title(const char *title);

/* Returns early on an event or a signal. */
void pg_desktop_wait(int64_t duration);
