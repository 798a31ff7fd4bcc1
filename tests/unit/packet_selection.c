/* Selections over the buffer of recent packets, against the packets' descriptions and against libpcap. */
#include <pcap/pcap.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "portglow/detect/alert_query.h"
#include "src/query/packet_query.h"
#include "support/check.h"
#include "support/host_traffic.h"
#include "support/measure.h"

enum { PACKETS = 20000, FROM = 1000, TO = 19000, WORKERS = 3, HOSTS = 301 };

static host_packet packets[PACKETS];
static pg_batch everything;

static int set_up(void **state) {
    (void)state;
    uint64_t seed = 5;
    for (uint32_t at = 0; at < PACKETS; at++)
        packets[at] = host_packet_random(&seed, at * PG_MILLISECOND);
    everything = host_traffic_batch(packets, PACKETS);
    return 0;
}

static void fill(pg_packet_ring *recent, const pg_batch *batch) {
    const pg_batch_consumer consumer = pg_packet_ring_consumer(recent);
    for (uint32_t first = 0; first < batch->count; first += 37) {
        const pg_batch part = pg_batch_part(batch, first, PG_MIN(batch->count - first, 37));
        consumer.consume(consumer.context, first % WORKERS, &part, &(pg_error){0});
    }
}

static pg_packet_archive archive_of(const pg_batch *batch, pg_packet_ring_desc desc) {
    const pg_packet_archive archive = {.recent = pg_packet_ring_create(&desc)};
    fill(archive.recent, batch);
    return archive;
}

static pg_query_result query_run(const pg_packet_archive *archive, const pg_selection *selection,
                                 int64_t from, int64_t to) {
    const pg_packet_query query = pg_packet_query_take(archive, selection, from, to);
    pg_query_result result;
    pg_error error;
    assert_ok(pg_packet_query_run(&query, NULL, &result, &error), error);
    pg_packet_range_destroy(query.range);
    return result;
}

static bool passes(const struct bpf_program *program, uint32_t at) {
    const pg_descriptor descriptor = everything.descriptors[at];
    return pcap_offline_filter(program,
                               &(struct pcap_pkthdr){.caplen = descriptor.captured, .len = descriptor.length},
                               everything.bytes + descriptor.offset);
}

/* `sent` has the senders of ARP by MAC address, the IPv4 hosts, then the IPv6 ones. */
static void check_talkers(const pg_query_result *result, pg_side side, uint64_t *sent) {
    uint32_t distinct = 0;
    for (uint32_t at = 0; at < 3 * HOSTS; at++)
        distinct += sent[at] > 0;
    assert_true(result->distinct[side].exact);
    assert_int_equal(result->distinct[side].count, distinct);
    assert_int_equal(result->talker_count[side], PG_MIN(distinct, PG_QUERY_RESULT_HOSTS));
    for (uint32_t place = 0; place < result->talker_count[side]; place++) {
        uint32_t best = 0;
        for (uint32_t at = 0; at < 3 * HOSTS; at++)
            best = sent[at] > sent[best] ? at : best;
        const pg_address address = best < HOSTS
                                       ? (pg_address){PG_MAC_VERSION, {2, 0, 0, 0, best >> 8, best & 0xff}}
                                       : host_traffic_address(best % HOSTS, best >= 2 * HOSTS);
        const pg_talker *talker = &result->talkers[side][place];
        assert_memory_equal(&talker->host.address, &address, sizeof address);
        assert_int_equal(talker->host.counter.packets, sent[best]);
        assert_int_equal(talker->mac[4] << 8 | talker->mac[5], best % HOSTS);
        sent[best] = 0;
    }
}

