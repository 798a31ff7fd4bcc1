#include "portglow/packet/plain_headers.h"

#include "portglow/base/simd.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/rules.h"

/* Eight packets' headers, as pairs of bytes. */
typedef struct headers {
    pg_lanes ip[PG_LANES], transport[PG_LANES];
    uint64_t tagged;
} headers;

static inline pg_lanes ip_pair(const headers *self, uint32_t offset) {
    return self->ip[(offset - PG_PLAIN_TYPE) / 2];
}

static inline pg_lanes offset_and_flags(const headers *self) {
    return self->transport[(PG_PLAIN_TCP_OFFSET - PG_PLAIN_PORTS) / 2];
}

static inline __attribute__((always_inline)) void
read_headers(headers *self, const uint8_t *bytes, const pg_descriptor *each, uint32_t ahead, uint32_t tag) {
    static const uint8_t not_plain[PG_PLAIN_TCP_END];
    const uint8_t *packets[PG_LANES];
    self->tagged = 0;
#pragma GCC unroll 8
    for (uint32_t lane = 0; lane < PG_LANES; lane++) {
        __builtin_prefetch(bytes + (each + ahead)[lane].offset + 40);
        packets[lane] =
            PG_LIKELY(each[lane].link == PG_LINK_ETHERNET && each[lane].captured >= PG_PLAIN_TCP_END + tag)
                ? bytes + each[lane].offset
                : not_plain;
        const uint64_t has_tag = tag && memcmp(packets[lane] + PG_PLAIN_TYPE, "\x81\x00", 2) == 0;
        packets[lane] += has_tag * PG_PLAIN_TAG;
        self->tagged |= has_tag << lane;
    }
    pg_lanes_read_pairs(self->ip, packets, PG_PLAIN_TYPE);
    pg_lanes_read_pairs(self->transport, packets, PG_PLAIN_PORTS);
}

/* Lengths keep 15 bits. A huge packet that then looks short goes to the decoder. */
static inline __attribute__((always_inline)) void judge_for_names(pg_plain_kinds *kinds, const headers *self,
                                                                  const pg_descriptor *each, uint32_t tag,
                                                                  pg_lanes tcp, pg_lanes udp) {
    const pg_lanes captured =
        ((pg_lanes){(int16_t)each[0].captured, (int16_t)each[1].captured, (int16_t)each[2].captured,
                    (int16_t)each[3].captured, (int16_t)each[4].captured, (int16_t)each[5].captured,
                    (int16_t)each[6].captured, (int16_t)each[7].captured} &
         INT16_MAX) -
        (int16_t)tag;
    const pg_lanes length = pg_lanes_be16(ip_pair(self, PG_PLAIN_LENGTH));
    const pg_lanes src = pg_lanes_be16(self->transport[0]), dst = pg_lanes_be16(self->transport[1]);
    const pg_lanes from_client = ((src & -PG_SYSTEM_PORTS) != 0) | ((dst & -PG_SYSTEM_PORTS) == 0);
    const pg_lanes payload = PG_PLAIN_PORTS + (pg_lanes_first(offset_and_flags(self)) >> 4) * 4;
    const pg_lanes declared = (length & INT16_MAX) + (PG_PLAIN_IP - payload), present = captured - payload;

    const pg_lanes has_payload = (declared >= PG_PLAIN_SEGMENT) & (present >= PG_PLAIN_SEGMENT);
    const pg_lanes may_name_addresses = (src == PG_PORT_DNS) | (src == PG_PORT_MDNS) |
                                        (src == PG_PORT_DHCP_SERVER) | (dst == PG_PORT_DHCP_SERVER);
    const pg_lanes usual = ((tcp & (has_payload | (length == payload - PG_PLAIN_IP))) |
                            (udp & (captured >= PG_PLAIN_UDP_END + PG_PLAIN_DATAGRAM))) &
                           ~may_name_addresses;
    kinds->segments = pg_lanes_bits(usual & from_client & tcp & has_payload);
    kinds->datagrams = pg_lanes_bits(usual & from_client & udp);
    kinds->notable = pg_lanes_bits(~usual);
}

