"""Seeded builders of each header that the decoder walks. `dice` is a Random, and decides what is not given."""

import struct
import zlib
from typing import NamedTuple

ETHERTYPE = {4: 0x0800, 6: 0x86DD}
PPP_PROTOCOL = {4: 0x21, 6: 0x57}
EDGE_PORTS = (0, 1, 53, 255, 256, 1023, 1024, 4500, 32767, 32768, 49151, 49152, 65534, 65535)
UNICAST, SOURCE = bytes.fromhex("02a1b2c3d402"), bytes.fromhex("02a1b2c3d401")


class Packet(NamedTuple):
    link: int
    frame: bytes
    length: int
    # Where tshark cannot read the frame, it is shown this Ethernet frame, which ends with the same datagram.
    stand_in: bytes | None = None


def pack(layout, *values):
    return struct.pack(">" + layout, *values)


def port(dice):
    return (
        dice.choice(EDGE_PORTS)
        if dice.random() < 0.3
        else dice.choice((dice.randrange(9000, 37000), dice.randrange(38000, 65536)))
    )


# Transports: each gives a protocol number and its bytes.


def udp(dice, payload=None, ports=None, length=None):
    payload = dice.randbytes(dice.randrange(24)) if payload is None else payload
    length = 8 + len(payload) if length is None else length
    return 17, pack("4H", *(ports or (port(dice), port(dice))), length, dice.randrange(65536)) + payload


def tcp(dice, words=None):
    options = b"\1" * 4 * dice.choice((0, 0, 3, 10))
    words = 5 + len(options) // 4 if words is None else words
    header = pack("HHIIBBHHH", port(dice), port(dice), 1, 1, words << 4, dice.randrange(256), 512, 0, 0)
    return 6, header + options + dice.randbytes(dice.randrange(12))


def sctp(dice):
    return 132, pack("HHII", port(dice), port(dice), 7, 0) + pack("BBH", 11, 0, 4)


def icmp_error(dice):
    quoted = dice.choice((udp, tcp))(dice)
    if dice.random() < 0.5:
        return 1, pack("BBHI", dice.choice((3, 5, 11)), 0, 0, 0) + ipv4(dice, *quoted)[1]
    return 58, pack("BBHI", dice.choice((1, 3)), 0, 0, 0) + ipv6(dice, *quoted)[1]


def portless(dice):
    protocol = dice.choice((1, 58, 2, 33, 50, 59, 89, 136, 253))
    return protocol, bytes([128 if protocol == 58 else 8]) + dice.randbytes(23)


def transport(dice):
    return dice.choice((udp, udp, udp, tcp, tcp, sctp, icmp_error, portless))(dice)


# Networks: each gives an IP version and its bytes.


def ipv4(dice, protocol, body, options=0, fragment=0, total=None, words=None):
    words = 5 + options if words is None else words
    total = 20 + 4 * options + len(body) if total is None else total
    header = pack("BBHHHBBH", 0x40 | words, 0, total, dice.randrange(65536), fragment, 64, protocol, 0)
    return 4, header + bytes((192, 0, 2, 1, 192, 0, 2, 2)) + b"\1" * 4 * options + body


def ipv6(dice, protocol, body, length=None):
    addresses = bytes.fromhex("20010db8" + "0" * 22 + "01" + "20010db8" + "0" * 22 + "02")
    first = 6 << 28 | dice.randrange(1 << 20)
    return 6, pack("IHBB", first, len(body) if length is None else length, protocol, 64) + addresses + body


def extension(dice, kind, protocol, body, fragment=0):
    """Puts one extension header before the body."""
    more = dice.choice((0, 0, 1, 2))
    if kind == 44:
        return kind, pack("BBHI", protocol, 0, fragment, dice.randrange(2**32)) + body
    if kind == 51:
        return kind, pack("BBHII", protocol, 2 + 2 * more, 0, 256, 1) + bytes(4 + 8 * more) + body
    if kind == 43:
        return kind, pack("BBBBI", protocol, 2 * more, 0, 0, 0) + b"\x20" * 16 * more + body
    if kind == 140:
        return kind, pack("BBHI", protocol, 0, 0x8000, 1) + body
    return kind, pack("BBBB", protocol, more, 1, 4 + 8 * more) + bytes(4 + 8 * more) + body


def chain(dice, segment, count):
    for left in reversed(range(count)):
        segment = extension(dice, dice.choice((43, 44, 51, 60, 140) + (() if left else (0,))), *segment)
    return segment


