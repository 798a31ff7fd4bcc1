/* The window's frame rate, on a simulated clock. */
#include "src/app/window/pacing.h"
#include "support/check.h"

/* Well past where 32 bits of milliseconds overflow. */
#define A_YEAR (INT64_C(365) * 86400 * PG_SECOND)

/* Frames in ten seconds, where each takes `cost` and the timer always wakes a millisecond late. */
static int64_t count_frames(bool software, pg_urgency urgency, int64_t cost) {
    pg_pacing pacing = {.software = software};
    int64_t frames = 0;
    for (int64_t now = A_YEAR;; frames++) {
        const int64_t due = pg_pacing_next(&pacing, urgency);
        now = PG_MAX(now, due + PG_MILLISECOND);
        if (now >= A_YEAR + 10 * PG_SECOND)
            return frames;
        pg_pacing_drew(&pacing, due, now, now + cost);
        now += cost;
    }
}

static void a_late_timer_does_not_slow_the_beat(void **state) {
    (void)state;
    assert_in_range(count_frames(false, PG_URGENCY_LIVELY, 4 * PG_MILLISECOND), 599, 601);
    assert_in_range(count_frames(true, PG_URGENCY_LIVELY, 20 * PG_MILLISECOND), 299, 301);
}

static void an_idle_picture_is_seldom_drawn(void **state) {
    (void)state;
    assert_in_range(count_frames(false, PG_URGENCY_IDLE, 4 * PG_MILLISECOND), 19, 21);
    assert_in_range(count_frames(true, PG_URGENCY_IDLE, 40 * PG_MILLISECOND), 9, 11);
}

static void only_software_drawing_yields_to_capture(void **state) {
    (void)state;
    assert_in_range(count_frames(true, PG_URGENCY_YIELDING, 50 * PG_MILLISECOND), 48, 51);
    assert_in_range(count_frames(false, PG_URGENCY_YIELDING, 4 * PG_MILLISECOND), 599, 601);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_timer_does_not_slow_the_beat),
        cmocka_unit_test(an_idle_picture_is_seldom_drawn),
        cmocka_unit_test(only_software_drawing_yields_to_capture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
