/* Packets copied out of their batches: those that wait for the clock to learn what their stamps mean. */
#pragma once

#include "portglow/packet/batch.h"

/* Start it zeroed. */
typedef struct pg_packet_copy {
    uint8_t *bytes;
    pg_descriptor *descriptors;
    int64_t *stamps;
    uint8_t *clocks;
    uint32_t *files;
    uint32_t count, used;
} pg_packet_copy;

/* Appends the batch's packets from `first` on. `files` gives each one's, or is NULL for the batch's own. */
void pg_packet_copy_append(pg_packet_copy *copy, const pg_batch *batch, const uint32_t *files,
                           uint32_t first);
pg_batch pg_packet_copy_batch(const pg_packet_copy *copy);
pg_packet_copy pg_packet_copy_clone(const pg_packet_copy *copy);
void pg_packet_copy_clear(pg_packet_copy *copy); /* and frees its memory */
