/* Turns evaluated seconds into alerts, each with one start and one end. One thread at a time. */
#pragma once

#include "mute.h"
#include "rules.h"

typedef enum pg_transition {
    PG_TRANSITION_START,
    PG_TRANSITION_WORSE, /* a newly busy service became a flood */
    PG_TRANSITION_FIGURES,
    PG_TRANSITION_END
} pg_transition;

/* At the start the listener gives the alert its id, or leaves it 0 to hear no more of it. */
typedef void pg_listener(void *context, pg_transition transition, pg_alert *alert);

typedef struct pg_alert_state pg_alert_state;

/* It borrows the mutes. free() it. */
pg_alert_state *pg_alert_state_create(const pg_mutes *mutes, pg_listener *listener, void *context);
/* The second runs from `start`, whose stamp is given, to `end`. */
void pg_alert_state_follow(pg_alert_state *state, pg_interval *interval, const pg_baseline *baseline,
                           int64_t start, int64_t end, int64_t stamp);
void pg_alert_state_end_all(pg_alert_state *state);
