/* A conversation is one exchange between two hosts, written as a script from its first packet to its last.
 *
 * To make a tick, every conversation that overlaps it is run from its start, and only the packets that fall
 * inside the tick are built. A script must therefore draw the same random numbers whichever tick is being
 * made. Times here are microseconds from the start of the demo. */
#pragma once

#include "payloads.h"
#include "portglow/packet/decoded.h"
#include "portglow/packet/quic_keys.h"

/* Local networks. No two local machines have the same last byte. */
#define PG_LAN(last) (UINT32_C(0xc0a80a00) + (last))      /* 192.168.10.0/24 */
#define PG_DEVICES(last) (UINT32_C(0x0a001e00) + (last))  /* 10.0.30.0/24 */
#define PG_PHONES(last) (UINT32_C(0x0a002800) + (last))   /* 10.0.40.0/24 */
#define PG_SWITCHES(last) (UINT32_C(0xac106300) + (last)) /* 172.16.99.0/24 */
/* Remote ones, from the ranges for documentation and benchmarks. */
#define PG_HOSTING(last) (UINT32_C(0xc6336400) + (last))   /* 198.51.100.0/24 */
#define PG_CLOUD(offset) (UINT32_C(0xc6120000) + (offset)) /* 198.18.0.0/15 */
#define PG_CAMPUS(last) (UINT32_C(0xc0000200) + (last))    /* 192.0.2.0/24 */
#define PG_INTERNET(last) (UINT32_C(0xcb007100) + (last))  /* 203.0.113.0/24 */
#define PG_ROUTER PG_LAN(1)
#define PG_RESOLVER PG_LAN(2)
#define PG_MONITOR PG_LAN(3)
#define PG_STORAGE PG_LAN(4)
#define PG_WEB_SERVER PG_LAN(5)
#define PG_EXCHANGE PG_LAN(6)
#define PG_MULTICAST UINT32_C(0xe0000000)
#define PG_BROADCAST UINT32_MAX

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
    pg_quic_cipher *cipher;
} pg_demo_tick;

typedef struct pg_conversation {
    pg_demo_tick *tick;
    uint64_t seed;   /* shared by every conversation of this kind */
    uint64_t random; /* this conversation's own */
    uint32_t number; /* among the conversations of its kind */
    int64_t at;
    uint32_t hosts[2], sequences[2]; /* by pg_party, as are the ports */
    uint16_t ports[2];
    uint32_t round_trip;
    uint16_t vlan;
    bool ipv6;          /* a host's address in fd00::/8 or 2001:db8::/32 follows from its IPv4 one */
    pg_payload payload; /* what the next packet carries; sending empties it */
} pg_conversation;

typedef void pg_demo_script(pg_conversation *conv);

/* Ranges include both ends. A `steady` number is the same in every conversation of a kind, for the same
 * `key`. */
uint32_t pg_conversation_random(pg_conversation *conv, uint32_t least, uint32_t most);
uint32_t pg_conversation_steady(const pg_conversation *conv, uint32_t key, uint32_t least, uint32_t most);
uint32_t pg_conversation_skewed(pg_conversation *conv, uint32_t least,
                                uint32_t most); /* mostly small, with a long tail */
bool pg_conversation_chance(pg_conversation *conv, uint32_t percent);
#define PG_CONVERSATION_PICK(conv, table) (table)[pg_conversation_skewed(conv, 0, PG_COUNT(table) - 1)]

bool pg_demo_is_remote(uint32_t host);
uint32_t pg_conversation_workstation(pg_conversation *conv); /* one of the LAN's workstations */
/* The client's port is ephemeral. */
void pg_conversation_set_ends(pg_conversation *conv, uint32_t client, uint32_t server, uint32_t port);
/* Takes up a connection that outlasts its conversations, each of which moves exactly `sent` and `received`
 * bytes. */
void pg_conversation_resume(pg_conversation *conv, uint32_t key, uint32_t sent, uint32_t received);

void pg_conversation_pause(pg_conversation *conv, uint32_t least, uint32_t most);
void pg_conversation_await_reply(pg_conversation *conv); /* waits for the other side's answer */
bool pg_conversation_over(const pg_conversation *conv);  /* past the tick: a long script may as well return */

/* Each sends the payload. pg_conversation_ip fills in the checksum of ICMP, ICMPv6 and SCTP. */
void pg_conversation_ethernet(pg_conversation *conv, pg_party side, uint16_t type);
void pg_conversation_ip(pg_conversation *conv, pg_party side, uint8_t protocol);
void pg_conversation_udp(pg_conversation *conv, pg_party side);
void pg_conversation_tcp(pg_conversation *conv, pg_party side, uint8_t flags);

void pg_conversation_connect(pg_conversation *conv);
void pg_conversation_send(pg_conversation *conv, pg_party side); /* one segment, then the other side's turn */
void pg_conversation_close(pg_conversation *conv);

void pg_conversation_put_mac(pg_conversation *conv, uint32_t host);
void pg_conversation_put_ipv6(pg_conversation *conv, uint32_t host);
