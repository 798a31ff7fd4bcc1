#include "unwrap.h"

#include <string.h>

#include "portglow/packet/decode.h"

enum { MACS = 12, ETHERNET_HEADER = 14, NO_TYPE = 0xffff };

typedef pg_header header_decoder(pg_walk *walk);

static header_decoder *wrapper_of(uint32_t link) {
    switch (pg_header_of_link(link)) {
    case PG_HEADER_PKTAP:
        return pg_decode_pktap;
    case PG_HEADER_PPI:
        return pg_decode_ppi;
    case PG_HEADER_JUNIPER:
        return pg_decode_juniper;
    case PG_HEADER_ERF:
        return pg_decode_erf;
    case PG_HEADER_EXPORTED_PDU:
        return pg_decode_exported_pdu;
    case PG_HEADER_MPACKET:
        return pg_decode_mpacket;
    case PG_HEADER_IPOIB:
        return pg_decode_ipoib;
    case PG_HEADER_BROADCOM_TAG:
        return pg_decode_broadcom_tag;
    case PG_HEADER_BROADCOM_PREFIX:
        return pg_decode_broadcom_prefix;
    case PG_HEADER_MARVELL_TAG:
        return pg_decode_marvell_tag;
    case PG_HEADER_MARVELL_TYPED_TAG:
        return pg_decode_marvell_typed_tag;
    default:
        return NULL;
    }
}

bool pg_link_wraps(uint16_t link) {
    return wrapper_of(link) != NULL;
}

static uint32_t ethertype_of(pg_walk *walk, pg_header header) {
    if (header == PG_HEADER_RAW || header == PG_HEADER_IP)
        header = pg_decode_ip(walk);
    return header == PG_HEADER_IPV4   ? PG_TYPE_IPV4
           : header == PG_HEADER_IPV6 ? PG_TYPE_IPV6
           : header == PG_HEADER_ARP  ? PG_TYPE_ARP
           : header == PG_HEADER_MPLS ? PG_TYPE_MPLS
                                      : NO_TYPE;
}

/* Only a switch's tag leaves MAC addresses in the walk, and it is followed by the frame's own type. */
static void add_ethernet_header(pg_walk *walk, pg_header next, pg_unwrapped *inside) {
    const uint32_t size = ETHERNET_HEADER + inside->captured, macs = walk->packet.mac[PG_SIDE_DST];
    if (size > inside->copy_room) {
        inside->copy = pg_realloc(inside->copy, size, 1);
        inside->copy_room = size;
    }
    if (macs != PG_ABSENT) {
        memcpy(inside->copy, walk->bytes + macs, MACS);
        memcpy(inside->copy + MACS, inside->bytes - 2, 2);
    } else {
        memset(inside->copy, 0, MACS);
        const uint32_t type = ethertype_of(walk, next);
        inside->copy[MACS] = (uint8_t)(type >> 8);
        inside->copy[MACS + 1] = (uint8_t)type;
    }
    memcpy(inside->copy + ETHERNET_HEADER, inside->bytes, inside->captured);
    inside->bytes = inside->copy;
    inside->captured = size;
}

void pg_unwrap(const uint8_t *packet, pg_descriptor descriptor, pg_unwrapped *inside) {
    pg_walk walk = pg_walk_start(packet, descriptor, PG_TUNNELS_OUTER);
    pg_header next = pg_walk_to_link(&walk, 0, descriptor.link);
    while (next == PG_HEADER_LINK && wrapper_of(walk.protocol))
        next = wrapper_of(walk.protocol)(&walk);
    const uint32_t start = PG_MIN(walk.at, descriptor.captured);
    inside->bytes = packet + start;
    inside->captured = descriptor.captured - start;
    inside->link = PG_LINK_ETHERNET;
    if (next == PG_HEADER_LINK && pg_header_of_link(walk.protocol) != PG_HEADER_NONE)
        inside->link = (uint16_t)walk.protocol;
    else if (next == PG_HEADER_PPP_FRAME)
        inside->link = pg_decode_ppp_frame(&walk) == PG_HEADER_CISCO_HDLC ? PG_LINK_CISCO_HDLC : PG_LINK_PPP;
    else if (next != PG_HEADER_ETHERNET)
        add_ethernet_header(&walk, next, inside);
}
