"""The demo's packets, as tshark judges them."""

import ipaddress
import json
import subprocess
from collections import defaultdict

from harness import Case, needs, run

CHECKSUMS = [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "tcp", "udp")] + ["-osctp.checksum:CRC-32C"]
FAULTS = " or ".join(
    ["_ws.malformed", "_ws.expert.severity == error", "tcp.analysis.lost_segment", "tcp.analysis.retransmission"]
    + [f"{protocol}.checksum.status == 0" for protocol in ("ip", "tcp", "udp", "sctp", "icmp", "icmpv6")]
)
LOCAL = ("192.168.0.0/16", "10.0.0.0/8", "172.16.0.0/12", "fd00::/8")
REMOTE = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/15", "2001:db8::/32")
RESERVED = [ipaddress.ip_network(block) for block in LOCAL + REMOTE]


@needs("tshark")
class DemoPackets(Case):
    def dissect(self, *arguments):
        """Checks the packets that the arguments select, and returns the protocols among them."""
        path = self.folder / "demo.pcap"
        path.unlink(missing_ok=True)
        run("--demo", *arguments, "-w", path, "--report", "json", check=True)
        fields = [f"-e{field}" for field in ("frame.protocols", "ip.addr", "ipv6.addr")]
        command = ["tshark", "-nr", path, *CHECKSUMS, "-Tfields", *fields, "-z", f"io,stat,0,{FAULTS}"]
        rows, _, statistics = subprocess.run(command, capture_output=True, text=True, check=True).stdout.partition(
            "\n="
        )
        self.assertRegex(statistics, r"<>[^|]*\| +0 \|")
        protocols, addresses = set(), set()
        for row in rows.splitlines():
            stack, *found = row.replace(",", " ").split()
            protocols.update(stack.split(":"))
            addresses.update(found)
        for address in map(ipaddress.ip_address, addresses):
            self.assertTrue(address.is_multicast or any(address in block for block in RESERVED), address)
        return protocols

    def test_the_office(self):
        expected = (
            "arp icmp icmpv6 vlan ipv6 dns mdns dhcp ntp syslog snmp http tls quic ssh nfs smb2 diameter isakmp esp wg"
        )
        self.assertLessEqual(set(expected.split()), self.dissect("--seed", 3, "--duration", 5))

    def test_the_scenes(self):
        call = "vlan 40 and (udp port 5060 or udp port 16384)"
        scan = "host 192.0.2.66 and tcp portrange 1-500"
        lookalike = "host 203.0.113.200"
        flood = "src host 203.0.113.123 and udp[9] == 7"
        protocols = self.dissect("-f", f"({scan}) or ({lookalike}) or ({flood}) or ({call})")
        self.assertLessEqual({"sip", "sdp", "rtp", "tcp", "http", "tls", "ntp"}, protocols)

    def test_traffic_goes_in_and_out_and_stays_local(self):
        report = json.loads(run("--demo", "--duration", 5, "--report", "json", check=True).stdout)
        shares = {name: tally["bytes"] / report["bytes"] for name, tally in report["direction"].items()}
        self.assertEqual(shares.pop("transit"), 0)
        self.assertGreater(min(shares.values()), 0.03, shares)
        self.assertGreater(shares["in"], shares["out"])

    def test_tshark_reads_the_names(self):
        path = self.folder / "demo.pcap"
        run("--demo", "--duration", 5, "-w", path, "--report", "json", check=True)
        fields = ("tls.handshake.extensions_server_name", "http.host", "dhcp.option.hostname", "dns.resp.name")
        wanted = "tls.handshake.type == 1 or (http.host and tcp) or dhcp.option.hostname or dns.a or dns.aaaa"
        command = ["tshark", "-nr", path, "-Y", wanted, "-Tfields", "-Eoccurrence=f", "-eframe.protocols"]
        rows = subprocess.run(command + [f"-e{field}" for field in fields], capture_output=True, text=True, check=True)
        names = defaultdict(set)
        for stack, name in map(str.split, rows.stdout.splitlines()):
            names[stack.split(":")[4]].add(name)
        self.assertIn("video.stream.example", names["quic"])
        self.assertIn("alder-laptop", names["dhcp"])
        self.assertIn("storage.local", names["mdns"])
        for protocol in ("tls", "quic", "http", "dns"):
            self.assertGreater(len(names[protocol]), 2, protocol)
            for name in names[protocol]:
                self.assertRegex(name, r"\.example(\.com|\.net|\.org)?$")
