#include "support/backend_cases.h"

#include <stdio.h>
#include <string.h>

#include "portglow/counters/derived_figures.h"
#include "support/traffic.h"

typedef struct bench {
    pg_classifier *classifier;
    pg_counter *counters;
    uint8_t *bytes;
    pg_descriptor *descriptors;
    int64_t *stamps;
} bench;

static pg_classifier *create(const tested_backend *backend, pg_delta_consumer consumer) {
    pg_error error;
    pg_classifier *classifier = backend->create(&backend->config, 0, consumer, &error);
    assert_ok(classifier, error);
    return classifier;
}

static bench open_bench(void **state, uint32_t descriptors, size_t bytes) {
    const tested_backend *backend = *state;
    if (backend->config.cuda)
        require_gpu();
    bench self = {NULL, pg_alloc(PG_KEYS, sizeof(pg_counter)), pg_alloc(bytes, 1),
                  pg_alloc(descriptors, sizeof(pg_descriptor)), pg_alloc(descriptors, sizeof(int64_t))};
    self.classifier = create(backend, pg_delta_consumer_into(self.counters));
    return self;
}

static void add(const bench *self, uint32_t count) {
    pg_error error;
    const pg_batch batch = {
        .bytes = self->bytes, .descriptors = self->descriptors, .stamps = self->stamps, .count = count};
    assert_ok(pg_classifier_add(self->classifier, &batch, 0, &error), error);
}

static void flush(const bench *self) {
    pg_error error;
    assert_ok(pg_classifier_flush(self->classifier, &error), error);
}

static void close_bench(const bench *self) {
    pg_classifier_destroy(self->classifier);
    free(self->counters);
    free(self->bytes);
    free(self->descriptors);
    free(self->stamps);
}

static void assert_counter(const bench *self, uint32_t key, uint64_t packets, uint64_t bytes) {
    assert_int_equal(self->counters[key].packets, packets);
    assert_int_equal(self->counters[key].bytes, bytes);
}

/* Raw IPv4 and UDP, with the lengths left at 0 and 8. */
static pg_descriptor put_udp(const bench *self, uint32_t offset, uint32_t src, uint32_t dst,
                             uint32_t length) {
    const uint8_t packet[28] = {[0] = 0x45,      [9] = 17,          [20] = src >> 8, [21] = src & 0xff,
                                [22] = dst >> 8, [23] = dst & 0xff, [25] = 8};
    memcpy(self->bytes + offset, packet, sizeof packet);
    return (pg_descriptor){offset, sizeof packet, length, PG_LINK_RAW, 0};
}

static void count_generated(void **state, traffic_mix mix, const uint32_t *sizes, size_t size_count) {
    enum { MOST = 70001 };
    const bench self = open_bench(state, MOST, (size_t)MOST * TRAFFIC_LONGEST);
    traffic_counts *expected = pg_alloc(1, sizeof *expected);
    for (size_t turn = 0; turn < size_count; turn++) {
        for (uint32_t index = 0, offset = 0; index < sizes[turn]; index++) {
            const uint32_t length = traffic_frame(mix, expected->packets, self.bytes + offset, expected);
            self.descriptors[index] = (pg_descriptor){offset, length, length, PG_LINK_ETHERNET, 0};
            offset += length;
        }
        add(&self, sizes[turn]);
        if (turn % 3 == 2) /* some batches share a flush */
            continue;
        flush(&self);
        traffic_check("the back end", expected, self.counters);
    }
    free(expected);
    close_bench(&self);
}

void counting_empty_batches(void **state) {
    const bench self = open_bench(state, 1, 1);
    flush(&self);
    add(&self, 0);
    flush(&self);
    assert_int_equal(pg_counters_sum(self.counters, 0, PG_KEYS).packets, 0);
    self.descriptors[0] = (pg_descriptor){.link = PG_LINK_ETHERNET};
    add(&self, 1);
    flush(&self);
    assert_counter(&self, pg_key_frame_length(0), 1, 0);
    close_bench(&self);
}

