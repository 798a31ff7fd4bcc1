/* What makes the flows to one victim a flood. docs/alerts.md says the same in words. */
#pragma once

#include "flow_tally.h"
#include "interval.h"
#include "portglow/detect/alert.h"

enum {
    PG_FEWEST_FLOOD_PACKETS = 500,  /* within a second */
    PG_LASTING_FLOOD_PACKETS = 200, /* the same for one that goes on */
    PG_MANY_SENDERS = 50
};

/* One part of a flood. Its `choice` has no types where there is none. */
typedef struct pg_flood_part {
    pg_flow_choice choice;
    pg_vector vector;
} pg_flood_part;

typedef struct pg_flood_question {
    pg_flow_group group;
    int64_t start, end; /* ticks, about a second apart */
    const pg_judged_flows *flows;
    uint32_t leniency;           /* the limits are divided by this */
    const pg_interval *interval; /* once it has been evaluated */
} pg_flood_question;

/* Judges the flows of one type, with the fragments that belong to them. */
pg_flood_part pg_flood_part_of(const pg_flood_question *question, pg_flow_type type);
