#include "index.h"

#include <pthread.h>
#include <stdlib.h>

enum { DEVICE_HITS = 1 << 20, CPU_FEW_ROWS = 32, CPU_BRANCHINGS = 256 };

struct pg_fm_index {
    pg_fm_index_desc desc;
    const pg_pool *payloads;
    pg_fm *shards;
    uint32_t *firsts; /* each shard's first payload, and the end of the last */
    uint32_t shard_count;
    pg_device *device;
    uint32_t scanned;
};

/* Work that is done a shard at a time, on several threads. */
typedef struct task task;
struct task {
    pg_fm_index *index;
    bool (*run)(task *work, uint32_t shard);
    const atomic_bool *stop;
    atomic_uint next;
    atomic_bool failed;

    pg_queries queries;
    uint32_t first_query; /* those before it are answered */
    pthread_mutex_t lock; /* for the two below */
    pg_hit_sink sink;
    bool *scanned;
};

/* Queries that go to the scan, which numbers them afresh. */
typedef struct leftovers {
    task *work;
    uint32_t *numbers;
    uint32_t count;
    pg_queries queries;
    pg_plan plan;
} leftovers;

bool pg_match_may_fall_back(const pg_backend *backend, const pg_error *error) {
    static atomic_bool said;
    if (backend->may_fall_back && !atomic_exchange(&said, true))
        pg_say("%s; searching on the CPU", error->text);
    return backend->may_fall_back;
}

static bool leave_device(pg_fm_index *index, const pg_error *error) {
    pg_device_destroy(index->device);
    index->device = NULL;
    index->desc.backend.cuda = !pg_match_may_fall_back(&index->desc.backend, error);
    return !index->desc.backend.cuda;
}

static bool stopped(const task *work) {
    return work->stop && atomic_load(work->stop);
}

static void *run_shards(void *context) {
    task *work = context;
    for (uint32_t shard; (shard = atomic_fetch_add(&work->next, 1)) < work->index->shard_count;)
        if (stopped(work) || !work->run(work, shard))
            atomic_store(&work->failed, true);
    return NULL;
}

static bool run_task(task *work, pg_error *error) {
    pthread_t threads[PG_MOST_LANES];
    const uint32_t wanted =
        PG_MIN(PG_MIN(work->index->desc.threads, work->index->shard_count), (uint32_t)PG_MOST_LANES);
    uint32_t started = 0;
    while (started + 1 < wanted)
        threads[started++] = pg_thread_start(run_shards, work);
    run_shards(work);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return !atomic_load(&work->failed) ||
           pg_fail(error, stopped(work)
                              ? "the search was called off"
                              : "there is no memory for the search index; give --search-engine scan");
}

static void drop_shards(pg_fm_index *index) {
    while (index->shard_count > 0)
        pg_fm_destroy(&index->shards[--index->shard_count]);
}

static void cut_shards(pg_fm_index *index) {
    const pg_pool *payloads = index->payloads;
    const size_t most = pg_pool_size(payloads) / index->desc.shard * 2 + 2;
    index->shards = pg_realloc(index->shards, most, sizeof *index->shards);
    index->firsts = pg_realloc(index->firsts, most + 1, sizeof *index->firsts);
    for (uint32_t first = 0, end; first < payloads->count; first = end) {
        for (end = first + 1; end < payloads->count &&
                              payloads->starts[end + 1] - payloads->starts[first] <= index->desc.shard;)
            end++;
        index->shards[index->shard_count] = (pg_fm){0};
        index->firsts[index->shard_count++] = first;
    }
    index->firsts[index->shard_count] = payloads->count;
}

static bool build_shard(task *work, uint32_t shard) {
    pg_fm_index *index = work->index;
    const uint32_t start = index->payloads->starts[index->firsts[shard]];
    return pg_fm_build(&index->shards[shard], index->payloads, start,
                       index->payloads->starts[index->firsts[shard + 1]] - start);
}

pg_fm_index *pg_fm_index_create(const pg_fm_index_desc *desc) {
    pg_fm_index *index = pg_alloc(1, sizeof *index);
    index->desc = *desc;
    index->desc.shard = desc->shard ? desc->shard : PG_INDEX_SHARD;
    return index;
}

void pg_fm_index_destroy(pg_fm_index *index) {
    if (!index)
        return;
    pg_device_destroy(index->device);
    drop_shards(index);
    free(index->shards);
    free(index->firsts);
    free(index);
}

