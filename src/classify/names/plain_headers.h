/* The prefilter's short cut for TCP and UDP in IPv4 with no options and one tag at most, which judges eight
 * packets' headers at once. The tests hold it to the decoder's results. */
#pragma once

#include "flow.h"
#include "parsers.h"

enum { PG_PLAIN_ADDRESSES = 26, PG_PLAIN_PORTS = 34, PG_PLAIN_UDP_END = 42, PG_PLAIN_TCP_OFFSET = 46 };
enum { PG_PLAIN_MOST = 64, PG_PLAIN_TAG = 4 };

/* A bit a packet. One that is in none of them tells nothing of names. */
typedef struct pg_plain_kinds {
    uint64_t others;    /* for the decoder: not plain, or made notable by their headers */
    uint64_t segments;  /* from a client, with PG_SHORTEST_OPENING bytes of payload or more */
    uint64_t datagrams; /* from a client, with PG_SHORTEST_GOOGLE_QUIC bytes after the header or more */
    uint64_t tagged;    /* whose fields lie PG_PLAIN_TAG bytes further on */
} pg_plain_kinds;

/* For up to PG_PLAIN_MOST packets. Unless it `expects_tags`, it is quicker, and tagged ones are `others`. */
pg_plain_kinds pg_plain_kinds_of(const uint8_t *bytes, const pg_descriptor *descriptors, uint32_t count,
                                 pg_tunnels tunnels, bool expects_tags);
