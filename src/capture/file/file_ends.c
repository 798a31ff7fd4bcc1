#include "file_ends.h"

#include <stdlib.h>

#include "record_reader.h"

enum {
    MOST_HEAD_RECORDS = 4096, /* searched for stamps that are not zero */
    FEWEST_TAIL_RECORDS = 8,
    SHORTEST_TAIL = 16 << 10,
    LONGEST_TAIL = 4 << 20,
    MOST_GUESSES = 16
};

static bool read_more(pg_record_reader *reader, uint64_t *records) {
    const bool more = pg_record_reader_read(reader, &(pg_error){0}) == PG_READ_PACKETS;
    *records += more ? reader->records.count : 0;
    return more;
}

/* The reader holds the file's first records. */
static int64_t find_first_stamp(pg_record_reader *reader, uint64_t *records) {
    int64_t stamps[MOST_HEAD_RECORDS];
    uint32_t count = 0, nonzero = 0;
    do {
        for (uint32_t at = 0; at < reader->records.count && count < MOST_HEAD_RECORDS; at++)
            nonzero += (stamps[count++] = reader->records.stamps[at]) != 0;
    } while (nonzero < PG_STRAY_WINDOW && count < MOST_HEAD_RECORDS && read_more(reader, records));
    return pg_stamps_first(stamps, count);
}

/* Whether the records from parser.at on lead to the end of the bytes, or to a last record that is cut short.
 */
static bool parse_to_end(pg_parser parser, pg_section *section, pg_records *records) {
    const bool guessed = section->format != PG_FILE_UNREAD;
    pg_parsed parsed = PG_PARSED_HEADER;
    records->count = 0;
    while (parsed == PG_PARSED_HEADER)
        parsed = pg_format_parse(&parser, section, records);
    /* A wrong guess, as into a capture that a packet carries, soon comes to nonsense. */
    return parsed != PG_PARSED_DAMAGE &&
           (guessed ? records->count >= FEWEST_TAIL_RECORDS && parser.at > parser.size / 2
                    : records->count > 0);
}

/* Parses the file from the first record after `offset`. `head` is its section where the stamps began. */
static bool parse_tail(pg_byte_stream *stream, uint64_t offset, const pg_section *head, pg_records *records) {
    const uint32_t size = (uint32_t)(pg_byte_stream_size(stream) - offset);
    uint8_t *bytes = pg_realloc(NULL, size, 1);
    pg_section *section = pg_realloc(NULL, 1, sizeof *section);
    pg_parser parser = {.bytes = bytes, .size = size, .stop = size};
    pg_error ignored;
    const bool loaded = pg_byte_stream_skip(stream, offset, &ignored) &&
                        pg_byte_stream_read(stream, bytes, size, &ignored) == size;
    pg_section_reset(section);
    bool found = loaded && offset == 0 && parse_to_end(parser, section, records);
    for (uint32_t guess = 0; loaded && offset > 0 && !found && guess < MOST_GUESSES; guess++) {
        memcpy(section, head, pg_section_size(head));
        parser.at = pg_format_guess(&parser, section);
        found = parse_to_end(parser, section, records);
        parser.at += 4;
    }
    free(section);
    free(bytes);
    return found;
}

static int64_t latest_stamp(const int64_t *stamps, uint32_t count) {
    int64_t latest = pg_stamps_first(stamps, count);
    for (uint32_t at = 0; at < count; at++)
        if (!pg_stamp_jumps(latest, stamps[at]) ||
            !pg_stamp_is_stray(latest, stamps[at], stamps + at + 1, count - at - 1))
            latest = PG_MAX(latest, stamps[at]);
    return latest;
}

static int64_t find_last_stamp(pg_record_reader *reader, int64_t first_stamp) {
    const uint64_t size = pg_byte_stream_size(reader->stream);
    int64_t last = -1;
    for (uint32_t span = SHORTEST_TAIL; span <= LONGEST_TAIL && last < first_stamp; span *= 4) {
        const uint64_t offset = (size - PG_MIN(size, span)) & ~UINT64_C(3); /* as pcapng aligns its blocks */
        pg_records records = pg_records_create((uint32_t)(size - offset));
        if (parse_tail(reader->stream, offset, &reader->pos.section, &records))
            last = latest_stamp(records.stamps, records.count);
        pg_records_destroy(&records);
    }
    /* A file that ends before it begins has had its clock set back, from who knows how far on. */
    return last < first_stamp ? PG_FOREVER : last;
}

/* From the `records` that have been read, and some more. */
static uint64_t estimate_packets(pg_record_reader *reader, uint64_t records, uint64_t size) {
    enum { LARGE_FILE = 16 << 20, SAMPLE = 64 << 10 };
    if (size < LARGE_FILE)
        return 0;
    while (reader->next.offset < SAMPLE && read_more(reader, &records))
        continue;
    return (uint64_t)((double)size * (double)records / (double)reader->next.offset);
}

static bool read_open_file(pg_file_ends *ends, pg_record_reader *reader, bool with_stamps,
                           pg_file_filter *filter, pg_error *error) {
    ends->kind = pg_byte_stream_kind_of(reader->stream);
    ends->size = pg_byte_stream_size(reader->stream);
    const pg_read result = pg_record_reader_read(reader, error);
    ends->gives_nothing = reader->not_a_capture || (with_stamps && result == PG_READ_FAILED);
    if (ends->gives_nothing || !pg_file_filter_check(filter, &reader->pos.section, error))
        return false;
    if (result != PG_READ_PACKETS)
        return true;
    uint64_t records = reader->records.count;
    if (with_stamps)
        ends->first_stamp = find_first_stamp(reader, &records);
    if (ends->kind != PG_BYTE_STREAM_PLAIN)
        return true;
    ends->packets = estimate_packets(reader, records, ends->size);
    if (with_stamps)
        ends->last_stamp = find_last_stamp(reader, ends->first_stamp);
    return true;
}

bool pg_file_ends_read(pg_file_ends *ends, pg_shared_file *file, bool with_stamps, pg_file_filter *filter,
                       pg_error *error) {
    *ends = (pg_file_ends){.kind = PG_BYTE_STREAM_PIPE, .first_stamp = -1, .last_stamp = PG_FOREVER};
    if (pg_byte_stream_is_pipe(pg_shared_file_path(file)))
        return true;
    pg_record_reader *reader = pg_record_reader_create(file, PG_FIRST_CHUNK, NULL);
    const bool sound =
        pg_record_reader_open(reader, error) && read_open_file(ends, reader, with_stamps, filter, error);
    pg_record_reader_destroy(reader);
    return sound;
}
