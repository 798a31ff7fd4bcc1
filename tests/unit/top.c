/* The top list, against sorting everything. */
#include "portglow/base/top.h"

#include "support/check.h"

typedef struct item {
    uint32_t score, arrival;
} item;

static bool beats(const void *one, const void *other) {
    return ((const item *)one)->score > ((const item *)other)->score;
}

static int by_score_and_arrival(const void *one, const void *other) {
    const item *a = one, *b = other;
    return a->score != b->score ? (int)b->score - (int)a->score : (int)a->arrival - (int)b->arrival;
}

static void the_list_is_the_head_of_a_stable_sort(void **state) {
    (void)state;
    enum { ITEMS = 200, MOST = 7 };
    item all[ITEMS], top[MOST];
    uint64_t random = 1;
    uint32_t count = 0;
    for (uint32_t seen = 1; seen <= ITEMS; seen++) {
        const item next = all[seen - 1] = (item){(uint32_t)(pg_random(&random) % 40), seen};
        const bool inserted = pg_top_insert(top, &count, MOST, &next, sizeof next, beats);
        qsort(all, seen, sizeof next, by_score_and_arrival);
        assert_int_equal(count, PG_MIN(seen, (uint32_t)MOST));
        assert_memory_equal(top, all, count * sizeof next);
        assert_int_equal(inserted, by_score_and_arrival(&next, &all[count - 1]) <= 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_list_is_the_head_of_a_stable_sort)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
