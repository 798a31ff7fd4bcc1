"""--tour and --write-tour, against how each capture was made."""

import gzip
import re

from harness import Case, pcap, run, tcp_frame, udp_frame
from test_alert_list import incidents
from test_export import y4m_frames
from window import WindowCase

SMALL = ("--size", "320x180", "--fps", 1)


def steady(start, end, rate, frame):
    return [(start + at / rate, frame) for at in range(round((end - start) * rate))]


def download():
    """100 s of 8 kbit/s, and for 20 of them 800 more."""
    lookups = steady(0, 100, 10, udp_frame(40000, 53, bytes(58)))
    return lookups + steady(40, 60, 100, tcp_frame(443, 50000, bytes(946)))


def seconds(text):
    return sum(float(part) * 60**at for at, part in enumerate(reversed(text.replace(",", ".").split(":"))))


class Written(Case):
    def tour(self, capture, *flags, status=0):
        """The script's lines and the captions, each with its times."""
        name = self.folder / "tour"
        for old in self.folder.glob("tour.*"):
            old.unlink()
        result = run(capture, "--write-tour", name, *flags)
        self.assertEqual(result.returncode, status, result.stderr)
        lines = [line.split(None, 1) for line in name.with_suffix(".script").read_text().splitlines() if line]
        found = re.findall(r"(\S+) --> (\S+)\n(.*?)\n\n", name.with_suffix(".srt").read_text(), re.S)
        return lines, [(seconds(start), seconds(end), text) for start, end, text in found]

    def caption(self, captions, words):
        (found,) = [caption for caption in captions if words in caption[2]]
        return found

    def setting(self, lines, name, time):
        steps = [step for at, step in lines if at != "end" and seconds(at) <= time and step.startswith(name)]
        return steps[-1].split()[1]

    def test_each_alert_has_a_scene_and_no_address_is_written(self):
        for capture in self.file("a.pcap", incidents()), self.file("a.pcap.gz", gzip.compress(incidents())):
            lines, captions = self.tour(capture)
            self.assertIn("25,830 packets", lines[0][1])
            for words, start, end, view in (
                ("250 hosts tried", 10, 15, "waterfall"),
                ("SYN flood on http", 40, 44, "overview"),
                ("ARP broadcast storm", 70, 74, "protocols"),
            ):
                first, last, _ = self.caption(captions, words)
                self.assertTrue(start - 2 <= first <= start and end - 0.1 <= last <= end + 2, (words, first, last))
                self.assertEqual(self.setting(lines, "view", start), view)
                self.assertLessEqual(float(self.setting(lines, "speed", start)), 1)
                self.assertGreater(float(self.setting(lines, "speed", end + 5)), 4)
            self.assertNotRegex(str((lines, captions)), r"10\.0\.|198\.51|02:00:0a|hosts'|addresses")
        self.assertNotIn("hosts tried", str(self.tour(capture, "--mute", "scan")))
        self.assertEqual(self.setting(self.tour(capture, "--show-hosts")[0], "view", 10), "addresses")

    def test_alerts_that_begin_together_each_have_their_turn(self):
        syns = [(at / 2000, tcp_frame(2000 + at, 80, flags=2, src=(198, 51, 100, 9))) for at in range(6000)]
        scan = [(at / 80, tcp_frame(5000, 22, flags=2, src=(10, 0, 0, 66), dst=(10, 0, 1, at))) for at in range(240)]
        _, captions = self.tour(self.file("a.pcap", pcap(sorted(syns + scan))))
        first, second = sorted(self.caption(captions, words) for words in ("SYN flood", "Scan for ssh"))
        self.assertTrue(first[0] + 1 < first[1] <= second[0] < second[1] - 1, captions)

    def test_a_change_is_told_with_its_rates(self):
        _, captions = self.tour(self.file("a.pcap", pcap(sorted(download()))))
        for words, time in ("rises from 8.00 kbit/s to 808 kbit/s", 40), ("falls from 808 kbit/s to 8.00 kbit/s", 60):
            first, last, text = self.caption(captions, words)
            self.assertTrue(time - 2 < first < time < last)
            self.assertIn("Most of the difference is https", text)

    def test_one_service_may_change_while_the_total_does_not(self):
        packets = steady(0, 50, 40, udp_frame(40000, 53)) + steady(50, 100, 40, udp_frame(40000, 123))
        first, _, _ = self.caption(self.tour(self.file("a.pcap", pcap(packets)))[1], "ntp starts, with 13.4 kbit/s")
        self.assertAlmostEqual(first, 49, delta=1)

    def test_no_rate_is_taken_across_a_long_silence(self):
        packets = steady(0, 20, 1, udp_frame(40000, 53)) + steady(1e7, 1e7 + 3, 50, udp_frame(40000, 123, bytes(58)))
        packets += steady(2e7, 2e7 + 20, 1, udp_frame(40000, 53))
        _, captions = self.tour(self.file("a.pcap", pcap(packets)))
        self.caption(captions, "returns after a silence, with 40.0 kbit/s")
        self.assertLess(max(end - start for start, end, _ in captions), 40)

    def test_steady_traffic_has_no_scene(self):
        lines, captions = self.tour(self.file("a.pcap", pcap(steady(0, 60, 50, udp_frame(40000, 53)))))
        self.assertEqual([step for _, step in lines if step.startswith("bookmark")], ["bookmark Summary"])
        self.caption(captions, "no one change stands out")

    def test_a_rise_that_changes_the_lengths_is_shown_by_them(self):
        lines, captions = self.tour(self.file("a.pcap", pcap(sorted(download()))))
        self.assertEqual(self.setting(lines, "view", 40), "lengths")
        self.caption(captions, "mean length goes from 100 to 918 bytes")

    def test_rises_alike_each_have_their_own_view(self):
        frame, starts = udp_frame(40000, 53), (20, 50, 80)
        packets = steady(0, 100, 10, frame) + [one for at in starts for one in steady(at, at + 2, 200, frame)]
        lines, _ = self.tour(self.file("a.pcap", pcap(sorted(packets))))
        self.assertEqual({self.setting(lines, "view", at) for at in starts}, {"overview", "waterfall", "protocols"})

    def test_what_lies_between_scenes_has_a_caption_or_goes_by(self):
        _, captions = self.tour(self.file("a.pcap", pcap(sorted(download()))))
        first, last, text = self.caption(captions, "Most of the packets are dns")
        self.assertAlmostEqual(int(re.search(r"about (\d+) packets", text)[1]), (last - first) * 10, delta=2)
        sweep = [(at / 200, tcp_frame(5000, 1 + at, flags=2)) for at in range(1000)]
        lines, _ = self.tour(self.file("a.pcap", pcap(sweep + steady(6, 26, 0.5, udp_frame(40000, 53)))))
        self.assertEqual(self.setting(lines, "view", 10), "ports")
        self.assertGreater(float(self.setting(lines, "speed", 10)), 15)

    def test_a_tour_that_is_cut_short_ends_on_its_figures(self):
        capture = self.file("a.pcap", pcap(sorted(download())))
        self.assertIn("the first 20 s: 200 packets and 20.0 kB", self.tour(capture, "--duration", 20)[1][-1][2])
        self.assertIn(": 50 packets", self.tour(capture, "-c", 50)[1][-1][2])
        self.assertEqual(self.tour(capture)[1][-1][2], "All of it in one picture.")

    def test_traffic_with_no_ports_may_be_the_busiest(self):
        arp = bytes.fromhex("ffffffffffff 020000000001 0806 0001 0800 06 04 0001") + bytes(38)
        lookups = steady(0, 10, 2, udp_frame(40000, 53))
        syn = tcp_frame(5000, 22, flags=2)
        fragment = syn[:20] + b"\x00\x10" + syn[22:]
        for packets, words in (
            (steady(0, 10, 2, syn), "service: ssh"),
            (lookups + steady(0, 10, 20, arp), "traffic: ARP, dns"),
            (lookups + steady(0, 10, 20, fragment), "traffic: packets with no ports, dns"),
        ):
            self.assertIn(f"| Busiest {words} |", self.tour(self.file("a.pcap", pcap(sorted(packets))))[0][0][1])

    def test_a_private_card_has_no_address(self):
        for name, flags, title in (
            ("victim-10.0.0.20.pcap", (), "A capture"),
            ("office.pcap", (), "office.pcap"),
            ("office.pcap", ("--title", "Flood on 10.0.0.20"), "Flood on *********"),
        ):
            lines, _ = self.tour(self.file(name, pcap(download()[:9])), "--private", *flags)
            self.assertEqual(lines[0][1].split(" | ")[0], f"card 5 {title}")

    def test_the_written_tour_makes_the_same_film(self):
        capture, film = self.file("a #1 | b\\\n5 quit.pcap", pcap(sorted(download()))), self.folder / "film.y4m"
        lines, _ = self.tour(capture, "--video", film, *SMALL)
        self.assertIn(r"a \#1 \| b\\\\x0a5 quit.pcap | ", lines[0][1])
        frames = y4m_frames(film)
        files = ("--script", self.folder / "tour.script", "--captions", self.folder / "tour.srt")
        for flags in files, ("--tour", "--threads", 1):
            self.assertIn(f": {len(frames)} frames", run(capture, *flags, "--video", film, *SMALL).stderr)
            self.assertTrue(y4m_frames(film) == frames)
        self.assertEqual(run(capture, "--tour", "--fit", 8, "--video", film, *SMALL).returncode, 0)
        self.assertEqual(len(y4m_frames(film)), 8)

    def test_odd_captures_have_tours_that_play(self):
        for content, status in (
            (pcap([]), 0),
            (pcap([(0, udp_frame(1, 2))]), 0),
            (pcap(steady(0, 0.0005, 1e6, udp_frame(1, 2))), 0),
            (pcap(sorted(download()))[:-10], 1),
        ):
            self.tour(self.file("a.pcap", content), status=status)
            result = run(self.folder / "a.pcap", "--tour", "--video", self.folder / "a.y4m", *SMALL)
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertIn(f": {len(y4m_frames(self.folder / 'a.y4m'))} frames", result.stderr)

    def test_mistakes_are_refused(self):
        capture, edited = self.file("a.pcap", pcap(download()[:9])), self.file("mine.srt", "edited")
        for flags, message in (
            ((capture, "--write-tour", self.folder / "mine"), "mine.srt exists"),
            ((capture, "--write-tour", ""), "has no name"),
            ((capture, "--write-tour", f"{self.folder}/"), "has no name"),
            ((capture, "--write-tour", f"{self.folder}/."), "has no name"),
            ((capture, "--tour", "--speed", 2), "--fit"),
            ((capture, "--tour", "--captions", edited), "its own script and captions"),
            ((capture, "--tour", "--report", "text"), "a run of its own"),
            (("-r", "-", "--write-tour", self.folder / "piped"), "save it to a file"),
        ):
            result = run(*flags, input=capture.read_bytes(), text=False)
            self.assertEqual(result.returncode, 2)
            self.assertIn(message, result.stderr.decode())
        self.assertEqual((edited.read_text(), list(self.folder.glob("*.script"))), ("edited", []))


class InAWindow(WindowCase):
    def test_a_clicker_steps_through_the_scenes(self):
        window = self.open(self.file("a.pcap", incidents()), "--tour", "--paused")
        for label in "Scan", "SYN flood", "Storm":
            window.step("PageDown", f"Bookmark at .*: {label}")
