"""Seeds for the parsers of names. QUIC's are in the clear: the targets protect them."""

import random
from collections.abc import Callable, Iterator

import headers
from headers import pack

NAME = b"Www.Example.org"
QUIC_VERSIONS = (1, 0x6B3343CF, 0xFF00001D)


def sized(width: int, body: bytes) -> bytes:
    return len(body).to_bytes(width, "big") + body


def hello(padding: int = 20) -> bytes:
    extensions = pack("H", 21) + sized(2, bytes(padding)) + pack("H", 0) + sized(2, sized(2, b"\0" + sized(2, NAME)))
    return b"\1" + sized(3, b"\3\3" + bytes(33) + sized(2, b"\x13\1") + b"\1\0" + sized(2, extensions))


def records(body: bytes, size: int) -> bytes:
    return b"".join(b"\x16\3\1" + sized(2, body[at : at + size]) for at in range(0, len(body), size))


def request(host: bytes) -> bytes:
    return b"GET /index.html HTTP/1.1\r\nAccept: */*\r\nHost: " + host + b"\r\n\r\n"


def initial(version: int, start: int, end: int, destination: bytes = b"original") -> bytes:
    piece = hello()[start:end]
    frames = b"\1\3\5\0\1\0\1\0\0\0\0" + pack("BHH", 6, 0x4000 | start, 0x4000 | len(piece)) + piece + bytes(4 + 16)
    header = pack("BI", 0xD0 if version == QUIC_VERSIONS[1] else 0xC0, version) + sized(1, destination) + b"\0\2to"
    return header + pack("HB", 0x4000 | len(frames) + 1, 0) + frames


def answer() -> bytes:
    question = b"\3www\7example\0" + pack("HH", 1, 1)
    answers = ((5, b"\1a\xc0\x10"), (1, bytes((192, 0, 2, 2))), (28, bytes(range(16))))
    body = b"".join(pack("HHHI", 0xC00C, kind, 1, 60) + sized(2, data) for kind, data in answers)
    return pack("6H", 1, 0x8180, 1, len(answers), 0, 0) + question + body


def lease(kind: int, option: bytes) -> bytes:
    fixed = bytes(12) + bytes((192, 0, 2, 1)) * 2 + bytes(216)
    return fixed + pack("I", 0x63825363) + bytes((53, 1, kind, 0, 50, 4, 192, 0, 2, 1)) + option + b"\xff"


def tls_seeds(dice: random.Random) -> Iterator[bytes]:
    for size in (1, 7, 50, 1000):
        yield dice.randbytes(1) + records(hello(), size)


def http_seeds(dice: random.Random) -> Iterator[bytes]:
    for host in (NAME, NAME + b":8080", b"[2001:db8::1]:80", b"\x1b" * 63):
        yield dice.randbytes(1) + request(host)


def quic_seeds(dice: random.Random) -> Iterator[bytes]:
    for version in QUIC_VERSIONS:
        cut = dice.randrange(80)
        yield initial(version, 0, 999, b"")
        yield initial(version, cut, 999) + initial(version, 0, cut)


def google_quic_seeds(dice: random.Random) -> Iterator[bytes]:
    table = b"PAD\0" + (4).to_bytes(4, "little") + b"SNI\0" + (4 + len(NAME)).to_bytes(4, "little")
    for header in (b"\x09" + dice.randbytes(8) + b"Q043", b"\xc3Q046\x50" + dice.randbytes(8)):
        yield header + bytes(17) + b"CHLO\2\0\0\0" + table + b"----" + NAME


def dns_seeds(_: random.Random) -> Iterator[bytes]:
    yield answer()
    yield sized(2, answer()) * 2


def dhcp_seeds(_: random.Random) -> Iterator[bytes]:
    for kind in (3, 5, 8):
        yield lease(kind, b"\x0c" + sized(1, NAME))
        yield lease(kind, b"\x51" + sized(1, b"\4\0\0\2pc\0"))


def names_seeds(dice: random.Random) -> Iterator[bytes]:
    def segment(sequence: int, body: bytes, flags: int = 0x10) -> tuple[int, bytes]:
        return 6, pack("HHIIBBHI", 40000, 443, sequence, 0, 0x50, flags, 512, 0) + body

    def datagram(body: bytes, ports: tuple[int, int] = (40000, 443)) -> tuple[int, bytes]:
        return headers.udp(dice, body, ports)

    captures = [
        [segment(0, b"", 0x02), *(segment(1 + at, stream[at : at + 30]) for at in range(0, len(stream), 30))]
        for stream in (records(hello(), 50), request(NAME))
    ]
    captures.append([datagram(initial(1, 0, 40)), datagram(initial(1, 40, 999, b"changed"))])
    captures.append([datagram(answer(), (port, port)) for port in (53, 5353)])
    captures.append([datagram(next(dhcp_seeds(dice)), (68, 67)), datagram(next(google_quic_seeds(dice)))])
    for capture in captures:
        for network in (headers.ipv4, headers.ipv6):
            packets = [bytes([number]) + sized(2, network(dice, *each)[1]) for number, each in enumerate(capture)]
            yield b"".join(packets)
            yield b"".join(reversed(packets))


TARGETS: dict[str, Callable[[random.Random], Iterator[bytes]]] = {
    "tls": tls_seeds,
    "http": http_seeds,
    "quic": quic_seeds,
    "google_quic": google_quic_seeds,
    "dns": dns_seeds,
    "dhcp": dhcp_seeds,
    "names": names_seeds,
}
