#include "checkpoints.h"

#include <stdlib.h>

enum { MOST_CHECKPOINTS = 512, WORK_A_SNAPSHOT = 20 /* times as long as taking it */ };

#define FIRST_SPACING (2 * PG_MILLISECOND)
#define LONGEST_PAUSE (60 * PG_MILLISECOND)

struct pg_checkpoints {
    pthread_mutex_t lock; /* guards the rest, and each one's `users` and `work` */
    uint64_t cap, bytes;
    int64_t spacing; /* the work to leave between two; it grows as they are thinned */
    uint32_t count;
    pg_checkpoint *list[MOST_CHECKPOINTS + 1]; /* in order */
};

pg_checkpoints *pg_checkpoints_create(uint64_t cap) {
    pg_checkpoints *self = pg_alloc(1, sizeof *self);
    self->cap = cap;
    self->spacing = FIRST_SPACING;
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void pg_checkpoints_destroy(pg_checkpoints *self) {
    pg_checkpoints_clear(self);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static void release(pg_checkpoint *checkpoint) {
    if (--checkpoint->users > 0)
        return;
    pg_input_position_destroy(checkpoint->position);
    pg_snapshot_destroy(checkpoint->snapshot);
    free(checkpoint);
}

static void drop(pg_checkpoints *self, uint32_t at) {
    pg_checkpoint *dropped = self->list[at];
    if (at + 1 < self->count)
        self->list[at + 1]->work += dropped->work;
    for (self->count--; at < self->count; at++)
        self->list[at] = self->list[at + 1];
    self->bytes -= pg_snapshot_refund(dropped->snapshot);
    release(dropped);
}

void pg_checkpoints_clear(pg_checkpoints *self) {
    pthread_mutex_lock(&self->lock);
    while (self->count > 0)
        drop(self, self->count - 1);
    self->spacing = FIRST_SPACING;
    pthread_mutex_unlock(&self->lock);
}

/* Drops the one that leaves the shortest stretch to read again, and spaces later ones to match. */
static void thin(pg_checkpoints *self) {
    uint32_t least = 0;
    int64_t shortest = PG_FOREVER;
    for (uint32_t at = 0; at + 1 < self->count; at++) {
        const int64_t stretch = self->list[at]->work + self->list[at + 1]->work;
        if (stretch < shortest) {
            shortest = stretch;
            least = at;
        }
    }
    self->spacing =
        self->count > 1 ? PG_MAX(self->spacing, shortest / 2) : PG_MIN(2 * self->spacing, PG_SECOND);
    drop(self, least);
}

static bool is_furthest(const pg_checkpoints *self, uint64_t packets) {
    return packets > (self->count ? self->list[self->count - 1]->packets : 0);
}

void pg_checkpoints_offer(pg_checkpoints *self, const pg_pipeline *pipeline, const pg_model *model,
                          int64_t pass_start, pg_reading_effort *effort) {
    const pg_pipeline_progress progress = pg_pipeline_describe(pipeline);
    pthread_mutex_lock(&self->lock);
    if (!is_furthest(self, progress.packets))
        effort->work = 0;
    const bool due = effort->work >= PG_MAX(self->spacing, effort->pause);
    pthread_mutex_unlock(&self->lock);
    if (!due)
        return;

    const int64_t began = pg_now();
    const pg_checkpoint taken = {.position = pg_pipeline_position(pipeline),
                                 .snapshot = pg_snapshot_take(model),
                                 .packets = progress.packets,
                                 .time = PG_MAX(progress.last_time + 1, pg_model_time(model) - pass_start),
                                 .work = effort->work,
                                 .users = 1};
    const int64_t pause = WORK_A_SNAPSHOT * (pg_now() - began);
    *effort = (pg_reading_effort){.pause = PG_MIN(pause, LONGEST_PAUSE)};
    pg_checkpoint *kept = pg_copy(&taken, sizeof taken);
    pthread_mutex_lock(&self->lock);
    if (is_furthest(self, kept->packets)) {
        self->bytes += pg_snapshot_charge(kept->snapshot);
        self->list[self->count++] = kept;
    } else {
        release(kept);
    }
    while (self->count > MOST_CHECKPOINTS || self->bytes > self->cap)
        thin(self);
    pthread_mutex_unlock(&self->lock);
}

pg_checkpoint *pg_checkpoints_borrow(pg_checkpoints *self, int64_t time, uint64_t packets) {
    pthread_mutex_lock(&self->lock);
    uint32_t count = self->count;
    while (count > 0 && (self->list[count - 1]->time > time || self->list[count - 1]->packets > packets))
        count--;
    pg_checkpoint *found = count ? self->list[count - 1] : NULL;
    if (found)
        found->users++;
    pthread_mutex_unlock(&self->lock);
    return found;
}

void pg_checkpoints_give_back(pg_checkpoints *self, pg_checkpoint *checkpoint) {
    pthread_mutex_lock(&self->lock);
    if (checkpoint)
        release(checkpoint);
    pthread_mutex_unlock(&self->lock);
}
