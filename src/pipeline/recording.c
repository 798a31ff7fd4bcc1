#include "portglow/pipeline/recording.h"

#include <stdlib.h>

enum { MOST_POSITIONS = 2048, FIRST_SPACING = 16384 /* packets */ };

struct pg_recording {
    pg_source *source;
    pg_limits limits;
    pg_backend_config backend;
    pthread_mutex_t lock; /* guards the rest */
    pg_playhead playhead;
    uint64_t spacing, next_wanted;   /* in packets */
    int64_t time_spacing, next_time; /* since under a filter, few packets may stand for much of the file */
    uint64_t packets;
    uint32_t count;
    pg_input_position *positions[MOST_POSITIONS]; /* in order */
};

pg_recording *pg_recording_create(pg_source *source, pg_limits limits, pg_tunnels tunnels,
                                  const pg_rules *rules) {
    pg_recording *recording = pg_alloc(1, sizeof *recording);
    recording->source = source;
    recording->limits = limits;
    recording->backend = (pg_backend_config){.tunnels = tunnels, .rules = rules};
    recording->playhead.speed = 1;
    recording->packets = UINT64_MAX;
    recording->spacing = recording->next_wanted = FIRST_SPACING;
    recording->time_spacing = recording->next_time = PG_SECOND;
    pthread_mutex_init(&recording->lock, NULL);
    return recording;
}

void pg_recording_destroy(pg_recording *recording) {
    if (!recording)
        return;
    while (recording->count > 0)
        pg_input_position_destroy(recording->positions[--recording->count]);
    pthread_mutex_destroy(&recording->lock);
    free(recording);
}

void pg_recording_set_playhead(pg_recording *recording, pg_playhead playhead) {
    pthread_mutex_lock(&recording->lock);
    recording->playhead = playhead;
    pthread_mutex_unlock(&recording->lock);
}

pg_playhead pg_recording_playhead(pg_recording *recording) {
    pthread_mutex_lock(&recording->lock);
    const pg_playhead playhead = recording->playhead;
    pthread_mutex_unlock(&recording->lock);
    return playhead;
}

bool pg_recording_can_read_again(const pg_recording *recording) {
    return pg_source_can_read_again(recording->source->kind);
}

static void drop_every_other(pg_recording *recording) {
    for (uint32_t index = 0; index < MOST_POSITIONS / 2; index++) {
        pg_input_position_destroy(recording->positions[2 * index]);
        recording->positions[index] = recording->positions[2 * index + 1];
    }
    recording->count = MOST_POSITIONS / 2;
    recording->spacing = PG_MAX(recording->spacing, recording->next_wanted / recording->count);
    recording->time_spacing = PG_MAX(recording->time_spacing, recording->next_time / recording->count);
}

void pg_recording_note_position(pg_recording *recording, const pg_pipeline *pipeline) {
    const pg_pipeline_progress progress = pg_pipeline_describe(pipeline);
    pthread_mutex_lock(&recording->lock);
    const bool due = progress.packets >= recording->next_wanted || progress.last_time >= recording->next_time;
    pg_input_position *position = due ? pg_pipeline_position(pipeline) : NULL;
    if (position) {
        if (recording->count == MOST_POSITIONS)
            drop_every_other(recording);
        recording->positions[recording->count++] = position;
        recording->next_wanted = progress.packets + recording->spacing;
        recording->next_time = progress.last_time + recording->time_spacing;
    }
    pthread_mutex_unlock(&recording->lock);
}

/* A limit on packets may end a later pass of a loop early. */
void pg_recording_note_end(pg_recording *recording, const pg_pipeline *pipeline) {
    pthread_mutex_lock(&recording->lock);
    if (recording->packets == UINT64_MAX)
        recording->packets = pg_pipeline_describe(pipeline).packets;
    pthread_mutex_unlock(&recording->lock);
}

uint64_t pg_recording_packets(pg_recording *recording) {
    pthread_mutex_lock(&recording->lock);
    const uint64_t packets = recording->packets;
    pthread_mutex_unlock(&recording->lock);
    return packets;
}

