/* A queue of references to header blocks. Each worker extends its own newest entry with no lock, and takes
 * the one lock only to begin another. Stored packets never change, so a range is just more references. */
#include "portglow/query/packet_ring.h"

#include <stdlib.h>

#include "portglow/packet/header_block.h"

enum { DEFAULT_BYTES = 64 << 20, CUT_PACKETS = 256 /* shown to a reader at a time */ };

/* Packets [first, end) of a block. */
typedef struct span {
    pg_header_block *block;
    uint32_t worker, first, end;
    uint64_t number; /* of packets that the worker stored before these */
} span;

typedef struct entry {
    struct entry *next;
    pg_header_block *block;
    bool packed; /* by the ring, which alone appends to it */
    uint32_t worker, first;
    atomic_uint end; /* released in `publish`, acquired in `span_of` */
    uint64_t number;
} entry;

struct pg_packet_ring {
    pg_packet_ring_desc desc;
    pthread_mutex_t lock;
    entry *open[PG_MOST_WORKERS]; /* changed under the lock, and only by the worker itself */
    entry *oldest, *newest;       /* closed ones, in the order in which they closed */
    uint32_t entries;             /* open and closed together */
    uint64_t size;                /* of their blocks */
    int64_t whole_from;           /* no packet of this time or later has been dropped */
};

struct pg_packet_range {
    atomic_uint references;
    pg_tunnels tunnels;
    int64_t start;
    uint32_t count;
    span spans[]; /* by worker, then in order; none is empty */
};

static span span_of(const entry *kept) {
    return (span){kept->block, kept->worker, kept->first,
                  atomic_load_explicit(&kept->end, memory_order_acquire), kept->number};
}

static uint64_t number_after(span packets) {
    return packets.number + (packets.end - packets.first);
}

static void destroy_entry(entry *kept) {
    if (kept)
        pg_header_block_release(kept->block);
    free(kept);
}

pg_packet_ring *pg_packet_ring_create(const pg_packet_ring_desc *desc) {
    pg_packet_ring *ring = pg_alloc(1, sizeof *ring);
    ring->desc = *desc;
    if (!desc->bytes)
        ring->desc.bytes = DEFAULT_BYTES;
    pthread_mutex_init(&ring->lock, NULL);
    return ring;
}

void pg_packet_ring_destroy(pg_packet_ring *ring) {
    if (!ring)
        return;
    for (entry *each = ring->oldest, *next; each; each = next) {
        next = each->next;
        destroy_entry(each);
    }
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        destroy_entry(ring->open[worker]);
    pthread_mutex_destroy(&ring->lock);
    free(ring);
}

static void drop_oldest(pg_packet_ring *ring) {
    entry *old = ring->oldest;
    ring->oldest = old->next;
    ring->entries--;
    ring->size -= old->block->size;
    ring->whole_from = PG_MAX(ring->whole_from, old->block->times[span_of(old).end - 1] + 1);
    destroy_entry(old);
}

/* Closes the worker's entry, and opens an empty one that takes over the caller's reference to `block`. */
static entry *open_entry(pg_packet_ring *ring, uint32_t worker, pg_header_block *block, uint32_t first,
                         bool packed) {
    entry *closed = ring->open[worker], *fresh = pg_alloc(1, sizeof *fresh);
    *fresh = (entry){NULL, block, packed, worker, first, first, closed ? number_after(span_of(closed)) : 0};

    pthread_mutex_lock(&ring->lock);
    if (closed) {
        *(ring->oldest ? &ring->newest->next : &ring->oldest) = closed;
        ring->newest = closed;
    }
    ring->open[worker] = fresh;
    ring->entries++;
    ring->size += block->size;
    while (ring->size > ring->desc.bytes && ring->oldest)
        drop_oldest(ring);
    pthread_mutex_unlock(&ring->lock);
    return fresh;
}

/* Gives the block's next packets their times, and lets readers see them. */
static void publish(entry *open, const int64_t *times, uint32_t count) {
    const uint32_t end = atomic_load_explicit(&open->end, memory_order_relaxed);
    memcpy(open->block->times + end, times, count * sizeof *times);
    atomic_store_explicit(&open->end, end + count, memory_order_release);
}

