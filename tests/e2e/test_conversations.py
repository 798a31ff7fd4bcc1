"""--top-conversations: servers, handshakes and times from how the packets were made, in every format."""

import csv
import io
import random
import struct

from harness import Case, ipv4_frame, pcap, run, tcp_frame, udp_frame
from state_format import unpack

SYN, SYN_ACK, ACK, RST = 0x02, 0x12, 0x10, 0x14
HIGH, LOW = (10, 0, 0, 9), (10, 0, 0, 1)
REQUEST = b"GET / HTTP/1.1\r\nHost: Wiki.Example.org:8080\r\n\r\n"


def call(port, to, *steps):
    """A step is the flags that the caller at HIGH sends, or their negative for those of an answer from LOW."""
    return [
        tcp_frame(port, to, flags=flags, src=HIGH, dst=LOW)
        if flags > 0
        else tcp_frame(to, port, flags=-flags, src=LOW, dst=HIGH)
        for flags in steps
    ]


def dns_answer(label, addresses):
    records = b"".join(struct.pack("!HHHIHI", 0xC00C, 1, 1, 60, 4, address) for address in addresses)
    question = bytes([len(label)]) + label + b"\0\0\1\0\1"
    message = struct.pack("!6H", 1, 0x8180, 1, len(addresses), 0, 0) + question + records
    return udp_frame(53, 33000, message, src=(10, 0, 0, 53), dst=HIGH)


