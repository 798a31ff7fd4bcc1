/* Cuts ticks into seconds, has each judged, and keeps the list of alerts. */
#include "portglow/watch.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "alert.h"
#include "mute.h"
#include "outputs.h"

enum {
    TICKS_A_SECOND = PG_SECOND / PG_TICK,
    LONGEST_GAP = 120 /* empty seconds that are judged; the rest of a longer gap was not watched */
};

struct pg_watch {
    pg_outputs *outputs;
    bool patient;
    bool hide_hosts; /* a run that gathers none does not give out those from saved state either */

    /* The ticking thread's own. */
    pg_second *second;
    pg_events *events;
    bool started;
    int64_t next_tick;
    int64_t origin; /* the stamp of time 0, as the last tick had it */

    pthread_mutex_t lock; /* guards the rest */
    pg_baseline *baseline;
    pg_mutes mutes;
    pg_alert alerts[PG_MOST_ALERTS]; /* oldest first */
    uint32_t count;
    uint64_t last_id;
    uint64_t raised[PG_ALERT_KINDS];
};

static pg_alert *find(pg_watch *watch, uint64_t id) {
    for (uint32_t at = watch->count; at-- > 0;)
        if (watch->alerts[at].id == id)
            return &watch->alerts[at];
    return NULL;
}

static bool is_muted(const pg_watch *watch, const pg_alert *alert) {
    return alert->has_port && pg_mutes_has(&watch->mutes, alert->transport, alert->port);
}

static void copy_findings(pg_alert *to, const pg_alert *from) {
    memcpy(to->hosts, from->hosts, sizeof to->hosts);
    memcpy(to->capture, from->capture, sizeof to->capture);
}

static void exchange(void *context, pg_alert *alert, bool found) {
    pg_watch *watch = context;
    pthread_mutex_lock(&watch->lock);
    pg_alert *listed = find(watch, alert->id);
    if (listed)
        copy_findings(found ? listed : alert, found ? alert : listed);
    pthread_mutex_unlock(&watch->lock);
}

static void enlist(pg_watch *watch, pg_alert *alert) {
    if (watch->count == PG_MOST_ALERTS) {
        pg_alert *oldest = watch->alerts;
        while (oldest->open)
            oldest++;
        memmove(oldest, oldest + 1, (size_t)(watch->alerts + --watch->count - oldest) * sizeof *oldest);
    }
    alert->id = ++watch->last_id;
    watch->alerts[watch->count++] = *alert;
}

/* With the lock held. */
static void hear(void *context, pg_news news, pg_alert *alert) {
    pg_watch *watch = context;
    if (news == PG_NEWS_START && is_muted(watch, alert))
        return;
    if (news == PG_NEWS_START)
        enlist(watch, alert);
    pg_alert *listed = find(watch, alert->id);
    assert(listed); /* an open alert is never pushed out */
    copy_findings(alert, listed);
    *listed = *alert;
    if (news == PG_NEWS_FIGURES || (news == PG_NEWS_WORSE && is_muted(watch, alert)))
        return;
    watch->raised[alert->kind] += news != PG_NEWS_END;
    pg_outputs_post(watch->outputs, news, alert);
}

pg_watch *pg_watch_create(const pg_watch_desc *desc, pg_error *error) {
    pg_watch *watch = pg_alloc(1, sizeof *watch);
    pthread_mutex_init(&watch->lock, NULL);
    watch->patient = desc->patient;
    watch->hide_hosts = !desc->find_hosts;
    watch->baseline = pg_baseline_create();
    watch->second = pg_second_create();
    watch->events = pg_events_create(&watch->mutes, hear, watch);
    bool good = true;
    for (uint32_t at = 0; good && at < desc->mute_count; at++)
        good = pg_mutes_add(&watch->mutes, desc->mute[at], error);
    if (good && (watch->outputs = pg_outputs_create(desc, exchange, watch, error)))
        return watch;
    pg_watch_destroy(watch);
    return NULL;
}

