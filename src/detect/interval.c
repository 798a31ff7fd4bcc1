/* On an ordinary link nearly every key of a second is a client's port with a packet or two, so the loops here
 * are bound by the cache and by branches that cannot be foretold. They go in key order, and without such
 * branches. */
#include "interval.h"

#include <string.h>

enum {
    LEAP = 1000,       /* seconds: longer than anything is remembered */
    LONGEST_PAUSE = 1, /* seconds that do not break a run */
    PREFETCH_AHEAD = 24
};

static const float keep = 1 - 1.0f / PG_LEVEL_SECONDS; /* of a level, each second */

pg_interval *pg_interval_create(bool dense) {
    pg_interval *second = pg_alloc(1, sizeof *second);
    if (dense)
        pg_use_huge_pages(second->tracks, sizeof second->tracks);
    for (uint32_t idle = 0; idle < PG_LEVEL_MEMORY; idle++)
        second->level_left[idle] = powf(keep, (float)idle);
    pg_interval_leap(second);
    return second;
}

void pg_interval_leap(pg_interval *second) {
    second->clock += LEAP;
    second->opened = second->clock;
}

static inline void prefetch(const pg_key_state *track) {
    __builtin_prefetch(&track->now, 1);
    __builtin_prefetch(&track->regular, 1);
}

static inline void add(pg_interval *second, uint32_t index, pg_counter counter) {
    pg_counter_add(&second->tracks[index].now, counter);
    second->touched[index / 64] |= (uint64_t)(counter.packets != 0) << index % 64;
    second->touched_words[index / 4096] |= UINT64_C(1) << index / 64 % 64;
}

void pg_interval_add(pg_interval *second, const pg_tick *tick) {
    const pg_delta delta = tick->delta;
    second->dropped += tick->dropped;
    for (uint32_t at = 0; at < delta.count; at++) {
        const uint32_t ahead = delta.entries[PG_MIN(at + PREFETCH_AHEAD, delta.count - 1)].key;
        prefetch(&second->tracks[PG_MIN(ahead, PG_LEARNED_KEYS - 1u)]);
        const pg_counter_update entry = delta.entries[at];
        const uint32_t learned = pg_key_index(entry.key, PG_BLOCK_LEARNED);
        if (PG_LIKELY(learned != PG_ABSENT)) {
            add(second, learned, entry.counter);
        } else if (entry.key <= PG_LAST_KEY_PROTO_CLASSES) {
            add(second, PG_KEY_TRANSPORT_SUMS + (uint32_t)pg_key_to_proto_class(entry.key).transport,
                entry.counter);
            second->packets += entry.counter.packets;
        } else if (entry.key <= PG_LAST_KEY_TCP_FLAGS) {
            const uint32_t flags = entry.key - PG_KEY_TCP_FLAGS;
            second->syns += (flags & (PG_TCP_SYN | PG_TCP_ACK)) == PG_TCP_SYN ? entry.counter.packets : 0;
            second->resets += flags & PG_TCP_RST ? entry.counter.packets : 0;
        }
    }
}

/* A key's state is brought up to date only when it has packets, so a second costs what it holds. */
static inline void catch_up(const pg_interval *second, uint32_t clock, pg_key_state *track) {
    const uint32_t idle = clock - track->seen - 1, unbroken = idle == 0;
    track->level *= second->level_left[PG_MIN(idle, (uint32_t)PG_LEVEL_MEMORY)];
    track->last *= (float)unbroken;
    track->streak[PG_SEVERITY_BUSY] &= (uint8_t)-unbroken;
    track->streak[PG_SEVERITY_FLOOD] &= (uint8_t)-unbroken;
    track->since += (clock - track->since) & -(uint32_t)(idle > LONGEST_PAUSE);
}

/* Lists a notable port, and adds it to the calls if it looks like one. */
static void note(pg_interval *second, uint32_t key, pg_counter now) {
    second->notable.list[second->notable.count++] = key;
    const uint64_t back = second->tracks[pg_key_mirror(key)].now.packets;
    const bool both_talk = back * 3 >= now.packets * 2 && now.packets * 3 >= back * 2;
    if (!both_talk || key < pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, PG_CALL_PORTS) ||
        key >= pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, PG_CLIENT_PORTS))
        return;
    if (!second->tracks[PG_KEY_CALLS].now.packets ||
        now.bytes > second->tracks[second->busiest_call].now.bytes)
        second->busiest_call = key;
    add(second, PG_KEY_CALLS, now);
}

