/* Adds a pipeline's segments to the store, and tells the timeline and a listener of each tick as it ends. For
 * the store's writer only. */
#pragma once

#include "portglow/pipeline/pipeline.h"
#include "portglow/pipeline/tick.h"
#include "portglow/store/store.h"
#include "portglow/store/timeline.h"

/* Everything is borrowed. */
typedef struct pg_tick_dispatch_desc {
    pg_store *store;
    pg_timeline *timeline;
    int64_t timeline_start; /* the time of the timeline's 0 */
    bool live;
    pg_tick_listener *listener; /* or NULL */
    void *context;
    bool background; /* the listener may trail the input, on a thread of its own */
} pg_tick_dispatch_desc;

typedef struct pg_tick_dispatch pg_tick_dispatch;

pg_tick_dispatch *pg_tick_dispatch_create(const pg_tick_dispatch_desc *desc);
void pg_tick_dispatch_destroy(pg_tick_dispatch *self); /* accepts NULL */

/* For pg_pipeline_desc.consume, with the dispatch as its context. */
void pg_tick_dispatch_consume(void *context, const pg_segment *const *segments, uint32_t count);
/* A link had dropped so many by this time, which may be well ahead of the packets. Begin with 0. */
void pg_tick_dispatch_note_drops(pg_tick_dispatch *self, int64_t time, uint64_t total);
/* Every packet before `time` has been added. */
void pg_tick_dispatch_advance(pg_tick_dispatch *self, int64_t time);
/* At the input's end, tells of the tick that will never be finished. */
void pg_tick_dispatch_finish(pg_tick_dispatch *self);
/* The same where time goes on: nothing was watched then, so the listener hears of no later tick. */
void pg_tick_dispatch_end_input(pg_tick_dispatch *self);
/* A loop goes on at `start`. With `afresh`, the listener takes that as a seek. */
void pg_tick_dispatch_begin_pass(pg_tick_dispatch *self, int64_t start, bool afresh);
