/* The part of handshakes.h that runs on every thread at once. */
#include "handshakes.h"
#include "portglow/base/lanes.h"
#include "portglow/packet/decode.h"

enum { FTP_DATA_PORT = 20, BURST = 64 /* a bit each in a word */ };

/* A plain packet is untagged IPv4 with no options. These are its offsets. */
enum { TYPE = 12, IP = 14, LENGTH = IP + 2, FRAGMENT = IP + 6, TTL = IP + 8, ADDRESSES = IP + 12 };
enum { TCP = IP + 20, TCP_OFFSET = TCP + 12, TCP_FLAGS = TCP + 13, TCP_END = TCP + 20 };

/* The same for its arguments in either order. */
static inline uint64_t mix(uint64_t one, uint64_t other) {
    const uint64_t spread = UINT64_C(0x9e3779b97f4a7c15);
    one ^= spread;
    other ^= spread;
    /* Two products, since GCC passes the halves of one through memory. */
    return one * other ^ (uint64_t)((__uint128_t)one * other >> 64);
}

/* An end as one word. The port is in the network's byte order. */
static inline uint64_t ipv4_end(const uint8_t *address, uint16_t port) {
    uint32_t word;
    memcpy(&word, address, sizeof word);
    return (uint64_t)word << 16 | port;
}

static inline uint64_t end_of(const uint8_t *bytes, const pg_decoded *packet, pg_side side) {
    const uint8_t *address = pg_address_in(bytes, packet, side);
    const uint16_t port = htobe16((uint16_t)packet->port[side]);
    if (packet->network == PG_NETWORK_IPV4)
        return ipv4_end(address, port);
    uint64_t words[2];
    memcpy(words, address, sizeof words);
    return mix(words[0], ~words[1]) ^ (uint64_t)port << 24;
}

static __attribute__((noinline)) void describe_syn(pg_tcp_packets *packets, pg_tcp_packet *syn,
                                                   const pg_rules *rules, uint32_t src, uint32_t dst) {
    /* In active FTP the server makes the call. */
    const bool from_server = src == FTP_DATA_PORT || (dst != FTP_DATA_PORT && syn->flags & PG_TCP_ACK);
    const bool src_first =
        pg_port_order(rules, PG_TRANSPORT_TCP, src) < pg_port_order(rules, PG_TRANSPORT_TCP, dst);
    syn->syn = src == dst                            ? PG_SYN_NONE
               : from_server != src_first            ? PG_SYN_RANKS_SECOND
               : PG_MIN(src, dst) >= PG_SYSTEM_PORTS ? PG_SYN_MAY_BE_CROSSED
                                                     : PG_SYN_NONE;
    packets->any_syn |= syn->syn != PG_SYN_NONE;
}

/* A bit for each packet. One with neither holds no TCP that counts. */
typedef struct kinds {
    uint64_t plain_tcp; /* with no SYN */
    uint64_t others;    /* left to the decoder */
} kinds;

/* In a fraction of the decoder's time, and with no branch between TCP and UDP. The tests hold it to the
 * decoder's results. */
static inline __attribute__((always_inline)) kinds
kinds_of_lanes(const uint8_t *bytes, const pg_descriptor *each, uint32_t ahead, int16_t passed_protocol) {
    enum { IPV4 = 0x0008, NO_OPTIONS = 0x45, FRAGMENT_OFFSET = 0x1fff, SHORTEST_OFFSET = 0x50 };
    static const uint8_t not_plain[TCP_END];
    const uint8_t *packets[PG_LANES];
#pragma GCC unroll 8
    for (uint32_t lane = 0; lane < PG_LANES; lane++) {
        __builtin_prefetch(bytes + (each + ahead)[lane].offset + 40);
        packets[lane] = PG_LIKELY(each[lane].link == PG_LINK_ETHERNET && each[lane].captured >= TCP_END)
                            ? bytes + each[lane].offset
                            : not_plain;
    }
    pg_lanes ip[PG_LANES], tcp[PG_LANES];
    pg_lanes_read_pairs(ip, packets, TYPE);
    pg_lanes_read_pairs(tcp, packets, TCP);
    const pg_lanes plain = (ip[0] == IPV4) & (pg_lanes_first(ip[1]) == NO_OPTIONS) &
                           ((pg_lanes_be16(ip[(FRAGMENT - TYPE) / 2]) & FRAGMENT_OFFSET) == 0);
    const pg_lanes protocol = pg_lanes_second(ip[(TTL - TYPE) / 2]);
    const pg_unsigned_lanes length = (pg_unsigned_lanes)pg_lanes_be16(ip[(LENGTH - TYPE) / 2]);
    const pg_lanes offset_and_flags = tcp[(TCP_OFFSET - TCP) / 2];
    const pg_lanes plain_tcp = plain & (protocol == PG_IP_TCP) & (length >= TCP_END - IP) &
                               (pg_lanes_first(offset_and_flags) >= SHORTEST_OFFSET) &
                               ((pg_lanes_second(offset_and_flags) & PG_TCP_SYN) == 0);
    return (kinds){pg_lanes_bits(plain_tcp),
                   pg_lanes_bits(~(plain_tcp | (plain & (protocol == passed_protocol))))};
}

