/* Each kind of alert's packets: by how the frames were built, by the saved file and by libpcap. */
#include <pcap/pcap.h>
#include <unistd.h>

#include "portglow/detect/alert_query.h"
#include "support/check.h"
#include "support/host_traffic.h"
#include "support/measure.h"

/* clang-format off */
typedef enum shape {
    REPLY, FRAGMENT, OTHERS_REPLY, OTHERS_FRAGMENT, FRAGMENT_6, SYN, OTHERS_SYN, PING, ARP_BROADCAST,
    OTHERS_ARP, ARP_REPLY, DHCP, MDNS, MDNS_BROADCAST, VRRP, LLDP, SHAPES
} shape;
/* clang-format on */

enum { VICTIM = 20, CULPRIT = 66, OTHER = 7, PACKETS = 2 * SHAPES /* untagged, then tagged */ };

static const host_packet shapes[SHAPES] = {
    [REPLY] = {PG_TRANSPORT_UDP, {1, VICTIM}, .port = {53, 4000}},
    [FRAGMENT] = {PG_TRANSPORT_UDP, {1, VICTIM}, .port = {9, 9}},
    [OTHERS_REPLY] = {PG_TRANSPORT_UDP, {1, OTHER}, .port = {53, 4000}},
    [OTHERS_FRAGMENT] = {PG_TRANSPORT_UDP, {1, OTHER}, .port = {9, 9}},
    [FRAGMENT_6] = {PG_TRANSPORT_UDP, {1, VICTIM}, .ipv6 = true, .payload = 16},
    [SYN] = {PG_TRANSPORT_TCP, {CULPRIT, VICTIM}, .port = {40000, 22}, .flags = 2},
    [OTHERS_SYN] = {PG_TRANSPORT_TCP, {OTHER, VICTIM}, .port = {40000, 22}, .flags = 2},
    [PING] = {PG_TRANSPORT_ICMP, {OTHER, VICTIM}},
    [ARP_BROADCAST] = {PG_TRANSPORT_NONE, {CULPRIT, 1}},
    [OTHERS_ARP] = {PG_TRANSPORT_NONE, {OTHER, 1}},
    [ARP_REPLY] = {PG_TRANSPORT_NONE, {CULPRIT, 1}},
    [DHCP] = {PG_TRANSPORT_UDP, {CULPRIT, 255}, .port = {68, 67}},
    [MDNS] = {PG_TRANSPORT_UDP, {CULPRIT, 251}, .port = {5353, 5353}},
    [MDNS_BROADCAST] = {PG_TRANSPORT_UDP, {CULPRIT, 251}, .port = {5353, 5353}},
    [VRRP] = {PG_TRANSPORT_ICMP, {CULPRIT, 18}},
    [LLDP] = {PG_TRANSPORT_NONE, {CULPRIT, 1}}};

/* What a host_packet cannot describe. */
static void finish_frame(uint8_t *frame, shape which, bool tagged) {
    uint8_t *const ip = frame + (tagged ? 18 : 14);
    if (which == ARP_BROADCAST || which == OTHERS_ARP || which == DHCP || which == MDNS_BROADCAST)
        memset(frame, 0xff, 6);
    if (which == MDNS || which == VRRP || which == LLDP)
        frame[0] = 1;
    if (which == FRAGMENT || which == OTHERS_FRAGMENT)
        ip[7] = 185;
    if (which == FRAGMENT_6) {
        ip[6] = 44;
        memcpy(ip + 40, (uint8_t[]){17, 0, 5, 0xc8}, 4);
    }
    if (which == VRRP)
        ip[9] = 112;
    if (which == LLDP)
        memcpy(ip - 2, (uint8_t[]){0x88, 0xcc}, 2);
}

static pg_batch frames;
static pg_packet_archive archive;

