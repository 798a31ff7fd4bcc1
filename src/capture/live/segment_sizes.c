/* A frame that the kernel has described is found again by its length and first bytes. One that it has
 * withheld, such as merged UDP before Linux 6.2, is found by its place in its flow's queue. Frames of UDP
 * that differ only in their segment size are told apart likewise, in a queue for their hash. */
#include "segment_sizes.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "size_ring.h"

enum {
    SETS = 1 << 16, /* 4 MiB */
    WAYS = 8,
    QUEUES = 1 << 16,
    MOST_QUEUED = 1 << 16,
    HASHED_BYTES = 64,
    LONGEST_ETHERNET = 1522,
    SHORTEST_HEADERS = 28, /* IPv4's and UDP's */
    GSO_UDP_L4 = 5         /* headers before Linux 6.2 lack it */
};

typedef struct entry {
    _Alignas(uint64_t) uint32_t tag;
    pg_frame_note note;
} entry;

/* These two refer to queued frames by number, from 1. */
typedef struct queued_frame {
    int64_t noted; /* a stamp, which is later than the frame's */
    uint32_t next; /* in its queue */
    uint16_t segment_size;
} queued_frame;

typedef struct queue {
    uint32_t first, last; /* the first is 0 once all have been found */
} queue;

struct pg_segment_sizes {
    _Atomic entry sets[SETS][WAYS]; /* the newest first; read without the lock */
    pthread_mutex_t lock;
    pg_size_ring rings[PG_MOST_WORKERS];
    uint32_t ring_count, shortest;
    pg_fanout_id group;
    bool describes_udp;
    uint32_t queued_count;
    queued_frame queued[MOST_QUEUED];
    queue queues[QUEUES];
};

pg_segment_sizes *pg_segment_sizes_create(void) {
    pg_segment_sizes *sizes = pg_alloc(1, sizeof *sizes);
    pthread_mutex_init(&sizes->lock, NULL);
    sizes->shortest = LONGEST_ETHERNET + 1;
    sizes->describes_udp = pg_size_ring_describes_udp();
    return sizes;
}

static void close_rings(pg_segment_sizes *sizes) {
    while (sizes->ring_count)
        pg_size_ring_close(&sizes->rings[--sizes->ring_count]);
    sizes->group = (pg_fanout_id){0};
}

void pg_segment_sizes_destroy(pg_segment_sizes *sizes) {
    close_rings(sizes);
    pthread_mutex_destroy(&sizes->lock);
    free(sizes);
}

/* A first ring that cannot make a group hears everything alone. */
bool pg_segment_sizes_add_ring(pg_segment_sizes *sizes, const pg_pcap_handle *handle, bool first,
                               bool muted) {
    if (first) {
        pg_segment_sizes_update(sizes);
        pthread_mutex_lock(&sizes->lock);
        close_rings(sizes);
        pthread_mutex_unlock(&sizes->lock);
    } else if (!sizes->group.known) {
        return true;
    }
    pg_size_ring ring;
    if (!pg_size_ring_open(&ring, handle))
        return false;
    if (!pg_size_ring_set_muted(&ring, muted) ||
        !(pg_fanout_join(&sizes->group, ring.fd, PACKET_FANOUT_CPU, handle->incoming_only) || first)) {
        pg_size_ring_close(&ring);
        return false;
    }
    pthread_mutex_lock(&sizes->lock);
    sizes->rings[sizes->ring_count++] = ring;
    pthread_mutex_unlock(&sizes->lock);
    return true;
}

bool pg_segment_sizes_set_muted(pg_segment_sizes *sizes, bool muted) {
    bool ok = true;
    for (uint32_t index = 0; index < sizes->ring_count; index++)
        ok = ok && pg_size_ring_set_muted(&sizes->rings[index], muted);
    return ok;
}

/* Leaves out the link header, which a cooked socket lacks and libpcap puts tags into. */
static uint32_t network_length(const pg_ring_slot *slot) {
    return slot->tp_len + slot->tp_mac - slot->tp_net;
}

