#include "cpu_conversations.h"

#include <assert.h>

#include "portglow/packet/decode.h"
#include "portglow/packet/plain_headers.h"

enum { RECORDS = 4096, BURST = PG_PLAIN_MOST, UNMERGED_FILLS = 15 };

void pg_cpu_conversations_init(pg_cpu_conversations *self, pg_tunnels tunnels, const pg_rules *rules,
                               pg_conversation_consumer consumer) {
    *self = (pg_cpu_conversations){.tunnels = tunnels,
                                   .rules = pg_rules_or_default(rules),
                                   .consumer = consumer,
                                   .seed = pg_conversation_seed()};
    pg_conversation_table_init(&self->table,
                               &(pg_conversation_table_desc){.capacity = RECORDS, .expected = RECORDS});
}

void pg_cpu_conversations_free(pg_cpu_conversations *self) {
    pg_conversation_table_free(&self->table);
}

void pg_cpu_conversations_drain(pg_cpu_conversations *self) {
    if (self->table.count == 0)
        return;
    self->consumer.consume(self->consumer.context, self->group,
                           (pg_conversations){self->table.list, self->table.count});
    pg_conversation_table_clear(&self->table);
    self->packets = 0;
}

/* Where few packets share a record, as in a flood, looking for one is wasted for a while. */
static void drain_full(pg_cpu_conversations *self) {
    if (self->unmerged_fills > 0)
        self->unmerged_fills--;
    else if (self->packets < RECORDS + RECORDS / 8)
        self->unmerged_fills = UNMERGED_FILLS;
    pg_cpu_conversations_drain(self);
}

typedef struct keyed_packet {
    pg_conversation_packet packet;
    uint32_t hash;
} keyed_packet;

static inline __attribute__((always_inline)) void set_key(const pg_cpu_conversations *self,
                                                          keyed_packet *keyed, const uint8_t *bytes,
                                                          pg_descriptor descriptor,
                                                          const pg_decoded *decoded) {
    const pg_conversation_packet packet = pg_conversation_packet_of(self->rules, bytes, descriptor, decoded);
    keyed->packet = packet;
    keyed->hash = (uint32_t)pg_conversation_hash(&packet.key, self->seed);
}

/* False for a packet with no addresses. */
static __attribute__((noinline)) bool key_any(const pg_cpu_conversations *self, keyed_packet *keyed,
                                              const uint8_t *bytes, const pg_descriptor *descriptor) {
    pg_walk walk = pg_walk_start(bytes, *descriptor, self->tunnels);
    if (PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && pg_decode_usual(&walk))) {
        set_key(self, keyed, bytes, *descriptor, &walk.packet);
        return true;
    }
    const pg_decoded packet = pg_decode_any(bytes, *descriptor, self->tunnels);
    if (packet.addresses != PG_ABSENT)
        set_key(self, keyed, bytes, *descriptor, &packet);
    return packet.addresses != PG_ABSENT;
}

/* The `chosen` are plain packets of a constant transport. */
static inline __attribute__((always_inline)) void key_plain(const pg_cpu_conversations *self,
                                                            keyed_packet *burst, const pg_batch *batch,
                                                            uint64_t chosen, uint64_t tagged,
                                                            pg_transport transport) {
    const pg_cpu_conversations fixed = {.rules = self->rules, .seed = self->seed}; /* for the registers */
    const pg_descriptor *const descriptors = batch->descriptors;
    const uint8_t *const base = batch->bytes;
    for (; chosen; chosen &= chosen - 1) {
        const uint32_t at = (uint32_t)__builtin_ctzll(chosen);
        const uint8_t *const bytes = pg_plain_bytes(base, descriptors, tagged, at);
        const pg_walk walk = {.bytes = bytes};
        const pg_decoded packet = {
            .network = PG_NETWORK_IPV4,
            .transport = transport,
            .protocol = transport == PG_TRANSPORT_TCP ? PG_IP_TCP : PG_IP_UDP,
            .has_ports = true,
            .port = {pg_walk_be16(&walk, PG_PLAIN_PORTS), pg_walk_be16(&walk, PG_PLAIN_PORTS + 2)},
            .detail = bytes[PG_PLAIN_TCP_FLAGS],
            .addresses = PG_PLAIN_ADDRESSES};
        set_key(&fixed, &burst[at], bytes, descriptors[at], &packet);
    }
}

/* Keys come first for a whole burst, so that a look-up's wrong guess at a branch throws no decoding away. */
static void add_burst(pg_cpu_conversations *self, const pg_batch *burst, pg_plain_kinds kinds) {
    keyed_packet keys[BURST];
    uint64_t keyed = UINT64_MAX >> (BURST - burst->count);
    key_plain(self, keys, burst, kinds.tcp, kinds.tagged, PG_TRANSPORT_TCP);
    key_plain(self, keys, burst, keyed & ~(kinds.tcp | kinds.others), kinds.tagged, PG_TRANSPORT_UDP);
    for (uint64_t left = kinds.others; left; left &= left - 1) {
        const uint32_t at = (uint32_t)__builtin_ctzll(left);
        if (!key_any(self, &keys[at], burst->bytes + burst->descriptors[at].offset, &burst->descriptors[at]))
            keyed ^= UINT64_C(1) << at;
    }
    pg_conversation_table *const table = &self->table;
    self->packets += (uint32_t)__builtin_popcountll(keyed);
    for (; keyed; keyed &= keyed - 1) {
        const uint32_t at = (uint32_t)__builtin_ctzll(keyed);
        const pg_conversation_packet *const packet = &keys[at].packet;
        pg_conversation *record = &table->list[table->count];
        if (self->unmerged_fills) {
            *record = pg_conversation_blank(&packet->key, keys[at].hash);
            table->count++;
        } else {
            record = pg_conversation_table_enter(table, &packet->key, keys[at].hash);
        }
        pg_conversation_count(record, packet, burst->descriptors[at].length, burst->times[at]);
    }
}

void pg_cpu_conversations_add(pg_cpu_conversations *self, const pg_batch *batch, uint64_t group) {
    if (group != self->group)
        pg_cpu_conversations_drain(self);
    self->group = group;
    assert(batch->times || batch->count == 0);
    pg_plain_reader reader = {.batch = batch, .tunnels = self->tunnels};
    for (uint32_t done = 0; done < batch->count; done += BURST) {
        if (self->table.count > RECORDS - BURST)
            drain_full(self);
        const pg_batch burst = pg_batch_part(batch, done, PG_MIN(batch->count - done, (uint32_t)BURST));
        add_burst(self, &burst, pg_plain_kinds_of(&reader, done));
    }
}
