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

static void expect_as_written(forge *file) {
    expect_read(forge_save(file, false), &file->written);
    expect_read(forge_save(file, true), &file->written);
    forge_free(file);
}

static void expect_as_libpcap(forge *file) {
    pg_error error;
    pcap_t *capture = pcap_open_offline_with_tstamp_precision(forge_save(file, false),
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
    forge file = {.dice = 1};
    for (int variant = 0; variant < 4; variant++) {
        forge_pcap(&file, variant & 1, variant & 2, PG_LINK_ETHERNET);
        forge_packets(&file, 300, 300);
        forge_packet(&file, FORGE_ENHANCED, 0, NULL, 70000);
        forge_packets(&file, 100, 3);
        expect_as_libpcap(&file);
    }
}

static void pcapng_resolutions_and_offsets(void **state) {
    (void)state;
    static const uint8_t resolutions[] = {0, 1, 3, 6, 9, 10, 0x80, 0x8a, 0x94, 0x9e};
    forge file = {.dice = 2};
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        for (int section = 0; section < 3; section++) {
            forge_section(&file, big_endian);
            for (size_t at = 0; at < PG_COUNT(resolutions); at++) {
                const int64_t offset = (int64_t[]){0, 1600000000, -3600}[forge_roll(&file, 3)];
                forge_interface(&file, (forge_link){PG_LINK_ETHERNET, 200, resolutions[at], offset});
                forge_packets(&file, 20, 300);
            }
        }
        expect_as_libpcap(&file);
    }
}

static void resolutions_finer_than_a_nanosecond(void **state) {
    (void)state;
    forge file = {.dice = 3};
    forge_section(&file, false);
    for (size_t at = 0; at < 4; at++)
        forge_interface(&file, (forge_link){PG_LINK_RAW, 0, (uint8_t[]){12, 15, 0xa8, 0xb2}[at], 1700000000});
    forge_packets(&file, 100, 40);
    expect_as_written(&file);
}

static void simple_obsolete_and_unknown_blocks(void **state) {
    (void)state;
    static const uint32_t others[] = {4, 5, 10, 0xbad, 0x40000bad, 0x7777, 0x80000001};
    forge file = {.dice = 4};
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        forge_section(&file, big_endian);
        forge_other_block(&file, 0x7777, NULL, 0);
        forge_interface(&file, (forge_link){.link = PG_LINK_ETHERNET, .snaplen = 97});
        forge_interface(&file, (forge_link){.link = PG_LINK_ETHERNET, .snaplen = 97, .resolution = 9});
        for (uint32_t round = 0; round < 130; round++) {
            forge_packet(&file, FORGE_SIMPLE, 0, NULL, round);
            forge_packet(&file, FORGE_OBSOLETE, round % 2, NULL, round);
            forge_other_block(&file, others[round % PG_COUNT(others)], NULL, round == 50 ? 20000 : round);
            forge_packets(&file, 1, 130);
        }
        expect_as_libpcap(&file);
    }
}

static void sections_that_differ_in_everything(void **state) {
    (void)state;
    static const uint16_t links[] = {PG_LINK_ETHERNET, PG_LINK_RAW, PG_LINK_NULL, PG_LINK_SLL2,
                                     PG_LINK_NFLOG};
    forge file = {.dice = 5};
    for (int section = 0; section < 30; section++) {
        forge_section(&file, forge_roll(&file, 2));
        for (uint32_t left = forge_roll(&file, 5); left; left--) {
            const uint16_t link = links[forge_roll(&file, PG_COUNT(links))];
            forge_interface(&file, (forge_link){link, left % 3 * 50, (uint8_t)(left % 4 * 3), 0});
            forge_packets(&file, forge_roll(&file, 10), 200);
            forge_packet(&file, FORGE_SIMPLE, 0, NULL, 151);
        }
    }
    expect_as_written(&file);
}

static void headers_alone_are_empty_captures(void **state) {
    (void)state;
    forge file = {0};
    forge_pcap(&file, false, false, PG_LINK_ETHERNET);
    expect_as_libpcap(&file);
    forge_section(&file, true);
    expect_as_written(&file);
}

static void a_cut_at_any_byte_keeps_the_whole_records(void **state) {
    (void)state;
    for (int pcapng = 0; pcapng < 2; pcapng++) {
        forge file = {.dice = 6};
        forge_ethernet(&file, pcapng, false);
        for (size_t before = 0; before < 5; before++) {
            const size_t start = file.size;
            forge_packets(&file, 1, 70);
            const size_t end = file.size;
            const reading expected = {.list = file.written.list, .count = before};
            for (file.size = start; file.size < end; file.size++) {
                const char *path = forge_save(&file, false);
                reading ours = reading_ordered(&(pg_file_desc){&path, 1, NULL, file.size % 2 ? 64 : 0});
                assert_true(reading_same(&ours, &expected, 0));
                assert_int_equal(ours.failed, file.size > start);
                reading_free(&ours);
            }
        }
        forge_free(&file);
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
