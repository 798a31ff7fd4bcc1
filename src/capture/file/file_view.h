/* A stretch of a plain file in memory, for one thread: either read into a buffer or mapped. */
#pragma once

#include "file_table.h"

typedef struct pg_file_view {
    const uint8_t *bytes;
    uint32_t size;
    bool truncated; /* the file has turned out shorter than it was */
    int failure;    /* an errno value, or 0 */

    pg_shared_file *shared;
    int file; /* borrowed from it */
    uint64_t file_size, offset;
    uint8_t *buffer;
    uint32_t buffer_size;
    uint8_t *lent; /* or NULL: used in place of the buffer while the bytes fit */
    uint32_t lent_size;
    bool mapped;
    uint8_t *map;
    uint64_t map_offset, map_size;
} pg_file_view;

#define PG_FILE_VIEW_CLOSED ((pg_file_view){.file = -1})

/* Closes any earlier file. Where this one cannot be opened, `failure` says why. */
void pg_file_view_open(pg_file_view *view, pg_shared_file *shared, uint64_t file_size);
void pg_file_view_close(pg_file_view *view);

/* Makes the view start at `offset`, empty. Mapping pays where few of the bytes will be read. */
void pg_file_view_move(pg_file_view *view, uint64_t offset, bool mapped);

/* Grows it to `size` bytes; false where the file has fewer. `bytes` may change. */
bool pg_file_view_grow(pg_file_view *view, uint32_t size);

/* Gives up the bytes, so that a mapping holds no more of the file than one view. */
void pg_file_view_release(pg_file_view *view);
