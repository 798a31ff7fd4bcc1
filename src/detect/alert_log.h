/* The log of alerts: whole lines or none, and no waiting. Lines that a full disk or a pipe's reader cannot
 * take yet are held, and tried again on a thread of its own. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_alert_log pg_alert_log;

/* Touches no file. Borrows the path; "-" is standard output. */
pg_alert_log *pg_alert_log_create(const char *path);
/* Makes the file, to show now whether it can be written. A FIFO need not have a reader yet. */
bool pg_alert_log_start(pg_alert_log *log, pg_error *error);
void pg_alert_log_add(pg_alert_log *log, const char *line);
/* Gives a pipe's reader a last chance, frees the log, and fails where any line was lost. Accepts NULL. */
bool pg_alert_log_close(pg_alert_log *log, pg_error *error);
