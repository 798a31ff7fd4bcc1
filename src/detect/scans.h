/* Finds machines that try many ports of a host, or one port of many hosts, however slowly. */
#pragma once

#include "floods.h"

typedef struct pg_scans pg_scans;

pg_scans *pg_scans_create(void); /* free() it */
/* Adds a finding for each culprit, and marks its ports in the interval. It leaves out the floods' flows. */
void pg_scans_find(pg_scans *scans, const pg_judged_flows *flows, const pg_floods *floods,
                   pg_interval *interval, pg_findings *findings);
