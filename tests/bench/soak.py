#!/usr/bin/env python3
"""Live traffic over a veth pair in a private namespace, with the window open, state kept and metrics scraped.

Runs for $SOAK_MINUTES (default 1). Memory and descriptors must stay flat, and every count exact.
"""

import json
import os
import random
import signal
import statistics
import subprocess
import sys
import time
import unittest
from collections import Counter
from contextlib import closing
from itertools import accumulate
from pathlib import Path

import measure
from live_metrics import METRICS_PORT, scrape

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import tcp_frame, udp_frame, wait_for
from network import Listener, Network
from window import Display

MINUTES = float(os.environ.get("SOAK_MINUTES") or 1)
WORK = f"{MINUTES:g} min live with the window open"
FILLING_MINUTES = 6
SERVICES = [("tcp", 443), ("udp", 53), ("tcp", 22)]

Port = tuple[str, int]


class Sender:
    """20,000 packets a second from random client ports, and a flood at a new port for 4 s of every 50."""

    def __init__(self, network: Network) -> None:
        self.network, self.random = network, random.Random(1)
        self.ordinary = [self.packet(*service) for service in self.random.choices(SERVICES, k=100_000)]
        self.ports: Counter[Port] = Counter()
        self.bytes = 0

    def packet(self, transport: str, port: int) -> tuple[Port, bytes]:
        make = tcp_frame if transport == "tcp" else udp_frame
        return (transport, port), make(self.random.randrange(32768, 61000), port, bytes(self.random.randrange(18, 600)))

    def send_tenth(self, tenth: int) -> None:
        packets = self.random.choices(self.ordinary, k=2000)
        if 100 <= tenth % 500 < 140:
            packets += [self.packet("udp", 1000 + tenth // 500) for _ in range(300)]
        self.network.send("wire0", (frame for _, frame in packets))
        self.ports.update(port for port, _ in packets)
        self.bytes += sum(len(frame) for _, frame in packets)


def usage(process: subprocess.Popen[bytes]) -> tuple[float, int]:
    """Resident MiB, and open descriptors."""
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 2**20, len(os.listdir(f"/proc/{process.pid}/fd"))


def soak(network: Network, display: Display) -> None:
    folder, sender, samples = measure.scratch(), Sender(network), []
    # Small caps fill early, so that what grows afterwards is a leak.
    command = [measure.PORTGLOW, "-i", "eth0", "--size", "1280x720", "--rotate", 2, "--state", folder / "state"]
    command += ["--history-mib", 16, "--buffer-mib", 2, "--metrics", METRICS_PORT, "--on-alert", "true"]
    with closing(Listener(network, *command, env=display.environment)) as program:
        wait_for(
            lambda: display.xdotool("search", "--all", "--pid", program.process.pid, "--name", " - "), "the window"
        )
        start = time.monotonic()
        for tenth in range(round(MINUTES * 600)):
            time.sleep(max(start + tenth / 10 - time.monotonic(), 0))
            sender.send_tenth(tenth)
            if tenth % 10 == 0:
                samples.append(usage(program.process))
                scrape(network)
        wait_for(lambda: sum(scrape(network)) >= sender.ports.total(), "the last packets")
        program.finish(signal.SIGTERM)
    judge_usage(samples)
    judge_counts(folder, sender)


def judge_counts(folder: Path, sender: Sender) -> None:
    empty = folder / "empty.pcap"
    empty.write_bytes(bytes.fromhex("d4c3b2a1 02000400 00000000 00000000 00000400 01000000"))
    command = [measure.PORTGLOW, empty, "--state", folder / "state", "--report", "json"]
    saved = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    ports = {(name, int(port)): count for name, sides in saved["ports"].items() for port, count in sides["dst"].items()}
    if (ports, saved["bytes"]) != (sender.ports, sender.bytes):
        sys.exit(f"sent {dict(sender.ports)} in {sender.bytes} bytes, and counted {ports} in {saved['bytes']}")
    measure.row(f"{WORK}: counts", f"{saved['packets']:,} packets, {len(saved['alerts'])} alerts", "exact", True)


def judge_usage(samples: list[tuple[float, int]]) -> None:
    """Medians of whole minutes, since each holds a save of the state and a turn through the views."""
    minutes = [samples[first : first + 60] for first in range(0, len(samples), 60)]
    memory, descriptors = ([statistics.median_low(row[at] for row in minute) for minute in minutes] for at in (0, 1))
    measure.note(f"{WORK}: MiB in each minute", " ".join(f"{mib:.0f}" for mib in memory))
    measure.note(f"{WORK}: most MiB in any second", f"{max(mib for mib, _ in samples):.0f}")
    if len(minutes) <= FILLING_MINUTES + 1:
        measure.skip(f"{WORK}: memory and descriptors", f"history fills for {FILLING_MINUTES} min: raise SOAK_MINUTES")
        return
    first, last = descriptors[0], descriptors[-1]
    measure.row(f"{WORK}: descriptors, first and last minute", f"{first} and {last}", "flat", last <= first)
    full = memory[FILLING_MINUTES:]
    rise = max(mib - lowest for mib, lowest in zip(full, accumulate(full, min), strict=True))
    result = f"{min(full):.1f} to {max(full):.1f} MiB; largest rise {rise:.1f}"
    measure.row(f"{WORK}: memory once history is full", result, "rises under 2%", rise < full[0] * 0.02)


def main() -> None:
    try:
        network = Network()
        network.add_veth("eth0", "wire0")
        network.set_up("lo")
        display = Display()
    except (OSError, unittest.SkipTest) as reason:
        measure.skip(WORK, f"needs a network namespace and an X server: {reason}")
        return
    with closing(network), closing(display):
        soak(network, display)


if __name__ == "__main__":
    main()