class Conversations(Case):
    def capture(self, frames):
        return self.file("in.pcap", pcap((index / 4, frame) for index, frame in enumerate(frames)))

    def test_servers_and_handshakes(self):
        """Each row has the frames, the server and its port, and the handshake."""
        rows = [
            (call(40001, 443, SYN, -SYN_ACK, ACK), "10.0.0.1", 443, "complete"),
            (call(40002, 443, SYN, ACK), "10.0.0.1", 443, "complete"),
            (call(40003, 443, SYN, SYN, RST), "10.0.0.1", 443, "unanswered"),
            (call(40004, 443, SYN, -RST), "10.0.0.1", 443, "refused"),
            (call(40005, 443, SYN, -SYN_ACK, RST), "10.0.0.1", 443, "half_open"),
            (call(443, 40006, ACK, -ACK), "10.0.0.9", 443, "unseen"),
            (call(80, 50000, SYN, -SYN_ACK, ACK, -ACK), "10.0.0.1", 50000, "complete"),
            (call(20, 50001, SYN, -SYN_ACK, ACK), "10.0.0.9", 20, "complete"),
            (call(7000, 7000, -SYN, SYN_ACK), "10.0.0.9", 7000, "half_open"),
            (call(7001, 7001, ACK), "10.0.0.1", 7001, "unseen"),
        ]
        for frames, server, port, handshake in rows:
            with self.subTest(server=server, port=port, handshake=handshake):
                report = self.report(self.capture(frames), "--top-conversations", 5)
                (got,) = report["conversations"]
                self.assertEqual((got["server"], got["server_port"], got["handshake"]), (server, port, handshake))
                self.assertEqual(
                    report["services"]["tcp"], {str(port): {"packets": len(frames), "bytes": got["bytes"]}}
                )

    def mixed(self):
        return self.capture(
            [
                ipv4_frame(1, bytes(1000), src=(10, 0, 0, 7), dst=LOW),
                *call(40000, 80, SYN, -SYN_ACK),
                udp_frame(40000, 123, src=HIGH, dst=LOW),
                tcp_frame(40000, 80, REQUEST, src=HIGH, dst=LOW),
            ]
        )

    def test_every_field_on_every_way_of_counting(self):
        web = {
            **{"transport": "tcp", "client": "10.0.0.9", "client_port": 40000, "server": "10.0.0.1", "server_port": 80},
            **{"name": "wiki.example.org", "packets": 3, "bytes": 162 + len(REQUEST), "exact": True},
            **{"client_packets": 2, "client_bytes": 108 + len(REQUEST), "first": 0.25, "last": 1},
            "handshake": "complete",
        }
        state = ("--state", self.folder / "state")
        for options in (), ("--alerts",), ("-c", 5), state, state:
            with self.subTest(options=options):
                report = self.report(self.mixed(), "--top-conversations", 1, *options)
                self.assertEqual(report["conversations"], [web])
                self.assertEqual(report["distinct_conversations"], {"count": 2, "exact": True})
                self.assertTrue(report["names_complete"])

    def test_text_and_csv(self):
        text = run(self.mixed(), "--top-conversations", 5, "--report", "text").stdout
        self.assertRegex(
            text, r"Top conversations, of 2 .*\n  10.0.0.9:40000 +3 .* 10.0.0.1:80 tcp http wiki.example.org\n"
        )
        table = run(self.mixed(), "--top-conversations", 5, "--report", "csv").stdout
        rows = [",".join(row) for row in csv.reader(io.StringIO(table)) if "conversation" in row[0]]
        expected = [
            "conversations,udp,,2,1,42,0,",
            "conversation_ends,udp,client,2,1,42,,10.0.0.9:40000",
            "conversation_ends,udp,server,2,0,0,,10.0.0.1:123",
            "conversation_first,udp,,2,,,,0.750000000",
            "conversation_last,udp,,2,,,,0.750000000",
            "distinct_conversations,,,exact,,,,2",
        ]
        self.assertEqual(rows[-6:], expected)
        self.assertEqual(rows[0], f"conversations,tcp,,1,3,{162 + len(REQUEST)},0,wiki.example.org")

    def test_a_report_says_when_names_were_over_the_budget(self):
        requests = (tcp_frame(1024 + at % 60000, 80, REQUEST, src=(10, 1, 0, at // 60000)) for at in range(260_000))
        flood = (self.file("flood.pcap", pcap((0, frame) for frame in requests)), "--top-conversations", 1)
        self.assertFalse(self.report(*flood, "--threads", 1)["names_complete"])
        self.assertIn("some may be missing", run(*flood, "--threads", 1, "--report", "text").stdout)

    def test_a_client_on_a_low_port_is_named(self):
        """8080 outranks the client's port, and 50000 does not."""
        for port in 8080, 50000:
            frames = [*call(700, port, SYN, -SYN_ACK, ACK), tcp_frame(700, port, REQUEST, src=HIGH, dst=LOW)]
            frames += call(700, port, -ACK) * 20
            (got,) = self.report(self.capture(frames), "--top-conversations", 5)["conversations"]
            self.assertEqual((got["client_port"], got["server_port"], got["name"]), (700, port, "wiki.example.org"))

    def test_a_flood_of_names_leaves_the_heavy_conversation_its_own(self):
        """Long names, so that fewer fill the table: it holds about 200,000 of these."""
        transfer = [tcp_frame(40000, 80, REQUEST, src=HIGH, dst=LOW)]
        transfer += [tcp_frame(80, 40000, bytes(1400), src=LOW, dst=HIGH)] * 20
        request = b"GET / HTTP/1.1\r\nHost: %d" + b".flood" * 40 + b"\r\n\r\n"
        flood = [tcp_frame(1024 + at % 60000, 80, request % at, src=(10, 1, 0, at // 60000)) for at in range(330_000)]
        capture = self.file("flood.pcap", pcap((at / 20_000, frame) for at, frame in enumerate(transfer + flood)))
        ways = [("--threads", 1), ("--threads", 4), ("--alerts",)]
        if run(self.mixed(), "--backend", "cuda", "--report", "json").returncode == 0:
            ways.append(("--backend", "cuda"))
        for options in ways:
            with self.subTest(options=options):
                report = self.report(capture, "--top-conversations", 1, *options)
                self.assertEqual(report["conversations"][0]["name"], "wiki.example.org")
                self.assertFalse(report["names_complete"])
        for threads in 1, 4:
            state = self.folder / f"{threads}.state"
            self.report(capture, "--state", state, "--threads", threads)
            self.assertTrue(b"wiki.example.org" in unpack(state.read_bytes())["conversations"], threads)

    def test_a_flood_of_answers_leaves_the_heavy_conversation_its_name(self):
        """The flood is one conversation, so it never fills the table in which a thread gathers them."""
        transfer = [dns_answer(b"wiki", [0x0A000001])] + [tcp_frame(443, 40000, bytes(1400), src=LOW, dst=HIGH)] * 20
        flood = [dns_answer(b"flood", range(first, first + 50)) for first in range(20 << 24, (20 << 24) + 400_000, 50)]
        capture = self.file("flood.pcap", pcap((at / 1000, frame) for at, frame in enumerate(transfer + flood)))
        for threads in 1, 4:
            report = self.report(capture, "--top-conversations", 2, "--threads", threads)
            self.assertEqual([row["name"] for row in report["conversations"]], [None, "wiki"])
            self.assertFalse(report["names_complete"])

    def test_hosts_rank_by_the_unit(self):
        for unit, first in ("packets", "10.0.0.9"), ("bits", "10.0.0.7"):
            hosts = self.report(self.mixed(), "--top-hosts", 1, "--unit", unit)["hosts"]
            self.assertEqual([host["address"] for host in hosts["src"]], [first])

    def test_history_is_the_same_on_any_threads_and_back_end(self):
        dice, packets = random.Random(1), []
        for index in range(120_000):
            number = int(dice.paretovariate(0.3)) % 60000
            frame = udp_frame(1024 + number, 53, bytes(number % 200), src=(10, 1, number >> 8, number & 255))
            packets.append((index / 100_000 if index < 100_000 else index / 1000 - 99, frame))
        capture, sections = self.file("busy.pcap", pcap(packets)), set()
        ways = [("--threads", 1), ("--threads", 4)]
        if run(self.mixed(), "--backend", "cuda", "--report", "json").returncode == 0:
            ways.append(("--backend", "cuda"))
        for index, options in enumerate(ways):
            self.report(capture, "--state", self.folder / f"{index}.state", *options)
            sections.add(unpack((self.folder / f"{index}.state").read_bytes())["conversations"])
        self.assertEqual([len(section) > 10_000 for section in sections], [True])

    def test_refusals(self):
        for options in ("--report", "json", "--private"), ("--no-window",):
            result = run(self.mixed(), "--top-conversations", 1, *options)
            self.assertEqual(result.returncode, 2)
            self.assertIn("--top-conversations", result.stderr)
