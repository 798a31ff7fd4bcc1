"""Generated packets of every stack, counted by portglow and by tshark. SEED and PACKETS widen the search."""

import functools
import json
import os
import random
import subprocess
from collections import Counter

import capture_files
import oracle
import stacks
from harness import Case, needs, pcap, run, udp_frame

SEED = os.environ.get("SEED", "1")
PACKETS = int(os.environ.get("PACKETS", 300))


@functools.cache
def family(name):
    dice, packets = random.Random(f"{name} {SEED}"), []
    while len(packets) < PACKETS:
        packets += stacks.FAMILIES[name](dice)
    return packets


def tshark_gives_up_early(packet, layers=()):
    """Clipped packets that count as far as they were understood, which is further than tshark goes."""
    if len(packet.frame) == packet.length:
        return False
    stopped_at = layers[-1][0] if layers else None
    return stopped_at in ("raw", "chdlc", "nsh") or len(packet.frame) < {197: 34, 204: 1, 239: packet.length}.get(
        packet.link, 0
    )


def shown(packet):
    """What tshark is given in the packet's place. It knows PKTAP by one number, and no mPacket that is clipped.
    Before release 4 it knows IPv6 in pflog only by OpenBSD's number."""
    frame = packet.stand_in
    if packet.link == 117 and packet.frame[1:2] in (b"\x1c", b"\x1e") and oracle.tshark_release() < 4:
        return packet._replace(frame=packet.frame[:1] + b"\x18" + packet.frame[2:])
    if packet.link == 274 and len(packet.frame) < packet.length:
        frame = packet.frame.lstrip(b"\x55")[1:]
    if frame is not None:
        return packet._replace(link=1, frame=frame, length=packet.length + 14)
    return packet._replace(link=258) if packet.link == 149 else packet


@needs("tshark")
class AgainstTshark(Case):
    rows = None

    def setUp(self):
        super().setUp()
        if AgainstTshark.rows is None:
            named = [(name, one) for name in stacks.FAMILIES for one in family(name) if not tshark_gives_up_early(one)]
            seen = oracle.dissect(self.file("all.pcapng", capture_files.pcapng(shown(one) for _, one in named)))
            AgainstTshark.rows = [
                (name, one, (length if shown(one) is one else one.length, layers))
                for (name, one), (length, layers) in zip(named, seen, strict=True)
                if not tshark_gives_up_early(one, layers)
            ]

    def difference(self, rows, tunnels, options):
        path = self.file("part.pcapng", capture_files.pcapng(packet for _, packet, _ in rows))
        report = self.report("-r", path, "--tunnels", tunnels, "--top-conversations", len(rows), *options)
        ours = oracle.reported(report) + oracle.reported_conversations(report["conversations"])
        theirs = Counter()
        for _, _, view in rows:
            theirs.update(oracle.expected(*view, tunnels))
            theirs.update(oracle.expected_conversation(*view, tunnels))
        return {"only portglow": dict(ours - theirs), "only tshark": dict(theirs - ours)} if ours != theirs else None

    def compare(self, rows, tunnels, *options):
        """On a difference, halves the packets until one is left to show."""
        difference = self.difference(rows, tunnels, options)
        while difference and len(rows) > 1:
            halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            found = next(((half, gap) for half in halves if (gap := self.difference(half, tunnels, options))), None)
            if not found:
                self.fail(f"{len(rows)} packets differ together, but neither half does")
            rows, difference = found
        name, packet, _ = rows[0]
        self.assertIsNone(difference, f"{name}, link {packet.link}, length {packet.length}: {packet.frame.hex()}")

    def test_each_family(self):
        for name in stacks.FAMILIES:
            rows = [row for row in self.rows if row[0] == name]
            for tunnels in ("outer", "inner") if rows else ():
                with self.subTest(family=name, tunnels=tunnels):
                    self.compare(rows, tunnels, "--backend", "cpu")

    def test_tshark_reaches_the_inside_of_every_stack(self):
        """A generator that wrote nonsense would agree with anything."""
        for name, _, (_, layers) in self.rows:
            if name.startswith(("link_", "tunnel_")):
                self.assertEqual(len(oracle.datagrams(layers)), 1 + name.startswith("tunnel_"), (name, layers))

    def test_all_mixed_on_any_number_of_threads(self):
        rows = random.Random(SEED).sample(self.rows, len(self.rows))
        for threads in (1, 5):
            self.compare(rows, "inner", "--backend", "cpu", "--threads", threads)

    def test_cuda(self):
        probe = run("-r", self.file("one.pcap", pcap([(0, udp_frame(1, 2))])), "--backend", "cuda", "--report", "json")
        if probe.returncode:
            self.skipTest(probe.stderr.strip())
        for tunnels in ("outer", "inner"):
            self.compare(self.rows, tunnels, "--backend", "cuda")


