#include <stdlib.h>
#include <string.h>

#include "collector_private.h"

#define SEARCH_PERIOD (200 * PG_MILLISECOND)
#define SEARCH_SHARE 10 /* ranking very many patterns takes at most a tenth of the time */

pg_collector *pg_collector_create(const pg_collector_desc *desc) {
    pg_collector *collector = pg_alloc(1, sizeof *collector);
    collector->desc = *desc;
    collector->desc.archive.start = pg_player_describe(desc->player).run_start;
    collector->data = pg_frame_data_create();
    collector->data->rules = pg_rules_or_default(desc->archive.rules);
    collector->model = pg_model_reader_create(desc, &collector->data->model);
    collector->search = pg_search_reader_create(&collector->desc);
    collector->alerts = pg_alert_reader_create(desc);
    collector->conversations = pg_conversation_reader_create(&collector->desc);
    collector->selected = pg_selected_model_create(&collector->desc.archive);
    return collector;
}

void pg_collector_destroy(pg_collector *collector) {
    if (!collector)
        return;
    pg_inspector_destroy(collector->all_hosts);
    pg_inspector_destroy(collector->chosen_host);
    pg_selected_model_destroy(collector->selected);
    pg_conversation_reader_destroy(collector->conversations);
    pg_alert_reader_destroy(collector->alerts);
    pg_search_reader_destroy(collector->search);
    pg_model_reader_destroy(collector->model);
    pg_frame_data_destroy(collector->data);
    free(collector);
}

pg_frame_data *pg_collector_data(pg_collector *collector) {
    return collector->data;
}

void pg_collector_update(pg_collector *collector, const pg_view *view, int64_t now, bool at_once) {
    pg_frame_data *data = collector->data;
    data->status = pg_player_describe(collector->desc.player);
    /* Redaction goes by these two. */
    data->view.show_hosts = view->show_hosts;
    data->view.reveals_hits = view->reveals_hits;
    data->changes += pg_alert_reader_read(collector->alerts, data, view, at_once);
    if (pg_search_reader_ask(collector->search, view) || at_once || now >= collector->search_due) {
        const int64_t started = pg_now();
        data->changes += pg_search_reader_read(collector->search, &data->search);
        collector->search_due = now + PG_MAX(SEARCH_PERIOD, (pg_now() - started) * SEARCH_SHARE);
    }
    if (!collector->desc.repeatable)
        pg_conversation_reader_read(collector->conversations, collector->data, view,
                                    &collector->question.selection);
    pg_collector_note_waiting(collector);
    pg_collector_redact(collector);
}

void pg_collector_list_parties(pg_collector *collector, bool listed) {
    collector->data->changes += listed != collector->lists_parties;
    collector->lists_parties = listed;
}

const pg_conversation_data *pg_collector_conversations(pg_collector *collector, const pg_view *view) {
    pg_conversation_reader_read(collector->conversations, collector->data, view,
                                &collector->question.selection);
    return &collector->data->conversations;
}

void pg_collector_settle(pg_collector *collector, const pg_view *view, int64_t now) {
    pg_search_reader_ask(collector->search, view);
    pg_search_reader_settle(collector->search);
    pg_collector_update(collector, view, now, true);
}

const pg_frame_data *pg_collector_begin_frame(pg_collector *collector, const pg_frame_desc *desc) {
    pg_frame_data *data = collector->data;
    data->width = desc->width;
    data->height = desc->height;
    data->counted_on = desc->counted_on;
    pg_frame_data_set_view(data, desc->view);
    pg_model_reader_read(collector->model, data, pg_selected_model_in_use(collector));
    pg_conversation_reader_read(collector->conversations, collector->data, desc->view,
                                &collector->question.selection);
    pg_link_table_read(collector->desc.archive.links, collector->desc.source, data->status.counted,
                       &data->links);
    pg_timeline_data_read(data, collector->desc.player, pg_alert_reader_merged(collector->alerts),
                          desc->timeline_columns);
    pg_timeline_data_narrow(data, collector->desc.player, pg_selected_model_in_use(collector),
                            collector->question.selection.stretch);
    pg_collector_redact(collector);
    return data;
}

void pg_collector_end_frame(pg_collector *collector) {
    pg_model_reader_end_frame(collector->model, collector->data);
}

static bool covers_all(const pg_collector *collector, const pg_model *model) {
    return pg_model_is_summed(model) || pg_questions_cover_all(&collector->data->status);
}

pg_address pg_collector_local_host(pg_collector *collector, const pg_view *view) {
    pg_address_summary summary;
    const pg_shown_models locked =
        pg_shown_models_lock(collector->desc.player, pg_selected_model_in_use(collector));
    const pg_model *model = locked.selected ? locked.selected : locked.all;
    const pg_measure measure = pg_measure_shown(model, view, collector->data->status.ended);
    pg_address_summary_read(&summary, model, view->unit,
                            measure == PG_MEASURE_TOTAL || covers_all(collector, model));
    pg_shown_models_unlock(collector->desc.player, pg_selected_model_in_use(collector));
    const uint32_t cell =
        view->cursor.kind == PG_PICK_ADDRESSES ? view->cursor.first : summary.busy[PG_CELLS_HOSTS].list->cell;
    if (pg_cell_kind_of(cell) != PG_CELLS_HOSTS || !summary.rows[cell / PG_SUBNET_HOSTS].count)
        return (pg_address){0};
    return pg_host_address(&summary, &collector->data->rules->cells, cell, 0);
}

pg_pick pg_collector_busiest_port(pg_collector *collector, const pg_view *view) {
    const pg_shown_models locked =
        pg_shown_models_lock(collector->desc.player, pg_selected_model_in_use(collector));
    pg_model *model = locked.selected ? locked.selected : locked.all;
    const pg_top_list tops = pg_top_list_of(model, view, view->sides,
                                            covers_all(collector, model) ? PG_MEASURE_TOTAL : view->measure);
    pg_shown_models_unlock(collector->desc.player, pg_selected_model_in_use(collector));
    if (tops.count == 0)
        return (pg_pick){0};
    return (pg_pick){.kind = PG_PICK_PORTS,
                     .first = tops.list->port,
                     .last = tops.list->port,
                     .sides = view->sides,
                     .transports = (pg_transports)(PG_SHOW_UDP + tops.list->transport)};
}
