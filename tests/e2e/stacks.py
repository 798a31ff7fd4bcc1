"""Seeded packets of every stack that the decoder walks. A family is a function from a Random to Packets."""

import struct
from typing import NamedTuple

ETHERTYPE = {4: 0x0800, 6: 0x86DD}
PPP_PROTOCOL = {4: 0x21, 6: 0x57}
EDGE_PORTS = (0, 1, 53, 255, 256, 1023, 1024, 4500, 32767, 32768, 49151, 49152, 65534, 65535)
UNICAST, SOURCE = bytes.fromhex("02a1b2c3d402"), bytes.fromhex("02a1b2c3d401")


class Packet(NamedTuple):
    link: int
    frame: bytes
    length: int


def pack(layout, *values):
    return struct.pack(">" + layout, *values)


def port(dice):
    return dice.choice(EDGE_PORTS) if dice.random() < 0.3 else dice.randrange(7000, 65536)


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


LINKS = {
    "ethernet": (1, lambda dice, *ip: ethernet(*typed(dice, *ip))),
    "snap": (1, lambda dice, *ip: ethernet(*tagged(dice, *llc(dice, *ip)))),
    "null": (0, lambda dice, v, ip: struct.pack(dice.choice("<>") + "I", family_number(dice, v)) + ip),
    "loop": (108, lambda dice, v, ip: pack("I", family_number(dice, v)) + ip),
    "ppp": (9, ppp),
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
}


def whole(link, frame):
    return Packet(link, frame, len(frame))


def over(name, dice, version, ip):
    link, build = LINKS[name]
    return whole({4: 228, 6: 229}[version] if link is None else link, build(dice, version, ip))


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


TUNNELS = {
    "ip_in_ip": lambda dice, version, ip: ({4: 4, 6: 41}[version], ip),
    "gre": lambda dice, *ip: gre(dice, *dice.choice((bare, bare, mpls))(dice, *ip)),
    "gre_bridge": lambda dice, *ip: gre(dice, 0x6558, bridged(dice, *ip)),
    "gre_ppp": pptp,
    "erspan": erspan,
    "vxlan": lambda dice, *ip: to_port(dice, 4789, pack("II", 8 << 24, 7 << 8) + bridged(dice, *ip)),
    "geneve": geneve,
    "gtp": gtp,
}
ARP = pack("HHBBH", 1, 0x800, 6, 4, 1) + SOURCE + bytes(14)


def any_tunnel(dice, inner):
    return dice.choice(list(TUNNELS.values()))(dice, *inner)


# Families.


def no_ip(dice):
    for kind in (0x0806, 0x88CC, 0x88B5, 0x8863):
        yield whole(1, ethernet(*tagged(dice, kind, ARP)))
    yield whole(1, ethernet(38, b"\x42\x42\x03" + bytes(35)))
    yield whole(1, ethernet(*pppoe(dice, 4, b"\1\1\0\4")).replace(b"\0\x21\1\1", b"\xc0\x21\1\1"))
    yield whole(105, b"\x80\0\0\0" + b"\xff" * 6 + SOURCE * 2 + bytes(14))
    yield whole(105, b"\x08\x41\0\0" + UNICAST + SOURCE * 2 + bytes(2) + snap(0x0800, ipv4(dice, *udp(dice))[1]))
    yield on_wire(*network(dice))._replace(link=147)


def deep(dice):
    yield whole(1, ethernet(*tagged(dice, *bare(dice, *network(dice)), count=dice.randint(3, 8))))
    yield on_wire(*ipv6(dice, *chain(dice, transport(dice), dice.choice((5, 20, 100)))))
    yield on_wire(*ipv4(dice, *transport(dice), options=10))
    protocol, body = udp(dice)
    yield on_wire(*ipv6(dice, 60, bytes((protocol, 255)) + bytes(2046) + body))


def fragments(dice):
    offset, more = dice.choice(((0, 1), (1, 1), (185, 0), (8191, 0)))
    segment = dice.choice((transport(dice), any_tunnel(dice, network(dice)), udp(dice, bytes(8), (4500, 9), 3000)))
    yield on_wire(*ipv4(dice, *segment, fragment=more << 13 | offset))
    yield on_wire(*ipv4(dice, *extension(dice, 51, *segment), fragment=more << 13 | offset))
    yield on_wire(*ipv6(dice, *extension(dice, 44, *chain(dice, segment, dice.randrange(2)), offset << 3 | more)))


def offloaded(dice):
    packet = on_wire(*ipv4(dice, *dice.choice((udp, tcp))(dice), total=0))
    yield packet
    yield packet._replace(length=dice.choice((9000, 65535, 65536, 65549, 200_000)))


