"""--video and --doctor with builds of ffmpeg that lack an encoder, or that print warnings."""

import os
import shutil
import subprocess

from harness import Case, needs, run

CLIP = ("--demo", "--duration", "1", "--fps", "4", "--size", "161x91")


@needs("ffmpeg", "ffprobe")
class Encoders(Case):
    def ffmpeg(self, lacks=(), first=""):
        """An environment whose ffmpeg is the real one, but knows no encoder by these names."""
        script = f"""#!/bin/sh
            {first}
            for word; do
                shift
                case $word in {"|".join(lacks) or "''"}) word=no-$word ;; esac
                set -- "$@" "$word"
            done
            exec {shutil.which("ffmpeg")} "$@"
        """
        self.file("ffmpeg", script).chmod(0o755)
        headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
        return {**headless, "PATH": str(self.folder)}

    def video(self, name, environment):
        result = run(*CLIP, "--video", self.folder / name, env=environment)
        self.assertEqual(result.returncode, 0, result.stderr)
        fields = ["-count_frames", "-show_entries", "stream=codec_name,nb_read_frames", "-of", "csv=p=0"]
        found = subprocess.check_output(["ffprobe", "-v", "error", *fields, self.folder / name], text=True)
        return found.strip().split(",")[:2], result.stderr

    def test_another_encoder_stands_in(self):
        environment = self.ffmpeg(lacks=("libx264", "libopenh264", "libvpx-vp9"))
        for name, codec, best in ("a.mp4", "mpeg4", "libx264"), ("a.webm", "vp8", "libvpx-vp9"):
            found, said = self.video(name, environment)
            self.assertEqual(found, [codec, "4"])
            self.assertIn(f"cannot encode with {best}", said)
        self.assertRegex(run("--doctor", env=environment).stdout, "(?m)^MP4 +warning +encodes with mpeg4, as libx264")

    def test_with_no_encoder_nothing_is_written(self):
        environment = self.ffmpeg(lacks=("libvpx-vp9", "libvpx"))
        result = run(*CLIP, "--video", self.folder / "a.webm", env=environment)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "cannot write .*a.webm: .*libvpx-vp9.*--doctor")
        self.assertFalse((self.folder / "a.webm").exists())
        findings = run("--doctor", env=environment).stdout
        self.assertRegex(findings, "(?m)^WebM +absent.*libvpx-vp9")
        self.assertRegex(findings, "(?m)^GIF +ok")

    def test_warnings_fail_no_video(self):
        environment = self.ffmpeg(first="echo 'libtinfo.so.6: no version information available' >&2")
        for name in "a.mp4", "a.gif":
            self.assertEqual(self.video(name, environment)[0][1], "4")
