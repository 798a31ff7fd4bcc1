/* Has each second evaluated, and keeps the list of alerts. */
#include "portglow/detect/detector.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "alert_file.h"
#include "link_faults.h"
#include "mute.h"
#include "notify.h"
#include "portglow/base/time_sum.h"
#include "scans.h"
#include "storms.h"
#include "ticks_to_seconds.h"

enum { RECENT_TICKS = 256 };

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
    } recent[RECENT_TICKS]; /* the last that had packets */
    int64_t origin;         /* the stamp of time 0, as the last tick had it */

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

static pg_alert *find(pg_detector *detector, uint64_t id) {
    for (uint32_t at = detector->count; at-- > 0;)
        if (detector->alerts[at].id == id)
            return &detector->alerts[at];
    return NULL;
}

static bool is_muted(const pg_detector *detector, const pg_alert *alert) {
    return pg_mutes_cover(&detector->mutes, alert);
}

static void copy_findings(pg_alert *to, const pg_alert *from) {
    memcpy(to->hosts, from->hosts, sizeof to->hosts);
    memcpy(to->capture, from->capture, sizeof to->capture);
}

static void exchange(void *context, pg_alert *alert, bool found) {
    pg_detector *detector = context;
    pthread_mutex_lock(&detector->lock);
    pg_alert *listed = find(detector, alert->id);
    if (listed)
        copy_findings(found ? listed : alert, found ? alert : listed);
    pthread_mutex_unlock(&detector->lock);
}

static void add_to_list(pg_detector *detector, pg_alert *alert) {
    if (detector->count == PG_MOST_ALERTS) {
        pg_alert *oldest = detector->alerts;
        while (oldest->open)
            oldest++;
        memmove(oldest, oldest + 1, (size_t)(detector->alerts + --detector->count - oldest) * sizeof *oldest);
    }
    alert->id = ++detector->last_id;
    detector->alerts[detector->count++] = *alert;
}

/* The start of the ticks that an alert's query can afford: one at least. */
static int64_t earliest_affordable(const pg_detector *detector) {
    uint64_t packets = 0;
    for (uint64_t back = 1; detector->desc.most_packets && back <= PG_MIN(detector->busy_ticks, RECENT_TICKS);
         back++) {
        const uint64_t at = (detector->busy_ticks - back) % RECENT_TICKS;
        packets += detector->recent[at].packets;
        if (packets >= detector->desc.most_packets)
            return detector->recent[at].tick * PG_TICK;
    }
    return 0;
}

/* With the lock held. A run that gathers no hosts knows the parties only for the sake of its mutes. */
static void on_transition(void *context, pg_transition transition, pg_alert *alert) {
    pg_detector *detector = context;
    const bool muted = is_muted(detector, alert);
    if (transition == PG_TRANSITION_START && muted)
        return;
    if (transition == PG_TRANSITION_START)
        add_to_list(detector, alert);
    pg_alert *listed = find(detector, alert->id);
    assert(listed); /* an open alert is never pushed out */
    copy_findings(alert, listed);
    *listed = *alert;
    if (detector->hide_hosts)
        listed->parties = (pg_parties){0};
    if (transition == PG_TRANSITION_FIGURES || (transition == PG_TRANSITION_WORSE && muted))
        return;
    detector->raised[alert->kind] += transition != PG_TRANSITION_END;
    pg_notify_post(detector->notify, transition, listed, earliest_affordable(detector));
}

static bool identify(void *context, pg_alert *alert, int64_t from, int64_t to) {
    const pg_detector_desc *const desc = &((const pg_detector *)context)->desc;
    return !desc->identify || desc->identify(desc->context, alert, from, to);
}

static void take_step(void *detector, const pg_detector_step *step);

