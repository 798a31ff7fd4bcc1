/* Changes to a record in memory. */
#include "record.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/time_sum.h"

enum { USUAL_FRAME = 1024 /* bytes that weigh as one packet */ };

void pg_record_clear(pg_record *record) {
    for (uint32_t at = 0; at < record->part_count; at++)
        free((void *)record->parts[at].delta.entries);
    free(record->parts);
    free(record->links);
    free(record->alerts);
    free((void *)record->totals.entries);
    pg_conversation_summary_release(record->hosts);
    *record = (pg_record){0};
}

void pg_record_add_part(pg_record *record, uint32_t link, pg_delta sorted) {
    record->parts = pg_realloc(record->parts, record->part_count + 1, sizeof *record->parts);
    record->parts[record->part_count++] = (pg_record_part){link, sorted};
}

void pg_record_add_alert(pg_record *record, const pg_alert *alert) {
    uint32_t at = 0;
    while (at < record->alert_count && record->alerts[at].id != alert->id)
        at++;
    if (at == PG_RECORD_ALERTS)
        memmove(record->alerts, record->alerts + 1, --at * sizeof *alert);
    else if (at == record->alert_count)
        record->alerts = pg_realloc(record->alerts, ++record->alert_count, sizeof *alert);
    record->alerts[at] = *alert;
}

void pg_record_shift_alerts(pg_record *record, int64_t by) {
    for (uint32_t at = 0; at < record->alert_count; at++) {
        pg_alert *alert = &record->alerts[at];
        alert->start = pg_stamp_sum(alert->start, by);
        alert->end = pg_stamp_sum(alert->end, by);
        alert->raised = pg_stamp_sum(alert->raised, by);
    }
}

static bool is_personal(uint32_t key) {
    return pg_key_index(key, PG_BLOCK_PERSONAL) != PG_ABSENT;
}

static bool is_impersonal(const pg_counter_update *entry, const void *context) {
    (void)context;
    return !is_personal(entry->key);
}

void pg_record_drop_hosts(pg_record *record) {
    pg_conversation_summary_release(record->hosts);
    record->hosts = NULL;
    record->cells = 0;
    for (uint32_t at = 0; at < record->alert_count; at++)
        pg_alert_drop_hosts(&record->alerts[at]);
    for (uint32_t at = 0; at < record->part_count; at++)
        pg_delta_keep(&record->parts[at].delta, is_impersonal, NULL);
}

/* The doublings in an entry's weight, or more than any for one that is always kept. */
static uint32_t grade_of(const pg_counter_update *entry) {
    if (!is_personal(entry->key) && pg_key_index(entry->key, PG_BLOCK_MERGED) == PG_ABSENT)
        return 64;
    return 63 -
           (uint32_t)__builtin_clzll(PG_MAX(entry->counter.packets, entry->counter.bytes / USUAL_FRAME) | 1);
}

static bool has_grade(const pg_counter_update *entry, const void *least) {
    return grade_of(entry) >= *(const uint32_t *)least;
}

void pg_record_trim(pg_record *record, uint32_t most) {
    uint64_t by_grade[65] = {0};
    for (uint32_t part = 0; part < record->part_count; part++)
        for (uint32_t at = 0; at < record->parts[part].delta.count; at++)
            by_grade[grade_of(&record->parts[part].delta.entries[at])]++;
    uint32_t least = 64;
    for (uint64_t kept = 0; least > 0 && kept + by_grade[least - 1] <= most; least--)
        kept += by_grade[least - 1];
    record->head.trimmed |= least > 0;
    for (uint32_t part = 0; part < record->part_count; part++)
        pg_delta_keep(&record->parts[part].delta, has_grade, &least);
}
