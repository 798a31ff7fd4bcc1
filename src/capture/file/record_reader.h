/* The records of one file or pipe, parsed a chunk at a time. */
#pragma once

#include "byte_stream.h"
#include "format.h"
#include "portglow/capture/source.h"
#include "stamps.h"

/* Where a parse began. Zeroed, it is the start of the file. */
typedef struct pg_record_pos {
    uint64_t offset;
    pg_section section;
} pg_record_pos;

/* The part in use, which is all that a copy needs. */
static inline size_t pg_record_pos_size(const pg_record_pos *pos) {
    return offsetof(pg_record_pos, section) + pg_section_size(&pos->section);
}

/* One thread at a time. */
typedef struct pg_record_reader {
    pg_shared_file *file;
    const char *path;
    uint32_t chunk_size;
    pg_byte_stream *stream; /* NULL until it is opened */
    pg_drop_records *drops; /* NULL, or the owner's list, to which reads add */
    pg_link_table *links;   /* likewise */
    bool not_a_capture;     /* why a read failed */

    uint8_t *bytes;
    uint32_t room, start, filled; /* bytes[start, filled) are read and not yet parsed */
    pg_records records;           /* of the last read, all in one section */
    pg_record_pos pos, next;      /* of those records, and of bytes[start] */

    int64_t ahead[PG_STRAY_WINDOW]; /* the stamps after `records`, once they have been asked for */
    uint32_t ahead_count;
    bool ahead_known;
} pg_record_reader;

/* Touches no file. A NULL `from` is the start. */
pg_record_reader *pg_record_reader_create(pg_shared_file *file, uint32_t chunk_size,
                                          const pg_record_pos *from);
void pg_record_reader_destroy(pg_record_reader *reader);

/* The first read does this where the caller has not. */
bool pg_record_reader_open(pg_record_reader *reader, pg_error *error);

/* Replaces `records` with the next ones: at least one, or none if the result is not PG_READ_PACKETS. It never
 * waits for a pipe. */
pg_read pg_record_reader_read(pg_record_reader *reader, pg_error *error);

/* Copies the PG_STRAY_WINDOW stamps that follow a record, wherever the chunk ends, and returns their number.
 * There are fewer at the end of the file, at damage, and where a pipe has no more yet. It may move `bytes`.
 */
uint32_t pg_record_reader_peek(pg_record_reader *reader, uint32_t record, int64_t *stamps);
