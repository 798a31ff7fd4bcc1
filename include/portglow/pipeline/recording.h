/* The input as those who ask questions of it see it: what moment is shown and, for a file or the demo, a way
 * to read any stretch of it again. Every call is safe from any thread. */
#pragma once

#include "portglow/pipeline/pipeline.h"

typedef struct pg_playhead {
    int64_t time;       /* within the pass */
    int64_t pass_start; /* add it for the model's time, which runs across the passes of a loop */
    int64_t length;     /* of one pass, as far as known */
    double speed;
    bool ended;
    bool follows_link; /* it shows live input's present, which trails the newest packets a little */
} pg_playhead;

typedef struct pg_recording pg_recording;

/* Borrows the source, and the tunnels and rules by which it is counted. */
pg_recording *pg_recording_create(pg_source *source, pg_limits limits, pg_tunnels tunnels,
                                  const pg_rules *rules);
void pg_recording_destroy(pg_recording *recording); /* accepts NULL */

/* Whoever plays the input keeps these up. The second notes where a seekable pipeline is, unless a position
 * near or past there is known. */
void pg_recording_set_playhead(pg_recording *recording, pg_playhead playhead);
void pg_recording_note_position(pg_recording *recording, const pg_pipeline *pipeline);
void pg_recording_note_end(pg_recording *recording, const pg_pipeline *pipeline); /* at PG_STEP_END */

/* Of a pass, once it has been read to its end with no fault; until then UINT64_MAX. */
uint64_t pg_recording_packets(pg_recording *recording);
pg_playhead pg_recording_playhead(pg_recording *recording);
bool pg_recording_can_read_again(const pg_recording *recording);

/* Reads on through one pass. Times are the model's. One thread at a time. */
typedef struct pg_recording_reader pg_recording_reader;

/* With one thread, the consumer sees packets in order, on the caller's. It is never flushed. NULL on failure.
 */
pg_recording_reader *pg_recording_reader_open(pg_recording *recording, int64_t pass_start, uint32_t threads,
                                              pg_batch_consumer consumer, pg_error *error);
void pg_recording_reader_close(pg_recording_reader *self); /* accepts NULL */

/* Shows the consumer the packets in [*from, to) that it has not seen, and returns with none under way. That
 * is PG_STEP_MORE where it stops after reading `most` or so, and `*from` is moved to a time before which all
 * were shown. `*from` never goes back. The consumer's failure ends the reading. */
pg_step pg_recording_reader_read(pg_recording_reader *self, int64_t *from, int64_t to, uint64_t most,
                                 pg_error *error);

/* All of [from, to) at one go, in order. */
bool pg_recording_read(pg_recording *recording, int64_t pass_start, int64_t from, int64_t to,
                       pg_batch_consumer consumer, pg_error *error);
