#include "portglow/playback/silences.h"

#include <pthread.h>

#include "portglow/base/interrupt.h"
#include "portglow/base/progress.h"
#include "portglow/base/time_text.h"
#include "portglow/store/timeline.h"

enum { PACKETS_A_STEP = 1 << 20 /* between looks for an interrupt */ };

pg_time_range pg_silence_next_skip(pg_time_range gap, int64_t time, const pg_time_set *kept) {
    if (gap.to - gap.from <= PG_SILENCE)
        return (pg_time_range){0};
    pg_time_range skip = {PG_MAX(time, gap.from + PG_LINGER), gap.to - PG_RUN_UP};
    size_t next = pg_time_set_before(kept, skip.from);
    if (next < kept->count && kept->list[next].from <= skip.from)
        skip.from = kept->list[next++].to;
    if (next < kept->count)
        skip.to = PG_MIN(skip.to, kept->list[next].from);
    return skip.from < skip.to ? skip : (pg_time_range){0};
}

typedef struct activity_reader {
    pthread_mutex_t lock;
    pg_activity found;
} activity_reader;

static bool note_batch(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    activity_reader *self = context;
    const int64_t *times = batch->times;
    pthread_mutex_lock(&self->lock);
    if (batch->first_packet == 0)
        self->found.first_stamp = batch->stamps[0];
    self->found.packets += batch->count;
    for (uint32_t first = 0, last; first < batch->count; first = last + 1) {
        last = times[batch->count - 1] - times[first] <= PG_SILENCE ? batch->count - 1 : first;
        pg_time_set_add(&self->found.busy, (pg_time_range){times[first], times[last] + 1}, PG_SILENCE);
    }
    pthread_mutex_unlock(&self->lock);
    return true;
}

pg_activity pg_activity_read(pg_recording *recording, int64_t until, uint32_t threads) {
    activity_reader self = {.lock = PTHREAD_MUTEX_INITIALIZER};
    pg_error error;
    pg_recording_reader *reader = pg_recording_reader_open(
        recording, 0, threads, (pg_batch_consumer){.context = &self, .consume = note_batch}, &error);
    pg_progress progress = {.verb = "measuring"};
    pg_step step = reader ? PG_STEP_MORE : PG_STEP_FAILED;
    for (int64_t from = 0; step == PG_STEP_MORE && !pg_interrupted();) {
        pg_progress_show(&progress, -1, pg_format_time(from, false).text);
        step = pg_recording_reader_read(reader, &from, until, PACKETS_A_STEP, &error);
    }
    pg_progress_end(&progress);
    pg_recording_reader_close(reader);
    self.found.whole = step == PG_STEP_END || step == PG_STEP_FAILED;
    return self.found;
}

int64_t pg_activity_end(const pg_activity *activity) {
    return activity->busy.count ? activity->busy.list[activity->busy.count - 1].to : 0;
}

pg_time_set pg_activity_skips(const pg_activity *activity, int64_t length, const pg_time_set *kept) {
    const pg_time_set *busy = &activity->busy;
    pg_time_set skips = {0};
    for (size_t at = 0; at <= busy->count; at++) {
        const pg_time_range gap = {at ? busy->list[at - 1].to : 0,
                                   at < busy->count ? PG_MIN(busy->list[at].from, length) : length};
        for (pg_time_range skip = {0}; (skip = pg_silence_next_skip(gap, skip.to, kept)).to;)
            pg_time_set_add(&skips, skip, 0);
    }
    return skips;
}
