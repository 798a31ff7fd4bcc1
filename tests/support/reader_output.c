#include "support/reader_output.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct worker {
    pg_source *source;
    pthread_t thread;
    reading delivered;
} worker;

static void append(reading *all, reading_record record) {
    if (all->count == all->capacity) {
        all->capacity = all->capacity * 2 + 64;
        all->list = pg_realloc(all->list, all->capacity, sizeof *all->list);
    }
    all->list[all->count++] = record;
}

void reading_add(reading *all, const uint8_t *packet, pg_descriptor descriptor, int64_t stamp) {
    uint64_t hash = (uint64_t)descriptor.captured << 32 | descriptor.length;
    hash = pg_random(&hash) ^ (uint64_t)descriptor.link << 1 ^ pg_is_big_endian(descriptor);
    for (uint32_t at = 0; at < descriptor.captured; at++)
        hash = hash * UINT64_C(0x100000001b3) ^ packet[at];
    append(all, (reading_record){hash, stamp});
}

void reading_free(reading *all) {
    free(all->list);
    *all = (reading){0};
}

bool reading_step(reading *all, pg_source *source) {
    pg_batch batch;
    const pg_read result = source->ops->read(source, &batch, PG_SECOND, &all->error);
    for (uint32_t at = 0; result == PG_READ_PACKETS && at < batch.count; at++)
        reading_add(all, batch.bytes + batch.descriptors[at].offset, batch.descriptors[at], batch.stamps[at]);
    all->failed = result == PG_READ_FAILED;
    return result == PG_READ_PACKETS || result == PG_READ_IDLE;
}

static void *drain(void *context) {
    worker *self = context;
    while (reading_step(&self->delivered, self->source))
        continue;
    return NULL;
}

reading reading_ordered(const pg_file_desc *desc) {
    worker only = {0};
    only.source = pg_file_open(desc, &only.delivered.error);
    only.delivered.failed = !only.source;
    if (only.source) {
        drain(&only);
        only.source->ops->losses(only.source, UINT64_MAX, &only.delivered.drops, NULL);
    }
    pg_source_close(only.source);
    return only.delivered;
}

reading reading_parallel(const pg_file_desc *desc, uint32_t threads) {
    reading all = {0};
    pg_rx_queues sources = {0};
    all.failed = !pg_file_open_queues(desc, threads, &sources, &all.error);
    if (all.failed)
        return all;
    worker *queues = pg_alloc(sources.count, sizeof *queues);
    for (uint32_t at = 0; at < sources.count; at++) {
        queues[at].source = sources.list[at];
        queues[at].thread = pg_thread_start(drain, &queues[at]);
    }
    for (uint32_t at = 0; at < sources.count; at++) {
        reading *part = &queues[at].delivered;
        pthread_join(queues[at].thread, NULL);
        for (size_t index = 0; index < part->count; index++)
            append(&all, part->list[index]);
        if (part->failed)
            all.failed = true, all.error = part->error;
        reading_free(part);
    }
    free(queues);
    sources.list[0]->ops->losses(sources.list[0], UINT64_MAX, &all.drops, NULL);
    pg_rx_queues_close(&sources);
    reading_sort(&all);
    return all;
}

static int by_hash_and_stamp(const void *left, const void *right) {
    const reading_record *a = left, *b = right;
    return a->hash != b->hash ? (a->hash > b->hash) - (a->hash < b->hash)
                              : (a->stamp > b->stamp) - (a->stamp < b->stamp);
}

void reading_sort(reading *all) {
    if (all->count)
        qsort(all->list, all->count, sizeof *all->list, by_hash_and_stamp);
}

bool reading_same(const reading *part, const reading *whole, size_t first) {
    bool same = first + part->count == whole->count;
    for (size_t at = 0; same && at < part->count; at++) {
        const reading_record a = part->list[at], b = whole->list[first + at];
        same = a.hash == b.hash && (a.stamp == b.stamp || PG_MIN(a.stamp, b.stamp) == READING_ANY_STAMP);
    }
    return same;
}
