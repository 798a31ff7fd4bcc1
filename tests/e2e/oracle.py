"""The counts that the counting rules ask for, worked out from tshark's view of each packet."""

import functools
import ipaddress
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

NEXT_HEADER = {
    "ip": "ip.proto",
    "ipv6": "ipv6.nxt",
    "ipv6.hopopts": "ipv6.hopopts.nxt",
    "ipv6.routing": "ipv6.routing.nxt",
    "ipv6.fraghdr": "ipv6.fraghdr.nxt",
    "ipv6.dstopts": "ipv6.dstopts.nxt",
    "ah": "ah.next_header",
    "shim6": "shim6.nxt",
}
LAYER_FIELDS = {
    **{layer: [field] for layer, field in NEXT_HEADER.items()},
    "ip": ["ip.proto", "ip.frag_offset", "ip.flags.mf", "ip.src", "ip.dst"],
    "ipv6": ["ipv6.nxt", "ipv6.src", "ipv6.dst"],
    "ipv6.fraghdr": ["ipv6.fraghdr.nxt", "ipv6.fraghdr.offset", "ipv6.fraghdr.more"],
    "udp": ["udp.srcport", "udp.dstport", "udp.length", "udp.payload"],
    "tcp": ["tcp.srcport", "tcp.dstport"],
    "sctp": ["sctp.srcport", "sctp.dstport"],
}
FIELDS = ["frame.len", "frame.protocols", *(field for fields in LAYER_FIELDS.values() for field in fields)]
FRAGMENT_FIELDS = ("ip.frag_offset", "ip.flags.mf", "ipv6.fraghdr.offset", "ipv6.fraghdr.more")
TRANSPORTS = {1: "icmp", 6: "tcp", 17: "udp", 58: "icmpv6", 132: "sctp"}
# Every other protocol is switched off, so that no port number leads tshark into a tunnel outside the rules.
DISSECTED = {
    *LAYER_FIELDS,
    *"""frame eth ethertype llc vlan ieee8021ad mpls pwethheuristic pwethcw pppoed pppoes pppoe ppp ppp_hdlc chdlc
    null raw sll nflog wlan wlan_aggregate wlan_radio radiotap gre erspan vxlan geneve gtp icmp icmpv6 data
    vntag hsr ieee8021cb etag cmd macsec isl ieee8021ah cfp trill nsh pwach pwethnocw mp bcp_bpdu
    pflog enc ipoib pktap pcap_pktdata ppi juniper erf exported_pdu fpp avsp
    vxlan_gpe capwap.data tzsp l2tp etherip""".split(),
}


@functools.cache
def tshark_release():
    banner = subprocess.run(["tshark", "--version"], capture_output=True, text=True, check=True).stdout
    return int(re.search(r"(\d+)\.\d+", banner)[1])


def dissect(path):
    """For each packet, its length and its layers as (name, {field: text})."""
    with tempfile.TemporaryDirectory() as profile:
        options = {"capture_output": True, "text": True, "check": True}
        options["env"] = {**os.environ, "WIRESHARK_CONFIG_DIR": profile}
        listing = subprocess.run(["tshark", "-G", "protocols"], **options).stdout
        known = {line.split("\t")[2] for line in listing.splitlines()}
        Path(profile, "disabled_protos").write_text("".join(f"{name}\n" for name in known - DISSECTED))
        Path(profile, "preferences").write_text("ip.defragment: FALSE\nipv6.defragment: FALSE\n")
        command = [
            "tshark",
            "-n",
            "-r",
            path,
            "-dudp.port==8472,vxlan",
            "-T",
            "fields",
            *(f"-e{field}" for field in FIELDS),
        ]
        lines = subprocess.run(command, **options).stdout.splitlines()
    for line in lines:
        # A field's values come in the order of its layers.
        values = {field: iter(text.split(",")) for field, text in zip(FIELDS, line.split("\t"), strict=True)}
        names = next(values["frame.protocols"]).split(":")
        layers = [(name, {field: next(values[field], "") for field in LAYER_FIELDS.get(name, ())}) for name in names]
        yield int(next(values["frame.len"])), layers


