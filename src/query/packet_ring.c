/* Each worker fills a chunk of its own with no lock, and takes the one lock only to exchange it for an empty
 * one. Packets never change once stored, so an excerpt is just a hold on some chunks. */
#include "portglow/query/packet_ring.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/packet/decode.h"

enum {
    DEFAULT_BYTES = 64 << 20,
    CHUNK_SIZE = 192 << 10,
    HEADERS_A_CHUNK = 2304, /* these leave room for the usual TCP header, and for frames of some 250 bytes */
    FRAMES_A_CHUNK = 704,
    DESCRIPTOR_SIZE = sizeof(pg_descriptor) + 2 * sizeof(int64_t),
    PREFETCH_AHEAD = 512,
    ICMP_HEADER_REST = 7, /* the decoder reads only the type, and nothing of ARP */
    ARP_SIZE = 28
};

typedef struct chunk {
    struct chunk *next;
    atomic_uint holds; /* the buffer's, and one for each excerpt */
    atomic_uint count; /* released by the worker after it stores packets, acquired in `hold` */
    uint32_t worker, used, room;
    uint64_t base; /* packets that the worker stored before these */
    size_t size;
    int64_t *stamps, *times;
    uint8_t *bytes;
    pg_descriptor descriptors[];
} chunk;

struct pg_packet_ring {
    pg_packet_ring_desc desc;
    uint32_t chunk_packets;
    pthread_mutex_t lock;
    chunk *open[PG_MOST_WORKERS]; /* changed under the lock, and only by the worker itself */
    chunk *oldest, *newest;       /* full ones, in the order in which they filled */
    uint64_t size;                /* of open and full ones together */
    int64_t whole_from;           /* no packet of this time or later has been dropped */
};

typedef struct piece {
    chunk *chunk;
    uint32_t first, end;
} piece;

struct pg_packet_range {
    atomic_uint holds;
    int64_t start;
    uint32_t count;
    piece pieces[]; /* by worker, then in order; none is empty */
};

static void release(chunk *held) {
    if (held && atomic_fetch_sub(&held->holds, 1) == 1)
        free(held);
}

pg_packet_ring *pg_packet_ring_create(const pg_packet_ring_desc *desc) {
    pg_packet_ring *recent = pg_alloc(1, sizeof *recent);
    recent->desc = *desc;
    if (!desc->bytes)
        recent->desc.bytes = DEFAULT_BYTES;
    recent->chunk_packets = desc->keep_payloads ? FRAMES_A_CHUNK : HEADERS_A_CHUNK;
    pthread_mutex_init(&recent->lock, NULL);
    return recent;
}

void pg_packet_ring_destroy(pg_packet_ring *recent) {
    if (!recent)
        return;
    for (chunk *each = recent->oldest, *next; each; each = next) {
        next = each->next;
        release(each);
    }
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        release(recent->open[worker]);
    pthread_mutex_destroy(&recent->lock);
    free(recent);
}

/* Drops the oldest chunks until `size` more bytes fit. Returns one of that size to use again, or NULL. */
static chunk *make_room(pg_packet_ring *recent, size_t size) {
    chunk *spare = NULL;
    for (recent->size += size; recent->size > recent->desc.bytes && recent->oldest;) {
        chunk *old = recent->oldest;
        recent->oldest = old->next;
        recent->size -= old->size;
        recent->whole_from = PG_MAX(recent->whole_from, old->times[atomic_load(&old->count) - 1] + 1);
        if (!spare && old->size == size && atomic_load(&old->holds) == 1)
            spare = old;
        else
            release(old);
    }
    return spare;
}

/* Gives the worker an empty chunk with room for a packet of `needed` bytes. */
static chunk *exchange(pg_packet_ring *recent, uint32_t worker, uint32_t needed) {
    const uint32_t packets = recent->chunk_packets;
    const size_t head = sizeof(chunk) + (size_t)packets * DESCRIPTOR_SIZE;
    const size_t size = PG_MAX((size_t)CHUNK_SIZE, head + needed);

    pthread_mutex_lock(&recent->lock);
    chunk *full = recent->open[worker];
    const uint64_t base = full ? full->base + atomic_load(&full->count) : 0;
    if (full) {
        *(recent->oldest ? &recent->newest->next : &recent->oldest) = full;
        recent->newest = full;
    }
    chunk *fresh = make_room(recent, size);
    if (!fresh)
        fresh = pg_realloc(NULL, size, 1);
    *fresh =
        (chunk){.holds = 1, .worker = worker, .room = (uint32_t)(size - head), .base = base, .size = size};
    fresh->stamps = (int64_t *)(fresh->descriptors + packets);
    fresh->times = fresh->stamps + packets;
    fresh->bytes = (uint8_t *)(fresh->times + packets);
    recent->open[worker] = fresh;
    pthread_mutex_unlock(&recent->lock);
    return fresh;
}