static int set_up(void **state) {
    (void)state;
    host_packet packets[PACKETS];
    for (uint32_t at = 0; at < PACKETS; at++) {
        packets[at] = shapes[at % SHAPES];
        packets[at].vlan = at < SHAPES ? 0 : 7;
        packets[at].time = at * PG_MILLISECOND;
    }
    frames = host_traffic_batch(packets, PACKETS);
    for (uint32_t at = 0; at < PACKETS; at++)
        finish_frame((uint8_t *)frames.bytes + frames.descriptors[at].offset, at % SHAPES, at >= SHAPES);
    archive.recent = pg_packet_ring_create(&(pg_packet_ring_desc){0});
    const pg_batch_consumer consumer = pg_packet_ring_consumer(archive.recent);
    return !consumer.consume(consumer.context, 0, &frames, &(pg_error){0});
}

static int tear_down(void **state) {
    (void)state;
    pg_packet_ring_destroy(archive.recent);
    host_traffic_free(&frames);
    return 0;
}

/* These two give a bit for each packet. */
static uint64_t passed_by_libpcap(const pg_selection *selection) {
    char text[PG_LONGEST_EXPRESSION];
    struct bpf_program program;
    pcap_t *dead = pcap_open_dead(DLT_EN10MB, 65535);
    pg_selection_filter(selection, true, text, sizeof text);
    assert_int_equal(pcap_compile(dead, &program, text, 1, PCAP_NETMASK_UNKNOWN), 0);
    uint64_t passed = 0;
    for (uint32_t at = 0; at < PACKETS; at++) {
        const pg_descriptor descriptor = frames.descriptors[at];
        const struct pcap_pkthdr header = {.caplen = descriptor.captured, .len = descriptor.length};
        passed |= (uint64_t)(pcap_offline_filter(&program, &header, frames.bytes + descriptor.offset) != 0)
                  << at;
    }
    pcap_freecode(&program);
    pcap_close(dead);
    return passed;
}

static uint64_t saved_for(const pg_alert_query *query) {
    const char *path = measure_scratch("alert.pcapng");
    pg_error error;
    assert_ok(pg_alert_query_save(&archive, query, path, 0, &error), error);
    char text[PCAP_ERRBUF_SIZE];
    pcap_t *pcap = pcap_open_offline(path, text);
    assert_non_null(pcap);
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    uint64_t saved = 0;
    while (pcap_next_ex(pcap, &header, &bytes) == 1)
        saved |= UINT64_C(1) << header->ts.tv_usec / 1000;
    pcap_close(pcap);
    unlink(path);
    return saved;
}

#define ON(protocol, which, number) \
    .transport = PG_TRANSPORT_##protocol, .has_port = true, .side = PG_SIDE_##which, .port = (number)
#define STORM(type, over) .kind = PG_ALERT_STORM, .dst_type = PG_DST_TYPE_##type, .network = PG_NETWORK_##over

