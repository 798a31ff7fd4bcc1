/* Answers queries from an index: on the device if there is one, and otherwise a shard at a time. A query that
 * leads to too many rows is left over for the scan. The two queries of a domain name stay together. */
#include <stdlib.h>

#include "dns_names.h"
#include "index_private.h"

enum {
    CPU_FEW_ROWS = 32,
    CPU_BRANCHINGS = 256,
    /* Following a row takes about as long as scanning so many bytes. */
    CPU_BYTES_A_ROW = 1024,
    DEVICE_BYTES_A_ROW = 256,
    ROWS_ALWAYS_ALLOWED = 256
};

typedef struct task {
    pg_fm_index *index;
    const atomic_bool *stop;
    pg_queries queries;
    uint32_t first_query; /* those before it are answered */
    pthread_mutex_t lock; /* for the two below */
    pg_hit_consumer consumer;
    bool *scanned;
} task;

/* Queries that go to the scan, which numbers them afresh. */
typedef struct leftovers {
    task *work;
    uint32_t *numbers;
    uint32_t count;
    pg_queries queries;
    pg_prefilter prefilter;
} leftovers;

static void deliver(task *work, pg_hit *hits, uint32_t count) {
    pthread_mutex_lock(&work->lock);
    work->consumer.consume(work->consumer.context, hits, count);
    pthread_mutex_unlock(&work->lock);
}

static void renumber(void *context, pg_hit *hits, uint32_t count) {
    const leftovers *left = context;
    for (uint32_t i = 0; i < count; i++)
        hits[i] = pg_hit_make(pg_hit_payload(hits[i]), left->numbers[pg_hit_pattern(hits[i])],
                              pg_hit_distance(hits[i]));
    deliver(left->work, hits, count);
}

static leftovers start_leftovers(task *work) {
    return (leftovers){.work = work, .numbers = pg_realloc(NULL, work->queries.pool.count, sizeof(uint32_t))};
}

static void prefilter_leftovers(leftovers *left) {
    const pg_string_pool *all = &left->work->queries.pool;
    left->queries = (pg_queries){pg_string_pool_create(left->count, pg_string_pool_size(all)),
                                 left->work->queries.errors, left->work->queries.ignore_case, NULL};
    pthread_mutex_lock(&left->work->lock);
    for (uint32_t i = 0; i < left->count; i++) {
        pg_string_pool_add(&left->queries.pool, all->bytes + all->starts[left->numbers[i]],
                           pg_string_pool_length(all, left->numbers[i]));
        left->work->scanned[left->numbers[i]] = true;
    }
    pthread_mutex_unlock(&left->work->lock);
    left->prefilter = pg_prefilter_create(&left->queries);
}