static void check_result(const pg_query_result *result, const struct bpf_program *program) {
    static const uint32_t ends[] = {20, 40, 80, 160, 320, 640, 1280};
    uint64_t sent[PG_SIDES][3 * HOSTS] = {0};
    pg_query_result want = {0};
    for (uint32_t at = FROM; at < TO; at++) {
        const host_packet *packet = &packets[at];
        if (!passes(program, at))
            continue;
        const pg_counter counter = {1, host_packet_length(packet)};
        uint32_t range = 0;
        while (range < PG_COUNT(ends) && counter.bytes >= ends[range])
            range++;
        pg_counter_add(&want.total, counter);
        pg_counter_add(&want.lengths[range], counter);
        const bool tcp = packet->transport == PG_TRANSPORT_TCP;
        want.tcp += tcp;
        want.fin += tcp && (packet->flags & 1);
        want.syn += tcp && (packet->flags & 2);
        want.rst += tcp && (packet->flags & 4);
        for (pg_side side = 0; side < PG_SIDES; side++)
            sent[side][(packet->transport == PG_TRANSPORT_NONE ? 0 : 1 + packet->ipv6) * HOSTS +
                       packet->host[side]]++;
    }
    assert_true(want.total.packets > 0);
    assert_memory_equal(&result->total, &want.total, sizeof want.total);
    assert_memory_equal(result->lengths, want.lengths, sizeof want.lengths);
    assert_true(result->tcp == want.tcp && result->syn == want.syn && result->rst == want.rst &&
                result->fin == want.fin);
    for (pg_side side = 0; side < PG_SIDES; side++)
        check_talkers(result, side, sent[side]);
}

static void check_saved(const char *path, const struct bpf_program *program, bool payloads) {
    char text[PCAP_ERRBUF_SIZE];
    pcap_t *pcap = pcap_open_offline_with_tstamp_precision(path, PCAP_TSTAMP_PRECISION_NANO, text);
    assert_non_null(pcap);
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    for (uint32_t at = FROM; at < TO; at++) {
        if (!passes(program, at))
            continue;
        const bool cut = !payloads && packets[at].transport != PG_TRANSPORT_NONE;
        assert_int_equal(pcap_next_ex(pcap, &header, &bytes), 1);
        assert_int_equal(header->ts.tv_sec * PG_SECOND + header->ts.tv_usec, everything.stamps[at]);
        assert_int_equal(header->len, everything.descriptors[at].length);
        assert_int_equal(header->caplen, header->len - (cut ? packets[at].payload : 0));
        assert_memory_equal(bytes, everything.bytes + everything.descriptors[at].offset, header->caplen);
    }
    assert_int_equal(pcap_next_ex(pcap, &header, &bytes), PCAP_ERROR_BREAK);
    pcap_close(pcap);
}

static void check_selection(const pg_selection *selection, bool payloads) {
    const char *path = measure_scratch("selection.pcapng");
    const pg_packet_archive archive =
        archive_of(&everything, (pg_packet_ring_desc){.keep_payloads = payloads});
    const pg_query_result result = query_run(&archive, selection, packets[FROM].time, packets[TO].time);
    const pg_packet_query query = pg_packet_query_take(&archive, selection, result.from, result.to);
    pg_saved saved;
    pg_error error;
    assert_ok(pg_packet_query_save(&query, path, 0, &saved, &error), error);
    pg_packet_range_destroy(query.range);
    assert_int_equal(saved.packets, result.total.packets);

    char text[PG_LONGEST_EXPRESSION];
    struct bpf_program program;
    pcap_t *dead = pcap_open_dead(DLT_EN10MB, 65535);
    pg_selection_filter(selection, result.tagged, text, sizeof text);
    assert_int_equal(pcap_compile(dead, &program, text, 1, PCAP_NETMASK_UNKNOWN), 0);
    check_result(&result, &program);
    check_saved(path, &program, payloads);
    pcap_freecode(&program);
    pcap_close(dead);
    pg_packet_ring_destroy(archive.recent);
    unlink(path);
}

