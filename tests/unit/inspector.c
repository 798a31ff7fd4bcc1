/* The background inspector and the selected model, following a real player. */
#include <pcap/pcap.h>
#include <string.h>
#include <unistd.h>

#include "portglow/capture/file.h"
#include "portglow/capture/writer.h"
#include "portglow/counters/derived_figures.h"
#include "portglow/playback/player.h"
#include "portglow/query/inspector.h"
#include "portglow/query/selected_model.h"
#include "support/check.h"
#include "support/host_traffic.h"
#include "support/measure.h"

enum { PACKETS = 10000, SECONDS = 100 };

static host_packet packets[PACKETS];
static pg_batch everything;
static const char *path, *cut_path;
static const pg_selection domain = {.target = {PG_PICK_PORTS, 53, 53, PG_SHOW_DST, PG_SHOW_UDP, 0}};
static const pg_selection domain_filter = {.filter = "udp dst port 53 or (vlan and udp dst port 53)"};

typedef struct fixture {
    pg_rx_queues queues;
    pg_player *player;
    pg_packet_archive archive;
    int64_t now;
} fixture;

static int write_capture(void **state) {
    *state = NULL;
    uint64_t seed = 8;
    for (uint32_t at = 0; at < PACKETS; at++)
        packets[at] = host_packet_random(&seed, at * (SECONDS * PG_SECOND / PACKETS));
    /* The end of the input, and the start of a tick, at the very time of a packet that counts. */
    packets[PACKETS - 1] = (host_packet){.port = {53, 53}, .time = SECONDS * PG_SECOND};
    everything = host_traffic_batch(packets, PACKETS);
    path = measure_scratch("played.pcap");
    cut_path = measure_scratch("cut.pcap");
    uint64_t size = 0;
    for (uint32_t copy = 0; copy < 2; copy++) {
        pg_error error;
        pg_writer *writer = pg_writer_open(&(pg_writer_desc){.path = copy ? cut_path : path}, &error);
        assert_ok(writer && pg_writer_add(writer, &everything, &error), error);
        size = pg_writer_size(writer);
        assert_ok(pg_writer_close(writer, &error), error);
    }
    return truncate(cut_path, (off_t)size - 1);
}

static int64_t read_clock(void *now) {
    return *(const int64_t *)now;
}

/* The state comes in as the way to play, or NULL. */
static int open_stage(void **state) {
    const char *way = *state ? *state : "";
    const char *const *input = strcmp(way, "cut") == 0 ? &cut_path : &path;
    fixture *made = *state = pg_alloc(1, sizeof *made);
    pg_error error;
    made->queues =
        (pg_rx_queues){{pg_file_open(&(pg_file_desc){.paths = input, .path_count = 1}, &error)}, 1};
    assert_ok(made->queues.list[0], error);
    const pg_player_desc desc = {.queues = &made->queues,
                                 .history_bytes = 16 << 20,
                                 .paused = true,
                                 .index = true,
                                 .loop = strcmp(way, "loop") == 0,
                                 .clock = read_clock,
                                 .clock_context = &made->now};
    made->player = pg_player_start(&desc, &error);
    made->archive.recording = made->player ? pg_player_recording(made->player) : NULL;
    assert_ok(made->player, error);
    return 0;
}

static int close_stage(void **state) {
    fixture *made = *state;
    pg_player_destroy(made->player);
    pg_rx_queues_close(&made->queues);
    pg_packet_ring_destroy(made->archive.recent);
    free(made);
    return 0;
}

/* Past the last second is the end. */
static int64_t go_to(pg_player *player, int64_t second) {
    pg_player_settle(player);
    if (second > SECONDS)
        pg_player_go_to_end(player);
    else
        pg_player_seek(player, second * PG_SECOND);
    pg_player_settle(player);
    return pg_player_describe(player).time;
}

static uint64_t to_domain(int64_t from, int64_t to) {
    uint64_t count = 0;
    for (const host_packet *packet = packets; packet < packets + PACKETS; packet++)
        count += packet->time >= from && packet->time < to && packet->transport == PG_TRANSPORT_UDP &&
                 packet->port[PG_SIDE_DST] == 53;
    return count;
}

