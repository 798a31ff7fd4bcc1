#!/usr/bin/env python3
"""What printing 10,000 patterns' matches as JSON takes, beyond the memory of the search that found them."""

import json
import os
import random
import string
import subprocess
import sys
from pathlib import Path

import measure

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import pcap, udp_frame

WORK = "JSON report of 10,000 patterns at 200 ports each: memory beyond the search's"
PATTERNS, PACKETS, IN_A_PACKET = 10000, 100, 100


def peak_mib(form: str, folder: Path) -> float:
    command = [str(measure.PORTGLOW), "matches.pcap", "--match-file", "patterns", "--backend", "cpu", "--report", form]
    with (folder / form).open("wb") as out, subprocess.Popen(command, cwd=folder, stdout=out) as process:
        return os.wait4(process.pid, 0)[2].ru_maxrss / 1024


def main() -> None:
    folder, chance = measure.scratch(), random.Random(1)
    patterns = ["".join(chance.choices(string.ascii_letters, k=6)) for _ in range(PATTERNS)]
    (folder / "patterns").write_text("\n".join(patterns))
    payloads = ["".join(patterns[at : at + IN_A_PACKET]).encode() for at in range(0, PATTERNS, IN_A_PACKET)]
    frames = (udp_frame(1000 + n, 2000 + n, payload) for n in range(PACKETS) for payload in payloads)
    (folder / "matches.pcap").write_bytes(pcap((0, frame) for frame in frames))
    extra = max(peak_mib("json", folder) - peak_mib("text", folder), 0)
    report = (folder / "json").read_bytes()
    if [len(match["ports"]["udp"]["dst"]) for match in json.loads(report)["matches"]] != [PACKETS] * PATTERNS:
        measure.fail(WORK, "the matches are wrong")
        return
    printed = len(report) / 2**20
    measure.row(WORK, f"{extra:.0f} MiB, for {printed:.0f} MiB printed", "less than is printed", extra < printed)


if __name__ == "__main__":
    main()