/* Of the first BURST packets, or of all where fewer are `left`. */
static __attribute__((noinline)) kinds kinds_of(const uint8_t *bytes, const pg_descriptor *descriptors,
                                                uint32_t left, pg_tunnels tunnels) {
    const int16_t passed_protocol = tunnels ? -1 : PG_IP_UDP; /* which may otherwise hold a tunnel */
    const uint32_t count = PG_MIN(left, BURST), ahead = PG_MIN(left - count, BURST);
    kinds all = {0};
    uint32_t at = 0;
    for (; at + PG_LANES <= count; at += PG_LANES) {
        const kinds some = kinds_of_lanes(bytes, descriptors + at, ahead, passed_protocol);
        all.plain_tcp |= some.plain_tcp << at;
        all.others |= some.others << at;
    }
    for (; at < count; at++)
        all.others |= UINT64_C(1) << at;
    return all;
}

/* Lists the `chosen` packets from `first` on, which are plain TCP, and returns the list's end. */
static inline pg_tcp_packet *add_plain(pg_tcp_packet *next, const pg_batch *batch, uint32_t first,
                                       uint64_t chosen) {
    const uint8_t *const all_bytes = batch->bytes;
    const pg_descriptor *const descriptors = batch->descriptors;
    for (; chosen; chosen &= chosen - 1, next++) {
        const uint32_t index = first + (uint32_t)__builtin_ctzll(chosen);
        const uint8_t *const bytes = all_bytes + descriptors[index].offset;
        uint16_t src, dst;
        memcpy(&src, bytes + TCP, sizeof src);
        memcpy(&dst, bytes + TCP + sizeof src, sizeof dst);
        *next = (pg_tcp_packet){mix(ipv4_end(bytes + ADDRESSES, src), ipv4_end(bytes + ADDRESSES + 4, dst)),
                                index, bytes[TCP_FLAGS], PG_SYN_NONE};
    }
    return next;
}

static inline __attribute__((always_inline)) bool add_decoded(pg_tcp_packets *packets, pg_tcp_packet *next,
                                                              const uint8_t *bytes, const pg_decoded *packet,
                                                              const pg_rules *rules) {
    if (packet->transport != PG_TRANSPORT_TCP || !packet->has_ports)
        return false;
    next->ends = mix(end_of(bytes, packet, PG_SIDE_SRC), end_of(bytes, packet, PG_SIDE_DST));
    next->flags = packet->detail == PG_ABSENT ? 0 : (uint8_t)packet->detail;
    if (next->flags & PG_TCP_SYN)
        describe_syn(packets, next, rules, packet->port[PG_SIDE_SRC], packet->port[PG_SIDE_DST]);
    return true;
}

/* Out of line, so that it costs the plain packet no registers. */
static __attribute__((noinline)) bool add_any(pg_tcp_packets *packets, pg_tcp_packet *next,
                                              const uint8_t *bytes, const pg_descriptor *descriptor,
                                              pg_tunnels tunnels, const pg_rules *rules) {
    pg_walk walk = pg_walk_start(bytes, *descriptor, tunnels);
    if (PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && pg_decode_usual(&walk)))
        return add_decoded(packets, next, bytes, &walk.packet, rules);
    const pg_decoded packet = pg_decode_any(bytes, *descriptor, tunnels);
    return add_decoded(packets, next, bytes, &packet, rules);
}

void pg_tcp_packets_list(pg_tcp_packets *packets, const pg_batch *batch, pg_tunnels tunnels,
                         const pg_rules *rules) {
    if (batch->count > packets->room)
        packets->list = pg_realloc(packets->list, packets->room = batch->count, sizeof *packets->list);
    packets->any_syn = false;
    pg_tcp_packet *next = packets->list;
    for (uint32_t first = 0; first < batch->count; first += BURST) {
        kinds left = kinds_of(batch->bytes, batch->descriptors + first, batch->count - first, tunnels);
        for (; left.others; left.others &= left.others - 1) {
            const uint64_t earlier = left.plain_tcp & (left.others ^ (left.others - 1));
            next = add_plain(next, batch, first, earlier);
            left.plain_tcp ^= earlier;
            next->index = first + (uint32_t)__builtin_ctzll(left.others);
            next->syn = PG_SYN_NONE;
            const pg_descriptor *const descriptor = &batch->descriptors[next->index];
            next += add_any(packets, next, batch->bytes + descriptor->offset, descriptor, tunnels, rules);
        }
        next = add_plain(next, batch, first, left.plain_tcp);
    }
    packets->count = (uint32_t)(next - packets->list);
}
