/* On the host, each worker packs runs into a slab of its own with no lock. On a device, the launches that
 * count the packets leave the runs. Either way a run waits until all the packets before it are there, so what
 * readers see is the file from its start, with no hole. */
#include "portglow/query/kept_headers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "portglow/base/ticket_lock.h"

enum {
    SLAB = 2 << 20,   /* a huge page, since faulting small pages in costs more than filling them */
    LEAST_SLABS = 64, /* a small cap has smaller ones */
    LEAST_SLAB = 128 << 10,
    /* Allocating holds up every other call to the driver, so a large file makes few and large ones. */
    FIRST_DEVICE_SLAB = 8 << 20,
    LARGEST_DEVICE_SLAB = 1 << 30,
    MOST_WAITING = 1 << 14 /* runs; with so many, the packets before them went by some other way */
};

typedef struct run_list {
    pg_kept_run *list;
    uint32_t count, room;
} run_list;

typedef struct keeping_worker {
    uint8_t *slab;
    uint32_t used, room;
    uint8_t apart[64];
} keeping_worker;

typedef struct file_reader {
    pg_kept_headers *kept;
    keeping_worker workers[PG_MOST_WORKERS];
} file_reader;

struct pg_kept_headers {
    pg_kept_headers_desc desc;
    file_reader readers[PG_FILE_READERS];
    _Atomic uint64_t packets;   /* in `runs` */
    _Atomic int64_t pass_start; /* of the pass that they were read in; negative until that is known */
    atomic_bool full, lost;
    atomic_uint kind_count; /* released once the kind is there */
    uint32_t kinds[PG_MOST_LINK_KINDS];

    pg_ticket_lock device_lock; /* guards its questions and this; taken before the others */
    uint32_t device_runs;

    pthread_mutex_t memory_lock; /* guards these */
    uint64_t bytes;
    uint8_t **slabs; /* on the host */
    uint32_t slab_count;
    uint8_t *device_free;
    size_t device_room;

    pthread_mutex_t lock; /* guards the runs, and additions to the kinds */
    run_list runs, waiting;
};

static void lose_device(pg_kept_headers *kept, const pg_error *fault) {
    kept->full = true;
    if (!atomic_exchange(&kept->lost, true))
        pg_say("%s; selections go on by reading the file again, and nothing was lost", fault->text);
}

/* On a card of 8 GB that leaves 5 for the display, counting, and the tables that questions use. */
static uint64_t default_cap(const pg_query_device *device) {
    return device ? PG_MIN(device->memory / 8 * 3, device->free_memory / 2) : pg_memory_size() / 8;
}

pg_kept_headers *pg_kept_headers_create(const pg_kept_headers_desc *desc) {
    pg_kept_headers *kept = pg_alloc(1, sizeof *kept);
    kept->desc = *desc;
    if (!desc->most_bytes)
        kept->desc.most_bytes = default_cap(desc->device);
    kept->pass_start = -1;
    for (pg_file_reader reader = 0; reader < PG_FILE_READERS; reader++)
        kept->readers[reader].kept = kept;
    kept->device_lock = PG_TICKET_LOCK_FREE;
    pthread_mutex_init(&kept->memory_lock, NULL);
    pthread_mutex_init(&kept->lock, NULL);
    return kept;
}

void pg_kept_headers_destroy(pg_kept_headers *kept) {
    if (!kept)
        return;
    if (kept->desc.device)
        kept->desc.device->destroy(kept->desc.device);
    while (kept->slab_count > 0)
        free(kept->slabs[--kept->slab_count]);
    free((void *)kept->slabs);
    free(kept->runs.list);
    free(kept->waiting.list);
    pthread_mutex_destroy(&kept->memory_lock);
    pthread_mutex_destroy(&kept->lock);
    free(kept);
}

static void append(run_list *runs, pg_kept_run run) {
    if (!runs->list || runs->count == runs->room)
        runs->list = pg_realloc(runs->list, runs->room = 2 * runs->room + 64, sizeof run);
    runs->list[runs->count++] = run;
}

