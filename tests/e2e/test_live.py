"""Live capture, in a network namespace of each test's own."""

import os
import pwd
import re
import shlex
import shutil
import signal
import time
from pathlib import Path

from harness import PORTGLOW, needs, processor_ticks, run, tcp_frame, udp_frame, wait_for
from network import Listener, NetworkCase, rings
from state_format import unpack
from window import Display, Window

COUNTS = ("packets", "bytes", "network", "transport", "ports", "frame_length", "udp_length", "signatures")


def to_port(port, count):
    return [udp_frame(40000, port, bytes(18))] * count


def udp_ports(report):
    return {int(port): count for port, count in report["ports"]["udp"]["dst"].items()}


def status_of(process):
    """The fields of each thread's status file."""
    texts = [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/status")]
    return [dict(re.findall(r"^(\w+):\s*(.*)", text, re.M)) for text in texts]


def send_while_stopped(network, listener, wire, frames):
    listener.process.send_signal(signal.SIGSTOP)
    os.waitpid(listener.process.pid, os.WUNTRACED)
    network.send(wire, frames)
    listener.process.send_signal(signal.SIGCONT)


def overload(network, listener):
    """Half fills the first ring, with frames to port 2, and returns how many."""
    send_while_stopped(network, listener, "wire0", [udp_frame(1, 2, bytes(8000))] * 4000)
    return 4000


def under_sudo(case):
    if not case.network.privileged:
        case.skipTest("changing user needs root")
    user = pwd.getpwnam("nobody")
    return {**os.environ, "SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid)}


class Counting(NetworkCase):
    @needs("tcpreplay")
    def test_a_replayed_capture_gives_the_counts_of_the_file(self):
        path = self.folder / "demo.pcap"
        run("--demo", "-c", 6000, "-w", path, "--report", "json", check=True)
        expected = self.report("-r", path)
        self.assertEqual(expected["packets"], 6000)
        for flags in ([], ["--threads", 1], ["--threads", 3], ["--keep-payloads"]):
            with self.subTest(flags=flags):
                listener = self.listen("-i", "eth0", *flags)
                self.network.run("tcpreplay", "--pps", 30000, "-i", "wire0", path, check=True)
                report = listener.report()
                self.assertEqual({key: report[key] for key in COUNTS}, {key: expected[key] for key in COUNTS})
                self.assertEqual((report["dropped"], report["complete"]), (0, True))

    def test_conversations_are_named_and_saved(self):
        state = self.folder / "state"
        listener = self.listen("-i", "eth0", "--top-conversations", 1, "--state", state)
        request = tcp_frame(40000, 80, b"GET / HTTP/1.1\r\nHost: wiki.example.org\r\n\r\n")
        self.network.send("wire0", [request] + [tcp_frame(40000, 80, bytes(1000))] * 9 + to_port(53, 7))
        (top,) = listener.report()["conversations"]
        self.assertEqual((top["server_port"], top["packets"], top["name"]), (80, 10, "wiki.example.org"))
        self.assertIn(b"wiki.example.org", unpack(state.read_bytes())["conversations"])

    def test_a_filter_selects(self):
        listener = self.listen("-i", "eth0", "-f", "udp port 53")
        self.network.send("wire0", to_port(53, 7) + to_port(54, 5) + [tcp_frame(1, 53)])
        report = listener.report(signal.SIGTERM)
        self.assertEqual((report["packets"], udp_ports(report)), (7, {53: 7}))

    def test_count_and_duration_end_the_capture(self):
        listener = self.listen("-i", "eth0", "-c", 10, "--threads", 2)
        self.network.send("wire0", to_port(53, 50))
        self.assertEqual(listener.report(stop=None)["packets"], 10)
        self.assertEqual(self.listen("-i", "eth0", "--duration", 0.2).report(stop=None)["packets"], 0)

    def test_interfaces_of_different_link_types_add_up(self):
        tun = self.open_tun()
        self.network.set_up("lo")
        for threads in (1, 2):
            with self.subTest(threads=threads):
                listener = self.listen("-i", "eth0", "-i", "tun0", "-i", "lo", "--threads", threads)
                self.assertEqual(listener.said().count("listening on eth0, tun0, lo\n"), 1)
                self.network.send("wire0", to_port(1, 3))
                self.network.send("lo", to_port(2, 4))
                for frame in to_port(3, 5):
                    os.write(tun, frame[14:])
                report = listener.report()
                self.assertEqual((udp_ports(report), report["frame_length"]), ({1: 3, 2: 4, 3: 5}, {"46": 5, "60": 7}))

    def test_any_sees_a_frame_leave_one_end_and_reach_the_other(self):
        listener = self.listen("-i", "any", "--threads", 2)
        self.network.send("wire0", to_port(53, 9))
        self.assertEqual(udp_ports(listener.report()), {53: 18})
        self.assertNotIn("promiscuous", listener.said())

    def test_an_unknown_link_type_is_named_and_still_counted(self):
        arphrd_ieee802154 = 804
        try:
            tun = self.network.add_tun("radio0", arphrd_ieee802154)
        except OSError as error:
            self.skipTest(f"cannot make a tun interface: {error}")
        self.addCleanup(os.close, tun)
        listener = self.listen("-i", "radio0")
        os.write(tun, udp_frame(1, 2)[14:])
        report = listener.report()
        self.assertEqual((report["packets"], report["network"]["other"]), (1, 1))
        self.assertEqual(listener.said().count("802.15.4"), 1, listener.said())

    def test_fanout_counts_nothing_twice_when_it_opens_on_a_busy_link(self):
        frames = [udp_frame(40000, port, bytes(18)) for port in range(1, 65536)]
        with self.network.trickling("wire0", frames):
            counts = udp_ports(self.listen("-i", "eth0", "--threads", 12, "--duration", 0.5).report(stop=None))
        self.assertEqual(set(counts.values()), {1})

    def test_what_does_not_fit_the_ring_is_counted_as_dropped(self):
        self.network.set_up("lo")
        for name, wire, threads in (("eth0", "wire0", 1), ("eth0", "wire0", 2), ("lo", "lo", 1)):
            with self.subTest(name=name, threads=threads):
                listener = self.listen("-i", name, "--threads", threads)
                send_while_stopped(self.network, listener, wire, [udp_frame(1, 2, bytes(8000))] * 20000)
                report = listener.report()
                self.assertGreater(report["dropped"], 0)
                self.assertEqual(report["packets"] + report["dropped"], 20000)

    @needs("ip")
    def test_promiscuous_unless_told_otherwise(self):
        for flags, expected in ((["-p"], "promiscuity 0"), ([], "promiscuity 1")):
            self.listen("-i", "eth0", *flags)
            self.assertIn(expected, self.network.run("ip", "-d", "link", "show", "eth0").stdout)


class Payloads(NetworkCase):
    FRAME = udp_frame(40000, 53, bytes(900) + b"needle-in-the-haystack")

    def test_match_and_write_see_whole_packets(self):
        path = self.folder / "saved.pcap"
        matching, writing = self.listen("-i", "eth0", "--match", "needle-in"), self.listen("-i", "eth0", "-w", path)
        self.network.send("wire0", [self.FRAME] * 300 + to_port(53, 5))
        self.assertEqual(matching.report()["matches"][0]["packets"], 300)
        self.assertEqual(writing.report()["packets"], 305)
        self.assertEqual(path.read_bytes().count(self.FRAME), 300)

    def test_a_search_typed_in_the_window_sees_payloads_from_then_on(self):
        display = Display()
        self.addCleanup(display.close)
        window = Window(display, self.folder, "-i", "eth0", "--size", "640x360", preexec_fn=self.network.enter)
        self.addCleanup(window.close)
        window.type("/needle-in\n")
        window.expect("Searching for needle-in")

        def finds_one():
            self.network.send("wire0", [self.FRAME])
            window.step("b", "Bits|Packets")  # so that the last try's notice is not taken for this one's
            return window.step("M", "Hit at .*|No .* hit.*").group().startswith("Hit")

        wait_for(finds_one, "a hit")


class AddedThreads(NetworkCase):
    ADDED = "capture threads were added"

    def setUp(self):
        super().setUp()
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("one core gets one thread")

    def test_a_backlog_adds_threads_and_every_packet_counts_once(self):
        listener = self.listen("-i", "eth0", "-f", "udp")
        self.network.send("wire0", to_port(1, 100))
        self.assertEqual(rings(listener.process), 1)
        sent = overload(self.network, listener)
        numbered = 2
        while self.ADDED not in listener.said() and numbered < 65535:
            numbered += 1
            self.network.send("wire0", [udp_frame(1, numbered), tcp_frame(1, 1)])
        listener.wait_to_say(self.ADDED)
        self.assertGreater(rings(listener.process), 1)
        self.network.send("wire0", to_port(1, 100) + [tcp_frame(1, 1)] * 100)
        report = listener.report()
        self.assertEqual(udp_ports(report), {1: 200, 2: sent} | dict.fromkeys(range(3, numbered + 1), 1))
        self.assertEqual((report["transport"]["tcp"], report["dropped"], listener.said().count(self.ADDED)), (0, 0, 1))

    def test_without_root_and_on_an_interface_that_returns(self):
        def replace_interface():
            listener.expect("eth0 is gone", lambda: self.network.remove("eth0"))
            listener.expect("eth0 is up", lambda: self.network.add_veth("eth0", "wire0"))

        listener = self.listen("-i", "eth0", env=under_sudo(self))
        replace_interface()
        sent = overload(self.network, listener)
        listener.wait_to_say(self.ADDED)
        replace_interface()
        self.assertGreater(rings(listener.process), 1)
        self.network.send("wire0", to_port(1, 100))
        self.assertEqual(udp_ports(listener.report()), {1: 100, 2: sent})

    def test_threads_and_write_keep_their_number(self):
        for flags in (["--threads", 1], ["-w", self.folder / "saved.pcap"]):
            with self.subTest(flags=flags):
                listener = self.listen("-i", "eth0", *flags)
                sent = overload(self.network, listener)
                time.sleep(0.5)
                self.assertEqual(rings(listener.process), 1)
                self.assertEqual(listener.report()["packets"], sent)
                self.assertNotIn(self.ADDED, listener.said())


class Faults(NetworkCase):
    def test_down_vanish_and_return_keep_the_counts(self):
        for threads in (1, 3):
            with self.subTest(threads=threads):
                listener = self.listen("-i", "eth0", "--threads", threads)
                self.network.send("wire0", to_port(1, 10))
                self.network.set_up("eth0", False)
                listener.wait_to_say("eth0 is down")
                listener.expect("eth0 is up", lambda: self.network.set_up("eth0"))
                self.network.send("wire0", to_port(2, 20))
                self.network.remove("eth0")
                listener.wait_to_say("eth0 is gone")
                listener.expect("eth0 is up", lambda: self.network.add_veth("eth0", "wire0"))
                self.network.send("wire0", to_port(3, 30))
                report = listener.report()
                self.assertEqual((udp_ports(report), report["dropped"]), ({1: 10, 2: 20, 3: 30}, 0))
                self.assertEqual(listener.said().count("is gone"), 1)

    def test_an_interface_that_starts_down_is_waited_for(self):
        self.network.set_up("eth0", False)
        listener = self.listen("-i", "eth0", "-f", "port 53")
        listener.wait_to_say("eth0 is down")
        listener.expect("eth0 is up", lambda: self.network.set_up("eth0"))
        self.network.send("wire0", to_port(53, 4) + to_port(54, 4))
        self.assertEqual(udp_ports(listener.report()), {53: 4})

    def test_the_others_go_on_while_one_is_away(self):
        self.network.add_veth("eth1", "wire1")
        listener = self.listen("-i", "eth0", "-i", "eth1")
        self.network.remove("eth0")
        listener.wait_to_say("eth0 is gone")
        self.network.send("wire1", to_port(53, 6))
        self.assertEqual(udp_ports(listener.report()), {53: 6})

    def test_waiting_takes_no_cpu(self):
        def rests():
            before = processor_ticks(listener.process.pid)
            time.sleep(0.5)
            return processor_ticks(listener.process.pid) - before <= 1

        listener = self.listen("-i", "eth0", "--threads", 2)
        self.network.set_up("eth0", False)
        listener.wait_to_say("eth0 is down")
        wait_for(rests, "rest while the interface is down", 15)
        self.network.remove("eth0")
        listener.wait_to_say("eth0 is gone")
        wait_for(rests, "rest while the interface is gone", 15)


class Refusals(NetworkCase):
    def refusal(self, *arguments, status, program=(PORTGLOW,)):
        result = self.network.run(*program, *arguments, "--report", "json")
        self.assertEqual((result.returncode, result.stdout, result.stderr.count("\n")), (status, "", 1), result.stderr)
        return result.stderr

    def test_unknown_interface(self):
        for name in ("eth9", "a-name-far-too-long-for-the-kernel"):
            self.assertRegex(self.refusal("-i", "eth0", "-i", name, status=1), f"{name}.*-D")

    def test_an_interface_named_twice(self):
        self.assertIn("twice", self.refusal("-i", "eth0", "-i", "eth0", status=2))

    def test_bad_filter_whether_up_or_down(self):
        for name in ("eth0", "lo"):
            self.assertIn("filter", self.refusal("-i", name, "-f", "prot 53", status=2))

    @needs("setpriv")
    def test_without_the_capability_it_prints_the_setcap_command(self):
        copy = shutil.copy(PORTGLOW, self.folder / "port glow's")
        message = self.refusal("-i", "eth0", status=1, program=("setpriv", "--bounding-set=-net_raw", copy))
        command = shlex.split(message[message.index("sudo setcap") :])
        self.assertEqual(command, ["sudo", "setcap", "cap_net_raw=ep", str(Path(copy).resolve())])


class Privileges(NetworkCase):
    def setUp(self):
        super().setUp()
        if not self.network.privileged:
            self.skipTest("changing user needs root")
        self.user = pwd.getpwnam("nobody")

    def test_under_sudo_every_thread_gives_up_root_and_can_still_reopen(self):
        def unprivileged():
            return all(thread["Uid"].split() == [str(self.user.pw_uid)] * 4 for thread in status_of(listener.process))

        listener = self.listen("-i", "eth0", "--threads", 2, env=under_sudo(self))
        wait_for(unprivileged, "root to be given up")
        self.network.remove("eth0")
        listener.wait_to_say("eth0 is gone")
        listener.expect("eth0 is up", lambda: self.network.add_veth("eth0", "wire0"))
        for thread in status_of(listener.process):
            self.assertEqual(thread["Gid"].split(), [str(self.user.pw_gid)] * 4)
            self.assertNotIn("0", thread["Groups"].split())
            self.assertEqual((int(thread["CapPrm"], 16), int(thread["CapEff"], 16)), (1 << 13, 1 << 13))
        self.network.send("wire0", to_port(53, 3))
        self.assertEqual(udp_ports(listener.report()), {53: 3})

    @needs("setpriv")
    def test_cap_net_raw_alone_is_enough(self):
        only_raw = ("setpriv", "--bounding-set=-all,+net_raw")
        listener = Listener(self.network, *only_raw, PORTGLOW, "-i", "eth0", "--report", "json")
        self.addCleanup(listener.close)
        self.network.send("wire0", to_port(53, 3))
        self.assertEqual(udp_ports(listener.report()), {53: 3})


class Listing(NetworkCase):
    def test_states_and_traffic(self):
        self.network.add_veth("eth1", "wire1", up=False)
        self.network.add_veth("eth2", "wire2")
        with self.network.trickling("wire0", to_port(53, 300000)):
            wait_for(lambda: re.search(r"^eth0 +up +[\d.]+ k?pps in", self.listing(), re.M), "eth0 to show traffic")
        listing = self.listing()
        for line in ("eth1 +down +idle", "wire1 +no carrier +idle", "eth2 +up +idle", "any +up"):
            self.assertRegex(listing, f"(?m)^{line}")

    def listing(self):
        return self.network.run(PORTGLOW, "-D", check=True).stdout
