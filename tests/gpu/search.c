/* Payload search on CUDA, against plain dynamic programming. */
#include "support/check.h"
#include "support/search_cases.h"

/* An argument picks tests by name, with * as a wildcard. */
int main(int argc, char **argv) {
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    pg_backend_config backend = {.cuda = true};
    const struct CMUnitTest tests[] = {SEARCH_CASES(&backend)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
