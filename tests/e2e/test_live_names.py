"""One wire under several names, host names in filters, pseudo-devices, and what a slow start or a stall loses."""

import json
import os
import signal
import socket
import struct
import subprocess
import threading
import time

from harness import PORTGLOW, needs, udp_frame, wait_for
from network import Listener, NetworkCase, rings
from test_live import overload, send_while_stopped, to_port, udp_ports

BRIDGE, ELSEWHERE = bytes.fromhex("02000000000b"), bytes.fromhex("02000000000e")


def to_station(mac, port, count, **addresses):
    """Equal frames, which must not be taken for copies of one another."""
    frame = udp_frame(1, port, **addresses) if addresses else to_port(port, 1)[0]
    checksum = -sum(struct.unpack("!10H", frame[14:24] + bytes(2) + frame[26:34])) % 0xFFFF  # a bridge may check it
    return [mac + bytes.fromhex("020000000001") + frame[12:24] + struct.pack("!H", checksum) + frame[26:]] * count


@needs("ip")
class OneWire(NetworkCase):
    """The far ends of port1 and port2 are in another namespace, out of the sight of `any`."""

    def setUp(self):
        super().setUp()
        self.far, far = self.linkable_network()
        self.ip(*(f"link add port{number} up type veth peer far{number} netns {far}" for number in (1, 2)))
        for name in ("far1", "far2"):
            self.far.set_up(name)

    def ip(self, *commands):
        result = self.network.run("ip", "-batch", "-", input="\n".join(commands))
        if result.returncode:
            self.skipTest(f"this kernel or ip lacks something: {result.stderr}")
        wait_for(self.network.settled, "the carriers")

    def add_bridge(self):
        self.ip(
            f"link add br0 address {BRIDGE.hex(':')} up type bridge mcast_snooping 0",
            "link set port1 master br0",
            "link set port2 master br0",
        )

    def listen_on(self, *names, flags=()):
        return self.listen(*(word for name in names for word in ("-i", name)), "-f", "udp", *flags)

    def test_an_alias_and_an_altname(self):
        self.ip("link property add dev port1 altname uplink", "address add 192.0.2.9/24 dev port1 label port1:1")
        listeners = [self.listen_on(*names) for names in (("port1", "uplink", "port1:1"), ("uplink", "any"))]
        self.far.send("far1", to_port(1, 7))
        self.network.send("port1", to_port(2, 3))
        for listener in listeners:
            self.assertEqual(udp_ports(listener.report()), {1: 7, 2: 3})

    def test_a_name_counts_again_once_it_is_another_wire(self):
        self.ip("link property add dev port1 altname uplink")
        listener = self.listen_on("port1", "uplink")
        listener.expect("uplink is gone", lambda: self.ip("link property del dev port1 altname uplink"))
        listener.expect("uplink is up", lambda: self.ip("link property add dev port2 altname uplink"))
        self.far.send("far1", to_port(1, 7))
        self.far.send("far2", to_port(2, 3))
        self.assertEqual(udp_ports(listener.report()), {1: 7, 2: 3})

    def test_a_bridge_and_its_ports_lose_nothing_that_only_one_sees(self):
        self.add_bridge()
        choices = (("br0", "port1"), ("port1", "port2", "br0"), ("any",), ("br0", "any", "port2"))
        listeners = [self.listen_on(*names) for names in choices]
        listeners.append(self.listen_on("br0", "port1", flags=("--threads", 3)))
        self.far.send("far1", to_station(BRIDGE, 1, 11))  # port1 and the bridge
        self.far.send("far2", to_station(BRIDGE, 2, 12))  # port2 and the bridge
        self.far.send("far1", to_station(ELSEWHERE, 3, 13))  # all three
        self.network.send("br0", to_station(b"\xff" * 6, 4, 14))
        self.network.send("port1", to_station(ELSEWHERE, 5, 15))  # port1 alone
        for listener in listeners:
            report = listener.report()
            self.assertEqual(udp_ports(report), {1: 11, 2: 12, 3: 13, 4: 14, 5: 15})
            self.assertEqual(report["frame_length"], {"60": 65})

    def test_a_bridge_that_is_made_during_the_capture(self):
        listener = self.listen_on("any", "eth0")
        self.add_bridge()
        listener.expect("eth0 is down", lambda: self.network.set_up("eth0", False))  # so it has seen the bridge
        self.far.send("far1", to_station(BRIDGE, 1, 11))
        self.assertEqual(udp_ports(listener.report()), {1: 11})

    @needs("ethtool")
    def test_a_frame_that_is_merged_on_the_bridge_and_cut_on_its_port(self):
        self.add_bridge()
        self.network.run("ethtool", "-K", "port1", "tx", "off", "tx-udp-segmentation", "off", check=True)
        self.ip("address add 192.0.2.1/24 dev br0", f"neighbour add 192.0.2.2 lladdr {ELSEWHERE.hex(':')} dev br0")
        listener = self.listen_on("any")
        with self.network.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            segment = (socket.IPPROTO_UDP, 103, struct.pack("H", 1000))
            sender.sendmsg([bytes(10500)], [segment], 0, ("192.0.2.2", 9))
        self.assertEqual(listener.report()["udp_length"], {"508": 1, "1008": 10})

    def test_equal_payloads_between_other_hosts_all_count(self):
        self.add_bridge()
        listeners = [self.listen_on("any"), self.listen_on("port2", "br0", "port1")]
        for host in range(1, 9):
            self.far.send("far1", to_station(ELSEWHERE, 1, 1, dst=(192, 0, 2, host)))
            self.far.send("far2", to_station(BRIDGE, 2, 1, src=(192, 0, 2, host)))
        for listener in listeners:
            self.assertEqual(udp_ports(listener.report()), {1: 8, 2: 8})

    def test_a_macvlan_and_its_parent(self):
        self.ip(f"link add link port1 name upper address {BRIDGE.hex(':')} up type macvlan")
        listener = self.listen_on("upper", "port1")
        self.far.send("far1", to_station(BRIDGE, 1, 5) + to_station(ELSEWHERE, 2, 6))
        self.assertEqual(udp_ports(listener.report()), {1: 5, 2: 6})

    def test_a_vlan_and_its_parent(self):
        self.ip(f"link add link port1 name upper address {BRIDGE.hex(':')} up type vlan id 7")
        listener = self.listen("-i", "upper", "-i", "port1")
        self.far.send("far1", [frame[:12] + b"\x81\0\0\7" + frame[12:] for frame in to_station(BRIDGE, 1, 5)])
        self.assertEqual(listener.report()["frame_length"], {"64": 5})

    def test_equal_frames_on_separate_wires_all_count(self):
        listeners = [self.listen_on("port1", "port2"), self.listen_on("any")]
        for name in ("far1", "far2"):
            self.far.send(name, to_port(1, 5))
        for listener in listeners:
            self.assertEqual(udp_ports(listener.report()), {1: 10})


