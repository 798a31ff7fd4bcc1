/* The SNI tag of Google's QUIC. A hello is "CHLO", a count, a table of tags with the offsets at which their
 * values end, and the values. Its numbers are little-endian. */
#include "cursor.h"
#include "parsers.h"

enum {
    LONGEST_HEADERS = 64 /* of the packet and its stream frame, whose layouts vary by version */,
    TAG = 4
};

static uint32_t read_le32(pg_cursor *cursor) {
    return __builtin_bswap32(pg_cursor_be(cursor, 4));
}

bool pg_google_quic_parse(const uint8_t *bytes, uint32_t length, pg_name *name) {
    if (length < PG_SHORTEST_GOOGLE_QUIC || !pg_google_quic_has_version(bytes))
        return false;
    const uint8_t *const start = memmem(bytes, PG_MIN(length, LONGEST_HEADERS), "CHLO", TAG);
    if (!start)
        return false;
    pg_cursor hello = pg_cursor_over(start + TAG, length - (uint32_t)(start - bytes) - TAG);
    const uint32_t table_size = (read_le32(&hello) & UINT16_MAX) * 2 * TAG;
    const uint8_t *const entries = pg_cursor_take(&hello, table_size);
    uint32_t from = 0;
    for (pg_cursor table = pg_cursor_over(entries, entries ? table_size : 0); table.left;) {
        const uint8_t *const tag = pg_cursor_take(&table, TAG);
        const uint32_t to = read_le32(&table);
        if (tag && memcmp(tag, "SNI", TAG) == 0)
            return from <= to && to <= hello.left &&
                   pg_name_set(name, PG_NAME_QUIC, hello.bytes + from, to - from);
        from = to;
    }
    return false;
}
