#include "rules.h"

#include "portglow/packet/services.h"

enum {
    TIMES_CEILING = 3,
    TIMES_NORMAL = 5,
    TIMES_NORMAL_WHILE_LEARNING = 10,
    WARM_SECONDS = 3, /* before which there is no normal to compare with */
    BUSY_WARM_SECONDS = 10,
    /* Transfers count towards a ceiling only this far, so that downloads at a port hide no flood there. */
    TRANSFER_PEAK = 250,
    TCP_TRANSFER_BYTES = 700, /* mean frame */
    TRANSFER_BYTES = 900,     /* the same for other transports */
    PACKETS_AN_ANSWER = 50,   /* at most, in a UDP transfer */
    SYN_SCAN_PORTS = 100,     /* a second, that are enough in any range */
    HABIT_HOURS = 5,
    MAIN_PORT_SHARE = 20, /* a port with one in this many of a transport's packets is not part of a spread */
    FEWEST_LOST = 10,     /* packets in a second that count as loss, if they are also one in LOST_SHARE */
    LOST_SHARE = 1000
};

static const float sweep_floors[PG_PORT_RANGES] = {20, 50, 500}; /* ports a second */

bool pg_rules_is_well_known(uint32_t key) {
    const uint32_t port = pg_key_port_number(key);
    return pg_port_rank_of(pg_key_transport(key), port) <= PG_RANK_SYSTEM;
}

/* For a source or destination port: the packets that go the other way. */
static pg_counter replies(const pg_interval *interval, uint32_t key) {
    return interval->keys[pg_key_on_side(key, pg_key_side(key) == PG_SIDE_SRC ? PG_SIDE_DST : PG_SIDE_SRC)]
        .now;
}

static bool carries_transfer(pg_transport transport, pg_counter data, pg_counter answers) {
    if (transport == PG_TRANSPORT_TCP)
        return pg_counter_mean(data) >= TCP_TRANSFER_BYTES;
    return pg_counter_mean(data) >= TRANSFER_BYTES && answers.packets * PACKETS_AN_ANSWER >= data.packets;
}

/* Full frames that are acknowledged, or their acknowledgements: a download or a backup, however fast. */
static bool is_transfer(const pg_interval *interval, uint32_t key) {
    const uint32_t way = pg_key_is_service(key) ? pg_interval_busier_way(interval, key) : key;
    const pg_counter here = interval->keys[way].now, there = replies(interval, way);
    const pg_transport transport = pg_key_transport(key);
    return carries_transfer(transport, here, there) ||
           (there.packets * 2 >= here.packets && carries_transfer(transport, there, here));
}

static bool is_far_above(const pg_baseline *baseline, uint32_t key, float rate) {
    const uint32_t times = pg_baseline_knows(baseline, 0) ? TIMES_NORMAL : TIMES_NORMAL_WHILE_LEARNING;
    return pg_baseline_has_watched(baseline, WARM_SECONDS) &&
           rate >= (float)times * pg_baseline_normal(baseline, key) &&
           rate >= TIMES_CEILING * pg_baseline_ceiling(baseline, key);
}

/* Busy at many hours of the day, or at two separate times of it. */
static bool is_often_busy(const pg_baseline *baseline, uint32_t key) {
    const uint32_t hours = pg_baseline_hours_above(baseline, key, PG_BUSY_RATE);
    const uint32_t starts = hours & ~(hours << 1 | hours >> 23);
    return __builtin_popcount(hours) >= HABIT_HOURS || __builtin_popcount(starts) >= 2;
}

/* `one_way` is the part of `rate` that has to be high enough. */
static bool is_newly_busy(const pg_baseline *baseline, uint32_t key, float rate, float one_way) {
    const bool watched_closely =
        key == PG_KEY_CALLS || pg_key_port_number(key) < PG_CALL_PORTS || pg_rules_is_well_known(key);
    const float ceiling =
        fmaxf(pg_baseline_ceiling(baseline, key), pg_baseline_peak_this_hour(baseline, key));
    return one_way >= (float)(watched_closely ? PG_BUSY_RATE : PG_FLOOD_RATE) && ceiling < PG_BUSY_RATE &&
           rate >= TIMES_CEILING * ceiling &&
           rate >= TIMES_NORMAL_WHILE_LEARNING * pg_baseline_normal(baseline, key) &&
           pg_baseline_has_watched(baseline, BUSY_WARM_SECONDS) && !is_often_busy(baseline, key);
}

