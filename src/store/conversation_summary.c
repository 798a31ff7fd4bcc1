#include "portglow/store/conversation_summary.h"

#include <stdlib.h>

#include "portglow/base/time_sum.h"
#include "portglow/base/top.h"
#include "portglow/counters/conversation_ranking.h"
#include "summary_candidates.h"

enum { MOST_ENTRIES = 2 * PG_SUMMARY_ROWS, MOST_CANDIDATES = 1 << 16, HEAVY_PACKETS = 16 };

pg_conversation_summary *pg_conversation_summary_create(pg_counter total,
                                                        const pg_summary_list lists[PG_SUMMARY_LISTS]) {
    size_t entries = 0, text = 0;
    for (const pg_summary_list *list = lists; list != lists + PG_SUMMARY_LISTS; list++)
        for (uint32_t at = 0; at < list->count; at++, entries++)
            text +=
                list->entries[at].name && *list->entries[at].name ? strlen(list->entries[at].name) + 1 : 0;
    const size_t size = sizeof(pg_conversation_summary) + entries * sizeof(pg_summary_entry) + text;
    pg_conversation_summary *summary = pg_realloc(NULL, size, 1);
    *summary = (pg_conversation_summary){.references = 1, .size = size, .total = total};
    pg_summary_entry *entry = (pg_summary_entry *)(summary + 1);
    char *name = (char *)(entry + entries);
    for (uint32_t number = 0; number < PG_SUMMARY_LISTS; number++) {
        summary->lists[number] = (pg_summary_list){lists[number].floor, lists[number].count, entry};
        for (uint32_t at = 0; at < lists[number].count; at++, entry++) {
            *entry = lists[number].entries[at];
            if (entry->name && *entry->name) {
                const size_t length = strlen(entry->name) + 1;
                entry->name = memcpy(name, entry->name, length);
                name += length;
            } else if (entry->name) {
                entry->name = "";
            }
        }
    }
    return summary;
}

void pg_conversation_summary_shift(pg_conversation_summary *summary, int64_t by) {
    const pg_summary_list *list = &summary->lists[PG_LIST_CONVERSATIONS];
    for (pg_summary_entry *entry = list->entries; entry != list->entries + list->count; entry++) {
        entry->record.first = PG_MAX(pg_time_sum(entry->record.first, by), 0);
        entry->record.last = PG_MAX(pg_time_sum(entry->record.last, by), 0);
    }
}

pg_conversation_summary *pg_conversation_summary_retain(pg_conversation_summary *summary) {
    atomic_fetch_add_explicit(&summary->references, 1, memory_order_relaxed);
    return summary;
}

void pg_conversation_summary_release(pg_conversation_summary *summary) {
    if (summary && atomic_fetch_sub_explicit(&summary->references, 1, memory_order_acq_rel) == 1)
        free(summary);
}

static void raise_to(pg_counter *floor, pg_counter counter) {
    *floor = (pg_counter){PG_MAX(floor->packets, counter.packets), PG_MAX(floor->bytes, counter.bytes)};
}

/* What a merge knows of a record: the share of the parts' floors that it cannot lack, and its name. */
typedef struct merged {
    pg_counter spared;
    const char *name;
    bool unnamed; /* in some part, its name has not been looked for */
} merged;

static inline pg_counter error_of(const pg_conversation_table *table, const pg_conversation *record,
                                  pg_counter floor) {
    if (!table->extras)
        return pg_conversation_table_error(table, record);
    const merged *known = pg_conversation_table_extra(table, record);
    return (pg_counter){floor.packets - known->spared.packets, floor.bytes - known->spared.bytes};
}

static pg_summary_entry entry_of(const pg_conversation_table *table, const pg_conversation *record,
                                 pg_counter floor) {
    const merged *known = table->extras ? pg_conversation_table_extra(table, record) : NULL;
    return (pg_summary_entry){*record, error_of(table, record, floor),
                              !known                          ? NULL
                              : known->name || known->unnamed ? known->name
                                                              : ""};
}

