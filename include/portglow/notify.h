/* Tells systemd that the program is well, for the units' watchdog. Does nothing outside systemd. */
#pragma once

/* Call it from the front end's loop, however often. The first call reports that start-up is over. */
void pg_notify_alive(void);
/* The loop is over, so that the watchdog does not cut the last save short. */
void pg_notify_stopping(void);
