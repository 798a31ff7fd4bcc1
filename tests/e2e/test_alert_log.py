"""The alert log on a full disk and on pipes: whole lines, no waiting, and no loss that passes for success."""

import fcntl
import json
import os
import resource
import subprocess

from harness import PORTGLOW, Case, pcap, run, wait_for
from probe import Probe
from test_alerts import flood


def events(text):
    return [json.loads(line)["event"] for line in text.splitlines()]


class AlertLog(Case):
    def setUp(self):
        super().setUp()
        self.capture = self.file("flood.pcap", pcap(flood()))
        self.log = self.folder / "log"
        self.heard = self.folder / "heard"
        self.program = self.file("program", f"#!/bin/sh\ncat >>{self.heard}\n")
        self.program.chmod(0o755)

    def start(self, *arguments, **options):
        return run(self.capture, "--report", "json", *arguments, **options)

    def reader(self):
        return open(os.open(self.log, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)

    def read_lines(self, reader, count):
        pieces = []
        wait_for(lambda: pieces.append(reader.read() or b"") or b"".join(pieces).count(b"\n") >= count, "the lines")
        return b"".join(pieces)

    def test_a_full_disk_fails_the_run_and_leaves_whole_lines(self):
        self.start("--alert-log", self.log)
        first = self.log.read_text()
        limit = len(first) + len(first.splitlines()[0]) + 50
        result = self.start(
            "--alert-log", self.log, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        )
        self.assertEqual(result.returncode, 1)
        self.assertIn("alerts are missing", result.stderr)
        self.assertTrue(json.loads(result.stdout)["complete"])
        self.assertEqual(self.start("--alert-log", self.log).returncode, 0)
        self.assertEqual(events(self.log.read_text()), ["start", "end", "start", "start", "end"])
        self.assertEqual(self.start("--alert-log", "/dev/full").returncode, 1)

    def test_lines_wait_for_room_on_the_disk(self):
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)

        def leave_little_room():
            resource.setrlimit(resource.RLIMIT_FSIZE, (50, unlimited[1]))

        probe = Probe(self, self.capture, "--alert-log", self.log, preexec_fn=leave_little_room)
        self.assertIn(b"File too large", probe.process.stderr.readline())
        resource.prlimit(probe.process.pid, resource.RLIMIT_FSIZE, unlimited)
        probe.counted(6025)
        self.assertEqual(probe.stop(), 0)
        self.assertEqual(events(self.log.read_text()), ["start", "end"])

    def test_packets_that_could_not_be_saved_fail_the_run(self):
        folder = self.folder / "captures"
        result = self.start(
            "--alert-captures", folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
        )
        self.assertEqual((result.returncode, os.listdir(folder)), (1, []))

    def test_a_program_that_could_not_be_run_fails_the_run(self):
        self.program.write_text("#!/absent\n")
        result = self.start("--on-alert", self.program)
        self.assertEqual(result.returncode, 1)
        self.assertIn("was not run for 1 of the alerts", result.stderr)

    def test_a_program_that_fails_fails_the_run(self):
        self.program.write_text("#!/bin/sh\nexit 3\n")
        result = self.start("--on-alert", self.program)
        self.assertEqual(result.returncode, 1)
        self.assertIn("failed with status 3", result.stderr)

    def test_a_line_that_was_torn_before_spoils_no_other(self):
        self.log.write_text('{"event": "sta')
        self.start("--alert-log", self.log)
        self.assertEqual(events(self.log.read_text().partition("\n")[2]), ["start", "end"])

    def test_a_fifo_that_nobody_reads(self):
        os.mkfifo(self.log)
        result = self.start("--alert-log", self.log, "--on-alert", self.program)
        self.assertEqual(result.returncode, 1)
        self.assertIn("no reader", result.stderr)
        self.assertEqual(events(self.heard.read_text()), ["start"])

    def test_one_reader_gets_every_line_and_then_the_end(self):
        os.mkfifo(self.log)
        with subprocess.Popen(["cat", self.log], stdout=subprocess.PIPE) as reader:
            self.addCleanup(reader.kill)
            self.assertEqual(self.start("--alert-log", self.log).returncode, 0)
            self.assertEqual(events(reader.communicate(timeout=60)[0]), ["start", "end"])

    def test_a_stalled_reader_holds_nothing_up_and_misses_nothing(self):
        os.mkfifo(self.log)
        with self.reader() as reader, self.log.open("wb", buffering=0) as filler:
            room = fcntl.fcntl(filler, fcntl.F_GETPIPE_SZ)
            filler.write(b"\n" * room)
            probe = Probe(self, self.capture, "--alert-log", self.log, "--on-alert", self.program)
            wait_for(self.heard.exists, "the program")
            probe.counted(6025)
            self.assertEqual(events(self.read_lines(reader, room + 2)[room:]), ["start", "end"])
            self.assertEqual(probe.stop(), 0)

    def test_the_next_reader_gets_what_came_after_one_left(self):
        os.mkfifo(self.log)
        with self.reader():
            probe = Probe(self, "-r", "-", "--alert-log", self.log, "--on-alert", self.program, stdin=subprocess.PIPE)
        probe.process.stdin.write(self.capture.read_bytes())
        probe.process.stdin.close()
        probe.process.stdin = None
        wait_for(self.heard.exists, "the program")
        with self.reader() as reader:
            self.assertEqual(events(self.read_lines(reader, 2)), ["start", "end"])
            self.assertEqual(probe.stop(), 0)

    def test_standard_output_that_was_closed(self):
        reading, writing = os.pipe()
        os.close(reading)
        command = [PORTGLOW, self.capture, "--no-window", "--speed", "max", "--exit-at-end", "--alert-log", "-"]
        result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True, timeout=60)
        os.close(writing)
        self.assertEqual(result.returncode, 1)
        self.assertIn("alerts are missing", result.stderr)
