#include "results.h"

#include <pthread.h>
#include <stdlib.h>

#include "dns_names.h"

enum {
    STRIPES = 32,    /* locks that share out the patterns, so that workers seldom wait for each other */
    STRIPE_STEP = 7, /* between the stripes that workers start from, so that they do not queue in step */
    PORT_SLOTS = 16 << 20,   /* for all patterns: 256 MiB */
    COPIED_BYTES = 16 << 20, /* of payloads whose positions are not worked out yet */
    HITS_AT_ONCE = 16384     /* keeps each hold on a lock short */
};

typedef struct record {
    uint64_t packets;
    uint32_t best_distance;
    pg_port_counts ports;
    pg_positions positions;
    uint8_t apart[64]; /* so that workers at work on neighbouring patterns share no cache line */
} record;

struct pg_results {
    pg_queries queries;
    uint32_t most_positions;
    atomic_int_least64_t spare_slots, spare_bytes;
    atomic_uint first_stripe;
    pthread_mutex_t stripes[STRIPES];
    record *records;

    pthread_mutex_t lock; /* for the rest */
    pg_search_totals totals;
    pg_port_counts ports;
    pg_hit_times hit_times;
};

pg_results *pg_results_create(const pg_queries *queries) {
    pg_results *results = pg_alloc(1, sizeof *results);
    results->queries = *queries;
    results->most_positions = pg_positions_allowed(queries);
    atomic_init(&results->spare_slots, PORT_SLOTS);
    atomic_init(&results->spare_bytes, COPIED_BYTES);
    results->records = pg_alloc(queries->pool.count, sizeof(record));
    for (uint32_t stripe = 0; stripe < STRIPES; stripe++)
        pthread_mutex_init(&results->stripes[stripe], NULL);
    pthread_mutex_init(&results->lock, NULL);
    return results;
}

void pg_results_destroy(pg_results *results) {
    for (uint32_t query = 0; query < results->queries.pool.count; query++) {
        free(results->records[query].ports.slots);
        pg_positions_free(&results->records[query].positions);
    }
    for (uint32_t stripe = 0; stripe < STRIPES; stripe++)
        pthread_mutex_destroy(&results->stripes[stripe]);
    pthread_mutex_destroy(&results->lock);
    free(results->records);
    free(results->ports.slots);
    free(results->hit_times.list);
    free(results);
}

/* A domain name's two queries share the first one's record. */
static uint32_t record_of(const pg_hit_collector *collector, pg_hit hit) {
    return pg_query_first(&collector->results->queries, pg_hit_pattern(hit));
}

static void count_hit(pg_hit_collector *collector, pg_hit hit) {
    pg_results *results = collector->results;
    record *found = &results->records[record_of(collector, hit)];
    const uint32_t payload = pg_hit_payload(hit);
    if (found->packets++ == 0 || pg_hit_distance(hit) < found->best_distance)
        found->best_distance = pg_hit_distance(hit);
    pg_port_counts_add(&found->ports, &collector->batch->metas[payload], &results->spare_slots);
    pg_positions_offer(&found->positions, results->most_positions, &results->queries, collector->batch,
                       &collector->copies, hit);
    collector->matched[payload / 64] |= UINT64_C(1) << payload % 64;
}

/* Another core has usually had a pattern's ports last, so they are sent for ahead. */
static void count_hits(pg_hit_collector *collector, const pg_hit *hits, uint32_t count) {
    enum { AHEAD = 16 };
    for (uint32_t i = 0; i < count; i++) {
        const pg_hit coming = hits[PG_MIN(i + AHEAD, count - 1)];
        pg_port_counts_prefetch(&collector->results->records[record_of(collector, coming)].ports,
                                &collector->batch->metas[pg_hit_payload(coming)]);
        count_hit(collector, hits[i]);
    }
}

