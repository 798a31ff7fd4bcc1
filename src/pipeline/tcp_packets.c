/* The part of handshakes.h that runs on every thread at once. */
#include "handshakes.h"
#include "portglow/packet/decode.h"

enum { FTP_DATA_PORT = 20, PREFETCH_AHEAD = 8 };

/* The same for its arguments in either order. */
static inline uint64_t mix(uint64_t one, uint64_t other) {
    const uint64_t spread = UINT64_C(0x9e3779b97f4a7c15);
    const __uint128_t product = (__uint128_t)(one ^ spread) * (other ^ spread);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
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

/* Untagged IPv4 with no options, and no SYN, in half the decoder's time and with no branch between TCP and
 * UDP. Returns how many packets it listed, or PG_ABSENT for one that it leaves to the decoder. The tests hold
 * it to the decoder's results. */
static inline uint32_t add_plain(pg_tcp_packet *next, const uint8_t *bytes, const pg_descriptor *descriptor,
                                 uint32_t passed_protocol) {
    enum {
        TYPE = 12,
        IP = 14,
        LENGTH = IP + 2,
        FRAGMENT = IP + 6,
        PROTOCOL = IP + 9,
        ADDRESSES = IP + 12,
        TCP = IP + 20
    };
    enum {
        OFFSET = TCP + 12,
        FLAGS = TCP + 13,
        END = TCP + 20,
        IPV4_NO_OPTIONS = 0x080045,
        FRAGMENT_OFFSET = 0x1fff
    };
    const pg_walk walk = {.bytes = bytes};
    if (descriptor->link != PG_LINK_ETHERNET || descriptor->captured < END ||
        pg_walk_be32(&walk, TYPE) >> 8 != IPV4_NO_OPTIONS || pg_walk_be16(&walk, FRAGMENT) & FRAGMENT_OFFSET)
        return PG_ABSENT;
    const uint32_t plain_tcp = (bytes[PROTOCOL] == PG_IP_TCP) & (pg_walk_be16(&walk, LENGTH) >= END - IP) &
                               (bytes[OFFSET] >= 0x50) & !(bytes[FLAGS] & PG_TCP_SYN);
    if (!PG_LIKELY(plain_tcp + (bytes[PROTOCOL] == passed_protocol)))
        return PG_ABSENT;
    uint16_t src, dst;
    memcpy(&src, bytes + TCP, sizeof src);
    memcpy(&dst, bytes + TCP + sizeof src, sizeof dst);
    next->ends = mix(ipv4_end(bytes + ADDRESSES, src), ipv4_end(bytes + ADDRESSES + 4, dst));
    next->flags = bytes[FLAGS];
    return plain_tcp;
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
    const uint32_t passed_protocol =
        tunnels ? PG_ABSENT : PG_IP_UDP; /* which then holds no TCP that counts */
    const uint8_t *const all_bytes = batch->bytes;
    const pg_descriptor *descriptor = batch->descriptors;
    pg_tcp_packet *next = packets->list;
    for (uint32_t index = 0, count = batch->count; index < count; index++, descriptor++) {
        if (count - index > PREFETCH_AHEAD)
            __builtin_prefetch(all_bytes + descriptor[PREFETCH_AHEAD].offset + 40);
        const uint8_t *const bytes = all_bytes + descriptor->offset;
        next->index = index;
        next->syn = PG_SYN_NONE;
        const uint32_t added = add_plain(next, bytes, descriptor, passed_protocol);
        next +=
            PG_LIKELY(added != PG_ABSENT) ? added : add_any(packets, next, bytes, descriptor, tunnels, rules);
    }
    packets->count = (uint32_t)(next - packets->list);
}
