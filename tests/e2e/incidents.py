"""Seeded incidents and ordinary traffic, as lists of (seconds, frame). Each incident says what its alert must hold.

Addresses are text. A generator speaks IPv6 where the host that it is given has an IPv6 address.
"""

import functools
import ipaddress
import random
import socket
import struct
from typing import NamedTuple

VICTIM, ATTACKER, SCANNER, LAPTOP, SERVER = "10.0.0.20", "203.0.113.7", "10.0.0.66", "10.0.0.31", "198.51.100.9"
VICTIM_6, ATTACKER_6, SCANNER_6 = "fd00::20", "2001:db8:bad::7", "fd00::66"
LAPTOP_6, SERVER_6 = "fd00::31", "2001:db8:5::9"
FIN, SYN, RST, PUSH, ACK = 1, 2, 4, 8, 16
ICMP, TCP, UDP, FRAGMENT, ICMP_6 = 1, 6, 17, 44, 58
MOST_IN_A_FRAGMENT = 1448


@functools.lru_cache(maxsize=1024)
def packed(address):
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


def mac(address):
    """A machine's own is 02:00 and the end of its IP address."""
    raw = packed(address)
    if raw[0] == 0xFF:
        return b"\xff" * 6 if len(raw) == 4 else b"\x33\x33" + raw[-4:]
    if len(raw) == 4 and raw[0] >> 4 == 14:
        return b"\1\0\x5e" + bytes([raw[1] & 127]) + raw[2:]
    return b"\2\0" + raw[-4:]


def ip(src, dst, protocol, body, fragment=None, hops=64, src_mac=None):
    """A fragment is its datagram's number, its offset, and whether more follow."""
    number, offset, more = fragment or (0, 0, 0)
    if ":" in src:
        if fragment:
            protocol, body = FRAGMENT, struct.pack(">BxHI", protocol, offset | more, number) + body
        header = struct.pack(">HIHBB", 0x86DD, 6 << 28, len(body), protocol, hops)
    else:
        place = more << 13 | offset // 8
        header = struct.pack(">HBxHHHBBxx", 0x0800, 0x45, 20 + len(body), number & 0xFFFF, place, hops, protocol)
    return (mac(dst) + (src_mac or mac(src)) + header + packed(src) + packed(dst) + body).ljust(60, b"\0")


def tcp(src, dst, src_port, dst_port, flags, size=0):
    return ip(src, dst, TCP, struct.pack(">HHIIBBH4x", src_port, dst_port, 1, 1, 0x50, flags, 65535) + bytes(size))


def datagram(src_port, dst_port, size):
    return struct.pack(">HHHxx", src_port, dst_port, 8 + size) + bytes(size)


def udp(src, dst, src_port, dst_port, size, **options):
    return ip(src, dst, UDP, datagram(src_port, dst_port, size), **options)


def udp_frames(src, dst, src_port, dst_port, size, number):
    """One frame, or the fragments of a datagram that is too long for one."""
    body, step = datagram(src_port, dst_port, size), MOST_IN_A_FRAGMENT
    if len(body) <= step:
        return [ip(src, dst, UDP, body)]
    offsets = range(0, len(body), step)
    return [ip(src, dst, UDP, body[at : at + step], (number, at, at + step < len(body))) for at in offsets]


def icmp(src, dst, kinds, rest=bytes(56)):
    """`kinds` has the type and code for IPv4, then for IPv6."""
    six = ":" in src
    return ip(src, dst, ICMP_6 if six else ICMP, struct.pack(">BB6x", *kinds[six]) + rest)


PING, PONG, EXPIRED, CLOSED = ((8, 0), (128, 0)), ((0, 0), (129, 0)), ((11, 0), (3, 0)), ((3, 3), (1, 4))


def complaint(src, dst, kinds, frame):
    return icmp(src, dst, kinds, frame[14 : 62 if ":" in src else 42])


def stranger(dice, like):
    number = dice.getrandbits(17)
    if ":" in like:
        return f"2001:db8:{number >> 8:x}::{number & 255:x}:1"
    return f"198.{18 + (number >> 16)}.{number >> 8 & 255}.{number & 255}"


def neighbour(address, number):
    """The host of that number in the address's /24, or its /120."""
    return str(ipaddress.ip_address(packed(address)[:-1] + bytes([number])))


def high_port(dice):
    return 32768 + int(dice.random() * 28232)


def moments(start, rate, seconds):
    return [start + n / rate for n in range(round(rate * seconds))]


def merged(*parts, until=float("inf")):
    return sorted((packet for part in parts for packet in part if packet[0] < until), key=lambda packet: packet[0])


def sent_by(hosts, packets):
    """What a tap on one direction sees."""
    macs = set(map(mac, hosts))
    return [packet for packet in packets if packet[1][6:12] in macs]