void counting_ragged_batches(void **state) {
    static const uint32_t sizes[] = {1, 31, 32, 33, 511, 513, 2047, 4097, 16384, 16385, 70001};
    count_generated(state, TRAFFIC_MIXED, sizes, PG_COUNT(sizes));
    count_generated(state, TRAFFIC_SMALL, sizes, PG_COUNT(sizes));
}

typedef struct grouped {
    uint64_t packets[300], bytes[300], said[300];
} grouped;

/* Group g has source port g, so no other group's delta may hold that. */
static void check_group(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    grouped *got = context;
    got->said[group] += packets;
    for (uint32_t at = 0; at < delta.count; at++) {
        assert_true(at == 0 || delta.keys[at - 1] < delta.keys[at]);
        if (delta.keys[at] >= pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, 0))
            continue;
        assert_int_equal(delta.keys[at], pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, group));
        got->packets[group] += pg_packed_counter(delta.values[at]).packets;
        got->bytes[group] += pg_packed_counter(delta.values[at]).bytes;
    }
}

void counting_groups_apart(void **state) {
    enum { MOST = 40000 };
    bench self = open_bench(state, MOST, 28 * MOST);
    grouped got = {0};
    pg_error error;
    pg_classifier_destroy(self.classifier);
    self.classifier = create(*state, (pg_delta_consumer){&got, check_group});
    uint64_t seed = 7, sizes[PG_COUNT(got.said)];
    for (uint32_t group = 0; group < PG_COUNT(sizes); group++) {
        sizes[group] = 1 + pg_random(&seed) % (group % 100 == 50 ? MOST : group < 100 ? 3 : 1500);
        for (uint32_t index = 0; index < sizes[group]; index++)
            self.descriptors[index] =
                put_udp(&self, 28 * index, group, pg_random(&seed) % PG_PORTS, 100 + group);
        const pg_batch batch = {.bytes = self.bytes, .descriptors = self.descriptors, .count = sizes[group]};
        assert_ok(pg_classifier_add(self.classifier, &batch, group, &error), error);
    }
    flush(&self);
    for (uint32_t group = 0; group < PG_COUNT(sizes); group++) {
        assert_int_equal(got.said[group], sizes[group]);
        assert_int_equal(got.packets[group], sizes[group]);
        assert_int_equal(got.bytes[group], sizes[group] * (100 + group));
    }
    close_bench(&self);
}

void counting_one_flow(void **state) {
    static const uint32_t sizes[] = {1, 70001};
    count_generated(state, TRAFFIC_ONE_FLOW, sizes, PG_COUNT(sizes));
}

void counting_every_port(void **state) {
    const bench self = open_bench(state, PG_PORTS, 28 * PG_PORTS);
    for (uint32_t port = 0; port < PG_PORTS; port++)
        self.descriptors[port] = put_udp(&self, 28 * port, port, 65535 - port, 28 + port);
    add(&self, PG_PORTS);
    flush(&self);
    for (uint32_t port = 0; port < PG_PORTS; port++) {
        assert_counter(&self, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, port), 1, 28 + port);
        assert_counter(&self, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, 65535 - port), 1, 28 + port);
        assert_int_equal(self.counters[PG_KEY_FRAME_LENGTHS + port].packets, port >= 28);
    }
    assert_int_equal(self.counters[PG_KEY_FRAME_LENGTHS + 65536].packets, 28);
    const pg_summary summary = pg_summary_of(self.counters);
    assert_int_equal(summary.low_port_side[PG_TRANSPORT_UDP][PG_LOW_PORT_SIDE_SRC].packets, 1024);
    assert_int_equal(summary.low_port_side[PG_TRANSPORT_UDP][PG_LOW_PORT_SIDE_SRC].bytes,
                     28 * 1024 + 1023 * 512);
    assert_int_equal(summary.low_port_side[PG_TRANSPORT_UDP][PG_LOW_PORT_SIDE_NEITHER].packets, 65536 - 2048);
    close_bench(&self);
}

