/* What the screen says of directions and links. */
#include "support/check.h"

#include <string.h>

#include "src/render/direction_panels.h"
#include "support/composed_frame.h"
#include "support/render_fixture.h"

#define MINUTE (60 * PG_SECOND)
#define HOUR (60 * MINUTE)

static void add_link(render_fixture *self, const char *name, pg_capacity capacity) {
    pg_link_list *list = &self->data->links;
    list->links[list->count] = (pg_link_status){.capacity = capacity, .live = true, .drops.known = true};
    snprintf(list->links[list->count].name, PG_LINK_NAME_SIZE, "%s", name);
    list->by_name[list->count] = (uint8_t)list->count;
    list->count++;
}

static void count_bytes(pg_model *model, uint32_t key, uint64_t bytes) {
    pg_model_add(model, pg_model_time(model) / PG_TICK,
                 (pg_delta){&(pg_counter_update){key, {100, bytes}}, 1});
}

/* Counts at once what `duration` brings at so many bits a second. */
static void send(render_fixture *self, uint32_t link, pg_direction direction, double rate, int64_t duration) {
    const uint64_t bytes = (uint64_t)(rate / 8 * (double)duration / PG_SECOND);
    count_bytes(self->model, pg_key_proto_class(&(pg_decoded){.network = PG_NETWORK_IPV4}), bytes);
    count_bytes(self->model, pg_key_link(link, direction), bytes);
}

static void pass(pg_model *model, int64_t duration) {
    pg_model_advance(model, pg_model_time(model) + duration);
}

static bool shows(render_fixture *self, const char *text) {
    const pg_draw_list *list = screen_draw_list(self->renderer);
    for (uint32_t at = 0; at < list->written_count; at++)
        if (strstr(list->written[at].text, text))
            return true;
    return false;
}

static render_fixture *open_live(void) {
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    self->data->status.kind = PG_SOURCE_LIVE;
    return self;
}

static void the_headline_names_the_fullest_link_and_its_direction(void **state) {
    (void)state;
    render_fixture *self = open_live();
    add_link(self, "lan0", (pg_capacity){1000000000, 1000000000});
    add_link(self, "wan0", (pg_capacity){100000000, 20000000});
    for (int tick = 0; tick < 100; tick++, pass(self->model, PG_TICK)) {
        send(self, 0, PG_DIRECTION_IN, 300e6, PG_TICK);
        send(self, 1, PG_DIRECTION_IN, 10e6, PG_TICK);
        send(self, 1, PG_DIRECTION_OUT, 19e6, PG_TICK);
        send(self, 0, PG_DIRECTION_NONE, 1e6, PG_TICK);
    }
    fixture_compose(self);
    static const char *const words[] = {"310",
                                        "30%",
                                        "of 1 Gbit/s",
                                        "lan0",
                                        "19.0",
                                        "95%",
                                        "of 20 Mbit/s",
                                        "wan0",
                                        "FULL",
                                        "other",
                                        "peak 330 Mbit/s combined"};
    for (size_t at = 0; at < PG_COUNT(words); at++)
        if (!shows(self, words[at]))
            fail_msg("\"%s\" is not shown", words[at]);
    assert_false(shows(self, "--local"));

    for (int tick = 0; tick < 100; tick++, pass(self->model, PG_TICK))
        send(self, 0, PG_DIRECTION_TRANSIT, 500e6, PG_TICK);
    fixture_compose(self);
    assert_true(shows(self, "--local") && !shows(self, "FULL"));
    assert_true(shows(self, "All traffic"));

    send(self, 0, PG_DIRECTION_TRANSIT, 5e12, PG_TICK);
    pass(self->model, PG_TICK);
    fixture_compose(self);
    assert_true(shows(self, "--local") && shows(self, "Bandwidth") && !shows(self, "All traffic"));
    fixture_close(self);
}

static uint32_t green_edge_pixels(double local_rate) {
    render_fixture *self = open_live();
    add_link(self, "wan0", (pg_capacity){0});
    for (int second = 0; second < 60; second++, pass(self->model, PG_SECOND)) {
        send(self, 0, PG_DIRECTION_IN, second % 4 ? 0 : 100e6, PG_SECOND);
        send(self, 0, PG_DIRECTION_LOCAL, second % 4 ? 0 : local_rate, PG_SECOND);
    }
    self->view = (pg_view){.id = PG_VIEW_LINKS};
    fixture_draw(self);
    uint32_t count = 0;
    for (const uint8_t *pixel = self->rgb; pixel < self->rgb + (size_t)1280 * 720 * 3; pixel += 3)
        count += pixel[1] > 170 && pixel[0] < 80;
    fixture_close(self);
    return count;
}

static void a_little_local_traffic_leaves_a_download_green(void **state) {
    (void)state;
    assert_true(green_edge_pixels(0.5e6) > green_edge_pixels(0) * 0.7);
}