/* Hold the lock. */
static void add_run(pg_kept_headers *kept, pg_kept_run run) {
    run_list *waiting = &kept->waiting;
    append(waiting, run);
    /* The latest first, so that the next in turn is the last. */
    for (uint32_t at = waiting->count - 1; at > 0 && waiting->list[at - 1].first_packet < run.first_packet;
         at--) {
        waiting->list[at] = waiting->list[at - 1];
        waiting->list[at - 1] = run;
    }
    while (waiting->count > 0 && waiting->list[waiting->count - 1].first_packet <= kept->packets) {
        const pg_kept_run next = waiting->list[--waiting->count];
        const uint64_t known = kept->packets - next.first_packet;
        if (known >= next.count)
            continue;
        append(&kept->runs, pg_kept_run_part(next, (uint32_t)known, next.count));
        kept->packets = next.first_packet + next.count;
    }
}

static void add_runs(void *context, const pg_kept_run *runs, uint32_t count) {
    pg_kept_headers *kept = context;
    pthread_mutex_lock(&kept->lock);
    for (uint32_t at = 0; at < count; at++)
        add_run(kept, runs[at]);
    if (kept->waiting.count > MOST_WAITING)
        kept->full = true;
    pthread_mutex_unlock(&kept->lock);
}

static void add_slab(pg_kept_headers *kept, keeping_worker *worker) {
    const uint64_t share = kept->desc.most_bytes / LEAST_SLABS / PG_RUN_ALIGNMENT * PG_RUN_ALIGNMENT;
    const uint32_t size = (uint32_t)PG_CLAMP(share, LEAST_SLAB, SLAB);
    pthread_mutex_lock(&kept->memory_lock);
    if (kept->bytes + size <= kept->desc.most_bytes) {
        kept->bytes += size;
        if ((kept->slab_count & (kept->slab_count - 1)) == 0)
            kept->slabs = (uint8_t **)pg_realloc((void *)kept->slabs, 2 * (size_t)kept->slab_count + 1,
                                                 sizeof(uint8_t *));
        worker->slab = kept->slabs[kept->slab_count++] = pg_alloc_huge(size);
        worker->used = 0;
        worker->room = size;
    } else {
        kept->full = true;
    }
    pthread_mutex_unlock(&kept->memory_lock);
}

/* NULL at the cap, or where the device is full. */
static uint8_t *reserve(void *context, uint32_t size) {
    pg_kept_headers *kept = context;
    pthread_mutex_lock(&kept->memory_lock);
    const uint64_t slab = PG_MIN(PG_CLAMP(3 * kept->bytes, FIRST_DEVICE_SLAB, LARGEST_DEVICE_SLAB),
                                 kept->desc.most_bytes - kept->bytes);
    if (kept->device_room < size && slab >= size && !kept->full) {
        kept->device_free = kept->desc.device->allocate(kept->desc.device, slab);
        kept->device_room = kept->device_free ? slab : 0;
        kept->bytes += kept->device_room;
    }
    uint8_t *const room = kept->device_room >= size ? kept->device_free : NULL;
    if (room) {
        kept->device_free += size;
        kept->device_room -= size;
    } else {
        kept->full = true;
    }
    pthread_mutex_unlock(&kept->memory_lock);
    return room;
}

static bool knows_kind(const pg_kept_headers *kept, uint32_t kind) {
    const uint32_t count = kept->kind_count;
    for (uint32_t at = 0; at < count; at++)
        if (kept->kinds[at] == kind)
            return true;
    return count == PG_MOST_LINK_KINDS;
}

static void note_link_kind(void *context, uint32_t kind) {
    pg_kept_headers *kept = context;
    if (knows_kind(kept, kind))
        return;
    pthread_mutex_lock(&kept->lock);
    if (!knows_kind(kept, kind)) {
        kept->kinds[kept->kind_count] = kind;
        kept->kind_count++;
    }
    pthread_mutex_unlock(&kept->lock);
}

/* What a worker counts on the CPU never reaches the device, and nothing after such a hole is of use. */
static uint64_t first_wanted(void *context, int64_t *shift) {
    pg_kept_headers *kept = context;
    if (kept->desc.device && pg_classifier_fell_back())
        kept->full = true;
    if (kept->pass_start < 0)
        atomic_compare_exchange_strong(&kept->pass_start, &(int64_t){-1},
                                       pg_recording_playhead(kept->desc.recording).pass_start);
    *shift = -kept->pass_start;
    return kept->full ? UINT64_MAX : kept->packets;
}

pg_header_keeper pg_kept_headers_keeper(pg_kept_headers *kept) {
    return (pg_header_keeper){kept, first_wanted, note_link_kind, reserve, add_runs};
}