class Any(NetworkCase):
    def test_lengths_filters_and_the_saved_file_across_link_types(self):
        tun = self.open_tun()
        path = self.folder / "any.pcap"
        listener = self.listen("-i", "any", "-f", "inbound and udp dst port 1", "-w", path)
        tagged = [frame[:12] + b"\x81\0\0\7" + frame[12:] for frame in to_port(1, 2)]
        self.network.send("wire0", to_port(1, 3) + to_port(2, 4) + tagged)
        for frame in to_port(1, 5) + to_port(2, 6):
            os.write(tun, frame[14:])
        self.assertEqual(listener.report()["frame_length"], {"46": 5, "60": 3, "64": 2})
        saved = self.report("-r", path)
        self.assertEqual((udp_ports(saved), saved["frame_length"]), ({1: 10}, {"62": 8, "66": 2}))
        self.assertEqual(path.read_bytes()[20], 113)

    @needs("tcpdump")
    def test_matches_of_two_link_types_are_saved_as_tcpdump_saves_them(self):
        tun = self.open_tun()
        ours, theirs = self.folder / "ours.pcap", self.folder / "theirs.pcap"
        tcpdump = ("tcpdump", "-Z", "root")
        only = "inbound and udp dst port 2"
        reference = Listener(self.network, *tcpdump, "-i", "any", "-y", "LINUX_SLL", "-c", 2, "-w", theirs, only)
        self.addCleanup(reference.close)
        listener = self.listen("-i", "any", "-f", "inbound", "--match", "needle", "-w", ours)
        frames = [udp_frame(1, 2, b"a needle in a haystack"), udp_frame(1, 3, b"nothing but a haystack")]
        self.network.send("wire0", frames)
        for frame in frames:
            os.write(tun, frame[14:])
        listener.report()
        reference.process.wait(30)
        found, expected = (self.network.run(*tcpdump, "-texnr", path, check=True).stdout for path in (ours, theirs))
        self.assertEqual((found, found.count("UDP")), (expected, 2))

    def test_a_frame_that_libpcap_passes_over_spoils_nothing(self):
        listener = self.listen("-i", "any")
        for _ in range(3):
            self.network.packets.sendto(bytes(60), ("wire0", 0x0C))  # CAN's protocol number
            self.network.send("wire0", to_port(1, 2))
            time.sleep(0.02)
        self.assertEqual(udp_ports(listener.report()), {1: 12})

    def test_a_lost_loopback_packet_counts_once(self):
        self.network.set_up("lo")
        for name in ("any", "lo"):
            listener = self.listen("-i", name, "--threads", 2)
            send_while_stopped(self.network, listener, "lo", [udp_frame(1, 2, bytes(8000))] * 20000)
            report = listener.report()
            self.assertGreater(report["dropped"], 0)
            self.assertEqual(report["packets"] + report["dropped"], 20000)


