#include "baseline_rules.h"

#include "portglow/packet/services.h"

enum {
    TIMES_CEILING = 3,
    TIMES_NORMAL = 5,
    TIMES_NORMAL_WHILE_LEARNING = 10,
    WARM_SECONDS = 3, /* before which there is no normal to compare with */
    BUSY_WARM_SECONDS = 10,
    LONG_WATCH_SECONDS = 300, /* that neither a flood's ramp nor a pause between downloads fills */
    /* Transfers count towards a ceiling only this far, so that downloads at a port hide no flood there. */
    TRANSFER_PEAK = 250,
    TCP_TRANSFER_BYTES = 700, /* mean frame */
    TRANSFER_BYTES = 900,     /* the same for other transports */
    PACKETS_AN_ANSWER = 50,   /* at most, in a UDP transfer */
    SURGE_RATE = 1000,
    IN_USE_SECONDS = 10, /* of an unbroken run */
    HABIT_HOURS = 5,
    FEWEST_LOST = 10, /* packets in a second that count as loss, if they are also one in LOST_SHARE */
    LOST_SHARE = 1000
};

static bool is_well_known(uint32_t key) {
    return pg_port_rank_of(pg_key_transport(key), pg_key_port_number(key)) <= PG_RANK_SYSTEM;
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
    if (!pg_key_is_port(key))
        return pg_counter_mean(interval->keys[key].now) >= TCP_TRANSFER_BYTES;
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
        key == PG_KEY_CALLS || pg_key_port_number(key) < PG_CALL_PORTS || is_well_known(key);
    const float ceiling =
        fmaxf(pg_baseline_ceiling(baseline, key), pg_baseline_peak_this_hour(baseline, key));
    return one_way >= (float)(watched_closely ? PG_BUSY_RATE : SURGE_RATE) && ceiling < PG_BUSY_RATE &&
           rate >= TIMES_CEILING * ceiling &&
           rate >= TIMES_NORMAL_WHILE_LEARNING * pg_baseline_normal(baseline, key) &&
           pg_baseline_has_watched(baseline, BUSY_WARM_SECONDS) && !is_often_busy(baseline, key);
}

static bool is_in_use(pg_interval *interval, const pg_baseline *baseline, uint32_t key) {
    const uint32_t run = interval->clock - pg_interval_service(interval, key)->since;
    return run >= IN_USE_SECONDS || pg_baseline_is_in_use(baseline, key, run);
}

static void mark_busy(pg_key_state *state) {
    state->marks |= PG_MARK_BUSY;
    state->busy_seconds = (uint8_t)PG_MIN(state->busy_seconds + 1, UINT8_MAX);
}

/* A service surges when either of its directions does, so that its downloads hide no surge of requests. The
 * ports have been judged by now. */
static void judge_service(pg_interval *interval, const pg_baseline *baseline, uint32_t key) {
    pg_key_state *const state = &interval->keys[key];
    const float rate = pg_key_state_rate(state);
    if (rate < PG_BUSY_RATE)
        return;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        const pg_key_state *way = &interval->keys[pg_key_on_side(key, side)];
        state->marks |= rate >= pg_key_state_rate(way) / 2 ? way->marks & PG_MARK_SURGE : 0;
    }
    const float one_way =
        fminf(rate, pg_key_state_rate(&interval->keys[pg_interval_busier_way(interval, key)]));
    const bool early_download = is_well_known(key) && is_transfer(interval, key) &&
                                !pg_baseline_has_watched(baseline, LONG_WATCH_SECONDS);
    if (is_newly_busy(baseline, key, rate, one_way) && !early_download &&
        (state->busy_seconds || !is_in_use(interval, baseline, key)))
        mark_busy(state);
}

/* A normal that was learned in a short watch may be a flood's own start, unless the port answered it. */
static bool is_usual(const pg_interval *interval, const pg_baseline *baseline, uint32_t key) {
    const float normal = pg_baseline_normal(baseline, key);
    const bool was_answered =
        pg_key_is_port(key) && 4 * pg_baseline_normal(baseline, pg_key_on_side(key, PG_SIDE_SRC)) >= normal;
    return pg_baseline_has_watched(baseline, was_answered ? WARM_SECONDS : LONG_WATCH_SECONDS) &&
           pg_key_state_rate(&interval->keys[key]) < TIMES_CEILING * normal;
}

/* For a source or destination port, or a transport's sum. */
static void look_for_surge(pg_interval *interval, const pg_baseline *baseline, uint32_t key) {
    pg_key_state *const state = &interval->keys[key];
    if (pg_key_state_rate(state) >= SURGE_RATE && !is_transfer(interval, key) &&
        is_far_above(baseline, key, pg_key_state_rate(state)))
        state->marks |= PG_MARK_SURGE;
    state->marks &= (uint8_t)~PG_MARK_USUAL;
    if (is_usual(interval, baseline, key))
        state->marks |= PG_MARK_USUAL;
}