/* Fills a list whose floor so far is for the keys that the table lacks. */
static void keep_heaviest(const pg_conversation_table *table, uint32_t rows, pg_summary_list *list) {
    const pg_counter absent = list->floor;
    bool *kept = pg_alloc(table->count, sizeof *kept);
    const pg_shortlist heavy = pg_conversation_table_shortlist(table, rows);
    const pg_unit units[] = {PG_UNIT_BITS, PG_UNIT_PACKETS};
    for (size_t unit = 0; unit < PG_COUNT(units) && list->count < table->count; unit++) {
        pg_ranked ranked[PG_MOST_SUMMARY_ROWS];
        const uint32_t count = pg_conversation_tables_rank(
            &table, 1, (pg_rank_query){.unit = units[unit], .most = rows, .among = &heavy}, ranked);
        for (uint32_t at = 0; at < count; at++) {
            if (!kept[ranked[at].record - table->list])
                list->entries[list->count++] = entry_of(table, ranked[at].record, absent);
            kept[ranked[at].record - table->list] = true;
        }
    }
    raise_to(&list->floor, table->floor);
    raise_to(&list->floor, heavy.rest);
    const bool exact = !table->errors && !table->extras; /* then that covers all the others */
    for (uint32_t index = 0; index < (exact ? heavy.count : table->count); index++) {
        const uint32_t at = exact ? heavy.numbers[index] : index;
        if (kept[at])
            continue;
        pg_counter most = pg_conversation_total(&table->list[at]);
        pg_counter_add(&most, error_of(table, &table->list[at], absent));
        raise_to(&list->floor, most);
    }
    free(heavy.numbers);
    free(kept);
}

/* The records of a tick that pass its filter. */
typedef struct candidates {
    pg_summary_candidates filter;
    uint32_t needed; /* of the filter's bits */
    uint64_t seed;
    pg_conversation_table tables[PG_SUMMARY_LISTS], sampled;
} candidates;

/* Which end has sent cannot be foretold, so that takes no branch. */
static inline __attribute__((always_inline)) void add_hosts(candidates *self, const pg_conversation *record,
                                                            uint32_t wanted, pg_side side) {
    uint32_t senders = 0;
    for (uint32_t sender = 0; sender < PG_ENDS; sender++)
        senders |=
            (uint32_t)((record->sent[sender].packets != 0) & ((wanted & pg_filter_host(sender, side)) != 0))
            << sender;
    for (; senders; senders &= senders - 1) {
        const pg_conversation host = pg_conversation_host(record, (senders & 1) == 0, side, self->seed);
        pg_counter_add(pg_conversation_table_enter(&self->tables[side], &host.key, host.hash)->sent,
                       *host.sent);
    }
}

static inline __attribute__((always_inline)) void
add_candidate(candidates *self, const pg_conversation *record, uint32_t wanted) {
    if (wanted & PG_FILTER_SAMPLED)
        pg_conversation_table_add(&self->sampled, record);
    if (wanted & PG_FILTER_CONVERSATION)
        pg_conversation_table_add(&self->tables[PG_LIST_CONVERSATIONS], record);
    add_hosts(self, record, wanted, PG_SIDE_SRC);
    add_hosts(self, record, wanted, PG_SIDE_DST);
}

static void add_fetched(void *context, uint64_t group, pg_conversations records) {
    enum { PREFETCH_AHEAD = 8 };
    (void)group;
    candidates *self = context;
    for (const pg_conversation *record = records.list, *end = record + records.count; record != end;
         record++) {
        const pg_conversation *const ahead = record + PG_MIN(PREFETCH_AHEAD, end - record - 1);
        __builtin_prefetch(ahead);
        __builtin_prefetch(&ahead->sent[1]);
        const pg_record_buckets buckets = pg_record_buckets_of(&record->key, self->filter.bits);
        add_candidate(self, record, pg_filter_wants(self->filter.passes, buckets) & self->needed);
    }
}

