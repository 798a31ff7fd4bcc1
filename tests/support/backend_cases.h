/* The cases that every back end must count right, shared by the CPU's test and the GPU's. Expected counts
 * come from what each packet was built from, not from the decoder. The state is a tested_backend. */
#pragma once

#include "portglow/classify/classifier.h"
#include "support/check.h"

typedef struct tested_backend {
    pg_backend_config config;
    pg_classifier *(*create)(const pg_backend_config *backend, uint32_t worker, pg_delta_consumer consumer,
                             pg_error *error);
} tested_backend;

void counting_empty_batches(void **state);
void counting_ragged_batches(void **state);
void counting_groups_apart(void **state);
void counting_one_flow(void **state);
void counting_every_port(void **state);
void counting_addresses(void **state);
void counting_huge_lengths(void **state);
void counting_huge_lengths_after_a_small_group(void **state);
void counting_past_32_bits(void **state);
void counting_headers_longer_than_a_block(void **state);

#define COUNTING_TESTS                                                                                     \
    cmocka_unit_test(counting_empty_batches), cmocka_unit_test(counting_ragged_batches),                   \
        cmocka_unit_test(counting_groups_apart), cmocka_unit_test(counting_one_flow),                      \
        cmocka_unit_test(counting_every_port), cmocka_unit_test(counting_huge_lengths),                    \
        cmocka_unit_test(counting_huge_lengths_after_a_small_group), cmocka_unit_test(counting_addresses), \
        cmocka_unit_test(counting_headers_longer_than_a_block)