static void result_file_and_tcpdump_expression_agree(void **state) {
    (void)state;
    const struct {
        pg_selection selection;
        const char *words, *filter;
    } rows[] = {{{.longest = 0}, "all traffic", ""},
                {{.target = {PG_PICK_PORTS, 53, 53, PG_SHOW_DST, PG_SHOW_UDP, 0}},
                 "UDP destination port 53",
                 "udp dst port 53"},
                {{.target = {PG_PICK_PORTS, 55, 60, PG_SHOW_SRC, PG_SHOW_TCP, 0}},
                 "TCP source ports 55-60",
                 "tcp src portrange 55-60"},
                {{.target = {PG_PICK_PORTS, 70, 70, PG_SHOW_BOTH, PG_SHOW_ALL, 0}}, "port 70", "port 70"},
                {{.lengths = {PG_PICK_FRAME_LENGTHS, .first = 80, .last = 159}},
                 "frames of 80-159 bytes",
                 "len >= 80 and len <= 159"},
                {{.lengths = {PG_PICK_FRAME_LENGTHS, .first = 400, .last = 65536}},
                 "frames of 400 or more bytes",
                 "len >= 400"},
                {{.lengths = {PG_PICK_UDP_LENGTHS, .first = 10, .last = 10}},
                 "UDP length 10",
                 "((udp[4:2] = 10) or (ip6[6] = 17 and ip6[44:2] = 10))"},
                {{.target = {PG_PICK_TRANSPORT, .first = PG_TRANSPORT_ICMP}}, "ICMP", "icmp"},
                {{.target = {PG_PICK_TRANSPORT, .first = PG_TRANSPORT_NONE}},
                 "packets without IP",
                 "not (ip or ip6)"},
                {{.target = {PG_PICK_TRANSPORT, .first = PG_TRANSPORT_TCP}, .longest = 90},
                 "TCP, frames of up to 90 bytes",
                 "tcp and len <= 90"},
                {{.headers.network = PG_NETWORK_ARP}, "ARP", "arp"},
                {{.host = {PG_MAC_VERSION, {2, 0, 0, 0, 0, 11}}},
                 "host 02:00:00:00:00:0b",
                 "ether host 02:00:00:00:00:0b"},
                {{.host = host_traffic_address(2, false)}, "host 10.0.0.2", "ip host 10.0.0.2"},
                {{.target = {PG_PICK_PORTS, 50, 52, PG_SHOW_BOTH, PG_SHOW_ALL, 0},
                  .host = host_traffic_address(1, true)},
                 "ports 50-52, host 2001:db8::1",
                 "portrange 50-52 and ip6 host 2001:db8::1"}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        char text[PG_LONGEST_EXPRESSION];
        pg_selection_describe(&rows[at].selection, text, sizeof text);
        assert_string_equal(text, rows[at].words);
        pg_selection_filter(&rows[at].selection, false, text, sizeof text);
        assert_string_equal(text, rows[at].filter);
        check_selection(&rows[at].selection, at % 3 == 1);
    }
}

static void a_scanner_shows_its_ports_and_its_peers(void **state) {
    (void)state;
    host_packet scan[202];
    for (uint16_t at = 0; at < 201; at++)
        scan[at] = (host_packet){PG_TRANSPORT_TCP, {9, 20 + at % 3}, .port = {40000, at},
                                 .vlan = 12,       .flags = 2,       .time = at * PG_MILLISECOND * 20};
    scan[201] =
        (host_packet){PG_TRANSPORT_TCP, {21, 9}, .port = {22, 40000}, .flags = 0x12, .time = 5 * PG_SECOND};
    pg_batch batch = host_traffic_batch(scan, PG_COUNT(scan));
    pg_packet_archive archive = archive_of(&batch, (pg_packet_ring_desc){0});
    const pg_query_result result =
        query_run(&archive, &(pg_selection){.host = host_traffic_address(9, false)}, 0, PG_FOREVER);
    const pg_talker *scanner = &result.talkers[PG_SIDE_SRC][0];
    assert_true(scanner->has_ports && scanner->port == 40000 && scanner->peer_port == PG_ABSENT &&
                scanner->vlan == 12);
    assert_float_equal(scanner->rate.packets, 50.25, 1e-3);
    assert_int_equal(result.peers.count, 3);
    assert_true(result.distinct_ports[0] == 1 && result.ports[0][0].port == 40000 &&
                result.ports[0][0].counter.packets == 202);
    assert_true(result.distinct_ports[1] == 201 && result.ports[1][0].port == 22 &&
                result.ports[1][0].counter.packets == 2);

    const pg_alert sweep = {.kind = PG_ALERT_SWEEP, .transport = PG_TRANSPORT_TCP};
    pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS];
    pg_alert_query_hosts(&archive, &(pg_alert_query){&sweep, 0, PG_SECOND, 100, false}, hosts);
    assert_string_equal(hosts[PG_SIDE_SRC][0].address, "10.0.0.9");
    assert_int_equal(hosts[PG_SIDE_SRC][0].packets, 50);
    assert_string_equal(hosts[PG_SIDE_SRC][1].address, "");
    for (uint32_t unprompted = 0; unprompted < 2; unprompted++) {
        pg_alert_query_hosts(&archive, &(pg_alert_query){&sweep, 0, PG_FOREVER, 100, unprompted}, hosts);
        assert_int_equal(hosts[PG_SIDE_SRC][0].packets, 201);
        assert_string_equal(hosts[PG_SIDE_SRC][1].address, unprompted ? "" : "10.0.0.21");
    }
    pg_packet_ring_destroy(archive.recent);
    host_traffic_free(&batch);
}

