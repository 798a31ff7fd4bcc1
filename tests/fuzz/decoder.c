/* The input is a link type (two bytes), flags, the number of bytes that were clipped off, then the packet. */

#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/counters/counters.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/plain_headers.h"
#include "portglow/packet/rules.h"
#include "src/packet/unwrap.h"

enum { PREFIX = 4, INNER = 1, BIG_ENDIAN_HOST = 2, LENGTH_BELOW_CAPTURED = 4 };

typedef struct keys {
    uint32_t list[PG_MOST_PACKET_KEYS], count;
} keys;

static pg_decoded decode(const uint8_t *bytes, pg_descriptor descriptor, pg_tunnels tunnels) {
    pg_decoded packet = pg_decode(bytes, descriptor, tunnels);
    static pg_rules rules;
    if (!rules.cells.counted) {
        pg_rules_init(&rules, true);
        rules.length_by_direction = true;
        pg_address_cells_init(&rules.cells, &rules.local);
    }
    pg_rules_apply(&rules, bytes, descriptor, &packet);
    return packet;
}

static void add_key(keys *found, uint32_t key) {
    assert(key < PG_KEYS && found->count < PG_MOST_PACKET_KEYS);
    for (uint32_t at = 0; at < found->count; at++)
        assert(found->list[at] != key);
    found->list[found->count++] = key;
}

static keys keys_of(const pg_decoded *packet, uint32_t length) {
    keys found = {0};
#define ADD(key) add_key(&found, key)
    PG_FOR_EACH_KEY(packet, length, ADD);
#undef ADD
    return found;
}

static bool within(uint32_t offset, uint32_t size, pg_descriptor descriptor) {
    return offset == PG_ABSENT || (uint64_t)offset + size <= descriptor.captured;
}

static void check_fields(const pg_decoded *packet, pg_descriptor descriptor) {
    const bool ipv6 = packet->network == PG_NETWORK_IPV6, ip = ipv6 || packet->network == PG_NETWORK_IPV4;
    const bool udp = packet->transport == PG_TRANSPORT_UDP;
    assert(packet->network < PG_NETWORKS && packet->transport < PG_TRANSPORTS &&
           packet->dst_type < PG_DST_TYPES);
    assert(packet->reason < PG_REASONS && packet->signatures >> PG_SIGNATURES == 0);
    assert(ip == (packet->transport != PG_TRANSPORT_NONE));
    assert(!packet->has_ports ||
           ((uint32_t)packet->transport < PG_PORT_TRANSPORTS && packet->port[PG_SIDE_SRC] < PG_PORTS &&
            packet->port[PG_SIDE_DST] < PG_PORTS));
    assert(packet->detail == PG_ABSENT || packet->detail < (udp ? 65536U : 256U));
    assert(packet->vlan == PG_ABSENT || packet->vlan < 4096);
    assert(!packet->signatures || (udp && packet->payload_length));
    assert(within(packet->mac[PG_SIDE_SRC], 6, descriptor) &&
           within(packet->mac[PG_SIDE_DST], 6, descriptor));
    assert(packet->addresses == PG_ABSENT || (ip && within(packet->addresses, ipv6 ? 32 : 8, descriptor)));
    assert(!packet->payload_length || (packet->has_ports && packet->transport != PG_TRANSPORT_SCTP &&
                                       within(packet->payload, packet->payload_length, descriptor)));
    assert(packet->reach <= descriptor.captured);
}

/* What a filter is given must lie within the packet, or be all of a copy. */
static void check_unwrapped(const uint8_t *bytes, pg_descriptor descriptor) {
    pg_unwrapped inside = {0};
    pg_unwrap(bytes, descriptor, &inside);
    assert(inside.copy
               ? inside.bytes == inside.copy && inside.captured == inside.copy_room
               : inside.bytes >= bytes && inside.bytes + inside.captured == bytes + descriptor.captured);
    assert(pg_decode_knows_link(inside.link) && !pg_link_wraps(inside.link));
    free(inside.copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < PREFIX)
        return 0;
    const uint32_t captured = (uint32_t)size - PREFIX, flags = data[2];
    const pg_descriptor descriptor = {.captured = captured,
                                      .length = flags & LENGTH_BELOW_CAPTURED ? data[3] : captured + data[3],
                                      .link = (uint16_t)(data[0] << 8 | data[1]),
                                      .flags = flags & BIG_ENDIAN_HOST ? PG_BIG_ENDIAN : 0};
    const pg_tunnels tunnels = flags & INNER ? PG_TUNNELS_INNER : PG_TUNNELS_OUTER;
    const pg_decoded packet = decode(data + PREFIX, descriptor, tunnels);
    const uint32_t plain_reach = pg_plain_reach(data + PREFIX, descriptor, tunnels);
    assert(!plain_reach || (packet.reach <= plain_reach && plain_reach <= PG_MIN(captured, PG_PLAIN_REACH)));
    check_fields(&packet, descriptor);
    if (pg_link_wraps(descriptor.link))
        check_unwrapped(data + PREFIX, descriptor);

    /* Only the head crosses the bus to a GPU. Here a read past it is one past an allocation. */
    uint8_t *head = pg_copy(data + PREFIX, packet.reach);
    const pg_decoded again = decode(head, descriptor, tunnels);
    free(head);
    const keys first = keys_of(&packet, descriptor.length), second = keys_of(&again, descriptor.length);
    assert(!memcmp(&first, &second, sizeof first));
    assert(again.reach == packet.reach && again.payload_length == packet.payload_length);
    return 0;
}
