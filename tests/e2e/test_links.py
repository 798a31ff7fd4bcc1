"""Directions, links and VLANs, in reports and metrics: from files, through restarts, and live."""

import csv
import fcntl
import gzip
import io
import ipaddress
import itertools
import random
import re
import socket
import struct
import subprocess
from collections import Counter

from capture_files import block, section
from harness import EPOCH, PORTGLOW, Case, needs, pcap, run, udp_frame, wait_for
from network import NLM_F_CREATE, Listener, NetworkCase, attribute
from probe import Probe

RTM_NEWADDR, IFA_ADDRESS, IFA_LOCAL, SIOCGIFINDEX = 20, 1, 2, 0x8933
NAME, DESCRIPTION = 2, 3
PRIVATE = "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7".split()
ALWAYS = "127.0.0.0/8 169.254.0.0/16 0.0.0.0 224.0.0.0/4 255.255.255.255 ::/127 fe80::/10 ff00::/8".split()
ARP = bytes.fromhex("ffffffffffff 020000000001 0806") + bytes(28)


def packed(address):
    return ipaddress.ip_address(address).packed


def ipv6_frame(protocol, body, src, dst, hops=64):
    header = struct.pack(">IHBB", 6 << 28, len(body), protocol, hops) + packed(src) + packed(dst)
    return bytes.fromhex("020000000002 020000000001 86dd") + header + body


def between(src, dst, size=18):
    if ":" in src:
        return ipv6_frame(17, struct.pack(">4H", 40000, 9, 8 + size, 0) + bytes(size), src, dst)
    return udp_frame(40000, 9, bytes(size), src=packed(src), dst=packed(dst))


IN, OUT = between("198.51.100.7", "10.0.0.5", 958), between("10.0.0.5", "198.51.100.7")


def tagged(frame, vlan):
    return frame[:12] + struct.pack(">HH", 0x8100, vlan) + frame[12:]


def option(code, value):
    return struct.pack("<HH", code, len(value)) + value + bytes(-len(value) % 4)


def interface(name=None, description=None):
    options = [option(code, text) for code, text in ((DESCRIPTION, description), (NAME, name)) if text is not None]
    return block(1, struct.pack("<HHI", 1, 0, 0) + b"".join(options))


def packet(number, frame, seconds=0.0, dropped=None):
    stamp = round((EPOCH + seconds) * 10**6)
    header = struct.pack("<5I", number, stamp >> 32, stamp & 0xFFFFFFFF, len(frame), len(frame))
    options = b"" if dropped is None else option(4, struct.pack("<Q", dropped))
    return block(6, header + frame + bytes(-len(frame) % 4) + options)


def named(counts, start=0.0):
    """A section in which each named interface has so many packets of IN, spread over a second."""
    numbers = [number for number, count in enumerate(counts.values()) for _ in range(count)]
    random.Random(1).shuffle(numbers)
    packets = (packet(number, IN, start + at / len(numbers)) for at, number in enumerate(numbers))
    return section() + b"".join(map(interface, counts)) + b"".join(packets)


def links(report):
    return {link["name"]: link["packets"] for link in report["links"]}


def directions(report):
    return {name: counter["packets"] for name, counter in report["direction"].items() if counter["packets"]}


