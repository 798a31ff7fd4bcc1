/* What tshark cannot vouch for: reasons, offsets and dst types. e2e/test_differential.py checks the counts.
 */
#include <stdio.h>
#include <string.h>

#include "portglow/packet/decode.h"
#include "support/check.h"

#define MACS "020000000002020000000001"
#define IPV4(total, fragment, protocol) "4500" total "0000" fragment "40" protocol "0000c0000201c0000202"
#define IPV6_ADDRESSES "20010db800000000000000000000000120010db8000000000000000000000002"
#define UDP(length) "00350009" length "0000"
#define TCP(offset) "005004d20000000100000001" offset "12ffff00000000"

typedef struct row {
    const char *name, *hex;
    uint16_t link;
    uint32_t missing; /* bytes sent but not captured */
    pg_reason reason;
    pg_transport transport;
    uint32_t payload, payload_length;
} row;

static const row rows[] = {
    {"padding is not payload", MACS "0800" IPV4("001e", "0000", "11") UDP("000a") "abcd0000",
     PG_LINK_ETHERNET, 0, PG_REASON_NONE, PG_TRANSPORT_UDP, 42, 2},
    {"a clipped payload is no fault", IPV4("0064", "0000", "11") UDP("0050") "ab", PG_LINK_RAW, 71,
     PG_REASON_NONE, PG_TRANSPORT_UDP, 28, 1},
    {"a first fragment's UDP length may be longer", IPV4("001e", "2000", "11") UDP("0500") "abcd",
     PG_LINK_RAW, 0, PG_REASON_NONE, PG_TRANSPORT_UDP, 28, 2},
    {"a later fragment has no payload", IPV4("001e", "0010", "11") UDP("000a") "abcd", PG_LINK_RAW, 0,
     PG_REASON_NONE, PG_TRANSPORT_UDP, 0, 0},
    {"TCP options", IPV4("002d", "0000", "06") TCP("60") "01010101ab", PG_LINK_RAW, 0, PG_REASON_NONE,
     PG_TRANSPORT_TCP, 44, 1},
    {"offloaded length", IPV4("0000", "0000", "06") TCP("50") "abcdef", PG_LINK_RAW, 0, PG_REASON_NONE,
     PG_TRANSPORT_TCP, 40, 3},
    {"unknown link", "00", 147, 0, PG_REASON_LINK_UNKNOWN, PG_TRANSPORT_NONE, 0, 0},
    {"clipped Ethernet", MACS, PG_LINK_ETHERNET, 48, PG_REASON_LINK_CLIPPED, PG_TRANSPORT_NONE, 0, 0},
    {"runt", MACS, PG_LINK_ETHERNET, 0, PG_REASON_LINK_MALFORMED, PG_TRANSPORT_NONE, 0, 0},
    {"protected 802.11", "08410000" MACS "0200000000030000ffff", PG_LINK_WIFI, 0, PG_REASON_LINK_ENCRYPTED,
     PG_TRANSPORT_NONE, 0, 0},
    {"clipped IPv4", "4500001c", PG_LINK_RAW, 24, PG_REASON_IP_CLIPPED, PG_TRANSPORT_OTHER, 0, 0},
    {"IPv4 shorter than its header", IPV4("0010", "0000", "11") UDP("0008"), PG_LINK_RAW, 0,
     PG_REASON_IP_MALFORMED, PG_TRANSPORT_OTHER, 0, 0},
    {"IPv4 longer than its frame", IPV4("0100", "0000", "11") UDP("0008"), PG_LINK_RAW, 0,
     PG_REASON_IP_MALFORMED, PG_TRANSPORT_UDP, 28, 0},
    {"clipped UDP", IPV4("001c", "0000", "11") "00350009", PG_LINK_RAW, 4, PG_REASON_TRANSPORT_CLIPPED,
     PG_TRANSPORT_UDP, 0, 0},
    {"UDP shorter than its header", IPV4("001c", "0000", "11") UDP("0007"), PG_LINK_RAW, 0,
     PG_REASON_TRANSPORT_MALFORMED, PG_TRANSPORT_UDP, 0, 0},
    {"TCP shorter than its header", IPV4("0028", "0000", "06") TCP("40"), PG_LINK_RAW, 0,
     PG_REASON_TRANSPORT_MALFORMED, PG_TRANSPORT_TCP, 0, 0},
    {"BIG TCP", "6000000000000640" IPV6_ADDRESSES TCP("50") "abcdef", PG_LINK_RAW, 100000, PG_REASON_NONE,
     PG_TRANSPORT_TCP, 60, 3},
    {"the first part of a preempted frame",
     "55555555555555e6" MACS "0800" IPV4("0064", "0000", "11") UDP("0050") "abcd"
                                                                           "c0c1c2c3",
     PG_LINK_MPACKET, 0, PG_REASON_NONE, PG_TRANSPORT_UDP, 50, 2},
    {"a later part of a preempted frame",
     "55555555555561e6" MACS "0800" IPV4("001c", "0000", "11") UDP("0008") "c0c1c2c3", PG_LINK_MPACKET, 0,
     PG_REASON_NONE, PG_TRANSPORT_NONE, 0, 0},
    {"PPI shorter than its header", "0000040065000000" IPV4("001c", "0000", "11") UDP("0008"), PG_LINK_PPI, 0,
     PG_REASON_LINK_MALFORMED, PG_TRANSPORT_NONE, 0, 0},
    {"PPI around an unknown link", "000008009300000000", PG_LINK_PPI, 0, PG_REASON_LINK_UNKNOWN,
     PG_TRANSPORT_NONE, 0, 0},
    {"pflog shorter than its header", "0402ffff" IPV4("001c", "0000", "11") UDP("0008"), PG_LINK_PFLOG, 0,
     PG_REASON_LINK_MALFORMED, PG_TRANSPORT_NONE, 0, 0},
    {"a runt with a switch's tag", MACS "c00a0000", PG_LINK_DSA_MARVELL, 0, PG_REASON_LINK_MALFORMED,
     PG_TRANSPORT_NONE, 0, 0},
    {"clipped ERF", "0000000000000000820400600000004090", PG_LINK_ERF, 64, PG_REASON_LINK_CLIPPED,
     PG_TRANSPORT_NONE, 0, 0},
    {"other traffic from TZSP's port",
     IPV4("0022", "0000", "11") "90900035000e0000"
                                "020000070145",
     PG_LINK_RAW, 0, PG_REASON_NONE, PG_TRANSPORT_UDP, 28, 6},
    {"Juniper without its magic number", "00474300" MACS "0806", PG_LINK_JUNIPER_ETHERNET, 0,
     PG_REASON_LINK_MALFORMED, PG_TRANSPORT_NONE, 0, 0},
    {"clipped GRE", IPV4("0064", "0000", "2f") "0000", PG_LINK_RAW, 78, PG_REASON_TUNNEL_CLIPPED,
     PG_TRANSPORT_OTHER, 0, 0},
};