/* Destination ports that had only small frames count as probed, each with its mean frame. */
static void note_probed(pg_interval *second, uint32_t first_key, pg_counter probed) {
    static const uint32_t range_ends[PG_PORT_RANGES] = {PG_SYSTEM_PORTS, PG_CLIENT_PORTS, PG_PORTS};
    for (pg_port_range range = 0; range < PG_PORT_RANGES; range++)
        if (pg_key_port_number(first_key) < range_ends[range])
            add(second, pg_key_scan_width(pg_key_transport(first_key), range), probed);
}

enum { GROUP_KEYS = 1024, GROUP_WORDS = GROUP_KEYS / 64 };

/* Takes the keys with packets among GROUP_KEYS from `first`. Returns how many. */
static uint32_t take_touched(pg_interval *second, uint32_t first, uint32_t keys[GROUP_KEYS]) {
    uint32_t count = 0;
    for (uint32_t word = first / 64; word < PG_MIN(first + GROUP_KEYS, (uint32_t)PG_TRACKED_KEYS) / 64;
         word++) {
        for (uint64_t bits = second->touched[word]; bits; bits &= bits - 1) {
            keys[count] = word * 64 + (uint32_t)__builtin_ctzll(bits);
            prefetch(&second->tracks[keys[count++]]);
        }
        second->touched[word] = 0;
    }
    return count;
}

/* A group's ports share their transport, their side and their ranges. */
static void close_ports(pg_interval *second, const uint32_t *keys, uint32_t count) {
    const bool destinations = pg_key_side(*keys) == PG_SIDE_DST;
    const uint32_t clock = second->clock;
    pg_quiet_sample *quiet = second->quiet + second->quiet_count;
    pg_counter probed = {0};
    for (const uint32_t *key = keys; key != keys + count; key++) {
        pg_key_state *track = &second->tracks[*key];
        const pg_counter now = track->now;
        catch_up(second, clock, track);
        const uint64_t small = destinations & (now.bytes <= now.packets * PG_PROBE_BYTES);
        probed.packets += small;
        if (PG_LIKELY(now.packets < PG_NOTABLE_RATE)) {
            const float rate = (float)(int32_t)now.packets;
            *quiet++ = (pg_quiet_sample){*key, rate, PG_MIN(rate, track->last)};
            probed.bytes +=
                destinations ? (uint32_t)((now.bytes + now.packets / 2) & -small) / (uint32_t)now.packets : 0;
        } else {
            note(second, *key, now);
            probed.bytes += small ? pg_counter_mean(now) : 0;
        }
    }
    second->quiet_count = (uint32_t)(quiet - second->quiet);
    if (destinations)
        note_probed(second, *keys, probed);
    else
        second->source_ports[pg_key_transport(*keys)] += count;
}

/* The detector's own keys come last, by when the ports have added to them. */
void pg_interval_close(pg_interval *second) {
    for (uint32_t first = 0; first < PG_TRACKED_KEYS; first += GROUP_KEYS) {
        uint32_t keys[GROUP_KEYS];
        const bool any = second->touched_words[first / 4096] >> first / 64 % 64 & ((1u << GROUP_WORDS) - 1);
        const uint32_t count = any ? take_touched(second, first, keys) : 0;
        if (count && pg_key_is_port(first))
            close_ports(second, keys, count);
        for (uint32_t at = 0; !pg_key_is_port(first) && at < count; at++) {
            catch_up(second, second->clock, &second->tracks[keys[at]]);
            second->others.list[second->others.count++] = keys[at];
        }
    }
    memset(second->touched_words, 0, sizeof second->touched_words);
}

static inline void end_second(pg_key_state *track, float rate, uint32_t clock) {
    track->last = rate;
    track->level = track->level * keep + rate * (1 - keep);
    track->seen = clock;
    track->now = (pg_counter){0};
    if (track->grade == PG_SEVERITY_NONE)
        track->streak[PG_SEVERITY_BUSY] = track->streak[PG_SEVERITY_FLOOD] = 0;
    track->grade = PG_SEVERITY_NONE;
}

static void end_listed(pg_interval *second, pg_key_list *keys) {
    for (; keys->count > 0; keys->count--) {
        pg_key_state *track = &second->tracks[keys->list[keys->count - 1]];
        end_second(track, pg_key_state_rate(track), second->clock);
    }
}

void pg_interval_next(pg_interval *second) {
    const uint32_t clock = second->clock;
    for (const pg_quiet_sample *at = second->quiet, *end = at + second->quiet_count; at != end; at++)
        end_second(&second->tracks[at->key], at->rate, clock);
    end_listed(second, &second->notable);
    end_listed(second, &second->others);
    second->quiet_count = 0;
    second->packets = second->dropped = second->syns = second->resets = 0;
    memset(second->source_ports, 0, sizeof second->source_ports);
    second->clock++;
}
