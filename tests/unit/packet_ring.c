/* Header blocks, and the ring that keeps them, against the packets that went in. */
#include "support/check.h"

#include "portglow/packet/header_block.h"
#include "portglow/query/packet_ring.h"
#include "support/host_traffic.h"

enum { PACKETS = 40000, WORKERS = 3, BURST = 37 };

static host_packet packets[PACKETS];
static pg_batch everything;

static int set_up(void **state) {
    (void)state;
    uint64_t seed = 9;
    for (uint32_t index = 0; index < PACKETS; index++)
        packets[index] = host_packet_random(&seed, index * PG_MILLISECOND);
    everything = host_traffic_batch(packets, PACKETS);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    host_traffic_free(&everything);
    return 0;
}

/* The stored bytes are followed by the opposite of the true ones, so reading past them changes the result. */
static pg_decoded check_stored_bytes(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    const uint32_t stored = pg_header_bytes(packet, descriptor, tunnels);
    assert_in_range(stored, pg_headers_end(packet, descriptor, tunnels), descriptor.captured);
    uint8_t *copy = pg_copy(packet, descriptor.captured);
    for (uint32_t offset = stored; offset < descriptor.captured; offset++)
        copy[offset] ^= 0xff;
    const pg_decoded want = pg_decode(packet, descriptor, tunnels),
                     got = pg_decode(copy, descriptor, tunnels);
    assert_true(want.reach <= stored && got.network == want.network && got.transport == want.transport &&
                got.reason == want.reason && got.signatures == want.signatures && got.detail == want.detail &&
                got.port[0] == want.port[0] && got.port[1] == want.port[1]);
    assert_int_equal(pg_headers_end(copy, descriptor, tunnels), pg_headers_end(packet, descriptor, tunnels));
    free(copy);
    return want;
}

static void the_decoder_finds_every_byte_that_it_reads(void **state) {
    (void)state;
    enum { UDP_PORT_AT = 36, HEADERS = 64 };
    static const uint16_t ports[] = {PG_PORT_NAT_T, PG_PORT_VXLAN, PG_PORT_GENEVE, PG_PORT_GTP_U};
    uint64_t seed = 3;
    uint32_t signatures = 0, faults = 0;
    for (uint32_t index = 0; index < PACKETS; index++) {
        const pg_descriptor descriptor = everything.descriptors[index];
        uint8_t *packet = pg_copy(everything.bytes + descriptor.offset, descriptor.captured);
        packet[UDP_PORT_AT] = (uint8_t)(ports[index / 2 % PG_COUNT(ports)] >> 8);
        packet[UDP_PORT_AT + 1] = (uint8_t)ports[index / 2 % PG_COUNT(ports)];
        for (uint32_t changes = 0; changes < 3; changes++) {
            const pg_decoded decoded =
                check_stored_bytes(packet, descriptor, index % 2 ? PG_TUNNELS_INNER : PG_TUNNELS_OUTER);
            signatures += decoded.signatures && descriptor.captured > HEADERS;
            faults += decoded.reason != PG_REASON_NONE;
            packet[pg_random(&seed) % PG_MIN(descriptor.captured, HEADERS)] = (uint8_t)pg_random(&seed);
        }
        free(packet);
    }
    assert_true(signatures > 100 && faults > 100);
}

/* Stands in for a live rx queue. */
typedef struct producer {
    pg_packet_ring *ring;
    uint32_t worker;
    bool whole;
    pg_header_block *block;
    pthread_t thread;
} producer;

/* Appends packets [first, end), or as many as fit one block, and returns them with their times. */
static pg_batch produce(producer *self, uint32_t first, uint32_t end) {
    uint32_t index = first;
    for (; index < end; index++) {
        const pg_descriptor descriptor = everything.descriptors[index];
        const uint8_t *packet = everything.bytes + descriptor.offset;
        const uint32_t bytes =
            self->whole ? descriptor.captured : pg_header_bytes(packet, descriptor, PG_TUNNELS_OUTER);
        if (!self->block || self->block->whole != self->whole || !pg_header_block_fits(self->block, bytes)) {
            if (index > first)
                break;
            pg_header_block_release(self->block);
            self->block = pg_header_block_create(self->whole, bytes);
        }
        pg_header_block_append(self->block, packet, bytes, descriptor, everything.stamps[index]);
    }
    pg_batch batch =
        pg_header_block_batch(self->block, self->block->count - (index - first), self->block->count);
    batch.times = everything.times + first;
    return batch;
}

