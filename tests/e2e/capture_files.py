"""Packets as the bytes of a pcap or pcapng file, in either byte order."""

import struct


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
