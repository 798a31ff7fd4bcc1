#include "kernel_ring.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

bool pg_kernel_ring_find(pg_kernel_ring *ring, int fd) {
    struct stat status;
    int version = 0;
    if (fstat(fd, &status) != 0 ||
        getsockopt(fd, SOL_PACKET, PACKET_VERSION, &version, &(socklen_t){sizeof version}) != 0)
        return false;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char name[64], *line = NULL;
    snprintf(name, sizeof name, " socket:[%ju]\n", (uintmax_t)status.st_ino);
    uintptr_t start = 0, end = 0;
    for (size_t room = 0; !start && getline(&line, &room, maps) > 0;) {
        if (!strstr(line, name))
            continue;
        char *dash;
        start = strtoumax(line, &dash, 16);
        end = strtoumax(dash + 1, NULL, 16);
    }
    free(line);
    fclose(maps);
    *ring =
        (pg_kernel_ring){.start = (uint8_t *)start, .blocks = (uint32_t)((end - start) / PG_RING_BLOCK_SIZE)};
    errno = ENOTSUP;
    return version == TPACKET_V3 && ring->blocks && (end - start) % PG_RING_BLOCK_SIZE == 0;
}

/* libpcap does not ask for them, so the ring is made again, in the same shape and at the same address. An
 * empty mapping keeps that address from other threads meanwhile. */
bool pg_kernel_ring_add_flow_hashes(pg_kernel_ring *ring, int fd) {
    ring->flow_hashes = true;
    const size_t size = (size_t)ring->blocks * PG_RING_BLOCK_SIZE;
    const struct tpacket_req3 none = {0}, same = pg_kernel_ring_shape(ring);
    return mmap(ring->start, size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED &&
           setsockopt(fd, SOL_PACKET, PACKET_RX_RING, &none, sizeof none) == 0 &&
           setsockopt(fd, SOL_PACKET, PACKET_RX_RING, &same, sizeof same) == 0 &&
           mmap(ring->start, size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED, fd, 0) != MAP_FAILED;
}

/* A frame of a whole block's size leaves an empty block before it, which libpcap passes over too. */
pg_ring_block pg_kernel_ring_take_block(pg_kernel_ring *ring) {
    for (uint32_t passed = 0; passed < ring->blocks; passed++) {
        const uint32_t number = (ring->next_block + passed) % ring->blocks;
        uint8_t *const start = ring->start + (size_t)number * PG_RING_BLOCK_SIZE;
        const struct tpacket_hdr_v1 *header = &((struct tpacket_block_desc *)(void *)start)->hdr.bh1;
        /* Pairs with the kernel's barrier before it hands the block over. */
        if (!(__atomic_load_n(&header->block_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
            break;
        if (header->num_pkts) {
            ring->next_block = (number + 1) % ring->blocks;
            return (pg_ring_block){(void *)(start + header->offset_to_first_pkt), header->num_pkts};
        }
    }
    return (pg_ring_block){0};
}
