/* What the kernel notes beside each frame in a packet socket's ring, and libpcap does not pass on: the
 * interface, the link's type, and the size of a merged frame's segments. libpcap still reads the ring. */
#pragma once

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <string.h>

#include "portglow/base/base.h"

enum {
    PG_RING_BLOCK_SIZE = 256 << 10, /* libpcap's, for any snaplen */
    PG_BLOCK_MILLISECONDS = 8       /* after which the kernel hands over a part-filled block */
};

typedef struct pg_kernel_ring {
    uint8_t *start;
    uint32_t blocks, next_block; /* the one that libpcap reads next */
    bool segment_sizes;          /* a virtio_net_hdr lies before each frame */
} pg_kernel_ring;

typedef struct tpacket3_hdr pg_ring_slot;

typedef struct pg_ring_block {
    pg_ring_slot *first; /* NULL while the kernel has the block */
    uint32_t frames;
} pg_ring_block;

/* Finds the ring that libpcap has mapped. Both return false with errno set. */
bool pg_kernel_ring_find(pg_kernel_ring *ring, int fd);
/* For a SOCK_RAW socket that has had no packet yet. */
bool pg_kernel_ring_add_segment_sizes(pg_kernel_ring *ring, int fd);

/* Moves on to the next block if it is ready. pcap_dispatch must then be asked for just its frames. */
pg_ring_block pg_kernel_ring_take_block(pg_kernel_ring *ring);

/* The kernel leaves a slot unfilled, and counts a drop, for a merged frame that it cannot describe. Preparing
 * also empties the slots of CAN frames on their way out, since those come back in. */
static inline bool pg_ring_slot_is_filled(const pg_ring_slot *slot) {
    return slot->tp_status & TP_STATUS_USER;
}

static inline const struct sockaddr_ll *pg_ring_slot_address(const pg_ring_slot *slot) {
    return (const struct sockaddr_ll *)(const void *)((const uint8_t *)slot + sizeof *slot);
}

/* Only in a ring with segment sizes. Once it is prepared, `hdr_len` is the offset of the transport header
 * or 0, and the two checksum fields are void: libpcap puts a VLAN tag back over them. */
static inline struct virtio_net_hdr pg_ring_slot_offload(const pg_ring_slot *slot) {
    struct virtio_net_hdr offload;
    memcpy(&offload, (const uint8_t *)slot + slot->tp_mac - sizeof offload, sizeof offload);
    return offload;
}

/* libpcap would pass over such a frame, and make up the number from the next block. CAN FD and XL follow CAN.
 */
static inline bool pg_ring_slot_is_leaving_can_frame(const pg_ring_slot *slot) {
    const struct sockaddr_ll *address = pg_ring_slot_address(slot);
    return address->sll_pkttype == PACKET_OUTGOING &&
           (uint32_t)(ntohs(address->sll_protocol) - ETH_P_CAN) < 3;
}

void pg_ring_slot_prepare_unusual(const pg_kernel_ring *ring, pg_ring_slot *slot);

/* Call it for each slot before libpcap comes to it. Returns whether it holds a frame that is not marked as
 * merged. */
static inline bool pg_ring_slot_prepare(const pg_kernel_ring *ring, pg_ring_slot *slot) {
    if (PG_LIKELY(pg_ring_slot_is_filled(slot) && !pg_ring_slot_is_leaving_can_frame(slot) &&
                  (!ring->segment_sizes || pg_ring_slot_offload(slot).gso_type == VIRTIO_NET_HDR_GSO_NONE)))
        return true;
    pg_ring_slot_prepare_unusual(ring, slot);
    return false;
}
