"""The four report formats, on a capture small enough to count by eye."""

import csv
import io
import json
import os

from harness import Case, ipv4_frame, pcap, run, tcp_frame, udp_frame

ARP = bytes.fromhex("ffffffffffff 020000000001 0806") + bytes(28)
FRAMES = [
    udp_frame(40000, 53, bytes(18)),  # 60 bytes, UDP length 26
    udp_frame(40000, 53, bytes(18)),
    udp_frame(53, 50000, b"=needle" + bytes(193)),  # 242, 208
    udp_frame(0, 123),  # 42, 8
    udp_frame(2000, 3000, b"\0\0\x07" + bytes(8)),  # 53, 19: the Skype signature
    tcp_frame(50000, 443, flags=0x02),  # 54
    tcp_frame(443, 50000, flags=0x12),
    ipv4_frame(1, b"\x08" + bytes(7)),  # 42
    ARP,  # 42
    ARP[:10],
]


class Reports(Case):
    def setUp(self):
        super().setUp()
        self.capture = self.file("in.pcap", pcap(enumerate(FRAMES)))

    def printed(self, form, *arguments):
        result = run("-r", self.capture, "--backend", "cpu", "--report", form, *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_json(self):
        report = json.loads(self.printed("json"))
        expected = {
            "format": 1, "backend": "cpu", "complete": True, "dropped": None, "packets": 10, "bytes": 659,
            "network": {"ipv4": 8, "ipv6": 0, "other": 2},
            "other_network": {"arp": 1},
            "transport": {"tcp": 2, "udp": 5, "sctp": 0, "icmp": 1, "icmpv6": 0, "other": 0},
            "cast": {"unknown": 1, "unicast": 8, "multicast": 0, "broadcast": 1},
            "frame_length": {"10": 1, "42": 3, "53": 1, "54": 2, "60": 2, "242": 1},
            "udp_length": {"8": 1, "19": 1, "26": 2, "208": 1},
            "signatures": {"skype_v2": 1, "ike_natt": 0, "natt_keepalive": 0, "esp_in_udp": 0},
            "tcp_flags": {"fin": 0, "syn": 2, "rst": 0, "psh": 0, "ack": 1, "urg": 0, "ece": 0, "cwr": 0},
            "tcp_flag_sets": {"syn": 1, "syn+ack": 1},
            "icmp_types": {"8": 1},
            "icmpv6_types": {},
        }  # fmt: skip
        self.assertEqual({name: report[name] for name in expected}, expected)
        self.assertEqual(report["ports"]["udp"]["src"], {"0": 1, "53": 1, "2000": 1, "40000": 2})
        self.assertEqual(report["ports"]["sctp"], {"src": {}, "dst": {}})
        self.assertEqual(report["port_bytes"]["udp"]["dst"], {"53": 120, "123": 42, "3000": 53, "50000": 242})
        self.assertEqual(report["port_classes"]["udp"]["dst"], {"system": 3, "user": 1, "dynamic": 1})
        self.assertEqual(
            {name: count for name, count in report["not_understood"].items() if count}, {"link_malformed": 1}
        )
        self.assertFalse({"hosts", "matches"} & report.keys())

    def test_ias(self):
        expected = """block,offset,count
            0,53,1 0,2000,1 0,40000,2 0,65589,2 0,65659,1 0,68536,1 0,115536,1
            0,131072,2 0,131073,3 0,131075,3 0,131076,1 0,131077,1 0,131078,4 0,131079,1
            1,0,1 2,8,1 2,19,1 2,26,2 2,208,1 3,0,1 3,1,1 3,2,2 3,3,1"""
        self.assertEqual(self.printed("ias").splitlines(), expected.split())

    def test_csv_holds_every_count_that_json_does(self):
        report = json.loads(self.printed("json"))
        rows = list(csv.DictReader(io.StringIO(self.printed("csv")), strict=True))
        self.assertFalse([row for row in rows if None in row or None in row.values()])
        table = {tuple(filter(None, list(row.values())[:4])): row for row in rows}

        def leaves(node, path):
            if not isinstance(node, dict):
                return [(path, node)]
            return [leaf for name, child in node.items() for leaf in leaves(child, (*path, name))]

        (link,), details = report["links"], report.pop("link_details")
        report["links"] = {link.pop("name"): link}
        report["link_direction"] = {
            way: {"interface 0": each} for way, each in details["interface 0"]["direction"].items()
        }
        for path, count in leaves({name: node for name, node in report.items() if isinstance(node, dict)}, ()):
            row, column = (("ports", *path[1:]), "bytes") if path[0] == "port_bytes" else (path, "packets")
            if path[-1] in ("packets", "bytes"):
                row, column = path[:-1], path[-1]
            self.assertEqual(table[row][column], str(count), path)
        self.assertEqual(table["total", "all"]["bytes"], "659")

    def test_text(self):
        text = self.printed("text")
        for line in (
            r"Packets +10$",
            r"Dropped +unknown",
            r" +udp +53 +dns +2 +20\.0% +120 B$",
            r" +40-79 +8 +80\.0%",
            r" +ARP +1 ",
            r" +ICMP +8 +echo request +1 ",
        ):
            self.assertRegex(text, "(?m)^" + line)
        self.assertNotIn("SCTP", text)

    def test_text_ranks_by_the_unit(self):
        for unit, first in ("packets", "40000"), ("bits", "53"):
            self.assertRegex(self.printed("text", "--unit", unit), rf"Top source ports.*\n +udp +{first} ")

    def test_typed_text_stays_text(self):
        names = self.file("hosts", '192.0.2.1 =cmd|"a",b\x1b[0m\n')
        patterns = ["=needle", 'a"b,\x1b', os.fsdecode(b"caf\xe9")]
        options = ["--top-hosts", 1, "--hosts", names, *(word for text in patterns for word in ("--match", text))]
        report = json.loads(self.printed("json", *options))
        self.assertEqual([match["pattern"] for match in report["matches"]], [*patterns[:2], "caf\\xe9"])
        self.assertEqual([match["best_distance"] for match in report["matches"]], [0, None, None])
        self.assertEqual(report["matches"][0]["ports"], {"udp": {"src": {"53": 1}, "dst": {"50000": 1}}})
        rows = csv.DictReader(io.StringIO(self.printed("csv", *options)))
        values = [row["value"] for row in rows if row["section"] in ("hosts", "matches")]
        self.assertEqual(values, ['\'=cmd|"a",b\\x1b[0m', "", "'=needle", 'a"b,\\x1b', "caf\\xe9"])
        self.assertNotIn("\x1b", self.printed("text", *options))

    def test_spaces_alone_are_no_formula(self):
        rows = csv.DictReader(io.StringIO(self.printed("csv", "--match", "  ", "--match", " =1")))
        self.assertEqual([row["value"] for row in rows if row["section"] == "matches"], ["  ", "' =1"])

    def test_alerts_are_in_every_format_that_has_room_for_them(self):
        sweep = [(port / 1000, tcp_frame(40000, port, flags=0x02)) for port in range(1, 5001)]
        self.capture = self.file("sweep.pcap", pcap(sweep))
        (alert,) = json.loads(self.printed("json", "--alerts"))["alerts"]
        self.assertEqual(alert["kind"], "sweep")
        self.assertRegex(
            self.printed("text", "--alerts"), r"2023-11-14T22:13:2\dZ  sweep.*\n.*\n.*top sender 192\.0\.2\.1,"
        )
        self.assertRegex(self.printed("csv", "--alerts"), r"alert_hosts,,src,1,\d+,,,192\.0\.2\.1\n")
