/* ffmpeg as a child process, started with an argument list and no shell. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "portglow/base/base.h"

typedef struct pg_ffmpeg {
    pid_t pid;
    FILE *messages;
} pg_ffmpeg;

/* The descriptors that ffmpeg knows as pipe:0, pipe:1 and pipe:3. Each is -1 where it is not used. */
typedef struct pg_ffmpeg_pipes {
    int input, output, extra;
} pg_ffmpeg_pipes;

/* `words` holds arguments between spaces. `last`, which may be NULL, is one more, taken whole. After a
 * success, pg_ffmpeg_wait releases the child. */
bool pg_ffmpeg_start(pg_ffmpeg *ffmpeg, const char *words, const char *last, pg_ffmpeg_pipes pipes,
                     pg_error *error);

/* Waits for its end, and fails with its own words if it did. */
bool pg_ffmpeg_wait(pg_ffmpeg *ffmpeg, pg_error *error);

/* A file with no name, in $TMPDIR or /tmp. NULL on failure. The caller closes it. */
FILE *pg_ffmpeg_scratch(pg_error *error);
