#include "support/backend_cases.h"

static tested_backend backend = {{.cuda = true}, pg_classifier_create};

static int use_cuda(void **state) {
    *state = &backend;
    return 0;
}

/* An argument names tests to leave out: the last is too long for compute-sanitizer. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {COUNTING_TESTS, cmocka_unit_test(counting_past_32_bits)};
    if (argc > 1)
        cmocka_set_skip_filter(argv[1]);
    const int failed = cmocka_run_group_tests_name("launches", tests, use_cuda, NULL);
    backend.config.long_groups = true;
    return failed + cmocka_run_group_tests_name("summed launches", tests, use_cuda, NULL);
}
