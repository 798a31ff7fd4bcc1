/* The timeline's rates, and where alerts and search hits lie on it. */
#include "collector_parts.h"

static void add_mark(pg_timeline_data *timeline, pg_player *player, int64_t from, int64_t to, int32_t alert) {
    const float start = (float)pg_player_place_of(player, from);
    timeline->marks[timeline->mark_count++] =
        (pg_timeline_mark){start, to == from ? start : (float)pg_player_place_of(player, to), alert};
}

void pg_timeline_data_read(pg_frame_data *data, pg_player *player, uint32_t columns) {
    pg_timeline_data *timeline = &data->timeline;
    timeline->column_count = PG_MIN(columns, (uint32_t)PG_MOST_TIMELINE_COLUMNS);
    pg_player_timeline(player, timeline->rates, timeline->column_count);
    if (data->view.cursor.kind == PG_PICK_TIMELINE)
        timeline->cursor_time = pg_player_time_at(player, data->view.cursor.place);

    const int64_t start = data->status.pass_start, earliest = start + pg_player_time_at(player, 0);
    timeline->mark_count = 0;
    for (uint32_t at = data->alerts.count; at-- > 0;) {
        const pg_alert *alert = &data->alerts.list[at];
        if (alert->end > earliest && !alert->muted)
            add_mark(timeline, player, PG_MAX(alert->start, earliest) - start, alert->end - start,
                     (int32_t)at);
    }
    for (uint32_t at = 0; at < data->search.time_count; at++)
        add_mark(timeline, player, data->search.times[at], data->search.times[at], -1);
}
