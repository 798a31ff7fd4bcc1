/* The CPU back end. Each thread has one of these to itself, so nothing here is atomic. */
#include <stdlib.h>

#include "backends.h"
#include "cpu_conversations.h"
#include "packed_table.h"
#include "portglow/base/timing.h"
#include "portglow/classify/conversation_totals.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/plain_headers.h"

enum { BURST = 64 /* a bit each in a word */, PREFETCH_AHEAD = 8 };

/* What the keys that go by port are made of. */
typedef struct port_fields {
    uint32_t length;
    uint16_t port[PG_PORT_SIDES], detail;
    uint8_t flags; /* the descriptor's */
} port_fields;

typedef struct cpu_backend {
    pg_classifier base;
    pg_tunnels tunnels;
    const pg_rules *rules;
    pg_packed_table table;
    pg_cpu_conversations conversations; /* zeroed where the groups' are not wanted */
    pg_conversation_totals *totals;     /* or NULL */
    uint32_t worker;
    bool series_only;
} cpu_backend;

static inline void add(cpu_backend *self, uint64_t *packed, size_t key, uint32_t length) {
    pg_packed_table_add(&self->table, packed, key, PG_PACKED_PACKET + length);
}

static __attribute__((noinline)) void add_any(cpu_backend *self, const uint8_t *bytes,
                                              const pg_descriptor *descriptor) {
    pg_decoded packet = pg_decode_any(bytes, *descriptor, self->tunnels);
    pg_rules_apply(self->rules, bytes, *descriptor, &packet);
#define ADD(key) add(self, self->table.packed, key, descriptor->length)
    PG_FOR_EACH_KEY(&packet, descriptor->length, ADD);
#undef ADD
}

/* A port's counter is seldom in the cache. It is fetched at once and added to a little later. */
static inline uint64_t *defer(uint64_t *packed, uint64_t *later, size_t key, uint32_t length) {
    __builtin_prefetch(&packed[key], 1);
    *later = (uint64_t)length << 32 | key;
    return later + 1;
}

#define ADD(key) add(self, packed, key, length)
#define DEFER(key) later = defer(packed, later, key, length)
#define SKIP(key) (void)(key)

/* pg_decode, with its two paths kept apart so that the usual packet's fields never leave the registers. */
static __attribute__((noinline)) void count_mixed(cpu_backend *self, const uint8_t *bytes,
                                                  const pg_descriptor *descriptors, uint64_t chosen,
                                                  uint32_t ahead) {
    const pg_tunnels tunnels = self->tunnels;
    const pg_rules *const rules = self->rules;
    uint64_t *const packed = self->table.packed;
    uint64_t ports[BURST * (PG_PORT_SIDES + 1)], *later = ports;
    for (; chosen; chosen &= chosen - 1) {
        const pg_descriptor *const descriptor = &descriptors[(uint32_t)__builtin_ctzll(chosen)];
        __builtin_prefetch(bytes + descriptor[ahead].offset + 40);
        const uint32_t length = descriptor->length;
        pg_walk walk = pg_walk_start(bytes + descriptor->offset, *descriptor, tunnels);
        if (PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && pg_decode_usual(&walk))) {
            pg_rules_apply(rules, walk.bytes, *descriptor, &walk.packet);
            PG_FOR_EACH_KEY_AND_PORT(&walk.packet, length, ADD, DEFER);
        } else {
            add_any(self, walk.bytes, descriptor);
        }
    }
#pragma GCC unroll 4
    for (const uint64_t *port = ports; port != later; port++)
        add(self, packed, (uint32_t)*port, (uint32_t)(*port >> 32));
}

/* Here it must also be unicast, whole and not a fragment. Asked in the decoder's own terms, so that the
 * compiler can drop what the answers settle. */
