/* QUIC's versions, and the protection of its Initial packets (RFC 9001 section 5, RFC 9369 section 3). */
#pragma once

#include "portglow/base/base.h"

enum { PG_QUIC_TAG = 16 /* bytes that end a packet */ };

typedef enum pg_quic_salt { PG_QUIC_SALT_1, PG_QUIC_SALT_2, PG_QUIC_SALT_29, PG_QUIC_SALT_23 } pg_quic_salt;

typedef struct pg_quic_version {
    uint32_t first, last; /* the numbers that it goes by */
    uint32_t initial_type;
    pg_quic_salt salt;
} pg_quic_version;

/* Here, so that the test for a known version compiles to a few comparisons. */
static const pg_quic_version pg_quic_versions[] = {
    {0x00000001, 0x00000001, 0, PG_QUIC_SALT_1},  {0x6b3343cf, 0x6b3343cf, 1, PG_QUIC_SALT_2},
    {0xff00001d, 0xff000020, 0, PG_QUIC_SALT_29}, /* drafts 29 to 32 */
    {0xff000017, 0xff00001c, 0, PG_QUIC_SALT_23}, /* drafts 23 to 28 */
    {0xfaceb002, 0xfaceb002, 0, PG_QUIC_SALT_23}, /* mvfst */
    {0x0a0a0a0a, 0x0a0a0a0a, 0, PG_QUIC_SALT_29}, /* sent to make a server list its versions */
};

/* NULL for any other. */
static inline const pg_quic_version *pg_quic_version_find(uint32_t number) {
#pragma GCC unroll 8
    for (uint32_t row = 0; row < PG_COUNT(pg_quic_versions); row++)
        if (number - pg_quic_versions[row].first <= pg_quic_versions[row].last - pg_quic_versions[row].first)
            return &pg_quic_versions[row];
    return NULL;
}

typedef enum pg_quic_sender { PG_QUIC_CLIENT, PG_QUIC_SERVER } pg_quic_sender;

typedef struct pg_quic_cipher pg_quic_cipher; /* for one thread at a time */

pg_quic_cipher *pg_quic_cipher_create(pg_error *error);
void pg_quic_cipher_destroy(pg_quic_cipher *cipher); /* accepts NULL */

/* From the connection ID that the client first sent to. */
bool pg_quic_cipher_set_keys(pg_quic_cipher *cipher, const pg_quic_version *version, pg_quic_sender sender,
                             const uint8_t *id, uint32_t id_length);

/* Both work in place, on a packet whose `length` includes the tag. The second returns the length of the
 * header, or 0 where the packet is not sound under these keys. */
bool pg_quic_protect(pg_quic_cipher *cipher, uint8_t *packet, uint32_t number_at, uint32_t length);
uint32_t pg_quic_unprotect(pg_quic_cipher *cipher, uint8_t *packet, uint32_t number_at, uint32_t length);