static void keep_block(pg_packet_ring *ring, uint32_t worker, const pg_batch *batch) {
    const uint32_t first = (uint32_t)(batch->descriptors - batch->block->descriptors);
    entry *open = ring->open[worker];
    if (!open || open->block != batch->block || span_of(open).end != first)
        open = open_entry(ring, worker, pg_header_block_retain(batch->block), first, false);
    publish(open, batch->times, batch->count);
}

static uint32_t fill(const pg_packet_ring *ring, entry *open, const pg_batch *batch, uint32_t first) {
    const uint32_t count = pg_header_block_fill(open->block, batch, first, ring->desc.tunnels);
    publish(open, batch->times + first, count);
    return count;
}

static void pack(pg_packet_ring *ring, uint32_t worker, const pg_batch *batch) {
    const bool whole = ring->desc.keep_payloads;
    entry *open = ring->open[worker];
    uint32_t done = open && open->packed ? fill(ring, open, batch, 0) : 0;
    while (done < batch->count) {
        const pg_descriptor next = batch->descriptors[done];
        pg_header_block *block = pg_header_block_create(
            whole,
            whole ? next.captured : pg_header_bytes(batch->bytes + next.offset, next, ring->desc.tunnels));
        done += fill(ring, open_entry(ring, worker, block, 0, true), batch, done);
    }
}

static bool consume(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)error;
    pg_packet_ring *ring = context;
    if (batch->count == 0)
        return true;
    /* A block whose payloads were read for a search would crowd out many headers. */
    if (batch->block && (batch->headers_only || ring->desc.keep_payloads))
        keep_block(ring, worker, batch);
    else
        pack(ring, worker, batch);
    return true;
}

pg_batch_consumer pg_packet_ring_consumer(pg_packet_ring *ring) {
    return (pg_batch_consumer){.context = ring, .consume = consume};
}

/* The span's first packet at `time` or later. */
static uint32_t first_at(span within, int64_t time) {
    const pg_batch packets = {.times = within.block->times + within.first,
                              .count = within.end - within.first};
    return within.first + pg_batch_first_at(&packets, time);
}

static void skip_to(span *packets, uint32_t first) {
    packets->number += first - packets->first;
    packets->first = first;
}

static void add_span(pg_packet_range *range, span packets, int64_t from, int64_t to,
                     const pg_packet_ring_cursor *cursor) {
    const uint64_t read = cursor ? cursor->packets[packets.worker] : 0;
    if (read >= number_after(packets))
        return;
    if (read > packets.number)
        skip_to(&packets, packets.first + (uint32_t)(read - packets.number));
    skip_to(&packets, first_at(packets, from));
    packets.end = first_at(packets, to);
    if (packets.first == packets.end)
        return;
    pg_header_block_retain(packets.block);
    range->spans[range->count++] = packets;
}

static int by_worker_and_number(const void *one, const void *other) {
    const span *a = one, *b = other;
    return a->worker != b->worker ? (int)a->worker - (int)b->worker
                                  : (a->number > b->number) - (a->number < b->number);
}

int64_t pg_packet_ring_last_time(pg_packet_ring *ring) {
    int64_t last = 0;
    pthread_mutex_lock(&ring->lock);
    for (uint32_t worker = 0; worker <= PG_MOST_WORKERS; worker++) {
        const entry *kept = worker < PG_MOST_WORKERS ? ring->open[worker] : ring->newest;
        const span packets = kept ? span_of(kept) : (span){0};
        if (packets.end > packets.first)
            last = PG_MAX(last, packets.block->times[packets.end - 1]);
    }
    pthread_mutex_unlock(&ring->lock);
    return last;
}

