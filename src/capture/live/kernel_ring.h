/* What the kernel notes beside each frame in a packet socket's ring, and libpcap does not pass on: the
 * interface, the link's type and the flow's hash. libpcap still reads the ring. */
#pragma once

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <string.h>

#include "portglow/base/base.h"

enum {
    PG_RING_BLOCK_SIZE = 256 << 10, /* libpcap's, for any snaplen */
    PG_BLOCK_MILLISECONDS = 8       /* after which the kernel hands over a part-filled block */
};

typedef struct pg_kernel_ring {
    uint8_t *start;
    uint32_t blocks, next_block; /* the one that libpcap reads next */
    bool flow_hashes;            /* its slots have `tp_rxhash` */
} pg_kernel_ring;

typedef struct tpacket3_hdr pg_ring_slot;

typedef struct pg_ring_block {
    pg_ring_slot *first; /* NULL while the kernel has the block */
    uint32_t frames;
} pg_ring_block;

/* Finds the ring that libpcap has mapped. Both return false with errno set. */
bool pg_kernel_ring_find(pg_kernel_ring *ring, int fd);
/* For a socket that has had no packet yet. */
bool pg_kernel_ring_add_flow_hashes(pg_kernel_ring *ring, int fd);

static inline struct tpacket_req3 pg_kernel_ring_shape(const pg_kernel_ring *ring) {
    return (struct tpacket_req3){.tp_block_size = PG_RING_BLOCK_SIZE,
                                 .tp_block_nr = ring->blocks,
                                 .tp_frame_size = PG_RING_BLOCK_SIZE,
                                 .tp_frame_nr = ring->blocks,
                                 .tp_retire_blk_tov = PG_BLOCK_MILLISECONDS,
                                 .tp_feature_req_word = ring->flow_hashes ? TP_FT_REQ_FILL_RXHASH : 0};
}

/* Moves on to the next block if it is ready. pcap_dispatch must then be asked for just its frames. */
pg_ring_block pg_kernel_ring_take_block(pg_kernel_ring *ring);

static inline const struct sockaddr_ll *pg_ring_slot_address(const pg_ring_slot *slot) {
    return (const struct sockaddr_ll *)(const void *)((const uint8_t *)slot + sizeof *slot);
}

/* Call it for each slot before libpcap comes to it. Returns false for a CAN frame on its way out, which comes
 * back in. libpcap would pass over that, and make up the number from the next block, so it is disguised. */
static inline bool pg_ring_slot_prepare(pg_ring_slot *slot) {
    const struct sockaddr_ll *address = pg_ring_slot_address(slot);
    /* CAN FD and XL follow CAN. */
    if (PG_LIKELY(address->sll_pkttype != PACKET_OUTGOING ||
                  (uint32_t)(ntohs(address->sll_protocol) - ETH_P_CAN) >= 3))
        return true;
    memset(slot + 1, 0, sizeof *address);
    return false;
}
