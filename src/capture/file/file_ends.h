/* What can be learned of a file from its two ends, without reading what lies between. */
#pragma once

#include "byte_stream.h"
#include "file_filter.h"

typedef struct pg_file_ends {
    pg_byte_stream_kind kind;
    uint64_t size;       /* on disk; 0 for a pipe */
    int64_t first_stamp; /* -1 where no packet was found, or none was looked for */
    int64_t last_stamp;  /* PG_FOREVER where only reading it all would tell */
    bool gives_nothing;  /* why reading failed: the file is no capture, or fails before its first packet */
    uint64_t packets;    /* about, in a large plain file; otherwise 0 */
} pg_file_ends;

/* Fails for what cannot be opened, is no capture, or does not fit the filter. `with_stamps`, so does a file
 * whose first packet cannot be read, as it has no place in time. Any other fault is left for the reader,
 * which has counts to report by then. A pipe is not opened. */
bool pg_file_ends_read(pg_file_ends *ends, pg_shared_file *file, bool with_stamps, pg_file_filter *filter,
                       pg_error *error);
