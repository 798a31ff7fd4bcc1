#include "ticks_to_records.h"

#include <stdlib.h>

#include "link_split.h"
#include "portglow/counters/delta_sum.h"

enum { TICKS_A_SECOND = PG_SECOND / PG_TICK };

struct pg_ticks_to_records {
    const pg_publisher_desc *desc;
    void (*take)(void *context, const pg_record *record);
    void *context;
    pg_link_split *split;
    _Atomic(pg_conversation_history *) history; /* or NULL */

    uint64_t run, next;
    uint32_t cells;
    pg_delta_sum *totals;
    bool has_counts[PG_MOST_LINKS];
    pg_link_list links;

    bool begun, was_busy;
    int64_t tick, stamp; /* of the last one */
    uint32_t idle_ticks; /* up to that one, which no record has yet */
    int64_t hosts_to;    /* the time up to which they have been sent */
    uint64_t last_alert; /* the id of the newest that has been sent, or that earlier runs raised */
    uint64_t raised;
    uint32_t open_count; /* of the alerts that were last sent as open */
    uint64_t open[PG_MOST_ALERTS];
};

pg_ticks_to_records *pg_ticks_to_records_create(const pg_publisher_desc *desc,
                                                void (*take)(void *context, const pg_record *record),
                                                void *context) {
    pg_ticks_to_records *self = pg_alloc(1, sizeof *self);
    self->desc = desc;
    self->take = take;
    self->context = context;
    self->split = pg_link_split_create(desc->tunnels, desc->rules);
    self->run = (uint64_t)pg_stamp_now();
    self->cells = pg_address_cells_digest(&desc->rules->cells, &desc->rules->local);
    self->totals = pg_delta_sum_create();
    return self;
}

void pg_ticks_to_records_destroy(pg_ticks_to_records *self) {
    pg_link_split_destroy(self->split);
    pg_delta_sum_destroy(self->totals);
    free(self);
}

pg_batch_consumer pg_ticks_to_records_consumer(pg_ticks_to_records *self) {
    return pg_link_split_consumer(self->split);
}

void pg_ticks_to_records_follow_hosts(pg_ticks_to_records *self, pg_conversation_history *history) {
    self->history = history;
}

static void add_totals(pg_ticks_to_records *self, pg_record *record) {
    for (const pg_record_part *part = record->parts; part != record->parts + record->part_count; part++) {
        self->has_counts[part->link] = true;
        for (const pg_counter_update *entry = pg_delta_first_from(part->delta, PG_KEY_PROTO_CLASSES);
             entry != part->delta.entries + part->delta.count && entry->key <= PG_LAST_KEY_LINKS; entry++) {
            if (pg_key_has_running_total(entry->key))
                pg_delta_sum_add(self->totals, (pg_delta){entry, 1});
            if (entry->key >= PG_KEY_LINKS)
                self->has_counts[(entry->key - PG_KEY_LINKS) / PG_DIRECTIONS] = true;
        }
    }
    record->totals = pg_delta_copy(pg_delta_sum_get(self->totals));
    pg_delta_sort(pg_delta_sum_get(self->totals), (pg_counter_update *)record->totals.entries);
}

static void add_links(pg_ticks_to_records *self, pg_record *record) {
    pg_link_table_read(self->desc->links, self->desc->source, PG_ALL_THAT_WAS_READ, &self->links);
    record->links = pg_alloc(self->links.count, sizeof *record->links);
    for (uint32_t number = 0; number < self->links.count; number++)
        if (self->links.links[number].live || self->has_counts[number])
            record->links[record->link_count++] = (pg_record_link){number, self->links.links[number]};
}

/* Completes a record of so many ticks up to the last one, hands it on, and clears it. */
static void emit(pg_ticks_to_records *self, pg_record *record, uint32_t ticks) {
    record->head = (pg_record_head){
        self->run, self->next, self->next + 1, PG_MAX(self->stamp - (ticks - 1) * PG_TICK, 0), ticks, false};
    self->next++;
    record->cells = self->cells;
    const int64_t start = (self->tick + 1 - ticks) * PG_TICK;
    pg_record_shift_alerts(record, -start);
    if (record->hosts)
        pg_conversation_summary_shift(record->hosts, PG_HOSTS_PERIOD - start);
    if (!self->desc->with_hosts)
        pg_record_drop_hosts(record);
    add_totals(self, record);
    add_links(self, record);
    self->take(self->context, record);
    pg_record_clear(record);
}

static bool was_open(const pg_ticks_to_records *self, uint64_t id) {
    for (uint32_t at = 0; at < self->open_count; at++)
        if (self->open[at] == id)
            return true;
    return false;
}

