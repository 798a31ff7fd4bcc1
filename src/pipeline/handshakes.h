/* Finds the few TCP conversations whose handshake shows the server at the port that ranks second, and marks
 * their packets so, before anything counts or keeps them. Any thread lists a batch's TCP packets; the lists
 * are then applied in the input's order. */
#pragma once

#include "clock.h"
#include "portglow/packet/rules.h"

/* What a SYN or SYN-ACK tells. */
typedef enum pg_syn {
    PG_SYN_NONE,
    PG_SYN_RANKS_SECOND,  /* its server's port does */
    PG_SYN_MAY_BE_CROSSED /* it agrees with the ports, but both are high, so the other end may call too */
} pg_syn;

typedef struct pg_tcp_packet {
    uint64_t ends;  /* a hash of both addresses and ports, the same either way */
    uint32_t index; /* in its batch */
    uint8_t flags;
    uint8_t syn; /* a pg_syn */
} pg_tcp_packet;

/* Start it zeroed. */
typedef struct pg_tcp_packets {
    pg_tcp_packet *list;
    uint32_t count, room;
    bool any_syn;
    bool for_names;        /* the caller's: how these are judged */
    pg_plain_kinds *kinds; /* of all the batch's packets */
} pg_tcp_packets;

void pg_tcp_packets_list(pg_tcp_packets *packets, const pg_batch *batch, pg_tunnels tunnels,
                         const pg_rules *rules);
void pg_tcp_packets_free(pg_tcp_packets *packets);

/* What one input's handshakes have shown. Any thread. */
typedef struct pg_handshakes pg_handshakes;

enum { PG_MOST_HANDSHAKES = 1 << 19 };

/* One that `keeps_past` knows each conversation by its packets' numbers, so it marks them alike when they are
 * read again, by any pipeline. Any other forgets conversations that have ended, to make room. */
pg_handshakes *pg_handshakes_create(uint32_t room, bool keeps_past);
/* Both accept NULL. */
pg_handshakes *pg_handshakes_retain(pg_handshakes *self);
void pg_handshakes_release(pg_handshakes *self);

/* Sets PG_SERVER_RANKS_SECOND in the descriptors that need it. Every packet before the batch's `first_packet`
 * has been given at some time. Listed packets past the batch's end are left for a later one. */
void pg_handshakes_mark(pg_handshakes *self, const pg_tcp_packets *packets, const pg_batch *batch,
                        const pg_batch_times *times);
/* Whether there was room for every conversation among so many of the first packets. */
bool pg_handshakes_had_room(const pg_handshakes *self, uint64_t packets);
