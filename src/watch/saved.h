/* What the watch and the metrics keep in the state file. Any thread. */
#pragma once

#include "portglow/metrics.h"
#include "wire.h"

void pg_watch_transfer(pg_watch *watch, pg_wire *wire);
void pg_metrics_transfer(pg_metrics *metrics, pg_wire *wire);

/* Back to how they were created, after a load that failed part of the way. */
void pg_watch_forget(pg_watch *watch);
void pg_metrics_forget(pg_metrics *metrics);
