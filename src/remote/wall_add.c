/* Adds the probes' records to the store, and passes their alerts and hosts on. */
#include <stdlib.h>

#include "portglow/store/conversation_history.h"
#include "wall_state.h"

/* The least that the wall's time trails by: a tick's end, its way here, and the two clocks' drift. */
#define DELAY (200 * PG_MILLISECOND)

enum { LATE_WEIGHT = 400000 /* added at once */ };

bool pg_wall_has_all_before(pg_wall *self, int64_t time) {
    pg_worker_lock(&self->reader);
    const int64_t age = self->clock.present - time;
    bool all = age >= DELAY;
    for (uint32_t at = 0; all && age < PG_LONGEST_WAIT && at < self->probe_count; at++) {
        const pg_probe *probe = self->probes[at];
        all = !probe->busy || probe->reached >= time || probe->reached < time - PG_TICK;
    }
    pg_worker_unlock(&self->reader);
    return all;
}

typedef struct taken {
    pg_arrival **list;
    uint32_t count, room;
    bool more;
} taken;

static void warn_once(pg_probe *probe, const pg_record *record) {
    if (record->head.trimmed && !probe->said_trimmed)
        pg_say("the backlog of %s was full, so some of its packets count in the totals but under no port or "
               "length: raise its --backlog-mib",
               probe->name);
    probe->said_trimmed |= record->head.trimmed;
    if (probe->twin_heard && !probe->said_twin)
        pg_say("two probes are called %s, so the loss of one would go unseen: give each its own --probe-name",
               probe->name);
    probe->said_twin |= probe->twin_heard != 0;
}

/* Late ones go a few of each probe at a time, so that those of one time are added together. */
static taken take_due(pg_wall *self, int64_t present, bool ends_tick) {
    taken all = {0};
    uint64_t late_weight = 0;
    for (bool any = true; any;) {
        any = false;
        for (uint32_t at = 0; at < self->probe_count; at++) {
            pg_probe *probe = self->probes[at];
            if (!probe->first || probe->first->to > present + ends_tick * PG_TICK)
                continue;
            const bool late = probe->first->from < present;
            all.more |= late && late_weight > LATE_WEIGHT;
            if (late && late_weight > LATE_WEIGHT)
                continue;
            any = true;
            late_weight += late ? probe->first->weight : 0;
            self->waiting -= probe->first->weight;
            if (all.count == all.room)
                all.list = (pg_arrival **)pg_realloc((void *)all.list, all.room = 2 * all.room + 16,
                                                     sizeof(pg_arrival *));
            all.list[all.count] = pg_probe_take(probe, self->joined);
            if (all.list[all.count])
                warn_once(probe, &all.list[all.count++]->record);
        }
    }
    return all;
}

static int by_time(const void *one, const void *other) {
    const pg_late_counts *a = one, *b = other;
    return (a->from > b->from) - (a->from < b->from);
}

static void tell_of_late(const pg_wall *self, pg_delta delta) {
    if (self->desc.on_late && delta.count)
        self->desc.on_late(self->desc.context, delta);
}

typedef struct late_list {
    pg_late_counts *list;
    uint32_t count, room;
} late_list;

static void add_late(late_list *late, pg_late_counts counts) {
    if (late->count == late->room)
        late->list = pg_realloc(late->list, late->room = 2 * late->room + 16, sizeof *late->list);
    late->list[late->count++] = counts;
}

/* A record with no packets still shows that its time is no gap. */
static pg_wall_added add_counts(const pg_wall *self, pg_store *store, const taken *all, int64_t present) {
    pg_wall_added added = {.more = all->more};
    late_list late = {0};
    for (uint32_t index = 0; index < all->count; index++) {
        const pg_arrival *arrival = all->list[index];
        const pg_record *record = &arrival->record;
        if (record->part_count == 0 && arrival->from < self->started)
            add_late(&late, (pg_late_counts){arrival->from, PG_MIN(arrival->to, present), {0}});
        for (const pg_record_part *part = record->parts; part != record->parts + record->part_count; part++) {
            added.packets += pg_delta_total(part->delta).packets;
            if (arrival->from >= present) {
                pg_store_add(store, present / PG_TICK, part->delta);
                continue;
            }
            add_late(&late, (pg_late_counts){arrival->from, PG_MIN(arrival->to, present), part->delta});
            tell_of_late(self, part->delta);
        }
        if (arrival->missed.count == 0)
            continue;
        pg_store_add_totals(store, arrival->missed);
        tell_of_late(self, arrival->missed);
        added.packets += pg_delta_total(arrival->missed).packets;
    }
    added.changed_past = late.count > 0;
    if (added.changed_past) {
        qsort(late.list, late.count, sizeof *late.list, by_time);
        pg_store_add_late(store, late.list, late.count);
    }
    free(late.list);
    return added;
}

