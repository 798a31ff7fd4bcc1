#include "portglow/query/selected_hosts.h"

#include "packet_query.h"
#include "portglow/counters/derived_figures.h"
#include "selected_counts.h"

enum { HISTORY_BYTES = 1 << 20 /* which nobody reads */ };

/* The heaviest by bytes, and then the others that are there for their packets. */
static pg_summary_list list_heaviest(const pg_conversation_totals *totals, pg_side side, uint32_t rows,
                                     pg_summary_entry *entries) {
    pg_ranked ranked[2 * PG_MOST_SUMMARY_ROWS];
    const uint32_t by_bytes = pg_conversation_totals_rank_records(
        totals, side, (pg_rank_query){.unit = PG_UNIT_BITS, .most = rows}, ranked);
    const uint32_t all = by_bytes + pg_conversation_totals_rank_records(
                                        totals, side, (pg_rank_query){.unit = PG_UNIT_PACKETS, .most = rows},
                                        ranked + by_bytes);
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

static pg_conversation_summary *summarize(pg_conversation_totals *totals, const pg_model *model,
                                          pg_names *names) {
    pg_summary_entry entries[PG_SUMMARY_LISTS][2 * PG_MOST_SUMMARY_ROWS];
    pg_summary_list lists[PG_SUMMARY_LISTS];
    pg_conversation_totals_finish(totals, &(pg_error){0}); /* which only a GPU can fail */
    for (uint32_t list = 0; list < PG_SUMMARY_LISTS; list++)
        lists[list] = list_heaviest(totals, list,
                                    list == PG_LIST_CONVERSATIONS ? PG_MOST_SUMMARY_ROWS : PG_SUMMARY_ROWS,
                                    entries[list]);
    pg_counter with_addresses = {0};
    for (pg_direction direction = 0; direction < PG_DIRECTION_NONE; direction++)
        pg_counter_add(&with_addresses, pg_direction_total(pg_model_totals(model), direction));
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

static pg_selected_hosts count_packets(const pg_packet_archive *archive, const pg_selection *selection,
                                       int64_t from, int64_t to, const atomic_bool *abandoned) {
    const pg_packet_query query = pg_packet_query_take(archive, selection, from, to);
    pg_conversation_totals *totals =
        pg_conversation_totals_create(archive->tunnels, archive->rules, (pg_totals_wanted){true, true});
    pg_selected_counts *counts = pg_selected_counts_create(archive, false, totals);
    pg_query_scan scan = {.abandoned = abandoned, .in_any_order = true};
    pg_selected_counts_begin(counts, PG_COUNTING_TOTALS);
    pg_packet_query_scan(&query, &scan, pg_selected_counts_consumer(counts), &(pg_error){0});
    pg_selected_hosts hosts = {query.from, query.to, pg_packet_query_duration(&query, &scan), NULL, NULL};
    if (!*abandoned && !(query.dropped && query.from == query.to)) {
        hosts.store = summed_store(query.from);
        pg_selected_counts_end(counts, hosts.store, query.to, NULL, 0);
        hosts.summary = summarize(totals, pg_store_present(hosts.store), archive->names);
    }
    pg_selected_counts_destroy(counts);
    pg_conversation_totals_destroy(totals);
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
