/* Seeded cases for payload search, checked against plain dynamic programming. tests/unit/search.c runs them
 * on the CPU and tests/gpu/search.c on CUDA; each test's state is the pg_backend_config. */
#pragma once

#include "portglow/search/search.h"

/* The least edit distance between the pattern and any substring of the text; with `whole`, all of the text.
 */
uint32_t plain_distance(const uint8_t *pattern, uint32_t pattern_length, const uint8_t *text,
                        uint32_t text_length, bool ignore_case, bool whole);

/* Ethernet, IPv4 and UDP headers for a payload that follows them. Returns the frame's length. */
enum { UDP_FRAME_HEADERS = 42 };
uint32_t udp_frame_headers(uint8_t *frame, uint32_t src_port, uint32_t dst_port, uint32_t payload_length);

void scan_agrees_with_plain_distance(void **backend);
void index_agrees_with_plain_distance(void **backend);
void index_agrees_where_queries_go_to_the_scan(void **backend);
void searches_agree_on_any_number_of_workers(void **backend);
void a_name_counts_once_in_either_form(void **backend);
void very_many_hits_are_all_counted(void **backend);
void payloads_larger_than_a_block_are_searched(void **backend);

/* clang-format off */
#define SEARCH_CASES(backend) \
    cmocka_unit_test_prestate(scan_agrees_with_plain_distance, backend), \
    cmocka_unit_test_prestate(index_agrees_with_plain_distance, backend), \
    cmocka_unit_test_prestate(index_agrees_where_queries_go_to_the_scan, backend), \
    cmocka_unit_test_prestate(searches_agree_on_any_number_of_workers, backend), \
    cmocka_unit_test_prestate(a_name_counts_once_in_either_form, backend), \
    cmocka_unit_test_prestate(very_many_hits_are_all_counted, backend), \
    cmocka_unit_test_prestate(payloads_larger_than_a_block_are_searched, backend)
/* clang-format on */
