#include "support/query_device_cases.h"
#include "support/selection_cases.h"

static int use_cuda(void **state) {
    static tested_keeper keeper = {pg_query_device_open};
    *state = &keeper;
    return 0;
}

/* An argument names the only tests to run: some are too long for compute-sanitizer. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {QUERY_DEVICE_TESTS, KEPT_HEADER_TESTS,
                                       cmocka_unit_test(with_a_device_that_is_lost),
                                       cmocka_unit_test(large_captures_give_the_hosts_answers)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, use_cuda, NULL);
}
