#include "record_reader.h"

#include <stdlib.h>

enum { LONGEST_PEEK = 2 * PG_LONGEST_RECORD /* bytes */ };

pg_record_reader *pg_record_reader_create(pg_shared_file *file, uint32_t chunk_size,
                                          const pg_record_pos *from) {
    /* Not zeroed as a whole: few of a section's interfaces are ever used, so most pages stay untouched. */
    pg_record_reader *reader = pg_realloc(NULL, 1, sizeof *reader);
    memset(reader, 0, offsetof(pg_record_reader, pos.section.interfaces));
    reader->file = file;
    reader->path = pg_shared_file_path(file);
    reader->chunk_size = chunk_size;
    reader->bytes = pg_realloc(NULL, reader->room = chunk_size, 1);
    reader->records = pg_records_create(chunk_size);
    if (from)
        memcpy(&reader->pos, from, pg_record_pos_size(from));
    memcpy(&reader->next, &reader->pos, pg_record_pos_size(&reader->pos));
    return reader;
}

void pg_record_reader_destroy(pg_record_reader *reader) {
    pg_byte_stream_close(reader->stream);
    pg_records_destroy(&reader->records);
    free(reader->bytes);
    free(reader);
}

bool pg_record_reader_open(pg_record_reader *reader, pg_error *error) {
    reader->stream = pg_byte_stream_open(reader->file, error);
    return reader->stream && pg_byte_stream_skip(reader->stream, reader->next.offset, error);
}

static void drop_parsed_bytes(pg_record_reader *reader) {
    reader->filled -= reader->start;
    if (reader->start)
        memmove(reader->bytes, reader->bytes + reader->start, reader->filled);
    reader->start = 0;
}

static int64_t fill_to(pg_record_reader *reader, uint32_t size, pg_error *error) {
    if (size > reader->room)
        reader->bytes = pg_realloc(reader->bytes, reader->room = size, 1);
    const int64_t count =
        pg_byte_stream_read(reader->stream, reader->bytes + reader->filled, size - reader->filled, error);
    reader->filled += (uint32_t)PG_MAX(count, 0);
    return count;
}

/* Stops at a header, so that the records have one section. */
static pg_parsed parse_chunk(pg_record_reader *reader, pg_parser *parser) {
    if (reader->start >= reader->chunk_size)
        drop_parsed_bytes(reader);
    memcpy(&reader->pos, &reader->next, pg_record_pos_size(&reader->next));
    *parser = (pg_parser){.bytes = reader->bytes,
                          .size = reader->filled,
                          .at = reader->start,
                          .stop = reader->start + reader->chunk_size,
                          .links = reader->links,
                          .in_order = true,
                          .drops = reader->drops,
                          .offset = reader->next.offset - reader->start};
    const pg_parsed parsed = pg_format_parse(parser, &reader->next.section, &reader->records);
    reader->next.offset += parser->at - reader->start;
    reader->start = parser->at;
    return parsed;
}

pg_read pg_record_reader_read(pg_record_reader *reader, pg_error *error) {
    reader->records.count = reader->ahead_count = 0;
    reader->ahead_known = false;
    if (!reader->stream && !pg_record_reader_open(reader, error))
        return PG_READ_FAILED;
    for (;;) {
        pg_parser parser;
        const pg_parsed parsed = parse_chunk(reader, &parser);
        if (reader->records.count > 0)
            return PG_READ_PACKETS;
        if (parsed == PG_PARSED_ALL || parsed == PG_PARSED_HEADER)
            continue;

        int64_t count = PG_BYTE_STREAM_END;
        if (parsed == PG_PARSED_SHORT) {
            drop_parsed_bytes(reader);
            count = fill_to(reader, PG_MAX(parser.needed, reader->chunk_size), error);
        }
        if (count == PG_BYTE_STREAM_IDLE || count == PG_BYTE_STREAM_FAILED)
            return count == PG_BYTE_STREAM_IDLE ? PG_READ_IDLE : PG_READ_FAILED;
        if (count > 0)
            continue;
        const uint64_t offset = reader->next.offset;
        if (reader->filled == reader->start && offset > 0)
            return PG_READ_END;
        parser.bytes = reader->bytes; /* filling may have moved them */
        reader->not_a_capture = offset == 0 && (reader->filled < 4 || !pg_format_known(reader->bytes));
        pg_format_fail(&parser, parsed, pg_byte_stream_name(reader->path), offset, error);
        return PG_READ_FAILED;
    }
}

/* Parses past `records` with a section of its own, keeping every byte. The read that comes to a fault reports
 * it. */
static void look_ahead(pg_record_reader *reader) {
    enum { SPAN = PG_STRAY_WINDOW * PG_SHORTEST_RECORD };
    pg_section *section = pg_realloc(NULL, 1, sizeof *section);
    memcpy(section, &reader->next.section, pg_section_size(&reader->next.section));
    pg_records found = pg_records_create(SPAN);
    int64_t count = 1;
    reader->ahead_count = 0;
    for (uint32_t at = reader->start;
         count > 0 && reader->ahead_count < PG_STRAY_WINDOW && at - reader->start < LONGEST_PEEK;) {
        pg_parser parser = {.bytes = reader->bytes, .size = reader->filled, .at = at, .stop = at + SPAN};
        found.count = 0;
        const pg_parsed parsed = pg_format_parse(&parser, section, &found);
        at = parser.at;
        for (uint32_t index = 0; index < found.count && reader->ahead_count < PG_STRAY_WINDOW; index++)
            reader->ahead[reader->ahead_count++] = found.stamps[index];
        if (parsed == PG_PARSED_DAMAGE)
            break;
        pg_error ignored;
        if (parsed == PG_PARSED_SHORT)
            count = fill_to(reader, at + parser.needed + PG_FIRST_CHUNK, &ignored);
    }
    reader->ahead_known = count != PG_BYTE_STREAM_IDLE;
    pg_records_destroy(&found);
    free(section);
}

uint32_t pg_record_reader_peek(pg_record_reader *reader, uint32_t record, int64_t *stamps) {
    const uint32_t parsed = PG_MIN(reader->records.count - record - 1, PG_STRAY_WINDOW);
    memcpy(stamps, reader->records.stamps + record + 1, parsed * sizeof *stamps);
    if (parsed < PG_STRAY_WINDOW && !reader->ahead_known)
        look_ahead(reader);
    const uint32_t more = PG_MIN(reader->ahead_count, PG_STRAY_WINDOW - parsed);
    memcpy(stamps + parsed, reader->ahead, more * sizeof *stamps);
    return parsed + more;
}
