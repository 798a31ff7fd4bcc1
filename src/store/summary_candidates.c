#include "summary_candidates.h"

#include <math.h>
#include <stdlib.h>

#include "portglow/base/top.h"

enum {
    FEWEST_PACKETS = 4096,        /* that are worth filtering */
    PASSED = 2 * PG_SUMMARY_ROWS, /* buckets of each list, in each unit */
    PREFETCH_AHEAD = 32
};

static void add_part(const pg_filter_sums *shared, pg_packed_conversations part, pg_record_buckets *buckets) {
    const pg_filter_sums sums = *shared;
    for (uint32_t at = 0; at < pg_packed_conversations_count(&part); at++, buckets++) {
        if (at + PREFETCH_AHEAD < part.short_count)
            __builtin_prefetch(&part.shorts[at + PREFETCH_AHEAD]);
        const pg_conversation unpacked = pg_packed_conversation_at(&part, at), *const record = &unpacked;
        const pg_record_buckets found = *buckets = pg_record_buckets_of(&record->key, sums.bits);
        PG_FOR_EACH_FILTER_SUM(sums, found, record, pg_counter_add);
    }
}

typedef struct weighed {
    uint64_t weight;
    uint32_t bucket;
} weighed;

static bool is_heavier(const void *one, const void *other) {
    return ((const weighed *)one)->weight > ((const weighed *)other)->weight;
}

static pg_counter sum_of(const pg_filter_sums *sums, uint32_t list, uint32_t bucket) {
    return list == PG_LIST_CONVERSATIONS ? sums->conversations[bucket] : sums->hosts[bucket][list];
}

static void choose_buckets(pg_summary_candidates *filter, const pg_filter_sums *sums, uint32_t list) {
    const uint8_t bit = (uint8_t)(list == PG_LIST_CONVERSATIONS ? PG_FILTER_CONVERSATION
                                                                : pg_filter_host(list, (pg_side)list));
    weighed by_packets[PASSED] = {0}, by_bytes[PASSED] = {0};
    uint32_t packets_count = 0, bytes_count = 0;
    for (uint32_t bucket = 0; bucket < 1u << sums->bits; bucket++) {
        const pg_counter sum = sum_of(sums, list, bucket);
        if (sum.packets > by_packets[PASSED - 1].weight)
            pg_top_insert(by_packets, &packets_count, PASSED, &(weighed){sum.packets, bucket},
                          sizeof(weighed), is_heavier);
        if (sum.bytes > by_bytes[PASSED - 1].weight)
            pg_top_insert(by_bytes, &bytes_count, PASSED, &(weighed){sum.bytes, bucket}, sizeof(weighed),
                          is_heavier);
    }
    for (uint32_t at = 0; at < packets_count; at++)
        filter->passes[by_packets[at].bucket] |= bit;
    for (uint32_t at = 0; at < bytes_count; at++)
        filter->passes[by_bytes[at].bucket] |= bit;
    pg_counter floor = {0};
    for (uint32_t bucket = 0; bucket < 1u << sums->bits; bucket++) {
        const pg_counter sum = filter->passes[bucket] & bit ? (pg_counter){0} : sum_of(sums, list, bucket);
        floor = (pg_counter){PG_MAX(floor.packets, sum.packets), PG_MAX(floor.bytes, sum.bytes)};
    }
    filter->floors[list] = floor;
}

/* The number of conversations is estimated from the buckets that are empty, and is at most that of packets.
 */
static void choose_sample(pg_summary_candidates *filter, const pg_filter_sums *sums) {
    enum { FEWEST_EMPTY = 16 };
    const uint32_t buckets = 1u << sums->bits;
    uint32_t empty = 0;
    for (uint32_t bucket = 0; bucket < buckets; bucket++)
        empty += sums->conversations[bucket].packets == 0;
    const uint64_t conversations =
        empty < FEWEST_EMPTY ? filter->total.packets : (uint64_t)(buckets * log((double)buckets / empty));
    while (conversations >> filter->level > PG_SAMPLE_SIZE && filter->level < sums->bits)
        filter->level++;
    for (uint32_t bucket = 0; bucket < buckets >> filter->level; bucket++)
        filter->passes[bucket] |= PG_FILTER_SAMPLED;
}

/* Of the host's records. It stops counting at `most`. */
static uint64_t packets_in(const pg_tick_records *records, uint64_t most, pg_counter *total) {
    for (const pg_packed_conversations *part = records->parts; part != records->parts + records->count;
         part++)
        for (uint32_t at = 0; at < pg_packed_conversations_count(part) && total->packets < most; at++) {
            const pg_conversation record = pg_packed_conversation_at(part, at);
            pg_counter_add(total, pg_conversation_total(&record));
        }
    return total->packets;
}

/* 0 where no filter is worth having. */
static uint32_t choose_bits(pg_summary_candidates *filter, const pg_tick_records *records) {
    if (records->on_device.count)
        return PG_MOST_FILTER_BITS;
    /* Then every bucket that is not empty would pass, as in a tick of one download. */
    const bool all_pass = filter->records * PG_ENDS <= PASSED;
    const uint64_t packets = packets_in(records, all_pass ? UINT64_MAX : PG_BUSY_TICK, &filter->total);
    if (all_pass || packets < FEWEST_PACKETS)
        return 0;
    return PG_MIN(62 - (uint32_t)__builtin_clzll(packets), (uint32_t)PG_MOST_FILTER_BITS);
}

bool pg_summary_candidates_init(pg_summary_candidates *filter, const pg_tick_records *records,
                                bool with_hosts) {
    const pg_packed_conversations *const parts = records->parts;
    const pg_device_parts *const on_device = &records->on_device;
    *filter = (pg_summary_candidates){0};
    for (uint32_t part = 0; part < records->count; part++)
        filter->records += pg_packed_conversations_count(&parts[part]);
    const uint32_t bits = filter->bits = choose_bits(filter, records);
    if (bits == 0)
        return true;
    const pg_filter_sums sums = {pg_alloc(1u << bits, sizeof *sums.conversations),
                                 with_hosts ? pg_alloc(1u << bits, sizeof *sums.hosts) : NULL, bits};
    filter->buckets = pg_realloc(NULL, filter->records, sizeof *filter->buckets);
    filter->passes = pg_alloc(1u << bits, 1);
    const bool summed = !on_device->count || on_device->device->sum(on_device, sums);
    for (uint32_t part = 0, first = 0; part < records->count;
         first += pg_packed_conversations_count(&parts[part++]))
        add_part(&sums, parts[part], filter->buckets + first);
    filter->total = (pg_counter){0};
    for (uint32_t bucket = 0; bucket < 1u << bits; bucket++)
        pg_counter_add(&filter->total, sums.conversations[bucket]);
    for (uint32_t list = with_hosts ? 0 : PG_LIST_CONVERSATIONS; list < PG_SUMMARY_LISTS; list++)
        choose_buckets(filter, &sums, list);
    choose_sample(filter, &sums);
    free(sums.conversations);
    free((void *)sums.hosts);
    return summed;
}

void pg_summary_candidates_free(pg_summary_candidates *filter) {
    free(filter->buckets);
    free(filter->passes);
}
