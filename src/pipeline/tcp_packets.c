/* The part of handshakes.h that runs on every thread at once. */
#include "handshakes.h"
#include "portglow/packet/decode.h"

enum { FTP_DATA_PORT = 20, PREFETCH_AHEAD = 8 };

static inline uint64_t mix(uint64_t one, uint64_t other) {
    const __uint128_t product =
        (__uint128_t)(one ^ UINT64_C(0x9e3779b97f4a7c15)) * (other ^ UINT64_C(0xd6e8feb86659fd93));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_end(const uint8_t *bytes, const pg_decoded *packet, pg_side side) {
    pg_address address;
    uint64_t words[2];
    pg_address_read(&address, bytes, packet, side);
    memcpy(words, address.bytes, sizeof words);
    return packet->network == PG_NETWORK_IPV4 ? mix(words[0], packet->port[side])
                                              : mix(mix(words[0], words[1]), packet->port[side]);
}

static void describe_syn(pg_tcp_packet *syn, const pg_rules *rules, uint32_t src, uint32_t dst) {
    /* In active FTP the server makes the call. */
    const bool from_server = src == FTP_DATA_PORT || (dst != FTP_DATA_PORT && syn->flags & PG_TCP_ACK);
    const bool src_first =
        pg_port_order(rules, PG_TRANSPORT_TCP, src) < pg_port_order(rules, PG_TRANSPORT_TCP, dst);
    syn->ranks_second = from_server != src_first;
    syn->high_ports = PG_MIN(src, dst) >= PG_SYSTEM_PORTS;
}

static inline __attribute__((always_inline)) void add(pg_tcp_packets *packets, uint32_t index,
                                                      const uint8_t *bytes, const pg_decoded *packet,
                                                      const pg_rules *rules) {
    const uint32_t src = packet->port[PG_SIDE_SRC], dst = packet->port[PG_SIDE_DST];
    if (packet->transport != PG_TRANSPORT_TCP || !packet->has_ports || src == dst)
        return;
    pg_tcp_packet *added = &packets->list[packets->count++];
    *added =
        (pg_tcp_packet){.ends = hash_end(bytes, packet, PG_SIDE_SRC) + hash_end(bytes, packet, PG_SIDE_DST),
                        .index = index,
                        .flags = packet->detail == PG_ABSENT ? 0 : (uint8_t)packet->detail};
    if (PG_LIKELY(!(added->flags & PG_TCP_SYN)))
        return;
    describe_syn(added, rules, src, dst);
    packets->any_of_note |= added->ranks_second || added->high_ports;
}

void pg_tcp_packets_list(pg_tcp_packets *packets, const pg_batch *batch, pg_tunnels tunnels,
                         const pg_rules *rules) {
    if (batch->count > packets->room)
        packets->list = pg_realloc(packets->list, packets->room = batch->count, sizeof *packets->list);
    pg_tcp_packets found = {.list = packets->list, .room = packets->room};
    const pg_descriptor *const descriptors = batch->descriptors;
    for (uint32_t index = 0, count = batch->count; index < count; index++) {
        __builtin_prefetch(batch->bytes + descriptors[PG_MIN(index + PREFETCH_AHEAD, count - 1)].offset + 40);
        const pg_descriptor descriptor = descriptors[index];
        const uint8_t *const bytes = batch->bytes + descriptor.offset;
        pg_walk walk = pg_walk_start(bytes, descriptor, tunnels);
        if (PG_LIKELY(descriptor.link == PG_LINK_ETHERNET && pg_decode_usual(&walk))) {
            add(&found, index, bytes, &walk.packet, rules);
        } else {
            const pg_decoded packet = pg_decode_any(bytes, descriptor, tunnels);
            add(&found, index, bytes, &packet, rules);
        }
    }
    *packets = found;
}
