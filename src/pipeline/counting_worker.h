/* One thread's share of counting: it reads its rx queue, submits each batch to the sequencer, and counts the
 * packets that are admitted. */
#pragma once

#include "sequencer.h"

/* What the workers of a pipeline share. The sequencer's lock guards those from `reading` on. */
typedef struct pg_worker_pool {
    pg_pipeline_desc desc;
    pg_buffer_pool *buffers;
    uint32_t spins;             /* before a worker that is waiting for its turn sleeps */
    _Atomic int64_t stop_stamp; /* wall clock when live input ends, or 0 until it is told to */
    int64_t stop_at;            /* the same on the steady clock, and set before it */
    bool closing;               /* a pipe is being left, so its packets wait no longer for the clock */
    uint32_t reading, running;  /* workers that have not met the input's end, and that have not finished */
    bool failed;
    pg_error fault;
    pg_sequencer sequencer;
} pg_worker_pool;

typedef struct pg_counting_worker {
    _Alignas(128) pg_worker_pool *pool;
    uint32_t number;
    pg_source *source;
    pg_classifier *classifier; /* NULL until needed, and where nothing is counted */
    pthread_t thread;
    _Atomic int64_t heartbeat;

    pg_submission submission;
    bool submitted, input_over, finished;
    bool spare; /* it is not needed for now */
    bool back_end_failed, consumers_failed;
    pg_run_list runs; /* being counted */
    int64_t *room;    /* for the summary of stamps */
    int64_t *times;
    uint32_t room_size, times_size;

    uint64_t unsummed[8]; /* segments that it has completed, and will sum at its next flush */
    uint32_t unsummed_count;

    bool holding;         /* counts, or work that batch consumers have put off */
    int64_t flushed;      /* these three are on the steady clock */
    int64_t last_packets; /* when they came */
    int64_t empty_at;     /* when a live queue last had none; 0 if it has had some since */
    bool draining;        /* live input has ended, and what came before is being read */
    int64_t drain_left;   /* of the time that reading may go on without finding any of that */
} pg_counting_worker;

typedef enum pg_worker_state {
    PG_WORKER_BUSY,
    PG_WORKER_IDLE,    /* its source had nothing within the wait */
    PG_WORKER_HELD_UP, /* only for a worker that may not block */
    PG_WORKER_FINISHED
} pg_worker_state;

void pg_counting_worker_init(pg_counting_worker *self, pg_worker_pool *pool, uint32_t number);
void pg_counting_worker_free(pg_counting_worker *self);
void pg_counting_worker_restart(pg_counting_worker *self); /* once it has finished, or before it begins */
bool pg_counting_worker_open_back_end(pg_counting_worker *self, pg_error *error);

/* Reads or counts about one batch. `wait` is for the source, and `may_block` for the sequencer. */
pg_worker_state pg_counting_worker_step(pg_counting_worker *self, int64_t wait, bool may_block);

/* Has live workers count to the end of the present tick, and then finish. Any thread. */
void pg_worker_pool_stop_live(pg_worker_pool *pool);
void pg_worker_pool_check_duration(pg_worker_pool *pool); /* stops it once `live_duration` has passed */
