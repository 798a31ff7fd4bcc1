/* A talk is one exchange between two hosts, written as a script from its first packet to its last.
 *
 * To make a tick, every talk that overlaps it is run from its start, and only the packets that fall inside
 * the tick are built. A script must therefore draw the same random numbers whichever tick is being made.
 * Times here are microseconds from the start of the demo. */
#pragma once

#include "payloads.h"
#include "portglow/packet/decoded.h"

#define PG_LAB(last) (UINT32_C(0xc6336400) + (last))      /* 198.51.100.0/24 */
#define PG_CAMPUS(last) (UINT32_C(0xc0000200) + (last))   /* 192.0.2.0/24 */
#define PG_INTERNET(last) (UINT32_C(0xcb007100) + (last)) /* 203.0.113.0/24 */
#define PG_ROUTER PG_LAB(1)
#define PG_RESOLVER PG_LAB(2)
#define PG_MONITOR PG_LAB(3)
#define PG_STORAGE PG_LAB(4)
#define PG_WEB_SERVER PG_LAB(5)
#define PG_EXCHANGE PG_LAB(6)
#define PG_EVERYONE UINT32_MAX

#define PG_DEMO_EPOCH INT64_C(1717405200) /* Monday 3 June 2024, 09:00 UTC */

typedef enum pg_party { PG_CLIENT, PG_SERVER } pg_party;

typedef struct pg_demo_frame {
    int64_t at;
    uint32_t offset, length;
} pg_demo_frame;

/* One tick's frames, in the order in which they were built. */
typedef struct pg_demo_tick {
    int64_t start, end;
    uint8_t *bytes;
    pg_demo_frame *frames;
    uint32_t size, byte_room, count, frame_room;
} pg_demo_tick;

typedef struct pg_conversation {
    pg_demo_tick *tick;
    uint64_t seed;   /* shared by every talk of this kind */
    uint64_t random; /* this talk's own */
    uint32_t number; /* among the talks of its kind */
    int64_t at;
    uint32_t hosts[2], sequences[2]; /* by pg_party, as are the ports */
    uint16_t ports[2];
    uint32_t round_trip;
    uint16_t vlan;
    bool ipv6;       /* each host has an address in 2001:db8::/32 that follows from its IPv4 one */
    pg_payload body; /* what the next packet carries; sending empties it */
} pg_conversation;

typedef void pg_script(pg_conversation *talk);

/* Ranges include both ends. A `steady` number is the same in every talk of a kind, for the same `key`. */
uint32_t pg_conversation_roll(pg_conversation *talk, uint32_t least, uint32_t most);
uint32_t pg_conversation_steady(const pg_conversation *talk, uint32_t key, uint32_t least, uint32_t most);
uint32_t pg_conversation_skewed(pg_conversation *talk, uint32_t least,
                                uint32_t most); /* mostly small, with a long tail */
bool pg_conversation_chance(pg_conversation *talk, uint32_t percent);
#define PG_CONVERSATION_PICK(talk, table) (table)[pg_conversation_skewed(talk, 0, PG_COUNT(table) - 1)]

uint32_t pg_conversation_desk(pg_conversation *talk); /* one of the lab's workstations */
/* The client's port is ephemeral. */
void pg_conversation_meet(pg_conversation *talk, uint32_t client, uint32_t server, uint32_t port);
/* Takes up a connection that outlasts its talks, each of which moves exactly `sent` and `received` bytes. */
void pg_conversation_resume(pg_conversation *talk, uint32_t key, uint32_t sent, uint32_t received);

void pg_conversation_pause(pg_conversation *talk, uint32_t least, uint32_t most);
void pg_conversation_turn(pg_conversation *talk);       /* waits for the other side's answer */
bool pg_conversation_over(const pg_conversation *talk); /* past the tick: a long script may as well return */

/* Each sends the body. pg_conversation_ip fills in the checksum of ICMP, ICMPv6 and SCTP. */
void pg_conversation_ethernet(pg_conversation *talk, pg_party side, uint16_t type);
void pg_conversation_ip(pg_conversation *talk, pg_party side, uint8_t protocol);
void pg_conversation_udp(pg_conversation *talk, pg_party side);
void pg_conversation_tcp(pg_conversation *talk, pg_party side, uint8_t flags);

void pg_conversation_connect(pg_conversation *talk);
void pg_conversation_say(pg_conversation *talk, pg_party side); /* one segment, then the other side's turn */
void pg_conversation_hang_up(pg_conversation *talk);

void pg_conversation_put_mac(pg_conversation *talk, uint32_t host);
void pg_conversation_put_ipv6(pg_conversation *talk, uint32_t host);
