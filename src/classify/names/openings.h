/* Reads the opening of a conversation, which is a TLS or QUIC hello or an HTTP request, however many packets
 * it takes. Any thread, each with its own worker. */
#pragma once

#include "budget.h"
#include "name_store.h"
#include "quic.h"
#include "watch_table.h"

typedef struct pg_flow_payload {
    pg_name_key flow; /* from the sender, with the transport as its kind */
    uint64_t flow_hash, packet;
    int64_t stamp;
    const uint8_t *bytes;
    uint32_t length;
    uint32_t sequence; /* of its first byte, in TCP */
    bool clipped;
} pg_flow_payload;

typedef struct pg_names_worker {
    pg_budget budget;
    uint64_t skipped, left_unfinished; /* since the caller last zeroed them */
    pg_quic_cipher *cipher;            /* the caller makes it before the first QUIC packet */
    uint8_t plain[PG_QUIC_LONGEST_PACKET];
} pg_names_worker;

/* A TCP stream goes by the sequence number at which it starts, and a QUIC one by its first connection ID. */
typedef struct pg_openings {
    pg_name_store *store;
    pg_lru_table *unfinished;
    pg_watch_table begun;     /* the streams in `unfinished` whose start has been seen */
    pg_watch_table connected; /* TCP streams from their SYN on, since the start may not be first to come */
    _Atomic uint64_t unwatched;
    pg_wanted_flows wanted;
} pg_openings;

void pg_openings_init(pg_openings *openings, pg_name_store *store);
void pg_openings_free(pg_openings *openings);
uint64_t pg_openings_forgotten(pg_openings *openings);

static inline bool pg_names_worker_spend(pg_names_worker *worker, pg_work work, int64_t stamp) {
    const bool paid = pg_budget_spend(&worker->budget, work, stamp);
    worker->skipped += !paid;
    return paid;
}

/* For a flow whose SYN or opening is about to be read. */
static inline void pg_openings_prefetch(const pg_openings *openings, uint64_t flow_hash) {
    __builtin_prefetch(pg_watch_bucket_of(&openings->connected, flow_hash));
    __builtin_prefetch(&openings->connected.marks[flow_hash % PG_WATCH_BUCKETS]);
}

/* For packets that can be recognised by themselves, in any order. The second returns false where the packet
 * needs the keys of an earlier one. */
void pg_openings_start_tcp(pg_openings *openings, pg_names_worker *worker, const pg_flow_payload *payload);
bool pg_openings_start_quic(pg_openings *openings, pg_names_worker *worker, const pg_flow_payload *payload);

/* The rest is for packets that may go on from another. The answers are final once every earlier packet has
 * been through the two above; a packet may be given again. */
static inline bool pg_openings_may_watch(const pg_openings *openings, uint64_t flow_hash) {
    return pg_watch_may_have(&openings->begun, flow_hash) ||
           pg_watch_may_have(&openings->connected, flow_hash);
}
static inline bool pg_openings_watches(const pg_openings *openings, uint64_t flow_hash) {
    uint32_t streams[PG_WATCH_WAYS];
    return pg_watch_find(&openings->begun, flow_hash, streams) ||
           pg_watch_find(&openings->connected, flow_hash, streams);
}
void pg_openings_continue(pg_openings *openings, pg_names_worker *worker, const pg_flow_payload *payload);
