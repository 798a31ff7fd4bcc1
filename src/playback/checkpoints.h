/* The places in one pass of a file from which a seek can read on, thinned evenly to stay under a cap. Every
 * call is safe from any thread. */
#pragma once

#include "portglow/pipeline/pipeline.h"
#include "portglow/store/snapshot.h"

typedef struct pg_checkpoint {
    pg_input_position *position;
    pg_snapshot *snapshot;
    uint64_t packets; /* before it */
    int64_t time;     /* the earliest in the pass that it serves for */
    int64_t work;     /* the time that it takes to read here from the checkpoint before */
    uint32_t users;   /* the list and its borrowers */
} pg_checkpoint;

typedef struct pg_checkpoints pg_checkpoints;

/* The cap counts the buckets of history that checkpoints hold. */
pg_checkpoints *pg_checkpoints_create(uint64_t cap);
void pg_checkpoints_destroy(pg_checkpoints *self); /* once everything borrowed is given back */
void pg_checkpoints_clear(pg_checkpoints *self);

/* Kept by each reader of the file. Zero it at a jump. */
typedef struct pg_reading_effort {
    int64_t work;  /* time spent reading since its last checkpoint */
    int64_t pause; /* at least this much, after one that was slow to take */
} pg_reading_effort;

/* Adds a checkpoint of the model that the pipeline has filled, if one is due and none lies further on. */
void pg_checkpoints_offer(pg_checkpoints *self, const pg_pipeline *pipeline, const pg_model *model,
                          int64_t pass_start, pg_reading_effort *effort);

/* The last with at most `packets` of the pass, all before `time`, or NULL. It lasts until it is given back.
 */
pg_checkpoint *pg_checkpoints_borrow(pg_checkpoints *self, int64_t time, uint64_t packets);
void pg_checkpoints_give_back(pg_checkpoints *self, pg_checkpoint *checkpoint); /* accepts a NULL one */
