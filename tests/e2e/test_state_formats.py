"""State files of every format open whole, and format 1 is upgraded without loss."""

import os
import resource
import signal
import struct

import state_format
from harness import EPOCH, ROOT, Case, pcap, run, tcp_frame, udp_frame
from probe import Probe

FIXTURES = ROOT / "tests" / "fixtures"
HOUR, DAY = 3600, 86400
IN_UTC = {**os.environ, "TZ": "UTC"}


def queries(start, port=5432, client=41000, seconds=60):
    """150 requests a second, and their answers."""
    times = [start + n / 150 for n in range(150 * seconds)]
    return [(time, tcp_frame(*ends, bytes(46))) for time in times for ends in ((client, port), (port, client))]


def lookups(start, end):
    ends = (40000, 53), (53, 40000)
    return [(time, udp_frame(*pair, bytes(18))) for time in range(start, end, 10) for pair in ends]


def in_order(packets):
    return sorted(packets, key=lambda packet: packet[0])


def a_day():
    """With a database job in its third hour, and at its end enough ports for history to merge some."""
    frames = [udp_frame(port + 1, port, bytes(port % 2 * 200)) for port in range(20000, 60000)]
    ports = [(DAY + HOUR + tick / 10, frame) for tick in range(20) for frame in frames]
    odd = [(5, udp_frame(40000, 4500, bytes(8))), (6, udp_frame(1, 2)[:20])]
    return in_order(lookups(0, DAY + 2 * HOUR - 600) + queries(2 * HOUR + 600) + ports + odd)


def tagged():
    """From a private address to a public one, on VLAN 7."""
    frame = tcp_frame(45880, 443, bytes(46), src=(10, 0, 0, 5), dst=(198, 51, 100, 7))
    return [(9 + n / 10, frame[:12] + struct.pack(">HH", 0x8100, 7) + frame[12:]) for n in range(4)]


