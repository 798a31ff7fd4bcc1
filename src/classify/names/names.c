/* A batch takes three steps. The preview filters it, and announces the flows in which it may begin an
 * opening. The scan reads the packets that can be recognised by themselves. Then the candidates, which might
 * go on from another packet, are offered to the unfinished openings. Where an earlier batch has yet to be
 * scanned, those of announced flows are also copied, and whichever thread closes the gap offers them again.
 */
#include <stdlib.h>

#include "batch_order.h"
#include "flow.h"
#include "low_clients.h"
#include "openings.h"
#include "parsers.h"
#include "prefilter.h"

enum { MOST_ANNOUNCED = 2048 /* packets of one batch, beyond which it is a flood */ };

typedef struct candidate {
    uint64_t flow_hash;
    uint32_t index;
} candidate;

typedef struct candidates {
    candidate *list;
    uint32_t count, room;
} candidates;

typedef struct worker {
    pg_names_worker shared;
    pg_names *names;
    const pg_batch *batch;
    pg_error *error;
    bool failed;
    candidates notable, waiting; /* the candidates that the scan found, and those that are to be held */
    candidates unannounced;      /* those of low clients, whose openings no preview sees */

    const pg_descriptor *previewed; /* the start of the batch that `batch` is part of, or NULL */
    pg_name_prefilter prefilter;
    candidates announced;
    uint32_t withdrawn;
    bool is_flood;
} worker;

struct pg_names {
    pg_tunnels tunnels;
    pg_name_store store;
    pg_openings openings;
    pg_low_clients low_clients;
    pg_batch_order *order;
    worker *workers[PG_MOST_WORKERS];
    pg_name_keeper keepers[PG_KEEPER_ROLES];
    pthread_mutex_t keeping; /* held while they look names up */
    _Atomic uint64_t skipped;
    _Atomic(pg_names *) ahead; /* or NULL */
};

pg_names *pg_names_create(pg_tunnels tunnels) {
    pg_names *names = pg_alloc(1, sizeof *names);
    names->tunnels = tunnels;
    pthread_mutex_init(&names->keeping, NULL);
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
            pg_name_prefilter_free(&(*each)->prefilter);
            free((*each)->notable.list);
            free((*each)->waiting.list);
            free((*each)->unannounced.list);
            free((*each)->announced.list);
            free(*each);
        }
    pg_batch_order_destroy(names->order);
    pg_openings_free(&names->openings);
    pg_name_store_free(&names->store);
    pthread_mutex_destroy(&names->keeping);
    free(names);
}

static void add_candidate(candidates *to, uint64_t flow_hash, uint32_t index) {
    if (to->count == to->room)
        to->list = pg_realloc(to->list, to->room = 2 * to->room + 16, sizeof *to->list);
    to->list[to->count++] = (candidate){flow_hash, index};
}

/* Of the payload's first byte, which follows the number that a SYN takes. */
static uint32_t sequence_of(const uint8_t *bytes, const pg_decoded *packet) {
    return pg_load32(bytes + packet->tcp_header + 4, true) + (packet->detail & PG_TCP_SYN ? 1 : 0);
}