static void a_full_buffer_keeps_the_newest_and_says_from_when(void **state) {
    (void)state;
    const pg_packet_archive archive =
        archive_of(&everything, (pg_packet_ring_desc){.bytes = 2 << 20, .keep_payloads = true});
    const pg_query_result result = query_run(&archive, &(pg_selection){0}, 0, PG_FOREVER);
    assert_in_range(result.total.bytes, 1 << 19, 2 << 20);
    assert_int_equal(result.total.packets, PACKETS - (result.from + PG_MILLISECOND - 1) / PG_MILLISECOND);

    const char *path = measure_scratch("capped.pcapng");
    const pg_packet_query query = pg_packet_query_take(&archive, &(pg_selection){0}, 0, PG_FOREVER);
    pg_saved saved;
    pg_error error;
    assert_ok(pg_packet_query_save(&query, path, 10000, &saved, &error), error);
    assert_true(saved.cut);
    assert_in_range(saved.bytes, 9000, 10000);
    assert_false(pg_packet_query_save(&query, path, 0, &saved, &error));
    pg_packet_range_destroy(query.range);
    pg_packet_ring_destroy(archive.recent);
}

static bool verify(void *count, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    for (uint32_t at = 0; at < batch->count; at++) {
        const pg_descriptor source = everything.descriptors[batch->times[at] / PG_MILLISECOND];
        assert_int_equal(batch->descriptors[at].length, source.length);
        assert_memory_equal(batch->bytes + batch->descriptors[at].offset, everything.bytes + source.offset,
                            source.captured);
    }
    *(uint64_t *)count += batch->count;
    return true;
}

static void *capture(void *recent) {
    fill(recent, &everything);
    return NULL;
}

static void a_cursor_reads_each_packet_once_while_capture_goes_on(void **state) {
    (void)state;
    pg_packet_ring *recent = pg_packet_ring_create(&(pg_packet_ring_desc){.keep_payloads = true});
    pg_packet_ring_cursor cursor = {0};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, capture, recent), 0);
    uint64_t count = 0;
    for (bool running = true; running;) {
        running = pthread_tryjoin_np(thread, NULL) != 0;
        pg_packet_range *range = pg_packet_ring_range(recent, 0, PG_FOREVER, &cursor);
        assert_true(pg_packet_range_scan(range, (pg_batch_consumer){&count, verify, NULL}, NULL));
        pg_packet_range_destroy(range);
    }
    assert_int_equal(count, PACKETS);
    pg_packet_ring_destroy(recent);
}

static void a_range_keeps_packets_that_the_buffer_drops(void **state) {
    (void)state;
    const pg_batch early = pg_batch_part(&everything, 0, 1000),
                   late = pg_batch_part(&everything, 1000, PACKETS - 1000);
    const pg_packet_archive archive =
        archive_of(&early, (pg_packet_ring_desc){.bytes = 1 << 20, .keep_payloads = true});
    pg_packet_range *range = pg_packet_ring_range(archive.recent, 0, PG_FOREVER, NULL);
    fill(archive.recent, &late);
    pg_packet_ring_destroy(archive.recent);
    uint64_t count = 0;
    assert_true(pg_packet_range_scan(range, (pg_batch_consumer){&count, verify, NULL}, NULL));
    assert_int_equal(count, early.count);
    pg_packet_range_destroy(range);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(result_file_and_tcpdump_expression_agree),
        cmocka_unit_test(a_scanner_shows_its_ports_and_its_peers),
        cmocka_unit_test(a_full_buffer_keeps_the_newest_and_says_from_when),
        cmocka_unit_test(a_cursor_reads_each_packet_once_while_capture_goes_on),
        cmocka_unit_test(a_range_keeps_packets_that_the_buffer_drops)};
    return cmocka_run_group_tests(tests, set_up, NULL);
}
