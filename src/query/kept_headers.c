/* Each worker fills a block of its own with no lock. A run that it has added waits until all the packets
 * before it are there, so what readers see is the file from its start, with no hole. */
#include "portglow/query/kept_headers.h"

#include <stdlib.h>

#include "portglow/packet/header_block.h"

/* Blocks are cut from slabs of a huge page, since faulting small pages in costs more than filling them. */
enum { SLAB = 2 << 20, LEAST_SLABS = 64 /* a small cap has smaller ones */, ALIGNMENT = 64 };

typedef struct keeping_worker {
    pg_header_block *open; /* or NULL */
    uint8_t *free, *end;   /* of its slab */
} keeping_worker;

typedef struct run_list {
    pg_kept_run *list;
    uint32_t count, room;
} run_list;

typedef struct file_reader {
    pg_kept_headers *kept;
    keeping_worker workers[PG_MOST_WORKERS];
} file_reader;

struct pg_kept_headers {
    pg_recording *recording;
    uint64_t most_bytes;
    pg_tunnels tunnels;
    file_reader readers[PG_FILE_READERS];
    _Atomic uint64_t packets; /* in `runs` */
    atomic_bool full;

    pthread_mutex_t lock; /* guards the rest */
    uint64_t bytes;
    int64_t pass_start; /* of the pass that they were read in; negative until that is known */
    run_list runs, waiting;
    uint8_t **slabs;
    uint32_t slab_count;
};

pg_kept_headers *pg_kept_headers_create(pg_recording *recording, uint64_t most_bytes, pg_tunnels tunnels) {
    pg_kept_headers *kept = pg_alloc(1, sizeof *kept);
    kept->recording = recording;
    kept->most_bytes = most_bytes;
    kept->tunnels = tunnels;
    kept->pass_start = -1;
    for (pg_file_reader reader = 0; reader < PG_FILE_READERS; reader++)
        kept->readers[reader].kept = kept;
    pthread_mutex_init(&kept->lock, NULL);
    return kept;
}

void pg_kept_headers_destroy(pg_kept_headers *kept) {
    if (!kept)
        return;
    while (kept->slab_count > 0)
        free(kept->slabs[--kept->slab_count]);
    free((void *)kept->slabs);
    free(kept->runs.list);
    free(kept->waiting.list);
    pthread_mutex_destroy(&kept->lock);
    free(kept);
}

static void append(run_list *runs, pg_kept_run run) {
    if (!runs->list || runs->count == runs->room)
        runs->list = pg_realloc(runs->list, runs->room = 2 * runs->room + 64, sizeof run);
    runs->list[runs->count++] = run;
}

static uint64_t end_of(const pg_kept_run *run) {
    return run->batch.first_packet + run->batch.count;
}

static pg_kept_run part_of(const pg_kept_run *run, uint32_t first, uint32_t end) {
    return (pg_kept_run){pg_batch_part(&run->batch, first, end - first),
                         end < run->batch.count ? run->batch.descriptors[end].offset : run->bytes_end};
}

/* By what the run has that is new. Hold the lock. */
static void extend(pg_kept_headers *kept, const pg_kept_run *run) {
    if (end_of(run) <= kept->packets)
        return;
    const pg_kept_run fresh =
        part_of(run, (uint32_t)(kept->packets - run->batch.first_packet), run->batch.count);
    pg_kept_run *last = kept->runs.count ? &kept->runs.list[kept->runs.count - 1] : NULL;
    if (last && last->batch.block == fresh.batch.block &&
        last->batch.descriptors + last->batch.count == fresh.batch.descriptors) {
        last->batch.count += fresh.batch.count;
        last->bytes_end = fresh.bytes_end;
    } else {
        append(&kept->runs, fresh);
    }
    kept->packets = end_of(run);
}

static void add_run(pg_kept_headers *kept, pg_kept_run run) {
    run_list *waiting = &kept->waiting;
    pthread_mutex_lock(&kept->lock);
    append(waiting, run);
    /* The latest first, so that the next in turn is the last. */
    for (uint32_t at = waiting->count - 1;
         at > 0 && waiting->list[at - 1].batch.first_packet < run.batch.first_packet; at--) {
        waiting->list[at] = waiting->list[at - 1];
        waiting->list[at - 1] = run;
    }
    while (waiting->count > 0 && waiting->list[waiting->count - 1].batch.first_packet <= kept->packets)
        extend(kept, &waiting->list[--waiting->count]);
    pthread_mutex_unlock(&kept->lock);
}

