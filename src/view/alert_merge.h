/* One list from the alerts that were played and those that a file's index found, with each event in it once.
 */
#pragma once

#include "portglow/view/frame_data.h"

typedef struct pg_alert_list {
    uint32_t count;
    pg_alert list[PG_MOST_ALERTS];
} pg_alert_list;

/* Where an alert lies within the pass. */
typedef struct pg_alert_mark {
    int64_t from, to;
    pg_alert_kind kind;
} pg_alert_mark;

typedef struct pg_merged_alert {
    pg_alert alert;
    uint64_t indexed_id; /* that it has, or had before it was played; or 0 */
    bool played;
    int64_t played_from, played_to;
} pg_merged_alert;

typedef struct pg_merged_alerts {
    uint32_t count, mark_count;
    pg_merged_alert list[PG_MOST_LISTED_ALERTS]; /* latest first */
    pg_alert_mark marks[PG_MOST_LISTED_ALERTS];  /* of those not muted */
} pg_merged_alerts;

/* `indexed` has the times of the first pass. Those not yet played are listed in the pass that `status` shows.
 */
void pg_alerts_merge(const pg_alert_list *played, const pg_alert_list *indexed,
                     const pg_player_status *status, pg_merged_alerts *merged);
