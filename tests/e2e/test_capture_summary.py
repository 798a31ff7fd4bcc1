"""What the overview says of a whole capture, against how the capture was made."""

from harness import Case, pcap, wait_for
from incidents import ACK, LAPTOP, PING, SCANNER, SERVER, SYN, VICTIM, flood, icmp, merged, moments, tcp, udp
from screen import NO_OPENGL, Screen, row_of, texts

DOWNLOAD = [(at, tcp(SERVER, LAPTOP, 443, 40000, ACK, 946)) for at in moments(0, 30, 10)]  # 300 of 1,000 bytes
LOOKUPS = [(at, udp(LAPTOP, SERVER, 40001, 53, 58)) for at in moments(10, 70, 10)]  # 700 of 100 bytes


class CaptureSummary(Case):
    def frame(self, packets, *flags, state="ENDED", then=""):
        screen = Screen(None, self.file("made.pcap", pcap(packets)), "--speed=max", *flags)
        self.addCleanup(screen.close)
        if not screen.read():
            self.assertEqual(screen.process.wait(60), NO_OPENGL)
            self.skipTest("there is no OpenGL")

        def settled():
            frame = screen.read()
            return frame if state in texts(frame) and then in "\n".join(texts(frame)) else None

        return wait_for(settled, f"{state} and {then!r}")

    def assert_says(self, frame, *phrases):
        for phrase in phrases:
            self.assertIn(phrase, "\n".join(texts(frame)))

    def test_it_covers_the_whole_capture_and_not_its_last_seconds(self):
        frame = self.frame(DOWNLOAD + LOOKUPS)
        self.assert_says(
            frame,
            "1,000 packets, 370 kB in 20 s",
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
            "100% of the bytes stayed local. 60 TCP connection attempts, none answered.",
        )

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
