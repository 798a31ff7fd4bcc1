/* Counts an input, for every front end. A worker for each rx queue reads and counts out of order, and the
 * caller is handed the counts in order, cut into ticks of the capture's clock. What a file or the demo yields
 * for each tick depends on the input alone: not on the back end, the threads or the pace.
 *
 * Live input is counted from the start, whatever the caller does. Other input is counted only as far as the
 * caller has asked, and where it has one rx queue, on the caller's own thread. */
#pragma once

#include "portglow/capture/source.h"
#include "portglow/classify/classifier.h"
#include "portglow/store/conversation_summary.h"
#include "portglow/store/model.h"

/* Zero means no limit. */
typedef struct pg_limits {
    uint64_t packets;
    int64_t duration; /* packets at this time or later are not counted */
} pg_limits;

/* The counts of packets that follow one another within a tick. */
typedef struct pg_segment {
    int64_t tick;
    int64_t origin; /* the stamp of time 0, as of these packets */
    pg_delta delta; /* in key order */
    pg_bucket
        *bucket; /* the same for history, where it is the whole tick and a later one has begun; or NULL */
    /* With the back end's `group_conversations`: the summary and the sample of a whole tick, of live
     * packets or of PG_MOST_WAITING_RECORDS, and otherwise every conversation, in parts. */
    pg_conversation_summary *summary;
    pg_conversation_sample *sample;
    pg_packed_conversations *conversations;
    uint32_t conversation_parts;
} pg_segment;

enum { PG_STEP_SEGMENTS = 512 };

/* One time through the input. */
typedef struct pg_pipeline_pass {
    int64_t start; /* added to the times of segments and batches; a whole number of ticks unless live */
    uint64_t most_packets; /* 0 is no limit */
    uint64_t seen_packets; /* batch consumers are not shown so many of the first */
} pg_pipeline_pass;

typedef struct pg_pipeline_desc {
    const pg_rx_queues *queues; /* borrowed */
    pg_backend_config backend;
    pg_batch_consumers consumers;
    pg_pipeline_pass pass;
    int64_t live_duration; /* or 0 */
    bool totals_only;      /* all is counted in tick 0, and batches have no times */
    bool samples_only;     /* conversations are for alerts alone, so segments have no summary */
    bool seekable;         /* positions will be asked for */
    /* Takes segments in order, at most PG_STEP_SEGMENTS. They last until the next call returns, which may
     * bring none: that comes before any step that is not PG_STEP_MORE, and at a pause. NULL counts nothing,
     * for a run that is only for its batch consumers. */
    void (*consume)(void *context, const pg_segment *const *segments, uint32_t count);
    void *context;
    bool backend_tried;               /* by another pipeline, so the workers may open theirs side by side */
    pg_pool_device_opener *open_pool; /* or NULL for pg_pool_device_open */
} pg_pipeline_desc;

typedef enum pg_step {
    PG_STEP_MORE,    /* call again */
    PG_STEP_REACHED, /* every packet before `until` is counted and handed on */
    PG_STEP_IDLE,    /* a pipe or a link had nothing within the wait */
    PG_STEP_END,
    PG_STEP_FAILED /* what was counted before the fault is handed on */
} pg_step;

/* How far the segments handed on have got. Times are within the pass. */
typedef struct pg_pipeline_progress {
    uint64_t packets;
    int64_t last_time;       /* of the last of them; 0 before the first */
    int64_t next_time;       /* of the next packet; PG_FOREVER until it has been read, and at the end */
    int64_t origin;          /* origin + time is the stamp, near last_time; 0 until a packet has been read */
    int64_t first_stamp;     /* of time 0 */
    uint32_t file;           /* of the last packet */
    bool services_estimated; /* there was no room to follow some handshakes */
} pg_pipeline_progress;

typedef struct pg_pipeline pg_pipeline;             /* one thread at a time */
typedef struct pg_input_position pg_input_position; /* immutable, so any thread may use one */

pg_pipeline *pg_pipeline_create(const pg_pipeline_desc *desc, pg_error *error); /* NULL on failure */
void pg_pipeline_destroy(pg_pipeline *pipeline); /* accepts NULL; drops what was not handed on */

/* Lets packets before `until` be counted, and hands on a few milliseconds' worth of segments. Workers go on
 * towards `until` after it returns. END and FAILED repeat until a seek. */
pg_step pg_pipeline_step(pg_pipeline *pipeline, int64_t until, int64_t wait, pg_error *error);
/* Stops the workers where they are until the next step, and hands on all that they have counted. */
void pg_pipeline_pause(pg_pipeline *pipeline);
/* For a run that is cut short. It steps on for `spell` at most, for what a pipe has already delivered, counts
 * the packets that the clock was unsure of, and pauses. Returns the last step's result. */
pg_step pg_pipeline_finish(pg_pipeline *pipeline, int64_t until, int64_t spell, pg_error *error);
pg_pipeline_progress pg_pipeline_describe(const pg_pipeline *pipeline);

/* For live input. The workers count what has already arrived, and steps then come to the end. */
void pg_pipeline_stop_live(pg_pipeline *pipeline);
/* Hands on no packet from `time` on, unless too many are held or the input ends. */
void pg_pipeline_hold_live(pg_pipeline *pipeline, int64_t time);
int64_t pg_pipeline_live_time(pg_pipeline *pipeline); /* every packet before it has been handed on */
int64_t pg_pipeline_link_time(pg_pipeline *pipeline); /* the present, or the end once that has come */
/* When the slowest worker last came round its loop, by the steady clock. Idle ones come round too. */
int64_t pg_pipeline_heartbeat(pg_pipeline *pipeline);

/* For a seekable pipeline: just after the segments handed on. NULL at the beginning. */
pg_input_position *pg_pipeline_position(const pg_pipeline *pipeline);
pg_input_position *pg_input_position_copy(const pg_input_position *position);
pg_pipeline_progress pg_input_position_describe(const pg_input_position *position);
void pg_input_position_destroy(pg_input_position *position); /* accepts NULL */
/* To a position of any pipeline over the same input; NULL is the beginning. Drops what was not handed on. */
bool pg_pipeline_seek(pg_pipeline *pipeline, const pg_input_position *position, pg_pipeline_pass pass,
                      pg_error *error);
