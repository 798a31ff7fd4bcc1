/* A video file, in the format that its extension names. */
#pragma once

#include "portglow/app/options.h"

typedef struct pg_video pg_video;

/* Finds out whether the format can be written, and touches no file. Borrows `path`. NULL on failure. */
pg_video *pg_video_open(const char *path, pg_size size, uint32_t fps, pg_error *error);
bool pg_video_start(pg_video *video, pg_error *error); /* makes the file, before the first frame */

/* `rgb` is as pg_picture_read gives it. A failure is explained by pg_video_close. */
bool pg_video_add(pg_video *video, const uint8_t *rgb);

/* Finishes the file, and frees the video whatever the result. Only a `whole` one replaces an older file. */
bool pg_video_close(pg_video *video, bool whole, pg_error *error);
