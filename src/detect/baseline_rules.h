/* The thresholds that go by the baseline: what, in one second, is beyond normal. docs/alerts.md says the same
 * in words. */
#pragma once

#include "finding.h"
#include "interval.h"

enum { PG_BUSY_RATE = 100 /* packets a second */ };

/* Marks the ports and transports of a closed second that surge or are newly busy. */
void pg_rules_evaluate(pg_interval *interval, const pg_baseline *baseline);
/* Teaches a judged second to the baseline. */
void pg_rules_update_baseline(const pg_interval *interval, const pg_findings *findings,
                              pg_baseline *baseline);

/* Whether a key is far above normal, in this second or the last. */
bool pg_rules_is_surge(const pg_interval *interval, uint32_t key);
bool pg_rules_is_usual(const pg_interval *interval, uint32_t key);
/* Whether the same flood or storm has come at this hour on two earlier days. */
bool pg_rules_is_habit(const pg_baseline *baseline, const pg_finding *finding);
/* Whether it is worth an alert that a service, whose unbroken run began at `since`, has stopped. */
bool pg_rules_is_missed(const pg_interval *interval, const pg_baseline *baseline, uint32_t key,
                        uint32_t since);
bool pg_rules_is_loss(const pg_interval *interval);