/* With no branch between TCP and UDP. */
static inline __attribute__((always_inline)) pg_plain_kinds kinds_of_lanes(const uint8_t *bytes,
                                                                           const pg_descriptor *each,
                                                                           uint32_t ahead, int16_t plain_udp,
                                                                           uint32_t tag, bool for_names) {
    enum { IPV4 = 0x0008, FRAGMENT_OFFSET = 0x1fff, SHORTEST_OFFSET = 0x50 };
    headers read;
    read_headers(&read, bytes, each, ahead, tag);
    const pg_lanes plain = (ip_pair(&read, PG_PLAIN_TYPE) == IPV4) &
                           (pg_lanes_first(ip_pair(&read, PG_PLAIN_IP)) == PG_IPV4_NO_OPTIONS) &
                           ((pg_lanes_be16(ip_pair(&read, PG_PLAIN_FRAGMENT)) & FRAGMENT_OFFSET) == 0);
    const pg_lanes protocol = pg_lanes_second(ip_pair(&read, PG_PLAIN_PROTOCOL));
    const pg_unsigned_lanes length = (pg_unsigned_lanes)pg_lanes_be16(ip_pair(&read, PG_PLAIN_LENGTH));
    const pg_lanes tcp = plain & (protocol == PG_IP_TCP) & (length >= PG_PLAIN_TCP_END - PG_PLAIN_IP) &
                         (pg_lanes_first(offset_and_flags(&read)) >= SHORTEST_OFFSET) &
                         ((pg_lanes_second(offset_and_flags(&read)) & PG_TCP_SYN) == 0),
                   udp = plain & (protocol == plain_udp) & (length >= PG_PLAIN_UDP_END - PG_PLAIN_IP);
    pg_plain_kinds kinds = {
        .tcp = pg_lanes_bits(tcp), .others = pg_lanes_bits(~(tcp | udp)), .tagged = read.tagged};
    if (for_names)
        judge_for_names(&kinds, &read, each, tag, tcp, udp);
    return kinds;
}

/* The last two arguments are constants, and each pair gets a loop of its own. */
static inline __attribute__((always_inline)) pg_plain_kinds
kinds_of(const pg_plain_reader *reader, uint32_t first, uint32_t tag, bool for_names) {
    const uint8_t *const bytes = reader->batch->bytes;
    const pg_descriptor *const descriptors = reader->batch->descriptors + first;
    const int16_t plain_udp = reader->tunnels ? -1 : PG_IP_UDP; /* which may otherwise hold a tunnel */
    const uint32_t left = reader->batch->count - first, count = PG_MIN(left, PG_PLAIN_MOST),
                   ahead = PG_MIN(left - count, PG_PLAIN_MOST);
    pg_plain_kinds all = {0};
    uint32_t at = 0;
    for (; at + PG_LANES <= count; at += PG_LANES) {
        const pg_plain_kinds some = kinds_of_lanes(bytes, descriptors + at, ahead, plain_udp, tag, for_names);
        all.tcp |= some.tcp << at;
        all.others |= some.others << at;
        all.tagged |= some.tagged << at;
        all.segments |= some.segments << at;
        all.datagrams |= some.datagrams << at;
        all.notable |= some.notable << at;
    }
    for (; at < count; at++) {
        all.others |= UINT64_C(1) << at;
        all.notable |= UINT64_C(1) << at;
    }
    return all;
}

pg_plain_kinds pg_plain_kinds_of(pg_plain_reader *reader, uint32_t first) {
    const pg_plain_kinds kinds =
        reader->untagged
            ? (reader->for_names ? kinds_of(reader, first, 0, true) : kinds_of(reader, first, 0, false))
            : (reader->for_names ? kinds_of(reader, first, PG_PLAIN_TAG, true)
                                 : kinds_of(reader, first, PG_PLAIN_TAG, false));
    reader->untagged =
        reader->untagged ? __builtin_popcountll(kinds.others) <= PG_PLAIN_MOST / 8 : !kinds.tagged;
    return kinds;
}
