"""Faults that users of similar tools have met, and the edges of the counting rules. Needs no other program."""

import itertools
import random
import struct

import capture_files
import headers
from harness import Case, pcap, run, tcp_frame, udp_frame
from headers import Packet, on_wire, whole


class Cases(Case):
    dice = random.Random(1)

    def count(self, *packets):
        return self.report("-r", self.file("case.pcapng", capture_files.pcapng(packets)))

    def test_a_later_fragment_gives_no_ports_though_it_looks_like_a_header(self):
        lookalike = struct.pack(">4H", 1111, 2222, 32, 0) + bytes(24)
        first = struct.pack(">4H", 7, 9, 64, 0) + bytes(24)
        report = self.count(
            on_wire(*headers.ipv4(self.dice, 17, lookalike, fragment=4)),
            on_wire(*headers.ipv4(self.dice, 17, first, fragment=0x2000)),
        )
        self.assertEqual(report["transport"]["udp"], 2)
        self.assertEqual(report["ports"]["udp"], {"src": {"7": 1}, "dst": {"9": 1}})
        self.assertEqual(report["udp_length"], {"64": 1})

    def test_one_file_mixes_link_types(self):
        names = ("ethernet", "raw", "null", "sll", "sll2")
        segments = (headers.udp(self.dice, b"abcd", (port, 7)) for port in range(1, 6))
        packets = (
            headers.over(name, self.dice, *headers.ipv4(self.dice, *segment))
            for name, segment in zip(names, segments, strict=True)
        )
        self.assertEqual(self.count(*packets)["ports"]["udp"], {"src": dict.fromkeys("12345", 1), "dst": {"7": 5}})

    def test_host_order_headers_follow_a_big_endian_file(self):
        ip = headers.ipv4(self.dice, *headers.udp(self.dice, b"abcd", (5, 6)))
        packets = [whole(239, headers.nflog(self.dice, *ip, order=">")), whole(0, b"\0\0\0\2" + ip[1])]
        report = self.report(self.file("big.pcapng", capture_files.pcapng(packets, ">")))
        self.assertEqual(report["ports"]["udp"], {"src": {"5": 2}, "dst": {"6": 2}})

    def test_the_direction_byte_of_ppp_is_no_part_of_the_length(self):
        _, ip = headers.ipv4(self.dice, *headers.udp(self.dice, b"abcd", (5, 6)))
        report = self.count(*(whole(204, direction + b"\xff\x03\0\x21" + ip) for direction in (b"\0", b"\1")))
        self.assertEqual(report["frame_length"], {"36": 2})
        self.assertEqual(report["ports"]["udp"], {"src": {"5": 2}, "dst": {"6": 2}})

    def test_a_wrong_version_counts_under_the_announced_network(self):
        _, ip = headers.ipv4(self.dice, *headers.udp(self.dice, bytes(40)))
        report = self.count(on_wire(6, ip), on_wire(4, b"\x55" + ip[1:]))
        self.assertEqual((report["network"], report["transport"]["other"]), ({"ipv4": 1, "ipv6": 1, "other": 0}, 2))

    def test_an_unknown_link_type_counts_lengths_and_is_named_once(self):
        path = self.file("usb.pcap", pcap([(0, bytes(64))] * 3, link=220))
        report = self.report(path, path)
        self.assertEqual((report["network"]["other"], report["frame_length"]), (6, {"64": 6}))
        self.assertRegex(run(path, path, "--report", "json").stderr, r"\A.*USB.*\n\Z")

    def test_oversize_frames_share_a_bin_and_keep_their_bytes(self):
        frame = tcp_frame(40000, 5201, bytes(42))
        report = self.count(*(Packet(1, frame, length) for length in (65535, 65536, 65549, 2**32 - 1, 2**32 - 1)))
        self.assertEqual(report["frame_length"], {"65535": 1, "65536": 4})
        self.assertEqual(report["bytes"], 65535 + 65536 + 65549 + 2 * (2**32 - 1))
        self.assertEqual(report["ports"]["tcp"]["dst"], {"5201": 5})

    def test_every_pair_of_edge_ports(self):
        edges = (0, 1, 1023, 1024, 49151, 49152, 65535)
        report = self.count(*(whole(1, udp_frame(*pair)) for pair in itertools.product(edges, edges)))
        each = {str(port): len(edges) for port in edges}
        self.assertEqual(report["ports"]["udp"], {"src": each, "dst": each})

    def test_signatures_ignore_padding(self):
        for ports, payload, names in (
            ((33033, 40001), b"\x12\x34\x07" + bytes(8), ["skype_v2"]),
            ((33033, 40001), b"\x12\x34\x77" + bytes(8), ["skype_v2"]),
            ((33033, 40001), b"\x12\x34\x87" + bytes(8), []),
            ((33033, 40001), b"\x12\x34\x0f" + bytes(8), []),
            ((33033, 40001), b"\x12\x34\x07" + bytes(9), []),
            ((4500, 40001), b"\x12\x34\x07" + bytes(8), ["esp_in_udp", "skype_v2"]),
            ((40001, 4500), bytes(4), ["ike_natt"]),
            ((4500, 4500), b"\xff", ["natt_keepalive"]),
            ((4500, 4500), b"\0\0\0\1", ["esp_in_udp"]),
            ((4500, 4500), bytes(2), []),
            ((500, 500), bytes(32), []),
        ):
            with self.subTest(ports=ports, payload=payload):
                found = self.count(whole(1, udp_frame(*ports, payload).ljust(60, b"\0")))["signatures"]
                self.assertEqual(sorted(name for name, packets in found.items() if packets), names)

    def test_a_tagged_reply_counts_like_its_query(self):
        reply = udp_frame(53, 40000)
        report = self.count(whole(1, udp_frame(40000, 53)), whole(1, reply[:12] + b"\x81\0\0\x07" + reply[12:]))
        self.assertEqual(report["ports"]["udp"], {"src": {"53": 1, "40000": 1}, "dst": {"53": 1, "40000": 1}})

    def test_gaps_of_years_and_steps_back_lose_nothing(self):
        times = (0, 1, 315_360_000, 315_359_990, 315_360_001, 2_000_000_000)
        path = self.file("gaps.pcap", pcap((time, udp_frame(40000, 7000 + at)) for at, time in enumerate(times)))
        for limit in ((), ("-c", 100)):
            self.assertEqual(self.report(path, *limit)["ports"]["udp"]["dst"], {str(7000 + at): 1 for at in range(6)})
        self.assertEqual(self.report(path, "--duration", 10)["packets"], 2)

    def test_odd_classic_records(self):
        frame = udp_frame(1, 2)
        records = (struct.pack("<4I", 1, micro, len(frame), length) + frame for micro, length in ((10**7, 42), (0, 30)))
        report = self.report(self.file("odd.pcap", pcap([]) + b"".join(records)))
        self.assertEqual((report["packets"], report["bytes"], report["complete"]), (2, 72, True))

    def test_clipped_packets_count_further_than_tshark_goes(self):
        ip = headers.ipv4(self.dice, *headers.udp(self.dice, bytes(100), (5, 6)))
        logged = headers.over("nflog", self.dice, *ip)
        report = self.count(logged._replace(frame=logged.frame[:-100]), Packet(101, b"\x60\0\0\0", 48))
        self.assertEqual(report["network"], {"ipv4": 1, "ipv6": 1, "other": 0})
        self.assertEqual(report["ports"]["udp"], {"src": {"5": 1}, "dst": {"6": 1}})
