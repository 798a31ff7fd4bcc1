/* The conversations that every back end must count right, shared by the CPU's test and the GPU's. They are
 * compared with a sort of what each packet was built from. The state is a tested_backend. */
#pragma once

#include "support/backend_cases.h"

void conversations_of_each_group(void **state);
void conversations_of_a_run_on_several_threads(void **state);
void conversations_of_one_flow(void **state);
void conversations_past_the_limit(void **state);

#define CONVERSATION_TESTS                                           \
    cmocka_unit_test(conversations_of_each_group),                   \
        cmocka_unit_test(conversations_of_a_run_on_several_threads), \
        cmocka_unit_test(conversations_of_one_flow)