/* Returns how many of the batch's first packets it has kept. One that fits no slab ends the keeping. */
static uint32_t keep_some(pg_kept_headers *kept, keeping_worker *worker, const pg_batch *batch,
                          int64_t shift) {
    const pg_kept_run run = worker->slab
                                ? pg_kept_run_pack(worker->slab + worker->used, worker->room - worker->used,
                                                   batch, shift, kept->desc.tunnels)
                                : (pg_kept_run){0};
    if (run.count) {
        worker->used += run.size;
        add_runs(kept, &run, 1);
    } else if (worker->slab && worker->used == 0) {
        kept->full = true;
    } else {
        add_slab(kept, worker);
    }
    return run.count;
}

static bool consume(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)error;
    file_reader *reader = context;
    pg_kept_headers *kept = reader->kept;
    int64_t shift;
    const uint64_t wanted = first_wanted(kept, &shift);
    for (uint64_t done = wanted - PG_MIN(wanted, batch->first_packet); done < batch->count && !kept->full;) {
        const pg_batch rest = pg_batch_part(batch, (uint32_t)done, batch->count - (uint32_t)done);
        done += keep_some(kept, &reader->workers[worker], &rest, shift);
    }
    return true;
}

pg_batch_consumer pg_kept_headers_consumer(pg_kept_headers *kept, pg_file_reader reader) {
    return (pg_batch_consumer){.context = &kept->readers[reader], .consume = consume};
}

/* The next packet may have the last one's time. */
int64_t pg_kept_headers_end(pg_kept_headers *kept) {
    const uint64_t all = pg_recording_packets(kept->desc.recording);
    const run_list *runs = &kept->runs;
    pthread_mutex_lock(&kept->lock);
    const int64_t end = kept->packets == all ? PG_FOREVER
                        : runs->count        ? runs->list[runs->count - 1].last_time
                                             : 0;
    pthread_mutex_unlock(&kept->lock);
    return kept->lost ? 0 : end;
}

pg_kept_runs pg_kept_headers_find(pg_kept_headers *kept, int64_t from, int64_t to, uint64_t most) {
    const int64_t end = pg_kept_headers_end(kept);
    const run_list *runs = &kept->runs;
    run_list found = {0};
    to = PG_MIN(to, PG_MAX(end, from));
    pthread_mutex_lock(&kept->lock);
    const uint32_t first = pg_first_run_at(runs->list, runs->count, from);
    uint64_t packets = 0;
    for (uint32_t at = first;
         from < to && at < runs->count && (at == first || runs->list[at - 1].last_time < to); at++) {
        append(&found, runs->list[at]);
        packets += runs->list[at].count;
        if (packets >= most)
            to = PG_MIN(to, runs->list[at].last_time + 1);
    }
    pthread_mutex_unlock(&kept->lock);
    return (pg_kept_runs){found.list, first, found.count, to};
}

bool pg_kept_headers_are_on_device(const pg_kept_headers *kept) {
    return kept && kept->desc.device;
}

uint32_t pg_kept_headers_link_kinds(pg_kept_headers *kept, uint32_t kinds[PG_MOST_LINK_KINDS]) {
    const uint32_t count = kept->kind_count;
    memcpy(kinds, kept->kinds, count * sizeof *kinds);
    return count;
}

pg_query_device *pg_kept_headers_lock_device(pg_kept_headers *kept) {
    pg_query_device *device = kept->desc.device;
    pg_ticket_lock_take(&kept->device_lock);
    pthread_mutex_lock(&kept->lock);
    const uint32_t count = kept->runs.count - kept->device_runs;
    pg_kept_run *fresh = count ? pg_copy(kept->runs.list + kept->device_runs, count * sizeof *fresh) : NULL;
    pthread_mutex_unlock(&kept->lock);
    pg_error error;
    const pg_device_outcome outcome = kept->lost ? PG_DEVICE_DECLINED
                                      : count    ? device->add_runs(device, fresh, count, &error)
                                                 : PG_DEVICE_ANSWERED;
    free(fresh);
    if (outcome != PG_DEVICE_ANSWERED) {
        pg_kept_headers_unlock_device(kept, outcome == PG_DEVICE_LOST ? &error : NULL);
        return NULL;
    }
    kept->device_runs += count;
    return device;
}

void pg_kept_headers_unlock_device(pg_kept_headers *kept, const pg_error *fault) {
    if (fault)
        lose_device(kept, fault);
    pg_ticket_lock_release(&kept->device_lock);
}
