"""Merged frames, against what tcpdump sees of the same traffic on a link whose offloads are off.

    sender: out0 --- in0 :bridge: wire0 --- wire1 :bridge: relay0 --- eth0 :receiver

The sender hands merged frames to out0. wire0 has no offloads, so there they are cut into the wire's packets. eth0
merges those again with GRO.
"""

import csv
import io
import json
import os
import random
import re
import signal
import socket
import struct
import threading
import time

from harness import PORTGLOW, Case, needs, run, tcp_frame, udp_frame, wait_for
from network import (
    IFF_TAP_NO_PI,
    IFF_TUN_NO_PI,
    IFF_VNET_HDR,
    RTM_NEWLINK,
    Listener,
    Network,
    NetworkCase,
    attribute,
    link,
)

UDP_SEGMENT, ARPHRD_PPP, GSO_TCPV4, GSO_UDP = 103, 512, 1, 3
NO_OFFLOADS = ("tx", "off", "sg", "off", "tso", "off", "gso", "off", "tx-udp-segmentation", "off")
ONLY_CAP_NET_RAW = ("setpriv", "--bounding-set=-all,+net_raw")
OLD_KERNEL = ("setarch", "--uname-2.6")
TO_RECEIVER = {4: "192.0.2.2", 6: "2001:db8::2"}


def counts(text):
    """Every counter of a CSV report."""
    rows = csv.DictReader(io.StringIO(text))
    return {
        (row["section"], row["transport"], row["side"], row["key"]): (row["packets"], row["bytes"])
        for row in rows
        if not row["section"].startswith(("run", "alert", "link"))
    }


def uneven_writes():
    sizes = random.Random(1)
    return [bytes(sizes.randint(2000, 30000)) for _ in range(200)]


def unwritten(tcpdump):
    """How many packets the kernel has given it that it has not saved."""
    tcpdump.expect("dropped by kernel", lambda: tcpdump.process.send_signal(signal.SIGUSR1))
    captured, received = re.findall(r"(\d+) packets? captured, (\d+) packets? received", tcpdump.said())[-1]
    return int(received) - int(captured)


