/* The one packet decoder, compiled for host and device. To add a protocol, write its function under decode/
 * and give it a row in PG_HEADER_LIST. */
#pragma once

#include "portglow/packet/decode/capture_headers.h"
#include "portglow/packet/decode/ethernet.h"
#include "portglow/packet/decode/ip.h"
#include "portglow/packet/decode/layer2_encapsulation.h"
#include "portglow/packet/decode/link_types.h"
#include "portglow/packet/decode/serial_and_pseudo_links.h"
#include "portglow/packet/decode/switch_tags.h"
#include "portglow/packet/decode/transport.h"
#include "portglow/packet/decode/tunnels.h"
#include "portglow/packet/decode/wifi.h"

enum { PG_MOST_HEADERS = 256 /* in one packet; a chain of extension headers is one */ };

PG_SHARED pg_walk pg_walk_start(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    const pg_walk walk = {.bytes = packet,
                          .tunnels = tunnels,
                          .at = 0,
                          .end = descriptor.captured,
                          .declared = PG_MAX(descriptor.length, descriptor.captured),
                          .protocol = 0,
                          .big_endian = pg_is_big_endian(descriptor),
                          .wifi_padded = false,
                          .wifi_swapped = false,
                          .packet = {.network = PG_NETWORK_OTHER,
                                     .transport = PG_TRANSPORT_NONE,
                                     .dst_type = PG_DST_TYPE_UNKNOWN,
                                     .reason = PG_REASON_NONE,
                                     .signatures = 0,
                                     .has_ports = false,
                                     .fragment = false,
                                     .protocol = 0,
                                     .port = {0, 0, 0},
                                     .detail = PG_ABSENT,
                                     .vlan = PG_ABSENT,
                                     .mac = {PG_ABSENT, PG_ABSENT},
                                     .addresses = PG_ABSENT,
                                     .tcp_header = 0,
                                     .payload = 0,
                                     .payload_length = 0,
                                     .reach = 0,
                                     .direction = PG_DIRECTION_NONE,
                                     .interface = 0,
                                     .places = {0, 0},
                                     .length_by_direction = false}};
    return walk;
}

/* Whether a capture puts bytes before a packet that are no part of Wireshark's frame length. A file counts
 * them in both of a record's lengths, and a descriptor in `captured` alone. */
PG_SHARED bool pg_link_has_prefix(uint16_t link) {
    return link == PG_LINK_PPP_DIRECTED || link == PG_LINK_ERF;
}

/* How many. The decoder reads all that this does. */
PG_SHARED uint32_t pg_prefix_length(const uint8_t *packet, pg_descriptor descriptor) {
    if (PG_LIKELY(descriptor.link != PG_LINK_ERF))
        return pg_link_has_prefix(descriptor.link);
    pg_walk walk = pg_walk_start(packet, descriptor, PG_TUNNELS_OUTER);
    pg_decode_erf(&walk);
    return walk.at;
}

/* The length that a file gives this packet. */
PG_SHARED uint32_t pg_file_length(const uint8_t *packet, pg_descriptor descriptor) {
    return descriptor.length + pg_prefix_length(packet, descriptor);
}

/* Any packet, a header at a time. Out of line, so that it costs the usual packet no registers. */
PG_SHARED_CALL pg_decoded pg_decode_any(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    descriptor.length = pg_file_length(packet, descriptor); /* offsets count from before any prefix */
    pg_walk walk = pg_walk_start(packet, descriptor, tunnels);
    pg_header next = pg_walk_to_link(&walk, 0, descriptor.link);
    for (uint32_t depth = 0; next != PG_HEADER_NONE; depth++) {
        if (walk.at > walk.end) { /* the last header's optional part is missing, so it leads nowhere */
            pg_walk_short_link(&walk, 0);
            break;
        }
        switch (depth <= PG_MOST_HEADERS ? next : PG_HEADER_NONE) { /* the first step is no header */
#define PG_DISPATCH(id, name)           \
    case PG_HEADER_##id:                \
        next = pg_decode_##name(&walk); \
        break;
            PG_HEADER_LIST(PG_DISPATCH)
#undef PG_DISPATCH
        case PG_HEADER_NONE:
            next = pg_walk_fault(&walk, PG_REASON_TOO_DEEP);
        }
    }
    return walk.packet;
}

/* The same functions in a straight line, for TCP or UDP over IP over Ethernet with at most one tag. Returns
 * false for any other packet, and for one with a fault, which lets the compiler drop every path to one. */
PG_SHARED bool pg_decode_usual(pg_walk *walk) {
    pg_header next = pg_decode_plain_ethernet(walk);
    if (next == PG_HEADER_VLAN)
        next = pg_decode_vlan(walk);
    if (next == PG_HEADER_IPV4)
        next = pg_decode_ipv4(walk);
    else if (next == PG_HEADER_IPV6)
        next = pg_decode_ipv6(walk);
    else
        return false;
    if (next == PG_HEADER_UDP)
        next = pg_decode_udp(walk);
    else if (next == PG_HEADER_TCP)
        next = pg_decode_tcp(walk);
    else
        return false;
    return next == PG_HEADER_NONE && walk->packet.reason == PG_REASON_NONE;
}

/* `packet` points at the descriptor's bytes. Those from the result's `reach` on need not be there. */
PG_SHARED pg_decoded pg_decode(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    if (PG_LIKELY(descriptor.link == PG_LINK_ETHERNET)) {
        pg_walk walk = pg_walk_start(packet, descriptor, tunnels);
        if (PG_LIKELY(pg_decode_usual(&walk)))
            return walk.packet;
    }
    return pg_decode_any(packet, descriptor, tunnels);
}
