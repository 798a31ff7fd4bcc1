"""Which port a packet's service is, and what it is called."""

import subprocess

from harness import PORTGLOW, Case, pcap, run, tcp_frame, udp_frame

SYN, RST, ACK = 0x02, 0x04, 0x10
HERE, THERE = (10, 0, 0, 5), (198, 51, 100, 7)


def both_ways(frame, client, server, payload=b"data", **options):
    return [
        frame(client, server, payload, src=HERE, dst=THERE, **options),
        frame(server, client, payload, src=THERE, dst=HERE, **options),
    ]


def call(client, server):
    return [
        tcp_frame(client, server, flags=SYN, src=HERE, dst=THERE),
        tcp_frame(server, client, flags=SYN | ACK, src=THERE, dst=HERE),
        *both_ways(tcp_frame, client, server),
    ]


class Services(Case):
    def capture(self, frames, name="in.pcap", gap=0.001):
        return self.file(name, pcap((at * gap, frame) for at, frame in enumerate(frames)))

    def services(self, *arguments):
        found = self.report(*arguments)["services"]
        return {f"{port}/{kind}": count["packets"] for kind in found for port, count in found[kind].items()}

    def top_services(self, *arguments):
        result = run(*arguments, "--report", "text")
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.partition("Top services")[2].partition("\n\n")[0]

    def test_without_a_handshake_the_port_that_ranks_first_serves(self):
        for frame, client, server in (
            (tcp_frame, 22, 2049),  # NFS before all that is built in
            (tcp_frame, 700, 8080),  # built in before merely low
            (tcp_frame, 8080, 443),
            (udp_frame, 51820, 700),  # low before built in among the clients' ports
            (udp_frame, 40000, 51820),
            (tcp_frame, 51820, 40000),  # which is built in for UDP alone
            (udp_frame, 123, 123),
        ):
            with self.subTest(client=client, server=server):
                kind = "tcp" if frame is tcp_frame else "udp"
                frames = both_ways(frame, client, server)
                report = self.report(self.capture(frames))
                self.assertEqual(report["services"][kind], {str(server): {"packets": 2, "bytes": 2 * len(frames[0])}})

    def test_a_handshake_decides_from_then_on_however_the_input_comes(self):
        frames = both_ways(tcp_frame, 443, 50000) + call(443, 50000) + call(40000, 50001)[1:]
        path, expected = self.capture(frames), {"443/tcp": 2, "50000/tcp": 4, "50001/tcp": 3}
        for flags in ((), ("--threads", 1), ("--threads", 5), ("--alerts",), ("-c", 100), ("-f", "tcp")):
            self.assertEqual(self.services(path, *flags), expected)
        piped = subprocess.run([PORTGLOW, "-r", "-", "--report", "csv"], input=path.read_bytes(), capture_output=True)
        self.assertIn(b"\nservices,tcp,,50000,4,224,,\n", piped.stdout)

    def test_a_handshake_holds_across_files_that_follow_or_overlap(self):
        frames = list(enumerate(call(443, 50000)[:1] + both_ways(tcp_frame, 443, 50000) * 10, start=1))
        early = [(0, udp_frame(1, 1))]
        for one, other in ((frames[:3], frames[3:]), (early + frames[1::2], frames[::2])):
            found = self.services(self.file("a.pcap", pcap(one)), self.file("b.pcap", pcap(other)))
            self.assertEqual((found["50000/tcp"], found.get("443/tcp")), (21, None))

    def test_a_conversation_ends_after_five_idle_minutes(self):
        frames = call(443, 50000)
        self.assertEqual(self.services(self.capture(frames, gap=299)), {"50000/tcp": 4})
        self.assertEqual(self.services(self.capture(frames, gap=301)), {"50000/tcp": 2, "443/tcp": 2})

    def test_active_ftp_is_served_by_port_20(self):
        self.assertEqual(self.services(self.capture(call(20, 40000) + call(20, 2049))), {"20/tcp": 8})

    def test_the_users_services_rank_first_and_are_shown_as_text(self):
        path = self.capture(both_ways(udp_frame, 53, 45000) + both_ways(tcp_frame, 443, 45000))
        for text in ("detector\x1b 45000/udp", "\ufeff# ours\r\n\r\ndetector\x1b\t45000/UDP  alias # note\r\nx 4/ddp"):
            own = self.file("services", text)
            self.assertEqual(self.services(path, "--services", own), {"45000/udp": 2, "443/tcp": 2})
            self.assertRegex(self.top_services(path, "--services", own), r"udp +45000  detector\\x1b ")

    def test_a_wrong_line_of_services_is_named(self):
        for line in ("rig", "rig 45000", "45000/udp rig", "rig 65536/udp", "rig -1/udp", "rig 7/upd"):
            result = run("--demo", "-c", 1, "--report", "text", "--services", self.file("own", f"a 1/tcp\n{line}\n"))
            self.assertNotEqual(result.returncode, 0)
            self.assertRegex(result.stderr, "own, line 2: .*8888/tcp")

    def test_ports_that_were_only_knocked_on_count_but_are_not_listed(self):
        scan = [tcp_frame(40000, port, flags=flags) for port in range(1, 51) for flags in (SYN, SYN, 0)]
        scan += [tcp_frame(port, 40000, flags=RST | ACK, src=(192, 0, 2, 2), dst=(192, 0, 2, 1)) for port in (7, 9)]
        path = self.capture(scan + [udp_frame(40000, 161)] * 9 + call(40001, 22) + both_ways(udp_frame, 40002, 53))
        self.assertEqual(self.services(path)["7/tcp"], 4)
        rows = [line.split() for line in self.top_services(path).splitlines()[1:]]
        self.assertEqual([row[:4] for row in rows[:2]], [["tcp", "22", "ssh", "7"], ["udp", "53", "dns", "2"]])
        self.assertEqual([row[:5] for row in rows[2:]], [["50", "only", "knocked", "on", "158"]])