static pg_query_result answer(pg_inspector *inspector) {
    pg_query_result result;
    pg_error error = {0};
    pg_inspector_wait_idle(inspector);
    assert_ok(pg_inspector_read(inspector, &result, &error) == PG_OUTCOME_DONE, error);
    return result;
}

static pg_query_result shown(pg_inspector *inspector) {
    const pg_query_result result = answer(inspector);
    assert_int_equal(result.total.packets, to_domain(result.from, result.to));
    assert_true(result.total.packets > 0);
    return result;
}

static void save_and_count(pg_inspector *inspector, const char *stem, const char *name,
                           const pg_query_result *result) {
    pg_saved saved;
    pg_error error = {0};
    assert_true(pg_inspector_save(inspector, measure_scratch(stem)));
    pg_inspector_wait_idle(inspector);
    assert_ok(pg_inspector_saved(inspector, &saved, &error) == PG_OUTCOME_DONE, error);
    assert_int_equal(pg_inspector_saved(inspector, &saved, &error), PG_OUTCOME_NONE);
    assert_string_equal(saved.path, measure_scratch(name));

    pcap_t *pcap = pcap_open_offline(saved.path, error.text);
    assert_ok(pcap, error);
    pg_counter read = {0};
    for (struct pcap_pkthdr header; pcap_next(pcap, &header);)
        pg_counter_add(&read, (pg_counter){1, header.len});
    pcap_close(pcap);
    assert_memory_equal(&read, &result->total, sizeof read);
}

static void the_result_follows_the_playhead_and_a_save_is_the_result_shown(void **state) {
    const pg_packet_archive *archive = &((fixture *)*state)->archive;
    pg_player *player = ((fixture *)*state)->player;
    pg_inspector *inspector = pg_inspector_create(archive);
    pg_query_result result;
    assert_int_equal(pg_inspector_read(inspector, &result, &(pg_error){0}), PG_OUTCOME_NONE);
    assert_false(pg_inspector_save(inspector, measure_scratch("early")));

    go_to(player, 60);
    pg_inspector_select(inspector, &(pg_selection){0}, 0);
    pg_inspector_select(inspector, &domain, 0);
    result = shown(inspector);
    assert_true(result.from / PG_SECOND == 35 && result.to / PG_SECOND == 65);
    go_to(player, 10);
    pg_inspector_wait_idle(inspector);
    save_and_count(inspector, "file", "file.pcapng", &result);
    result = shown(inspector);
    assert_true(result.from == 0 && result.to / PG_SECOND == 15);
    save_and_count(inspector, "file", "file-2.pcapng", &result);

    pg_inspector_select(inspector, NULL, 0);
    assert_int_equal(pg_inspector_read(inspector, &result, &(pg_error){0}), PG_OUTCOME_NONE);
    pg_inspector_destroy(inspector);
}

static void capture(const pg_packet_archive *archive, uint32_t first, uint32_t count) {
    const pg_batch part = pg_batch_part(&everything, first, count);
    const pg_batch_consumer consumer = pg_packet_ring_consumer(archive->recent);
    consumer.consume(consumer.context, 0, &part, &(pg_error){0});
}

static void a_flood_that_outruns_the_playhead_is_inspected_by_its_newest_packets(void **state) {
    pg_packet_archive *archive = &((fixture *)*state)->archive;
    go_to(((fixture *)*state)->player, 10);
    archive->recent =
        pg_packet_ring_create(&(pg_packet_ring_desc){.bytes = 512 << 10, .keep_payloads = true});
    capture(archive, 0, PACKETS);
    for (int follows_link = 0; follows_link < 2; follows_link++) {
        pg_recording_set_playhead(
            archive->recording,
            (pg_playhead){.time = 10 * PG_SECOND, .speed = 1, .follows_link = follows_link});
        pg_inspector *inspector = pg_inspector_create(archive);
        pg_inspector_select(inspector, &domain, 0);
        const pg_query_result result = answer(inspector);
        assert_int_equal(result.gone, !follows_link);
        assert_int_equal(result.total.packets > 0, follows_link);
        assert_int_equal(result.total.packets, to_domain(result.from, result.to));
        pg_inspector_destroy(inspector);
    }
}

