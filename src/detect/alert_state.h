/* Turns judged seconds into alerts, each with one start and one end. One thread at a time. */
#pragma once

#include "baseline_rules.h"
#include "finding.h"
#include "mute.h"

typedef enum pg_transition {
    PG_TRANSITION_START,
    PG_TRANSITION_WORSE, /* a newly busy service or a sweep became a flood */
    PG_TRANSITION_FIGURES,
    PG_TRANSITION_END
} pg_transition;

typedef struct pg_alert_state_desc {
    const pg_mutes *mutes; /* borrowed */
    /* At the start it gives the alert its id. One that it leaves at 0 starts again in each active second. */
    void (*listener)(void *context, pg_transition transition, pg_alert *alert);
    /* As in pg_detector_desc, but never NULL. */
    bool (*identify)(void *context, pg_alert *alert, int64_t from, int64_t to);
    void *context;
    bool lets_probes_speak; /* a busy or silent service waits a few seconds, for a probe's own alert */
} pg_alert_state_desc;

typedef struct pg_judged_second {
    pg_interval *interval;
    const pg_baseline *baseline;
    int64_t start, end; /* the same where only the last flows were left to judge */
    int64_t origin;     /* the stamp of time 0 */
} pg_judged_second;

typedef struct pg_alert_state pg_alert_state;

pg_alert_state *pg_alert_state_create(const pg_alert_state_desc *desc); /* free() it */
void pg_alert_state_follow(pg_alert_state *state, const pg_judged_second *second,
                           const pg_findings *findings);
void pg_alert_state_end_all(pg_alert_state *state);
