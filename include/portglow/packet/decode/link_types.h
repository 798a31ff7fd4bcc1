/* The header that each link type starts with. */
#pragma once

#include "portglow/packet/decode/walk.h"

PG_SHARED pg_header pg_header_of_link(uint32_t link) {
    switch (link) {
    case PG_LINK_ETHERNET:
        return PG_HEADER_ETHERNET;
    case PG_LINK_NULL:
    case PG_LINK_LOOP:
        return PG_HEADER_LOOPBACK;
    case PG_LINK_PPP:
    case PG_LINK_PPP_HDLC:
        return PG_HEADER_PPP_FRAME;
    case PG_LINK_PPP_DIRECTED:
        return PG_HEADER_PPP_DIRECTED;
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
    case PG_LINK_PFLOG:
        return PG_HEADER_PFLOG;
    case PG_LINK_ENC:
        return PG_HEADER_ENC;
    case PG_LINK_IPOIB:
        return PG_HEADER_IPOIB;
    case PG_LINK_PKTAP:
    case PG_LINK_PKTAP_DARWIN:
        return PG_HEADER_PKTAP;
    case PG_LINK_PPI:
        return PG_HEADER_PPI;
    case PG_LINK_JUNIPER_ETHERNET:
        return PG_HEADER_JUNIPER;
    case PG_LINK_ERF:
        return PG_HEADER_ERF;
    case PG_LINK_EXPORTED_PDU:
        return PG_HEADER_EXPORTED_PDU;
    case PG_LINK_MPACKET:
        return PG_HEADER_MPACKET;
    case PG_LINK_DSA_BROADCOM:
        return PG_HEADER_BROADCOM_TAG;
    case PG_LINK_DSA_BROADCOM_PREPENDED:
        return PG_HEADER_BROADCOM_PREFIX;
    case PG_LINK_DSA_MARVELL:
        return PG_HEADER_MARVELL_TAG;
    case PG_LINK_DSA_MARVELL_TYPED:
        return PG_HEADER_MARVELL_TYPED_TAG;
    default:
        return PG_HEADER_NONE;
    }
}

PG_SHARED bool pg_decode_knows_link(uint16_t link) {
    return pg_header_of_link(link) != PG_HEADER_NONE;
}

/* A step of no length, to the first header of the link type in `protocol`. */
PG_SHARED pg_header pg_decode_link(pg_walk *walk) {
    const pg_header first = pg_header_of_link(walk->protocol);
    return first != PG_HEADER_NONE ? first : pg_walk_fault(walk, PG_REASON_LINK_UNKNOWN);
}

/* Moves past `length` bytes to a packet of this link type. */
PG_SHARED pg_header pg_walk_to_link(pg_walk *walk, uint32_t length, uint32_t link) {
    walk->protocol = link;
    return pg_walk_on(walk, length, PG_HEADER_LINK);
}