def network(dice, segment=None):
    segment = segment or transport(dice)
    plain = dice.random() < 0.7
    if dice.random() < 0.5:
        return ipv6(dice, *chain(dice, segment, 0 if plain else dice.randint(1, 3)))
    if not plain and dice.random() < 0.4:
        segment = extension(dice, 51, *segment)
    # Ten words of options have a family of their own, since tshark overlooks such a header inside GTP-U.
    return ipv4(dice, *segment, options=0 if plain else dice.randint(0, 9), fragment=dice.choice((0, 0x4000)))


# What an ethertype can announce: each gives the type and its bytes.


def bare(dice, version, ip):
    return ETHERTYPE[version], ip


def labels(dice):
    count = dice.randint(1, 4)
    return b"".join(pack("I", dice.randrange(16, 1 << 20) << 12 | (at == count - 1) << 8 | 64) for at in range(count))


def mpls(dice, version, ip):
    return dice.choice((0x8847, 0x8848)), labels(dice) + ip


def pseudowire(dice, version, ip):
    return 0x8847, labels(dice) + pack("I", dice.randrange(256)) + ethernet(*tagged(dice, ETHERTYPE[version], ip))


def pppoe(dice, version, ip, length=None):
    return 0x8864, pack("BBHHH", 0x11, 0, 9, len(ip) + 2 if length is None else length, PPP_PROTOCOL[version]) + ip


def snap(kind, body, organisation=0):
    return b"\xaa\xaa\x03" + pack("xHH", organisation, kind) + body


def llc(dice, version, ip):
    body = snap(ETHERTYPE[version], ip, dice.choice((0, 0, 0xF8)))
    return len(body), body


def tagged(dice, kind, body, count=None):
    for _ in range(dice.choice((0, 0, 1, 2)) if count is None else count):
        # Only an 802.1Q tag may carry a length where the type would be.
        tag = 0x8100 if kind <= 1500 else dice.choice((0x8100, 0x88A8, 0x9100))
        kind, body = tag, pack("HH", dice.randrange(1, 4095), kind) + body
    return kind, body


def typed(dice, version, ip):
    return tagged(dice, *dice.choice((bare, bare, mpls, pseudowire, pppoe))(dice, version, ip))


# Links.


def ethernet(kind, body):
    return UNICAST + SOURCE + pack("H", kind) + body


def isl(dice, version, ip):
    body = b"\xaa\xaa\x03\0\0\x0c" + pack("3H", dice.randrange(1, 1024) << 1, 1, 0)
    body += ethernet(*tagged(dice, ETHERTYPE[version], ip)) + bytes(4)
    destination = pack("BIB", dice.choice((0x01, 0x0C)), 0x0C0000, dice.randrange(4))
    return destination + SOURCE + pack("H", dice.choice((0, len(body)))) + body


def wifi(dice, version, ip, padded=False):
    quality, direction = dice.random() < 0.5, dice.randrange(4)
    control = quality and dice.random() < 0.3
    header = bytes((0x88 if quality else 0x08, direction | control << 7)) + bytes(2) + UNICAST + SOURCE * 2 + bytes(2)
    header += (SOURCE if direction == 3 else b"") + bytes(2 * quality + 4 * control)
    return header + bytes(-len(header) % 4 if padded else 0) + snap(ETHERTYPE[version], ip)


def radiotap(dice, version, ip):
    timer, extended, flags = dice.random() < 0.5, dice.random() < 0.3, dice.choice((0, 0x10, 0x20, 0x30))
    fields = struct.pack("<I", timer | 2 | extended << 31 | extended << 29) + bytes(4 * extended)
    if timer:
        fields += bytes(-(4 + len(fields)) % 8 + 8)
    header = struct.pack("<HH", 0, 5 + len(fields)) + fields + bytes([flags])
    return header + wifi(dice, version, ip, flags & 0x20) + (b"\xde\xad\xbe\xef" if flags & 0x10 else b"")


def nflog(dice, version, ip, order="<"):
    prefix = b"dropped"[: dice.randrange(7)] + b"\0"
    items = ((1, pack("HBx", ETHERTYPE[version], 1)), (10, prefix), (9, ip))
    body = b"".join(
        struct.pack(order + "HH", 4 + len(item), kind) + item + bytes(-len(item) % 4) for kind, item in items
    )
    return pack("BBH", 2 if version == 4 else 10, 0, 1) + body


def family_number(dice, version):
    return 2 if version == 4 else dice.choice((24, 28, 30))


def ppp(dice, version, ip):
    return dice.choice((b"\xff\x03\0", b"\0", b"\xff\x03", b"")) + bytes([PPP_PROTOCOL[version]]) + ip


