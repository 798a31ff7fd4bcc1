"""Compressed files, pipes and playlists."""

import fcntl
import gzip
import json
import os
import pty
import select
import shutil
import signal
import subprocess
import termios
import zlib

import capture_files
import headers
from harness import PORTGLOW, Case, pcap, run, udp_frame, wait_for

COMPRESSORS = ("gzip", "zstd", "lz4", "xz", "bzip2")
FRAMES = [udp_frame(1000 + at % 50, 53, at.to_bytes(4, "big") * (at % 40)) for at in range(20_000)]
CLASSIC = pcap((at / 1000, frame) for at, frame in enumerate(FRAMES))
NEXT_GENERATION = capture_files.pcapng(headers.whole(1, frame) for frame in FRAMES)


def compress(tool, content):
    return subprocess.run([tool, "-1", "-c"], input=content, capture_output=True, check=True).stdout


def write_and_wait(process, piece):
    if piece:
        process.stdin.write(piece)
    wait_for(lambda: fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4)) == bytes(4), "the pipe to be read")


class FileInput(Case):
    def assert_copies(self, report, copies):
        self.assertTrue(report["complete"])
        self.assertEqual(report["bytes"], copies * sum(map(len, FRAMES)))
        self.assertEqual(report["ports"]["udp"]["src"], {str(1000 + at): copies * 400 for at in range(50)})

    def piped(self, content, *arguments):
        result = run("-r", "-", *arguments, "--report", "json", input=content, text=False)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def start(self, *arguments, **options):
        command = [PORTGLOW, *map(str, arguments), "--report", "json"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        """Waits for the report while the input stays open."""
        self.assertEqual(process.wait(60), status)
        return json.loads(process.stdout.read())

    def each_compressor(self, check):
        for tool in COMPRESSORS:
            with self.subTest(tool):
                if not shutil.which(tool):
                    self.skipTest(f"{tool} not installed")
                check(tool)

    def test_compression_is_known_by_content_from_a_file_or_a_pipe(self):
        def check(tool):
            self.assert_copies(self.report(self.file("misnamed.pcap", compress(tool, NEXT_GENERATION))), 1)
            self.assert_copies(self.piped(compress(tool, CLASSIC)), 1)

        self.each_compressor(check)

    def test_concatenated_compressed_streams(self):
        def check(tool):
            content = compress(tool, CLASSIC[:100_001]) + compress(tool, CLASSIC[100_001:])
            self.assert_copies(self.report(self.file("parts", content)), 1)

        self.each_compressor(check)

    def test_a_compressed_file_that_is_cut_short_keeps_what_was_read(self):
        def check(tool):
            content = compress(tool, CLASSIC[:1_000_000]) + compress(tool, CLASSIC[1_000_000:])[:-100]
            report = self.report(self.file("cut", content), status=1)
            self.assertFalse(report["complete"])
            self.assertGreater(report["packets"], 6000)

        self.each_compressor(check)

    def test_a_cut_gzip_file_keeps_every_packet_that_zlib_recovers(self):
        whole = gzip.compress(CLASSIC)
        for kept in (300, len(whole) // 2, len(whole) - 3):
            recovered = zlib.decompressobj(31).decompress(whole[:kept])
            plain = json.loads(run(self.file("plain", recovered), "--report", "json").stdout)
            self.assertGreater(plain["packets"], 0)
            self.assertEqual(self.report(self.file("cut.gz", whole[:kept]), status=1), {**plain, "complete": False})

    def test_a_changed_byte_in_a_gzip_file_is_noticed(self):
        changed = gzip.compress(CLASSIC, 0).replace(FRAMES[7], udp_frame(9, 9, FRAMES[7][42:]))
        result = run(self.file("changed.gz", changed), "--report", "json")
        self.assertEqual((result.returncode, json.loads(result.stdout)["complete"]), (1, False))
        self.assertIn("checksum", result.stderr)

    def test_standard_input_as_a_pipe_and_as_a_file(self):
        self.assert_copies(self.piped(CLASSIC), 1)
        self.assert_copies(self.piped(NEXT_GENERATION * 2), 2)
        with self.file("all.pcap", CLASSIC).open("rb") as redirected:
            self.assert_copies(json.loads(run("-", "--report", "json", stdin=redirected).stdout), 1)

    def test_packets_count_before_the_pipe_closes_even_in_small_pieces(self):
        for content in (
            pcap((0, frame) for frame in FRAMES[:2]),
            capture_files.pcapng([headers.whole(1, FRAMES[0])] * 2),
        ):
            process = self.start("-r", "-", "-c", 2)
            for at in range(0, len(content), 11):
                for piece in (content[at : at + 1], content[at + 1 : at + 11]):
                    write_and_wait(process, piece)
            self.assertEqual(self.finish(process)["packets"], 2)

    def test_a_fifo_is_live(self):
        fifo = self.folder / "fifo"
        os.mkfifo(fifo)
        process = self.start("-r", fifo, "-c", len(FRAMES))
        with fifo.open("wb") as writer:
            writer.write(CLASSIC)
            writer.flush()
            self.assert_copies(self.finish(process), 1)

    def test_a_signal_ends_an_idle_pipe_with_a_report(self):
        # Under nohup the program would inherit, and respect, an ignored SIGHUP.
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            process = self.start("-r", "-")
            for part in (pcap([(0, FRAMES[0])] * 5), b"\0"):
                write_and_wait(process, part)
            process.send_signal(number)
            self.assertEqual(self.finish(process)["packets"], 5)

    def test_a_signal_does_not_hide_a_bad_file_beside_a_pipe(self):
        for flags in ([], ["--alerts"]):
            process = self.start(self.file("zero", b""), "-", *flags, stderr=subprocess.DEVNULL)
            for part in (pcap([(0, FRAMES[0])] * 5), b"\0"):
                write_and_wait(process, part)
            process.send_signal(signal.SIGINT)
            self.assertFalse(self.finish(process, status=1)["complete"])

    def test_a_playlist_mixes_formats_and_standard_input(self):
        contents = (CLASSIC, pcap([]), gzip.compress(CLASSIC, 1), NEXT_GENERATION)
        paths = [self.file(f"part {at}", content) for at, content in enumerate(contents)]
        for threads in (1, 4):
            self.assert_copies(self.report("-r", paths[0], *paths[1:], "--threads", threads), 3)
        self.assert_copies(self.piped(CLASSIC, *paths), 4)

    def test_a_packet_limit_spans_the_playlist_in_order(self):
        paths = [self.file(f"{port}.pcap", pcap([(0, udp_frame(port, 9))] * 3)) for port in (3, 1, 2)]
        self.assertEqual(self.report(*paths, "-c", 4)["ports"]["udp"]["src"], {"3": 3, "1": 1})

    def test_a_long_read_shows_progress_on_a_terminal_and_clears_it(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        # A sparse file holds billions of empty records: minutes of reading, in no space.
        path = self.file("long.pcap", pcap([]))
        os.truncate(path, 24 + (1 << 40))
        process = self.start("-r", path, "--threads", 1, stderr=terminal)
        shown = bytearray()

        def last_line():
            while select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 4096))
            return shown.rpartition(b"\r\x1b[K")[2]

        wait_for(lambda: b"%" in last_line(), "the progress bar")
        process.send_signal(signal.SIGINT)
        process.wait(60)
        self.assertFalse(json.loads(process.stdout.read())["complete"])
        wait_for(lambda: b"%" not in last_line(), "the bar to be cleared")
