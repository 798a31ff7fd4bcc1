"""Reads and writes state files as docs/state.md lays them out, with no code of portglow's."""

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

MAGIC = b"PGSTATE\n"
FORMAT_1_SECTIONS = ["clock", "format-1/model", "format-1/detector", "metrics"]
FORMAT_1_BLOCKS = {
    **{f"ports.{transport}.{side}": 65536 for transport in ("udp", "tcp", "sctp") for side in ("src", "dst")},
    "frame_lengths": 65536,
    "long_frames": 1,
    "udp_lengths": 65536,
    "proto_classes": 560,
    "tcp_flags": 256,
    "icmp_types": 256,
    "icmpv6_types": 256,
    "signatures": 16,
    "reasons": 32,
}


def sealed(body: bytes) -> bytes:
    return body + struct.pack("<I", zlib.crc32(body))


def version(content: bytes) -> int:
    return int.from_bytes(content[8:12], "little")


def unpack(content: bytes) -> dict[str, bytes]:
    sections, body = {}, io.BytesIO(content[12:-4])
    while head := body.read(4):
        number = int.from_bytes(head, "little")
        name = FORMAT_1_SECTIONS[number] if version(content) == 1 else body.read(number).decode()
        _, stored = struct.unpack("<QQ", body.read(16))
        sections[name] = zlib.decompress(body.read(stored))
    return sections


def pack(sections: dict[str, bytes]) -> bytes:
    body = MAGIC + struct.pack("<I", 2)
    for name, plain in sections.items():
        stored = zlib.compress(plain)
        body += struct.pack("<I", len(name)) + name.encode() + struct.pack("<QQ", len(plain), len(stored)) + stored
    return sealed(body)


class Numbers:
    def __init__(self, content: bytes):
        self.content, self.at = content, 0

    def more(self) -> bool:
        return self.at < len(self.content)

    def one(self) -> int:
        value = shift = 0
        while True:
            byte = self.content[self.at]
            self.at += 1
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value

    def some(self, count: int) -> tuple[int, ...]:
        return tuple(self.one() for _ in range(count))

    def entries(self, width: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        number = -1
        while step := self.one():
            number += step
            yield number, self.some(width)


@dataclass
class Model:
    gaps: list[tuple[int, ...]] = field(default_factory=list)
    totals: dict[tuple[str, int], tuple[int, ...]] = field(default_factory=dict)  # by block and key
    # By first tick, ticks, block, key and width. The present tick is among them.
    history: dict[tuple[int, int, str, int, int], tuple[int, ...]] = field(default_factory=dict)


def format_1_key(key: int) -> tuple[str, int]:
    for name, size in FORMAT_1_BLOCKS.items():
        if key < size:
            return name, key
        key -= size
    raise ValueError(key)


def format_1_model(numbers: Numbers) -> Model:
    model, (time, _, _) = Model(), numbers.some(3)
    for key, counts in numbers.entries(2):
        model.history[(time // 10**8, 1, *format_1_key(key), 1)] = counts
    model.totals = {format_1_key(key): counts for key, counts in numbers.entries(2)}
    for _ in range(numbers.one()):
        _, start, ticks, shift = numbers.some(4)
        for key, counts in numbers.entries(2):
            model.history[(start, ticks, *format_1_key(key), 1)] = counts
        for run, counts in numbers.entries(3):
            key = (run << shift) + (run << shift >= 458752)
            model.history[(start, ticks, *format_1_key(key), 1 << shift)] = counts
    model.gaps = [numbers.some(2) for _ in range(numbers.one() if numbers.more() else 0)]
    return model


def model_of(content: bytes) -> Model:
    sections = unpack(content)
    if version(content) == 1:
        return format_1_model(Numbers(sections["format-1/model"]))
    model, numbers = Model(), Numbers(sections["buckets"])
    numbers.some(3)
    numbers.some(3 * numbers.one())
    model.gaps = [numbers.some(2) for _ in range(numbers.one())]
    for block in (name.removeprefix("totals/") for name in sections if name.startswith("totals/")):
        totals, history = Numbers(sections[f"totals/{block}"]), Numbers(sections[f"history/{block}"])
        assert totals.one() == history.one()
        model.totals.update({(block, key): counts for key, counts in totals.entries(2)})
        while history.more():
            start, ticks, shift = history.some(3)
            for key, counts in history.entries(2):
                model.history[start, ticks, block, key, 1] = counts
            for run, counts in history.entries(3):
                model.history[start, ticks, block, run << shift, 1 << shift] = counts
    return model


def codes_in(body: io.BytesIO, keys: int) -> Iterator[tuple[int, int]]:
    for first in range(0, keys, 256):
        if body.read(1) != b"\0":
            yield from ((first + at, code) for at, code in enumerate(body.read(min(256, keys - first))) if code)


def format_1_table(key: int) -> tuple[str, int]:
    own = key - 524289
    if own < 0:
        return format_1_key(key)
    return ("transports", own) if own < 15 else ("calls", 0) if own == 15 else ("scan_widths", own - 16)


def baseline_of(content: bytes) -> dict[tuple[str, int, int], bytes | int]:
    """By table, key and row. Rows 0 to 47 are each hour's mean and peak, and row 48 is the hour's sums."""
    sections = unpack(content)
    found: dict[tuple[str, int, int], bytes | int] = {}
    old = version(content) == 1
    for name in (name for name in sections if name.startswith(("baseline/", "format-1/detector"))):
        body = io.BytesIO(sections[name])
        head = body.read(12)
        keys = 524544 if old else int.from_bytes(head[:4], "little")
        values: list[tuple[int, int, bytes | int]] = []
        for row in range(48):
            body.read(4 if old and row % 2 == 0 else 0)
            values += [(key, row, code) for key, code in codes_in(body, keys)]
        while (key := int.from_bytes(body.read(4), "little")) != keys:
            values.append((key, 48, body.read(24)))
        for key, row, value in values:
            found[(*(format_1_table(key) if old else (name.removeprefix("baseline/"), key)), row)] = value
    return found
