/* All of a player's capture, read again for the search job: as packets, or as an index of their payloads.
 * Times start at 0, however often the player has looped. */
#pragma once

#include "index.h"
#include "payload_batch.h"
#include "portglow/search/search_job.h"

/* On the calling thread. The consumer sees no empty batch, and is not flushed. */
bool pg_capture_read(pg_recording *recording, pg_batch_consumer consumer, pg_error *error);

/* It must not move once built, as the index points into the payload batch. */
typedef struct pg_capture_index {
    pg_payload_batch gathered;
    pg_fm_index *index;
} pg_capture_index;

/* Fails, keeping nothing, where the capture is too large, empty or damaged, or `stop` is set meanwhile. It
 * gives no cause: the scan then serves instead, and reports any fault of the input. */
bool pg_capture_index_build(pg_capture_index *indexed, pg_recording *recording,
                            const pg_search_job_desc *desc, const atomic_bool *stop);
void pg_capture_index_destroy(pg_capture_index *indexed); /* accepts one that is all zero */