static void end_leftovers(leftovers *left) {
    pg_prefilter_destroy(&left->prefilter);
    pg_string_pool_destroy(&left->queries.pool);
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

/* Returns how many hits there are. */
static uint32_t follow_leads(const task *work, const pg_fm *fm, uint32_t query, const pg_lead *leads,
                             uint32_t count, pg_hit *hits) {
    uint32_t found = 0, kept = 0;
    for (const pg_lead *lead = leads; lead < leads + count; lead++)
        for (uint32_t row = lead->low; row < lead->high; row++)
            found +=
                pg_lead_measure(fm, lead, row, &work->queries, query, work->index->payloads, &hits[found]);
    qsort(hits, found, sizeof *hits, compare_hits);
    for (uint32_t i = 0; i < found; i++)
        if (kept == 0 || pg_hit_pair(hits[i]) != pg_hit_pair(hits[kept - 1]))
            hits[kept++] = hits[i];
    return kept;
}

/* Delivers the hits of one pattern's queries. Returns false, with none delivered, where one is for the scan.
 */
static bool answer(task *work, const pg_fm *fm, uint32_t first, uint32_t most_rows, pg_lead *leads,
                   pg_hit *hits) {
    uint32_t found = 0;
    for (uint32_t query = first; query < pg_query_end(&work->queries, first); query++) {
        const uint32_t count = find_leads(work, fm, query, most_rows, leads);
        if (count == PG_ABSENT)
            return false;
        found += follow_leads(work, fm, query, leads, count, hits + found);
    }
    if (found > 0)
        deliver(work, hits, found);
    return true;
}

static void leave_over(leftovers *left, uint32_t first) {
    for (uint32_t query = first; query < pg_query_end(&left->work->queries, first); query++)
        left->numbers[left->count++] = query;
}

static bool search_shard(void *context, uint32_t shard) {
    task *work = context;
    const pg_fm_index *index = work->index;
    const pg_fm *fm = &index->shards[shard];
    const uint32_t most_rows =
        index->desc.most_rows ? index->desc.most_rows : fm->rows / CPU_BYTES_A_ROW + ROWS_ALWAYS_ALLOWED;
    pg_lead *leads = pg_realloc(NULL, most_rows + 1, sizeof *leads);
    pg_hit *hits = pg_realloc(NULL, 2 * (size_t)most_rows + 1, sizeof *hits);
    leftovers left = start_leftovers(work);
    for (uint32_t query = work->first_query; query < work->queries.pool.count && !pg_stop_asked(work->stop);
         query = pg_query_end(&work->queries, query))
        if (!answer(work, fm, query, most_rows, leads, hits))
            leave_over(&left, query);
    if (left.count > 0 && !pg_stop_asked(work->stop)) {
        prefilter_leftovers(&left);
        pg_scan_cpu(&left.prefilter, index->payloads, index->firsts[shard], index->firsts[shard + 1],
                    (pg_hit_consumer){&left, renumber});
    }
    end_leftovers(&left);
    free(hits);
    free(leads);
    return !pg_stop_asked(work->stop);
}

/* Whether the device gave up any query of this one's pattern. `rows` starts at work->first_query. */
static bool given_up(const task *work, uint32_t query, const uint64_t *rows, uint32_t most_rows) {
    return rows[pg_query_first(&work->queries, query) - work->first_query] > most_rows ||
           rows[pg_query_end(&work->queries, query) - 1 - work->first_query] > most_rows;
}

/* Advances work->first_query past the queries that are answered or left over. */
static bool query_device(task *work, leftovers *left, pg_error *error) {
    const pg_fm_index *index = work->index;
    const uint32_t count = work->queries.pool.count;
    /* A scan for many queries costs little more than one for a few, so each is then allowed fewer rows. */
    const uint32_t most_rows = index->desc.most_rows ? index->desc.most_rows
                                                     : pg_string_pool_size(index->payloads) /
                                                               DEVICE_BYTES_A_ROW / PG_MIN(count, 16u) +
                                                           ROWS_ALWAYS_ALLOWED;
    for (uint32_t run = PG_DEVICE_MOST_QUERIES; work->first_query < count && !pg_stop_asked(work->stop);) {
        pg_queries some = work->queries;
        some.pool.starts += work->first_query;
        const uint32_t least = pg_query_end(&work->queries, work->first_query),
                       end = PG_MAX(pg_query_first(&work->queries, PG_MIN(work->first_query + run, count)),
                                    least);
        some.pool.count = end - work->first_query;
        some.dns = NULL;
        uint64_t rows[PG_DEVICE_MOST_QUERIES];
        pg_device_hits hits;
        if (!pg_device_query(index->device, &some, most_rows, rows, &hits, error))
            return false;
        if (hits.overflowed && end > least) {
            run = some.pool.count / 2;
            continue;
        }
        uint32_t kept = 0;
        for (uint32_t i = 0; i < hits.count; i++) {
            const pg_hit hit = hits.list[i] + pg_hit_make(0, work->first_query, 0);
            if (!given_up(work, pg_hit_pattern(hit), rows, most_rows))
                hits.list[kept++] = hit;
        }
        deliver(work, hits.list, kept);
        for (uint32_t query = work->first_query; query < end; query = pg_query_end(&work->queries, query))
            if (hits.overflowed || given_up(work, query, rows, most_rows))
                leave_over(left, query);
        work->first_query = end;
    }
    return true;
}

static bool scan_device(leftovers *left, uint32_t *done, pg_error *error) {
    const pg_fm_index *index = left->work->index;
    pg_device_prefilter *prefilter = pg_device_prefilter_create(index->desc.gpu, &left->prefilter, error);
    const bool ok =
        prefilter &&
        pg_device_scan(index->device, prefilter, index->payloads, 0, index->payloads->count, error) &&
        pg_device_finish_scan(index->device, prefilter, index->payloads, (pg_hit_consumer){left, renumber},
                              done, error);
    pg_device_prefilter_destroy(prefilter);
    return ok;
}

static bool search_device(task *work, pg_error *error) {
    pg_fm_index *index = work->index;
    leftovers left = start_leftovers(work);
    bool ok = query_device(work, &left, error) || pg_fm_index_leave_device(index, error);
    if (ok && left.count > 0) {
        uint32_t done = 0;
        prefilter_leftovers(&left);
        ok = !index->device || scan_device(&left, &done, error) || pg_fm_index_leave_device(index, error);
        if (ok)
            pg_scan_cpu(&left.prefilter, index->payloads, done, index->payloads->count,
                        (pg_hit_consumer){&left, renumber});
    }
    end_leftovers(&left);
    return ok;
}

bool pg_fm_index_search(pg_fm_index *index, const pg_queries *queries, pg_hit_consumer consumer,
                        const atomic_bool *stop, pg_error *error) {
    if (index->desc.backend.cuda && !index->device)
        return pg_fail(error, "CUDA failed earlier in the search; restart, or give --backend cpu");
    task work = {.index = index,
                 .stop = stop,
                 .queries = *queries,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .consumer = consumer,
                 .scanned = pg_alloc(queries->pool.count, sizeof(bool))};
    const bool ok = (!index->device || search_device(&work, error)) &&
                    (work.first_query == queries->pool.count ||
                     pg_fm_index_each_shard(index, &(pg_shard_work){search_shard, &work, stop}, error));
    index->scanned = 0;
    for (uint32_t query = 0; query < queries->pool.count; query++)
        index->scanned += work.scanned[query];
    free(work.scanned);
    return ok;
}