def sll(dice, version, ip):
    kind, body = (4, snap(ETHERTYPE[version], ip)) if dice.random() < 0.1 else typed(dice, version, ip)
    return pack("HHH8sH", dice.randrange(5), 1, 6, SOURCE, kind) + body


def sll2(dice, version, ip):
    kind, body = typed(dice, version, ip)
    return pack("HxxIHBB8s", kind, 3, 1, dice.randrange(5), 6, SOURCE) + body


def pflog(dice, version, ip):
    """The lengths of old and new FreeBSD, and of OpenBSD."""
    length = dice.choice((61, 69, 100))
    return pack("4B16s", length, family_number(dice, version), 0, 0, b"em0").ljust(length + -length % 4, b"\0") + ip


def enc(dice, version, ip):
    return struct.pack("<I", 2 if version == 4 else 24) + pack("II", 256, 0) + ip


def held(dice, version, ip, names):
    """A packet of another link type, with the number that a system gives that type."""
    link, build = LINKS[dice.choice(names)]
    return 12 if link == 101 else link, build(dice, version, ip)


def pktap(dice, version, ip):
    link, frame = held(dice, version, ip, ("ethernet", "ethernet", "raw", "null", "ppp"))
    length = dice.choice((108, 156))
    return struct.pack("<3I24s", length, 1, link, b"en0").ljust(length, b"\0") + frame


def ppi(dice, version, ip):
    link, frame = held(dice, version, ip, ("ethernet", "wifi", "radiotap", "sll"))
    fields = struct.pack("<HHI", 8, 4, 1) * dice.randrange(3)
    return struct.pack("<xxHI", 8 + len(fields), link) + fields + frame


def juniper(dice, version, ip):
    extensions = b"\3\1\1" * dice.randrange(3)
    extended = dice.choice((b"", pack("H", len(extensions)) + extensions))
    flags, body = dice.choice(
        (
            (0, ethernet(*typed(dice, version, ip))),
            (2, struct.pack("<I", (2 if version == 4 else 6) + dice.randrange(2)) + ip),
            (2, struct.pack("<I", dice.choice((4, 5, 8))) + labels(dice) + ip),
        )
    )
    return b"MGC" + bytes([bool(extended) << 7 | flags | dice.randrange(2)]) + extended + body


def erf(dice, version, ip):
    kind, padding, frame = dice.choice(
        (
            (dice.choice((2, 11, 16, 20)), bytes(2), ethernet(*typed(dice, version, ip))),
            (dice.choice((1, 10, 15, 19)), b"", LINKS[dice.choice(("cisco_hdlc", "ppp_hdlc"))][1](dice, version, ip)),
            (22 if version == 4 else 23, b"", ip),
        )
    )
    count = dice.randrange(3)
    body = b"".join(pack("B7x", (at < count - 1) << 7 | 16) for at in range(count)) + padding + frame
    return pack("8xBBHHH", bool(count) << 7 | kind, 4, 16 + len(body), 0, len(frame)) + body


def exported_pdu(dice, version, ip):
    frame = ethernet(*typed(dice, version, ip))
    name, body = dice.choice(((b"ip" if version == 4 else b"ipv6", ip), (b"eth_withoutfcs", frame)))
    name += bytes(dice.choice((0, -len(name) % 4, 4)))
    tags = [pack("HH", 12, len(name)) + name, *[pack("HHI", 30, 4, 7)] * dice.randrange(2)]
    return b"".join(dice.sample(tags, len(tags))) + bytes(4) + body


def mpacket(dice, version, ip):
    frame = ethernet(*typed(dice, version, ip))
    delimiter = dice.choice((0xD5, 0xD5, 0xE6, 0x4C, 0x7F, 0xB3))
    return b"\x55" * dice.choice((7, 7, 5)) + bytes([delimiter]) + frame + struct.pack("<I", zlib.crc32(frame))


def arista(dice, version, ip):
    kind, body = typed(dice, version, ip)
    form, size = dice.choice(((0x10, 8), (0x20, 6)))
    return ethernet(0xD28B, pack("HBB", 1, dice.randrange(2), form) + bytes(size) + pack("H", kind) + body)


def switch_tag(size, at=12):
    def build(dice, version, ip):
        frame = ethernet(ETHERTYPE[version], ip)
        return frame[:at] + dice.randbytes(size) + frame[at:]

    return build


