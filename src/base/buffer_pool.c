#include "portglow/base/buffer_pool.h"

#include <stdlib.h>

enum { SMALLEST_SHIFT = 8, SIZE_CLASSES = 24, WORTH_HUGE_PAGES = 8 << 20, BURST = 3 };

typedef struct header {
    struct header *next;
    uint32_t size_class;
    uint32_t used; /* the most bytes so far; no more pages than these take memory */
} header;

struct pg_buffer_pool {
    pthread_mutex_t lock;
    header *idle[SIZE_CLASSES];
    size_t idle_bytes, most_idle_bytes;
};

static size_t size_of(uint32_t size_class) {
    return (size_t)1 << (size_class + SMALLEST_SHIFT);
}

pg_buffer_pool *pg_buffer_pool_create(size_t most_idle_bytes) {
    pg_buffer_pool *pool = pg_alloc(1, sizeof *pool);
    pool->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pool->most_idle_bytes = most_idle_bytes;
    return pool;
}

/* Hold the lock. The small ones go first, since they cost the least to make again. */
static header *take_surplus(pg_buffer_pool *pool) {
    header *surplus = NULL;
    for (header **list = pool->idle; list != pool->idle + SIZE_CLASSES; list++)
        for (header *first; pool->idle_bytes > pool->most_idle_bytes && (first = *list); surplus = first) {
            *list = first->next;
            first->next = surplus;
            pool->idle_bytes -= first->used;
        }
    return surplus;
}

static void free_list(header *list) {
    for (header *first; (first = list); free(first))
        list = first->next;
}

void pg_buffer_pool_trim(pg_buffer_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    for (header **list = pool->idle; list != pool->idle + SIZE_CLASSES; *list++ = NULL)
        free_list(*list);
    pool->idle_bytes = 0;
    pthread_mutex_unlock(&pool->lock);
}

void pg_buffer_pool_destroy(pg_buffer_pool *pool) {
    pg_buffer_pool_trim(pool);
    free(pool);
}

void *pg_buffer_pool_take(pg_buffer_pool *pool, size_t size) {
    uint32_t size_class = 0;
    while (size_of(size_class) < size + sizeof(header))
        size_class++;
    pthread_mutex_lock(&pool->lock);
    header *found = pool->idle[size_class];
    if (found) {
        pool->idle[size_class] = found->next;
        pool->idle_bytes -= found->used;
    }
    header *surplus = found ? NULL : take_surplus(pool);
    pthread_mutex_unlock(&pool->lock);
    free_list(surplus);
    if (!found) {
        found = pg_realloc(NULL, size_of(size_class), 1);
        if (size_of(size_class) >= WORTH_HUGE_PAGES)
            pg_use_huge_pages(found, size_of(size_class));
        *found = (header){.size_class = size_class};
    }
    return found + 1;
}

void pg_buffer_pool_give_back(pg_buffer_pool *pool, void *buffer, size_t used) {
    if (!buffer)
        return;
    header *given = (header *)buffer - 1;
    given->used = PG_MAX(given->used, (uint32_t)(used + sizeof *given));
    pthread_mutex_lock(&pool->lock);
    const bool kept = pool->idle_bytes + given->used <= pool->most_idle_bytes * BURST;
    if (kept) {
        given->next = pool->idle[given->size_class];
        pool->idle[given->size_class] = given;
        pool->idle_bytes += given->used;
    }
    pthread_mutex_unlock(&pool->lock);
    if (!kept)
        free(given);
}
