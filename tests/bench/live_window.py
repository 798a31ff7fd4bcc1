#!/usr/bin/env python3
"""A veth pair flooded into a real window with default flags, beside runs that change one flag.

The one addition is --metrics, through which the counts are read. A window always keeps recent packets, so the
stand-in for none is a buffer of 1 MiB, which stays in the processor's cache. The kernel's share of the work is done on
the sending CPUs; the `hosts` benchmark has the cost of the buffer to a thread that no sender limits.
"""

import os
import sys
import unittest
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import measure
from live import SENDERS, Link
from live_metrics import METRICS_PORT, scrape

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import wait_for
from network import Listener, rings
from window import Display

WORK = "Live into the window"
RAMP_SECONDS = 1.5  # in which threads are added
SHARE = 0.85
PATTERNS = 32


@dataclass(frozen=True)
class Trial:
    rate: float  # of packets counted, once the ramp is over
    loss: float
    ramp_loss: float
    threads: int

    def __str__(self) -> str:
        losses = f"{self.loss:.2%} lost, {self.ramp_loss:.2%} at first"
        return f"{self.rate / 1e6:.2f} Mpps, {losses}, {self.threads} thread{'s' * (self.threads > 1)}"


def flood(link: Link, seconds: float, senders: int) -> tuple[float, float]:
    """The rate that was counted, and the share that was lost."""
    before = scrape(link.network)
    sent, rate = link.offer(0, seconds, senders)
    wait_for(lambda: sum(scrape(link.network)) >= sum(before) + sent, "every packet to be counted or dropped")
    counted, dropped = (now - then for now, then in zip(scrape(link.network), before, strict=True))
    if counted + dropped != sent:
        sys.exit(f"{sent} were sent, but portglow counted {counted} and lost {dropped}")
    return rate * counted / sent, dropped / sent


def trial(link: Link, display: Display, *flags: object, senders: int = SENDERS) -> Trial:
    command = (measure.PORTGLOW, "-i", "eth0", "--metrics", METRICS_PORT, *flags)
    with closing(Listener(link.network, *command, env=display.environment)) as program:
        pid = program.process.pid
        wait_for(lambda: display.xdotool("search", "--all", "--pid", pid, "--name", " - "), "the window")
        ramp_loss = flood(link, RAMP_SECONDS, senders)[1]
        rate, loss = flood(link, measure.SECONDS, senders)
        threads = rings(program.process)
        program.finish()
    return Trial(rate, loss, ramp_loss, threads)


def compare_flags(link: Link, display: Display) -> None:
    default = trial(link, display)
    unbuffered = trial(link, display, "--buffer-mib", 1)
    measure.note(f"{WORK}, --buffer-mib 1", str(unbuffered))
    target = SHARE * unbuffered.rate
    measure.row(f"{WORK}, default flags", str(default), f"85% of that: {target / 1e6:.2f} Mpps", default.rate >= target)
    measure.note(f"{WORK}, --threads 1", str(trial(link, display, "--threads", 1)))
    if SENDERS > 1:
        fixed = trial(link, display, "--threads", SENDERS)
        measure.note(f"{WORK}, --threads {SENDERS}", str(fixed))
        work, share = f"{WORK}, threads added by themselves", default.rate / fixed.rate
        measure.row(work, f"{share:.0%} of the rate with --threads {SENDERS}", "85%", share >= SHARE)


def compare_on_one_cpu(link: Link, display: Display) -> None:
    """A search for patterns that all match the sender's zeros slows a thread to below what one CPU sends."""
    work = f"{WORK}, one sending CPU and a slow search"
    if measure.CORES < 8:
        measure.skip(work, "needs 8 cores")
        return
    patterns = measure.scratch() / "patterns"
    patterns.write_text("".join("\\x00" * 6 + f"{number:02}\n" for number in range(PATTERNS)))
    flags = ("--backend", "cpu", "--match-file", patterns, "--errors", 3)
    single, default = trial(link, display, *flags, "--threads", 1, senders=1), trial(link, display, *flags, senders=1)
    measure.note(f"{work}, --threads 1", str(single))
    measure.row(work, str(default), "under half of that loss", default.loss < single.loss / 2)


def main() -> None:
    if os.environ.get("DISPLAY"):
        os.environ["PORTGLOW_TEST_DISPLAY"] = "1"
    try:
        link = Link()
        if link.kind != "veth":
            raise OSError("there is no veth")
        link.network.set_up("lo")
        display = Display("1920x1080")
    except (OSError, unittest.SkipTest) as reason:
        measure.skip(WORK, f"needs a network namespace and an X server: {reason}")
        return
    with closing(display):
        compare_flags(link, display)
        compare_on_one_cpu(link, display)


if __name__ == "__main__":
    main()
