/* The top conversations and hosts of history against plain sums, and their way to the frame data. */
#include <unistd.h>

#include "portglow/capture/writer.h"
#include "portglow/store/conversation_history.h"
#include "support/app_fixture.h"
#include "support/host_traffic.h"
#include "support/measure.h"
#include "support/tick_summaries.h"

#define HOUR (3600 * PG_SECOND)

enum { KEYS = 30000, SERVERS = 700 };

/* Client `number` sends one packet to its server. */
static pg_conversation packet_of(uint32_t number, uint32_t length, int64_t time) {
    const pg_conversation_key key = {{{(uint64_t)(KEYS + number % SERVERS) << 32}, {(uint64_t)number << 32}},
                                     pg_conversation_rest(53 | 40000u << 16, 17, 4, PG_TRANSPORT_UDP)};
    const uint32_t hash = (uint32_t)pg_conversation_hash(&key, pg_conversation_seed());
    return (pg_conversation){key, hash, 0, {{0, 0}, {1, length}}, time, time};
}

typedef struct truth {
    pg_counter lists[PG_SUMMARY_LISTS][KEYS], total;
} truth;

/* By Zipf's law, but with every hundredth client's packets large. */
static pg_conversation *random_tick(uint64_t *seed, uint32_t count, int64_t time, truth *sums) {
    pg_conversation *records = pg_alloc(count, sizeof *records);
    for (uint32_t at = 0; at < count; at++) {
        const uint64_t luck = pg_random(seed);
        const uint32_t number = (uint32_t)((luck >> 32) % (KEYS >> luck % 13));
        records[at] = packet_of(number, number % 100 == 99 ? 9000 : 60, time);
        pg_counter_add(&sums->lists[PG_LIST_CONVERSATIONS][number], records[at].sent[1]);
        pg_counter_add(&sums->lists[PG_SIDE_SRC][number], records[at].sent[1]);
        pg_counter_add(&sums->lists[PG_SIDE_DST][number % SERVERS], records[at].sent[1]);
        pg_counter_add(&sums->total, records[at].sent[1]);
    }
    return records;
}

/* Uses the sums up. The first of each list is the true one, in both units. */
static void assert_bounds(const pg_conversation_summary *summary, truth *sums, bool exact) {
    assert_memory_equal(&summary->total, &sums->total, sizeof sums->total);
    for (uint32_t number = 0; number < PG_SUMMARY_LISTS; number++) {
        const pg_summary_list *list = &summary->lists[number];
        assert_in_range(list->count, PG_SUMMARY_ROWS + 1, 2 * PG_SUMMARY_ROWS);
        for (const pg_summary_entry *entry = list->entries; entry != list->entries + list->count; entry++) {
            const uint64_t address = entry->record.key.address[number == PG_LIST_CONVERSATIONS][0] >> 32;
            pg_counter *whole = &sums->lists[number][address % KEYS];
            const pg_counter known = pg_conversation_total(&entry->record);
            assert_in_range(whole->packets, known.packets, known.packets + entry->error.packets * !exact);
            assert_in_range(whole->bytes, known.bytes, known.bytes + entry->error.bytes * !exact);
            *whole = (pg_counter){0};
        }
        for (const pg_counter *rest = sums->lists[number]; rest != sums->lists[number] + KEYS; rest++)
            assert_true(rest->packets <= list->floor.packets && rest->bytes <= list->floor.bytes);
        const pg_summary_entry *ranked[PG_SUMMARY_ROWS];
        pg_conversation_summary_rank(list, PG_UNIT_PACKETS, PG_SUMMARY_ROWS, ranked);
        assert_true(pg_conversation_total(&ranked[0]->record).packets > list->floor.packets);
        pg_conversation_summary_rank(list, PG_UNIT_BITS, PG_SUMMARY_ROWS, ranked);
        assert_true(pg_conversation_total(&ranked[0]->record).bytes > list->floor.bytes);
    }
}

static void *allocate(void *context, size_t size) {
    (void)context;
    return malloc(size);
}