/* Raw IP with nothing in it. */
static pg_descriptor put_ip(const bench *self, uint32_t offset, const char *src, const char *dst) {
    pg_address ends[PG_SIDES];
    assert_true(pg_address_parse(src, &ends[PG_SIDE_SRC]) && pg_address_parse(dst, &ends[PG_SIDE_DST]));
    const bool v6 = ends->version == 6;
    uint8_t *packet = self->bytes + offset;
    packet[0] = v6 ? 0x60 : 0x45;
    packet[v6 ? 6 : 9] = 59;
    for (pg_side side = 0; side < PG_SIDES; side++)
        memcpy(packet + (v6 ? 8 + 16 * side : 12 + 4 * side), ends[side].bytes, v6 ? 16 : 4);
    return (pg_descriptor){offset, 40, 40, PG_LINK_RAW, 0};
}

/* Every address of a local /16 talks to a /16 of its own, and then a few packets stay within one cell. */
void counting_addresses(void **state) {
    static const char *const few[][PG_SIDES] = {{"192.168.3.1", "192.168.3.2"},
                                                {"192.168.3.1", "192.168.3.1"},
                                                {"2001:db8::1", "2001:db8:5::2"},
                                                {"2001:db8:1::1", "2a00:1450::1"}};
    enum { COUNT = 65536 + PG_COUNT(few), LOCAL = 192 << 8 | 168, ROW = 3 * PG_SUBNET_HOSTS };
    static pg_rules rules;
    pg_error error;
    pg_rules_init(&rules, false);
    assert_ok(pg_local_networks_add_list(&rules.local, "192.168.0.0/16 2001:db8:1::/48", &error), error);
    rules.length_by_direction = true;
    pg_address_cells_init(&rules.cells, &rules.local);
    tested_backend backend = *(const tested_backend *)*state;
    backend.config.rules = &rules;
    const bench self = open_bench(&(void *){&backend}, COUNT, 40 * COUNT);
    for (uint32_t at = 0; at < 65536; at++)
        self.descriptors[at] = put_ip(&self, 40 * at, pg_format("192.168.%u.%u", at >> 8, at & 255).text,
                                      pg_format("%u.%u.%u.%u", at >> 8, at & 255, at >> 8, at & 255).text);
    for (uint32_t at = 65536; at < COUNT; at++)
        self.descriptors[at] = put_ip(&self, 40 * at, few[at - 65536][0], few[at - 65536][1]);
    add(&self, COUNT);
    flush(&self);
    for (uint32_t at = 0; at < 65536; at++) {
        const uint64_t packets = at == ROW + 1 ? 3 : at == ROW + 2 ? 2 : 1;
        assert_counter(&self, pg_key_cell(PG_CELL_HOSTS + at), packets, 40 * packets);
        assert_int_equal(self.counters[pg_key_cell(PG_CELL_IPV4 + at)].packets, at != LOCAL);
    }
    for (uint32_t row = 0; row < PG_SUBNET_ROWS; row++)
        assert_int_equal(self.counters[PG_KEY_SUBNETS + row].packets, row == 3 ? 258 : 256);
    for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++) { /* all are of 40-79 bytes */
        const pg_counter all = self.counters[pg_key_link(0, direction)];
        assert_counter(&self, pg_key_length_direction(2, direction), all.packets, all.bytes);
    }
    char seen[256] = "";
    for (uint32_t cell = PG_CELL_IPV6; cell < PG_ADDRESS_CELLS; cell++)
        if (self.counters[pg_key_cell(cell)].packets) {
            const pg_prefix prefix = pg_cell_prefix(&rules.local, cell);
            snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "%s ", pg_prefix_text(&prefix).text);
            assert_counter(&self, pg_key_cell(cell), 1, 40);
        }
    assert_string_equal(seen, "2a00:1400::/24 2001:db8::/32 2001:db8:1::/48 ");
    close_bench(&self);
}