/* Cut here, a packet still decodes to the same addresses, ports and flags. */
static __attribute__((noinline)) uint32_t end_of_headers(const uint8_t *bytes, pg_descriptor descriptor,
                                                         pg_tunnels tunnels) {
    const pg_decoded packet = pg_decode(bytes, descriptor, tunnels);
    if (packet.payload_length)
        return packet.payload;
    const bool icmp = packet.transport == PG_TRANSPORT_ICMP || packet.transport == PG_TRANSPORT_ICMPV6;
    const uint32_t unread = packet.network == PG_NETWORK_ARP     ? ARP_SIZE
                            : icmp && packet.detail != PG_ABSENT ? ICMP_HEADER_REST
                                                                 : 0;
    return PG_MIN(PG_MAX(packet.payload, packet.reach + unread), descriptor.captured);
}

/* The same, with the usual packet's path kept apart so that only the one field is worked out. Left to
 * itself the compiler does not inline it. */
PG_SHARED uint32_t kept_of(const uint8_t *bytes, const pg_descriptor *descriptor,
                           const pg_packet_ring_desc *desc) {
    if (desc->keep_payloads)
        return descriptor->captured;
    pg_walk walk = pg_walk_start(bytes, *descriptor, desc->tunnels);
    if (PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && pg_decode_usual(&walk)))
        return walk.packet.payload;
    return end_of_headers(bytes, *descriptor, desc->tunnels);
}

/* Stores packets from `first` on while they fit, and returns how many did. */
static uint32_t fill(const pg_packet_ring *recent, chunk *open, const pg_batch *batch, uint32_t first) {
    const pg_packet_ring_desc desc = recent->desc;
    const uint32_t before = atomic_load_explicit(&open->count, memory_order_relaxed), room = open->room;
    const uint32_t most = PG_MIN(batch->count - first, recent->chunk_packets - before);
    const pg_descriptor *const from = batch->descriptors + first;
    const uint8_t *const source = batch->bytes;
    pg_descriptor *const descriptors = open->descriptors + before;
    uint8_t *const bytes = open->bytes;
    uint32_t used = open->used, count = 0;
    for (; count < most; count++) {
        const uint8_t *packet = source + from[count].offset;
        const uint32_t kept = kept_of(packet, &from[count], &desc);
        if (used + kept > room)
            break;
        /* A chunk that comes round again has long left the cache. */
        __builtin_prefetch(bytes + PG_MIN(used + PREFETCH_AHEAD, room), 1);
        __builtin_prefetch(&descriptors[PG_MIN(count + PREFETCH_AHEAD / sizeof *descriptors, most)], 1);
        descriptors[count] = from[count];
        descriptors[count].offset = used;
        descriptors[count].captured = kept;
        memcpy(bytes + used, packet, kept);
        used += kept;
    }
    memcpy(open->stamps + before, batch->stamps + first, count * sizeof(int64_t));
    memcpy(open->times + before, batch->times + first, count * sizeof(int64_t));
    open->used = used;
    atomic_store_explicit(&open->count, before + count, memory_order_release);
    return count;
}

static bool see(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)error;
    pg_packet_ring *recent = context;
    chunk *open = recent->open[worker];
    for (uint32_t at = 0; at < batch->count;) {
        at += open ? fill(recent, open, batch, at) : 0;
        if (at < batch->count) {
            const pg_descriptor *descriptor = &batch->descriptors[at];
            open = exchange(recent, worker,
                            kept_of(batch->bytes + descriptor->offset, descriptor, &recent->desc));
        }
    }
    return true;
}

pg_batch_consumer pg_packet_ring_consumer(pg_packet_ring *recent) {
    return (pg_batch_consumer){.context = recent, .consume = see};
}

/* The first packet of the piece at `time` or later. */
static uint32_t first_at(piece within, int64_t time) {
    while (within.first < within.end) {
        const uint32_t middle = within.first + (within.end - within.first) / 2;
        if (within.chunk->times[middle] < time)
            within.first = middle + 1;
        else
            within.end = middle;
    }
    return within.first;
}

