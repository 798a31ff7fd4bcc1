#include "support/check.h"
#include "support/search_cases.h"

int main(void) {
    pg_backend backend = {.cuda = false};
    const struct CMUnitTest tests[] = {SEARCH_CASES(&backend)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
