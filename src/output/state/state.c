#include "portglow/output/state.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "portglow/base/worker.h"
#include "portglow/store/snapshot.h"
#include "state_file.h"

enum {
    MOST_LINKS = 40,
    SHORTEST_WAIT = 60, /* seconds between saves */
    LONGEST_WAIT = 900,
    PARTS_OF_WAIT = 20,
    BYTES_A_SECOND = 100000 /* written on average, to spare a kiosk's flash disk */
};

struct pg_state {
    pg_state_desc desc;
    char path[PATH_MAX]; /* links followed, so that two names share one lock and a link stays a link */
    int lock;
    pg_model *model; /* until the player takes it */
    bool loaded;
    int64_t origin;
    pg_state_section
        sections[PG_STATE_SECTIONS]; /* between saves, only those that this run does not look after */
    size_t size;

    pg_player *player; /* set while the thread that saves runs */
    pg_worker saver;
    uint32_t parts_waited; /* since the last save */
    uint64_t alerts_saved;
    bool failing;
};

static void drop(pg_state_section *section) {
    free(section->bytes);
    *section = (pg_state_section){0};
}

static bool is_looked_after(const pg_state *state, pg_state_section_id id) {
    return (id != PG_STATE_SECTION_DETECTOR || state->desc.detector) &&
           (id != PG_STATE_SECTION_METRICS || state->desc.metrics);
}

static bool serialize(pg_state *state, pg_state_section_id id, pg_model *model, bool reading,
                      pg_error *error) {
    pg_state_section *section = &state->sections[id];
    pg_serial serial = {reading ? fmemopen(section->bytes, section->size, "rb")
                                : open_memstream(&section->bytes, &section->size),
                        .reading = reading};
    pg_fail(error, "%s", reading ? "a section's contents are impossible" : "out of memory");
    if (!serial.file)
        return false;
    if (id == PG_STATE_SECTION_CLOCK)
        pg_serial_i64(&serial, &state->origin);
    else if (id == PG_STATE_SECTION_MODEL)
        serial.failed = !(reading ? pg_model_load : pg_model_save)(model, serial.file, error);
    else if (id == PG_STATE_SECTION_DETECTOR)
        pg_detector_serialize(state->desc.detector, &serial);
    else
        pg_metrics_serialize(state->desc.metrics, &serial);
    return fclose(serial.file) == 0 && !serial.failed;
}

/* A long history takes seconds to write, so it is written from a copy that shares the buckets. */
static bool gather_played_model(pg_state *state, pg_error *error) {
    const pg_player_status status = pg_player_describe(state->player);
    if (status.stamp)
        state->origin = pg_stamp_sum(status.stamp, -pg_time_sum(status.pass_start, status.time));
    pg_snapshot *snapshot = pg_snapshot_take(pg_player_lock_present(state->player));
    pg_player_unlock(state->player);
    pg_model *copy = pg_model_create(state->desc.history_bytes);
    pg_snapshot_restore(snapshot, copy);
    pg_snapshot_destroy(snapshot);
    const bool gathered = serialize(state, PG_STATE_SECTION_MODEL, copy, false, error);
    pg_model_destroy(copy);
    return gathered;
}

/* Metrics are only in the last save of a run. After a crash they would be lower than what was last scraped,
 * and Prometheus would take the whole value for new traffic; so they start again from zero instead. */
static bool save(pg_state *state, pg_model *model, bool last, pg_error *error) {
    bool good =
        (model ? serialize(state, PG_STATE_SECTION_MODEL, model, false, error)
               : gather_played_model(state, error)) &&
        serialize(state, PG_STATE_SECTION_CLOCK, NULL, false, error) &&
        (!state->desc.detector || serialize(state, PG_STATE_SECTION_DETECTOR, NULL, false, error)) &&
        (!state->desc.metrics || !last || serialize(state, PG_STATE_SECTION_METRICS, NULL, false, error));
    if (!good)
        pg_fail(error, "cannot save %s: %s", state->desc.path, error->text);
    good = good && pg_state_file_write(state->path, state->sections, &state->size, error);
    for (pg_state_section_id id = 0; id < PG_STATE_SECTIONS; id++)
        if (is_looked_after(state, id))
            drop(&state->sections[id]);
    malloc_trim(0); /* a good moment to give back the holes that merged history has left in the heap */
    return good;
}

