/* What play leaves out of long silences, and where a file has them. Times are within the pass. */
#pragma once

#include "portglow/pipeline/recording.h"
#include "portglow/playback/time_set.h"

/* The first part of a gap between packets that play jumps over from `time` on, sparing `kept`. It is empty
 * where there is none. */
pg_time_range pg_silence_next_skip(pg_time_range gap, int64_t time, const pg_time_set *kept);

/* When an input has packets. */
typedef struct pg_activity {
    pg_time_set busy; /* with a silence between each two parts */
    uint64_t packets;
    int64_t first_stamp;
    bool whole; /* no later packet was left unread, but for a fault or the limit on packets */
} pg_activity;

/* Reads the packets before `until`, and counts none. A fault ends the reading, and is left for the player to
 * meet and report; so does pg_interrupted(). Free `busy`. */
pg_activity pg_activity_read(pg_recording *recording, int64_t until, uint32_t threads);
int64_t pg_activity_end(const pg_activity *activity); /* just after the last packet; 0 with none */
/* All that play jumps over on its way to `length`. */
pg_time_set pg_activity_skips(const pg_activity *activity, int64_t length, const pg_time_set *kept);
