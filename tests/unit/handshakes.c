/* Which packets have their server at the port that ranks second: against a plain walk through the capture, on
 * any threads and after seeks, and in a table that runs out of room. */
#include "src/pipeline/handshakes.h"

#include <unistd.h>

#include "portglow/capture/file.h"
#include "portglow/pipeline/pipeline.h"
#include "support/check.h"

enum {
    PACKETS = 60000,
    PAIRS = 300,
    FRAME = 54,
    SYN_ACK = PG_TCP_SYN | PG_TCP_ACK,
    LOWER = 40000,
    HIGHER = 50000
};

/* No port here has a name, so the lower ranks first. */
static void write_frame(uint8_t *frame, uint32_t pair, bool from_lower, uint8_t flags) {
    const uint8_t ends[2][6] = {{10, 0, pair >> 8, pair, LOWER >> 8, LOWER & 255},
                                {10, 9, pair >> 16, 9, HIGHER >> 8, HIGHER & 255}};
    memcpy(frame, (uint8_t[FRAME]){[12] = 8, 0, 0x45, 0, 0, 40, [23] = 6, [46] = 0x50, flags}, FRAME);
    for (int side = 0; side < 2; side++) {
        memcpy(frame + 26 + 4 * side, ends[side == from_lower], 4);
        memcpy(frame + 34 + 2 * side, ends[side == from_lower] + 4, 2);
    }
}

static char path[] = "/tmp/portglow-handshakes-XXXXXX";
static bool expected[PACKETS];
static int64_t times[PACKETS];

/* Pairs of ends fall silent, close, and are called again from either end. Now and then time jumps, which
 * makes packets wait for the clock. An end never calls soon after the other has, unless that was closed long
 * before. */
static void write_capture(void) {
    struct {
        bool called, higher_serves, closed;
        uint32_t last, last_call;
    } pairs[PAIRS] = {0};
    FILE *out = fdopen(mkstemp(path), "w");
    fwrite((uint32_t[]){0xa1b2c3d4, 0x40002, 0, 0, 65535, 1}, 4, 6, out);
    uint64_t seed = 5;
    for (uint32_t index = 0, second = 1000; index < PACKETS; index++) {
        second += pg_random(&seed) % 500 == 0 ? 100 : pg_random(&seed) % 4 == 0;
        const uint32_t number = pg_random(&seed) % (1 + pg_random(&seed) % PAIRS),
                       dice = pg_random(&seed) % 20;
        __typeof__(&pairs[0]) pair = &pairs[number];
        bool from_lower = pg_random(&seed) % 2;
        uint8_t flags = dice == 0 ? PG_TCP_FIN | PG_TCP_ACK : dice == 1 ? PG_TCP_RST : PG_TCP_ACK;
        pair->called &= second - pair->last < 300;
        if (dice > 16 && (!pair->called || pair->closed) && second - pair->last_call > 30) {
            flags = pair->called || dice == 17 ? PG_TCP_SYN : SYN_ACK;
            *pair = (__typeof__(*pair)){true, from_lower == (flags == PG_TCP_SYN), .last_call = second};
        }
        pair->closed |= dice < 2;
        pair->last = second;
        expected[index] = pair->called && pair->higher_serves;
        times[index] = (second - 1000) * PG_SECOND;
        uint8_t frame[FRAME];
        write_frame(frame, number, from_lower, flags);
        fwrite((uint32_t[]){1700000000 + second, 0, FRAME, FRAME}, 4, 4, out);
        fwrite(frame, 1, FRAME, out);
    }
    assert_int_equal(fclose(out), 0);
}

typedef struct tally {
    _Atomic uint64_t seen, marked, wrong;
} tally;

static bool check_marks(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    tally *got = context;
    for (uint32_t at = 0; at < batch->count; at++) {
        const bool marked = batch->descriptors[at].flags & PG_SERVER_RANKS_SECOND;
        got->marked += marked;
        got->wrong += marked != expected[batch->first_packet + at];
    }
    got->seen += batch->count;
    return true;
}

