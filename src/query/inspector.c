/* The inspector's thread sleeps until the window wants something, and holds the lock only to pass values. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "packet_query.h"
#include "portglow/base/worker.h"

#define REFRESH (500 * PG_MILLISECOND)
enum {
    AHEAD_ONE_IN = 6, /* the part of a span that lies past the playhead, in a file */
    REST = 3          /* times as long as a result took, before the next */
};

typedef struct run_result {
    pg_outcome outcome;
    pg_packet_query query;
    pg_query_result result;
    pg_error error;
} run_result;

struct pg_inspector {
    pg_packet_archive archive;
    pg_worker worker;
    atomic_bool abandoned; /* the result being worked out is for an earlier selection */

    bool open, wanted, working;
    pg_selection selection;
    pg_unit unit;
    int64_t span, pinned;
    bool pin_starts;
    bool has_result;
    int64_t result_time, due;
    run_result fresh, shown;

    pg_outcome save_outcome;
    pg_packet_query to_save;
    uint64_t promised; /* packets */
    char stem[sizeof(((pg_saved *)0)->path) - sizeof "-4294967295.pcapng"];
    pg_saved saved;
    pg_error save_error;
};

static void discard(run_result *old) {
    pg_packet_range_destroy(old->query.range);
    old->query.range = NULL;
    old->outcome = PG_OUTCOME_NONE;
}

static void run_query(pg_inspector *inspector, const pg_selection *selection, pg_unit unit, int64_t span,
                      const pg_playhead *status, bool starts, run_result *out) {
    const bool from_file = !inspector->archive.recent;
    const int64_t ahead = starts ? span : 1 + (from_file && !status->ended ? span / AHEAD_ONE_IN : 0);
    const int64_t to = status->pass_start + status->time + ahead;
    out->query = pg_packet_query_take(&inspector->archive, selection, to - span, to);
    /* A flood can turn the whole ring over in less time than the playhead trails by. */
    if (status->follows_link && out->query.dropped && out->query.from == to) {
        const int64_t newest = PG_MAX(to, pg_packet_ring_last_time(inspector->archive.recent) + 1);
        pg_packet_range_destroy(out->query.range);
        out->query = pg_packet_query_take(&inspector->archive, selection, newest - span, newest);
    }
    out->query.unit = unit;
    const bool whole = pg_packet_query_run(&out->query, &inspector->abandoned, &out->result, &out->error);
    out->outcome = whole ? PG_OUTCOME_DONE : PG_OUTCOME_FAILED;
}

/* This and `save` are entered and left with the lock held. */
static void refresh(pg_inspector *inspector) {
    const pg_selection selection = inspector->selection;
    const pg_unit unit = inspector->unit;
    const int64_t pinned = inspector->pinned, started = pg_now();
    int64_t span = inspector->span;
    const bool starts = pinned >= 0 && inspector->pin_starts;
    const int64_t known = inspector->has_result ? inspector->result_time : -1;
    inspector->wanted = false;
    inspector->working = true;
    atomic_store(&inspector->abandoned, false);
    pg_worker_unlock(&inspector->worker);

    run_result made = {0};
    pg_playhead status = pg_recording_playhead(inspector->archive.recording);
    /* A link's packets for the rest of the span have yet to come. */
    if (starts && inspector->archive.recent)
        span = PG_CLAMP(status.length - pinned, 1, span);
    if (pinned >= 0) {
        status.time = pinned;
        status.ended = status.follows_link = false;
    }
    const int64_t time = status.pass_start + status.time + (starts ? span : 0);
    if (time != known)
        run_query(inspector, &selection, unit, span, &status, starts, &made);

    pg_worker_lock(&inspector->worker);
    inspector->working = false;
    if (made.outcome == PG_OUTCOME_NONE || atomic_load(&inspector->abandoned)) {
        discard(&made);
        return;
    }
    discard(&inspector->fresh);
    inspector->fresh = made;
    inspector->has_result = true;
    inspector->result_time = time;
    inspector->due = pg_now() + PG_MAX(REFRESH, REST * (pg_now() - started));
}

static void save(pg_inspector *inspector) {
    pg_worker_unlock(&inspector->worker);
    char path[sizeof inspector->saved.path];
    struct stat status;
    snprintf(path, sizeof path, "%s.pcapng", inspector->stem);
    for (uint32_t number = 2; lstat(path, &status) == 0; number++)
        snprintf(path, sizeof path, "%s-%" PRIu32 ".pcapng", inspector->stem, number);
    bool stored =
        pg_packet_query_save(&inspector->to_save, path, 0, &inspector->saved, &inspector->save_error);
    if (stored && inspector->saved.packets != inspector->promised)
        stored = pg_fail(&inspector->save_error,
                         "%s does not hold the packets shown, as the input has changed; save again", path);
    pg_packet_range_destroy(inspector->to_save.range);
    pg_worker_lock(&inspector->worker);
    inspector->save_outcome = stored ? PG_OUTCOME_DONE : PG_OUTCOME_FAILED;
}

