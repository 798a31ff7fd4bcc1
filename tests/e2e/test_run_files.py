"""A slip on the command line, or a start that fails, changes no file."""

import os
import resource
import shutil
import socket
import struct
import subprocess

from harness import PORTGLOW, Case, pcap, run, udp_frame, wait_for
from probe import Probe
from test_alerts import flood
from window import WindowCase

SMALL = ("--size", "320x200")


class Files(Case):
    def setUp(self):
        super().setUp()
        self.capture = self.file("a.pcap", pcap((n, udp_frame(40000, 53, bytes(18))) for n in range(3)))

    def contents(self):
        return {
            path.name: path.is_file() and (path.read_bytes(), path.stat().st_ino, path.stat().st_mtime_ns)
            for path in self.folder.rglob("*")
        }

    def start(self, *arguments, **options):
        environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
        return run(*arguments, "--backend", "cpu", cwd=self.folder, env=environment, **options)

    def succeeds(self, *arguments, **options):
        result = self.start(*arguments, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def changes_nothing(self, status, words, *arguments, **options):
        before = self.contents()
        result = self.start(*arguments, **options)
        with self.subTest(arguments=arguments):
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertIn(words, result.stderr)
            self.assertEqual(self.contents(), before)
        return result.stdout


class Slips(Files):
    def test_the_demo_is_saved_only_when_asked_for(self):
        for output in ("-w", "a.pcap"), ("-w", "new.pcap"), ("--alert-log", "log"), ("--alert-captures", "caps"):
            self.changes_nothing(2, "--demo", *output, "--report", "json")
        self.succeeds("--demo", "-c", 5, "-w", "a.pcap")
        self.assertEqual(self.report(self.capture)["packets"], 5)

    def test_a_picture_of_the_implied_demo_replaces_nothing(self):
        picture = ("--screenshot", "shot.png", "--duration", 1, *SMALL)
        self.succeeds(*picture)
        self.changes_nothing(2, "--demo", *picture)

    def test_an_output_replaces_only_its_own_kind(self):
        self.file("b.pcap", self.capture.read_bytes())
        self.file("b.y4m", self.capture.read_bytes())
        self.file("b.pcap.gz", b"\x1f\x8b\x08\0")
        self.file("notes", "my notes\n")
        self.succeeds("a.pcap", "--state", "wall", "--report", "json")
        for option, name in [
            ("--screenshot", "b.pcap"),
            ("--screenshot", "notes"),
            ("--video", "b.y4m"),
            ("--alert-log", "b.pcap"),
            ("--alert-log", "wall"),
            ("-w", "b.pcap.gz"),
            ("-w", "notes"),
            ("-w", "wall"),
        ]:
            self.changes_nothing(2, f"{name} holds", option, name, "a.pcap")

    def test_a_glob_after_w_replaces_nothing(self):
        self.succeeds("-w", "b.pcap", "a.pcap")
        self.changes_nothing(2, "heads a list of files", "-w", "a.pcap", "b.pcap")
        self.succeeds("-w", "b.pcap", "-r", "a.pcap")

    def test_a_name_does_not_make_a_file_a_capture(self):
        for content in b"my notes\n", b"snoop\0\0\0\0\0\0\2\0\0\0\4":
            self.file("old.cap", content)
            self.changes_nothing(2, "would be spoilt", "a.pcap", "-w", "old.cap")

    def test_the_demo_pages_nobody_unless_asked(self):
        self.changes_nothing(2, "--demo", "--report", "json", "--on-alert", "true")

    def test_a_cut_input_with_no_match_replaces_earlier_matches(self):
        self.succeeds("a.pcap", "-w", "hits.pcap")
        self.file("cut.pcap", self.capture.read_bytes()[:-5])
        self.assertEqual(self.start("cut.pcap", "--match", "absent", "-w", "hits.pcap").returncode, 1)
        self.assertEqual((self.folder / "hits.pcap").stat().st_size, 24)

    def test_earlier_output_is_replaced(self):
        outputs = ("-w", "saved", "--screenshot", "shot", "--video", "film.y4m", "--fps", 1, *SMALL)
        self.succeeds("a.pcap", *outputs)
        before = self.contents()
        self.succeeds("a.pcap", "-c", 1, *outputs)
        for name in "saved", "shot", "film.y4m":
            self.assertNotEqual((self.folder / name).read_bytes(), before[name][0])
        self.assertEqual(self.report(self.folder / "saved")["packets"], 1)
        self.succeeds("a.pcap", "-f", "tcp", "-w", "saved")
        self.assertEqual(self.report(self.folder / "saved")["packets"], 0)

    def test_an_output_that_cannot_be_finished_leaves_the_old_one(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        videos = ["film.y4m", *(["film.mp4"] if shutil.which("ffmpeg") else [])]
        self.file("a.pcap", pcap((n / 10, udp_frame(40000, 53, bytes(18))) for n in range(30)))
        for output in ("--screenshot", "shot"), ("-w", "saved"), *(("--video", name, "--fps", 1) for name in videos):
            self.succeeds("a.pcap", *output, *SMALL)
            (self.folder / output[1]).chmod(0o640)
            self.changes_nothing(1, f" {output[1]}: ", "a.pcap", *output, *SMALL, preexec_fn=limit_file_size)
            self.succeeds("a.pcap", *output, *SMALL)
            self.assertEqual((self.folder / output[1]).stat().st_mode & 0o777, 0o640)

    def test_a_capture_can_be_filtered_onto_itself_through_a_pipe(self):
        self.file("big.pcap", pcap((n, udp_frame(40000, 53 + n % 2, bytes(1000))) for n in range(8000)))
        with subprocess.Popen(["cat", self.folder / "big.pcap"], stdout=subprocess.PIPE) as feeder:
            self.succeeds("-", "-f", "port 53", "-w", "big.pcap", stdin=feeder.stdout)
        self.assertEqual(self.report(self.folder / "big.pcap")["packets"], 4000)

    def test_giving_up_on_a_silent_pipe_leaves_the_old_capture(self):
        os.mkfifo(self.folder / "fifo")
        before = self.contents()
        with subprocess.Popen([PORTGLOW, "fifo", "-w", "a.pcap"], cwd=self.folder, stderr=subprocess.PIPE) as program:
            wait_for(lambda: len(self.contents()) > len(before), "the draft")
            program.terminate()
        self.assertEqual(self.contents(), before)

    def test_a_replaced_picture_keeps_its_links(self):
        self.succeeds("a.pcap", "--screenshot", "shot", *SMALL)
        (self.folder / "soft").symlink_to("shot")
        self.succeeds("a.pcap", "--screenshot", "soft", *SMALL)
        os.link(self.folder / "shot", self.folder / "hard")
        before = (self.folder / "hard").read_bytes()
        self.succeeds("a.pcap", "-c", 1, "--screenshot", "soft", *SMALL)
        self.assertNotEqual((self.folder / "hard").read_bytes(), before)

    def test_a_replaced_capture_keeps_its_access_list(self):
        owner, user, group, mask, others = (1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)
        rights = struct.pack("<I", 2) + b"".join(
            struct.pack("<HHi", *row) for row in (owner, user, group, mask, others)
        )
        saved = self.file("saved.pcap", pcap([]))
        try:
            os.setxattr(saved, "system.posix_acl_access", rights)
        except OSError as error:
            self.skipTest(f"this file system has no access lists: {error}")
        self.succeeds("a.pcap", "-w", saved)
        self.assertNotEqual(saved.read_bytes(), pcap([]))
        self.assertEqual(os.getxattr(saved, "system.posix_acl_access"), rights)

    def test_a_linked_capture_becomes_pcapng_under_both_names(self):
        self.file("ethernet.pcap", pcap([(1, udp_frame(1, 2))] * 3))
        self.file("raw.pcap", pcap([(2, udp_frame(1, 3)[14:])] * 2, link=101))
        os.link(self.file("saved.pcap", pcap([])), self.folder / "hard")
        self.succeeds("ethernet.pcap", "raw.pcap", "-w", "saved.pcap")
        self.assertEqual(self.report(self.folder / "hard")["ports"]["udp"]["dst"], {"2": 3, "3": 2})

    def test_no_output_is_a_file_that_the_run_reads(self):
        self.file("typed", "")
        (self.folder / "soft").symlink_to("typed")
        os.link(self.folder / "typed", self.folder / "hard")
        for reader in "-r", "--hosts", "--match-file", "--config", "--script", "--captions":
            for output in ("-w", "typed"), ("--screenshot", "soft"), ("--alert-log", "hard"), ("--state", "./typed"):
                self.changes_nothing(2, "is both", "a.pcap", reader, "typed", *output)

    def test_outputs_that_do_not_exist_yet_cannot_share_a_name(self):
        (self.folder / "link").symlink_to("t")
        (self.folder / "here").symlink_to(".")
        for name in "t", "link", "here/t", self.folder / "t", "t.lock", "t.portglow-draft", "t.damaged-1":
            self.changes_nothing(2, "is both", "a.pcap", "--state", "t", "--set-aside-damaged", "-w", name)
        self.changes_nothing(2, "is both", "a.pcap", "--alert-log", "t", "--screenshot", "t")
        self.changes_nothing(2, "is both", "a.pcap", "--alert-captures", "d/", "--alert-log", "d/t", "-w", "d/./t")
        self.succeeds("a.pcap", "--alert-log", "/dev/null", "-w", "/dev/null")

    def test_outputs_may_lie_in_the_new_folder_of_captures(self):
        self.succeeds("a.pcap", "--alert-captures", "d", "--alert-log", "d/log", "--state", "d/t", "-w", "d/w")
        self.assertEqual(sorted(os.listdir(self.folder / "d")), ["log", "t", "t.lock", "w"])

    def test_redirected_streams_are_files_of_the_run(self):
        with self.capture.open("rb") as source:
            self.changes_nothing(2, "standard input", "-r", "-", "-w", "a.pcap", stdin=source)
        piped = {"capture_output": False, "stderr": subprocess.PIPE}
        with self.capture.open("ab") as sink:
            self.changes_nothing(2, "standard output", "a.pcap", "--report", "json", stdout=sink, **piped)
        with (self.folder / "out").open("wb") as sink:
            for option in "-w", "--alert-log":
                arguments = ("a.pcap", option, "out", "--report", "json")
                self.changes_nothing(2, "standard output", *arguments, stdout=sink, **piped)
            command = [PORTGLOW, self.capture, "--report", "json"]
            self.assertEqual(subprocess.run(command, stdout=sink, stderr=sink).returncode, 0)

    def test_state_leaves_the_files_beside_it(self):
        beside = self.file("t.new", self.capture.read_bytes())
        self.succeeds("t.new", "--state", "t", "--report", "json")
        self.assertEqual(beside.read_bytes(), self.capture.read_bytes())


class FailedStarts(Files):
    def test_nothing_is_made_emptied_or_renamed(self):
        self.file("old.pcap", self.capture.read_bytes())
        self.file("damaged", "PGSTATE\ndamage")
        self.file("wrong.script", "0 no-such-command\n")
        taken = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(taken.close)
        for outputs in ("-w", "old.pcap", "--state", "damaged"), ("-w", "new.pcap", "--state", "new"):
            for status, words, *fault in [
                (1, "display", "--view", "ports"),
                (1, "wrong.script", "--screenshot", "shot.png", "--script", "wrong.script"),
                (1, "in use", "--no-window", "--metrics", taken.getsockname()[1]),
                (2, "prot", "-f", "prot 53 and"),
                (2, "--on-alert", "--on-alert", "./absent"),
                (2, ".mp4", "--video", "film.avi", *SMALL),
                (1, "shot.png", "--screenshot", "absent/shot.png"),
            ]:
                alerts = ("--alert-log", "log", "--alert-captures", "caps", "--set-aside-damaged")
                self.changes_nothing(status, words, "a.pcap", *outputs, *alerts, *fault)

    def test_an_input_that_gives_no_packet_replaces_nothing(self):
        self.succeeds("a.pcap", "--screenshot", "shot.png", *SMALL)
        self.succeeds("a.pcap", "--video", "film.y4m", "--speed", "60", *SMALL)
        pictures = ("--screenshot", "shot.png", *SMALL), ("--video", "film.y4m", *SMALL)
        for output in ("-w", "a.pcap"), ("-w", "new.pcap"), *pictures:
            self.changes_nothing(1, "standard input", "-r", "-", *output, input="ssh: connection refused\n" * 9)


class Looking(Files):
    def test_saved_history_is_shown_while_another_run_holds_it(self):
        self.succeeds(self.file("flood.pcap", pcap(flood())), "--state", "wall", "--report", "json")
        # It saved at its start, and will not again for a minute.
        holder = Probe(self, self.capture, "--state", self.folder / "wall")
        ignored = ("--alert-log", "log", "--alert-captures", "caps", "--set-aside-damaged")
        self.changes_nothing(0, "", "--state", "wall", "--report", "text", *ignored)
        report = self.report("--state", self.folder / "wall")
        self.assertEqual(report["ports"]["udp"]["src"], {"123": 6025})
        self.assertEqual(report["this_run"], {"packets": 0, "bytes": 0})
        self.assertEqual([alert["kind"] for alert in report["alerts"]], ["flood"])
        self.assertEqual(holder.stop(), 0)

    def test_a_picture_is_of_the_history_and_not_of_today(self):
        self.succeeds("a.pcap", "--state", "three", "--report", "json")
        self.succeeds("a.pcap", "--state", "none", "-f", "tcp", "--report", "json")
        before, pictures = self.contents(), []
        for choice in ["three"], ["three"], ["none"], ["three", "--duration", 1.5]:
            self.succeeds("--state", *choice, "--screenshot", "shot.png", "--size", "1280x720")
            pictures.append((self.folder / "shot.png").read_bytes())
        (self.folder / "shot.png").unlink()
        self.assertEqual(self.contents(), before)
        self.assertEqual(pictures[0], pictures[1])
        self.assertEqual(len(set(pictures)), 3)

    def test_what_cannot_be_looked_at(self):
        self.file("damaged", "PGSTATE\ndamage")
        self.changes_nothing(1, "does not exist", "--state", "absent", "--report", "json")
        self.changes_nothing(1, "damaged", "--state", "damaged", "--set-aside-damaged", "--report", "json")
        self.changes_nothing(2, "--demo", "--state", "absent", "--no-window")
        for selection in ("-f", "udp"), ("-c", 5), ("--duration", 5), ("--top-conversations", 5):
            self.changes_nothing(2, "no packets for", "--state", "absent", "--report", "json", *selection)


class LookingInAWindow(WindowCase):
    def test_its_packets_are_no_longer_kept(self):
        state = self.folder / "wall"
        self.report(self.file("flood.pcap", pcap(flood())), "--state", state)
        window = self.open("--state", state, "--backend", "cpu")
        window.press("Enter")
        wait_for(lambda: "among those still kept" in window.title(), "the inspector's answer")

    def test_it_rewinds_and_saves_nothing(self):
        state = self.folder / "wall"
        self.report(self.file("flood.pcap", pcap(flood())), "--state", state)
        before = state.read_bytes(), state.stat().st_ino
        window = self.open("--state", state, "--backend", "cpu")
        end = window.picture()
        window.press("Space", "Home", "Right")
        self.assertTrue(wait_for(lambda: window.picture() != end, "the past"))
        window.press("Esc")
        self.assertEqual(window.wait()[0], 0)
        self.assertEqual((state.read_bytes(), state.stat().st_ino), before)


class AlertCaptures(Files):
    def fill(self, *inputs):
        """Saves one more capture, which leaves no room for older ones of a megabyte."""
        self.succeeds(*inputs, "--alert-captures", "caps", "--alert-captures-mib", 1, "--report", "json")

    def setUp(self):
        super().setUp()
        self.flood = self.file("flood.pcap", pcap(flood()))
        self.caps = self.folder / "caps"
        self.caps.mkdir()

    def test_only_names_of_our_own_form_are_deleted(self):
        stem = "alert-20200101T000000Z-1-flood"
        kept = [f"{stem}{end}.pcapng" for end in ("-keep", " copy", "_1", "_2b", ".keep")]
        kept += ["alert-2020Tax-0Z-1-flood.pcapng", "alert-20200101T000000Z-1-evidence.pcapng"]
        for name in *kept, f"{stem}.pcapng", f"{stem}_12.pcapng":
            (self.caps / name).write_bytes(bytes(1 << 20))
        self.fill(self.flood)
        self.assertEqual(set(os.listdir(self.caps)), {*kept, "alert-20231114T221325Z-1-flood.pcapng"})

    def test_a_capture_renamed_within_our_form_is_kept(self):
        self.fill(self.flood)
        (saved,) = self.caps.iterdir()
        try:
            os.setxattr(self.flood, "user.test", b"1")
        except OSError:
            self.skipTest("the scratch folder keeps no extended attributes")
        renamed = saved.rename(saved.with_name(saved.name.replace("flood", "flood_2024")))
        os.truncate(renamed, 1 << 20)
        self.fill(self.flood)
        self.assertTrue(renamed.exists())

    def test_an_input_is_never_deleted(self):
        large = self.caps / "alert-20200101T000000Z-1-flood.pcapng"
        large.write_bytes(pcap([*flood(), *((9, udp_frame(1, 2, bytes(60000))) for _ in range(20))]))
        self.fill(large)
        self.assertEqual(len(os.listdir(self.caps)), 2)
