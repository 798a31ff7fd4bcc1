/* Deltas against their layout in docs/messages.md. */
#include "portglow/counters/delta_encoding.h"

#include "support/check.h"

static void transfer(void *delta, pg_serial *serial) {
    pg_delta_transfer(delta, serial);
}

static void assert_laid_out(pg_delta delta, const uint8_t *bytes, size_t size) {
    const pg_bytes written = pg_serial_write_memory(transfer, &delta);
    assert_int_equal(written.size, size);
    assert_memory_equal(written.bytes, bytes, size);
    free(written.bytes);
    pg_delta read = {0};
    assert_true(pg_serial_read_memory(transfer, &read, bytes, size));
    assert_int_equal(read.count, delta.count);
    for (uint32_t at = 0; at < delta.count; at++) {
        assert_int_equal(read.entries[at].key, delta.entries[at].key);
        assert_memory_equal(&read.entries[at].counter, &delta.entries[at].counter, sizeof(pg_counter));
    }
    free((void *)read.entries);
}

static void test_lengths_by_direction_follow_the_released_blocks(void **state) {
    (void)state;
    const pg_counter_update entries[] = {{pg_key_frame_length(60), {2, 120}},
                                         {pg_key_link(0, PG_DIRECTION_OUT), {2, 120}},
                                         {pg_key_length_direction(2, PG_DIRECTION_OUT), {2, 120}}};
    static const uint8_t without[] = {2, 1, 60, 2, 120, 12, 1, 2, 2, 120, 0},
                         with[] = {2, 1, 60, 2, 120, 12, 1, 2, 2, 120, 18, 1, 12, 2, 120, 0};
    assert_laid_out((pg_delta){entries, 2}, without, sizeof without);
    assert_laid_out((pg_delta){entries, 3}, with, sizeof with);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lengths_by_direction_follow_the_released_blocks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
