/* Deals out the chunks of a playlist, and proves in order where each one's records start. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "format.h"
#include "playlist.h"

typedef struct pg_chunk {
    uint64_t turn;
    uint32_t file;
    uint64_t offset;
    uint32_t size;
} pg_chunk;

typedef enum pg_verdict {
    PG_VERDICT_PROVED,
    PG_VERDICT_WRONG,   /* the claimant has the turn: it parses from `proved`, then calls pg_chain_resume */
    PG_VERDICT_TOO_LATE /* the input ended at a fault before this chunk */
} pg_verdict;

/* "My chunk's records run from `start` to `end`, if the section is this one". */
typedef struct pg_claim {
    pg_chunk chunk;
    uint64_t start, end;       /* in the file */
    const pg_section *section; /* NULL claims nothing */
    pg_verdict verdict;
    sem_t judged;
} pg_claim;

typedef struct pg_chain {
    pg_playlist playlist;
    uint32_t spins; /* before a claimant sleeps */

    pthread_mutex_t lock;
    pg_chunk next;
    uint64_t turn;
    pg_claim *waiting[PG_MOST_LANES]; /* by turn */
    bool failed;

    /* These belong to the lock, or after PG_VERDICT_WRONG to the claimant. */
    uint64_t proved; /* where the next record starts */
    pg_section section;

    _Atomic uint32_t shown_file;
    _Atomic uint64_t shown_offset;
} pg_chain;

/* For a zeroed chain. */
void pg_chain_start(pg_chain *chain, pg_playlist playlist, uint32_t lanes);
uint64_t pg_chain_file_size(const pg_chain *chain, uint32_t file);

/* The next chunk, of at most `size` bytes; false at the end. Every chunk dealt must be claimed. */
bool pg_chain_deal(pg_chain *chain, uint32_t size, pg_chunk *chunk);
/* Waits until all earlier chunks are settled. */
pg_verdict pg_chain_judge(pg_chain *chain, pg_claim *claim);
void pg_chain_resume(pg_chain *chain);
/* Ends the input. Returns false where it had failed already. */
bool pg_chain_fail(pg_chain *chain);
