/* A batch takes two passes. The first reads the packets that can be recognised by themselves, and lists the
 * candidates: those that might go on from another. The second offers the candidates to the unfinished
 * openings. Where an earlier batch has yet to have its first pass, they are also copied, and whichever thread
 * closes the gap offers them again. */
#include <stdlib.h>

#include "batch_order.h"
#include "openings.h"
#include "parsers.h"
#include "portglow/packet/decode.h"

enum { PORT_DNS = 53, PORT_DHCP_SERVER = 67, PORT_MDNS = 5353, PREFETCH_AHEAD = 8 };

typedef struct candidate {
    uint64_t flow_hash;
    uint32_t index, sequence;
} candidate;

typedef struct worker {
    pg_names_worker shared;
    pg_names *names;
    const pg_batch *batch;
    pg_error *error;
    bool failed;
    candidate *candidates;
    uint32_t count, room;
} worker;

struct pg_names {
    pg_tunnels tunnels;
    pg_name_store store;
    pg_openings openings;
    pg_batch_order *order;
    worker *workers[PG_MOST_WORKERS];
    _Atomic uint64_t skipped;
};

pg_names *pg_names_create(pg_tunnels tunnels) {
    pg_names *names = pg_alloc(1, sizeof *names);
    names->tunnels = tunnels;
    pg_name_store_init(&names->store);
    pg_openings_init(&names->openings, &names->store);
    names->order = pg_batch_order_create();
    return names;
}

void pg_names_destroy(pg_names *names) {
    if (!names)
        return;
    for (worker **each = names->workers; each < names->workers + PG_MOST_WORKERS; each++)
        if (*each) {
            pg_quic_cipher_destroy((*each)->shared.cipher);
            free((*each)->candidates);
            free(*each);
        }
    pg_batch_order_destroy(names->order);
    pg_openings_free(&names->openings);
    pg_name_store_free(&names->store);
    free(names);
}

PG_SHARED uint32_t be32_at(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return be32toh(word);
}

PG_SHARED uint64_t flow_hash_of(const uint8_t *bytes, const pg_decoded *packet) {
    uint64_t words[4], hash = (uint64_t)packet->transport << 32 | packet->port[0] << 16 | packet->port[1];
    if (packet->network == PG_NETWORK_IPV4) {
        memcpy(words, bytes + packet->addresses, sizeof words[0]);
    } else {
        memcpy(words, bytes + packet->addresses, sizeof words);
        words[0] = words[0] * 3 + words[1] * UINT64_C(0xbf58476d1ce4e5b9) + words[2] * 5 +
                   words[3] * UINT64_C(0x94d049bb133111eb);
    }
    hash = hash * UINT64_C(0x9e3779b97f4a7c15) ^ words[0];
    return pg_random(&hash);
}

/* Of the payload's first byte, which follows the number that a SYN takes. */
PG_SHARED uint32_t sequence_of(const uint8_t *bytes, const pg_decoded *packet) {
    return be32_at(bytes + packet->tcp_header + 4) + (packet->detail & PG_TCP_SYN ? 1 : 0);
}

/* Decodes the packet again, so that the usual one's fields need not leave the registers. */
static pg_flow_payload payload_of(const worker *self, uint32_t index) {
    const pg_batch *const batch = self->batch;
    const pg_descriptor descriptor = batch->descriptors[index];
    const uint8_t *const bytes = batch->bytes + descriptor.offset;
    const pg_decoded packet = pg_decode(bytes, descriptor, self->names->tunnels);
    pg_flow_payload payload = {.flow.kind = (uint16_t)packet.transport,
                               .flow_hash = flow_hash_of(bytes, &packet),
                               .packet = batch->first_packet + index,
                               .stamp = batch->stamps[index],
                               .bytes = bytes + packet.payload,
                               .length = packet.payload_length,
                               .sequence =
                                   packet.transport == PG_TRANSPORT_TCP ? sequence_of(bytes, &packet) : 0,
                               .clipped = descriptor.captured < descriptor.length &&
                                          packet.payload + packet.payload_length == descriptor.captured};
    for (pg_side side = 0; side < PG_SIDES; side++) {
        pg_address_read(&payload.flow.address[side], bytes, &packet, side);
        payload.flow.port[side] = (uint16_t)packet.port[side];
    }
    return payload;
}