static inline __attribute__((always_inline)) bool is_plain(const pg_walk *walk, pg_transport transport,
                                                           uint32_t tag) {
    enum { GROUP_ADDRESS = 1, MORE_FRAGMENTS = 0x2000, FRAGMENT_OFFSET = 0x1fff };
    const uint32_t shortest = transport == PG_TRANSPORT_TCP ? PG_PLAIN_TCP_END : PG_PLAIN_UDP_END;
    if (!PG_LIKELY(walk->end >= tag + shortest))
        return false;
    const uint32_t length = pg_walk_be16(walk, tag + PG_PLAIN_LENGTH);
    return PG_LIKELY(!tag || pg_walk_be16(walk, PG_PLAIN_TYPE) == PG_TYPE_VLAN) &&
           PG_LIKELY(pg_walk_be16(walk, tag + PG_PLAIN_TYPE) == PG_TYPE_IPV4) &&
           PG_LIKELY(pg_walk_u8(walk, tag + PG_PLAIN_PROTOCOL) ==
                     (transport == PG_TRANSPORT_TCP ? PG_IP_TCP : PG_IP_UDP)) &&
           PG_LIKELY(pg_walk_u8(walk, tag + PG_PLAIN_IP) == PG_IPV4_NO_OPTIONS) &&
           PG_LIKELY(!(pg_walk_u8(walk, 0) & GROUP_ADDRESS)) &&
           PG_LIKELY(!(pg_walk_be16(walk, tag + PG_PLAIN_FRAGMENT) & (MORE_FRAGMENTS | FRAGMENT_OFFSET))) &&
           PG_LIKELY(length >= shortest - PG_PLAIN_IP) &&
           PG_LIKELY(tag + PG_PLAIN_IP + length <= walk->declared);
}

static inline pg_decoded packet_of(const port_fields *fields, pg_transport transport) {
    return (pg_decoded){
        .transport = transport,
        .has_ports = true,
        .port = {fields->port[PG_SIDE_SRC], fields->port[PG_SIDE_DST], fields->port[PG_SIDE_SERVICE]},
        .detail = fields->detail};
}

/* Each loop fetches what the next one needs. */
static inline __attribute__((always_inline)) void
count_ports(cpu_backend *self, port_fields *first, const port_fields *end, pg_transport transport) {
    const pg_rules *const rules = self->rules;
    uint64_t *const packed = self->table.packed;
#pragma GCC unroll 2
    for (port_fields *fields = first; fields != end; fields++) {
        const pg_decoded packet = packet_of(fields, transport);
        const size_t service = pg_service_of(rules, (pg_descriptor){.flags = fields->flags}, &packet);
        __builtin_prefetch(&packed[pg_key_port(transport, PG_SIDE_SERVICE, 0) + service], 1);
        fields->port[PG_SIDE_SERVICE] = (uint16_t)service;
    }
    for (const port_fields *fields = first; fields != end; fields++) {
        const pg_decoded packet = packet_of(fields, transport);
        const uint32_t length = fields->length;
        PG_FOR_EACH_KEY_AND_PORT(&packet, length, SKIP, ADD);
    }
}

/* Counts those of the `chosen` that are plain packets of a constant transport and tag, and returns the
 * others. Their ports' ranks and counters are fetched at once, and used by count_ports. */
static inline __attribute__((always_inline)) uint64_t count_plain(cpu_backend *self, const uint8_t *bytes,
                                                                  const pg_descriptor *descriptors,
                                                                  uint64_t chosen, pg_transport transport,
                                                                  uint32_t tag, bool length_by_direction) {
    const pg_rules *const rules = self->rules;
    uint64_t *const packed = self->table.packed, others = 0;
    port_fields ports[BURST], *later = ports;
    for (; chosen; chosen &= chosen - 1) {
        const pg_descriptor *const descriptor = &descriptors[(uint32_t)__builtin_ctzll(chosen)];
        const uint32_t length = descriptor->length;
        pg_walk walk = pg_walk_start(bytes + descriptor->offset, *descriptor, PG_TUNNELS_OUTER);
        if (!PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && is_plain(&walk, transport, tag) &&
                       pg_decode_usual(&walk))) {
            others |= chosen & -chosen;
            continue;
        }
        pg_decoded *const packet = &walk.packet;
#pragma GCC unroll 2
        for (uint32_t side = 0; side < PG_SIDES; side++) {
            const size_t port = packet->port[side];
            __builtin_prefetch(&rules->port_ranks[transport][port]);
            __builtin_prefetch(&packed[pg_key_port(transport, (pg_side)side, 0) + port], 1);
            later->port[side] = (uint16_t)port;
        }
        later->length = length;
        later->detail = (uint16_t)packet->detail;
        later->flags = descriptor->flags;
        later++;
        pg_rules_apply(rules, walk.bytes, *descriptor, packet);
        packet->places[PG_SIDE_SRC] = 0; /* as these two are, but now the compiler knows */
        packet->length_by_direction = length_by_direction;
        PG_FOR_EACH_KEY_AND_PORT(packet, length, ADD, SKIP);
    }
    count_ports(self, ports, later, transport);
    return others;
}