static void a_live_result_can_be_saved_after_the_buffer_has_dropped_it(void **state) {
    pg_packet_archive *archive = &((fixture *)*state)->archive;
    pg_player *player = ((fixture *)*state)->player;
    archive->recent =
        pg_packet_ring_create(&(pg_packet_ring_desc){.bytes = 512 << 10, .keep_payloads = true});
    capture(archive, 0, 1000);
    go_to(player, 10);
    pg_inspector *inspector = pg_inspector_create(archive);
    pg_inspector_select(inspector, &domain, 0);
    const pg_query_result result = shown(inspector);
    capture(archive, 1000, PACKETS - 1000);
    save_and_count(inspector, "live", "live.pcapng", &result);
    pg_inspector_destroy(inspector);
}

/* Returns with it locked. */
static const pg_model *filtered_at(pg_selected_model *selected, pg_player *player, int64_t time,
                                   pg_selected_status *status) {
    const pg_player_status playhead = pg_player_describe(player);
    pg_selected_model_ask(selected, &(pg_question){.selection = domain_filter,
                                                   .time = time,
                                                   .pass_start = playhead.pass_start,
                                                   .length = playhead.length});
    pg_selected_model_wait(selected);
    return pg_selected_model_lock(selected, status);
}

static void assert_not_kept(pg_player *player, const pg_packet_archive *archive, int64_t seconds, bool gone) {
    const int64_t time = go_to(player, seconds);
    pg_inspector *inspector = pg_inspector_create(archive);
    pg_inspector_select(inspector, &domain, 0);
    pg_inspector_wait_idle(inspector);
    pg_error error;
    pg_query_result result;
    assert_int_equal(pg_inspector_read(inspector, &result, &error), PG_OUTCOME_DONE);
    pg_inspector_destroy(inspector);
    assert_int_equal(result.gone, gone);

    pg_selected_status status;
    pg_selected_model *selected = pg_selected_model_create(archive);
    pg_coverage coverage;
    pg_model_coverage(filtered_at(selected, player, time, &status), &coverage);
    pg_selected_model_unlock(selected);
    pg_selected_model_destroy(selected);
    assert_true(status.dropped);
    assert_int_equal(status.from == status.to, gone);
    assert_true(coverage.rates_from == status.from && (gone || status.from >= archive->start));
}

static void packets_that_the_buffer_lacks_are_not_taken_for_none(void **state) {
    pg_packet_archive *archive = &((fixture *)*state)->archive;
    pg_player *player = ((fixture *)*state)->player;
    archive->recent =
        pg_packet_ring_create(&(pg_packet_ring_desc){.bytes = 512 << 10, .keep_payloads = true});
    archive->start = 50 * PG_SECOND; /* as after saved state */
    assert_not_kept(player, archive, 10, true);
    assert_not_kept(player, archive, 60, false);
    archive->start = 0;
    capture(archive, 0, PACKETS);
    assert_not_kept(player, archive, 10, true);
    assert_not_kept(player, archive, SECONDS, false);
}

static void follow_seeks(pg_player *player, const pg_packet_archive *archive) {
    static const int64_t seconds[] = {20, 21, 90, 5, 0, 50, SECONDS + 1};
    pg_selected_model *selected = pg_selected_model_create(archive);
    for (size_t at = 0; at < PG_COUNT(seconds); at++) {
        const int64_t time = go_to(player, seconds[at]);
        pg_selected_status status;
        const pg_model *narrow = filtered_at(selected, player, time, &status);
        const uint32_t key = pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, 53);
        const uint64_t accepted = pg_summary_of(pg_model_totals(narrow)).all.packets;
        const float rate = pg_ewma_at(pg_model_ewmas(narrow)[key], time).packets;
        pg_selected_model_unlock(selected);
        const pg_model *whole = pg_player_lock(player);
        const uint64_t played = pg_summary_of(pg_model_totals(whole)).all.packets;
        const float true_rate = pg_ewma_at(pg_model_ewmas(whole)[key], time).packets;
        pg_player_unlock(player);
        assert_true(status.from == 0 && status.answered && !status.missed && !*status.fault);
        assert_int_equal(accepted, to_domain(0, seconds[at] * PG_SECOND));
        assert_int_equal(played, PG_MIN(seconds[at], SECONDS) * (PACKETS / SECONDS));
        assert_float_equal(rate, true_rate, 1e-3);
    }
    pg_selected_model_destroy(selected);
}

