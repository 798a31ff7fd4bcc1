/* The bytes of one file or pipe, in order and decompressed. */
#pragma once

#include "file_table.h"

typedef enum pg_byte_stream_kind {
    PG_BYTE_STREAM_PLAIN, /* a capture file that can be read at any offset */
    PG_BYTE_STREAM_COMPRESSED,
    PG_BYTE_STREAM_PIPE
} pg_byte_stream_kind;

typedef struct pg_byte_stream pg_byte_stream; /* one thread at a time */

const char *pg_byte_stream_name(const char *path); /* for messages */

/* Never waits, not even for a FIFO's writer. Returns NULL on failure. */
pg_byte_stream *pg_byte_stream_open(pg_shared_file *shared, pg_error *error);
void pg_byte_stream_close(pg_byte_stream *stream); /* accepts NULL */

/* Neither opens it, which would disturb a FIFO's writer. */
bool pg_byte_stream_is_pipe(const char *path);
pg_file_id pg_byte_stream_id(const char *path); /* zero where there is no such file */

pg_byte_stream_kind pg_byte_stream_kind_of(const pg_byte_stream *stream);
uint64_t pg_byte_stream_size(const pg_byte_stream *stream);     /* on disk, when it was opened */
uint64_t pg_byte_stream_consumed(const pg_byte_stream *stream); /* of that size */

enum { PG_BYTE_STREAM_END = 0, PG_BYTE_STREAM_IDLE = -1, PG_BYTE_STREAM_FAILED = -2 };

/* Returns a count of bytes, or one of the above. Only a pipe is ever idle. */
int64_t pg_byte_stream_read(pg_byte_stream *stream, uint8_t *bytes, uint32_t size, pg_error *error);

/* Sleeps until one of these pipes is no longer idle, for at most `wait`. */
void pg_byte_stream_wait(pg_byte_stream *const *pipes, uint32_t count, int64_t wait);

/* Moves to this offset in the decompressed bytes. Only a plain file can go back. */
bool pg_byte_stream_skip(pg_byte_stream *stream, uint64_t offset, pg_error *error);

bool pg_byte_stream_fail_truncated(const char *path, uint64_t offset, pg_error *error);
