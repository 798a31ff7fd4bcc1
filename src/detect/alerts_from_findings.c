/* Which of a second's findings are new, and which belong to an alert that is already open. One event is one
 * alert: a flood with all its vectors and the ports that it hits, or one machine's scans and sweeps. */
#include "alert_state_private.h"

enum {
    MOST_RETRIES = 6 /* tries at each port, beyond which a sweep is a flood */,
    TOGETHER = 2 /* seconds */
};

static bool is_same(const pg_address *one, const pg_address *other) {
    return one->version && pg_address_same(one, other);
}

static bool overlap(const pg_prefix *one, const pg_prefix *other) {
    return pg_prefix_holds(one, &other->address) || pg_prefix_holds(other, &one->address);
}

/* Floods of neighbouring subnets are one, and so are the storms that begin together, as in a switching loop.
 */
static bool is_part_of(const pg_alert_state *state, const pg_finding *finding,
                       const pg_tracked_alert *tracked) {
    const pg_alert *const found = &finding->alert, *const alert = &tracked->alert;
    if (found->kind == PG_ALERT_STORM)
        return tracked->storms >> finding->number & 1 ||
               (alert->id && state->second.interval->clock - tracked->began <= TOGETHER);
    const pg_prefix network =
        pg_prefix_of(finding->subject.address, finding->subject.address.version == 4 ? 16 : 48);
    return found->kind == PG_ALERT_FLOOD && !found->parties.victim.version &&
           !alert->parties.victim.version && found->vector == alert->vector &&
           pg_prefix_holds(&network, &tracked->subject.address);
}

static bool is_going_on(const pg_alert_state *state, const pg_tracked_alert *tracked) {
    return state->second.interval->clock - tracked->active <= 2;
}

/* An alert that was dismissed is only of the replies to a monitor's pings. */
static pg_tracked_alert *find_own(pg_alert_state *state, const pg_finding *finding) {
    for (pg_tracked_alert **each = state->open; *each; each++) {
        const pg_alert *const alert = &(*each)->alert;
        const bool probing_too = pg_alert_is_probing(alert) && pg_alert_is_probing(&finding->alert) &&
                                 alert->id && is_going_on(state, *each);
        if ((alert->kind != finding->alert.kind && !probing_too) ||
            ((*each)->dismissed && finding->alert.vector != PG_VECTOR_ICMP))
            continue;
        if (((*each)->key == finding->number && overlap(&(*each)->subject, &finding->subject)) ||
            is_part_of(state, finding, *each))
            return *each;
    }
    return NULL;
}

/* Whether these probes are the packets of that flood. */
static bool is_within(const pg_alert *probes, const pg_alert *flood, const pg_prefix *victims) {
    return pg_alert_is_probing(probes) &&
           (probes->parties.victim.version ? pg_prefix_holds(victims, &probes->parties.victim)
                                           : is_same(&probes->parties.culprit, &flood->parties.culprit));
}

/* Echo replies and ICMP errors go back from a victim to a culprit. */
static bool is_reply(const pg_alert *icmp, const pg_alert *to) {
    return icmp->vector == PG_VECTOR_ICMP && (to->kind == PG_ALERT_FLOOD || pg_alert_is_probing(to)) &&
           (is_same(&icmp->parties.culprit, &to->parties.victim) ||
            is_same(&icmp->parties.victim, &to->parties.culprit));
}

static bool is_accounted_for(const pg_alert_state *state, const pg_finding *finding) {
    for (pg_tracked_alert *const *each = state->open; *each; each++) {
        const pg_alert *const open = &(*each)->alert;
        if (is_going_on(state, *each) && !(*each)->dismissed &&
            (is_reply(&finding->alert, open) ||
             (open->kind == PG_ALERT_FLOOD && is_within(&finding->alert, open, &(*each)->subject))))
            return true;
    }
    return false;
}

