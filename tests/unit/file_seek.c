/* A seek to any mark, by a reader or its clone, goes on with exactly the packets that followed the mark. */

#include "support/check.h"
#include "support/pcap_builder.h"

enum { MOST_MARKS = 400, FILES = 4 };

typedef struct saved_mark {
    pg_seek_pos *mark;
    size_t first;
} saved_mark;

static void expect_rest(pg_source *source, saved_mark from, const reading *whole) {
    reading rest = {0};
    assert_ok(source->ops->seek(source, from.mark, &rest.error), rest.error);
    while (reading_step(&rest, source))
        continue;
    assert_ok(!rest.failed, rest.error);
    assert_int_equal(rest.count, whole->count - from.first);
    assert_true(reading_same(&rest, whole, from.first));
    reading_free(&rest);
}

static void expect_seeks(const pg_file_desc *desc, size_t packets) {
    reading whole = {0};
    pg_source *source = pg_file_open(desc, &whole.error);
    assert_ok(source, whole.error);
    assert_int_equal(source->kind, PG_SOURCE_FILE);
    saved_mark marks[MOST_MARKS] = {{NULL, 0}};
    uint32_t count = 1;
    for (size_t first = 0; reading_step(&whole, source); first = whole.count)
        if (count < MOST_MARKS)
            marks[count++] = (saved_mark){source->ops->mark(source), first};
    assert_int_equal(whole.count, packets);
    assert_true(count > 10);
    pg_source *clone = source->ops->clone(source, &whole.error);
    assert_ok(clone, whole.error);
    for (uint32_t at = count; at--;) {
        expect_rest(source, marks[at], &whole);
        /* The clone leaves from the middle of somewhere else, forwards as often as backwards. */
        reading elsewhere = {0};
        assert_ok(clone->ops->seek(clone, marks[at * 7 % count].mark, &elsewhere.error), elsewhere.error);
        reading_step(&elsewhere, clone);
        reading_free(&elsewhere);
        expect_rest(clone, marks[at], &whole);
    }
    pg_source_close(clone);
    pg_source_close(source);
    while (count--)
        free(marks[count].mark);
    reading_free(&whole);
}

static void fill(pcap_builder *file, bool pcapng) {
    if (!pcapng) {
        pcap_builder_classic(file, true, true, PG_LINK_RAW);
        pcap_builder_packets(file, 200, 150);
    }
    for (uint32_t round = 0; pcapng && round < 9; round++) {
        if (round % 3 == 0)
            pcap_builder_section(file, round % 2);
        pcap_builder_interface(
            file, (pcap_builder_link){round % 2 ? PG_LINK_RAW : PG_LINK_SLL, 0, (uint8_t)round, round});
        pcap_builder_packets(file, 20, 150);
        pcap_builder_packet(file, PCAPNG_SIMPLE, 0, NULL, 40);
    }
}

static void each_format_and_all_as_a_playlist(void **state) {
    (void)state;
    pcap_builder files[FILES] = {0};
    const char *paths[FILES];
    size_t packets = 0;
    for (int at = 0; at < FILES; at++) {
        files[at].random = (uint64_t)at;
        fill(&files[at], at & 1);
        paths[at] = pcap_builder_save(&files[at], at & 2);
        packets += files[at].written.count;
        expect_seeks(&(pg_file_desc){&paths[at], 1, NULL, 256}, files[at].written.count);
    }
    expect_seeks(&(pg_file_desc){paths, FILES, NULL, 1000}, packets);
    for (int at = 0; at < FILES; at++)
        pcap_builder_free(&files[at]);
}

static void filter_that_empties_whole_batches(void **state) {
    (void)state;
    pcap_builder file = {0};
    pcap_builder_ethernet(&file, false, false);
    for (uint32_t packet = 0; packet < 500; packet++)
        pcap_builder_packet(&file, PCAPNG_ENHANCED, 0, (uint8_t[60]){packet % 25}, 60);
    const char *path = pcap_builder_save(&file, false);
    expect_seeks(&(pg_file_desc){&path, 1, "ether[0] == 9", 512}, 20);
    pcap_builder_free(&file);
}

enum { DROPPING_PACKETS = 600 };

/* Each packet is a second later than the last, and follows one drop. */
static const char *save_dropping(pcap_builder *file, uint32_t first_second) {
    pcap_builder_ethernet(file, true, false);
    for (uint32_t at = 0; at < DROPPING_PACKETS / 2; at++) {
        const uint64_t time = (UINT64_C(1700000000) + first_second + at) * 1000000;
        const uint32_t body[] = {0, (uint32_t)(time >> 32), (uint32_t)time, 4, 4, 0, 8 << 16 | 4, 1, 0};
        pcap_builder_other_block(file, PCAPNG_ENHANCED, (const uint8_t *)body, sizeof body);
    }
    return pcap_builder_save(file, false);
}

/* Two readers take turns: each goes back to the start, then to the other's mark, and reads on from there. */
static void drops_keep_their_places_whoever_reads_them_first(void **state) {
    (void)state;
    for (uint32_t overlap = 0; overlap < 200; overlap += 100) {
        pcap_builder files[2] = {0};
        const char *paths[] = {save_dropping(&files[0], 0), save_dropping(&files[1], 300 - overlap)};
        pg_rx_queues readers[2];
        reading all = {0};
        assert_ok(pg_file_open_queues(&(pg_file_desc){paths, 2, NULL, 256}, 1, &readers[0], &all.error),
                  all.error);
        assert_ok(pg_source_clone(readers[0].list[0], 1, &readers[1], &all.error), all.error);
        pg_seek_pos *mark = NULL;
        for (uint32_t turn = 0, more = true; more; turn++) {
            pg_source *source = readers[turn % 2].list[0];
            assert_ok(source->ops->seek(source, NULL, &all.error), all.error);
            reading_step(&all, source);
            assert_ok(source->ops->seek(source, mark, &all.error), all.error);
            for (uint32_t step = 0; more && step < 3; step++)
                more = reading_step(&all, source);
            free(mark);
            mark = source->ops->mark(source);
        }
        pg_source *source = readers[0].list[0];
        for (uint64_t packets = 1; packets <= DROPPING_PACKETS + 1; packets++) {
            pg_drops drops;
            assert_ok(source->ops->losses(source, packets, &drops, &all.error), all.error);
            const uint64_t expected = PG_MIN(packets, DROPPING_PACKETS);
            /* In a merge, those at the start of a chunk count as soon as it is read. */
            assert_in_range(drops.count, expected, PG_MIN(expected + (overlap > 0), DROPPING_PACKETS));
        }
        free(mark);
        reading_free(&all);
        for (uint32_t at = 2; at-- > 0;) {
            pg_rx_queues_close(&readers[at]);
            pcap_builder_free(&files[at]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_and_all_as_a_playlist),
        cmocka_unit_test(filter_that_empties_whole_batches),
        cmocka_unit_test(drops_keep_their_places_whoever_reads_them_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
