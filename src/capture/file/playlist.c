#include "playlist.h"

#include <stdio.h>
#include <stdlib.h>

#include "byte_stream.h"
#include "file_filter.h"

/* Parses the headers before the first packet. A fault past the very first is left for the reader, which has
 * counts to report by then. */
static bool look_at_headers(pg_byte_stream *input, const char *path, pg_file_filter *filter,
                            pg_error *error) {
    uint8_t bytes[PG_FIRST_CHUNK];
    pg_parser parser = {.bytes = bytes, .stop = PG_FIRST_CHUNK};
    int64_t count = 1;
    while (parser.size < PG_FIRST_CHUNK &&
           (count = pg_byte_stream_read(input, bytes + parser.size, PG_FIRST_CHUNK - parser.size, 0, error)) >
               0)
        parser.size += (uint32_t)count;
    if (count == PG_BYTE_STREAM_FAILED)
        return true;

    pg_section *section = pg_alloc(1, sizeof *section);
    pg_records records = pg_records_create(PG_FIRST_CHUNK);
    pg_parsed parsed = PG_PARSED_HEADER;
    while (parsed == PG_PARSED_HEADER)
        parsed = pg_format_parse(&parser, section, &records);
    const bool is_capture = parser.size >= 4 && pg_format_known(bytes);
    const bool sound = is_capture ? pg_file_filter_check(filter, section, error)
                                  : pg_format_fail(&parser, parsed, path, 0, error);
    pg_records_destroy(&records);
    free(section);
    return sound;
}

static bool look_at_file(pg_playlist *playlist, uint32_t file, pg_file_filter *filter, pg_error *error) {
    const char *path = playlist->desc.paths[file];
    playlist->starts[file + 1] = playlist->starts[file];
    if (pg_byte_stream_is_pipe(path)) {
        playlist->any_pipe = true;
        playlist->all_plain = false;
        return true;
    }
    pg_byte_stream *input = pg_byte_stream_open(path, error);
    if (!input)
        return false;
    playlist->starts[file + 1] += pg_byte_stream_size(input);
    playlist->all_plain &= pg_byte_stream_kind_of(input) == PG_BYTE_STREAM_PLAIN;
    const bool sound = look_at_headers(input, path, filter, error);
    pg_byte_stream_close(input);
    return sound;
}

bool pg_playlist_open(pg_playlist *playlist, const pg_file_desc *desc, pg_error *error) {
    *playlist = (pg_playlist){*desc, pg_alloc(desc->path_count + 1, sizeof(uint64_t)), .all_plain = true};
    playlist->desc.chunk_size = desc->chunk_size ? (desc->chunk_size + 3) & ~3u : PG_DEFAULT_CHUNK;
    pg_file_filter filter;
    bool sound = pg_file_filter_open(&filter, desc->filter, NULL, error);
    for (uint32_t file = 0; sound && file < desc->path_count; file++)
        sound = look_at_file(playlist, file, &filter, error);
    pg_file_filter_close(&filter);
    return sound;
}

pg_playlist pg_playlist_copy(const pg_playlist *playlist) {
    pg_playlist copy = *playlist;
    copy.starts = pg_copy(playlist->starts, (playlist->desc.path_count + 1) * sizeof(uint64_t));
    return copy;
}

void pg_playlist_close(pg_playlist *playlist) {
    free(playlist->starts);
}

pg_source_status pg_playlist_status(const pg_playlist *playlist, uint32_t file, uint64_t consumed) {
    const uint32_t count = playlist->desc.path_count;
    const char *path = pg_byte_stream_name(playlist->desc.paths[PG_MIN(file, count - 1)]),
               *slash = strrchr(path, '/');
    const double done =
        (double)(playlist->starts[file] + consumed) / (double)PG_MAX(playlist->starts[count], 1);
    pg_source_status status = {.progress = playlist->any_pipe ? -1 : PG_MIN(done, 1)};
    pg_text_clean(status.name, sizeof status.name, slash ? slash + 1 : path);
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
    if (threads > 0 && playlist.all_plain)
        return pg_file_open_parallel(playlist, threads, queues, error);
    queues->list[0] = pg_file_open_ordered(playlist, false, error);
    queues->count = queues->list[0] != NULL;
    return queues->count > 0;
}
