/* The files of an input in the order of play, looked over before any is read so that a wrong name fails at
 * once. docs/files.md gives the rules of that order. */
#pragma once

#include "file_table.h"
#include "loss_log.h"
#include "portglow/capture/file.h"

typedef struct pg_playlist_file {
    int64_t first_stamp; /* -1 for a pipe, an empty capture, and the only file of a list */
    /* Its first stamp if it overlaps an earlier file of its recording, or may: the end of a compressed file
     * is not known. 0 for a pipe that is read along with an earlier one. Otherwise -1, and it waits for every
     * earlier file to end. */
    int64_t overlap_start;
    pg_shared_file *shared;
    uint32_t given; /* its place on the command line */
} pg_playlist_file;

typedef struct pg_playlist {
    pg_file_desc desc;       /* with the chunk size filled in, and its own array of the captures' paths */
    pg_playlist_file *files; /* one for each path */
    uint64_t *starts;        /* bytes on disk before each file; one more entry holds the total */
    pg_file_table *table;    /* shared with its copies */
    pg_loss_log *losses;     /* likewise */
    uint64_t expected_packets;
    bool any_pipe, all_plain, any_overlap, any_long_overlap, is_copy;
} pg_playlist;

/* Close it whatever the result. */
bool pg_playlist_open(pg_playlist *playlist, const pg_file_desc *desc, pg_error *error);
pg_playlist pg_playlist_copy(const pg_playlist *playlist);
void pg_playlist_close(pg_playlist *playlist);

/* Whether there is such a file, and it plays along with earlier ones. */
static inline bool pg_playlist_overlaps_earlier(const pg_playlist *playlist, uint32_t file) {
    return file < playlist->desc.path_count && playlist->files[file].overlap_start >= 0;
}

/* The file is read no further, after so many packets of the input. */
void pg_playlist_log_fault(const pg_playlist *playlist, uint32_t file, const pg_error *fault,
                           uint64_t packets);

/* What a reader returns when it has no more: the end, or a failure if a file had a fault. */
pg_read pg_playlist_outcome(const pg_playlist *playlist, pg_error *error);

/* Names the file, and gives the drops, and the progress after so many bytes on disk from its start. */
pg_source_status pg_playlist_status(const pg_playlist *playlist, uint32_t file, uint64_t consumed);

/* The two readers. Each takes the playlist over, whatever the result. */
pg_source *pg_file_open_merging(pg_playlist playlist, bool quiet, pg_error *error);
bool pg_file_open_parallel(pg_playlist playlist, uint32_t threads, bool quiet, pg_rx_queues *queues,
                           pg_error *error);
