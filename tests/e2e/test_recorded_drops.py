"""Drops that a pcapng records, and the link types that it describes."""

import gzip
import json
import struct

from capture_files import block, interface, section
from harness import EPOCH, Case, pcap, run, udp_frame

PACKET_DROPS, INTERFACE_DROPS, SYSTEM_DROPS, UNKNOWN = 4, 5, 7, 2**64 - 1


def options(counts, order):
    """After a comment, whose length needs padding."""
    listed = b"".join(struct.pack(order + "HHQ", code, 8, count) for code, count in counts.items())
    return struct.pack(order + "HH", 1, 3) + b"why\0" + listed + bytes(4) if counts else b""


def packet(millisecond, drops=None, number=0, order="<", port=53):
    frame, stamp = udp_frame(40000, port, b"odd"), EPOCH * 10**6 + millisecond * 1000
    header = struct.pack(order + "5I", number, stamp >> 32, stamp % 2**32, len(frame), len(frame))
    counts = {} if drops is None else {PACKET_DROPS: drops}
    return block(6, header + frame + bytes(-len(frame) % 4) + options(counts, order), order)


def statistics(counts, number=0, order="<"):
    return block(5, struct.pack(order + "3I", number, 0, 0) + options(counts, order), order)


def head(order="<"):
    return section(order) + interface(1, order) * 2


def long_capture(start=0):
    """20 s at 1,000 packets a second, to two ports in turn. Every 100th follows 3 drops; 1,000 are stated last."""
    packets = (packet(start + at, 3 if at % 100 == 99 else None, port=53 + at % 2) for at in range(20_000))
    return head() + b"".join(packets) + statistics({INTERFACE_DROPS: 1000})


LONG = long_capture()


class RecordedDrops(Case):
    def dropped(self, *arguments):
        return self.report(*arguments, "--backend", "cpu")["dropped"]

    def test_what_counts(self):
        for order in "<>":
            one, stated = packet(0, order=order), statistics({INTERFACE_DROPS: 7}, order=order)
            obsolete = block(2, struct.pack(order + "HH4I", 0, 9, 0, 0, 0, 0), order)
            for name, body, expected in (
                ("nothing", one + statistics({4: 100}, order=order), None),
                ("unknown", one + statistics({INTERFACE_DROPS: UNKNOWN}, order=order), None),
                ("zero", packet(0, 0, order=order), 0),
                ("no packets", stated, 7),
                ("running totals", stated + one + statistics({INTERFACE_DROPS: 9}, order=order), 9),
                ("both causes", one + statistics({INTERFACE_DROPS: 7, SYSTEM_DROPS: 20}, order=order), 27),
                ("two interfaces", one + stated + statistics({SYSTEM_DROPS: 20}, 1, order), 27),
                ("packets", packet(0, 2, order=order) * 3 + obsolete, 15),
                ("told twice", packet(0, 2, order=order) * 3 + stated + packet(0, 4, 1, order), 11),
                ("sections", one + stated + head(order) + one + stated, 14),
                ("too many", packet(0, UNKNOWN - 1, order=order) * 2, 2**63 - 1),
            ):
                with self.subTest(name, order=order):
                    content = head(order) + body
                    self.assertEqual(self.dropped(self.file("drops", content)), expected)
                    piped = run("-", "--alerts", "--report", "json", input=content, text=False)
                    self.assertEqual(json.loads(piped.stdout)["dropped"], expected)

    def test_limits_filters_and_loops_on_any_reader(self):
        plain, packed = self.file("plain", LONG), self.file("packed", gzip.compress(LONG, 1))
        for flags, expected in (
            ([], 1000),
            (["-c", 99], None),
            (["-c", 10_099], 300),
            (["-c", 10_100], 303),
            (["--duration", 15], 450),
            (["--duration", 60], 1000),
            (["-f", "port 53", "-c", 5000], 297),
            (["-f", "port 9"], 1000),
            (["--loop", "-c", 45_000], 2150),
        ):
            for way in ([plain, "--threads", 1], [plain, "--threads", 4], [packed]):
                with self.subTest(flags=flags, way=way):
                    self.assertEqual(self.dropped(*way, *flags), expected)

    def test_a_saved_pcapng_keeps_them(self):
        saved = self.folder / "saved.pcapng"
        for flags, expected in ([], 1000), (["-c", 10_100], 303), (["-f", "port 9"], 1000), (["-c", 99], None):
            self.dropped(self.file("plain", LONG), *flags, "-w", saved)
            self.assertEqual(self.dropped(saved), expected)

    def test_playlists_add_up(self):
        first, classic = self.file("first", LONG), self.file("classic", pcap([(50, udp_frame(1, 2))]))
        for start in (5000, 30_000):
            paths = first, self.file("second", long_capture(start)), classic
            for flags in (["--threads", 4], ["--alerts"]):
                self.assertEqual(self.dropped(*paths, *flags), 2000)
        self.assertEqual(self.dropped(first, self.file("merged", long_capture(5000)), "--duration", 10), 300 + 150)
        self.assertEqual(self.dropped(first, first), 2000)

    def test_only_link_types_with_packets_are_warned_of(self):
        described = head() + interface(147) + interface(148) + LONG[len(head()) :]
        for flags in (["--threads", 1], ["--threads", 4], ["-f", "udp"]):
            self.assertEqual(run(self.file("unused", described), *flags, "--report", "json").stderr, "")
            used = run(self.file("used", described + packet(20_000, number=3) * 2), *flags, "--report", "json")
            self.assertRegex(used.stderr, r"\Aportglow: [^\n]*link type 148[^\n]*\n\Z")
