"""The capture's clock: strays, steps back, gaps, interfaces that disagree, and stamps at the ends of their range.

Stamps are in microseconds since 1970. Expected values follow from the rules in docs/history.md, and are a range
where those leave room.
"""

import json
import random
import shutil
import struct
import subprocess
import time

from capture_files import block, section
from harness import EPOCH, PORTGLOW, ROOT, Case, moment, run, udp_frame, wait_for
from network import Listener, NetworkCase
from probe import Probe
from window import WindowCase, png_size

SECOND = 10**6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
START = EPOCH * SECOND
FRAME = udp_frame(40000, 53, bytes(18))
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1)


def steady(seconds, rate, start=START):
    return [start + n * SECOND // rate for n in range(round(seconds * rate))]


def shifted(stamps, by, first, count=None):
    """With `count` stamps from index `first` moved, or all that follow."""
    end = len(stamps) if count is None else first + count
    return stamps[:first] + [stamp + by for stamp in stamps[first:end]] + stamps[end:]


def record(stamp, frame=FRAME):
    return struct.pack("<4I", *divmod(stamp, SECOND), len(frame), len(frame)) + frame


def pcap(stamps):
    return PCAP_HEADER + b"".join(map(record, stamps))


def interface(resolution=6, offset=0):
    """Its stamps count units of 10^-resolution seconds, from `offset` seconds after 1970."""
    return block(1, struct.pack("<HHI HHB3x HHq I", 1, 0, 0, 9, 1, resolution, 14, 8, offset, 0))


def packet_block(number, stamp, frame=FRAME):
    return block(6, struct.pack("<5I", number, *divmod(stamp, 2**32), len(frame), len(frame)) + frame)


def pcapng(packets, interfaces=None):
    """Of (interface, stamp) or (interface, stamp, frame) tuples."""
    return section() + b"".join(interfaces or [interface()] * 2) + b"".join(packet_block(*one) for one in packets)


class ClockCase(Case):
    def check(self, content, duration, counts, first=START):
        """`duration` is in seconds, and `counts` maps a --duration to its packets. Each is a value or (least, most)."""
        capture = self.file("capture", content)
        for seconds, packets in counts.items():
            self.assert_within(
                self.report(capture, "--duration", seconds)["packets"], packets, f"packets in {seconds} s"
            )
        report = self.report(capture)
        self.assertEqual(report["packets"], content.count(FRAME))
        self.assert_within(report["duration"], duration, "seconds", slack=0.001)
        if first is not None:
            self.assertRegex(report["first_time"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$")
            self.assertAlmostEqual(moment(report["first_time"]).timestamp(), first / SECOND, delta=0.001)

    def assert_within(self, value, expected, what, slack=0):
        least, most = expected if isinstance(expected, tuple) else (expected, expected)
        self.assertTrue(least - slack <= value <= most + slack, f"{value} {what}, not {expected}")


class Strays(ClockCase):
    STAMPS = steady(40, 250)

    def check_unmoved(self, stamps):
        self.check(pcap(stamps), 39.996, {20: 5000, 39: 9750})

    def test_steady_stamps(self):
        self.check_unmoved(self.STAMPS)

    def test_one_packet_lasts_no_time(self):
        self.check(pcap([START]), 0, {1: 1})

    def test_one_stamp_far_behind_or_ahead(self):
        for by in -45 * DAY, -2 * SECOND, 2 * SECOND, 7 * HOUR, 4000 * DAY:
            with self.subTest(by=by):
                self.check_unmoved(shifted(self.STAMPS, by, 1700, 1))

    def test_late_packets_all_through(self):
        for late in SECOND // 2, 5 * SECOND // 2:
            with self.subTest(late=late):
                self.check_unmoved([stamp - late * (n % 7 == 4) for n, stamp in enumerate(self.STAMPS)])

    def test_a_step_is_a_stray_if_the_64th_packet_after_it_is_back(self):
        self.check_unmoved(shifted(self.STAMPS, HOUR, 1700, 64))

    def test_a_step_is_followed_if_only_the_65th_is_back(self):
        """The return is then a step back, and the clock may stand for the 1,000 packets that show it to last."""
        self.check(pcap(shifted(self.STAMPS, HOUR, 1700, 65)), (3635.9, 3640), {20: 1700})

    def test_a_step_of_under_a_second_is_always_followed(self):
        self.check(pcap(shifted(self.STAMPS, 900_000, 9998, 1)), 39.992 + 0.9, {40: 9998})

    def test_a_step_at_the_end_is_followed(self):
        self.check(pcap(shifted(self.STAMPS, HOUR, 9997)), 3639.996, {41: 9997})

    def test_a_first_stamp_a_year_early_is_ignored(self):
        self.check(pcap([START - 367 * DAY, *self.STAMPS]), 39.996, {20: 5001})

    def test_a_first_stamp_less_early_is_believed(self):
        self.check(pcap([START - 360 * DAY, *self.STAMPS]), 360 * 86400 + 39.996, {20: 1}, first=START - 360 * DAY)

    def test_zeroed_stamps_at_the_start(self):
        for zeros in 1, 4:
            with self.subTest(zeros=zeros):
                self.check(pcap([0] * zeros + self.STAMPS), 39.996, {20: 5000 + zeros})

    def test_zeroed_stamps_in_the_middle(self):
        self.check_unmoved([0 if 400 <= n % 900 < 403 else stamp for n, stamp in enumerate(self.STAMPS)])


class StepsBack(ClockCase):
    """Until a step is known to last, the clock may stand still."""

    def test_it_lasts_after_1000_packets(self):
        stamps = shifted(steady(8, 2000), -HOUR, 6000)
        self.check(pcap(stamps), (7.49, 8), {2: 4000, 6: (12000, 13002)})

    def test_it_lasts_after_10_seconds(self):
        stamps = shifted(steady(90, 5), -HOUR, 150)
        self.check(pcap(stamps), (79.4, 89.8), {20: 100, 60: (300, 352)})

    def test_999_packets_behind_change_nothing(self):
        self.check(pcap(shifted(steady(8, 2000), -HOUR, 6000, 999)), 7.9995, {6: 12000})

    def test_after_1000_the_return_is_a_gap(self):
        self.check(pcap(shifted(steady(8, 2000), -HOUR, 6000, 1000)), (3607.49, 3608), {6: 7000})

    def test_9_seconds_behind_change_nothing(self):
        self.check(pcap(shifted(steady(90, 5), -HOUR, 150, 45)), 89.8, {60: 300})

    def test_the_packets_behind_must_be_in_a_row(self):
        stamps = [stamp - HOUR * (n % 800 != 0) for n, stamp in enumerate(steady(4, 2000))]
        self.check(pcap(stamps), 3.6, {2: 4000})

    def test_stamps_that_catch_up_in_time_were_only_late(self):
        self.check(pcap(shifted(steady(90, 5), -4 * SECOND, 150)), 85.8, {60: 320})


class Gaps(ClockCase):
    def test_long_gaps_are_kept(self):
        for gap in 2 * SECOND, 3 * HOUR, 800 * DAY:
            with self.subTest(gap=gap):
                seconds = gap // SECOND
                stamps = shifted(steady(20, 50), gap, 500)
                self.check(pcap(stamps), seconds + 19.98, {11: 500, seconds + 15: 750})

    def test_a_gap_before_every_packet(self):
        self.check(pcap(range(START, START + 1000 * SECOND, 5 * SECOND)), 995, {101: 21})

    def test_the_next_file_s_start_makes_no_stray_of_a_gap(self):
        sparse = self.file("sparse.pcap", pcap(range(START, START + 200 * SECOND, 20 * SECOND)))
        later = self.file("later.pcap", pcap([START + 10 * SECOND, START + 30 * SECOND]))
        for flags in (), ("--alerts",):
            with self.subTest(flags=flags):
                self.assertAlmostEqual(self.report(sparse, sparse, sparse, *flags)["duration"], 540, delta=0.01)
                self.assertAlmostEqual(self.report(sparse, later, *flags)["duration"], 180, delta=0.01)
        self.assertEqual(self.report(sparse, sparse, "--duration", 90)["packets"], 5)

    def test_a_stray_at_the_end_of_a_file_is_shown_up_by_the_next(self):
        stamps = shifted(steady(20, 50), 3 * DAY, 498, 1)
        files = self.file("a.pcap", pcap(stamps[:500])), self.file("b.pcap", pcap(stamps[500:]))
        self.assertAlmostEqual(self.report(*files, "--alerts")["duration"], 19.98, delta=0.001)

    def test_a_stray_just_after_a_gap(self):
        stamps = shifted(shifted(steady(20, 50), HOUR, 500), 9 * HOUR, 510, 1)
        self.check(pcap(stamps), 3619.98, {3615: 750})


class Interfaces(ClockCase):
    """Two interfaces take turns, at 200 packets a second between them."""

    STAMPS = steady(40, 200)

    def capture(self, skew, since=0):
        return pcapng((n % 2, stamp + skew * (n % 2 and n >= since)) for n, stamp in enumerate(self.STAMPS))

    def test_clocks_a_few_seconds_apart(self):
        """The clock may take the skew on, once."""
        for skew in 3.5, -3.5:
            with self.subTest(skew=skew):
                self.check(self.capture(int(skew * SECOND)), (39.98, 43.5), {25: (4299, 5002)}, first=None)

    def test_a_clock_that_is_far_off_neither_stretches_nor_stalls_the_other(self):
        for skew in 5 * HOUR, -5 * HOUR, -START:
            with self.subTest(skew=skew):
                self.check(self.capture(skew), (39.9, 41), {25: (4800, 5020)}, first=None)

    def test_nor_does_one_that_is_written_in_bursts(self):
        for skew in 30 * SECOND, HOUR:
            with self.subTest(skew=skew):
                numbers = [n // 500 % 2 for n in range(len(self.STAMPS))]
                packets = [(number, stamp + skew * number) for number, stamp in zip(numbers, self.STAMPS, strict=True)]
                self.check(pcapng(packets), (39.9, 40), {25: (5000, 5002)})

    def test_one_that_comes_last_follows_a_gap_unless_that_is_years(self):
        for gap, duration in (HOUR, 3639.995), (900 * DAY, 39.99):
            with self.subTest(gap=gap):
                stamps = shifted(self.STAMPS, gap, 7900)
                self.check(pcapng((int(n >= 7900), stamp) for n, stamp in enumerate(stamps)), duration, {25: 5000})

    def test_nor_does_one_that_is_set_in_the_middle(self):
        for skew in HOUR, -HOUR:
            with self.subTest(skew=skew):
                self.check(self.capture(skew, since=2000), (39.9, 41), {25: (4800, 5020)})

    def test_one_that_starts_late_or_falls_silent_keeps_its_place(self):
        for busy in range(3000, 8000), {*range(1000), *range(4500, 8000)}:
            packets = [(int(n % 2 and n in busy), stamp) for n, stamp in enumerate(self.STAMPS)]
            self.check(pcapng(packets), 39.995, {10: 2000, 25: 5000})

    def test_a_gap_on_both_counts_once(self):
        packets = [(n % 2, stamp) for n, stamp in enumerate(shifted(self.STAMPS, HOUR, 4000))]
        self.check(pcapng(packets), 3639.995, {25: 4000, 3630: 6000})

    def test_a_flood_is_one_alert_whatever_its_interface_s_clock_says(self):
        reflected = udp_frame(123, 50000, bytes(48), src=(203, 0, 113, 7))
        ordinary = [(stamp, n % 2, FRAME) for n, stamp in enumerate(self.STAMPS)]
        flood = [(stamp, 1, reflected) for stamp in steady(6, 3000, START + 15 * SECOND)]
        for skew in 0, 3 * SECOND, -3 * SECOND:
            with self.subTest(skew=skew):
                packets = [(number, stamp + skew * number, frame) for stamp, number, frame in sorted(ordinary + flood)]
                alerts = self.report(self.file("flood.pcapng", pcapng(packets)), "--alerts")["alerts"]
                self.assertEqual([(alert["kind"], alert["port"]) for alert in alerts], [("flood", 123)])
                self.assertAlmostEqual(alerts[0]["end_seconds"] - alerts[0]["start_seconds"], 6, delta=1.5)


class Threads(Case):
    """The files are of many chunks, and most of their packets are in a run of strays, so chunks begin in those."""

    def strayed(self):
        dice, stamps, at = random.Random(13), steady(60, 2000), 100
        while at < len(stamps) - 1100:
            ahead = dice.random() < 0.9
            count = dice.randint(1, 64 if ahead else 999)
            by = dice.choice((3 * SECOND, HOUR, 900 * DAY)) * (1 if ahead else -1)
            stamps[at : at + count] = [stamp + by for stamp in stamps[at : at + count]]
            at += count + dice.randint(1, 20)
        return stamps

    def frame(self, index):
        return udp_frame(40000 + index % 97, 1 + index // 500, bytes(18))

    def same_on_any_threads(self, capture, *flags):
        """Returns the report."""
        results = []
        for threads in 1, 2, 7:
            arguments, picture = (capture, "--threads", threads, *flags), self.folder / f"{threads}.png"
            drawn = run(*arguments, "--size", "640x360", "--screenshot", picture)
            self.assertEqual(drawn.returncode, 0, drawn.stderr)
            results.append((self.report(*arguments), self.report(*arguments, "--alerts"), picture.read_bytes()))
            for what, one, other in zip(("report", "alerts", "picture"), results[0], results[-1], strict=True):
                self.assertTrue(one == other, f"the {what} differs with {threads} threads")
        return results[0][0]

    def test_strays(self):
        stamps = self.strayed()
        records = (record(stamp, self.frame(n)) for n, stamp in enumerate(stamps))
        capture = self.file("strays.pcap", PCAP_HEADER + b"".join(records))
        before = next(n for n, stamp in enumerate(stamps) if n >= 90000 and stamp == START + 500 * n)
        self.assertEqual(self.same_on_any_threads(capture, "--duration", 45)["packets"], before)
        self.assertAlmostEqual(self.same_on_any_threads(capture)["duration"], 59.9995, delta=0.001)

    def test_strays_gaps_and_lasting_steps_on_two_interfaces(self):
        stamps = self.strayed()
        for first in range(7000, len(stamps), 7000):
            stamps = shifted(stamps, -DAY if first % 2000 else 20 * SECOND, first)
        packets = [(n % 3 // 2, stamp + n % 3 // 2 * 4 * SECOND, self.frame(n)) for n, stamp in enumerate(stamps)]
        self.assertEqual(self.same_on_any_threads(self.file("steps.pcapng", pcapng(packets)))["packets"], 120000)


def extreme_captures():
    """Each swings from end to end: first packet by packet, then in runs so long that the clock must follow."""

    def swings(low, high):
        return [low, high] * 3 + ([low] * 1100 + [high] * 70) * 4

    latest = 2**64 - 1
    fractions = (struct.pack("<4I", stamp, stamp, len(FRAME), len(FRAME)) + FRAME for stamp in swings(0, 2**32 - 1))
    offsets = [
        interface(offset=2**63 - 1),
        interface(offset=-(2**63)),
        interface(resolution=0),
        interface(resolution=9),
    ]
    return {
        "seconds.pcap": pcap(swings(0, (2**32 - 1) * SECOND)),
        "fractions.pcap": PCAP_HEADER + b"".join(fractions),
        "swings.pcapng": pcapng((0, stamp) for stamp in swings(0, latest)),
        "latest.pcapng": pcapng((0, stamp) for stamp in steady(3, 10, latest - 2_900_000)),
        "offsets.pcapng": pcapng(((n % 4, stamp) for n, stamp in enumerate(swings(latest, 0))), offsets),
    }


class ExtremeCase(Case):
    """An overflow also ends a build with san=address, which these tests then see in the exit status."""

    def for_each_capture(self, check):
        for name, content in extreme_captures().items():
            with self.subTest(name):
                check(self.file(name, content), content.count(FRAME))


class Extremes(ExtremeCase):
    def test_reports(self):
        def check(capture, packets):
            for flags in (), ("--alerts",), ("--threads", 3), ("-c", packets):
                report = self.report(capture, *flags)
                self.assertEqual(report["packets"], packets)
                self.assertGreaterEqual(report["duration"], 0)
                self.assertGreaterEqual(moment(report["first_time"]).year, 1970)

        self.for_each_capture(check)

    def test_a_pipe(self):
        def check(capture, packets):
            result = run("-r", "-", "--alerts", "--report", "json", input=capture.read_bytes(), text=False)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(json.loads(result.stdout)["packets"], packets)

        self.for_each_capture(check)

    def test_a_screenshot_and_a_video(self):
        def check(capture, _):
            picture, video = capture.with_suffix(".png"), capture.with_suffix(".y4m")
            for flags in ("--screenshot", picture), ("--video", video, "--fps", 1, "--speed", 4):
                result = run(capture, "--size", "320x180", *flags)
                self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(png_size(picture.read_bytes()), (320, 180))
            self.assertIn(b"FRAME\n", video.read_bytes())

        self.for_each_capture(check)

    def test_probes_that_share_a_state_file(self):
        def check(capture, packets):
            for runs in 1, 2, 3:
                probe = Probe(self, capture, "--state", capture.with_suffix(".state"))
                self.assertEqual(probe.counted(runs * packets)["packets_total"], runs * packets)
                self.assertEqual(probe.stop(), 0)

        self.for_each_capture(check)


class ExtremesInTheWindow(ExtremeCase, WindowCase):
    def test_it_plays_to_the_end(self):
        def check(capture, packets):
            state = ("--state", capture.with_suffix(".state"))
            flags = ("--size", "320x180", "--speed", "max", "--exit-at-end")
            result = run(capture, *state, *flags, env=self.display.environment)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(self.report(self.file("empty.pcap", pcap([])), *state)["packets"], packets)

        self.for_each_capture(check)


def now():
    return time.time_ns() // 1000


class PipeCase(Case):
    def open_pipe(self, *arguments):
        """A probe that keeps the pace of a pipe's stamps, as a window does."""
        self.probe = Probe(self, "-r", "-", "--speed", 1, *arguments, stdin=subprocess.PIPE)
        self.write(PCAP_HEADER)

    def write(self, content):
        self.probe.process.stdin.write(content)
        self.probe.process.stdin.flush()

    def send(self, *stamps):
        self.write(b"".join(map(record, stamps)))

    def expect(self, packets):
        """The deadline allows for a busy machine, and is far short of what a wrong clock would take."""
        wait_for(lambda: self.probe.samples()["packets_total"] == packets, f"{packets} packets", 15)


class LivePipe(PipeCase):
    def test_it_keeps_up_with_late_early_and_zeroed_stamps(self):
        self.open_pipe()
        for _ in range(100):
            stamp = now()
            self.send(stamp, stamp - 5 * SECOND, stamp, stamp + HOUR, stamp, 0, stamp)
            time.sleep(0.02)
        self.expect(700)
        self.assertEqual(self.probe.stop(), 0)

    def test_it_does_not_wait_for_64_packets_to_judge_a_step(self):
        self.open_pipe()
        self.send(now())
        self.expect(1)
        self.send(now() + 2 * SECOND)
        self.expect(2)
        self.assertEqual(self.probe.stop(), 0)


def used_up_state(folder):
    """Saved by the first release, which added 54 years to its clock for each zeroed stamp until none were left.

    It ran `portglow zeroed.pcap --state used-up-clock.state --report json` three times. That capture had 100 of
    FRAME, ten a second from EPOCH, of which the 6th, 16th and so on were stamped 0.
    """
    return shutil.copy(ROOT / "tests" / "fixtures" / "used-up-clock.state", folder / "wall.state")


class UsedUpClock(PipeCase):
    def test_a_live_pipe_goes_on_from_its_totals(self):
        state = used_up_state(self.folder)
        for total in 310, 320:
            self.open_pipe("--state", state)
            before = self.probe.samples()["packets_total"]
            self.send(*steady(1, 10, now()))
            self.expect(before + 10)
            self.assertEqual(self.probe.stop(), 0)
            report = self.report(self.file("empty.pcap", pcap([])), "--state", state)
            self.assertEqual((report["bytes"], report["ports"]["udp"]["dst"]), (60 * total, {"53": total}))

    def test_its_time_goes_on_so_that_alerts_are_raised(self):
        flood = (record(stamp, udp_frame(123, 50000, bytes(48))) for stamp in steady(4, 3000, START + 10 * SECOND))
        capture = self.file("flood.pcap", pcap(steady(10, 5)) + b"".join(flood))
        report = self.report(capture, "--state", used_up_state(self.folder), "--alerts")
        self.assertEqual(report["packets"], 300 + 50 + 12000)
        self.assertEqual([(alert["kind"], alert["port"]) for alert in report["alerts"]], [("flood", 123)])


class UsedUpClockOnALink(NetworkCase):
    def test_it_goes_on_from_its_totals(self):
        state = ("--state", used_up_state(self.folder))
        probe = Listener(self.network, PORTGLOW, "-i", "eth0", "--no-window", "-c", 25, "--exit-at-end", *state)
        self.addCleanup(probe.close)
        self.network.send("wire0", [FRAME] * 25)
        probe.finish(stop=None)
        self.assertEqual(self.report(self.file("empty.pcap", pcap([])), *state)["ports"]["udp"]["dst"], {"53": 325})