def signatures(dice):
    payload = dice.choice((b"", b"\xff", b"\xfe", b"\xff\xff", bytes(3), bytes(4), b"\0\0\0\1", bytes(11), bytes(30)))
    marker = bytes((dice.randrange(2), 0, dice.choice((0x07, 0x77, 0x87, 0x0F, 0x06)))) + bytes(
        dice.choice((7, 8, 8, 9))
    )
    for body in (payload, marker):
        segment = udp(dice, body, dice.sample((4500, 4500, 4501, 500), 2))
        yield on_wire(*network(dice, segment), dice.choice((b"", bytes(18), b"\xff" * 18)))
        yield on_wire(*network(dice, any_tunnel(dice, network(dice, segment))))


def wrong_udp_lengths(dice):
    payload = dice.choice((b"\xff", bytes(4), b"\xff\0\x07" + bytes(8)))
    for length in (0, 7, 8, 9, 11, 12, 19, 20, 65535):
        yield on_wire(*network(dice, udp(dice, payload, (4500, port(dice)), length)), dice.choice((b"", bytes(9))))


def wrong_ip_lengths(dice):
    segment = dice.choice((udp(dice, b"\xff\0\x07" + bytes(8), (4500, port(dice))), tcp(dice), sctp(dice)))
    yield on_wire(*ipv4(dice, *segment, total=dice.choice((*range(1, 42), 1500, 65535))))
    yield on_wire(*ipv4(dice, *segment, words=dice.randrange(5)))
    yield on_wire(*ipv6(dice, *segment, length=dice.choice((*range(1, 22), 1500, 65535))))
    yield on_wire(*network(dice, tcp(dice, words=dice.choice((0, 4, 15)))))
    yield whole(1, ethernet(*pppoe(dice, *ipv4(dice, *segment), length=dice.choice((*range(22, 44), 1400)))))


def tunnels_without_ip(dice):
    frame = ethernet(0x0806, ARP)
    for segment in (
        gre(dice, 0x6558, frame),
        gre(dice, 0, b""),
        to_port(dice, 4789, pack("II", 8 << 24, 7 << 8) + frame),
        to_port(dice, 6081, pack("BBHI", 0, 0, 0x6558, 7 << 8) + frame),
        to_port(dice, 2152, pack("BBHII", 0x32, 1, 4, 0, 0)),
    ):
        yield on_wire(*network(dice, segment))
        yield on_wire(*network(dice, any_tunnel(dice, network(dice, segment))))


def empty_ipv6_lengths(dice):
    protocol, body = dice.choice((udp, tcp))(dice)
    yield on_wire(*ipv6(dice, protocol, body, length=0))
    jumbogram = on_wire(*ipv6(dice, 0, pack("4BI", protocol, 0, 0xC2, 4, 70_000) + body, length=0))
    yield jumbogram._replace(length=70_054)


def aggregated_wifi(dice):
    body = snap(*bare(dice, *network(dice)))
    yield whole(105, b"\x88\1\0\0" + UNICAST + SOURCE * 2 + b"\0\0\x80\0" + ethernet(len(body), body))


def other_devices(dice):
    """Linux cooked headers for PPP, loopback, GRE and tun devices."""
    kind, ip = bare(dice, *network(dice))
    yield whole(113, pack("HHH8sH", 0, dice.choice((512, 772, 778, 65534)), 0, b"", kind) + ip)


def carriers(dice):
    """Each of the rarer headers between a link and IP."""
    version, ip = network(dice)
    kind, words = ETHERTYPE[version], dice.randrange(3)
    named, frame, framed = pack("H", kind) + ip, ethernet(kind, ip), pack("H", PPP_PROTOCOL[version]) + ip
    for outer, body in (
        *((tag, bytes(4) + named) for tag in (0x8926, 0xF1C1)),
        (0x892F, pack("HH", len(ip) + 6, 1) + named),
        (0x893F, bytes(6) + named),
        (0x8909, pack("3H", 0x101, 1, 5) + named),
        (0x88E5, bytes(6) + named + bytes(16)),
        (0x88E5, b"\x20" + bytes(13) + named + bytes(16)),
        (0x88E5, b"\x0c" + bytes(5) + named + bytes(16)),
        (0x88E7, bytes(4) + frame),
        (0x6558, frame),
        (0x22F3, pack("3H", words << 6 | 9, 1, 2) + bytes(4 * words) + frame),
        (0x894F, pack("HBBI", 0xFC2, 2, 1 if version == 4 else 2, 1) + ip),
        (0x894F, pack("HBBI", 0xFC6, 1, 3, 1) + bytes(16) + frame),
        (0x8847, labels(dice) + b"\x10\0" + framed),
        (0x8847, labels(dice) + bytes.fromhex("00000c112233 005056445566") + named),
    ):
        yield whole(1, ethernet(*tagged(dice, outer, body)))
    yield whole(1, ethernet(0x8903, bytes(2) + frame + bytes(4)))
    yield whole(9, pack("HHI", 0xFF03, 0x3D, 0xC0000001) + framed)
    yield whole(9, pack("3H", 0xFF03, 0x31, 1) + frame)
    yield whole(112, b"\x0f\0" + named)
    for hardware, inner, body in ((778, 0x88BE, frame), (778, 0x880B, framed), (823, 0x6558, frame), (803, kind, ip)):
        yield whole(113, pack("HHH8sH", 0, hardware, 0, b"", inner) + body)


