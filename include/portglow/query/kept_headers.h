/* The headers of a file's first packets, as many as fit a cap, kept in host or device memory as the file is
 * counted. Every call is safe from any thread. Times are within the pass. */
#pragma once

#include "portglow/pipeline/recording.h"
#include "portglow/query/query_device.h"

typedef struct pg_kept_headers pg_kept_headers;

typedef struct pg_kept_headers_desc {
    pg_recording *recording;
    uint64_t most_bytes; /* 0 suits the machine, or the device */
    pg_tunnels tunnels;
    pg_query_device *device; /* which it takes over; with NULL they are in the host's memory */
} pg_kept_headers_desc;

/* The player and its index may both be reading the file. */
typedef enum pg_file_reader { PG_READER_PLAYER, PG_READER_INDEX, PG_FILE_READERS } pg_file_reader;

pg_kept_headers *pg_kept_headers_create(const pg_kept_headers_desc *desc);
void pg_kept_headers_destroy(pg_kept_headers *kept); /* accepts NULL */
/* Packets may come in any order, and more than once. The first takes batches with times, for the host's
 * memory. The second is for the back end that counts on the device. */
pg_batch_consumer pg_kept_headers_consumer(pg_kept_headers *kept, pg_file_reader reader);
pg_header_keeper pg_kept_headers_keeper(pg_kept_headers *kept);

/* Every packet before this time is kept. It is PG_FOREVER once all are, and 0 once the device is lost. */
int64_t pg_kept_headers_end(pg_kept_headers *kept);

/* The runs that have the packets in [from, to). The first and the last may have others too. */
typedef struct pg_kept_runs {
    pg_kept_run *list; /* for the caller to free; the packets last as long as the headers are kept */
    uint32_t first;    /* its number among all runs */
    uint32_t count;
    int64_t to;
} pg_kept_runs;

/* Ends sooner than `to` after `most` packets or so, or where what is kept does: at `from`, if none of them
 * is. */
pg_kept_runs pg_kept_headers_find(pg_kept_headers *kept, int64_t from, int64_t to, uint64_t most);

bool pg_kept_headers_are_on_device(const pg_kept_headers *kept); /* accepts NULL */
/* Lists each pg_link_kind on the device, as far as there is room, and returns how many. */
uint32_t pg_kept_headers_link_kinds(pg_kept_headers *kept, uint32_t kinds[PG_MOST_LINK_KINDS]);
/* The device, with every run that is kept by now, for the caller alone until it unlocks. NULL, and not
 * locked, where it cannot be used. Give any fault that it has had, after which nothing is kept. */
pg_query_device *pg_kept_headers_lock_device(pg_kept_headers *kept);
void pg_kept_headers_unlock_device(pg_kept_headers *kept, const pg_error *fault);
