/* The server name of a ClientHello: RFC 8446 sections 4.1.2 and 5.1, and RFC 6066 section 3. */
#include "cursor.h"
#include "parsers.h"

enum { HANDSHAKE = 22, MAJOR_VERSION = 3, CLIENT_HELLO = 1, VERSION_AND_RANDOM = 34 };
enum { SERVER_NAME = 0, HOST_NAME = 0 };
/* A hello is parsed again for each piece, and these keep that cheap whatever the sender does. */
enum { MOST_EXTENSIONS = 128, MOST_RECORDS = 256 };

static pg_parsed parse_server_name(pg_cursor extension, pg_name_source source, pg_name *name) {
    for (pg_cursor list = pg_cursor_field(&extension, 2); list.left;) {
        const uint32_t type = pg_cursor_be(&list, 1);
        const pg_cursor text = pg_cursor_field(&list, 2);
        if (type == HOST_NAME)
            return pg_name_set(name, source, text.bytes, text.left) ? PG_PARSED_NAME : PG_PARSED_NOTHING;
    }
    return PG_PARSED_NOTHING;
}

pg_parsed pg_tls_parse_hello(const uint8_t *bytes, uint32_t length, pg_name_source source, pg_name *name) {
    pg_cursor hello = pg_cursor_over(bytes, length);
    const uint32_t type = pg_cursor_be(&hello, 1), declared = pg_cursor_be(&hello, 3);
    if (hello.overrun)
        return PG_PARSED_MORE;
    if (type != CLIENT_HELLO)
        return PG_PARSED_NOTHING;
    const bool whole = declared <= hello.left;
    hello.left = PG_MIN(hello.left, declared);

    pg_cursor_take(&hello, VERSION_AND_RANDOM);
    pg_cursor_field(&hello, 1); /* session ID */
    pg_cursor_field(&hello, 2); /* cipher suites */
    pg_cursor_field(&hello, 1); /* compression methods */
    pg_cursor_take(&hello, 2);  /* the length of the extensions, which end with the hello */
    for (uint32_t count = 0; hello.left; count++) {
        if (count == MOST_EXTENSIONS)
            return PG_PARSED_NOTHING;
        const uint32_t kind = pg_cursor_be(&hello, 2);
        const pg_cursor extension = pg_cursor_field(&hello, 2);
        if (kind == SERVER_NAME && !extension.overrun)
            return parse_server_name(extension, source, name);
    }
    return whole ? PG_PARSED_NOTHING : PG_PARSED_MORE;
}

pg_parsed pg_tls_parse_records(const uint8_t *bytes, uint32_t length, pg_name *name) {
    uint8_t hello[PG_LONGEST_OPENING];
    uint32_t used = 0;
    bool ended = false;
    pg_cursor records = pg_cursor_over(bytes, PG_MIN(length, sizeof hello));
    for (uint32_t count = 0; records.left; count++) {
        const uint32_t type = pg_cursor_be(&records, 1), version = pg_cursor_be(&records, 2),
                       declared = pg_cursor_be(&records, 2), present = PG_MIN(declared, records.left);
        ended =
            count == MOST_RECORDS || type != HANDSHAKE || (!records.overrun && version >> 8 != MAJOR_VERSION);
        if (ended || records.overrun)
            break;
        memcpy(hello + used, records.bytes, present);
        pg_cursor_take(&records, present);
        used += present;
    }
    const pg_parsed parsed = used ? pg_tls_parse_hello(hello, used, PG_NAME_TLS, name) : PG_PARSED_MORE;
    return parsed == PG_PARSED_MORE && ended ? PG_PARSED_NOTHING : parsed;
}
