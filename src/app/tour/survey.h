/* What a tour is made from: a whole capture's alerts, its totals, and its traffic in equal parts of the time
 * that is played. */
#pragma once

#include "../replay_plan.h"
#include "portglow/counters/derived_figures.h"

enum { PG_SURVEY_PARTS = 4096, PG_SURVEY_SERVICES = 16 };

typedef struct pg_survey_service {
    uint32_t key;
    float share; /* of the packets or of the bytes, whichever is larger */
    pg_counter counter;
} pg_survey_service;

typedef struct pg_survey_traffic {
    pg_counter all;
    uint32_t count;
    pg_survey_service services[PG_SURVEY_SERVICES]; /* largest share first */
} pg_survey_traffic;

typedef struct pg_survey {
    pg_replay_extent extent;
    pg_survey_traffic total;
    pg_summary protocols; /* of the total */
    uint32_t part_count, alert_count;
    int64_t edges[PG_SURVEY_PARTS + 1]; /* whole ticks, but for the last */
    pg_survey_traffic parts[PG_SURVEY_PARTS];
    pg_alert alerts[PG_MOST_ALERTS];
    bool whole; /* or else `fault` says why the input ended early */
    pg_error fault;
} pg_survey;

/* Counts the session's input once, before it is played, and fills its index of alerts. NULL on failure. */
pg_survey *pg_survey_create(pg_session *session, pg_error *error);
void pg_survey_destroy(pg_survey *survey);

float pg_survey_share(pg_counter some,
                      pg_counter all); /* of the packets or of the bytes, whichever is larger */
pg_counter pg_survey_counter(const pg_survey_traffic *traffic, uint32_t key); /* PG_ABSENT is all of it */
