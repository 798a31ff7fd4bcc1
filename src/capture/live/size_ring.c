#include "size_ring.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool kernel_is_at_least(const char *release) {
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, release) >= 0;
}

/* An earlier kernel may keep the ring locked for ever once it has withheld a frame. */
bool pg_size_ring_is_supported(void) {
    return kernel_is_at_least("5.9");
}

bool pg_size_ring_describes_udp(void) {
    return kernel_is_at_least("6.2");
}

void pg_size_ring_close(pg_size_ring *ring) {
    const int cause = errno;
    if (ring->start != MAP_FAILED)
        munmap(ring->start, (size_t)ring->blocks * PG_RING_BLOCK_SIZE);
    if (ring->fd >= 0)
        close(ring->fd);
    free(ring->filter.bf_insns);
    errno = cause;
}

static bool set_option(const pg_size_ring *ring, int name, int value) {
    return setsockopt(ring->fd, SOL_PACKET, name, &value, sizeof value) == 0;
}

/* It is as large as the handle's ring, since a short frame takes as much room in either. */
static bool map_ring(pg_size_ring *ring, const pg_pcap_handle *handle) {
    const struct tpacket_req3 shape = pg_kernel_ring_shape(&handle->ring);
    if (!set_option(ring, PACKET_VERSION, TPACKET_V3) || !set_option(ring, PACKET_VNET_HDR, 1) ||
        setsockopt(ring->fd, SOL_PACKET, PACKET_RX_RING, &shape, sizeof shape) != 0)
        return false;
    ring->start = mmap(NULL, (size_t)ring->blocks * PG_RING_BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                       ring->fd, 0);
    return ring->start != MAP_FAILED;
}

bool pg_size_ring_open(pg_size_ring *ring, const pg_pcap_handle *handle) {
    const struct sockaddr_ll address = {
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = (int)handle->index};
    *ring = (pg_size_ring){.fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0),
                           .start = MAP_FAILED,
                           .blocks = handle->ring.blocks,
                           .filter = pg_socket_filter_clipped(&handle->filter, PG_SIZE_RING_SNAPLEN)};
    if (ring->fd >= 0 && map_ring(ring, handle) && pg_size_ring_set_muted(ring, true) &&
        (!handle->incoming_only || set_option(ring, PACKET_IGNORE_OUTGOING, 1)) &&
        bind(ring->fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return true;
    pg_size_ring_close(ring);
    return false;
}

bool pg_size_ring_set_muted(const pg_size_ring *ring, bool muted) {
    return pg_live_filter_attach(ring->fd, muted ? NULL : &ring->filter);
}

/* The kernel takes a slot, and writes `hdr_len` and `gso_size`, before it finds that it has no name for the
 * frame's kind. Nothing says where those two lie, but all around them is still zero. Returns 0 where they are
 * not there. */
static uint16_t withheld_size(const pg_ring_slot *slot) {
    uint16_t words[20];
    memcpy(words, pg_ring_slot_address(slot) + 1, sizeof words);
    for (size_t at = 0; at + 2 < PG_COUNT(words); at++)
        if (words[at])
            return words[at + 2] ? 0 : words[at + 1];
    return 0;
}

/* False while the kernel is writing the slot. The interface's index comes last. */
static bool read_slot(const pg_ring_slot *slot, pg_size_record *record) {
    *record = (pg_size_record){.slot = slot};
    record->withheld = !__atomic_load_n(&pg_ring_slot_address(slot)->sll_ifindex, __ATOMIC_ACQUIRE);
    if (record->withheld)
        return (record->offload.gso_size = withheld_size(slot)) != 0;
    memcpy(&record->offload, (const uint8_t *)slot + slot->tp_mac - sizeof record->offload,
           sizeof record->offload);
    return true;
}

/* A block goes back zeroed, so whatever it holds is new. */
bool pg_size_ring_next(pg_size_ring *ring, pg_size_record *record) {
    for (;;) {
        uint8_t *const start = ring->start + (size_t)ring->block * PG_RING_BLOCK_SIZE;
        struct tpacket_hdr_v1 *header = &((struct tpacket_block_desc *)(void *)start)->hdr.bh1;
        /* Pairs with the kernel's barrier before it hands the block over. */
        const bool closed = __atomic_load_n(&header->block_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER;
        const uint32_t end = __atomic_load_n(&header->blk_len, __ATOMIC_ACQUIRE);
        for (ring->offset = PG_MAX(ring->offset, header->offset_to_first_pkt); ring->offset < end;) {
            const pg_ring_slot *slot = (const void *)(start + ring->offset);
            const bool found = ring->offset && read_slot(slot, record);
            const uint32_t step = found || closed ? slot->tp_next_offset : 0;
            if (!step && !closed)
                return false;
            ring->offset = step ? ring->offset + step : end;
            if (found)
                return true;
        }
        if (!closed)
            return false;
        memset(start + header->offset_to_first_pkt, 0, end - header->offset_to_first_pkt);
        header->blk_len = ring->offset = 0;
        /* Pairs with the kernel's barrier before it opens the block. */
        __atomic_store_n(&header->block_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
        ring->block = (ring->block + 1) % ring->blocks;
    }
}
