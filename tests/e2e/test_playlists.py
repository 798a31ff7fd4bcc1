"""The order in which several files and pipes play, as -w shows it."""

import gzip
import json
import os
import random
import resource
import struct
import subprocess
import threading
import time

from harness import EPOCH, PORTGLOW, Case, needs, pcap, run, udp_frame

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
ZERO = -EPOCH


def packets(sender, times):
    """Each packet names its sender and its place."""
    return [(seconds, udp_frame(sender, 9, struct.pack(">I", at))) for at, seconds in enumerate(times)]


def frames(*lists):
    return [frame for one in lists for _, frame in one]


def by_time(*lists):
    return frames(sorted((packet for one in lists for packet in one), key=lambda packet: packet[0]))


def read_frames(path):
    content, at, found = path.read_bytes(), 24, []
    while at < len(content):
        (size,) = struct.unpack_from("<I", content, at + 8)
        found.append(content[at + 16 : at + 16 + size])
        at += 16 + size
    return found


def restamp(one, strays):
    return [(strays.get(at, seconds), frame) for at, (seconds, frame) in enumerate(one)]


def limit_descriptors(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


class Playlists(Case):
    def save(self, *lists, compress=False):
        encode = gzip.compress if compress else bytes
        return [self.file(f"cap{at}", encode(pcap(one))) for at, one in enumerate(lists)]

    def command(self, *arguments):
        return [*arguments, "--backend", "cpu", "-w", self.folder / "out.pcap", "--report", "json"]

    def assert_frames(self, expected):
        found = read_frames(self.folder / "out.pcap")
        wrong = next((at for at, (one, other) in enumerate(zip(found, expected, strict=False)) if one != other), None)
        self.assertEqual((len(found), wrong), (len(expected), None))

    def assert_plays(self, arguments, expected, status=0, **options):
        result = run(*self.command(*arguments), **options)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assert_frames(expected)
        return result

    def assert_order(self, lists, expected):
        for compress in (False, True):
            with self.subTest(compress=compress):
                self.assert_plays(self.save(*lists, compress=compress), expected)

    def start_on_fifos(self, count, *arguments):
        fifos = [self.folder / f"fifo{at}" for at in range(count)]
        for fifo in fifos:
            os.mkfifo(fifo)
        command = [PORTGLOW, *map(str, self.command(*fifos, *arguments))]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process, fifos

    def write_in_background(self, fifo, content):
        threading.Thread(target=fifo.write_bytes, args=(content,), daemon=True).start()

    def test_a_week_of_rotated_files_in_any_order_needs_few_descriptors(self):
        hours = [packets(hour, range(hour * HOUR, (hour + 1) * HOUR, 400)) for hour in range(168)]
        for compress in (False, True):
            paths = sorted(self.save(*hours, [], compress=compress))
            self.assert_plays([*paths, "--threads", 2], frames(*hours), preexec_fn=limit_descriptors(32, 32))

    @needs("mergecap", "editcap")
    def test_overlapping_files_merge_as_in_mergecap(self):
        dice = random.Random(1)
        # No two stamps are equal, since mergecap breaks ties the other way.
        spans = [(20, 50, 9000), (0, 30, 9000), (25, 26, 300), (45, 900, 200), (1000, 1001, 50), (10, 40, 9000)]
        lists = [
            packets(at, [tick / 1e5 + at / 1e6 for tick in sorted(dice.sample(range(a * 10**5, b * 10**5), count))])
            for at, (a, b, count) in enumerate(spans)
        ]
        paths = self.save(*lists)
        subprocess.run(["editcap", "-F", "pcapng", paths[0], self.folder / "next"], check=True)
        paths[0] = self.folder / "next"
        subprocess.run(["mergecap", "-F", "pcap", "-w", self.folder / "merged", *paths], check=True)
        expected = read_frames(self.folder / "merged")
        self.assert_plays(paths, expected)
        paths[1].write_bytes(gzip.compress(paths[1].read_bytes()))
        self.assert_plays(paths, expected)
        self.assert_plays([*paths, "-f", "not src port 5"], [one for one in expected if one[34:36] != b"\0\5"])
        self.assertEqual(self.report(*paths), self.report(self.folder / "merged"))

    def test_an_overlap_of_one_packet_is_found_from_the_tail(self):
        first, second = packets(1, [at / 100 for at in range(5001)]), packets(2, [49.995, 51])
        self.assert_order([second, first], by_time(first, second))

    def test_equal_stamps_go_in_the_order_that_the_files_began(self):
        lists = [packets(1, [1, 2, 3]), packets(2, [0, 1, 2, 3]), packets(3, [1, 2, 3])]
        self.assert_order(lists, by_time(lists[1], lists[0], lists[2]))

    def test_recordings_over_a_day_apart_play_as_given(self):
        late, early, later = packets(1, [DAY + 1, DAY + 3]), packets(2, [0, 1]), packets(3, [DAY + 2, DAY + 4])
        self.assert_order([late, early, later], by_time(late, later) + frames(early))
        within = packets(1, [DAY, DAY + 3])
        self.assert_order([within, early], frames(early, within))

    def test_a_list_that_names_a_file_twice_plays_as_given(self):
        late, early = packets(1, [5, 7]), packets(2, [0, 6])
        paths = self.save(late, early)
        os.link(paths[0], self.folder / "hard")
        os.symlink(paths[0], self.folder / "soft")
        for again in (paths[0], f"{self.folder}/./cap0", self.folder / "hard", self.folder / "soft"):
            self.assert_plays([*paths, again], frames(late, early, late))

    def test_a_stray_first_stamp_does_not_move_a_file(self):
        hours = [packets(hour, range(hour * HOUR, hour * HOUR + 200)) for hour in range(3)]
        for strays in ({0: ZERO}, dict.fromkeys(range(100), ZERO), {0: -60 * DAY}, {0: 9 * YEAR}, {0: 5 * HOUR}):
            with self.subTest(first=strays[0], count=len(strays)):
                self.assert_order([hours[2], restamp(hours[1], strays), hours[0]], frames(*hours))

    def test_a_stray_stamp_does_not_hold_its_file_back(self):
        one, other = packets(1, [at / 10 for at in range(300)]), packets(2, [at / 10 + 0.05 for at in range(900)])
        for place in (1, 150, 299):
            # It goes straight after the packet before it.
            expected = by_time(restamp(one, {place: one[place - 1][0]}), other)
            for stray in (ZERO, 9 * YEAR) + (18 * HOUR,) * (place < 299):
                with self.subTest(place=place, stray=stray):
                    self.assert_order([restamp(one, {place: stray}), other], expected)

    def test_more_files_overlap_than_the_limit_on_descriptors(self):
        lists = [packets(at, [at / 1000, 1 + at / 1000]) for at in range(300)]
        self.assert_plays(self.save(*lists), by_time(*lists), preexec_fn=limit_descriptors(64, 64))
        paths = self.save(*lists[:100], compress=True)
        self.assert_plays(paths, by_time(*lists[:100]), preexec_fn=limit_descriptors(64, 512))
        result = run(*self.command(*paths), preexec_fn=limit_descriptors(64, 64))
        self.assertEqual(result.returncode, 1)
        self.assertIn("raise ulimit -n", result.stderr)

    def test_damage_in_a_merge_names_its_file_and_lets_the_others_finish(self):
        good, cut = packets(1, range(0, 40, 2)), packets(2, range(1, 11, 2))
        later, apart = packets(3, [31]), packets(4, [50])
        paths = self.save(good, cut, later, apart)
        paths[1].write_bytes(pcap(cut)[:-1])
        result = self.assert_plays(paths, by_time(good, cut[:-1], later, apart), status=1)
        self.assertRegex(result.stderr, rf"cap1 is cut short.* {len(pcap(cut[:-1]))}\b")
        self.assertFalse(json.loads(result.stdout)["complete"])

    def test_totals_after_damage_are_the_same_however_the_files_are_read(self):
        # The third begins after both faults, and overlaps only the part of the first that is lost.
        spans = [(0, 30), (5, 15), (25, 40), (35, 45), (50, 51)]
        lists = [packets(at, [tick / 1000 for tick in range(a * 1000, b * 1000)]) for at, (a, b) in enumerate(spans)]
        paths = self.save(*lists)
        damaged, place = bytearray(pcap(lists[0])), len(pcap(lists[0][:12_000]))
        damaged[place + 8 : place + 12] = b"\xff" * 4
        paths[0].write_bytes(damaged)
        paths[1].write_bytes(pcap(lists[1])[:-1])
        for flags in (["--threads", 1], ["--threads", 4], ["--alerts"], ["-c", 10**6]):
            with self.subTest(flags=flags):
                result = run(*paths, *flags, "--backend", "cpu", "--report", "json")
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stderr, rf"cap0 .* {place}\b")
                self.assertEqual(json.loads(result.stdout)["packets"], 12_000 + 9_999 + 15_000 + 10_000 + 1000)

    def test_files_that_are_empty_cut_or_no_captures_are_named_and_lose_no_other(self):
        lists = [packets(at, range(at * 100, at * 100 + 50)) for at in range(4)]
        for compress in (False, True):
            paths = self.save(*lists, compress=compress)
            paths[1].write_bytes(gzip.compress(pcap(lists[1]))[:-1] if compress else pcap(lists[1]) + b"?")
            bad = [
                self.file(name, content)
                for name, content in (("zero", b""), ("stump", pcap([])[:9]), ("notes", "Notes"))
            ]
            for flags in (["--threads", 1], ["--threads", 4], ["--alerts"]):
                with self.subTest(compress=compress, flags=flags):
                    result = run(bad[0], *paths[:2], *bad[1:], *paths[2:], *flags, "--report", "json")
                    report = json.loads(result.stdout)
                    self.assertEqual((result.returncode, report["packets"], report["complete"]), (1, 200, False))
                    for fault in ("zero is empty", "stump is cut short", "notes is not a pcap", "cap1 is cut short"):
                        self.assertEqual(result.stderr.count(fault), 1, result.stderr)
                    self.assertIn("zero and 3 more", result.stderr)
            self.assert_plays([*bad, *paths], frames(*lists), status=1)
        result = run(bad[0], bad[2], "--report", "json")
        self.assertEqual((result.returncode, result.stdout), (1, ""))

    def test_a_limit_after_a_fault_does_not_hide_it(self):
        paths = self.save(packets(1, range(10)), packets(2, [20 + at / 1000 for at in range(50_000)]))
        paths[0].write_bytes(paths[0].read_bytes()[:-1])
        for threads in (1, 4):
            for limit in (["-c", 1009], ["--duration", 21]):
                report = self.report(*paths, *limit, "--threads", threads, status=1)
                self.assertEqual((report["packets"], report["complete"]), (1009, False))
            self.assertTrue(self.report(*paths, "--duration", 5, "--threads", threads)["complete"])

    def test_a_limit_does_not_hide_a_file_that_fails_before_its_first_packet(self):
        paths = self.save(*(packets(1, range(start, start + 10)) for start in (0, 10, 20)))
        whole = paths[1].read_bytes()
        for cut in whole[:10], whole[:30], gzip.compress(whole)[:25]:
            paths[1].write_bytes(cut)
            report = self.report(*paths, "--duration", 25, status=1)
            self.assertEqual((report["packets"], report["complete"]), (15, False))

    def test_a_loop_goes_on_past_bad_files(self):
        (sound,) = self.save(packets(1, range(10)))
        cut = self.file("cut", pcap(packets(2, range(10, 21)))[:-1])
        for inputs in [self.file("zero", ""), sound], [sound, cut], [cut]:
            for threads in (1, 4):
                report = self.report(*inputs, "--loop", "-c", 45, "--threads", threads, status=1)
                self.assertEqual((report["packets"], report["complete"]), (45, False))

    def test_a_fault_past_a_limit_is_none_on_any_threads(self):
        cut = self.file("cut", pcap(packets(1, [at / 1000 for at in range(9000)]))[:-1])
        for threads in (1, 4):
            self.assertTrue(self.report(cut, "-c", 6000, "--threads", threads)["complete"])

    def test_fifos_that_are_written_in_turn_are_all_read_even_after_a_cut_one(self):
        lists = [packets(at, [at * 10 + tick / 1000 for tick in range(5000)]) for at in range(3)]
        process, fifos = self.start_on_fifos(3)
        for fifo, content in zip(fifos, (pcap(lists[0])[:-1], pcap(lists[1]), pcap(lists[2])), strict=True):
            fifo.write_bytes(content)
        self.assertEqual(process.wait(60), 1)
        self.assert_frames(frames(lists[0][:-1], *lists[1:]))

    def test_pipes_are_merged(self):
        lists = [packets(at, [tick / 1000 + at / 1e4 for tick in range(20_000)]) for at in range(3)]
        contents = [pcap(one) for one in lists]
        process, fifos = self.start_on_fifos(3)
        for fifo, content in zip(fifos, contents, strict=True):
            self.write_in_background(fifo, content)
        self.assertEqual(process.wait(60), 0)
        self.assert_frames(by_time(*lists))

    def test_a_silent_pipe_does_not_stall_the_others(self):
        busy = packets(1, [at / 1000 for at in range(20_000)])
        process, (_never_opened, header_only, last) = self.start_on_fifos(3, "-c", len(busy))
        self.write_in_background(last, pcap(busy))
        with header_only.open("wb", buffering=0) as writer:
            writer.write(pcap([]))
            self.assertEqual(process.wait(60), 0)
        self.assert_frames(frames(busy))

    def test_a_trickle_from_a_slow_clock_does_not_stall_the_others(self):
        process, (slow, busy) = self.start_on_fifos(2, "-c", 5000)
        self.write_in_background(busy, pcap(packets(1, [HOUR] * 5000)))
        with slow.open("wb", buffering=0) as writer:
            writer.write(pcap([]))
            for packet in packets(2, [at / 5 for at in range(150)]):
                try:
                    writer.write(pcap([packet])[24:])
                except BrokenPipeError:
                    break
                time.sleep(0.2)
            else:
                self.fail("the busy pipe waited for the slow one to end")
        self.assertEqual(process.wait(60), 0)