/* The last with every packet before `time`, or NULL. */
static pg_input_position *position_before(pg_recording *recording, int64_t time) {
    pthread_mutex_lock(&recording->lock);
    uint32_t count = recording->count;
    while (count > 0 && pg_input_position_describe(recording->positions[count - 1]).last_time >= time)
        count--;
    pg_input_position *found = count ? pg_input_position_copy(recording->positions[count - 1]) : NULL;
    pthread_mutex_unlock(&recording->lock);
    return found;
}

struct pg_recording_reader {
    pg_recording *recording;
    pg_batch_consumer consumer;
    pg_pipeline_pass pass;
    pg_rx_queues queues;
    pg_pipeline *pipeline;
    int64_t from; /* changes only while no packet is under way */
};

static bool consume_from(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    const pg_recording_reader *self = context;
    const uint32_t early = pg_batch_first_at(batch, self->from);
    const pg_batch part = pg_batch_part(batch, early, batch->count - early);
    return part.count == 0 || self->consumer.consume(self->consumer.context, worker, &part, error);
}

pg_recording_reader *pg_recording_reader_open(pg_recording *recording, int64_t pass_start, uint32_t threads,
                                              pg_batch_consumer consumer, pg_error *error) {
    if (!pg_recording_can_read_again(recording)) {
        pg_fail(error, "live input and pipes cannot be read again; save them with -w and open the file");
        return NULL;
    }
    pg_recording_reader *self = pg_alloc(1, sizeof *self);
    self->recording = recording;
    self->consumer = consumer;
    self->pass = (pg_pipeline_pass){.start = pass_start, .most_packets = recording->limits.packets};
    const pg_pipeline_desc desc = {.queues = &self->queues,
                                   .backend = recording->backend,
                                   .consumers = {{{.context = self, .consume = consume_from}}, 1},
                                   .pass = self->pass};
    if (pg_source_clone(recording->source, threads, &self->queues, error))
        self->pipeline = pg_pipeline_create(&desc, error);
    if (self->pipeline)
        return self;
    pg_recording_reader_close(self);
    return NULL;
}

void pg_recording_reader_close(pg_recording_reader *self) {
    if (!self)
        return;
    pg_pipeline_destroy(self->pipeline);
    pg_rx_queues_close(&self->queues);
    free(self);
}

static int64_t within_pass(const pg_recording_reader *self, int64_t time) {
    return PG_MAX(time, self->pass.start) - self->pass.start;
}

static bool skip_ahead(pg_recording_reader *self, pg_error *error) {
    pg_input_position *position = position_before(self->recording, within_pass(self, self->from));
    const bool helps = position && pg_input_position_describe(position).packets >
                                       pg_pipeline_describe(self->pipeline).packets;
    const bool well = !helps || pg_pipeline_seek(self->pipeline, position, self->pass, error);
    pg_input_position_destroy(position);
    return well;
}

pg_step pg_recording_reader_read(pg_recording_reader *self, int64_t *from, int64_t to, uint64_t most,
                                 pg_error *error) {
    const int64_t duration = self->recording->limits.duration;
    const int64_t until = PG_MIN(within_pass(self, to), duration ? duration : PG_FOREVER);
    self->from = *from;
    pg_step step = skip_ahead(self, error) ? PG_STEP_MORE : PG_STEP_FAILED;
    const uint64_t before = pg_pipeline_describe(self->pipeline).packets;
    while (step == PG_STEP_MORE && pg_pipeline_describe(self->pipeline).packets - before < most)
        step = pg_pipeline_step(self->pipeline, until, 0, error);
    if (step == PG_STEP_MORE)
        pg_pipeline_pause(self->pipeline);
    *from = PG_MAX(
        *from, step == PG_STEP_MORE ? self->pass.start + pg_pipeline_describe(self->pipeline).last_time : to);
    return step;
}

bool pg_recording_read(pg_recording *recording, int64_t pass_start, int64_t from, int64_t to,
                       pg_batch_consumer consumer, pg_error *error) {
    pg_recording_reader *reader = pg_recording_reader_open(recording, pass_start, 1, consumer, error);
    const bool whole =
        reader && pg_recording_reader_read(reader, &from, to, UINT64_MAX, error) != PG_STEP_FAILED;
    pg_recording_reader_close(reader);
    return whole;
}
