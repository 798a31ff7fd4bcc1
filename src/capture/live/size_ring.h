/* A second packet socket, which hears only how frames were merged. The kernel says that through
 * PACKET_VNET_HDR, but withholds from such a socket the frames that the header cannot describe, so the socket
 * that packets are counted from does not ask for it. */
#pragma once

#include <linux/virtio_net.h>

#include "pcap_handle.h"

enum {
    PG_SIZE_RING_SNAPLEN = 88 /* and the shortest frame that it hears, so that small packets cost nothing */
};

typedef struct pg_size_ring {
    int fd;
    uint8_t *start;
    uint32_t blocks, block, offset; /* the last two tell where reading goes on */
    struct bpf_program filter;
} pg_size_ring;

/* Of a withheld frame, the kernel leaves only `offload.gso_size` and the slot's `tp_rxhash`. */
typedef struct pg_size_record {
    const pg_ring_slot *slot; /* valid until the next is read */
    struct virtio_net_hdr offload;
    bool withheld;
} pg_size_record;

/* Whether this kernel can be asked. */
bool pg_size_ring_is_supported(void);
bool pg_size_ring_describes_udp(void);

/* Hears what `handle` does, and starts muted. Both return false with errno set. */
bool pg_size_ring_open(pg_size_ring *ring, const pg_pcap_handle *handle);
bool pg_size_ring_set_muted(const pg_size_ring *ring, bool muted);
void pg_size_ring_close(pg_size_ring *ring);

/* False where there is none yet. It does not wait for the kernel to hand a block over. */
bool pg_size_ring_next(pg_size_ring *ring, pg_size_record *record);
