/* The kinds of video file, and which of ffmpeg's encoders makes each. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_video_encoder {
    const char *name, *arguments;
} pg_video_encoder;

typedef struct pg_video_format {
    const char *extension;
    pg_video_encoder encoders[3]; /* the best first; builds of ffmpeg differ in which they have */
    const char *output;           /* ffmpeg's arguments after the encoder's; NULL where we write the file */
    /* A GIF's palette comes from all its frames. To hold them on disk rather than in memory, `output` writes
     * them to pipe:1 and the palette to pipe:3, and this second run makes the file of the two. */
    const char *finish;
} pg_video_format;

/* By the path's extension. NULL where that is unknown. */
const pg_video_format *pg_video_format_find(const char *path);
/* Runs ffmpeg to find the first encoder that works. Where none does, returns NULL with the best one's fault.
 */
const pg_video_encoder *pg_video_format_encoder(const pg_video_format *format, pg_error *error);