pg_packet_range *pg_packet_ring_range(pg_packet_ring *ring, int64_t from, int64_t to,
                                      pg_packet_ring_cursor *cursor) {
    pthread_mutex_lock(&ring->lock);
    pg_packet_range *range = pg_alloc(1, sizeof *range + ring->entries * sizeof(span));
    atomic_init(&range->references, 1);
    range->tunnels = ring->desc.tunnels;
    range->start = PG_MAX(from, PG_MIN(ring->whole_from, to));
    /* A slow worker's block reaches further back than the others, and would be overweighted there. */
    if (!cursor)
        from = range->start;
    for (const entry *each = ring->oldest; each; each = each->next)
        add_span(range, span_of(each), from, to, cursor);
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        if (ring->open[worker])
            add_span(range, span_of(ring->open[worker]), from, to, cursor);
    pthread_mutex_unlock(&ring->lock);

    qsort(range->spans, range->count, sizeof(span), by_worker_and_number);
    for (const span *each = range->spans; cursor && each < range->spans + range->count; each++)
        cursor->packets[each->worker] = number_after(*each);
    return range;
}

pg_packet_range *pg_packet_range_share(pg_packet_range *range) {
    if (range)
        atomic_fetch_add(&range->references, 1);
    return range;
}

void pg_packet_range_destroy(pg_packet_range *range) {
    if (!range || atomic_fetch_sub(&range->references, 1) > 1)
        return;
    for (uint32_t index = 0; index < range->count; index++)
        pg_header_block_release(range->spans[index].block);
    free(range);
}

int64_t pg_packet_range_start(const pg_packet_range *range) {
    return range->start;
}

/* A block of headers also holds scraps of payload, which no reader may see. */
static bool show(const pg_packet_range *range, pg_header_block *block, uint32_t first, uint32_t end,
                 uint32_t worker, pg_batch_consumer consumer, pg_error *error) {
    pg_descriptor cut[CUT_PACKETS];
    for (; first < end; first += CUT_PACKETS) {
        const pg_batch batch = {.bytes = block->bytes,
                                .descriptors = cut,
                                .stamps = block->stamps + first,
                                .times = block->times + first,
                                .count = PG_MIN(end - first, CUT_PACKETS)};
        for (uint32_t index = 0; index < batch.count; index++) {
            cut[index] = block->descriptors[first + index];
            if (!block->whole)
                cut[index].captured =
                    pg_headers_end(block->bytes + cut[index].offset, cut[index], range->tunnels);
        }
        if (!consumer.consume(consumer.context, worker, &batch, error))
            return false;
    }
    return true;
}

uint32_t pg_packet_range_parts(const pg_packet_range *range) {
    return range->count;
}

bool pg_packet_range_show_part(const pg_packet_range *range, uint32_t part, uint32_t worker,
                               pg_batch_consumer consumer, pg_error *error) {
    const span *packets = &range->spans[part];
    return show(range, packets->block, packets->first, packets->end, worker, consumer, error);
}

/* Where a scan has got to in one worker's packets. */
typedef struct reader {
    span left;
    const span *next;
} reader;

static int64_t next_time(const reader *worker) {
    return worker->left.block->times[worker->left.first];
}

/* Merges the workers: the one that is furthest behind goes on until it passes another. */
bool pg_packet_range_scan(const pg_packet_range *range, pg_batch_consumer consumer, pg_error *error) {
    const span *const end = range->spans + range->count;
    reader workers[PG_MOST_WORKERS];
    uint32_t count = 0;
    for (const span *each = range->spans; each < end; each++)
        if (count == 0 || each->worker != each[-1].worker)
            workers[count++] = (reader){*each, each + 1};
    while (count) {
        reader *worker = workers;
        int64_t until = PG_FOREVER - 1;
        for (reader *other = workers + 1; other < workers + count; other++) {
            until = PG_MIN(until, PG_MAX(next_time(other), next_time(worker)));
            if (next_time(other) < next_time(worker))
                worker = other;
        }
        const uint32_t stop = first_at(worker->left, until + 1);
        if (!show(range, worker->left.block, worker->left.first, stop, 0, consumer, error))
            return false;
        skip_to(&worker->left, stop);
        if (stop < worker->left.end)
            continue;
        if (worker->next < end && worker->next->worker == worker->left.worker)
            worker->left = *worker->next++;
        else
            *worker = workers[--count];
    }
    return !consumer.flush || consumer.flush(consumer.context, 0, error);
}
