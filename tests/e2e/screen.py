"""Reads what a window would say, through screen_text."""

import contextlib
import subprocess

from harness import BUILD

NO_OPENGL = 77


class Screen:
    """The program's frames, as texts with their places."""

    def __init__(self, network, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        command = [BUILD / "tests/e2e/screen_text", "--backend=cpu", *arguments]
        self.process = subprocess.Popen(command, preexec_fn=network.enter if network else None, **pipes)

    def close(self):
        self.process.kill()
        with contextlib.suppress(BrokenPipeError):
            self.process.communicate()

    def read(self, key=""):
        """Empty once the program has ended."""
        with contextlib.suppress(BrokenPipeError):
            print(key, file=self.process.stdin, flush=True)
        lines = iter(lambda: self.process.stdout.readline().rstrip("\n"), "")
        return [(int(x), int(y), text) for x, y, text in (line.split(" ", 2) for line in lines)]


def open_screen(case, *arguments):
    """One that has drawn its first frame and closes with the test, which is skipped without OpenGL."""
    screen = Screen(None, *arguments)
    case.addCleanup(screen.close)
    if not screen.read():
        case.assertEqual(screen.process.wait(60), NO_OPENGL)
        case.skipTest("there is no OpenGL")
    return screen


def texts(frame):
    return [text for _, _, text in frame]


def row_of(frame, y):
    return [text for _, its, text in sorted(frame) if abs(its - y) <= 4]
