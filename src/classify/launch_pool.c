#include "portglow/classify/launch_pool.h"

#include <assert.h>
#include <stdlib.h>

static_assert((uint64_t)PG_POOL_LAUNCHES * PG_LAUNCH_PACKETS <= PG_PACKED_MOST_PACKETS,
              "any sum of its deltas can be packed");

struct pg_launch_pool {
    int32_t gpu;
    pthread_mutex_t lock;        /* guards the rest */
    pg_pool_device_opener *open; /* NULL once it has been called */
    pg_pool_device *device;      /* stays NULL on a GPU with no room for it */
    bool used, given_up;
    uint8_t references[PG_POOL_LAUNCHES];
};

pg_launch_pool *pg_launch_pool_create(int32_t gpu, pg_pool_device_opener *open) {
    pg_launch_pool *pool = pg_alloc(1, sizeof *pool);
    *pool = (pg_launch_pool){.gpu = gpu, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, .open = open};
    return pool;
}

void pg_launch_pool_destroy(pg_launch_pool *pool) {
    if (pool && pool->device)
        pool->device->destroy(pool->device);
    free(pool);
}

void pg_launch_pool_use(pg_launch_pool *pool, bool used) {
    pthread_mutex_lock(&pool->lock);
    pg_pool_device_opener *const open = used ? pool->open : NULL;
    pool->used = used;
    if (open) {
        pool->open = NULL;
        pthread_mutex_unlock(&pool->lock);
        pg_pool_device *const device = open(pool->gpu, &(pg_error){0});
        pthread_mutex_lock(&pool->lock);
        pool->device = device;
    }
    pthread_mutex_unlock(&pool->lock);
}

void pg_launch_pool_give_up(pg_launch_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->given_up = true;
    pthread_mutex_unlock(&pool->lock);
}

pg_pool_room pg_launch_pool_take(pg_launch_pool *pool, int32_t gpu, uint64_t most_bytes) {
    if (most_bytes > PG_PACKED_MOST_BYTES / PG_POOL_LAUNCHES)
        return (pg_pool_room){0};
    pthread_mutex_lock(&pool->lock);
    uint8_t *const unused = pool->used && !pool->given_up && pool->device && gpu == pool->gpu
                                ? memchr(pool->references, 0, sizeof pool->references)
                                : NULL;
    if (unused)
        *unused = 1;
    pthread_mutex_unlock(&pool->lock);
    if (!unused)
        return (pg_pool_room){0};
    const pg_pool_room all = pool->device->memory;
    const size_t first = (size_t)(unused - pool->references) * PG_LAUNCH_PACKETS;
    return (pg_pool_room){all.records + first, all.keys + first * PG_POOLED_ENTRIES,
                          all.values + first * PG_POOLED_ENTRIES};
}

static void change_references(pg_launch_pool *pool, const pg_conversation *within, int32_t change) {
    pthread_mutex_lock(&pool->lock);
    uint8_t *const references =
        &pool->references[(within - pool->device->memory.records) / PG_LAUNCH_PACKETS];
    *references = (uint8_t)(*references + change);
    pthread_mutex_unlock(&pool->lock);
}

void pg_launch_pool_release(pg_launch_pool *pool, const pg_conversation *within) {
    change_references(pool, within, -1);
}

void pg_device_parts_add(pg_device_parts *parts, pg_launch_pool *pool, pg_device_part part) {
    change_references(pool, part.records, 1);
    parts->pool = pool;
    parts->device = pool->device;
    parts->list = pg_realloc(parts->list, parts->count + 1, sizeof *parts->list);
    parts->list[parts->count++] = part;
    parts->records += part.count;
    parts->entries += part.entries;
}

void pg_device_parts_clear(pg_device_parts *parts) {
    for (uint32_t at = 0; at < parts->count; at++)
        pg_launch_pool_release(parts->pool, parts->list[at].records);
    free(parts->list);
    *parts = (pg_device_parts){0};
}
