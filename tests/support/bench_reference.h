/* What reading a file is measured against. These know only the captures that traffic.h writes. */
#pragma once

#include "support/traffic.h"

typedef enum yardstick_method {
    /* A read loop that counts ports and lengths, on one thread. */
    YARDSTICK_LIBPCAP,
    /* Threads find the records in a mapping, and count ports and lengths. */
    YARDSTICK_MMAP,
    /* Threads read chunks into pinned memory, find the records, count only packets and bytes, and copy the
     * chunks to the GPU. */
    YARDSTICK_PINNED
} yardstick_method;

typedef struct yardstick {
    yardstick_method method;
    const char *path;
    bool pcapng;
    uint32_t threads;
    const traffic_counts *counts;
} yardstick;

/* A measure_pass over a yardstick, giving packets a second. Exits where the counts are wrong. */
double yardstick_pass(void *context);