static void packing_loses_nothing_of_a_record(void **state) {
    (void)state;
    enum { COUNT = 5000 };
    static pg_conversation records[COUNT];
    uint64_t seed = 4;
    for (uint32_t at = 0; at < COUNT; at++) {
        pg_conversation *record = &records[at];
        const bool v6 = at % 9 == 8;
        for (uint32_t end = 0; end < PG_ENDS; end++) {
            record->key.address[end][0] = pg_random(&seed) << 32 * !v6;
            record->key.address[end][1] = pg_random(&seed) * v6;
            record->sent[end] = (pg_counter){pg_random(&seed) % 70000, pg_random(&seed) % 4500000000};
        }
        record->key.rest =
            pg_conversation_rest(pg_random(&seed), pg_random(&seed), v6 ? 6 : 4, at % PG_KIND_HOST);
        record->hash = (uint32_t)pg_conversation_hash(&record->key, 7);
        record->flags = pg_random(&seed) % (2 * PG_SERVER_IS_END_1);
        record->first = at ? 8 * PG_SECOND + (int64_t)(pg_random(&seed) % (5 * PG_SECOND)) : 10 * PG_SECOND;
        record->last = record->first + (int64_t)(pg_random(&seed) % PG_SECOND);
    }
    const pg_packed_conversations packed =
        pg_conversations_pack((pg_conversations){records, COUNT}, allocate, NULL);
    assert_int_equal(pg_packed_conversations_count(&packed), COUNT);
    assert_in_range(packed.short_count, COUNT / 3, COUNT * 2 / 3);
    for (uint32_t at = 0, shorts = 0, wholes = packed.short_count; at < COUNT; at++) {
        pg_conversation back = pg_packed_conversation_unpack(&packed, PG_MIN(shorts, COUNT - 1), 7);
        if (shorts < packed.short_count && back.hash == records[at].hash)
            shorts++;
        else
            back = pg_packed_conversation_unpack(&packed, wholes++, 7);
        assert_memory_equal(&back, &records[at], sizeof back);
    }
    free((void *)packed.whole.list);
}

/* That a sample's records stand for. */
static uint64_t packets_of(const pg_conversation_sample *sample) {
    uint64_t packets = 0;
    for (const pg_conversation *each = sample->records; each < sample->records + sample->record_count; each++)
        packets += each->sent[1].packets << (each->flags & PG_SAMPLED_HEAVY ? 0 : sample->level);
    return packets;
}

static void a_tick_has_one_sample_that_stands_for_all_of_it(void **state) {
    (void)state;
    for (uint32_t count = 1000; count <= 200000; count *= 14) {
        uint64_t seed = count;
        pg_conversation *records = pg_alloc(count, sizeof *records);
        for (uint32_t at = 0; at < count; at++)
            records[at] = packet_of(at % 2 ? at % 10 : 10 + (uint32_t)(pg_random(&seed) % count), 60, 0);
        const pg_packed_conversations whole = {{records, count}},
                                      parts[] = {{{records + 333, count - 333}}, {{records, 333}}};
        pg_conversation_sample *one,
            *other = pg_conversation_sample_of(&(pg_tick_records){parts, PG_COUNT(parts)});
        pg_conversation_summary_release(pg_conversation_summary_of(&(pg_tick_records){&whole, 1}, &one));
        assert_in_range(packets_of(one), count * 0.97, count * 1.03);
        assert_same_samples(one, other);
        assert_int_equal(one->level == 0, count == 1000);
        assert_in_range(one->flags_count, count / 1000, PG_SAMPLE_SIZE * 9 / 8);
        free(one);
        free(other);
        free(records);
    }
}

static void a_tick_has_one_summary_however_it_is_split(void **state) {
    (void)state;
    for (uint32_t count = 1000; count <= 200000; count *= 14) {
        truth *sums = pg_alloc(1, sizeof *sums);
        pg_conversation *records = random_tick(&(uint64_t){count}, count, 0, sums);
        const pg_packed_conversations parts[] = {
            pg_conversations_pack((pg_conversations){records + 333, count - 333}, allocate, NULL),
            {{records, 0}},
            {{records, 333}}};
        pg_conversation_summary *whole = pg_conversation_summary_of(
                                    &(pg_tick_records){&(pg_packed_conversations){{records, count}}, 1},
                                    NULL),
                                *split = pg_conversation_summary_of(
                                    &(pg_tick_records){parts, PG_COUNT(parts)}, NULL);
        assert_same_summaries(whole, split);
        assert_bounds(whole, sums, true);
        pg_conversation_summary_release(whole);
        pg_conversation_summary_release(split);
        free((void *)parts[0].whole.list);
        free(records);
        free(sums);
    }
}

static pg_conversation_history *history_keeping(int64_t keep) {
    pg_conversation_history *history = pg_conversation_history_create();
    pg_conversation_history_configure(history, &(pg_conversation_history_desc){.keep = keep});
    return history;
}

static pg_conversation_summary *read_span(pg_conversation_history *history, int64_t from, int64_t to) {
    return pg_conversation_history_read(history, &(pg_conversation_span){from, to, 0});
}

