#include "portglow/view/model_copy.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* An ended input with fewer packets than this still fading is better shown by its totals. */
#define FEWEST_FADING 100.0f

/* What each view reads, besides the counters that are not ports, and whatever the cursor is on. */
static const struct needs {
    bool port_map;     /* the ports shown, in the measure shown, and each side's busiest */
    bool port_rates;   /* the ports shown, whatever the measure */
    bool port_classes; /* the lowest and highest class, of every transport and side */
    bool top_ports, history;
} needs[PG_VIEWS] = {
    [PG_VIEW_OVERVIEW] = {.port_map = true, .top_ports = true, .history = true},
    [PG_VIEW_PORTS] = {.port_map = true},
    [PG_VIEW_WATERFALL] = {.top_ports = true, .history = true},
    [PG_VIEW_PROTOCOLS] = {.port_classes = true, .history = true},
    [PG_VIEW_UNUSUAL] = {.port_rates = true},
};

pg_traffic_sums pg_traffic_sums_of(const pg_model *model, int64_t time) {
    const pg_counter *totals = pg_model_totals(model);
    const pg_ewma *ewmas = pg_model_ewmas(model);
    pg_traffic_sums sums = {.summary = pg_summary_of(totals)};
    for (uint32_t key = PG_KEY_PROTO_CLASSES; key < PG_KEY_PROTO_CLASSES + PG_PROTO_CLASSES; key++) {
        if (!totals[key].packets)
            continue;
        const pg_rate rate = pg_ewma_at(ewmas[key], time);
        pg_rate *sum = &sums.rates[pg_key_to_proto_class(key).transport];
        *sum = (pg_rate){sum->packets + rate.packets, sum->bytes + rate.bytes};
        sums.rate = (pg_rate){sums.rate.packets + rate.packets, sums.rate.bytes + rate.bytes};
    }
    return sums;
}

pg_top_list pg_top_list_of(pg_model *model, const pg_view *view, pg_sides sides, pg_measure measure) {
    pg_top_query query = {pg_transport_bits(view->transports), pg_side_bits(sides), view->unit,
                          measure == PG_MEASURE_TOTAL};
    pg_top_list tops;
    tops.count = pg_model_top(model, &query, tops.list, PG_MOST_TOPS);
    if (tops.count == PG_MOST_TOPS || query.by_total)
        return tops;
    pg_top largest[PG_MOST_TOPS];
    query.by_total = true;
    const uint32_t more = pg_model_top(model, &query, largest, PG_MOST_TOPS);
    for (const pg_top *top = largest; top < largest + more && tops.count < PG_MOST_TOPS; top++) {
        uint32_t at = 0;
        while (at < tops.count &&
               (tops.list[at].port != top->port || tops.list[at].transport != top->transport))
            at++;
        if (at == tops.count)
            tops.list[tops.count++] = *top;
    }
    return tops;
}

static void mark_stale_pages(pg_model_copy *copy, const pg_model *model) {
    uint32_t pages[PG_PAGES], count;
    const bool follows = pg_model_changed_pages(model, &copy->cursor, pages, &count);
    for (pg_measure table = 0; table < PG_MEASURES; table++) {
        for (uint32_t page = 0; !follows && page < PG_PAGES; page++)
            copy->stale[table][page] = copy->versions[table][page] != 0;
        for (uint32_t at = 0; at < count; at++)
            copy->stale[table][pages[at]] = true;
    }
}

static void copy_keys(pg_model_copy *copy, const pg_model *model, pg_measure table, pg_key_range keys) {
    static atomic_uint_fast64_t versions;
    const uint64_t version = atomic_fetch_add_explicit(&versions, 1, memory_order_relaxed) + 1;
    const uint32_t end = (keys.first + keys.count + PG_PAGE_KEYS - 1) / PG_PAGE_KEYS;
    for (uint32_t page = keys.first / PG_PAGE_KEYS; page < end; page++) {
        const uint32_t first = page * PG_PAGE_KEYS;
        for (; page < end && copy->stale[table][page]; page++) {
            copy->stale[table][page] = false;
            copy->versions[table][page] = version;
        }
        const size_t count = page * PG_PAGE_KEYS - first;
        if (count && table == PG_MEASURE_TOTAL)
            memcpy(copy->totals + first, pg_model_totals(model) + first, count * sizeof(pg_counter));
        else if (count)
            memcpy(copy->ewmas + first, pg_model_ewmas(model) + first, count * sizeof(pg_ewma));
    }
}

static void copy_pick(pg_model_copy *copy, const pg_model *model, pg_measure table, pg_pick pick) {
    pg_key_range ranges[PG_MOST_PICK_RANGES];
    for (uint32_t at = pg_pick_keys(pick, ranges); at-- > 0;)
        copy_keys(copy, model, table, ranges[at]);
}

