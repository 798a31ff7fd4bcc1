/* The thread that follows the links' state and load, so that no rx queue ever stops to open a handle. */
#pragma once

#include "interfaces.h"

typedef struct pg_monitor pg_monitor;

/* Looks at the links once, on the calling thread. */
pg_monitor *pg_monitor_create(pg_interfaces *interfaces, pg_error *error);
/* Any thread, any number of times. The monitor inherits the privileges of the first caller. */
void pg_monitor_start(pg_monitor *monitor);
void pg_monitor_destroy(pg_monitor *monitor);

/* Any thread. A queue is falling behind on this interface. */
void pg_monitor_report_backlog(pg_monitor *monitor, pg_interface *interface);
