/* What a probe tells of one stretch of its time, and the message that carries some. docs/messages.md has the
 * layout. */
#pragma once

#include "portglow/detect/alert.h"
#include "portglow/store/conversation_summary.h"

enum {
    PG_MESSAGE_VERSION = 1,
    PG_LONGEST_PROBE_RECORD = 1000000, /* bytes, which a broker's default message holds */
    PG_RECORD_ENTRIES = 24000,         /* that always fit in those */
    PG_RECORD_ALERTS = 256,
    PG_RECORD_TICKS = 36000
};

#define PG_HOSTS_PERIOD PG_SECOND

/* A run numbers its records from 0. One that was merged from several has all their numbers. */
typedef struct pg_record_head {
    uint64_t run; /* the stamp of its start */
    uint64_t first, end;
    int64_t stamp;
    uint32_t ticks;
    bool trimmed; /* it lacks its quietest ports, lengths and addresses */
} pg_record_head;

typedef struct pg_record_link {
    uint32_t number;
    pg_link_status status;
} pg_record_link;

typedef struct pg_record_part {
    uint32_t link;
    pg_delta delta; /* in key order */
} pg_record_part;

/* It owns all that it points to. Start it zeroed. */
typedef struct pg_record {
    pg_record_head head;
    uint32_t cells; /* pg_address_cells_digest, at the probe */
    uint32_t link_count, part_count, alert_count;
    pg_record_link *links;
    pg_delta totals; /* of the run, up to its end: the keys of pg_key_has_running_total */
    pg_record_part *parts;
    pg_alert *alerts;               /* their times count from its start */
    pg_conversation_summary *hosts; /* or NULL; its times count from PG_HOSTS_PERIOD before that */
} pg_record;

static inline bool pg_key_has_running_total(uint32_t key) {
    return key - PG_KEY_PROTO_CLASSES < PG_PROTO_CLASSES || (key >= PG_KEY_LINKS && key <= PG_LAST_KEY_LINKS);
}

void pg_record_clear(pg_record *record);
void pg_record_add_part(pg_record *record, uint32_t link, pg_delta sorted); /* takes over its entries */
/* In place of the same alert's earlier figures, and otherwise of the oldest where there is no room. */
void pg_record_add_alert(pg_record *record, const pg_alert *alert);
void pg_record_shift_alerts(pg_record *record, int64_t by);
void pg_record_drop_hosts(pg_record *record); /* and every other address or name */
/* Of the keys that history may merge, and of addresses, keeps at most so many of the busiest. */
void pg_record_trim(pg_record *record, uint32_t most);

pg_bytes pg_record_encode(const pg_record *record);
bool pg_record_decode(pg_record *record, const void *bytes, size_t size); /* clear it either way */

typedef struct pg_message {
    int64_t sent; /* by the probe's clock */
    uint32_t count;
    pg_record *records;
} pg_message;

pg_bytes pg_message_encode(int64_t sent, const pg_bytes *records, uint32_t count);
/* The error completes "its message ...". Clear the message either way. */
bool pg_message_decode(pg_message *message, const void *bytes, size_t size, pg_error *error);
void pg_message_clear(pg_message *message);
