/* The inside of pg_alert_state. alert_state.c keeps alerts. alerts_from_departures.c opens those that go by
 * the baseline, and alerts_from_findings.c those that do not. */
#pragma once

#include "alert_state.h"
#include "portglow/counters/distinct_sketch.h"

enum { PG_MOST_OPEN = 64, PG_MOST_REGULARS = 1024 };

typedef struct pg_tracked_alert {
    pg_alert alert; /* alert.open is false in a free slot, which remembers the alert that last had it */
    pg_alert_detail detail;
    pg_prefix subject;                /* as in a finding */
    uint32_t key;                     /* of a busy or silent service, and otherwise a finding's number */
    uint32_t began, active, measured; /* on the seconds' clock */
    uint32_t opened, hold;
    bool dismissed;    /* its packets showed that it is no incident */
    uint64_t storms;   /* a bit for the number of each finding that it has taken in */
    uint64_t attempts; /* of a sweep, with those that it repeated */
    pg_distinct_sketch senders;
    uint64_t seen_senders;
    double all_senders; /* with those that the samples lacked */
} pg_tracked_alert;

static inline bool pg_is_link_outage(const pg_tracked_alert *tracked) {
    return tracked->alert.kind == PG_ALERT_LINK && tracked->detail.fault != PG_LINK_FULL;
}

struct pg_alert_state {
    pg_alert_state_desc desc;
    pg_tracked_alert *open[PG_MOST_OPEN + 1];           /* ended by NULL */
    uint32_t regulars[PG_MOST_REGULARS], regular_count; /* services and their answers that would be missed */
    pg_judged_second second;                            /* that is being followed */
    pg_tracked_alert slots[PG_MOST_OPEN];
};

/* Opens an alert with nothing measured yet. Returns NULL if too many are open. */
pg_tracked_alert *pg_alert_state_open(pg_alert_state *state, const pg_alert *alert, pg_prefix subject,
                                      uint32_t key);
/* The same for one that goes by the counters, with the `seconds` so far, this one included. */
pg_tracked_alert *pg_alert_state_begin(pg_alert_state *state, pg_alert_kind kind, uint32_t key,
                                       uint32_t seconds);
/* Fills in what the packets of its last second show. Returns false if they show that it is no incident. */
bool pg_alert_state_identify(const pg_alert_state *state, pg_alert *alert);
/* Has the packets looked at, where its kind needs that, and tells the listener. */
void pg_alert_state_raise(pg_alert_state *state, pg_tracked_alert *tracked);
void pg_alert_state_emit(pg_alert_state *state, pg_tracked_alert *tracked, pg_transition transition);
void pg_alert_state_end(pg_alert_state *state, const pg_tracked_alert *tracked);

/* Opens an alert for each anomaly in the second that no open one accounts for. */
void pg_alerts_from_departures(pg_alert_state *state);
void pg_alerts_from_findings(pg_alert_state *state, const pg_findings *findings);
