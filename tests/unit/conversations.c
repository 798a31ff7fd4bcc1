/* The conversation table, and the CPU back end's counting of conversations. */
#include "portglow/counters/conversation_ranking.h"
#include "support/conversation_cases.h"

static int use_cpu(void **state) {
    static tested_backend backend = {.create = pg_classifier_create};
    *state = &backend;
    return 0;
}

static pg_conversation numbered(uint32_t number, uint32_t hash, pg_counter counter) {
    const pg_conversation_key key = {{{0, number / 2}, {0, number % 2}}, pg_conversation_rest(0, 17, 6, 0)};
    return (pg_conversation){.key = key, .hash = hash, .sent = {counter}};
}

static void keys_with_one_hash_stay_apart(void **state) {
    (void)state;
    enum { KEYS = 600 };
    pg_conversation_table table;
    pg_conversation_table_init(&table, &(pg_conversation_table_desc){.capacity = KEYS});
    for (uint32_t at = 0; at < 3 * KEYS; at++) {
        const pg_conversation part = numbered(at % KEYS, UINT32_MAX, (pg_counter){1, at % KEYS});
        pg_conversation_table_add(&table, &part);
    }
    assert_int_equal(table.count, KEYS);
    for (uint32_t at = 0; at < KEYS; at++)
        assert_int_equal(table.list[at].sent->bytes, 3 * at);
    pg_conversation_table_free(&table);
}

static void a_full_table_bounds_every_count(void **state) {
    (void)state;
    enum { CAPACITY = 1024, KEYS = 50000, PACKETS = 400000 };
    pg_counter *truth = pg_alloc(KEYS, sizeof *truth), all = {0};
    pg_conversation_table table;
    pg_conversation_table_init(&table, &(pg_conversation_table_desc){.capacity = CAPACITY});
    uint64_t seed = 3;
    for (uint32_t at = 0; at < PACKETS; at++) {
        const uint64_t luck = pg_random(&seed);
        const uint32_t number = (uint32_t)((luck >> 32) % (1 + (KEYS - 1) / (1u << luck % 14)));
        const pg_counter packet = {1, number % 97 ? 60 : 1500};
        const pg_conversation part = numbered(number, number * 0x9e3779b1u, packet);
        pg_conversation_table_add(&table, &part);
        pg_counter_add(&truth[number], packet);
        pg_counter_add(&all, packet);
    }
    assert_in_range(table.floor.packets, 1, 4 * all.packets / CAPACITY);
    assert_in_range(table.floor.bytes, 1, 4 * all.bytes / CAPACITY);
    uint32_t estimates = 0;
    for (const pg_conversation *record = table.list; record != table.list + table.count; record++) {
        pg_counter *whole = &truth[record->key.address[0][1] * 2 + record->key.address[1][1]];
        const pg_counter error = pg_conversation_table_error(&table, record);
        assert_in_range(whole->packets, record->sent->packets, record->sent->packets + error.packets);
        assert_in_range(whole->bytes, record->sent->bytes, record->sent->bytes + error.bytes);
        estimates += error.packets > 0;
        *whole = (pg_counter){0};
    }
    assert_in_range(estimates, 1, table.count - 1);
    for (uint32_t number = 0; number < KEYS; number++)
        assert_true(truth[number].packets <= table.floor.packets && truth[number].bytes <= table.floor.bytes);
    pg_conversation_table_free(&table);
    free(truth);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_with_one_hash_stay_apart),
                                       cmocka_unit_test(a_full_table_bounds_every_count), CONVERSATION_TESTS,
                                       cmocka_unit_test(conversations_past_the_limit)};
    return cmocka_run_group_tests(tests, use_cpu, NULL);
}
