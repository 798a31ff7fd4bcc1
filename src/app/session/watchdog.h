/* Tells systemd that the program is well, for the units' watchdog. Does nothing outside systemd. */
#pragma once

#include "portglow/playback/player.h"

/* Call it from the front end's loop, however often. The first call reports that start-up is over. Live
 * capture that has hung or failed leaves the watchdog unfed, even though that loop goes on. */
void pg_watchdog_feed(pg_player *player);
/* The loop is over, so that the watchdog does not cut the last save short. */
void pg_watchdog_dismiss(void);
