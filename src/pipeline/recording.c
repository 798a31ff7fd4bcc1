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

typedef struct reading {
    int64_t from;
    pg_batch_consumer consumer;
} reading;

static bool consume_from(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    const reading *self = context;
    if (batch->times[batch->count - 1] < self->from)
        return true;
    uint32_t early = 0;
    while (batch->times[early] < self->from)
        early++;
    const pg_batch part = pg_batch_part(batch, early, batch->count - early);
    return self->consumer.consume(self->consumer.context, worker, &part, error);
}

bool pg_recording_read(pg_recording *recording, int64_t pass_start, int64_t from, int64_t to,
                       pg_batch_consumer consumer, pg_error *error) {
    pg_rx_queues queues;
    if (!pg_recording_can_read_again(recording))
        return pg_fail(error,
                       "live input and pipes cannot be read again; save them with -w and open the file");
    if (!pg_source_clone(recording->source, 1, &queues, error))
        return false;
    const pg_pipeline_desc desc = {
        .queues = &queues,
        .backend = recording->backend,
        .consumers = {{{.context = &(reading){from, consumer}, .consume = consume_from}}, 1},
        .pass = {.start = pass_start, .most_packets = recording->limits.packets}};
    const int64_t duration = recording->limits.duration ? recording->limits.duration : PG_FOREVER;
    pg_pipeline *pipeline = pg_pipeline_create(&desc, error);
    pg_input_position *position = position_before(recording, PG_MAX(from, pass_start) - pass_start);
    pg_step step = pipeline && (!position || pg_pipeline_seek(pipeline, position, desc.pass, error))
                       ? PG_STEP_MORE
                       : PG_STEP_FAILED;
    while (step == PG_STEP_MORE)
        step = pg_pipeline_step(pipeline, PG_MIN(PG_MAX(to, pass_start) - pass_start, duration), 0, error);
    pg_input_position_destroy(position);
    pg_pipeline_destroy(pipeline);
    pg_rx_queues_close(&queues);
    pg_error later;
    const bool flushed =
        !consumer.flush || consumer.flush(consumer.context, 0, step == PG_STEP_FAILED ? &later : error);
    return flushed && step != PG_STEP_FAILED;
}
