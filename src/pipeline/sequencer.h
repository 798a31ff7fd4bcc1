/* The one part of counting that goes in order. It takes the workers' batches in the input's order, has the
 * clock time them and the handshakes mark them, and admits their packets to segments. For the usual batch
 * that takes no look at any packet's bytes. Whoever brings what it was waiting for does that work for the
 * others too, so nobody is woken just to take a turn. Every call needs the lock held. */
#pragma once

#include "live_clock.h"
#include "segment.h"

enum { PG_MOST_SEGMENTS = 4096 /* that are admitted and not yet handed on */ };

/* Packets of a batch that may now be counted, as part of one segment. */
typedef struct pg_admitted_run {
    uint64_t segment; /* its number */
    uint32_t first, end;
    int64_t first_time, last_time; /* for live input */
} pg_admitted_run;

typedef struct pg_run_list {
    pg_admitted_run *list;
    uint32_t count, room;
} pg_run_list;

/* A worker's batch, from when it is submitted until the worker has counted it. */
typedef struct pg_submission {
    /* The worker sets these. */
    pg_batch batch; /* the sequencer puts waiting packets before it, and takes off those that must wait */
    pg_stamp_summary summary;
    pg_tcp_packets tcp;
    pg_seek_pos *source; /* taken over; or NULL */
    bool decide;         /* no packet is to wait for a later batch */
    int64_t waited;      /* for this batch of a pipe */
    uint32_t queue;

    pg_batch_times times;
    pg_live_timing live; /* in place of those */
    uint32_t admitted;
    pg_resume_point *resume;
    pg_run_list runs; /* for the worker to take */
    bool released;    /* there will be no more runs */

    bool holds_counts;  /* the worker is waiting with counts that it has not handed in */
    atomic_bool called; /* there is something new for the worker, which may be spinning on this */
    pthread_cond_t wake;

    pg_packet_copy joined;
    int64_t *each_time, *each_origin;
    uint32_t each_room;
} pg_submission;

/* Why nothing more is admitted for now. Workers then hand in what they hold. */
typedef enum pg_hold_up {
    PG_HOLD_UP_NONE,
    PG_HOLD_UP_BACKLOG, /* the caller has too much to catch up with */
    PG_HOLD_UP_PAUSE,
    PG_HOLD_UP_UNTIL, /* the next packet is not due */
    PG_HOLD_UP_END
} pg_hold_up;

typedef struct pg_sequencer {
    pthread_mutex_t lock;
    pthread_cond_t progress; /* for the caller */

    /* Fixed while workers run. */
    pg_pipeline_pass pass;
    bool totals_only, seekable;
    pg_tunnels tunnels;
    const pg_rules *rules;
    const pg_batch_consumers *consumers;
    int64_t live_start;   /* on the steady clock, and 0 unless the input is live */
    int64_t longest_open; /* for a segment, by the steady clock */

    /* Batches up to `timed` have been through the clock, and those up to `released` are all admitted. */
    pg_submission *queue[PG_MOST_WORKERS];
    uint64_t submitted, timed, released;
    pg_clock clock;
    pg_live_clock live_clock;
    int64_t live_end; /* the last time that is counted, or PG_FOREVER */
    pg_packet_copy waiting;
    int64_t waiting_since; /* on the steady clock */
    uint64_t timed_packets;
    pg_resume_point *resume; /* the latest */
    pg_handshakes *handshakes;

    int64_t until;
    bool paused, input_over;
    pg_hold_up hold_up;
    pg_pipeline_progress admitted;

    pg_pending_segment segments[PG_MOST_SEGMENTS]; /* by number */
    uint64_t first_segment, first_open, end_segment;
    uint64_t ready_weight; /* of those that are summed; see pg_segment_weight */
} pg_sequencer;

static inline pg_pending_segment *pg_sequencer_segment(pg_sequencer *self, uint64_t number) {
    return &self->segments[number % PG_MOST_SEGMENTS];
}

/* With no worker running. The position may be NULL. */
void pg_sequencer_restart(pg_sequencer *self, const pg_input_position *position, pg_buffer_pool *pool);

/* Lists the batch's TCP packets, and has the consumers preview it. This one needs no lock. */
void pg_sequencer_preview(const pg_sequencer *self, pg_submission *submission);
/* `sequence` is the batch's place in the input. */
void pg_sequencer_submit(pg_sequencer *self, pg_submission *submission, uint64_t sequence);
/* Call it after changing `until`, `paused` or `input_over`, and after handing segments on. */
void pg_sequencer_admit(pg_sequencer *self);
void pg_sequencer_close_segments(pg_sequencer *self);
void pg_sequencer_end(pg_sequencer *self); /* admits nothing more, and releases every batch */
/* What the caller has to catch up with, as a share of that at which nothing more is admitted. */
double pg_sequencer_backlog(const pg_sequencer *self);
/* Moves the live clock on. Returns the time before which every packet has left the sequencer, or is no longer
 * waited for. */
int64_t pg_sequencer_advance_live(pg_sequencer *self);
