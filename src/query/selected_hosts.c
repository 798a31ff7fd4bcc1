#include "portglow/query/selected_hosts.h"

#include "device_counts.h"
#include "packet_query.h"
#include "portglow/counters/derived_figures.h"
#include "selected_counts.h"

enum { HISTORY_BYTES = 1 << 20 /* which nobody reads */, MOST_CANDIDATES = 1 << 21 };

static const uint32_t list_rows[PG_SUMMARY_LISTS] = {PG_SUMMARY_ROWS, PG_SUMMARY_ROWS, PG_MOST_SUMMARY_ROWS};

/* Every conversation, or else those conversations and hosts that a device has found to be the heaviest. */
typedef struct counted_records {
    pg_conversation_totals *totals;
    pg_conversation_table candidates[PG_SUMMARY_LISTS];
} counted_records;

static uint32_t rank(const counted_records *records, uint32_t list, pg_unit unit, pg_ranked *ranked) {
    const pg_rank_query query = {.unit = unit, .most = list_rows[list]};
    const pg_conversation_table *table = &records->candidates[list];
    return records->totals ? pg_conversation_totals_rank_records(records->totals, list, query, ranked)
                           : pg_conversation_tables_rank(&table, 1, query, ranked);
}

/* The heaviest by bytes, and then the others that are there for their packets. */
static pg_summary_list list_heaviest(const counted_records *records, uint32_t number,
                                     pg_summary_entry *entries) {
    pg_ranked ranked[2 * PG_MOST_SUMMARY_ROWS];
    const uint32_t by_bytes = rank(records, number, PG_UNIT_BITS, ranked);
    const uint32_t all = by_bytes + rank(records, number, PG_UNIT_PACKETS, ranked + by_bytes);
    pg_summary_list list = {.entries = entries};
    for (const pg_ranked *each = ranked; each != ranked + all; each++) {
        const pg_ranked *first = ranked;
        while (first->record != each->record)
            first++;
        if (first == each)
            entries[list.count++] = (pg_summary_entry){
                *each->record, pg_conversation_table_error(each->table, each->record), NULL};
    }
    return list;
}

static pg_conversation_summary *summarize(const counted_records *records, pg_store *store, pg_names *names) {
    pg_summary_entry entries[PG_SUMMARY_LISTS][2 * PG_MOST_SUMMARY_ROWS];
    pg_summary_list lists[PG_SUMMARY_LISTS];
    for (uint32_t list = 0; list < PG_SUMMARY_LISTS; list++)
        lists[list] = list_heaviest(records, list, entries[list]);
    pg_counter with_addresses = {0};
    for (pg_direction direction = 0; direction < PG_DIRECTION_NONE; direction++)
        pg_counter_add(&with_addresses,
                       pg_direction_total(pg_model_totals(pg_store_present(store)), direction));
    pg_conversation_summary *unnamed = pg_conversation_summary_create(with_addresses, lists);
    pg_conversation_summary *named = pg_conversation_summary_merge(&unnamed, 1, PG_MOST_SUMMARY_ROWS, names);
    pg_conversation_summary_release(unnamed);
    return named;
}

static pg_store *summed_store(int64_t from) {
    pg_model *model = pg_model_create(HISTORY_BYTES);
    pg_model_start_at(model, from);
    pg_model_set_summed(model, true);
    return pg_store_create(model);
}

static void take_candidates(void *context, uint32_t list, pg_conversations found) {
    for (uint32_t at = 0; at < found.count; at++)
        pg_conversation_table_add(&((counted_records *)context)->candidates[list], &found.list[at]);
}

