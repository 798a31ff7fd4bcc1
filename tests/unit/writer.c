/* What the writer stores, as libpcap reads it. tests/e2e/test_write.py has Wireshark read the mixed files. */
#include <pcap/pcap.h>
#include <string.h>

#include "portglow/capture/writer.h"
#include "support/check.h"
#include "support/host_traffic.h"
#include "support/measure.h"

enum { PACKETS = 500 };

static pg_batch sample(int64_t last_time) {
    host_packet packets[PACKETS];
    uint64_t seed = 3;
    for (uint32_t at = 0; at < PACKETS; at++)
        packets[at] = host_packet_random(&seed, at + 1 < PACKETS ? at * INT64_C(7000001) : last_time);
    return host_traffic_batch(packets, PACKETS);
}

static void write_and_read_back(const char *name, const pg_batch *batch, const char *magic) {
    const char *path = measure_scratch(name);
    pg_error error;
    pg_writer *writer = pg_writer_open(&(pg_writer_desc){.path = path}, &error);
    assert_ok(writer && pg_writer_add(writer, batch, &error) && pg_writer_close(writer, &error), error);

    char text[PCAP_ERRBUF_SIZE];
    FILE *file = fopen(path, "rb");
    assert_int_equal(fread(text, 1, 4, file), 4);
    assert_memory_equal(text, magic, 4);
    rewind(file);
    pcap_t *pcap = pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, text);
    assert_non_null(pcap);
    assert_int_equal(pcap_datalink(pcap), batch->count ? batch->descriptors[0].link : DLT_EN10MB);
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    for (uint32_t at = 0; at < batch->count; at++) {
        assert_int_equal(pcap_next_ex(pcap, &header, &bytes), 1);
        assert_int_equal(header->ts.tv_sec * PG_SECOND + header->ts.tv_usec, batch->stamps[at]);
        assert_int_equal(header->len, batch->descriptors[at].length);
        assert_int_equal(header->caplen, PG_MIN(batch->descriptors[at].captured, 262144));
        assert_memory_equal(bytes, batch->bytes + batch->descriptors[at].offset, header->caplen);
    }
    assert_int_equal(pcap_next_ex(pcap, &header, &bytes), PCAP_ERROR_BREAK);
    pcap_close(pcap);
}

#define PCAP "\x4d\x3c\xb2\xa1"
#define PCAPNG "\x0a\x0d\x0d\x0a"

static void both_formats_keep_bytes_lengths_and_nanoseconds(void **state) {
    (void)state;
    pg_batch batch = sample(4 * PG_SECOND);
    ((pg_descriptor *)batch.descriptors)[1].captured = 15;
    write_and_read_back("a.pcap", &batch, PCAP);
    write_and_read_back("a.PcapNG", &batch, PCAPNG);
    batch.count = 0;
    write_and_read_back("a.pcap", &batch, PCAP);
    write_and_read_back("a.pcapng", &batch, PCAPNG);
    host_traffic_free(&batch);
}

static void a_late_packet_that_pcap_cannot_hold_turns_the_file_into_pcapng(void **state) {
    (void)state;
    pg_batch batch = sample(INT64_C(3000000000) * PG_SECOND);
    write_and_read_back("late.pcap", &batch, PCAPNG);
    host_traffic_free(&batch);
}

static void host_order_headers_keep_their_order_and_long_records_are_cut(void **state) {
    (void)state;
    static const uint8_t bytes[300000] = {0, 0, 0, 2, 0x45};
    const pg_descriptor descriptor = {0, sizeof bytes, sizeof bytes, PG_LINK_NULL, true};
    const pg_batch batch = {bytes, &descriptor, &(int64_t){HOST_TRAFFIC_EPOCH + 1}, NULL, 1};
    write_and_read_back("null.pcap", &batch, "\xa1\xb2\x3c\x4d");
    write_and_read_back("null.pcapng", &batch, PCAPNG);
}

static void faults_are_reported(void **state) {
    (void)state;
    pg_error error;
    const pg_writer_desc once = {.path = measure_scratch("once.pcap"), .never_overwrite = true};
    pg_writer *writer = pg_writer_open(&once, &error);
    assert_ok(writer && pg_writer_close(writer, &error), error);
    assert_null(pg_writer_open(&once, &error));
    assert_non_null(strstr(error.text, "File exists"));

    writer = pg_writer_open(&(pg_writer_desc){.path = "/dev/full"}, &error);
    assert_ok(writer, error);
    assert_false(pg_writer_close(writer, &error));
    assert_non_null(strstr(error.text, "No space left"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_formats_keep_bytes_lengths_and_nanoseconds),
        cmocka_unit_test(a_late_packet_that_pcap_cannot_hold_turns_the_file_into_pcapng),
        cmocka_unit_test(host_order_headers_keep_their_order_and_long_records_are_cut),
        cmocka_unit_test(faults_are_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
