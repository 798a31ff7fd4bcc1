#include "prefilter.h"

#include <assert.h>
#include <stdlib.h>

#include "flow.h"
#include "parsers.h"
#include "portglow/packet/quic_keys.h"

enum { BITS = PG_PLAIN_MOST };

static_assert((int)PG_PLAIN_SEGMENT == PG_SHORTEST_OPENING &&
                  (int)PG_PLAIN_DATAGRAM == PG_SHORTEST_GOOGLE_QUIC,
              "a plain payload is one that can be judged");

static void mark_notable(const pg_name_prefilter *prefilter, uint32_t index) {
    prefilter->notable[index / BITS] |= UINT64_C(1) << index % BITS;
}

static void mark_opener(const pg_name_prefilter *prefilter, uint32_t index) {
    mark_notable(prefilter, index);
    prefilter->openers[index / BITS] |= UINT64_C(1) << index % BITS;
}

static inline bool may_be_quic(const uint8_t *payload) {
    return pg_quic_version_find(pg_load32(payload + 1, true)) || pg_google_quic_has_version(payload);
}

static __attribute__((noinline, cold)) bool may_open(const uint8_t *payload) {
    return pg_tls_starts_hello(payload) || pg_http_may_be_method(payload, PG_SHORTEST_OPENING);
}

/* For a client's segment with PG_SHORTEST_OPENING bytes or more. Returns the new end of the segments. */
static inline pg_client_segment *filter_segment(const pg_name_prefilter *prefilter, pg_client_segment *next,
                                                const uint8_t *payload, uint64_t flow_hash, uint32_t index) {
    if (!PG_LIKELY(!pg_tls_starts_hello(payload) && !pg_http_may_start_request(payload)) &&
        may_open(payload)) {
        mark_opener(prefilter, index);
        return next;
    }
    const bool is_data = pg_tls_starts_data(payload);
    next->flow_hash = flow_hash;
    next->index = index;
    return next + !is_data;
}

/* Returns the new end of the segments. Out of line, so that it costs the plain packet no registers. */
static __attribute__((noinline)) pg_client_segment *filter_any(const pg_name_prefilter *prefilter,
                                                               pg_client_segment *next, const pg_batch *batch,
                                                               uint32_t index, pg_tunnels tunnels) {
    const pg_descriptor descriptor = batch->descriptors[index];
    const uint8_t *const bytes = batch->bytes + descriptor.offset;
    const pg_decoded packet = pg_decode(bytes, descriptor, tunnels);
    const bool is_tcp = packet.transport == PG_TRANSPORT_TCP;
    if (!packet.has_ports || (!is_tcp && packet.transport != PG_TRANSPORT_UDP))
        return next;
    const uint32_t src = packet.port[PG_SIDE_SRC], dst = packet.port[PG_SIDE_DST];
    const uint32_t length = packet.payload_length;
    const bool names_addresses = is_tcp ? src == PG_PORT_DNS : pg_may_name_addresses(src, dst);
    if (names_addresses)
        mark_notable(prefilter, index);
    if (pg_is_low_client_syn(&packet)) {
        mark_opener(prefilter, index);
        prefilter->low_syns[index / BITS] |= UINT64_C(1) << index % BITS;
    }
    if (pg_is_from_server(src, dst) || (names_addresses && !is_tcp))
        return next;
    const bool is_syn = packet.detail != PG_ABSENT && packet.detail & PG_TCP_SYN;
    if (is_tcp ? names_addresses || is_syn || (length && length < PG_SHORTEST_OPENING)
               : length >= PG_SHORTEST_GOOGLE_QUIC && may_be_quic(bytes + packet.payload))
        mark_opener(prefilter, index);
    else if (is_tcp && length)
        next =
            filter_segment(prefilter, next, bytes + packet.payload, pg_flow_hash_of(bytes, &packet), index);
    return next;
}

