/* Records and messages as bytes. One function serves both ways. Whoever can reach the broker can send any. */
#include <stdlib.h>
#include <string.h>

#include "portglow/counters/delta_encoding.h"
#include "record.h"

#define MAGIC "PGLW"
#define LATEST_STAMP (UINT64_C(1) << 62) /* in 2116, and leaves room for sums */

enum { MOST_RECORDS = 4096, LINK_STATES = PG_INTERFACE_UNUSABLE + 1 };

static uint32_t small_number(pg_serial *serial, uint32_t value, uint32_t most) {
    return (uint32_t)pg_serial_number(serial, value, most);
}

static void transfer_head(pg_record_head *head, pg_serial *serial) {
    head->run = pg_serial_number(serial, head->run, LATEST_STAMP);
    const uint64_t more = head->end - head->first - 1;
    head->first = pg_serial_number(serial, head->first, INT64_MAX);
    head->end = head->first + 1 + pg_serial_number(serial, more, INT64_MAX);
    head->stamp = (int64_t)pg_serial_number(serial, (uint64_t)head->stamp, LATEST_STAMP);
    head->ticks = 1 + small_number(serial, head->ticks - 1, PG_RECORD_TICKS - 1);
    head->trimmed = small_number(serial, head->trimmed, 1);
}

static void transfer_link(pg_record_link *link, pg_serial *serial) {
    pg_link_status *status = &link->status;
    link->number = small_number(serial, link->number, PG_MOST_LINKS - 1);
    pg_serial_string(serial, status->name, sizeof status->name);
    status->state = small_number(serial, status->state, LINK_STATES - 1);
    status->mirror = small_number(serial, status->mirror, 1);
    status->repeated = small_number(serial, status->repeated, 1);
    status->capacity.in = pg_serial_number(serial, status->capacity.in, INT64_MAX);
    status->capacity.out = pg_serial_number(serial, status->capacity.out, INT64_MAX);
    serial->failed |= !status->capacity.in != !status->capacity.out;
    status->drops.known = small_number(serial, status->drops.known, 1);
    status->drops.count = pg_serial_number(serial, status->drops.count, INT64_MAX);
}

/* Of a list, which is made when reading. */
static void *transfer_length(pg_serial *serial, void *list, uint32_t *count, uint32_t most, size_t size) {
    *count = small_number(serial, *count, most);
    return serial->reading ? pg_alloc(*count, size) : list;
}

static void transfer_record(void *context, pg_serial *serial) {
    pg_record *record = context;
    transfer_head(&record->head, serial);
    record->cells = small_number(serial, record->cells, UINT32_MAX);
    record->links =
        transfer_length(serial, record->links, &record->link_count, PG_MOST_LINKS, sizeof *record->links);
    for (uint32_t at = 0; at < record->link_count; at++)
        transfer_link(&record->links[at], serial);
    pg_delta_transfer(&record->totals, serial);
    record->parts =
        transfer_length(serial, record->parts, &record->part_count, PG_MOST_LINKS, sizeof *record->parts);
    for (uint32_t at = 0; at < record->part_count; at++) {
        record->parts[at].link = small_number(serial, record->parts[at].link, PG_MOST_LINKS - 1);
        pg_delta_transfer(&record->parts[at].delta, serial);
    }
    record->alerts = transfer_length(serial, record->alerts, &record->alert_count, PG_RECORD_ALERTS,
                                     sizeof *record->alerts);
    for (uint32_t at = 0; at < record->alert_count; at++)
        pg_alert_transfer(&record->alerts[at], serial);
    if (!small_number(serial, record->hosts != NULL, 1))
        return;
    if (serial->reading)
        record->hosts = pg_conversation_summary_load(0, serial);
    else
        pg_conversation_summary_save(record->hosts, 0, serial);
}

pg_bytes pg_record_encode(const pg_record *record) {
    pg_record same = *record;
    return pg_serial_write_memory(transfer_record, &same);
}

