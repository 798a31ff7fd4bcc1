"""What benchmarks written in Python share: the twin of tests/support/measure.h."""

import atexit
import functools
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("PORTGLOW_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve()
PORTGLOW = BUILD / "portglow"
CORES = len(os.sched_getaffinity(0))
SECONDS = float(os.environ.get("BENCH_SECONDS") or 2)


@dataclass(frozen=True)
class Measure:
    median: float
    low: float
    high: float
    passes: int

    def text(self, scale: float, unit: str) -> str:
        """The median and the range, each times `scale`: "312 Mpps (298-320)"."""
        median = self.median * scale
        places = 0 if median >= 100 else 1 if median >= 10 else 2 if median >= 0.1 else 4
        return f"{median:.{places}f} {unit} ({self.low * scale:.{places}f}-{self.high * scale:.{places}f})"


def of(samples: Sequence[float]) -> Measure:
    return Measure(statistics.median(samples), min(samples), max(samples), len(samples))


def repeat(one_pass: Callable[[], float]) -> Measure:
    """Repeats for SECONDS, and at least three times unless that takes over 20 seconds. A pass returns its figure."""
    start = time.monotonic()
    samples = [one_pass()]
    while time.monotonic() - start < (20 if len(samples) < 3 else SECONDS):
        samples.append(one_pass())
    return of(samples)


def row(work: str, result: str, target: str, met: bool) -> None:
    print(work, result, target, "met" if met else "missed", sep="\t", flush=True)


def note(work: str, result: str) -> None:
    print(work, result, "", "", sep="\t", flush=True)


def skip(work: str, why: str) -> None:
    print(work, why, "", "skipped", sep="\t", flush=True)


def fail(work: str, why: str) -> None:
    print(work, why, "", "failed", sep="\t", flush=True)


def chosen(variable: str, known: Sequence[str]) -> list[str]:
    """Those of `known` that the comma-separated list in an environment variable has. All where it is not set."""
    words = os.environ.get(variable)
    return [word for word in known if not words or word in words.split(",")]


@functools.cache
def scratch() -> Path:
    """A folder that is removed at exit."""
    folder = Path(tempfile.mkdtemp(prefix="portglow-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
