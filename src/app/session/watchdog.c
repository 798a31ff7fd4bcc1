#include "watchdog.h"

#include <systemd/sd-daemon.h>

void pg_watchdog_feed(pg_player *player) {
    static int64_t fed; /* when, or 0 */
    const int64_t now = pg_now();
    if (fed && now - fed < PG_SECOND)
        return;
    const pg_player_status status = pg_player_describe(player);
    const bool stuck =
        status.kind == PG_SOURCE_LIVE && (status.ended ? status.failed : status.heartbeat < fed);
    if (fed && stuck)
        return;
    fed = now;
    sd_notify(0, "READY=1\nWATCHDOG=1");
}

void pg_watchdog_dismiss(void) {
    sd_notify(0, "STOPPING=1");
}
