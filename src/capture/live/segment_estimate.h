/* The size of a merged frame's segments, where the kernel does not give it. */
#pragma once

#include "merged_frame.h"

enum { PG_ESTIMATED_PATHS = 1024 };

/* What was learnt of recent pairs of addresses. Start it zeroed. */
typedef struct pg_segment_estimates {
    struct pg_path_estimate {
        uint32_t path;
        uint32_t size, candidate; /* or 0 */
    } list[PG_ESTIMATED_PATHS];
} pg_segment_estimates;

/* For a frame that was opened to fill the MTU. */
uint32_t pg_segment_estimate(pg_segment_estimates *estimates, const pg_merged_frame *frame);
