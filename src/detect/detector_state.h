/* The inside of a detector. detector.c judges, relayed_alerts.c lists the probes' alerts, and detector_file.c
 * saves. */
#pragma once

#include "link_faults.h"
#include "mute.h"
#include "notify.h"
#include "portglow/detect/detector.h"
#include "scans.h"
#include "storms.h"
#include "ticks_to_seconds.h"

enum { PG_RECENT_TICKS = 256 };

struct pg_detector {
    pg_notify *notify;
    pg_detector_desc desc;
    bool hide_hosts; /* a run that gathers none does not give out those from saved state either */

    pg_ticks_to_seconds *seconds; /* the ticking thread's own */

    /* These belong to whichever thread takes the steps. */
    pg_interval *interval;
    pg_alert_state *state;
    pg_floods *floods;
    pg_scans *scans;
    pg_storms storms;
    pg_link_faults *link_faults; /* or NULL */
    pg_findings findings;
    uint64_t busy_ticks;
    struct {
        int64_t tick;
        uint64_t packets;
    } recent[PG_RECENT_TICKS]; /* the last that had packets */
    int64_t origin;            /* the stamp of time 0, as the last tick had it */

    pthread_mutex_t lock; /* guards the rest */
    pg_baseline *baseline;
    pg_mutes mutes;
    pg_alert alerts[PG_MOST_ALERTS]; /* oldest first */
    uint32_t count;
    pg_alert *unknown; /* saved by a later release, of kinds that this one lacks: kept, and not shown */
    uint32_t unknown_count;
    uint64_t last_id;
    uint64_t raised[PG_ALERT_KINDS];
};

/* With the lock held. */
pg_alert *pg_detector_find(pg_detector *detector, uint64_t id);
void pg_detector_list(pg_detector *detector, pg_alert *alert); /* gives it its id */
/* Whether an alert of its own would say nothing that the probes do not. */
bool pg_detector_leaves_to_probes(const pg_detector *detector, const pg_alert *alert);