static bool names_links(const bool *named, pg_delta delta) {
    for (const pg_counter_update *entry = pg_delta_first_from(delta, PG_KEY_LINKS);
         entry != delta.entries + delta.count && entry->key <= PG_LAST_KEY_LINKS; entry++)
        if (!named[(entry->key - PG_KEY_LINKS) / PG_DIRECTIONS])
            return false;
    return true;
}

static bool is_consistent(const pg_record *record) {
    bool named[PG_MOST_LINKS] = {0};
    for (uint32_t at = 0; at < record->link_count; at++)
        named[record->links[at].number] = true;
    bool sound = names_links(named, record->totals);
    for (uint32_t at = 0; at < record->totals.count; at++)
        sound &= pg_key_has_running_total(record->totals.entries[at].key);
    for (uint32_t at = 0; at < record->part_count; at++)
        sound &= named[record->parts[at].link] && names_links(named, record->parts[at].delta);
    return sound;
}

bool pg_record_decode(pg_record *record, const void *bytes, size_t size) {
    *record = (pg_record){0};
    return pg_serial_read_memory(transfer_record, record, bytes, size) && is_consistent(record);
}

typedef struct outgoing {
    int64_t sent;
    const pg_bytes *records;
    uint32_t count;
} outgoing;

static void write_message(void *context, pg_serial *serial) {
    const outgoing *message = context;
    pg_serial_bytes(serial, MAGIC, strlen(MAGIC));
    pg_serial_number(serial, PG_MESSAGE_VERSION, 0);
    pg_serial_number(serial, (uint64_t)message->sent, 0);
    pg_serial_number(serial, message->count, 0);
    for (uint32_t at = 0; at < message->count; at++) {
        pg_serial_number(serial, message->records[at].size, 0);
        pg_serial_bytes(serial, message->records[at].bytes, message->records[at].size);
    }
}

pg_bytes pg_message_encode(int64_t sent, const pg_bytes *records, uint32_t count) {
    return pg_serial_write_memory(write_message, &(outgoing){sent, records, count});
}

typedef struct incoming {
    pg_message *message;
    const char *bytes;
    size_t size;
    uint64_t version; /* 0 until it is known to be ours */
} incoming;

static void read_message(void *context, pg_serial *serial) {
    incoming *self = context;
    pg_message *message = self->message;
    char magic[sizeof MAGIC] = "";
    pg_serial_bytes(serial, magic, strlen(MAGIC));
    serial->failed |= strcmp(magic, MAGIC) != 0;
    self->version = pg_serial_number(serial, 0, UINT32_MAX);
    serial->failed |= self->version != PG_MESSAGE_VERSION;
    message->sent = (int64_t)pg_serial_number(serial, 0, LATEST_STAMP);
    for (uint32_t left = small_number(serial, 0, MOST_RECORDS); left > 0 && !serial->failed; left--) {
        const size_t size = pg_serial_number(serial, 0, PG_LONGEST_PROBE_RECORD),
                     at = (size_t)ftell(serial->file);
        serial->failed |= size > self->size - at;
        if (serial->failed)
            return;
        message->records = pg_realloc(message->records, message->count + 1, sizeof *message->records);
        serial->failed = !pg_record_decode(&message->records[message->count++], self->bytes + at, size);
        fseek(serial->file, (long)(at + size), SEEK_SET);
    }
}

bool pg_message_decode(pg_message *message, const void *bytes, size_t size, pg_error *error) {
    *message = (pg_message){0};
    incoming self = {message, bytes, size, 0};
    if (pg_serial_read_memory(read_message, &self, bytes, size))
        return true;
    if (self.version > PG_MESSAGE_VERSION)
        return pg_fail(error, "has version %lu, and this release reads %d: upgrade the wall", self.version,
                       PG_MESSAGE_VERSION);
    return pg_fail(error, self.version ? "is damaged: check that probe"
                                       : "is not portglow's: keep other programs off these subjects");
}

void pg_message_clear(pg_message *message) {
    while (message->count > 0)
        pg_record_clear(&message->records[--message->count]);
    free(message->records);
    message->records = NULL;
}
