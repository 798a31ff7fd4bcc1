"""Runs portglow once for the window benchmark, and gathers its times, its memory and what it printed."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TIME_LIMIT = float(os.environ.get("BENCH_TIME_LIMIT") or 120)
MAPPING = re.compile(r"^\w+-\w+ \S+ \S+ \S+ \S+ *(.*)\n(?:.*\n)*?Rss: +(\d+).*\n(?:.*\n)*?Anonymous: +(\d+)", re.M)
NOT_A_FILE = re.compile(r"$|\[|/dev/(?!shm/)|/memfd:|/SYSV")


class RunError(Exception):
    """The run failed or counted wrongly, so its times mean nothing."""


@dataclass(frozen=True)
class Run:
    output: str
    messages: str
    wall_seconds: float
    processor_seconds: float
    peak_resident: int  # bytes, with the pages of mapped files
    peak_allocated: int  # bytes, anonymous and pinned; 0 unless it was sampled

    def figure(self, pattern: str) -> float:
        """The number that the pattern's group finds in the messages."""
        if not (found := re.search(pattern, self.messages)):
            raise RunError(f"no message matches '{pattern}'")
        return float(found[1])


def allocated_bytes(pid: int) -> int:
    """Resident memory that no file backs. CUDA's pinned memory is a mapping of /dev/zero or of its device."""
    with contextlib.suppress(OSError):
        mappings = MAPPING.findall(Path(f"/proc/{pid}/smaps").read_text(errors="replace"))
        return 1024 * sum(int(rss if NOT_A_FILE.match(name) else anonymous) for name, rss, anonymous in mappings)
    return 0


def sample_memory(pid: int, ended: threading.Event, samples: list[int]) -> None:
    while not ended.wait(0.01):
        samples.append(allocated_bytes(pid))


def run(command: Sequence[object], stop_at: str = "", sampled: bool = False) -> Run:
    """Sends SIGTERM at a message that holds `stop_at`. Sampling memory slows the program, so it spoils the times."""
    messages, samples, ended = "", [0], threading.Event()
    with tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.PIPE}
        with subprocess.Popen(list(map(str, command)), text=True, **streams) as process:
            # Popen's own signalling may reap the child, and its resource usage would be lost.
            deadline = threading.Timer(TIME_LIMIT, os.kill, (process.pid, signal.SIGKILL))
            deadline.daemon = True
            deadline.start()
            if sampled:
                threading.Thread(target=sample_memory, args=(process.pid, ended, samples), daemon=True).start()
            for line in process.stderr or ():
                messages += line
                if stop_at and stop_at in line:
                    os.kill(process.pid, signal.SIGTERM)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.monotonic() - started
            deadline.cancel()
            ended.set()
            process.returncode = os.waitstatus_to_exitcode(status)
        if seconds >= TIME_LIMIT:
            raise RunError(f"not done after {TIME_LIMIT:g} s, which is BENCH_TIME_LIMIT")
        if process.returncode:
            raise RunError(f"exit status {process.returncode}: {' '.join(messages.split())}")
        output.seek(0)
        return Run(
            output.read(), messages, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, max(samples)
        )
