/* The best so far are a heap with the worst of them on top, which turns most records away at a glance. */
#include "portglow/counters/conversation_ranking.h"

#include "portglow/counters/weight_bins.h"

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

/* A weight that at least `most` of those in the bins reach. There are so many. */
static uint64_t least_weight(const uint32_t bins[PG_WEIGHT_BINS], uint64_t highest, uint32_t most) {
    size_t bin = pg_weight_bin(highest) + 1;
    for (uint32_t reached = 0; reached < most;)
        reached += bins[--bin];
    return bin < PG_WEIGHT_STEPS
               ? bin
               : (uint64_t)(PG_WEIGHT_STEPS + bin % PG_WEIGHT_STEPS) << (bin / PG_WEIGHT_STEPS - 1);
}

/* In one tick's table, the heap would spend most of its time on light records that are soon pushed out. */
pg_shortlist pg_conversation_table_shortlist(const pg_conversation_table *table, uint32_t most) {
    const uint32_t count = table->count;
    uint32_t by_packets[PG_WEIGHT_BINS] = {0}, by_bytes[PG_WEIGHT_BINS] = {0};
    pg_counter highest = {0}, rest = {0};
    for (const pg_conversation *record = table->list; record != table->list + count; record++) {
        const pg_counter total = pg_conversation_total(record);
        by_packets[pg_weight_bin(total.packets)]++;
        by_bytes[pg_weight_bin(total.bytes)]++;
        highest = (pg_counter){highest.packets | total.packets, highest.bytes | total.bytes};
    }
    const pg_counter least = {least_weight(by_packets, highest.packets, PG_MIN(most, count)),
                              least_weight(by_bytes, highest.bytes, PG_MIN(most, count))};
    uint32_t *const numbers = pg_realloc(NULL, count + 1, sizeof *numbers), listed = 0;
    for (uint32_t number = 0; number < count; number++) {
        const pg_counter total = pg_conversation_total(&table->list[number]);
        const uint64_t light = 0 - (uint64_t)((total.packets < least.packets) & (total.bytes < least.bytes));
        numbers[listed] = number;
        listed += !light;
        rest = (pg_counter){PG_MAX(rest.packets, total.packets & light),
                            PG_MAX(rest.bytes, total.bytes & light)};
    }
    return (pg_shortlist){numbers, listed, least, rest};
}

uint32_t pg_conversation_tables_rank(const pg_conversation_table *const *tables, uint32_t count,
                                     pg_rank_query query, pg_ranked *ranked) {
    const pg_shortlist *const among = query.among;
    const uint64_t least = !among                       ? 0
                           : query.unit == PG_UNIT_BITS ? among->least.bytes
                                                        : among->least.packets;
    uint32_t found = 0;
    for (uint32_t at = 0; query.most && at < count; at++) {
        const pg_conversation_table *table = tables[at];
        for (uint32_t index = 0; index < (among ? among->count : table->count); index++) {
            const pg_conversation *record = &table->list[among ? among->numbers[index] : index];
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