#undef SKIP
#undef DEFER
#undef ADD

static __attribute__((noinline)) uint64_t count_tcp(cpu_backend *self, const uint8_t *bytes,
                                                    const pg_descriptor *descriptors, uint64_t chosen,
                                                    bool tagged) {
    return tagged ? count_plain(self, bytes, descriptors, chosen, PG_TRANSPORT_TCP, PG_PLAIN_TAG, false)
                  : count_plain(self, bytes, descriptors, chosen, PG_TRANSPORT_TCP, 0, false);
}

static __attribute__((noinline)) uint64_t count_udp(cpu_backend *self, const uint8_t *bytes,
                                                    const pg_descriptor *descriptors, uint64_t chosen,
                                                    bool tagged) {
    return tagged ? count_plain(self, bytes, descriptors, chosen, PG_TRANSPORT_UDP, PG_PLAIN_TAG, false)
                  : count_plain(self, bytes, descriptors, chosen, PG_TRANSPORT_UDP, 0, false);
}

/* Both of those, for rules that count lengths by direction. A report's loops are spared the question. */
static __attribute__((noinline)) uint64_t count_by_direction(cpu_backend *self, const uint8_t *bytes,
                                                             const pg_descriptor *descriptors, uint64_t tcp,
                                                             uint64_t udp, bool tagged) {
    if (tagged)
        return count_plain(self, bytes, descriptors, tcp, PG_TRANSPORT_TCP, PG_PLAIN_TAG, true) |
               count_plain(self, bytes, descriptors, udp, PG_TRANSPORT_UDP, PG_PLAIN_TAG, true);
    return count_plain(self, bytes, descriptors, tcp, PG_TRANSPORT_TCP, 0, true) |
           count_plain(self, bytes, descriptors, udp, PG_TRANSPORT_UDP, 0, true);
}

/* The tag's length in a frame of IPv4, or PG_ABSENT for any other packet. */
static uint32_t tag_before_ipv4(const uint8_t *bytes, const pg_descriptor *descriptor) {
    if (descriptor->link != PG_LINK_ETHERNET || descriptor->captured < PG_PLAIN_IP + PG_PLAIN_TAG)
        return PG_ABSENT;
    const pg_walk walk = {.bytes = bytes + descriptor->offset};
    const uint32_t tag = pg_walk_be16(&walk, PG_PLAIN_TYPE) == PG_TYPE_VLAN ? PG_PLAIN_TAG : 0;
    return pg_walk_be16(&walk, tag + PG_PLAIN_TYPE) == PG_TYPE_IPV4 ? tag : PG_ABSENT;
}

/* Whether TCP or UDP comes next cannot be foretold, and counts add up in any order. So the packets are first
 * sorted, without a branch, by the byte where a plain one has its protocol. The burst's two ends tell whether
 * that is likely to pay, and whether to expect tags. */