class Filters(NetworkCase):
    @needs("unshare", "mount")
    def test_a_host_name_is_looked_up_once(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("one core gets one thread")
        hosts = self.file("hosts", "192.0.2.2 server.test\n")
        script = 'mount --bind "$0" /etc/hosts && exec "$@"'
        command = (PORTGLOW, "-i", "eth0", "-f", "dst host server.test", "--report", "json")
        listener = Listener(self.network, "unshare", "--mount", "sh", "-c", script, hosts, *command)
        self.addCleanup(listener.close)
        hosts.write_text("192.0.2.3 server.test\n")
        sent = overload(self.network, listener)
        listener.wait_to_say("threads were added")
        listener.expect("eth0 is gone", lambda: self.network.remove("eth0"))
        listener.expect("eth0 is up", lambda: self.network.add_veth("eth0", "wire0"))
        self.network.send("wire0", to_port(1, 9) + [udp_frame(1, 3, dst=(192, 0, 2, 3))])
        self.assertEqual(udp_ports(listener.report()), {1: 9, 2: sent})

    def test_a_filter_too_long_for_the_kernel_still_selects(self):
        never = " or ".join(f"ip[{number % 20}] + {number + 1} = 0" for number in range(1500))
        listeners = [self.listen("-i", name, "-f", f"inbound and ({never} or port 1)") for name in ("eth0", "any")]
        tagged = [frame[:12] + b"\x81\0\0\7" + frame[12:] for frame in to_port(1, 2)]
        self.network.send("wire0", to_port(2, 4) + to_port(1, 3) + tagged)
        for listener in listeners:
            self.assertEqual(udp_ports(listener.report()), {1: 5})


class PseudoDevices(NetworkCase):
    def test_every_listed_name_can_be_captured(self):
        if not self.network.privileged:
            self.skipTest("nflog needs root")
        names = [line.split()[0] for line in self.network.run(PORTGLOW, "-D").stdout.splitlines()[1:]]
        self.assertLessEqual({"eth0", "lo", "any"}, set(names))
        for name in names:
            with self.subTest(name=name):
                self.assertTrue(self.listen("-i", name, "--duration", 0.1).report(stop=None)["complete"])

    @needs("nft")
    def test_nflog_counts_what_is_logged_with_its_time(self):
        self.network.set_up("lo")
        rule = "udp dport 9 log group 0 queue-threshold 1"
        rules = f"table ip t {{ chain c {{ type filter hook output priority 0; {rule}; }}; }}"
        if self.network.run("nft", rules).returncode:
            self.skipTest("this kernel cannot log with nftables")
        path = self.folder / "logged.pcap"
        listener = self.listen("-i", "nflog", "-c", 5, "-w", path)
        before = time.time()
        with self.network.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            for _ in range(5):
                sender.sendto(b"x", ("127.0.0.1", 9))
        self.assertEqual(udp_ports(listener.report(stop=None)), {9: 5})
        seconds, nanoseconds = struct.unpack_from("<II", path.read_bytes(), 24)
        self.assertGreaterEqual(seconds + nanoseconds / 1e9, before - 0.001)


class Stalls(NetworkCase):
    def setUp(self):
        super().setUp()
        self.pipe = self.folder / "pipe"
        os.mkfifo(self.pipe)

    def test_a_slow_start_loses_nothing(self):
        command = [PORTGLOW, "-i", "eth0", "-w", self.pipe, "--report", "json", "--duration", "0.3"]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "preexec_fn": self.network.enter}
        with subprocess.Popen(command, **options) as process:
            self.addCleanup(process.kill)
            wait_for(lambda: rings(process), "its socket")
            self.network.send("wire0", [udp_frame(1, 2, bytes(8000))] * 10000)
            self.pipe.read_bytes()
            self.assertEqual(json.load(process.stdout)["dropped"], 0)

    def test_a_stall_longer_than_the_ring_lasts_loses_nothing(self):
        reader = os.fdopen(os.open(self.pipe, os.O_RDONLY | os.O_NONBLOCK), "rb")
        self.addCleanup(reader.close)
        listener = self.listen("-i", "eth0", "-w", self.pipe)
        self.network.send("wire0", [udp_frame(1, 2, bytes(8000))] * 20)  # more than the pipe holds
        for frame in to_port(1, 300):  # each takes one of the ring's 256 blocks
            self.network.send("wire0", [frame])
            time.sleep(0.012)
        os.set_blocking(reader.fileno(), True)
        emptying = threading.Thread(target=reader.read)
        emptying.start()
        report = listener.report()
        emptying.join()
        self.assertEqual((udp_ports(report), report["dropped"]), ({1: 300, 2: 20}, 0))

    def test_a_backlog_outlasts_the_end_and_later_drops_are_no_loss(self):
        reader = os.fdopen(os.open(self.pipe, os.O_RDONLY | os.O_NONBLOCK), "rb")
        self.addCleanup(reader.close)
        listener = self.listen("-i", "eth0", "-w", self.pipe)
        self.network.send("wire0", [udp_frame(1, 2, bytes(8000))] * 1000)
        listener.process.send_signal(signal.SIGINT)
        os.set_blocking(reader.fileno(), True)
        for _ in range(25):
            reader.read(100_000)
            time.sleep(0.1)
        self.network.send("wire0", [udp_frame(1, 3, bytes(8000))] * 20000)  # more than the ring and its overflow hold
        reader.read()
        report = listener.report(stop=None)
        self.assertEqual((udp_ports(report), report["dropped"]), ({2: 1000}, 0))

    def test_metrics_show_drops_while_counting_is_held_up(self):
        reader = os.fdopen(os.open(self.pipe, os.O_RDONLY | os.O_NONBLOCK), "rb")
        self.addCleanup(reader.close)
        self.network.set_up("lo")
        listener = self.listen("-i", "eth0", "-w", self.pipe, "--metrics", 9100)
        self.network.send("wire0", [udp_frame(1, 2, bytes(8000))] * 20000)
        with self.network.socket(socket.AF_INET, socket.SOCK_STREAM) as client:
            client.connect(("127.0.0.1", 9100))
            client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            page = client.makefile().read()
        listener.process.send_signal(signal.SIGINT)
        os.set_blocking(reader.fileno(), True)
        reader.read()
        lost = 20000 - listener.report(stop=None)["packets"]
        self.assertGreater(lost, 0)
        self.assertIn(f"\nportglow_dropped_packets_total {lost}\n", page)
