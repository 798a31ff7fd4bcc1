#!/usr/bin/env python3
"""What fifty viewers of --web cost a window on a live link: its frames a second, and its packets.

The viewers ask as the page does, for all the views between them, and every fifth takes its pictures at 20 kB a second.
They run on this machine too. Runs with and without them take turns, so that other load falls on both alike.
"""

import http.client
import os
import re
import socket
import statistics
import sys
import threading
import time
import unittest
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import measure
from live import Link
from live_metrics import METRICS_PORT, scrape

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import processor_ticks, wait_for
from network import Listener
from window import Display

WORK = "Web page"
WEB_PORT = 8080  # in a namespace of its own
VIEWS = "overview", "ports", "lengths", "waterfall", "protocols", "unusual", "alerts", "links"
VIEWERS, PERIOD, SLOW_RATE = 50, 0.5, 20_000
RATE = 100_000  # packets a second
WATCHED = max(3 * measure.SECONDS, 3)
TURNS = 3


class Viewer(threading.Thread):
    def __init__(self, link: Link, view: str, slow: bool) -> None:
        super().__init__(daemon=True)
        self.view, self.slow = view, slow
        self.sizes: list[int] = []
        self.leaving = threading.Event()
        self.socket = link.network.socket(socket.AF_INET, socket.SOCK_STREAM)
        if slow:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self.socket.connect(("127.0.0.1", WEB_PORT))
        self.connection = http.client.HTTPConnection("localhost")
        self.connection.sock, self.connection.auto_open = self.socket, 0

    def fetch(self, path: str) -> bytes:
        self.connection.request("GET", path)
        response, body = self.connection.getresponse(), b""
        while self.slow and not response.isclosed() and not self.leaving.wait(0.1):
            body += response.read(SLOW_RATE // 10)
        return body + response.read()

    def run(self) -> None:
        with suppress(OSError, http.client.HTTPException), closing(self.connection):
            while not self.leaving.is_set():
                started = time.monotonic()
                if (png := self.fetch(f"/frame.png?view={self.view}")).startswith(b"\x89PNG"):
                    self.sizes.append(len(png))
                self.fetch("/status.json")
                self.leaving.wait(started + PERIOD - time.monotonic())


@dataclass(frozen=True)
class Trial:
    frames: float  # a second, of the window
    dropped: int
    cores: float
    pictures: float  # a second, for a quick viewer
    size: float


def trial(link: Link, display: Display, views: tuple[str, ...] | None) -> Trial:
    """With None there is no --web, and with no views nobody watches."""
    flags = (
        "--size",
        "1280x720",
        "--timing",
        "--metrics",
        METRICS_PORT,
        *(() if views is None else ("--web", WEB_PORT)),
    )
    command = (measure.PORTGLOW, "-i", link.near, *flags)
    with closing(Listener(link.network, *command, env=display.environment)) as program:
        pid = program.process.pid
        wait_for(lambda: display.xdotool("search", "--all", "--pid", pid, "--name", " - "), "the window")
        viewers = [Viewer(link, views[at % len(views)], at % 5 == 4) for at in range(VIEWERS)] if views else []
        for viewer in viewers:
            viewer.start()
        started, ticks = time.monotonic(), processor_ticks(pid)
        sent = link.offer(RATE, WATCHED, 1)[0]
        took, ticks = time.monotonic() - started, processor_ticks(pid) - ticks
        quick = [list(viewer.sizes) for viewer in viewers if not viewer.slow]
        for viewer in viewers:
            viewer.leaving.set()
        wait_for(lambda: sum(scrape(link.network)) >= sent, "every packet to be counted or dropped")
        counted, dropped = scrape(link.network)
        program.finish()
        frames = re.search(r"drew \d+ frames, ([\d.]+) a second", program.said())
    if counted + dropped != sent or not frames or not all(quick):
        sys.exit(f"of {sent} packets, {counted} were counted and {dropped} lost; pictures: {list(map(len, quick))}")
    sizes = [size for each in quick for size in each]
    cores = ticks / os.sysconf("SC_CLK_TCK") / took
    return Trial(
        float(frames[1]), dropped, cores, len(sizes) / max(len(quick), 1) / took, statistics.mean(sizes or [0])
    )


def compare(link: Link, display: Display) -> None:
    kinds = {
        "no --web": None,
        "nobody watching": (),
        f"{VIEWERS} viewers of one view": VIEWS[:1],
        f"{VIEWERS} viewers of {len(VIEWS)} views": VIEWS,
    }
    turns = [{name: trial(link, display, views) for name, views in kinds.items()} for _ in range(TURNS)]
    alone = measure.of([turn["no --web"].frames for turn in turns])
    for name, views in kinds.items():
        work, trials = f"{WORK}, {name}", [turn[name] for turn in turns]
        frames, dropped = measure.of([each.frames for each in trials]), sum(each.dropped for each in trials)
        if views is None:
            measure.note(f"{work}: the window", frames.text(1, "fps"))
        else:
            target = 0.95 * alone.median
            measure.row(f"{work}: the window", frames.text(1, "fps"), f"{target:.1f} fps", frames.median >= target)
        measure.row(f"{work}: dropped at {RATE // 1000} kpps", str(dropped), "0", dropped == 0)
        measure.note(f"{work}: processor", measure.of([each.cores for each in trials]).text(100, "% of a core"))
        if views:
            pictures = measure.of([each.pictures for each in trials]).text(1, "a second")
            measure.note(f"{work}: each one's pictures", f"{pictures}, of {trials[0].size / 1000:.0f} kB")


def main() -> None:
    if os.environ.get("DISPLAY"):
        os.environ["PORTGLOW_TEST_DISPLAY"] = "1"
    try:
        link = Link()
        if link.kind != "veth":
            raise OSError("there is no veth")
        link.network.set_up("lo")
        display = Display()
    except (OSError, unittest.SkipTest) as reason:
        measure.skip(WORK, f"needs a network namespace and an X server: {reason}")
        return
    with closing(display):
        compare(link, display)


if __name__ == "__main__":
    main()