def datagrams(layers):
    """Splits the layers at each IP header, as far as the first fragment or ICMP message."""
    found = []
    for name, fields in layers:
        if name in ("ip", "ipv6"):
            earlier = (seen.get(field, "") for _, seen in (found[-1] if found else ()) for field in FRAGMENT_FIELDS)
            if any(value not in ("", "0", "False") for value in earlier):
                break
            found.append([])
        if found:
            found[-1].append((name, fields))
        if name in ("icmp", "icmpv6"):
            break
    return found


def signatures(udp):
    payload = bytes.fromhex(udp["udp.payload"].replace("<MISSING>", ""))
    if length := int(udp["udp.length"]):  # 0 marks a jumbogram
        payload = payload[: max(length - 8, 0)]
    if udp["udp.length"] == "19" and payload[2:] and payload[2] & 0x8F == 7:
        yield "skype_v2"
    if "4500" in (udp["udp.srcport"], udp["udp.dstport"]):
        if payload.startswith(bytes(4)):
            yield "ike_natt"
        elif payload == b"\xff":
            yield "natt_keepalive"
        elif payload[3:]:
            yield "esp_in_udp"


def conversation_keys(length, layers):
    """For a datagram with ports: its conversation's packet, and the bytes that its sender adds."""
    ports = {key[2]: key for key in datagram_keys(layers) if key[0] == "ports"}
    if not ports:
        return Counter()
    network, fields = layers[0]
    src, dst = ((ipaddress.ip_address(fields[f"{network}.{side}"]), int(ports[side][3])) for side in ("src", "dst"))
    ends = ("conversation", ports["src"][1], *sorted((src, dst)))
    return Counter({(*ends, "packets"): 1, (*ends, "bytes from", src): length})


def reported_conversations(rows):
    found = Counter()
    for row in rows:
        client, server = ((ipaddress.ip_address(row[end]), row[f"{end}_port"]) for end in ("client", "server"))
        ends = ("conversation", row["transport"], *sorted((client, server)))
        assert row["exact"] and (*ends, "packets") not in found, row
        found[(*ends, "packets")] = row["packets"]
        found[(*ends, "bytes from", client)] += row["client_bytes"]
        found[(*ends, "bytes from", server)] += row["bytes"] - row["client_bytes"]
    return found


def datagram_keys(layers):
    yield "network", "ipv4" if layers[0][0] == "ip" else "ipv6"
    headers = next((at for at, (name, _) in enumerate(layers) if name not in NEXT_HEADER), len(layers))
    last, fields = layers[headers - 1]
    transport = TRANSPORTS.get(int(fields[NEXT_HEADER[last]] or 255), "other")
    yield "transport", transport
    name, fields = layers[headers] if headers < len(layers) else ("", {})
    if name == transport and fields.get(f"{name}.dstport"):
        yield from (("ports", name, side, fields[f"{name}.{side}port"]) for side in ("src", "dst"))
        if fields.get("udp.length"):
            yield "udp_length", fields["udp.length"]
            yield from (("signatures", found) for found in signatures(fields))


def expected(length, layers, tunnels):
    """One packet's counts, keyed by their path in the JSON report."""
    found = datagrams(layers)
    keys = datagram_keys(found[-1 if tunnels == "inner" else 0]) if found else [("network", "other")]
    return Counter([("packets",), ("frame_length", str(min(length, 65536))), *keys]) + Counter({("bytes",): length})


def expected_conversation(length, layers, tunnels):
    found = datagrams(layers)
    return conversation_keys(length, found[-1 if tunnels == "inner" else 0]) if found else Counter()


def reported(report):
    """The same keys, from a JSON report."""

    def flatten(path, value):
        if not isinstance(value, dict):
            yield path, value
            return
        for name, inner in value.items():
            yield from flatten((*path, name), inner)

    names = ("packets", "bytes", "network", "transport", "ports", "frame_length", "udp_length", "signatures")
    return +Counter(dict(flatten((), {name: report[name] for name in names})))