static void count_senders(pg_tracked_alert *tracked, const pg_finding *finding) {
    for (uint32_t at = 0; at < finding->sender_count; at++)
        pg_distinct_sketch_add(&tracked->senders, finding->senders[at]);
    const uint64_t seen = PG_MAX(pg_distinct_sketch_estimate(&tracked->senders), tracked->seen_senders);
    tracked->all_senders += (double)(seen - tracked->seen_senders) * finding->senders_each;
    tracked->seen_senders = seen;
    tracked->alert.senders = (uint64_t)llround(tracked->all_senders);
}

static void name_after(pg_alert *alert, const pg_alert *found) {
    alert->vector = found->vector;
    alert->transport = found->transport;
    alert->protocol = found->protocol;
    alert->has_port = found->has_port;
    alert->side = found->side;
    alert->port = found->port;
}

/* A party is one no longer once another has a fair share. A flood is named after its worst second. */
static void add_finding(pg_alert_state *state, pg_tracked_alert *tracked, const pg_finding *finding) {
    pg_alert *const alert = &tracked->alert;
    const pg_alert *const found = &finding->alert;
    const bool flood = alert->kind == PG_ALERT_FLOOD, fair_share = found->peak * 3 >= alert->peak;
    const bool mixed = tracked->detail.mixed || (alert->vector != found->vector && fair_share);
    const bool again = tracked->measured == state->second.interval->clock;
    tracked->active = tracked->measured = state->second.interval->clock;
    tracked->detail = finding->detail;
    tracked->detail.mixed |= mixed;
    if ((flood || pg_alert_is_probing(alert)) && fair_share) {
        if (!pg_address_same(&alert->parties.victim, &found->parties.victim))
            alert->parties.victim = (pg_address){0};
        if (!pg_address_same(&alert->parties.culprit, &found->parties.culprit))
            alert->parties.culprit = (pg_address){0};
        alert->has_port &= flood || (found->has_port && found->port == alert->port);
    }
    if (flood && found->peak > alert->peak)
        name_after(alert, found);
    if (flood)
        count_senders(tracked, finding);
    if (alert->kind == PG_ALERT_STORM) {
        tracked->storms |= UINT64_C(1) << finding->number;
        tracked->detail.mixed = __builtin_popcountll(tracked->storms) > 1;
    }
    const float others = again ? alert->rate : 0, others_bits = again ? alert->bits : 0;
    if (others + found->peak >= alert->peak) {
        alert->peak = others + found->peak;
        alert->peak_bits = others_bits + found->peak_bits;
    }
    alert->rate = others + found->rate;
    alert->bits = others_bits + found->bits;
    alert->end = PG_MAX(alert->end, found->end);
    pg_counter_add(&alert->total, found->total);
    if (finding->subject.length < tracked->subject.length)
        tracked->subject = finding->subject;
}

static float normal_of(const pg_baseline *baseline, const pg_alert *alert) {
    if (alert->kind != PG_ALERT_FLOOD)
        return alert->normal;
    return pg_baseline_normal(baseline, alert->has_port
                                            ? pg_key_port(alert->transport, alert->side, alert->port)
                                            : PG_KEY_TRANSPORT_SUMS + (uint32_t)alert->transport);
}

/* The open alert that this flood has grown from, or NULL. */
static pg_tracked_alert *find_earlier_stage(pg_alert_state *state, const pg_finding *flood) {
    for (pg_tracked_alert **each = state->open; flood->alert.kind == PG_ALERT_FLOOD && *each; each++) {
        const pg_alert *const open = &(*each)->alert;
        const bool at_port =
            open->kind == PG_ALERT_BUSY && open->transport == flood->alert.transport &&
            (flood->alert.has_port ? open->port == flood->alert.port
                                   : is_same(&open->parties.victim, &flood->alert.parties.victim) &&
                                         state->second.interval->clock - (*each)->began <= 2 * TOGETHER);
        if (is_going_on(state, *each) &&
            (at_port || (flood->may_be_sweep && is_within(open, &flood->alert, &flood->subject))))
            return *each;
    }
    return NULL;
}