static void hold(pg_packet_range *excerpt, chunk *each, int64_t from, int64_t to,
                 const pg_packet_ring_cursor *cursor) {
    piece part = {each, 0, atomic_load_explicit(&each->count, memory_order_acquire)};
    if (cursor && cursor->packets[each->worker] > each->base)
        part.first = (uint32_t)PG_MIN(cursor->packets[each->worker] - each->base, part.end);
    if (part.first < part.end && each->times[part.first] < from)
        part.first = first_at(part, from);
    if (part.first < part.end && each->times[part.end - 1] >= to)
        part.end = first_at(part, to);
    if (part.first == part.end)
        return;
    atomic_fetch_add(&each->holds, 1);
    excerpt->pieces[excerpt->count++] = part;
}

static int by_worker_and_order(const void *one, const void *other) {
    const chunk *a = ((const piece *)one)->chunk, *b = ((const piece *)other)->chunk;
    return a->worker != b->worker ? (int)a->worker - (int)b->worker
                                  : (a->base > b->base) - (a->base < b->base);
}

pg_packet_range *pg_packet_ring_excerpt(pg_packet_ring *recent, int64_t from, int64_t to,
                                        pg_packet_ring_cursor *cursor) {
    const size_t most = recent->desc.bytes / CHUNK_SIZE + PG_MOST_WORKERS;
    pg_packet_range *excerpt = pg_alloc(1, sizeof *excerpt + most * sizeof(piece));
    atomic_init(&excerpt->holds, 1);

    pthread_mutex_lock(&recent->lock);
    excerpt->start = PG_MAX(from, PG_MIN(recent->whole_from, to));
    /* A slow worker's chunk reaches further back than the others, and would be overweighted there. */
    if (!cursor)
        from = excerpt->start;
    for (chunk *each = recent->oldest; each; each = each->next)
        hold(excerpt, each, from, to, cursor);
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        if (recent->open[worker])
            hold(excerpt, recent->open[worker], from, to, cursor);
    pthread_mutex_unlock(&recent->lock);

    qsort(excerpt->pieces, excerpt->count, sizeof(piece), by_worker_and_order);
    for (const piece *part = excerpt->pieces; cursor && part < excerpt->pieces + excerpt->count; part++)
        cursor->packets[part->chunk->worker] = part->chunk->base + part->end;
    return excerpt;
}

pg_packet_range *pg_packet_range_share(pg_packet_range *excerpt) {
    if (excerpt)
        atomic_fetch_add(&excerpt->holds, 1);
    return excerpt;
}

void pg_packet_range_destroy(pg_packet_range *excerpt) {
    if (!excerpt || atomic_fetch_sub(&excerpt->holds, 1) > 1)
        return;
    for (uint32_t at = 0; at < excerpt->count; at++)
        release(excerpt->pieces[at].chunk);
    free(excerpt);
}

int64_t pg_packet_range_start(const pg_packet_range *excerpt) {
    return excerpt->start;
}

/* Where a scan has got to in one worker. */
typedef struct reader {
    piece left;
    const piece *next;
} reader;

static int64_t next_time(const reader *worker) {
    return worker->left.chunk->times[worker->left.first];
}

/* Merges the workers: the one that is furthest behind goes on until it passes another. */
bool pg_packet_range_scan(const pg_packet_range *excerpt, pg_batch_consumer consumer, pg_error *error) {
    const piece *const end = excerpt->pieces + excerpt->count;
    reader workers[PG_MOST_WORKERS];
    uint32_t count = 0;
    for (const piece *part = excerpt->pieces; part < end; part++)
        if (count == 0 || part->chunk->worker != part[-1].chunk->worker)
            workers[count++] = (reader){*part, part + 1};
    while (count) {
        reader *worker = workers;
        int64_t until = PG_FOREVER - 1;
        for (reader *other = workers + 1; other < workers + count; other++) {
            until = PG_MIN(until, PG_MAX(next_time(other), next_time(worker)));
            if (next_time(other) < next_time(worker))
                worker = other;
        }
        const chunk *source = worker->left.chunk;
        const uint32_t stop = first_at(worker->left, until + 1);
        const pg_batch whole = {.bytes = source->bytes,
                                .descriptors = source->descriptors,
                                .stamps = source->stamps,
                                .times = source->times,
                                .count = stop};
        const pg_batch run = pg_batch_part(&whole, worker->left.first, stop - worker->left.first);
        if (!consumer.consume(consumer.context, 0, &run, error))
            return false;
        worker->left.first = stop;
        if (stop < worker->left.end)
            continue;
        if (worker->next < end && worker->next->chunk->worker == source->worker)
            worker->left = *worker->next++;
        else
            *worker = workers[--count];
    }
    return !consumer.flush || consumer.flush(consumer.context, 0, error);
}
