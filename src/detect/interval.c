/* Nearly every key of a second is a quiet port, so the loops over those are kept short. */
#include "interval.h"

#include <assert.h>

#include "second_sum.h"

enum {
    LEAP = 1000,       /* seconds: longer than anything is remembered */
    LONGEST_PAUSE = 1, /* seconds that do not break a run */
    PREFETCH_AHEAD = PG_SUM_SLACK
};

static const float keep = 1 - 1.0f / PG_LEVEL_SECONDS; /* of a level, each second */

pg_interval *pg_interval_create(bool dense) {
    pg_interval *interval = pg_alloc(1, sizeof *interval);
    static_assert(sizeof(pg_key_state) == 32, "two to a cache line");
    interval->keys = (void *)((char *)interval->room + -(uintptr_t)interval->room % sizeof(pg_key_state));
    if (dense)
        pg_use_huge_pages(interval->room, sizeof interval->room);
    for (uint32_t idle = 0; idle < PG_LEVEL_MEMORY; idle++)
        interval->level_left[idle] = powf(keep, (float)idle);
    pg_interval_leap(interval);
    return interval;
}

void pg_interval_leap(pg_interval *interval) {
    interval->clock += LEAP;
    interval->opened = interval->clock;
}

static inline void prefetch(const pg_key_state *state) {
    __builtin_prefetch(state, 1);
}

/* A key's state is brought up to date only when it has packets, so a second costs what it holds. */
static inline void catch_up(const pg_interval *interval, uint32_t clock, pg_key_state *state) {
    const uint32_t idle = clock - state->seen - 1, unbroken = idle == 0;
    state->level *= interval->level_left[PG_MIN(idle, (uint32_t)PG_LEVEL_MEMORY)];
    state->last *= (float)unbroken;
    state->marks &= (uint8_t)-unbroken;
    state->busy_seconds &= (uint8_t)-unbroken;
}

/* Adds a notable service to the calls if it looks like one. */
static void note_call(pg_interval *interval, uint32_t key, pg_counter now) {
    if (key < pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SERVICE, PG_CALL_PORTS) ||
        key >= pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SERVICE, PG_CLIENT_PORTS))
        return;
    const uint64_t from = interval->keys[pg_key_on_side(key, PG_SIDE_SRC)].now.packets,
                   to = interval->keys[pg_key_on_side(key, PG_SIDE_DST)].now.packets;
    if (from * 3 < to * 2 || to * 3 < from * 2 || to < PG_NOTABLE_RATE)
        return;
    if (!interval->keys[PG_KEY_CALLS].now.packets ||
        now.bytes > interval->keys[interval->busiest_call].now.bytes)
        interval->busiest_call = key;
    pg_counter_add(&interval->keys[PG_KEY_CALLS].now, now);
}

/* Closes the ports from `entry` on that share its transport and side. Returns the next. */
static inline __attribute__((always_inline)) const pg_counter_update *
close_ports(pg_interval *interval, const pg_counter_update *entry, const pg_counter_update *end,
            pg_side side) {
    const uint32_t clock = interval->clock, port = pg_key_port_number(entry->key), first = entry->key - port;
    const bool may_serve = side == PG_SIDE_SERVICE || (side == PG_SIDE_SRC && port < PG_CLIENT_PORTS);
    const uint32_t limit = first + (side == PG_SIDE_SRC && may_serve ? PG_CLIENT_PORTS : PG_PORTS);
    pg_key_state *const states = interval->keys;
    pg_service_state *const services = pg_interval_service(interval, first);
    pg_quiet_sample *quiet = interval->quiet + interval->quiet_count;
    for (; entry != end && entry->key < limit; entry++) {
        __builtin_prefetch(&states[PG_MIN(entry[PREFETCH_AHEAD].key, (uint32_t)PG_LEARNED_KEYS)], 0, 2);
        const uint32_t key = entry->key;
        const pg_counter now = entry->counter;
        pg_key_state *state = &states[key];
        state->now = now;
        if (may_serve && clock - state->seen - 1 > LONGEST_PAUSE)
            services[pg_key_port_number(key)].since = clock;
        catch_up(interval, clock, state);
        if (PG_LIKELY(now.packets < PG_NOTABLE_RATE)) {
            const float rate = (float)(int32_t)now.packets;
            *quiet++ = (pg_quiet_sample){key, rate, PG_MIN(rate, state->last)};
        } else {
            interval->notable.list[interval->notable.count++] = key;
            note_call(interval, key, now);
        }
    }
    interval->quiet_count = (uint32_t)(quiet - interval->quiet);
    return entry;
}

