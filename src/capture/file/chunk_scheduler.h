/* Deals out the chunks of a playlist, and proves in order where each one's records start. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "format.h"
#include "playlist.h"

/* What a guess gives a simple packet block, until the stamp before its chunk is known. */
#define PG_STAMP_UNKNOWN INT64_C(-1)

typedef struct pg_chunk {
    uint64_t turn;
    uint32_t file;
    uint64_t offset;
    uint32_t size;
} pg_chunk;

typedef enum pg_verdict {
    PG_VERDICT_PROVED,
    PG_VERDICT_WRONG,   /* the candidate's owner has the turn: it parses from `proved`, then calls
                           pg_chunk_scheduler_resume */
    PG_VERDICT_TOO_LATE /* its file ended at a fault before this chunk */
} pg_verdict;

/* "My chunk's records run from `start` to `end`, if the section is this one". */
typedef struct pg_chunk_candidate {
    pg_chunk chunk;
    uint64_t start, end;       /* in the file */
    const pg_section *section; /* NULL for no guess */
    uint32_t packets;          /* that pass the filter */
    const pg_drop_records *drops;
    uint64_t packets_before; /* once judged: in the input */
    int64_t stamp_before;    /* once proved: of the packet before the chunk */
    pg_verdict verdict;
    sem_t judged;
} pg_chunk_candidate;

typedef struct pg_chunk_scheduler {
    pg_playlist playlist;
    uint32_t spins; /* before a candidate's owner sleeps */

    pthread_mutex_t lock;
    pg_chunk next;
    uint64_t turn;
    pg_chunk_candidate *waiting[PG_MOST_WORKERS]; /* by turn */
    bool *failed;                                 /* by file */

    /* These belong to the lock, or after PG_VERDICT_WRONG to the candidate's owner. */
    uint64_t proved;  /* where the next record starts */
    uint64_t packets; /* delivered before it */
    pg_section section;

    _Atomic uint32_t shown_file;
    _Atomic uint64_t shown_offset;
} pg_chunk_scheduler;

/* For a zeroed scheduler. */
void pg_chunk_scheduler_start(pg_chunk_scheduler *scheduler, pg_playlist playlist, uint32_t queues);
void pg_chunk_scheduler_close(pg_chunk_scheduler *scheduler);
uint64_t pg_chunk_scheduler_file_size(const pg_chunk_scheduler *scheduler, uint32_t file);

/* With no chunk out: goes on from a record's start, with turn 0. A NULL section is the start of the file. */
void pg_chunk_scheduler_seek(pg_chunk_scheduler *scheduler, uint32_t file, uint64_t offset, uint64_t packets,
                             const pg_section *section);

/* The next chunk, of at most `size` bytes; false at the end. Every chunk dealt must be judged. */
bool pg_chunk_scheduler_deal(pg_chunk_scheduler *scheduler, uint32_t size, pg_chunk *chunk);
/* Waits until all earlier chunks are settled. */
pg_verdict pg_chunk_scheduler_judge(pg_chunk_scheduler *scheduler, pg_chunk_candidate *candidate);
/* Takes the packets and drops of the candidate, as they now are. */
void pg_chunk_scheduler_resume(pg_chunk_scheduler *scheduler, const pg_chunk_candidate *candidate);
/* Ends a file, after so many packets of the input. */
void pg_chunk_scheduler_fail(pg_chunk_scheduler *scheduler, uint32_t file, const pg_error *fault,
                             uint64_t packets);
/* Once no more are dealt: whether this was the last. */
bool pg_chunk_scheduler_was_last(pg_chunk_scheduler *scheduler, const pg_chunk *chunk);
