#include "portglow/notify.h"

#include <systemd/sd-daemon.h>

#include "portglow/base.h"

void pg_notify_alive(void) {
    static int64_t next;
    if (pg_now() < next)
        return;
    next = pg_now() + PG_SECOND;
    sd_notify(0, "READY=1\nWATCHDOG=1");
}

void pg_notify_stopping(void) {
    sd_notify(0, "STOPPING=1");
}