pg_detector *pg_detector_create(const pg_detector_desc *desc, pg_error *error) {
    pg_detector *detector = pg_alloc(1, sizeof *detector);
    pthread_mutex_init(&detector->lock, NULL);
    detector->desc = *desc;
    detector->hide_hosts = !desc->find_hosts;
    detector->baseline = pg_baseline_create(desc->dense);
    detector->interval = pg_interval_create(desc->dense);
    detector->state =
        pg_alert_state_create(&(pg_alert_state_desc){&detector->mutes, on_transition, identify, detector});
    detector->seconds = pg_ticks_to_seconds_create(
        &(pg_ticks_to_seconds_desc){take_step, detector, desc->dense, desc->may_trail});
    detector->floods = pg_floods_create();
    detector->scans = pg_scans_create();
    detector->link_faults = desc->live ? pg_link_faults_create(desc->links, desc->live) : NULL;
    bool good = true;
    for (uint32_t at = 0; good && at < desc->mute_count; at++)
        good = pg_mutes_add(&detector->mutes, desc->mute[at], error);
    if (good && (detector->notify = pg_notify_create(desc, exchange, detector, error)))
        return detector;
    pg_detector_destroy(detector);
    return NULL;
}

bool pg_detector_start(pg_detector *detector, pg_error *error) {
    return pg_notify_start(detector->notify, error);
}

bool pg_detector_close_outputs(pg_detector *detector, pg_error *error) {
    return pg_notify_close(detector->notify, error);
}

void pg_detector_destroy(pg_detector *detector) {
    if (!detector)
        return;
    pg_ticks_to_seconds_destroy(detector->seconds);
    pg_notify_destroy(detector->notify);
    free(detector->unknown);
    free(detector->state);
    free(detector->interval);
    pg_floods_destroy(detector->floods);
    free(detector->scans);
    free(detector->link_faults);
    pg_baseline_destroy(detector->baseline);
    pthread_mutex_destroy(&detector->lock);
    free(detector);
}

static void find_incidents(pg_detector *detector, const pg_judged_second *second,
                           const pg_detector_step *step) {
    pg_findings *const findings = &detector->findings;
    findings->count = 0;
    if (detector->link_faults && second->end - second->start == PG_SECOND)
        pg_link_faults_find(detector->link_faults, second->end, findings);
    pg_storms_find(&detector->storms, step->end_tick, detector->interval, findings);
    pg_floods_find(detector->floods, &step->flows, detector->interval, findings);
    pg_scans_find(detector->scans, &step->flows, detector->floods, detector->interval, findings);
}

/* The last second of a stretch adds nothing to the baseline. */
static void evaluate(pg_detector *detector, const pg_detector_step *step) {
    const bool last = step->action == PG_DETECTOR_STEP_LAST_SECOND;
    const int64_t end = step->end_tick * PG_TICK,
                  start = last ? end / PG_SECOND * PG_SECOND : end - PG_SECOND;
    const pg_judged_second second = {detector->interval, detector->baseline, start, end, detector->origin};
    pg_interval_close(detector->interval, step->sum);
    pthread_mutex_lock(&detector->lock);
    pg_baseline_begin(detector->baseline, pg_stamp_sum(detector->origin, PG_MIN(start, end - 1)));
    pg_rules_evaluate(detector->interval, detector->baseline);
    find_incidents(detector, &second, step);
    pg_alert_state_follow(detector->state, &second, &detector->findings);
    if (!last) {
        pg_rules_update_baseline(detector->interval, &detector->findings, detector->baseline);
        pg_baseline_end(detector->baseline);
    }
    pthread_mutex_unlock(&detector->lock);
    pg_interval_next(detector->interval);
    if (detector->desc.wait == PG_DETECTOR_WAIT_ALWAYS ||
        (detector->desc.wait == PG_DETECTOR_WAIT_FOR_ROOM && pg_notify_is_filling(detector->notify)))
        pg_notify_wait(detector->notify);
}

static void end_stretch(pg_detector *detector) {
    detector->storms = (pg_storms){0};
    pthread_mutex_lock(&detector->lock);
    pg_alert_state_end_all(detector->state);
    pthread_mutex_unlock(&detector->lock);
    pg_interval_leap(detector->interval);
    detector->busy_ticks = 0;
}

