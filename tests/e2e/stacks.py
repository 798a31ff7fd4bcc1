"""Seeded packets of every stack that the decoder walks. A family is a function from a Random to Packets."""

from headers import (
    ARP,
    ETHERTYPE,
    LINKS,
    PPP_PROTOCOL,
    SOURCE,
    TUNNELS,
    UNICAST,
    any_tunnel,
    bare,
    bridged,
    capwap,
    chain,
    ethernet,
    extension,
    gre,
    ipv4,
    ipv6,
    labels,
    network,
    on_wire,
    over,
    pack,
    port,
    pppoe,
    sctp,
    snap,
    tagged,
    tcp,
    to_port,
    transport,
    udp,
    vxlan,
    whole,
)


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
        (97, b"\x30\0" + frame),
        (143, frame),
        to_port(dice, 4789, pack("II", 8 << 24, 7 << 8) + frame),
        to_port(dice, 6081, pack("BBHI", 0, 0, 0x6558, 7 << 8) + frame),
        to_port(dice, 2152, pack("BBHII", 0x32, 1, 4, 0, 0)),
    ):
        yield on_wire(*network(dice, segment))
        yield on_wire(*network(dice, any_tunnel(dice, network(dice, segment))))


def empty_ipv6_lengths(dice):
    protocol, body = dice.choice((udp, tcp))(dice)
    offloaded = on_wire(*ipv6(dice, protocol, body, length=0))
    offloaded = offloaded._replace(stand_in=on_wire(*ipv6(dice, protocol, body)).frame)
    yield offloaded
    yield offloaded._replace(length=dice.choice((65536, 185_000)))
    jumbogram = on_wire(*ipv6(dice, 0, pack("4BI", protocol, 0, 0xC2, 4, 70_000) + body, length=0))
    yield jumbogram._replace(length=70_054)


def aggregated_wifi(dice):
    """Up to three subframes without IP, then perhaps one with it."""
    others = [snap(dice.choice((0x0806, 0x88B5)), ARP + bytes(dice.randrange(4))) for _ in range(dice.randrange(4))]
    for bodies in ([*others, snap(*bare(dice, *network(dice)))], [*others, snap(0x0806, ARP)]):
        subframes = b""
        for body in bodies:
            subframes += bytes(-len(subframes) % 4) + ethernet(len(body), body)
        yield whole(105, b"\x88\1\0\0" + UNICAST + SOURCE * 2 + b"\0\0\x80\0" + subframes)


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


def srv6(dice):
    protocol, frame = TUNNELS["ethernet_in_ip"](dice, *network(dice))
    yield on_wire(*ipv6(dice, 43, pack("4BI", protocol, 2, 4, 0, 0) + b"\x20" * 16 + frame))


def l2tp_version_3(dice, version, ip):
    """Each size of cookie and sublayer, over IP or UDP."""
    frame = ethernet(ETHERTYPE[version], ip)
    frame = dice.choice((frame, frame[:12] + b"\x81\0\0\7" + frame[12:]))
    session = pack("I", 9) + dice.randbytes(dice.choice((0, 4, 8))) + bytes(dice.choice((0, 4))) + frame
    return dice.choice(((115, session), to_port(dice, 1701, pack("HH", 3, 0) + session)))


def vxlan_gpe_without_protocol(dice, version, ip):
    return vxlan(dice, version, ip, 4790)


def offloaded_tunnel(dice, version, ip):
    protocol, body = TUNNELS[dice.choice(("vxlan", "geneve"))](dice, version, ip)
    return protocol, body[:4] + bytes(2) + body[6:]


def standard_capwap(dice, version, ip):
    return capwap(dice, version, ip, swapped=False)


# test_protocols.py judges these by how they were built.
TUNNELS_BEYOND_TSHARK = (l2tp_version_3, vxlan_gpe_without_protocol, offloaded_tunnel, standard_capwap)


def changed(packet, at, *values):
    return packet._replace(frame=packet.frame[:at] + bytes(values) + packet.frame[at + len(values) :])


def malformed_links(dice):
    """Lengths that are too short or too long, and kinds that hold no IP."""
    for name, at, *values in (
        ("pktap", 0, 8),
        ("pktap", 1, 0x40),
        ("pktap", 3, 0xFF),
        ("pktap", 4, 0),
        ("pktap", 8, 147),
        ("ppi", 3, 0x40),
        ("ppi", 4, 147),
        ("pflog", 1, 7),
        ("enc", 0, 7),
        ("ipoib", 40, 0x08, 0x06),
        ("juniper", 3, 0x80, 0x40),
        ("exported_pdu", 2, 0x40),
        ("exported_pdu", 0, 0, 0, 0, 0),
        ("mpacket", 0, *b"\x55" * 7, dice.choice((0x07, 0x19))),
        ("arista", 15, 9),
        ("arista", 17, 0x30),
        ("null_ethertype", 2, 0x88, 0xB5),
    ):
        yield changed(over(name, dice, *network(dice)), at, *values)
    yield whole(252, pack("HH8s4x", 12, 8, dice.choice((b"ipx", b"ipv6.x", b"etherip"))) + network(dice)[1])
    yield whole(197, pack("8xBBHHH", 27, 4, 24, 0, 8) + bytes(8))


def malformed_tunnels(dice):
    """Control messages, other versions, fragments, and lengths past the end."""
    for name, at, *values in (
        ("vxlan_gpe", 3, 0x7F),
        ("capwap", 0, 1),
        ("capwap", 3, 0x08),
        ("capwap", 3, 0x80, 0, 1, 0, 8),
        ("tzsp", 1, 4),
        ("tzsp", 3, 99),
        ("l2tp", 0, 0xC8),
        ("l2tp", 1, 7),
        ("l2tp", 0, 2, 2, 0, 1, 0, 1, 0x40),
        ("gre_in_udp", 2, 0x88, 0xB5),
    ):
        yield changed(on_wire(*ipv4(dice, *TUNNELS[name](dice, *network(dice)))), 14 + 20 + 8 + at, *values)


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
        return [
            packet._replace(frame=packet.frame[:-lost], stand_in=packet.stand_in and packet.stand_in[:-lost])
            for lost in range(len(packet.frame), 0, -1)
        ]

    return cuts


def extensions(dice):
    for kind in (0, 43, 44, 51, 60, 140):
        yield on_wire(*ipv6(dice, *extension(dice, kind, *udp(dice))))


STACKS = {
    **{f"link_{name}": link_family(name) for name in LINKS},
    **{f"tunnel_{name}": tunnel_family(name) for name in TUNNELS},
    "extensions": extensions,
    "tunnel_srv6": srv6,
    "fragments": fragments,
    "signatures": signatures,
}
ODDITIES = (
    *(no_ip, deep, offloaded, aggregated_wifi, other_devices, carriers, odd_wifi, odd_tunnels),
    *(wrong_udp_lengths, wrong_ip_lengths, empty_ipv6_lengths, tunnels_without_ip, nested),
    *(malformed_links, malformed_tunnels),
)
FAMILIES = {
    **STACKS,
    **{f"clipped_{name}": clipped(family) for name, family in STACKS.items()},
    **{family.__name__: family for family in ODDITIES},
}