static void a_filter_follows_a_file_through_seeks(void **state) {
    follow_seeks(((fixture *)*state)->player, &((fixture *)*state)->archive);
}

static void a_filter_follows_the_buffer_through_rewinds(void **state) {
    pg_packet_archive *archive = &((fixture *)*state)->archive;
    pg_player *player = ((fixture *)*state)->player;
    archive->recent = pg_packet_ring_create(&(pg_packet_ring_desc){0});
    capture(archive, 0, PACKETS);
    follow_seeks(player, archive);
}

static void a_file_that_is_cut_short_gives_what_can_be_read(void **state) {
    const pg_packet_archive *archive = &((fixture *)*state)->archive;
    pg_player *player = ((fixture *)*state)->player;
    go_to(player, 99);
    pg_inspector *inspector = pg_inspector_create(archive);
    pg_inspector_select(inspector, &domain, 0);
    const pg_query_result result = answer(inspector);
    assert_true(result.cut_short);
    assert_int_equal(result.total.packets, to_domain(result.from, result.to) - 1);
    save_and_count(inspector, "part", "part.pcapng", &result);
    pg_inspector_destroy(inspector);
}

static void both_carry_on_through_a_loop(void **state) {
    fixture *made = *state;
    pg_player *player = made->player;
    go_to(made->player, 95);
    pg_error error;
    pg_selected_model *selected = pg_selected_model_create(&made->archive);
    pg_inspector *inspector = pg_inspector_create(&made->archive);
    pg_inspector_select(inspector, &domain, 0);
    const pg_query_result before = shown(inspector);

    pg_player_pause(player, false);
    for (uint32_t second = 0; second < 12; second++, made->now += PG_SECOND) {
        pg_player_settle(player);
        const pg_model *whole = pg_player_lock(player);
        const uint32_t key = pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, 53);
        const int64_t time = pg_model_time(whole);
        const uint64_t played = pg_model_totals(whole)[key].packets;
        pg_player_unlock(player);
        const uint64_t accepted =
            pg_model_totals(filtered_at(selected, player, time, &(pg_selected_status){0}))[key].packets;
        pg_selected_model_unlock(selected);
        assert_int_equal(accepted, played);
    }
    const pg_player_status status = pg_player_describe(player);
    assert_int_equal(status.pass, 1);
    save_and_count(inspector, "loop", "loop.pcapng", &before);
    pg_query_result after;
    assert_ok(pg_inspector_read(inspector, &after, &error) == PG_OUTCOME_DONE, error);
    assert_int_equal(after.from, status.pass_start);
    assert_int_equal(after.total.packets, to_domain(0, after.to - after.from));
    pg_inspector_destroy(inspector);
    pg_selected_model_destroy(selected);
}

#define STAGED_AS(test, way) cmocka_unit_test_prestate_setup_teardown(test, open_stage, close_stage, way)
#define STAGED(test) STAGED_AS(test, NULL)

int main(void) {
    const struct CMUnitTest tests[] = {
        STAGED(the_result_follows_the_playhead_and_a_save_is_the_result_shown),
        STAGED(a_flood_that_outruns_the_playhead_is_inspected_by_its_newest_packets),
        STAGED(a_live_result_can_be_saved_after_the_buffer_has_dropped_it),
        STAGED(packets_that_the_buffer_lacks_are_not_taken_for_none),
        STAGED(a_filter_follows_a_file_through_seeks),
        STAGED_AS(a_file_that_is_cut_short_gives_what_can_be_read, "cut"),
        STAGED_AS(both_carry_on_through_a_loop, "loop"),
        STAGED(a_filter_follows_the_buffer_through_rewinds)};
    return cmocka_run_group_tests(tests, write_capture, NULL);
}
