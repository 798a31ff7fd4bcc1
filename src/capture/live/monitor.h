/* The thread that follows the links' state and load, so that no rx queue ever stops to open a handle. */
#pragma once

#include "interfaces.h"

typedef struct pg_monitor pg_monitor;

/* Run on the monitor's thread, ten times a second or more. */
typedef struct pg_monitor_task {
    void (*run)(void *context);
    void *context;
} pg_monitor_task;

pg_monitor *pg_monitor_create(pg_interfaces *interfaces, pg_monitor_task task, pg_error *error);
/* Looks at the links once, then starts the thread, which inherits the caller's privileges. */
void pg_monitor_start(pg_monitor *monitor);
void pg_monitor_destroy(pg_monitor *monitor);

/* Any thread. A queue is falling behind on this interface. */
void pg_monitor_report_backlog(pg_monitor *monitor, pg_interface *interface);
