"""A file's alerts in a real window: listed before they are played, inspected at their own time, and muted."""

import csv
import gzip
import io
import json
import subprocess

from harness import Case, needs, pcap, run, tcp_frame, udp_frame, wait_for
from window import WindowCase

SCANNER, VICTIM, ATTACKER, LATER = (10, 0, 0, 66), (10, 0, 0, 20), (198, 51, 100, 9), (198, 51, 100, 77)
STORMER = "02:00:0a:00:00:0b"


def arp(destination="ff" * 6, source=STORMER):
    return bytes.fromhex(destination + source.replace(":", "") + "0806 0001 0800 0604 0001") + bytes(38)


def incidents():
    """A scan at 10 s, a SYN flood at 40 s and an ARP storm at 70 s. From 100 s another host uses the flood's port."""
    packets = [(at / 4, udp_frame(40000, 53, bytes(30))) for at in range(720)]
    packets += [(10 + at / 50, tcp_frame(50000, 22, flags=2, src=SCANNER, dst=(10, 0, 1, at + 1))) for at in range(250)]
    packets += [(40 + at / 2000, tcp_frame(2000 + at, 80, flags=2, src=ATTACKER, dst=VICTIM)) for at in range(8000)]
    packets += [(70 + at / 4000, arp()) for at in range(16000)]
    packets += [(100 + at / 10, tcp_frame(41000, 80, bytes(50), src=LATER, dst=VICTIM)) for at in range(800)]
    packets += [(at + 0.5, arp("020000000001", "02:00:00:00:00:07")) for at in range(30)]
    packets += [(at + 0.6, bytes.fromhex("01005e0000fb") + udp_frame(5353, 5353)[6:]) for at in range(20)]
    packets += [(at + 0.7, b"\xff" * 6 + udp_frame(68, 67)[6:]) for at in range(10)]
    return pcap(sorted(packets))


STORM = f"ARP broadcast, host {STORMER}: 16,000 packets"
FLOOD = r"TCP \w+ port 80, host 10.0.0.20: 8,000 packets"
SCAN = r"TCP \w+ port 22, host 10.0.0.66: 250 packets"


