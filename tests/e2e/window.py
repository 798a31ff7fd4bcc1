"""Drives a real window with xdotool. Its title, "NAME - VIEW - LAST NOTICE", tells what it has done."""

import os
import re
import shutil
import struct
import subprocess
import unittest
import zlib

from harness import PORTGLOW, Case, wait_for

# The keys as docs/keys.md names them, where xdotool has another name.
KEYSYMS = {
    "Space": "space", "Esc": "Escape", "Enter": "Return", "Backspace": "BackSpace", "PageUp": "Prior",
    "PageDown": "Next", "Ctrl+L": "ctrl+l", "Ctrl+U": "ctrl+u", ",": "comma", ".": "period", "-": "minus",
    "+": "plus", "=": "equal", "*": "asterisk", "<": "shift+comma", ">": "shift+period", "?": "question",
    ":": "colon", "/": "slash", "@": "at", "[": "bracketleft", "]": "bracketright",
}  # fmt: skip


def start_xvfb(size, flags=()):
    """Returns the server's process, which the caller ends, and its name for $DISPLAY."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", f"{size}x24", *flags]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    number = server.stdout.readline().strip()
    if not number:
        server.communicate()
        raise unittest.SkipTest(f"Xvfb cannot start here: it ended with status {server.returncode}")
    return server, f":{number}"


class Display:
    """An Xvfb of our own, or $DISPLAY where PORTGLOW_TEST_DISPLAY=1 and `private` is not asked for."""

    def __init__(self, size="1280x720", private=False, flags=()):
        self.server = None
        self.environment = dict(os.environ)
        shared = os.environ.get("PORTGLOW_TEST_DISPLAY") == "1"
        if shared and private:
            raise unittest.SkipTest("needs an X server of its own")
        for program in ["xdotool"] if shared else ["xdotool", "Xvfb"]:
            if not shutil.which(program):
                raise unittest.SkipTest(f"{program} not installed")
        if not shared:
            self.server, self.environment["DISPLAY"] = start_xvfb(size, flags)

    def close(self):
        if self.server:
            self.server.terminate()
            self.server.communicate()
            self.server = None

    def xdotool(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=60).stdout.strip()


class Window:
    """Runs portglow in `folder`, and returns once it has drawn its first frame."""

    def __init__(self, display, folder, *arguments, **options):
        self.display, self.folder = display, folder
        command = [PORTGLOW, *map(str, arguments)]
        options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, **options}
        self.process = subprocess.Popen(command, cwd=folder, env=display.environment, **options)
        try:
            self.id = wait_for(self._find, "the window")
            # With no window manager, keys go to the window under the pointer.
            self.move(1, 1)
        except BaseException:
            self.close()
            raise

    def _find(self):
        self._check_alive()
        return self.display.xdotool("search", "--all", "--pid", self.process.pid, "--name", " - ")

    def _check_alive(self):
        if self.process.poll() is not None:
            raise AssertionError("portglow ended with status {}: {}".format(*self.wait()))

    def close(self):
        if not self.process.stderr.closed:
            self.process.kill()
            self.wait()

    def wait(self):
        """Returns the exit status and the messages."""
        messages = self.process.communicate(timeout=60)[1]
        return self.process.returncode, messages

    def title(self):
        self._check_alive()
        return self.display.xdotool("getwindowname", self.id)

    def view(self):
        return self.title().split(" - ")[1]

    def notice(self):
        return "".join(self.title().split(" - ", 2)[2:])

    def expect(self, pattern):
        """Waits for a notice that the regular expression matches whole, and returns the match."""
        try:
            return wait_for(lambda: re.fullmatch(pattern, self.notice()), f"the notice {pattern!r}")
        except AssertionError as failure:
            raise AssertionError(f"{failure}; the title is {self.title()!r}") from None

    def press(self, *keys):
        self.display.xdotool("key", *(KEYSYMS.get(key, key) for key in keys))

    def step(self, key, notice):
        """Presses a key, and returns the match of the notice that it must give."""
        self.press(key)
        return self.expect(notice)

    def type(self, text):
        self.display.xdotool("type", "--", text.replace("\n", "\r"))

    def move(self, x, y):
        self.display.xdotool("mousemove", "--window", self.id, round(x), round(y))

    def click(self, x, y, button=1):
        self.move(x, y)
        self.display.xdotool("click", button)

    def drag(self, start, end):
        self.move(*start)
        self.display.xdotool("mousedown", 1)
        self.move(*end)
        self.display.xdotool("mouseup", 1)

    def size(self):
        width, height = re.search(r"Geometry: (\d+)x(\d+)", self.display.xdotool("getwindowgeometry", self.id)).groups()
        return int(width), int(height)

    def picture(self):
        """Presses F12, and returns the PNG. It shows no notice."""
        before = set(self.folder.glob("portglow-*.png"))
        self.press("F12")
        (path,) = wait_for(lambda: set(self.folder.glob("portglow-*.png")) - before, "a screenshot")
        self.expect("Saved " + re.escape(path.name))
        return path.read_bytes()


def png_size(png):
    return struct.unpack(">II", png[16:24])


def png_corner(png):
    """The top left pixel, which no PNG filter changes."""
    return tuple(zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4 :], 4)[1:])


class WindowCase(Case):
    @classmethod
    def setUpClass(cls):
        cls.display = Display()
        cls.addClassCleanup(cls.display.close)

    def open(self, *arguments, size="640x360", display=None, **options):
        window = Window(display or self.display, self.folder, *arguments, "--size", size, **options)
        self.addCleanup(window.close)
        return window
