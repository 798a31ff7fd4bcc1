#!/usr/bin/env python3
"""Probes and walls around a broker on loopback: how many probes a wall keeps up with, how soon a packet is in its
picture, and how much a probe sends.

The hundred probes are one script, which shares the machine with the broker and the wall. Each has ports of its own.
"""

import json
import os
import random
import sys
import time
import unittest
from collections import Counter
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import measure

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import messages
from broker import Client, Run, Server
from harness import processor_ticks, run, udp_frame, wait_for
from network import Network
from screen import Screen, texts

PROBES = int(os.environ.get("BENCH_PROBES") or 100)
COUNTERS = 2000
WATCHED = max(15 * measure.SECONDS, 10)
TICK = messages.TICK / 1e9
STREAM = "--stream-mib", 1024


def start_broker(case: unittest.TestCase, network: Network | None = None) -> Server:
    return Server(case, measure.scratch() / f"stream{time.monotonic_ns()}", network=network)


def busy_tick(dice: random.Random) -> tuple[bytes, int]:
    """A delta with so many counters, and its packets."""
    ports = {dice.randrange(65536): dice.randrange(1, 200) for _ in range(COUNTERS // 2 + 20)}
    counts = messages.udp_counts(ports)
    assert len(counts) >= COUNTERS
    return messages.delta(counts), sum(ports.values())


def hundred_probes(case: unittest.TestCase) -> None:
    work = f"Wall of {PROBES} probes, {COUNTERS:,} counters a tick each"
    dice, server = random.Random(18), start_broker(case)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    wall, client = Run(case, "--subscribe", server.url, *STREAM), Client(case, server.port)
    wait_for(lambda: client.stream().get("state", {}).get("consumer_count"), "the wall to subscribe")
    deltas, sent, lags = [busy_tick(dice) for _ in range(3 * PROBES + 1)], Counter[int](), []
    start, began, ticks = time.time_ns(), time.monotonic(), processor_ticks(wall.process.pid)
    for tick in range(int(WATCHED / TICK)):
        time.sleep(max(began + (tick + 1) * TICK - time.monotonic(), 0))
        if tick % 10 == 9:
            lags.append((sent.total() - wall.samples()["packets_total"]) / sent.total() * tick * TICK)
        for probe in range(PROBES):
            delta, packets = deltas[(tick * PROBES + probe) % len(deltas)]
            sent[probe] += packets
            totals = messages.running_totals(messages.udp_counts({1: sent[probe]}))
            record = messages.Record(start, tick, start + tick * messages.TICK, totals, {0: delta})
            client.send(f"portglow.site{probe}", messages.message(time.time_ns(), record))
    took, ticks = time.monotonic() - began, processor_ticks(wall.process.pid) - ticks
    wall.counted(sent.total())
    memory = int(Path(f"/proc/{wall.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10
    if (counted := wall.report()["packets"]) != sent.total() or took > 1.05 * WATCHED:
        sys.exit(f"{sent.total()} packets were sent in {took:.1f} s, and {counted} counted")
    lag = measure.of(lags)
    measure.row(f"{work}: behind by", lag.text(1000, "ms"), "500 ms", lag.median <= 0.5 and lag.high <= 1)
    cores = ticks / os.sysconf("SC_CLK_TCK") / took
    measure.note(f"{work}: its cost", f"{cores:.0%} of a core, {memory} MiB")
    measure.note(f"{work}: their messages", f"{8 * len(deltas[0][0]) * PROBES / TICK / 1e6:.0f} Mbit/s")


def packet_to_picture(case: unittest.TestCase) -> None:
    work = "From a probe's link to the wall's picture"
    try:
        network = Network()
        case.addCleanup(network.close)
        network.configure("link set lo up")
        network.add_veth("eth0", "wire0")
    except (OSError, unittest.SkipTest) as reason:
        measure.skip(work, f"needs a network namespace: {reason}")
        return
    url, dice, delays = start_broker(case, network).url, random.Random(18), []
    Run(case, "-i", "eth0", "--publish", url, "--probe-name", "lab", *STREAM, network=network).wait_to_say("listening")
    with closing(Screen(network, "--subscribe", url, "--measure", "total", *map(str, STREAM))) as screen:
        wait_for(lambda: "1 probe" in " ".join(texts(screen.read())), "the wall to hear its probe")
        for trial in range(30):
            time.sleep(0.3 + dice.random() * TICK)
            port, began = 1 + trial, time.monotonic()
            network.send("wire0", [udp_frame(40000, port, bytes(58))])
            while ("Packets in all", str(trial + 1)) not in pairwise(texts(screen.read())):
                if time.monotonic() - began > 10:
                    sys.exit(f"a packet never came to the picture: {texts(screen.read())}")
            delays.append(time.monotonic() - began)
    delay = measure.of(delays)
    measure.row(work, delay.text(1000, "ms"), "500 ms", delay.high <= 0.5)


def probe_traffic(case: unittest.TestCase) -> None:
    """The bodies of its messages, for the whole tour or for the capture in BENCH_CAPTURE."""
    source = ("-r", path) if (path := os.environ.get("BENCH_CAPTURE")) else ("--demo", "--duration", 30)
    for name, flags in ("counts", ()), ("counts and hosts", ("--publish-hosts",)):
        server = start_broker(case)
        sent = run(
            *source, "--report", "json", "--publish", server.url, "--probe-name", "lab", *flags, *STREAM, check=True
        )
        report, size = json.loads(sent.stdout), Client(case, server.port).stream()["state"]["bytes"]
        rate, link = 8 * size / report["duration"], 8 * report["bytes"] / report["duration"]
        work = f"A probe on a link of {link / 1e6:.3g} Mbit/s sends, with {name}"
        measure.row(work, f"{rate / 1e6:.3f} Mbit/s", "under 1 Mbit/s", rate < 1e6)


def main() -> None:
    for part in probe_traffic, packet_to_picture, hundred_probes:
        case = unittest.TestCase()
        try:
            part(case)
        finally:
            case.doCleanups()


if __name__ == "__main__":
    main()
