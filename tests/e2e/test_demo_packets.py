"""The demo's packets, as tshark judges them."""

import ipaddress
import subprocess

from harness import Case, needs, run

CHECKSUMS = [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "tcp", "udp")] + ["-osctp.checksum:CRC-32C"]
FAULTS = " or ".join(
    ["_ws.malformed", "_ws.expert.severity == error", "tcp.analysis.lost_segment", "tcp.analysis.retransmission"]
    + [f"{protocol}.checksum.status == 0" for protocol in ("ip", "tcp", "udp", "sctp", "icmp", "icmpv6")]
)
DOCUMENTATION = [
    ipaddress.ip_network(block) for block in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")
]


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
            self.assertTrue(address.is_multicast or any(address in block for block in DOCUMENTATION), address)
        return protocols

    def test_the_office(self):
        expected = (
            "arp icmp icmpv6 vlan ipv6 dns mdns dhcp ntp syslog snmp http tls ssh nfs smb2 diameter isakmp esp wg"
        )
        self.assertLessEqual(set(expected.split()), self.dissect("--seed", 3, "--duration", 5))

    def test_the_scenes(self):
        call = "vlan 40 and (udp port 5060 or udp port 16384)"
        scan = "host 192.0.2.66 and tcp portrange 1-500"
        lookalike = "host 203.0.113.200"
        flood = "src host 203.0.113.123 and udp[9] == 7"
        protocols = self.dissect("-f", f"({scan}) or ({lookalike}) or ({flood}) or ({call})")
        self.assertLessEqual({"sip", "sdp", "rtp", "tcp", "http", "tls", "ntp"}, protocols)
