#include "portglow/view/model_copy.h"

#include <float.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/base/parallel.h"
#include "portglow/base/top.h"

/* An ended input with fewer packets than this still fading is better shown by its totals. */
#define FEWEST_FADING 100.0f

#define HISTORY_MARGIN (2 * PG_SECOND) /* a chart starts on a whole step */

enum { PAGES_AHEAD = 4, PAGES_A_PART = 256 };

/* What each view reads, besides the counters that are not by port, and whatever the cursor is on. */
static const struct needs {
    bool port_map;   /* the ports shown, in the measure shown, and each side's busiest */
    bool port_rates; /* the ports shown, whatever the measure */
    bool port_classes, top_ports, addresses;
    bool charted_ports, charted_services; /* the busiest over a chart's time */

    bool transport_history, counter_history, link_history;
} needs[PG_VIEWS] = {
    [PG_VIEW_OVERVIEW] = {.port_map = true, .top_ports = true, .transport_history = true},
    [PG_VIEW_PORTS] = {.port_map = true, .transport_history = true},
    [PG_VIEW_LENGTHS] = {.counter_history = true},
    [PG_VIEW_WATERFALL] = {.charted_ports = true, .counter_history = true},
    [PG_VIEW_PROTOCOLS] = {.port_classes = true, .charted_services = true, .counter_history = true},
    [PG_VIEW_UNUSUAL] = {.port_rates = true},
    [PG_VIEW_LINKS] = {.link_history = true},
    [PG_VIEW_ADDRESSES] = {.addresses = true, .transport_history = true},
};

void pg_decays_of(const pg_model *model, float decays[PG_DECAY_TICKS]) {
    const int64_t tick = pg_model_time(model) / PG_TICK, time = pg_model_rate_time(model);
    for (int64_t age = 0; age < PG_DECAY_TICKS; age++)
        decays[age] = pg_ewma_at((pg_ewma){{FLT_MAX, 1}, tick - age}, time).bytes;
}

pg_traffic_sums pg_traffic_sums_of(const pg_model *model) {
    const int64_t time = pg_model_rate_time(model);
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

pg_measure pg_measure_shown(const pg_model *model, const pg_view *view, bool ended) {
    const bool brief = (float)pg_model_time(model) < PG_EWMA_SECONDS * (float)PG_SECOND;
    const bool spent =
        ended && (brief || pg_traffic_sums_of(model).rate.packets * PG_EWMA_SECONDS < FEWEST_FADING);
    return spent || pg_model_is_summed(model) ? PG_MEASURE_TOTAL : view->measure;
}

static bool is_listed(const pg_top_list *tops, const pg_top *top) {
    for (uint32_t at = 0; at < tops->count; at++)
        if (tops->list[at].port == top->port && tops->list[at].transport == top->transport)
            return true;
    return false;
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
        const bool knocked =
            sides == PG_SHOW_SERVICE && pg_model_is_only_knocked_on(model, top->transport, top->port);
        if (!knocked && !is_listed(&tops, top))
            tops.list[tops.count++] = *top;
    }
    return tops;
}

static float score_of(const pg_top *top, pg_unit unit, pg_measure measure, uint32_t window) {
    if (measure == PG_MEASURE_TOTAL)
        return (float)(unit == PG_UNIT_BITS ? top->total.bytes : top->total.packets);
    return unit == PG_UNIT_BITS ? top->rates[window].bytes : top->rates[window].packets;
}

pg_top pg_top_of_reading(pg_transport transport, uint32_t port, pg_reading reading) {
    return (pg_top){.transport = transport,
                    .port = port,
                    .rates = {reading.rate, reading.rate, {-1, -1}},
                    .total = reading.total};
}

bool pg_top_has_means(const pg_top *top) {
    return top->rates[PG_TOP_WINDOWS - 1].packets >= 0;
}

void pg_top_list_add(pg_top_list *tops, const pg_top *top, pg_unit unit, pg_measure measure) {
    const float score = score_of(top, unit, measure, PG_RANKED_WINDOW);
    uint32_t place = 0;
    while (place < tops->count && score_of(&tops->list[place], unit, measure, PG_RANKED_WINDOW) >= score)
        place++;
    if (place == PG_MOST_TOPS || is_listed(tops, top))
        return;
    tops->count += tops->count < PG_MOST_TOPS;
    memmove(tops->list + place + 1, tops->list + place, (tops->count - 1 - place) * sizeof *top);
    tops->list[place] = *top;
}