/* Unlike realpath, this also follows a link to a file that is yet to be made. False for a loop of links. */
static bool follow_links(const char *name, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s", name);
    for (uint32_t followed = 0; followed < MOST_LINKS; followed++) {
        char target[PATH_MAX] = "";
        if (readlink(path, target, sizeof target - 1) < 0)
            return true;
        const char *slash = strrchr(path, '/');
        const size_t folder = slash && *target != '/' ? (size_t)(slash + 1 - path) : 0;
        snprintf(path + folder, PATH_MAX - folder, "%s", target);
    }
    return false;
}

static bool take_lock(pg_state *state, pg_error *error) {
    const char *name = state->desc.path;
    struct stat status;
    if (!*name || (stat(name, &status) == 0 && !S_ISREG(status.st_mode)) || !follow_links(name, state->path))
        return pg_fail(error, "\"%s\" is not a plain file: give --state the name of a file", name);
    char lock[PATH_MAX + 8];
    snprintf(lock, sizeof lock, "%s.lock", state->path);
    state->lock = open(lock, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (state->lock >= 0 && flock(state->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return pg_fail(error, "%s is in use by another portglow: stop that one, or name another file", name);
    return pg_fail(error, "cannot keep state in %s: %s; name a file in a folder that this user can write",
                   name, strerror(errno));
}

static pg_load_result load(pg_state *state, pg_error *error) {
    pg_load_result reading = pg_state_file_read(state->path, state->sections, error);
    if (reading == PG_LOAD_RESULT_GOOD &&
        !(state->sections[PG_STATE_SECTION_CLOCK].bytes && state->sections[PG_STATE_SECTION_MODEL].bytes)) {
        pg_fail(error, "it holds no totals");
        reading = PG_LOAD_RESULT_DAMAGED;
    }
    for (pg_state_section_id id = 0; id < PG_STATE_SECTIONS; id++) {
        const bool wanted = is_looked_after(state, id) && state->sections[id].bytes;
        if (wanted && reading == PG_LOAD_RESULT_GOOD && !serialize(state, id, state->model, true, error))
            reading = PG_LOAD_RESULT_DAMAGED;
        if (wanted)
            drop(&state->sections[id]);
    }
    return reading;
}

static void reset(pg_state *state) {
    for (pg_state_section_id id = 0; id < PG_STATE_SECTIONS; id++)
        drop(&state->sections[id]);
    pg_model_destroy(state->model);
    state->model = pg_model_create(state->desc.history_bytes);
    state->origin = 0;
    if (state->desc.detector)
        pg_detector_reset(state->desc.detector);
    if (state->desc.metrics)
        pg_metrics_reset(state->desc.metrics);
}

/* `error` comes in saying what is wrong with the file. */
static bool set_aside(pg_state *state, pg_error *error) {
    if (!state->desc.set_aside_damaged)
        return pg_fail(error,
                       "%s is damaged (%s), and was left as it is: move it away, or add --set-aside-damaged",
                       state->desc.path, error->text);
    char aside[PATH_MAX + 32];
    uint32_t number = 0;
    do
        snprintf(aside, sizeof aside, "%s.damaged-%u", state->path, ++number);
    while (lstat(aside, &(struct stat){0}) == 0);
    if (rename(state->path, aside) != 0)
        return pg_fail(error, "%s is damaged and cannot be set aside: %s; move it away", state->desc.path,
                       strerror(errno));
    pg_say("%s is damaged (%s): it is now %s, and learning starts afresh", state->desc.path, error->text,
           aside);
    reset(state);
    return true;
}

static bool begin(pg_state *state, pg_error *error) {
    if (!take_lock(state, error))
        return false;
    const pg_load_result reading = load(state, error);
    if (reading == PG_LOAD_RESULT_REFUSED || (reading == PG_LOAD_RESULT_DAMAGED && !set_aside(state, error)))
        return false;
    state->loaded = reading == PG_LOAD_RESULT_GOOD && state->origin != 0;
    const int64_t set_back = pg_model_set_clock_back(state->model);
    state->origin = pg_stamp_sum(state->origin, set_back);
    if (state->desc.detector)
        pg_detector_set_clock_back(state->desc.detector, set_back);
    /* Saving at once shows a full disk now rather than at exit, and takes the last run's metrics out. */
    return save(state, state->model, false, error);
}

pg_state *pg_state_open(const pg_state_desc *desc, pg_error *error) {
    pg_state *state = pg_alloc(1, sizeof *state);
    state->desc = *desc;
    state->lock = -1;
    state->model = pg_model_create(desc->history_bytes);
    if (begin(state, error))
        return state;
    pg_state_close(state, error);
    return NULL;
}

void pg_state_resume(pg_state *state, pg_player_desc *desc) {
    if (!state->loaded)
        return;
    desc->resume = state->model;
    desc->resume_origin = state->origin;
    state->model = NULL;
}

bool pg_state_save(pg_state *state, pg_model *model, int64_t origin, pg_error *error) {
    state->origin = origin;
    return save(state, model, false, error);
}

static uint64_t alerts_raised(const pg_state *state) {
    const pg_detector_status status =
        state->desc.detector ? pg_detector_describe(state->desc.detector) : (pg_detector_status){0};
    uint64_t raised = 0;
    for (pg_alert_kind kind = 0; kind < PG_ALERT_KINDS; kind++)
        raised += status.raised[kind];
    return raised;
}

/* A new alert shortens the wait, so that a crash does not lose it. */
static int64_t save_when_due(void *context) {
    pg_state *state = context;
    const uint64_t alerts = alerts_raised(state);
    if (!state->saver.stopping && (state->parts_waited++ == PARTS_OF_WAIT || alerts != state->alerts_saved)) {
        state->parts_waited = 1;
        state->alerts_saved = alerts;
        pg_error error;
        pg_worker_unlock(&state->saver);
        const bool saved = save(state, NULL, false, &error);
        pg_worker_lock(&state->saver);
        if (!saved && !state->failing)
            pg_say("%s (counting goes on, and it will be tried again)", error.text);
        state->failing = !saved;
    }
    const int64_t seconds = PG_CLAMP((int64_t)state->size / BYTES_A_SECOND, SHORTEST_WAIT, LONGEST_WAIT);
    return (state->desc.interval ? state->desc.interval : seconds * PG_SECOND) / PARTS_OF_WAIT;
}

void pg_state_follow(pg_state *state, pg_player *player) {
    state->player = player;
    pg_worker_init(&state->saver, save_when_due, state);
    pg_worker_lock(&state->saver);
    pg_worker_wake(&state->saver);
    pg_worker_unlock(&state->saver);
}

bool pg_state_close(pg_state *state, pg_error *error) {
    if (!state)
        return true;
    if (state->player)
        pg_worker_stop(&state->saver);
    /* The caller's error may hold the cause of an earlier failure. */
    pg_error failure = {0};
    const bool saved = !state->player || save(state, NULL, true, &failure);
    if (!saved)
        *error = failure;
    for (pg_state_section_id id = 0; id < PG_STATE_SECTIONS; id++)
        drop(&state->sections[id]);
    pg_model_destroy(state->model);
    if (state->lock >= 0)
        close(state->lock);
    free(state);
    return saved;
}
