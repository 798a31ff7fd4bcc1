/* Any selection of a file against libpcap, the packets' descriptions and a fresh count with -f, however much
 * of the file is kept, round a loop, and from the ring of live packets. The state is a tested_keeper, or NULL
 * for the host's memory. */
#pragma once

#include "support/check.h"
#include "support/plain_query_device.h"

void with_all_headers_kept(void **state);
void with_a_cap_too_small_for_the_file(void **state);
void round_a_loop(void **state);
void the_cap_bounds_what_is_kept(void **state);

#define KEPT_HEADER_TESTS                                                                         \
    cmocka_unit_test(with_all_headers_kept), cmocka_unit_test(with_a_cap_too_small_for_the_file), \
        cmocka_unit_test(round_a_loop), cmocka_unit_test(the_cap_bounds_what_is_kept)

void with_a_device_that_is_lost(void **state);

void with_none_kept(void **state);
void from_a_ring_that_holds_it_all(void **state);
void a_small_ring_is_followed_and_its_losses_are_told(void **state);
void a_filter_that_needs_payloads_says_where_the_ring_has_none(void **state);
