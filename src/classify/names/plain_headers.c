#include "plain_headers.h"

#include <assert.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first of a pair of bytes is the low one");

enum { LANES = 8, TYPE = 12, IP = 14, LENGTH = IP + 2, TTL = IP + 8, TCP_END = IP + 40 };

/* A number for each packet. A comparison gives -1 where it holds. */
typedef int16_t lanes __attribute__((vector_size(LANES * sizeof(int16_t))));
typedef uint16_t unsigned_lanes __attribute__((vector_size(sizeof(lanes))));
typedef int8_t narrow_lanes __attribute__((vector_size(LANES)));

/* Weaves together the first or second halves of two vectors, in one instruction. */
static inline lanes weave(lanes a, lanes b, bool second) {
    return second ? (lanes){a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]}
                  : (lanes){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
}

/* Sixteen bytes of each packet, as eight vectors of pairs of bytes. Three rounds of weaving transpose them,
 * and the compiler drops what is not used. */
static inline __attribute__((always_inline)) void
read_pairs(lanes pairs[LANES], const uint8_t *const packets[LANES], uint32_t at) {
#pragma GCC unroll 8
    for (uint32_t lane = 0; lane < LANES; lane++)
        memcpy(&pairs[lane], packets[lane] + at, sizeof(lanes));
#pragma GCC unroll 3
    for (uint32_t round = 0; round < 3; round++) {
        lanes woven[LANES];
#pragma GCC unroll 8
        for (uint32_t row = 0; row < LANES; row++)
            woven[row] = weave(pairs[row / 2], pairs[row / 2 + LANES / 2], row % 2);
#pragma GCC unroll 8
        for (uint32_t row = 0; row < LANES; row++)
            pairs[row] = woven[row];
    }
}

static inline lanes first_of(lanes pairs) {
    return pairs & 0xff;
}

static inline lanes second_of(lanes pairs) {
    return (lanes)((unsigned_lanes)pairs >> 8);
}

static inline lanes be16_of(lanes pairs) {
    return (lanes)((unsigned_lanes)pairs << 8) | second_of(pairs);
}

static inline uint64_t bits_of(lanes truths) {
    const narrow_lanes narrow = __builtin_convertvector(truths, narrow_lanes);
    uint64_t word;
    memcpy(&word, &narrow, sizeof word);
    return (word & UINT64_C(0x8040201008040201)) * UINT64_C(0x0101010101010101) >> 56;
}

/* A later fragment passes for a packet, which costs only a closer look. */
static inline __attribute__((always_inline)) pg_plain_kinds
kinds_of_lanes(const uint8_t *bytes, const pg_descriptor *each, int16_t plain_udp, bool expects_tags) {
    enum { IPV4 = 0x0008, NO_OPTIONS = 0x45 };
    static const uint8_t not_plain[TCP_END];
    const int16_t room_for_tag = expects_tags ? PG_PLAIN_TAG : 0;
    uint64_t tagged = 0;
    const uint8_t *packets[LANES];
#pragma GCC unroll 8
    for (uint32_t lane = 0; lane < LANES; lane++) {
        packets[lane] = PG_LIKELY(each[lane].link == PG_LINK_ETHERNET &&
                                  each[lane].captured >= TCP_END + (uint32_t)room_for_tag)
                            ? bytes + each[lane].offset
                            : not_plain;
        const uint64_t has_tag = expects_tags && memcmp(packets[lane] + TYPE, "\x81\x00", 2) == 0;
        packets[lane] += has_tag * PG_PLAIN_TAG;
        tagged |= has_tag << lane;
    }
    /* Lengths keep 15 bits. A huge packet that then looks short goes to the decoder. */
    const lanes captured =
        ((lanes){(int16_t)each[0].captured, (int16_t)each[1].captured, (int16_t)each[2].captured,
                 (int16_t)each[3].captured, (int16_t)each[4].captured, (int16_t)each[5].captured,
                 (int16_t)each[6].captured, (int16_t)each[7].captured} &
         INT16_MAX) -
        room_for_tag;
    lanes ip[LANES], transport[LANES];
    read_pairs(ip, packets, TYPE);
    read_pairs(transport, packets, PG_PLAIN_PORTS);
    const lanes length = be16_of(ip[(LENGTH - TYPE) / 2]);
    const lanes protocol = second_of(ip[(TTL - TYPE) / 2]);
    const lanes is_tcp = protocol == PG_IP_TCP, is_udp = protocol == plain_udp;
    const lanes src = be16_of(transport[0]), dst = be16_of(transport[1]);
    const lanes from_client = ((src & -PG_SYSTEM_PORTS) != 0) | ((dst & -PG_SYSTEM_PORTS) == 0);
    const lanes offset_and_flags = transport[(PG_PLAIN_TCP_OFFSET - PG_PLAIN_PORTS) / 2];
    const lanes payload = PG_PLAIN_PORTS + (first_of(offset_and_flags) >> 4) * 4;
    const lanes declared = (length & INT16_MAX) + (IP - payload), present = captured - payload;

    const lanes has_payload = (declared >= PG_SHORTEST_OPENING) & (present >= PG_SHORTEST_OPENING);
    const lanes usual_tcp =
        is_tcp & ((second_of(offset_and_flags) & PG_TCP_SYN) == 0) & (has_payload | (length == payload - IP));
    const lanes usual_udp = is_udp & (captured >= PG_PLAIN_UDP_END + PG_SHORTEST_GOOGLE_QUIC);
    const lanes may_name_addresses = (src == PG_PORT_DNS) | (src == PG_PORT_MDNS) |
                                     (src == PG_PORT_DHCP_SERVER) | (dst == PG_PORT_DHCP_SERVER);
    const lanes usual =
        (ip[0] == IPV4) & (first_of(ip[1]) == NO_OPTIONS) & (usual_tcp | usual_udp) & ~may_name_addresses;
    return (pg_plain_kinds){bits_of(~usual), bits_of(usual & from_client & is_tcp & has_payload),
                            bits_of(usual & from_client & is_udp), tagged};
}

pg_plain_kinds pg_plain_kinds_of(const uint8_t *bytes, const pg_descriptor *descriptors, uint32_t count,
                                 pg_tunnels tunnels, bool expects_tags) {
    const int16_t plain_udp = tunnels ? -1 : PG_IP_UDP; /* which may otherwise hold a tunnel */
    pg_plain_kinds all = {0};
    uint32_t at = 0;
    for (; at + LANES <= count; at += LANES) {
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
