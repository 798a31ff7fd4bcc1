/* Reading a stretch of a file again, on a clone of its source. */
#pragma once

#include "seek_index.h"

typedef struct pg_scan {
    pg_source *source;
    pg_seek_index *index; /* or NULL */
    uint64_t most_packets;
    int64_t pass_start; /* added to the times that the consumer sees */
    int64_t from, to;   /* within the pass */
    pg_batch_consumer consumer;
} pg_scan;

/* Any thread: it works on the caller's. */
bool pg_scan_run(const pg_scan *scan, pg_error *error);
