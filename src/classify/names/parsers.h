/* What finds a name in a message. These keep no state, and may be given any bytes. */
#pragma once

#include <endian.h>
#include <string.h>

#include "portglow/classify/names.h"

enum { PG_LONGEST_OPENING = 8192 /* bytes of a hello or request in which its name must lie */ };

/* Once a parser says other than MORE, it says the same whatever bytes follow. */
typedef enum pg_parsed { PG_PARSED_NOTHING, PG_PARSED_MORE, PG_PARSED_NAME } pg_parsed;

/* The only way that text gets into a name. Returns false where it is empty, or too long once escaped. */
bool pg_name_set(pg_name *name, pg_name_source source, const uint8_t *text, uint32_t length);

enum { PG_SHORTEST_OPENING = 6 /* bytes that the next three read */ };

/* Each has one branch at most, which other payloads seldom take. */
static inline bool pg_tls_starts_hello(const uint8_t *bytes) {
    enum { CLIENT_HELLO = 1 };
    return memcmp(bytes, "\x16\x03", 2) == 0 && bytes[5] == CLIENT_HELLO;
}

static inline bool pg_tls_starts_data(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return (le32toh(word) & 0xffffff) == 0x030317;
}

/* Three capitals. In each byte, the sums carry into the top bit from 'A' on, and from past 'Z' on. */
static inline bool pg_http_may_start_request(const uint8_t *bytes) {
    enum { EACH = 0x010101, TOPS = 0x80 * EACH };
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    word = le32toh(word);
    return ((word + (0x80 - 'A') * EACH) & ~(word + (0x7f - 'Z') * EACH) & ~word & TOPS) == TOPS;
}

/* A ClientHello as TCP carries it, in records; and bare, as QUIC does. */
pg_parsed pg_tls_parse_records(const uint8_t *bytes, uint32_t length, pg_name *name);
pg_parsed pg_tls_parse_hello(const uint8_t *bytes, uint32_t length, pg_name_source source, pg_name *name);

/* Any method in capitals, as far as it has come. */
bool pg_http_may_be_method(const uint8_t *bytes, uint32_t length);
pg_parsed pg_http_parse(const uint8_t *bytes, uint32_t length, pg_name *name);

/* Google's QUIC up to Q046, whose hello is not encrypted. The version follows the flags, or until Q043 the
 * connection ID. */
enum { PG_SHORTEST_GOOGLE_QUIC = 13 /* bytes that the next reads */ };
static inline bool pg_google_quic_has_version(const uint8_t *bytes) {
    return memcmp(bytes + 1, "Q0", 2) == 0 || memcmp(bytes + 9, "Q0", 2) == 0;
}
bool pg_google_quic_parse(const uint8_t *bytes, uint32_t length, pg_name *name);

typedef struct pg_address_listener {
    void *context;
    /* Returns false to hear no more of the message. */
    bool (*named)(void *context, const pg_address *address, const pg_name *name);
} pg_address_listener;

/* Each address of a response, as far as it is sound: with the name that was asked, or in mDNS its own. */
void pg_dns_parse(const uint8_t *bytes, uint32_t length, pg_address_listener listener);
void pg_dns_parse_tcp(const uint8_t *bytes, uint32_t length, pg_address_listener listener);
void pg_mdns_parse(const uint8_t *bytes, uint32_t length, pg_address_listener listener);

/* The host name of a request or an acknowledgement, with the address that it is about. */
void pg_dhcp_parse(const uint8_t *bytes, uint32_t length, pg_address_listener listener);
