/* Finds the live links that are down, silent where they never are, or full. */
#pragma once

#include "finding.h"
#include "portglow/pipeline/tick.h"

typedef struct pg_link_faults pg_link_faults;

/* It borrows both. free() it. */
pg_link_faults *pg_link_faults_create(pg_link_table *table, pg_source *source);
void pg_link_faults_add(pg_link_faults *self, const pg_tick *tick);
/* Ends a whole second, at that time. */
void pg_link_faults_find(pg_link_faults *self, int64_t end, pg_findings *findings);
/* Whether, as of that second, a probe's counts are late, or have been missing from about this time. */
bool pg_link_faults_lack_probe_since(const pg_link_faults *self, int64_t time);
