#include "support/check.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "portglow/capture/demo.h"
#include "portglow/counters/derived_figures.h"
#include "portglow/output/state.h"
#include "support/sim_network.h"

enum { HISTORY = 16 << 20 };

/* Plays the demo for ever, saving as fast as it can. */
static void save_until_killed(const char *path, int ready) {
    pg_error error;
    pg_detector *detector = pg_detector_create(&(pg_detector_desc){0}, &error);
    pg_state *state = pg_state_open(
        &(pg_state_desc){.path = path, .history_bytes = HISTORY, .detector = detector, .interval = 1},
        &error);
    pg_rx_queues queues = {{pg_demo_open(&(pg_demo_desc){.seed = 1}, &error)}, 1};
    pg_player_desc desc = {.queues = &queues,
                           .history_bytes = HISTORY,
                           .speed = 10,
                           .loop = true,
                           .on_ticks = pg_detector_ticks,
                           .tick_context = detector};
    if (!state || !pg_state_start(state, &error))
        _exit(1);
    pg_state_resume(state, &desc);
    pg_state_follow(state, pg_player_start(&desc, &error));
    if (write(ready, "", 1) == 1)
        sleep(300);
    _exit(1);
}

static uint64_t saved_packets(const char *path) {
    pg_error error;
    pg_detector *detector = pg_detector_create(&(pg_detector_desc){0}, &error);
    pg_state *state =
        pg_state_open(&(pg_state_desc){.path = path, .history_bytes = HISTORY, .detector = detector}, &error);
    assert_ok(state && pg_state_start(state, &error), error);
    pg_player_desc desc = {0};
    pg_state_resume(state, &desc);
    uint64_t packets = 0;
    if (desc.resume) {
        const pg_counter *totals = pg_model_totals(desc.resume);
        packets = pg_summary_of(totals).all.packets;
        assert_int_equal(pg_counters_sum(totals, PG_KEY_FRAME_LENGTHS, PG_LONGEST_FRAME + 1).packets,
                         packets);
        pg_model_destroy(desc.resume);
    }
    assert_ok(pg_state_close(state, &error), error);
    pg_detector_destroy(detector);
    return packets;
}

/* Kills at random moments, and every other time just as the new file is being written. */
static void kill_9_leaves_a_file_that_opens(void **state) {
    (void)state;
    char folder[] = "/tmp/portglow-XXXXXX", path[64], draft[64], lock[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/state", folder);
    snprintf(draft, sizeof draft, "%s/state.portglow-draft", folder);
    snprintf(lock, sizeof lock, "%s/state.lock", folder);
    uint64_t random = 5, packets = 0;
    for (uint32_t round = 0; round < 12 || packets == 0; round++) {
        int ready[2], status;
        assert_true(round < 30 && pipe(ready) == 0);
        const pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0)
            save_until_killed(path, ready[1]);
        close(ready[1]);
        assert_int_equal(read(ready[0], &(char){0}, 1), 1);
        close(ready[0]);
        const uint64_t longest = round < 12 ? 200 : 1000 * round; /* a slow build needs time to save at all */
        pg_sleep((int64_t)(pg_random(&random) % longest) * PG_MILLISECOND);
        for (const int64_t end = pg_now() + PG_SECOND;
             round % 2 && access(draft, F_OK) != 0 && pg_now() < end;)
            continue;
        kill(child, SIGKILL);
        assert_true(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
        const uint64_t now = saved_packets(path);
        assert_true(now >= packets);
        packets = now;
    }
    assert_true(unlink(path) == 0 && unlink(lock) == 0 && rmdir(folder) == 0);
}

static bool load_into(pg_detector *detector, pg_detector *saved, const char *cut_short) {
    pg_sections sections = {0};
    pg_detector_transfer(saved, &sections);
    for (uint32_t at = 0; at < sections.count; at++)
        sections.list[at].size -= strcmp(sections.list[at].name.text, cut_short) == 0;
    sections.reading = true;
    pg_detector_transfer(detector, &sections);
    const bool whole = !*sections.failed.text && sections.count == 0;
    pg_sections_clear(&sections);
    return whole;
}

static void a_restored_detector_knows_what_the_saved_one_did(void **state) {
    (void)state;
    pg_error error;
    pg_detector *first = pg_detector_create(&(pg_detector_desc){0}, &error),
                *second = pg_detector_create(&(pg_detector_desc){0}, &error);
    sim_network net = sim_network_create(2);
    while (net.second < 4 * SIM_HOUR + 1000) {
        sim_send_ordinary(&net);
        sim_end_second(&net, pg_detector_ticks, first);
    }
    pg_detector_finish(first);
    const char *const names[] = {"alerts", "baseline", "baseline/ports.udp.service"};
    for (size_t at = 0; at < PG_COUNT(names); at++) {
        assert_false(load_into(second, first, names[at]));
        pg_detector_reset(second);
    }
    assert_true(load_into(second, first, ""));

    static float normals[2][PG_LEARNED_KEYS];
    pg_detector_normals(first, 0, PG_LEARNED_KEYS, normals[0]);
    pg_detector_normals(second, 0, PG_LEARNED_KEYS, normals[1]);
    assert_in_range(normals[1][pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, SIM_SYSLOG)], 40, 45);
    assert_memory_equal(normals[0], normals[1], sizeof normals[0]);
    pg_alert alerts[2];
    assert_true(pg_detector_alerts(first, &alerts[0], 1) && pg_detector_alerts(second, &alerts[1], 1));
    assert_string_equal(alerts[0].text, alerts[1].text);
    assert_true(alerts[0].id == alerts[1].id && alerts[0].end == alerts[1].end);
    sim_network_destroy(&net);
    pg_detector_destroy(first);
    pg_detector_destroy(second);
}

static void serialize_number(void *number, pg_serial *serial) {
    pg_serial_u64(serial, number);
}

static void reset_number(void *number) {
    *(uint64_t *)number = 0;
}

/* Opens the file with a section for the number, if there is one, and saves it with 1 added. */
static void run_with(const char *path, uint64_t *number) {
    pg_error error;
    pg_state_desc desc = {.path = path, .history_bytes = HISTORY};
    if (number)
        desc.sections[2] = (pg_state_section){
            .name = "number", .serialize = serialize_number, .reset = reset_number, .context = number};
    pg_state *state = pg_state_open(&desc, &error);
    assert_ok(state, error);
    if (number)
        ++*number;
    assert_ok(pg_state_start(state, &error) && pg_state_close(state, &error), error);
}

static void a_section_outlasts_a_run_that_has_no_owner_for_it(void **state) {
    (void)state;
    char folder[] = "/tmp/portglow-XXXXXX";
    assert_non_null(mkdtemp(folder));
    const pg_label path = pg_format("%s/state", folder);
    run_with(path.text, &(uint64_t){40});
    run_with(path.text, NULL);
    uint64_t number = 0;
    run_with(path.text, &number);
    assert_int_equal(number, 42);
    assert_true(unlink(path.text) == 0 && unlink(pg_format("%s/state.lock", folder).text) == 0 &&
                rmdir(folder) == 0);
}

int main(void) {
    setenv("TZ", "UTC", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kill_9_leaves_a_file_that_opens),
        cmocka_unit_test(a_restored_detector_knows_what_the_saved_one_did),
        cmocka_unit_test(a_section_outlasts_a_run_that_has_no_owner_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
