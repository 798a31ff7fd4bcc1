"""--state: what survives, and what is refused."""

import resource
import signal
import struct

from harness import ROOT, Case, pcap, run, udp_frame, wait_for
from probe import Probe
from state_format import sealed
from test_alerts import flood


class State(Case):
    def setUp(self):
        super().setUp()
        self.state = self.folder / "wall.state"
        self.capture = self.file("three.pcap", pcap((n, udp_frame(40000, 53, bytes(18))) for n in range(3)))

    def count(self, *arguments):
        return self.report(self.capture, "--state", self.state, *arguments)

    def refused(self, content, words, *arguments):
        self.state.write_bytes(content)
        result = run(self.capture, "--state", self.state, "--report", "json", *arguments)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, f"^portglow: .*wall.state.*{words}.*\n$")
        self.assertEqual(self.state.read_bytes(), content)

    def test_totals_add_up_across_runs(self):
        for runs in 1, 2, 3:
            report = self.count()
            self.assertEqual((report["bytes"], report["ports"]["udp"]["dst"]), (180 * runs, {"53": 3 * runs}))

    def test_a_new_alert_is_saved_before_the_usual_minute_is_up(self):
        probe = Probe(self, self.file("flood.pcap", pcap(flood())), "--state", self.state)
        copy = self.folder / "copy"

        def saved_alerts():
            copy.write_bytes(self.state.read_bytes())
            return self.report(self.capture, "--state", copy, "--alerts")["alerts"]

        self.assertEqual([alert["id"] for alert in wait_for(saved_alerts, "the save", 50)], [1])
        self.assertEqual(probe.stop(), 0)

    def test_version_1_is_read_for_ever(self):
        """The fixture was saved by a probe that had read test_alerts.flood()."""
        self.state.write_bytes((ROOT / "tests" / "fixtures" / "version-1.state").read_bytes())
        probe = Probe(self, self.capture, "--state", self.state)
        self.assertEqual(probe.counted(6028)['port_packets_total{transport="udp",side="src",port="123"}'], 6025)
        self.assertEqual(probe.stop(), 0)
        report = self.count("--alerts")
        self.assertEqual(report["ports"]["udp"]["src"], {"123": 6025, "40000": 6})
        self.assertEqual(report["frame_length"], {"60": 6, "90": 6025})
        (alert,) = report["alerts"]
        self.assertEqual(alert["text"], "UDP source port 123: 2.00 kpps, 400 times normal, mean 90 bytes")
        self.assertEqual((alert["start"], alert["end"]), ("2023-11-14T22:13:25Z", "2023-11-14T22:13:28Z"))
        self.assertEqual(alert["hosts"]["src"][0], {"address": "203.0.113.7", "packets": 3000})

    def test_private_hides_the_hosts_of_earlier_runs_and_keeps_them(self):
        self.state.write_bytes((ROOT / "tests" / "fixtures" / "version-1.state").read_bytes())
        for form in "text", "json", "csv":
            result = run(self.capture, "--state", self.state, "--alerts", "--private", "--report", form)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertNotRegex(result.stdout, r"203\.0\.113|192\.0\.2")
        self.assertEqual(self.count("--alerts")["alerts"][0]["hosts"]["src"][0]["address"], "203.0.113.7")

    def test_a_link_made_before_the_first_run_stays_a_link(self):
        (self.folder / "disk").mkdir()
        self.state.symlink_to("disk/kept")
        self.count()
        self.assertTrue(self.state.is_symlink())
        self.assertEqual(self.report(self.capture, "--state", self.folder / "disk/kept")["packets"], 6)

    def test_damage_is_refused_and_left_alone(self):
        self.count()
        good = self.state.read_bytes()
        flipped = [good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :] for at in (0, 8, 13, 20, 60, len(good) - 1)]
        cut = [good[:size] for size in (0, 5, 12, len(good) // 2, len(good) - 1)]
        huge = good[:12] + struct.pack("<IcQQ", 1, b"x", 1 << 60, 0)
        well_sealed = [sealed(good[:12]), sealed(good[:-30]), sealed(huge), sealed(good[:-4] + good[12:-4])]
        for content in [*flipped, *cut, *well_sealed, good + b"\n", bytes(len(good))]:
            self.refused(content, "damaged")

    def test_a_newer_file_is_never_set_aside(self):
        self.count()
        good = self.state.read_bytes()
        self.refused(sealed(good[:8] + struct.pack("<I", 3) + good[12:-4]), "newer", "--set-aside-damaged")

    def test_damaged_files_are_set_aside_when_asked(self):
        for number in 1, 2:
            self.state.write_text(f"PGSTATE\ndamage {number}")
            self.assertEqual(self.count("--set-aside-damaged")["packets"], 3)
        for number in 1, 2:
            self.assertEqual((self.folder / f"wall.state.damaged-{number}").read_text(), f"PGSTATE\ndamage {number}")

    def test_what_never_was_state_is_not_set_aside(self):
        for content in self.capture.read_bytes(), b"x", b"my notes\n", bytes(32768) + b"CD001", bytes(32768):
            self.refused(content, "not a state file", "--set-aside-damaged")
            self.assertEqual(list(self.folder.glob("wall.state.*")), [])

    def test_a_report_gives_this_run_beside_the_totals(self):
        self.assertNotIn("this_run", self.report(self.capture))
        self.assertEqual(self.count()["this_run"], {"packets": 3, "bytes": 180})
        report = self.count("-c", 2)
        self.assertEqual((report["packets"], report["this_run"]), (5, {"packets": 2, "bytes": 120}))
        rows = run(self.capture, "--state", self.state, "--report", "csv").stdout
        self.assertIn("\ntotal,,,all,8,480,,\nthis_run,,,all,3,180,,\n", rows)
        text = run(self.capture, "--state", self.state, "--report", "text", "--top-hosts", 1, "--match", "x").stdout
        self.assertIn("\nThis run  3 packets, 180 bytes", text)
        self.assertRegex(text, r"udp +53 +\S* +11 +100\.0%")
        self.assertRegex(text, r"Top senders in this run.*\n +192\.0\.2\.1 +3 +100\.0%")
        self.assertIn("\nMatches in this run\n", text)

    def test_two_processes_cannot_share_a_file_even_through_a_link(self):
        probe = Probe(self, self.capture, "--state", self.state)
        probe.counted(3)
        link = self.folder / "link"
        link.symlink_to(self.state)
        result = run(self.capture, "--state", link, "--report", "json")
        self.assertEqual(result.returncode, 1)
        self.assertIn("link is in use by another portglow", result.stderr)
        self.assertEqual(probe.stop(), 0)
        self.assertEqual(self.report(self.capture, "--state", link)["packets"], 6)
        self.assertTrue(link.is_symlink())

    def test_a_full_disk_keeps_the_old_file(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.count()
        result = run(self.capture, "--state", self.state, "--report", "json", preexec_fn=limit_files)
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot save", result.stderr)
        self.assertEqual(self.count()["packets"], 6)

    def test_places_that_cannot_hold_it(self):
        for path in self.folder, self.folder / "no" / "state":
            result = run(self.capture, "--state", path, "--set-aside-damaged", "--report", "json")
            self.assertEqual(result.returncode, 1)
            self.assertIn(str(path), result.stderr)