static pg_decoded decode_hex(const char *hex, uint16_t link, uint32_t missing) {
    const uint32_t size = strlen(hex) / 2;
    uint8_t *bytes = pg_alloc(size, 1);
    for (uint32_t at = 0; at < size; at++)
        bytes[at] = strtoul((char[]){hex[2 * at], hex[2 * at + 1], '\0'}, NULL, 16);
    const pg_decoded packet =
        pg_decode(bytes, (pg_descriptor){0, size, size + missing, link, 0}, PG_TUNNELS_INNER);
    free(bytes);
    return packet;
}

static void each_row_decodes_as_it_says(void **state) {
    (void)state;
    for (const row *want = rows; want != rows + PG_COUNT(rows); want++) {
        const pg_decoded got = decode_hex(want->hex, want->link, want->missing);
        if (got.reason != want->reason || got.transport != want->transport || got.payload != want->payload ||
            got.payload_length != want->payload_length)
            fail_msg("%s: %s, %s, payload %u + %u", want->name, pg_reason_name(got.reason),
                     pg_transport_name(got.transport), got.payload, got.payload_length);
    }
}

static void the_outermost_link_and_innermost_addresses_are_kept(void **state) {
    (void)state;
    const pg_decoded packet =
        decode_hex("ffffffffffff020000000001"
                   "88a8f064"
                   "810000c8"
                   "0800" IPV4("0046", "0000", "2f") "00006558" MACS "8100012c"
                                                     "0800" IPV4("001c", "0000", "11") UDP("0008"),
                   PG_LINK_ETHERNET, 0);
    assert_int_equal(packet.reason, PG_REASON_NONE);
    assert_int_equal(packet.dst_type, PG_DST_TYPE_BROADCAST);
    assert_int_equal(packet.vlan, 100);
    assert_int_equal(packet.mac[PG_SIDE_SRC], 6);
    assert_int_equal(packet.addresses, 22 + 20 + 4 + 18 + 12);
    assert_int_equal(decode_hex("01005e0000fb0200000000010806", PG_LINK_ETHERNET, 0).dst_type,
                     PG_DST_TYPE_MULTICAST);
    assert_int_equal(decode_hex(MACS "0806", PG_LINK_ETHERNET, 0).network, PG_NETWORK_ARP);
}

