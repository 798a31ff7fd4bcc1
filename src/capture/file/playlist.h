/* The files of an input, looked over before any is read so that a wrong name fails at once. */
#pragma once

#include "portglow/capture/file.h"

typedef struct pg_playlist {
    pg_file_desc desc; /* with the chunk size filled in */
    uint64_t *starts;  /* bytes on disk before each file; one more entry holds the total */
    bool any_pipe, all_plain;
} pg_playlist;

/* Close it whatever the result. */
bool pg_playlist_open(pg_playlist *playlist, const pg_file_desc *desc, pg_error *error);
pg_playlist pg_playlist_copy(const pg_playlist *playlist);
void pg_playlist_close(pg_playlist *playlist);

/* Names the file, and gives the progress after so many of its bytes on disk. */
pg_source_status pg_playlist_status(const pg_playlist *playlist, uint32_t file, uint64_t consumed);

/* The two readers. Each takes the playlist over, whatever the result. */
pg_source *pg_file_open_ordered(pg_playlist playlist, bool quiet, pg_error *error);
bool pg_file_open_parallel(pg_playlist playlist, uint32_t threads, pg_rx_queues *queues, pg_error *error);
