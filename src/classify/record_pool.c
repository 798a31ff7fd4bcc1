#include "portglow/classify/record_pool.h"

#include <stdlib.h>

#include "portglow/classify/device.h"

struct pg_record_pool {
    int32_t gpu;
    pthread_mutex_t lock;          /* guards the rest */
    pg_record_device_opener *open; /* NULL once it has been called */
    pg_record_device *device;      /* stays NULL on a GPU with no room for it */
    bool used, given_up;
    uint8_t references[PG_POOL_LAUNCHES];
};

pg_record_pool *pg_record_pool_create(int32_t gpu, pg_record_device_opener *open) {
    pg_record_pool *pool = pg_alloc(1, sizeof *pool);
    *pool = (pg_record_pool){.gpu = gpu, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, .open = open};
    return pool;
}

void pg_record_pool_destroy(pg_record_pool *pool) {
    if (pool && pool->device)
        pool->device->destroy(pool->device);
    free(pool);
}

void pg_record_pool_use(pg_record_pool *pool, bool used) {
    pthread_mutex_lock(&pool->lock);
    pg_record_device_opener *const open = used ? pool->open : NULL;
    pool->used = used;
    if (open) {
        pool->open = NULL;
        pthread_mutex_unlock(&pool->lock);
        pg_record_device *const device = open(pool->gpu, &(pg_error){0});
        pthread_mutex_lock(&pool->lock);
        pool->device = device;
    }
    pthread_mutex_unlock(&pool->lock);
}

void pg_record_pool_give_up(pg_record_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->given_up = true;
    pthread_mutex_unlock(&pool->lock);
}

pg_conversation *pg_record_pool_take(pg_record_pool *pool, int32_t gpu) {
    pthread_mutex_lock(&pool->lock);
    uint8_t *const unused = pool->used && !pool->given_up && pool->device && gpu == pool->gpu
                                ? memchr(pool->references, 0, sizeof pool->references)
                                : NULL;
    if (unused)
        *unused = 1;
    pthread_mutex_unlock(&pool->lock);
    return unused ? pool->device->memory + (unused - pool->references) * PG_LAUNCH_PACKETS : NULL;
}

static void change_references(pg_record_pool *pool, const pg_conversation *within, int32_t change) {
    pthread_mutex_lock(&pool->lock);
    uint8_t *const references = &pool->references[(within - pool->device->memory) / PG_LAUNCH_PACKETS];
    *references = (uint8_t)(*references + change);
    pthread_mutex_unlock(&pool->lock);
}

void pg_record_pool_release(pg_record_pool *pool, const pg_conversation *within) {
    change_references(pool, within, -1);
}

void pg_device_parts_add(pg_device_parts *parts, pg_record_pool *pool, pg_device_part part) {
    change_references(pool, part.records, 1);
    parts->pool = pool;
    parts->device = pool->device;
    parts->list = pg_realloc(parts->list, parts->count + 1, sizeof *parts->list);
    parts->list[parts->count++] = part;
    parts->records += part.count;
}

void pg_device_parts_clear(pg_device_parts *parts) {
    for (uint32_t at = 0; at < parts->count; at++)
        pg_record_pool_release(parts->pool, parts->list[at].records);
    free(parts->list);
    *parts = (pg_device_parts){0};
}