class Files(Case):
    def mixed_capture(self):
        hosts = [
            "10.1.2.3 172.31.255.255 172.32.0.1 100.127.0.1 100.128.0.1 192.0.2.127 192.0.2.128 224.0.0.251 "
            "255.255.255.255 0.0.0.0 169.254.1.1 198.51.100.7",
            "fd00::1 fe80::1 ff02::1 2001:db8:1::1 2001:db8:2::1 ::1 ::2",
        ]
        chance, parts = random.Random(2), [section(), interface(b"eth10"), interface(b"eth2"), interface(b"wg0")]
        pairs = [pair for family in hosts for pair in itertools.product(family.split(), repeat=2)]
        for frame in [between(*pair, chance.randrange(500)) for pair in pairs] + [ARP] * 5:
            vlan = chance.choice([None, 0, 7, 4095])
            parts.append(packet(chance.randrange(3), frame if vlan is None else tagged(frame, vlan)))
        return self.file("mixed.pcapng", b"".join(parts))

    @needs("tshark")
    def test_directions_links_and_vlans_are_as_tshark_has_them(self):
        path = self.mixed_capture()
        fields = ["frame.len", "frame.interface_name", "vlan.id", "ip.src", "ip.dst", "ipv6.src", "ipv6.dst"]
        command = ["tshark", "-r", path, "-Tfields", *(f"-e{field}" for field in fields)]
        rows = [line.split("\t") for line in subprocess.check_output(command, text=True).splitlines()]
        own = ["192.0.2.0/25", "2001:db8:1::/48", "198.51.100.7"]
        for arguments, local in (([], PRIVATE), (["--local", ",".join(own[:2]), "--local", own[2]], own)):
            networks = [ipaddress.ip_network(text) for text in local + ALWAYS]
            expected = Counter()
            for length, link, vlan, *addresses in rows:
                ends = [any(ipaddress.ip_address(one) in net for net in networks) for one in addresses if one]
                way = ends and ["transit", "in", "out", "local"][2 * ends[0] + ends[1]]
                for key in [link] + [vlan] * bool(vlan) + [way, (link, way)] * bool(way):
                    expected.update({(key, "packets"): 1, (key, "bytes"): int(length)})
            report = self.report(path, *arguments)
            counters = {**report["direction"], **report["vlans"], **{link["name"]: link for link in report["links"]}}
            for name, details in report["link_details"].items():
                counters.update({(name, way): counter for way, counter in details["direction"].items()})
            found = Counter({(key, unit): counters[key][unit] for key in counters for unit in ("packets", "bytes")})
            self.assertEqual(+found, expected)
            self.assertEqual(list(links(report)), ["eth2", "eth10", "wg0"])

    def test_a_name_is_one_link_in_every_file_and_section_on_any_threads(self):
        first = named({b"a": 700, b"b": 900}) + named({b"c": 500, b"a": 300}, 1)
        second = named({b"b": 400, b"d": 600}, 2)
        expected = {"a": 1000, "b": 1300, "c": 500, "d": 600}
        one, two = self.file("one.pcapng", first), self.file("two.pcapng", second)
        zipped = self.file("two.pcapng.gz", gzip.compress(second))
        overlapping = self.file("three.pcapng", named({b"d": 600, b"b": 400}, 0.5))
        for files, threads, timed in itertools.product(
            [(one, two), (two, one), (one, zipped), (one, overlapping)], (1, 4), ([], ["--alerts"])
        ):
            self.assertEqual(links(self.report(*files, "--threads", threads, *timed)), expected)

    def test_a_seek_gives_links_the_same_counts(self):
        sections = [named({b"a": 700, b"b": 900}), named({b"c": 500, b"a": 300}, 1), named({b"b": 400, b"d": 600}, 2)]
        path, pictures = self.file("a.pcapng", b"".join(sections)), set()
        for arguments in (["--threads", 1], ["--threads", 4], ["--threads", 4, "--start", 2.2]):
            picture = self.folder / "links.png"
            result = run(path, *arguments, "--duration", 2.5, "--view", "links", "--screenshot", picture)
            self.assertEqual(result.returncode, 0, result.stderr)
            pictures.add(picture.read_bytes())
        self.assertEqual(len(pictures), 1)

    def test_interfaces_with_one_name_keep_a_clock_each(self):
        packets = [packet(number, IN, at / 10 + 3600 * number) for at in range(100) for number in (0, 1)]
        report = self.report(self.file("a.pcapng", section() + interface(b"eth0") * 2 + b"".join(packets)))
        self.assertEqual((links(report), round(report["duration"])), ({"eth0": 200}, 10))

    def test_a_link_with_no_name_goes_by_its_description_or_its_place(self):
        described = [interface(b"eth0\0", b"Uplink"), interface(None, b"Wi-Fi"), interface(b"", b"USB"), interface()]
        path = self.file("a.pcapng", section() + b"".join(described) + b"".join(packet(n, IN) for n in range(4)))
        classic = [self.file(f"{at}.pcap", pcap([(at, IN)])) for at in (1, 2)]
        expected = {"eth0": 1, "Wi-Fi": 1, "USB": 1, "interface 3": 1, "interface 0": 2}
        self.assertEqual(links(self.report(path, *classic)), expected)

    def test_links_past_the_limit_share_a_row(self):
        counts = {b"other links": 7, **{b"veth%d" % number: 1 for number in range(300)}}
        found = links(self.report(self.file("a.pcapng", named(counts)), "--threads", 3))
        self.assertEqual((len(found), found["other links"], found["other links~"]), (256, 46, 7))
        self.assertEqual((found["veth253"], list(found)[-1]), (1, "other links"))

    def test_names_stay_text(self):
        path = self.file("a.pcapng", named({b'=a,"b\\\n\x1b[2J\xff': 1, b"x" * 300 + b"1": 2, b"x" * 300 + b"2": 3}))
        clean, found = r'=a,"b\\x0a\x1b[2J\xff', links(self.report(path))
        self.assertEqual((found[clean], sorted(found.values())), (1, [1, 2, 3]))
        self.assertLess(max(map(len, found)), 96)
        rows = list(csv.reader(io.StringIO(run(path, "--report", "csv").stdout)))
        self.assertIn(["links", "", "", "'" + clean, "1", "1000", "", ""], rows)
        self.assertIn(clean, run(path, "--report", "text").stdout)
        label = clean.replace("\\", "\\\\").replace('"', '\\"')
        self.assertEqual(Probe(self, path).counted(6)[f'link_packets_total{{link="{label}",direction="in"}}'], 1)

    def test_recorded_drops_go_to_their_link(self):
        packets = [packet(0, IN, 0, 0), packet(1, IN, 1, 0), packet(1, IN, 2, 5), packet(2, IN, 3), packet(1, IN, 4, 2)]
        path = self.file("a.pcapng", section() + b"".join(map(interface, (b"a", b"b", b"c"))) + b"".join(packets))
        for arguments, dropped in (([], 7), (["-c", 4], 5)):
            details = self.report(path, *arguments)["link_details"]
            self.assertEqual([details[name]["dropped"] for name in "abc"], [0, dropped, None])

    def test_the_text_report_says_how_to_mend_transit(self):
        path = self.file("a.pcap", pcap([(0, tagged(IN, 7)), (1, OUT), (2, ARP)]))
        text = run(path, "--report", "text").stdout
        for row in (r"in +1 .* 1\.00 kB", r"out +1 .* 60 B", r"no IP address +1 ", r"interface 0 +3 ", r"7 +1 "):
            self.assertRegex(text, f"\n  {row}")
        self.assertNotIn("--local", text)
        self.assertRegex(run(path, "--report", "text", "--local", "192.0.2.0/24").stdout, r"transit +2 .*--local")

    def test_capacities(self):
        path = self.file("a.pcapng", named({b"a=b": 1, b"wan": 1, b"lan": 1}))
        details = self.report(path, "--capacity", "wan=100Mbit/s/20m", "--capacity=2.5Gbps", "--capacity=a=b=64000")
        found = {name: tuple(each["capacity"].values()) for name, each in details["link_details"].items()}
        self.assertEqual(found, {"a=b": (64000, 64000), "lan": (25 * 10**8,) * 2, "wan": (10**8, 2 * 10**7)})
        self.assertIsNone(self.report(path)["link_details"]["wan"]["capacity"])
        self.assertIn("wna=1G named no link", run(path, "--capacity", "wna=1G", "--report", "json").stderr)

    def test_bad_values_are_refused(self):
        bad = {
            "--capacity": ["9MB/s", "100", "0M", "-1G", "1G/", "/1G", "1G/1G/1G", "=1G", "a=", "1e9", "nan", "9999T"],
            "--local": ["10.0.0.0/33", "10.0.0/8", "10.0.0.0/", "::/129", "lab", "10.0.0.0/8,x"],
        }
        for flag, value in ((name, each) for name in bad for each in bad[name]):
            result = run("--demo", f"{flag}={value}", "--report", "json")
            self.assertEqual((result.returncode, result.stdout), (2, ""), value)
            self.assertRegex(result.stderr, f"in {flag}, '.*' is .*: (write|give)")

    def test_links_keep_their_counts_through_restarts_in_any_order(self):
        state = "--state", self.folder / "state"
        self.report(self.file("one.pcapng", named({b"a": 1, b"b": 20})), *state)
        second = self.report(self.file("two.pcapng", named({b"c": 300, b"b": 4000}, 5)), *state)
        self.assertEqual(links(second), {"a": 1, "b": 4020, "c": 300})
        self.assertEqual(links(self.report("--demo", "-c", 5, *state)), {**links(second), "demo": 5})

    def test_metrics_are_bounded_exact_and_saved(self):
        fragment = IN[:20] + b"\x20\0" + IN[22:]
        frames = [(0, tagged(IN, vlan)) for vlan in range(1, 101)] + [(1, OUT), (1, ARP), (1, fragment)]
        packets = b"".join(packet(number, frame, at / 5) for at, (number, frame) in enumerate(frames))
        path = self.file("a.pcapng", section() + interface(b"wan") + interface(b"lan") + packets)
        expected = {
            'direction_packets_total{direction="in"}': 101,
            'direction_bytes_total{direction="out"}': 60,
            'direction_packets_total{direction="none"}': 1,
            'link_bytes_total{link="wan",direction="in"}': 100 * 1004,
            'link_packets_total{link="lan",direction="out"}': 1,
            'vlan_bytes_total{vlan="64"}': 1004,
            'vlan_packets_total{vlan="other"}': 36,
            'cast_packets_total{cast="broadcast"}': 1,
            "fragment_bytes_total": 1000,
            'port_packets_total{transport="udp",side="service",port="other"}': 102,
        }
        for runs in (1, 2):
            probe = Probe(self, path, "--state", self.folder / "state", "--capacity", "wan=80M/8M")
            samples = probe.counted(runs * len(frames))
            self.assertEqual({name: samples.get(name, 0) / runs for name in expected}, expected)
            self.assertEqual(sum(name.startswith("vlan_packets") for name in samples), 65)
            self.assertEqual(samples['link_capacity_bytes_per_second{link="wan",direction="out"}'], 10**6)
            self.assertEqual(probe.stop(), 0)