static void each_kind_selects_its_own_packets(void **state) {
    (void)state;
    const pg_address victim = host_traffic_address(VICTIM, false),
                     culprit = host_traffic_address(CULPRIT, false);
    const pg_parties by_mac = {.mac = {PG_MAC_VERSION, {2, 0, 0, 0, 0, CULPRIT}}};
    const struct {
        pg_alert alert;
        uint64_t shapes;
        const char *words, *top_sender;
    } rows[] = {
        {{.kind = PG_ALERT_FLOOD, ON(UDP, SRC, 53), .parties.victim = victim},
         1 << REPLY | 1 << FRAGMENT,
         "UDP source port 53 and fragments, host 10.0.0.20",
         "10.0.0.1"},
        {{.kind = PG_ALERT_FLOOD, ON(UDP, SRC, 53), .parties.victim = host_traffic_address(VICTIM, true)},
         1 << FRAGMENT_6,
         "UDP source port 53 and fragments, host 2001:db8::14",
         "2001:db8::1"},
        {{.kind = PG_ALERT_BUSY, ON(UDP, SERVICE, 53)},
         1 << REPLY | 1 << OTHERS_REPLY,
         "UDP service port 53",
         "10.0.0.1"},
        {{.kind = PG_ALERT_FLOOD, ON(TCP, SERVICE, 22), .parties = {victim, culprit}},
         1 << SYN | 1 << OTHERS_SYN,
         "TCP service port 22, host 10.0.0.20",
         "10.0.0.7"},
        {{.kind = PG_ALERT_FLOOD, .transport = PG_TRANSPORT_ICMP, .parties.victim = victim},
         1 << PING,
         "ICMP, host 10.0.0.20",
         "10.0.0.7"},
        {{.kind = PG_ALERT_SCAN, ON(TCP, SERVICE, 22), .parties.culprit = culprit},
         1 << SYN,
         "TCP service port 22, host 10.0.0.66",
         "10.0.0.66"},
        {{.kind = PG_ALERT_SWEEP, .transport = PG_TRANSPORT_TCP, .parties = {victim, culprit}},
         1 << SYN,
         "TCP, host 10.0.0.66",
         "10.0.0.66"},
        {{STORM(BROADCAST, ARP), .transport = PG_TRANSPORT_NONE, .protocol = 0x806, .parties = by_mac},
         1 << ARP_BROADCAST,
         "ARP broadcast, host 02:00:00:00:00:42",
         "02:00:00:00:00:42"},
        {{STORM(BROADCAST, ARP), .transport = PG_TRANSPORT_NONE},
         1 << ARP_BROADCAST | 1 << OTHERS_ARP,
         "ARP broadcast",
         "02:00:00:00:00:07"},
        {{STORM(BROADCAST, IPV4), .transport = PG_TRANSPORT_UDP, .parties = by_mac},
         1 << DHCP | 1 << MDNS_BROADCAST,
         "IPv4 broadcast, UDP, host 02:00:00:00:00:42",
         "10.0.0.66"},
        {{STORM(MULTICAST, IPV4), ON(UDP, DST, 5353), .parties.culprit = culprit},
         1 << MDNS,
         "IPv4 multicast, UDP destination port 5353, host 10.0.0.66",
         "10.0.0.66"},
        {{STORM(MULTICAST, IPV4), .transport = PG_TRANSPORT_OTHER, .protocol = 112},
         1 << VRRP,
         "IPv4 multicast, IP protocol 112",
         "10.0.0.66"},
        {{STORM(MULTICAST, OTHER), .transport = PG_TRANSPORT_NONE, .protocol = 0x88cc},
         1 << LLDP,
         "multicast, EtherType 0x88cc",
         "02:00:00:00:00:42"},
        {{STORM(MULTICAST, OTHER), .transport = PG_TRANSPORT_NONE},
         1 << LLDP,
         "multicast, packets without IP",
         "02:00:00:00:00:42"},
        {{.kind = PG_ALERT_LINK, .transport = PG_TRANSPORT_NONE},
         (1 << SHAPES) - 1,
         "all traffic",
         "10.0.0.66"},
        {{.kind = PG_ALERT_LOSS, .transport = PG_TRANSPORT_NONE},
         (1 << SHAPES) - 1,
         "all traffic",
         "10.0.0.66"}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        const pg_selection selection = pg_alert_selection(&rows[at].alert);
        const pg_alert_query query = {.alert = &rows[at].alert, .to = PG_SECOND, .longest = UINT32_MAX};
        const uint64_t wanted = rows[at].shapes | rows[at].shapes << SHAPES;
        char words[160];
        pg_selection_describe(&selection, words, sizeof words);
        assert_string_equal(words, rows[at].words);
        assert_int_equal(saved_for(&query), wanted);
        assert_int_equal(passed_by_libpcap(&selection), wanted);
        pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS];
        pg_alert_query_hosts(&archive, &query, hosts);
        assert_string_equal(hosts[PG_SIDE_SRC][0].address, rows[at].top_sender);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_kind_selects_its_own_packets)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