static void keep(const producer *self, const pg_batch *batch) {
    const pg_batch_consumer consumer = pg_packet_ring_consumer(self->ring);
    consumer.consume(consumer.context, self->worker, batch, &(pg_error){0});
}

static void produce_and_keep(producer *self, uint32_t first, uint32_t end) {
    for (pg_batch batch; first < end; first += batch.count) {
        batch = produce(self, first, PG_MIN(end, first + BURST));
        keep(self, &batch);
    }
}

typedef struct reading {
    bool payloads;
    uint32_t count;
    const uint8_t *bytes; /* of the last batch */
    uint8_t seen[PACKETS];
} reading;

static bool check_packets(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    reading *read = context;
    for (uint32_t at = 0; at < batch->count; at++) {
        const int64_t index = batch->times[at] / PG_MILLISECOND;
        const pg_descriptor got = batch->descriptors[at], sent = everything.descriptors[index];
        const bool cut = !read->payloads && packets[index].transport != PG_TRANSPORT_NONE;
        assert_int_equal(got.captured, sent.captured - (cut ? packets[index].payload : 0));
        assert_true(got.length == sent.length && batch->stamps[at] == everything.stamps[index]);
        assert_memory_equal(batch->bytes + got.offset, everything.bytes + sent.offset, got.captured);
        assert_int_equal(read->seen[index]++, 0);
    }
    read->count += batch->count;
    read->bytes = batch->bytes;
    return true;
}

static void read_range(pg_packet_range *range, reading *read) {
    assert_true(pg_packet_range_scan(range, (pg_batch_consumer){read, check_packets, NULL}, NULL));
    pg_packet_range_destroy(range);
}

static void finish(producer *self) {
    pg_header_block_release(self->block);
    pg_packet_ring_destroy(self->ring);
}

static void a_block_is_kept_uncopied_unless_its_payloads_are_unwanted(void **state) {
    (void)state;
    static const struct {
        bool whole, keep_payloads, same_block;
    } rows[] = {{false, false, true}, {true, true, true}, {true, false, false}};
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        const pg_packet_ring_desc desc = {.keep_payloads = rows[row].keep_payloads};
        producer source = {.ring = pg_packet_ring_create(&desc), .whole = rows[row].whole};
        produce_and_keep(&source, 0, PACKETS);
        reading read = {.payloads = desc.keep_payloads};
        read_range(pg_packet_ring_range(source.ring, 0, PG_FOREVER, NULL), &read);
        assert_int_equal(read.count, PACKETS);
        assert_int_equal(read.bytes == source.block->bytes, rows[row].same_block);
        finish(&source);
    }
}

static void packets_left_out_of_a_batch_are_not_kept(void **state) {
    (void)state;
    producer source = {.ring = pg_packet_ring_create(&(pg_packet_ring_desc){0})};
    pg_packet_ring_cursor cursor = {0};
    reading read = {0};
    for (uint32_t first = 0; first < 100; first += 10) {
        const pg_batch batch = produce(&source, first, first + 10), part = pg_batch_part(&batch, 0, 7);
        keep(&source, &part);
        read_range(pg_packet_ring_range(source.ring, 0, (first + 5) * PG_MILLISECOND, &cursor), &read);
    }
    for (uint32_t index = 0; index < 100; index++)
        assert_int_equal(read.seen[index], index % 10 < 7 && index < 95);
    finish(&source);
}

