#include "portglow/output/state.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format_1_services.h"
#include "portglow/base/worker.h"
#include "portglow/counters/derived_figures.h"
#include "portglow/store/conversation_history.h"
#include "portglow/store/saved_model.h"
#include "portglow/store/snapshot.h"
#include "state_file.h"

enum {
    SHORTEST_WAIT = 60, /* seconds between saves */
    LONGEST_WAIT = 900,
    PARTS_OF_WAIT = 20,
    BYTES_A_SECOND = 100000 /* written on average, to spare a kiosk's flash disk */
};

struct pg_state {
    pg_state_desc desc;
    pg_state_paths names;
    int lock;
    struct stat found; /* the file when it was read; zeros where there was none */
    pg_error damage;   /* what is wrong with it, if it is to be set aside */
    pg_counter earlier;
    pg_model *model; /* until the player takes it */
    bool loaded, in_format_1;
    pg_stand_ins stand_ins;
    int64_t origin;
    pg_state_section owners[PG_MOST_STATE_SECTIONS + 1]; /* of `desc`, and the metrics' */
    uint32_t owner_count;
    pg_sections kept; /* those of the file that this run has no owner for */
    size_t size;

    pg_player *player; /* set while the thread that saves runs */
    pg_worker saver;
    uint32_t parts_waited; /* since the last save */
    uint64_t alerts_saved;
    bool failing;
};

static void serialize_origin(void *origin, pg_serial *serial) {
    pg_serial_i64(serial, origin);
}

static void serialize_metrics(void *metrics, pg_serial *serial) {
    pg_metrics_serialize(metrics, serial);
}

static void reset_metrics(void *metrics) {
    pg_metrics_reset(metrics);
}

/* Metrics are only in the last save of a run. After a crash they would be lower than what was last scraped,
 * and Prometheus would take the whole value for new traffic; so they start again from zero instead. */
static void list_owners(pg_state *state) {
    if (state->desc.metrics)
        state->owners[state->owner_count++] = (pg_state_section){.name = PG_SECTION_METRICS,
                                                                 .serialize = serialize_metrics,
                                                                 .reset = reset_metrics,
                                                                 .context = state->desc.metrics,
                                                                 .last_save_only = true};
    for (uint32_t at = 0; at < PG_MOST_STATE_SECTIONS; at++)
        if (state->desc.sections[at].name)
            state->owners[state->owner_count++] = state->desc.sections[at];
}

/* All but the model. */
static void transfer(pg_state *state, pg_sections *sections, bool last) {
    pg_sections_transfer(sections, PG_SECTION_CLOCK, serialize_origin, &state->origin);
    pg_stand_ins_transfer(&state->stand_ins, sections);
    if (state->desc.detector)
        pg_detector_transfer(state->desc.detector, sections);
    for (const pg_state_section *owner = state->owners; owner != state->owners + state->owner_count; owner++)
        if (sections->reading ||
            ((last || !owner->last_save_only) && !pg_sections_find(sections, owner->name)))
            pg_sections_transfer(sections, owner->name, owner->serialize, owner->context);
}

/* A long history takes seconds to write, so it is written from a copy that shares the buckets. */
static void gather_played_model(pg_state *state, pg_sections *sections) {
    const pg_player_status status = pg_player_describe(state->player);
    if (status.stamp)
        state->origin = pg_stamp_sum(status.stamp, -pg_time_sum(status.pass_start, status.time));
    const pg_state_section *const end = state->owners + state->owner_count;
    for (const pg_state_section *owner = state->owners; owner != end; owner++)
        if (owner->hold)
            owner->hold(owner->context, true);
    pg_snapshot *snapshot = pg_snapshot_take(pg_player_lock_present(state->player));
    pg_player_unlock(state->player);
    for (const pg_state_section *owner = state->owners; owner != end; owner++)
        if (owner->hold) {
            pg_sections_transfer(sections, owner->name, owner->serialize, owner->context);
            owner->hold(owner->context, false);
        }
    pg_model *copy = pg_model_create(state->desc.history_bytes);
    pg_snapshot_restore(snapshot, copy);
    pg_snapshot_destroy(snapshot);
    pg_model_save(copy, sections);
    pg_model_destroy(copy);
}