/* This and the next return the summary. This one gives none unless the device has all the packets. */
static pg_conversation_summary *count_on_device(const pg_packet_query *query, pg_query_scan *scan,
                                                const pg_counting_step *step) {
    pg_archive_reader *reader = pg_packet_query_open(query, scan, (pg_batch_consumer){0});
    counted_records records = {0};
    pg_heaviest_consumer consumer = {.context = &records, .consume = take_candidates};
    for (uint32_t list = 0; list < PG_SUMMARY_LISTS; list++) {
        consumer.rows[list] = list_rows[list];
        pg_conversation_table_init(&records.candidates[list],
                                   &(pg_conversation_table_desc){.capacity = MOST_CANDIDATES});
    }
    pg_stretch span;
    pg_device_reader *device = pg_archive_reader_device(reader, query->to, &span);
    pg_conversation_summary *summary = NULL;
    if (device && query->pass_start + span.to == query->to &&
        pg_device_reader_find_heaviest(device, span, consumer) &&
        pg_device_counts_add(reader, query->to, step)) {
        summary = summarize(&records, step->store, query->archive.names);
        pg_conversation_summary_shift(summary, query->pass_start);
    }
    for (uint32_t list = 0; list < PG_SUMMARY_LISTS; list++)
        pg_conversation_table_free(&records.candidates[list]);
    pg_packet_query_close(reader, scan);
    return summary;
}

static pg_conversation_summary *count_on_host(const pg_packet_query *query, pg_query_scan *scan,
                                              const pg_counting_step *step) {
    const pg_packet_archive *archive = &query->archive;
    const counted_records records = {.totals = pg_conversation_totals_create(archive->tunnels, archive->rules,
                                                                             (pg_totals_wanted){true, true})};
    pg_selected_counts *counts = pg_selected_counts_create(archive, false, records.totals);
    pg_selected_counts_begin(counts, step);
    pg_packet_query_scan(query, scan, pg_selected_counts_consumer(counts), &(pg_error){0});
    pg_conversation_summary *summary = NULL;
    if (!*scan->abandoned) {
        pg_selected_counts_end(counts, query->to);
        pg_conversation_totals_finish(records.totals, &(pg_error){0}); /* which only a GPU can fail */
        summary = summarize(&records, step->store, archive->names);
    }
    pg_selected_counts_destroy(counts);
    pg_conversation_totals_destroy(records.totals);
    return summary;
}

static pg_selected_hosts count_packets(const pg_packet_archive *archive, const pg_selection *selection,
                                       int64_t from, int64_t to, const atomic_bool *abandoned) {
    const pg_packet_query query = pg_packet_query_take(archive, selection, from, to);
    const pg_counting_step step = {.counting = PG_COUNTING_SUMS, .store = summed_store(query.from)};
    pg_query_scan scan = {.abandoned = abandoned, .in_any_order = true};
    pg_selected_hosts hosts = {.from = query.from, .to = query.to};
    if (!(query.dropped && query.from == query.to)) {
        hosts.summary = count_on_device(&query, &scan, &step);
        hosts.summary = hosts.summary ? hosts.summary : count_on_host(&query, &scan, &step);
    }
    hosts.duration = pg_packet_query_duration(&query, &scan);
    if (hosts.summary)
        hosts.store = step.store;
    else
        pg_store_destroy(step.store);
    pg_packet_range_destroy(query.range);
    return hosts;
}

pg_selected_hosts pg_selected_hosts_count(const pg_packet_archive *archive, const pg_selection *selection,
                                          int64_t from, int64_t to, const atomic_bool *abandoned) {
    const pg_probe_share share = pg_probe_counts_share(archive->probes, selection);
    if (share != PG_SHARE_PART && share != PG_SHARE_ALL)
        return count_packets(archive, selection, from, to, abandoned);
    bool dropped = false;
    from = pg_probe_counts_reach(archive->probes, selection, from, &dropped);
    if (from >= to && dropped)
        return (pg_selected_hosts){0};
    from = PG_MIN(from, to);
    pg_selected_hosts hosts =
        share == PG_SHARE_PART
            ? count_packets(archive, selection, from, to, abandoned)
            : (pg_selected_hosts){from, to, PG_MAX(to - from, PG_TICK), .store = summed_store(from)};
    if (!hosts.store)
        return hosts;
    const pg_probe_query query = {selection, hosts.from, hosts.to};
    pg_store_advance(hosts.store, hosts.to);
    pg_probe_counts_to_store(archive->probes, query, &(pg_probe_cursor){0}, hosts.store);
    pg_conversation_summary *own = hosts.summary;
    hosts.summary = pg_probe_counts_hosts(archive->probes, query, own);
    pg_conversation_summary_release(own);
    return hosts;
}

void pg_selected_hosts_free(pg_selected_hosts *hosts) {
    pg_conversation_summary_release(hosts->summary);
    pg_store_destroy(hosts->store);
}
