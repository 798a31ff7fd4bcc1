/* On an ordinary link nearly every key of a second is a client's port with a packet or two, so the loops here
 * are bound by the cache and by branches that cannot be foretold. They go in key order, and without such
 * branches. */
#include "interval.h"

#include <assert.h>
#include <string.h>

enum {
    LEAP = 1000,       /* seconds: longer than anything is remembered */
    LONGEST_PAUSE = 1, /* seconds that do not break a run */
    PREFETCH_AHEAD = 32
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

static inline void add(pg_interval *interval, uint32_t index, pg_counter counter) {
    pg_counter_add(&interval->keys[index].now, counter);
    interval->touched[index / 64] |= (uint64_t)(counter.packets != 0) << index % 64;
    interval->touched_words[index / 4096] |= UINT64_C(1) << index / 64 % 64;
}

void pg_interval_add(pg_interval *interval, const pg_tick *tick) {
    const pg_delta delta = tick->delta;
    interval->dropped += tick->dropped;
    static_assert((int)PG_LEARNED_KEYS == (int)PG_KEY_PROTO_CLASSES, "no later key is learned");
    for (uint32_t at = 0; at < delta.count && delta.entries[at].key <= PG_KEY_FRAGMENTS; at++) {
        const uint32_t ahead = delta.entries[PG_MIN(at + PREFETCH_AHEAD, delta.count - 1)].key;
        __builtin_prefetch(&delta.entries[PG_MIN(at + 4 * PREFETCH_AHEAD, delta.count)], 0, 2);
        __builtin_prefetch(&interval->keys[PG_MIN(ahead, PG_LEARNED_KEYS - 1u)], 0, 2);
        const pg_counter_update entry = delta.entries[at];
        const uint32_t learned = pg_key_index(entry.key, PG_BLOCK_LEARNED);
        if (PG_LIKELY(learned != PG_ABSENT)) {
            add(interval, learned, entry.counter);
        } else if (entry.key <= PG_LAST_KEY_PROTO_CLASSES) {
            const pg_proto_class kind = pg_key_to_proto_class(entry.key);
            add(interval, PG_KEY_TRANSPORT_SUMS + (uint32_t)kind.transport, entry.counter);
            interval->packets += entry.counter.packets;
            interval->broadcasts[0] +=
                kind.dst_type == PG_DST_TYPE_BROADCAST && kind.network == PG_NETWORK_IPV4
                    ? entry.counter.packets
                    : 0;
        } else if (entry.key == PG_KEY_FRAGMENTS) {
            interval->fragments[0] += entry.counter.packets;
        }
    }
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
    add(interval, PG_KEY_CALLS, now);
}

enum { USUAL_BITS = 3 /* in a word, at most */ };

static_assert((int)PREFETCH_AHEAD <= PG_TAKEN_SLACK, "room to look ahead");

/* Moves a word's keys to `keys`, and returns their end. */
static inline uint32_t *take_word(pg_interval *interval, uint32_t word, uint32_t *keys) {
    uint64_t bits = interval->touched[word];
    interval->touched[word] = 0;
#pragma GCC unroll 4
    for (uint32_t turn = 0; turn < USUAL_BITS; turn++) {
        *keys = word * 64 + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
        keys += bits != 0;
        bits &= bits - 1;
    }
    for (; bits; bits &= bits - 1)
        *keys++ = word * 64 + (uint32_t)__builtin_ctzll(bits);
    return keys;
}

/* Lists the keys with packets, in order, and returns their end. */
static uint32_t *take_touched(pg_interval *interval) {
    uint32_t *keys = interval->taken;
    for (uint32_t at = 0; at < PG_COUNT(interval->touched_words); at++) {
        for (uint64_t words = interval->touched_words[at]; words; words &= words - 1)
            keys = take_word(interval, at * 64 + (uint32_t)__builtin_ctzll(words), keys);
        interval->touched_words[at] = 0;
    }
    return keys;
}

/* Closes the ports from `key` on that share its transport and side. Returns the next. */
static inline __attribute__((always_inline)) const uint32_t *
close_ports(pg_interval *interval, const uint32_t *key, const uint32_t *end, pg_side side) {
    const uint32_t clock = interval->clock, port = pg_key_port_number(*key), first = *key - port;
    const bool may_serve = side == PG_SIDE_SERVICE || (side == PG_SIDE_SRC && port < PG_CLIENT_PORTS);
    const uint32_t limit = first + (side == PG_SIDE_SRC && may_serve ? PG_CLIENT_PORTS : PG_PORTS);
    pg_key_state *const states = interval->keys;
    pg_service_state *const services = pg_interval_service(interval, first);
    pg_quiet_sample *quiet = interval->quiet + interval->quiet_count;
    for (; key != end && *key < limit; key++) {
        prefetch(&states[key[PREFETCH_AHEAD]]);
        pg_key_state *state = &states[*key];
        const pg_counter now = state->now;
        if (may_serve && clock - state->seen - 1 > LONGEST_PAUSE)
            services[pg_key_port_number(*key)].since = clock;
        catch_up(interval, clock, state);
        if (PG_LIKELY(now.packets < PG_NOTABLE_RATE)) {
            const float rate = (float)(int32_t)now.packets;
            *quiet++ = (pg_quiet_sample){*key, rate, PG_MIN(rate, state->last)};
        } else {
            interval->notable.list[interval->notable.count++] = *key;
            note_call(interval, *key, now);
        }
    }
    interval->quiet_count = (uint32_t)(quiet - interval->quiet);
    return key;
}

static void close_others(pg_interval *interval, const uint32_t *key, const uint32_t *end) {
    for (; key != end; key++) {
        catch_up(interval, interval->clock, &interval->keys[*key]);
        interval->others.list[interval->others.count++] = *key;
    }
}

void pg_interval_close(pg_interval *interval) {
    const uint32_t *key = interval->taken, *end = take_touched(interval);
    while (key != end && pg_key_is_port(*key)) {
        const pg_side side = pg_key_side(*key); /* each gets a loop of its own */
        key = side == PG_SIDE_SRC   ? close_ports(interval, key, end, PG_SIDE_SRC)
              : side == PG_SIDE_DST ? close_ports(interval, key, end, PG_SIDE_DST)
                                    : close_ports(interval, key, end, PG_SIDE_SERVICE);
    }
    close_others(interval, key, end);
    close_others(interval, interval->taken,
                 take_touched(interval)); /* the keys that the ports have added to */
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
