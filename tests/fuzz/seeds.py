#!/usr/bin/env python3
"""Writes a first corpus for each fuzz target, from the differential test's generator.

tests/fuzz/seeds.py FOLDER
"""

import bz2
import gzip
import io
import lzma
import random
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import capture_files
import headers
import messages
import name_seeds
import stacks
import state_format


def mute_seeds(_dice: random.Random) -> Iterator[bytes]:
    yield b"123,udp/53 8000-8099/TCP\tscan"
    yield b"10.0.0.66, 10.0.8.0/24,2001:db8::/32 02:00:0a:00:00:0b 02-00-0A-00-00-0C"


def web_access_seeds(_dice: random.Random) -> Iterator[bytes]:
    yield from (b"localhost:8080", b"[::1]:80", b"127.0.0.1.", b"Wall.Example.org:443", b"Bearer 0123456789abcdef")
    yield b"\xef\xbb\xbf a token with spaces \r\n\r\n"


def selection_seeds(_dice: random.Random) -> Iterator[bytes]:
    yield from (b"udp src port 1000-2000", b"tcp service 443", b"length 64-127", b"udp length 8", b"arp broadcast")
    yield from (
        b"probe a\x1b[2J",
        b"host 2001:db8::1",
        b"host 02:00:0a:00:00:0b",
        b"name example.org",
        b"link eth 0",
        b"0:10.5 to 1:02:03",
    )


def script_seeds(_dice: random.Random) -> Iterator[bytes]:
    yield b"0 card 2.5 A \\| b | c # note\n@22:14 speed 0.5x\n1:30 seek @2023-11-15T03:00:05.5\nend hold 1\n"
    yield b"1 bookmark C# \\#2\n2 view ports\n2 search a\\x00b\n3 select udp 53\n4 mute scan\n5 seek end\n"
    yield b"1\n00:00:01,000 --> 00:00:02,500\n<i>A</i> &amp; {\\an8}b\n\n2\n0:03,0 --> 0:04,0\nc\n"


def wireshark_seeds(_dice: random.Random) -> Iterator[bytes]:
    yield b"tcp.port in {80, 400..500} && !(ip.addr == 10.0.0.1/8 or ipv6.src != 2001:db8::1)"
    yield b"vlan.id eq 7 and (tcp.flags.syn == True || tcp.flags & 0x04) and frame.len in {60..90 1500}"
    yield b"not dns and eth.dst != 02-00-00-00-00-01 and udp.srcport < 1024 and ip.dsfield.dscp ge 46"


def rules_seeds(_dice: random.Random) -> Iterator[bytes]:
    yield b"192.0.2.0/24,2001:db8::/32 10.1.2.3, 10.0.0.0/8 2001:db8:0:1:8000::/65"
    yield b"rig 45000/udp alias # note\r\nscope\t7100/any\n"


def decoder_seeds(dice: random.Random) -> Iterator[bytes]:
    for _ in range(6):
        packets = [dice.choice(list(family(dice))) for family in stacks.FAMILIES.values()]
        for tunnel in stacks.TUNNELS_BEYOND_TSHARK:
            packets.append(headers.on_wire(*headers.network(dice, tunnel(dice, *headers.network(dice)))))
        for packet in packets:
            yield struct.pack(">HBB", packet.link, 1, min(packet.length - len(packet.frame), 255)) + packet.frame


def merged_frame_seeds(dice: random.Random) -> Iterator[bytes]:
    for number, seed in enumerate(decoder_seeds(dice)):
        yield seed[:2] + struct.pack(">BBHB", number % 4, 1, dice.choice((7, 100)), 0) + seed[4:]