FILTERS = (
    "udp",
    "tcp and src portrange 0-1023",
    "port 53 or port 4500",
    "ip6",
    "not ip",
    "ip[6:2] & 0x1fff != 0",
    "greater 100",
    "tcp[tcpflags] & tcp-syn != 0",
    "icmp or icmp6",
    "vlan and udp",
    "mpls",
    "pppoes and ip",
)


class Filters(Case):
    def tcpdump(self, capture, expression):
        """The packets that tcpdump keeps, as a capture; None where it refuses the expression."""
        result = subprocess.run(["tcpdump", "-r", "-", "-w", "-", expression], input=capture, capture_output=True)
        return None if result.returncode else result.stdout

    def counts(self, *arguments):
        return oracle.reported(self.report(*arguments))

    @needs("tcpdump")
    def test_selects_what_tcpdump_selects(self):
        selective = 0
        for link in "ethernet null loop ppp cisco_hdlc raw sll sll2 wifi radiotap pflog enc".split():
            packets = family(f"link_{link}") + family(f"clipped_link_{link}")
            capture = capture_files.classic(packets + family("fragments") if link == "ethernet" else packets)
            path = self.file("all.pcap", capture)
            for expression in FILTERS if link == "ethernet" else FILTERS[1:5] + FILTERS[-3:-2]:
                with self.subTest(link=link, expression=expression):
                    kept = self.tcpdump(capture, expression)
                    if kept is None:
                        self.assertNotEqual(run("-r", path, "-f", expression, "--report", "json").returncode, 0)
                        continue
                    selective += 24 < len(kept) < len(capture)
                    self.assertEqual(self.counts("-r", path, "-f", expression), self.counts(self.file("kept", kept)))
        self.assertGreater(selective, 40)

    @needs("tcpdump")
    def test_each_interface_of_a_pcapng_has_its_own_program(self):
        groups = [family(f"link_{link}") for link in ("ethernet", "raw", "sll", "null")]
        mixed = self.file("mixed.pcapng", capture_files.pcapng(one for row in zip(*groups, strict=True) for one in row))
        kept = [
            self.file(f"{at}.pcap", self.tcpdump(capture_files.classic(group), "ip6 and udp"))
            for at, group in enumerate(groups)
        ]
        self.assertEqual(self.counts("-r", mixed, "-f", "ip6 and udp"), self.counts(*kept))

    def test_says_once_that_it_passes_over_tagged_frames(self):
        plain = udp_frame(53, 40000)
        tagged = plain[:12] + b"\x81\0\0\x07" + plain[12:]
        many = self.file("many.pcap", pcap([(0, plain)] + [(1, tagged)] * 60_000))
        for files, expression, packets, notices in (
            ([many, many], "port 53", 2, 1),
            ([many], "port 53 or (vlan and port 53)", 60_001, 0),
            ([self.file("plain.pcap", pcap([(0, plain)]))], "port 54", 0, 0),
        ):
            with self.subTest(expression=expression):
                result = run(*files, "-f", expression, "--threads", 4, "--report", "json")
                self.assertEqual(json.loads(result.stdout)["packets"], packets)
                self.assertEqual(sum("VLAN" in line for line in result.stderr.splitlines()), notices, result.stderr)
