#include "plain_headers.h"

#include "portglow/base/lanes.h"

enum { TYPE = 12, IP = 14, LENGTH = IP + 2, TTL = IP + 8, TCP_END = IP + 40 };

/* A later fragment passes for a packet, which costs only a closer look. */
static inline __attribute__((always_inline)) pg_plain_kinds
kinds_of_lanes(const uint8_t *bytes, const pg_descriptor *each, int16_t plain_udp, bool expects_tags) {
    enum { IPV4 = 0x0008, NO_OPTIONS = 0x45 };
    static const uint8_t not_plain[TCP_END];
    const int16_t room_for_tag = expects_tags ? PG_PLAIN_TAG : 0;
    uint64_t tagged = 0;
    const uint8_t *packets[PG_LANES];
#pragma GCC unroll 8
    for (uint32_t lane = 0; lane < PG_LANES; lane++) {
        packets[lane] = PG_LIKELY(each[lane].link == PG_LINK_ETHERNET &&
                                  each[lane].captured >= TCP_END + (uint32_t)room_for_tag)
                            ? bytes + each[lane].offset
                            : not_plain;
        const uint64_t has_tag = expects_tags && memcmp(packets[lane] + TYPE, "\x81\x00", 2) == 0;
        packets[lane] += has_tag * PG_PLAIN_TAG;
        tagged |= has_tag << lane;
    }
    /* Lengths keep 15 bits. A huge packet that then looks short goes to the decoder. */
    const pg_lanes captured =
        ((pg_lanes){(int16_t)each[0].captured, (int16_t)each[1].captured, (int16_t)each[2].captured,
                    (int16_t)each[3].captured, (int16_t)each[4].captured, (int16_t)each[5].captured,
                    (int16_t)each[6].captured, (int16_t)each[7].captured} &
         INT16_MAX) -
        room_for_tag;
    pg_lanes ip[PG_LANES], transport[PG_LANES];
    pg_lanes_read_pairs(ip, packets, TYPE);
    pg_lanes_read_pairs(transport, packets, PG_PLAIN_PORTS);
    const pg_lanes length = pg_lanes_be16(ip[(LENGTH - TYPE) / 2]);
    const pg_lanes protocol = pg_lanes_second(ip[(TTL - TYPE) / 2]);
    const pg_lanes is_tcp = protocol == PG_IP_TCP, is_udp = protocol == plain_udp;
    const pg_lanes src = pg_lanes_be16(transport[0]), dst = pg_lanes_be16(transport[1]);
    const pg_lanes from_client = ((src & -PG_SYSTEM_PORTS) != 0) | ((dst & -PG_SYSTEM_PORTS) == 0);
    const pg_lanes offset_and_flags = transport[(PG_PLAIN_TCP_OFFSET - PG_PLAIN_PORTS) / 2];
    const pg_lanes payload = PG_PLAIN_PORTS + (pg_lanes_first(offset_and_flags) >> 4) * 4;
    const pg_lanes declared = (length & INT16_MAX) + (IP - payload), present = captured - payload;

    const pg_lanes has_payload = (declared >= PG_SHORTEST_OPENING) & (present >= PG_SHORTEST_OPENING);
    const pg_lanes usual_tcp = is_tcp & ((pg_lanes_second(offset_and_flags) & PG_TCP_SYN) == 0) &
                               (has_payload | (length == payload - IP));
    const pg_lanes usual_udp = is_udp & (captured >= PG_PLAIN_UDP_END + PG_SHORTEST_GOOGLE_QUIC);
    const pg_lanes may_name_addresses = (src == PG_PORT_DNS) | (src == PG_PORT_MDNS) |
                                        (src == PG_PORT_DHCP_SERVER) | (dst == PG_PORT_DHCP_SERVER);
    const pg_lanes usual = (ip[0] == IPV4) & (pg_lanes_first(ip[1]) == NO_OPTIONS) & (usual_tcp | usual_udp) &
                           ~may_name_addresses;
    return (pg_plain_kinds){pg_lanes_bits(~usual), pg_lanes_bits(usual & from_client & is_tcp & has_payload),
                            pg_lanes_bits(usual & from_client & is_udp), tagged};
}

pg_plain_kinds pg_plain_kinds_of(const uint8_t *bytes, const pg_descriptor *descriptors, uint32_t count,
                                 pg_tunnels tunnels, bool expects_tags) {
    const int16_t plain_udp = tunnels ? -1 : PG_IP_UDP; /* which may otherwise hold a tunnel */
    pg_plain_kinds all = {0};
    uint32_t at = 0;
    for (; at + PG_LANES <= count; at += PG_LANES) {
        const pg_plain_kinds some = expects_tags ? kinds_of_lanes(bytes, descriptors + at, plain_udp, true)
                                                 : kinds_of_lanes(bytes, descriptors + at, plain_udp, false);
        all.others |= some.others << at;
        all.segments |= some.segments << at;
        all.datagrams |= some.datagrams << at;
        all.tagged |= some.tagged << at;
    }
    for (; at < count; at++)
        all.others |= UINT64_C(1) << at;
    return all;
}
