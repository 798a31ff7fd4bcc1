#!/usr/bin/env python3
"""Live loss against tcpdump's, at the same offered rates, over a veth pair in a namespace of its own.

The kernel copies each frame into the capture ring on the sending CPU, so a capture that cannot keep up may slow
the sender rather than lose packets. Every rate shown is therefore the one that was reached. Each program has its
own default ring, and one that is larger hides more of a shortfall in a trial this brief.
"""

import contextlib
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import measure

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from network import Listener, Network  # noqa: E402

SENDER = measure.BUILD / "tests" / "bench" / "live" / "sender"
SENDERS = max(1, measure.CORES * 3 // 4)
THREADS = max(2, SENDERS)
SECONDS = min(measure.SECONDS, 1.5)
SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 0)  # of the sender's own top rate; 0 is flat out


@dataclass(frozen=True)
class Trial:
    rate: float
    loss: float

    def __str__(self) -> str:
        return f"{f'{self.loss * 100:.2g}%' if self.loss else 'none'} at {self.rate / 1e6:.2f} Mpps"


class Link:
    def __init__(self) -> None:
        self.network = Network()
        try:
            self.network.add_veth("eth0", "wire0")
            self.kind, self.near, self.far = "veth", "eth0", "wire0"
        except OSError:
            self.network.set_up("lo")
            self.kind, self.near, self.far = "loopback", "lo", "lo"

    def offer(self, rate: float, seconds: float = SECONDS, senders: int = SENDERS) -> tuple[int, float]:
        """How many packets went, and at what rate."""
        sent, taken = self.network.run(SENDER, self.far, senders, rate, seconds, check=True).stdout.split()
        return int(sent), int(sent) / float(taken)

    def portglow(self, threads: int, rate: float) -> Trial:
        command = (measure.PORTGLOW, "-i", self.near, "--threads", threads, "--backend", "cpu", "--report", "json")
        with contextlib.closing(Listener(self.network, *command)) as listener:
            sent, reached = self.offer(rate)
            report = listener.report()
        if report["transport"]["udp"] != report["packets"] or report["packets"] + report["dropped"] != sent:
            sys.exit(f"{sent} were sent, but portglow counted {report['packets']} and lost {report['dropped']}")
        return Trial(reached, report["dropped"] / sent)

    def tcpdump(self, rate: float) -> Trial:
        """By its own count of drops, which forgives it the block that it leaves unread on SIGINT."""
        command = ("tcpdump", "-Z", "root", "-i", self.near, "-w", "/dev/null")
        with contextlib.closing(Listener(self.network, *command)) as listener:
            sent, reached = self.offer(rate)
            listener.finish()
            dropped = re.findall(r"(\d+) packets? dropped by kernel", listener.said())
        return Trial(reached, int(dropped[0]) / sent)


def loss_free(trials: list[Trial]) -> float:
    return max((trial.rate for trial in trials if not trial.loss), default=0)


def describe_loss_free(trials: list[Trial]) -> str:
    if not loss_free(trials):
        return "loss at every rate"
    return f"{loss_free(trials) / 1e6:.2f} Mpps" + ("" if trials[-1].loss else "; the sender is the limit")


def sweep(trial_at: Callable[[float], Trial], top: float) -> list[Trial]:
    """Ends with a trial for each share. Those before it narrow the gap in which loss begins."""
    trials = [trial_at(top * share) for share in SHARES]
    for _ in range(2):
        best = loss_free(trials)
        if lossy := [trial.rate for trial in trials if trial.loss and trial.rate > best * 1.1]:
            trials = [trial_at((best + min(lossy)) / 2), *trials]
    return trials


def compare(link: Link) -> None:
    work = f"Live on {link.kind}"
    top = link.offer(0, SECONDS / 2)[1]
    measure.note(f"{work}: {SENDERS}-thread sender, nothing listening", f"{top / 1e6:.2f} Mpps")
    single = sweep(lambda rate: link.portglow(1, rate), top)
    fanout = sweep(lambda rate: link.portglow(THREADS, rate), top)
    measure.note(f"{work}: loss-free rate, 1 thread", describe_loss_free(single))
    if not shutil.which("tcpdump"):
        measure.note(f"{work}: loss-free rate, {THREADS} threads", describe_loss_free(fanout))
        measure.skip(f"{work}: against tcpdump", "tcpdump is not installed")
        return

    rival = sweep(link.tcpdump, top)
    for share, ours, theirs in zip(SHARES, single[-len(SHARES) :], rival[-len(SHARES) :], strict=True):
        offered = f"{top * share / 1e6:.2f} Mpps offered" if share else "flat out"
        measure.row(f"{work}: loss, 1 thread, {offered}", str(ours), f"tcpdump: {theirs}", ours.loss <= theirs.loss)
    measure.note(f"{work}: loss-free rate, tcpdump", describe_loss_free(rival))
    work, result = f"{work}: loss-free rate, {THREADS} threads", describe_loss_free(fanout)
    if measure.CORES < 16:
        measure.note(work, result)
    else:
        target = 3 * loss_free(rival)
        measure.row(work, result, f"3x tcpdump: {target / 1e6:.2f} Mpps", loss_free(fanout) >= target > 0)


def main() -> None:
    try:
        link = Link()
    except OSError as error:
        measure.skip("Live", f"cannot make a network namespace: {error}")
        return
    compare(link)


if __name__ == "__main__":
    main()