static void merged_stretches_bound_every_count_at_any_pace(void **state) {
    (void)state;
    enum { TICKS = 400, PACKETS = 600 };
    pg_conversation_history *leaping = history_keeping(48 * HOUR), *stepping = history_keeping(48 * HOUR);
    truth *sums = pg_alloc(1, sizeof *sums);
    uint64_t seed = 2;
    int64_t time = 0;
    for (uint32_t tick = 0; tick < TICKS; tick++) {
        const int64_t next = time + PG_TICK * (tick % 20 ? 1 + tick % 7 : 15000);
        for (; time < next; time = PG_MIN(time + 7 * PG_TICK, next))
            pg_conversation_history_advance(stepping, time);
        pg_conversation *records = random_tick(&seed, PACKETS, time, sums);
        pg_conversation_summary *whole = pg_conversation_summary_of(
            &(pg_tick_records){&(pg_packed_conversations){{records, PACKETS}}, 1}, NULL);
        pg_conversation_history_add_summary(leaping, time / PG_TICK, whole);
        pg_conversation_summary_release(whole);
        for (uint32_t first = 0; first < PACKETS; first += 200)
            pg_conversation_history_add(stepping, time / PG_TICK,
                                        &(pg_packed_conversations){{records + first, 200}});
        free(records);
    }
    pg_conversation_history_advance(leaping, time);
    pg_conversation_summary *one = read_span(leaping, 0, time + 1), *other = read_span(stepping, 0, time + 1);
    assert_same_summaries(one, other);
    assert_bounds(one, sums, false);
    pg_conversation_summary_release(one);
    pg_conversation_summary_release(other);
    pg_conversation_history_destroy(leaping);
    pg_conversation_history_destroy(stepping);
    free(sums);
}

static void history_is_bounded_and_forgets(void **state) {
    (void)state;
    pg_conversation_history *history = history_keeping(48 * HOUR);
    for (int64_t time = 0; time <= 50 * HOUR; time += PG_SECOND) {
        const pg_conversation record = packet_of(1, 100, time);
        pg_conversation_history_add(history, time / PG_TICK, &(pg_packed_conversations){{&record, 1}});
    }
    assert_null(read_span(history, 0, 2 * HOUR));
    pg_conversation_span span = {3 * HOUR + PG_SECOND, 3 * HOUR + 2 * PG_SECOND, 0};
    pg_conversation_summary *old = pg_conversation_history_read(history, &span);
    assert_int_equal(span.from, 3 * HOUR);
    assert_int_equal(span.to, 3 * HOUR + 599 * PG_SECOND + PG_TICK);
    assert_int_equal(old->total.packets, 600);
    assert_in_range(pg_conversation_history_charge(history, 1) / old->size, 1400, 1700);
    pg_conversation_summary_release(old);
    pg_conversation_history_advance(history, 98 * HOUR + PG_SECOND);
    assert_in_range(pg_conversation_history_charge(history, 1), 0, 200);
    pg_conversation_history_destroy(history);
}

/* A reset at 5.7 s falls within a stretch of a second, whose time must not count in a rate either. */
static void a_stretch_left_out_takes_its_time_along(void **state) {
    (void)state;
    pg_conversation_history *history = history_keeping(HOUR);
    for (int64_t tick = 0; tick < 100; tick++) {
        const pg_conversation record = packet_of(1, 100, tick * PG_TICK);
        pg_conversation_history_add(history, tick, &(pg_packed_conversations){{&record, 1}});
    }
    pg_conversation_span span = {57 * PG_TICK, 100 * PG_TICK, 57 * PG_TICK};
    pg_conversation_summary *sum = pg_conversation_history_read(history, &span);
    assert_int_equal(sum->total.packets, 40);
    assert_int_equal(span.to - span.from, 40 * PG_TICK);
    pg_conversation_summary_release(sum);
    pg_conversation_history_destroy(history);
}

/* For 100 seconds, host 1 fetches large packets from a server outside. Then forty hosts chatter inside. */
static char *write_capture(void) {
    enum { FETCHED = 1000, CHATTER = 40000, OUTSIDE = 0xbc336401 /* 198.51.100.1 */, PAYLOAD_AT = 54 };
    static const char request[] = "GET / HTTP/1.1\r\nHost: files.example.org\r\n\r\n";
    host_packet *packets = pg_alloc(FETCHED + CHATTER, sizeof *packets);
    *packets =
        (host_packet){PG_TRANSPORT_TCP, {1, OUTSIDE}, false, {40000, 80}, 0, PG_TCP_ACK, sizeof request - 1};
    for (uint32_t at = 1; at < FETCHED; at++)
        packets[at] = (host_packet){PG_TRANSPORT_TCP, {OUTSIDE, 1}, false,       {80, 40000}, 0,
                                    PG_TCP_ACK,       946,          at * PG_TICK};
    for (uint32_t at = 0; at < CHATTER; at++)
        packets[FETCHED + at] = (host_packet){.host = {at % 1000 ? 10 + at % 40 : 99, 2},
                                              .port = {40000, 123},
                                              .payload = at % 1000 ? 0 : 9000,
                                              .time = 100 * PG_SECOND + at * PG_MILLISECOND};
    pg_batch batch = host_traffic_batch(packets, FETCHED + CHATTER);
    memcpy((uint8_t *)batch.bytes + PAYLOAD_AT, request, sizeof request - 1);
    const char *path = measure_scratch("fetch.pcap");
    pg_error error;
    pg_writer *writer = pg_writer_open(&(pg_writer_desc){.path = path}, &error);
    assert_ok(writer && pg_writer_add(writer, &batch, &error) && pg_writer_close(writer, &error), error);
    host_traffic_free(&batch);
    free(packets);
    return (char *)path;
}

