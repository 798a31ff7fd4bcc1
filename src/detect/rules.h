/* The thresholds: what, in one second, is beyond normal. docs/alerts.md says the same in words. */
#pragma once

#include "interval.h"

enum { PG_BUSY_RATE = 100, PG_FLOOD_RATE = 1000 /* packets a second */ };

/* Sets the severity and the streaks of the ports, transports and spreads in a closed second. */
void pg_rules_evaluate(pg_interval *interval, const pg_baseline *baseline);
/* Teaches a judged second to the baseline. */
void pg_rules_update_baseline(const pg_interval *interval, pg_baseline *baseline);

/* Whether a server, rather than a client, would be expected at a port. */
bool pg_rules_is_service(uint32_t key);
bool pg_rules_is_sweeping(const pg_interval *interval, pg_transport transport); /* in any range */
/* Whether a spread at flood severity is a sweep beyond doubt, so that one second of it is enough. */
bool pg_rules_is_plain_sweep(const pg_interval *interval, pg_transport transport, pg_port_range range);
/* Whether a port's rise is only the other end of a rise at a port that says more. */
bool pg_rules_is_echo(const pg_interval *interval, const pg_baseline *baseline, uint32_t key);
/* Whether it is worth an alert that a port has stopped. */
bool pg_rules_is_missed(const pg_interval *interval, const pg_baseline *baseline, uint32_t key);
bool pg_rules_is_loss(const pg_interval *interval);
