#include "notify.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "alert_captures.h"
#include "alert_log.h"
#include "exec.h"
#include "portglow/base/worker.h"

#define PROGRAM_POLL (50 * PG_MILLISECOND)

enum { MOST_QUEUED = 256, SECONDS_BEFORE_START = 2 };

typedef struct notification {
    pg_transition transition;
    pg_alert alert;
    int64_t earliest;
} notification;

struct pg_notify {
    pg_detector_desc desc;
    pg_notify_exchange *exchange;
    void *context;
    pg_exec *exec;
    pg_alert_log *log;
    bool closed;
    pg_error fault; /* the worker's last loss, other than in the log */

    pg_worker worker; /* its lock guards the rest */
    notification queue[MOST_QUEUED];
    uint64_t queued, done, lost;
};

static char *json_line(pg_transition transition, const pg_alert *alert) {
    static const char *const names[] = {
        [PG_TRANSITION_START] = "start", [PG_TRANSITION_WORSE] = "worse", [PG_TRANSITION_END] = "end"};
    json_t *object = json_pack("{ss}", "event", names[transition]);
    json_object_update_new(object, pg_alert_json(alert));
    const size_t flags = JSON_REAL_PRECISION(15), size = json_dumpb(object, NULL, 0, flags);
    char *line = pg_alloc(size + 2, 1);
    json_dumpb(object, line, size, flags);
    line[size] = '\n';
    json_decref(object);
    return line;
}

static void find_hosts_and_save(pg_notify *notify, pg_alert *alert, int64_t earliest) {
    const pg_detector_desc *desc = &notify->desc;
    const bool probes = pg_alert_is_probing(alert);
    pg_alert_query query = {alert, alert->start, alert->raised, probes ? PG_PROBE_BYTES : UINT32_MAX,
                            .unprompted = probes && alert->transport == PG_TRANSPORT_TCP};
    if (pg_alert_is_silence(alert))
        query.from -= PG_BEFORE_SILENCE;
    query.from = PG_MAX(query.from, earliest);
    if (desc->find_hosts)
        desc->find_hosts(desc->context, &query, alert->hosts);

    pg_error error;
    char name[sizeof alert->capture] = "";
    query.unprompted = false; /* the replies show which ports were found open */
    query.from = PG_MAX(query.from - SECONDS_BEFORE_START * PG_SECOND, earliest);
    if (desc->captures && !pg_captures_save(desc, &query, name, sizeof name, &error)) {
        pg_say("%s", error.text);
        pg_fail(&notify->fault, "the packets of an alert are missing from %s, for the reason given above",
                desc->captures);
    }
    memcpy(alert->capture, name, sizeof name);
}

static void deliver(pg_notify *notify, notification *item) {
    const pg_detector_desc *desc = &notify->desc;
    const bool own = !*item->alert.probe;
    if (own && item->transition == PG_TRANSITION_START)
        find_hosts_and_save(notify, &item->alert, item->earliest);
    if (own)
        notify->exchange(notify->context, &item->alert, item->transition == PG_TRANSITION_START);

    char *line = json_line(item->transition, &item->alert);
    if (notify->log)
        pg_alert_log_add(notify->log, line);
    if (desc->announce)
        pg_say("%s: %s", item->transition == PG_TRANSITION_END ? "over" : "alert", item->alert.text);
    if (notify->exec && item->transition != PG_TRANSITION_END)
        pg_exec_add(notify->exec, &item->alert, line);
    free(line);
}

static int64_t step(void *context) {
    pg_notify *notify = context;
    /* A slot is not reused until `done` has passed it. */
    notification *item = notify->done < notify->queued ? &notify->queue[notify->done % MOST_QUEUED] : NULL;
    const uint64_t lost = notify->lost;
    notify->lost = 0;
    pg_worker_unlock(&notify->worker);
    if (lost) {
        pg_say("%lu alert lines were left out because their outputs are too slow: check the disk", lost);
        pg_fail(&notify->fault,
                "some alerts never reached their outputs, which were too slow: check the disk");
    }
    if (item)
        deliver(notify, item);
    const bool programs_running = notify->exec && pg_exec_poll(notify->exec);
    pg_worker_lock(&notify->worker);
    notify->done += item != NULL;
    return item ? 0 : programs_running ? PROGRAM_POLL : PG_FOREVER;
}

pg_notify *pg_notify_create(const pg_detector_desc *desc, pg_notify_exchange *exchange, void *context,
                            pg_error *error) {
    pg_exec *exec = NULL;
    if (desc->program && !(exec = pg_exec_create(desc->program, error)))
        return NULL;
    pg_notify *notify = pg_alloc(1, sizeof *notify);
    notify->desc = *desc;
    notify->exchange = exchange;
    notify->context = context;
    notify->exec = exec;
    notify->log = desc->log ? pg_alert_log_create(desc->log) : NULL;
    pg_worker_init(&notify->worker, step, notify);
    return notify;
}

bool pg_notify_start(pg_notify *notify, pg_error *error) {
    return (!notify->desc.captures || pg_captures_prepare(notify->desc.captures, error)) &&
           (!notify->log || pg_alert_log_start(notify->log, error));
}

bool pg_notify_close(pg_notify *notify, pg_error *error) {
    pg_notify_wait(notify);
    /* The worker goes on starting programs while the log waits for its reader. */
    const bool logged = pg_alert_log_close(notify->log, error);
    pg_worker_stop(&notify->worker);
    notify->closed = true;
    const bool run = pg_exec_close(notify->exec, logged ? error : &(pg_error){0});
    return logged && run && (!*notify->fault.text || pg_fail(error, "%s", notify->fault.text));
}

void pg_notify_post(pg_notify *notify, pg_transition transition, const pg_alert *alert, int64_t earliest) {
    pg_worker_lock(&notify->worker);
    if (notify->queued - notify->done < MOST_QUEUED)
        notify->queue[notify->queued++ % MOST_QUEUED] = (notification){transition, *alert, earliest};
    else
        notify->lost++;
    pg_worker_wake(&notify->worker);
    pg_worker_unlock(&notify->worker);
}

bool pg_notify_is_filling(pg_notify *notify) {
    pg_worker_lock(&notify->worker);
    const bool filling = notify->queued - notify->done >= MOST_QUEUED / 8;
    pg_worker_unlock(&notify->worker);
    return filling;
}

void pg_notify_wait(pg_notify *notify) {
    pg_worker_lock(&notify->worker);
    pg_worker_wait_idle(&notify->worker);
    pg_worker_unlock(&notify->worker);
}

void pg_notify_destroy(pg_notify *notify) {
    if (!notify)
        return;
    if (!notify->closed)
        pg_notify_close(notify, &(pg_error){0});
    free(notify);
}
