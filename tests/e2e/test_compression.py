"""Every compression format, by name and through a pipe, against what its own tool makes of the same bytes."""

import json
import random
import struct
import subprocess
import zlib

from harness import PORTGLOW, Case, needs, pcap, run, udp_frame

TOOLS = ("gzip", "zstd", "lz4", "xz", "bzip2")
DICE = random.Random(1)
FRAMES = [udp_frame(1000 + at % 50, 53, DICE.randbytes(8) * (at % 20)) for at in range(4000)]
CAPTURE = pcap((at / 1000, frame) for at, frame in enumerate(FRAMES))
SKIPPABLE = struct.pack("<II", 0x184D2A53, 5) + b"notes"


def compress(tool, content, *flags):
    """In small blocks, so that there are several."""
    flags = flags or ("-B4" if tool == "lz4" else "-1",)
    return subprocess.run([tool, *flags, "-c"], input=content, capture_output=True, check=True).stdout


def sound_packets(content):
    """The packets of CAPTURE that these bytes begin with."""
    at, count = 24, 0
    for frame in FRAMES:
        end = at + 16 + len(frame)
        if content[at:end] != CAPTURE[at:end]:
            break
        at, count = end, count + 1
    return count


@needs(*TOOLS)
class Compression(Case):
    def read(self, content):
        """The status, report and messages, of which the first two must be the same both ways."""
        flags = ["--backend", "cpu", "--report", "json"]
        named, piped = run(self.file("input", content), *flags), run("-", *flags, input=content, text=False)
        self.assertEqual((piped.returncode, piped.stdout.decode()), (named.returncode, named.stdout), named.stderr)
        return named.returncode, json.loads(named.stdout), named.stderr

    def assert_whole(self, content):
        status, report, said = self.read(content)
        self.assertEqual((status, said, report["complete"]), (0, "", True))
        self.assertEqual((report["packets"], report["bytes"]), (len(FRAMES), sum(map(len, FRAMES))))

    def assert_damaged(self, content, fewest):
        status, report, said = self.read(content)
        self.assertEqual((status, report["complete"]), (1, False), said)
        self.assertGreaterEqual(report["packets"], fewest)

    def test_several_frames_and_empty_ones(self):
        pieces = (
            b"",
            CAPTURE[:2],
            CAPTURE[2:82],
            b"",
            b"",
            CAPTURE[82 : 82 + (128 << 10)],
            CAPTURE[82 + (128 << 10) :],
            b"",
        )
        for tool in TOOLS:
            with self.subTest(tool):
                self.assert_whole(b"".join(compress(tool, piece) for piece in pieces))

    def test_skippable_frames(self):
        for tool in ("zstd", "lz4"):
            with self.subTest(tool):
                parts = compress(tool, CAPTURE[:999]), compress(tool, CAPTURE[999:])
                self.assert_whole(SKIPPABLE.join((b"", *parts, b"")))
                self.assert_damaged(b"".join(parts) + SKIPPABLE[:-1], len(FRAMES))

    def test_the_options_of_each_tool(self):
        for tool, *flags in (
            ("zstd", "--long=31"),
            ("zstd", "--no-check"),
            ("lz4", "-l"),
            ("lz4", "-B4", "-BD", "-BX"),
            ("lz4", "-B7", "--no-frame-crc"),
            ("xz", "-0", "--block-size=50000", "--check=sha256"),
        ):
            with self.subTest(tool=tool, flags=flags):
                self.assert_whole(compress(tool, CAPTURE[:5000], *flags) + compress(tool, CAPTURE[5000:], *flags))

    def test_padding_and_compression_twice(self):
        self.assert_whole(compress("gzip", CAPTURE) + bytes(1001))
        self.assert_whole(compress("xz", CAPTURE[:999]) + bytes(8) + compress("xz", CAPTURE[999:]) + bytes(4))
        self.assert_whole(compress("gzip", compress("zstd", CAPTURE)))

    def test_damage_is_noticed_and_loses_no_more_than_the_tool(self):
        for tool in TOOLS:
            whole = compress(tool, CAPTURE)
            for place in (len(whole) // 2, len(whole) * 7 // 8, len(whole) - 6, len(whole) - 2):
                changed = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
                for how, content in (("cut", whole[:place]), ("changed", changed)):
                    with self.subTest(tool=tool, how=how, place=place):
                        theirs = subprocess.run([tool, "-dc"], input=content, capture_output=True)
                        self.assertNotEqual(theirs.returncode, 0)
                        self.assert_damaged(content, sound_packets(theirs.stdout))

    def test_a_lost_frame_after_a_whole_packet_is_noticed(self):
        first = pcap([(0, FRAMES[0])])
        for tool in TOOLS:
            second = compress(tool, CAPTURE[len(first) :])
            for rest in (b"?" + second[1:], second[:1], second[:5], bytes(10) + second):
                if (tool, rest[0]) != ("xz", 0):
                    with self.subTest(tool=tool, rest=rest[:6]):
                        self.assert_damaged(compress(tool, first) + rest, 1)

    def test_a_compressed_pipe_counts_before_it_closes(self):
        packer = zlib.compressobj(wbits=31)
        command = [PORTGLOW, "-", "-c", str(len(FRAMES)), "--report", "json"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            self.addCleanup(process.kill)
            process.stdin.write(packer.compress(CAPTURE) + packer.flush(zlib.Z_SYNC_FLUSH))
            process.stdin.flush()
            self.assertEqual(process.wait(60), 0)
            self.assertEqual(json.load(process.stdout)["packets"], len(FRAMES))
