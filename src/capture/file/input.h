/* The bytes of one file or pipe, in order and decompressed. */
#pragma once

#include "portglow/base.h"

typedef enum pg_input_kind {
    PG_INPUT_PLAIN, /* a capture file that can be read at any offset */
    PG_INPUT_PACKED,
    PG_INPUT_PIPE
} pg_input_kind;

typedef struct pg_input pg_input; /* one thread at a time */

const char *pg_input_name(const char *path); /* for messages */

/* Never waits, not even for a FIFO's writer. `path` must outlive the input. Returns NULL on failure. */
pg_input *pg_input_open(const char *path, pg_error *error);
void pg_input_close(pg_input *input); /* accepts NULL */

/* Without opening it, which would disturb a FIFO's writer. */
bool pg_input_is_pipe(const char *path);
pg_input_kind pg_input_kind_of(const pg_input *input);
uint64_t pg_input_size(const pg_input *input);     /* on disk, when it was opened */
uint64_t pg_input_consumed(const pg_input *input); /* of that size */

enum { PG_INPUT_END = 0, PG_INPUT_IDLE = -1, PG_INPUT_FAILED = -2 };

/* Returns a count of bytes, or one of the above. Only a pipe is ever idle. */
int64_t pg_input_read(pg_input *input, uint8_t *bytes, uint32_t size, int64_t wait, pg_error *error);

/* Moves a file that has just been opened to this offset in its decompressed bytes. */
bool pg_input_skip(pg_input *input, uint64_t offset, pg_error *error);

bool pg_input_fail_truncated(const char *path, uint64_t offset, pg_error *error);
