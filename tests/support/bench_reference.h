/* What reading a file is measured against. These know only the captures that traffic.h writes. */
#pragma once

#include "support/traffic.h"

typedef enum reference_method {
    /* A read loop that counts ports and lengths, on one thread. */
    YARDSTICK_LIBPCAP,
    /* Threads find the records in a mapping, and count ports and lengths. */
    YARDSTICK_MMAP,
    /* Threads read chunks into pinned memory, find the records, count only packets and bytes, and copy the
     * chunks to the GPU. */
    YARDSTICK_PINNED
} reference_method;

typedef struct reference {
    reference_method method;
    const char *path;
    bool pcapng;
    uint32_t threads;
    const traffic_counts *counts;
} reference;

/* A measure_pass over a reference, giving packets a second. Exits where the counts are wrong. */
double reference_pass(void *context);
