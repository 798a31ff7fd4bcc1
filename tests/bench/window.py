#!/usr/bin/env python3
"""What users run: a capture played flat out into a real window with default flags, beside the other front ends.

Rates leave start-up out: they come from the program's own --timing messages. Whole runs are timed from outside.

BENCH_INPUTS      a list from small,mixed,long
BENCH_WORK        a list from window,screenshot,alerts,cuda,duration,count,index,cpu,bare,older,filter,memory,tenfold
BENCH_SCALE       multiplies the inputs' packets; 1 with 8 or more cores, otherwise 0.25
BENCH_REPEATS     runs of each command, taken in turns; 3
BENCH_KEEP        a folder in which the inputs are kept for the next time
BENCH_OLDER       a portglow with --timing but no conversations, whose plain report and window are raced
BENCH_TIME_LIMIT  seconds after which one run fails; 120
"""

import contextlib
import json
import os
import re
import shutil
import sys
import unittest
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import measure
from window_inputs import REPEATS, REPORT, Input, check_packets, generate, has_gpu
from window_process import Run, RunError, run

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from window import start_xvfb

OLDER = os.environ.get("BENCH_OLDER")

WINDOW_SHARE = {"small": 1 / 2, "mixed": 1 / 2, "long": 1 / 8}  # of the plain report's rate
SCREENSHOT_FACTOR = {"small": 5, "mixed": 5, "long": 15}  # times the plain report's whole run, with no GPU
CONVERSATIONS_SHARE = 0.7  # of the window's rate without them
OLDER_SHARE = 0.8  # of the plain report's rate in a release with no services or directions
NOISE = 0.05  # two figures this close count as the same
MIB = 1 << 20
HISTORY_MIB = 256  # the default cap; a file that does not loop has no buffer of recent packets
SMALL_CAP_MIB = 16

EVERY_PACKET = "tcp or udp or (vlan and (tcp or udp))"
FLAT_OUT = ("--speed", "max", "--exit-at-end")
TITLES = {
    "report": "plain report",
    "window": "window",
    "screenshot": "--screenshot",
    "alerts": "report with --alerts",
    "cuda": "report with --alerts on CUDA",
    "duration": "report with --duration",
    "count": "report with -c",
    "index": "indexing for seeks",
    "cpu": "window with --backend cpu",
    "bare": "older window",
    "older": "older plain report",
    "unfiltered": "plain report on CUDA",
    "filter": "the same with a -f that passes all",
}
WORK = [*(name for name in TITLES if name not in ("report", "unfiltered")), "memory", "tenfold"]


@dataclass
class Trial:
    """One command on one input, with its runs so far."""

    command: tuple[object, ...]
    packets: int
    stop_at: str = ""
    runs: list[Run] = field(default_factory=list)

    def of(self, figure: Callable[[Run], float]) -> measure.Measure:
        return measure.of([figure(one) for one in self.runs])

    def counting_seconds(self, one: Run) -> float:
        return max(one.figure(rf"{self.stop_at or 'counted [0-9]+ packets'} in ([\d.]+) s"), 0.001)

    def rate(self) -> measure.Measure:
        return self.of(lambda one: self.packets / self.counting_seconds(one))

    def whole_run(self) -> measure.Measure:
        return self.of(lambda one: one.wall_seconds)

    def processor_time(self) -> measure.Measure:
        return self.of(lambda one: one.figure(r"using ([\d.]+) s of processor time"))


def frame_rate(one: Run) -> float:
    """A window that drew a single frame gives no rate."""
    return one.figure(r"drew \d+ frames, ([\d.]+) a second") if "drew " in one.messages else 0


