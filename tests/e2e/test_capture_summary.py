"""What the overview says of a whole capture, against how the capture was made."""

import re
import struct

from capture_files import block, interface, section
from harness import EPOCH, Case, pcap, wait_for
from incidents import (
    ACK,
    LAPTOP,
    PING,
    SCANNER,
    SERVER,
    SYN,
    UDP,
    VICTIM,
    flood,
    icmp,
    ip,
    merged,
    moments,
    scan,
    tcp,
    udp,
)
from screen import open_screen, row_of, texts

DOWNLOAD = [(at, tcp(SERVER, LAPTOP, 443, 40000, ACK, 946)) for at in moments(0, 30, 10)]  # 300 of 1,000 bytes
LOOKUPS = [(at, udp(LAPTOP, SERVER, 40001, 53, 58)) for at in moments(10, 70, 10)]  # 700 of 100 bytes
WHO_HAS = (b"\xff" * 6 + b"\x02" * 6 + struct.pack(">HHHBBH", 0x806, 1, 0x800, 6, 4, 1)).ljust(60, b"\0")


def handshakes(count, port, steps):
    """Ten a second, each with so many of its three steps."""
    for n in range(count):
        out, back = (LAPTOP, VICTIM, 41000 + n, port), (VICTIM, LAPTOP, port, 41000 + n)
        frames = tcp(*out, SYN), tcp(*back, SYN | ACK), tcp(*out, ACK)
        yield from ((n / 10 + step / 100, frames[step]) for step in range(steps))