LINKS = {
    "ethernet": (1, lambda dice, *ip: ethernet(*typed(dice, *ip))),
    "snap": (1, lambda dice, *ip: ethernet(*tagged(dice, *llc(dice, *ip)))),
    "isl": (1, isl),
    "null": (0, lambda dice, v, ip: struct.pack(dice.choice("<>") + "I", family_number(dice, v)) + ip),
    "loop": (108, lambda dice, v, ip: pack("I", family_number(dice, v)) + ip),
    "ppp": (9, ppp),
    "ppp_directed": (204, lambda dice, v, ip: pack("BBBH", dice.randrange(2), 255, 3, PPP_PROTOCOL[v]) + ip),
    "ppp_hdlc": (50, lambda dice, v, ip: pack("BBH", 255, 3, PPP_PROTOCOL[v]) + ip),
    "cisco_hdlc": (
        104,
        lambda dice, *ip: pack("BxH", 15, (inner := dice.choice((bare, mpls))(dice, *ip))[0]) + inner[1],
    ),
    "raw": (101, lambda dice, v, ip: ip),
    "raw_by_version": (None, lambda dice, v, ip: ip),
    "pppoe": (51, lambda dice, *ip: pppoe(dice, *ip)[1]),
    "sll": (113, sll),
    "sll2": (276, sll2),
    "nflog": (239, nflog),
    "wifi": (105, wifi),
    "radiotap": (127, radiotap),
    "null_ethertype": (0, lambda dice, v, ip: pack("HH", dice.choice((0, 0xF00)), ETHERTYPE[v]) + ip),
    "pflog": (117, pflog),
    "enc": (109, enc),
    "ipoib": (242, lambda dice, v, ip: pack("40xHxx", ETHERTYPE[v]) + ip),
    "pktap": (258, pktap),
    "pktap_darwin": (149, pktap),
    "ppi": (192, ppi),
    "juniper": (178, juniper),
    "erf": (197, erf),
    "exported_pdu": (252, exported_pdu),
    "mpacket": (274, mpacket),
    "arista": (1, arista),
    "dsa_broadcom": (281, switch_tag(4)),
    "dsa_broadcom_prepended": (282, switch_tag(4, at=0)),
    "dsa_marvell": (284, switch_tag(4)),
    "dsa_marvell_typed": (285, switch_tag(8)),
}
UNKNOWN_TO_TSHARK = (281, 282, 284, 285)


def whole(link, frame):
    return Packet(link, frame, len(frame))


def over(name, dice, version, ip):
    link, build = LINKS[name]
    packet = whole({4: 228, 6: 229}[version] if link is None else link, build(dice, version, ip))
    return packet._replace(stand_in=ethernet(ETHERTYPE[version], ip)) if link in UNKNOWN_TO_TSHARK else packet


def on_wire(version, ip, padding=b""):
    return whole(1, ethernet(ETHERTYPE[version], ip) + padding)


# Tunnels: each wraps a network in a transport.


def bridged(dice, version, ip):
    return ethernet(*tagged(dice, ETHERTYPE[version], ip))


def to_port(dice, number, payload):
    return udp(dice, payload, dice.sample((number, port(dice)), 2))


def gre(dice, kind, body, flags=None):
    flags = dice.choice((0, 0x8000, 0x2000, 0x1000, 0x3000, 0xB000)) if flags is None else flags
    return 47, pack("HH", flags, kind) + bytes(4 * flags.bit_count()) + body


def pptp(dice, version, ip):
    body, acknowledges = ppp(dice, version, ip), dice.randrange(2)
    return 47, pack("HHHHI", 0x3001 | acknowledges << 7, 0x880B, len(body), 1, 1) + bytes(4 * acknowledges) + body


def erspan(dice, version, ip):
    frame, generation, extra = bridged(dice, version, ip), dice.randint(1, 3), dice.randrange(2)
    if generation == 1:
        return gre(dice, 0x88BE, frame, 0)
    if generation == 2:
        return gre(dice, 0x88BE, pack("HHI", 0x1001, 1, 0) + frame, 0x1000)
    return gre(dice, 0x22EB, pack("HHIHH", 0x2001, 1, 0, 0, extra) + bytes(8 * extra) + frame, 0x1000)


def geneve(dice, version, ip):
    words = dice.choice((0, 1, 3, 32))
    options = pack("HBB", 0xFFF0, 1, words - 1) + bytes(4 * words - 4) if words else b""
    kind, body = dice.choice(((0x6558, bridged(dice, version, ip)), (ETHERTYPE[version], ip)))
    return to_port(dice, 6081, pack("BBHI", words, 0, kind, 7 << 8) + options + body)