static int64_t step(void *context) {
    pg_inspector *inspector = context;
    if (inspector->save_outcome == PG_OUTCOME_PENDING)
        save(inspector);
    else if (inspector->wanted)
        refresh(inspector);
    else
        return PG_FOREVER;
    return 0;
}

pg_inspector *pg_inspector_create(const pg_packet_archive *archive) {
    pg_inspector *inspector = pg_alloc(1, sizeof *inspector);
    inspector->archive = *archive;
    inspector->pinned = -1;
    pg_worker_init(&inspector->worker, step, inspector);
    return inspector;
}

void pg_inspector_destroy(pg_inspector *inspector) {
    if (!inspector)
        return;
    pg_inspector_select(inspector, NULL, 0);
    pg_worker_stop(&inspector->worker);
    free(inspector);
}

/* With the lock held. */
static void start_afresh(pg_inspector *inspector) {
    inspector->wanted = inspector->open;
    inspector->has_result = false;
    discard(&inspector->fresh);
    discard(&inspector->shown);
    atomic_store(&inspector->abandoned, true);
    pg_worker_wake(&inspector->worker);
}

void pg_inspector_pin(pg_inspector *inspector, int64_t time, bool starts) {
    pg_worker_lock(&inspector->worker);
    if (time != inspector->pinned || starts != inspector->pin_starts) {
        inspector->pin_starts = starts;
        inspector->pinned = time;
        start_afresh(inspector);
    }
    pg_worker_unlock(&inspector->worker);
}

void pg_inspector_rank_by(pg_inspector *inspector, pg_unit unit) {
    pg_worker_lock(&inspector->worker);
    if (unit != inspector->unit) {
        inspector->unit = unit;
        start_afresh(inspector);
    }
    pg_worker_unlock(&inspector->worker);
}

void pg_inspector_select(pg_inspector *inspector, const pg_selection *selection, int64_t span) {
    span = span > 0 ? span : PG_INSPECT_SPAN;
    pg_worker_lock(&inspector->worker);
    const bool same = selection ? inspector->open && span == inspector->span &&
                                      pg_selection_same(selection, &inspector->selection, PG_ALL_CHOICES)
                                : !inspector->open;
    if (!same) {
        inspector->open = selection != NULL;
        inspector->selection = selection ? *selection : (pg_selection){0};
        inspector->span = span;
        start_afresh(inspector);
    }
    pg_worker_unlock(&inspector->worker);
}

pg_outcome pg_inspector_read(pg_inspector *inspector, pg_query_result *result, pg_error *error) {
    pg_worker_lock(&inspector->worker);
    if (inspector->fresh.outcome != PG_OUTCOME_NONE) {
        discard(&inspector->shown);
        inspector->shown = inspector->fresh;
        inspector->fresh = (run_result){0};
    }
    if (inspector->open && !inspector->working && pg_now() >= inspector->due) {
        inspector->wanted = true;
        inspector->due = pg_now() + REFRESH;
        pg_worker_wake(&inspector->worker);
    }
    pg_outcome outcome = inspector->shown.outcome;
    if (outcome == PG_OUTCOME_DONE)
        *result = inspector->shown.result;
    else if (outcome == PG_OUTCOME_FAILED)
        *error = inspector->shown.error;
    else if (inspector->open)
        outcome = PG_OUTCOME_PENDING;
    pg_worker_unlock(&inspector->worker);
    return outcome;
}

bool pg_inspector_save(pg_inspector *inspector, const char *stem) {
    pg_worker_lock(&inspector->worker);
    const bool started =
        inspector->shown.outcome == PG_OUTCOME_DONE && inspector->save_outcome != PG_OUTCOME_PENDING;
    if (started) {
        inspector->to_save = inspector->shown.query;
        inspector->promised = inspector->shown.result.total.packets;
        pg_packet_range_share(inspector->to_save.range);
        snprintf(inspector->stem, sizeof inspector->stem, "%s", stem);
        inspector->save_outcome = PG_OUTCOME_PENDING;
        pg_worker_wake(&inspector->worker);
    }
    pg_worker_unlock(&inspector->worker);
    return started;
}

pg_outcome pg_inspector_saved(pg_inspector *inspector, pg_saved *saved, pg_error *error) {
    pg_worker_lock(&inspector->worker);
    const pg_outcome outcome = inspector->save_outcome;
    if (outcome == PG_OUTCOME_DONE)
        *saved = inspector->saved;
    else if (outcome == PG_OUTCOME_FAILED)
        *error = inspector->save_error;
    if (outcome != PG_OUTCOME_PENDING)
        inspector->save_outcome = PG_OUTCOME_NONE;
    pg_worker_unlock(&inspector->worker);
    return outcome;
}

void pg_inspector_wait_idle(pg_inspector *inspector) {
    pg_worker_lock(&inspector->worker);
    inspector->wanted = inspector->open;
    pg_worker_wake(&inspector->worker);
    pg_worker_wait_idle(&inspector->worker);
    pg_worker_unlock(&inspector->worker);
}
