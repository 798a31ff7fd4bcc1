/* Cuts ticks into seconds, has each evaluated, and keeps the list of alerts. */
#include "portglow/detect/detector.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "alert.h"
#include "mute.h"
#include "notify.h"
#include "portglow/base/time_sum.h"

enum {
    TICKS_A_SECOND = PG_SECOND / PG_TICK,
    RECENT_TICKS = 256,
    LONGEST_GAP = 120 /* empty seconds that are evaluated; the rest of a longer gap was not watched */
};

struct pg_detector {
    pg_notify *notify;
    pg_detector_wait wait;
    bool hide_hosts; /* a run that gathers none does not give out those from saved state either */

    /* The ticking thread's own. */
    pg_interval *interval;
    pg_alert_state *state;
    uint64_t most_packets, busy_ticks;
    struct {
        int64_t tick;
        uint64_t packets;
    } recent[RECENT_TICKS]; /* the last that had packets */
    bool started;
    int64_t next_tick;
    int64_t origin; /* the stamp of time 0, as the last tick had it */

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
    for (uint64_t back = 1; detector->most_packets && back <= PG_MIN(detector->busy_ticks, RECENT_TICKS);
         back++) {
        const uint64_t at = (detector->busy_ticks - back) % RECENT_TICKS;
        packets += detector->recent[at].packets;
        if (packets >= detector->most_packets)
            return detector->recent[at].tick * PG_TICK;
    }
    return 0;
}

/* With the lock held. */
static void on_transition(void *context, pg_transition transition, pg_alert *alert) {
    pg_detector *detector = context;
    if (transition == PG_TRANSITION_START && is_muted(detector, alert))
        return;
    if (transition == PG_TRANSITION_START)
        add_to_list(detector, alert);
    pg_alert *listed = find(detector, alert->id);
    assert(listed); /* an open alert is never pushed out */
    copy_findings(alert, listed);
    *listed = *alert;
    if (transition == PG_TRANSITION_FIGURES ||
        (transition == PG_TRANSITION_WORSE && is_muted(detector, alert)))
        return;
    detector->raised[alert->kind] += transition != PG_TRANSITION_END;
    pg_notify_post(detector->notify, transition, alert, earliest_affordable(detector));
}

pg_detector *pg_detector_create(const pg_detector_desc *desc, pg_error *error) {
    pg_detector *detector = pg_alloc(1, sizeof *detector);
    pthread_mutex_init(&detector->lock, NULL);
    detector->most_packets = desc->most_packets;
    detector->wait = desc->wait;
    detector->hide_hosts = !desc->find_hosts;
    detector->baseline = pg_baseline_create(desc->dense);
    detector->interval = pg_interval_create(desc->dense);
    detector->state = pg_alert_state_create(&detector->mutes, on_transition, detector);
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
    pg_notify_destroy(detector->notify);
    free(detector->unknown);
    free(detector->state);
    free(detector->interval);
    pg_baseline_destroy(detector->baseline);
    pthread_mutex_destroy(&detector->lock);
    free(detector);
}

/* Evaluates the second that ends with the tick before next_tick. Part of a second adds nothing to the
 * baseline. */
static void evaluate(pg_detector *detector) {
    const int64_t end = detector->next_tick * PG_TICK, start = (end - 1) / PG_SECOND * PG_SECOND;
    pg_interval_close(detector->interval);
    pthread_mutex_lock(&detector->lock);
    pg_baseline_begin(detector->baseline, pg_stamp_sum(detector->origin, start));
    pg_rules_evaluate(detector->interval, detector->baseline);
    pg_alert_state_follow(detector->state, detector->interval, detector->baseline, start, end,
                          pg_stamp_sum(detector->origin, start));
    if (end - start == PG_SECOND) {
        pg_rules_update_baseline(detector->interval, detector->baseline);
        pg_baseline_end(detector->baseline);
    }
    pthread_mutex_unlock(&detector->lock);
    pg_interval_next(detector->interval);
    if (detector->wait == PG_DETECTOR_WAIT_ALWAYS ||
        (detector->wait == PG_DETECTOR_WAIT_FOR_ROOM && pg_notify_is_filling(detector->notify)))
        pg_notify_wait(detector->notify);
}

/* Ends a stretch of watching. */
static void end_stretch(pg_detector *detector) {
    if (detector->started && detector->next_tick % TICKS_A_SECOND)
        evaluate(detector);
    pthread_mutex_lock(&detector->lock);
    pg_alert_state_end_all(detector->state);
    pthread_mutex_unlock(&detector->lock);
    pg_interval_leap(detector->interval);
    detector->started = false;
    detector->busy_ticks = 0;
}

static void pass_empty_seconds(pg_detector *detector, int64_t until_tick) {
    for (uint32_t passed = 0; detector->next_tick / TICKS_A_SECOND < until_tick / TICKS_A_SECOND; passed++) {
        if (passed > LONGEST_GAP) {
            end_stretch(detector);
            return;
        }
        detector->next_tick = (detector->next_tick / TICKS_A_SECOND + 1) * TICKS_A_SECOND;
        evaluate(detector);
    }
}

void pg_detector_tick(void *context, const pg_tick *tick) {
    pg_detector *detector = context;
    if (detector->started && tick->after_seek)
        end_stretch(detector);
    else if (detector->started)
        pass_empty_seconds(detector, tick->tick);
    detector->started = true;
    detector->next_tick = tick->tick + 1;
    detector->origin = pg_stamp_sum(tick->stamp, -tick->tick * PG_TICK);
    const uint64_t before = detector->interval->packets;
    pg_interval_add(detector->interval, tick);
    if (tick->delta.count) {
        detector->recent[detector->busy_ticks % RECENT_TICKS].tick = tick->tick;
        detector->recent[detector->busy_ticks++ % RECENT_TICKS].packets =
            detector->interval->packets - before;
    }
    if (detector->next_tick % TICKS_A_SECOND == 0)
        evaluate(detector);
}

void pg_detector_wait_idle(pg_detector *detector) {
    pg_notify_wait(detector->notify);
}

void pg_detector_finish(pg_detector *detector) {
    end_stretch(detector);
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
            memset(alerts[at].hosts, 0, sizeof alerts[at].hosts);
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