/* Enough bytes to overflow a packed counter, and a block's bins, several times over. */
void counting_huge_lengths(void **state) {
    enum { COUNT = 140000 };
    const bench self = open_bench(state, COUNT, 28);
    const uint32_t lengths[] = {UINT32_MAX, 65535, 65536};
    for (uint32_t turn = 0; turn < PG_COUNT(lengths); turn++) {
        const uint32_t count = turn == 0 ? 1000 : COUNT;
        for (uint32_t index = 0; index < count; index++)
            self.descriptors[index] = put_udp(&self, 0, turn, 9, lengths[turn]);
        add(&self, count);
        flush(&self);
        assert_counter(&self, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, turn), count,
                       (uint64_t)count * lengths[turn]);
    }
    close_bench(&self);
}

/* The two groups share a launch, and only the second comes near what a packed counter holds. */
void counting_huge_lengths_after_a_small_group(void **state) {
    enum { COUNT = 1000 };
    const bench self = open_bench(state, COUNT, 28);
    self.descriptors[0] = put_udp(&self, 0, 7, 9, 28);
    add(&self, 1);
    for (uint32_t index = 0; index < COUNT; index++)
        self.descriptors[index] = put_udp(&self, 0, 8, 9, UINT32_MAX);
    pg_error error;
    const pg_batch batch = {.bytes = self.bytes, .descriptors = self.descriptors, .count = COUNT};
    assert_ok(pg_classifier_add(self.classifier, &batch, 1, &error), error);
    flush(&self);
    assert_counter(&self, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, 7), 1, 28);
    assert_counter(&self, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, 8), COUNT, (uint64_t)COUNT * UINT32_MAX);
    close_bench(&self);
}

static void count_many(void **state, uint32_t batches) {
    enum { COUNT = 1 << 20 };
    const bench self = open_bench(state, COUNT, 28);
    for (uint32_t index = 0; index < COUNT; index++)
        self.descriptors[index] = put_udp(&self, 0, 123, 9, 468);
    for (uint32_t turn = 0; turn < batches; turn++)
        add(&self, COUNT);
    flush(&self);
    assert_counter(&self, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, 123), (uint64_t)batches * COUNT,
                   (uint64_t)batches * COUNT * 468);
    close_bench(&self);
}

/* Bytes pass 2^32, and packets pass what a packed counter holds. With PORTGLOW_TEST_LONG set, packets pass
 * 2^32 too, which takes about a minute. */
void counting_past_32_bits(void **state) {
    count_many(state, getenv("PORTGLOW_TEST_LONG") ? 4097 : 17);
}

/* A jumbogram whose ports lie behind two megabytes of extension headers, between two ordinary packets. */
void counting_headers_longer_than_a_block(void **state) {
    enum { HEADERS = 1000, LENGTH = 40 + HEADERS * 2048 + 8 };
    const bench self = open_bench(state, 3, LENGTH + 28);
    self.bytes[0] = 0x60;
    for (uint32_t header = 0; header < HEADERS; header++) {
        self.bytes[40 + header * 2048] = header + 1 < HEADERS ? 60 : 17;
        self.bytes[41 + header * 2048] = 255;
    }
    memcpy(self.bytes + LENGTH - 8, (uint8_t[]){0, 7, 0, 9, 0, 8, 0, 0}, 8);
    self.descriptors[1] = (pg_descriptor){0, LENGTH, LENGTH, PG_LINK_RAW, 0};
    self.descriptors[0] = self.descriptors[2] = put_udp(&self, LENGTH, 8, 9, 28);
    add(&self, 3);
    flush(&self);
    assert_counter(&self, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SRC, 7), 1, LENGTH);
    assert_counter(&self, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, 9), 3, LENGTH + 56);
    close_bench(&self);
}
