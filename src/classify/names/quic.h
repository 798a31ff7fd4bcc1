/* A client's Initial packets, whose keys anyone can derive: RFC 9000 section 17.2 and RFC 9001 section 5. */
#pragma once

#include "cursor.h"
#include "portglow/packet/quic_keys.h"

enum { PG_QUIC_LONGEST_ID = 20 };

typedef struct pg_quic_id {
    uint8_t length, bytes[PG_QUIC_LONGEST_ID]; /* the unused ones are zero */
} pg_quic_id;

typedef struct pg_quic_initial {
    const pg_quic_version *version;
    pg_quic_id destination;
    const uint8_t *bytes;
    uint32_t length, number_at; /* of the packet, and where its packet number starts */
} pg_quic_initial;

/* Moves past the next Initial among a datagram's packets. Returns false where there is none. */
bool pg_quic_next_initial(pg_cursor *datagram, pg_quic_initial *initial);

/* Returns the frames, which lie in `room`. They are empty where the keys of `id` are not the packet's: `id`
 * must be the destination of the client's first packet, or of its first after a Retry. */
enum { PG_QUIC_LONGEST_PACKET = 16384 };
pg_cursor pg_quic_decrypt(pg_quic_cipher *cipher, const pg_quic_initial *initial, const pg_quic_id *id,
                          uint8_t room[PG_QUIC_LONGEST_PACKET]);

/* Moves past the next CRYPTO frame. Returns false where there is none. */
bool pg_quic_next_crypto(pg_cursor *frames, uint64_t *offset, pg_cursor *data);
