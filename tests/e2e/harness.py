"""What every end-to-end test needs: the program, a scratch folder, and small captures."""

import json
import os
import shutil
import struct
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PORTGLOW_BUILD", ROOT / "build")).resolve()
PORTGLOW = BUILD / "portglow"
EPOCH = 1_700_000_000
Value = TypeVar("Value")
Address = Sequence[int]


def needs(*programs: str) -> Callable[[Value], Value]:
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"{', '.join(missing)} not installed")


def moment(text: str) -> datetime:
    """A report's time, to the microsecond. Python 3.10 reads neither its Z nor nine decimals."""
    second, _, fraction = text.removesuffix("Z").partition(".")
    return datetime.fromisoformat(f"{second}.{fraction:0<6.6}+00:00")


def run(*arguments: object, **options: Any) -> subprocess.CompletedProcess[Any]:
    options = {"capture_output": True, "text": True, "timeout": 300, **options}
    return subprocess.run([PORTGLOW, *map(str, arguments)], **options)


def wait_for(condition: Callable[[], Value], what: str, seconds: float = 60) -> Value:
    """Returns the condition's first true value. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return value


def processor_ticks(pid: int) -> int:
    """The processor time that a process has used, in the units of SC_CLK_TCK."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def ipv4_frame(protocol: int, body: bytes, src: Address = (192, 0, 2, 1), dst: Address = (192, 0, 2, 2)) -> bytes:
    ip = struct.pack(">BBHHHBBH", 0x45, 0, 20 + len(body), 0, 0, 64, protocol, 0) + bytes(src) + bytes(dst)
    return bytes.fromhex("020000000002 020000000001 0800") + ip + body


def udp_frame(src_port: int, dst_port: int, payload: bytes = b"", **addresses: Address) -> bytes:
    return ipv4_frame(17, struct.pack(">HHHH", src_port, dst_port, 8 + len(payload), 0) + payload, **addresses)


def tcp_frame(src_port: int, dst_port: int, payload: bytes = b"", flags: int = 0x10, **addresses: Address) -> bytes:
    header = struct.pack(">HHIIBBHHH", src_port, dst_port, 1, 1, 0x50, flags, 65535, 0, 0)
    return ipv4_frame(6, header + payload, **addresses)


def pcap(packets: Iterable[tuple[float, bytes]], link: int = 1) -> bytes:
    """A classic capture of (seconds after EPOCH, frame) pairs."""
    parts = [struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link)]
    for seconds, frame in packets:
        whole, micro = divmod(round(seconds * 1e6), 10**6)
        parts.append(struct.pack("<IIII", EPOCH + whole, micro, len(frame), len(frame)) + frame)
    return b"".join(parts)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="portglow-"))
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)

    def file(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def report(self, *arguments: object, status: int = 0) -> dict[str, Any]:
        result = run(*arguments, "--report", "json")
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stdout)
