/* The compression formats behind one set of operations, each by its own library, a frame at a time. */
#pragma once

#include "portglow/base/base.h"

enum { PG_CODEC_MAGIC = 4 /* bytes that tell a frame's format */ };

typedef enum pg_codec_result {
    PG_CODEC_MORE,
    PG_CODEC_FRAME_END, /* and all its bytes have been given */
    PG_CODEC_DAMAGE,
    PG_CODEC_UNABLE /* the frame may be sound */
} pg_codec_result;

/* A step moves both pointers on, and lowers their sizes, also where it fails. */
typedef struct pg_codec_buffers {
    const uint8_t *in;
    uint8_t *out;
    size_t in_size, out_size;
    const char *why; /* after a failure, or NULL */
} pg_codec_buffers;

/* Where a format allows zeros after a frame. */
typedef enum pg_padding { PG_PADDING_NONE, PG_PADDING_AT_END, PG_PADDING_ANYWHERE } pg_padding;

typedef struct pg_codec {
    const char *name; /* also that of its tool */
    pg_padding padding;
    size_t state_size;                /* zeroed at first, and kept from frame to frame */
    bool (*begin_frame)(void *state); /* false where memory is short */
    pg_codec_result (*step)(void *state, pg_codec_buffers *buffers);
    void (*close)(void *state);
} pg_codec;

/* For the frame that starts with these PG_CODEC_MAGIC bytes, or NULL. `previous` had the frame before. */
const pg_codec *pg_codec_find(const uint8_t *start, const pg_codec *previous);