static bool save(pg_state *state, pg_model *model, bool last, pg_error *error) {
    pg_sections own = {0};
    if (model)
        pg_model_save(model, &own);
    else
        gather_played_model(state, &own);
    transfer(state, &own, last);
    const bool good = *own.failed.text
                          ? pg_fail(error, "cannot save %s: out of memory for its section \"%s\"",
                                    state->desc.path, own.failed.text)
                          : pg_state_file_write(&state->names, &own, &state->kept, &state->size, error);
    pg_sections_clear(&own);
    malloc_trim(0); /* a good moment to give back the holes that merged history has left in the heap */
    return good;
}

/* Without O_CREAT, a lock file that does not exist is left for later. */
static bool take_lock(pg_state *state, int create, pg_error *error) {
    const char *name = state->desc.path;
    state->lock = open(state->names.lock.text, O_RDONLY | create | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
    if (state->lock >= 0 ? flock(state->lock, LOCK_EX | LOCK_NB) == 0 : !create && errno == ENOENT)
        return true;
    if (errno == EWOULDBLOCK)
        return pg_fail(error, "%s is in use by another portglow: stop that one, or name another file", name);
    return pg_fail(error, "cannot keep state in %s: %s; name a file in a folder that this user can write",
                   name, strerror(errno));
}

static bool load_sections(pg_state *state, pg_error *error) {
    pg_sections *sections = &state->kept;
    if (!pg_sections_find(sections, PG_SECTION_CLOCK))
        return pg_fail(error, "it holds no totals");
    const bool in_format_1 = pg_sections_find(sections, PG_SECTION_FORMAT_1_MODEL) != NULL;
    if (!pg_model_load(state->model, sections, error))
        return false;
    transfer(state, sections, false);
    if (*sections->failed.text)
        return pg_fail(error, "the contents of its section \"%s\" are impossible", sections->failed.text);
    if (in_format_1)
        pg_stand_ins_note(&state->stand_ins, pg_model_totals(state->model));
    state->in_format_1 = in_format_1;
    return true;
}

static pg_load_result load(pg_state *state, pg_error *error) {
    const pg_load_result reading = pg_state_file_read(
        state->names.file.text, access(state->names.lock.text, F_OK) == 0, &state->kept, error);
    return reading == PG_LOAD_RESULT_GOOD && !load_sections(state, error) ? PG_LOAD_RESULT_DAMAGED : reading;
}

static void reset(pg_state *state) {
    pg_sections_clear(&state->kept);
    pg_stand_ins_clear(&state->stand_ins);
    pg_model_destroy(state->model);
    state->model = pg_model_create(state->desc.history_bytes);
    state->origin = 0;
    if (state->desc.detector)
        pg_detector_reset(state->desc.detector);
    for (uint32_t at = 0; at < state->owner_count; at++)
        state->owners[at].reset(state->owners[at].context);
}

static void set_clock_back(pg_state *state) {
    const int64_t by = pg_model_set_clock_back(state->model, &state->kept);
    state->origin = pg_stamp_sum(state->origin, by);
    if (state->desc.detector)
        pg_detector_set_clock_back(state->desc.detector, by);
    for (uint32_t at = 0; by && at < state->owner_count; at++)
        if (state->owners[at].set_clock_back)
            state->owners[at].set_clock_back(state->owners[at].context, by);
}

/* `error` comes in saying what is wrong with the file. */
static bool start_afresh(pg_state *state, pg_error *error) {
    if (state->desc.read_only)
        return pg_fail(error, "%s is damaged (%s), and was left as it is: look at a copy from a backup",
                       state->desc.path, error->text);
    if (!state->desc.set_aside_damaged)
        return pg_fail(error,
                       "%s is damaged (%s), and was left as it is: move it away, or add --set-aside-damaged",
                       state->desc.path, error->text);
    state->damage = *error;
    reset(state);
    return true;
}

static bool read_file(pg_state *state, pg_error *error) {
    const char *name = state->desc.path;
    struct stat kind;
    if ((stat(name, &kind) == 0 && !S_ISREG(kind.st_mode)) || !pg_state_paths_of(name, &state->names))
        return pg_fail(error, "\"%s\" is not a plain file: give --state the name of a file", name);
    if (!state->desc.read_only && !take_lock(state, 0, error))
        return false;
    stat(state->names.file.text, &state->found);
    const pg_load_result reading = load(state, error);
    if (reading == PG_LOAD_RESULT_ABSENT && state->desc.read_only)
        return pg_fail(error,
                       "%s does not exist, so there is no history to look at: to begin one, add -i NAME, a "
                       "file or --demo",
                       name);
    if (reading == PG_LOAD_RESULT_REFUSED ||
        (reading == PG_LOAD_RESULT_DAMAGED && !start_afresh(state, error)))
        return false;
    state->earlier = pg_summary_of(pg_model_totals(state->model)).all;
    state->loaded = reading == PG_LOAD_RESULT_GOOD && (state->origin != 0 || state->earlier.packets);
    set_clock_back(state);
    return true;
}

pg_state *pg_state_open(const pg_state_desc *desc, pg_error *error) {
    pg_state *state = pg_alloc(1, sizeof *state);
    state->desc = *desc;
    state->lock = -1;
    state->kept.reading = true;
    list_owners(state);
    state->model = pg_model_create(desc->history_bytes);
    if (read_file(state, error))
        return state;
    pg_state_close(state, error);
    return NULL;
}

static bool is_as_found(const pg_state *state) {
    struct stat now = {0};
    stat(state->names.file.text, &now);
    return now.st_ino == state->found.st_ino && now.st_mtim.tv_sec == state->found.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == state->found.st_mtim.tv_nsec;
}

static bool set_aside(pg_state *state, pg_error *error) {
    if (rename(state->names.file.text, state->names.aside.text) != 0)
        return pg_fail(error, "%s is damaged and cannot be set aside: %s; move it away", state->desc.path,
                       strerror(errno));
    pg_say("%s is damaged (%s): it is now %s, and learning starts afresh", state->desc.path,
           state->damage.text, state->names.aside.text);
    return true;
}

bool pg_state_start(pg_state *state, pg_error *error) {
    if (state->desc.read_only)
        return true;
    if (state->lock < 0 && !take_lock(state, O_CREAT, error))
        return false;
    if (!is_as_found(state))
        return pg_fail(error, "%s was changed by another program during the start: try again",
                       state->desc.path);
    if ((*state->damage.text && !set_aside(state, error)) ||
        (state->in_format_1 && !pg_state_file_copy(&state->names, error)))
        return false;
    if (state->desc.drop_conversations)
        pg_conversation_history_configure(pg_model_conversations(state->model),
                                          &(pg_conversation_history_desc){0});
    /* Saving at once shows a full disk now rather than at exit, and takes the last run's metrics out. */
    if (!save(state, state->model, false, error))
        return false;
    if (state->in_format_1)
        pg_say("%s is now in format 2, which earlier releases cannot read: its copy in format 1 is %s",
               state->desc.path, state->names.old_copy.text);
    return true;
}

pg_counter pg_state_earlier(const pg_state *state) {
    return state->earlier;
}

pg_counter pg_state_from_format_1(const pg_state *state) {
    return state->stand_ins.all;
}

pg_counter *pg_state_counted_totals(const pg_state *state, const pg_counter *totals) {
    pg_counter *counted = pg_alloc(PG_KEYS, sizeof *counted);
    for (uint32_t key = 0; key < PG_KEYS; key++)
        if (totals[key].packets) /* so that unused keys cost no memory */
            counted[key] = totals[key];
    pg_stand_ins_subtract(&state->stand_ins, counted);
    return counted;
}

void pg_state_resume(pg_state *state, pg_player_desc *desc) {
    desc->resume_only = state->desc.read_only;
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
    if (state->desc.read_only)
        return;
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
    pg_sections_clear(&state->kept);
    pg_stand_ins_clear(&state->stand_ins);
    pg_model_destroy(state->model);
    if (state->lock >= 0)
        close(state->lock);
    free(state);
    return saved;
}
