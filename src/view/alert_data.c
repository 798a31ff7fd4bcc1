/* Alerts and normal rates. The detector's lock is busy while counting runs flat out, so a worker waits for it
 * and a frame takes the worker's latest copy. */
#include <stdlib.h>
#include <string.h>

#include "collector_private.h"
#include "portglow/base/task.h"
#include "portglow/playback/alert_index.h"

#define ALERTS_PERIOD (50 * PG_MILLISECOND)
#define NORMALS_PERIOD (250 * PG_MILLISECOND)
enum { NORMALS_A_HOLD = 16384 /* of the detector's lock */ };

typedef struct alert_copy {
    pg_detector_status status;
    pg_merged_alerts merged;
} alert_copy;

struct pg_alert_reader {
    pg_detector *detector;
    pg_alert_index *index; /* or NULL */
    alert_copy *alerts;
    float *normals;
    int64_t alerts_due, normals_due; /* on the steady clock */
    int64_t normals_second;          /* of capture time, or -1 where they must be read again */
    bool shows_normals;
    uint64_t digest;

    pg_task copying; /* works on the spares */
    bool with_normals;
    alert_copy *spare_alerts;
    float *spare_normals;
    pg_player_status playhead;
    pg_alert_list played, indexed;
};

static void copy_detector(void *context) {
    pg_alert_reader *self = context;
    pg_alert_list *played = &self->played, *indexed = &self->indexed;
    self->spare_alerts->status = pg_detector_describe(self->detector);
    played->count = pg_detector_alerts(self->detector, played->list, PG_MOST_ALERTS);
    indexed->count = self->index ? pg_alert_index_alerts(self->index, indexed->list, PG_MOST_ALERTS) : 0;
    pg_detector_mark_muted(self->detector, indexed->list, indexed->count);
    pg_alerts_merge(played, indexed, &self->playhead, &self->spare_alerts->merged);
    for (uint32_t key = 0; self->with_normals && key < PG_LEARNED_KEYS; key += NORMALS_A_HOLD)
        pg_detector_normals(self->detector, key, PG_MIN((uint32_t)NORMALS_A_HOLD, PG_LEARNED_KEYS - key),
                            self->spare_normals + key);
}

pg_alert_reader *pg_alert_reader_create(const pg_collector_desc *inputs) {
    pg_alert_reader *self = pg_alloc(1, sizeof *self);
    self->detector = inputs->detector;
    self->index = inputs->alert_index;
    self->alerts = pg_alloc(1, sizeof(alert_copy));
    self->spare_alerts = pg_alloc(1, sizeof(alert_copy));
    self->normals = pg_alloc(PG_LEARNED_KEYS, sizeof(float));
    self->spare_normals = pg_alloc(PG_LEARNED_KEYS, sizeof(float));
    pg_task_init(&self->copying, copy_detector, self);
    return self;
}

void pg_alert_reader_destroy(pg_alert_reader *self) {
    pg_worker_stop(&self->copying.worker);
    free(self->alerts);
    free(self->spare_alerts);
    free(self->normals);
    free(self->spare_normals);
    free(self);
}

static void take_copy(pg_alert_reader *self, pg_alert_data *data, bool waits) {
    if (!pg_task_collect(&self->copying, waits))
        return;
    alert_copy *alerts = self->spare_alerts;
    self->spare_alerts = self->alerts;
    self->alerts = alerts;
    if (!self->with_normals)
        return;
    float *normals = self->spare_normals;
    self->spare_normals = self->normals;
    data->normals = self->normals = normals;
    data->normals_version++;
}

/* Normals change once a second of capture time. Old ones would colour the view's first frame wrongly, so that
 * one waits. */
static void follow_detector(pg_alert_reader *self, pg_frame_data *data, bool shows_normals, bool at_once) {
    const int64_t now = pg_now(), second = (data->status.pass_start + data->status.time) / PG_SECOND;
    if (shows_normals && !self->shows_normals) {
        self->normals_second = -1;
        at_once = true;
    }
    self->shows_normals = shows_normals;
    take_copy(self, &data->alerts, at_once);
    if (!self->copying.started && (at_once || now >= self->alerts_due)) {
        self->alerts_due = now + ALERTS_PERIOD;
        self->with_normals =
            shows_normals && second != self->normals_second && (at_once || now >= self->normals_due);
        if (self->with_normals) {
            self->normals_due = now + NORMALS_PERIOD;
            /* While seeking, the time is the target's and the detector has yet to get there. */
            self->normals_second = data->status.seeking ? -1 : second;
        }
        self->playhead = data->status;
        pg_task_start(&self->copying);
        take_copy(self, &data->alerts, at_once);
    }
}

/* The input's end ends every alert. Those that had not been calm for long keep their banner. */
static pg_alert as_of(const pg_merged_alert *row, const pg_player_status *status) {
    const int64_t time = status->pass_start + status->time;
    const bool cut_off =
        status->ended && row->played_from >= status->run_start && time - row->played_to < PG_ALERT_HOLD;
    pg_alert alert = row->alert;
    alert.open = row->played && row->played_from <= time && (alert.open || cut_off || time < row->played_to);
    if (alert.open && alert.end > time) { /* rewound, so its last rate is not this moment's */
        alert.end = time;
        alert.rate = alert.bits = 0;
    }
    return alert;
}

bool pg_alert_reader_read(pg_alert_reader *self, pg_frame_data *data, const pg_view *view, bool at_once) {
    pg_alert_data *shown = &data->alerts;
    const int64_t time = data->status.pass_start + data->status.time;
    follow_detector(self, data, view->id == PG_VIEW_UNUSUAL, at_once);
    const pg_merged_alerts *merged = &self->alerts->merged;
    shown->status = self->alerts->status;
    shown->count = shown->ahead = 0;
    shown->chosen = -1;
    uint64_t digest = view->chosen_alert + shown->normals_version;
    for (const pg_merged_alert *row = merged->list; row < merged->list + merged->count; row++) {
        const bool ahead = row->alert.start > time;
        if (ahead && !pg_source_can_read_again(data->status.kind))
            continue;
        const bool chosen = view->chosen_alert &&
                            (view->chosen_alert == row->alert.id || view->chosen_alert == row->indexed_id);
        if (chosen)
            shown->chosen = (int32_t)shown->count;
        pg_alert *alert = &shown->list[shown->count++];
        *alert = as_of(row, &data->status);
        shown->ahead += ahead;
        digest = pg_random(&digest) +
                 (alert->id << 3 | (uint64_t)ahead << 2 | (uint64_t)alert->open << 1 | alert->muted);
        if (!alert->open) /* the index may still be adding to it */
            digest += (uint64_t)alert->end;
        if (chosen || view->show_hosts)
            digest += alert->hosts[0][0].packets;
    }
    const bool changed = digest != self->digest;
    self->digest = digest;
    return changed;
}

const pg_merged_alerts *pg_alert_reader_merged(const pg_alert_reader *self) {
    return &self->alerts->merged;
}