static void count_burst(cpu_backend *self, const uint8_t *bytes, const pg_descriptor *descriptors,
                        uint32_t count, uint32_t ahead) {
    uint64_t left = UINT64_MAX >> (BURST - count);
    const uint32_t first_tag = tag_before_ipv4(bytes, descriptors);
    const uint32_t tag = first_tag != PG_ABSENT ? first_tag : tag_before_ipv4(bytes, descriptors + count - 1);
    if (tag != PG_ABSENT && !self->tunnels && !self->rules->cells.counted) {
        const size_t protocol = tag + PG_PLAIN_PROTOCOL;
        uint64_t tcp = 0;
#pragma GCC unroll 4
        for (const pg_descriptor *descriptor = descriptors + count; descriptor != descriptors;) {
            descriptor--;
            __builtin_prefetch(bytes + descriptor[ahead].offset + 40);
            tcp *= 2;
            if (PG_LIKELY(descriptor->captured > protocol))
                tcp += bytes[descriptor->offset + protocol] == PG_IP_TCP;
        }
        left = self->rules->length_by_direction
                   ? count_by_direction(self, bytes, descriptors, tcp, left & ~tcp, tag)
                   : count_tcp(self, bytes, descriptors, tcp, tag) |
                         count_udp(self, bytes, descriptors, left & ~tcp, tag);
        ahead = 0;
    }
    count_mixed(self, bytes, descriptors, left, PG_MIN(ahead, PREFETCH_AHEAD));
}

static void count(cpu_backend *self, const pg_batch *batch) {
    const int64_t started = pg_now();
    for (uint32_t done = 0; done < batch->count; done += BURST) {
        const uint32_t left = batch->count - done, size = PG_MIN(left, BURST);
        count_burst(self, batch->bytes, batch->descriptors + done, size, PG_MIN(left - size, BURST));
    }
    if (self->totals)
        pg_conversation_totals_add(self->totals, self->worker, batch);
    else if (self->conversations.rules)
        pg_cpu_conversations_add(&self->conversations, batch, self->table.group);
    pg_timing_add(PG_STAGE_CLASSIFY, pg_now() - started);
}

static void drain(cpu_backend *self) {
    pg_cpu_conversations_drain(&self->conversations);
    pg_packed_table_drain(&self->table);
}

static bool add_batch(pg_classifier *classifier, const pg_batch *batch, uint64_t group, pg_error *error) {
    (void)error;
    cpu_backend *self = (cpu_backend *)classifier;
    if (group != self->table.group && self->series_only)
        pg_packed_table_drain_series(&self->table);
    else if (group != self->table.group)
        drain(self);
    self->table.group = group;
    for (uint32_t done = 0; done < batch->count;) {
        const uint32_t fitting =
            pg_packed_admit(&self->table.held, batch->descriptors + done, batch->count - done);
        const pg_batch part = pg_batch_part(batch, done, fitting);
        count(self, &part);
        done += fitting;
        if (done < batch->count)
            drain(self);
    }
    return true;
}

static bool flush(pg_classifier *classifier, pg_error *error) {
    (void)error;
    drain((cpu_backend *)classifier);
    return true;
}

static void destroy(pg_classifier *classifier) {
    cpu_backend *self = (cpu_backend *)classifier;
    pg_cpu_conversations_free(&self->conversations);
    pg_packed_table_free(&self->table);
    free(self);
}

pg_classifier *pg_cpu_backend_create(const pg_backend_config *backend, uint32_t worker,
                                     pg_delta_consumer consumer) {
    static const pg_backend_ops ops = {add_batch, flush, destroy, NULL};
    cpu_backend *self = pg_alloc(1, sizeof *self);
    self->base.ops = &ops;
    self->tunnels = backend->tunnels;
    self->rules = pg_rules_or_default(backend->rules);
    pg_packed_table_init(&self->table, consumer, true);
    self->totals = backend->conversations;
    self->worker = worker;
    self->series_only = backend->series_only;
    const pg_conversation_consumer conversations = pg_backend_conversation_consumer(backend, consumer);
    if (conversations.consume && !self->totals)
        pg_cpu_conversations_init(&self->conversations, self->tunnels, self->rules, conversations);
    return &self->base;
}