/* An alert that was over before the wall first started is history, and nobody is called for it. */
static void relay_alerts(const pg_wall *self, pg_arrival *arrival, int64_t present, int64_t origin) {
    pg_record *record = &arrival->record;
    pg_record_shift_alerts(record, arrival->from);
    for (pg_alert *alert = record->alerts;
         self->desc.detector && alert != record->alerts + record->alert_count; alert++) {
        alert->start = PG_CLAMP(alert->start, 0, present);
        alert->end = PG_CLAMP(alert->end, alert->start, present);
        alert->raised = PG_CLAMP(alert->raised, alert->start, present);
        alert->stamp = origin + alert->start;
        pg_alert_set_probe(alert, arrival->probe->name, record->head.run);
        pg_detector_relay(self->desc.detector, alert, origin + arrival->to >= self->joined);
    }
}

/* Hosts go in the last tick of the second that they cover, so that any span has as many seconds of them as it
 * is long. */
static void pass_on(const pg_wall *self, pg_store *store, pg_arrival *arrival, int64_t present) {
    pg_record *record = &arrival->record;
    relay_alerts(self, arrival, present + PG_TICK, pg_store_origin(store));
    if (record->hosts) {
        pg_conversation_summary_shift(record->hosts, arrival->from - PG_HOSTS_PERIOD);
        pg_conversation_history_add_late(pg_model_conversations(pg_store_present(store)),
                                         arrival->to / PG_TICK - 1, record->hosts);
    }
    for (uint32_t at = 0; self->desc.recent && at < record->part_count; at++)
        pg_probe_counts_add(self->desc.recent, (uint8_t)record->parts[at].link,
                            &(pg_late_counts){arrival->from, arrival->to, record->parts[at].delta});
    if (self->desc.recent && record->hosts && record->link_count)
        pg_probe_counts_add_hosts(self->desc.recent, (uint8_t)record->links->number, record->link_count == 1,
                                  arrival->to - PG_TICK, record->hosts);
}

/* Their ends would otherwise wait for the probe's return. */
static void end_alerts_of_silent(pg_wall *self) {
    pg_worker_lock(&self->reader);
    for (uint32_t at = 0; self->desc.detector && at < self->probe_count; at++) {
        pg_probe *probe = self->probes[at];
        const bool were_ended = probe->alerts_ended;
        probe->alerts_ended =
            pg_wall_finds_silent(self, probe) && self->clock.present - probe->heard > 2 * PG_ALERT_HOLD;
        if (were_ended || !probe->alerts_ended)
            continue;
        pg_worker_unlock(&self->reader);
        pg_detector_end_relayed(self->desc.detector, probe->name);
        pg_worker_lock(&self->reader);
    }
    pg_worker_unlock(&self->reader);
}

pg_wall_added pg_wall_add_to(pg_wall *self, pg_store *store, bool ends_tick) {
    const int64_t present = pg_model_time(pg_store_present(store)) / PG_TICK * PG_TICK;
    pthread_mutex_lock(&self->adding);
    pg_worker_lock(&self->reader);
    const taken all = take_due(self, present, ends_tick);
    pg_worker_unlock(&self->reader);
    const pg_wall_added added = add_counts(self, store, &all, present);
    for (uint32_t at = 0; at < all.count; at++) {
        pg_arrival *arrival = all.list[at];
        if (arrival->record.head.first == 0 && self->desc.detector)
            pg_detector_end_relayed(self->desc.detector, arrival->probe->name);
        pass_on(self, store, arrival, present);
        pg_arrival_destroy(arrival);
    }
    pthread_mutex_unlock(&self->adding);
    free((void *)all.list);
    if (ends_tick)
        end_alerts_of_silent(self);
    return added;
}