/* Where a full list is all alike, as in a scan, to single out some would mislead. */
static pg_top_list standing_out(pg_top_list tops, pg_unit unit, pg_measure measure) {
    if (tops.count < PG_MOST_TOPS)
        return tops;
    const float least = 1.5f * score_of(&tops.list[PG_MOST_TOPS - 1], unit, measure, PG_RANKED_WINDOW);
    while (tops.count && score_of(&tops.list[tops.count - 1], unit, measure, PG_RANKED_WINDOW) < least)
        tops.count--;
    return tops;
}

typedef struct scored_top {
    float score;
    const pg_top *top;
} scored_top;

static bool scores_higher(const void *one, const void *other) {
    return ((const scored_top *)one)->score > ((const scored_top *)other)->score;
}

/* By their longest mean, or by their totals where a chart has all of the input. A flood that has just ended
 * is found among the largest totals. */
static pg_top_list charted(pg_model *model, const pg_view *view, pg_sides sides, bool ended) {
    const pg_measure first = ended ? PG_MEASURE_TOTAL : PG_MEASURE_RATE;
    const pg_top_list leaders = standing_out(pg_top_list_of(model, view, sides, first), view->unit, first);
    if (ended || leaders.count == 0)
        return leaders;
    const pg_top_list largest =
        standing_out(pg_top_list_of(model, view, sides, PG_MEASURE_TOTAL), view->unit, PG_MEASURE_TOTAL);
    scored_top best[PG_MOST_TOPS];
    pg_top_list merged = {0};
    for (uint32_t at = 0; at < leaders.count + largest.count; at++) {
        const pg_top *top = at < leaders.count ? &leaders.list[at] : &largest.list[at - leaders.count];
        const scored_top offered = {score_of(top, view->unit, PG_MEASURE_RATE, PG_TOP_WINDOWS - 1), top};
        if (at < leaders.count || !is_listed(&leaders, top))
            pg_top_insert(best, &merged.count, PG_MOST_TOPS, &offered, sizeof offered, scores_higher);
    }
    for (uint32_t at = 0; at < merged.count; at++)
        merged.list[at] = *best[at].top;
    return merged;
}

static void mark_stale_pages(pg_model_copy *copy, const pg_model *model) {
    uint32_t pages[PG_PAGES], count;
    const bool follows = pg_model_changed_pages(model, &copy->cursor, pages, &count);
    copy->changed_pages = count;
    for (pg_measure table = 0; table < PG_MEASURES; table++) {
        for (uint32_t page = 0; !follows && page < PG_PAGES; page++)
            copy->stale[table][page] = copy->versions[table][page] != 0;
        for (uint32_t at = 0; at < count; at++)
            copy->stale[table][pages[at]] = true;
    }
}

/* Another core has just written the page, so the wait for memory is all the cost. */
static void copy_page(char *to, const char *from, bool fetch_ahead) {
    enum { SIZE = PG_PAGE_KEYS * sizeof(pg_counter), LINE = 64 };
    _Static_assert(sizeof(pg_counter) == sizeof(pg_ewma), "both tables have pages of one size");
    for (size_t at = 0; at < SIZE; at += LINE) {
        if (fetch_ahead) {
            __builtin_prefetch(from + PAGES_AHEAD * SIZE + at, 0, 2);
            __builtin_prefetch(to + PAGES_AHEAD * SIZE + at, 1, 2);
        }
        memcpy(to + at, from + at, LINE);
    }
}

typedef struct page_copying {
    pg_model_copy *copy;
    const pg_model *model;
    pg_measure table;
    uint64_t version;
    uint32_t first, end;
} page_copying;

