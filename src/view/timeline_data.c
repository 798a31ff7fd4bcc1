/* The timeline's rates, and where alerts, search hits and bookmarks lie on it. */
#include <stdio.h>

#include "collector_private.h"

static pg_timeline_mark *add_mark(pg_timeline_data *timeline, pg_player *player, int64_t from, int64_t to) {
    const float start = (float)pg_player_place_of(player, from);
    pg_timeline_mark *mark = &timeline->marks[timeline->mark_count++];
    *mark =
        (pg_timeline_mark){.from = start, .to = to == from ? start : (float)pg_player_place_of(player, to)};
    return mark;
}

static void read_bookmarks(pg_frame_data *data, pg_player *player) {
    pg_timeline_data *timeline = &data->timeline;
    const int64_t earliest = timeline->times[0];
    int32_t last_slot = -1;
    timeline->bookmark_count = 0;
    for (uint32_t at = 0; at < data->view.bookmark_count; at++) {
        const pg_bookmark *bookmark = &data->view.bookmarks[at];
        const double place = pg_player_place_of(player, bookmark->time);
        const int32_t slot = (int32_t)(place * (PG_MARKED_BOOKMARKS - 1));
        if (bookmark->time < earliest || bookmark->time > data->status.length || slot <= last_slot)
            continue;
        pg_timeline_bookmark *mark = &timeline->bookmarks[timeline->bookmark_count++];
        mark->place = (float)place;
        snprintf(mark->label, sizeof mark->label, "%s", bookmark->label);
        last_slot = slot;
    }
}

void pg_timeline_data_read(pg_frame_data *data, pg_player *player, const pg_merged_alerts *alerts,
                           uint32_t columns) {
    pg_timeline_data *timeline = &data->timeline;
    timeline->column_count = PG_MIN(columns, (uint32_t)PG_MOST_TIMELINE_COLUMNS);
    pg_player_timeline(player, timeline->rates, timeline->column_count);
    for (uint32_t at = 0; at <= timeline->column_count; at++)
        timeline->times[at] = pg_player_time_at(player, (double)at / PG_MAX(timeline->column_count, 1u));
    read_bookmarks(data, player);
    if (data->view.cursor.kind == PG_PICK_TIMELINE)
        timeline->cursor_time = pg_player_time_at(player, data->view.cursor.place);

    const int64_t earliest = timeline->times[0],
                  latest = pg_source_can_read_again(data->status.kind) ? PG_FOREVER : data->status.time;
    timeline->mark_count = 0;
    for (const pg_alert_mark *alert = alerts->marks; alert < alerts->marks + alerts->mark_count; alert++) {
        if (alert->to <= earliest || alert->from > latest)
            continue;
        pg_timeline_mark *mark =
            add_mark(timeline, player, PG_MAX(alert->from, earliest), PG_MIN(alert->to, latest));
        mark->is_alert = true;
        mark->kind = alert->kind;
    }
    for (uint32_t at = 0; at < data->search.time_count; at++)
        add_mark(timeline, player, data->search.times[at], data->search.times[at]);
}

void pg_timeline_data_narrow(pg_frame_data *data, pg_player *player, pg_selected_model *selected,
                             pg_stretch stretch) {
    pg_timeline_data *timeline = &data->timeline;
    timeline->narrowed = false;
    if (!selected)
        return;
    timeline->stretch = (pg_timeline_mark){.from = (float)pg_player_place_of(player, stretch.from),
                                           .to = (float)pg_player_place_of(player, stretch.to)};
    pg_selected_model_lock(selected, &(pg_selected_status){0});
    const pg_tick_series *series = pg_selected_model_series(selected);
    timeline->narrowed = series != NULL;
    if (series)
        pg_player_series_rates(player, series, timeline->selected, timeline->column_count);
    pg_selected_model_unlock(selected);
}