static void a_range_outlasts_the_recycling_of_blocks(void **state) {
    (void)state;
    enum { EARLY = 3000, RING_BYTES = 1 << 20, LEAST_PACKET = 32 + 42 };
    producer source = {.ring = pg_packet_ring_create(&(pg_packet_ring_desc){.bytes = RING_BYTES})};
    produce_and_keep(&source, 0, EARLY);
    pg_packet_range *early = pg_packet_ring_range(source.ring, 0, PG_FOREVER, NULL);
    produce_and_keep(&source, EARLY, PACKETS);
    pg_packet_range *late = pg_packet_ring_range(source.ring, 0, PG_FOREVER, NULL);
    const int64_t kept = PACKETS - (pg_packet_range_start(late) + PG_MILLISECOND - 1) / PG_MILLISECOND;
    assert_in_range(kept, RING_BYTES / 200, RING_BYTES / LEAST_PACKET);
    finish(&source);
    reading read = {0};
    read_range(early, &read);
    assert_int_equal(read.count, EARLY);
    read_range(late, &read);
    assert_int_equal(read.count, EARLY + kept);
}

/* As when a search starts and ends, over and over. */
static void *produce_share(void *context) {
    enum { TURN = 100 };
    producer *self = context;
    for (uint32_t first = self->worker * TURN; first < PACKETS; first += WORKERS * TURN) {
        self->whole = first / 4000 % 2;
        produce_and_keep(self, first, first + TURN);
    }
    pg_header_block_release(self->block);
    return NULL;
}

static void a_cursor_reads_each_packet_once_while_workers_fill_their_blocks(void **state) {
    (void)state;
    pg_packet_ring *ring = pg_packet_ring_create(&(pg_packet_ring_desc){0});
    producer sources[WORKERS];
    for (uint32_t worker = 0; worker < WORKERS; worker++) {
        sources[worker] = (producer){.ring = ring, .worker = worker};
        sources[worker].thread = pg_thread_start(produce_share, &sources[worker]);
    }
    pg_packet_ring_cursor cursor = {0};
    reading read = {0};
    for (uint32_t ended = 0; ended < WORKERS;) {
        ended += pthread_tryjoin_np(sources[ended].thread, NULL) == 0;
        read_range(pg_packet_ring_range(ring, 0, PG_FOREVER, &cursor), &read);
    }
    assert_int_equal(read.count, PACKETS);
    pg_packet_ring_destroy(ring);
}

static bool check_giant(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    pg_batch *sent = context;
    assert_int_equal(batch->descriptors->captured, sent->descriptors->captured);
    assert_memory_equal(batch->bytes + batch->descriptors->offset, sent->bytes, sent->descriptors->captured);
    sent->count -= batch->count;
    return true;
}

static void a_packet_larger_than_a_block_is_kept_whole(void **state) {
    (void)state;
    enum { GIANT = 1 << 20 };
    uint8_t *bytes = pg_alloc(GIANT, 1);
    bytes[GIANT - 1] = 1;
    const int64_t time = 0;
    pg_batch batch = {.bytes = bytes,
                      .descriptors = &(pg_descriptor){.captured = GIANT, .length = GIANT},
                      .stamps = &time,
                      .times = &time,
                      .count = 1};
    producer source = {.ring = pg_packet_ring_create(&(pg_packet_ring_desc){.keep_payloads = true})};
    keep(&source, &batch);
    pg_packet_range *range = pg_packet_ring_range(source.ring, 0, PG_FOREVER, NULL);
    assert_true(pg_packet_range_scan(range, (pg_batch_consumer){&batch, check_giant, NULL}, NULL));
    assert_int_equal(batch.count, 0);
    pg_packet_range_destroy(range);
    finish(&source);
    free(bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_decoder_finds_every_byte_that_it_reads),
        cmocka_unit_test(a_block_is_kept_uncopied_unless_its_payloads_are_unwanted),
        cmocka_unit_test(packets_left_out_of_a_batch_are_not_kept),
        cmocka_unit_test(a_range_outlasts_the_recycling_of_blocks),
        cmocka_unit_test(a_cursor_reads_each_packet_once_while_workers_fill_their_blocks),
        cmocka_unit_test(a_packet_larger_than_a_block_is_kept_whole)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