@needs("ip", "ethtool", "tcpdump", "setpriv")
class MergedFrames(Case):
    def setUp(self):
        super().setUp()
        try:
            self.sender, self.middle, self.receiver = networks = [Network() for _ in range(3)]
        except OSError as error:
            self.skipTest(f"cannot make a network namespace: {error}")
        for network in networks:
            self.addCleanup(network.close)
        if not self.sender.privileged:
            self.skipTest("linking namespaces needs root")
        sender, receiver = (f"/proc/{os.getpid()}/fd/{end.namespaces[0]}" for end in (self.sender, self.receiver))
        self.ip(
            self.middle,
            f"link add in0 type veth peer out0 netns {sender}",
            "link add wire0 type veth peer wire1",
            f"link add relay0 type veth peer eth0 netns {receiver}",
            *(f"link add {name} up type bridge mcast_snooping 0" for name in ("br0", "br1")),
            *(f"link set {name} up master br0" for name in ("in0", "wire0")),
            *(f"link set {name} up master br1" for name in ("wire1", "relay0")),
        )
        for name in ("wire0", "relay0"):
            self.middle.run("ethtool", "-K", name, *NO_OFFLOADS, check=True)
        self.receiver.run("ethtool", "-K", "eth0", "gro", "on", "rx-gro-list", "on", check=True)
        # A veth's GRO ends with each poll, unless it is told to wait as a card's interrupt does.
        wait = "mount -t sysfs none /sys && echo 200000 > /sys/class/net/eth0/gro_flush_timeout"
        self.receiver.run("unshare", "--mount", "sh", "-c", wait, check=True)
        for network, name, host in ((self.sender, "out0", 1), (self.receiver, "eth0", 2)):
            self.ip(network, f"link set {name} addrgenmode none address 02:00:00:00:00:0{host} up")
            network.run("sh", "-c", f"echo 0 > /proc/sys/net/ipv6/conf/{name}/disable_ipv6", check=True)
            self.ip(
                network,
                f"address add 192.0.2.{host}/24 dev {name}",
                f"address add 2001:db8::{host}/64 dev {name} nodad",
                f"neighbour add 192.0.2.{3 - host} lladdr 02:00:00:00:00:0{3 - host} dev {name}",
                f"neighbour add 2001:db8::{3 - host} lladdr 02:00:00:00:00:0{3 - host} dev {name}",
            )
        for network in networks:
            network.set_up("lo")

    def ip(self, network, *commands):
        result = network.run("ip", "-batch", "-", input="\n".join(commands))
        if result.returncode:
            self.skipTest(f"this kernel or ip lacks something: {result.stderr}")

    def start(self, network, *command):
        listener = Listener(network, *command)
        self.addCleanup(listener.close)
        return listener

    def transfer(self, address, data=bytes(range(256)) * 8000, segment=0):
        """A list of data is so many writes, with pauses."""

        def send():
            for piece in data if isinstance(data, list) else [data]:
                client.sendall(piece)
                time.sleep(0.002)
            client.shutdown(socket.SHUT_WR)

        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with (
            self.receiver.socket(family, socket.SOCK_STREAM) as server,
            self.sender.socket(family, socket.SOCK_STREAM) as client,
        ):
            server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            server.bind((address, 5001))
            server.listen()
            client.settimeout(60)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, segment)
            client.connect((address, 5001))
            sending = threading.Thread(target=send)
            sending.start()
            with server.accept()[0] as connection:
                while connection.recv(1 << 20):
                    pass
            sending.join()
            client.recv(1)

    def datagrams(self, address, batches):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with (
            self.receiver.socket(family, socket.SOCK_DGRAM) as server,
            self.sender.socket(family, socket.SOCK_DGRAM) as client,
        ):
            server.bind((address, 5001))
            for total, size in batches:
                option = (socket.IPPROTO_UDP, UDP_SEGMENT, struct.pack("H", size))
                client.sendmsg([bytes(total)], [option], 0, (address, 5001))

    def add_tunnel(self, number, port):
        """Returns the receiver's address in it, and a filter for the IPv4 that it carries there."""
        for network, host in ((self.sender, 1), (self.receiver, 2)):
            tunnel = f"vxlan id {number + 1} remote 192.0.2.{3 - host} dstport {port}"
            self.ip(
                network,
                f"link add vx{number} up mtu 1450 address 02:00:00:00:01:0{host} type {tunnel}",
                f"address add 10.0.{number}.{host}/24 dev vx{number}",
                f"neighbour add 10.0.{number}.{3 - host} lladdr 02:00:00:00:01:0{3 - host} dev vx{number}",
            )
        only = f"dst host 192.0.2.2 and port {port} and udp[12:4] >> 8 = {number + 1} and udp[28:2] = 0x800"
        return f"10.0.{number}.2", only

    def compare(self, traffic, *flags, places=("out0", "eth0"), longest=3000, prefix=(), only="dst port 5001"):
        """Returns the wire's counts. At each place, -w must have saved frames of at least `longest` bytes. A place
        of several names is in the middle."""
        wire = self.folder / "wire.pcap"
        flags = (*flags, "--local", "192.0.2.2,2001:db8::2")  # a file knows nothing of the interfaces' subnets
        tcpdump = self.start(self.middle, "tcpdump", "-Z", "root", "-B", 32768, "-i", "wire1", "-w", wire, only)
        unfiltered = unwritten(tcpdump)  # what came before its filter was in place, and is never written
        listeners = {}
        for name in places:
            network = self.sender if name == "out0" else self.middle if " " in name else self.receiver
            names = (word for each in name.split() for word in ("-i", each))
            command = (*prefix, *ONLY_CAP_NET_RAW, PORTGLOW, *names, "-f", only, "--report", "csv", *flags)
            listeners[name, "plain"] = self.start(network, *command)
            if longest:
                listeners[name, "saving"] = self.start(network, *command, "-w", self.folder / name)
        traffic()
        found = {place: counts(listener.finish()) for place, listener in listeners.items()}

        wait_for(lambda: unwritten(tcpdump) <= unfiltered, "tcpdump to read its ring")
        tcpdump.finish()
        expected = counts(run("-r", wire, "--report", "csv", *flags, check=True).stdout)
        for (name, kind), actual in found.items():
            with self.subTest(name=name, kind=kind):
                self.assertEqual(actual.items() - expected.items(), expected.items() - actual.items())
                if kind == "saving" and " " in name:
                    self.assertEqual(self.payload_bytes(self.folder / name), self.payload_bytes(wire))
                elif kind == "saving":
                    saved = self.report("-r", self.folder / name)
                    self.assertGreaterEqual(max(map(int, saved["frame_length"])), longest)
                    self.assertLess(saved["packets"], self.report("-r", wire)["packets"])
        return expected

    def payload_bytes(self, path):
        lines = self.middle.run("tcpdump", "-Z", "root", "-nr", path, check=True).stdout
        return sum(map(int, re.findall(r"length (\d+)$", lines, re.MULTILINE)))

    def test_tcp_of_any_segment_size(self):
        def traffic():
            self.transfer(TO_RECEIVER[4])
            self.transfer(TO_RECEIVER[6])
            self.transfer(TO_RECEIVER[4], bytes(300_001), segment=536)

        self.compare(traffic, places=("out0", "eth0", "any"))

    def test_udp_even_below_the_mtu(self):
        batches = [(1400, 1400), (24000, 1200), (24000, 1000), (30001, 1350), (700, 100), (101, 100), (50, 100)] * 5
        self.compare(lambda: [self.datagrams(address, batches) for address in TO_RECEIVER.values()], longest=1600)

    def test_big_tcp(self):
        # IFLA_GSO_MAX_SIZE and IFLA_GSO_IPV4_MAX_SIZE, which older versions of ip cannot set this high.
        sizes = b"".join(attribute(kind, struct.pack("I", 400_000)) for kind in (41, 63))
        try:
            self.sender.request(RTM_NEWLINK, link("out0") + sizes)
        except OSError as error:
            self.skipTest(f"no BIG TCP: {error}")
        for address in TO_RECEIVER.values():
            self.compare(lambda to=address: self.transfer(to, bytes(12_000_000)), places=["out0"], longest=65536)

    def test_tcp_in_a_tunnel_on_any_port(self):
        for number, (port, tunnels) in enumerate(((4789, "inner"), (4789, "outer"), (7777, "outer"))):
            address, only = self.add_tunnel(number, port)
            self.compare(lambda to=address: self.transfer(to), "--tunnels", tunnels, only=only)

    def test_a_tunnel_on_any_port_counts_once_on_a_bridge(self):
        address, only = self.add_tunnel(0, 7777)
        for flags in ((), ("--tunnel-port", "vxlan=7777")):
            self.compare(lambda: self.transfer(address), *flags, places=["br0 in0 wire0"], longest=0, only=only)

    def test_a_bridge_and_its_ports_save_each_byte_once(self):
        self.compare(lambda: self.transfer(TO_RECEIVER[4], bytes(8_000_000)), places=["wire0 in0 br0"])

    def translate_on_bridge(self):
        """What is sent to 10.96.0.1 goes to the receiver."""
        rules = (
            "table ip t { chain c { type nat hook prerouting priority -100; ip daddr 10.96.0.1 dnat to 192.0.2.2; }; }"
        )
        settings = "cd /proc/sys/net && echo 1 > ipv4/ip_forward && echo 1 > bridge/bridge-nf-call-iptables"
        if self.middle.run("nft", rules).returncode or self.middle.run("sh", "-c", settings).returncode:
            self.skipTest("this kernel cannot translate addresses on a bridge")
        # The second bridge goes, so that `any` shows one wire.
        self.ip(self.middle, "link del br1", "link del wire0", "link set relay0 master br0")
        self.ip(
            self.middle,
            "link set br0 address 02:00:00:00:00:0b",
            "address add 192.0.2.254/24 dev br0",
            "neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev br0",
        )
        self.ip(self.sender, "route add default via 192.0.2.254")

    @needs("nft")
    def test_a_packet_that_a_bridge_translates_counts_once(self):
        self.translate_on_bridge()
        wire = self.folder / "wire.pcap"
        tcpdump = self.start(self.middle, "tcpdump", "-Z", "root", "-pi", "relay0", "-c", 400, "-w", wire, "udp")
        choices = (("-i", "any"), ("-p", "-i", "relay0", "-i", "br0", "-i", "in0"))
        listeners = [self.start(self.middle, PORTGLOW, *names, "-f", "udp", "--report", "json") for names in choices]
        with (
            self.receiver.socket(socket.AF_INET, socket.SOCK_DGRAM) as server,
            self.sender.socket(socket.AF_INET, socket.SOCK_DGRAM) as client,
        ):
            server.bind(("192.0.2.2", 5001))
            for end in (server, client):
                end.settimeout(30)
            for _ in range(200):
                client.sendto(b"question", ("10.96.0.1", 5001))
                server.sendto(b"answer", server.recvfrom(100)[1])
                client.recv(100)
        tcpdump.process.wait(30)
        expected = self.report("-r", wire)
        for listener in listeners:
            self.assertEqual(listener.report()["ports"], expected["ports"])

    @needs("nft")
    def test_a_translated_packet_counts_as_often_as_a_promiscuous_bridge_delivers_it(self):
        """The kernel forwards it, and routes the copy that it passes up for capture as well."""
        self.translate_on_bridge()
        choices = (("any",), ("br0", "in0"), ("br0", "relay0"), ("relay0", "br0", "in0"))
        command = (PORTGLOW, "-f", "udp", "--report", "json")
        listeners = [self.start(self.middle, *command, *(f"-i{name}" for name in names)) for names in choices]
        received = 0
        with (
            self.receiver.socket(socket.AF_INET, socket.SOCK_DGRAM) as server,
            self.sender.socket(socket.AF_INET, socket.SOCK_DGRAM) as client,
        ):
            server.bind(("192.0.2.2", 5001))
            server.settimeout(30)
            for number in range(20):
                client.sendto(b"question %d" % number, ("10.96.0.1", 5001))
            reports = [listener.report() for listener in listeners]
            client.sendto(b"end", ("192.0.2.2", 5001))
            while server.recv(100) != b"end":
                received += 1
        self.assertGreaterEqual(received, 20)
        self.assertEqual([report["packets"] for report in reports], [received] * len(choices))

    def test_a_filter_judges_each_packet(self):
        for test in ("less 1514 and greater 1514", "tcp[tcpflags] & tcp-push != 0", "tcp[tcpflags] = tcp-ack"):
            only = f"dst port 5001 and {test}"
            self.compare(lambda: self.transfer(TO_RECEIVER[4]), places=("out0", "any"), longest=0, only=only)

    def test_a_search_finds_what_it_finds_on_the_wire(self):
        data = (bytes(977) + b"needle-in-the-haystack") * 2000
        found = self.compare(lambda: self.transfer(TO_RECEIVER[4], data), "--match", "in-the-hay", longest=0)
        self.assertGreater(int(found["matches", "", "", "1"][0]), 1300)

    @needs("setarch")
    def test_frames_fill_the_mtu_where_the_kernel_cannot_be_asked(self):
        self.compare(lambda: self.transfer(TO_RECEIVER[4]), prefix=OLD_KERNEL)
        self.compare(lambda: self.datagrams(TO_RECEIVER[6], [(14000, 1452)] * 3), prefix=OLD_KERNEL)

    def test_uneven_writes_far_below_the_mtu_with_no_handshake(self):
        self.ip(self.receiver, "link set eth0 mtu 9001")

        def traffic():
            for address in TO_RECEIVER.values():
                self.transfer(address, bytes(5_000_000), 1000)
                self.transfer(address, uneven_writes(), 1400)

        self.compare(traffic, only="dst port 5001 and (ip and tcp[13] & 2 = 0 or ip6 and ip6[53] & 2 = 0)")

    def test_udp_in_a_tunnel_on_any_port(self):
        for number, port in enumerate((4789, 7777)):
            address, only = self.add_tunnel(number, port)
            batches = [(24000, 1200), (24000, 1000)] * 10
            self.compare(lambda to=address, each=batches: self.datagrams(to, each), longest=0, only=only)

    def test_threads_share_what_is_known_of_frames(self):
        def traffic():
            self.datagrams(TO_RECEIVER[4], [(13000, 1300)] * 20)
            self.transfer(TO_RECEIVER[6], segment=1000)

        self.compare(traffic, "--threads", 3, longest=0)

    def test_a_merged_frame_is_told_from_a_datagram_that_looks_the_same(self):
        listener = self.start(self.sender, PORTGLOW, "-i", "lo", "-f", "udp", "--report", "json")
        self.receiver = self.sender
        self.datagrams("::1", [(1200, 600), (1200, 1200)] * 50)
        self.assertEqual(listener.report()["udp_length"], {"608": 100, "1208": 50})

    def test_loopback_counts_the_datagrams_that_were_sent(self):
        listener = self.start(self.sender, PORTGLOW, "-i", "lo", "-f", "udp", "--report", "json")
        self.receiver = self.sender
        self.datagrams("127.0.0.1", [(10500, 1000)])
        self.assertEqual(listener.report()["udp_length"], {"508": 1, "1008": 10})


