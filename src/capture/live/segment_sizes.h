/* How one interface's recent frames were merged, as its size rings have told. */
#pragma once

#include "fanout.h"

typedef struct pg_segment_sizes pg_segment_sizes;

typedef enum pg_frame_kind {
    PG_FRAME_UNKNOWN, /* though its size may be known */
    PG_FRAME_SINGLE,
    PG_FRAME_TCP,
    PG_FRAME_UDP
} pg_frame_kind;

typedef struct pg_frame_note {
    uint16_t segment_size;   /* or 0 */
    uint16_t transport : 14; /* from the network header; or 0 */
    uint16_t kind : 2;
} pg_frame_note;

pg_segment_sizes *pg_segment_sizes_create(void);
void pg_segment_sizes_destroy(pg_segment_sizes *sizes);

/* For the thread that opens handles. The first gives each of the interface's handles a ring, and `first` says
 * that the earlier handles are done with. Both return false with errno set. */
bool pg_segment_sizes_add_ring(pg_segment_sizes *sizes, const pg_pcap_handle *handle, bool first, bool muted);
bool pg_segment_sizes_set_muted(pg_segment_sizes *sizes, bool muted);

/* Any thread. Call the first for each block of frames. It returns a length below which none is merged. Ask
 * the second once about each of the others, in their order. */
uint32_t pg_segment_sizes_update(pg_segment_sizes *sizes);
pg_frame_note pg_segment_sizes_find(pg_segment_sizes *sizes, const pg_ring_slot *slot);
