#include "alert_merge.h"

#include <stdlib.h>
#include <string.h>

#define INDEXED_ID (UINT64_C(1) << 63) /* keeps the two detectors' numbers apart */

/* A busy service may go on to be flooded, and a sweep to be a scan, as one alert. */
static pg_alert_kind final_kind(const pg_alert *alert) {
    return alert->kind == PG_ALERT_BUSY ? PG_ALERT_FLOOD
           : pg_alert_is_probing(alert) ? PG_ALERT_SCAN
                                        : alert->kind;
}

static bool may_be_same(const pg_address *one, const pg_address *other) {
    return !one->version || !other->version || pg_address_same(one, other);
}

/* A detector that has seen only a part of an event may know less of it. */
static bool has_same_subject(const pg_alert *one, const pg_alert *other) {
    const pg_parties *a = &one->parties, *b = &other->parties;
    return final_kind(one) == final_kind(other) && one->transport == other->transport &&
           one->dst_type == other->dst_type && one->network == other->network &&
           (!one->has_port || !other->has_port || one->port == other->port) &&
           may_be_same(&a->victim, &b->victim) && may_be_same(&a->culprit, &b->culprit) &&
           may_be_same(&a->mac, &b->mac);
}

/* Whether the two overlap in any pass: in a short loop, one played alert goes on through many. */
static bool overlaps(const pg_alert *played, const pg_alert *indexed, const pg_player_status *status) {
    if (played->start < status->run_start)
        return false;
    const int64_t since_end = played->start - indexed->end - 1, until_start = played->end - indexed->start;
    const int64_t length = pg_pass_length(status);
    if (until_start < 0 || since_end < 0)
        return until_start >= 0;
    return length > 0 && until_start / length > since_end / length;
}

/* Takes in what the player raised for the same event. */
static void add_played(pg_merged_alert *row, const pg_alert *played) {
    const pg_alert known = row->alert;
    pg_alert *alert = &row->alert;
    if (played->start <= known.start && (played->open || played->end >= known.end)) {
        *alert = *played;
    } else if (played->open) { /* a seek has cut off its beginning */
        alert->kind = played->kind;
        alert->open = true;
        alert->end = played->end;
        alert->rate = played->rate;
        alert->bits = played->bits;
        memcpy(alert->text, played->text, sizeof alert->text);
    } else {
        alert->end = PG_MAX(known.end, played->end);
    }
    if (!*alert->hosts[PG_SIDE_SRC][0].address)
        memcpy(alert->hosts, known.hosts, sizeof alert->hosts);
    if (*played->capture)
        memcpy(alert->capture, played->capture, sizeof alert->capture);
    alert->id = row->played ? known.id : played->id;
    row->played_from = row->played ? PG_MIN(row->played_from, played->start) : played->start;
    row->played_to = PG_MAX(row->played_to, played->end);
    row->played = true;
}

static void add_mark(pg_merged_alerts *merged, const pg_alert *alert, int64_t pass_start) {
    if (!alert->muted && alert->end >= pass_start)
        merged->marks[merged->mark_count++] =
            (pg_alert_mark){alert->start - pass_start, alert->end - pass_start, alert->kind};
}

/* Seeks can have alerts raised out of their order. */
static int latest_first(const void *one, const void *other) {
    const pg_alert *a = &((const pg_merged_alert *)one)->alert, *b = &((const pg_merged_alert *)other)->alert;
    return a->start != b->start ? (a->start < b->start) - (a->start > b->start)
                                : (a->id < b->id) - (a->id > b->id);
}

void pg_alerts_merge(const pg_alert_list *played, const pg_alert_list *indexed,
                     const pg_player_status *status, pg_merged_alerts *merged) {
    const int64_t shift = status->pass_start - status->run_start;
    bool taken[PG_MOST_ALERTS] = {0};
    merged->count = merged->mark_count = 0;
    for (const pg_alert *found = indexed->list; found < indexed->list + indexed->count; found++) {
        pg_merged_alert *row = &merged->list[merged->count];
        *row = (pg_merged_alert){.alert = *found, .indexed_id = found->id | INDEXED_ID};
        row->alert.id = row->indexed_id;
        row->alert.open = false;
        row->alert.start += shift;
        row->alert.end += shift;
        row->alert.raised += shift;
        add_mark(merged, &row->alert, status->pass_start);
        bool listed = false; /* by an alert that is not this row's */
        for (uint32_t at = 0; at < played->count; at++) {
            const pg_alert *alert = &played->list[at];
            if (!overlaps(alert, found, status) || !has_same_subject(alert, found))
                continue;
            const bool joins = !taken[at] && alert->start >= status->pass_start;
            if (joins)
                add_played(row, alert);
            taken[at] |= joins;
            listed |= !joins;
        }
        merged->count += row->played || !listed;
    }
    for (uint32_t at = 0; at < played->count; at++) {
        const pg_alert *alert = &played->list[at];
        add_mark(merged, alert, status->pass_start);
        if (!taken[at])
            merged->list[merged->count++] = (pg_merged_alert){*alert, 0, true, alert->start, alert->end};
    }
    qsort(merged->list, merged->count, sizeof *merged->list, latest_first);
}
