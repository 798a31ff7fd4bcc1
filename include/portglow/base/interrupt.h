/* SIGINT, SIGTERM and SIGHUP ask for an orderly end; every long loop polls for that. */
#pragma once

#include <stdbool.h>

/* Also ignores SIGPIPE, so that a closed pipe is a write error. Another signal, over a second after the
 * first, ends the program at once. */
void pg_interrupt_install(void);
bool pg_interrupted(void); /* any thread */