static pg_pipeline *open_pipeline(pg_rx_queues *queues, uint32_t threads, uint32_t chunk_size, tally *got) {
    pg_error error;
    static const char *const paths[] = {path};
    assert_ok(
        pg_file_open_queues(&(pg_file_desc){paths, 1, .chunk_size = chunk_size}, threads, queues, &error),
        error);
    pg_pipeline *pipeline = pg_pipeline_create(
        &(pg_pipeline_desc){.queues = queues, .consumers = {{{got, check_marks}}, 1}, .seekable = true},
        &error);
    assert_ok(pipeline, error);
    return pipeline;
}

static void run_until(pg_pipeline *pipeline, int64_t until) {
    pg_error error;
    pg_step step;
    while ((step = pg_pipeline_step(pipeline, until, 0, &error)) == PG_STEP_MORE)
        continue;
    assert_ok(step != PG_STEP_FAILED, error);
}

static void marks_depend_on_neither_threads_nor_seeks(void **state) {
    (void)state;
    write_capture();
    static const uint32_t ways[][2] = {{0, 0}, {1, 700}, {3, 4096}, {7, 20000}};
    for (size_t way = 0; way < PG_COUNT(ways); way++) {
        pg_rx_queues queues, other_queues;
        tally got = {0}, again = {0};
        pg_pipeline *pipeline = open_pipeline(&queues, ways[way][0], ways[way][1], &got);
        pg_pipeline *other = open_pipeline(&other_queues, ways[way][0], ways[way][1], &again);
        pg_input_position *positions[6];
        for (uint32_t stop = 0; stop < PG_COUNT(positions); stop++) {
            run_until(pipeline, times[(stop + 1) * 5000]);
            positions[stop] = pg_pipeline_position(pipeline);
        }
        /* The other goes back, and at its first turn gets ahead of the one whose positions it uses. */
        uint64_t due = 0;
        for (uint32_t stop = PG_COUNT(positions); stop-- > 0;) {
            pg_error error;
            assert_ok(pg_pipeline_seek(other, positions[stop], (pg_pipeline_pass){0}, &error), error);
            run_until(other, PG_FOREVER);
            due += PACKETS - pg_input_position_describe(positions[stop]).packets;
            pg_input_position_destroy(positions[stop]);
        }
        run_until(pipeline, PG_FOREVER);
        assert_int_equal(got.seen, PACKETS);
        assert_int_equal(again.seen, due);
        assert_in_range(got.marked, PACKETS / 10, PACKETS / 2);
        assert_int_equal(got.wrong + again.wrong, 0);
        assert_false(pg_pipeline_describe(pipeline).services_estimated);
        pg_pipeline_destroy(other);
        pg_pipeline_destroy(pipeline);
        pg_rx_queues_close(&other_queues);
        pg_rx_queues_close(&queues);
    }
    unlink(path);
}

typedef struct feed {
    pg_handshakes *table;
    uint64_t packets;
    int64_t time;
} feed;

static bool is_marked(feed *to, uint32_t pair, bool from_lower, uint8_t flags) {
    uint8_t frame[FRAME];
    write_frame(frame, pair, from_lower, flags);
    pg_descriptor descriptor = {0, FRAME, FRAME, PG_LINK_ETHERNET};
    const pg_batch batch = {frame, &descriptor, .count = 1, .first_packet = to->packets++};
    pg_tcp_packets listed = {0};
    pg_tcp_packets_list(&listed, &batch, PG_TUNNELS_OUTER, pg_rules_or_default(NULL));
    pg_handshakes_mark(to->table, &listed, &batch, &(pg_batch_times){.floor = to->time});
    pg_tcp_packets_free(&listed);
    return descriptor.flags & PG_SERVER_RANKS_SECOND;
}

static void the_first_syn_of_a_simultaneous_open_decides(void **state) {
    (void)state;
    feed to = {pg_handshakes_create(8, false)};
    for (uint32_t lower_first = 0; lower_first < 2; lower_first++) {
        static const uint8_t flags[] = {PG_TCP_SYN, PG_TCP_SYN, SYN_ACK, SYN_ACK, PG_TCP_ACK, PG_TCP_ACK};
        for (uint32_t at = 0; at < PG_COUNT(flags); at++)
            assert_int_equal(is_marked(&to, lower_first, at % 2 != lower_first, flags[at]), lower_first);
    }
    pg_handshakes_release(to.table);
}