class CaptureSummary(Case):
    def frame(self, packets, *flags, state="ENDED", then="", name="made.pcap"):
        content = packets if isinstance(packets, bytes) else pcap(packets)
        screen = open_screen(self, self.file(name, content), "--speed=max", *flags)

        def settled():
            frame = screen.read()
            return frame if state in texts(frame) and then in "\n".join(texts(frame)) else None

        return wait_for(settled, f"{state} and {then!r}")

    def assert_says(self, frame, *phrases):
        for phrase in phrases:
            self.assertIn(phrase, "\n".join(texts(frame)))

    def assert_row(self, frame, *cells):
        rows = ["|".join(row_of(frame, y)) for _, y, text in frame if text == cells[0]]
        self.assertIn("|".join(cells), "\n".join(rows))

    def assert_disc(self, frame, *lines):
        stacks = (
            [
                text
                for its_x, its_y, text in sorted(frame, key=lambda each: each[1])
                if abs(its_x - x) < 90 and its_y >= y
            ]
            for x, y, first in frame
            if first == lines[0]
        )
        self.assertIn(list(lines), [stack[: len(lines)] for stack in stacks])

    def test_it_covers_the_whole_capture_and_not_its_last_seconds(self):
        frame = self.frame(DOWNLOAD + LOOKUPS)
        self.assert_says(
            frame,
            "1,000 packets, 370 kB in 19 s",
            "0:19",
            "mean 148 kbit/s",
            "Mostly dns (70% of packets) and https (30%).",
            "81% of the bytes came in, 19% went out. Packets average 370 bytes.",
            "no alerts",
        )
        (y,) = [y for _, y, text in frame if text == "TCP"]
        self.assertEqual(row_of(frame, y)[-3:], ["TCP", "300", "30.0%"])

    def test_a_file_that_jumps_years_is_charted_without_its_silences(self):
        years = 3 * 365 * 86400
        late = [(years + at, frame) for at, frame in DOWNLOAD[:3]]
        frame = self.frame(LOOKUPS + late, then="with silences cut")
        (peak,) = [text for text in texts(frame) if text.startswith("peak ")]
        self.assertAlmostEqual(float(peak.split()[1]), 70, delta=10)  # a tick has 7 lookups, give or take one
        self.assertNotIn("with silences cut", texts(self.frame(DOWNLOAD + LOOKUPS)))

    def test_shares_are_in_the_unit_shown(self):
        self.assert_says(self.frame(DOWNLOAD + LOOKUPS, "--unit=bits"), "Mostly https (81% of bytes) and dns (19%).")

    def test_a_duration_names_a_moment(self):
        shown = texts(self.frame(DOWNLOAD + LOOKUPS, "--duration=18", state="STOPPED"))
        self.assertIn("packets a second", shown)
        self.assertFalse([text for text in shown if text.startswith("Mostly")])

    def test_traffic_with_no_service_is_named_too(self):
        knocks = [(port / 10, tcp(SCANNER, VICTIM, 40000, 1000 + port, SYN)) for port in range(60)]
        pings = [(at, icmp(SCANNER, VICTIM, PING)) for at in moments(0, 4, 10)]
        self.assert_says(
            self.frame(merged(knocks, pings)),
            "Mostly connection attempts on 60 ports (60% of packets) and ICMP (40%).",
            "100% of the bytes stayed local. 60 TCP connection attempts, none got a SYN-ACK.",
        )

    def test_arp_stands_among_the_services_and_makes_up_all_traffic(self):
        packets = merged(DOWNLOAD, LOOKUPS, [(at, WHO_HAS) for at in moments(0, 100, 20)])
        frame = self.frame(packets)
        self.assert_disc(frame, "no ports", "ARP", "2,000 packets")
        self.assert_row(frame, "none", "ARP", "2,000", "66.7%")
        self.assert_row(frame, "Neither", "ARP 120 kB")
        self.assert_says(frame, "61% of the bytes came in, 24% were ARP, 14% went out.")
        self.assertNotIn("Not IP", texts(frame))
        moment = self.frame(packets, "--duration=18", state="STOPPED")
        self.assertIn("no ports", texts(moment))
        self.assert_row(moment, "none", "ARP")
        self.assertNotIn("no ports", texts(self.frame(packets, "--transport=udp")))

    def test_later_fragments_stand_among_the_services(self):
        tails = [(at, ip(SERVER, LAPTOP, UDP, bytes(64), (7, 1480, 0))) for at in moments(0, 90, 10)]
        frame = self.frame(merged(DOWNLOAD, tails))
        self.assert_disc(frame, "no ports", "fragments", "900 packets")
        self.assert_row(frame, "none", "IP fragments", "900", "75.0%")
        self.assertNotIn("Neither", texts(frame))

    def test_a_port_on_two_transports_is_two_services_everywhere(self):
        over_tcp = [(at, tcp(LAPTOP, SERVER, 40002, 53, ACK)) for at in moments(0, 50, 10)]
        frame = self.frame(merged(LOOKUPS, over_tcp))
        for transport, packets in ("UDP", 700), ("TCP", 500):
            self.assert_disc(frame, f"{transport} 53", "dns", f"{packets} packets")
            self.assert_row(frame, "53", f"dns over {transport}", str(packets))

    def test_handshakes_left_half_open_do_not_pass_for_answered(self):
        whole = list(handshakes(20, 443, 3))
        self.assert_says(self.frame(whole), "20 TCP connection attempts, 20 got a SYN-ACK.")
        self.assert_says(
            self.frame(merged(whole, handshakes(220, 80, 2))),
            "Mostly http connection attempts with their replies (88% of packets)",
            "240 TCP connection attempts, at most 20 seen to complete.",
        )

    def test_syn_acks_that_answer_nothing_are_no_connection_attempts(self):
        frame = self.frame([(at, tcp(SERVER, LAPTOP, 80, 40000, SYN | ACK)) for at in moments(0, 20, 10)])
        self.assert_says(frame, "All of it is http SYN-ACKs.", "200 SYN-ACKs to 0 SYNs.")

    def test_a_scanned_port_has_a_disc_and_a_row_while_its_alert_is_open(self):
        usual = [(at, udp(LAPTOP, SERVER, 40001, 53, 58)) for at in moments(0, 10, 40)]
        packets = merged(usual, scan(20, 50, 600, 22, "silence").packets)
        frame = self.frame(packets, "--duration=30", state="STOPPED", then="Scan for ssh")
        self.assertIn("TCP 22", texts(frame))
        (y,) = [y for _, y, text in frame if text == "22"]
        row = row_of(frame, y)
        self.assertAlmostEqual(float(row[row.index("22") + 2]), 50, delta=2)

    def test_charts_of_history_say_what_they_lack_of_a_long_file(self):
        packets = LOOKUPS + [(365 * 86400 + at, frame) for at, frame in DOWNLOAD]
        for view in "waterfall", "protocols", "lengths":
            self.assert_says(self.frame(packets, f"--view={view}"), ": 300 of 1,000 packets")
        lanes = texts(self.frame(packets, "--view=waterfall"))
        self.assertEqual([name for name in ("dns", "https") if name in lanes], ["https"])

    def test_private_hides_an_address_in_the_file_name(self):
        name = f"from-{SERVER}.pcap"
        self.assertIn(name, texts(self.frame(DOWNLOAD, name=name)))
        self.assertNotIn(SERVER, "\n".join(texts(self.frame(DOWNLOAD, "--private", name=name))))
        self.assertIn("day2.pcap", texts(self.frame(DOWNLOAD, "--private", name="day2.pcap")))

    def test_recorded_drops_are_told(self):
        frame = LOOKUPS[0][1]
        packet = block(6, struct.pack("<5I", 0, 0, 1, len(frame), len(frame)) + frame)
        statistics = block(5, struct.pack("<3IHHQI", 0, 0, 0, 5, 8, 520, 0))  # option 5: dropped by the interface
        self.assert_says(self.frame(section() + interface(1) + packet + statistics), "The capture dropped 520 packets.")

    def test_a_burst_of_large_packets_is_called_a_bulk_transfer(self):
        def burst(size):
            return merged(LOOKUPS, [(at, tcp(SERVER, LAPTOP, 443, 40000, ACK, size)) for at in moments(0, 1000, 4)])

        self.assert_says(self.frame(burst(946)), "A bulk transfer brought in 4.00 MB in 4.0 s")
        self.assertNotIn("bulk", "\n".join(texts(self.frame(burst(346)))))

    def test_a_clock_that_was_not_set_gives_no_date(self):
        frame = self.frame([(at - EPOCH + 60, frame) for at, frame in DOWNLOAD])
        self.assert_says(frame, "no date: the capture's clock was not set")
        self.assertNotRegex("\n".join(texts(frame)), "1970|1969")

    def test_years_of_silence_are_told_from_active_time(self):
        years = 3 * 365 * 86400
        frame = self.frame(DOWNLOAD[:3] + [(years + at, frame) for at, frame in LOOKUPS], then="active for")
        self.assert_says(frame, "in 3 years", "with silences cut")
        (active,) = [text for text in texts(frame) if text.startswith("active for")]
        self.assertRegex(active, "about 1[34] s")  # ten of lookups, and the 3.5 that are left of the silence
        dates = {text for text in texts(frame) if re.fullmatch(r"\d{4}-\d\d-\d\d", text)}
        self.assertEqual(len({date[:4] for date in dates}), 2)

    def test_connections_that_go_on_unanswered_suggest_a_one_way_capture(self):
        flags = [SYN, ACK, ACK] * 5
        packets = [(n, tcp(LAPTOP, SERVER, 40000 + n // 3, 443, each)) for n, each in enumerate(flags)]
        self.assert_says(self.frame(packets), "5 SYNs but no SYN-ACK: perhaps only one way")

    def test_many_small_services_are_counted(self):
        peers = [(n / 10, udp(LAPTOP, SERVER, 60000, 20001 + n % 50, 9)) for n in range(100)]
        self.assert_says(self.frame(peers), "Spread over 50 services, led by UDP 20001 (2% of packets).")

    def test_a_flood_long_over_leads_and_names_its_victim_only_when_asked(self):
        usual = [(at, udp(LAPTOP, SERVER, 40001, 53, 58)) for at in moments(0, 10, 100)]
        packets = merged(usual, flood("syn", 20, 3000, 3, port=80).packets)
        frame = self.frame(packets, then="SYN flood on http")
        self.assert_says(frame, "FLOOD", "1 alert", "Mostly http connection attempts (90% of packets) and dns (10%).")
        self.assertNotIn(VICTIM, "\n".join(texts(frame)))
        self.frame(packets, "--show-hosts", then=f"victim {VICTIM}")
        self.assertNotIn("FLOOD", texts(self.frame(packets, "--mute=flood")))