static void add_tick(pg_detector *detector, const pg_tick *tick) {
    detector->origin = pg_stamp_sum(tick->stamp, -tick->tick * PG_TICK);
    detector->interval->dropped += tick->dropped;
    pg_storms_add(&detector->storms, tick);
    if (detector->link_faults)
        pg_link_faults_add(detector->link_faults, tick);
    if (tick->delta.count) {
        detector->recent[detector->busy_ticks % RECENT_TICKS].tick = tick->tick;
        detector->recent[detector->busy_ticks++ % RECENT_TICKS].packets = pg_delta_total(tick->delta).packets;
    }
}

static void take_step(void *detector, const pg_detector_step *step) {
    if (step->action == PG_DETECTOR_STEP_TICK)
        add_tick(detector, &step->tick);
    else if (step->action == PG_DETECTOR_STEP_END)
        end_stretch(detector);
    else
        evaluate(detector, step);
}

void pg_detector_ticks(void *context, const pg_tick *ticks, uint32_t count) {
    pg_ticks_to_seconds_add(((pg_detector *)context)->seconds, ticks, count);
}

void pg_detector_wait_idle(pg_detector *detector) {
    pg_notify_wait(detector->notify);
}

void pg_detector_finish(pg_detector *detector) {
    pg_ticks_to_seconds_end_stretch(detector->seconds);
    pg_notify_wait(detector->notify);
}

pg_detector_status pg_detector_describe(pg_detector *detector) {
    pthread_mutex_lock(&detector->lock);
    pg_detector_status status = {.learned = pg_baseline_learned(detector->baseline),
                                 .listed = detector->count};
    status.learning = status.learned < 1;
    memcpy(status.raised, detector->raised, sizeof status.raised);
    for (const pg_alert *alert = detector->alerts; alert < detector->alerts + detector->count; alert++)
        if (alert->open && !is_muted(detector, alert)) {
            status.open++;
            status.open_by_kind[alert->kind]++;
        }
    pthread_mutex_unlock(&detector->lock);
    return status;
}

uint32_t pg_detector_alerts(pg_detector *detector, pg_alert *alerts, uint32_t most) {
    pthread_mutex_lock(&detector->lock);
    const uint32_t count = PG_MIN(most, detector->count);
    for (uint32_t at = 0; at < count; at++) {
        alerts[at] = detector->alerts[detector->count - count + at];
        alerts[at].muted = is_muted(detector, &alerts[at]);
        if (detector->hide_hosts) {
            memset(alerts[at].hosts, 0, sizeof alerts[at].hosts);
            alerts[at].parties = (pg_parties){0};
        }
    }
    pthread_mutex_unlock(&detector->lock);
    return count;
}

bool pg_detector_mute(pg_detector *detector, pg_mute mute, bool muted) {
    pthread_mutex_lock(&detector->lock);
    const bool done = pg_mutes_set(&detector->mutes, mute, muted);
    pthread_mutex_unlock(&detector->lock);
    return done;
}

bool pg_detector_muted(pg_detector *detector, pg_mute mute) {
    pthread_mutex_lock(&detector->lock);
    const bool muted = pg_mutes_has(&detector->mutes, mute);
    pthread_mutex_unlock(&detector->lock);
    return muted;
}

void pg_detector_mark_muted(pg_detector *detector, pg_alert *alerts, uint32_t count) {
    pthread_mutex_lock(&detector->lock);
    for (uint32_t at = 0; at < count; at++)
        alerts[at].muted = is_muted(detector, &alerts[at]);
    pthread_mutex_unlock(&detector->lock);
}

void pg_detector_normals(pg_detector *detector, uint32_t first_key, uint32_t count, float *normals) {
    pthread_mutex_lock(&detector->lock);
    for (uint32_t at = 0; at < count; at++)
        normals[at] = pg_baseline_normal(detector->baseline, first_key + at);
    pthread_mutex_unlock(&detector->lock);
}

static void save_alerts(void *context, pg_serial *serial) {
    pg_detector *detector = context;
    const uint32_t unknown = detector->unknown_count;
    pg_serial_u64(serial, &detector->last_id);
    pg_serial_below(serial, detector->count + unknown, UINT32_MAX);
    for (uint32_t at = 0, other = 0; at < detector->count || other < unknown;) {
        const bool known_first = other == unknown || (at < detector->count &&
                                                      detector->alerts[at].id < detector->unknown[other].id);
        pg_alert_serialize(known_first ? &detector->alerts[at++] : &detector->unknown[other++], serial,
                           false);
    }
}

