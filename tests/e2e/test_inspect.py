"""From a glow to the machine behind it and its packets, through a real window."""

import re
import subprocess
import time
from collections import Counter

from harness import Case, needs, pcap, run, tcp_frame, udp_frame, wait_for
from window import WindowCase

FLOOD_SOURCE = "203.0.113.123"
SCANNER, VICTIM = (192, 0, 2, 66), (192, 0, 2, 9)


def scan():
    """A thousand SYNs, some of them refused, among 600 DNS queries of 30 clients."""
    packets = [(at / 100, tcp_frame(61000, at + 1, flags=0x02, src=SCANNER, dst=VICTIM)) for at in range(1000)]
    packets += [(at / 100, tcp_frame(at + 1, 61000, flags=0x14, src=VICTIM, dst=SCANNER)) for at in range(0, 1000, 4)]
    packets += [(at / 60, udp_frame(40000, 53, bytes(30), src=(198, 51, 100, at % 30))) for at in range(600)]
    return pcap(sorted(packets))


def ends_by_tshark(path, display_filter):
    """The outermost source and destination address of each packet that the filter passes."""
    fields = [f"-e{name}" for name in ("ip.src", "ipv6.src", "ip.dst", "ipv6.dst")]
    options = ["-oip.defragment:FALSE", "-oipv6.defragment:FALSE", "-Tfields", "-Eoccurrence=f"]
    command = ["tshark", "-nr", path, "-Y", display_filter, *options, *fields]
    rows = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [tuple(row.split()) for row in rows]


