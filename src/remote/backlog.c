#include "backlog.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/counters/delta_sum.h"

enum {
    MESSAGE_BYTES = 128 << 10, /* unless one record is larger */
    MESSAGE_RECORDS = 1024,
    GROUP_BYTES = 4 << 20, /* merged at once */
    FEWEST_ENTRIES = 512,
    OVERHEAD = 96 /* of a record, in memory */
};

typedef struct waiting {
    pg_record_head head;
    pg_bytes encoded;
    bool is_least; /* trimming would take no more from it */
} waiting;

struct pg_backlog {
    uint64_t cap, size;
    bool with_hosts;
    waiting *list;
    uint32_t count, room;
    uint32_t sent; /* the first so many may be at the broker, and must not be merged with others */
};

pg_backlog *pg_backlog_create(uint64_t cap, bool with_hosts) {
    pg_backlog *self = pg_alloc(1, sizeof *self);
    *self = (pg_backlog){.cap = cap, .with_hosts = with_hosts};
    return self;
}

static void discard(pg_backlog *self, const waiting *each) {
    self->size -= each->encoded.size + OVERHEAD;
    free(each->encoded.bytes);
}

void pg_backlog_clear(pg_backlog *self) {
    while (self->count > 0)
        discard(self, &self->list[--self->count]);
    self->sent = 0;
}

void pg_backlog_destroy(pg_backlog *self) {
    pg_backlog_clear(self);
    free(self->list);
    free(self);
}

static waiting encode(pg_backlog *self, const pg_record *record) {
    const pg_bytes encoded = pg_record_encode(record);
    self->size += encoded.size + OVERHEAD;
    return (waiting){record->head, encoded, false};
}

/* It was encoded here, or checked when it was loaded. */
static pg_record take_out(pg_backlog *self, const waiting *each) {
    pg_record record;
    pg_record_decode(&record, each->encoded.bytes, each->encoded.size);
    discard(self, each);
    return record;
}

static void sum_parts(pg_record *sum, const pg_record *records, uint32_t count) {
    pg_delta_sum *counters = pg_delta_sum_create();
    for (const pg_record_link *link = sum->links; link != sum->links + sum->link_count; link++) {
        for (const pg_record *record = records; record != records + count; record++)
            for (uint32_t at = 0; at < record->part_count; at++)
                if (record->parts[at].link == link->number)
                    pg_delta_sum_add(counters, record->parts[at].delta);
        if (pg_delta_sum_get(counters).count)
            pg_record_add_part(sum, link->number, pg_delta_sum_take(counters));
    }
    pg_delta_sum_destroy(counters);
}

/* The last record names every link that the others have counts for. */
static pg_record sum_of(pg_record *records, uint32_t count) {
    pg_record *last = &records[count - 1];
    pg_record sum = {records->head, last->cells, last->link_count,
                     .links = pg_copy(last->links, last->link_count * sizeof *last->links),
                     .totals = pg_delta_copy(last->totals)};
    sum.head.end = last->head.end;
    sum.head.ticks =
        (uint32_t)((last->head.stamp - sum.head.stamp + PG_TICK / 2) / PG_TICK) + last->head.ticks;
    sum_parts(&sum, records, count);
    pg_conversation_summary **hosts = pg_alloc(count, sizeof(pg_conversation_summary *));
    uint32_t with_hosts = 0;
    for (pg_record *record = records; record <= last; record++) {
        sum.head.trimmed |= record->head.trimmed;
        pg_record_shift_alerts(record, record->head.stamp - sum.head.stamp);
        for (uint32_t at = 0; at < record->alert_count; at++)
            pg_record_add_alert(&sum, &record->alerts[at]);
        if (record->hosts)
            pg_conversation_summary_shift(hosts[with_hosts++] = record->hosts,
                                          record->head.stamp - sum.head.stamp);
    }
    sum.hosts = with_hosts ? pg_conversation_summary_merge(hosts, with_hosts, PG_SUMMARY_ROWS, NULL) : NULL;
    free((void *)hosts);
    return sum;
}

static waiting merge(pg_backlog *self, const waiting *group, uint32_t count) {
    pg_record *records = pg_alloc(count, sizeof *records);
    for (uint32_t at = 0; at < count; at++)
        records[at] = take_out(self, &group[at]);
    pg_record sum = sum_of(records, count);
    while (count > 0)
        pg_record_clear(&records[--count]);
    free(records);
    waiting merged = encode(self, &sum);
    if (merged.encoded.size > PG_LONGEST_PROBE_RECORD) {
        discard(self, &merged);
        pg_record_trim(&sum, PG_RECORD_ENTRIES);
        merged = encode(self, &sum);
    }
    pg_record_clear(&sum);
    return merged;
}

/* Well under the cap, so that making room is rare. */
static bool has_room(const pg_backlog *self) {
    return self->size <= self->cap / 4 * 3;
}

