#!/usr/bin/env python3
"""The window: frames a second, the cost of an idle link, and the time to the first frame."""

import os
import re
import subprocess
import sys
import time
import unittest
from pathlib import Path

import measure

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import pcap, processor_ticks, udp_frame
from window import Display, Window

WATCHED = max(2 * measure.SECONDS, 1)


def finish(window: Window) -> tuple[float, str]:
    """Frames a second, and the name of the OpenGL renderer."""
    window.process.terminate()
    status, messages = window.wait()
    found = re.search(r"drew \d+ frames, ([\d.]+) a second, with (.*)", messages)
    if status or not found:
        sys.exit(f"the window failed: {messages}")
    return float(found[1]), found[2]


def frame_rate(display: Display, size: str, view: str) -> tuple[float, str]:
    flags = ("--demo", "--start", 42, "--view", view, "--size", size, "--timing")
    window = Window(display, measure.scratch(), *flags)
    time.sleep(WATCHED)
    return finish(window)


def cpu_seconds(pid: int) -> float:
    return processor_ticks(pid) / os.sysconf("SC_CLK_TCK")


def idle_share(display: Display) -> float:
    """A pipe that stays open and silent stands for the link, since it needs no rights."""
    reader, writer = os.pipe()
    os.write(writer, pcap([]))
    window = Window(display, measure.scratch(), "-r", "-", "--size", "1920x1080", stdin=reader)
    time.sleep(2)
    before = cpu_seconds(window.process.pid)
    time.sleep(WATCHED)
    share = (cpu_seconds(window.process.pid) - before) / WATCHED
    window.close()
    os.close(reader)
    os.close(writer)
    return share


def first_frame(display: Display) -> float:
    capture = measure.scratch() / "one.pcap"
    capture.write_bytes(pcap([(0, udp_frame(40000, 53))]))
    started = time.monotonic()
    with subprocess.Popen([measure.PORTGLOW, capture], env=display.environment, stderr=subprocess.DEVNULL) as process:
        # The title gains the view's name once the first frame is on the screen.
        while not display.xdotool("search", "--name", "^portglow - "):
            if process.poll() is not None:
                sys.exit("the window did not open")
        elapsed = time.monotonic() - started
        process.terminate()
    return elapsed


def main(display: Display) -> None:
    software = True
    for size in ("1280x720", "1920x1080"):
        for view in ("overview", "waterfall"):
            rate, renderer = frame_rate(display, size, view)
            software = "llvmpipe" in renderer or "softpipe" in renderer
            work = f"Window, {view} at {size}, {'software OpenGL' if software else 'GPU'}"
            if software and size != "1280x720":
                measure.note(work, f"{rate:.1f} frames/s")
            else:
                least = 20 if software else 59
                measure.row(work, f"{rate:.1f} frames/s", f"at least {least}", rate >= least)
    share = idle_share(display)
    if software:
        measure.note("Window, idle link, software OpenGL", f"{share:.1%} of a core")
    else:
        measure.row("Window, idle link, GPU", f"{share:.1%} of a core", "under 3%", share < 0.03)
    measure.note("Window, start to first frame", measure.repeat(lambda: first_frame(display)).text(1000, "ms"))


if __name__ == "__main__":
    try:
        screen = Display("1920x1080")
    except unittest.SkipTest as reason:
        measure.skip("Window", str(reason))
    else:
        try:
            main(screen)
        finally:
            screen.close()
