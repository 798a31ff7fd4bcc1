#include "portglow/classify/classifier.h"
#include "support/backend_cases.h"

static int use_cuda(void **state) {
    static pg_backend_config backend = {.cuda = true};
    *state = &backend;
    return 0;
}

/* An argument names tests to leave out: the last is too long for compute-sanitizer. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {COUNTING_TESTS, cmocka_unit_test(counting_past_32_bits)};
    if (argc > 1)
        cmocka_set_skip_filter(argv[1]);
    return cmocka_run_group_tests(tests, use_cuda, NULL);
}
