#include "host_traffic.h"

#include <stdlib.h>
#include <string.h>

static uint32_t below(uint64_t *seed, uint32_t limit) {
    return (uint32_t)(pg_random(seed) % limit);
}

host_packet host_packet_random(uint64_t *seed, int64_t time) {
    static const pg_transport transports[] = {PG_TRANSPORT_UDP,  PG_TRANSPORT_UDP, PG_TRANSPORT_UDP,
                                              PG_TRANSPORT_TCP,  PG_TRANSPORT_TCP, PG_TRANSPORT_TCP,
                                              PG_TRANSPORT_ICMP, PG_TRANSPORT_NONE};
    host_packet packet = {.transport = transports[below(seed, PG_COUNT(transports))], .time = time};
    packet.ipv6 = packet.transport <= PG_TRANSPORT_TCP && below(seed, 4) == 0;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        packet.host[side] = 1 + below(seed, 1 + below(seed, 300));
        packet.port[side] = (uint16_t)(50 + below(seed, 1 + below(seed, 40)));
    }
    packet.vlan = below(seed, 5) ? 0 : 7;
    packet.flags = (uint8_t)below(seed, 32);
    packet.payload = (uint16_t)below(seed, 1 + below(seed, 600));
    return packet;
}

static uint8_t *put(uint8_t *at, uint64_t value, uint32_t size) {
    while (size--)
        *at++ = (uint8_t)(value >> 8 * size);
    return at;
}

pg_address host_traffic_address(uint32_t host, bool ipv6) {
    pg_address address = {.version = ipv6 ? 6 : 4};
    if (ipv6)
        put(address.bytes, 0x20010db8, 4);
    put(address.bytes + (ipv6 ? 12 : 0), ipv6 ? host : 0x0a000000 + host, 4);
    return address;
}

static uint32_t transport_length(const host_packet *packet) {
    return (packet->transport == PG_TRANSPORT_TCP ? 20 : 8) + packet->payload;
}

uint32_t host_packet_length(const host_packet *packet) {
    return (packet->vlan ? 18 : 14) + (packet->transport == PG_TRANSPORT_NONE
                                           ? 28
                                           : (packet->ipv6 ? 40 : 20) + transport_length(packet));
}

static uint8_t *put_ip(uint8_t *at, const host_packet *packet) {
    const uint32_t protocol = packet->transport == PG_TRANSPORT_UDP   ? 17
                              : packet->transport == PG_TRANSPORT_TCP ? 6
                                                                      : 1;
    if (packet->ipv6)
        at = put(put(put(put(at, 0x86dd60000000, 6), transport_length(packet), 2), protocol, 1), 64, 1);
    else
        at =
            put(put(put(put(at, 0x08004500, 4), 20 + transport_length(packet), 2), 64, 5), protocol << 16, 3);
    for (pg_side side = 0; side < PG_SIDES; side++) {
        const pg_address address = host_traffic_address(packet->host[side], packet->ipv6);
        at = mempcpy(at, address.bytes, packet->ipv6 ? 16 : 4);
    }
    return at;
}

static void put_frame(uint8_t *at, const host_packet *packet) {
    at = put(put(at, 0x0200, 2), packet->host[PG_SIDE_DST], 4);
    at = put(put(at, 0x0200, 2), packet->host[PG_SIDE_SRC], 4);
    if (packet->vlan)
        at = put(at, 0x81000000 | packet->vlan, 4);
    if (packet->transport == PG_TRANSPORT_NONE) {
        at = put(put(at, 0x0806, 2), 0x0001080006040001, 8);
        for (pg_side side = 0; side < PG_SIDES; side++)
            at = put(at + 6, 0x0a000000 + packet->host[side], 4);
        return;
    }
    at = put_ip(at, packet);
    const uint32_t ports = (uint32_t)packet->port[PG_SIDE_SRC] << 16 | packet->port[PG_SIDE_DST];
    if (packet->transport == PG_TRANSPORT_UDP)
        at = put(put(at, ports, 4), transport_length(packet), 2) + 2;
    else if (packet->transport == PG_TRANSPORT_TCP)
        at = put(put(at, ports, 4) + 8, 0x5000 | packet->flags, 2) + 6;
    else
        at = put(at, 8, 1) + 7;
    memset(at, HOST_TRAFFIC_FILLING, packet->payload);
}

pg_batch host_traffic_batch(const host_packet *packets, uint32_t count) {
    pg_descriptor *descriptors = pg_alloc(count, sizeof *descriptors);
    int64_t *stamps = pg_alloc(count, sizeof *stamps), *times = pg_alloc(count, sizeof *times);
    uint32_t size = 0;
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t length = host_packet_length(&packets[at]);
        descriptors[at] = (pg_descriptor){size, length, length, PG_LINK_ETHERNET, 0};
        times[at] = packets[at].time;
        stamps[at] = HOST_TRAFFIC_EPOCH + packets[at].time;
        size += length;
    }
    uint8_t *bytes = pg_alloc(size, 1);
    for (uint32_t at = 0; at < count; at++)
        put_frame(bytes + descriptors[at].offset, &packets[at]);
    return (pg_batch){bytes, descriptors, stamps, times, count};
}

void host_traffic_free(pg_batch *batch) {
    free((void *)batch->bytes);
    free((void *)batch->descriptors);
    free((void *)batch->stamps);
    free((void *)batch->times);
}
