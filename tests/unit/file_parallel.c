/* Parallel queues against the ordered reader, on files made to mislead a guess at where a record starts. */

#include <string.h>

#include "portglow/pipeline/pipeline.h"
#include "support/check.h"
#include "support/measure.h"
#include "support/pcap_builder.h"
#include "support/totals.h"

static const struct {
    uint32_t chunk_size, threads;
} SPLITS[] = {{64, 2}, {333, 3}, {1024, 8}, {4096, 1}, {4096, 4}, {30000, 16}, {0, 4}};

/* Returns the ordered reading, sorted. `written`, where known, tells which records have no stamp. */
static reading expect_agreement(pg_file_desc desc, const reading *written) {
    reading ordered = reading_ordered(&desc);
    reading_sort(&ordered);
    for (size_t at = 0; at < PG_COUNT(SPLITS); at++) {
        desc.chunk_size = SPLITS[at].chunk_size;
        reading parallel = reading_parallel(&desc, SPLITS[at].threads);
        if (!reading_same(&parallel, written ? written : &ordered, 0) || parallel.failed != ordered.failed)
            fail_msg("%u threads with chunks of %u read %zu records (%s), not %zu (%s)", SPLITS[at].threads,
                     desc.chunk_size, parallel.count, parallel.error.text, ordered.count, ordered.error.text);
        if (ordered.failed)
            assert_string_equal(parallel.error.text, ordered.error.text);
        reading_free(&parallel);
    }
    return ordered;
}

static void expect_as_written(pcap_builder *file, bool damaged) {
    const char *path = pcap_builder_save(file, false);
    reading_sort(&file->written);
    reading ordered = expect_agreement((pg_file_desc){.paths = &path, .path_count = 1}, &file->written);
    assert_int_equal(ordered.failed, damaged);
    assert_true(reading_same(&ordered, &file->written, 0));
    reading_free(&ordered);
    pcap_builder_free(file);
}

static void records_empty_ordinary_and_longer_than_a_chunk(void **state) {
    (void)state;
    pcap_builder file = {.random = 1};
    for (int variant = 0; variant < 4; variant++) {
        pcap_builder_ethernet(&file, variant & 2, variant & 1);
        pcap_builder_packets(&file, 300, 200);
        pcap_builder_packets(&file, 3, 70000);
        pcap_builder_packets(&file, 500, 0);
        pcap_builder_packets(&file, 30, 1500);
        expect_as_written(&file, false);
    }
}

static void payloads_that_hold_captures_or_zeros(void **state) {
    (void)state;
    static const uint8_t zeros[3000];
    pcap_builder file = {.random = 2}, inner = {.random = 3};
    for (int variant = 0; variant < 4; variant++) {
        pcap_builder_ethernet(&file, variant & 2, variant & 1);
        for (int round = 0; round < 30; round++) {
            /* The inner chain ends where the outer record does, so in a pcap it even rejoins the true one. */
            pcap_builder_ethernet(&inner, variant & 2, variant & 1);
            pcap_builder_packets(&inner, 1 + pcap_builder_random(&inner, 60), 60);
            pcap_builder_packet(&file, PCAPNG_ENHANCED, 0, inner.bytes, (uint32_t)inner.size);
            if (file.pcapng)
                pcap_builder_other_block(&file, 0xbad, inner.bytes, (uint32_t)inner.size);
            pcap_builder_packet(&file, PCAPNG_ENHANCED, 0, zeros, pcap_builder_random(&file, sizeof zeros));
            pcap_builder_packets(&file, pcap_builder_random(&file, 4), 100);
            pcap_builder_free(&inner);
        }
        expect_as_written(&file, false);
    }
}

static void interfaces_and_sections_late_in_the_file(void **state) {
    (void)state;
    pcap_builder file = {.random = 4};
    pcap_builder_ethernet(&file, true, false);
    for (uint32_t round = 0; round < 24; round++) {
        pcap_builder_packets(&file, pcap_builder_random(&file, 100), 120);
        pcap_builder_packet(&file, PCAPNG_SIMPLE, 0, NULL, 90);
        if (round % 3 == 2)
            pcap_builder_section(&file, round % 4 == 0);
        const uint16_t link = (uint16_t[]){PG_LINK_RAW, PG_LINK_SLL, PG_LINK_NULL, PG_LINK_PPP}[round % 4];
        pcap_builder_interface(&file,
                               (pcap_builder_link){link, round % 2 * 80, (uint8_t)(round % 5 * 2), round});
    }
    expect_as_written(&file, false);
}