static uint64_t hash_frame(const pg_ring_slot *slot) {
    uint64_t hash = network_length(slot), word;
    const uint32_t end = PG_MIN(slot->tp_net + (uint32_t)HASHED_BYTES,
                                slot->tp_mac + PG_MIN(slot->tp_snaplen, (uint32_t)PG_SIZE_RING_SNAPLEN));
    for (uint32_t at = slot->tp_net; at + sizeof word <= end; at += sizeof word) {
        memcpy(&word, (const uint8_t *)slot + at, sizeof word);
        hash = ((hash << 32 | hash >> 32) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return pg_random(&hash);
}

static pg_frame_note note_of(const pg_size_record *record) {
    const struct virtio_net_hdr *offload = &record->offload;
    const uint32_t type = offload->gso_type & ~(uint32_t)VIRTIO_NET_HDR_GSO_ECN;
    const uint32_t link_header = (uint32_t)record->slot->tp_net - record->slot->tp_mac;
    if (type != VIRTIO_NET_HDR_GSO_TCPV4 && type != VIRTIO_NET_HDR_GSO_TCPV6 && type != GSO_UDP_L4)
        return (pg_frame_note){.kind = PG_FRAME_SINGLE};
    const bool located = offload->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM && offload->csum_start > link_header;
    return (pg_frame_note){offload->gso_size, located ? (offload->csum_start - link_header) & 0x3fff : 0,
                           type == GSO_UDP_L4 ? PG_FRAME_UDP : PG_FRAME_TCP};
}

/* Or NULL, for none or one that is forgotten. */
static queued_frame *queued_at(pg_segment_sizes *sizes, uint32_t number) {
    return number && sizes->queued_count - number < MOST_QUEUED ? &sizes->queued[number % MOST_QUEUED] : NULL;
}

static void enqueue(pg_segment_sizes *sizes, uint32_t key, uint16_t size) {
    const uint32_t number = ++sizes->queued_count;
    queue *const own = &sizes->queues[key % QUEUES];
    sizes->queued[number % MOST_QUEUED] = (queued_frame){pg_stamp_now(), 0, size};
    if (queued_at(sizes, own->first))
        sizes->queued[own->last % MOST_QUEUED].next = number;
    else
        own->first = number;
    own->last = number;
}

static void note_withheld(pg_segment_sizes *sizes, const pg_size_record *record) {
    enqueue(sizes, record->slot->hv1.tp_rxhash, record->offload.gso_size);
    sizes->shortest = PG_MIN(sizes->shortest, record->offload.gso_size + (uint32_t)SHORTEST_HEADERS);
}

/* Where UDP is withheld, any frame without a note could be taken for such a one. */
static void note_described(pg_segment_sizes *sizes, const pg_size_record *record) {
    const pg_frame_note note = note_of(record);
    if (note.kind != PG_FRAME_SINGLE)
        sizes->shortest = PG_MIN(sizes->shortest, network_length(record->slot));
    else if (sizes->describes_udp && record->slot->tp_len < sizes->shortest)
        return;
    const uint64_t hash = hash_frame(record->slot);
    _Atomic entry *const set = sizes->sets[hash % SETS];
    entry added = {(uint32_t)(hash >> 32), note};
    uint32_t way = 0;
    while (way < WAYS - 1 && ((entry)set[way]).tag != added.tag)
        way++;
    const entry old = set[way];
    const bool alike = old.tag == added.tag;
    if (alike && old.note.kind == PG_FRAME_UDP && note.kind == PG_FRAME_SINGLE)
        added.note = old.note;
    if (added.note.kind == PG_FRAME_UDP) {
        if (alike && old.note.segment_size != note.segment_size)
            added.note.segment_size = 0;
        enqueue(sizes, added.tag, note.segment_size);
    }
    /* Entries move away from where a search begins, so it misses none. Pairs with the loads in `find`. */
    for (; way > 0; way--)
        atomic_store_explicit(&set[way], set[way - 1], memory_order_release);
    atomic_store_explicit(set, added, memory_order_release);
}

uint32_t pg_segment_sizes_update(pg_segment_sizes *sizes) {
    pthread_mutex_lock(&sizes->lock);
    for (pg_size_ring *ring = sizes->rings; ring < sizes->rings + sizes->ring_count; ring++) {
        pg_size_record record;
        /* The limit is more than a ring holds, and ends the turn of one that fills as fast as it is read. */
        for (uint32_t left = ring->blocks * (PG_RING_BLOCK_SIZE / 128);
             left && pg_size_ring_next(ring, &record); left--)
            (record.withheld ? note_withheld : note_described)(sizes, &record);
    }
    const uint32_t shortest = PG_MAX(sizes->shortest, (uint32_t)PG_SIZE_RING_SNAPLEN);
    pthread_mutex_unlock(&sizes->lock);
    return shortest;
}

/* Passes over those that were noted before this frame came: they were dropped, or are another thread's. That
 * thread then finds none, and takes the queue's latest size. */
static uint16_t dequeue(pg_segment_sizes *sizes, uint32_t key, const pg_ring_slot *slot) {
    const int64_t stamp = slot->tp_sec * PG_SECOND + slot->tp_nsec;
    queue *const own = &sizes->queues[key % QUEUES];
    pthread_mutex_lock(&sizes->lock);
    const queued_frame *found = queued_at(sizes, own->first);
    while (found && found->noted < stamp - PG_MILLISECOND)
        found = queued_at(sizes, found->next);
    own->first = found ? found->next : 0;
    found = found ? found : queued_at(sizes, own->last);
    const uint16_t size = found ? found->segment_size : 0;
    pthread_mutex_unlock(&sizes->lock);
    return size;
}

pg_frame_note pg_segment_sizes_find(pg_segment_sizes *sizes, const pg_ring_slot *slot) {
    const uint64_t hash = hash_frame(slot);
    pg_frame_note note = {0};
    for (uint32_t way = 0; way < WAYS && note.kind == PG_FRAME_UNKNOWN; way++) {
        const entry found = atomic_load_explicit(&sizes->sets[hash % SETS][way], memory_order_acquire);
        if (found.tag == hash >> 32)
            note = found.note;
    }
    if (note.kind == PG_FRAME_UNKNOWN || note.kind == PG_FRAME_UDP) {
        const uint16_t size =
            dequeue(sizes, note.kind == PG_FRAME_UDP ? (uint32_t)(hash >> 32) : slot->hv1.tp_rxhash, slot);
        note.segment_size = note.segment_size ? note.segment_size : size;
    }
    return note;
}
