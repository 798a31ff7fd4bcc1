#include "quic.h"

#include <string.h>

enum {
    LONG_HEADER = 0x80,
    TYPE_SHIFT = 4,
    TYPES = 4,
    RETRY_AFTER_INITIAL = 3 /* in every version's types */
};
enum { PADDING = 0, PING = 1, ACK = 2, ACK_WITH_ECN = 3, CRYPTO = 6 };

static uint64_t read_varint(pg_cursor *cursor) {
    const uint32_t first = pg_cursor_be(cursor, 1);
    uint64_t value = first & 0x3f;
    for (uint32_t left = (1u << (first >> 6)) - 1; left; left--)
        value = value << 8 | pg_cursor_be(cursor, 1);
    return value;
}

bool pg_quic_next_initial(pg_cursor *datagram, pg_quic_initial *initial) {
    for (;;) {
        const uint8_t *const start = datagram->bytes;
        const uint32_t flags = pg_cursor_be(datagram, 1);
        const pg_quic_version *const version = pg_quic_version_find(pg_cursor_be(datagram, 4));
        if (!(flags & LONG_HEADER) || !version)
            return false;
        const uint32_t type = ((flags >> TYPE_SHIFT) - version->initial_type) % TYPES;
        const pg_cursor destination = pg_cursor_field(datagram, 1);
        pg_cursor_field(datagram, 1); /* source connection ID */
        if (type == 0)
            pg_cursor_take(datagram, read_varint(datagram)); /* token */
        const uint8_t *const number = pg_cursor_take(datagram, read_varint(datagram));
        if (!number || destination.overrun || destination.left > PG_QUIC_LONGEST_ID ||
            type == RETRY_AFTER_INITIAL)
            return false;
        if (type != 0)
            continue;
        *initial = (pg_quic_initial){.version = version,
                                     .destination.length = (uint8_t)destination.left,
                                     .bytes = start,
                                     .length = (uint32_t)(datagram->bytes - start),
                                     .number_at = (uint32_t)(number - start)};
        memcpy(initial->destination.bytes, destination.bytes, destination.left);
        return true;
    }
}

pg_cursor pg_quic_decrypt(pg_quic_cipher *cipher, const pg_quic_initial *initial, const pg_quic_id *id,
                          uint8_t room[PG_QUIC_LONGEST_PACKET]) {
    uint32_t header = 0;
    if (initial->length > PG_QUIC_LONGEST_PACKET)
        return pg_cursor_over(room, 0);
    memcpy(room, initial->bytes, initial->length);
    if (pg_quic_cipher_set_keys(cipher, initial->version, PG_QUIC_CLIENT, id->bytes, id->length))
        header = pg_quic_unprotect(cipher, room, initial->number_at, initial->length);
    return pg_cursor_over(room + header, header ? initial->length - header - PG_QUIC_TAG : 0);
}

static void skip_ack(pg_cursor *frames, bool with_ecn) {
    read_varint(frames); /* largest acknowledged */
    read_varint(frames); /* delay */
    const uint64_t ranges = read_varint(frames);
    for (uint64_t left = 1 + 2 * ranges + (with_ecn ? 3 : 0); left && !frames->overrun; left--)
        read_varint(frames);
}

bool pg_quic_next_crypto(pg_cursor *frames, uint64_t *offset, pg_cursor *data) {
    while (frames->left) {
        const uint32_t type = pg_cursor_be(frames, 1);
        if (type == CRYPTO) {
            *offset = read_varint(frames);
            const uint64_t length = read_varint(frames);
            *data = pg_cursor_over(pg_cursor_take(frames, length), (uint32_t)length);
            return !frames->overrun;
        }
        if (type == ACK || type == ACK_WITH_ECN)
            skip_ack(frames, type == ACK_WITH_ECN);
        else if (type != PADDING && type != PING)
            return false;
    }
    return false;
}
