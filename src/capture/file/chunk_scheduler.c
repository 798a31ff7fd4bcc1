/* Whoever brings the candidate that the scheduler is waiting for also judges those queued behind it. Were
 * each queue to judge its own in turn, the scheduler would advance no faster than threads can be woken one
 * after another. */
#include "chunk_scheduler.h"

#include <stdlib.h>

enum { SPINS = 2000 };

void pg_chunk_scheduler_start(pg_chunk_scheduler *scheduler, pg_playlist playlist, uint32_t queues) {
    scheduler->playlist = playlist;
    scheduler->spins = queues <= pg_thread_cores() ? SPINS : 0;
    scheduler->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    scheduler->failed = pg_alloc(playlist.desc.path_count, sizeof *scheduler->failed);
}

void pg_chunk_scheduler_close(pg_chunk_scheduler *scheduler) {
    pg_playlist_close(&scheduler->playlist);
    free(scheduler->failed);
}

uint64_t pg_chunk_scheduler_file_size(const pg_chunk_scheduler *scheduler, uint32_t file) {
    return scheduler->playlist.starts[file + 1] - scheduler->playlist.starts[file];
}

void pg_chunk_scheduler_seek(pg_chunk_scheduler *scheduler, uint32_t file, uint64_t offset, uint64_t packets,
                             const pg_section *section) {
    scheduler->next =
        (pg_chunk){.file = file, .offset = offset & ~UINT64_C(3)}; /* as pcapng's guesses need */
    scheduler->turn = 0;
    memset(scheduler->failed, 0, scheduler->playlist.desc.path_count * sizeof *scheduler->failed);
    scheduler->packets = packets;
    scheduler->proved = offset;
    scheduler->shown_offset = offset;
    scheduler->shown_file = file;
    if (section)
        memcpy(&scheduler->section, section, pg_section_size(section));
}

bool pg_chunk_scheduler_deal(pg_chunk_scheduler *scheduler, uint32_t size, pg_chunk *chunk) {
    pthread_mutex_lock(&scheduler->lock);
    pg_chunk *next = &scheduler->next;
    const bool any = next->file < scheduler->playlist.desc.path_count;
    if (any) {
        /* Chunks end at multiples of their size, as the page cache's large pages do. */
        const uint64_t left = pg_chunk_scheduler_file_size(scheduler, next->file) - next->offset;
        next->size =
            (uint32_t)PG_MIN(left, next->offset ? size - next->offset % size : PG_MIN(size, PG_FIRST_CHUNK));
        *chunk = *next;
        *next = next->size < left ? (pg_chunk){next->turn + 1, next->file, next->offset + next->size, 0}
                                  : (pg_chunk){next->turn + 1, next->file + 1, 0, 0};
    }
    pthread_mutex_unlock(&scheduler->lock);
    return any;
}

static void count_candidate(pg_chunk_scheduler *scheduler, const pg_chunk_candidate *candidate) {
    pg_loss_log_add_drops(scheduler->playlist.losses, candidate->drops, scheduler->packets);
    scheduler->packets += candidate->packets;
}

static pg_verdict verdict_on(pg_chunk_scheduler *scheduler, pg_chunk_candidate *candidate) {
    candidate->packets_before = scheduler->packets;
    if (scheduler->failed[candidate->chunk.file])
        return PG_VERDICT_TOO_LATE;
    if (candidate->chunk.offset == 0) {
        scheduler->proved = 0;
        pg_section_reset(&scheduler->section);
    }
    atomic_store_explicit(&scheduler->shown_file, candidate->chunk.file, memory_order_relaxed);
    atomic_store_explicit(&scheduler->shown_offset, scheduler->proved, memory_order_relaxed);
    if (!candidate->section || candidate->start != scheduler->proved ||
        !pg_section_same(candidate->section, &scheduler->section))
        return PG_VERDICT_WRONG;
    scheduler->proved = candidate->end;
    count_candidate(scheduler, candidate);
    candidate->stamp_before = scheduler->section.last_stamp;
    if (candidate->section->last_stamp != PG_STAMP_UNKNOWN)
        scheduler->section.last_stamp = candidate->section->last_stamp;
    return PG_VERDICT_PROVED;
}

/* With the lock held. A wrong candidate leaves its place empty, which halts this until
 * pg_chunk_scheduler_resume.
 */
static void judge_waiting(pg_chunk_scheduler *scheduler) {
    for (pg_chunk_candidate *candidate;
         (candidate = scheduler->waiting[scheduler->turn % PG_MOST_WORKERS]);) {
        scheduler->waiting[scheduler->turn % PG_MOST_WORKERS] = NULL;
        candidate->verdict = verdict_on(scheduler, candidate);
        scheduler->turn += candidate->verdict != PG_VERDICT_WRONG;
        sem_post(&candidate->judged);
    }
}

pg_verdict pg_chunk_scheduler_judge(pg_chunk_scheduler *scheduler, pg_chunk_candidate *candidate) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->waiting[candidate->chunk.turn % PG_MOST_WORKERS] = candidate;
    judge_waiting(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
    /* The wait is usually shorter than a sleep and a waking. */
    for (uint32_t spin = 0; spin < scheduler->spins; spin++) {
        if (sem_trywait(&candidate->judged) == 0)
            return candidate->verdict;
        PG_RELAX();
    }
    while (sem_wait(&candidate->judged) != 0)
        continue;
    return candidate->verdict;
}

void pg_chunk_scheduler_resume(pg_chunk_scheduler *scheduler, const pg_chunk_candidate *candidate) {
    pthread_mutex_lock(&scheduler->lock);
    count_candidate(scheduler, candidate);
    scheduler->turn++;
    judge_waiting(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
}

void pg_chunk_scheduler_fail(pg_chunk_scheduler *scheduler, uint32_t file, const pg_error *fault,
                             uint64_t packets) {
    pg_playlist_log_fault(&scheduler->playlist, file, fault, packets);
    pthread_mutex_lock(&scheduler->lock);
    scheduler->failed[file] = true;
    if (scheduler->next.file == file)
        scheduler->next = (pg_chunk){.turn = scheduler->next.turn, .file = file + 1};
    pthread_mutex_unlock(&scheduler->lock);
}

bool pg_chunk_scheduler_was_last(pg_chunk_scheduler *scheduler, const pg_chunk *chunk) {
    pthread_mutex_lock(&scheduler->lock);
    const bool last = chunk->turn + 1 == scheduler->next.turn;
    pthread_mutex_unlock(&scheduler->lock);
    return last;
}
