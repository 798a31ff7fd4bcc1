#include "playlist.h"

#include <stdlib.h>
#include <string.h>

#include "file_ends.h"
#include "stamps.h"

typedef struct entry {
    pg_file_ends ends;
    pg_file_id id;
    uint32_t given;     /* its place on the command line */
    uint32_t recording; /* the first such place among the files that it plays with */
} entry;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_id(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return memcmp(&a->id, &b->id, sizeof a->id);
}

static int by_first_stamp(const void *left, const void *right) {
    const entry *a = left, *b = right;
    const int order = COMPARE(a->ends.first_stamp, b->ends.first_stamp);
    return order ? order : COMPARE(a->given, b->given);
}

static int by_recording(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->recording != b->recording ? COMPARE(a->recording, b->recording) : by_first_stamp(a, b);
}

static bool is_pipe(const entry *file) {
    return file->ends.kind == PG_BYTE_STREAM_PIPE;
}

/* Looks among the pipes, or among the files. */
static bool any_named_twice(entry *entries, uint32_t count, bool pipes) {
    qsort(entries, count, sizeof *entries, by_id);
    for (uint32_t at = 1; at < count; at++)
        if (by_id(&entries[at - 1], &entries[at]) == 0 && is_pipe(&entries[at]) == pipes)
            return true;
    return false;
}

static void join_files(entry *entries, uint32_t count) {
    qsort(entries, count, sizeof *entries, by_first_stamp);
    for (uint32_t first = 0, end; first < count; first = end) {
        uint32_t recording = entries[first].given;
        for (end = first + 1;
             end < count && entries[first].ends.first_stamp >= 0 &&
             entries[end].ends.first_stamp - entries[end - 1].ends.first_stamp <= PG_STAMP_DAY;
             end++)
            recording = PG_MIN(recording, entries[end].given);
        for (uint32_t at = first; at < end; at++)
            entries[at].recording = recording;
    }
}

static void join_pipes(entry *entries, uint32_t count) {
    uint32_t recording = UINT32_MAX;
    for (uint32_t at = 0; at < count; at++)
        if (is_pipe(&entries[at]))
            recording = PG_MIN(recording, entries[at].given);
    for (uint32_t at = 0; at < count; at++)
        if (is_pipe(&entries[at]))
            entries[at].recording = recording;
}

static void sort_for_play(entry *entries, uint32_t count) {
    if (!any_named_twice(entries, count, false))
        join_files(entries, count);
    if (!any_named_twice(entries, count, true))
        join_pipes(entries, count);
    qsort(entries, count, sizeof *entries, by_recording);
}

/* As where a capture was rotated, and packets from several CPUs were a little out of order. */
static bool is_slight_overlap(int64_t earlier_start, int64_t start, int64_t earlier_end) {
    return earlier_end - start <= PG_MIN(PG_SECOND, (start - earlier_start) / 100);
}

static void list_files(pg_playlist *playlist, const entry *entries, const char **paths) {
    int64_t recording_end = -1;
    for (uint32_t at = 0; at < playlist->desc.path_count; at++) {
        const pg_file_ends *ends = &entries[at].ends;
        if (at > 0 && entries[at].recording != entries[at - 1].recording)
            recording_end = -1;
        const bool overlaps = ends->first_stamp < recording_end;
        playlist->any_long_overlap |= overlaps && !is_slight_overlap(entries[at - 1].ends.first_stamp,
                                                                     ends->first_stamp, recording_end);
        recording_end = PG_MAX(recording_end, ends->last_stamp);
        paths[at] = playlist->desc.paths[entries[at].given];
        playlist->files[at] =
            (pg_playlist_file){ends->first_stamp, overlaps ? PG_MAX(ends->first_stamp, 0) : -1,
                               pg_file_table_at(playlist->table, entries[at].given), entries[at].given};
        playlist->starts[at + 1] = playlist->starts[at] + ends->size;
        playlist->expected_packets += ends->packets;
        playlist->any_pipe |= is_pipe(&entries[at]);
        playlist->all_plain &= ends->kind == PG_BYTE_STREAM_PLAIN;
        playlist->any_overlap |= overlaps;
    }
}

/* Fills `entries`, and counts them in the playlist. Among several files, one that gives nothing is left out.
 */
static bool read_ends(pg_playlist *playlist, const pg_file_desc *desc, pg_file_filter *filter, entry *entries,
                      pg_error *error) {
    const bool several = desc->path_count > 1;
    for (uint32_t at = 0; at < desc->path_count; at++) {
        entry *file = &entries[playlist->desc.path_count];
        *file = (entry){.id = pg_byte_stream_id(desc->paths[at]), .given = at, .recording = at};
        if (pg_file_ends_read(&file->ends, pg_file_table_at(playlist->table, at), several, filter, error))
            playlist->desc.path_count++;
        else if (several && file->ends.gives_nothing)
            pg_loss_log_add_fault(playlist->losses, at, desc->paths[at], error, 0);
        else
            return false;
    }
    return playlist->desc.path_count > 0 ||
           pg_fail(error, "none of the files is a capture that can be read: check their names");
}

