"""The generated captures that window.py and conversations.py share, and the settings that size their runs."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import measure
from window_process import Run, RunError

GENERATOR = measure.BUILD / "tests" / "bench" / "window" / "generate"
SCALE = float(os.environ.get("BENCH_SCALE") or (1 if measure.CORES >= 8 else 0.25))
REPEATS = int(os.environ.get("BENCH_REPEATS") or 3)
REPORT = ("--report", "text")


@dataclass(frozen=True)
class Input:
    name: str
    path: Path
    totals: dict[str, int]  # as the generator chose them


def generate(name: str) -> Input:
    folder = Path(os.environ.get("BENCH_KEEP") or measure.scratch())
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{SCALE:g}.pcap"
    totals = path.with_suffix(".json")
    if not (path.exists() and totals.exists()):
        totals.unlink(missing_ok=True)
        totals.write_bytes(subprocess.check_output([GENERATOR, name, path, str(SCALE)]))
    return Input(name, path, json.loads(totals.read_text()))


def check_packets(one: Run, packets: int) -> None:
    reported = re.match(r"Packets +([\d,]+)", one.output)
    counted = int(reported[1].replace(",", "") if reported else one.figure(r"counted (\d+) packets"))
    if counted != packets:
        raise RunError(f"wrong counts: {counted} packets, not {packets}")


def has_gpu() -> bool:
    command = [measure.PORTGLOW, "--demo", "-c", "1", "--backend", "cuda", *REPORT]
    return subprocess.run(command, capture_output=True).returncode == 0