static void an_isl_frame_has_the_dst_type_of_the_frame_inside(void **state) {
    (void)state;
    const char *hex = "01000c0000000200000000030000aaaa0300000c000200010000" MACS "0806";
    const pg_decoded packet = decode_hex(hex, PG_LINK_ETHERNET, 0);
    assert_int_equal(packet.dst_type, PG_DST_TYPE_UNICAST);
    assert_int_equal(packet.mac[PG_SIDE_DST], 26);
}

static void a_marvell_tag_stands_for_a_vlan_tag_where_it_says_so(void **state) {
    (void)state;
    assert_int_equal(decode_hex(MACS "e00aa5390806", PG_LINK_DSA_MARVELL, 0).vlan, 0x539);
    assert_int_equal(decode_hex(MACS "dada0000e00aa5390806", PG_LINK_DSA_MARVELL_TYPED, 0).vlan, 0x539);
    assert_int_equal(decode_hex(MACS "c00aa5390806", PG_LINK_DSA_MARVELL, 0).vlan, PG_ABSENT);
    assert_int_equal(decode_hex(MACS "e00aa5390806", PG_LINK_DSA_BROADCOM, 0).vlan, PG_ABSENT);
}

static void the_walk_stops_at_its_stated_depth(void **state) {
    (void)state;
    for (uint32_t tags = PG_MOST_HEADERS - 3; tags <= PG_MOST_HEADERS - 2; tags++) {
        char hex[4096];
        char *end = stpcpy(hex, MACS);
        for (uint32_t tag = 0; tag < tags; tag++)
            end = stpcpy(end, "81000001");
        stpcpy(end, "0800" IPV4("001c", "0000", "11") UDP("0008"));
        const pg_decoded packet = decode_hex(hex, PG_LINK_ETHERNET, 0);
        assert_int_equal(packet.has_ports, tags + 3 <= PG_MOST_HEADERS);
        assert_int_equal(packet.reason, packet.has_ports ? PG_REASON_NONE : PG_REASON_TOO_DEEP);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_row_decodes_as_it_says),
                                       cmocka_unit_test(the_outermost_link_and_innermost_addresses_are_kept),
                                       cmocka_unit_test(an_isl_frame_has_the_dst_type_of_the_frame_inside),
                                       cmocka_unit_test(a_marvell_tag_stands_for_a_vlan_tag_where_it_says_so),
                                       cmocka_unit_test(the_walk_stops_at_its_stated_depth)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
