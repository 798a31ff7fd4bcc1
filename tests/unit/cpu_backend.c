/* The CPU back end's loops for plain packets, against the decoder and the rules taken a packet at a time. */
#include "portglow/classify/classifier.h"
#include "portglow/counters/conversation_table.h"
#include "portglow/packet/decode.h"
#include "support/check.h"
#include "support/traffic.h"

enum { PACKETS = 1000, KEPT = 96 /* bytes of each */ };

static void change_at_random(uint8_t *frame, uint64_t *seed) {
    static const uint8_t values[] = {0,  1,  2,  4,    6,    8,    10,   17,   19,
                                     20, 28, 40, 0x20, 0x45, 0x46, 0x50, 0x81, 0xff};
    for (uint32_t changes = pg_random(seed) % 3; changes > 0; changes--)
        frame[pg_random(seed) % 54] = values[pg_random(seed) % sizeof values];
}

typedef struct counts {
    pg_counter *counters;
    pg_conversation_table conversations;
} counts;

static counts counts_create(void) {
    counts empty = {pg_alloc(PG_KEYS, sizeof(pg_counter))};
    pg_conversation_table_init(&empty.conversations, &(pg_conversation_table_desc){.capacity = 1 << 20});
    return empty;
}

static void add_delta(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    (void)group, (void)packets;
    pg_packed_add_to(((counts *)context)->counters, delta);
}

static void add_records(void *context, uint64_t group, pg_conversations records) {
    (void)group;
    for (uint32_t at = 0; at < records.count; at++)
        pg_conversation_table_add(&((counts *)context)->conversations, &records.list[at]);
}

static void count_by_decoder(counts *expected, const uint8_t *frame, pg_descriptor descriptor, int64_t time,
                             bool by_direction) {
    const pg_rules *rules = pg_rules_or_default(NULL);
    pg_decoded packet = pg_decode_any(frame, descriptor, PG_TUNNELS_OUTER);
    pg_rules_apply(rules, frame, descriptor, &packet);
#define ADD(key) pg_counter_add(&expected->counters[key], (pg_counter){1, descriptor.length})
    PG_FOR_EACH_KEY(&packet, descriptor.length, ADD);
    uint32_t range = 0;
    for (uint32_t end = 20; end <= descriptor.length && end <= 5120; end *= 2)
        range++;
    if (by_direction)
        ADD(PG_KEY_LENGTH_DIRECTIONS + range * 5 + packet.direction);
    if (packet.addresses == PG_ABSENT)
        return;
    const pg_conversation_packet keyed = pg_conversation_packet_of(rules, frame, descriptor, &packet);
    const uint32_t hash = (uint32_t)pg_conversation_hash(&keyed.key, pg_conversation_seed());
    pg_conversation_count(pg_conversation_table_enter(&expected->conversations, &keyed.key, hash), &keyed,
                          descriptor.length, time);
}

static void assert_same_counts(counts *counted, counts *expected) {
    for (uint32_t key = 0; key < PG_KEYS; key++)
        if (memcmp(&counted->counters[key], &expected->counters[key], sizeof(pg_counter)) != 0)
            fail_msg("key %u has %lu packets, not %lu", key, counted->counters[key].packets,
                     expected->counters[key].packets);
    assert_int_equal(counted->conversations.count, expected->conversations.count);
    assert_memory_equal(counted->conversations.list, expected->conversations.list,
                        expected->conversations.count * sizeof(pg_conversation));
}

static void count_nearly_plain_packets(bool by_direction) {
    static pg_rules rules;
    pg_rules_init(&rules, true);
    rules.length_by_direction = by_direction;
    counts counted = counts_create(), expected = counts_create();
    pg_error error;
    pg_classifier *cpu =
        pg_classifier_create(&(pg_backend_config){.rules = &rules, .group_conversations = true}, 0,
                             (pg_delta_consumer){&counted, add_delta, add_records}, &error);
    int64_t times[PACKETS];
    static uint8_t bytes[PACKETS * KEPT];
    pg_descriptor descriptors[PACKETS];
    uint64_t seed = 6;
    for (uint32_t turn = 0; turn < 300; turn++) {
        for (uint32_t at = 0; at < PACKETS - turn; at++) {
            uint8_t frame[TRAFFIC_LONGEST] = {0};
            const uint32_t length =
                traffic_frame(turn % 3 ? TRAFFIC_MIXED : TRAFFIC_SMALL, pg_random(&seed), frame, NULL);
            change_at_random(frame, &seed);
            const uint32_t captured = PG_MIN(length, at % 16 ? KEPT : at % KEPT);
            descriptors[at] = (pg_descriptor){at * KEPT,
                                              captured,
                                              at % 11 ? length : at % 97 + 1,
                                              PG_LINK_ETHERNET,
                                              at % 5 ? 0 : PG_SERVER_RANKS_SECOND,
                                              at % 3};
            times[at] = (int64_t)turn * PACKETS + at;
            count_by_decoder(&expected, memcpy(bytes + at * KEPT, frame, KEPT), descriptors[at], times[at],
                             by_direction);
        }
        const pg_batch batch = {bytes, descriptors, .times = times, .count = PACKETS - turn};
        assert_ok(pg_classifier_add(cpu, &batch, 0, &error), error);
    }
    assert_ok(pg_classifier_flush(cpu, &error), error);
    assert_same_counts(&counted, &expected);
    pg_classifier_destroy(cpu);
    pg_conversation_table_free(&expected.conversations);
    pg_conversation_table_free(&counted.conversations);
    free(expected.counters);
    free(counted.counters);
}

static void nearly_plain_packets_count_as_the_decoder_has_them(void **state) {
    (void)state;
    count_nearly_plain_packets(false);
}

static void lengths_count_by_direction_where_the_rules_ask(void **state) {
    (void)state;
    count_nearly_plain_packets(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(nearly_plain_packets_count_as_the_decoder_has_them),
                                       cmocka_unit_test(lengths_count_by_direction_where_the_rules_ask)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
