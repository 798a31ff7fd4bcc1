/* Addresses in DNS responses (RFC 1035 section 4) and in multicast ones (RFC 6762). */
#include "cursor.h"
#include "parsers.h"

enum { RESPONSE = 0x8000, OPCODE = 0x7800, RESPONSE_CODE = 0x000f };
enum { TYPE_A = 1, TYPE_AAAA = 28, TYPE_IXFR = 251, TYPE_AXFR = 252, CLASS_IN = 1, CACHE_FLUSH = 0x8000 };
enum { LONGEST_LABEL = 63, POINTER = 0xc0, MOST_STEPS = 256 /* labels and pointers in a name */ };

enum { MOST_MESSAGES = 4 /* in a TCP segment */ };

typedef struct message {
    pg_cursor whole, rest;
    uint32_t questions, answers, others;
} message;

typedef struct record {
    pg_cursor owner;
    pg_address address; /* of version 0 in any other kind of record */
    uint32_t lifetime;
} record;

static bool open_response(message *response, const uint8_t *bytes, uint32_t length) {
    pg_cursor *const rest = &response->rest;
    *rest = response->whole = pg_cursor_over(bytes, length);
    pg_cursor_take(rest, 2);
    const uint32_t flags = pg_cursor_be(rest, 2);
    response->questions = pg_cursor_be(rest, 2);
    response->answers = pg_cursor_be(rest, 2);
    response->others = pg_cursor_be(rest, 2);
    response->others += pg_cursor_be(rest, 2);
    return !rest->overrun && (flags & (RESPONSE | OPCODE | RESPONSE_CODE)) == RESPONSE;
}

/* Returns a cursor at the name. */
static pg_cursor skip_name(pg_cursor *rest) {
    const pg_cursor start = *rest;
    uint32_t label;
    do {
        label = pg_cursor_be(rest, 1);
        pg_cursor_take(rest, label >= POINTER ? 1 : label);
    } while (label && label < POINTER);
    return start;
}

static bool read_name(const message *response, pg_cursor at, pg_name_source source, pg_name *name) {
    uint8_t text[PG_LONGEST_NAME + 1];
    uint32_t used = 0;
    for (uint32_t step = 0; step < MOST_STEPS; step++) {
        const uint32_t label = pg_cursor_be(&at, 1);
        if (label >= POINTER) {
            const uint32_t offset = (label - POINTER) << 8 | pg_cursor_be(&at, 1);
            if (at.overrun)
                return false;
            at = response->whole;
            pg_cursor_take(&at, offset);
            continue;
        }
        const uint8_t *const letters = pg_cursor_take(&at, label);
        if (!letters || label > LONGEST_LABEL)
            return false;
        if (label == 0)
            return used > 0 && pg_name_set(name, source, text, used - 1);
        if (used + label >= sizeof text)
            return false;
        memcpy(text + used, letters, label);
        used += label;
        text[used++] = '.';
    }
    return false;
}

static bool next_record(pg_cursor *rest, record *out) {
    *out = (record){.owner = skip_name(rest)};
    const uint32_t type = pg_cursor_be(rest, 2), class = pg_cursor_be(rest, 2) & ~(uint32_t)CACHE_FLUSH;
    out->lifetime = pg_cursor_be(rest, 4);
    const pg_cursor data = pg_cursor_field(rest, 2);
    if (class == CLASS_IN && ((type == TYPE_A && data.left == 4) || (type == TYPE_AAAA && data.left == 16))) {
        out->address.version = type == TYPE_A ? 4 : 6;
        memcpy(out->address.bytes, data.bytes, data.left);
    }
    return !rest->overrun;
}

/* Whatever aliases lead to them, the addresses in the answer section are the answer to the question. */
void pg_dns_parse(const uint8_t *bytes, uint32_t length, pg_address_listener listener) {
    message response;
    pg_name asked;
    if (!open_response(&response, bytes, length) || response.questions != 1 || response.answers == 0 ||
        !read_name(&response, skip_name(&response.rest), PG_NAME_DNS, &asked))
        return;
    const uint32_t type = pg_cursor_be(&response.rest, 2);
    pg_cursor_take(&response.rest, 2);
    if (type == TYPE_IXFR || type == TYPE_AXFR)
        return;
    record answer;
    for (uint32_t left = response.answers; left && next_record(&response.rest, &answer); left--)
        if (answer.address.version && !listener.named(listener.context, &answer.address, &asked))
            return;
}

void pg_dns_parse_tcp(const uint8_t *bytes, uint32_t length, pg_address_listener listener) {
    pg_cursor stream = pg_cursor_over(bytes, length);
    for (uint32_t count = 0; count < MOST_MESSAGES && stream.left; count++) {
        const uint32_t declared = pg_cursor_be(&stream, 2);
        pg_dns_parse(stream.bytes, PG_MIN(declared, stream.left), listener);
        pg_cursor_take(&stream, declared);
    }
}

void pg_mdns_parse(const uint8_t *bytes, uint32_t length, pg_address_listener listener) {
    message response;
    if (!open_response(&response, bytes, length))
        return;
    for (uint32_t left = response.questions; left && !response.rest.overrun; left--) {
        skip_name(&response.rest);
        pg_cursor_take(&response.rest, 4);
    }
    record entry;
    pg_name name;
    /* A record with no lifetime withdraws its name. */
    for (uint32_t left = response.answers + response.others; left && next_record(&response.rest, &entry);
         left--)
        if (entry.address.version && entry.lifetime &&
            !(read_name(&response, entry.owner, PG_NAME_MDNS, &name) &&
              listener.named(listener.context, &entry.address, &name)))
            return;
}
