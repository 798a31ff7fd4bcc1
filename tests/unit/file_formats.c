/* The ordered reader against libpcap, and against what was written where libpcap refuses the file. */

#include <pcap/pcap.h>

#include "support/check.h"
#include "support/pcap_builder.h"

static const uint32_t CHUNK_SIZES[] = {64, 101, 256, 1000, 4096, 0};

static void expect_read(const char *path, const reading *expected) {
    for (size_t at = 0; at < PG_COUNT(CHUNK_SIZES); at++) {
        reading ours = reading_ordered(&(pg_file_desc){&path, 1, NULL, CHUNK_SIZES[at]});
        assert_ok(!ours.failed, ours.error);
        assert_int_equal(ours.count, expected->count);
        if (!reading_same(&ours, expected, 0))
            fail_msg("the records differ with chunks of %u bytes", CHUNK_SIZES[at]);
        reading_free(&ours);
    }
}

static void expect_as_written(pcap_builder *file) {
    expect_read(pcap_builder_save(file, false), &file->written);
    expect_read(pcap_builder_save(file, true), &file->written);
    pcap_builder_free(file);
}

static void expect_as_libpcap(pcap_builder *file) {
    pg_error error;
    pcap_t *capture = pcap_open_offline_with_tstamp_precision(pcap_builder_save(file, false),
                                                              PCAP_TSTAMP_PRECISION_NANO, error.text);
    assert_ok(capture, error);
    reading theirs = {0};
    struct pcap_pkthdr *header;
    for (const uint8_t *packet; pcap_next_ex(capture, &header, &packet) == 1;) {
        const pg_descriptor descriptor = {0, header->caplen, header->len, (uint16_t)pcap_datalink(capture),
                                          file->big_endian};
        const int64_t stamp = header->ts.tv_sec * PG_SECOND + header->ts.tv_usec;
        reading_add(&theirs, packet, descriptor, stamp ? stamp : READING_ANY_STAMP);
    }
    pcap_close(capture);
    expect_read(file->path, &theirs);
    reading_free(&theirs);
    expect_as_written(file);
}

static void classic_orders_and_resolutions(void **state) {
    (void)state;
    pcap_builder file = {.random = 1};
    for (int variant = 0; variant < 4; variant++) {
        pcap_builder_classic(&file, variant & 1, variant & 2, PG_LINK_ETHERNET);
        pcap_builder_packets(&file, 300, 300);
        pcap_builder_packet(&file, PCAPNG_ENHANCED, 0, NULL, 70000);
        pcap_builder_packets(&file, 100, 3);
        expect_as_libpcap(&file);
    }
}

static void pcapng_resolutions_and_offsets(void **state) {
    (void)state;
    static const uint8_t resolutions[] = {0, 1, 3, 6, 9, 10, 0x80, 0x8a, 0x94, 0x9e};
    pcap_builder file = {.random = 2};
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        for (int section = 0; section < 3; section++) {
            pcap_builder_section(&file, big_endian);
            for (size_t at = 0; at < PG_COUNT(resolutions); at++) {
                const int64_t offset = (int64_t[]){0, 1600000000, -3600}[pcap_builder_random(&file, 3)];
                pcap_builder_interface(&file,
                                       (pcap_builder_link){PG_LINK_ETHERNET, 200, resolutions[at], offset});
                pcap_builder_packets(&file, 20, 300);
            }
        }
        expect_as_libpcap(&file);
    }
}

static void resolutions_finer_than_a_nanosecond(void **state) {
    (void)state;
    pcap_builder file = {.random = 3};
    pcap_builder_section(&file, false);
    for (size_t at = 0; at < 4; at++)
        pcap_builder_interface(
            &file, (pcap_builder_link){PG_LINK_RAW, 0, (uint8_t[]){12, 15, 0xa8, 0xb2}[at], 1700000000});
    pcap_builder_packets(&file, 100, 40);
    expect_as_written(&file);
}

