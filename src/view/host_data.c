/* The queries behind the inspector and the hosts view. */
#include "collector_private.h"

#define REPEATABLE_PERIOD (500 * PG_MILLISECOND)
enum { SMALL_CAPTURE = 1000000 /* packets */ };

/* An input that was stopped by a limit is mostly shown by its totals where it is small. */
int64_t pg_host_data_span(pg_player *player) {
    const pg_player_status status = pg_player_describe(player);
    if (!status.ended || status.kind == PG_SOURCE_DEMO)
        return PG_INSPECT_SPAN;
    if (pg_questions_cover_all(&status))
        return PG_MAX(status.time + 1, PG_INSPECT_SPAN);
    const uint64_t packets = pg_summary_of(pg_model_totals(pg_player_lock(player))).all.packets;
    pg_player_unlock(player);
    return packets <= SMALL_CAPTURE ? PG_MAX(status.time + 1, PG_INSPECT_SPAN) : PG_INSPECT_SPAN;
}

static void describe(pg_host_query *query, const pg_hosts_file *names) {
    const pg_query_result *result = &query->result;
    pg_selection_describe(&query->selection, query->title, sizeof query->title);
    pg_selection_filter(&query->selection, query->outcome == PG_OUTCOME_DONE && result->tagged,
                        query->expression, sizeof query->expression);
    query->host_name = pg_hosts_file_find(names, &query->selection.host);
    for (pg_side side = 0; side < PG_SIDES; side++)
        for (uint32_t row = 0; row < result->talker_count[side]; row++)
            query->names[side][row] = pg_hosts_file_find(names, &result->talkers[side][row].host.address);
}

/* The time that a query is held at. */
typedef struct pin {
    int64_t time; /* negative follows the moment shown */
    int64_t span; /* from then on; 0 is the usual one, around it */
} pin;

static const pin unpinned = {-1, 0};

static pin pin_for(const pg_inspection *inspection, pg_stretch stretch, const pg_player_status *status) {
    if (inspection && inspection->pinned)
        return (pin){inspection->pinned_time, inspection->pinned_span};
    const int64_t to = PG_MIN(stretch.to, PG_LATEST_TIME - status->pass_start);
    return to > stretch.from ? (pin){stretch.from, to - stretch.from} : unpinned;
}

/* Returns whether the query is new. */
static bool follow_query(pg_collector *collector, pg_inspector **inspector, pg_host_query *query,
                         const pg_selection *selection, pg_unit unit, pin pinned, bool due) {
    pg_frame_data *data = collector->data;
    const bool asked = query->outcome != PG_OUTCOME_NONE;
    const int64_t span = pinned.span || !selection ? pinned.span : pg_host_data_span(collector->desc.player);
    const bool changed = selection ? !asked || span != query->span || pinned.time != query->pinned ||
                                         unit != query->unit ||
                                         !pg_selection_same(selection, &query->selection, PG_ALL_CHOICES)
                                   : asked;
    if (changed) {
        *inspector = *inspector ? *inspector : pg_inspector_create(&collector->desc.archive);
        pg_inspector_pin(*inspector, pinned.time, pinned.span > 0);
        pg_inspector_rank_by(*inspector, unit);
        pg_inspector_select(*inspector, selection, span);
        query->pinned = pinned.time;
        query->span = span;
        query->unit = unit;
        query->outcome = selection ? PG_OUTCOME_PENDING : PG_OUTCOME_NONE;
        query->selection = selection ? *selection : (pg_selection){0};
        data->hosts.saved[0] = '\0';
        data->changes++;
        collector->asked_in_seek |= selection && data->status.seeking && !collector->desc.repeatable;
    }
    if (!selection || !(changed || due) || collector->asked_in_seek)
        return changed;
    if (collector->desc.repeatable)
        pg_inspector_wait_idle(*inspector);
    const pg_outcome before = query->outcome;
    const int64_t to = query->result.to;
    query->outcome = pg_inspector_read(*inspector, &query->result, &query->error);
    describe(query, collector->desc.archive.hosts_file);
    data->changes += query->outcome != before || query->result.to != to;
    return changed;
}

bool pg_collector_update_hosts(pg_collector *collector, const pg_inspection *inspection, pg_unit unit,
                               int64_t now) {
    pg_host_data *hosts = &collector->data->hosts;
    /* Repeatable frames take new answers by their own clock, as each must be waited for. */
    const bool due = !collector->desc.repeatable || now - collector->hosts_read_at >= REPEATABLE_PERIOD ||
                     collector->data->status.ended;
    collector->hosts_read_at = due ? now : collector->hosts_read_at;
    /* A question asked during a seek is about where that lands, so it is closed there and asked again. */
    if (collector->asked_in_seek && !collector->data->status.seeking) {
        collector->asked_in_seek = false;
        follow_query(collector, &collector->all_hosts, &hosts->all, NULL, unit, unpinned, false);
        follow_query(collector, &collector->chosen_host, &hosts->chosen, NULL, unit, unpinned, false);
    }
    pg_selection selection = collector->question.selection;
    if (inspection && inspection->open)
        pg_selection_add(&selection, &inspection->subject);
    const pin pinned = pin_for(inspection, selection.stretch, &collector->data->status);
    bool changed = follow_query(collector, &collector->all_hosts, &hosts->all,
                                inspection && inspection->open ? &selection : NULL, unit, pinned, due);
    selection.host = inspection ? inspection->chosen : (pg_address){0};
    changed |= follow_query(collector, &collector->chosen_host, &hosts->chosen,
                            selection.host.version ? &selection : NULL, unit, pinned, due);
    pg_collector_redact(collector);
    return changed;
}

bool pg_collector_save(pg_collector *collector, const char *stem) {
    const pg_host_data *hosts = &collector->data->hosts;
    return pg_inspector_save(
        pg_host_data_focus(hosts) == &hosts->all ? collector->all_hosts : collector->chosen_host, stem);
}

pg_outcome pg_collector_saved(pg_collector *collector, pg_saved *saved, pg_error *error) {
    pg_inspector *const inspectors[] = {collector->all_hosts, collector->chosen_host};
    pg_host_data *hosts = &collector->data->hosts;
    pg_outcome outcome = PG_OUTCOME_NONE;
    for (size_t at = 0; at < PG_COUNT(inspectors); at++)
        if (inspectors[at] && outcome != PG_OUTCOME_DONE && outcome != PG_OUTCOME_FAILED)
            outcome = pg_inspector_saved(inspectors[at], saved, error);
    if (outcome == PG_OUTCOME_DONE)
        snprintf(hosts->saved, sizeof hosts->saved, "%.95s", saved->path);
    return outcome;
}