static pg_pick port_class(pg_port_class which, pg_sides sides, pg_transports transports) {
    return (pg_pick){.kind = PG_PICK_PORTS,
                     .first = pg_port_class_start(which),
                     .last = pg_port_class_start(which + 1) - 1,
                     .sides = sides,
                     .transports = transports};
}

static void copy_counters(pg_model_copy *copy, const pg_model *model, const pg_view *view,
                          struct needs need) {
    const pg_pick ports = {
        .kind = PG_PICK_PORTS, .last = PG_PORTS - 1, .sides = view->sides, .transports = view->transports};
    mark_stale_pages(copy, model);
    for (pg_measure table = 0; table < PG_MEASURES; table++) {
        copy_keys(copy, model, table, (pg_key_range){PG_KEY_FRAME_LENGTHS, PG_KEYS - PG_KEY_FRAME_LENGTHS});
        copy_pick(copy, model, table, view->cursor);
        if (need.port_classes) {
            copy_pick(copy, model, table, port_class(PG_CLASS_SYSTEM, PG_SHOW_BOTH, PG_SHOW_ALL));
            copy_pick(copy, model, table, port_class(PG_CLASS_DYNAMIC, PG_SHOW_BOTH, PG_SHOW_ALL));
        }
    }
    if (need.port_rates)
        copy_pick(copy, model, PG_MEASURE_RATE, ports);
    if (need.port_map) {
        copy_pick(copy, model, copy->measure, ports);
        /* Labels keep off the well-known ports that have ever had traffic. */
        copy_pick(copy, model, PG_MEASURE_TOTAL, port_class(PG_CLASS_SYSTEM, view->sides, view->transports));
    }
}

static uint32_t length_limit(const pg_model_copy *copy, uint32_t first, uint32_t end) {
    while (end > first && copy->totals[end - 1].packets == 0)
        end -= copy->versions[PG_MEASURE_TOTAL][(end - 1) / PG_PAGE_KEYS] ? 1 : (end - 1) % PG_PAGE_KEYS + 1;
    return PG_MAX(end, first) - first;
}

static void keep_bucket(void *context, const pg_bucket *bucket) {
    pg_model_copy *copy = context;
    if (copy->bucket_count == copy->bucket_room) {
        copy->bucket_room = PG_MAX(2 * copy->bucket_room, 2048u);
        copy->buckets = pg_realloc(copy->buckets, copy->bucket_room, sizeof(pg_bucket *));
    }
    copy->buckets[copy->bucket_count++] = pg_bucket_retain((pg_bucket *)bucket);
}

/* The present tick would have to be packed, so it is left out until nothing more can come. */
static void keep_history(pg_model_copy *copy, pg_model *model, bool ended) {
    const int64_t from = ended ? 0 : PG_MAX(copy->time - PG_COPIED_HISTORY, 0);
    const int64_t to = ended ? PG_MAX(copy->time, 1) : copy->time / PG_TICK * PG_TICK;
    pg_model_history(model, from, to, keep_bucket, copy);
}

void pg_model_copy_update(pg_model_copy *copy, pg_model *model, const pg_view *view, bool ended) {
    const struct needs need = view->inspection.open ? (struct needs){0} : needs[view->id];
    copy->time = pg_model_time(model);
    copy->gave_up_detail = pg_model_gave_up_detail(model);
    copy->sums = pg_traffic_sums_of(model, copy->time);
    const bool brief = (float)copy->time < PG_EWMA_SECONDS * (float)PG_SECOND;
    const bool spent = ended && (brief || copy->sums.rate.packets * PG_EWMA_SECONDS < FEWEST_FADING);
    copy->measure = spent ? PG_MEASURE_TOTAL : view->measure;

    copy_counters(copy, model, view, need);
    copy->length_limits[false] = length_limit(copy, PG_KEY_FRAME_LENGTHS, PG_KEY_UDP_LENGTHS);
    copy->length_limits[true] = length_limit(copy, PG_KEY_UDP_LENGTHS, PG_KEY_PROTO_CLASSES);
    for (pg_sides sides = 0; sides <= PG_SHOW_BOTH; sides++) {
        const bool mapped = sides != PG_SHOW_BOTH && (pg_side_bits(sides) & pg_side_bits(view->sides));
        copy->tops[sides].count = 0;
        if ((need.port_map && mapped) || (need.top_ports && sides == view->sides))
            copy->tops[sides] = pg_top_list_of(model, view, sides, copy->measure);
    }
    pg_model_copy_release(copy);
    if (need.history || view->cursor.kind != PG_PICK_NONE)
        keep_history(copy, model, ended);
}

void pg_model_copy_release(pg_model_copy *copy) {
    for (uint32_t at = 0; at < copy->bucket_count; at++)
        pg_bucket_release(copy->buckets[at]);
    free(copy->buckets);
    copy->buckets = NULL;
    copy->bucket_count = copy->bucket_room = 0;
}