static void graphs_have_true_rates_and_leave_gaps_unknown(void **state) {
    (void)state;
    render_fixture *self = open_live();
    add_link(self, "old0", (pg_capacity){0});
    add_link(self, "new0", (pg_capacity){0});
    self->data->links.links[0].live = false;
    self->data->links.links[1].state = PG_INTERFACE_NO_CARRIER;
    for (uint32_t link = 0; link < 2; link++) {
        if (link)
            pg_model_resume(self->model, pg_model_time(self->model) + 6 * HOUR, 0);
        for (int minute = 0; minute < 9 * 60; minute++, pass(self->model, MINUTE))
            send(self, link, PG_DIRECTION_OUT, link ? 8e6 : 40e6, MINUTE);
    }
    self->view = (pg_view){.id = PG_VIEW_LINKS, .period = PG_PERIOD_DAY};
    fixture_compose(self);
    assert_true(shows(self, "peak 40.0 Mbit/s") && shows(self, "peak 8.00 Mbit/s"));
    assert_true(shows(self, PG_NOT_RUNNING) && shows(self, "not seen in that run"));
    assert_true(shows(self, "NOT CAPTURED") && shows(self, "NO CARRIER"));
    self->view.period = PG_PERIOD_HOUR;
    fixture_compose(self);
    assert_true(shows(self, "new0") && !shows(self, "old0") && !shows(self, PG_NOT_RUNNING));
    fixture_close(self);
}

static void update(pg_link_history *history, pg_model *model, pg_period period) {
    pg_coverage coverage;
    pg_model_coverage(model, &coverage);
    pg_link_history_update(history, model, &coverage, 1, period, false);
}

static void sums_kept_between_frames_are_those_made_afresh(void **state) {
    (void)state;
    const uint32_t keys[] = {pg_key_link(3, PG_DIRECTION_IN), PG_LAST_KEY_VLANS};
    for (pg_period period = PG_PERIOD_HOUR; period <= PG_PERIOD_MONTH; period++) {
        pg_model *model = pg_model_create(0);
        pg_link_history *kept = pg_alloc(1, sizeof *kept);
        uint64_t seed = period;
        for (uint32_t round = 0; round < 4000; round++) {
            count_bytes(model, keys[pg_random(&seed) % 2], pg_random(&seed) % 100000);
            pass(model, (int64_t)(pg_random(&seed) % (UINT64_C(2) << round / 250)) * PG_TICK);
            if (pg_random(&seed) % 4)
                continue;
            pg_link_history *fresh = pg_alloc(1, sizeof *fresh);
            update(kept, model, period);
            update(fresh, model, period);
            for (int64_t step = fresh->first; step * fresh->step < fresh->to; step++)
                for (size_t at = 0; at < PG_COUNT(keys); at++)
                    assert_int_equal(pg_link_history_bytes(kept, keys[at], step),
                                     pg_link_history_bytes(fresh, keys[at], step));
            pg_link_history_free(fresh);
            free(fresh);
        }
        assert_true(pg_model_time(model) > 30 * (24 * HOUR) / 2);
        pg_link_history_free(kept);
        free(kept);
        pg_model_destroy(model);
    }
}

static void labels_never_overlap(void **state) {
    (void)state;
    static const uint32_t sizes[][2] = {{1280, 720}, {1920, 1080}, {640, 480}, {720, 1280}, {3840, 1080}};
    render_fixture *self = open_live();
    self->data->status.stamp = INT64_C(1700000000) * PG_SECOND;
    for (uint32_t link = 0; link < 40; link++) {
        add_link(self, link % 2 ? "eth0" : "\\Device\\NPF_{01234567-89AB-CDEF-0123-456789ABCDEF}",
                 link % 3 == 2 ? (pg_capacity){0} : (pg_capacity){100000000, 2500000});
        self->data->links.links[link].drops.count = link * 12345u;
        for (int tick = 0; tick < 30; tick++, pass(self->model, PG_TICK)) {
            for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++)
                send(self, link, direction, 99e6 * (direction ? 1 : 3), PG_TICK);
            count_bytes(self->model, PG_KEY_VLANS + link * 100, 99999);
        }
        for (uint32_t round = 0; (link < 5 || link == 39) && round < PG_COUNT(sizes) * 12; round++) {
            self->data->width = sizes[round / 12][0];
            self->data->height = sizes[round / 12][1];
            self->view = (pg_view){.id = round % 2 ? PG_VIEW_LINKS : PG_VIEW_OVERVIEW,
                                   .measure = round / 2 % 2,
                                   .font_scale = 1 + 0.5f * (float)(round / 4 % 3)};
            fixture_compose(self);
            fixture_assert_clear_text(screen_draw_list(self->renderer));
        }
    }
    fixture_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_headline_names_the_fullest_link_and_its_direction),
        cmocka_unit_test(a_little_local_traffic_leaves_a_download_green),
        cmocka_unit_test(graphs_have_true_rates_and_leave_gaps_unknown),
        cmocka_unit_test(sums_kept_between_frames_are_those_made_afresh),
        cmocka_unit_test(labels_never_overlap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
