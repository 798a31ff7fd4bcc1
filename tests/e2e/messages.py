"""A probe's messages, written and read as docs/messages.md lays them out."""

import io
import struct
from collections import Counter
from dataclasses import dataclass, field

PORTS, FRAME_LENGTHS, PROTO_CLASSES, LINKS = 1, 2, 5, 12
PERSONAL = (15, 16, 17)
UDP_CLASS = ((1 * 4 + 2) * 7 + 0) * 5 + 2  # unicast, IPv4, UDP, to a low port
TICK = 10**8


def number(value):
    parts = bytearray()
    while value >= 0x80:
        parts.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*parts, value])


def read_number(file):
    value = shift = 0
    while (byte := file.read(1)[0]) >= 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift


def delta(counts):
    """`counts` has (packets, bytes) by (block, key)."""
    parts = []
    for block in sorted({block for block, _ in counts}):
        keys = sorted(key for each, key in counts if each == block)
        parts += [block, len(keys)]
        for before, key in zip([-1, *keys], keys, strict=False):
            parts += [key - before - 1, *counts[block, key]]
    return b"".join(map(number, [*parts, 0]))


def read_delta(file):
    counts = {}
    while block := read_number(file):
        key = -1
        for _ in range(read_number(file)):
            key += read_number(file) + 1
            counts[block, key] = read_number(file), read_number(file)
    return counts


def udp_counts(by_port, length=100):
    """Unicast IPv4 in transit on link 0, from port 40000 to these ports below 1024."""
    packets, keys = sum(by_port.values()), Counter()
    for port, count in by_port.items():
        keys.update({(PORTS, 40000): count, (PORTS, 65536 + port): count, (PORTS, 2 * 65536 + port): count})
    keys.update({(FRAME_LENGTHS, length): packets, (PROTO_CLASSES, UDP_CLASS): packets, (LINKS, 0): packets})
    return {key: (count, count * length) for key, count in keys.items() if count}


def running_totals(counts):
    return {key: value for key, value in counts.items() if key[0] in (PROTO_CLASSES, LINKS)}


@dataclass
class Record:
    run: int
    first: int
    stamp: int
    totals: dict
    parts: dict  # by link number
    numbers: int = 1
    ticks: int = 1
    links: dict = field(default_factory=lambda: {0: b"eth0"})
    rest: bytes = bytes(2)  # no alerts, no hosts

    def pack(self):
        head = [self.run, self.first, self.numbers - 1, self.stamp, self.ticks - 1, 0, 0, len(self.links)]
        parts = [*map(number, head)]
        for link, name in self.links.items():
            parts += [number(link), struct.pack("<I", len(name)), name, bytes([0, 0, 0, 0, 0, 1, 0])]
        parts += [delta(self.totals), number(len(self.parts))]
        parts += [
            number(link) + (counts if isinstance(counts, bytes) else delta(counts))
            for link, counts in self.parts.items()
        ]
        return b"".join(parts) + self.rest


def read_record(file):
    run, first, more, stamp, ticks, _, _, link_count = (read_number(file) for _ in range(8))
    links = {}
    for _ in range(link_count):
        link = read_number(file)
        links[link] = file.read(*struct.unpack("<I", file.read(4)))
        for _ in range(7):
            read_number(file)
    totals = read_delta(file)
    parts = {read_number(file): read_delta(file) for _ in range(read_number(file))}
    return Record(run, first, stamp, totals, parts, more + 1, ticks + 1, links, file.read())


def message(sent, *records, version=1):
    packed = [record.pack() for record in records]
    head = b"PGLW" + number(version) + number(sent) + number(len(packed))
    return head + b"".join(number(len(record)) + record for record in packed)


def read_message(body):
    file = io.BytesIO(body)
    assert file.read(5) == b"PGLW\1"
    read_number(file)
    return [read_record(io.BytesIO(file.read(read_number(file)))) for _ in range(read_number(file))]
