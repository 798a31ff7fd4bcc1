/* Has each second evaluated, and keeps the list of alerts. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "detector_state.h"
#include "portglow/base/time_sum.h"

pg_alert *pg_detector_find(pg_detector *detector, uint64_t id) {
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
    pg_alert *listed = pg_detector_find(detector, alert->id);
    if (listed)
        copy_findings(found ? listed : alert, found ? alert : listed);
    pthread_mutex_unlock(&detector->lock);
}

void pg_detector_list(pg_detector *detector, pg_alert *alert) {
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
    for (uint64_t back = 1;
         detector->desc.most_packets && back <= PG_MIN(detector->busy_ticks, PG_RECENT_TICKS); back++) {
        const uint64_t at = (detector->busy_ticks - back) % PG_RECENT_TICKS;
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
    if (transition == PG_TRANSITION_START && (muted || pg_detector_leaves_to_probes(detector, alert)))
        return;
    if (transition == PG_TRANSITION_START)
        pg_detector_list(detector, alert);
    pg_alert *listed = pg_detector_find(detector, alert->id);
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
    detector->state = pg_alert_state_create(&(pg_alert_state_desc){&detector->mutes, on_transition, identify,
                                                                   detector, desc->probes != PG_PROBES_NONE});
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
        detector->recent[detector->busy_ticks % PG_RECENT_TICKS].tick = tick->tick;
        detector->recent[detector->busy_ticks++ % PG_RECENT_TICKS].packets =
            pg_delta_total(tick->delta).packets;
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
        if (detector->hide_hosts)
            pg_alert_drop_hosts(&alerts[at]);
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