static void set_severity(pg_key_state *state, pg_severity severity) {
    state->severity = (uint8_t)severity;
    for (pg_severity level = PG_SEVERITY_BUSY; level < PG_SEVERITIES; level++)
        state->streak[level] = severity >= level ? (uint8_t)PG_MIN(state->streak[level] + 1, UINT8_MAX) : 0;
}

static pg_severity port_severity(const pg_interval *interval, const pg_baseline *baseline, uint32_t key) {
    const float rate = pg_key_state_rate(&interval->keys[key]);
    return rate >= PG_FLOOD_RATE && !is_transfer(interval, key) && is_far_above(baseline, key, rate)
               ? PG_SEVERITY_FLOOD
               : PG_SEVERITY_NONE;
}

/* A service floods when either of its directions does, so that its downloads hide no flood of requests. The
 * ports have been judged by now. */
static pg_severity service_severity(const pg_interval *interval, const pg_baseline *baseline, uint32_t key) {
    const float rate = pg_key_state_rate(&interval->keys[key]);
    if (rate < PG_BUSY_RATE)
        return PG_SEVERITY_NONE;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        const pg_key_state *way = &interval->keys[pg_key_on_side(key, side)];
        if (way->severity == PG_SEVERITY_FLOOD && rate >= pg_key_state_rate(way) / 2)
            return PG_SEVERITY_FLOOD;
    }
    const float one_way =
        fminf(rate, pg_key_state_rate(&interval->keys[pg_interval_busier_way(interval, key)]));
    return is_newly_busy(baseline, key, rate, one_way) ? PG_SEVERITY_BUSY : PG_SEVERITY_NONE;
}

/* A transport's sum is only of interest where no single port accounts for it. */
static bool is_spread_flood(const pg_interval *interval, const pg_baseline *baseline,
                            pg_transport transport) {
    const uint32_t sum = PG_KEY_TRANSPORT_SUMS + (uint32_t)transport;
    const float rate = pg_key_state_rate(&interval->keys[sum]);
    if (rate < PG_FLOOD_RATE || !is_far_above(baseline, sum, rate))
        return false;
    float by_side[PG_SIDES] = {0};
    for (uint32_t at = 0; at < interval->notable.count; at++) {
        const uint32_t key = interval->notable.list[at];
        const float at_port = pg_key_state_rate(&interval->keys[key]);
        if (pg_key_transport(key) == transport && !pg_key_is_service(key) &&
            (at_port >= rate / MAIN_PORT_SHARE || is_transfer(interval, key)))
            by_side[pg_key_side(key)] += at_port;
    }
    /* Transports with no ports include tunnels, whose full frames are somebody's transfer. */
    const bool tunnel =
        transport == PG_TRANSPORT_OTHER && pg_counter_mean(interval->keys[sum].now) >= TCP_TRANSFER_BYTES;
    return !tunnel && fmaxf(by_side[PG_SIDE_SRC], by_side[PG_SIDE_DST]) < rate / 3;
}

/* Many ports tried with SYN, which either refuse or say nothing. Ordinary traffic never looks like this. */
static bool is_syn_scan(const pg_interval *interval, pg_transport transport, uint64_t ports) {
    return transport == PG_TRANSPORT_TCP && interval->syns * 2 >= ports &&
           (interval->resets * 2 >= ports || ports >= (uint64_t)interval->source_ports[transport] * 4);
}

bool pg_rules_is_plain_sweep(const pg_interval *interval, pg_transport transport, pg_port_range range) {
    return range == PG_PORT_RANGE_SYSTEM ||
           is_syn_scan(interval, transport, interval->keys[pg_key_scan_width(transport, range)].now.packets);
}

bool pg_rules_is_sweeping(const pg_interval *interval, pg_transport transport) {
    for (pg_port_range range = 0; (uint32_t)transport < PG_PORT_TRANSPORTS && range < PG_PORT_RANGES; range++)
        if (interval->keys[pg_key_scan_width(transport, range)].severity)
            return true;
    return false;
}

