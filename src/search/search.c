#include "search.h"

#include <stdlib.h>

pg_search *pg_search_create(const pg_search_desc *desc, pg_error *error) {
    if (!desc->patterns) {
        pg_fail_usage(error, "there is nothing to search for; give --match or --match-file");
        return NULL;
    }
    pg_search *search = pg_alloc(1, sizeof *search);
    search->desc = *desc;
    search->results = pg_results_create(&desc->patterns->queries);
    pthread_mutex_init(&search->lock, NULL);
    return search;
}

void pg_search_destroy(pg_search *search) {
    if (!search)
        return;
    for (uint32_t worker = 0; worker < PG_MOST_WORKERS; worker++)
        pg_search_worker_destroy(search->workers[worker]);
    for (uint32_t gpu = 0; gpu < PG_MOST_GPUS; gpu++)
        pg_device_prefilter_destroy(search->device_prefilters[gpu]);
    pg_results_destroy(search->results);
    pg_prefilter_destroy(&search->prefilter);
    pthread_mutex_destroy(&search->lock);
    free(search);
}

pg_batch_consumer pg_search_consumer(pg_search *search) {
    return (pg_batch_consumer){
        .context = search, .consume = pg_search_worker_consume, .flush = pg_search_worker_flush};
}

bool pg_search_use_index(pg_search *search, pg_fm_index *index, pg_payload_batch *batch,
                         const atomic_bool *stop, pg_error *error) {
    pg_hit_collector collector;
    const bool ok =
        pg_fm_index_search(index, &search->desc.patterns->queries,
                           pg_hit_collector_start(&collector, search->results, batch), stop, error);
    free(pg_hit_collector_finish(&collector));
    atomic_fetch_add(&search->indexed_bytes, pg_string_pool_size(&batch->payloads));
    atomic_store(&search->left_cuda, !pg_fm_index_uses_cuda(index));
    return ok;
}

const pg_patterns *pg_search_patterns(const pg_search *search) {
    return search->desc.patterns;
}

pg_search_totals pg_search_describe(pg_search *search) {
    pg_search_totals totals = pg_results_describe(search->results);
    totals.cuda = search->desc.backend.cuda && !atomic_load(&search->left_cuda);
    totals.indexed = atomic_load(&search->indexed_bytes) > 0;
    return totals;
}

pg_match pg_search_match(pg_search *search, uint32_t pattern) {
    return pg_results_match(search->results, search->desc.patterns->query_of[pattern]);
}

uint32_t pg_search_ports(pg_search *search, uint32_t pattern, pg_match_port *ports, uint32_t most) {
    const uint32_t query = pattern == PG_ANY_PATTERN ? pattern : search->desc.patterns->query_of[pattern];
    return pg_results_ports(search->results, query, ports, most);
}

uint32_t pg_search_positions(pg_search *search, uint32_t pattern, pg_position *positions, uint32_t most) {
    return pg_results_positions(search->results, search->desc.patterns->query_of[pattern], positions, most);
}

int64_t pg_search_next(pg_search *search, int64_t time) {
    return pg_results_next(search->results, time);
}

bool pg_search_packet_at(pg_search *search, int64_t time, uint32_t *key, uint64_t *frame) {
    return pg_results_packet_at(search->results, time, key, frame);
}

int64_t pg_search_previous(pg_search *search, int64_t time) {
    return pg_results_previous(search->results, time);
}