/* False where the device fails. Free them either way. */
static bool find_candidates(candidates *self, const pg_tick_records *records, bool with_hosts,
                            bool with_sample) {
    *self = (candidates){.needed = (with_hosts ? PG_FILTER_ALL : PG_FILTER_CONVERSATION) |
                                   (with_sample ? PG_FILTER_SAMPLED : 0),
                         .seed = pg_conversation_seed()};
    const pg_summary_candidates *const filter = &self->filter;
    if (!pg_summary_candidates_init(&self->filter, records, with_hosts))
        return false;
    const uint32_t expected =
        filter->buckets ? 0 : (uint32_t)PG_MIN(filter->total.packets, PG_ENDS * filter->records);
    for (uint32_t list = with_hosts ? 0 : PG_LIST_CONVERSATIONS; list < PG_SUMMARY_LISTS; list++)
        pg_conversation_table_init(
            &self->tables[list],
            &(pg_conversation_table_desc){.capacity = MOST_CANDIDATES, .expected = expected});
    if (with_sample && filter->buckets)
        pg_conversation_table_init(
            &self->sampled,
            &(pg_conversation_table_desc){.capacity = MOST_CANDIDATES, .expected = PG_SAMPLE_SIZE * 9 / 8});
    uint32_t number = 0;
    for (const pg_packed_conversations *part = records->parts; part != records->parts + records->count;
         part++)
        for (uint32_t at = 0; at < pg_packed_conversations_count(part); at++) {
            const uint32_t wanted = pg_summary_candidates_wants(filter, number++) & self->needed;
            if (!wanted)
                continue;
            const pg_conversation record = pg_packed_conversation_unpack(part, at, self->seed);
            add_candidate(self, &record, wanted);
        }
    const pg_device_parts *const on_device = &records->on_device;
    return !on_device->count ||
           on_device->device->fetch(on_device, filter->passes, (pg_conversation_consumer){self, add_fetched});
}

static void free_candidates(candidates *self) {
    for (uint32_t list = 0; list < PG_SUMMARY_LISTS; list++)
        pg_conversation_table_free(&self->tables[list]);
    pg_conversation_table_free(&self->sampled);
    pg_summary_candidates_free(&self->filter);
}

static pg_summary_list heaviest_of(const candidates *self, uint32_t number, pg_summary_entry *entries) {
    pg_summary_list list = {self->filter.floors[number], 0, entries};
    keep_heaviest(&self->tables[number], PG_SUMMARY_ROWS, &list);
    return list;
}

static pg_conversation_sample *sample_of(const candidates *self, const pg_summary_list *heaviest) {
    const pg_conversation_table *sampled =
        self->filter.buckets ? &self->sampled : &self->tables[PG_LIST_CONVERSATIONS];
    pg_conversation heavy[MOST_ENTRIES];
    uint32_t count = 0;
    for (uint32_t at = 0; at < heaviest->count; at++)
        if (pg_conversation_total(&heaviest->entries[at].record).packets >= HEAVY_PACKETS)
            heavy[count++] = heaviest->entries[at].record;
    return pg_conversation_sample_create(self->filter.level,
                                         (pg_conversations){sampled->list, sampled->count},
                                         (pg_conversations){heavy, count});
}

pg_conversation_summary *pg_conversation_summary_of(const pg_tick_records *records,
                                                    pg_conversation_sample **sample) {
    pg_summary_entry entries[PG_SUMMARY_LISTS][MOST_ENTRIES];
    pg_summary_list lists[PG_SUMMARY_LISTS];
    candidates found;
    if (!find_candidates(&found, records, true, sample != NULL)) {
        free_candidates(&found);
        return NULL;
    }
    for (uint32_t list = 0; list < PG_SUMMARY_LISTS; list++)
        lists[list] = heaviest_of(&found, list, entries[list]);
    if (sample)
        *sample = sample_of(&found, &lists[PG_LIST_CONVERSATIONS]);
    free_candidates(&found);
    return pg_conversation_summary_create(found.filter.total, lists);
}

pg_conversation_sample *pg_conversation_sample_of(const pg_tick_records *records) {
    pg_summary_entry entries[MOST_ENTRIES];
    candidates found;
    pg_conversation_sample *sample = NULL;
    if (find_candidates(&found, records, false, true)) {
        const pg_summary_list heaviest = heaviest_of(&found, PG_LIST_CONVERSATIONS, entries);
        sample = sample_of(&found, &heaviest);
    }
    free_candidates(&found);
    return sample;
}