static void turn_into_flood(pg_alert_state *state, pg_tracked_alert *tracked, const pg_finding *flood) {
    pg_alert *const alert = &tracked->alert;
    alert->kind = PG_ALERT_FLOOD;
    alert->parties = flood->alert.parties;
    alert->peak = alert->rate = alert->bits = 0;
    alert->total = (pg_counter){0};
    name_after(alert, &flood->alert);
    tracked->subject = flood->subject;
    tracked->key = flood->number;
    add_finding(state, tracked, flood);
    pg_alert_state_emit(state, tracked, PG_TRANSITION_WORSE);
}

static void open_for(pg_alert_state *state, const pg_finding *finding) {
    pg_tracked_alert *const tracked =
        pg_alert_state_open(state, &finding->alert, finding->subject, finding->number);
    if (!tracked)
        return;
    tracked->alert.normal = normal_of(state->second.baseline, &finding->alert);
    add_finding(state, tracked, finding);
    pg_alert_state_raise(state, tracked);
    /* The packets may have shown that the ping goes the other way. */
    const pg_address *const victim = &tracked->alert.parties.victim;
    if (tracked->alert.kind == PG_ALERT_FLOOD && victim->version)
        tracked->subject.address = *victim;
}

/* Whether a flood at many ports is a sweep that is reported by itself, and repeats itself too little. */
static bool is_sweep(const pg_alert_state *state, const pg_findings *findings, const pg_finding *flood,
                     pg_tracked_alert *open) {
    const bool sweeping = open && pg_alert_is_probing(&open->alert);
    uint64_t tried = sweeping ? open->alert.total.packets : 0;
    for (const pg_finding *each = findings->list; each < findings->list + findings->count; each++)
        tried += is_within(&each->alert, &flood->alert, &flood->subject) ? each->alert.total.packets : 0;
    if (sweeping) {
        open->attempts += flood->alert.total.packets;
        open->active = state->second.interval->clock;
        open->alert.end = PG_MAX(open->alert.end, flood->alert.end);
    }
    return tried * MOST_RETRIES >= (sweeping ? open->attempts : flood->alert.total.packets);
}

/* A storm that comes back, or doubles, may be another machine's. */
static void end_storm_of_another(pg_alert_state *state, const pg_finding *finding) {
    const pg_tracked_alert *const open = find_own(state, finding);
    const uint32_t clock = state->second.interval->clock;
    if (!open || !open->alert.parties.mac.version || clock - open->began <= TOGETHER ||
        (clock - open->active <= 1 && finding->alert.peak < 2 * open->alert.peak))
        return;
    pg_alert found = finding->alert;
    pg_alert_state_identify(state, &found);
    if (found.parties.mac.version && !pg_address_same(&found.parties.mac, &open->alert.parties.mac))
        pg_alert_state_end(state, open);
}

static void take(pg_alert_state *state, const pg_findings *findings, const pg_finding *finding) {
    if (finding->alert.kind == PG_ALERT_STORM)
        end_storm_of_another(state, finding);
    pg_tracked_alert *const own = find_own(state, finding);
    /* Both ends of a ping are found, and only one is counted. */
    if (own && own->active == state->second.interval->clock && finding->alert.vector == PG_VECTOR_ICMP &&
        finding->alert.parties.victim.version)
        return;
    if (!(own && own->alert.kind == PG_ALERT_FLOOD) && is_accounted_for(state, finding))
        return;
    if (own) {
        add_finding(state, own, finding);
        return;
    }
    pg_tracked_alert *const earlier = find_earlier_stage(state, finding);
    if (pg_rules_is_habit(state->second.baseline, finding) ||
        (finding->may_be_sweep && is_sweep(state, findings, finding, earlier)))
        return;
    if (earlier)
        turn_into_flood(state, earlier, finding);
    else
        open_for(state, finding);
}

/* ICMP may be the reply to any of the others, so it comes last. */
void pg_alerts_from_findings(pg_alert_state *state, const pg_findings *findings) {
    for (uint32_t pass = 0; pass < 2; pass++)
        for (const pg_finding *each = findings->list; each < findings->list + findings->count; each++)
            if ((each->alert.vector == PG_VECTOR_ICMP) == pass)
                take(state, findings, each);
}
