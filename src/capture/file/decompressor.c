#include "decompressor.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codecs.h"

enum { BUFFER = 64 << 10, MOST_LAYERS = 5 /* the input, and four compressions one around another */ };

/* The first holds the input, and each other what its codec makes of the one before. */
typedef struct layer {
    uint8_t *bytes;
    size_t at, size; /* bytes[at, size) are still to be taken */
    bool ended;
    bool (*append)(pg_decompressor *self, struct layer *into); /* false at the end; it may add no bytes */
    const pg_codec *codec;
    void *state;
    bool in_frame, starved;
} layer;

struct pg_decompressor {
    pg_byte_supply supply;
    void *context;
    pg_decompress_fault fault; /* the first */
    bool begun;
    layer *top;
    layer layers[MOST_LAYERS];
};

static bool fail_damaged(pg_decompressor *self, const pg_codec *codec, const char *how) {
    pg_decompress_fault *fault = &self->fault;
    if (!*fault->cause) {
        snprintf(fault->cause, sizeof fault->cause, "is cut short or damaged (its %s data %s)", codec->name,
                 how);
        snprintf(fault->cure, sizeof fault->cure, "copy it again");
    }
    return false;
}

static bool fail_unable(pg_decompressor *self, const pg_codec *codec, const char *why) {
    pg_decompress_fault *fault = &self->fault;
    if (!*fault->cause) {
        snprintf(fault->cause, sizeof fault->cause, "cannot be decompressed here (%s)", why);
        snprintf(fault->cure, sizeof fault->cure, "unpack it with %s -d", codec->name);
    }
    return false;
}

static bool append_input(pg_decompressor *self, layer *into) {
    const int64_t count = self->supply(self->context, into->bytes + into->size, BUFFER - into->size);
    if (count < 0 && !*self->fault.cause) {
        snprintf(self->fault.cause, sizeof self->fault.cause, "cannot be read (%s)", strerror(errno));
        snprintf(self->fault.cure, sizeof self->fault.cure, "check the disk");
    }
    into->size += (size_t)PG_MAX(count, 0);
    return count > 0;
}

/* Whether so many bytes, which are few, can be had. */
static bool has(pg_decompressor *self, layer *from, size_t size) {
    while (from->size - from->at < size && !from->ended) {
        memmove(from->bytes, from->bytes + from->at, from->size -= from->at);
        from->at = 0;
        from->ended = !from->append(self, from);
    }
    return from->size - from->at >= size;
}

static void close_codec(layer *into) {
    if (into->codec)
        into->codec->close(into->state);
    free(into->state);
}

/* Bytes after a frame that begin no other may be a frame whose start is damaged, so they are a fault. */
static bool begin_frame(pg_decompressor *self, layer *into) {
    layer *from = into - 1;
    const pg_padding padding = into->codec ? into->codec->padding : PG_PADDING_NONE;
    bool padded = false;
    for (; padding != PG_PADDING_NONE && has(self, from, 1) && from->bytes[from->at] == 0; from->at++)
        padded = true;
    if (!has(self, from, 1))
        return false;
    const pg_codec *codec =
        has(self, from, PG_CODEC_MAGIC) ? pg_codec_find(from->bytes + from->at, into->codec) : NULL;
    if (!codec || (padded && padding == PG_PADDING_AT_END))
        return into->codec && fail_damaged(self, into->codec, "is followed by bytes that begin no frame");
    if (codec != into->codec) {
        close_codec(into);
        into->codec = codec;
        into->state = pg_alloc(1, codec->state_size);
    }
    into->in_frame = true;
    return codec->begin_frame(into->state) || fail_unable(self, codec, "out of memory");
}

/* Input is waited for only once the codec has given all that it can, so that a live pipe is not held back. */
static bool append_decoded(pg_decompressor *self, layer *into) {
    layer *from = into - 1;
    if (!into->in_frame && !begin_frame(self, into))
        return false;
    if (into->starved && !has(self, from, 1))
        return fail_damaged(self, into->codec, "ends early");
    pg_codec_buffers buffers = {.in = from->bytes + from->at,
                                .in_size = from->size - from->at,
                                .out = into->bytes + into->size,
                                .out_size = BUFFER - into->size};
    const pg_codec_result result = into->codec->step(into->state, &buffers);
    from->at = from->size - buffers.in_size;
    into->size = BUFFER - buffers.out_size;
    into->in_frame = result == PG_CODEC_MORE;
    into->starved = buffers.in_size == 0 && buffers.out_size > 0;
    if (result == PG_CODEC_UNABLE)
        return fail_unable(self, into->codec, buffers.why);
    return result != PG_CODEC_DAMAGE || fail_damaged(self, into->codec, "or checksum is wrong");
}

pg_decompressor *pg_decompressor_create(pg_byte_supply supply, void *context) {
    pg_decompressor *self = pg_alloc(1, sizeof *self);
    self->supply = supply;
    self->context = context;
    self->top = self->layers;
    *self->top = (layer){.bytes = pg_realloc(NULL, BUFFER, 1), .append = append_input};
    return self;
}

void pg_decompressor_destroy(pg_decompressor *self) {
    for (layer *each = self->layers; each <= self->top; each++) {
        close_codec(each);
        free(each->bytes);
    }
    free(self);
}

size_t pg_decompressor_read(pg_decompressor *self, const uint8_t **bytes) {
    while (!self->begun && self->top < &self->layers[MOST_LAYERS - 1] &&
           has(self, self->top, PG_CODEC_MAGIC) && pg_codec_find(self->top->bytes, NULL))
        *++self->top = (layer){.bytes = pg_realloc(NULL, BUFFER, 1), .append = append_decoded};
    self->begun = true;
    layer *top = self->top;
    has(self, top, 1);
    const size_t size = top->size - top->at;
    *bytes = top->bytes + top->at;
    top->at = top->size;
    return size;
}

pg_decompress_fault pg_decompressor_fault(const pg_decompressor *self) {
    return self->fault;
}
