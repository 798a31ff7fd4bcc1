/* A short cut for TCP and UDP in IPv4 with no options and one tag at most, which judges eight packets'
 * headers at once. The tests hold it to the decoder's results. For the host only. */
#pragma once

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

/* Offsets in a frame with no tag. */
enum {
    PG_PLAIN_TYPE = 12,
    PG_PLAIN_IP = 14,
    PG_PLAIN_LENGTH = PG_PLAIN_IP + 2,
    PG_PLAIN_FRAGMENT = PG_PLAIN_IP + 6,
    PG_PLAIN_PROTOCOL = PG_PLAIN_IP + 9,
    PG_PLAIN_ADDRESSES = PG_PLAIN_IP + 12,
    PG_PLAIN_PORTS = PG_PLAIN_IP + 20,
    PG_PLAIN_UDP_END = PG_PLAIN_PORTS + 8,
    PG_PLAIN_TCP_OFFSET = PG_PLAIN_PORTS + 12,
    PG_PLAIN_TCP_FLAGS = PG_PLAIN_PORTS + 13,
    PG_PLAIN_TCP_END = PG_PLAIN_PORTS + 20,
    PG_PLAIN_TAG = 4
};

enum { PG_PLAIN_MOST = 64 /* packets, a bit each in a word */ };
enum { PG_PORT_FTP_DATA = 20, PG_PORT_DNS = 53, PG_PORT_DHCP_SERVER = 67, PG_PORT_MDNS = 5353 };
enum { PG_PLAIN_SEGMENT = 6, PG_PLAIN_DATAGRAM = 13 /* bytes of payload, at least */ };

struct pg_plain_kinds {
    uint64_t tcp;    /* with no SYN */
    uint64_t others; /* neither that nor UDP, and so for the decoder */
    uint64_t tagged; /* whose fields lie PG_PLAIN_TAG bytes further on */
    /* Only `for_names`. A packet that is in none of these tells nothing of them. */
    uint64_t segments, datagrams; /* from a client */
    uint64_t notable;             /* for the decoder: the others, and those whose ports or length say so */
};

/* Goes through a batch in order. Tags are looked for only while there are signs of them. */
typedef struct pg_plain_reader {
    const pg_batch *batch;
    pg_tunnels tunnels;
    bool for_names, untagged;
} pg_plain_reader;

/* Of up to PG_PLAIN_MOST packets from `first`. */
pg_plain_kinds pg_plain_kinds_of(pg_plain_reader *reader, uint32_t first);

/* The bytes from which those offsets count, for packet `at` of those that start at `descriptors`. */
static inline const uint8_t *pg_plain_bytes(const uint8_t *bytes, const pg_descriptor *descriptors,
                                            uint64_t tagged, uint32_t at) {
    return bytes + descriptors[at].offset + (tagged >> at & 1) * PG_PLAIN_TAG;
}
