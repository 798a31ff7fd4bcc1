/* Files, interfaces and the demo behind one set of operations. */
#pragma once

#include "portglow/packet/batch.h"

typedef enum pg_source_kind {
    PG_SOURCE_FILE,   /* can be read again */
    PG_SOURCE_DEMO,   /* likewise */
    PG_SOURCE_STREAM, /* a pipe: paced by its timestamps, read once */
    PG_SOURCE_LIVE
} pg_source_kind;

static inline bool pg_source_can_read_again(pg_source_kind kind) {
    return kind == PG_SOURCE_FILE || kind == PG_SOURCE_DEMO;
}

typedef enum pg_read {
    PG_READ_PACKETS, /* a batch, which a filter may have left empty */
    PG_READ_IDLE,    /* nothing came within the wait */
    PG_READ_END,
    PG_READ_FAILED /* cut short or damaged: all earlier batches stand */
} pg_read;

typedef struct pg_source_status {
    char name[128];    /* the file now playing, "eth0, eth1" or "demo" */
    char trouble[128]; /* "eth0 is down", or empty */
    double progress;   /* 0 to 1, or negative where the end is unknown */
    bool drops_known;
    uint64_t received, dropped; /* packets delivered, and packets lost before delivery */
    uint64_t expected;          /* packets in the large plain files, judged by their first; otherwise 0 */
} pg_source_status;

typedef struct pg_drops {
    bool known;
    uint64_t count;
} pg_drops;

/* A file may claim any number, so sums stop at the most that a report can hold. */
static inline uint64_t pg_drops_sum(uint64_t first, uint64_t second) {
    uint64_t sum;
    return __builtin_add_overflow(first, second, &sum) || sum > INT64_MAX ? INT64_MAX : sum;
}

/* How much of an input has been counted: whole passes of a loop, and then so many packets. */
typedef struct pg_input_place {
    uint64_t passes, packets;
} pg_input_place;

#define PG_ALL_THAT_WAS_READ ((pg_input_place){0, UINT64_MAX})

typedef struct pg_link_list pg_link_list;

/* A place in a source with all the state needed to go on from it. One flat allocation: free() it. */
typedef struct pg_seek_pos pg_seek_pos;
typedef struct pg_source pg_source;
typedef struct pg_rx_queues pg_rx_queues;

/* One thread at a time, except `status` and `clone`. */
typedef struct pg_source_ops {
    pg_read (*read)(pg_source *source, pg_batch *batch, int64_t wait, pg_error *error);
    /* Any thread. Any one queue answers for all the queues that were opened with it. */
    void (*status)(pg_source *source, pg_source_status *status);
    void (*close)(pg_source *source);

    /* Only for PG_SOURCE_FILE and PG_SOURCE_DEMO; NULL otherwise. */
    pg_seek_pos *(*mark)(pg_source *source); /* the start of the batch last read */
    /* To a mark of this source or of a clone; NULL is the beginning. It moves all the queues that were opened
     * with this one, which must be idle. */
    bool (*seek)(pg_source *source, const pg_seek_pos *mark, pg_error *error);
    /* Another reader of the same input, at its beginning, which repeats no warnings. Any thread. */
    pg_source *(*clone)(pg_source *source, pg_error *error);
    /* In place of `clone`, for plain files: they can be read from any place, and by several queues at once.
     */
    bool (*clone_queues)(pg_source *source, uint32_t threads, pg_rx_queues *queues, pg_error *error);
    /* Optional, for queues that read far ahead of what is shown: puts that file's name in a status. Any
     * thread. */
    void (*name_file)(pg_source *source, uint32_t file, pg_source_status *status);
    /* Optional, for files and pipes, whose `status` has the drops of all that was ever read. Gives those that
     * they record before the last of the first so many packets, and fails if a file had a fault before that
     * packet. A NULL `error` leaves faults out. Any thread. */
    bool (*losses)(pg_source *source, uint64_t packets, pg_drops *drops, pg_error *error);
    /* Optional. Adds what it knows to a list of links that has their names. A file gives the drops that it
     * records before that place. Any thread. */
    void (*describe_links)(pg_source *source, pg_input_place place, pg_link_list *list);
    /* Optional, for links: what is dropped after this time of the steady clock is no loss. Any thread. */
    void (*end_at)(pg_source *source, int64_t time);
} pg_source_ops;

struct pg_source {
    const pg_source_ops *ops;
    pg_source_kind kind;
    /* Where its packets are little more than headers, a source may ask to read its next batch straight into
     * the memory from which that will be counted. The caller may then lend so many bytes for one read. */
    uint32_t room_wanted;
    uint8_t *room;
};

/* Sources that share one input, each for a thread of its own. Close them last to first, once all are idle. */
struct pg_rx_queues {
    pg_source *list[PG_MOST_WORKERS];
    uint32_t count;
};

/* By whichever way it has, as up to `threads` queues. */
bool pg_source_clone(pg_source *source, uint32_t threads, pg_rx_queues *queues, pg_error *error);
void pg_source_close(pg_source *source); /* accepts NULL */
void pg_rx_queues_close(pg_rx_queues *queues);
