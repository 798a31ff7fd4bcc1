#include "notify.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "captures.h"
#include "exec.h"
#include "portglow/base/worker.h"

#define PROGRAM_POLL (50 * PG_MILLISECOND)

enum { MOST_POSTED = 256, SECONDS_BEFORE_SILENCE = 10, SECONDS_BEFORE_START = 2 };

typedef struct post {
    pg_transition news;
    pg_alert alert;
} post;

struct pg_notify {
    pg_detector_desc desc;
    pg_notify_exchange *exchange;
    void *context;
    pg_exec *hook;

    pg_worker worker; /* its lock guards the rest */
    post posts[MOST_POSTED];
    uint64_t posted, done, lost;
};

/* Opened for each line, so that the log can be rotated with no signal. */
static bool append(const char *path, const char *line, pg_error *error) {
    const int file = strcmp(path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
    const bool written = file >= 0 && dprintf(file, "%s", line) >= 0;
    if (!written)
        pg_fail(error, "cannot write the alert log %s: %s; check its folder, permissions and free space",
                path, strerror(errno));
    if (file >= 0)
        close(file);
    return written;
}

static char *json_line(pg_transition news, const pg_alert *alert) {
    static const char *const names[] = {
        [PG_TRANSITION_START] = "start", [PG_TRANSITION_WORSE] = "worse", [PG_TRANSITION_END] = "end"};
    json_t *object = json_pack("{ss}", "event", names[news]);
    json_object_update_new(object, pg_alert_json(alert));
    const size_t flags = JSON_REAL_PRECISION(15), size = json_dumpb(object, NULL, 0, flags);
    char *line = pg_alloc(size + 2, 1);
    json_dumpb(object, line, size, flags);
    line[size] = '\n';
    json_decref(object);
    return line;
}

static void gather(const pg_detector_desc *desc, pg_alert *alert) {
    const bool sweep = alert->kind == PG_ALERT_SWEEP;
    pg_alert_query evidence = {alert, alert->start, alert->raised, sweep ? PG_PROBE_BYTES : UINT32_MAX,
                               .unprompted = sweep && alert->transport == PG_TRANSPORT_TCP};
    if (alert->kind == PG_ALERT_SILENT)
        evidence.from -= SECONDS_BEFORE_SILENCE * PG_SECOND;
    if (desc->find_hosts)
        desc->find_hosts(desc->context, &evidence, alert->hosts);

    pg_error error;
    char name[sizeof alert->capture] = "";
    evidence.unprompted = false; /* the answers show which ports were found open */
    evidence.from -= SECONDS_BEFORE_START * PG_SECOND;
    if (desc->captures && !pg_captures_save(desc, &evidence, name, sizeof name, &error))
        pg_say("%s", error.text);
    memcpy(alert->capture, name, sizeof name);
}

static void deliver(pg_notify *outputs, post *item) {
    const pg_detector_desc *desc = &outputs->desc;
    if (item->news == PG_TRANSITION_START)
        gather(desc, &item->alert);
    outputs->exchange(outputs->context, &item->alert, item->news == PG_TRANSITION_START);

    char *line = json_line(item->news, &item->alert);
    pg_error error;
    if (desc->log && !append(desc->log, line, &error))
        pg_say("%s", error.text);
    if (desc->announce)
        pg_say("%s: %s", item->news == PG_TRANSITION_END ? "over" : "alert", item->alert.text);
    if (outputs->hook && item->news != PG_TRANSITION_END)
        pg_exec_add(outputs->hook, &item->alert, line);
    free(line);
}

static int64_t step(void *context) {
    pg_notify *outputs = context;
    /* A slot is not reused until `done` has passed it. */
    post *item = outputs->done < outputs->posted ? &outputs->posts[outputs->done % MOST_POSTED] : NULL;
    const uint64_t lost = outputs->lost;
    outputs->lost = 0;
    pg_worker_unlock(&outputs->worker);
    if (lost)
        pg_say("%lu alert lines were left out because their outputs are too slow: check the disk", lost);
    if (item)
        deliver(outputs, item);
    const bool programs_running = outputs->hook && pg_exec_poll(outputs->hook);
    pg_worker_lock(&outputs->worker);
    outputs->done += item != NULL;
    return item ? 0 : programs_running ? PROGRAM_POLL : PG_FOREVER;
}

pg_notify *pg_notify_create(const pg_detector_desc *desc, pg_notify_exchange *exchange, void *context,
                            pg_error *error) {
    pg_exec *hook = NULL;
    if ((desc->captures && !pg_captures_prepare(desc, error)) ||
        (desc->log && !append(desc->log, "", error)) ||
        (desc->program && !(hook = pg_exec_create(desc->program, error))))
        return NULL;
    pg_notify *outputs = pg_alloc(1, sizeof *outputs);
    outputs->desc = *desc;
    outputs->exchange = exchange;
    outputs->context = context;
    outputs->hook = hook;
    pg_worker_init(&outputs->worker, step, outputs);
    return outputs;
}

void pg_notify_post(pg_notify *outputs, pg_transition news, const pg_alert *alert) {
    pg_worker_lock(&outputs->worker);
    if (outputs->posted - outputs->done < MOST_POSTED)
        outputs->posts[outputs->posted++ % MOST_POSTED] = (post){news, *alert};
    else
        outputs->lost++;
    pg_worker_wake(&outputs->worker);
    pg_worker_unlock(&outputs->worker);
}

void pg_notify_wait(pg_notify *outputs) {
    pg_worker_lock(&outputs->worker);
    pg_worker_wait_idle(&outputs->worker);
    pg_worker_unlock(&outputs->worker);
}

void pg_notify_destroy(pg_notify *outputs) {
    if (!outputs)
        return;
    pg_worker_stop(&outputs->worker);
    pg_exec_destroy(outputs->hook);
    free(outputs);
}