static bool follows(const pg_record_head *head, const pg_record_head *before, int64_t span) {
    return head->run == before->run && head->first == before->end && head->stamp >= before->stamp &&
           head->stamp / span == before->stamp / span;
}

static void merge_oldest(pg_backlog *self, int64_t span) {
    uint32_t kept = self->sent;
    for (uint32_t first = kept, end; first < self->count; first = end) {
        uint64_t bytes = 0;
        for (end = first + 1; end < self->count && !has_room(self) && bytes < GROUP_BYTES &&
                              follows(&self->list[end].head, &self->list[end - 1].head, span);)
            bytes += self->list[end++].encoded.size;
        self->list[kept++] =
            end - first > 1 ? merge(self, self->list + first, end - first) : self->list[first];
    }
    self->count = kept;
}

static void trim_oldest(pg_backlog *self) {
    for (waiting *each = self->list + self->sent; each != self->list + self->count && !has_room(self);
         each++) {
        if (each->is_least)
            continue;
        pg_record record = take_out(self, each);
        pg_record_trim(&record, FEWEST_ENTRIES);
        *each = encode(self, &record);
        each->is_least = true;
        pg_record_clear(&record);
    }
}

/* A run's last record has its totals. */
static void drop_oldest(pg_backlog *self, bool even_last) {
    uint32_t kept = self->sent;
    for (uint32_t at = kept; at < self->count; at++) {
        const waiting *each = &self->list[at];
        if (at + 1 < self->count &&
            (even_last ? self->size > self->cap : !has_room(self) && each[1].head.run == each->head.run))
            discard(self, each);
        else
            self->list[kept++] = *each;
    }
    self->count = kept;
}

void pg_backlog_add(pg_backlog *self, const pg_record *record) {
    static const int64_t spans[] = {PG_SECOND, 10 * PG_SECOND, 60 * PG_SECOND, 600 * PG_SECOND};
    if (self->count == self->room)
        self->list = pg_realloc(self->list, self->room = 2 * self->room + 16, sizeof *self->list);
    self->list[self->count++] = encode(self, record);
    if (self->size <= self->cap)
        return;
    for (size_t at = 0; at < PG_COUNT(spans); at++)
        merge_oldest(self, spans[at]);
    trim_oldest(self);
    drop_oldest(self, false);
    drop_oldest(self, true);
}

uint64_t pg_backlog_size(const pg_backlog *self) {
    return self->size;
}

int64_t pg_backlog_duration(const pg_backlog *self) {
    int64_t ticks = 0;
    for (uint32_t at = 0; at < self->count; at++)
        ticks += self->list[at].head.ticks;
    return ticks * PG_TICK;
}

/* What is in a message cannot shrink, so that is a small part of the cap. */
static uint32_t message_length(const pg_backlog *self) {
    uint32_t count = 0;
    for (size_t bytes = 0; count < PG_MIN(self->count, (uint32_t)MESSAGE_RECORDS); count++) {
        bytes += self->list[count].encoded.size;
        if (count && bytes > PG_MIN((uint64_t)MESSAGE_BYTES, self->cap / 8))
            break;
    }
    return count;
}

pg_bytes pg_backlog_message(pg_backlog *self, int64_t sent) {
    pg_bytes records[MESSAGE_RECORDS];
    self->sent = message_length(self);
    for (uint32_t at = 0; at < self->sent; at++)
        records[at] = self->list[at].encoded;
    return pg_message_encode(sent, records, self->sent);
}

void pg_backlog_remove_sent(pg_backlog *self) {
    for (uint32_t at = 0; at < self->sent; at++)
        discard(self, &self->list[at]);
    self->count -= self->sent;
    memmove(self->list, self->list + self->sent, self->count * sizeof *self->list);
    self->sent = 0;
}

static void load_record(pg_backlog *self, pg_serial *serial) {
    const size_t size = pg_serial_number(serial, 0, 4 * PG_LONGEST_PROBE_RECORD);
    char *bytes = pg_realloc(NULL, size, 1);
    pg_serial_bytes(serial, bytes, size);
    pg_record record = {0};
    serial->failed = serial->failed || !pg_record_decode(&record, bytes, size);
    if (!self->with_hosts)
        pg_record_drop_hosts(&record);
    if (!serial->failed)
        pg_backlog_add(self, &record);
    pg_record_clear(&record);
    free(bytes);
}

void pg_backlog_serialize(pg_backlog *self, pg_serial *serial) {
    const uint64_t count = pg_serial_number(serial, self->count, UINT32_MAX);
    for (uint32_t at = 0; at < count && !serial->failed; at++)
        if (serial->reading) {
            load_record(self, serial);
        } else {
            pg_serial_number(serial, self->list[at].encoded.size, 0);
            pg_serial_bytes(serial, self->list[at].encoded.bytes, self->list[at].encoded.size);
        }
    if (serial->reading) /* the broker may have stored the last run's message, and failed to say so */
        self->sent = message_length(self);
}
