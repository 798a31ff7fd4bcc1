/* A source of UDP packets from a list in memory, which plays the part of a file, a pipe or a link. */
#pragma once

#include <stdatomic.h>

#include "portglow/capture/source.h"

typedef struct memory_packet {
    int64_t stamp;
    uint16_t src, dst;
    uint32_t length; /* 42 to 65,535 */
} memory_packet;

typedef struct memory_source {
    const memory_packet *packets;
    uint32_t count;
    uint32_t batch; /* packets in one read, at most 256; 0 is 64 */
    bool cut_short; /* it fails where it would end */
    /* For pipes and links, which never end unless `closed`: how many of the packets have arrived. */
    atomic_uint arrived;
    atomic_bool closed;
    atomic_uint reads; /* by the source itself, not by clones */
} memory_source;

/* The memory source must outlive the queues. */
void memory_source_open(memory_source *recording, pg_source_kind kind, pg_rx_queues *queues);
