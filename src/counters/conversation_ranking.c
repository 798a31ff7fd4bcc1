/* The best so far are a heap with the worst of them on top, which turns most records away at a glance. */
#include "portglow/counters/conversation_ranking.h"

static inline bool beats(const pg_ranked *one, const pg_ranked *other) {
    return one->weight != other->weight
               ? one->weight > other->weight
               : pg_conversation_key_compare(&one->record->key, &other->record->key) < 0;
}

/* Puts `item` in place of the one at `at`, or below it. */
static void sift_down(pg_ranked *heap, uint32_t count, uint32_t at, pg_ranked item) {
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && beats(&heap[child], &heap[child + 1]);
        if (!beats(&item, &heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

static void sift_up(pg_ranked *heap, uint32_t at, pg_ranked item) {
    for (; at > 0 && beats(&heap[(at - 1) / 2], &item); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = item;
}

static inline uint64_t weight_of(const pg_conversation *record, pg_unit unit) {
    const pg_counter total = pg_conversation_total(record);
    return unit == PG_UNIT_BITS ? total.bytes : total.packets;
}

/* A weight that at least `query.most` records reach, from a histogram with eight bins to a doubling. In one
 * tick's table, the heap would spend most of its time on light records that are soon pushed out. */
static uint64_t least_weight(const pg_conversation_table *table, pg_rank_query query) {
    enum { STEP_BITS = 3, STEPS = 1 << STEP_BITS, BINS = 64 * STEPS, CACHED_RECORDS = 8192 };
    if (query.with_ports || table->count < 4 * query.most || table->count > CACHED_RECORDS)
        return 0;
    uint16_t bins[BINS] = {0};
    for (const pg_conversation *record = table->list; record != table->list + table->count; record++) {
        const uint64_t weight = weight_of(record, query.unit);
        const uint32_t shift = 63 - STEP_BITS - (uint32_t)__builtin_clzll(weight | STEPS);
        bins[(size_t)shift * STEPS + (weight >> shift)]++;
    }
    uint32_t bin = BINS;
    for (uint32_t reached = 0; reached < query.most;)
        reached += bins[--bin];
    return bin < STEPS ? bin : (uint64_t)(STEPS + bin % STEPS) << (bin / STEPS - 1);
}

uint32_t pg_conversation_tables_rank(const pg_conversation_table *const *tables, uint32_t count,
                                     pg_rank_query query, pg_ranked *ranked) {
    uint32_t found = 0;
    for (uint32_t at = 0; query.most && at < count; at++) {
        const pg_conversation_table *table = tables[at];
        const uint64_t least = least_weight(table, query);
        for (const pg_conversation *record = table->list; record != table->list + table->count; record++) {
            const pg_ranked item = {weight_of(record, query.unit), record, table};
            if (item.weight < least || (found == query.most && !beats(&item, ranked)) ||
                (query.with_ports && pg_conversation_kind(&record->key) == PG_KIND_NO_PORTS))
                continue;
            if (found < query.most)
                sift_up(ranked, found++, item);
            else
                sift_down(ranked, found, 0, item);
        }
    }
    for (uint32_t left = found; left-- > 1;) {
        const pg_ranked worst = *ranked;
        sift_down(ranked, left, 0, ranked[left]);
        ranked[left] = worst;
    }
    return found;
}

pg_conversation_info pg_ranked_conversation(pg_ranked ranked) {
    return pg_conversation_describe(ranked.record, pg_conversation_table_error(ranked.table, ranked.record));
}

pg_host pg_host_describe(const pg_conversation *host, pg_counter error) {
    return (pg_host){pg_conversation_address(&host->key, 0), host->sent[0], error.packets, error.bytes};
}

pg_host pg_ranked_host(pg_ranked ranked) {
    return pg_host_describe(ranked.record, pg_conversation_table_error(ranked.table, ranked.record));
}