/* Those that are new or open, and those that have just ended. The list may begin with earlier runs'. */
static void add_alerts(pg_ticks_to_records *self, pg_record *record) {
    const pg_detector_status status = pg_detector_describe(self->desc->detector);
    uint64_t raised = 0;
    for (pg_alert_kind kind = 0; kind < PG_ALERT_KINDS; kind++)
        raised += status.raised[kind];
    if (raised == self->raised && self->open_count == 0)
        return;
    self->raised = raised;
    pg_alert *alerts = pg_realloc(NULL, PG_MOST_ALERTS, sizeof *alerts);
    const uint32_t count = pg_detector_alerts(self->desc->detector, alerts, PG_MOST_ALERTS);
    for (const pg_alert *alert = alerts; alert != alerts + count; alert++)
        if (alert->id > self->last_alert || was_open(self, alert->id))
            pg_record_add_alert(record, alert);
    free(alerts);
    self->open_count = 0;
    for (uint32_t at = 0; at < record->alert_count; at++) {
        self->last_alert = PG_MAX(self->last_alert, record->alerts[at].id);
        if (record->alerts[at].open)
            self->open[self->open_count++] = record->alerts[at].id;
    }
}

static void add_hosts(pg_ticks_to_records *self, pg_record *record) {
    pg_conversation_span span = {self->hosts_to, (self->tick + 1) * PG_TICK, self->hosts_to, 0};
    if (!self->history || span.to <= span.from)
        return;
    self->hosts_to = span.to;
    record->hosts = pg_conversation_history_read(self->history, &span);
    if (record->hosts && record->hosts->total.packets == 0) {
        pg_conversation_summary_release(record->hosts);
        record->hosts = NULL;
    }
}

/* With the idle ticks that it ends, if any. */
static void emit_rest(pg_ticks_to_records *self, pg_record *record) {
    emit(self, record, PG_MAX(self->idle_ticks, 1));
    self->idle_ticks = 0;
}

/* Emits all but the last of what does not fit in one record, and leaves that in `last`. */
static void add_counts(pg_ticks_to_records *self, pg_delta delta, pg_record *last) {
    pg_record whole = {0};
    pg_link_split_divide(self->split, self->tick, delta, &whole);
    if (!self->desc->with_hosts)
        pg_record_drop_hosts(&whole);
    uint32_t room = PG_RECORD_ENTRIES;
    for (const pg_record_part *part = whole.parts; part != whole.parts + whole.part_count; part++)
        for (uint32_t done = 0, count; done < part->delta.count; done += count, room -= count) {
            if (room == 0) {
                emit(self, last, 1);
                room = PG_RECORD_ENTRIES;
            }
            count = PG_MIN(room, part->delta.count - done);
            pg_record_add_part(last, part->link,
                               pg_delta_copy((pg_delta){part->delta.entries + done, count}));
        }
    pg_record_clear(&whole);
}

static void begin(pg_ticks_to_records *self, int64_t tick) {
    pg_alert *alerts = pg_realloc(NULL, PG_MOST_ALERTS, sizeof *alerts);
    for (uint32_t count = pg_detector_alerts(self->desc->detector, alerts, PG_MOST_ALERTS); count-- > 0;)
        if (alerts[count].raised <= tick * PG_TICK)
            self->last_alert = PG_MAX(self->last_alert, alerts[count].id);
    free(alerts);
    self->hosts_to = tick * PG_TICK;
    self->begun = self->was_busy = true;
}

/* A wall waits for a busy probe, so the first tick with no packets is told of at once. */
void pg_ticks_to_records_add(pg_ticks_to_records *self, const pg_tick *tick) {
    if (!self->begun)
        begin(self, tick->tick);
    const bool busy = tick->delta.count > 0;
    if (self->idle_ticks && (busy || tick->tick != self->tick + 1))
        emit_rest(self, &(pg_record){0});
    const bool ends_second = (tick->tick + 1) % TICKS_A_SECOND == 0;
    self->tick = tick->tick;
    /* What is replayed stands for the present. */
    self->stamp = self->desc->source->kind == PG_SOURCE_LIVE ? tick->stamp : pg_stamp_now() - PG_TICK;
    pg_record record = {0};
    if (busy)
        add_counts(self, tick->delta, &record);
    if (ends_second) {
        add_alerts(self, &record);
        add_hosts(self, &record);
    }
    self->idle_ticks += !busy;
    if (busy || self->was_busy || ends_second)
        emit_rest(self, &record);
    self->was_busy = busy;
}

void pg_ticks_to_records_flush(pg_ticks_to_records *self) {
    if (!self->begun)
        return;
    pg_record record = {0};
    add_alerts(self, &record);
    add_hosts(self, &record);
    emit_rest(self, &record);
}