def gtp(dice, version, ip):
    flags = dice.choice((0, 1, 2, 4, 6))
    extra = b"\x85\1\0\1" * dice.randrange(3) if flags & 4 else b""
    body = (bytes(3) + extra + b"\0" if flags else b"") + ip
    return to_port(dice, 2152, pack("BBHI", 0x30 | flags, 255, len(body), 9) + body)


def vxlan(dice, version, ip, number=None):
    return to_port(dice, number or dice.choice((4789, 8472)), pack("II", 8 << 24, 7 << 8) + bridged(dice, version, ip))


def vxlan_gpe(dice, version, ip):
    kind, body = dice.choice(((1 if version == 4 else 2, ip), (3, bridged(dice, version, ip)), (5, labels(dice) + ip)))
    for _ in range(dice.choice((0, 0, 1, 2))):
        kind, body = 4, pack("HBBI", 0xFC2, 2, kind, 1) + body
    return to_port(dice, 4790, pack("BxxBI", 0x0C, kind, 7 << 8) + body)


def capwap(dice, version, ip, swapped=True):
    """tshark expects the 802.11 frame control field with its bytes swapped, as Cisco sends it."""
    native, wireless = dice.randrange(2), dice.choice((b"", b"\4" + bytes(7)))
    frame = bridged(dice, version, ip)
    if native:
        control = bytes((dice.choice((0x08, 0x88)), dice.choice((1, 2, 9, 0x12))))
        frame = bytes(2) + UNICAST + SOURCE * 2 + bytes(4 if control[0] == 0x88 else 2) + snap(ETHERTYPE[version], ip)
        frame = (control[::-1] if swapped else control) + frame
    word = (2 + len(wireless) // 4) << 19 | 1 << 9 | native << 8 | bool(wireless) << 5
    return to_port(dice, 5247, pack("II", word, 0) + wireless + frame)


def tzsp(dice, version, ip):
    kind, name = dice.choice(
        ((1, "ethernet"), (1, "ethernet"), (4, "ppp"), (7, "raw"), (18, "wifi"), (126, "radiotap"))
    )
    tags = b"".join(dice.choices((b"\0", b"\x0a\1\1", b"\x29\2\0\1"), k=dice.randrange(4))) + b"\1"
    return to_port(dice, 37008, pack("BBH", 1, dice.randrange(2), kind) + tags + LINKS[name][1](dice, version, ip))


def l2tp(dice, version, ip):
    sized, numbered, offset = dice.randrange(2), dice.randrange(2), dice.choice((None, None, 0, 3))
    body = pack("HH", 1, 1) + bytes(4 * numbered) + (b"" if offset is None else pack("H", offset) + bytes(offset))
    body += ppp(dice, version, ip)
    flags = sized << 14 | numbered << 11 | (offset is not None) << 9 | 2
    # tshark takes the other port for L2TP's from then on, so it is one that no other packet has.
    ports = dice.sample((1701, dice.randrange(7000, 8000)), 2)
    return udp(dice, pack("H", flags) + pack("H", 4 + len(body)) * sized + body, ports)


TUNNELS = {
    "ip_in_ip": lambda dice, version, ip: ({4: 4, 6: 41}[version], ip),
    "gre": lambda dice, *ip: gre(dice, *dice.choice((bare, bare, mpls))(dice, *ip)),
    "gre_bridge": lambda dice, *ip: gre(dice, 0x6558, bridged(dice, *ip)),
    "gre_ppp": pptp,
    "erspan": erspan,
    "vxlan": vxlan,
    "geneve": geneve,
    "gtp": gtp,
    "vxlan_gpe": vxlan_gpe,
    "mpls_in_udp": lambda dice, *ip: to_port(dice, 6635, mpls(dice, *ip)[1]),
    "mpls_in_ip": lambda dice, *ip: (137, dice.choice((mpls, pseudowire))(dice, *ip)[1]),
    "gre_in_udp": lambda dice, *ip: to_port(dice, 4754, gre(dice, *bare(dice, *ip))[1]),
    "capwap": capwap,
    "tzsp": tzsp,
    "l2tp": l2tp,
    "etherip": lambda dice, *ip: (97, b"\x30\0" + bridged(dice, *ip)),
    "ethernet_in_ip": lambda dice, *ip: (143, bridged(dice, *ip)),
}
ARP = pack("HHBBH", 1, 0x800, 6, 4, 1) + SOURCE + bytes(14)


def any_tunnel(dice, inner):
    return dice.choice(list(TUNNELS.values()))(dice, *inner)
