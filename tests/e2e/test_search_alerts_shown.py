"""Search and alerts through a real window, and in videos."""

import subprocess

from harness import Case, pcap, run, udp_frame, wait_for
from screen import NO_OPENGL, Screen, row_of, texts
from window import WindowCase


def lookups(name=b"porta1-login"):
    """A minute of DNS-like traffic. The name is asked for at 20 s and at 45 s."""
    packets = [(at / 4, udp_frame(40000, 53, b"ask for something else")) for at in range(240)]
    packets += [(at, udp_frame(40001, 53, b"ask for " + name + b" now")) for at in (20, 45)]
    return pcap(sorted(packets))


def flooded():
    """Port 123 floods from 20 s to 26 s."""
    packets = [(at / 4, udp_frame(40000, 53, bytes(30))) for at in range(120)]
    flood = udp_frame(123, 41000, bytes(20))
    return pcap(sorted(packets + [(20 + at / 3000, flood) for at in range(18000)]))


class Hits(Case):
    def test_a_row_has_its_frame_and_after_a_key_its_hosts_and_context(self):
        packets = [(at / 1000, udp_frame(40000, 53, bytes(100))) for at in range(40000)]
        hosts = {"src": (192, 0, 2, 7), "dst": (198, 51, 100, 9)}
        packets[31233] = 31.233, udp_frame(40001, 53, b"ab\x00\xffcd Z!" + b"e" * 23 + b"fg", **hosts)
        capture = self.file("a.pcap", pcap(packets))
        for flags in ("--threads", "1"), ("--threads", "3", "--search-engine", "index"):
            screen = Screen(None, capture, "--paused", "--view", "matches", *flags)
            self.addCleanup(screen.close)
            if not screen.read() and screen.process.wait() == NO_OPENGL:
                self.skipTest("there is no OpenGL")

            def row(screen=screen):
                frame = screen.read()
                return [text for _, y, its in frame if its == "0:31.233" for text in row_of(frame, y)]

            for key in "/", "Z", "!", "Enter":
                screen.read(key)
            hidden = wait_for(row, "the hit")
            self.assertEqual(hidden[2:], ["31234", "UDP 40001 to 53", "7", "exact"])
            screen.read("v")
            self.assertEqual(row()[3], "UDP 192.0.2.7:40001 to 198.51.100.9:53")
            self.assertEqual(row()[6:], ["ab··cd ", "Z", "!", "e" * 23 + "f"])
            screen.read("v")
            self.assertNotRegex(" ".join(texts(screen.read())), "192.0.2.7|eee")


class Keys(WindowCase):
    def first_hit(self, window, notice, key="m"):
        """The search runs in the background, so the key may come before its first hit does."""

        def jumped():
            window.step("b", "Bits|Packets")  # so that the last try's notice is not taken for this one's
            return window.step(key, "Hit at .*|No .* hit.*").group().startswith("Hit")

        wait_for(jumped, "a hit")
        window.expect(notice)

    def test_a_typed_pattern_is_found_and_visited(self):
        window = self.open(self.file("dns.pcap", lookups()), "--paused", "--view", "lengths")
        window.step("m", "No search: / starts one")
        window.type("/portal-login\n")
        window.expect("Searching for portal-login")
        self.assertEqual(window.view(), "matches")
        window.step("m", "No later hit.*")
        window.step("E", "Search: up to 1 error")
        self.first_hit(window, r"Hit at 0:20\.000, frame 82")
        window.step("m", r"Hit at 0:45\.000, frame 183")
        window.step("M", r"Hit at 0:20\.000, frame 82")
        window.step("M", "No earlier hit.*")
        window.type("/\n")
        window.expect("Search ended")
        window.step("m", "No search: / starts one")

    def test_a_bad_pattern_can_be_mended_and_tab_allows_errors(self):
        window = self.open(self.file("dns.pcap", lookups()), "--paused", "--ignore-case")
        window.type("/PORTAL-login\\\n")
        window.press("Backspace", "Tab", "Enter")
        window.expect("Searching for PORTAL-login")
        self.first_hit(window, r"Hit at 0:20\.000, frame 82")

    def test_listed_patterns_are_found_ahead_of_the_playhead(self):
        window = self.open(self.file("dns.pcap", lookups()), "--paused", "--match", "absent", "--match", "porta1")
        self.first_hit(window, r"Hit at 0:20\.000, frame 82")
        window.step("7", "View: matches")
        window.step("j", "Pattern 2 of 2")
        window.step("Up", "Pattern 1 of 2")

    def test_a_stream_is_searched_from_now_on(self):
        capture = self.file("dns.pcap", lookups())
        feeder = subprocess.Popen(["cat", capture], stdout=subprocess.PIPE)
        self.addCleanup(lambda: (feeder.stdout.close(), feeder.wait()))
        window = self.open("-r", "-", "--match", "porta1", "--speed", "max", stdin=feeder.stdout)
        self.first_hit(window, r"Hit at 0:(20\.000, frame 82|45\.000, frame 183)", key="M")
        saved = window.step("w", r"Saved \d+ packets as (\S+pcapng).*").group(1)
        content = (self.folder / saved).read_bytes()
        self.assertIn(udp_frame(40001, 53, b"ask for porta1-login now"), content)
        self.assertNotIn(b"something else", content, "other payloads are not kept")

    def test_an_alert_is_chosen_muted_inspected_and_visited(self):
        script = self.file("end.script", "29 view lengths")
        window = self.open(self.file("flood.pcap", flooded()), "--speed", "max", "--script", script)
        wait_for(lambda: window.view() == "lengths", "the end")
        window.step("x", "Point at one port to mute it")
        window.step("a", "View: alerts")
        window.step("x", "Choose an alert with j or k")
        window.step("Down", "Alert 1 of 1: flood")
        window.step("x", "Muted udp/123")
        window.step("x", "Unmuted udp/123")
        window.step("Enter", "UDP service port 123 and fragments, host 192.0.2.2: 18,000 packets")
        window.step("Backspace", "Inspector closed")
        window.step("Space", "Paused")
        window.step("A", "At 0:20")
        window.type("g53\n")
        window.step("x", "Muted port 53")


class Videos(Case):
    def picture(self, name, *flags):
        capture, picture = self.file("dns.pcap", lookups(name)), self.file("picture.png", b"")
        script = self.file("search.script", "0 errors 1\n0 search portal-login\n0 view matches\n")
        result = run(capture, "--script", script, "--screenshot", picture, "--size", "1280x720", *flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        return picture.read_bytes()

    def test_no_pixel_depends_on_a_payload_byte_unless_asked(self):
        hidden = self.picture(b"porta1-login")
        self.assertEqual(hidden, self.picture(b"porta\x00-login"))
        self.assertNotEqual(hidden, self.picture(b"p0rtal-login"), "it shows where the stretch differs")
        shown = self.picture(b"porta1-login", "--show-payload")
        self.assertNotEqual(shown, self.picture(b"porta7-login", "--show-payload"))