static pg_flow_payload payload_of(const worker *self, uint32_t index) {
    const pg_batch *const batch = self->batch;
    const pg_descriptor descriptor = batch->descriptors[index];
    const uint8_t *const bytes = batch->bytes + descriptor.offset;
    const pg_decoded packet = pg_decode(bytes, descriptor, self->names->tunnels);
    pg_flow_payload payload = {.flow.kind = (uint16_t)packet.transport,
                               .flow_hash = pg_flow_hash_of(bytes, &packet),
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
    uint32_t index;
    const uint8_t *bytes;
    const pg_decoded *packet;
} naming_packet;

static bool add_address(void *context, const pg_address *address, const pg_name *name) {
    const naming_packet *const from = context;
    const pg_batch *const batch = from->worker->batch;
    if (!pg_names_worker_spend(&from->worker->shared, PG_WORK_ADDRESS, batch->stamps[from->index]))
        return false;
    pg_address client = {0};
    pg_address_read(&client, from->bytes, from->packet, PG_SIDE_DST);
    pg_name_store_add_address(&from->worker->names->store, address, &client,
                              batch->first_packet + from->index, name);
    return true;
}

static void read_addresses(naming_packet from,
                           void (*parse)(const uint8_t *, uint32_t, pg_address_listener)) {
    if (pg_names_worker_spend(&from.worker->shared, PG_WORK_ADDRESS, from.worker->batch->stamps[from.index]))
        parse(from.bytes + from.packet->payload, from.packet->payload_length,
              (pg_address_listener){&from, add_address});
}

static bool has_cipher(worker *self) {
    if (!self->shared.cipher && !self->failed)
        self->failed = !(self->shared.cipher = pg_quic_cipher_create(self->error));
    return !self->failed;
}

static void read_quic(worker *self, uint32_t index) {
    const pg_flow_payload payload = payload_of(self, index);
    if (has_cipher(self) && !pg_openings_start_quic(&self->names->openings, &self->shared, &payload))
        add_candidate(&self->notable, payload.flow_hash, index);
}

static void read_google_quic(worker *self, uint32_t index) {
    const pg_flow_payload payload = payload_of(self, index);
    pg_name name;
    if (pg_names_worker_spend(&self->shared, PG_WORK_OPENING, payload.stamp) &&
        pg_google_quic_parse(payload.bytes, payload.length, &name))
        pg_name_store_add_conversation(&self->names->store, &payload.flow, payload.packet, &name);
}

static void read_tcp_opening(worker *self, uint32_t index) {
    const pg_flow_payload payload = payload_of(self, index);
    pg_openings_start_tcp(&self->names->openings, &self->shared, &payload);
}

/* A SYN over the budget is not counted as a loss: it matters only to a hello that comes out of order. */
static void watch_from_syn(worker *self, uint32_t index, uint64_t flow_hash, uint32_t sequence) {
    if (pg_budget_spend(&self->shared.budget, PG_WORK_SYN, self->batch->stamps[index]))
        pg_watch_add(&self->names->openings.connected, flow_hash, sequence);
}

static bool is_from_server(const pg_decoded *packet) {
    return pg_is_from_server(packet->port[PG_SIDE_SRC], packet->port[PG_SIDE_DST]);
}

static void scan_udp(worker *self, uint32_t index, const uint8_t *bytes, const pg_decoded *packet) {
    const uint8_t *const payload = bytes + packet->payload;
    const uint32_t source = packet->port[PG_SIDE_SRC];
    if (source == PG_PORT_DNS)
        read_addresses((naming_packet){self, index, bytes, packet}, pg_dns_parse);
    else if (source == PG_PORT_MDNS)
        read_addresses((naming_packet){self, index, bytes, packet}, pg_mdns_parse);
    else if (source == PG_PORT_DHCP_SERVER || packet->port[PG_SIDE_DST] == PG_PORT_DHCP_SERVER)
        read_addresses((naming_packet){self, index, bytes, packet}, pg_dhcp_parse);
    else if (packet->payload_length < PG_SHORTEST_GOOGLE_QUIC || is_from_server(packet))
        return;
    else if (pg_quic_version_find(pg_load32(payload + 1, true)))
        read_quic(self, index);
    else if (pg_google_quic_has_version(payload))
        read_google_quic(self, index);
}

static void scan_client_segment(worker *self, uint32_t index, const uint8_t *bytes, const pg_decoded *packet,
                                candidates *found) {
    const uint8_t *const payload = bytes + packet->payload;
    if (packet->detail == PG_ABSENT)
        return;
    if ((packet->detail & (PG_TCP_SYN | PG_TCP_ACK)) == PG_TCP_SYN)
        watch_from_syn(self, index, pg_flow_hash_of(bytes, packet), sequence_of(bytes, packet));
    if (packet->payload_length == 0)
        return;
    if (packet->payload_length >= PG_SHORTEST_OPENING) {
        if (pg_tls_starts_data(payload))
            return;
        if (pg_tls_starts_hello(payload) || pg_http_may_start_request(payload))
            read_tcp_opening(self, index);
    }
    add_candidate(found, pg_flow_hash_of(bytes, packet), index);
}

static void scan_tcp(worker *self, uint32_t index, const uint8_t *bytes, const pg_decoded *packet) {
    if (packet->port[PG_SIDE_SRC] == PG_PORT_DNS && packet->payload_length)
        read_addresses((naming_packet){self, index, bytes, packet}, pg_dns_parse_tcp);
    if (!is_from_server(packet))
        scan_client_segment(self, index, bytes, packet, &self->notable);
}

/* This decodes every packet, but only in the minutes after a low client's SYN. */
static void scan_low_clients(worker *self) {
    const pg_batch *const batch = self->batch;
    const pg_low_clients *const clients = &self->names->low_clients;
    if (!batch->count ||
        !pg_low_clients_any(clients, PG_MIN(batch->stamps[0], batch->stamps[batch->count - 1])))
        return;
    for (uint32_t index = 0; index < batch->count; index++) {
        const uint8_t *const bytes = batch->bytes + batch->descriptors[index].offset;
        const pg_decoded packet = pg_decode(bytes, batch->descriptors[index], self->names->tunnels);
        if (packet.transport == PG_TRANSPORT_TCP && packet.has_ports && is_from_server(&packet) &&
            pg_low_clients_has(clients, pg_flow_hash_of(bytes, &packet), batch->stamps[index]))
            scan_client_segment(self, index, bytes, &packet, &self->unannounced);
    }
}

/* Every thread that comes here waits for the keepers. Otherwise the others could rewrite the table before one
 * had looked its names up. */
static void keep_heavy_names(pg_names *names) {
    if (PG_LIKELY(!pg_name_store_warning(&names->store)))
        return;
    pthread_mutex_lock(&names->keeping);
    for (pg_lru_table *table; (table = pg_name_store_warning(&names->store)); pg_lru_clear_warning(table))
        for (const pg_name_keeper *each = names->keepers; each < names->keepers + PG_KEEPER_ROLES; each++)
            if (each->look_up)
                each->look_up(each->context, names);
    pthread_mutex_unlock(&names->keeping);
}

/* The batch starts at `first` of the one that was filtered. */
static void scan(worker *self, uint32_t first) {
    const pg_batch *const batch = self->batch;
    const uint32_t end = first + batch->count;
    for (uint32_t at = first; (at = pg_name_prefilter_next(self->prefilter.notable, at, end)) < end; at++) {
        const uint32_t index = at - first;
        const uint8_t *const bytes = batch->bytes + batch->descriptors[index].offset;
        const pg_decoded packet = pg_decode(bytes, batch->descriptors[index], self->names->tunnels);
        if (packet.transport == PG_TRANSPORT_TCP && packet.has_ports)
            scan_tcp(self, index, bytes, &packet);
        else if (packet.transport == PG_TRANSPORT_UDP && packet.payload_length)
            scan_udp(self, index, bytes, &packet);
        keep_heavy_names(self->names); /* DNS answers can write sixteen times their own size */
    }
}

static void filter(worker *self, const pg_batch *batch) {
    pg_name_prefilter_run(&self->prefilter, batch, self->names->tunnels);
    for (uint32_t index = 0;
         (index = pg_name_prefilter_next(self->prefilter.low_syns, index, batch->count)) < batch->count;
         index++) {
        const uint8_t *const bytes = batch->bytes + batch->descriptors[index].offset;
        const pg_decoded packet = pg_decode(bytes, batch->descriptors[index], self->names->tunnels);
        pg_low_clients_add(&self->names->low_clients, pg_flow_hash_of(bytes, &packet), batch->stamps[index]);
    }
}

static void announce(worker *self, const pg_batch *batch) {
    pg_wanted_flows *const wanted = &self->names->openings.wanted;
    candidates *const own = &self->announced;
    own->count = self->withdrawn = 0;
    for (uint32_t index = 0;
         own->count <= MOST_ANNOUNCED &&
         (index = pg_name_prefilter_next(self->prefilter.openers, index, batch->count)) < batch->count;
         index++) {
        const uint8_t *const bytes = batch->bytes + batch->descriptors[index].offset;
        const pg_decoded packet = pg_decode(bytes, batch->descriptors[index], self->names->tunnels);
        if (!packet.has_ports)
            continue;
        const uint64_t flow_hash = pg_flow_hash_of(bytes, &packet);
        add_candidate(own, flow_hash, index);
        pg_openings_prefetch(&self->names->openings, flow_hash);
    }
    self->is_flood = own->count > MOST_ANNOUNCED;
    if (self->is_flood) {
        own->list[0].index = batch->count - 1;
        own->count = 1;
        wanted->floods++;
    } else {
        for (uint32_t at = 0; at < own->count; at++)
            pg_wanted_flows_add(wanted, own->list[at].flow_hash, PG_ANNOUNCED);
    }
}

static void withdraw_before(worker *self, uint32_t end) {
    pg_wanted_flows *const wanted = &self->names->openings.wanted;
    const candidate *const list = self->announced.list;
    for (; self->withdrawn < self->announced.count && list[self->withdrawn].index < end; self->withdrawn++)
        if (self->is_flood)
            wanted->floods--;
        else
            pg_wanted_flows_remove(wanted, list[self->withdrawn].flow_hash, PG_ANNOUNCED);
}

static void offer(worker *self, const pg_flow_payload *payload) {
    if (payload->length && (payload->flow.kind == PG_TRANSPORT_TCP || has_cipher(self)))
        pg_openings_continue(&self->names->openings, &self->shared, payload);
}

typedef enum waiting { NONE_WAIT, ANNOUNCED_WAIT, ALL_WAIT } waiting;

/* An announcement is looked for before a watch, since it is withdrawn only once the watch is there. */
static void offer_candidate(worker *self, uint64_t flow_hash, uint32_t index, waiting which) {
    const bool waits =
        which == ALL_WAIT || (which == ANNOUNCED_WAIT &&
                              pg_wanted_flows_get(&self->names->openings.wanted, flow_hash) >= PG_ANNOUNCED);
    if (pg_openings_watches(&self->names->openings, flow_hash)) {
        const pg_flow_payload payload = payload_of(self, index);
        offer(self, &payload);
    }
    if (waits)
        add_candidate(&self->waiting, flow_hash, index);
}

/* Passes over the segments that nothing wants, which are nearly all. */
static __attribute__((noinline)) const pg_client_segment *
next_wanted(const pg_openings *openings, const pg_client_segment *each, const pg_client_segment *last) {
    for (; each < last; each++) {
        const uint32_t wanted = pg_wanted_flows_get(&openings->wanted, each->flow_hash);
        if (wanted && (wanted >= PG_ANNOUNCED || pg_openings_may_watch(openings, each->flow_hash)))
            break;
    }
    return each;
}

static void offer_candidates(worker *self, uint32_t first, bool is_early) {
    const waiting which = !is_early                                                 ? NONE_WAIT
                          : self->previewed && !self->names->openings.wanted.floods ? ANNOUNCED_WAIT
                                                                                    : ALL_WAIT;
    for (uint32_t at = 0; at < self->notable.count; at++)
        offer_candidate(self, self->notable.list[at].flow_hash, self->notable.list[at].index, which);
    for (uint32_t at = 0; at < self->unannounced.count; at++)
        offer_candidate(self, self->unannounced.list[at].flow_hash, self->unannounced.list[at].index,
                        is_early ? ALL_WAIT : NONE_WAIT);
    const pg_client_segment *const last =
        pg_name_prefilter_segment_from(&self->prefilter, first + self->batch->count);
    for (const pg_client_segment *each = pg_name_prefilter_segment_from(&self->prefilter, first);
         (each = which == ALL_WAIT ? each : next_wanted(&self->names->openings, each, last)) < last; each++)
        offer_candidate(self, each->flow_hash, each->index - first, which);
}

/* Drops the segments that lie too far past their flow's first in this batch to be part of an opening that
 * began before it, which are nearly all of an upload. */
static void drop_bulk_candidates(worker *self) {
    enum { FLOWS = 256 };
    struct {
        uint64_t flow_hash;
        uint32_t sequence;
    } firsts[FLOWS] = {0};
    uint32_t kept = 0;
    for (uint32_t at = 0; at < self->waiting.count; at++) {
        const candidate each = self->waiting.list[at];
        const uint32_t sequence = payload_of(self, each.index).sequence, slot = each.flow_hash % FLOWS;
        if (firsts[slot].flow_hash != each.flow_hash) {
            firsts[slot].flow_hash = each.flow_hash;
            firsts[slot].sequence = sequence;
        }
        if ((int32_t)(sequence - firsts[slot].sequence) < PG_LONGEST_OPENING)
            self->waiting.list[kept++] = each;
    }
    self->waiting.count = kept;
}

/* What is held is a row of payloads, each followed by its bytes. */
static size_t held_size(uint32_t length) {
    return sizeof(pg_flow_payload) + (length + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

static void hold_candidates(worker *self) {
    drop_bulk_candidates(self);
    size_t room = 0, used = 0;
    for (uint32_t at = 0; at < self->waiting.count; at++)
        room += held_size(
            PG_MIN(self->batch->descriptors[self->waiting.list[at].index].captured, PG_LONGEST_OPENING));
    pg_held *const held = pg_realloc(NULL, 1, sizeof *held + room);
    uint8_t *const bytes = (uint8_t *)held->bytes;
    for (uint32_t at = 0; at < self->waiting.count; at++) {
        pg_flow_payload payload = payload_of(self, self->waiting.list[at].index);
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

static worker *worker_of(pg_names *names, uint32_t number) {
    if (!names->workers[number]) {
        names->workers[number] = pg_alloc(1, sizeof(worker));
        names->workers[number]->names = names;
    }
    return names->workers[number];
}

static void preview(void *context, uint32_t number, const pg_batch *batch) {
    worker *const self = worker_of(context, number);
    withdraw_before(self, UINT32_MAX);
    self->previewed = batch->descriptors;
    if (!batch->headers_only) {
        filter(self, batch);
        announce(self, batch);
    }
}

static bool consume(void *context, uint32_t number, const pg_batch *batch, pg_error *error) {
    pg_names *const names = context;
    worker *const self = worker_of(names, number);
    self->batch = batch;
    self->error = error;
    self->failed = false;
    self->shared.skipped = self->shared.left_unfinished = self->notable.count = self->waiting.count = 0;
    self->unannounced.count = 0;
    const uint32_t first = self->previewed ? (uint32_t)(batch->descriptors - self->previewed) : 0;
    if (!batch->headers_only) {
        if (!self->previewed)
            filter(self, batch);
        scan(self, first);
        scan_low_clients(self);
        withdraw_before(self, first + batch->count);
    }

    const pg_turn turn = pg_batch_order_scanned(names->order, batch->first_packet, batch->count);
    if (turn == PG_TURN_LATE)
        self->shared.skipped += self->shared.left_unfinished;
    if (!batch->headers_only)
        offer_candidates(self, first, turn == PG_TURN_EARLY);
    if (self->waiting.count)
        hold_candidates(self);
    for (pg_held *held; (held = pg_batch_order_release(names->order)); free(held))
        offer_held(self, held);
    if (self->shared.skipped)
        names->skipped += self->shared.skipped;
    keep_heavy_names(names);
    return !self->failed;
}

void pg_names_set_keeper(pg_names *names, pg_keeper_role role, pg_name_keeper keeper) {
    names->keepers[role] = keeper;
}

pg_batch_consumer pg_names_consumer(pg_names *names) {
    return (pg_batch_consumer){.context = names, .consume = consume, .preview = preview};
}

void pg_names_add_ahead(pg_names *names, pg_names *ahead) {
    names->ahead = ahead;
}

pg_name pg_names_conversation(pg_names *names, pg_transport transport, const pg_address *client,
                              uint16_t client_port, const pg_address *server, uint16_t server_port) {
    const pg_name_key flow = {
        .address = {*client, *server}, .port = {client_port, server_port}, .kind = (uint16_t)transport};
    const pg_name own = pg_name_store_conversation(&names->store, &flow);
    pg_names *const ahead = names->ahead;
    if (!ahead)
        return own;
    const pg_name other = pg_name_store_conversation(&ahead->store, &flow);
    return other.source && (!own.source || other.source <= own.source) ? other : own;
}

pg_name pg_names_machine(pg_names *names, const pg_address *address) {
    const pg_name own = pg_name_store_machine(&names->store, address);
    pg_names *const ahead = names->ahead;
    if (!ahead)
        return own;
    const pg_name other = pg_name_store_machine(&ahead->store, address);
    return other.source >= own.source ? other : own;
}

pg_names_losses pg_names_lost(pg_names *names) {
    return (pg_names_losses){names->skipped, pg_name_store_forgotten(&names->store) +
                                                 pg_openings_forgotten(&names->openings)};
}