static void count_by_stripe(pg_hit_collector *collector, const pg_hit *hits, uint32_t count, pg_hit *sorted) {
    uint32_t starts[STRIPES + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        starts[record_of(collector, hits[i]) % STRIPES]++;
    for (uint32_t stripe = 1; stripe <= STRIPES; stripe++)
        starts[stripe] += starts[stripe - 1];
    for (uint32_t i = count; i-- > 0;)
        sorted[--starts[record_of(collector, hits[i]) % STRIPES]] = hits[i];

    const uint32_t first = atomic_fetch_add(&collector->results->first_stripe, STRIPE_STEP);
    for (uint32_t turn = 0; turn < STRIPES; turn++) {
        const uint32_t stripe = (first + turn) % STRIPES;
        if (starts[stripe] == starts[stripe + 1])
            continue;
        pthread_mutex_lock(&collector->results->stripes[stripe]);
        count_hits(collector, sorted + starts[stripe], starts[stripe + 1] - starts[stripe]);
        pthread_mutex_unlock(&collector->results->stripes[stripe]);
    }
}

static void consume_hits(void *context, pg_hit *hits, uint32_t count) {
    pg_hit_collector *collector = context;
    count = pg_dns_hits_merge(&collector->results->queries, hits, count);
    pg_hit *sorted = pg_alloc(PG_MIN(count, (uint32_t)HITS_AT_ONCE), sizeof *sorted);
    for (uint32_t done = 0; done < count; done += HITS_AT_ONCE)
        count_by_stripe(collector, hits + done, PG_MIN(count - done, (uint32_t)HITS_AT_ONCE), sorted);
    free(sorted);
}

pg_hit_consumer pg_hit_collector_start(pg_hit_collector *collector, pg_results *results,
                                       pg_payload_batch *batch) {
    *collector = (pg_hit_collector){results,
                                    batch,
                                    pg_alloc(batch->payloads.count / 64 + 1, sizeof(uint64_t)),
                                    {.spare = &results->spare_bytes}};
    return (pg_hit_consumer){collector, consume_hits};
}

uint64_t *pg_hit_collector_finish(pg_hit_collector *collector) {
    pg_results *results = collector->results;
    const uint32_t words = collector->batch->payloads.count / 64 + 1;
    for (uint32_t word = 0; word < words;) {
        pthread_mutex_lock(&results->lock);
        results->totals.payload_bytes += word == 0 ? pg_string_pool_size(&collector->batch->payloads) : 0;
        for (const uint32_t end = PG_MIN(word + HITS_AT_ONCE / 64, words); word < end; word++)
            for (uint64_t bits = collector->matched[word]; bits; bits &= bits - 1) {
                const pg_payload_meta *meta =
                    &collector->batch->metas[word * 64 + (uint32_t)__builtin_ctzll(bits)];
                results->totals.packets++;
                pg_port_counts_add(&results->ports, meta, NULL);
                if (meta->time >= 0)
                    pg_hit_times_add(&results->hit_times, meta);
            }
        pthread_mutex_unlock(&results->lock);
    }
    pg_payload_copies_release(&collector->copies);
    return collector->matched;
}

pg_search_totals pg_results_describe(pg_results *results) {
    pthread_mutex_lock(&results->lock);
    const pg_search_totals totals = results->totals;
    pthread_mutex_unlock(&results->lock);
    return totals;
}

pg_match pg_results_match(pg_results *results, uint32_t query) {
    const record *found = &results->records[query];
    pthread_mutex_lock(&results->stripes[query % STRIPES]);
    const pg_match match = {found->packets, found->packets ? found->best_distance : PG_ABSENT,
                            found->ports.count, !found->ports.incomplete};
    pthread_mutex_unlock(&results->stripes[query % STRIPES]);
    return match;
}

uint32_t pg_results_ports(pg_results *results, uint32_t query, pg_match_port *ports, uint32_t most) {
    pthread_mutex_t *lock = query == PG_ANY_PATTERN ? &results->lock : &results->stripes[query % STRIPES];
    const pg_port_counts *counts = query == PG_ANY_PATTERN ? &results->ports : &results->records[query].ports;
    pthread_mutex_lock(lock);
    pg_match_port *all = pg_port_counts_copy(counts);
    const uint32_t count = counts->count;
    pthread_mutex_unlock(lock);
    pg_match_ports_sort(all, count);
    for (uint32_t i = 0; i < PG_MIN(count, most); i++)
        ports[i] = all[i];
    free(all);
    return PG_MIN(count, most);
}

uint32_t pg_results_positions(pg_results *results, uint32_t query, pg_position *positions, uint32_t most) {
    pg_positions *kept = &results->records[query].positions;
    pthread_mutex_lock(&results->stripes[query % STRIPES]);
    const uint32_t count = PG_MIN(kept->count, most);
    for (uint32_t i = 0; i < count; i++)
        pg_positions_read(kept, i, &results->queries, &positions[i]);
    pthread_mutex_unlock(&results->stripes[query % STRIPES]);
    return count;
}

int64_t pg_results_next(pg_results *results, int64_t time) {
    if (time == PG_FOREVER)
        return -1;
    pthread_mutex_lock(&results->lock);
    const uint32_t first = pg_hit_times_before(&results->hit_times, time + 1);
    const int64_t next = first < results->hit_times.count ? results->hit_times.list[first].time : -1;
    pthread_mutex_unlock(&results->lock);
    return next;
}

bool pg_results_packet_at(pg_results *results, int64_t time, uint32_t *key, uint64_t *frame) {
    pthread_mutex_lock(&results->lock);
    const uint32_t at = pg_hit_times_before(&results->hit_times, time);
    const bool found = at < results->hit_times.count && results->hit_times.list[at].time == time;
    if (found) {
        *key = results->hit_times.list[at].service;
        *frame = results->hit_times.list[at].frame;
    }
    pthread_mutex_unlock(&results->lock);
    return found;
}

int64_t pg_results_previous(pg_results *results, int64_t time) {
    pthread_mutex_lock(&results->lock);
    const uint32_t earlier = pg_hit_times_before(&results->hit_times, time);
    const int64_t previous = earlier ? results->hit_times.list[earlier - 1].time : -1;
    pthread_mutex_unlock(&results->lock);
    return previous;
}
