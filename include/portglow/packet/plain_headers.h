/* A short cut for TCP and UDP in IPv4 with no options and one tag at most, which judges eight packets'
 * headers at once. The tests hold it to the decoder's results. For the host only. */
#pragma once

#include "portglow/packet/batch.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/rules.h"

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

enum { PG_IPV4_NO_OPTIONS = 0x45 /* the version and the header's length */ };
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

enum { PG_PLAIN_REACH = 72 };

/* At least the decoder's `reach`, and at most PG_PLAIN_REACH, for a plain packet or its like in IPv6. For any
 * other it is 0. Which kind comes next cannot be foretold, so that takes no branch. */
static inline uint32_t pg_plain_reach(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    enum {
        IPV4_HEADER = 20,
        TRANSPORT_READ = 14 /* TCP's flags; UDP's signatures end before */
    };
    if (!PG_LIKELY(descriptor.link == PG_LINK_ETHERNET && descriptor.captured >= PG_PLAIN_TCP_END))
        return 0;
    const uint32_t tag =
        (uint32_t)((packet[PG_PLAIN_TYPE] << 8 | packet[PG_PLAIN_TYPE + 1]) == PG_TYPE_VLAN) * PG_PLAIN_TAG;
    const uint8_t *const bytes = packet + tag;
    const uint32_t type = (uint32_t)(bytes[PG_PLAIN_TYPE] << 8 | bytes[PG_PLAIN_TYPE + 1]),
                   ipv6 = type == PG_TYPE_IPV6;
    const uint32_t protocol = bytes[PG_PLAIN_PROTOCOL - 3 * ipv6];
    const bool plain = (ipv6 | ((type == PG_TYPE_IPV4) & (bytes[PG_PLAIN_IP] == PG_IPV4_NO_OPTIONS))) &
                       ((protocol == PG_IP_TCP) | ((protocol == PG_IP_UDP) & !tunnels));
    return plain * PG_MIN(tag + PG_PLAIN_PORTS + ipv6 * IPV4_HEADER + TRANSPORT_READ, descriptor.captured);
}

/* Most bytes go this way, and their payloads are not even fetched. */
static inline bool pg_is_from_server(uint32_t src, uint32_t dst) {
    return ((src - PG_SYSTEM_PORTS) & (PG_SYSTEM_PORTS - 1 - dst)) >> 31;
}

static inline bool pg_may_name_addresses(uint32_t src, uint32_t dst) {
    return src == PG_PORT_DNS || src == PG_PORT_MDNS || src == PG_PORT_DHCP_SERVER ||
           dst == PG_PORT_DHCP_SERVER;
}

/* False for a packet that the decoder has shown to tell nothing of names. */
static inline bool pg_may_tell_names(const pg_decoded *packet) {
    const uint32_t src = packet->port[PG_SIDE_SRC], dst = packet->port[PG_SIDE_DST];
    const bool may_be_syn = packet->transport == PG_TRANSPORT_TCP && packet->detail & PG_TCP_SYN;
    return packet->has_ports & (pg_may_name_addresses(src, dst) | may_be_syn |
                                (!pg_is_from_server(src, dst) & (packet->payload_length != 0)));
}
