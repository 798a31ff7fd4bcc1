"""What tshark cannot judge, by how the packets were built: some tunnels, --tunnel-port, and wrapped links."""

import random
import struct

import capture_files
import headers
import stacks
from harness import Case, run

INNER_PORTS = (1111, 53)
WRAPPED = ("ipoib", "pktap", "pktap_darwin", "ppi", "juniper", "erf", "exported_pdu", "mpacket")
WRAPPED += tuple(name for name in headers.LINKS if name.startswith("dsa_"))


class Built(Case):
    def setUp(self):
        super().setUp()
        self.dice = random.Random(1)

    def datagram(self, payload=b"", ports=INNER_PORTS, version=None):
        build = {4: headers.ipv4, 6: headers.ipv6}[version or self.dice.choice((4, 6))]
        return build(self.dice, *headers.udp(self.dice, payload, ports))

    def capture(self, packets):
        return self.file("built.pcap", capture_files.classic(packets))

    def inner(self, *arguments):
        """How many packets counted under the ports inside."""
        return self.report(*arguments)["ports"]["udp"]["src"].get("1111", 0)


class Tunnels(Built):
    def test_tunnels_that_tshark_does_not_enter_whole_and_clipped(self):
        for tunnel in stacks.TUNNELS_BEYOND_TSHARK:
            with self.subTest(tunnel=tunnel.__name__):
                segments = [tunnel(self.dice, *self.datagram()) for _ in range(60)]
                packets = [headers.on_wire(*headers.network(self.dice, segment)) for segment in segments]
                self.assertEqual(self.inner(self.capture(packets)), 0)
                self.assertEqual(self.inner(self.capture(packets), "--tunnels", "inner"), 60)
                # The inner UDP header comes last, and gives its ports with up to four bytes lost.
                cuts = [one._replace(frame=one.frame[:kept]) for one in packets for kept in range(len(one.frame))]
                self.assertEqual(self.inner(self.capture(cuts), "--tunnels", "inner"), 60 * 4)

    def test_offloaded_packets_have_a_payload_and_no_fault(self):
        big_tcp = headers.ipv6(self.dice, 6, headers.tcp(self.dice)[1] + b"needle", length=0)
        tunnelled = headers.ipv4(self.dice, *stacks.offloaded_tunnel(self.dice, *self.datagram(b"needle")), total=0)
        path = self.capture([headers.on_wire(*big_tcp), headers.on_wire(*tunnelled)])
        for tunnels in ("outer", "inner"):
            report = self.report(path, "--tunnels", tunnels, "--match", "needle")
            self.assertEqual((report["matches"][0]["packets"], sum(report["not_understood"].values())), (2, 0))


class NamedPorts(Built):
    def moved(self, name, port):
        """A tunnel's packet from port 50000 to another port than its own, between other hosts than the inner ones."""
        protocol, body = headers.TUNNELS[name](self.dice, *self.datagram(b"needle" * 20, version=6))
        return headers.on_wire(*headers.ipv4(self.dice, protocol, struct.pack(">HH", 50000, port) + body[4:]))

    def each_kind(self, backend):
        kinds = {"vxlan": "vxlan", "vxlan-gpe": "vxlan_gpe", "geneve": "geneve", "gtp-u": "gtp", "mpls": "mpls_in_udp"}
        kinds |= {"gre": "gre_in_udp", "capwap": "capwap", "tzsp": "tzsp", "l2tp": "l2tp"}
        path = self.capture([self.moved(name, port) for port, name in enumerate(kinds.values(), 900) for _ in range(9)])
        named = [f"--tunnel-port={kind}={port}" for port, kind in enumerate(kinds, 900)]
        self.assertEqual(self.inner(path, "--backend", backend, "--tunnels", "inner"), 0)
        self.assertEqual(self.inner(path, "--backend", backend, *named), 9 * len(kinds))
        self.assertEqual(self.inner(path, "--backend", backend, *named, "--tunnels", "outer"), 0)

    def test_each_kind(self):
        self.each_kind("cpu")

    def test_each_kind_on_cuda(self):
        probe = run(self.capture([self.moved("vxlan", 900)]), "--backend", "cuda", "--report", "json")
        if probe.returncode:
            self.skipTest(probe.stderr.strip())
        self.each_kind("cuda")

    def test_a_standard_port_stays_unless_it_is_named(self):
        path = self.capture([self.moved("vxlan", 4789), self.moved("vxlan", 8472), self.moved("geneve", 4790)])
        self.assertEqual(self.inner(path, "--tunnel-port", "geneve=4790"), 3)
        self.assertEqual(self.inner(path, "--tunnel-port", "geneve=4790", "--tunnel-port", "none=8472"), 2)

    def test_hosts_and_search_follow_a_configuration_file(self):
        config = self.file("ports.conf", "tunnel-port = vxlan=900\ntunnel-port = geneve=901\n")
        path = self.capture([self.moved("vxlan", 900), self.moved("geneve", 901)])
        for engine in ("scan", "index"):
            search = ("--search-engine", engine, "--match", "needle", "--match", r"\x04\x57\x00\x35")
            report = self.report(path, "--config", config, "--top-hosts", 1, *search)
            self.assertEqual([(one["address"], one["packets"]) for one in report["hosts"]["src"]], [("2001:db8::1", 2)])
            self.assertEqual([match["packets"] for match in report["matches"]], [2, 0])  # no header is payload

    def test_a_bad_setting_is_wrong_usage(self):
        for setting in ("vxlan", "4790", "vxlan=", "vxlan=0", "vxlan=65536", "vxlan=-1", "vxlan=1x", "wireguard=1"):
            result = run("--demo", "-c", 1, "--report", "json", "--tunnel-port", setting)
            self.assertEqual(result.returncode, 2, setting)
            self.assertIn("vxlan=4790", result.stderr)


