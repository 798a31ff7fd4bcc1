/* The CPU back end's loops for plain packets, against the decoder and the rules taken a packet at a time. */
#include "portglow/classify/classifier.h"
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

static void nearly_plain_packets_count_as_the_decoder_has_them(void **state) {
    (void)state;
    pg_counter *counted = pg_alloc(PG_KEYS, sizeof *counted), *expected = pg_alloc(PG_KEYS, sizeof *expected);
    pg_error error;
    pg_classifier *cpu =
        pg_classifier_create(&(pg_backend_config){0}, 0, pg_delta_consumer_into(counted), &error);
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
            descriptors[at] = (pg_descriptor){
                at * KEPT, captured, length, PG_LINK_ETHERNET, at % 5 ? 0 : PG_SERVER_RANKS_SECOND, at % 3};
            pg_decoded packet =
                pg_decode_any(memcpy(bytes + at * KEPT, frame, KEPT), descriptors[at], PG_TUNNELS_OUTER);
            pg_rules_apply(pg_rules_or_default(NULL), frame, descriptors[at], &packet);
#define ADD(key) pg_counter_add(&expected[key], (pg_counter){1, length})
            PG_FOR_EACH_KEY(&packet, length, ADD);
        }
        assert_ok(pg_classifier_add(cpu, &(pg_batch){bytes, descriptors, .count = PACKETS - turn}, 0, &error),
                  error);
    }
    assert_ok(pg_classifier_flush(cpu, &error), error);
    for (uint32_t key = 0; key < PG_KEYS; key++)
        if (counted[key].packets != expected[key].packets || counted[key].bytes != expected[key].bytes)
            fail_msg("key %u has %lu packets, not %lu", key, counted[key].packets, expected[key].packets);
    pg_classifier_destroy(cpu);
    free(expected);
    free(counted);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(nearly_plain_packets_count_as_the_decoder_has_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
