/* A queue of packets, oldest first, that is also a hash table by their stamps and headers. */
#include "portglow/query/matched_packets.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <zlib.h>

#include "portglow/packet/header_block.h"

enum { MOST_BYTES = 16 << 20, CHAINS = 1 << 16 };

typedef struct packet {
    STAILQ_ENTRY(packet) in_queue;
    LIST_ENTRY(packet) in_chain;
    int64_t stamp;
    uint32_t length, captured, headers;
    uint8_t bytes[];
} packet;

typedef LIST_HEAD(chain, packet) chain;

struct pg_matched_packets {
    pg_tunnels tunnels;
    pthread_mutex_t lock; /* guards the rest */
    uint64_t size;
    STAILQ_HEAD(, packet) queue;
    chain chains[CHAINS];
};

pg_matched_packets *pg_matched_packets_create(pg_tunnels tunnels) {
    pg_matched_packets *matched = pg_alloc(1, sizeof *matched);
    matched->tunnels = tunnels;
    pthread_mutex_init(&matched->lock, NULL);
    STAILQ_INIT(&matched->queue);
    return matched;
}

static void drop_oldest(pg_matched_packets *matched) {
    packet *old = STAILQ_FIRST(&matched->queue);
    STAILQ_REMOVE_HEAD(&matched->queue, in_queue);
    LIST_REMOVE(old, in_chain);
    matched->size -= sizeof *old + old->captured;
    free(old);
}

void pg_matched_packets_destroy(pg_matched_packets *matched) {
    if (!matched)
        return;
    while (matched->size)
        drop_oldest(matched);
    pthread_mutex_destroy(&matched->lock);
    free(matched);
}

static chain *chain_of(pg_matched_packets *matched, const uint8_t *headers, uint32_t size, int64_t stamp) {
    uint64_t seed = (uint64_t)stamp + crc32(0, headers, size);
    return &matched->chains[pg_random(&seed) % CHAINS];
}

static bool consume(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    pg_matched_packets *matched = context;
    pthread_mutex_lock(&matched->lock);
    for (uint32_t at = 0; at < batch->count; at++) {
        const pg_descriptor descriptor = batch->descriptors[at];
        const uint8_t *bytes = batch->bytes + descriptor.offset;
        packet *kept = pg_realloc(NULL, 1, sizeof *kept + descriptor.captured);
        *kept = (packet){.stamp = batch->stamps[at],
                         .length = descriptor.length,
                         .captured = descriptor.captured,
                         .headers = pg_headers_end(bytes, descriptor, matched->tunnels)};
        memcpy(kept->bytes, bytes, kept->captured);
        chain *its = chain_of(matched, bytes, kept->headers, kept->stamp);
        LIST_INSERT_HEAD(its, kept, in_chain);
        STAILQ_INSERT_TAIL(&matched->queue, kept, in_queue);
        matched->size += sizeof *kept + kept->captured;
        while (matched->size > MOST_BYTES)
            drop_oldest(matched);
    }
    pthread_mutex_unlock(&matched->lock);
    return true;
}

pg_batch_consumer pg_matched_packets_consumer(pg_matched_packets *matched) {
    return (pg_batch_consumer){.context = matched, .consume = consume};
}

uint8_t *pg_matched_packets_find(pg_matched_packets *matched, const uint8_t *headers,
                                 pg_descriptor *descriptor, int64_t stamp) {
    pthread_mutex_lock(&matched->lock);
    const packet *kept = LIST_FIRST(chain_of(matched, headers, descriptor->captured, stamp));
    while (kept &&
           (kept->stamp != stamp || kept->length != descriptor->length ||
            kept->headers != descriptor->captured || memcmp(kept->bytes, headers, kept->headers) != 0))
        kept = LIST_NEXT(kept, in_chain);
    uint8_t *whole = kept ? pg_copy(kept->bytes, descriptor->captured = kept->captured) : NULL;
    pthread_mutex_unlock(&matched->lock);
    return whole;
}