def sent_to(hosts, packets):
    macs = set(map(mac, hosts))
    return [packet for packet in packets if packet[1][:6] in macs]


class Incident(NamedTuple):
    attack: list
    answers: list
    rate: float  # of the attack: packets, ports or hosts a second
    fields: dict  # that its alert must have, exactly
    words: str  # a pattern for its sentence
    senders: int = 1

    @property
    def packets(self):
        return merged(self.attack, self.answers)


# Floods. Each kind makes one round: the frames that arrive, and those that the victim answers with.


def syn(dice, sender, victim, port):
    ports = high_port(dice), port or dice.randrange(1, 65536)
    return [tcp(sender, victim, *ports, SYN)], [tcp(victim, sender, *ports[::-1], SYN | ACK if port else RST | ACK)]


def syn_ack(dice, sender, victim, port):
    ports = port or dice.choice((80, 443)), high_port(dice)
    return [tcp(sender, victim, *ports, SYN | ACK)], [tcp(victim, sender, *ports[::-1], RST)]


def bare_tcp(dice, sender, victim, port, flags):
    ports = high_port(dice), port
    return [tcp(sender, victim, *ports, flags)], [tcp(victim, sender, *ports[::-1], RST)]


def reflection(dice, sender, victim, port, size, target=None):
    frames = udp_frames(sender, victim, port, target or high_port(dice), size, dice.getrandbits(16))
    return frames, [complaint(victim, sender, CLOSED, frames[0])]


def plain_udp(dice, sender, victim, port, size):
    return [udp(sender, victim, high_port(dice), port or dice.randrange(1, 65536), size)], []


def orphans(dice, sender, victim, port):
    return [ip(sender, victim, UDP, bytes(1200), (dice.getrandbits(16), 8 * dice.randrange(150, 4000), 1))], []


def pings(dice, sender, victim, port):
    return [icmp(sender, victim, PING)], [icmp(victim, sender, PONG)]


# Each kind's round, vector and words.
FLOODS = {
    "syn": (syn, "syn", "SYN flood"),
    "syn-ack": (syn_ack, "syn-ack", "SYN-ACK"),
    "ack": (functools.partial(bare_tcp, flags=ACK), "tcp", "flood"),
    "rst": (functools.partial(bare_tcp, flags=RST), "tcp", "flood"),
    "reflection": (reflection, "reflection", "reflection"),
    "udp": (plain_udp, "udp", "UDP flood"),
    "fragments": (orphans, "fragments", "[Ff]ragment"),
    "icmp": (pings, "icmp", "ICMP"),
}


def flood(kind, start, rate, seconds, victim=VICTIM, port=None, sender=None, answered=False, spread=False, **details):
    """The rate counts fragments. With no sender, each round has a new one; `spread` aims at the victim's /24."""
    make, vector, words = FLOODS[kind]
    dice, attack, answers, senders = random.Random(f"{kind} {start} {rate} {victim}"), [], [], set()
    while len(attack) < round(rate * seconds):
        source = sender or stranger(dice, victim)
        target = neighbour(victim, dice.randrange(1, 255)) if spread else victim
        frames, replies = make(dice, source, target, port, **details)
        senders.add(source)
        for frame in frames:
            attack.append((start + len(attack) / rate, frame))
        answers += [(attack[-1][0] + 0.5 / rate, frame) for frame in replies if answered]
    fields = {"kind": "flood", "vector": vector, "victim": None if spread else victim, "culprit": sender}
    if port or kind != "syn-ack":
        fields["port"] = port
    return Incident(attack, answers, rate, fields, words, len(senders))


# Scans and sweeps.


def probe(dice, at, scanner, host, port, how):
    """`how` is what comes of it: silence, refused, mixed or connected; or udp, which is refused by ICMP."""
    ours = high_port(dice)
    if how == "udp":
        frame = udp(scanner, host, ours, port, 0)
        return [(at, frame)], [(at + 0.0002, complaint(host, scanner, CLOSED, frame))] * (dice.random() < 0.3)
    if how == "mixed":
        how = dice.choices(("silence", "refused", "open"), (6, 3, 1))[0]
    elif how == "connected":
        how = dice.choices(("refused", "connected"), (9, 1))[0]
    theirs = {"silence": [], "refused": [RST | ACK], "open": [SYN | ACK], "connected": [SYN | ACK]}[how]
    closing = {"open": [RST], "connected": [ACK, RST | ACK]}.get(how, [])
    rest = [(at + 0.0002, tcp(host, scanner, port, ours, flags)) for flags in theirs]
    rest += [(at + 0.0004, tcp(scanner, host, ours, port, flags)) for flags in closing]
    return [(at, tcp(scanner, host, ours, port, SYN))], rest