/* False once the cap is reached. */
static bool add_slab(pg_kept_headers *kept, keeping_worker *worker, size_t least) {
    const size_t size = PG_MAX(PG_MIN((uint64_t)SLAB, kept->most_bytes / LEAST_SLABS), least);
    pthread_mutex_lock(&kept->lock);
    if (kept->pass_start < 0)
        kept->pass_start = pg_recording_playhead(kept->recording).pass_start;
    const bool fits = kept->bytes + size <= kept->most_bytes;
    if (fits) {
        kept->bytes += size;
        if ((kept->slab_count & (kept->slab_count - 1)) == 0)
            kept->slabs = (uint8_t **)pg_realloc((void *)kept->slabs, 2 * (size_t)kept->slab_count + 1,
                                                 sizeof(uint8_t *));
        worker->free = kept->slabs[kept->slab_count++] = pg_alloc_huge(size);
        worker->end = worker->free + size;
    }
    pthread_mutex_unlock(&kept->lock);
    return fits;
}

/* With room for `bytes`, and an even share of what the slab has over. */
static bool open_block(pg_kept_headers *kept, keeping_worker *worker, uint32_t bytes) {
    const size_t least = (pg_header_block_size(false, bytes) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if ((!worker->free || (size_t)(worker->end - worker->free) < least) && !add_slab(kept, worker, least))
        return false;
    const size_t left = (size_t)(worker->end - worker->free),
                 size = left / (left / least) / ALIGNMENT * ALIGNMENT;
    worker->open = pg_header_block_init(worker->free, size, false);
    worker->free += size;
    return true;
}

/* Stores packets from `first` on while they fit, and returns how many did. */
static uint32_t fill(pg_kept_headers *kept, pg_header_block *block, const pg_batch *batch, uint32_t first) {
    const uint32_t before = block->count, count = pg_header_block_fill(block, batch, first, kept->tunnels);
    if (count == 0)
        return 0;
    for (uint32_t at = 0; at < count; at++)
        block->times[before + at] = batch->times[first + at] - kept->pass_start;
    pg_kept_run run = {pg_header_block_batch(block, before, block->count), block->used};
    run.batch.times = block->times + before;
    run.batch.first_packet = batch->first_packet + first;
    add_run(kept, run);
    return count;
}

static bool consume(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)error;
    file_reader *reader = context;
    pg_kept_headers *kept = reader->kept;
    keeping_worker *own = &reader->workers[worker];
    const uint64_t known = kept->packets;
    uint64_t done = known - PG_MIN(known, batch->first_packet);
    while (done < batch->count && !kept->full) {
        done += own->open ? fill(kept, own->open, batch, (uint32_t)done) : 0;
        if (done < batch->count) {
            const pg_descriptor next = batch->descriptors[done];
            if (!open_block(kept, own, pg_header_bytes(batch->bytes + next.offset, next, kept->tunnels)))
                kept->full = true;
        }
    }
    return true;
}

pg_batch_consumer pg_kept_headers_consumer(pg_kept_headers *kept, pg_file_reader reader) {
    return (pg_batch_consumer){.context = &kept->readers[reader], .consume = consume};
}

static int64_t last_time_of(const pg_kept_run *run) {
    return run->batch.times[run->batch.count - 1];
}

/* The first run that has a packet at `time` or later. */
static uint32_t first_at(const run_list *runs, int64_t time) {
    uint32_t low = 0;
    for (uint32_t high = runs->count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (last_time_of(&runs->list[middle]) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

pg_kept_runs pg_kept_headers_find(pg_kept_headers *kept, int64_t from, int64_t to, uint64_t most) {
    const uint64_t all = pg_recording_packets(kept->recording);
    const run_list *runs = &kept->runs;
    run_list found = {0};
    pthread_mutex_lock(&kept->lock);
    /* The next packet may have the last one's time. */
    if (kept->packets != all)
        to = PG_MIN(to, PG_MAX(runs->count ? last_time_of(&runs->list[runs->count - 1]) : 0, from));
    uint64_t packets = 0;
    for (uint32_t at = first_at(runs, from); at < runs->count && runs->list[at].batch.times[0] < to; at++) {
        const pg_kept_run *run = &runs->list[at];
        const uint32_t first = pg_batch_first_at(&run->batch, from), end = pg_batch_first_at(&run->batch, to);
        if (first >= end)
            break;
        append(&found, part_of(run, first, end));
        packets += end - first;
        if (packets >= most)
            to = PG_MIN(to, last_time_of(run) + 1);
    }
    pthread_mutex_unlock(&kept->lock);
    return (pg_kept_runs){found.list, found.count, to};
}