/* An alert that was open comes back as ended, at its last sign. Of too many, the newest are kept. */
static void read_alerts(pg_detector *detector, pg_serial *serial, bool format_1) {
    pg_serial_u64(serial, &detector->last_id);
    detector->count = detector->unknown_count = 0;
    for (uint32_t left = pg_serial_below(serial, 0, UINT32_MAX); left > 0 && !serial->failed; left--) {
        pg_alert alert = {0};
        pg_alert_serialize(&alert, serial, format_1);
        if (left > PG_MOST_ALERTS)
            continue;
        if (alert.kind < PG_ALERT_KINDS) {
            detector->alerts[detector->count++] = alert;
        } else {
            detector->unknown = pg_realloc(detector->unknown, detector->unknown_count + 1, sizeof alert);
            detector->unknown[detector->unknown_count++] = alert;
        }
    }
}

static void load_alerts(void *detector, pg_serial *serial) {
    read_alerts(detector, serial, false);
}

static void save_details(void *context, pg_serial *serial) {
    pg_detector *detector = context;
    pg_serial_below(serial, detector->count + detector->unknown_count, UINT32_MAX);
    for (uint32_t at = 0; at < detector->count; at++)
        pg_alert_serialize_details(&detector->alerts[at], serial);
    for (uint32_t at = 0; at < detector->unknown_count; at++)
        pg_alert_serialize_details(&detector->unknown[at], serial);
}

/* A release that lacks them has kept them, and may have dropped some of their alerts. */
static void load_details(void *context, pg_serial *serial) {
    pg_detector *detector = context;
    for (uint32_t left = pg_serial_below(serial, 0, UINT32_MAX); left > 0 && !serial->failed; left--) {
        pg_alert details = {0};
        pg_alert_serialize_details(&details, serial);
        pg_alert *alert = find(detector, details.id);
        for (uint32_t at = 0; !alert && at < detector->unknown_count; at++)
            alert = detector->unknown[at].id == details.id ? &detector->unknown[at] : NULL;
        if (alert)
            pg_alert_copy_details(alert, &details);
    }
}

static void load_format_1(void *context, pg_serial *serial) {
    pg_detector *detector = context;
    pg_baseline_load_format_1(detector->baseline, serial);
    read_alerts(detector, serial, true);
}

void pg_detector_transfer(pg_detector *detector, pg_sections *sections) {
    pthread_mutex_lock(&detector->lock);
    if (sections->reading)
        pg_sections_transfer(sections, PG_SECTION_FORMAT_1_DETECTOR, load_format_1, detector);
    pg_baseline_transfer(detector->baseline, sections);
    pg_sections_transfer(sections, "alerts", sections->reading ? load_alerts : save_alerts, detector);
    pg_sections_transfer(sections, "alert details", sections->reading ? load_details : save_details,
                         detector);
    pthread_mutex_unlock(&detector->lock);
}

static void move_back(pg_alert *alerts, uint32_t count, int64_t by) {
    for (uint32_t at = 0; at < count; at++) {
        alerts[at].start = PG_MAX(alerts[at].start, by) - by;
        alerts[at].end = PG_MAX(alerts[at].end, by) - by;
        alerts[at].raised = PG_MAX(alerts[at].raised, by) - by;
    }
}

void pg_detector_set_clock_back(pg_detector *detector, int64_t by) {
    pthread_mutex_lock(&detector->lock);
    move_back(detector->alerts, detector->count, by);
    move_back(detector->unknown, detector->unknown_count, by);
    pthread_mutex_unlock(&detector->lock);
}

void pg_detector_reset(pg_detector *detector) {
    pthread_mutex_lock(&detector->lock);
    pg_baseline_destroy(detector->baseline);
    detector->baseline = pg_baseline_create(false);
    detector->count = detector->unknown_count = 0;
    detector->last_id = 0;
    pthread_mutex_unlock(&detector->lock);
}
