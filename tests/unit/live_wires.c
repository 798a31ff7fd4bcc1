/* Stacks of devices that a test's kernel may not be able to make, and merged frames that it may not send. */
#include "support/check.h"

#include <string.h>

#include "src/capture/live/merged_frame.h"
#include "src/capture/live/topology.h"

enum { PORT1 = 1, PORT2, BOND, VLAN10, VLAN20, BRIDGE, GUEST, APART, DEVICES = APART };

/* Two ports in a bond, two VLANs on that, and one of them in a bridge with a guest's port. A letter a device:
 * '.' is not captured, '-' stands alone, 'c' is covered, and a digit is a wire's number. */
static void assert_grouping(const char *expected, bool filtered) {
    pg_device_info devices[DEVICES] = {{PORT1, .master = BOND},
                                       {PORT2, .master = BOND},
                                       {.index = BOND},
                                       {VLAN10, .master = BRIDGE, .parent = BOND, .vlan = true},
                                       {VLAN20, .parent = BOND, .vlan = true},
                                       {.index = BRIDGE},
                                       {GUEST, .master = BRIDGE},
                                       {.index = APART}};
    for (uint32_t at = 0; at < DEVICES; at++)
        devices[at].captured = expected[at] != '.';
    pg_topology_group(&(pg_topology){devices, DEVICES}, filtered);
    char found[DEVICES + 1] = {0};
    for (uint32_t at = 0; at < DEVICES; at++)
        found[at] = (char)(!devices[at].captured ? '.'
                           : devices[at].covered ? 'c'
                                                 : "-12345678"[devices[at].wire]);
    assert_string_equal(found, expected);
}

static void stacked_devices_share_a_wire(void **state) {
    (void)state;
    assert_grouping("--.....-", false);
    assert_grouping("1.1.....", false);
    assert_grouping("...--...", false);
    assert_grouping("..-cc...", false);
    assert_grouping("..333...", true);
    assert_grouping(".2..2...", false);
    assert_grouping("1....1..", false);
    assert_grouping("111cc11-", false);
}

/* IPv6 with a jumbo option as Linux 5.19 to 6.x sends BIG TCP, of which 100 bytes of payload were captured.
 */
static void a_clipped_jumbogram_gives_plain_packets(void **state) {
    (void)state;
    enum { HEADERS = 40 + 8 + 20, PAYLOAD = 70001, SEGMENT = 1400 };
    uint8_t bytes[HEADERS + 100] = {[0] = 0x60, [40] = 6,         0,   0xc2, 4, [48 + 4] = 0xff, 0xff, 0xff,
                                    0xff,       [48 + 12] = 0x50, 0x99};
    memset(bytes + HEADERS, 'x', 100);
    pg_merged_frame frame;
    pg_descriptor packet = {.captured = sizeof bytes, .length = HEADERS + PAYLOAD, .link = PG_LINK_RAW};
    assert_true(pg_merged_frame_open(&frame, bytes, packet, (pg_merging){.segment_size = SEGMENT}));
    for (uint32_t number = 0; number <= 50; number++) {
        const uint8_t *ip = pg_merged_frame_next(&frame, &packet);
        const uint32_t size = number < 50 ? SEGMENT : 1, sequence = number * SEGMENT - 1;
        assert_non_null(ip);
        assert_int_equal(packet.length, 60 + size);
        assert_int_equal(packet.captured, number ? 60 : 160);
        assert_int_equal(ip[packet.captured - 1], number ? 0 : 'x');
        assert_int_equal(ip[4] << 8 | ip[5], 20 + size);
        assert_int_equal(ip[6], 6);
        assert_int_equal((uint32_t)ip[44] << 24 | (uint32_t)(ip[45] << 16 | ip[46] << 8 | ip[47]), sequence);
        assert_int_equal(ip[53], number == 0 ? 0x90 : number < 50 ? 0x10 : 0x19);
    }
    assert_null(pg_merged_frame_next(&frame, &packet));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacked_devices_share_a_wire),
        cmocka_unit_test(a_clipped_jumbogram_gives_plain_packets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
