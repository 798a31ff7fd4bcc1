/* A pg_query_device against libpcap, and against the answers that come from the host's memory. The state is a
 * tested_keeper. */
#pragma once

#include "support/check.h"
#include "support/plain_query_device.h"

void generated_programs_agree_with_libpcap(void **state);
void days_of_traffic_give_the_hosts_answers(void **state);
void odd_packets_give_the_hosts_answers(void **state);

#define QUERY_DEVICE_TESTS                                        \
    cmocka_unit_test(generated_programs_agree_with_libpcap),      \
        cmocka_unit_test(days_of_traffic_give_the_hosts_answers), \
        cmocka_unit_test(odd_packets_give_the_hosts_answers)

/* Several launches, very many conversations that tie, and more of them than a device has room for. */
void large_captures_give_the_hosts_answers(void **state);