void pg_rules_evaluate(pg_interval *interval, const pg_baseline *baseline) {
    for (uint32_t at = 0; at < interval->notable.count; at++) {
        const uint32_t key = interval->notable.list[at];
        (pg_key_is_service(key) ? judge_service : look_for_surge)(interval, baseline, key);
    }
    /* Each call has new ports, so they are judged together: it is worth an alert only where calls are. */
    const float calls = pg_key_state_rate(&interval->keys[PG_KEY_CALLS]);
    if (is_newly_busy(baseline, PG_KEY_CALLS, calls, calls))
        mark_busy(&interval->keys[PG_KEY_CALLS]);
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
        look_for_surge(interval, baseline, PG_KEY_TRANSPORT_SUMS + (uint32_t)transport);
}

bool pg_rules_is_surge(const pg_interval *interval, uint32_t key) {
    const pg_key_state *const state = &interval->keys[key];
    return state->marks & PG_MARK_SURGE ||
           (state->marks & PG_MARK_SURGED && interval->clock - state->seen == 1);
}

bool pg_rules_is_usual(const pg_interval *interval, uint32_t key) {
    return interval->keys[key].marks & PG_MARK_USUAL;
}

/* Its rate must recur before it is normal. */
static bool is_suspect(const pg_interval *interval, const pg_baseline *baseline, uint32_t key) {
    const pg_key_state *const state = &interval->keys[key];
    return state->marks & PG_MARK_SURGE ||
           (state->marks & PG_MARK_INCIDENT &&
            pg_key_state_rate(state) >= 2 * pg_baseline_normal(baseline, key));
}

/* Whether such a key makes up much of the second, and so of the lengths and sums that rise in it. */
static bool is_swamped(const pg_interval *interval, const pg_baseline *baseline, const pg_key_list *keys) {
    for (uint32_t at = 0; at < keys->count; at++)
        if (is_suspect(interval, baseline, keys->list[at]) &&
            interval->keys[keys->list[at]].now.packets * 4 >= interval->packets)
            return true;
    return false;
}

static void learn_keys(const pg_interval *interval, const pg_key_list *keys, bool swamped,
                       pg_baseline *baseline) {
    for (uint32_t at = 0; at < keys->count; at++) {
        const uint32_t key = keys->list[at];
        const pg_key_state *state = &interval->keys[key];
        const float rate = pg_key_state_rate(state);
        /* An alert takes two seconds, so a ceiling does too. */
        float peak = PG_MIN(rate, state->last);
        if (peak > TRANSFER_PEAK && is_transfer(interval, key))
            peak = TRANSFER_PEAK;
        const bool suspect = is_suspect(interval, baseline, key);
        const bool carried_along =
            swamped && !pg_key_is_port(key) && rate >= TIMES_NORMAL * pg_baseline_normal(baseline, key);
        pg_baseline_learn(baseline, key,
                          (pg_sample){rate, carried_along && !suspect ? 0 : peak, suspect || carried_along});
    }
}

/* PG_ABSENT for the kinds that never become normal. */
static uint32_t incident_key(const pg_finding *finding) {
    const pg_alert *const alert = &finding->alert;
    if (alert->kind != PG_ALERT_FLOOD && alert->kind != PG_ALERT_STORM)
        return PG_ABSENT;
    const uint8_t *const bytes = finding->subject.address.bytes;
    const uint64_t words[2] = {pg_load_big_endian(bytes, 8), pg_load_big_endian(bytes + 8, 8)};
    uint64_t hash = pg_hash_address(words, 0) ^ (finding->number << 8 | (uint32_t)alert->vector);
    return PG_KEY_INCIDENTS + (uint32_t)(pg_random(&hash) % PG_INCIDENT_KEYS);
}

void pg_rules_update_baseline(const pg_interval *interval, const pg_findings *findings,
                              pg_baseline *baseline) {
    const bool swamped = is_swamped(interval, baseline, &interval->notable) ||
                         is_swamped(interval, baseline, &interval->others);
    learn_keys(interval, &interval->notable, swamped, baseline);
    learn_keys(interval, &interval->others, swamped, baseline);
    pg_baseline_learn_quiet(baseline, interval->quiet, interval->quiet_count);
    bool learned[PG_INCIDENT_KEYS] = {0};
    for (const pg_finding *each = findings->list; each < findings->list + findings->count; each++) {
        const uint32_t key = incident_key(each);
        const float packets = (float)each->alert.total.packets;
        if (key != PG_ABSENT && !learned[key - PG_KEY_INCIDENTS]) {
            learned[key - PG_KEY_INCIDENTS] = true;
            pg_baseline_learn(baseline, key, (pg_sample){packets, packets, true});
        }
    }
}

/* Such a key has no mean until its peak has recurred. */
bool pg_rules_is_habit(const pg_baseline *baseline, const pg_finding *finding) {
    const uint32_t key = incident_key(finding);
    return key != PG_ABSENT && pg_baseline_knows(baseline, 0) && pg_baseline_normal(baseline, key) > 0 &&
           (float)finding->alert.total.packets < TIMES_CEILING * pg_baseline_ceiling(baseline, key);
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