typedef struct naming_packet {
    worker *worker;
    pg_flow_payload payload;
} naming_packet;

static bool add_address(void *context, const pg_address *address, const pg_name *name) {
    const naming_packet *const from = context;
    const pg_flow_payload *const payload = &from->payload;
    if (!pg_names_worker_spend(&from->worker->shared, PG_WORK_ADDRESS, payload->stamp))
        return false;
    pg_name_store_add_address(&from->worker->names->store, address, &payload->flow.address[PG_SIDE_DST],
                              payload->packet, name);
    return true;
}

static __attribute__((noinline)) void
read_addresses(worker *self, uint32_t index, void (*parse)(const uint8_t *, uint32_t, pg_address_listener)) {
    if (!pg_names_worker_spend(&self->shared, PG_WORK_ADDRESS, self->batch->stamps[index]))
        return;
    naming_packet from = {self, payload_of(self, index)};
    parse(from.payload.bytes, from.payload.length, (pg_address_listener){&from, add_address});
}

static bool has_cipher(worker *self) {
    if (!self->shared.cipher && !self->failed)
        self->failed = !(self->shared.cipher = pg_quic_cipher_create(self->error));
    return !self->failed;
}

static __attribute__((noinline)) void read_quic(worker *self, uint32_t index) {
    const pg_flow_payload payload = payload_of(self, index);
    if (has_cipher(self) && !pg_openings_start_quic(&self->names->openings, &self->shared, &payload))
        self->candidates[self->count++] = (candidate){payload.flow_hash, index, 0};
}

static __attribute__((noinline)) void read_google_quic(worker *self, uint32_t index) {
    const pg_flow_payload payload = payload_of(self, index);
    pg_name name;
    if (pg_names_worker_spend(&self->shared, PG_WORK_OPENING, payload.stamp) &&
        pg_google_quic_parse(payload.bytes, payload.length, &name))
        pg_name_store_add_conversation(&self->names->store, &payload.flow, payload.packet, &name);
}

static __attribute__((noinline)) void read_tcp_opening(worker *self, uint32_t index) {
    const pg_flow_payload payload = payload_of(self, index);
    pg_openings_start_tcp(&self->names->openings, &self->shared, &payload);
}

/* A SYN over the budget is not counted as a loss: it matters only to a hello that comes out of order. */
static __attribute__((noinline)) void watch_from_syn(worker *self, uint32_t index, uint64_t flow_hash,
                                                     uint32_t sequence) {
    if (pg_budget_spend(&self->shared.budget, PG_WORK_SYN, self->batch->stamps[index]))
        pg_watch_add(&self->names->openings.connected, flow_hash, sequence);
}

/* Most bytes go this way, and their payloads are not even fetched. */
PG_SHARED bool is_from_server(const pg_decoded *packet) {
    return packet->port[PG_SIDE_SRC] < PG_SYSTEM_PORTS && packet->port[PG_SIDE_DST] >= PG_SYSTEM_PORTS;
}

PG_SHARED void scan_udp(worker *self, uint32_t index, const uint8_t *bytes, const pg_decoded *packet) {
    const uint8_t *const payload = bytes + packet->payload;
    const uint32_t source = packet->port[PG_SIDE_SRC];
    if (source == PORT_DNS)
        read_addresses(self, index, pg_dns_parse);
    else if (source == PORT_MDNS)
        read_addresses(self, index, pg_mdns_parse);
    else if (source == PORT_DHCP_SERVER || packet->port[PG_SIDE_DST] == PORT_DHCP_SERVER)
        read_addresses(self, index, pg_dhcp_parse);
    else if (packet->payload_length < PG_SHORTEST_GOOGLE_QUIC || is_from_server(packet))
        return;
    else if (pg_quic_version_find(be32_at(payload + 1)))
        read_quic(self, index);
    else if (pg_google_quic_has_version(payload))
        read_google_quic(self, index);
}