#define start(...) app_open(false, (char *[]){"--paused", "--screenshot=unused.png", __VA_ARGS__, NULL})

static const pg_conversation_data *shown(void) {
    const pg_frame_data *data =
        pg_collector_begin_frame(app.ui.collector, &(pg_frame_desc){.view = &app.ui.view});
    pg_collector_end_frame(app.ui.collector);
    return &data->conversations;
}

static void assert_shows_the_fetch(void) {
    const pg_conversation_data *data = shown();
    const pg_conversation_row *row = data->rows;
    assert_true(data->kept && data->count == 1);
    assert_int_equal(row->conversation.total.packets, 300);
    assert_int_equal(row->direction, PG_DIRECTION_OUT);
    assert_string_equal(pg_address_text(&row->local.address).text, "10.0.0.1");
    assert_string_equal(row->service, "http");
    assert_string_equal(row->remote.name, "files.example.org");
    assert_true(row->to_local.bytes == 10000 && row->from_local.bytes == 0);
    assert_string_equal(pg_address_text(&data->hosts[PG_SIDE_SRC]->host.address).text, "198.51.100.1");
}

static void the_frame_follows_seeks_and_the_unit(void **state) {
    (void)state;
    start(write_capture(), "--view=hosts", "--unit=packets");
    app_seek(135);
    for (pg_unit unit = PG_UNIT_PACKETS; unit <= PG_UNIT_BITS; unit++) {
        app.ui.view.unit = unit;
        app.ui.view.inspection.open = true;
        app_pass(0);
        const pg_address heavy = host_traffic_address(99, false);
        const pg_address *firsts[] = {&shown()->rows->local.address,
                                      &shown()->hosts[PG_SIDE_SRC]->host.address,
                                      &app.ui.data->hosts.all.result.talkers[PG_SIDE_SRC]->host.address};
        for (size_t at = 0; at < PG_COUNT(firsts); at++)
            assert_int_equal(pg_address_same(firsts[at], &heavy), unit == PG_UNIT_BITS);
    }
    app_seek(60);
    assert_shows_the_fetch();
    app.ui.view.id = PG_VIEW_OVERVIEW;
    assert_memory_equal(shown(), &(pg_conversation_data){0}, sizeof(pg_conversation_data));
}

static void saved_state_knows_who_that_was(void **state) {
    char *const path = (char *)measure_scratch("state"), *const capture = write_capture();
    static const struct {
        char *flag;
        bool kept;
    } rows[] = {{"--keep-hosts=48", true}, {"--private", false}, {"--keep-hosts=0", false}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        unlink(path);
        start(capture, "--state", path, "--view=hosts", rows[at].flag);
        app_seek(1000);
        assert_int_equal(shown()->kept, rows[at].kept);
        assert_int_equal(pg_session_finish(&app.session, NULL), 0);
        app_close(state);

        start("--state", path, "--view=hosts");
        app_seek(60);
        if (rows[at].kept)
            assert_shows_the_fetch();
        else
            assert_false(shown()->kept);
        app_close(state);
    }
}

/* It is from a run like the first of those above, up to second 99. */
static void the_first_saved_layout_stays_readable(void **state) {
    (void)state;
    start("--state", "tests/fixtures/version-2-conversations.state", "--view=hosts");
    app_seek(60);
    assert_shows_the_fetch();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packing_loses_nothing_of_a_record),
        cmocka_unit_test(a_tick_has_one_sample_that_stands_for_all_of_it),
        cmocka_unit_test(a_tick_has_one_summary_however_it_is_split),
        cmocka_unit_test(merged_stretches_bound_every_count_at_any_pace),
        cmocka_unit_test(history_is_bounded_and_forgets),
        cmocka_unit_test(a_stretch_left_out_takes_its_time_along),
        cmocka_unit_test_teardown(the_frame_follows_seeks_and_the_unit, app_close),
        cmocka_unit_test(saved_state_knows_who_that_was),
        cmocka_unit_test_teardown(the_first_saved_layout_stays_readable, app_close)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
