/* The size of a merged frame's segments, where the kernel does not give it. */
#pragma once

#include "merged_frame.h"

enum {
    PG_ESTIMATED_FLOWS = 4096,
    PG_SMALLEST_SEGMENT = 480 /* that is guessed: below TCP's default of 536 */
};

/* One direction of a connection. Sizes are of payload, and 0 where unknown. */
typedef struct pg_flow_estimate {
    uint32_t flow;
    uint32_t size, candidate; /* what has divided its frames, and what may take its place */
    uint32_t former;          /* what `size` replaced */
    uint32_t factor;          /* of its frames, of which `size` is a divisor */
    uint32_t least, most;     /* by IPv4 identifiers */
    uint32_t conflicts;       /* frames in a row that were out of those bounds */
    uint32_t lengths[2];      /* the last two different payloads of frames that must have been merged */
    uint32_t payload, sequence, acknowledgment, identifier; /* of the last frame */
    bool was_merged;                                        /* for certain */
} pg_flow_estimate;

/* What was learnt of recent flows. Start it zeroed. SYNs are kept apart, since they may come as a flood. */
typedef struct pg_segment_estimates {
    pg_flow_estimate flows[PG_ESTIMATED_FLOWS];
    struct pg_announced_mss {
        uint32_t flow, mss;
    } announced[PG_ESTIMATED_FLOWS];
} pg_segment_estimates;

/* For a frame that was opened to fill the MTU. Give it SYNs too, and the shorter frames that may be merged.
 */
uint32_t pg_segment_estimate(pg_segment_estimates *estimates, const pg_merged_frame *frame);
