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
    const pg_side side = app.ui.view.sides == PG_SHOW_SRC ? PG_SIDE_SRC : PG_SIDE_DST;
    pg_reading ports = {0};
    pg_model_copy_read(&data->model, (pg_key_range){pg_key_port(PG_TRANSPORT_UDP, side, 0), PG_PORTS}, &ports);
    const uint64_t shown = data->model.sums.summary.all.packets;
    assert_int_equal(ports.total.packets, shown);
    assert_int_equal(data->status.packets, shown);
    assert_int_equal(data->unfiltered.summary.all.packets, shown);
    pg_collector_end_frame(app.ui.collector);
    return shown;
}

/* Which frames are a step behind is for the scheduler to say, so this plays until one is. */
static void play_until_a_frame_is_behind(void) {
    app_open(false, (char *[]){path, "--loop", "--measure=total", NULL});
    for (uint32_t frames = 0;; frames++) {
        assert_true(frames < 10000);
        const uint64_t before = app_status().packets;
        app_pass(0.02);
        const uint64_t shown = draw();
        assert_in_range(shown, before, app_status().packets);
        if (shown < app_status().packets)
            return;
    }
}

static void a_pause_shows_the_present(void **state) {
    (void)state;
    play_until_a_frame_is_behind();
    app_pass(0.02);
    pg_player_pause(app.session.player, true);
    app_pass(0);
    assert_int_equal(draw(), app_status().packets);
}

static void a_new_choice_shows_at_once(void **state) {
    (void)state;
    play_until_a_frame_is_behind();
    app_pass(0.02);
    app.ui.view.sides = PG_SHOW_SRC;
    assert_int_equal(draw(), app_status().packets);
}

static void a_late_frame_shows_the_present(void **state) {
    (void)state;
    play_until_a_frame_is_behind();
    pg_sleep(100 * PG_MILLISECOND);
    app_pass(0.02);
    assert_int_equal(draw(), app_status().packets);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_pause_shows_the_present, app_close),
        cmocka_unit_test_teardown(a_new_choice_shows_at_once, app_close),
        cmocka_unit_test_teardown(a_late_frame_shows_the_present, app_close),
    };
    return cmocka_run_group_tests(tests, write_input, remove_input);
}