static void copy_some_pages(void *context, uint32_t part) {
    const page_copying *job = context;
    pg_model_copy *copy = job->copy;
    const pg_counter *totals = pg_model_totals(job->model);
    const pg_ewma *ewmas = pg_model_ewmas(job->model);
    const uint32_t first = job->first + part * PAGES_A_PART, end = PG_MIN(first + PAGES_A_PART, job->end);
    bool *stale = copy->stale[job->table];
    for (uint32_t page = first; page < end; page++) {
        if (!stale[page])
            continue;
        const uint32_t key = page * PG_PAGE_KEYS;
        const bool fetch_ahead = page + PAGES_AHEAD < end && stale[page + PAGES_AHEAD];
        if (job->table == PG_MEASURE_TOTAL)
            copy_page((char *)&copy->totals[key], (const char *)&totals[key], fetch_ahead);
        else
            copy_page((char *)&copy->ewmas[key], (const char *)&ewmas[key], fetch_ahead);
        stale[page] = false;
        copy->versions[job->table][page] = job->version;
    }
}

/* Other threads help with a selection's totals, which come all at once while no core is counting. */
static void copy_keys(pg_model_copy *copy, const pg_model *model, pg_measure table, pg_key_range keys) {
    static atomic_uint_fast64_t versions;
    page_copying job = {copy,
                        model,
                        table,
                        atomic_fetch_add_explicit(&versions, 1, memory_order_relaxed) + 1,
                        keys.first / PG_PAGE_KEYS,
                        (keys.first + keys.count + PG_PAGE_KEYS - 1) / PG_PAGE_KEYS};
    const bool shared = pg_model_is_summed(model) && copy->changed_pages >= 8 * PAGES_A_PART &&
                        keys.count == PG_PORTS && copy->stale[table][job.end - PAGES_A_PART];
    pg_parallel_for((job.end - job.first + PAGES_A_PART - 1) / PAGES_A_PART, shared, copy_some_pages, &job);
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
        copy_keys(copy, model, table,
                  (pg_key_range){PG_KEY_FRAME_LENGTHS, PG_KEY_KNOCKS - PG_KEY_FRAME_LENGTHS});
        copy_keys(copy, model, table,
                  (pg_key_range){PG_KEY_LENGTH_DIRECTIONS, PG_LENGTH_RANGES * PG_DIRECTIONS});
        copy_pick(copy, model, table, view->cursor);
    }
    if (need.addresses)
        copy_keys(copy, model, copy->measure, (pg_key_range){pg_key_cell(0), PG_CELL_IPV6});
    if (need.port_rates)
        copy_pick(copy, model, PG_MEASURE_RATE, ports);
    if (need.port_map) {
        copy_pick(copy, model, copy->measure, ports);
        if (view->sides == PG_SHOW_SERVICE) { /* the clients' ports */
            pg_pick destinations = ports;
            destinations.sides = PG_SHOW_DST;
            copy_pick(copy, model, copy->measure, destinations);
        }
        /* Labels keep off the well-known ports that have ever had traffic. */
        copy_pick(copy, model, PG_MEASURE_TOTAL, port_class(PG_CLASS_SYSTEM, view->sides, view->transports));
    }
}

static uint32_t length_limit(const pg_model_copy *copy, uint32_t first, uint32_t end) {
    while (end > first && copy->totals[end - 1].packets == 0)
        end -= copy->versions[PG_MEASURE_TOTAL][(end - 1) / PG_PAGE_KEYS] ? 1 : (end - 1) % PG_PAGE_KEYS + 1;
    return PG_MAX(end, first) - first;
}