class Listed(WindowCase):
    def choose_latest(self, window, notice):
        def chosen():
            window.step("b", "Bits|Packets")  # so that the last try's notice is not taken for this one's
            return window.step("k", "Alert .*|No alerts so far").group() == notice

        wait_for(chosen, notice)

    def listed(self, *arguments, **options):
        """With the latest of the three alerts chosen."""
        window = self.open(*arguments, "--view", "alerts", **options)
        self.choose_latest(window, "Alert 1 of 3: storm")
        return window

    def assert_each_opens_its_own_packets(self, window):
        for title in (STORM, FLOOD, SCAN):
            window.step("Enter", title)
            window.step("Backspace", "Inspector closed")
            window.step("j", "Alert . of 3: .*")

    def test_alerts_ahead_are_listed_and_inspected_but_not_logged(self):
        log = self.folder / "alerts.jsonl"
        for capture in (self.file("a.pcap", incidents()), self.file("a.pcap.gz", gzip.compress(incidents()))):
            window = self.listed(capture, "--paused", "--alert-log", log)
            self.assert_each_opens_its_own_packets(window)
            window.step("A", "At 0:10")
            window.press("Esc")
            window.wait()
            self.assertEqual(log.read_text(), "")

    def test_after_end_each_is_listed_once_and_opens_its_own_time(self):
        window = self.listed(self.file("a.pcap", incidents()), "--paused")
        window.step("End", "At the end")
        self.assert_each_opens_its_own_packets(window)
        window.step("k", "Alert 2 of 3: flood")
        saved = window.step("w", r"Saved 8,000 packets as (\S+pcapng).*").group(1)
        senders = self.report(self.folder / saved, "--top-hosts", 5)["hosts"]["src"]
        self.assertEqual([host["address"] for host in senders], ["198.51.100.9"])

    def test_a_flood_in_the_last_part_of_a_second_is_listed_flat_out(self):
        frames = (tcp_frame(2000 + at, 80, flags=2, src=ATTACKER, dst=VICTIM) for at in range(4000))
        window = self.open(
            self.file("a.pcap", pcap((at / 160000, frame) for at, frame in enumerate(frames))),
            "--speed",
            "max",
            "--view",
            "alerts",
        )
        self.choose_latest(window, "Alert 1 of 1: flood")
        window.step("Enter", r"TCP \w+ port 80, host 10.0.0.20: 4,000 packets")

    def piped(self, *arguments):
        feeder = subprocess.Popen(["cat", self.file("a.pcap", incidents())], stdout=subprocess.PIPE)
        self.addCleanup(lambda: (feeder.stdout.close(), feeder.wait()))
        script = self.file("end.script", "179 view alerts")
        window = self.open("-r", "-", "--speed", "max", "--script", script, *arguments, stdin=feeder.stdout)
        wait_for(lambda: window.view() == "alerts", "the end")
        self.choose_latest(window, "Alert 1 of 3: storm")
        return window

    def test_a_pipes_ended_alerts_open_from_the_buffer(self):
        window = self.piped()
        window.step("j", "Alert 2 of 3: flood")
        window.step("Enter", FLOOD)

    def test_packets_that_have_left_the_buffer_are_not_replaced_by_the_present(self):
        window = self.piped("--buffer-mib", 1)
        window.press("j")
        window.step("j", "Alert 3 of 3: scan")
        window.step("Enter", "Its packets are no longer kept: the hosts below were noted at the time")

    def test_nor_are_an_earlier_runs(self):
        state = self.folder / "a.state"
        self.report(self.file("a.pcap", incidents()), "--alerts", "--state", state)
        later = self.file("b.pcap", pcap((at, tcp_frame(41000, 80, src=LATER, dst=VICTIM)) for at in range(200, 300)))
        for arguments in ((), (later, "--paused")):
            window = self.listed(*arguments, "--state", state)
            window.step("j", "Alert 2 of 3: flood")
            window.step("Enter", "Its packets are no longer kept: the hosts below were noted at the time")
            window.close()

    def test_keys_mute_culprits_ports_kinds_and_chosen_hosts(self):
        window = self.listed(self.file("a.pcap", incidents()), "--paused")
        window.step("x", f"Muted {STORMER}")
        window.step("X", "Muted storm alerts")
        window.step("X", "Unmuted storm alerts")
        window.press("j")
        window.step("x", "Muted tcp/80")
        window.press("j")
        window.step("x", "Muted 10.0.0.66")
        window.step("Enter", SCAN)
        window.step("s", ".*host 10.0.1.1: 1 packet")
        window.step("x", "Muted 10.0.1.1")
        window.type(":inspect host 10.0.0.66\n")
        window.expect("host 10.0.0.66: .* packets")
        window.step("x", "Unmuted 10.0.0.66")

    def test_a_muted_scanner_is_not_logged(self):
        log, script = self.folder / "alerts.jsonl", self.file("a.script", "0 mute 10.0.0.66\n0 mute storm\n")
        window = self.listed(self.file("a.pcap", incidents()), "--paused", "--script", script, "--alert-log", log)
        window.type(":speed max\n")
        window.press("Space")
        wait_for(lambda: '"end"' in (log.read_text().splitlines() or [""])[-1][:16], "the flood's end")
        window.press("Esc")
        window.wait()
        self.assertEqual({json.loads(line)["kind"] for line in log.read_text().splitlines()}, {"flood"})

    @needs("tcpdump")
    def test_arp_broadcast_and_multicast_are_inspected_as_tcpdump_selects_them(self):
        capture = self.file("a.pcap", incidents())
        window = self.open(capture, "--paused")
        window.step("End", "At the end")
        for subject, count, sender in (
            ("arp", 16030, STORMER),
            ("broadcast", 16010, STORMER),
            ("multicast", 20, "192.0.2.1"),
        ):
            window.type(f":inspect {subject}\n")
            window.expect(f"(?i:{subject}): {count:,} packets, most from {sender}")
            name, expression = window.step("w", r"Saved .* as (\S+); tcpdump filter: (.*)").groups()
            dumps = [
                subprocess.run(
                    ["tcpdump", "-nter", "-", *words], input=path.read_bytes(), capture_output=True, check=True
                ).stdout
                for path, words in ((capture, [expression]), (self.folder / name, []))
            ]
            self.assertEqual(dumps[0], dumps[1])
            self.assertEqual(dumps[0].count(b"\n"), count)


class Reports(Case):
    def test_text_and_csv_name_the_victim_culprit_and_vector(self):
        arguments = (self.file("a.pcap", incidents()), "--alerts", "--report")
        rows = csv.DictReader(io.StringIO(run(*arguments, "csv", check=True).stdout))
        sections = ("alert_victim", "alert_culprit", "alert_vector")
        self.assertEqual(
            [(row["section"], row["key"], row["value"]) for row in rows if row["section"] in sections],
            [
                ("alert_culprit", "1", "10.0.0.66"),
                ("alert_victim", "2", "10.0.0.20"),
                ("alert_culprit", "2", "198.51.100.9"),
                ("alert_vector", "2", "syn"),
                ("alert_culprit", "3", STORMER),
            ],
        )
        self.assertIn("\n    victim 10.0.0.20, culprit 198.51.100.9, vector syn\n", run(*arguments, "text").stdout)
        for form in ("text", "csv"):
            self.assertNotRegex(run(*arguments, form, "--private", check=True).stdout, r"10\.0\.0\.|198\.51|02:00:0a")
