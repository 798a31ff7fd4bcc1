/* Played and indexed alerts in one list. */
#include "src/view/alert_merge.h"

#include "support/check.h"
#include "support/host_traffic.h"

static pg_alert_list played, indexed;
static pg_merged_alerts merged;

static int forget(void **state) {
    (void)state;
    played.count = indexed.count = 0;
    return 0;
}

static pg_alert *add_flood(pg_alert_list *list, int64_t start, int64_t end, uint32_t victim) {
    pg_alert *alert = &list->list[list->count++];
    *alert = (pg_alert){.id = list->count,
                        .kind = PG_ALERT_FLOOD,
                        .start = start * PG_SECOND,
                        .end = end * PG_SECOND,
                        .parties.victim = host_traffic_address(victim, false)};
    return alert;
}

/* In a loop of 100 s. */
static uint32_t rows_in_pass(uint32_t pass) {
    pg_alerts_merge(&played, &indexed,
                    &(pg_player_status){.pass = pass, .pass_start = 100 * PG_SECOND * pass}, &merged);
    return merged.count;
}

static void only_the_same_event_is_merged(void **state) {
    (void)state;
    add_flood(&indexed, 10, 20, 1);
    pg_alert *other = add_flood(&played, 10, 20, 2);
    assert_int_equal(rows_in_pass(0), 2);
    other->parties = (pg_parties){0};
    assert_int_equal(rows_in_pass(0), 1);
    other->kind = PG_ALERT_BUSY;
    assert_int_equal(rows_in_pass(0), 1);
    other->kind = PG_ALERT_SWEEP;
    assert_int_equal(rows_in_pass(0), 2);
    played.count = 0;
    add_flood(&played, 21, 30, 1);
    add_flood(&played, 1, 9, 1);
    assert_int_equal(rows_in_pass(0), 3);
    assert_true(merged.list[0].played && !merged.list[1].played && merged.list[2].played);
    assert_int_equal(merged.list[1].alert.start, 10 * PG_SECOND);
}

static void parts_that_seeks_cut_out_make_the_whole_event(void **state) {
    (void)state;
    add_flood(&indexed, 10, 40, 1)->total.packets = 3000;
    rows_in_pass(0);
    const uint64_t first_id = merged.list[0].alert.id;
    add_flood(&played, 10, 15, 1)->total.packets = 500;
    pg_alert *later = add_flood(&played, 30, 33, 1);
    later->open = true;
    later->rate = 100;
    assert_int_equal(rows_in_pass(0), 1);
    const pg_alert *row = &merged.list[0].alert;
    assert_true(row->open && row->start == 10 * PG_SECOND && row->end == 33 * PG_SECOND);
    assert_true(row->total.packets == 3000 && row->rate == 100);
    assert_true(row->id == 1 && merged.list[0].indexed_id == first_id && first_id != 1);
}

static void a_loop_lists_what_each_pass_has_played(void **state) {
    (void)state;
    add_flood(&indexed, 10, 20, 1);
    add_flood(&indexed, 50, 60, 1);
    add_flood(&played, 10, 20, 1);
    assert_int_equal(rows_in_pass(2), 2);
    assert_int_equal(merged.list[0].alert.start, 250 * PG_SECOND);
    assert_int_equal(merged.list[1].alert.start, 10 * PG_SECOND);
    assert_int_equal(merged.mark_count, 2);
    assert_true(merged.marks[0].from == 10 * PG_SECOND && merged.marks[1].to == 60 * PG_SECOND);
    add_flood(&played, 210, 220, 1);
    assert_int_equal(rows_in_pass(2), 3);
    played.count = 0;
    add_flood(&played, 10, 205, 1)->open = true;
    assert_int_equal(rows_in_pass(2), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_the_same_event_is_merged, forget),
        cmocka_unit_test_setup(parts_that_seeks_cut_out_make_the_whole_event, forget),
        cmocka_unit_test_setup(a_loop_lists_what_each_pass_has_played, forget)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