/* By a mask, since a compiler turns a product with the comparison back into a branch. */
static inline float if_true(bool condition, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits &= -(uint32_t)condition;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

/* As pg_ewma_at, with no branch and no exponential. */
static void read_keys(const pg_model_copy *copy, const pg_counter *totals, const pg_ewma *ewmas,
                      pg_key_range keys, pg_reading *sum) {
    enum { KEYS_AHEAD = 2 * PG_PAGE_KEYS };
    const int64_t tick = copy->time / PG_TICK;
    const uint32_t end = keys.first + keys.count;
    double packets = sum->rate.packets, bytes = sum->rate.bytes;
    pg_counter total = sum->total;
    for (uint32_t key = keys.first; key < end; key++) {
        __builtin_prefetch(&totals[PG_MIN(key + KEYS_AHEAD, end)]);
        __builtin_prefetch(&ewmas[PG_MIN(key + KEYS_AHEAD, end)]);
        const pg_ewma ewma = ewmas[key];
        const float decay = copy->decays[PG_CLAMP(tick - ewma.tick, 0, PG_DECAY_TICKS - 1)];
        const float kept = if_true(ewma.rate.packets * decay >= PG_EWMA_FLOOR, decay);
        packets += ewma.rate.packets * kept;
        bytes += ewma.rate.bytes * kept;
        pg_counter_add(&total, totals[key]);
    }
    *sum = (pg_reading){{(float)packets, (float)bytes}, total};
}

void pg_model_copy_read(const pg_model_copy *copy, pg_key_range keys, pg_reading *sum) {
    read_keys(copy, copy->totals, copy->ewmas, keys, sum);
}

/* Less than the rates' rounding is nothing. */
static float rate_left(float whole, float taken) {
    return whole - taken > whole * 1e-5f ? whole - taken : 0;
}

/* Summing them where they are is quicker than copying them. The registered class is three quarters of all
 * ports, so it is what the other two leave. */
static void sum_port_classes(pg_model_copy *copy, const pg_model *model) {
    pg_reading all = {0};
    for (uint32_t key = PG_KEY_PROTO_CLASSES; key < PG_KEY_PROTO_CLASSES + PG_PROTO_CLASSES; key++)
        if (pg_key_to_proto_class(key).low_port_side != PG_LOW_PORT_SIDE_NO_PORTS)
            pg_model_copy_read(copy, (pg_key_range){key, 1}, &all);
    memset(copy->port_classes, 0, sizeof copy->port_classes);
    for (pg_side side = 0; side < PG_SIDES; side++) {
        pg_reading *classes = copy->port_classes[side];
        for (pg_port_class which = PG_CLASS_SYSTEM; which < PG_CLASSES; which += PG_CLASS_DYNAMIC) {
            pg_key_range ranges[PG_MOST_PICK_RANGES];
            for (uint32_t at = pg_pick_keys(port_class(which, pg_sides_of(side), PG_SHOW_ALL), ranges);
                 at-- > 0;)
                if (copy->sums.summary.transport[pg_key_transport(ranges[at].first)].packets)
                    read_keys(copy, pg_model_totals(model), pg_model_ewmas(model), ranges[at],
                              &classes[which]);
        }
        const pg_reading low = classes[PG_CLASS_SYSTEM], high = classes[PG_CLASS_DYNAMIC];
        classes[PG_CLASS_USER] =
            (pg_reading){{rate_left(all.rate.packets, low.rate.packets + high.rate.packets),
                          rate_left(all.rate.bytes, low.rate.bytes + high.rate.bytes)},
                         {all.total.packets - low.total.packets - high.total.packets,
                          all.total.bytes - low.total.bytes - high.total.bytes}};
    }
}

static void list_item(pg_model_copy *copy, pg_history_item item) {
    if (copy->history_count == copy->history_room) {
        copy->history_room = PG_MAX(2 * copy->history_room, 2048u);
        copy->history = pg_realloc(copy->history, copy->history_room, sizeof *copy->history);
    }
    copy->history[copy->history_count++] = item;
}

static void list_bucket(void *copy, const pg_bucket *bucket) {
    list_item(copy, (pg_history_item){pg_bucket_describe(bucket), (pg_bucket *)bucket});
}

static int64_t history_start(const pg_model_copy *copy, int64_t span, bool ended) {
    return ended ? 0 : PG_MAX(copy->time - span - HISTORY_MARGIN, 0);
}

/* An input ends with a packet, so its last step would have one too many unless that packet had its share of
 * time, as the others do. */
static void add_last_interval(pg_model_copy *copy) {
    pg_bucket_info *last = &copy->history[copy->history_count - 1].info;
    const pg_bucket_info *before =
        copy->history_count > 1 ? &copy->history[copy->history_count - 2].info : NULL;
    if (!before || before->end != last->start)
        return;
    const uint64_t intervals = PG_MAX(pg_bucket_total(before).packets + pg_bucket_total(last).packets - 1, 1);
    last->end = PG_MIN(last->end + (last->end - before->start) / (int64_t)intervals, last->start + PG_TICK);
    copy->coverage.to = copy->history_end = last->end;
}

/* The present tick would have to be packed, so it is left out while there are finished ones to show
 * and more can come. */
static void copy_history(pg_model_copy *copy, pg_model *model, struct needs need, bool ended) {
    const int64_t counters_from = history_start(copy, PG_COUNTER_HISTORY, ended);
    const int64_t from =
        need.transport_history ? history_start(copy, PG_TRANSPORT_HISTORY, ended) : counters_from;
    const pg_coverage *coverage = &copy->coverage;
    const int64_t present = copy->time / PG_TICK * PG_TICK;
    const bool with_present = ended || pg_coverage_is_young(coverage, present);
    copy->history_end = with_present
                            ? PG_MAX(coverage->to, present + (ended && pg_model_present_tick(model).count))
                            : present;
    pg_model_history(model, from, present, list_bucket, copy);
    if (with_present && pg_model_present_tick(model).count) {
        if (need.counter_history)
            pg_model_history(model, present, present + 1, list_bucket, copy);
        else
            list_item(copy, (pg_history_item){.info = pg_model_describe_present(model)});
        pg_bucket_info *info = &copy->history[copy->history_count - 1].info;
        info->start = PG_MAX(present, coverage->from);
        info->end = PG_MAX(copy->history_end, info->start + 1);
        if (ended)
            add_last_interval(copy);
    }
    for (uint32_t at = 0; at < copy->history_count; at++) {
        pg_history_item *item = &copy->history[at];
        item->bucket =
            need.counter_history && item->info.end > counters_from ? pg_bucket_retain(item->bucket) : NULL;
    }
}

static struct needs needs_of(const pg_view *view) {
    return view->inspection.open ? (struct needs){0} : needs[view->id];
}

static pg_sides charted_sides(const pg_view *view) {
    return needs_of(view).charted_ports ? view->sides : PG_SHOW_SERVICE;
}

void pg_model_copy_update(pg_model_copy *copy, pg_model *model, const pg_view *view, bool ended) {
    struct needs need = needs_of(view);
    need.counter_history |= view->cursor.kind != PG_PICK_NONE && !need.addresses;
    copy->time = pg_model_time(model);
    copy->rate_time = pg_model_rate_time(model);
    pg_model_coverage(model, &copy->coverage);
    copy->ended = ended = ended || pg_model_is_summed(model);
    copy->whole = false;
    copy->start = pg_model_is_summed(model) ? copy->coverage.from : 0;
    pg_decays_of(model, copy->decays);
    copy->gave_up_detail = pg_model_gave_up_detail(model);
    copy->sums = pg_traffic_sums_of(model);
    copy->measure = pg_measure_shown(model, view, ended);

    copy_counters(copy, model, view, need);
    copy->length_limits[false] = length_limit(copy, PG_KEY_FRAME_LENGTHS, PG_KEY_UDP_LENGTHS);
    copy->length_limits[true] = length_limit(copy, PG_KEY_UDP_LENGTHS, PG_KEY_PROTO_CLASSES);
    for (pg_sides sides = 0; sides <= PG_SHOW_BOTH; sides++) {
        const bool mapped = sides != PG_SHOW_BOTH && (pg_side_bits(sides) & pg_side_bits(view->sides));
        copy->tops[sides].count = 0;
        if ((need.port_map && mapped) || (need.top_ports && sides == view->sides))
            copy->tops[sides] = pg_top_list_of(model, view, sides, copy->measure);
    }
    copy->busy = need.charted_ports || need.charted_services
                     ? charted(model, view, charted_sides(view), ended)
                     : standing_out(copy->tops[PG_SHOW_SERVICE], view->unit, copy->measure);
    if (need.addresses)
        pg_address_summary_read(&copy->addresses, model, view->unit, copy->measure == PG_MEASURE_TOTAL);
    if (need.port_classes)
        sum_port_classes(copy, model);
    pg_model_copy_release(copy);
    if (need.transport_history || need.counter_history)
        copy_history(copy, model, need, ended);
    if (need.link_history)
        pg_link_history_update(&copy->links, model, &copy->coverage, copy->cursor.epoch, view->period, ended);
}

static uint64_t replies_from(const pg_counter *totals, pg_transport transport, uint32_t port) {
    return PG_MIN(totals[pg_key_port(transport, PG_SIDE_SRC, port)].packets,
                  totals[pg_key_port(transport, PG_SIDE_DST, port)].packets);
}

/* As pg_service_is_only_knocked_on, with no branch on whether a port is in use, which cannot be foretold. */
static void count_services(pg_service_summary *services, const pg_model *model, const pg_summary *summary) {
    const pg_counter *totals = pg_model_totals(model);
    uint32_t in_use = 0, knocked = 0;
    pg_counter knocks = {0};
    uint64_t replies = 0, tcp_knocks = 0;
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++) {
        const pg_counter *const ports = &totals[pg_key_port(transport, PG_SIDE_SERVICE, 0)];
        const bool any_knocks = transport != PG_TRANSPORT_SCTP;
        const pg_counter *const its_knocks = &totals[pg_key_knocks(any_knocks ? transport : 0, 0)];
        for (uint32_t port = 0; port < PG_PORTS && summary->transport[transport].packets; port++) {
            const pg_counter total = ports[port];
            in_use += total.packets != 0;
            if (any_knocks && total.packets - 1 < its_knocks[port].packets) {
                knocked++;
                pg_counter_add(&knocks, total);
                replies += replies_from(totals, transport, port);
                tcp_knocks += transport == PG_TRANSPORT_TCP ? total.packets : 0;
            }
        }
    }
    *services = (pg_service_summary){.used = in_use - knocked,
                                     .knocked = knocked,
                                     .knocks = knocks,
                                     .replies = replies,
                                     .tcp_knocks = tcp_knocks};
}