class VirtualLinks(NetworkCase):
    def add_tun(self, flags, hardware_type=None):
        """Each packet that is written follows a virtio_net_hdr."""
        try:
            tun = self.network.add_tun("tun0", hardware_type, flags | IFF_VNET_HDR)
        except OSError as error:
            self.skipTest(f"cannot make a tun interface: {error}")
        self.addCleanup(os.close, tun)
        return tun

    def test_a_link_with_a_cooked_header(self):
        tun = self.add_tun(IFF_TUN_NO_PI, ARPHRD_PPP)
        listener = self.listen("-i", "tun0", "-f", "tcp")
        os.write(tun, struct.pack("BBHHHH", 1, GSO_TCPV4, 40, 700, 20, 16) + tcp_frame(1, 2, bytes(7100))[14:])
        self.assertEqual(listener.report()["frame_length"], {str(16 + 40 + 700): 10, str(16 + 40 + 100): 1})

    def test_a_backlog_of_short_frames_leaves_room_for_the_sizes_of_later_ones(self):
        tap = self.add_tun(IFF_TAP_NO_PI)
        listener = self.listen("-i", "tun0")
        listener.process.send_signal(signal.SIGSTOP)
        os.waitpid(listener.process.pid, os.WUNTRACED)
        short = bytes(10) + udp_frame(1, 2, bytes(60))
        for _ in range(60_000):
            os.write(tap, short)
        os.write(tap, struct.pack("BBHHHH", 1, GSO_TCPV4, 54, 700, 34, 16) + tcp_frame(1, 2, bytes(7000)))
        listener.process.send_signal(signal.SIGCONT)
        report = listener.report()
        if report["dropped"]:
            self.skipTest("sending took longer than the ring lasts")
        self.assertEqual(report["frame_length"], {"102": 60_000, "754": 10})

    def test_a_tagged_frame(self):
        tap = self.add_tun(IFF_TAP_NO_PI)
        listeners = [self.listen("-i", name, "-f", "tcp") for name in ("tun0", "any")]
        frame = tcp_frame(1, 2, bytes(7100))
        os.write(tap, struct.pack("BBHHHH", 1, GSO_TCPV4, 58, 700, 38, 16) + frame[:12] + b"\x81\0\0\7" + frame[12:])
        for listener in listeners:
            self.assertEqual(listener.report()["frame_length"], {str(58 + 700): 10, str(58 + 100): 1})

    def test_udp_that_is_left_to_be_fragmented_is_not_lost(self):
        tap = self.add_tun(IFF_TAP_NO_PI)
        listener = self.listen("-i", "tun0")
        fragmentation_offload = struct.pack("BBHHHH", 1, GSO_UDP, 42, 1000, 34, 6) + udp_frame(1, 2, bytes(3000))
        for _ in range(3):
            os.write(tap, fragmentation_offload)
            os.write(tap, bytes(10) + udp_frame(1, 3))
        report = listener.report()
        # An older kernel leaves no way to tell it from three merged datagrams.
        each = 1 if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 2) else 3
        self.assertEqual((report["ports"]["udp"]["dst"], report["dropped"]), ({"2": 3 * each, "3": 3}, 0))

    @needs("ip")
    def test_merged_sctp_is_not_lost(self):
        self.network.run("ip", "link", "set", "lo", "up", "mtu", 1500, check=True)
        try:
            server, client = (
                self.network.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP) for _ in "ab"
            )
        except OSError as error:
            self.skipTest(f"this kernel has no SCTP: {error}")
        listener = self.listen("-i", "lo")
        with server, client:
            server.bind(("127.0.0.1", 5001))
            server.listen()
            client.connect(("127.0.0.1", 5001))
            with server.accept()[0] as connection:
                for _ in range(10):
                    client.sendall(bytes(20000))
                    connection.recv(20000, socket.MSG_WAITALL)
        self.network.set_up("lo", False)
        report = listener.report()
        (device,) = json.loads(self.network.run("ip", "-json", "-statistics", "link", "show", "lo").stdout)
        self.assertEqual((report["transport"]["sctp"], report["dropped"]), (device["stats64"]["tx"]["packets"], 0))
        self.assertGreater(max(map(int, report["frame_length"])), 1514)
