/* The header blocks of a file's first packets, as many as fit a cap, kept as the file is counted. Every call
 * is safe from any thread. */
#pragma once

#include "portglow/pipeline/recording.h"

typedef struct pg_kept_headers pg_kept_headers;

/* The player and its index may both be reading the file. */
typedef enum pg_file_reader { PG_READER_PLAYER, PG_READER_INDEX, PG_FILE_READERS } pg_file_reader;

pg_kept_headers *pg_kept_headers_create(pg_recording *recording, uint64_t most_bytes, pg_tunnels tunnels);
void pg_kept_headers_destroy(pg_kept_headers *kept); /* accepts NULL */
/* For batches with times. They may come in any order, and more than once. */
pg_batch_consumer pg_kept_headers_consumer(pg_kept_headers *kept, pg_file_reader reader);

/* Packets that follow one another in a block. */
typedef struct pg_kept_run {
    pg_batch batch;     /* numbered, and with times within the pass */
    uint32_t bytes_end; /* each packet's kept bytes end where the next one's begin, and the last one's here */
} pg_kept_run;

/* All the packets in [from, to), in order. Times are within the pass. */
typedef struct pg_kept_runs {
    pg_kept_run *list; /* for the caller to free; the packets last as long as the headers are kept */
    uint32_t count;
    int64_t to;
} pg_kept_runs;

/* Ends sooner than `to` after `most` packets or so, or where what is kept does: at `from`, if none of them
 * is. */
pg_kept_runs pg_kept_headers_find(pg_kept_headers *kept, int64_t from, int64_t to, uint64_t most);
