/* Frames of a busy input, whose copy of the model is made while the frame before is on the screen. */
#include <unistd.h>

#include "support/app_fixture.h"
#include "support/traffic.h"

enum { PACKETS = 400000, RATE = 100000 /* a second, to uniform ports */ };

static char path[] = "/tmp/portglow-frames-XXXXXX";

static int write_input(void **state) {
    (void)state;
    close(mkstemp(path));
    free(traffic_write(path, &(traffic_desc){.packets = PACKETS, .gap = PG_SECOND / RATE}));
    return 0;
}

static int remove_input(void **state) {
    (void)state;
    return unlink(path);
}

/* Returns the packets that a frame shows, having checked that all its figures are of one moment. */
static uint64_t draw(void) {
    const pg_frame_data *data =
        pg_collector_begin_frame(app.ui.collector, &(pg_frame_desc){&app.ui.view, 1280, 720});
    const pg_side side = (pg_side)__builtin_ctz(pg_side_bits(app.ui.view.sides));
    pg_reading ports = {0};
    pg_model_copy_read(&data->model, (pg_key_range){pg_key_port(PG_TRANSPORT_UDP, side, 0), PG_PORTS},
                       &ports);
    const uint64_t shown = data->model.sums.summary.all.packets;
    assert_int_equal(ports.total.packets, shown);
    if (!data->selection.choices)
        assert_int_equal(data->unfiltered.summary.all.packets, shown);
    pg_collector_end_frame(app.ui.collector);
    return shown;
}

/* Two frames with many changes between them ask for a copy, which is given time before the input moves on.
 * Returns the packets in that copy. */
static uint64_t leave_a_copy_behind(void) {
    draw();
    app_pass(0.02);
    draw();
    pg_sleep(10 * PG_MILLISECOND);
    const uint64_t copied = app_status().packets;
    app_pass(0.02);
    return copied;
}

static void start(char *flag) {
    app_open(false, (char *[]){path, "--loop", "--measure=total", flag, NULL});
    app_pass(0.1);
}

/* A machine that is slow at the wrong moment copies afresh, so there are several tries. */
static void a_busy_frame_shows_the_moment_before(void **state) {
    (void)state;
    start(NULL);
    uint32_t tries = 0;
    for (; tries < 200; tries++) {
        const uint64_t copied = leave_a_copy_behind(), shown = draw();
        assert_in_range(shown, copied, app_status().packets);
        if (shown == copied)
            break;
    }
    assert_true(tries < 200);
}

static void a_pause_shows_the_present(void **state) {
    (void)state;
    start(NULL);
    leave_a_copy_behind();
    pg_player_pause(app.session.player, true);
    app_pass(0);
    assert_int_equal(draw(), app_status().packets);
}

static void a_new_choice_shows_at_once(void **state) {
    (void)state;
    start(NULL);
    leave_a_copy_behind();
    app.ui.view.sides = PG_SHOW_SRC;
    assert_int_equal(draw(), app_status().packets);
}

static void a_late_frame_shows_the_present(void **state) {
    (void)state;
    start(NULL);
    leave_a_copy_behind();
    pg_sleep(100 * PG_MILLISECOND);
    assert_int_equal(draw(), app_status().packets);
}

static void an_export_shows_the_present(void **state) {
    (void)state;
    start("--screenshot=unused.png");
    leave_a_copy_behind();
    assert_int_equal(draw(), app_status().packets);
}

static void a_filter_shows_none_of_what_it_rejects(void **state) {
    (void)state;
    start(NULL);
    leave_a_copy_behind();
    for (const int64_t give_up = pg_now() + 120 * PG_SECOND; !app.ui.data->selection.status.answered;) {
        assert_true(pg_now() < give_up);
        pg_collector_select(app.ui.collector, &(pg_selection){.filter = "tcp"}, &app.ui.view);
    }
    assert_int_equal(draw(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_busy_frame_shows_the_moment_before, app_close),
        cmocka_unit_test_teardown(a_pause_shows_the_present, app_close),
        cmocka_unit_test_teardown(a_new_choice_shows_at_once, app_close),
        cmocka_unit_test_teardown(a_late_frame_shows_the_present, app_close),
        cmocka_unit_test_teardown(an_export_shows_the_present, app_close),
        cmocka_unit_test_teardown(a_filter_shows_none_of_what_it_rejects, app_close),
    };
    return cmocka_run_group_tests(tests, write_input, remove_input);
}
