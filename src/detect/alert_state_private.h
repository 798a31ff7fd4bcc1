/* The inside of pg_alert_state, shared by alert_state.c, which keeps alerts, and correlate.c, which finds new
 * ones. */
#pragma once

#include "alert_state.h"

enum { PG_MOST_OPEN = 32, PG_MOST_REGULARS = 1024 };

typedef struct pg_tracked_alert {
    pg_alert alert; /* alert.open is false in a free slot, which remembers the alert that last had it */
    uint32_t key;
    uint32_t began, active; /* on the seconds' clock */
    uint32_t hold;
    uint32_t others; /* services that fell silent with it */
    uint64_t delivered;
} pg_tracked_alert;

struct pg_alert_state {
    const pg_mutes *mutes;
    pg_listener *listener;
    void *context;
    pg_tracked_alert slots[PG_MOST_OPEN];
    uint32_t regulars[PG_MOST_REGULARS], regular_count; /* services and their answers that would be missed */

    /* Of the second being followed. */
    pg_interval *interval;
    const pg_baseline *baseline;
    int64_t start, end, stamp;
};

/* Opens an alert whose anomalies began `seconds` ago, this one included. Returns NULL if too many are open.
 */
pg_tracked_alert *pg_alert_state_begin(pg_alert_state *state, pg_alert_kind kind, pg_transport transport,
                                       uint32_t key, uint32_t seconds);
void pg_alert_state_emit(pg_alert_state *state, pg_tracked_alert *tracked, pg_transition transition);
/* Opens an alert for each anomaly in the second that no open one accounts for. */
void pg_correlate(pg_alert_state *state);

/* The open alert after `tracked`, or the first if that is NULL. */
static inline pg_tracked_alert *pg_alert_state_next_open(pg_alert_state *state, pg_tracked_alert *tracked) {
    for (tracked = tracked ? tracked + 1 : state->slots; tracked < state->slots + PG_MOST_OPEN; tracked++)
        if (tracked->alert.open)
            return tracked;
    return NULL;
}