PG_SHARED void scan_tcp(worker *self, uint32_t index, const uint8_t *bytes, const pg_decoded *packet) {
    enum { TLS_APPLICATION_DATA = 0x170303 };
    const uint8_t *const payload = bytes + packet->payload;
    if (packet->port[PG_SIDE_SRC] == PORT_DNS && packet->payload_length)
        read_addresses(self, index, pg_dns_parse_tcp);
    if (is_from_server(packet) || packet->detail == PG_ABSENT)
        return;
    if ((packet->detail & (PG_TCP_SYN | PG_TCP_ACK)) == PG_TCP_SYN)
        watch_from_syn(self, index, flow_hash_of(bytes, packet), sequence_of(bytes, packet));
    if (packet->payload_length == 0)
        return;
    if (packet->payload_length >= PG_SHORTEST_OPENING) {
        if (be32_at(payload) >> 8 == TLS_APPLICATION_DATA)
            return;
        if (pg_tls_starts_hello(payload) || pg_http_may_start_request(payload))
            read_tcp_opening(self, index);
    }
    self->candidates[self->count++] =
        (candidate){flow_hash_of(bytes, packet), index, sequence_of(bytes, packet)};
}

PG_SHARED void scan_packet(worker *self, uint32_t index, const uint8_t *bytes, const pg_decoded *packet) {
    if (packet->transport == PG_TRANSPORT_TCP && packet->has_ports)
        scan_tcp(self, index, bytes, packet);
    else if (packet->transport == PG_TRANSPORT_UDP && packet->payload_length)
        scan_udp(self, index, bytes, packet);
}

static __attribute__((noinline)) void scan_any(worker *self, uint32_t index, const uint8_t *bytes) {
    const pg_decoded packet = pg_decode_any(bytes, self->batch->descriptors[index], self->names->tunnels);
    scan_packet(self, index, bytes, &packet);
}

static void scan(worker *self) {
    const pg_batch batch = *self->batch;
    const pg_tunnels tunnels = self->names->tunnels;
    if (batch.count > self->room)
        self->candidates = pg_realloc(self->candidates, self->room = batch.count, sizeof *self->candidates);
    for (uint32_t index = 0; index < batch.count; index++) {
        const uint8_t *const ahead =
            batch.bytes + batch.descriptors[PG_MIN(index + PREFETCH_AHEAD, batch.count - 1)].offset;
        __builtin_prefetch(ahead + 12);
        __builtin_prefetch(ahead + 71);
        const pg_descriptor descriptor = batch.descriptors[index];
        const uint8_t *const bytes = batch.bytes + descriptor.offset;
        pg_walk walk = pg_walk_start(bytes, descriptor, tunnels);
        if (PG_LIKELY(descriptor.link == PG_LINK_ETHERNET && pg_decode_usual(&walk)))
            scan_packet(self, index, bytes, &walk.packet);
        else
            scan_any(self, index, bytes);
    }
}

static void offer(worker *self, const pg_flow_payload *payload) {
    if (payload->flow.kind == PG_TRANSPORT_TCP || has_cipher(self))
        pg_openings_continue(&self->names->openings, &self->shared, payload);
}

static void offer_candidates(worker *self) {
    for (const candidate *each = self->candidates; each < self->candidates + self->count; each++)
        if (pg_openings_watches(&self->names->openings, each->flow_hash)) {
            const pg_flow_payload payload = payload_of(self, each->index);
            offer(self, &payload);
        }
}

/* Drops the segments that lie too far past their flow's first in this batch to be part of an opening that
 * began before it, which are nearly all of an upload. */
