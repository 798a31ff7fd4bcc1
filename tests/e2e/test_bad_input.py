"""Bad input gets one line with the cause, the right exit status, and a report of whatever was read."""

import gzip
import json
import os
import random
import resource
import shutil
import signal
import struct
import subprocess

import capture_files
import headers
from harness import PORTGLOW, Case, pcap, processor_ticks, run, udp_frame, wait_for

FRAME = udp_frame(40000, 53, bytes(18))
FORMATS = ("text", "json", "csv", "ias")
LONGEST_RECORD, MOST_INTERFACES, MOST_HEADERS = 16 << 20, 4096, 256


def classic(count):
    return pcap([]) + pcap([(0, FRAME)])[24:] * count


def next_generation(count):
    return capture_files.pcapng([headers.whole(1, FRAME)] * count)


class BadInput(Case):
    def assert_one_line(self, result, status, pattern):
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertRegex(result.stderr, r"\Aportglow: [^\n]+\n\Z")
        self.assertRegex(result.stderr, pattern)

    def assert_refused(self, arguments, status, pattern, **options):
        result = run(*arguments, "--report", "json", **options)
        self.assert_one_line(result, status, pattern)
        if result.stdout:
            self.assertFalse(json.loads(result.stdout)["complete"])

    def assert_stops(self, content, packets, pattern):
        """The same on one thread, on several and from a pipe."""
        path = self.file("bad", content)
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
            results = [run("-r", "-", "--report", "json", stdin=cat.stdout)]
        for result in results + [run(path, "--threads", threads, "--report", "json") for threads in (1, 4)]:
            self.assert_one_line(result, 1, pattern)
            report = json.loads(result.stdout)
            self.assertEqual((report["packets"], report["complete"]), (packets, False))

    def test_files_that_cannot_be_read(self):
        for path, pattern in (
            (self.folder / "missing.pcap", "missing.pcap.*No such file"),
            (self.file("nothing.pcap", b""), "nothing.pcap is empty"),
            (self.folder, "is a folder"),
            (self.file("notes.txt", "These are notes, and no capture at all.\n"), "notes.txt is not a pcap"),
            (self.file("notes.gz", gzip.compress(b"These are notes, and no capture.\n")), "notes.gz is not a pcap"),
            (self.file("noise", random.Random(1).randbytes(100_000)), "noise is not a pcap"),
            (self.file("stump.pcap", pcap([])[:10]), "stump.pcap is cut short"),
            ("/dev/zero", "not a pcap"),
            (self.folder / "two\nlines\x1b[2J", r"two\\x0alines\\x1b"),
        ):
            with self.subTest(path=path):
                self.assert_refused(["-r", path], 1, pattern)
        self.assert_refused(["-r", "-"], 1, "standard input is empty", input="")

    def test_a_file_without_read_permission(self):
        path = self.file("private.pcap", classic(1))
        path.chmod(0)
        # Root reads anything, until it gives up the right to.
        prefix = [] if os.getuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
        if prefix and (not shutil.which("setpriv") or subprocess.run([*prefix, "test", "!", "-r", path]).returncode):
            self.skipTest("root cannot give up its rights here")
        result = subprocess.run([*prefix, PORTGLOW, path, "--report", "json"], capture_output=True, text=True)
        self.assert_one_line(result, 1, "private.pcap.*Permission denied.*chmod")

    def test_a_missing_file_late_in_a_playlist_is_found_before_any_reading(self):
        result = run(self.file("good.pcap", classic(1)), self.folder / "typo.pcap", "--report", "json")
        self.assert_one_line(result, 1, "typo.pcap")
        self.assertEqual(result.stdout, "")

    def test_wrong_usage(self):
        path = self.file("good.pcap", classic(1))
        for arguments, pattern in (
            (["-f", "prot 53"], "prot 53"),
            (["-f", "port 99999"], "99999"),
            (["--tunnels", "middle"], "outer.*inner"),
            (["--backend", "opencl"], "cuda"),
            (["--threads", "-1"], "threads"),
            (["--threads", "1000000"], "threads"),
            (["-c", "ten"], "ten"),
            (["-c", "18446744073709551616"], "18446744073709551616"),
            (["--duration", "nan"], "duration"),
            (["--size", "big"], "size"),
            (["--gpu", "0,,x"], "gpu"),
            (["--tunels", "inner"], "tunnels"),
            (["--demo"], "demo"),
        ):
            with self.subTest(arguments=arguments):
                self.assert_refused(["-r", path, *arguments], 2, pattern)
        self.assert_one_line(run("--report", "json", "-r"), 2, "-r|--read")

    def test_an_unknown_interface(self):
        self.assert_refused(["-i", "nosuch0"], 1, "nosuch0")

    def test_a_header_alone_is_an_empty_capture(self):
        for content in (
            classic(0),
            capture_files.section(),
            capture_files.section() + capture_files.interface(1),
            gzip.compress(classic(0)),
        ):
            result = run(self.file("empty", content), "--report", "json")
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            report = json.loads(result.stdout)
            self.assertEqual((report["packets"], report["complete"]), (0, True))

    def test_cut_short(self):
        for build in (classic, next_generation):
            sound = len(build(29_999))
            for kept in (1, 15, 50):
                self.assert_stops(build(30_000)[: sound + kept], 29_999, f"cut short.* {sound}\\b")

    def test_damaged_in_the_middle(self):
        for build, field, value in (
            (classic, 8, 0xFFFFFFF0),
            (next_generation, 4, 0),
            (next_generation, 4, 93),
            (next_generation, 8, 5),
            (next_generation, 20, 61),
            (next_generation, 88, 96),
        ):
            with self.subTest(format=build.__name__, field=field, value=value):
                content, sound = bytearray(build(45_000)), len(build(20_000))
                struct.pack_into("<I", content, sound + field, value)
                self.assert_stops(content, 20_000, f"damaged.* {sound}\\b")

    def test_truncated_while_being_read(self):
        for options in (["--threads", 1], ["--threads", 4], ["-c", 1 << 60]):
            # A sparse file holds billions of empty records, so the reader is sure to be under way.
            path = self.file("shrinking.pcap", classic(4))
            os.truncate(path, 1 << 40)
            command = [PORTGLOW, path, *map(str, options), "--backend", "cpu", "--report", "json"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
                self.addCleanup(process.kill)
                try:
                    wait_for(lambda pid=process.pid: processor_ticks(pid) > 20, "the reading to begin")
                finally:
                    os.truncate(path, 0)
                output, errors = process.communicate(timeout=60)
            self.assert_one_line(subprocess.CompletedProcess(command, process.returncode, "", errors), 1, "truncated")
            report = json.loads(output)
            self.assertEqual((report["ports"]["udp"]["dst"], report["complete"]), ({"53": 4}, False))

    def test_the_longest_record_is_read_and_a_longer_one_refused(self):
        longest = headers.whole(1, FRAME.ljust(LONGEST_RECORD, b"\0"))
        for build in (capture_files.classic, capture_files.pcapng):
            report = self.report(self.file("long", build([longest, headers.whole(1, FRAME)])))
            self.assertEqual((report["bytes"], report["ports"]["udp"]["dst"]), (LONGEST_RECORD + 60, {"53": 2}))
        self.assert_stops(classic(2) + struct.pack("<4I", 0, 0, LONGEST_RECORD + 1, 60) + FRAME, 2, "16 MiB")
        self.assert_stops(next_generation(2) + struct.pack("<II", 6, 2**32 - 4) + FRAME, 2, "16 MiB")

    def test_the_most_interfaces(self):
        content = next_generation(2) + capture_files.interface(1) * (MOST_INTERFACES - 1)
        self.assertEqual(self.report(self.file("many", content + content))["packets"], 4)
        self.assert_stops(content + capture_files.interface(1), 2, "4,?096")

    def test_headers_past_the_depth_limit_count_under_a_reason(self):
        frames = [FRAME[:12] + b"\x81\0\0\1" * tags + FRAME[12:] for tags in (MOST_HEADERS - 8, 50_000)]
        result = run(self.file("deep.pcap", pcap((0, frame) for frame in frames)), "--report", "json")
        report = json.loads(result.stdout)
        self.assertEqual((report["packets"], report["ports"]["udp"]["dst"]), (2, {"53": 1}))
        self.assertRegex(result.stdout, r'"too_deep": ?1\b')

    def test_output_that_cannot_be_written(self):
        path = self.file("good.pcap", classic(1))
        reader, writer = os.pipe()
        os.close(reader)
        with open("/dev/full", "w") as full, open(writer, "w") as closed:
            for output, pattern in ((full, "No space left"), (closed, "Broken pipe")):
                for arguments in [[path, "--report", name] for name in FORMATS] + [["--help"]]:
                    with self.subTest(pattern=pattern, arguments=arguments):
                        result = run(*arguments, capture_output=False, stdout=output, stderr=subprocess.PIPE)
                        self.assert_one_line(result, 1, pattern)

    def test_a_disk_that_fills_part_way(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

        path = self.file("ports.pcap", pcap((0, udp_frame(port, port)) for port in range(5000)))
        with (self.folder / "report.json").open("w") as output:
            options = {"capture_output": False, "stdout": output, "stderr": subprocess.PIPE, "preexec_fn": limit}
            self.assert_one_line(run(path, "--report", "json", **options), 1, "too large")
