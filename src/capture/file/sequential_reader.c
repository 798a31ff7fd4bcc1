/* Reads a playlist from first byte to last, and can return to any batch of it. */
#include <stdlib.h>

#include "byte_stream.h"
#include "file_filter.h"
#include "playlist.h"
#include "portglow/base/timing.h"

/* Only the used part of `section` is allocated in a mark that is handed out. */
struct pg_seek_pos {
    uint32_t file;
    uint64_t offset, received;
    pg_section section;
};

typedef struct ordered {
    pg_source base;
    pg_playlist playlist;
    pg_file_filter filter;
    pg_records records;
    pg_byte_stream *input; /* NULL between files */

    uint8_t *buffer;
    uint32_t room, start, filled; /* buffer[start, filled) is read and not yet parsed */
    pg_seek_pos next, last;       /* buffer[start], and the start of the batch last read */

    _Atomic uint32_t shown_file; /* for status, from any thread */
    _Atomic uint64_t shown_consumed, shown_received;
    pg_said said;
} ordered;

static size_t mark_size(const pg_seek_pos *mark) {
    return offsetof(pg_seek_pos, section) + pg_section_size(&mark->section);
}

static void close_file(ordered *reader) {
    pg_byte_stream_close(reader->input);
    reader->input = NULL;
    reader->start = reader->filled = 0;
}

static bool open_file(ordered *reader, pg_error *error) {
    reader->input = pg_byte_stream_open(reader->playlist.desc.paths[reader->next.file], error);
    return reader->input && pg_byte_stream_skip(reader->input, reader->next.offset, error);
}

/* Reads more after the unparsed bytes, with room for a record of `needed`. */
static int64_t refill(ordered *reader, uint32_t needed, int64_t wait, pg_error *error) {
    reader->filled -= reader->start;
    if (reader->start)
        memmove(reader->buffer, reader->buffer + reader->start, reader->filled);
    reader->start = 0;
    const uint32_t wanted = PG_MAX(needed, reader->playlist.desc.chunk_size);
    if (wanted > reader->room)
        reader->buffer = pg_realloc(reader->buffer, reader->room = wanted, 1);
    const int64_t count = pg_byte_stream_read(reader->input, reader->buffer + reader->filled,
                                              wanted - reader->filled, wait, error);
    reader->filled += (uint32_t)PG_MAX(count, 0);
    return count;
}

/* Parses the buffer up to the first header that follows a packet, so that a batch has one section. */
static pg_parsed parse(ordered *reader, pg_parser *parser) {
    *parser = (pg_parser){.bytes = reader->buffer,
                          .size = reader->filled,
                          .at = reader->start,
                          .stop = reader->start + reader->playlist.desc.chunk_size};
    reader->records.count = 0;
    const pg_parsed parsed = pg_format_parse(parser, &reader->next.section, &reader->records);
    reader->next.offset += parser->at - reader->start;
    reader->start = parser->at;
    return parsed;
}

static pg_read next_records(ordered *reader, int64_t wait, pg_error *error) {
    pg_seek_pos *next = &reader->next;
    while (next->file < reader->playlist.desc.path_count) {
        if (!reader->input && !open_file(reader, error))
            return PG_READ_FAILED;
        memcpy(&reader->last, next, mark_size(next));
        pg_parser parser;
        const pg_parsed parsed = parse(reader, &parser);
        if (reader->records.count > 0)
            return pg_file_filter_check(&reader->filter, &reader->last.section, error) ? PG_READ_PACKETS
                                                                                       : PG_READ_FAILED;
        if (parsed == PG_PARSED_ALL || parsed == PG_PARSED_HEADER)
            continue;

        const int64_t count =
            parsed == PG_PARSED_SHORT ? refill(reader, parser.needed, wait, error) : PG_BYTE_STREAM_END;
        if (count == PG_BYTE_STREAM_IDLE || count == PG_BYTE_STREAM_FAILED)
            return count == PG_BYTE_STREAM_IDLE ? PG_READ_IDLE : PG_READ_FAILED;
        if (count > 0)
            continue;
        if (reader->filled > reader->start || next->offset == 0) {
            parser.bytes = reader->buffer; /* a refill may have moved it */
            pg_format_fail(&parser, parsed, pg_byte_stream_name(reader->playlist.desc.paths[next->file]),
                           next->offset, error);
            return PG_READ_FAILED;
        }
        close_file(reader);
        next->file++;
        next->offset = 0;
        pg_section_reset(&next->section);
    }
    return PG_READ_END;
}

