/* Whoever brings the claim that the chain is waiting for also judges those queued behind it. Were each queue
 * to judge its own in turn, the chain would advance no faster than threads can be woken one after another. */
#include "chunk_scheduler.h"

enum { SPINS = 2000 };

void pg_chunk_scheduler_start(pg_chunk_scheduler *chain, pg_playlist playlist, uint32_t queues) {
    chain->playlist = playlist;
    chain->spins = queues <= pg_thread_cores() ? SPINS : 0;
    chain->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

uint64_t pg_chunk_scheduler_file_size(const pg_chunk_scheduler *chain, uint32_t file) {
    return chain->playlist.starts[file + 1] - chain->playlist.starts[file];
}

bool pg_chunk_scheduler_deal(pg_chunk_scheduler *chain, uint32_t size, pg_chunk *chunk) {
    pthread_mutex_lock(&chain->lock);
    pg_chunk *next = &chain->next;
    const bool any = next->file < chain->playlist.desc.path_count && !chain->failed;
    if (any) {
        /* Chunks end at multiples of their size, as the page cache's large pages do. */
        const uint64_t left = pg_chunk_scheduler_file_size(chain, next->file) - next->offset;
        next->size =
            (uint32_t)PG_MIN(left, next->offset ? size - next->offset % size : PG_MIN(size, PG_FIRST_CHUNK));
        *chunk = *next;
        *next = next->size < left ? (pg_chunk){next->turn + 1, next->file, next->offset + next->size, 0}
                                  : (pg_chunk){next->turn + 1, next->file + 1, 0, 0};
    }
    pthread_mutex_unlock(&chain->lock);
    return any;
}

static pg_verdict verdict_on(pg_chunk_scheduler *chain, const pg_chunk_candidate *claim) {
    if (chain->failed)
        return PG_VERDICT_TOO_LATE;
    if (claim->chunk.offset == 0) {
        chain->proved = 0;
        pg_section_reset(&chain->section);
    }
    atomic_store_explicit(&chain->shown_file, claim->chunk.file, memory_order_relaxed);
    atomic_store_explicit(&chain->shown_offset, chain->proved, memory_order_relaxed);
    if (!claim->section || claim->start != chain->proved || !pg_section_same(claim->section, &chain->section))
        return PG_VERDICT_WRONG;
    chain->proved = claim->end;
    return PG_VERDICT_PROVED;
}

/* With the lock held. A wrong claim leaves its place empty, which halts this until pg_chunk_scheduler_resume.
 */
static void judge_waiting(pg_chunk_scheduler *chain) {
    for (pg_chunk_candidate *claim; (claim = chain->waiting[chain->turn % PG_MOST_WORKERS]);) {
        chain->waiting[chain->turn % PG_MOST_WORKERS] = NULL;
        claim->verdict = verdict_on(chain, claim);
        chain->turn += claim->verdict != PG_VERDICT_WRONG;
        sem_post(&claim->judged);
    }
}

pg_verdict pg_chunk_scheduler_judge(pg_chunk_scheduler *chain, pg_chunk_candidate *claim) {
    pthread_mutex_lock(&chain->lock);
    chain->waiting[claim->chunk.turn % PG_MOST_WORKERS] = claim;
    judge_waiting(chain);
    pthread_mutex_unlock(&chain->lock);
    /* The wait is usually shorter than a sleep and a waking. */
    for (uint32_t spin = 0; spin < chain->spins; spin++) {
        if (sem_trywait(&claim->judged) == 0)
            return claim->verdict;
        PG_RELAX();
    }
    while (sem_wait(&claim->judged) != 0)
        continue;
    return claim->verdict;
}

void pg_chunk_scheduler_resume(pg_chunk_scheduler *chain) {
    pthread_mutex_lock(&chain->lock);
    chain->turn++;
    judge_waiting(chain);
    pthread_mutex_unlock(&chain->lock);
}

bool pg_chunk_scheduler_fail(pg_chunk_scheduler *chain) {
    pthread_mutex_lock(&chain->lock);
    const bool first = !chain->failed;
    chain->failed = true;
    pthread_mutex_unlock(&chain->lock);
    return first;
}