def probing(start, rate, scanner, targets, how):
    dice, attack, answers = random.Random(f"{start} {rate} {how}"), [], []
    dice.shuffle(targets)
    for n, (host, port) in enumerate(targets):
        probes, rest = probe(dice, start + n / rate, scanner, host, port, how)
        attack += probes
        answers += rest
    return attack, answers


def scan(start, rate, hosts, port, how, scanner=SCANNER):
    first = ipaddress.ip_address("fd00:1::1" if ":" in scanner else "10.1.0.1")
    packets = probing(start, rate, scanner, [(str(first + n), port) for n in range(hosts)], how)
    fields = {"kind": "scan", "vector": None, "victim": None, "culprit": scanner, "port": port}
    return Incident(*packets, rate, fields | {"transport": "udp" if how == "udp" else "tcp"}, "[Ss]can")


def sweep(start, rate, ports, how, scanner=SCANNER, victim=VICTIM):
    packets = probing(start, rate, scanner, [(victim, 1 + n) for n in range(ports)], how)
    fields = {"kind": "sweep", "vector": None, "victim": victim, "culprit": scanner, "port": None}
    return Incident(*packets, rate, fields | {"transport": "udp" if how == "udp" else "tcp"}, "sweep")


# Storms.

STORMER, STORMER_6, STORMER_MAC = "10.0.0.11", "fe80::a00:b", "02:00:0a:00:00:0b"


def arp_request(asker, wanted):
    body = struct.pack(">HHHBBH", 0x0806, 1, 0x0800, 6, 4, 1) + mac(asker) + packed(asker) + bytes(6) + packed(wanted)
    return (b"\xff" * 6 + mac(asker) + body).ljust(60, b"\0")


# Each protocol's frame, culprit, port and words.
STORMS = {
    "arp": (arp_request(STORMER, "10.0.0.1"), STORMER_MAC, None, "ARP"),
    "dhcp": (udp("0.0.0.0", "255.255.255.255", 68, 67, 300, src_mac=mac(STORMER)), STORMER_MAC, 67, "dhcp|bootp"),
    "netbios": (udp(STORMER, "255.255.255.255", 137, 137, 50), STORMER, 137, "netbios"),
    "mdns": (udp(STORMER, "224.0.0.251", 5353, 5353, 120), STORMER, 5353, "mdns"),
    "mdns6": (udp(STORMER_6, "ff02::fb", 5353, 5353, 120), STORMER_6, 5353, "mdns"),
    "ssdp": (udp(STORMER, "239.255.255.250", 50000, 1900, 320), STORMER, 1900, "ssdp"),
}


def storm(protocol, start, rate, seconds):
    frame, culprit, port, name = STORMS[protocol]
    fields = {"kind": "storm", "vector": None, "victim": None, "culprit": culprit, "mac": STORMER_MAC, "port": port}
    words = f"(?i)(?=.*storm)(?=.*({name}))"
    return Incident([(at, frame) for at in moments(start, rate, seconds)], [], rate, fields, words)


# Ordinary traffic.


def connection(at, client, server, ours, port, trip, exchange):
    """`exchange` has (seconds, whether the client sends, size). The tap is half a round trip from each end."""
    steps = [(-trip, True, SYN, 0), (-trip / 2, False, SYN | ACK, 0), (0, True, ACK, 0)]
    steps += [(when + 0.0001, asks, ACK | (PUSH if 0 < size < 1400 else 0), size) for when, asks, size in exchange]
    last = steps[-1][0] + trip / 2
    steps += [(last, True, FIN | ACK, 0), (last + trip / 2, False, FIN | ACK, 0), (last + trip, True, ACK, 0)]
    ends = {True: (client, server, ours, port), False: (server, client, port, ours)}
    frame = functools.cache(lambda asks, flags, size: tcp(*ends[asks], flags, size))
    return [(at + trip + when, frame(asks, flags, size)) for when, asks, flags, size in steps]


def requests(start, rate, seconds, clients, server, port, trip=0.002):
    """Each has a connection of its own, and completes."""
    dice, exchange = random.Random(f"{start} {rate} {port}"), [(0, True, 300), (trip / 2, False, 500)]
    return [
        packet
        for at in moments(start, rate, seconds)
        for packet in connection(at, dice.choice(clients), server, high_port(dice), port, trip, exchange)
    ]


def transfer(start, rate, seconds, client, server, port, upload=False):
    """Full frames at that rate, with an acknowledgement for every second one."""
    data = [(at, upload, 1440) for at in moments(0.01, rate, seconds)]
    acks = [(at + 0.00005, not upload, 0) for at, _, _ in data[1::2]]
    return connection(start, client, server, 43286, port, 0.02, [(0, True, 300), *sorted(data + acks)])


