"""The search flags, against plain dynamic programming."""

import itertools
import json
import random
import re
import struct
from collections import Counter

from harness import Case, ipv4_frame, pcap, run, tcp_frame, udp_frame

ENGINES = ("auto", "scan", "index")


def distance(pattern, payload):
    column = list(range(len(pattern) + 1))
    least = column[-1]
    for byte in payload:
        fresh = [0]
        for row, wanted in enumerate(pattern):
            fresh.append(min(column[row] + (wanted != byte), column[row + 1] + 1, fresh[row] + 1))
        column = fresh
        least = min(least, column[-1])
    return least


def frames_of(capture):
    frames, at = [], 24
    while at < len(capture):
        (size,) = struct.unpack_from("<I", capture, at + 8)
        frames.append(capture[at + 16 : at + 16 + size])
        at += 16 + size
    return frames


class Search(Case):
    def capture(self, frames):
        return self.file("in.pcap", pcap((index / 20, frame) for index, frame in enumerate(frames)))

    def counts(self, frames, *arguments):
        matches = self.report(self.capture(frames), *arguments)["matches"]
        return [(match["pattern"], match["packets"]) for match in matches]

    def refusal(self, *arguments, status=2):
        result = run(self.capture([udp_frame(1, 2, b"x")]), "--report", "json", *arguments)
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        return result.stderr

    def test_every_engine_agrees_with_plain_distance(self):
        draw = random.Random(8)
        payloads = [bytes(draw.choices(b"ab\0\n", k=draw.randrange(80))) for _ in range(250)]
        patterns = [bytes(draw.choices(b"ab\0\n", k=length)) for length in (4, 7, 12, 40)]
        capture = self.capture([tcp_frame(40000, index % 3, payload) for index, payload in enumerate(payloads)])
        typed = [f"--match={''.join(f'{chr(92)}x{byte:02x}' for byte in pattern)}" for pattern in patterns]
        distances = [[distance(pattern, payload) for payload in payloads] for pattern in patterns]
        for errors in range(4):
            expected = []
            for row in distances:
                ports = Counter(str(index % 3) for index, edits in enumerate(row) if edits <= errors)
                packets = ports.total()
                sides = {"tcp": {"src": {"40000": packets}, "dst": dict(ports)}} if packets else {}
                expected.append((packets, min(row) if packets else None, sides))
            for engine in ENGINES:
                with self.subTest(errors=errors, engine=engine):
                    matches = self.report(capture, *typed, "--errors", errors, "--search-engine", engine)["matches"]
                    self.assertEqual([(m["packets"], m["best_distance"], m["ports"]) for m in matches], expected)

    def test_domain_names_match_as_dns_writes_them(self):
        question = b"\x12\x34\1\0\0\1\0\0\0\0\0\0%s\0\0\1\0\1"
        payloads = [
            question % b"\3www\7example\3org",
            question % b"\3WwW\7eXample\3org",
            question % b"\3www\7examp1e\3org",
            question % b"\7example\3org\4evil\3net",
            b"Host: www.example.org",
            b"www.example.org \3www\7example\3org",
            b"\3www\7example\3org www.exbmple.org",
            b"10\0010\0010\0011 a b\3org",
        ]
        forms = {
            "www.example.org": [b"www.example.org", b"www\7example\3org"],
            r"www\x2eexample.org": [b"www.example.org"],
            r"www\x07example\x03org": [b"www\7example\3org"],
            "example.org": [b"example.org", b"example\3org"],
            ".example.org.": [b".example.org.", b"\7example\3org\0"],
            "10.0.0.1": [b"10.0.0.1"],
            "a b.org": [b"a b.org"],
        }
        capture = self.capture([udp_frame(40000, 53, payload) for payload in payloads])
        listed = self.file("p", "\n".join(forms))
        for engine, errors, any_case in itertools.product(ENGINES[1:], range(4), (False, True)):
            texts = [payload.lower() if any_case else payload for payload in payloads]
            rows = [[min(distance(form, text) for form in each) for text in texts] for each in forms.values()]
            near = [[edits for edits in row if edits <= errors] for row in rows]
            flags = ["--errors", errors, "--search-engine", engine, *["--ignore-case"] * any_case]
            with self.subTest(flags=flags):
                matches = self.report(capture, "--match-file", listed, *flags)["matches"]
                self.assertEqual(
                    [(match["packets"], match["best_distance"]) for match in matches],
                    [(len(row), min(row, default=None)) for row in near],
                )

    def test_only_payloads_are_searched(self):
        frames = [
            udp_frame(1, 2, b"needle"),
            udp_frame(1, 2, b"nee") + b"dle",  # Ethernet padding
            udp_frame(1, 2, b"dle"),
            udp_frame(0x6E65, 0x6564, b"le"),  # ports that spell "need"
            ipv4_frame(1, b"\x08\0\0\0\0\0\0\0needle"),
            tcp_frame(1, 2, b"needle needle"),
        ]
        for engine in ENGINES:
            counts = self.counts(frames, "--match", "needle", "--match", "need", "--search-engine", engine)
            self.assertEqual(counts, [("needle", 2), ("need", 2)])

    def test_patterns_keep_their_order_and_spelling(self):
        frames = [udp_frame(1, 2, payload) for payload in (b"a\\b", b"A\\B", "é".encode(), b" x ")]
        arguments = ["--match", r"\x61\\b", "--match-file", self.file("p", "é\na\\\\b\n x \né\n"), "--match", "#"]
        expected = [(r"\x61\\b", 1), ("#", 0), ("é", 1), (r"a\\b", 1), (" x ", 1), ("é", 1)]
        self.assertEqual(self.counts(frames, *arguments), expected)
        self.assertEqual(self.counts(frames, "--match", r"A\\b", "--ignore-case"), [(r"A\\b", 2)])

    def test_pattern_files_as_editors_save_them(self):
        frames = [udp_frame(1, 2, b"one two"), udp_frame(1, 2, b"two")]
        text = "one\n\n# a comment with a bad \\escape\n \t\ntwo\n"
        saved = {
            "lf": text.encode(),
            "no last line end": text.rstrip().encode(),
            "crlf": text.replace("\n", "\r\n").encode(),
            "bom": text.encode("utf-8-sig"),
            "bom before a comment": ("# first\n" + text).encode("utf-8-sig"),
            "joined": "one\n".encode("utf-8-sig") + "two\n".encode("utf-8-sig"),
            "utf-16": text.replace("\n", "\r\n").encode("utf-16"),
        }
        for name, content in saved.items():
            with self.subTest(name):
                self.assertEqual(self.counts(frames, "--match-file", self.file("p", content)), [("one", 1), ("two", 2)])

    def test_blanks_at_the_end_of_a_line_count_and_are_pointed_out(self):
        patterns = self.file("p", "one\\x20\ntwo \nthree \n")
        result = run(self.capture([udp_frame(1, 2, b"one two")]), "--match-file", patterns, "--report", "json")
        self.assertEqual([match["packets"] for match in json.loads(result.stdout)["matches"]], [1, 0, 0])
        self.assertEqual(re.findall(r"line (\d): blanks", result.stderr), ["2"])

    def test_wrong_patterns_are_refused(self):
        for escape in (r"\n", r"\x4", r"\xg1", "\\"):
            path = self.file("p", f"good\r\n\r\n# note\r\nbad{escape}\r\n")
            self.assertRegex(self.refusal("--match-file", path), r"p, line 4: bad escape")
        self.assertIn('bad escape "\\\u00e9";', self.refusal("--match", "caf\\\u00e9s"))
        self.assertIn("empty", self.refusal("--match", ""))
        self.assertIn("longer than 256", self.refusal("--match", "x" * 257))
        self.assertIn(f'"x{"é" * 39}...": the pattern is longer', self.refusal("--match", "x" + "é" * 200))
        self.assertIn("would match everything", self.refusal("--match", r"a\x00", "--errors", 2))
        self.assertIn("errors", self.refusal("--match", "example", "--errors", 4))
        self.assertIn("no patterns", self.refusal("--match-file", self.file("p", "# nothing\n")))
        self.assertIn("cannot open", self.refusal("--match-file", self.folder / "absent", status=1))

    def test_the_most_patterns(self):
        lines = [f"host-{number:06}.example" for number in range(100_000)]
        frames = [udp_frame(1, 53, f"<{lines[number]}>".encode()) for number in (0, 77_777, 77_777, 99_999)]
        counts = self.counts(frames, "--match-file", self.file("p", "\n".join(lines)))
        self.assertEqual([pattern for pattern, _ in counts], lines)
        self.assertEqual(
            {at: packets for at, (_, packets) in enumerate(counts) if packets}, {0: 1, 77_777: 2, 99_999: 1}
        )
        self.assertIn("line 100001", self.refusal("--match-file", self.file("p", "\n".join([*lines, "more"]))))

    def test_w_saves_the_matching_packets_in_order(self):
        words = (b"example", b"hay", b"exampl3", b"", b"other")
        frames = [udp_frame(index, 53, words[index % 5] * 40) for index in range(2000)]
        for engine in ENGINES:
            saved = self.folder / f"{engine}.pcap"
            patterns = ("--match", "example", "--match", "exampl4", "--errors", 1)
            result = run(self.capture(frames), *patterns, "--search-engine", engine, "-w", saved)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(frames_of(saved.read_bytes()), [f for at, f in enumerate(frames) if at % 5 in (0, 2)])

    def test_a_cut_capture_still_reports_its_matches(self):
        whole = self.capture([udp_frame(1, 2, b"needle")] * 3).read_bytes()
        report = self.report(self.file("cut.pcap", whole[:-2]), "--match", "needle", status=1)
        self.assertEqual(report["matches"][0]["packets"], 2)