def advertisement(network, src="fe80::1", hops=255, lifetime=600):
    network = ipaddress.ip_network(network)
    prefix = struct.pack(">BBBBIII", 3, 4, network.prefixlen, 0x80, lifetime, 0, 0) + network.network_address.packed
    return ipv6_frame(58, bytes([134]) + bytes(15) + bytes([1, 1]) + bytes(6) + prefix, src, "ff02::1", hops)


class Live(NetworkCase):
    def add_address(self, name, address, length):
        with self.network.socket(socket.AF_INET, socket.SOCK_DGRAM) as asking:
            index = struct.unpack_from("i", fcntl.ioctl(asking, SIOCGIFINDEX, struct.pack("40s", name.encode())), 16)[0]
        body = struct.pack("BBBBI", socket.AF_INET, length, 0, 0, index)
        body += attribute(IFA_LOCAL, packed(address)) + attribute(IFA_ADDRESS, packed(address))
        self.network.request(RTM_NEWADDR, body, NLM_F_CREATE)

    def probe(self, *arguments):
        """Returns a function that scrapes it, from inside the network."""
        listener = Listener(self.network, PORTGLOW, "--no-window", "--metrics", "0", *arguments)
        self.addCleanup(listener.close)
        port = int(re.search(r"127\.0\.0\.1:(\d+)", listener.said())[1])

        def scrape():
            with self.network.socket(socket.AF_INET, socket.SOCK_STREAM) as client:
                client.connect(("127.0.0.1", port))
                client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
                text = b"".join(iter(lambda: client.recv(1 << 16), b"")).decode()
            return {name: float(value) for name, value in re.findall(r"(?m)^portglow_(.*) (\S+)$", text)}

        return scrape

    def test_each_interface_is_a_link_whatever_their_order_after_a_restart(self):
        self.network.add_veth("eth1", "wire1")
        self.network.add_veth("eth2", "wire2")
        for names, expected in (
            (["eth0", "eth1"], {"eth0": 3, "eth1": 20}),
            (["eth2", "eth1"], {"eth0": 3, "eth1": 40, "eth2": 0}),
        ):
            listener = self.listen("-i", names[0], "-i", names[1], "--state", self.folder / "state")
            self.network.send("wire0", [IN] * 3)
            self.network.send("wire1", [OUT] * 20)
            report = listener.report()
            self.assertEqual(links(report), expected)
        self.assertEqual([each["dropped"] for each in report["link_details"].values()], [None, 0, 0])

    def test_the_interfaces_own_subnets_are_local_unless_others_are_named(self):
        self.network.add_veth("eth1", "wire1")
        self.add_address("eth0", "203.0.113.1", 25)
        self.add_address("eth1", "192.0.2.1", 24)
        listeners = self.listen("-i", "eth0"), self.listen("-i", "eth0", "--local", "198.51.100.0/24")
        for count, dst in ((1, "203.0.113.9"), (10, "203.0.113.200"), (100, "192.0.2.9")):
            self.network.send("wire0", [between("198.51.100.7", dst)] * count)
        self.assertEqual([directions(each.report()) for each in listeners], [{"in": 1, "transit": 110}, {"out": 111}])

    def test_an_address_that_comes_later_makes_its_subnet_local(self):
        self.network.set_up("lo")
        scrape = self.probe("-i", "eth0")
        frame = between("203.0.113.9", "198.51.100.7")
        self.network.send("wire0", [frame])
        wait_for(lambda: scrape()['direction_packets_total{direction="transit"}'] == 1, "a packet in transit")
        self.add_address("eth0", "203.0.113.1", 24)
        out = 'direction_packets_total{direction="out"}'
        wait_for(lambda: self.network.send("wire0", [frame]) or scrape()[out], "a packet going out")

    def test_advertised_prefixes_are_local_if_a_host_would_believe_them(self):
        listener = self.listen("-i", "eth0")
        advertisements = [
            tagged(advertisement("2001:db8:1::/64"), 7),
            advertisement("2001:db8:2::/64", hops=254),
            advertisement("2001:db8:3::/64", src="fd00::1"),
            advertisement("2001:db8:4::/64", lifetime=0),
            advertisement("2001:db8::/32"),
        ]
        self.network.send("wire0", advertisements)
        self.network.send("wire0", [between("2001:db8:9::1", f"2001:db8:{net}::1", 200) for net in range(1, 6)])
        self.network.send("wire0", [between("2001:db8:1::1", "2001:db8:1:1::1")] * 2)
        self.assertEqual(directions(listener.report()), {"local": 5, "in": 1, "transit": 4, "out": 2})

    def test_the_speed_is_the_capacity_unless_it_is_a_mirror_port(self):
        self.network.add_veth("eth1", "wire1")
        listener = self.listen("-i", "eth0", "-i", "eth1")
        self.network.send("eth0", [OUT] * 5)
        self.network.send("wire1", [IN] * 5)
        capacities = [each["capacity"] for each in listener.report()["link_details"].values()]
        self.assertEqual(capacities, [{"in": 10**10, "out": 10**10}, None])

    def test_metrics_say_which_link_is_down(self):
        self.network.set_up("lo")
        self.network.add_veth("eth1", "wire1")
        scrape = self.probe("-i", "eth0", "-i", "eth1")
        self.network.set_up("eth1", False)
        wait_for(lambda: scrape()['link_up{link="eth1"}'] == 0, "eth1 to be down")
        self.assertEqual([scrape()[f'link_{name}{{link="eth0"}}'] for name in ("up", "dropped_packets_total")], [1, 0])

    def test_a_capacity_must_name_a_captured_interface(self):
        result = self.network.run(PORTGLOW, "-i", "eth0", "--capacity", "eth9=1G", "--report", "json")
        self.assertEqual(result.returncode, 2)
        self.assertIn("names no interface that is captured", result.stderr)