bool pg_fm_index_build(pg_fm_index *index, const pg_pool *payloads, const atomic_bool *stop,
                       pg_error *error) {
    drop_shards(index);
    index->payloads = payloads;
    cut_shards(index);
    if (!run_task(&(task){.index = index, .run = build_shard, .stop = stop}, error))
        return false;
    if (!index->desc.backend.cuda)
        return true;
    if (!index->device)
        index->device = pg_device_create(index->desc.gpu, DEVICE_HITS, error);
    return (index->device && pg_device_load(index->device, payloads, error) &&
            pg_device_load_index(index->device, index->shards, index->shard_count, error)) ||
           leave_device(index, error);
}

static void hand_on(task *work, pg_hit *hits, uint32_t count) {
    pthread_mutex_lock(&work->lock);
    work->sink.take(work->sink.context, hits, count);
    pthread_mutex_unlock(&work->lock);
}

static void renumber(void *context, pg_hit *hits, uint32_t count) {
    const leftovers *left = context;
    for (uint32_t i = 0; i < count; i++)
        hits[i] = pg_hit_make(pg_hit_payload(hits[i]), left->numbers[pg_hit_pattern(hits[i])],
                              pg_hit_distance(hits[i]));
    hand_on(left->work, hits, count);
}

static leftovers start_leftovers(task *work) {
    return (leftovers){.work = work, .numbers = pg_realloc(NULL, work->queries.pool.count, sizeof(uint32_t))};
}

static void plan_leftovers(leftovers *left) {
    const pg_pool *all = &left->work->queries.pool;
    left->queries = left->work->queries;
    left->queries.pool = pg_pool_create(left->count, pg_pool_size(all));
    pthread_mutex_lock(&left->work->lock);
    for (uint32_t i = 0; i < left->count; i++) {
        pg_pool_add(&left->queries.pool, all->bytes + all->starts[left->numbers[i]],
                    pg_pool_length(all, left->numbers[i]));
        left->work->scanned[left->numbers[i]] = true;
    }
    pthread_mutex_unlock(&left->work->lock);
    left->plan = pg_plan_create(&left->queries);
}

static void end_leftovers(leftovers *left) {
    pg_plan_destroy(&left->plan);
    pg_pool_destroy(&left->queries.pool);
    free(left->numbers);
}

static int compare_hits(const void *a, const void *b) {
    const pg_hit first = *(const pg_hit *)a, second = *(const pg_hit *)b;
    return (first > second) - (first < second);
}

/* Returns how many leads there are, or PG_ABSENT where they have more than `most_rows` rows. */
static uint32_t find_leads(const task *work, const pg_fm *fm, uint32_t query, uint32_t most_rows,
                           pg_lead *leads) {
    uint32_t count = 0, rows = 0;
    for (uint32_t part = 0; part <= work->queries.errors; part++) {
        pg_trail_frame stack[PG_MOST_ERRORS + 1];
        pg_trail trail = pg_trail_start(fm, &work->queries, query, part,
                                        (pg_trail_style){CPU_FEW_ROWS, CPU_BRANCHINGS, 0, 1}, stack);
        for (; pg_trail_next(&trail, &leads[count]); count++)
            if ((rows += leads[count].high - leads[count].low) > most_rows)
                return PG_ABSENT;
    }
    return count;
}

static void follow_leads(task *work, const pg_fm *fm, uint32_t query, const pg_lead *leads, uint32_t count,
                         pg_hit *hits) {
    uint32_t found = 0, kept = 0;
    for (const pg_lead *lead = leads; lead < leads + count; lead++)
        for (uint32_t row = lead->low; row < lead->high; row++)
            found +=
                pg_lead_measure(fm, lead, row, &work->queries, query, work->index->payloads, &hits[found]);
    qsort(hits, found, sizeof *hits, compare_hits);
    for (uint32_t i = 0; i < found; i++)
        if (kept == 0 || pg_hit_pair(hits[i]) != pg_hit_pair(hits[kept - 1]))
            hits[kept++] = hits[i];
    if (kept > 0)
        hand_on(work, hits, kept);
}

