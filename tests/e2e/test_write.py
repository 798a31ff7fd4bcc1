"""-w, as Wireshark reads the result."""

import resource
import signal
import struct
import subprocess

from harness import EPOCH, Case, needs, pcap, run, udp_frame

PCAP, PCAPNG = bytes.fromhex("4d3cb2a1"), bytes.fromhex("0a0d0d0a")


def tshark(path):
    fields = [
        f"-e{name}" for name in ("frame.time_epoch", "frame.len", "frame.cap_len", "frame.protocols", "udp.dstport")
    ]
    return subprocess.run(
        ["tshark", "-nr", path, "-Tfields", *fields], capture_output=True, text=True, check=True
    ).stdout.splitlines()


class Write(Case):
    def setUp(self):
        super().setUp()
        frames = [(index / 100, udp_frame(40000, 7000 + index % 3, bytes(index % 50))) for index in range(3000)]
        self.ethernet = self.file("ethernet.pcap", pcap(frames))
        self.out = self.folder / "out.pcap"

    def write(self, *arguments, **options):
        result = run(*arguments, "--backend", "cpu", **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    @needs("tshark")
    def test_a_filtered_copy_to_a_file_and_to_a_pipe(self):
        expected = [row for row in tshark(self.ethernet) if row.endswith("\t7001")]
        self.assertEqual(len(expected), 1000)
        self.write("-r", self.ethernet, "-f", "port 7001", "-w", self.out)
        self.assertEqual(self.out.read_bytes()[:4], PCAP)
        self.assertEqual(tshark(self.out), expected)
        piped = self.write("-r", self.ethernet, "-f", "port 7001", "-w", "-", text=False)
        self.assertEqual(tshark(self.file("piped", piped)), expected)

    @needs("tshark")
    def test_link_types_and_byte_orders_that_turn_up_late_make_it_pcapng(self):
        ip = udp_frame(1, 7002)[14:]
        header = struct.pack(">IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, 0)
        big_endian = header + struct.pack(">5I", EPOCH + 41, 123456789, 4 + len(ip), 4 + len(ip), 2) + ip
        raw, loopback = self.file("raw.pcap", pcap([(40, ip)], link=101)), self.file("null.pcap", big_endian)
        inputs = [self.ethernet, raw, loopback, self.ethernet]
        self.write(*inputs, "-w", self.out)
        self.assertEqual(self.out.read_bytes()[:4], PCAPNG)
        rows = {path: tshark(path) for path in set(inputs)}
        self.assertEqual(tshark(self.out), [row for path in inputs for row in rows[path]])
        # The last input starts over: a new file goes on from the present, where a step back in one has to last.
        untimed = dict.fromkeys(("duration", "links", "link_details"))  # nor does -w save the links' names
        self.assertEqual(self.report(self.out) | untimed, self.report(*inputs) | untimed)
        self.assertEqual(list(self.folder.glob("out.pcap.*")), [])

    def test_a_direction_byte_counts_in_the_lengths_that_filters_and_files_see(self):
        frame = b"\1\xff\x03\0\x21" + udp_frame(1, 2)[14:]
        directed = self.file("directed.pcap", pcap([(0, frame)], link=204))
        self.write(directed, "-f", f"len == {len(frame)}", "-w", self.out)
        self.assertEqual(self.out.read_bytes()[24:], directed.read_bytes()[24:])
        self.write(directed, self.ethernet, "-w", self.out)
        self.assertIn(struct.pack("<II", len(frame), len(frame)) + frame, self.out.read_bytes())

    def test_a_rewrite_that_fails_loses_nothing(self):
        def leave_room_for_the_pcap_only():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (self.ethernet.stat().st_size,) * 2)

        raw = self.file("raw.pcap", pcap([(40, udp_frame(1, 2)[14:])], link=101))
        result = run(self.ethernet, raw, "-w", self.out, "--backend", "cpu", preexec_fn=leave_room_for_the_pcap_only)
        self.assertEqual(result.returncode, 1)
        self.assertIn("File too large", result.stderr)
        self.assertEqual(self.report(self.out), self.report(self.ethernet))
        self.assertEqual(list(self.folder.glob("out.pcap.*")), [])

    def test_faults_are_named(self):
        for path, cause in (("/dev/full", "No space left"), (self.folder / "absent" / "x", "No such file")):
            result = run("-r", self.ethernet, "-w", path, "--backend", "cpu")
            self.assertEqual(result.returncode, 1)
            self.assertEqual(result.stderr.count(cause), 1, result.stderr)