class WrappedLinks(Built):
    def plainly_wrapped(self, name, version, ip):
        """With no VLAN tag, label, PPPoE or shortened PPP header, which a filter does not look behind."""
        frame, typed = headers.ethernet(headers.ETHERTYPE[version], ip), headers.pack("H", headers.ETHERTYPE[version])
        wifi = b"\x08\1" + bytes(22) + headers.snap(headers.ETHERTYPE[version], ip)
        juniper_protocol, erf_type = (2, 22) if version == 4 else (6, 23)
        frames = {
            "pktap": [struct.pack("<3I96x", 108, 1, link) + body for link, body in ((1, frame), (12, ip))],
            "ppi": [struct.pack("<xxHI", 8, n) + body for n, body in ((1, frame), (105, wifi))],
            "juniper": [b"MGC\x80\0\3\3\1\1" + frame, b"MGC\2" + struct.pack("<I", juniper_protocol) + ip],
            "erf": [
                headers.pack("8xB7x", n) + body
                for n, body in ((2, bytes(2) + frame), (1, b"\x0f\0" + typed + ip), (erf_type, ip))
            ],
            "exported_pdu": [headers.pack("HH4s4x", 12, 4, n) + body for n, body in ((b"eth", frame), (b"ip", ip))],
            "mpacket": [b"\x55" * 7 + b"\xd5" + frame + bytes(4)],
        }
        link, build = headers.LINKS[name]
        return [
            headers.whole(link, one)
            for one in frames.get(name.removesuffix("_darwin"), [build(self.dice, version, ip)])
        ]

    def test_a_filter_applies_to_the_packet_inside(self):
        datagrams = (
            [self.datagram(version=4)] * 4 + [self.datagram(version=6)] * 2 + [self.datagram(ports=(1, 2), version=4)]
        )
        for name in WRAPPED:
            packets = [one for ip in datagrams for one in self.plainly_wrapped(name, *ip)]
            for expression, sevenths in (("port 53", 6), ("ip6 and udp", 2), ("not src port 1111", 1), ("tcp", 0)):
                with self.subTest(link=name, expression=expression):
                    report = self.report(self.capture(packets), "-f", expression)
                    self.assertEqual(report["packets"] * 7, len(packets) * sevenths)

    def test_a_filter_sees_the_addresses_and_type_around_a_switch_tag(self):
        frame = headers.ethernet(0x0806, headers.ARP)
        path = self.capture([headers.whole(284, frame[:12] + b"\xc0\x0a\0\0" + frame[12:])])
        self.assertEqual(self.report(path, "-f", "arp and ether src 02:a1:b2:c3:d4:01")["packets"], 1)

    def test_written_packets_keep_their_bytes_and_lengths(self):
        for name in (*WRAPPED, "pflog", "enc", "ppp_directed"):
            with self.subTest(link=name):
                packets = [headers.over(name, self.dice, *self.datagram(bytes(9))) for _ in range(20)]
                path = self.capture(packets + [one._replace(frame=one.frame[:-5]) for one in packets])
                self.assertEqual(run(path, "-w", self.folder / f"{name}.pcap").returncode, 0)
                self.assertEqual((self.folder / f"{name}.pcap").read_bytes()[20:], path.read_bytes()[20:])