def check_totals(capture: Input) -> None:
    """Also brings a kept input into the page cache."""
    report = json.loads(run([measure.PORTGLOW, capture.path, "--report", "json"]).output)
    counted = {"packets": report["packets"], "bytes": report["bytes"], **report["network"], **report["transport"]}
    for side in "src", "dst":
        ports = (pair for transport in report["ports"].values() for pair in transport[side].items())
        counted[f"{side}_port_sum"] = sum(int(port) * packets for port, packets in ports)
    for name in "packets", "bytes", "ipv6", "tcp", "src_port_sum", "dst_port_sum":
        if counted[name] != capture.totals[name]:
            raise RunError(f"wrong counts: {name} is {counted[name]}, not {capture.totals[name]}")


def plan(capture: Input, work: set[str]) -> dict[str, Trial]:
    """The chosen trials, and those that they are compared with."""
    program = (measure.PORTGLOW, capture.path, "--timing")
    packets, per_millisecond = capture.totals["packets"], capture.totals["packets_per_second"] // 1000
    milliseconds = max(packets * 9 // 10 // per_millisecond, 1)
    most = min(milliseconds * per_millisecond, packets)
    trials = {
        "report": Trial((*program, *REPORT), packets),
        "older": Trial((OLDER, capture.path, *REPORT), packets),
        "window": Trial((*program, *FLAT_OUT), packets),
        "cpu": Trial((*program, *FLAT_OUT, "--backend", "cpu"), packets),
        "bare": Trial((OLDER, *program[1:], *FLAT_OUT), packets),
        "screenshot": Trial((*program, "--screenshot", measure.scratch() / "end.png"), packets),
        "alerts": Trial((*program, "--alerts", *REPORT), packets),
        "cuda": Trial((*program, "--alerts", "--backend", "cuda", *REPORT), packets),
        "unfiltered": Trial((*program, "--backend", "cuda", *REPORT), packets),
        "filter": Trial((*program, "--backend", "cuda", "-f", EVERY_PACKET, *REPORT), packets),
        "duration": Trial((*program, "--duration", milliseconds / 1000, *REPORT), most),
        "count": Trial((*program, "-c", most, *REPORT), most),
        "index": Trial((*program, "--paused"), packets, stop_at="indexed the file"),
    }
    wanted = (work & set(trials)) - ({"cpu"} if capture.name == "long" else set())
    if wanted - {"older", "filter"}:
        wanted.add("window")
    if "filter" in wanted:
        wanted.add("unfiltered")
    if wanted:
        wanted.add("report")
    return {name: trial for name, trial in trials.items() if name in wanted}


class Bench:
    def __init__(self, work: set[str], gpu: bool) -> None:
        self.work, self.gpu, self.failed = work, gpu, False

    @contextlib.contextmanager
    def attempt(self, work: str) -> Iterator[None]:
        """A failure costs its own row, and the other results are kept."""
        try:
            yield
        except RunError as error:
            measure.fail(work, str(error))
            self.failed = True

    def gpu_row(self, work: str, result: str, target: str, met: bool) -> None:
        """For a target that is set for a machine with a GPU."""
        if self.gpu:
            measure.row(work, result, target, met)
        else:
            measure.note(work, result)

    def race(self, capture: Input) -> dict[str, Trial]:
        """Returns the trials whose every run was right."""
        trials = plan(capture, self.work)
        for _ in range(REPEATS):
            for name, trial in list(trials.items()):
                del trials[name]
                with self.attempt(f"{capture.name}: {TITLES[name]}"):
                    one = run(trial.command, trial.stop_at)
                    if not trial.stop_at:
                        check_packets(one, trial.packets)
                    if name != "older":
                        trial.counting_seconds(one)
                    trial.runs.append(one)
                    trials[name] = trial
        return trials

    def judge_window(self, name: str, window: Trial, report: Trial) -> None:
        share, least = window.rate().median / report.rate().median, WINDOW_SHARE[name]
        self.gpu_row(f"{name}: window, share of the report's rate", f"{share:.0%}", f"{least:.1%}", share >= least)
        frames = window.of(frame_rate)
        self.gpu_row(f"{name}: window, drawing", frames.text(1, "frames/s"), "at least 59", frames.median >= 59)

    def judge_back_ends(self, name: str, window: Trial, cpu: Trial) -> None:
        seconds = cpu.rate().median / window.rate().median
        target, met = ("under 1", seconds < 1) if name == "small" else ("at most 1.1", seconds <= 1.1)
        measure.row(f"{name}: window against --backend cpu, time", f"{seconds:.2f} times", target, met)
        used = window.processor_time().median / cpu.processor_time().median
        measure.row(f"{name}: window against --backend cpu, processor time", f"{used:.2f} times", "under 1", used < 1)

    def judge_alerts(self, name: str, window: Trial, alerts: Trial) -> None:
        """At this size it counts on the CPU, to save CUDA's start, so the whole run is what is judged."""
        work = f"{name}: {TITLES['alerts']}"
        measure.note(f"{work}, share of the window's rate", f"{alerts.rate().median / window.rate().median:.0%}")
        times = alerts.whole_run().median / window.whole_run().median
        self.gpu_row(f"{work} against the window, whole run", f"{times:.2f} times", "at most 1", times <= 1)

    def judge(self, name: str, trials: dict[str, Trial]) -> None:
        for kind, trial in trials.items():
            describe(name, kind, trial)
        report, window = trials.get("report"), trials.get("window")
        if report and window:
            self.judge_window(name, window, report)
        if window and "alerts" in trials:
            self.judge_alerts(name, window, trials["alerts"])
        for kind in "screenshot", "cuda", "duration", "count", "index":
            if window and kind in trials:
                share = trials[kind].rate().median / window.rate().median
                work = f"{name}: {TITLES[kind]}, share of the window's rate"
                self.gpu_row(work, f"{share:.0%}", f"100%, within {NOISE:.0%}", share >= 1 - NOISE)
        if window and "cpu" in trials:
            self.judge_back_ends(name, window, trials["cpu"])
        if "filter" in trials and "unfiltered" in trials:
            share = trials["filter"].rate().median / trials["unfiltered"].rate().median
            measure.row(
                f"{name}: report on CUDA with -f, share of the rate without", f"{share:.0%}", "90%", share >= 0.9
            )
        if window and "bare" in trials:
            share = window.rate().median / trials["bare"].rate().median
            work = f"{name}: window, share of the older one's rate"
            self.gpu_row(work, f"{share:.0%}", f"{CONVERSATIONS_SHARE:.0%}", share >= CONVERSATIONS_SHARE)
        if report and "older" in trials:
            times = report.whole_run().median / trials["older"].whole_run().median
            work = f"{name}: plain report against the older, whole run"
            measure.row(work, f"{times:.2f} times", f"at most {1 / OLDER_SHARE:.2f}", times <= 1 / OLDER_SHARE)
        if report and "screenshot" in trials and (not self.gpu or measure.CORES <= 2):
            times, most = trials["screenshot"].whole_run().median / report.whole_run().median, SCREENSHOT_FACTOR[name]
            work = f"{name}: --screenshot against the report, whole run"
            measure.row(work, f"{times:.1f} times", f"at most {most}", times <= most)

    def judge_memory(self, capture: Input) -> None:
        work = f"{capture.name}: window, anonymous and pinned memory"
        with self.attempt(work):
            peak = allocated_mib(capture, 1)
            target = f"under 512 MiB, and {HISTORY_MIB} of history"
            self.gpu_row(work, f"{peak:.0f} MiB", target, peak - HISTORY_MIB < 512)

    def judge_growth(self, capture: Input) -> None:
        """With small caps, since whatever is still filling its own would hide growth, or pass for it. The peak depends
        on how many ticks happen to be in flight, so ten runs of one copy stand against one run of ten."""
        work = f"{capture.name}: that memory less caps of {SMALL_CAP_MIB} MiB, ten times the input"
        with self.attempt(work):
            capped = ("--history-mib",) if self.gpu else ("--history-mib", "--headers-mib")  # a GPU has the headers
            caps = [f"{flag}={SMALL_CAP_MIB}" for flag in capped]
            *singles, tenfold = (
                allocated_mib(capture, copies, *caps) - len(caps) * SMALL_CAP_MIB for copies in [1] * 10 + [10]
            )
            target = f"{min(singles):.0f} to {max(singles):.0f} as for one, within {SMALL_CAP_MIB}; under 512"
            measure.row(work, f"{tenfold:.0f} MiB", target, tenfold < 512 and tenfold <= max(singles) + SMALL_CAP_MIB)

    def measure_input(self, capture: Input, first: bool) -> None:
        size = f"{capture.totals['packets']:,} packets, {capture.path.stat().st_size / MIB:,.0f} MiB"
        measure.note(f"{capture.name}: input", size)
        with self.attempt(f"{capture.name}: totals"):
            check_totals(capture)
            self.judge(capture.name, self.race(capture))
        if "memory" in self.work:
            self.judge_memory(capture)
        if "tenfold" in self.work and first:
            self.judge_growth(capture)


def describe(name: str, kind: str, trial: Trial) -> None:
    work = f"{name}: {TITLES[kind]}"
    if kind == "index":
        measure.note(work, trial.rate().text(1e-6, "Mpps"))
        return
    if kind != "older":
        measure.note(
            work, f"{trial.rate().text(1e-6, 'Mpps')}, {trial.processor_time().median:.2f} s of processor time"
        )
    resident = trial.of(lambda one: one.peak_resident).high / MIB
    measure.note(f"{work}, whole run", f"{trial.whole_run().text(1, 's')}, {resident:,.0f} MiB with mapped files")
    if kind == "window" and (renderer := re.search(r"a second, with (.*)", trial.runs[0].messages)):
        start_up = trial.of(lambda one: one.wall_seconds - trial.counting_seconds(one))
        measure.note(f"{work}, start-up and exit", f"{start_up.text(1, 's')}, {renderer[1]}")


def allocated_mib(capture: Input, copies: int, *flags: object) -> float:
    one = run([measure.PORTGLOW, *[capture.path] * copies, "--timing", *FLAT_OUT, *flags], sampled=True)
    check_packets(one, copies * capture.totals["packets"])
    if not one.peak_allocated:
        raise RunError("/proc/PID/smaps gave no figures")
    return one.peak_allocated / MIB


@contextlib.contextmanager
def display() -> Iterator[None]:
    """$DISPLAY, or else an Xvfb of our own."""
    if os.environ.get("DISPLAY"):
        yield
        return
    if not shutil.which("Xvfb"):
        raise unittest.SkipTest("there is no DISPLAY, and Xvfb is not installed")
    server, os.environ["DISPLAY"] = start_xvfb("1920x1080")
    with server:
        try:
            yield
        finally:
            server.terminate()


def main() -> int:
    names, work = measure.chosen("BENCH_INPUTS", list(WINDOW_SHARE)), set(measure.chosen("BENCH_WORK", WORK))
    if not names:
        measure.skip("Window", "BENCH_INPUTS names none of small, mixed and long")
        return 0
    measure.scratch()  # made before any thread asks for it
    with display(), ThreadPoolExecutor(len(names)) as pool:
        # The kernel lets one thread write to a file at a time, so the inputs are written side by side.
        inputs = pool.map(generate, names)
        bench = Bench(work, has_gpu())
        older = [(kind, OLDER, "set BENCH_OLDER") for kind in ("older", "bare")]
        with_gpu = [(kind, bench.gpu, "CUDA does not work here") for kind in ("cpu", "cuda", "filter")]
        for kind, possible, why in *with_gpu, *older:
            if kind in work and not possible:
                measure.skip(f"Against the {TITLES[kind]}", why)
                work.remove(kind)
        for index, capture in enumerate(list(inputs)):
            bench.measure_input(capture, first=index == 0)
    return int(bench.failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except unittest.SkipTest as reason:
        measure.skip("Window", str(reason))