/* A server that answers many clients reaches many ports too, and so does a flood from one service. */
static bool is_from_one_service(const pg_interval *interval, const pg_baseline *baseline,
                                pg_transport transport, pg_port_range range, float ports) {
    for (uint32_t at = 0; at < interval->notable.count; at++) {
        const uint32_t key = interval->notable.list[at];
        const pg_key_state *state = &interval->keys[key];
        if (pg_key_transport(key) != transport || pg_key_side(key) != PG_SIDE_SRC ||
            pg_key_state_rate(state) - pg_baseline_normal(baseline, key) < ports / 2 ||
            !pg_rules_is_well_known(key))
            continue;
        const bool answers =
            pg_counter_mean(state->now) <= 2 * (uint64_t)PG_PROBE_BYTES && !is_transfer(interval, key);
        if (state->severity == PG_SEVERITY_FLOOD ||
            (answers && !pg_rules_is_plain_sweep(interval, transport, range)))
            return true;
    }
    return false;
}

static bool is_sweep(const pg_interval *interval, const pg_baseline *baseline, pg_transport transport,
                     pg_port_range range) {
    const uint32_t key = pg_key_scan_width(transport, range);
    const pg_key_state *state = &interval->keys[key];
    const float ports = pg_key_state_rate(state);
    const bool syn_scan = is_syn_scan(interval, transport, state->now.packets);
    if (ports < (syn_scan ? fminf(sweep_floors[range], SYN_SCAN_PORTS) : sweep_floors[range]) ||
        ports < TIMES_CEILING * pg_baseline_ceiling(baseline, key))
        return false;
    const bool needs_no_normal =
        syn_scan || (range == PG_PORT_RANGE_SYSTEM && !pg_baseline_has_watched(baseline, WARM_SECONDS));
    return (needs_no_normal || is_far_above(baseline, key, ports)) &&
           !is_from_one_service(interval, baseline, transport, range, ports);
}

void pg_rules_evaluate(pg_interval *interval, const pg_baseline *baseline) {
    for (uint32_t at = 0; at < interval->notable.count; at++) {
        const uint32_t key = interval->notable.list[at];
        set_severity(&interval->keys[key], pg_key_is_service(key) ? service_severity(interval, baseline, key)
                                                                  : port_severity(interval, baseline, key));
    }
    /* Each call has new ports, so they are judged together: it is worth an alert only where calls are. */
    const float calls = pg_key_state_rate(&interval->keys[PG_KEY_CALLS]);
    if (is_newly_busy(baseline, PG_KEY_CALLS, calls, calls))
        set_severity(&interval->keys[PG_KEY_CALLS], PG_SEVERITY_BUSY);
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++) {
        if (is_spread_flood(interval, baseline, transport))
            set_severity(&interval->keys[PG_KEY_TRANSPORT_SUMS + (uint32_t)transport], PG_SEVERITY_FLOOD);
        for (pg_port_range range = 0; (uint32_t)transport < PG_PORT_TRANSPORTS && range < PG_PORT_RANGES;
             range++)
            if (is_sweep(interval, baseline, transport, range))
                set_severity(&interval->keys[pg_key_scan_width(transport, range)], PG_SEVERITY_FLOOD);
    }
}

/* Whether a flood or a sweep makes up most of the second, and so of the lengths and sums that rise in it. */
static bool is_swamped(const pg_interval *interval, const pg_key_list *keys) {
    for (uint32_t at = 0; at < keys->count; at++) {
        const pg_key_state *state = &interval->keys[keys->list[at]];
        if (state->severity == PG_SEVERITY_FLOOD && state->now.packets * 4 >= interval->packets)
            return true;
    }
    return false;
}

static void learn_keys(const pg_interval *interval, const pg_key_list *keys, bool swamped,
                       pg_baseline *baseline) {
    for (uint32_t at = 0; at < keys->count; at++) {
        const uint32_t key = keys->list[at];
        const pg_key_state *state = &interval->keys[key];
        const float rate = pg_key_state_rate(state);
        /* An alert takes two seconds, so a ceiling does too; but a sweep can be over in one. */
        float peak = key >= PG_KEY_SCAN_WIDTHS ? rate : PG_MIN(rate, state->last);
        if (peak > TRANSFER_PEAK && (pg_key_is_port(key) ? is_transfer(interval, key)
                                                         : pg_counter_mean(state->now) >= TCP_TRANSFER_BYTES))
            peak = TRANSFER_PEAK;
        const bool carried_along =
            swamped && !pg_key_is_port(key) && rate >= TIMES_NORMAL * pg_baseline_normal(baseline, key);
        if (carried_along && !state->severity)
            peak = 0;
        pg_baseline_learn(baseline, key,
                          (pg_sample){rate, peak, state->severity == PG_SEVERITY_FLOOD || carried_along});
    }
}

