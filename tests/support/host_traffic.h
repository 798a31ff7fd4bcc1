/* Packets between many hosts, each built from a description that a test can count without decoding. */
#pragma once

#include "portglow/packet/address.h"
#include "portglow/packet/batch.h"

#define HOST_TRAFFIC_EPOCH (INT64_C(1700000000) * PG_SECOND)

typedef struct host_packet {
    pg_transport transport;  /* UDP, TCP, ICMP, or NONE for ARP */
    uint32_t host[PG_SIDES]; /* the low bytes of the IP and the MAC addresses */
    bool ipv6;
    uint16_t port[PG_SIDES];
    uint16_t vlan; /* 0 is untagged */
    uint8_t flags;
    uint16_t payload; /* bytes, all HOST_TRAFFIC_FILLING */
    int64_t time;
} host_packet;

enum { HOST_TRAFFIC_FILLING = 0x5a };

/* A seeded mix of a few hundred hosts and some dozen ports. */
host_packet host_packet_random(uint64_t *seed, int64_t time);

pg_address host_traffic_address(uint32_t host, bool ipv6);
uint32_t host_packet_length(const host_packet *packet);

/* Builds the frames, with stamps from HOST_TRAFFIC_EPOCH. */
pg_batch host_traffic_batch(const host_packet *packets, uint32_t count);
void host_traffic_free(pg_batch *batch);