static void ended_conversations_make_room_for_ever(void **state) {
    (void)state;
    feed to = {pg_handshakes_create(128, false)};
    for (uint32_t pair = 0; pair < 5000; pair++, to.time += 10 * PG_SECOND) {
        assert_true(is_marked(&to, pair, true, PG_TCP_SYN));
        assert_true(is_marked(&to, pair - PG_MIN(pair, 20u), false, PG_TCP_ACK));
    }
    assert_true(pg_handshakes_had_room(to.table, to.packets));
    pg_handshakes_release(to.table);
}

static void a_flood_of_syns_keeps_its_service_and_costs_no_open_conversation(void **state) {
    (void)state;
    for (int keeps_past = 0; keeps_past < 2; keeps_past++) {
        feed to = {pg_handshakes_create(64, keeps_past)};
        assert_true(is_marked(&to, 0, true, PG_TCP_SYN) && is_marked(&to, 0, true, PG_TCP_ACK));
        for (uint32_t pair = 1; pair < 5000; pair++)
            assert_true(is_marked(&to, pair, true, PG_TCP_SYN));
        assert_true(is_marked(&to, 0, false, PG_TCP_ACK));
        assert_true(pg_handshakes_had_room(to.table, 65));
        assert_false(pg_handshakes_had_room(to.table, 66));
        pg_handshakes_release(to.table);
    }
}

static uint32_t tag_frame(uint8_t *to, const uint8_t *frame, uint32_t tags) {
    memcpy(to, frame, 12);
    memcpy(to + 12, (uint8_t[]){0x81, 0, 0, 7, 0x81, 0, 0, 8}, 8);
    memcpy(to + 12 + (size_t)tags * 4, frame + 12, FRAME - 12);
    return tags * 4;
}

/* A second tag puts a packet past the short cut for plain ones, and changes nothing that is listed. */
static void plain_packets_are_listed_as_the_decoder_has_them(void **state) {
    (void)state;
    uint64_t seed = 9, listed = 0;
    pg_tcp_packets packets = {0};
    for (uint32_t turn = 0; turn < 400000; turn++) {
        static const uint8_t places[] = {12, 13, 14, 16, 17, 17, 20, 21, 23, 23, 34, 36, 46, 47};
        static const uint8_t values[] = {0,  1,  2,    4,    6,    8,    17,   20,   23,  24,
                                         33, 39, 0x20, 0x40, 0x45, 0x46, 0x4f, 0x60, 0xff};
        uint8_t frame[FRAME], bytes[2 * FRAME + 12];
        write_frame(frame, turn, turn % 2, PG_TCP_ACK);
        for (uint32_t changes = turn % 4; changes > 0; changes--)
            frame[places[pg_random(&seed) % sizeof places]] = values[pg_random(&seed) % sizeof values];
        const uint32_t few = tag_frame(bytes, frame, turn / 32 % 2),
                       more = tag_frame(bytes + FRAME + 4, frame, 2);
        const uint32_t captured = turn % 7 ? FRAME : 30 + turn % 24, length = turn % 5 ? FRAME : turn % 99;
        pg_descriptor descriptors[8] = {0}; /* as many as the short cut takes at once */
        descriptors[turn / 4 % 8] = (pg_descriptor){0, captured + few, length + few, PG_LINK_ETHERNET};
        descriptors[(turn / 4 + 3) % 8] =
            (pg_descriptor){FRAME + 4, captured + more, length + more, PG_LINK_ETHERNET};
        pg_tcp_packets_list(&packets, &(pg_batch){bytes, descriptors, .count = PG_COUNT(descriptors)},
                            turn % 3 ? PG_TUNNELS_OUTER : PG_TUNNELS_INNER, pg_rules_or_default(NULL));
        const pg_tcp_packet *list = packets.list;
        assert_true(packets.count == 0 ||
                    (packets.count == 2 && list[0].index < list[1].index && list[0].ends == list[1].ends &&
                     list[0].flags == list[1].flags && list[0].syn == list[1].syn));
        listed += packets.count / 2;
    }
    assert_in_range(listed, 100000, 350000);
    pg_tcp_packets_free(&packets);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_depend_on_neither_threads_nor_seeks),
        cmocka_unit_test(plain_packets_are_listed_as_the_decoder_has_them),
        cmocka_unit_test(the_first_syn_of_a_simultaneous_open_decides),
        cmocka_unit_test(ended_conversations_make_room_for_ever),
        cmocka_unit_test(a_flood_of_syns_keeps_its_service_and_costs_no_open_conversation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
