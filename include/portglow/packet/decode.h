/* The one packet decoder, compiled for host and device. To add a protocol, write its function under decode/
 * and give it a row in PG_HEADER_LIST. */
#pragma once

#include "portglow/packet/decode/ethernet.h"
#include "portglow/packet/decode/ip.h"
#include "portglow/packet/decode/layer2_encapsulation.h"
#include "portglow/packet/decode/links.h"
#include "portglow/packet/decode/transport.h"
#include "portglow/packet/decode/tunnels.h"
#include "portglow/packet/decode/wifi.h"

enum { PG_MOST_HEADERS = 256 /* in one packet; a chain of extension headers is one */ };

PG_SHARED pg_header pg_header_of_link(uint16_t link) {
    switch (link) {
    case PG_LINK_ETHERNET:
        return PG_HEADER_ETHERNET;
    case PG_LINK_NULL:
    case PG_LINK_LOOP:
        return PG_HEADER_LOOPBACK;
    case PG_LINK_PPP:
    case PG_LINK_PPP_HDLC:
    case PG_LINK_PPP_DIRECTED:
        return PG_HEADER_PPP_FRAME;
    case PG_LINK_PPPOE:
        return PG_HEADER_PPPOE;
    case PG_LINK_RAW:
    case PG_LINK_RAW_OLD:
    case PG_LINK_RAW_OPENBSD:
        return PG_HEADER_RAW;
    case PG_LINK_IPV4:
        return PG_HEADER_IP;
    case PG_LINK_IPV6:
        return PG_HEADER_IPV6;
    case PG_LINK_CISCO_HDLC:
    case PG_LINK_CISCO_HDLC_BSD:
        return PG_HEADER_CISCO_HDLC;
    case PG_LINK_WIFI:
        return PG_HEADER_WIFI;
    case PG_LINK_RADIOTAP:
        return PG_HEADER_RADIOTAP;
    case PG_LINK_SLL:
        return PG_HEADER_SLL;
    case PG_LINK_SLL2:
        return PG_HEADER_SLL2;
    case PG_LINK_NFLOG:
        return PG_HEADER_NFLOG;
    default:
        return PG_HEADER_NONE;
    }
}

PG_SHARED bool pg_decode_knows_link(uint16_t link) {
    return pg_header_of_link(link) != PG_HEADER_NONE;
}

PG_SHARED pg_walk pg_walk_start(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    const pg_walk walk = {.bytes = packet,
                          .at = 0,
                          .end = descriptor.captured,
                          .declared = PG_MAX(descriptor.length, descriptor.captured),
                          .protocol = 0,
                          .inner = tunnels == PG_TUNNELS_INNER,
                          .big_endian = descriptor.big_endian != 0,
                          .fragment = false,
                          .wifi_padded = false,
                          .packet = {.network = PG_NETWORK_OTHER,
                                     .transport = PG_TRANSPORT_NONE,
                                     .dst_type = PG_DST_TYPE_UNKNOWN,
                                     .reason = PG_REASON_NONE,
                                     .signatures = 0,
                                     .has_ports = false,
                                     .port = {0, 0},
                                     .detail = PG_ABSENT,
                                     .vlan = PG_ABSENT,
                                     .mac = {PG_ABSENT, PG_ABSENT},
                                     .addresses = PG_ABSENT,
                                     .payload = 0,
                                     .payload_length = 0,
                                     .reach = 0}};
    return walk;
}

/* Any packet, a header at a time. Out of line, so that it costs the usual packet no registers. */
PG_SHARED_CALL pg_decoded pg_decode_any(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    descriptor.length = pg_descriptor_file_length(&descriptor); /* offsets count from before any prefix */
    pg_walk walk = pg_walk_start(packet, descriptor, tunnels);
    walk.at = pg_link_prefix(descriptor.link);
    pg_header next = pg_header_of_link(descriptor.link);
    if (next == PG_HEADER_NONE)
        pg_walk_fault(&walk, PG_REASON_LINK_UNKNOWN);
    for (uint32_t depth = 0; next != PG_HEADER_NONE; depth++) {
        if (walk.at > walk.end) { /* the last header's optional part is missing, so it leads nowhere */
            pg_walk_short_link(&walk, 0);
            break;
        }
        switch (depth < PG_MOST_HEADERS ? next : PG_HEADER_NONE) {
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
