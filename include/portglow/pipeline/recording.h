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

pg_playhead pg_recording_playhead(pg_recording *recording);
bool pg_recording_can_read_again(const pg_recording *recording);

/* Shows the consumer the packets with model times in [from, to) of the pass that began at `pass_start`, in
 * order, on the calling thread. The consumer's failure ends it early. */
bool pg_recording_read(pg_recording *recording, int64_t pass_start, int64_t from, int64_t to,
                       pg_batch_consumer consumer, pg_error *error);
