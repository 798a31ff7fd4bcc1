/* Packets between many hosts, each built from a description that a test can count without decoding. */
#pragma once

#include "portglow/query/hosts.h"

#define CROWD_EPOCH (INT64_C(1700000000) * PG_SECOND)

typedef struct crowd_packet {
    pg_transport transport;  /* UDP, TCP, ICMP, or NONE for ARP */
    uint32_t host[PG_SIDES]; /* the low bytes of the IP and the MAC addresses */
    bool ipv6;
    uint16_t port[PG_SIDES];
    uint16_t vlan; /* 0 is untagged */
    uint8_t flags;
    uint16_t payload; /* bytes, all CROWD_FILLING */
    int64_t time;
} crowd_packet;

enum { CROWD_FILLING = 0x5a };

/* A seeded mix of a few hundred hosts and some dozen ports. */
crowd_packet crowd_random(uint64_t *seed, int64_t time);

pg_address crowd_address(uint32_t host, bool ipv6);
uint32_t crowd_length(const crowd_packet *packet);

/* Builds the frames, with stamps from CROWD_EPOCH. */
pg_batch crowd_batch(const crowd_packet *packets, uint32_t count);
void crowd_free(pg_batch *batch);
