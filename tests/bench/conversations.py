#!/usr/bin/env python3
"""Reports with conversations and hosts against the plain report, and one thread against Debian's flow meters.

BENCH_WORK  a list from cpu,cuda,meters. The other settings are those of window.py, whose inputs it shares.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import measure
from window_inputs import REPEATS, REPORT, Input, check_packets, generate, has_gpu
from window_process import Run, RunError, run

MOST_TIMES = {"cuda": 2, "cpu": 3}  # the plain report's whole run
SECTIONS = ("--top-conversations", "--top-hosts")
LEAST_LEAD = 10
CONVERSATIONS = 100_000


def on_two_cores(command: tuple[object, ...]) -> Run:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        return run(command)
    finally:
        os.sched_setaffinity(0, cores)


def race_reports(capture: Input, backend: str) -> None:
    runs: dict[str, list[Run]] = {flag: [] for flag in ("", *SECTIONS)}
    for _ in range(REPEATS):
        for flag, done in runs.items():
            command = (measure.PORTGLOW, capture.path, "--backend", backend, *REPORT, *((flag, 10) if flag else ()))
            done.append(on_two_cores(command) if backend == "cpu" else run(command))
            check_packets(done[-1], capture.totals["packets"])
    seconds = {flag: measure.of([one.wall_seconds for one in done]) for flag, done in runs.items()}
    used = {flag: measure.of([one.processor_seconds for one in done]).median for flag, done in runs.items()}
    where = f"{capture.name}, {'two cores' if backend == 'cpu' else 'CUDA'}"
    measure.note(f"{where}: plain report", f"{seconds[''].text(1, 's')}, {used['']:.2f} s of processor time")
    for flag in SECTIONS:
        times, most = seconds[flag].median / seconds[""].median, MOST_TIMES[backend]
        result = f"{times:.2f} times, {used[flag] / used['']:.2f} in processor time"
        measure.row(f"{where}: {flag} against that", result, f"at most {most}", times <= most)


def check_back_ends_agree(capture: Input) -> None:
    flags = ("--report", "json", *(word for flag in SECTIONS for word in (flag, 1000)))
    cpu, cuda = (json.loads(run([measure.PORTGLOW, capture.path, "--backend", on, *flags]).output) for on in MOST_TIMES)
    for section in "conversations", "distinct_conversations", "hosts", "distinct_hosts":
        if cpu[section] != cuda[section]:
            raise RunError(f"{capture.name}: the back ends differ in {section}")


def pmacctd(capture: Path, folder: Path) -> tuple[object, ...]:
    settings = {
        "pcap_savefile": capture,
        "plugins": "print",
        "aggregate": "src_host,dst_host,src_port,dst_port,proto",
        "plugin_pipe_size": 512 << 20,  # so that it drops nothing
        "plugin_buffer_size": 64 << 10,
        "print_cache_entries": 524287,
        "print_output": "csv",
        "print_output_file": folder / "flows.csv",
    }
    (folder / "pmacctd.conf").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
    return ("-f", folder / "pmacctd.conf")


# Each reads the file, has room for every flow, and neither listens nor exports.
METERS: dict[str, Callable[[Path, Path], tuple[object, ...]]] = {
    "nfpcapd": lambda capture, folder: ("-r", capture, "-w", folder),
    "argus": lambda capture, folder: ("-X", "-P", 0, "-r", capture, "-w", folder / "flows"),
    "pmacctd": pmacctd,
    "softflowd": lambda capture, _: ("-d", "-r", capture, "-m", 4 * CONVERSATIONS, "-c", "none", "-p", "none"),
}


def race_meters(capture: Input) -> None:
    """By processor time, since some of them use several threads or processes."""
    packets, rates = capture.totals["packets"], {}

    def our_rate() -> float:
        flags = ("--backend", "cpu", "--threads", 1, "--top-conversations", 10)
        one = run([measure.PORTGLOW, capture.path, *flags, *REPORT])
        check_packets(one, packets)
        if packets >= 5 * CONVERSATIONS and not any(f"of {start}," in one.output for start in (99, 100)):
            raise RunError("wrong counts: there are not about 100,000 conversations")
        return packets / one.processor_seconds

    def their_rate(name: str, program: str) -> float:
        folder = measure.scratch() / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return packets / run([program, *METERS[name](capture.path, folder)]).processor_seconds

    for name in METERS:
        if program := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
            rates[name] = measure.of([their_rate(name, program) for _ in range(REPEATS)])
            measure.note(f"100,000 conversations: {name}", rates[name].text(1e-6, "Mpps a core"))
        else:
            measure.skip(f"100,000 conversations: {name}", "it is not installed")
    ours = measure.repeat(our_rate)
    measure.note("100,000 conversations: portglow, 1 thread", ours.text(1e-6, "Mpps a core"))
    if rates:
        fastest = max(rates, key=lambda name: rates[name].median)
        lead = ours.median / rates[fastest].median
        measure.row(f"100,000 conversations: against {fastest}", f"{lead:.1f}x", f"{LEAST_LEAD}x", lead >= LEAST_LEAD)


def main() -> None:
    work = measure.chosen("BENCH_WORK", [*MOST_TIMES, "meters"])
    if "cuda" in work and not has_gpu():
        measure.skip("Conversations in reports on CUDA", "CUDA does not work here")
        work.remove("cuda")
    backends = [backend for backend in MOST_TIMES if backend in work]
    for name in measure.chosen("BENCH_INPUTS", ["small", "mixed", "long"]) if backends else ():
        capture = generate(name)
        for backend in backends:
            race_reports(capture, backend)
        if "cuda" in backends:
            check_back_ends_agree(capture)
    if "meters" in work:
        race_meters(generate("even"))


if __name__ == "__main__":
    try:
        main()
    except RunError as error:
        measure.fail("Conversations", str(error))
        sys.exit(1)
