"""The BPF that is offered for a filter in Wireshark's syntax selects the frames that tshark does."""

import itertools
import json
import re
import struct
import subprocess

from harness import Case, needs, pcap, run

FILTERS = """
tcp.port == 80
tcp.port != 80
udp.dstport > 80
tcp.srcport lt 443 or udp.port >= 5000
tcp.port in {80, 400..500} && !ipv6
tcp && tcp.dstport not in {80, 443}
ip.host == 10.0.0.2
ip.addr == 10.0.0.1
ip.addr != 10.0.0.1
!(ip.addr == 10.0.0.1)
ip.src == 10.0.0.77/24 and udp
ipv6.dst == 2001:db8::2 || ipv6.src == 2001:db8:1::/48
eth.src == 02-00-00-00-00-01
eth.addr != 02:00:00:00:00:01
eth.type == 0x86dd
udp or tcp and ip.ttl < 64
(udp or tcp) and ip.ttl in {1..63}
not udp.port == 80 and frame.len > 70
tcp.flags.syn == 1 && tcp.flags.ack == 0
tcp.flags == 0x012
tcp.flags & 0x04
not tcp.flags.reset == True
udp.length <= 8
tcp.window_size_value == 443
ip.dsfield.dscp == 46 || ip.flags.df == 1
icmp.type == 8 or icmpv6.type == 128
""".strip().splitlines()


def frames(tag=b""):
    bodies = [(1, bytes([kind]) + bytes(7)) for kind in (0, 8)] + [(58, bytes([128]) + bytes(7))]
    for src, dst in itertools.permutations((80, 443, 5000), 2):
        bodies += [(17, struct.pack("!4H", src, dst, 8 + size, 0) + bytes(size)) for size in (0, 40)]
        bodies += [(6, struct.pack("!2H8xBBH4x", src, dst, 0x50, flags, dst)) for flags in (2, 0x12, 0x10, 4)]
    for (protocol, body), host in itertools.product(bodies, (1, 2, 3)):
        macs = bytes([2, 0, 0, 0, 0, 9, 2, 0, 0, 0, 0, host]) + tag
        fields = (0x45, 46 * 4 * (host == 2), 20 + len(body), 0, 0x4000 * (host == 3), 32 * host, protocol, 0)
        if protocol != 58:
            addresses = bytes([10, 0, host // 3, host, 10, 0, 0, host - 1])
            yield macs + b"\x08\x00" + struct.pack("!BBHHHBBH", *fields) + addresses + body
        if protocol != 1:
            ends = (struct.pack("!3H8xH", 0x2001, 0xDB8, host // 3, last) for last in (host, host + 1))
            yield macs + b"\x86\xdd" + struct.pack("!IHBB", 6 << 28, len(body), protocol, 64) + b"".join(ends) + body


class WiresharkSyntax(Case):
    def write(self, packets):
        path = self.folder / "all.pcap"
        path.write_bytes(pcap(enumerate(packets, 1)))
        return path

    def refusal(self, path, text):
        result = run(path, "--report", "json", "-f", text)
        self.assertEqual(result.returncode, 2, result.stderr)
        return result.stderr

    def assert_same_frames(self, path, text):
        offered = re.search(r"is Wireshark's syntax.*; write '(.*)'", self.refusal(path, text))[1]
        saved = self.folder / "saved.pcap"
        saved.unlink(missing_ok=True)
        report = json.loads(run(path, "--report", "json", "-f", offered, "-w", saved).stdout)
        stamps = ["-T", "fields", "-e", "frame.time_epoch"]
        ours, theirs = (
            subprocess.run(["tshark", "-r", *source, *stamps], capture_output=True, text=True, check=True).stdout
            for source in ([saved], [path, "-Y", text])
        )
        self.assertEqual(ours, theirs, offered)
        self.assertGreater(report["packets"], 0)

    @needs("tshark")
    def test_the_offer_selects_what_tshark_does(self):
        path = self.write(frames())
        for text in FILTERS:
            with self.subTest(text):
                self.assert_same_frames(path, text)

    @needs("tshark")
    def test_a_vlan_goes_first(self):
        path = self.write([*frames(), *frames(b"\x81\x00\x00\x07"), *frames(b"\x81\x00\x00\x08")])
        self.assert_same_frames(path, "(tcp.port == 80 or udp) and vlan.id == 7")
        self.assertNotIn("write", self.refusal(path, "vlan.id == 7 or tcp.port == 80"))

    def test_what_bpf_cannot_say_is_named(self):
        path = self.write(frames())
        self.assertIn("going by port, the nearest is 'port 53 and not ip6'", self.refusal(path, "dns && !ipv6"))
        self.assertIn("http.host looks like a field", self.refusal(path, 'tcp && http.host == "a"'))
        self.assertIn("offered for this use of it", self.refusal(path, "port 80 and ip.proto == tcp"))
        self.assertIn("--match", self.refusal(path, 'frame contains "GET"'))
        self.assertNotIn("Wireshark", self.refusal(path, "dns.example"))
        for text in "tcp prot 80", "tcp.port == 65536", "ip.addr == ::1", "(" * 5000:
            self.assertIn("see man pcap-filter", self.refusal(path, text))
