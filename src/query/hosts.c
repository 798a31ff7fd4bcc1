/* Each worker counts into small tables of its own, and empties them into the shared ones before they fill.
 * Only the shared ones ever forget, so the limit of exactness is the same for any number of workers. */
#include <pthread.h>
#include <stdlib.h>

#include "heavy_hitters.h"
#include "portglow/packet/decode.h"

enum { WORKER_HOSTS = 1 << 13 };

typedef struct tables {
    pthread_mutex_t lock; /* a worker's is taken before the shared one */
    pg_heavy_hitters *sides[PG_SIDES];
} tables;

struct pg_hosts {
    pg_tunnels tunnels;
    tables shared, workers[PG_MOST_WORKERS];
};

static void create_sides(tables *set, uint32_t capacity) {
    for (pg_side side = 0; side < PG_SIDES; side++)
        set->sides[side] = pg_heavy_hitters_create(capacity, 0);
}

static void destroy_tables(tables *set) {
    for (pg_side side = 0; side < PG_SIDES; side++)
        pg_heavy_hitters_destroy(set->sides[side]);
    pthread_mutex_destroy(&set->lock);
}

pg_hosts *pg_hosts_create(pg_tunnels tunnels) {
    pg_hosts *hosts = pg_alloc(1, sizeof *hosts);
    hosts->tunnels = tunnels;
    pthread_mutex_init(&hosts->shared.lock, NULL);
    create_sides(&hosts->shared, PG_EXACT_HOSTS);
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        pthread_mutex_init(&hosts->workers[worker].lock, NULL);
    return hosts;
}

void pg_hosts_destroy(pg_hosts *hosts) {
    if (!hosts)
        return;
    destroy_tables(&hosts->shared);
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        destroy_tables(&hosts->workers[worker]);
    free(hosts);
}

static void merge(pg_hosts *hosts, pg_heavy_hitters *part, pg_side side) {
    pthread_mutex_lock(&hosts->shared.lock);
    pg_heavy_hitters_merge(hosts->shared.sides[side], part);
    pthread_mutex_unlock(&hosts->shared.lock);
    pg_heavy_hitters_clear(part);
}

static void count(tables *worker, const pg_batch *batch, pg_tunnels tunnels) {
    for (uint32_t at = 0; at < batch->count; at++) {
        const pg_descriptor descriptor = batch->descriptors[at];
        const uint8_t *bytes = batch->bytes + descriptor.offset;
        const pg_decoded packet = pg_decode(bytes, descriptor, tunnels);
        if (packet.addresses == PG_ABSENT)
            continue;
        for (pg_side side = 0; side < PG_SIDES; side++) {
            pg_address address;
            pg_address_read(&address, bytes, &packet, side);
            pg_heavy_hitters_add(worker->sides[side], &address, (pg_counter){1, descriptor.length});
        }
    }
}

static bool consume(void *context, uint32_t number, const pg_batch *batch, pg_error *error) {
    (void)error;
    pg_hosts *hosts = context;
    tables *worker = &hosts->workers[number];
    pthread_mutex_lock(&worker->lock);
    if (!worker->sides[0])
        create_sides(worker, WORKER_HOSTS);
    for (uint32_t done = 0, step; done < batch->count; done += step) {
        step = PG_MIN(batch->count - done, WORKER_HOSTS / 8);
        for (pg_side side = 0; side < PG_SIDES; side++)
            if (pg_heavy_hitters_room(worker->sides[side]) < step)
                merge(hosts, worker->sides[side], side);
        const pg_batch part = pg_batch_part(batch, done, step);
        count(worker, &part, hosts->tunnels);
    }
    pthread_mutex_unlock(&worker->lock);
    return true;
}

pg_batch_consumer pg_hosts_consumer(pg_hosts *hosts) {
    return (pg_batch_consumer){.context = hosts, .consume = consume};
}

pg_ranking pg_hosts_rank(pg_hosts *hosts, pg_side side, uint32_t most) {
    for (tables *worker = hosts->workers; worker < hosts->workers + PG_MOST_WORKERS; worker++) {
        pthread_mutex_lock(&worker->lock);
        if (worker->sides[side])
            merge(hosts, worker->sides[side], side);
        pthread_mutex_unlock(&worker->lock);
    }
    pthread_mutex_lock(&hosts->shared.lock);
    const pg_ranking ranking = pg_heavy_hitters_rank(hosts->shared.sides[side], most);
    pthread_mutex_unlock(&hosts->shared.lock);
    return ranking;
}