static void simple_obsolete_and_unknown_blocks(void **state) {
    (void)state;
    static const uint32_t others[] = {4, 5, 10, 0xbad, 0x40000bad, 0x7777, 0x80000001};
    pcap_builder file = {.random = 4};
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        pcap_builder_section(&file, big_endian);
        pcap_builder_other_block(&file, 0x7777, NULL, 0);
        pcap_builder_interface(&file, (pcap_builder_link){.link = PG_LINK_ETHERNET, .snaplen = 97});
        pcap_builder_interface(&file,
                               (pcap_builder_link){.link = PG_LINK_ETHERNET, .snaplen = 97, .resolution = 9});
        for (uint32_t round = 0; round < 130; round++) {
            pcap_builder_packet(&file, PCAPNG_SIMPLE, 0, NULL, round);
            pcap_builder_packet(&file, PCAPNG_OBSOLETE, round % 2, NULL, round);
            pcap_builder_other_block(&file, others[round % PG_COUNT(others)], NULL,
                                     round == 50 ? 20000 : round);
            pcap_builder_packets(&file, 1, 130);
        }
        expect_as_libpcap(&file);
    }
}

static void sections_that_differ_in_everything(void **state) {
    (void)state;
    static const uint16_t links[] = {PG_LINK_ETHERNET, PG_LINK_RAW, PG_LINK_NULL, PG_LINK_SLL2,
                                     PG_LINK_NFLOG};
    pcap_builder file = {.random = 5};
    for (int section = 0; section < 30; section++) {
        pcap_builder_section(&file, pcap_builder_random(&file, 2));
        for (uint32_t left = pcap_builder_random(&file, 5); left; left--) {
            const uint16_t link = links[pcap_builder_random(&file, PG_COUNT(links))];
            pcap_builder_interface(&file,
                                   (pcap_builder_link){link, left % 3 * 50, (uint8_t)(left % 4 * 3), 0});
            pcap_builder_packets(&file, pcap_builder_random(&file, 10), 200);
            pcap_builder_packet(&file, PCAPNG_SIMPLE, 0, NULL, 151);
        }
    }
    expect_as_written(&file);
}

static void headers_alone_are_empty_captures(void **state) {
    (void)state;
    pcap_builder file = {0};
    pcap_builder_classic(&file, false, false, PG_LINK_ETHERNET);
    expect_as_libpcap(&file);
    pcap_builder_section(&file, true);
    expect_as_written(&file);
}

static void a_cut_at_any_byte_keeps_the_whole_records(void **state) {
    (void)state;
    for (int pcapng = 0; pcapng < 2; pcapng++) {
        pcap_builder file = {.random = 6};
        pcap_builder_ethernet(&file, pcapng, false);
        for (size_t before = 0; before < 5; before++) {
            const size_t start = file.size;
            pcap_builder_packets(&file, 1, 70);
            const size_t end = file.size;
            const reading expected = {.list = file.written.list, .count = before};
            for (file.size = start; file.size < end; file.size++) {
                const char *path = pcap_builder_save(&file, false);
                reading ours = reading_ordered(&(pg_file_desc){&path, 1, NULL, file.size % 2 ? 64 : 0});
                assert_true(reading_same(&ours, &expected, 0));
                assert_int_equal(ours.failed, file.size > start);
                reading_free(&ours);
            }
        }
        pcap_builder_free(&file);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classic_orders_and_resolutions),
        cmocka_unit_test(pcapng_resolutions_and_offsets),
        cmocka_unit_test(resolutions_finer_than_a_nanosecond),
        cmocka_unit_test(simple_obsolete_and_unknown_blocks),
        cmocka_unit_test(sections_that_differ_in_everything),
        cmocka_unit_test(headers_alone_are_empty_captures),
        cmocka_unit_test(a_cut_at_any_byte_keeps_the_whole_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
