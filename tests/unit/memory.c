/* Allocation. */
#include "support/check.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "portglow/base/base.h"

enum { TABLE = 16 << 20, SMALLEST_PAGE = 4096 };

static size_t resident_pages(uint8_t *table) {
    static unsigned char states[TABLE / SMALLEST_PAGE];
    const size_t page = (size_t)getpagesize();
    assert_int_equal(mincore(table - (uintptr_t)table % page, TABLE, states), 0);
    size_t pages = 0;
    for (size_t at = 0; at < TABLE / page; at++)
        pages += states[at] & 1;
    return pages;
}

/* The allocator's own header may take one more. */
static void a_table_costs_the_pages_touched_however_many_came_before(void **state) {
    (void)state;
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    skip_because("a sanitizer has its own allocator");
#endif
    for (uint32_t round = 0; round < 4; round++) {
        uint8_t *table = pg_alloc(TABLE, 1);
        table[TABLE / 2] = 1;
        assert_in_range(resident_pages(table), 1, 2);
        explicit_bzero(table, TABLE);
        free(table);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_costs_the_pages_touched_however_many_came_before)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