void pg_watch_destroy(pg_watch *watch) {
    if (!watch)
        return;
    pg_outputs_destroy(watch->outputs);
    free(watch->events);
    free(watch->second);
    pg_baseline_destroy(watch->baseline);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

/* Judges the second that ends with the tick before next_tick. Part of a second teaches nothing. */
static void judge(pg_watch *watch) {
    const int64_t end = watch->next_tick * PG_TICK, start = (end - 1) / PG_SECOND * PG_SECOND;
    pg_second_close(watch->second);
    pthread_mutex_lock(&watch->lock);
    pg_baseline_begin(watch->baseline, watch->origin + start);
    pg_rules_judge(watch->second, watch->baseline);
    pg_events_follow(watch->events, watch->second, watch->baseline, start, end, watch->origin + start);
    if (end - start == PG_SECOND) {
        pg_rules_teach(watch->second, watch->baseline);
        pg_baseline_end(watch->baseline);
    }
    pthread_mutex_unlock(&watch->lock);
    pg_second_next(watch->second);
    if (watch->patient)
        pg_outputs_wait(watch->outputs);
}

/* Ends a stretch of watching. */
static void break_off(pg_watch *watch) {
    if (watch->started && watch->next_tick % TICKS_A_SECOND)
        judge(watch);
    pthread_mutex_lock(&watch->lock);
    pg_events_end_all(watch->events);
    pthread_mutex_unlock(&watch->lock);
    pg_second_leap(watch->second);
    watch->started = false;
}

static void pass_empty_seconds(pg_watch *watch, int64_t until_tick) {
    for (uint32_t passed = 0; watch->next_tick / TICKS_A_SECOND < until_tick / TICKS_A_SECOND; passed++) {
        if (passed > LONGEST_GAP) {
            break_off(watch);
            return;
        }
        watch->next_tick = (watch->next_tick / TICKS_A_SECOND + 1) * TICKS_A_SECOND;
        judge(watch);
    }
}

void pg_watch_tick(void *context, const pg_tick *tick) {
    pg_watch *watch = context;
    if (watch->started && tick->after_seek)
        break_off(watch);
    else if (watch->started)
        pass_empty_seconds(watch, tick->tick);
    watch->started = true;
    watch->next_tick = tick->tick + 1;
    watch->origin = tick->stamp - tick->tick * PG_TICK;
    pg_second_add(watch->second, tick);
    if (watch->next_tick % TICKS_A_SECOND == 0)
        judge(watch);
}

void pg_watch_finish(pg_watch *watch) {
    break_off(watch);
    pg_outputs_wait(watch->outputs);
}

pg_watch_status pg_watch_describe(pg_watch *watch) {
    pthread_mutex_lock(&watch->lock);
    pg_watch_status status = {.learned = pg_baseline_learned(watch->baseline), .listed = watch->count};
    status.learning = status.learned < 1;
    memcpy(status.raised, watch->raised, sizeof status.raised);
    for (const pg_alert *alert = watch->alerts; alert < watch->alerts + watch->count; alert++)
        if (alert->open && !is_muted(watch, alert)) {
            status.open++;
            status.open_by_kind[alert->kind]++;
        }
    pthread_mutex_unlock(&watch->lock);
    return status;
}

uint32_t pg_watch_alerts(pg_watch *watch, pg_alert *alerts, uint32_t most) {
    pthread_mutex_lock(&watch->lock);
    const uint32_t count = PG_MIN(most, watch->count);
    for (uint32_t at = 0; at < count; at++) {
        alerts[at] = watch->alerts[watch->count - count + at];
        alerts[at].muted = is_muted(watch, &alerts[at]);
        if (watch->hide_hosts)
            memset(alerts[at].hosts, 0, sizeof alerts[at].hosts);
    }
    pthread_mutex_unlock(&watch->lock);
    return count;
}

void pg_watch_mute(pg_watch *watch, pg_transport transport, uint32_t port, bool muted) {
    pthread_mutex_lock(&watch->lock);
    pg_mutes_set(&watch->mutes, transport, port, muted);
    pthread_mutex_unlock(&watch->lock);
}

bool pg_watch_muted(pg_watch *watch, pg_transport transport, uint32_t port) {
    pthread_mutex_lock(&watch->lock);
    const bool muted = pg_mutes_has(&watch->mutes, transport, port);
    pthread_mutex_unlock(&watch->lock);
    return muted;
}

void pg_watch_normals(pg_watch *watch, uint32_t first_key, uint32_t count, float *normals) {
    pthread_mutex_lock(&watch->lock);
    for (uint32_t at = 0; at < count; at++)
        normals[at] = pg_baseline_normal(watch->baseline, first_key + at);
    pthread_mutex_unlock(&watch->lock);
}

/* An alert that was open comes back as ended, at its last sign. */
void pg_watch_transfer(pg_watch *watch, pg_wire *wire) {
    pthread_mutex_lock(&watch->lock);
    pg_baseline_transfer(watch->baseline, wire);
    pg_wire_u64(wire, &watch->last_id);
    watch->count = pg_wire_below(wire, watch->count, PG_MOST_ALERTS + 1);
    for (uint32_t at = 0; at < watch->count; at++)
        pg_alert_transfer(&watch->alerts[at], wire);
    pthread_mutex_unlock(&watch->lock);
}

void pg_watch_forget(pg_watch *watch) {
    pthread_mutex_lock(&watch->lock);
    pg_baseline_destroy(watch->baseline);
    watch->baseline = pg_baseline_create();
    watch->count = 0;
    watch->last_id = 0;
    pthread_mutex_unlock(&watch->lock);
}