void pg_rules_update_baseline(const pg_interval *interval, pg_baseline *baseline) {
    const bool swamped = is_swamped(interval, &interval->notable) || is_swamped(interval, &interval->others);
    learn_keys(interval, &interval->notable, swamped, baseline);
    learn_keys(interval, &interval->others, swamped, baseline);
    pg_baseline_learn_quiet(baseline, interval->quiet, interval->quiet_count);
}

bool pg_rules_is_own_service(const pg_interval *interval, uint32_t key) {
    return interval->keys[pg_key_on_side(key, PG_SIDE_SERVICE)].now.packets * 3 >=
           interval->keys[key].now.packets * 2;
}

/* Answers from a named service that nobody asked for, whose target's port happens to rank first. */
static bool is_reflection(const pg_interval *interval, uint32_t key) {
    return pg_key_transport(key) == PG_TRANSPORT_UDP && pg_key_side(key) == PG_SIDE_SRC &&
           pg_port_rank_of(PG_TRANSPORT_UDP, pg_key_port_number(key)) <= PG_RANK_BUILT_IN &&
           replies(interval, key).packets * 3 < interval->keys[key].now.packets;
}

/* Whether no one service has risen enough to hold a port's packets, and the smaller ones have room for them.
 */
static bool is_scattered(const pg_interval *interval, uint32_t key) {
    const pg_transport transport = pg_key_transport(key);
    const pg_key_state *port = &interval->keys[key];
    const float rate = pg_key_state_rate(port), slack = 0.3f * rate;
    float room = pg_key_state_rate(&interval->keys[PG_KEY_TRANSPORT_SUMS + (uint32_t)transport]);
    for (uint32_t at = 0; at < interval->notable.count; at++) {
        const uint32_t other = interval->notable.list[at];
        const pg_key_state *service = &interval->keys[other];
        if (!pg_key_is_service(other) || pg_key_transport(other) != transport ||
            pg_key_state_rate(service) < rate - slack)
            continue;
        if (pg_key_state_rise(service) >= pg_key_state_rise(port) - slack)
            return false;
        room -= pg_key_state_rate(service);
    }
    return room >= rate / 2;
}

bool pg_rules_is_ownerless(const pg_interval *interval, uint32_t key) {
    return !pg_rules_is_own_service(interval, key) &&
           (is_reflection(interval, key) || is_scattered(interval, key));
}

/* They go the flood's way, and are as long as its packets. */
bool pg_rules_is_part_of(const pg_interval *interval, uint32_t service, uint32_t flood) {
    const pg_counter all = interval->keys[flood].now;
    const pg_counter part = replies(interval, pg_key_on_side(service, pg_key_side(flood)));
    return part.packets * 3 >= interval->keys[service].now.packets && part.packets <= 2 * all.packets &&
           pg_counter_mean(part) * 4 >= pg_counter_mean(all) * 3 &&
           pg_counter_mean(all) * 4 >= pg_counter_mean(part) * 3;
}

bool pg_rules_is_missed(const pg_interval *interval, const pg_baseline *baseline, uint32_t key,
                        uint32_t since) {
    const float one_way = fmaxf(interval->keys[pg_key_on_side(key, PG_SIDE_SRC)].level,
                                interval->keys[pg_key_on_side(key, PG_SIDE_DST)].level);
    if (fminf(interval->keys[key].level, one_way) < PG_NOTABLE_RATE)
        return false;
    if (pg_baseline_knows(baseline, 0) && pg_baseline_knows(baseline, 1))
        return pg_baseline_steady(baseline, key);
    return pg_key_port_number(key) < PG_CALL_PORTS && since - interval->opened <= WARM_SECONDS;
}

bool pg_rules_is_loss(const pg_interval *interval) {
    return interval->dropped >= FEWEST_LOST &&
           interval->dropped * LOST_SHARE >= interval->packets + interval->dropped;
}
