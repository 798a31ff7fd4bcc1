/* Decodes messages, puts them in the wall's terms, and queues their records. */
#include <stdlib.h>
#include <string.h>

#include "wall_state.h"

enum {
    MOST_WAITING = 4000000, /* entries, some 100 MB, beyond which the stream is not read */
    RECORD_WEIGHT = 200,
    ALERT_WEIGHT = 48
};

#define FULL_WAIT (5 * PG_MILLISECOND)
#define REFUSALS_APART (60 * PG_SECOND)

/* With the lock held. */
static void refuse(pg_wall *self, const char *probe, const char *reason) {
    pg_fail(&self->last_refused, "a message from %.63s %s", probe, reason);
    if (self->refused++ && pg_now() - self->refusal_said_at < REFUSALS_APART)
        return;
    self->refusal_said_at = pg_now();
    pg_say("%s (left out so far: %lu)", self->last_refused.text, self->refused);
}

static int by_key(const void *one, const void *other) {
    const pg_counter_update *a = one, *b = other;
    return (a->key > b->key) - (a->key < b->key);
}

/* Past the last number, several links become one. */
static void renumber_links(pg_delta *delta, const uint8_t *numbers) {
    pg_counter_update *const first = (pg_counter_update *)pg_delta_first_from(*delta, PG_KEY_LINKS),
                             *const end =
                                 (pg_counter_update *)pg_delta_first_from(*delta, PG_LAST_KEY_LINKS + 1);
    for (pg_counter_update *entry = first; entry != end; entry++)
        entry->key = pg_key_link(numbers[(entry->key - PG_KEY_LINKS) / PG_DIRECTIONS],
                                 (entry->key - PG_KEY_LINKS) % PG_DIRECTIONS);
    qsort(first, (size_t)(end - first), sizeof *first, by_key);
    bool merged = false;
    for (pg_counter_update *entry = first; entry + 1 < end; entry++)
        if (entry->key == entry[1].key) {
            pg_counter_add(&entry[1].counter, entry->counter);
            entry->counter = (pg_counter){0};
            merged = true;
        }
    if (merged)
        pg_delta_keep(delta, pg_update_has_packets, NULL);
}

/* Cells for prefixes mean the same everywhere. Those for local addresses depend on the local networks. */
static bool is_same_everywhere(const pg_counter_update *entry, const void *unused) {
    (void)unused;
    return entry->key < PG_KEY_IPV4_CELLS ||
           (entry->key >= pg_key_cell(PG_CELL_IPV4) && entry->key < pg_key_cell(PG_CELL_LOCAL_IPV6));
}

static pg_arrival *adopt(const pg_wall *self, pg_record *record, const pg_delivery *delivery) {
    uint8_t numbers[PG_MOST_LINKS] = {0};
    for (pg_record_link *link = record->links; link != record->links + record->link_count; link++) {
        char name[PG_PROBE_NAME_SIZE + PG_LINK_NAME_SIZE];
        snprintf(name, sizeof name, "%s/%s", delivery->probe, link->status.name);
        link->number = numbers[link->number] = pg_link_table_add(self->desc.links, name, sizeof name);
    }
    if (!self->desc.with_hosts)
        pg_record_drop_hosts(record);
    renumber_links(&record->totals, numbers);
    uint32_t weight =
        RECORD_WEIGHT + record->totals.count + (record->alert_count + record->link_count) * ALERT_WEIGHT;
    for (pg_record_part *part = record->parts; part != record->parts + record->part_count; part++) {
        part->link = numbers[part->link];
        renumber_links(&part->delta, numbers);
        weight += part->delta.count;
        if (record->cells && record->cells != self->cells)
            pg_delta_keep(&part->delta, is_same_everywhere, NULL);
    }
    weight += record->hosts ? (uint32_t)(record->hosts->size / sizeof(pg_counter_update)) : 0;
    pg_arrival *arrival = pg_alloc(1, sizeof *arrival);
    *arrival = (pg_arrival){.record = *record, .position = delivery->position, .weight = weight};
    *record = (pg_record){0};
    return arrival;
}

static void note_links(pg_wall *self, const pg_probe *probe, const pg_record *record) {
    for (pg_wall_link *link = self->links; link != self->links + PG_MOST_LINKS; link++)
        link->probe = link->probe == probe ? NULL : link->probe;
    for (const pg_record_link *link = record->links; link != record->links + record->link_count; link++)
        if (link->number != PG_OTHER_LINKS)
            self->links[link->number] = (pg_wall_link){probe, link->status};
}

void pg_wall_receive(pg_wall *self, const pg_delivery *delivery) {
    pg_message message = {0};
    pg_error error;
    const bool sound =
        pg_probe_name_is_sound(delivery->probe)
            ? pg_message_decode(&message, delivery->bytes, delivery->size, &error)
            : pg_fail(&error, "has no probe's name for its subject: keep other programs off these subjects");
    pg_arrival *first = NULL;
    pg_arrival **end = &first;
    for (uint32_t at = 0; sound && at < message.count; at++)
        end = &(*end = adopt(self, &message.records[at], delivery))->next;

    pg_worker_lock(&self->reader);
    pg_probe *probe = sound ? pg_wall_find_probe(self, delivery->probe) : NULL;
    if (probe)
        pg_probe_hear(probe, message.sent, delivery, self->clock);
    else
        refuse(self, delivery->probe,
               sound ? "is from one probe too many: give some of them another broker" : error.text);
    for (pg_arrival *arrival; (arrival = first);) {
        first = arrival->next;
        arrival->next = NULL;
        if (!probe) {
            pg_arrival_destroy(arrival);
            continue;
        }
        if (!first)
            note_links(self, probe, &arrival->record);
        self->waiting += arrival->weight;
        pg_probe_queue(probe, arrival, self->clock);
    }
    self->next = delivery->position;
    self->next.sequence++;
    self->at_end = delivery->is_last;
    self->stream_time = delivery->is_last
                            ? self->clock.present
                            : delivery->position.stored + delivery->clock_offset - self->clock.origin;
    pg_worker_unlock(&self->reader);
    pg_message_clear(&message);
}

int64_t pg_wall_read(void *wall) {
    pg_wall *self = wall;
    if (self->reader.stopping)
        return PG_FOREVER;
    if (self->waiting > MOST_WAITING)
        return FULL_WAIT;
    pg_stream_position next = self->next;
    pg_worker_unlock(&self->reader);
    pg_delivery delivery;
    const pg_receive_result result = pg_broker_receive(self->desc.broker, &next, &delivery);
    if (result == PG_RECEIVE_MESSAGE)
        pg_wall_receive(self, &delivery);
    pg_worker_lock(&self->reader);
    self->next = next;
    self->at_end |= result == PG_RECEIVE_NOTHING || result == PG_RECEIVE_FAILED;
    if (result == PG_RECEIVE_NOTHING)
        self->stream_time = self->clock.present;
    return result == PG_RECEIVE_FAILED ? PG_BROKER_RETRY : 0;
}

bool pg_wall_is_reading_up_to(pg_wall *self, int64_t time) {
    pg_worker_lock(&self->reader);
    const bool reading =
        self->desc.broker && !self->at_end && self->waiting <= MOST_WAITING && self->stream_time < time;
    pg_worker_unlock(&self->reader);
    return reading;
}
