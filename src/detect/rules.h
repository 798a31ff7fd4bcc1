/* The thresholds: what, in one second, is beyond normal. docs/alerts.md says the same in words. */
#pragma once

#include "interval.h"

enum { PG_BUSY_RATE = 100, PG_FLOOD_RATE = 1000 /* packets a second */ };

/* Sets the severity and the streaks of the ports, transports and spreads in a closed second. */
void pg_rules_evaluate(pg_interval *interval, const pg_baseline *baseline);
/* Teaches a judged second to the baseline. */
void pg_rules_update_baseline(const pg_interval *interval, pg_baseline *baseline);

/* Whether a server, rather than a client, would be expected at a port. */
bool pg_rules_is_well_known(uint32_t key);
bool pg_rules_is_sweeping(const pg_interval *interval, pg_transport transport); /* in any range */
/* Whether a spread at flood severity is a sweep beyond doubt, so that one second of it is enough. */
bool pg_rules_is_plain_sweep(const pg_interval *interval, pg_transport transport, pg_port_range range);
/* These two take a source or destination port that floods. Either the packets are its own service's; or they
 * are ownerless, since their services are many or are the victim's; or else it is one service's client. */
bool pg_rules_is_own_service(const pg_interval *interval, uint32_t key);
bool pg_rules_is_ownerless(const pg_interval *interval, uint32_t key);
/* Whether a service's packets are those of such an ownerless flood. */
bool pg_rules_is_part_of(const pg_interval *interval, uint32_t service, uint32_t flood);
/* Whether it is worth an alert that a service, whose unbroken run began at `since`, has stopped. */
bool pg_rules_is_missed(const pg_interval *interval, const pg_baseline *baseline, uint32_t key,
                        uint32_t since);
bool pg_rules_is_loss(const pg_interval *interval);
