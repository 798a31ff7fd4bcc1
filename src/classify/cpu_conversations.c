#include "cpu_conversations.h"

#include "portglow/packet/decode.h"

enum { RECORDS = 4096, BURST = 64, PREFETCH_AHEAD = 8, UNMERGED_FILLS = 15 };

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
    uint32_t hash, index;
} keyed_packet;

static __attribute__((noinline)) bool key_any(const pg_cpu_conversations *self, const uint8_t *bytes,
                                              const pg_descriptor *descriptor,
                                              pg_conversation_packet *keyed) {
    const pg_decoded packet = pg_decode_any(bytes, *descriptor, self->tunnels);
    if (packet.addresses == PG_ABSENT)
        return false;
    *keyed = pg_conversation_packet_of(self->rules, bytes, *descriptor, &packet);
    return true;
}

/* Keys come first for a whole burst, so that a look-up's wrong guess at a branch throws no decoding away. */
static void add_burst(pg_cpu_conversations *self, const pg_batch *batch, uint32_t first, uint32_t end) {
    const pg_descriptor *const descriptors = batch->descriptors;
    const uint8_t *const base = batch->bytes;
    const pg_tunnels tunnels = self->tunnels;
    const pg_rules *const rules = self->rules;
    const uint64_t seed = self->seed;
    const uint32_t ahead = PG_MIN(batch->count - end, (uint32_t)PREFETCH_AHEAD);
    keyed_packet burst[BURST], *next = burst;
    for (uint32_t index = first; index < end; index++) {
        __builtin_prefetch(base + descriptors[index + ahead].offset + 40);
        const pg_descriptor *const descriptor = &descriptors[index];
        pg_walk walk = pg_walk_start(base + descriptor->offset, *descriptor, tunnels);
        if (PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && pg_decode_usual(&walk)))
            next->packet = pg_conversation_packet_of(rules, walk.bytes, *descriptor, &walk.packet);
        else if (!key_any(self, base + descriptor->offset, descriptor, &next->packet))
            continue;
        next->hash = (uint32_t)pg_conversation_hash(&next->packet.key, seed);
        next++->index = index;
    }
    pg_conversation_table *const table = &self->table;
    self->packets += (uint32_t)(next - burst);
    for (const keyed_packet *keyed = burst; keyed != next; keyed++) {
        pg_conversation *record = &table->list[table->count];
        if (self->unmerged_fills) {
            *record = pg_conversation_blank(&keyed->packet.key, keyed->hash);
            table->count++;
        } else {
            record = pg_conversation_table_enter(table, &keyed->packet.key, keyed->hash);
        }
        pg_conversation_count(record, &keyed->packet, descriptors[keyed->index].length,
                              batch->times[keyed->index]);
    }
}

void pg_cpu_conversations_add(pg_cpu_conversations *self, const pg_batch *batch, uint64_t group) {
    if (group != self->group)
        pg_cpu_conversations_drain(self);
    self->group = group;
    for (uint32_t done = 0; done < batch->count; done += BURST) {
        if (self->table.count > RECORDS - BURST)
            drain_full(self);
        add_burst(self, batch, done, PG_MIN(done + BURST, batch->count));
    }
}