static inline pg_client_segment *filter_plain_segment(const pg_name_prefilter *prefilter,
                                                      pg_client_segment *next, const uint8_t *packet,
                                                      uint32_t index) {
    uint64_t addresses;
    memcpy(&addresses, packet + PG_PLAIN_ADDRESSES, sizeof addresses);
    return filter_segment(prefilter, next,
                          packet + PG_PLAIN_PORTS + (size_t)(packet[PG_PLAIN_TCP_OFFSET] >> 4) * 4,
                          pg_flow_hash(addresses, pg_load32(packet + PG_PLAIN_PORTS, true)), index);
}

/* For up to BITS packets from `first`. Returns the new end of the segments. */
static inline __attribute__((always_inline)) pg_client_segment *
filter_kinds(const pg_name_prefilter *prefilter, pg_client_segment *next, const pg_batch *batch,
             uint32_t first, pg_plain_kinds kinds, pg_tunnels tunnels, bool any_tagged) {
    const uint8_t *const bytes = batch->bytes;
    const pg_descriptor *const descriptors = batch->descriptors + first;
    const uint64_t tagged = any_tagged ? kinds.tagged : 0;
    for (uint64_t left = kinds.segments | kinds.notable; left; left &= left - 1) {
        const uint32_t at = (uint32_t)__builtin_ctzll(left);
        if (PG_LIKELY(kinds.segments >> at & 1))
            next = filter_plain_segment(prefilter, next, pg_plain_bytes(bytes, descriptors, tagged, at),
                                        first + at);
        else
            next = filter_any(prefilter, next, batch, first + at, tunnels);
    }
    for (uint64_t left = kinds.datagrams; left; left &= left - 1) {
        const uint32_t at = (uint32_t)__builtin_ctzll(left);
        if (!PG_LIKELY(!may_be_quic(pg_plain_bytes(bytes, descriptors, tagged, at) + PG_PLAIN_UDP_END)))
            mark_opener(prefilter, first + at);
    }
    return next;
}

/* Returns the end of the segments. */
static pg_client_segment *filter_packets(const pg_name_prefilter *prefilter, const pg_batch *batch,
                                         pg_tunnels tunnels) {
    pg_client_segment *next = prefilter->segments;
    pg_plain_reader reader = {.batch = batch, .tunnels = tunnels, .for_names = true};
    for (uint32_t first = 0; first < batch->count; first += BITS) {
        const pg_plain_kinds kinds =
            batch->kinds ? batch->kinds[first / BITS] : pg_plain_kinds_of(&reader, first);
        next = kinds.tagged ? filter_kinds(prefilter, next, batch, first, kinds, tunnels, true)
                            : filter_kinds(prefilter, next, batch, first, kinds, tunnels, false);
    }
    return next;
}

void pg_name_prefilter_run(pg_name_prefilter *prefilter, const pg_batch *batch, pg_tunnels tunnels) {
    if (batch->count >= prefilter->room) {
        pg_name_prefilter_free(prefilter);
        prefilter->room = batch->count + batch->count / 8 + 1;
        prefilter->notable = pg_alloc(prefilter->room / BITS + 1, sizeof *prefilter->notable);
        prefilter->openers = pg_alloc(prefilter->room / BITS + 1, sizeof *prefilter->openers);
        prefilter->low_syns = pg_alloc(prefilter->room / BITS + 1, sizeof *prefilter->low_syns);
        prefilter->segments = pg_alloc(prefilter->room, sizeof *prefilter->segments);
    }
    memset(prefilter->notable, 0, (batch->count / BITS + 1) * sizeof *prefilter->notable);
    memset(prefilter->openers, 0, (batch->count / BITS + 1) * sizeof *prefilter->openers);
    memset(prefilter->low_syns, 0, (batch->count / BITS + 1) * sizeof *prefilter->low_syns);
    prefilter->segment_count = (uint32_t)(filter_packets(prefilter, batch, tunnels) - prefilter->segments);
}

const pg_client_segment *pg_name_prefilter_segment_from(const pg_name_prefilter *prefilter, uint32_t index) {
    uint32_t low = 0, high = prefilter->segment_count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (prefilter->segments[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return prefilter->segments + low;
}

void pg_name_prefilter_free(pg_name_prefilter *prefilter) {
    free(prefilter->notable);
    free(prefilter->openers);
    free(prefilter->low_syns);
    free(prefilter->segments);
}
