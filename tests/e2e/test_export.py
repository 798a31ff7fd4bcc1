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
        for flags, count in (
            ((), 8),
            (("--speed", 2), 4),
            (("--loop",), 8),
            (("--loop", "--duration", 5), 20),
            (("--script", slow), 12),
        ):
            with self.subTest(flags=flags):
                self.assertEqual(len(self.frames(self.capture, *flags)), count)

    def test_captions_change_only_their_own_frames(self):
        captions = self.file("talk.srt", "1\r\n00:00:00,600 --> 00:00:01,100\r\nLook\r\n".encode("utf-16"))
        other = self.file("other.srt", b"1\n00:00:00,600 --> 00:00:01,100\nListen\n")
        quiet = (self.capture, "--mute", "sweep")  # in so small a picture, a banner leaves the band no room
        shown = self.frames(*quiet, "--captions", captions)
        # The captions' band outlasts their words.
        for flags, changed in ((("--captions", other), [2, 3]), ((), [2, 3, 4, 5, 6, 7])):
            pairs = zip(self.frames(*quiet, *flags), shown, strict=True)
            self.assertEqual([at for at, (one, two) in enumerate(pairs) if one != two], changed)

    def test_an_empty_capture_gives_one_frame(self):
        self.assertEqual(len(self.frames(self.file("empty.pcap", pcap([])))), 1)

    def test_a_cut_capture_is_drawn_and_reported(self):
        self.assertEqual(png_size(self.shot(self.file("cut.pcap", SWEEP[:-10]), status=1)), (321, 181))

    def test_a_pipe_is_exported_like_a_file(self):
        self.assertEqual(len(self.frames("-r", "-", input=SWEEP, text=False)), 8)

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
                self.export(self.capture, f"--video={name}")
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
            (("--video", "a.y4m", "--captions", "absent.srt"), 1, "cannot open absent.srt"),
            (("--video", "a.y4m", "--screenshot", "absent/a.png"), 1, "cannot write absent/a.png: No such file"),
            (("--video", "a.y4m", "--screenshot", "."), 1, "is a folder"),
        ):
            with self.subTest(flags=flags):
                self.assertRegex(self.export(self.capture, *flags, status=status), message)
                self.assertEqual(list(self.folder.glob("a.*")), [])
