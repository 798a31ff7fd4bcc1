/* How live batches are cut into segments. */
#include "src/pipeline/sequencer.h"

#include <stdlib.h>

#include "support/player_fixture.h"

/* Of one packet, at that time since the start. Returns the number of its segment. */
static uint64_t submit(pg_sequencer *sequencer, uint32_t queue, int64_t time) {
    const int64_t stamp = pg_live_moment_now(sequencer->live_start).origin + time;
    pg_descriptor descriptor = {0};
    pg_submission submission = {.batch = {.descriptors = &descriptor, .stamps = &stamp, .count = 1},
                                .queue = queue,
                                .wake = PTHREAD_COND_INITIALIZER};
    pg_sequencer_submit(sequencer, &submission, sequencer->submitted);
    assert_true(submission.released && submission.runs.count == 1);
    const uint64_t segment = submission.runs.list->segment;
    free(submission.runs.list);
    return segment;
}

static void queues_on_either_side_of_a_tick_share_two_segments(void **state) {
    (void)state;
    pg_sequencer *sequencer = pg_alloc(1, sizeof *sequencer);
    sequencer->live_start = pg_now() - PG_SECOND;
    sequencer->live_end = sequencer->longest_open = PG_FOREVER;
    pg_live_clock_init(&sequencer->live_clock, 2, pg_live_moment_now(sequencer->live_start).origin);
    pg_sequencer_restart(sequencer, NULL, NULL);
    for (int64_t turn = 0; turn < 10; turn++) {
        assert_int_equal(submit(sequencer, 0, 5 * PG_TICK + (20 + turn) * PG_MILLISECOND), 0);
        assert_int_equal(submit(sequencer, 1, 4 * PG_TICK + (70 + turn) * PG_MILLISECOND), 1);
    }
    assert_int_equal(submit(sequencer, 1, 5 * PG_TICK + 20 * PG_MILLISECOND), 0);
    assert_int_equal(pg_sequencer_segment(sequencer, 0)->packets, 11);
    assert_int_equal(pg_sequencer_segment(sequencer, 1)->result.tick, 4);

    sequencer->longest_open = 0;
    assert_int_equal(submit(sequencer, 0, 5 * PG_TICK + 50 * PG_MILLISECOND), 2);
    assert_int_equal(pg_sequencer_segment(sequencer, 0)->state, PG_SEGMENT_CLOSED);
    assert_int_equal(pg_sequencer_segment(sequencer, 1)->state, PG_SEGMENT_CLOSED);
    pg_sequencer_restart(sequencer, NULL, NULL);
    pg_handshakes_release(sequencer->handshakes);
    free(sequencer);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(queues_on_either_side_of_a_tick_share_two_segments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
