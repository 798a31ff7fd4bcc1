"""--screenshot and --video, with no display."""

import json
import os
import signal
import subprocess
from unittest import mock

from harness import PORTGLOW, Case, needs, pcap, run, udp_frame, wait_for
from window import png_corner, png_size

SWEEP = pcap((at / 50, udp_frame(40000, at * 600)) for at in range(100))  # just under two seconds
SMALL = ("--size", "321x181", "--fps", 4)


def y4m_frames(path):
    header, _, body = path.read_bytes().partition(b"\n")
    width, height = (int(field[1:]) for field in header.split()[1:3])
    size = len(b"FRAME\n") + 3 * width * height
    assert len(body) % size == 0, "the last frame is cut short"
    return [body[at + 6 : at + size] for at in range(0, len(body), size)]


def probe(path):
    command = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json", path]
    (stream,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["streams"]
    return stream["codec_name"], stream["width"], stream["height"], int(stream["nb_read_frames"])


def corner(path):
    command = ["ffmpeg", "-v", "error", "-i", path, "-frames", "1", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
    return subprocess.run(command, capture_output=True, check=True).stdout[:3]


class Export(Case):
    def setUp(self):
        super().setUp()
        environment = mock.patch.dict(os.environ)
        environment.start()
        self.addCleanup(environment.stop)
        os.environ.pop("DISPLAY", None)
        self.capture = self.file("sweep.pcap", SWEEP)

    def export(self, *arguments, status=0, **options):
        result = run(*SMALL, *arguments, cwd=self.folder, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr

    def shot(self, *arguments, **options):
        self.export(*arguments, "--screenshot", "shot.png", **options)
        return (self.folder / "shot.png").read_bytes()

    def frames(self, *arguments, **options):
        self.export(*arguments, "--video", "video.y4m", **options)
        return y4m_frames(self.folder / "video.y4m")

    def assert_lasts(self, count, *arguments):
        said = self.export(*arguments, "--video", "video.y4m")
        self.assertEqual(len(y4m_frames(self.folder / "video.y4m")), count)
        self.assertIn(f"the video will last {count / 4:.3g} s: {count} frame", said)

    def test_a_screenshot_shows_the_end_or_the_named_moment(self):
        script = ("--script", self.file("late.script", "1.5 theme light"))
        end = self.shot(self.capture, *script)
        self.assertEqual(png_size(end), (321, 181))
        self.assertGreater(min(png_corner(end)), 170)
        self.assertEqual(self.shot(self.capture, *script, "--paused", "--loop"), end)
        self.assertLess(max(png_corner(self.shot(self.capture, *script, "--duration", 1))), 80)

    def test_the_same_flags_give_the_same_frames(self):
        flags = ("--demo", "--start", 40, "--duration", 42)
        frames = self.frames(*flags)
        self.assertEqual(len(set(frames)), 8)
        self.assertTrue(self.frames(*flags, "--threads", 1) == frames)

    def test_length_follows_speed_loop_and_script(self):
        slow = self.file("slow.script", "1 speed 0.5")
        held = self.file("held.script", "0 card 1 Title\n1.5 seek 0.5\nend hold 0.5")
        for flags, count in (
            (("--speed", 1), 8),
            (("--speed", 2), 4),
            (("--speed", 1, "--loop"), 8),
            (("--loop", "--duration", 5), 20),
            (("--speed", 1, "--script", slow), 12),
            (("--speed", 1, "--script", held), 18),
            (("--loop", "--duration", 5, "--script", held), 2 * 18 + 8),
        ):
            with self.subTest(flags=flags):
                self.assert_lasts(count, self.capture, *flags)

    def test_a_brief_file_is_slowed_to_five_seconds(self):
        instant = self.file("instant.pcap", pcap((at / 1e6, udp_frame(1, 2)) for at in range(3)))
        for flags, count in (
            ((self.capture,), 20),
            ((instant,), 20),
            ((self.capture, "--script", self.file("hold.script", "1 hold 2")), 28),
            ((self.capture, "--duration", 1), 4),
            ((self.capture, "-c", 50), 4),
            ((self.file("one.pcap", pcap([(0, udp_frame(1, 2))] * 2)),), 1),
        ):
            with self.subTest(flags=flags):
                self.assert_lasts(count, *flags)

    def test_a_fit_sets_the_length(self):
        gaps = self.file("gaps.pcap", pcap((at, udp_frame(1, 2)) for at in (0, 1, 500, 501, 9000)))
        script = self.file("a.script", "0 card 1 Title\n1 speed 3\n1.7 seek 0.2\nend hold 0.25")
        marks = self.file("marks.script", "0.0002 bookmark\n0.0004 bookmark\n")
        captions = self.file("a.srt", "00:01:00,000 --> 00:01:30,000\nNothing")
        for flags in (
            (self.capture,),
            (self.capture, "--start", 1),
            (self.capture, "--script", script),
            (self.capture, "--loop", "--duration", 7),
            (gaps, "--script", script, "--captions", captions),
            (gaps, "--keep-silences"),
            (self.capture, "--duration", 4, "--script", self.file("late.script", "1 seek 3\nend hold 1")),
            (gaps, "--loop", "--duration", 9010),
            (self.file("brief.pcap", pcap([(0, udp_frame(1, 2)), (0.001, udp_frame(1, 2))])), "--script", marks),
            (gaps, "--duration", 20000),
            ("--demo", "--duration", 2),
            (self.capture, "--config", self.file("a.conf", "speed = 9")),
        ):
            with self.subTest(flags=flags):
                self.assert_lasts(10, *flags, "--fit", 2.5)

    def test_a_caption_is_played_whole_through_a_silence(self):
        gap = self.file("gap.pcap", pcap((at, udp_frame(1, 2)) for at in (0, 99.9)))
        self.assert_lasts(15, gap)  # three seconds, half of one, and the last packet
        captions = self.file("a.srt", "00:00:02,000 --> 00:00:05,000\nA\n\n00:00:50,000 --> 00:00:51,000\nB")
        self.assert_lasts(15 + 8 + 4, gap, "--captions", captions)

    def test_a_hold_repeats_its_frame(self):
        frames = self.frames(self.capture, "--speed", 1, "--script", self.file("a.script", "1 hold 1"))
        self.assertEqual([at for at in range(1, len(frames)) if frames[at] == frames[at - 1]], [4, 5, 6, 7])

    def test_captions_change_only_their_own_frames(self):
        captions = self.file("talk.srt", "1\r\n00:00:00,600 --> 00:00:01,100\r\nLook\r\n".encode("utf-16"))
        other = self.file("other.srt", b"1\n00:00:00,600 --> 00:00:01,100\nListen\n")
        plain = (self.capture, "--speed", 1)
        shown = self.frames(*plain, "--captions", captions)
        # The captions' band is there throughout.
        for flags, changed in ((("--captions", other), [2, 3]), ((), list(range(8)))):
            pairs = zip(self.frames(*plain, *flags), shown, strict=True)
            self.assertEqual([at for at, (one, two) in enumerate(pairs) if one != two], changed)

    def test_an_empty_capture_gives_one_frame(self):
        self.assertEqual(len(self.frames(self.file("empty.pcap", pcap([])))), 1)

    def test_a_cut_capture_is_drawn_and_reported(self):
        self.assertEqual(png_size(self.shot(self.file("cut.pcap", SWEEP[:-10]), status=1)), (321, 181))

    def test_a_pipe_is_exported_like_a_file(self):
        self.assertEqual(len(self.frames("-r", "-", input=SWEEP, text=False)), 8)
        held = ("--script", self.file("a.script", "1 hold 1"))
        self.assertEqual(len(self.frames("-r", "-", *held, input=SWEEP, text=False)), 12)

    def test_a_pipe_has_no_length_and_no_way_back(self):
        for flags, status, message in (
            (("--fit", 3), 2, b"--fit needs the input's length"),
            (("--script", self.file("a.script", "\n1 seek 0")), 1, b"a.script, line 2: seek, end and clock times need"),
        ):
            said = self.export("-r", "-", *flags, "--video", "b.y4m", status=status, input=SWEEP, text=False)
            self.assertIn(message, said)

    def test_an_open_pipe_is_drawn_once_interrupted(self):
        command = [PORTGLOW, "-r", "-", "--size", "320x180", "--screenshot", "shot.png"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=self.folder) as process:
            self.addCleanup(process.kill)
            # Far more than a pipe holds, so that once it is written, portglow is reading.
            process.stdin.write(pcap((at / 100, udp_frame(1, 2, bytes(1400))) for at in range(5000)))
            process.stdin.flush()
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(timeout=60), 0)
        self.assertEqual(png_size((self.folder / "shot.png").read_bytes()), (320, 180))

    @needs("ffmpeg", "ffprobe")
    def test_formats_keep_names_sizes_and_colours(self):
        background = png_corner(self.shot(self.capture))
        for name, expected in (
            ("-y $(x).mp4", ("h264", 322, 182, 8)),
            ("pipe:1 %d.WebM", ("vp9", 321, 181, 8)),
            ("concat:a|b.gif", ("gif", 321, 181, 8)),
            ("plain.y4m", ("rawvideo", 321, 181, 8)),
        ):
            with self.subTest(name=name):
                self.export(self.capture, "--speed", 1, f"--video={name}")
                self.assertEqual(probe(self.folder / name), expected)
                for found, wanted in zip(corner(self.folder / name), background, strict=True):
                    self.assertAlmostEqual(found, wanted, delta=5)

    @needs("ffmpeg", "ffprobe")
    def test_ctrl_c_leaves_a_video_that_plays(self):
        video = self.folder / "long.mp4"
        command = [PORTGLOW, self.capture, "--size", "160x90", "--loop", "--duration", "86400", "--video", video]
        with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(video.exists, "the video")
                os.killpg(process.pid, signal.SIGINT)
                self.assertEqual(process.wait(timeout=60), 0)
            finally:
                process.kill()
        self.assertGreater(probe(video)[3], 0)

    def test_a_missing_or_dead_ffmpeg_is_explained(self):
        os.environ["PATH"] = str(self.folder)
        self.assertRegex(self.export(self.capture, "--video", "a.mp4", status=1), r"apt install ffmpeg.*\.y4m")
        for body, message in (("kill -9 $$", "ended by a signal"), ("exit 0", "Broken pipe"), ("exit 3", "status 3")):
            self.file("ffmpeg", f"#!/bin/sh\n{body}\n").chmod(0o755)
            self.assertRegex(
                self.export(self.capture, "--video", "a.mp4", status=1), f"cannot write a.mp4: .*{message}"
            )

    def assert_full_disk_fails(self, flag, name):
        (self.folder / name).symlink_to("/dev/full")
        self.assertRegex(self.export(self.capture, flag, name, status=1), f"cannot write {name}: .*No space left")

    def test_a_full_disk_is_an_error(self):
        self.assert_full_disk_fails("--screenshot", "full.png")
        self.assert_full_disk_fails("--video", "full.y4m")

    @needs("ffmpeg")
    def test_a_full_disk_is_an_error_through_ffmpeg(self):
        for name in ("full.mp4", "full.webm", "full.gif"):
            self.assert_full_disk_fails("--video", name)

    def test_mistakes_are_refused_before_any_work(self):
        for flags, status, message in (
            (("--video", "a.avi"), 2, r"\.mp4, \.webm, \.gif or \.y4m"),
            (("--video", "a.y4m", "--speed", "max"), 2, "give a number"),
            (("--video", "a.y4m", "--script", self.file("max.script", "\n1 speed max")), 1, "line 2: speed max"),
            (("--video", "a.y4m", "--speed", 2, "--fit", 3), 2, "cannot go with --speed"),
            (("--video", "a.y4m", "--fit", 3, "--script", self.file("b.script", "1 hold 3")), 2, "alone last 3 s"),
            (
                ("--video", "a.y4m", "--script", self.file("c.script", "@1999-01-01T3:00 hold 3")),
                1,
                "line 1: .* no such",
            ),
            (("--video", "a.y4m", "--captions", "absent.srt"), 1, "cannot open absent.srt"),
            (("--video", "a.y4m", "--screenshot", "absent/a.png"), 1, "cannot write absent/a.png: No such file"),
            (("--video", "a.y4m", "--screenshot", "."), 1, "is a folder"),
        ):
            with self.subTest(flags=flags):
                self.assertRegex(self.export(self.capture, *flags, status=status), message)
                self.assertEqual(list(self.folder.glob("a.*")), [])