static void drop_bulk_candidates(worker *self) {
    enum { FLOWS = 256 };
    candidate firsts[FLOWS] = {0};
    uint32_t kept = 0;
    for (uint32_t at = 0; at < self->count; at++) {
        const candidate each = self->candidates[at];
        candidate *const first = &firsts[each.flow_hash % FLOWS];
        if (first->flow_hash != each.flow_hash)
            *first = each;
        if ((int32_t)(each.sequence - first->sequence) < PG_LONGEST_OPENING)
            self->candidates[kept++] = each;
    }
    self->count = kept;
}

/* What is held is a row of payloads, each followed by its bytes. */
static size_t held_size(uint32_t length) {
    return sizeof(pg_flow_payload) + (length + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

static void hold_candidates(worker *self) {
    drop_bulk_candidates(self);
    if (self->count == 0)
        return;
    size_t room = 0, used = 0;
    for (uint32_t at = 0; at < self->count; at++)
        room += held_size(
            PG_MIN(self->batch->descriptors[self->candidates[at].index].captured, PG_LONGEST_OPENING));
    pg_held *const held = pg_realloc(NULL, 1, sizeof *held + room);
    uint8_t *const bytes = (uint8_t *)held->bytes;
    for (uint32_t at = 0; at < self->count; at++) {
        pg_flow_payload payload = payload_of(self, self->candidates[at].index);
        payload.length = PG_MIN(payload.length, PG_LONGEST_OPENING);
        memcpy(bytes + used, &payload, sizeof payload);
        memcpy(bytes + used + sizeof payload, payload.bytes, payload.length);
        used += held_size(payload.length);
    }
    *held = (pg_held){.first_packet = self->batch->first_packet, .size = used};
    pg_batch_order_hold(self->names->order, held);
}

static void offer_held(worker *self, const pg_held *held) {
    const uint8_t *const bytes = (const uint8_t *)held->bytes;
    pg_flow_payload payload;
    for (size_t at = 0; at < held->size; at += held_size(payload.length)) {
        memcpy(&payload, bytes + at, sizeof payload);
        payload.bytes = bytes + at + sizeof payload;
        if (pg_openings_watches(&self->names->openings, payload.flow_hash))
            offer(self, &payload);
    }
}

static bool consume(void *context, uint32_t number, const pg_batch *batch, pg_error *error) {
    pg_names *const names = context;
    if (!names->workers[number])
        names->workers[number] = pg_alloc(1, sizeof(worker));
    worker *const self = names->workers[number];
    self->names = names;
    self->batch = batch;
    self->error = error;
    self->failed = false;
    self->shared.skipped = self->shared.left_unfinished = self->count = 0;
    if (!batch->headers_only)
        scan(self);

    const pg_turn turn = pg_batch_order_scanned(names->order, batch->first_packet, batch->count);
    if (turn == PG_TURN_LATE)
        self->shared.skipped += self->shared.left_unfinished;
    offer_candidates(self);
    if (turn == PG_TURN_EARLY)
        hold_candidates(self);
    for (pg_held *held; (held = pg_batch_order_release(names->order)); free(held))
        offer_held(self, held);
    if (self->shared.skipped)
        names->skipped += self->shared.skipped;
    return !self->failed;
}

pg_batch_consumer pg_names_consumer(pg_names *names) {
    return (pg_batch_consumer){.context = names, .consume = consume};
}

pg_name pg_names_conversation(pg_names *names, pg_transport transport, const pg_address *client,
                              uint16_t client_port, const pg_address *server, uint16_t server_port) {
    const pg_name_key flow = {
        .address = {*client, *server}, .port = {client_port, server_port}, .kind = (uint16_t)transport};
    return pg_name_store_conversation(&names->store, &flow);
}

pg_name pg_names_machine(pg_names *names, const pg_address *address) {
    return pg_name_store_machine(&names->store, address);
}

pg_names_losses pg_names_lost(pg_names *names) {
    return (pg_names_losses){names->skipped, pg_name_store_forgotten(&names->store) +
                                                 pg_openings_forgotten(&names->openings)};
}