static bool names_pipe(const pg_file_desc *desc) {
    for (uint32_t at = 0; at < desc->path_count; at++)
        if (pg_byte_stream_is_pipe(desc->paths[at]))
            return true;
    return false;
}

bool pg_playlist_open(pg_playlist *playlist, const pg_file_desc *desc, pg_error *error) {
    const uint32_t count = desc->path_count;
    *playlist = (pg_playlist){.desc = *desc,
                              .files = pg_alloc(count, sizeof(pg_playlist_file)),
                              .starts = pg_alloc(count + 1, sizeof(uint64_t)),
                              .table = pg_file_table_create(desc->paths, count),
                              .losses = pg_loss_log_create(count, names_pipe(desc)),
                              .all_plain = true};
    playlist->desc.path_count = 0;
    playlist->desc.chunk_size = desc->chunk_size ? (desc->chunk_size + 3) & ~3u : PG_DEFAULT_CHUNK;
    const char **paths = pg_alloc(count, sizeof *paths);
    entry *entries = pg_alloc(count, sizeof *entries);
    pg_file_filter filter;
    const bool sound = pg_file_filter_open(&filter, desc->filter, NULL, error) &&
                       read_ends(playlist, desc, &filter, entries, error);
    pg_file_filter_close(&filter);
    if (sound) {
        sort_for_play(entries, playlist->desc.path_count);
        list_files(playlist, entries, paths);
    }
    playlist->desc.paths = paths;
    free(entries);
    return sound;
}

pg_playlist pg_playlist_copy(const pg_playlist *playlist) {
    const size_t count = playlist->desc.path_count;
    pg_playlist copy = *playlist;
    copy.desc.paths = pg_copy(playlist->desc.paths, count * sizeof(const char *));
    copy.files = pg_copy(playlist->files, count * sizeof(pg_playlist_file));
    copy.starts = pg_copy(playlist->starts, (count + 1) * sizeof(uint64_t));
    copy.is_copy = true;
    pg_file_table_share(copy.table);
    pg_loss_log_share(copy.losses);
    return copy;
}

void pg_playlist_close(pg_playlist *playlist) {
    free((void *)playlist->desc.paths);
    free(playlist->files);
    free(playlist->starts);
    pg_file_table_close(playlist->table);
    pg_loss_log_close(playlist->losses);
}

void pg_playlist_log_fault(const pg_playlist *playlist, uint32_t file, const pg_error *fault,
                           uint64_t packets) {
    pg_loss_log_add_fault(playlist->losses, playlist->files[file].given,
                          pg_byte_stream_name(playlist->desc.paths[file]), fault, packets);
}

/* A clone reads a stretch again for a question, which a fault in some other file must not fail. */
pg_read pg_playlist_outcome(const pg_playlist *playlist, pg_error *error) {
    pg_drops drops;
    const bool excused = playlist->is_copy && pg_loss_log_says_faults(playlist->losses);
    if (excused || pg_loss_log_before(playlist->losses, UINT64_MAX, &drops, error))
        return PG_READ_END;
    error->at_end = true;
    return PG_READ_FAILED;
}

pg_source_status pg_playlist_status(const pg_playlist *playlist, uint32_t file, uint64_t consumed) {
    const uint32_t count = playlist->desc.path_count;
    const char *path = pg_byte_stream_name(playlist->desc.paths[PG_MIN(file, count - 1)]);
    const double done =
        (double)(playlist->starts[file] + consumed) / (double)PG_MAX(playlist->starts[count], 1);
    pg_drops drops;
    pg_loss_log_before(playlist->losses, UINT64_MAX, &drops, NULL);
    pg_source_status status = {.progress = playlist->any_pipe ? -1 : PG_MIN(done, 1),
                               .drops_known = drops.known,
                               .dropped = drops.count,
                               .expected = playlist->expected_packets};
    pg_text_clean(status.name, sizeof status.name, basename(path));
    return status;
}

pg_source *pg_file_open(const pg_file_desc *desc, pg_error *error) {
    pg_rx_queues queues;
    return pg_file_open_queues(desc, 0, &queues, error) ? queues.list[0] : NULL;
}

bool pg_file_open_queues(const pg_file_desc *desc, uint32_t threads, pg_rx_queues *queues, pg_error *error) {
    pg_playlist playlist;
    queues->count = 0;
    if (!pg_playlist_open(&playlist, desc, error)) {
        pg_playlist_close(&playlist);
        return false;
    }
    if (threads > 0 && playlist.all_plain &&
        !(desc->totals_only ? playlist.any_long_overlap : playlist.any_overlap))
        return pg_file_open_parallel(playlist, threads, false, queues, error);
    queues->list[0] = pg_file_open_merging(playlist, false, error);
    queues->count = queues->list[0] != NULL;
    return queues->count > 0;
}
