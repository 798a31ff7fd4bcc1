"""Alerts from real packets: the demo's events, the log, the user's program and saved packets."""

import json
import random
import sys

from harness import Case, pcap, run, tcp_frame, udp_frame, wait_for
from probe import Probe

# 2,000 frames of 90 bytes a second, for 3 s.
OPENING = "NTP reflection flood: 2.00 kpps, 1.44 Mbit/s, from 2 senders"
SENTENCE = "NTP reflection flood: peak 2.00 kpps, 1.44 Mbit/s, from 2 senders; lasted 3.0 s"


def flood(port=123, start=5, victim=(192, 0, 2, 2)):
    quiet = [(start - 5 + n / 5, udp_frame(port, 50000, bytes(48))) for n in range(25)]
    senders = [(203, 0, 113, 7)] * 3 + [(203, 0, 113, 8)]
    frames = [udp_frame(port, 50000, bytes(48), src=sender, dst=victim) for sender in senders]
    return quiet + [(start + n / 2000, frames[n % 4]) for n in range(6000)]


class Alerts(Case):
    def log(self, *arguments):
        path = self.folder / "alerts.jsonl"
        path.unlink(missing_ok=True)
        self.counts = self.report(*arguments, "--alerts", "--alert-log", path)
        return [json.loads(line) for line in path.read_text().splitlines()]

    def test_time_past_the_end_of_a_file_is_no_silence(self):
        steady = [(n / 50, udp_frame(40000, 514)) for n in range(50 * 1500)]
        capture, later = self.file("steady.pcap", pcap(steady)), [(1600, udp_frame(40000, 53))]
        self.assertEqual(self.log(self.file("silent.pcap", pcap(steady + later)))[0]["kind"], "silent")
        self.assertEqual(self.log(capture, "--duration", 1600), [])
        self.assertAlmostEqual(self.counts["duration"], 1499.98, 3)
        picture = ("--screenshot", self.folder / "late.png", "--size", "320x200")
        self.assertEqual(self.log(capture, "--duration", 1600, *picture), [])

    def test_the_demo_under_several_seeds(self):
        # Under the first two, a thin and bursty port pauses for over 5 s.
        for seed in 77, 5001, *random.Random(9).sample(range(10**9), 3):
            with self.subTest(seed=seed):
                call, scan, flooding = [line for line in self.log("--demo", "--seed", seed) if line["event"] == "end"]
                for alert, kind, start, end in [
                    (call, "busy", 15, 35),
                    (scan, "sweep", 40, 55),
                    (flooding, "flood", 80, 100),
                ]:
                    self.assertEqual(alert["kind"], kind)
                    self.assertTrue(start < alert["raised_seconds"] <= start + 3, alert)
                    self.assertAlmostEqual(alert["end_seconds"], end, delta=2)
                self.assertEqual(scan["hosts"]["src"][0]["address"], "192.0.2.66")
                self.assertEqual((scan["culprit"], flooding["vector"]), ("192.0.2.66", "reflection"))
                self.assertEqual((flooding["side"], flooding["port"]), ("service", 123))
                self.assertEqual(flooding["hosts"]["src"][0]["address"], "203.0.113.123")

    def test_each_pass_of_the_demo_has_its_own_alerts(self):
        ends = [line for line in self.log("--demo", "--loop", "--duration", 360) if line["event"] == "end"]
        for kind, seconds in ("sweep", 15), ("flood", 20):
            lengths = [line["end_seconds"] - line["start_seconds"] for line in ends if line["kind"] == kind]
            self.assertEqual([abs(length - seconds) <= 2 for length in lengths], [True] * 3, lengths)

    def test_one_event_is_a_start_and_an_end(self):
        start, end = self.log(self.file("flood.pcap", pcap(flood())))
        self.assertEqual((start["event"], start["id"], start["end"]), ("start", 1, None))
        self.assertEqual((end["event"], end["id"], end["text"]), ("end", 1, SENTENCE))
        self.assertEqual((end["start"], end["end"]), ("2023-11-14T22:13:25Z", "2023-11-14T22:13:27Z"))
        self.assertAlmostEqual(end["end_seconds"], 8, delta=0.001)
        self.assertEqual((end["packets"], end["bytes"]), (6000, 540000))
        self.assertEqual(
            [(host["address"], host["packets"]) for host in end["hosts"]["src"]],
            [("203.0.113.7", 1500), ("203.0.113.8", 500)],
        )
        self.assertEqual([alert["text"] for alert in self.counts["alerts"]], [SENTENCE])

    def test_an_alert_at_the_end_of_a_pass_of_a_loop_has_its_hosts(self):
        """The flood's first second ends in the next pass, so that is where it is raised."""
        capture = self.file("flood.pcap", pcap(flood()[: 25 + 1200]))
        start = self.log(capture, "--loop", "--duration", 10)[0]
        self.assertEqual(
            [(host["address"], host["packets"]) for host in start["hosts"]["src"][:2]],
            [("203.0.113.7", 900), ("203.0.113.8", 300)],
        )

    def test_a_probe_ends_its_alerts_with_its_input(self):
        log = self.folder / "alerts.jsonl"
        probe = Probe(self, self.file("flood.pcap", pcap(flood())), "--alert-log", log)
        wait_for(lambda: '"event": "end"' in log.read_text(), "the alert's end")
        samples = probe.samples()
        self.assertEqual((samples['alerts_total{kind="flood"}'], samples['alerts_open{kind="flood"}']), (1, 0))
        self.assertEqual(probe.stop(), 0)
        self.assertEqual([json.loads(line)["event"] for line in log.read_text().splitlines()], ["start", "end"])

    def test_a_scan_that_is_over_in_a_moment(self):
        probes = [(port / 20000, tcp_frame(40000, port, flags=0x02)) for port in range(1, 1001)]
        scan = self.file("scan.pcap", pcap(probes))
        start, _ = self.log(scan)
        self.assertIn("\nalerts,tcp,,1,,,,", run(scan, "--alerts", "--report", "csv").stdout, "ports are no packets")
        self.assertRegex(start["text"], "^TCP port sweep: 1,000 ports tried, ")

    def test_private_and_mute(self):
        capture = self.file("flood.pcap", pcap(flood()))
        self.assertEqual(self.log(capture, "--private")[1]["hosts"], {"src": [], "dst": []})
        self.assertEqual(self.log(capture, "--mute", "udp/123"), [])

    def test_the_program_gets_text_not_a_shell(self):
        heard = self.folder / "heard"
        program = self.file(
            "on alert; $(false)",
            f"#!{sys.executable}\nimport json, os, sys\n"
            f"json.dump([sys.argv[1:], json.load(sys.stdin)], open('{heard}.new', 'w'))\n"
            f"print('not part of the report')\nos.rename('{heard}.new', '{heard}')\n",
        )
        program.chmod(0o755)
        start, _ = self.log(self.file("flood.pcap", pcap(flood())), "--on-alert", program)
        wait_for(heard.exists, "the program")
        self.assertEqual(json.loads(heard.read_text()), [["flood", OPENING], start])

    def test_a_program_that_hangs_holds_nothing_up(self):
        program = self.file(
            "hang", f"#!/bin/sh\nexec >/dev/null 2>&1\nwhile [ -d {self.folder} ]; do sleep 0.2; done\n"
        )
        program.chmod(0o755)
        self.assertEqual(len(self.log(self.file("flood.pcap", pcap(flood())), "--on-alert", program)), 2)
        self.assertEqual(self.counts["packets"], 6025)

    def test_mistakes_show_at_the_start(self):
        for option, value, status in [
            ("--on-alert", "echo hello", 2),
            ("--on-alert", self.folder, 2),
            ("--mute", "udp/70000", 2),
            ("--alert-log", self.folder / "no" / "log", 1),
            ("--alert-captures", self.file("plain", ""), 1),
        ]:
            result = run("--demo", "--alerts", "--report", "json", option, value)
            self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
            self.assertIn(str(value), result.stderr)

    def test_saved_packets_stay_under_their_cap(self):
        folder = self.folder / "captures"
        folder.mkdir()
        (folder / "mine.pcapng").write_bytes(bytes(2 << 20))
        floods = [flood(100 + n, 5 + 30 * n, (192, 0, 2, 10 + n)) for n in range(7)]
        capture = self.file("floods.pcap", pcap(packet for each in floods for packet in each))
        lines = self.log(capture, "--alert-captures", folder, "--alert-captures-mib", 1)
        names = [line["capture"] for line in lines if line["event"] == "start"]
        self.assertEqual(len(names), 7)
        kept = sorted(folder.glob("alert-*"))
        self.assertEqual([path.name for path in kept], names[-len(kept) :])
        self.assertGreaterEqual(len(kept), 3)
        self.assertLessEqual(sum(path.stat().st_size for path in kept), 1 << 20)
        self.assertTrue((folder / "mine.pcapng").exists())
        self.assertEqual(list(self.report(kept[-1])["ports"]["udp"]["src"]), ["106"])

    def test_a_second_run_keeps_the_first_one_s_packets(self):
        folder, capture = self.folder / "captures", self.file("flood.pcap", pcap(flood()))
        names = [self.log(capture, "--alert-captures", folder)[0]["capture"] for _ in range(3)]
        self.assertEqual(names, [f"alert-20231114T221325Z-1-flood{copy}.pcapng" for copy in ("", "_2", "_3")])
        self.assertEqual([self.report(folder / name)["packets"] for name in names], [2010] * 3)
