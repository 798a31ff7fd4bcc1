/* The part of handshakes.h that runs on every thread at once. */
#include <stdlib.h>

#include "handshakes.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/plain_headers.h"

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
    const bool from_server = src == PG_PORT_FTP_DATA || (dst != PG_PORT_FTP_DATA && syn->flags & PG_TCP_ACK);
    const bool src_first =
        pg_port_order(rules, PG_TRANSPORT_TCP, src) < pg_port_order(rules, PG_TRANSPORT_TCP, dst);
    syn->syn = src == dst                            ? PG_SYN_NONE
               : from_server != src_first            ? PG_SYN_RANKS_SECOND
               : PG_MIN(src, dst) >= PG_SYSTEM_PORTS ? PG_SYN_MAY_BE_CROSSED
                                                     : PG_SYN_NONE;
    packets->any_syn |= syn->syn != PG_SYN_NONE;
}

/* Lists the `chosen` packets from `first` on, which are plain TCP, and returns the list's end. */
static inline __attribute__((always_inline)) pg_tcp_packet *
add_plain(pg_tcp_packet *next, const pg_batch *batch, uint32_t first, uint64_t chosen, uint64_t tagged) {
    const uint8_t *const all_bytes = batch->bytes;
    const pg_descriptor *const descriptors = batch->descriptors + first;
    for (; chosen; chosen &= chosen - 1, next++) {
        const uint32_t at = (uint32_t)__builtin_ctzll(chosen);
        const uint8_t *const bytes = pg_plain_bytes(all_bytes, descriptors, tagged, at);
        uint16_t src, dst;
        memcpy(&src, bytes + PG_PLAIN_PORTS, sizeof src);
        memcpy(&dst, bytes + PG_PLAIN_PORTS + sizeof src, sizeof dst);
        *next = (pg_tcp_packet){
            mix(ipv4_end(bytes + PG_PLAIN_ADDRESSES, src), ipv4_end(bytes + PG_PLAIN_ADDRESSES + 4, dst)),
            first + at, bytes[PG_PLAIN_TCP_FLAGS], PG_SYN_NONE};
    }
    return next;
}

static inline __attribute__((always_inline)) bool add_decoded(pg_tcp_packets *packets, pg_tcp_packet *next,
                                                              const uint8_t *bytes, const pg_decoded *packet,
                                                              const pg_rules *rules) {
    if (packets->for_names)
        packets->kinds[next->index / PG_PLAIN_MOST].notable &=
            ~((uint64_t)!pg_may_tell_names(packet) << next->index % PG_PLAIN_MOST);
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

void pg_tcp_packets_free(pg_tcp_packets *packets) {
    free(packets->list);
    free(packets->kinds);
}

void pg_tcp_packets_list(pg_tcp_packets *packets, const pg_batch *batch, pg_tunnels tunnels,
                         const pg_rules *rules) {
    if (batch->count > packets->room) {
        packets->list = pg_realloc(packets->list, packets->room = batch->count, sizeof *packets->list);
        packets->kinds = pg_realloc(packets->kinds, batch->count / PG_PLAIN_MOST + 1, sizeof *packets->kinds);
    }
    packets->any_syn = false;
    pg_tcp_packet *next = packets->list;
    pg_plain_reader reader = {.batch = batch, .tunnels = tunnels, .for_names = packets->for_names};
    for (uint32_t first = 0; first < batch->count; first += PG_PLAIN_MOST) {
        pg_plain_kinds left = packets->kinds[first / PG_PLAIN_MOST] = pg_plain_kinds_of(&reader, first);
        for (; left.others; left.others &= left.others - 1) {
            const uint64_t earlier = left.tcp & (left.others ^ (left.others - 1));
            next = add_plain(next, batch, first, earlier, left.tagged);
            left.tcp ^= earlier;
            next->index = first + (uint32_t)__builtin_ctzll(left.others);
            next->syn = PG_SYN_NONE;
            const pg_descriptor *const descriptor = &batch->descriptors[next->index];
            next += add_any(packets, next, batch->bytes + descriptor->offset, descriptor, tunnels, rules);
        }
        next = left.tagged ? add_plain(next, batch, first, left.tcp, left.tagged)
                           : add_plain(next, batch, first, left.tcp, 0);
    }
    packets->count = (uint32_t)(next - packets->list);
}
