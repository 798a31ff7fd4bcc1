/* Finds the victims of floods among judged flows. */
#pragma once

#include "finding.h"
#include "flows.h"
#include "interval.h"

typedef struct pg_floods pg_floods;

pg_floods *pg_floods_create(void);
void pg_floods_destroy(pg_floods *floods);

/* Adds a finding for each, which lasts until the next call, and marks its ports in the interval. */
void pg_floods_find(pg_floods *floods, const pg_judged_flows *flows, pg_interval *interval,
                    pg_findings *findings);
/* Whether a flow was part of one of those, other than one that may be a sweep. */
bool pg_floods_include(const pg_floods *floods, const pg_flow *flow);