static bool search_shard(task *work, uint32_t shard) {
    const pg_fm_index *index = work->index;
    const pg_fm *fm = &index->shards[shard];
    /* Following a row takes about as long as scanning a thousand bytes. */
    const uint32_t most_rows = index->desc.most_rows ? index->desc.most_rows : fm->rows / 1024 + 256;
    pg_lead *leads = pg_realloc(NULL, most_rows + 1, sizeof *leads);
    pg_hit *hits = pg_realloc(NULL, most_rows + 1, sizeof *hits);
    leftovers left = start_leftovers(work);
    for (uint32_t query = work->first_query; query < work->queries.pool.count && !stopped(work); query++) {
        const uint32_t count = find_leads(work, fm, query, most_rows, leads);
        if (count == PG_ABSENT)
            left.numbers[left.count++] = query;
        else
            follow_leads(work, fm, query, leads, count, hits);
    }
    if (left.count > 0 && !stopped(work)) {
        plan_leftovers(&left);
        pg_scan_cpu(&left.plan, index->payloads, index->firsts[shard], index->firsts[shard + 1],
                    (pg_hit_sink){&left, renumber});
    }
    end_leftovers(&left);
    free(hits);
    free(leads);
    return !stopped(work);
}

/* Advances work->first_query past the queries that are answered or left over. */
static bool query_device(task *work, leftovers *left, pg_error *error) {
    const pg_fm_index *index = work->index;
    const uint32_t count = work->queries.pool.count;
    /* A scan for many queries costs little more than one for a few, so each is then allowed fewer rows. */
    const uint32_t most_rows = index->desc.most_rows
                                   ? index->desc.most_rows
                                   : pg_pool_size(index->payloads) / 256 / PG_MIN(count, 16u) + 256;
    for (uint32_t run = PG_DEVICE_MOST_QUERIES; work->first_query < count && !stopped(work);) {
        pg_queries some = work->queries;
        some.pool.starts += work->first_query;
        some.pool.count = PG_MIN(run, count - work->first_query);
        uint64_t rows[PG_DEVICE_MOST_QUERIES];
        pg_device_hits hits;
        if (!pg_device_query(index->device, &some, most_rows, rows, &hits, error))
            return false;
        if (hits.overflowed && some.pool.count > 1) {
            run = some.pool.count / 2;
            continue;
        }
        for (uint32_t i = 0; i < hits.count; i++)
            hits.list[i] += pg_hit_make(0, work->first_query, 0);
        hand_on(work, hits.list, hits.count);
        for (uint32_t i = 0; i < some.pool.count; i++, work->first_query++)
            if (hits.overflowed || rows[i] > most_rows)
                left->numbers[left->count++] = work->first_query;
    }
    return true;
}

static bool scan_device(leftovers *left, uint32_t *done, pg_error *error) {
    const pg_fm_index *index = left->work->index;
    pg_device_plan *plan = pg_device_plan_create(index->desc.gpu, &left->plan, error);
    const bool ok = plan &&
                    pg_device_scan(index->device, plan, index->payloads, 0, index->payloads->count, error) &&
                    pg_device_finish_scan(index->device, plan, index->payloads, (pg_hit_sink){left, renumber},
                                          done, error);
    pg_device_plan_destroy(plan);
    return ok;
}

static bool search_device(task *work, pg_error *error) {
    pg_fm_index *index = work->index;
    leftovers left = start_leftovers(work);
    bool ok = query_device(work, &left, error) || leave_device(index, error);
    if (ok && left.count > 0) {
        uint32_t done = 0;
        plan_leftovers(&left);
        ok = !index->device || scan_device(&left, &done, error) || leave_device(index, error);
        if (ok)
            pg_scan_cpu(&left.plan, index->payloads, done, index->payloads->count,
                        (pg_hit_sink){&left, renumber});
    }
    end_leftovers(&left);
    return ok;
}

bool pg_fm_index_search(pg_fm_index *index, const pg_queries *queries, pg_hit_sink sink,
                        const atomic_bool *stop, pg_error *error) {
    if (index->desc.backend.cuda && !index->device)
        return pg_fail(error, "CUDA failed earlier in the search; restart, or give --backend cpu");
    task work = {.index = index,
                 .run = search_shard,
                 .stop = stop,
                 .queries = *queries,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .sink = sink,
                 .scanned = pg_alloc(queries->pool.count, sizeof(bool))};
    const bool ok = (!index->device || search_device(&work, error)) &&
                    (work.first_query == queries->pool.count || run_task(&work, error));
    index->scanned = 0;
    for (uint32_t query = 0; query < queries->pool.count; query++)
        index->scanned += work.scanned[query];
    free(work.scanned);
    return ok;
}

bool pg_fm_index_uses_cuda(const pg_fm_index *index) {
    return index->desc.backend.cuda;
}

uint32_t pg_fm_index_scanned(const pg_fm_index *index) {
    return index->scanned;
}
