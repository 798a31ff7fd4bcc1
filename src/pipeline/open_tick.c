#include "open_tick.h"

#include <stdlib.h>

static void add_sample(pg_open_tick *self, pg_conversation_sample *sample) {
    self->samples = (pg_conversation_sample **)pg_realloc((void *)self->samples, self->sample_count + 1,
                                                          sizeof(pg_conversation_sample *));
    self->samples[self->sample_count++] = sample;
}

static void drop_parts(pg_open_tick *self) {
    while (self->part_count > 0)
        free((void *)self->parts[--self->part_count].whole.list);
    free(self->parts);
    self->parts = NULL;
    self->records = 0;
}

static void sample_parts(pg_open_tick *self) {
    if (self->part_count == 0)
        return;
    add_sample(
        self, pg_conversation_sample_of(&(pg_tick_records){.parts = self->parts, .count = self->part_count}));
    drop_parts(self);
}

static void add_part(pg_open_tick *self, pg_packed_conversations part) {
    pg_conversation *const copy = pg_copy(part.whole.list, pg_packed_conversations_size(&part));
    part.whole.list = copy;
    part.shorts = (const pg_short_conversation *)(copy + part.whole.count);
    self->parts = pg_realloc(self->parts, self->part_count + 1, sizeof *self->parts);
    self->parts[self->part_count++] = part;
    self->records += pg_packed_conversations_count(&part);
    if (self->records > PG_MOST_WAITING_RECORDS)
        sample_parts(self);
}

void pg_open_tick_add(pg_open_tick *self, int64_t tick, const pg_segment *segment) {
    if (tick != self->tick)
        pg_open_tick_clear(self);
    self->tick = tick;
    if (segment->sample)
        add_sample(self, pg_conversation_sample_copy(segment->sample));
    for (uint32_t part = 0; part < segment->conversation_parts; part++)
        add_part(self, segment->conversations[part]);
}

pg_tick_samples pg_open_tick_samples(pg_open_tick *self, int64_t tick) {
    if (tick != self->tick)
        pg_open_tick_clear(self);
    sample_parts(self);
    return (pg_tick_samples){(const pg_conversation_sample *const *)self->samples, self->sample_count};
}

void pg_open_tick_clear(pg_open_tick *self) {
    drop_parts(self);
    while (self->sample_count > 0)
        free(self->samples[--self->sample_count]);
    free((void *)self->samples);
    self->samples = NULL;
}