class Inspect(WindowCase):
    def at_end(self, path, *arguments, **options):
        window = self.open(path, "--paused", *arguments, **options)
        window.press("End")
        window.expect("At the end")
        return window

    def scanned(self, *arguments, **options):
        return self.at_end(self.file("scan.pcap", scan()), *arguments, **options)

    def save(self, window):
        window.press("w")
        count, name, expression = window.expect(r"Saved ([\d,]+) packets as (\S+); tcpdump filter: (.*)").groups()
        return int(count.replace(",", "")), self.folder / name, expression

    def test_keys_find_the_scanner(self):
        window = self.scanned()
        window.press("I")
        window.expect("service ports 0-65535: 1,850 packets, most from 192.0.2.66")
        window.press("6")
        window.expect(r"Busiest: 198.51.100.\d+, dns, 192.0.2.2")
        window.press("Down")
        window.expect("host 192.0.2.66: 1,250 packets")
        window.press("s")
        window.expect("host 192.0.2.9: 1,250 packets")
        self.assertEqual(self.save(window)[::2], (1250, "ip host 192.0.2.9"))
        window.press("1", "Enter")
        window.expect("UDP service port 53: 600 packets, .*")
        window.press("Enter")
        window.expect("Inspector closed")

    @needs("tshark")
    def test_keys_find_the_busiest_sender_of_an_office_as_tshark_does(self):
        path = self.folder / "office.pcap"
        run("--demo", "-c", 5000, "-w", path, "--report", "json", check=True)
        with_ports = ends_by_tshark(path, "(tcp or udp or sctp) and not (icmp or icmpv6)")
        ((busiest, _),) = Counter(src for src, _ in with_ports).most_common(1)
        window = self.at_end(path)
        window.press("I")
        window.expect(re.escape(f"service ports 0-65535: {len(with_ports):,} packets, most from {busiest}"))
        with_ip = ends_by_tshark(path, "ip or ipv6")
        ((busiest, _),) = Counter(src for src, _ in with_ip).most_common(1)
        window.press("6", "s")
        window.expect(re.escape(f"host {busiest}: {sum(busiest in ends for ends in with_ip):,} packets"))

    def test_one_key_finds_the_demos_flood_source(self):
        window = self.open("--demo", "--no-tour", "--paused", "--start", 88)

        def blamed():
            """The busiest port is the flood's only once the seek has got there."""
            window.press("Backspace")
            window.expect("Inspector closed")
            window.press("Enter")
            return window.expect(".*: .* packets?(?:, most from (.*))?").group(1) == FLOOD_SOURCE

        wait_for(blamed, "the flood's source")

    def test_a_saved_selection_reads_back_as_shown(self):
        window = self.scanned()
        window.type(":inspect tcp dst 1-500\n")
        window.expect("TCP destination ports 1-500: 500 packets, most from 192.0.2.66")
        count, path, expression = self.save(window)
        report = self.report(path, "--top-hosts", 5)
        self.assertEqual((count, report["packets"]), (500, 500))
        self.assertEqual(report["hosts"]["src"], [{**report["hosts"]["src"][0], "address": "192.0.2.66"}])
        self.assertEqual(self.report(self.folder / "scan.pcap", "-f", expression)["packets"], 500)

    @needs("tshark")
    def test_wireshark_reads_a_chosen_hosts_packets(self):
        window = self.scanned()
        window.type(":inspect udp 53\n")
        window.expect("UDP port 53: 600 packets, .*")
        window.press("j")
        window.expect("UDP port 53, host 198.51.100.0: 20 packets")
        self.assertEqual(ends_by_tshark(self.save(window)[1], "frame"), [("198.51.100.0", "192.0.2.2")] * 20)

    def test_saving_replaces_no_file(self):
        window = self.scanned()
        moments = (time.localtime(time.time() + ahead) for ahead in range(90))
        taken = [self.file(time.strftime("portglow-%Y%m%d-%H%M%S.pcapng", moment), "mine") for moment in moments]
        window.type(":inspect udp 53\n")
        self.assertRegex(self.save(window)[1].name, r"-2\.pcapng$")
        self.assertEqual({path.read_text() for path in taken}, {"mine"})

    def test_a_stream_is_inspected_from_the_buffer(self):
        with self.file("scan.pcap", scan()).open("rb") as capture:
            feeder = subprocess.Popen(["cat"], stdin=capture, stdout=subprocess.PIPE)
        self.addCleanup(feeder.communicate)
        window = self.open("-r", "-", "--speed", "max", stdin=feeder.stdout)

        def whole():
            window.type(":inspect off\n")
            window.expect("Inspector closed")
            window.type(":inspect tcp\n")
            return window.expect("TCP: (.*) packets?.*").group(1) == "1,250"

        wait_for(whole, "the whole stream")
        self.assertEqual(self.report(self.save(window)[1])["packets"], 1250)

    def test_a_small_capture_that_has_ended_is_inspected_whole(self):
        packets = [(at * 3600, udp_frame(40000, 53)) for at in range(48)] + [(48 * 3600, tcp_frame(40000, 22))]
        window = self.at_end(self.file("sparse.pcap", pcap(packets)))
        window.type(":inspect udp\n")
        window.expect("UDP: 48 packets, most from 192.0.2.1")

    def test_a_click_selects(self):
        window = self.scanned("--view", "ports", size="1280x720")
        window.click(640, 400)
        window.expect(r"service port \d+: [\d,]+ packets?")

    def test_a_selection_of_a_stream_is_counted_and_saved(self):
        with self.file("scan.pcap", scan()).open("rb") as capture:
            feeder = subprocess.Popen(["cat"], stdin=capture, stdout=subprocess.PIPE)
        self.addCleanup(feeder.communicate)
        window = self.open("-r", "-", "--speed", "max", stdin=feeder.stdout)

        def whole():
            window.type(":unselect all\n")
            window.expect("Selection cleared|Nothing is selected")
            window.type(":select tcp\n")
            return window.expect("TCP: (.*) packets?").group(1) == "1,250"

        wait_for(whole, "the whole stream")
        window.type(":filter src host 192.0.2.66\n:stretch 2 7\n")
        window.expect("0:02 to 0:07, TCP: 500 packets")
        self.assertEqual(self.report(self.save(window)[1])["packets"], 500)

    def test_a_filter_can_be_corrected_and_narrows_the_busiest_port(self):
        window = self.scanned("--side", "dst")
        window.type("ftcpp\n")
        window.press("Backspace", "Enter")
        window.expect("Display filter on")

        def narrowed():
            window.press("Enter")
            subject = window.expect("(.*): .* packets.*").group(1)
            window.press("Backspace")
            window.expect("Inspector closed")
            return subject == "TCP destination port 61000"

        wait_for(narrowed, "the filtered picture")
        window.press("f", "Ctrl+U", "Enter")
        window.expect("Display filter off")

    def test_private_shows_and_saves_nothing(self):
        window = self.scanned("--private")
        for key in ("Enter", "I", "w"):
            window.press("6")
            window.expect("View: hosts")
            window.press(key)
            window.expect("--private forbids showing or saving addresses")
        window.type("fhost 192.0.2.66\n")
        window.expect("Display filter on")
        self.assertIsNone(re.search(r"192\.0", window.title()))
        self.assertEqual(list(self.folder.glob("*.pcapng")), [])


class Videos(Case):
    def shot(self, script):
        path = self.folder / "shot.png"
        capture, script = self.file("scan.pcap", scan()), self.file("a.script", script)
        result = run(capture, "--script", script, "--size", "640x360", "--screenshot", path)
        self.assertEqual(result.returncode, 0, result.stderr)
        return path.read_bytes()

    def test_scripted_pictures_differ_and_repeat(self):
        scripts = ["", "1 inspect tcp", "1 inspect udp", "1 view hosts", "1 filter udp"]
        pictures = [self.shot(script) for script in scripts]
        self.assertEqual(len(set(pictures)), len(scripts))
        self.assertEqual(pictures[1:], [self.shot(script) for script in scripts[1:]])

    def test_a_bad_filter_names_its_line(self):
        script = self.file("a.script", "0 view ports\n1 filter tcp and\n")
        result = run("--demo", "--script", script, "--screenshot", self.folder / "shot.png")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("line 2: bad filter", result.stderr)
