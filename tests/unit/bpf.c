/* Filters on blocks of packets, against libpcap's interpreter. */
#include <stdlib.h>

#include "src/packet/bpf_interpreter.h"
#include "support/bpf_programs.h"
#include "support/check.h"
#include "support/measure.h"
#include "support/traffic.h"

enum { ROOM = TRAFFIC_LONGEST + 2 };

typedef struct block {
    uint8_t bytes[PG_BPF_BLOCK * ROOM];
    pg_descriptor descriptors[PG_BPF_BLOCK];
} block;

static uint64_t seed = 17;

static uint32_t below(uint32_t end) {
    return (uint32_t)(pg_random(&seed) % end);
}

static uint64_t by_libpcap(const struct bpf_program *program, const block *packets, uint32_t count) {
    uint64_t accepted = 0;
    for (const pg_descriptor *each = packets->descriptors; each != packets->descriptors + count; each++)
        accepted |= (uint64_t)(bpf_filter(program->bf_insns, packets->bytes + each->offset, each->length,
                                          each->captured) != 0)
                    << (each - packets->descriptors);
    return accepted;
}

static void generated_programs_agree(void **state) {
    (void)state;
    static block packets;
    uint64_t waiting[BPF_LONGEST_PROGRAM] = {0};
    uint32_t divided = 0;
    for (uint32_t turn = 0; turn < 60000; turn++) {
        const uint32_t shortest = turn / 100 % 30;
        for (uint32_t at = 0; turn % 100 == 0 && at < PG_BPF_BLOCK; at++) {
            packets.descriptors[at] = bpf_packet_generate(packets.bytes, at * ROOM);
            packets.descriptors[at].captured = PG_MAX(packets.descriptors[at].captured, shortest);
        }
        struct bpf_insn steps[BPF_LONGEST_PROGRAM];
        const struct bpf_program program = bpf_program_generate(steps);
        const uint64_t chosen = turn % 2 ? UINT64_MAX : pg_random(&seed),
                       expected = by_libpcap(&program, &packets, PG_BPF_BLOCK) & chosen;
        assert_int_equal(pg_bpf_run_block(&program, waiting, packets.bytes, packets.descriptors,
                                          (pg_bpf_set){chosen, shortest}, &(uint64_t){0}),
                         expected);
        divided += expected != 0 && expected != chosen;
    }
    assert_true(divided > 20000);
}

/* Some are cut short, and some have lost their Ethernet header to become raw IP. */
static void fill_with_traffic(block *packets, uint64_t first) {
    for (uint32_t at = 0; at < PG_BPF_BLOCK; at++) {
        uint8_t *const frame = packets->bytes + at * ROOM;
        const uint32_t length = traffic_frame_of(&(traffic_desc){TRAFFIC_MIXED}, first + at, frame);
        const uint32_t cut = frame[12] != 0x81 && below(5) == 0 ? 14 : 0;
        packets->descriptors[at] = (pg_descriptor){at * ROOM + cut, below(6) ? length - cut : below(60),
                                                   length - cut, cut ? PG_LINK_RAW : PG_LINK_ETHERNET};
    }
}

static void expressions_agree_on_mixed_link_types(void **state) {
    (void)state;
    static const char *const expressions[] = {"tcp port 443",
                                              "ip6 and udp portrange 50-5100",
                                              "net 192.0.2.0/26 or greater 1000",
                                              "ip protochain 6",
                                              "ip6 protochain 17",
                                              "tcp[((tcp[12] & 0xf0) >> 2) + 100] % 7 > ip[3] / 64",
                                              "udp[700:4] & 1 = 0",
                                              "port 53 or (vlan and port 53)"};
    static block packets;
    for (size_t row = 0; row < PG_COUNT(expressions); row++) {
        pg_bpf *filter = pg_bpf_create(expressions[row], &(pg_error){0});
        struct bpf_program programs[2];
        bool compiles[2];
        for (uint32_t raw = 0; raw < 2; raw++) {
            pcap_t *handle = pcap_open_dead(raw ? DLT_RAW : DLT_EN10MB, 262144);
            compiles[raw] = pcap_compile(handle, &programs[raw], expressions[row], 1, 0) == 0;
            pcap_close(handle);
        }
        uint32_t passed = 0, seen = 0;
        for (uint32_t turn = 0; turn < 200; turn++) {
            fill_with_traffic(&packets, (uint64_t)turn * PG_BPF_BLOCK);
            const uint32_t count = turn % 3 ? PG_BPF_BLOCK : 1 + below(PG_BPF_BLOCK);
            uint64_t raws = 0;
            for (uint32_t at = 0; at < count; at++)
                raws |= (uint64_t)(packets.descriptors[at].link == PG_LINK_RAW) << at;
            const uint64_t expected = (by_libpcap(&programs[0], &packets, count) & ~raws) |
                                      (compiles[1] ? by_libpcap(&programs[1], &packets, count) & raws : 0);
            assert_int_equal(pg_bpf_select(filter, packets.bytes, packets.descriptors, count).accepted,
                             expected);
            passed += (uint32_t)__builtin_popcountll(expected);
            seen += count;
        }
        assert_in_range(passed, 50, seen - 50);
        for (uint32_t raw = 0; raw < 2 && compiles[raw]; raw++)
            pcap_freecode(&programs[raw]);
        pg_bpf_destroy(filter);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(generated_programs_agree),
                                       cmocka_unit_test(expressions_agree_on_mixed_link_types)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