static void nothing_counts_after_damage(void **state) {
    (void)state;
    pcap_builder file = {.random = 5};
    for (int round = 0; round < 12; round++) {
        pcap_builder_ethernet(&file, round & 2, round & 1);
        pcap_builder_packets(&file, pcap_builder_random(&file, 300), 120);
        const size_t start = file.size, sound = file.written.count;
        pcap_builder_packets(&file, 300, 120);
        if (round < 8)
            memset(file.bytes + start + (file.pcapng && round < 4 ? 4 : 8), 0xee, 4);
        else
            file.size = start + 9;
        file.written.count = sound;
        expect_as_written(&file, true);
    }
}

static void random_damage(void **state) {
    (void)state;
    pcap_builder file = {.random = 6};
    for (int round = 0; round < 60; round++) {
        pcap_builder_ethernet(&file, round & 2, round & 1);
        const uint32_t header = (uint32_t)file.size;
        pcap_builder_packets(&file, 150, 30);
        for (int fault = 0; fault < 3; fault++) {
            const uint32_t at = header + pcap_builder_random(&file, (uint32_t)file.size - header);
            file.bytes[at] ^= 1 << pcap_builder_random(&file, 8);
        }
        const char *path = pcap_builder_save(&file, false);
        reading ordered = expect_agreement((pg_file_desc){.paths = &path, .path_count = 1}, NULL);
        reading_free(&ordered);
        pcap_builder_free(&file);
    }
}

static void filtered_playlist_with_a_compressed_file(void **state) {
    (void)state;
    pcap_builder files[4] = {0};
    const char *paths[4];
    for (int at = 0; at < 4; at++) {
        files[at].random = (uint64_t)at;
        pcap_builder_ethernet(&files[at], at & 2, at & 1);
        for (uint32_t packet = 0; packet < 400; packet++)
            pcap_builder_packet(&files[at], PCAPNG_ENHANCED, 0, (uint8_t[60]){packet % 4}, 60);
        paths[at] = pcap_builder_save(&files[at], at == 1);
    }
    reading ordered = expect_agreement((pg_file_desc){paths, 4, "ether[0] == 3", 0}, NULL);
    assert_int_equal(ordered.count, 400);
    reading_free(&ordered);
    for (int at = 0; at < 4; at++)
        pcap_builder_free(&files[at]);
}

static void totals_count_exactly_and_can_be_left_early(void **state) {
    (void)state;
    const char *path = measure_scratch("mixed.pcapng");
    traffic_counts *counts =
        traffic_write(path, &(traffic_desc){TRAFFIC_MIXED, .pcapng = true, .size = 12 << 20});
    for (uint32_t threads = 1; threads < 8; threads += 3) {
        totals_pass(&(totals_run){.path = path, .threads = threads, .counts = counts});
        pg_rx_queues queues = {0};
        pg_error error;
        assert_ok(pg_file_open_queues(&(pg_file_desc){&path, 1, NULL, 4096}, threads, &queues, &error),
                  error);
        pg_pipeline *pipeline = pg_pipeline_create(&(pg_pipeline_desc){.queues = &queues}, &error);
        assert_ok(pipeline, error);
        while (pg_pipeline_describe(pipeline).packets == 0)
            assert_int_equal(pg_pipeline_step(pipeline, PG_FOREVER, 0, &error), PG_STEP_MORE);
        assert_in_range(pg_pipeline_describe(pipeline).packets, 1, counts->packets);
        pg_pipeline_destroy(pipeline);
        pg_rx_queues_close(&queues);
    }
    free(counts);
}

static void the_first_packets_tell_how_many_there_are(void **state) {
    (void)state;
    pcap_builder file = {.random = 1};
    pcap_builder_ethernet(&file, false, false);
    pcap_builder_packets(&file, 200000, 200);
    const char *path = pcap_builder_save(&file, false);
    for (uint32_t copies = 1; copies <= 2; copies++) {
        pg_rx_queues queues;
        pg_error error;
        assert_ok(
            pg_file_open_queues(&(pg_file_desc){(const char *[]){path, path}, copies}, 2, &queues, &error),
            error);
        pg_source_status status;
        queues.list[0]->ops->status(queues.list[0], &status);
        assert_in_range(status.expected, 180000 * copies, 220000 * copies);
        pg_rx_queues_close(&queues);
    }
    pcap_builder_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_empty_ordinary_and_longer_than_a_chunk),
        cmocka_unit_test(payloads_that_hold_captures_or_zeros),
        cmocka_unit_test(interfaces_and_sections_late_in_the_file),
        cmocka_unit_test(nothing_counts_after_damage),
        cmocka_unit_test(random_damage),
        cmocka_unit_test(the_first_packets_tell_how_many_there_are),
        cmocka_unit_test(filtered_playlist_with_a_compressed_file),
        cmocka_unit_test(totals_count_exactly_and_can_be_left_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