class StateFormats(Case):
    """version-1-day.state is from two runs of the last format-1 release, in UTC with --history-mib 16: of
    lookups(-100, -50), and of a_day(). version-2.state is version-1.state after a probe had read
    test_alerts.flood(5353) and tagged()."""

    def use(self, fixture):
        self.old = (FIXTURES / fixture).read_bytes()
        self.state = self.file("wall.state", self.old)
        self.copy = self.folder / "wall.state.format-1"

    def play(self, packets, *arguments, **options):
        capture = self.file("next.pcap", pcap(in_order(packets)))
        return run(capture, "--state", self.state, "--report", "text", *arguments, env=IN_UTC, **options)

    def test_every_count_and_gap_of_format_1_survives(self):
        for fixture in "version-1.state", "version-1-with-lists.state", "version-1-day.state":
            with self.subTest(fixture):
                self.use(fixture)
                self.assertEqual(self.play([]).returncode, 0)
                self.assertEqual(state_format.version(self.state.read_bytes()), 2)
                old, new = state_format.model_of(self.old), state_format.model_of(self.state.read_bytes())
                for (block, key), counts in list(old.totals.items()):
                    old.totals[block.replace(".dst", ".service"), key] = counts
                for (start, ticks, block, key, width), counts in list(old.history.items()):
                    old.history[start, ticks, block.replace(".dst", ".service"), key, width] = counts
                self.assertTrue(old.totals == new.totals and old.history == new.history)
                self.assertEqual(new.gaps[: len(old.gaps)], old.gaps)
        self.assertTrue(old.gaps and any(width > 1 for *_, width in old.history))

    def test_each_run_keeps_its_origin(self):
        """The fixture is from lookups(0, 20) and then the same six hours on. Each lasts 101 ticks."""
        self.use("version-2-gap-origins.state")
        self.assertEqual(self.play(lookups(DAY, DAY + 20)).returncode, 0)
        saved = struct.unpack("<I4q", state_format.unpack(self.state.read_bytes())["gap origins"])
        run_length = 101 * 10**8
        second = (EPOCH + 6 * HOUR) * 10**9 - run_length
        self.assertEqual(saved, (2, run_length, EPOCH * 10**9, 2 * run_length, second))

    def test_the_baseline_of_format_1_survives(self):
        self.use("version-1-day.state")
        self.play([])
        old, new = state_format.baseline_of(self.old), state_format.baseline_of(self.state.read_bytes())
        self.assertTrue({key: value for key, value in new.items() if "service" not in key[0]} == old)
        self.assertLessEqual({"transports", "scan_widths", "udp_lengths"}, {table for table, _, _ in old})
        for row in 0, 1:  # as many requests as answers, and seven steps to a doubling
            self.assertEqual(new["ports.tcp.service", 5432, row], old["ports.tcp.dst", 5432, row] + 7)

    def test_reports_give_only_the_services_that_were_counted(self):
        self.use("version-1.state")
        looked = self.report("--state", self.state)
        self.assertEqual(looked["ports"]["udp"]["dst"], {"50000": 6025})
        self.assertEqual(looked["services"], {"udp": {}, "tcp": {}, "sctp": {}})
        self.assertEqual({counts["packets"] for counts in looked["direction"].values()}, {0})
        self.assertEqual(list(self.folder.iterdir()), [self.state])
        for runs in 1, 2:
            report = self.report(self.file("one.pcap", pcap([(0, udp_frame(60000, 50000))])), "--state", self.state)
            self.assertEqual(report["services"]["udp"], {"50000": {"packets": runs, "bytes": 42 * runs}})
            self.assertEqual(report["from_format_1"], {"packets": 6025, "bytes": 6025 * 90})
        self.assertIn("\nfrom_format_1,,,all,6025,542250,,\n", run("--state", self.state, "--report", "csv").stdout)
        self.assertIn("\nFormat 1  6,025 of the packets", self.play([]).stdout)

    def test_what_format_1_learned_holds_for_services(self):
        start = DAY + 2 * HOUR
        night = lookups(start, start + 900) + queries(start + 600, client=42000) + queries(start + 700, port=4444)

        def raised():
            log = self.folder / "log"
            log.unlink(missing_ok=True)
            self.assertEqual(self.play(night, "--alert-log", log, "--alerts").returncode, 0)
            return [port for port in (5432, 4444, 42000, 53) if f'"TCP {port}' in log.read_text()]

        self.use("version-1-day.state")
        self.assertEqual(raised(), [4444])
        alerts = self.report("--state", self.state, "--alerts")["alerts"]
        self.assertEqual(
            [(alert["side"], alert["port"]) for alert in alerts if alert["kind"] == "busy"],
            [("dst", 5432), ("service", 4444)],
        )
        self.state.unlink()
        self.assertEqual(raised(), [5432, 4444])

    def test_a_copy_of_format_1_is_left_once(self):
        self.use("version-1.state")
        self.state.chmod(0o640)
        self.assertRegex(self.play([]).stderr, r"now in format 2.*wall\.state\.format-1\n")
        self.assertEqual(self.play([]).stderr, "")
        self.assertEqual((self.copy.read_bytes(), self.copy.stat().st_mode & 0o777), (self.old, 0o640))
        self.assertEqual({path.name for path in self.folder.glob("wall.state.*")}, {self.copy.name, "wall.state.lock"})

    def test_the_copy_replaces_nothing(self):
        self.use("version-1.state")
        self.copy.write_bytes(bytes(len(self.old)))
        (self.folder / "wall.state.format-1.2").symlink_to("nowhere")
        self.assertEqual(self.play([], "-w", self.folder / "wall.state.format-1.3").returncode, 2)
        for _ in range(2):
            self.state.write_bytes(self.old)
            self.assertIn("wall.state.format-1.3\n", self.play([]).stderr)
        self.assertEqual(self.copy.read_bytes(), bytes(len(self.old)))
        self.assertEqual((self.folder / "wall.state.format-1.3").read_bytes(), self.old)
        self.assertFalse((self.folder / "nowhere").exists())

    def test_format_1_stays_where_it_cannot_be_copied(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.use("version-1.state")
        result = self.play([], preexec_fn=limit_files)
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot first be copied", result.stderr)
        self.assertEqual(self.state.read_bytes(), self.old)
        self.assertEqual([path.name for path in self.folder.glob("wall.state.*")], ["wall.state.lock"])

    def test_version_2_is_read_for_ever(self):
        self.use("version-2.state")
        probe = Probe(self, self.file("none.pcap", pcap([])), "--state", self.state)
        samples = probe.counted(12054)
        self.assertEqual(samples['port_packets_total{transport="udp",side="service",port="5353"}'], 6025)
        self.assertEqual(probe.stop(), 0)
        report = self.report("--state", self.state, "--alerts")
        web, mdns = {"packets": 4, "bytes": 416}, {"packets": 6025, "bytes": 6025 * 90}
        self.assertEqual(report["services"], {"udp": {"5353": mdns}, "tcp": {"443": web}, "sctp": {}})
        self.assertEqual(report["ports"]["udp"]["src"], {"123": 6025, "5353": 6025})
        self.assertEqual((report["direction"]["out"], report["vlans"]), (web, {"7": web}))
        self.assertEqual([(one["side"], one["port"]) for one in report["alerts"]], [("src", 123), ("service", 5353)])
        self.assertEqual(report["alerts"][1]["hosts"]["src"][0], {"address": "203.0.113.7", "packets": 3000})
        old, new = state_format.model_of(self.old), state_format.model_of(self.state.read_bytes())
        self.assertTrue(old.totals == new.totals and old.history == new.history)
        before, after = state_format.unpack(self.old), state_format.unpack(self.state.read_bytes())
        for name in before:
            if name.startswith(("baseline", "alerts")):
                self.assertEqual(after[name], before[name], name)
        self.assertFalse(self.copy.exists())

    def test_no_block_has_changed_its_name_or_size(self):
        def sizes(content):
            sections = state_format.unpack(content)
            return {(name, state_format.Numbers(sections[name]).one()) for name in sections if "totals/" in name}

        self.use("version-2.state")
        self.state.unlink()
        self.play([])
        self.assertLessEqual(sizes(self.old), sizes(self.state.read_bytes()))

    def test_what_a_later_release_added_is_kept(self):
        self.use("version-2.state")
        sections = state_format.unpack(self.old)
        later = {"weather": bytes(range(256)), "empty": b"", "totals/x": b"\1\1\2\3\0", "baseline/x": b"?"}
        alerts = bytearray(sections["alerts"])
        alerts[20] = 200  # the first one's kind
        self.state.write_bytes(state_format.pack({**later, **sections, "alerts": bytes(alerts)}))
        self.assertEqual(self.play(lookups(0, 20)).returncode, 0)
        self.assertEqual([alert["id"] for alert in self.report("--state", self.state, "--alerts")["alerts"]], [2])
        saved = state_format.unpack(self.state.read_bytes())
        self.assertEqual({name: saved[name] for name in later}, later)
        self.assertEqual(saved["alerts"], alerts)

    def test_a_run_that_keeps_no_hosts_takes_them_out_at_its_start(self):
        for options, kept in ((), True), (("--private",), False), (("--keep-hosts", 0), False):
            self.use("version-2-conversations.state")
            probe = Probe(self, self.file("none.pcap", pcap([])), "--state", self.state, *options)
            probe.stop(signal.SIGKILL)
            self.assertEqual("conversations" in state_format.unpack(self.state.read_bytes()), kept, options)

    def test_alerts_keep_whose_they_were(self):
        """The file is of 1,000 SYNs in half a second, and then 2,000 ARP requests in one."""
        self.use("version-2-alert-details.state")
        hidden = self.play(lookups(0, 20), "--private", "--alerts", "--report", "json").stdout
        self.assertEqual([text in hidden for text in ("SYN flood", "203.0.113.7", "02:00:0a")], [True, False, False])
        fields = "kind", "vector", "victim", "culprit", "mac", "senders", "peak_bits_per_second"
        self.assertEqual(
            [[alert[name] for name in fields] for alert in self.report("--state", self.state, "--alerts")["alerts"]],
            [
                ["flood", "syn", "10.0.0.20", "203.0.113.7", None, 1, 2000 * 54 * 8],
                ["storm", None, None, "02:00:0a:00:00:0b", "02:00:0a:00:00:0b", None, 2000 * 60 * 8],
            ],
        )

    def test_a_private_run_keeps_the_hosts_of_saved_alerts_and_shows_none(self):
        self.use("version-2.state")
        for kind in "text", "json", "csv":
            result = self.play(tagged(), "--private", "--alerts", "--report", kind)
            self.assertEqual(result.returncode, 0)
            self.assertNotIn("203.0.113.7", result.stdout + result.stderr)
        alerts = self.report("--state", self.state, "--alerts")["alerts"]
        self.assertEqual(alerts[1]["hosts"]["src"][0], {"address": "203.0.113.7", "packets": 3000})
        self.assertIn("keep their hosts in the state file", " ".join(run("--help").stdout.split()))

    def names_kept(self, hours, *options, seconds=1):
        """Adds a capture for each of those hours after EPOCH. Gives the numbers of those whose names are left."""
        self.state = self.file("wall.state", b"")
        self.state.unlink()
        for number, hour in enumerate(hours):
            request = tcp_frame(40000 + number, 80, b"GET / HTTP/1.1\r\nHost: run%d.example\r\n\r\n" % number)
            packets = [(hour * HOUR + second, request) for second in (0, seconds)]
            self.assertEqual(self.play(packets, *options).returncode, 0)
        saved = state_format.unpack(self.state.read_bytes())["conversations"]
        return [number for number in range(len(hours)) if b"run%d.example" % number in saved]

    def test_hosts_age_between_runs_by_their_stamps(self):
        self.assertEqual(self.names_kept([0, 24, 47]), [0, 1, 2])
        self.assertEqual(self.names_kept([0, 24, 71]), [1, 2])
        self.assertEqual(self.names_kept([0, 24, 73]), [2])
        self.assertEqual(self.names_kept([0, 2, 4], "--keep-hosts", 3), [1, 2])
        self.assertEqual(self.names_kept([0, 23, 46, 69, 92], seconds=HOUR), [2, 3, 4])

    def test_hosts_age_within_a_run_from_where_their_stamps_left_them(self):
        self.assertEqual(self.names_kept([0, 30, 38], seconds=7 * HOUR), [0, 1, 2])
        self.assertEqual(self.names_kept([0, 30, 49], seconds=7 * HOUR), [1, 2])

    def test_stamps_that_go_back_or_are_unknown_lose_no_hosts(self):
        zero, future = -EPOCH / HOUR, 70 * 365 * 24
        for hours in [100, 0, 101], [zero, 0, 1], [0, zero, 1], [0, future, 1]:
            self.assertEqual(self.names_kept(hours), [0, 1, 2], hours)
        self.assertEqual(self.names_kept([0, future, 49]), [2])