static void show_place(ordered *reader) {
    reader->shown_file = reader->next.file;
    reader->shown_consumed = reader->input ? pg_byte_stream_consumed(reader->input) : 0;
    reader->shown_received = reader->next.received;
}

static pg_read read_batch(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    ordered *reader = (ordered *)source;
    const int64_t started = pg_now();
    const pg_read result = next_records(reader, wait, error);
    if (result == PG_READ_PACKETS) {
        *batch = pg_file_filter_apply(&reader->filter, reader->buffer, &reader->records);
        batch->file = reader->last.file;
        reader->next.received += batch->count;
    } else {
        memcpy(&reader->last, &reader->next, mark_size(&reader->next));
    }
    show_place(reader);
    if (source->kind == PG_SOURCE_FILE) /* a pipe's time is nearly all waiting */
        pg_timing_add(PG_STAGE_READ, pg_now() - started);
    return result;
}

static void describe(pg_source *source, pg_source_status *status) {
    ordered *reader = (ordered *)source;
    *status = pg_playlist_status(&reader->playlist, reader->shown_file, reader->shown_consumed);
    status->received = reader->shown_received;
}

static void close_reader(pg_source *source) {
    ordered *reader = (ordered *)source;
    close_file(reader);
    pg_records_destroy(&reader->records);
    pg_file_filter_close(&reader->filter);
    pg_playlist_close(&reader->playlist);
    free(reader->buffer);
    free(reader);
}

static pg_seek_pos *mark_batch(pg_source *source) {
    const pg_seek_pos *last = &((ordered *)source)->last;
    return pg_copy(last, mark_size(last));
}

/* The file is opened again by the next read, which reports any fault. */
static bool seek(pg_source *source, const pg_seek_pos *mark, pg_error *error) {
    (void)error;
    ordered *reader = (ordered *)source;
    close_file(reader);
    if (mark)
        memcpy(&reader->next, mark, mark_size(mark));
    else
        memset(&reader->next, 0, offsetof(pg_seek_pos, section.interfaces));
    memcpy(&reader->last, &reader->next, mark_size(&reader->next));
    show_place(reader);
    return true;
}

static pg_source *clone_reader(pg_source *source, pg_error *error) {
    return pg_file_open_ordered(pg_playlist_copy(&((ordered *)source)->playlist), true, error);
}

pg_source *pg_file_open_ordered(pg_playlist playlist, bool quiet, pg_error *error) {
    static const pg_source_ops file_ops = {read_batch, describe, close_reader,
                                           mark_batch, seek,     clone_reader};
    static const pg_source_ops stream_ops = {.read = read_batch, .status = describe, .close = close_reader};
    ordered *reader = pg_alloc(1, sizeof *reader);
    reader->base = playlist.any_pipe ? (pg_source){&stream_ops, PG_SOURCE_STREAM}
                                     : (pg_source){&file_ops, PG_SOURCE_FILE};
    reader->playlist = playlist;
    reader->records = pg_records_create(playlist.desc.chunk_size);
    if (pg_file_filter_open(&reader->filter, playlist.desc.filter, quiet ? NULL : &reader->said, error) &&
        open_file(reader, error))
        return &reader->base;
    close_reader(&reader->base);
    return NULL;
}
