/* File to counters, the way a plain report does it. */
#pragma once

#include "portglow/capture/file.h"
#include "portglow/pipeline/pipeline.h"
#include "support/traffic.h"

typedef struct totals_run {
    const char *path, *filter;
    uint32_t threads;
    uint32_t plays; /* of the file, as one playlist; 0 means 1 */
    bool cuda;
    const traffic_counts *counts;
    void (*poll)(void); /* optional: called every few milliseconds, and once before anything is freed */
    double start_up;    /* result: seconds from opening the file to its first packets */
} totals_run;

/* A measure_pass over a totals_run, giving packets a second from the first packets to the merged totals.
 * Exits where the counts are wrong. */
double totals_pass(void *context);
/* For pg_pipeline_desc.consume, with a table of PG_KEYS counters as its context. */
void totals_add(void *context, const pg_segment *const *segments, uint32_t count);