def odd_wifi(dice):
    """Padding that nothing announces, and mesh control fields with and without QoS."""
    addresses, body = bytes(2) + UNICAST + SOURCE * 2 + bytes(2), snap(*bare(dice, *network(dice)))
    mesh = SOURCE * (extra := dice.randrange(3))
    mesh = pack("BBI", extra, 31, 1) + mesh
    yield whole(105, b"\x88\1" + addresses + bytes(4) + body)
    yield whole(105, b"\x88\3" + addresses + SOURCE + b"\0\1" + mesh + body)
    yield whole(105, b"\x08\3" + addresses + SOURCE + mesh + body)


def odd_tunnels(dice):
    """WCCP in both versions, IPv6 announced as IPv4, and VXLAN from the port of GTP-U."""
    for segment in (
        gre(dice, 0x883E, bytes(dice.choice((0, 4))) + ipv4(dice, *udp(dice))[1], 0),
        gre(dice, 0x0800, ipv6(dice, *udp(dice))[1]),
        udp(dice, pack("II", 8 << 24, 7 << 8) + bridged(dice, *network(dice)), (2152, 4789)),
    ):
        yield on_wire(*network(dice, segment))


def nested(dice):
    ip = network(dice)
    for _ in range(dice.randint(2, 4)):
        ip = network(dice, any_tunnel(dice, ip))
    yield on_wire(*ip)


def link_family(name):
    return lambda dice: [over(name, dice, *network(dice))]


def tunnel_family(name):
    return lambda dice: [on_wire(*network(dice, TUNNELS[name](dice, *network(dice))))]


def clipped(family):
    """One of the family's packets, cut at every length."""

    def cuts(dice):
        packet = dice.choice(list(family(dice)))
        return [packet._replace(frame=packet.frame[:kept]) for kept in range(len(packet.frame))]

    return cuts


def extensions(dice):
    for kind in (0, 43, 44, 51, 60, 140):
        yield on_wire(*ipv6(dice, *extension(dice, kind, *udp(dice))))


STACKS = {
    **{f"link_{name}": link_family(name) for name in LINKS},
    **{f"tunnel_{name}": tunnel_family(name) for name in TUNNELS},
    "extensions": extensions,
    "fragments": fragments,
    "signatures": signatures,
}
ODDITIES = (
    *(no_ip, deep, offloaded, aggregated_wifi, other_devices, carriers, odd_wifi, odd_tunnels),
    *(wrong_udp_lengths, wrong_ip_lengths, empty_ipv6_lengths, tunnels_without_ip, nested),
)
FAMILIES = {
    **STACKS,
    **{f"clipped_{name}": clipped(family) for name, family in STACKS.items()},
    **{family.__name__: family for family in ODDITIES},
}


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link, order="<"):
    return block(1, struct.pack(order + "HHI", link, 0, 0), order)


def pcapng(packets, order="<"):
    """Each interface is declared just before its first packet."""
    parts, links = [section(order)], {}
    for index, packet in enumerate(packets):
        if packet.link not in links:
            links[packet.link] = len(links)
            parts.append(interface(packet.link, order))
        header = struct.pack(order + "5I", links[packet.link], 400_000, index, len(packet.frame), packet.length)
        parts.append(block(6, header + packet.frame, order))
    return b"".join(parts)


def classic(packets, order="<", magic=0xA1B2C3D4):
    """A pcap of the first packet's link type."""
    snaplen = max(262144, *(len(one.frame) for one in packets))
    records = (struct.pack(order + "4I", 1, 0, len(one.frame), one.length) + one.frame for one in packets)
    return struct.pack(order + "IHH4I", magic, 2, 4, 0, 0, snaplen, packets[0].link) + b"".join(records)