static void close_other(pg_interval *interval, uint32_t key) {
    if (interval->keys[key].now.packets == 0)
        return;
    catch_up(interval, interval->clock, &interval->keys[key]);
    interval->others.list[interval->others.count++] = key;
}

static void take_other(pg_interval *interval, pg_counter_update entry) {
    if (entry.key < PG_LEARNED_KEYS) {
        interval->keys[entry.key].now = entry.counter;
        close_other(interval, entry.key);
    } else if (entry.key <= PG_LAST_KEY_PROTO_CLASSES) {
        const pg_proto_class kind = pg_key_to_proto_class(entry.key);
        pg_counter_add(&interval->keys[PG_KEY_TRANSPORT_SUMS + (uint32_t)kind.transport].now, entry.counter);
        interval->packets += entry.counter.packets;
        if (kind.dst_type == PG_DST_TYPE_BROADCAST && kind.network == PG_NETWORK_IPV4)
            interval->broadcasts[0] += entry.counter.packets;
    } else if (entry.key == PG_KEY_FRAGMENTS) {
        interval->fragments[0] = entry.counter.packets;
    }
}

void pg_interval_close(pg_interval *interval, pg_delta sum) {
    static_assert((int)PG_LEARNED_KEYS == (int)PG_KEY_PROTO_CLASSES,
                  "all earlier keys are learned, and no later");
    const pg_counter_update *entry = sum.entries, *const end = entry + sum.count;
    while (entry != end && pg_key_is_port(entry->key)) {
        const pg_side side = pg_key_side(entry->key); /* each gets a loop of its own */
        entry = side == PG_SIDE_SRC   ? close_ports(interval, entry, end, PG_SIDE_SRC)
                : side == PG_SIDE_DST ? close_ports(interval, entry, end, PG_SIDE_DST)
                                      : close_ports(interval, entry, end, PG_SIDE_SERVICE);
    }
    for (; entry != end; entry++)
        take_other(interval, *entry);
    for (uint32_t transport = 0; transport < PG_TRANSPORTS; transport++)
        close_other(interval, PG_KEY_TRANSPORT_SUMS + transport);
    close_other(interval, PG_KEY_CALLS);
}

static void mark_incident(pg_key_state *state) {
    if (state->now.packets >= PG_NOTABLE_RATE)
        state->marks |= PG_MARK_INCIDENT;
}

void pg_interval_mark_incident(pg_interval *interval, pg_transport transport,
                               const uint16_t ports[PG_SIDES]) {
    mark_incident(&interval->keys[PG_KEY_TRANSPORT_SUMS + (uint32_t)transport]);
    for (pg_side side = 0; (uint32_t)transport < PG_PORT_TRANSPORTS && side < PG_SIDES; side++) {
        mark_incident(&interval->keys[pg_key_port(transport, side, ports[side])]);
        mark_incident(&interval->keys[pg_key_port(transport, PG_SIDE_SERVICE, ports[side])]);
    }
}

static inline void end_second(pg_key_state *state, float rate, uint32_t clock) {
    state->last = rate;
    state->level = state->level * keep + rate * (1 - keep);
    state->seen = clock;
    state->now = (pg_counter){0};
    state->busy_seconds = state->marks & PG_MARK_BUSY ? state->busy_seconds : 0;
    state->marks =
        (uint8_t)((state->marks & PG_MARK_SURGE ? PG_MARK_SURGED : 0) | (state->marks & PG_MARK_USUAL));
}

static void end_listed(pg_interval *interval, pg_key_list *keys) {
    for (; keys->count > 0; keys->count--) {
        pg_key_state *state = &interval->keys[keys->list[keys->count - 1]];
        end_second(state, pg_key_state_rate(state), interval->clock);
    }
}

void pg_interval_next(pg_interval *interval) {
    const uint32_t clock = interval->clock;
    pg_key_state *const states = interval->keys;
    for (const pg_quiet_sample *at = interval->quiet, *end = at + interval->quiet_count; at != end; at++) {
        prefetch(&states[at[PREFETCH_AHEAD].key]);
        end_second(&states[at->key], at->rate, clock);
    }
    end_listed(interval, &interval->notable);
    end_listed(interval, &interval->others);
    interval->quiet_count = 0;
    interval->fragments[1] = interval->fragments[0];
    interval->broadcasts[1] = interval->broadcasts[0];
    interval->packets = interval->dropped = interval->fragments[0] = interval->broadcasts[0] = 0;
    interval->clock++;
}
