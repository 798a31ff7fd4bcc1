/* A summary in saved state, as docs/state.md lays it out. One function serves both ways. */
#include "portglow/base/time_sum.h"
#include "portglow/store/conversation_summary.h"

enum { MOST_ENTRIES = 2 * PG_SUMMARY_ROWS };

static void counter(pg_serial *serial, pg_counter *value) {
    value->packets = pg_serial_number(serial, value->packets, UINT64_MAX);
    value->bytes = pg_serial_number(serial, value->bytes, UINT64_MAX);
}

static void key(pg_serial *serial, pg_conversation_key *value, uint32_t ends) {
    const uint32_t version = (uint32_t)pg_serial_number(serial, pg_conversation_version(value), 6);
    serial->failed |= version != 4 && version != 6;
    for (uint32_t end = 0; end < ends; end++) {
        uint64_t words[2] = {htobe64(value->address[end][0]), htobe64(value->address[end][1])};
        pg_serial_bytes(serial, words, version == 4 ? 4 : 16);
        value->address[end][0] = be64toh(words[0]);
        value->address[end][1] = be64toh(words[1]);
    }
    if (ends == 1) {
        value->rest = pg_conversation_rest(0, 0, version, PG_KIND_HOST);
        return;
    }
    const uint64_t kind = pg_serial_number(serial, pg_conversation_kind(value), PG_KIND_NO_PORTS);
    const uint64_t protocol = pg_serial_number(serial, value->rest >> 32 & UINT8_MAX, UINT8_MAX);
    uint64_t ports = pg_serial_number(serial, pg_conversation_port(value, 0), UINT16_MAX);
    ports |= pg_serial_number(serial, pg_conversation_port(value, 1), UINT16_MAX) << 16;
    value->rest = pg_conversation_rest((uint32_t)ports, (uint32_t)protocol, version, (uint32_t)kind);
}

/* A file is no more trusted than a packet. */
static void name(pg_serial *serial, pg_summary_entry *entry, char text[PG_LONGEST_NAME + 1]) {
    if (!serial->reading)
        snprintf(text, PG_LONGEST_NAME + 1, "%s", entry->name ? entry->name : "");
    const uint64_t length = pg_serial_number(serial, serial->reading ? 0 : strlen(text), PG_LONGEST_NAME);
    pg_serial_bytes(serial, text, length);
    text[length] = '\0';
    for (uint64_t at = 0; at < length; at++)
        serial->failed |= text[at] <= ' ' || text[at] > '~';
    entry->name = text;
}

static void entry(pg_serial *serial, pg_summary_entry *value, uint32_t ends, int64_t start) {
    pg_conversation *record = &value->record;
    key(serial, &record->key, ends);
    record->hash = (uint32_t)pg_conversation_hash(&record->key, pg_conversation_seed());
    for (uint32_t end = 0; end < ends; end++)
        counter(serial, &record->sent[end]);
    counter(serial, &value->error);
    if (ends == 1) {
        record->first = record->last = start;
        return;
    }
    record->flags = (uint32_t)pg_serial_number(serial, record->flags, 2 * PG_SERVER_IS_END_1 - 1);
    const int64_t first = PG_MAX(record->first, start), last = PG_MAX(record->last, first);
    record->first =
        pg_time_sum(start, (int64_t)pg_serial_number(serial, (uint64_t)(first - start), PG_LATEST_TIME));
    record->last = pg_time_sum(record->first,
                               (int64_t)pg_serial_number(serial, (uint64_t)(last - first), PG_LATEST_TIME));
}

typedef struct contents {
    pg_counter total;
    pg_summary_list lists[PG_SUMMARY_LISTS];
    pg_summary_entry entries[PG_SUMMARY_LISTS][MOST_ENTRIES];
    char names[PG_SUMMARY_LISTS][MOST_ENTRIES][PG_LONGEST_NAME + 1];
} contents;

static void transfer(contents *all, int64_t start, pg_serial *serial) {
    counter(serial, &all->total);
    for (uint32_t index = 0; index < PG_SUMMARY_LISTS; index++) {
        pg_summary_list *list = &all->lists[index];
        list->entries = all->entries[index];
        counter(serial, &list->floor);
        list->count = (uint32_t)pg_serial_number(serial, list->count, MOST_ENTRIES);
        for (uint32_t at = 0; at < list->count; at++) {
            entry(serial, &list->entries[at], index == PG_LIST_CONVERSATIONS ? PG_ENDS : 1, start);
            name(serial, &list->entries[at], all->names[index][at]);
        }
    }
}

void pg_conversation_summary_save(const pg_conversation_summary *summary, int64_t start, pg_serial *serial) {
    contents all = {.total = summary->total};
    for (uint32_t list = 0; list < PG_SUMMARY_LISTS; list++) {
        all.lists[list] = summary->lists[list];
        memcpy(all.entries[list], all.lists[list].entries, all.lists[list].count * sizeof(pg_summary_entry));
    }
    transfer(&all, start, serial);
}

pg_conversation_summary *pg_conversation_summary_load(int64_t start, pg_serial *serial) {
    contents all = {0};
    transfer(&all, start, serial);
    return pg_conversation_summary_create(all.total, all.lists);
}
