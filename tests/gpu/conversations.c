#include "support/conversation_cases.h"

static tested_backend backend = {{.cuda = true}, pg_classifier_create};

static int use_cuda(void **state) {
    *state = &backend;
    return 0;
}

/* An argument names tests to leave out: the last is too long for compute-sanitizer. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {CONVERSATION_TESTS, cmocka_unit_test(conversations_past_the_limit)};
    if (argc > 1)
        cmocka_set_skip_filter(argv[1]);
    const int failed = cmocka_run_group_tests_name("resident table", tests, use_cuda, NULL);
    backend.config.may_fall_back = true;
    return failed + cmocka_run_group_tests_name("a table a launch", tests, use_cuda, NULL) +
           pg_classifier_fell_back();
}
