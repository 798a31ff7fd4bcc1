"""--top-hosts and --hosts, against tshark."""

import random
import struct
import subprocess
from collections import Counter

from harness import Case, ipv4_frame, needs, pcap, udp_frame


def ipv6_frame(src, dst):
    addresses = b"".join(bytes.fromhex("20010db8") + host.to_bytes(12, "big") for host in (src, dst))
    return bytes(12) + struct.pack(">HIHBB", 0x86DD, 6 << 28, 8, 17, 64) + addresses + struct.pack(">4H", 9, 9, 8, 0)


def source_routed(pointer, **ends):
    frame = ipv4_frame(253, bytes([1, 131, 11, pointer, 10, 0, 2, 1, 10, 0, 2, 2]), **ends)
    return frame[:14] + b"\x48" + frame[15:]


def crowd(count):
    dice = random.Random(7)
    for index in range(count):
        src, dst = (int(dice.paretovariate(0.7)) % 250 for _ in range(2))
        ends = {"src": (10, 0, 0, src), "dst": (10, 0, 1, dst)}
        plain, quoted = udp_frame(9, 9, bytes(dice.randrange(300)), **ends), udp_frame(9, 9)[14:]
        frames = [
            plain,
            plain[:12] + bytes.fromhex("81000005") + plain[12:],
            ipv6_frame(src, dst),
            source_routed(dice.choice([4, 8, 12]), **ends),
            ipv4_frame(1, b"\x03\x03" + bytes(6) + quoted, **ends),
            ipv4_frame(4, quoted, **ends),
            bytes(12) + b"\x08\x06" + bytes(28),
        ]
        yield index / 1000, dice.choice(frames)


class Hosts(Case):
    @needs("tshark")
    def test_top_hosts_agree_with_tshark(self):
        capture = self.file("crowd.pcap", pcap(crowd(20000)))
        fields = [f"-e{name}" for name in ("frame.len", "ip.src", "ipv6.src", "ip.dst", "ipv6.dst")]
        rows = subprocess.run(
            ["tshark", "-nr", capture, "-Tfields", "-Eoccurrence=f", *fields],
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        report = self.report("-r", capture, "--top-hosts", 1000, "--threads", 1)
        for side, column in (("src", 1), ("dst", 3)):
            packets, size = Counter(), Counter()
            for row in (line.split("\t") for line in rows.splitlines()):
                if address := row[column] or row[column + 1]:
                    packets[address] += 1
                    size[address] += int(row[0])
            listed = report["hosts"][side]
            self.assertEqual(
                {host["address"]: (host["packets"], host["bytes"], host["exact"]) for host in listed},
                {address: (count, size[address], True) for address, count in packets.items()},
            )
            self.assertEqual([host["packets"] for host in listed], sorted(packets.values(), reverse=True))
            self.assertEqual(report["distinct_hosts"][side], {"count": len(packets), "exact": True})
        top = self.report("-r", capture, "--top-hosts", 7, "--threads", 4)["hosts"]
        self.assertEqual(top, {side: listed[:7] for side, listed in report["hosts"].items()})

    def test_names_and_inner_addresses(self):
        tunnel = ipv4_frame(4, udp_frame(9, 9)[14:], src=(10, 0, 0, 1))
        options = ["-r", self.file("in.pcap", pcap([(0, tunnel)])), "--top-hosts", 5]
        options += ["--hosts", self.file("hosts", "192.0.2.1 inside\r\n".encode("utf-16"))]
        host = {"packets": 1, "bytes": 62, "exact": True, "error": 0}
        self.assertEqual(self.report(*options)["hosts"]["src"], [{"address": "10.0.0.1", **host}])
        inner = self.report(*options, "--tunnels", "inner")["hosts"]["src"]
        self.assertEqual(inner, [{"address": "192.0.2.1", "name": "inside", **host}])