def reader_seeds(dice: random.Random) -> Iterator[bytes]:
    packets = [headers.over(name, dice, *headers.network(dice)) for name in ("ethernet", "raw", "sll", "ethernet")]
    for order in "<>":
        for magic in (0xA1B2C3D4, 0xA1B23C4D):
            capture = capture_files.classic(packets * 2, order, magic)
            yield capture
            yield capture_files.classic([packets[0], headers.whole(1, capture), packets[0]], order, magic)
        capture = capture_files.pcapng(packets, order)
        options = struct.pack(order + "HHIHHB3xHHqI", 1, 0, 64, 9, 1, 0x8A, 14, 8, 5, 0)
        obsolete = struct.pack(order + "HH4I", 3, 0, 1, 2, 4, 4) + b"abcd"
        simple = struct.pack(order + "I", 4) + b"abcd"
        blocks = ((1, options), (2, obsolete), (3, simple), (0xBAD, capture))
        yield capture + b"".join(capture_files.block(kind, body, order) for kind, body in blocks)
        yield capture + capture_files.pcapng([*packets, headers.whole(1, capture)])
        yield gzip.compress(capture, mtime=0)
        names = struct.pack(order + "HHIHH4sHH4s", 1, 0, 0, 3, 3, b"lab", 2, 4, b"eth0")
        yield capture + capture_files.block(1, names, order) + capture
        counted = struct.pack(order + "5IHHQ", 0, 0, 0, 0, 0, 4, 8, 3)
        stated = struct.pack(order + "3IHHQHHQ", 0, 0, 0, 5, 8, 20, 7, 8, 1)
        yield (capture + capture_files.block(6, counted, order) + capture_files.block(5, stated, order)) * 2
    yield bz2.compress(capture[:99], 1) + lzma.compress(capture[99:], preset=0)
    # Stored blocks: a zstd frame, a skippable one, an lz4 frame, and what lz4 -l writes.
    yield b"".join(
        (
            bytes.fromhex("28b52ffd 0000 410000") + capture[:8],
            bytes.fromhex("502a4d18 00000000"),
            bytes.fromhex("04224d18 604082 08000080") + capture[8:16] + bytes(4),
            bytes.fromhex("02214c18 0d000000 c0") + capture[16:28],
        )
    )


def state_seeds(_: random.Random) -> Iterator[bytes]:
    for name in "1", "1-with-lists", "2", "2-conversations", "2-alert-details", "2-probes":
        content = (Path(__file__).resolve().parents[1] / "fixtures" / f"version-{name}.state").read_bytes()
        yield content[:-4]
        sections = state_format.unpack(content)
        for kinds in (
            ("buckets", "totals", "history", "format-1/model"),
            ("format-1/det",),
            ("baseline",),
            ("buckets", "conversations"),
            ("alert", "stand"),
        ):
            chosen = ((name, plain) for name, plain in sections.items() if name.startswith(kinds))
            yield b"".join(name.encode() + b"\0" + len(plain).to_bytes(3, "big") + plain for name, plain in chosen)


def message_seeds(_: random.Random) -> Iterator[bytes]:
    fixtures = Path(__file__).resolve().parents[1] / "fixtures"
    backlog, probes = (
        state_format.unpack((fixtures / f"version-2-{name}.state").read_bytes())[name] for name in ("backlog", "probes")
    )
    yield from (b"b" + backlog, b"w" + probes)
    file = io.BytesIO(backlog)
    records = [
        messages.read_record(io.BytesIO(file.read(messages.read_number(file))))
        for _ in range(messages.read_number(file))
    ]
    for some in records[:2], records[-3:], [max(records, key=lambda record: len(record.rest))]:
        yield b"m" + messages.message(some[-1].stamp + 10**9, *some)


def credentials_seeds(_: random.Random) -> Iterator[bytes]:
    yield from (b"lab:a password\r\n", b"SUAAAA\nUAAAA\n")
    yield b"-----BEGIN NATS USER JWT-----\neyA.B.C\n\n-----BEGIN USER NKEY SEED-----\nSUAAAA\n"


def links_seeds(_: random.Random) -> Iterator[bytes]:
    yield from (b"wan0=100M/20M", b"2.5G", "é".encode() * 60, struct.pack("<I96s96s", 2, b"eth0", b"eth1"))
    header = struct.pack(">IHBB16s16s", 6 << 28, 48, 58, 255, b"\xfe\x80", b"\xff\x02")
    yield header + struct.pack(">B15x4BI8x16s", 134, 3, 4, 64, 0xC0, 600, bytes.fromhex("20010db8"))


def main(folder: Path) -> None:
    for target, seeds in (
        ("credentials", credentials_seeds),
        ("message", message_seeds),
        ("decoder", decoder_seeds),
        ("links", links_seeds),
        ("merged_frame", merged_frame_seeds),
        ("reader", reader_seeds),
        ("rules", rules_seeds),
        ("mute", mute_seeds),
        ("script", script_seeds),
        ("selection", selection_seeds),
        ("web_access", web_access_seeds),
        ("wireshark", wireshark_seeds),
        *name_seeds.TARGETS.items(),
        ("state", state_seeds),
    ):
        corpus = folder / target
        corpus.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds(random.Random(1))):
            (corpus / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
