#include "gatherer.h"

#include <stdlib.h>
#include <string.h>

#include "ui.h"

#define GATHER_TIME (200 * PG_MILLISECOND)
#define GATHER_SHARE 10             /* ranking very many patterns takes at most a tenth of the time */
#define HOSTS_TIME (60 * PG_SECOND) /* addresses leave a screen that nobody has touched for this long */

void pg_gatherer_open(pg_gatherer *gatherer, const pg_session *session) {
    *gatherer = (pg_gatherer){.signals = pg_alloc(1, sizeof(pg_signals)),
                              .searches = pg_searches_create(session),
                              .normals_second = -1};
    gatherer->signals->alarms.chosen = -1;
}

void pg_gatherer_close(pg_gatherer *gatherer) {
    pg_searches_destroy(gatherer->searches);
    free(gatherer->signals);
}

/* Seeks can have alerts raised out of their order. */
static int newest_first(const void *one, const void *other) {
    const pg_alert *a = one, *b = other;
    return a->start != b->start ? (a->start < b->start) - (a->start > b->start)
                                : (a->id < b->id) - (a->id > b->id);
}

/* Drops the alerts that begin after `time`, and sorts the rest. */
static void keep_begun(pg_alarms *alarms, uint32_t count, int64_t time) {
    pg_alert *list = alarms->list;
    alarms->count = 0;
    for (uint32_t at = 0; at < count; at++) {
        if (list[at].start > time)
            continue;
        list[at].open |= list[at].end > time && list[at].start < list[at].end;
        list[at].end = PG_MIN(list[at].end, time);
        list[alarms->count++] = list[at];
    }
    qsort(list, alarms->count, sizeof *list, newest_first);
}

/* Returns whether the screen would now differ by more than the passing of time, which a digest of the alerts
 * tells. */
static bool gather_alarms(pg_ui *ui, int64_t time) {
    pg_gatherer *self = &ui->gatherer;
    pg_alarms *alarms = &self->signals->alarms;
    pg_detector *detector = ui->session->detector;
    if (ui->view.id != PG_VIEW_ALERTS || ui->now - ui->touched_at > HOSTS_TIME)
        self->chosen_alert = 0;
    alarms->status = pg_detector_describe(detector);
    keep_begun(alarms, pg_detector_alerts(detector, alarms->list, PG_MOST_ALERTS), time);
    alarms->chosen = -1;
    alarms->is_private = ui->options->is_private;
    alarms->has_hosts = false;
    memset(alarms->hosts, 0, sizeof alarms->hosts);
    uint64_t digest = self->chosen_alert;
    for (uint32_t at = 0; at < alarms->count; at++) {
        pg_alert *alert = &alarms->list[at];
        if (alert->id == self->chosen_alert) {
            alarms->chosen = (int32_t)at;
            alarms->has_hosts = !alarms->is_private;
            if (alarms->has_hosts)
                memcpy(alarms->hosts, alert->hosts, sizeof alarms->hosts);
        }
        digest = pg_random(&digest) + (alert->id << 2 | (uint64_t)alert->open << 1 | alert->muted);
        memset(alert->hosts, 0, sizeof alert->hosts);
    }
    digest += alarms->hosts[0][0].packets;
    const bool changed = digest != self->alarms_digest;
    self->alarms_digest = digest;
    return changed;
}

static void gather_normals(pg_ui *ui, int64_t time) {
    pg_gatherer *self = &ui->gatherer;
    const int64_t second = ui->view.id == PG_VIEW_UNUSUAL ? time / PG_SECOND : -1;
    if (second >= 0 && second != self->normals_second)
        pg_detector_normals(ui->session->detector, 0, PG_LEARNED_KEYS, self->signals->normals);
    self->normals_second = second;
}

void pg_gatherer_update(pg_ui *ui, bool at_once) {
    pg_gatherer *self = &ui->gatherer;
    const pg_player_status status = pg_player_describe(ui->session->player);
    const int64_t time = status.pass_start + status.time;
    bool changed = gather_alarms(ui, time);
    /* While seeking, the time is the target's and the detector has yet to get there. */
    gather_normals(ui, time);
    if (status.seeking)
        self->normals_second = -1;
    if (pg_searches_ask(self->searches, &ui->view) || at_once || ui->now >= self->gather_at) {
        const int64_t started = pg_now();
        changed |= pg_searches_gather(self->searches, &self->signals->matches);
        self->gather_at = ui->now + PG_MAX(GATHER_TIME, (pg_now() - started) * GATHER_SHARE);
    }
    ui->view.signal_changes += changed;
}

void pg_gatherer_settle(pg_ui *ui) {
    pg_searches_ask(ui->gatherer.searches, &ui->view);
    pg_searches_settle(ui->gatherer.searches);
    pg_gatherer_update(ui, true);
}

bool pg_gatherer_is_blank(const pg_ui *ui, pg_view_id id) {
    const pg_signals *signals = ui->gatherer.signals;
    return (id == PG_VIEW_MATCHES && signals->matches.patterns == 0) ||
           (id == PG_VIEW_ALERTS && signals->alarms.count == 0);
}
