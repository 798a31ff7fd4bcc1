#include "support/memory_source.h"

#include <stdlib.h>
#include <string.h>

enum { FRAME = 42, MOST = 256 };

typedef struct reader {
    pg_source source;
    memory_source *recording;
    bool clone;
    uint32_t first; /* of the batch last read */
    atomic_uint next;
    uint8_t bytes[MOST][FRAME];
    pg_descriptor descriptors[MOST];
    int64_t stamps[MOST];
} reader;

static void put16(uint8_t *at, uint32_t value) {
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static void write_frame(uint8_t frame[FRAME], const memory_packet *packet) {
    static const uint8_t blank[FRAME] = {[12] = 0x08, [14] = 0x45, [22] = 64, [23] = 17};
    memcpy(frame, blank, FRAME);
    put16(frame + 16, packet->length - 14);
    put16(frame + 34, packet->src);
    put16(frame + 36, packet->dst);
    put16(frame + 38, packet->length - 34);
}

static pg_read read_source(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error) {
    reader *self = (reader *)source;
    memory_source *recording = self->recording;
    const bool whole = source->kind == PG_SOURCE_FILE || recording->closed;
    const uint32_t left = (whole ? recording->count : recording->arrived) - self->next;
    recording->reads += !self->clone;
    if (left == 0 && !whole) {
        pg_sleep(PG_MIN(wait, 2 * PG_MILLISECOND));
        return PG_READ_IDLE;
    }
    if (left == 0)
        return !recording->cut_short || pg_fail(error, "the memory source is cut short") ? PG_READ_END
                                                                                         : PG_READ_FAILED;
    const uint32_t count = PG_MIN(left, recording->batch ? recording->batch : 64);
    self->first = self->next;
    for (uint32_t index = 0; index < count; index++) {
        const memory_packet *packet = &recording->packets[self->first + index];
        write_frame(self->bytes[index], packet);
        self->descriptors[index] = (pg_descriptor){index * FRAME, FRAME, packet->length, PG_LINK_ETHERNET, 0};
        self->stamps[index] = packet->stamp;
    }
    self->next += count;
    *batch = (pg_batch){self->bytes[0], self->descriptors, self->stamps, NULL, count};
    return PG_READ_PACKETS;
}

static void describe(pg_source *source, pg_source_status *status) {
    const reader *self = (const reader *)source;
    const double progress = (double)self->next / PG_MAX(self->recording->count, 1);
    *status = (pg_source_status){.name = "memory_source",
                                 .progress = source->kind == PG_SOURCE_FILE ? progress : -1,
                                 .received = self->next};
}

static void close_source(pg_source *source) {
    free(source);
}

static pg_seek_pos *mark(pg_source *source) {
    return pg_copy(&((reader *)source)->first, sizeof(uint32_t));
}

static bool seek(pg_source *source, const pg_seek_pos *place, pg_error *error) {
    reader *self = (reader *)source;
    (void)error;
    self->next = self->first = place ? *(const uint32_t *)place : 0;
    return true;
}

static reader *create(memory_source *recording, pg_source_kind kind);

static pg_source *clone_source(pg_source *source, pg_error *error) {
    reader *copy = create(((reader *)source)->recording, source->kind);
    (void)error;
    copy->clone = true;
    return &copy->source;
}

static reader *create(memory_source *recording, pg_source_kind kind) {
    static const pg_source_ops once = {.read = read_source, .status = describe, .close = close_source};
    static const pg_source_ops again = {read_source, describe, close_source, mark, seek, clone_source};
    reader *self = pg_alloc(1, sizeof(reader));
    self->source = (pg_source){kind == PG_SOURCE_FILE ? &again : &once, kind};
    self->recording = recording;
    return self;
}

void memory_source_open(memory_source *recording, pg_source_kind kind, pg_rx_queues *queues) {
    *queues = (pg_rx_queues){{&create(recording, kind)->source}, 1};
}