static void merge_list(pg_conversation_summary *const *parts, uint32_t count, uint32_t number, uint32_t rows,
                       pg_summary_list *list) {
    uint32_t entries = 0;
    for (uint32_t part = 0; part < count; part++)
        entries += parts[part]->lists[number].count;
    pg_conversation_table table;
    pg_conversation_table_init(
        &table,
        &(pg_conversation_table_desc){.capacity = entries, .expected = entries, .extra = sizeof(merged)});
    for (uint32_t part = 0; part < count; part++) {
        const pg_summary_list *from = &parts[part]->lists[number];
        pg_counter_add(&list->floor, from->floor);
        for (const pg_summary_entry *entry = from->entries; entry != from->entries + from->count; entry++) {
            merged *known =
                pg_conversation_table_extra(&table, pg_conversation_table_add(&table, &entry->record));
            pg_counter_add(&known->spared, (pg_counter){from->floor.packets - entry->error.packets,
                                                        from->floor.bytes - entry->error.bytes});
            known->unnamed |= !entry->name;
            known->name = entry->name && *entry->name ? entry->name : known->name;
        }
    }
    keep_heaviest(&table, rows, list);
    pg_conversation_table_free(&table);
}

static pg_name name_of(pg_names *names, const pg_conversation *record) {
    const pg_conversation_info info = pg_conversation_describe(record, (pg_counter){0});
    if (info.transport == PG_TRANSPORT_NONE)
        return pg_conversation_kind(&record->key) == PG_KIND_HOST ? pg_names_machine(names, &info.server)
                                                                  : (pg_name){0};
    return pg_names_conversation(names, info.transport, &info.client, info.client_port, &info.server,
                                 info.server_port);
}

void pg_conversation_summary_keep_names(const pg_conversation_summary *summary, pg_names *names) {
    const pg_summary_list *list = &summary->lists[PG_LIST_CONVERSATIONS];
    for (const pg_summary_entry *entry = list->entries; entry != list->entries + list->count; entry++)
        if (!entry->name)
            name_of(names, &entry->record);
}

pg_conversation_summary *pg_conversation_summary_merge(pg_conversation_summary *const *parts, uint32_t count,
                                                       uint32_t rows, pg_names *names) {
    pg_summary_entry entries[PG_SUMMARY_LISTS][2 * PG_MOST_SUMMARY_ROWS];
    pg_name found[PG_SUMMARY_LISTS][2 * PG_MOST_SUMMARY_ROWS];
    pg_summary_list lists[PG_SUMMARY_LISTS];
    for (uint32_t list = 0; list < PG_SUMMARY_LISTS; list++) {
        lists[list] = (pg_summary_list){.entries = entries[list]};
        merge_list(parts, count, list, list == PG_LIST_CONVERSATIONS ? rows : PG_SUMMARY_ROWS, &lists[list]);
        for (uint32_t at = 0; names && at < lists[list].count; at++)
            if (!entries[list][at].name) {
                found[list][at] = name_of(names, &entries[list][at].record);
                entries[list][at].name = found[list][at].text;
            }
    }
    pg_counter total = {0};
    for (uint32_t part = 0; part < count; part++)
        pg_counter_add(&total, parts[part]->total);
    return pg_conversation_summary_create(total, lists);
}

static bool has_more_packets(const void *one, const void *other) {
    return pg_conversation_total(&(*(const pg_summary_entry *const *)one)->record).packets >
           pg_conversation_total(&(*(const pg_summary_entry *const *)other)->record).packets;
}

uint32_t pg_conversation_summary_rank(const pg_summary_list *list, pg_unit unit, uint32_t rows,
                                      const pg_summary_entry **ranked) {
    uint32_t count = 0;
    for (const pg_summary_entry *entry = list->entries; entry != list->entries + list->count; entry++)
        if (unit == PG_UNIT_PACKETS)
            pg_top_insert((void *)ranked, &count, rows, (const void *)&entry,
                          sizeof(const pg_summary_entry *), has_more_packets);
        else if (count < rows)
            ranked[count++] = entry;
    return count;
}