def quic_download(start, rate, seconds, client, server):
    data, ack = udp(server, client, 443, 52807, 1250), udp(client, server, 52807, 443, 35)
    times = moments(start + 0.02, rate, seconds)
    hello = (start, udp(client, server, 52807, 443, 1200))
    return [hello, *((at, data) for at in times), *((at + 0.00005, ack) for at in times[1::2])]


def video(start, rate, seconds, sender, receiver, port, size=1316):
    """The rate is of datagrams."""
    times = enumerate(moments(start, rate, seconds))
    return [(at, frame) for n, at in times for frame in udp_frames(sender, receiver, 50123, port, size, n)]


def streams(start, rate, seconds, senders, receiver, src_port, dst_port, size):
    """Each sender keeps its ports, and has one of its own where none is given. The rate is each one's."""
    return [
        (at + n / rate / len(senders), frame)
        for n, sender in enumerate(senders)
        for frame in [udp(sender, receiver, src_port or 40000 + n, dst_port or 50000 + 2 * n, size)]
        for at in moments(start, rate, seconds)
    ]


def old_requests(start, rate, seconds, clients, server):
    """The clients' side alone, of 5,000 connections that were opened before the capture."""
    times = enumerate(moments(start, rate, seconds))
    return [
        (at, tcp(clients[n % 5000 % len(clients)], server, 40000 + n % 5000, 443, ACK | PUSH, 400)) for n, at in times
    ]


def health_checks(start, servers, balancer):
    """Every server is up, and each check is reset as soon as it is accepted."""
    packets = []
    for n, at in enumerate(moments(start, servers, 3)):
        server, ours = f"10.0.9.{1 + n % servers}", 40000 + n
        packets += [
            (at, tcp(balancer, server, ours, 8080, SYN)),
            (at + 0.0002, tcp(server, balancer, 8080, ours, SYN | ACK)),
        ]
        packets += [(at + 0.0004, tcp(balancer, server, ours, 8080, RST | ACK))]
    return packets


def lookups(start, rate, seconds, clients, servers, trip=0.001):
    dice, packets = random.Random(f"{start} {rate}"), []
    for at in moments(start, rate, seconds):
        client, server, ours = dice.choice(clients), dice.choice(servers), high_port(dice)
        packets.append((at, udp(client, server, ours, 53, 40)))
        if dice.random() < 0.98:
            packets.append((at + trip, udp(server, client, 53, ours, dice.choice((60, 120, 480, 1100)))))
    return packets


def crowd(count, like):
    dice = random.Random(count)
    return [stranger(dice, like) for _ in range(count)]


def torrent(start, seconds, peer):
    """It tries 30 peers a second by TCP and 60 by UDP. Most are gone, and a fifth have the usual port."""
    dice, packets = random.Random(peer), []
    for n, at in enumerate(moments(start, 90, seconds)):
        other, alive = stranger(dice, peer), dice.random() < 0.35
        port = 6881 if dice.random() < 0.2 else dice.randrange(1025, 65536)
        if n % 3:
            packets += [(at, udp(peer, other, 51413, port, 100))]
            packets += [(at + 0.1, udp(other, peer, port, 51413, 300))] * alive
        elif alive:
            pieces = [(0.05 + piece / 100, piece % 3 == 2, 0 if piece % 3 == 2 else 1440) for piece in range(30)]
            packets += connection(at, peer, other, high_port(dice), port, 0.1, [(0, True, 68), *pieces])
        else:
            frame = tcp(peer, other, high_port(dice), port, SYN)
            packets += [(at + wait, frame) for wait in (0, 1, 3)]
    return packets


def traceroute(start, client, server, hops=20):
    """Three probes a hop, each to the next port from 33434."""
    dice, packets = random.Random(hops), []
    for n, at in enumerate(moments(start, 50, 3 * hops / 50)):
        hop = 1 + n // 3
        frame = udp(client, server, high_port(dice), 33434 + n, 32, hops=hop)
        router, kinds = (server, CLOSED) if hop == hops else (neighbour(server, 100 + hop), EXPIRED)
        packets += [(at, frame)] + [(at + hop / 500, complaint(router, client, kinds, frame))] * (hop % 5 != 3)
    return packets


@functools.cache
def office(seconds):
    """Twenty desks that browse, look names up and ask for their router, from time zero."""
    desks = [f"10.0.0.{100 + n}" for n in range(20)]
    asking = [(at, arp_request(desks[n % 20], "10.0.0.1")) for n, at in enumerate(moments(0.1, 2, seconds))]
    browsing = requests(0, 5, seconds, desks, SERVER, 443, 0.02)
    return merged(browsing, lookups(0.05, 8, seconds, desks, ["10.0.0.53"]), asking, until=seconds)