void pg_model_copy_sum_up(pg_model_copy *copy, pg_model *model, const pg_view *view) {
    pg_service_summary *services = &copy->services;
    copy->whole = true;
    if (view->id != PG_VIEW_OVERVIEW)
        return;
    if (services->counted_at.epoch != copy->cursor.epoch ||
        services->counted_at.version != copy->cursor.version)
        count_services(services, model, &copy->sums.summary);
    services->counted_at = copy->cursor;
    services->tops = pg_top_list_of(model, &(pg_view){.unit = view->unit}, PG_SHOW_SERVICE, PG_MEASURE_TOTAL);
    for (uint32_t at = 0; at < services->tops.count; at++) {
        const pg_top *top = &services->tops.list[at];
        services->only_knocked_on[at] = pg_service_is_only_knocked_on(
            pg_model_totals(model), pg_key_port(top->transport, PG_SIDE_SERVICE, top->port));
        services->top_replies[at] = replies_from(pg_model_totals(model), top->transport, top->port);
    }
}

void pg_model_copy_list_services(pg_model_copy *copy, const pg_model *model, pg_unit unit,
                                 const pg_service_keys *services) {
    const pg_counter *totals = pg_model_totals(model);
    for (const uint32_t *key = services->list; key < services->list + services->count; key++) {
        if (totals[*key].packets == 0 || !pg_service_is_only_knocked_on(totals, *key))
            continue;
        const pg_reading reading = {pg_ewma_at(pg_model_ewmas(model)[*key], copy->rate_time), totals[*key]};
        const pg_top top = pg_top_of_reading(pg_key_transport(*key), pg_key_port_number(*key), reading);
        pg_top_list_add(&copy->tops[PG_SHOW_SERVICE], &top, unit, copy->measure);
        pg_top_list_add(&copy->busy, &top, unit, copy->measure);
    }
}

void pg_model_copy_look_up_ports(pg_model_copy *copy, const pg_view *view) {
    const struct needs need = needs_of(view);
    if (need.charted_ports || need.charted_services)
        pg_port_history_update(&copy->ports,
                               pg_charted_ports_of(copy->busy.list, copy->busy.count, charted_sides(view)),
                               copy->history, copy->history_count);
}

void pg_model_copy_release(pg_model_copy *copy) {
    for (uint32_t at = 0; at < copy->history_count; at++)
        pg_bucket_release(copy->history[at].bucket);
    copy->history_count = 0;
}

void pg_model_copy_free(pg_model_copy *copy) {
    pg_model_copy_release(copy);
    pg_link_history_free(&copy->links);
    free(copy->ports.list);
    free(copy->history);
}
