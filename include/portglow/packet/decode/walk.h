/* The decoder's cursor. A header's function checks its bytes with pg_walk_has, reads them, moves past them
 * and returns the header that follows. */
#pragma once

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

/* clang-format off */
#define PG_HEADER_LIST(X) \
    X(ETHERNET, ethernet) \
    X(VLAN, vlan) \
    X(LLC, llc) \
    X(MPLS, mpls) \
    X(PPPOE, pppoe) \
    X(PPP_FRAME, ppp_frame) \
    X(PPP_DIRECTED, ppp_directed) \
    X(PPP, ppp) \
    X(SHORT_TAG, short_tag) \
    X(LONG_TAG, long_tag) \
    X(MACSEC, macsec) \
    X(ISL, isl) \
    X(BACKBONE, backbone) \
    X(FABRICPATH, fabricpath) \
    X(TRILL, trill) \
    X(NSH, nsh) \
    X(ARISTA, arista) \
    X(BROADCOM_TAG, broadcom_tag) \
    X(BROADCOM_PREFIX, broadcom_prefix) \
    X(MARVELL_TAG, marvell_tag) \
    X(MARVELL_TYPED_TAG, marvell_typed_tag) \
    X(MPACKET, mpacket) \
    X(MULTILINK, multilink) \
    X(PPP_BRIDGE, ppp_bridge) \
    X(CISCO_HDLC, cisco_hdlc) \
    X(SLL, sll) \
    X(SLL2, sll2) \
    X(LOOPBACK, loopback) \
    X(NFLOG, nflog) \
    X(PFLOG, pflog) \
    X(ENC, enc) \
    X(IPOIB, ipoib) \
    X(PKTAP, pktap) \
    X(PPI, ppi) \
    X(JUNIPER, juniper) \
    X(ERF, erf) \
    X(EXPORTED_PDU, exported_pdu) \
    X(LINK, link) \
    X(RADIOTAP, radiotap) \
    X(WIFI, wifi) \
    X(ARP, arp) \
    X(RAW, raw) \
    X(IP, ip) \
    X(IPV4, ipv4) \
    X(IPV6, ipv6) \
    X(EXTENSIONS, extensions) \
    X(UDP, udp) \
    X(TCP, tcp) \
    X(SCTP, sctp) \
    X(ICMP, icmp) \
    X(GRE, gre) \
    X(WCCP, wccp) \
    X(ERSPAN, erspan) \
    X(VXLAN, vxlan) \
    X(ETHERIP, etherip) \
    X(VXLAN_GPE, vxlan_gpe) \
    X(CAPWAP, capwap) \
    X(TZSP, tzsp) \
    X(L2TP, l2tp) \
    X(L2TP_SESSION, l2tp_session) \
    X(GENEVE, geneve) \
    X(GTP, gtp)
/* clang-format on */

#define PG_ENUMERATE(id, name) PG_HEADER_##id,
typedef enum pg_header { PG_HEADER_NONE, PG_HEADER_LIST(PG_ENUMERATE) } pg_header;
#undef PG_ENUMERATE

typedef struct pg_walk {
    const uint8_t *bytes;
    pg_tunnels tunnels;
    uint32_t at;       /* the current header; may lie past `end` */
    uint32_t end;      /* of what is both captured and declared */
    uint32_t declared; /* end of the packet by the lengths seen so far */
    uint32_t protocol; /* the IP protocol number of the current header, or its link type */
    bool big_endian;
    bool wifi_padded;  /* radiotap says that the 802.11 header is padded to four bytes */
    bool wifi_swapped; /* the two bytes of its frame control field are swapped */
    pg_decoded packet;
} pg_walk;

/* No offset nears 2^32: records are at most PG_LONGEST_RECORD, and no one step is longer. */
PG_SHARED bool pg_walk_has(pg_walk *walk, uint32_t count) {
    if (!PG_LIKELY(walk->at + count <= walk->end))
        return false;
    walk->packet.reach = PG_MAX(walk->packet.reach, walk->at + count);
    return true;
}

PG_SHARED uint32_t pg_walk_u8(const pg_walk *walk, uint32_t offset) {
    return walk->bytes[walk->at + offset];
}

PG_SHARED uint32_t pg_walk_be16(const pg_walk *walk, uint32_t offset) {
    const uint8_t *bytes = walk->bytes + walk->at + offset;
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

PG_SHARED uint32_t pg_walk_le16(const pg_walk *walk, uint32_t offset) {
    const uint8_t *bytes = walk->bytes + walk->at + offset;
    return (uint16_t)(bytes[1] << 8 | bytes[0]);
}

PG_SHARED uint32_t pg_walk_be32(const pg_walk *walk, uint32_t offset) {
    return pg_walk_be16(walk, offset) << 16 | pg_walk_be16(walk, offset + 2);
}

PG_SHARED uint32_t pg_walk_le32(const pg_walk *walk, uint32_t offset) {
    return pg_walk_le16(walk, offset + 2) << 16 | pg_walk_le16(walk, offset);
}

/* A length field says that the packet ends `length` bytes from here. It can only shorten it. */
PG_SHARED void pg_walk_limit(pg_walk *walk, uint32_t length) {
    walk->declared = PG_MIN(walk->declared, walk->at + length);
    walk->end = PG_MIN(walk->end, walk->declared);
}

PG_SHARED bool pg_walk_overruns(const pg_walk *walk, uint32_t length) {
    return walk->at + length > walk->declared;
}

PG_SHARED bool pg_walk_in_tunnel(const pg_walk *walk) {
    return walk->packet.transport != PG_TRANSPORT_NONE;
}

/* The first fault is the one that counts. */
PG_SHARED pg_header pg_walk_fault(pg_walk *walk, pg_reason reason) {
    if (walk->packet.reason == PG_REASON_NONE)
        walk->packet.reason = reason;
    return PG_HEADER_NONE;
}

/* A header of `needed` bytes is not all there: either it was never sent, or it was not captured. */
PG_SHARED pg_header pg_walk_short(pg_walk *walk, uint32_t needed, pg_reason clipped, pg_reason malformed) {
    return pg_walk_fault(walk, pg_walk_overruns(walk, needed) ? malformed : clipped);
}

/* The same for anything that leads to an IP header: a link header, or a tunnel's. */
PG_SHARED pg_header pg_walk_short_link(pg_walk *walk, uint32_t needed) {
    return pg_walk_in_tunnel(walk)
               ? pg_walk_fault(walk, PG_REASON_TUNNEL_CLIPPED)
               : pg_walk_short(walk, needed, PG_REASON_LINK_CLIPPED, PG_REASON_LINK_MALFORMED);
}

/* Moves past `length` bytes to the header `next`. */
PG_SHARED pg_header pg_walk_on(pg_walk *walk, uint32_t length, pg_header next) {
    walk->at += length;
    return next;
}
