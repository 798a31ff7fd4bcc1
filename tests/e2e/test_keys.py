"""Every key in docs/keys.md, which tests/unit/keys.c holds to the key table, through a real window."""

import re
import time
import unittest

from harness import EPOCH, ROOT, pcap, tcp_frame, udp_frame, wait_for
from window import WindowCase, png_corner, png_size

ROWS = re.findall(r"^\| (`(?!--).*?`) \| .* \| (`.*`) \|$", (ROOT / "docs/keys.md").read_text(), re.M)
VIEWS = re.findall(r"`view (\w+)`", ROWS[0][1])

# Each step is a key and the notice that it must give. No step repeats the notice before it.
VIEW_STEPS = [
    *((key, f"View: {view}|Busiest: .*") for key, view in zip(re.findall(r"`(.)`", ROWS[0][0]), VIEWS, strict=True)),
    ("Tab", "View: overview"),
]
CURSOR_STEPS = [
    ("Shift+Right", "Port 54( .*)?"),
    ("Shift+Down", "Port 310( .*)?"),
    ("Shift+Left", "Port 309( .*)?"),
    ("Shift+Up", "Port 53 dns"),
    ("0", "Zoom 1x"),
    ("z", "Zoom 2x"),
    ("z", "Zoom 4x"),
    ("Z", "Zoom 2x"),
    *((f"Ctrl+{way}", f"Pan {way.lower()}") for way in ("Left", "Right", "Up", "Down")),
]
ROW_STEPS = [("j", "Port 53 dns"), ("j", "Port 443 https"), ("k", "Port 53 dns")]
ROW_STEPS += [("Down", "Port 443 https"), ("Up", "Port 53 dns")]
INSPECT_STEPS = [
    ("Enter", "UDP service port 53: .*"),
    ("Backspace", "Inspector closed"),
    ("H", "Addresses and names shown"),
    ("H", "Addresses and names hidden"),
    ("I", "service ports 0-65535: .*"),
    ("w", "Saved .*"),
]
SELECT_STEPS = [
    ("S", "UDP service port 53: 40 packets"),
    ("[", "0:10 onwards, UDP service port 53: 360 packets"),
    ("]", "0:00 to 0:10, UDP service port 53: 40 packets"),
    ("Delete", "0:00 to 0:10: 60 packets"),
    ("U", "Selection cleared"),
]
REPLAY_STEPS = [
    ("Right", "At 0:15"),
    (">", "At 1:15"),
    ("Left", "At 1:10"),
    ("B", "Bookmarked 1:10"),
    ("<", "At 0:10"),
    (",", "Step back"),
    ("B", "Bookmarked 0:09"),
    (".", "Step on"),
    ("PageDown", "Bookmark at 1:10"),
    ("PageUp", "Bookmark at 0:09"),
    ("End", "At the end"),
    ("Home", "From the start"),
    ("Right", "At 0:05"),
    ("+", "Speed 2x"),
    ("=", "Speed 4x"),
    ("*", "Speed 1x"),
    ("-", "Speed 0.5x"),
    ("n", "Next activity"),
    ("Space", "Playing"),
    ("e", "Frozen"),
    ("e", "Unfrozen"),
    ("Space", "Paused"),
    ("Ctrl+L", "Locked: .*"),
    ("Ctrl+L", "Unlocked"),
    ("?", "Keys: .*"),
    ("F1", "Keys hidden"),
]
# In each view, keys and the notices of one round of their values.
ROUNDS = {
    "ports": {
        "s": ["Destination ports", "Source ports", "Source and destination ports", "Services"],
        "p": ["UDP only", "TCP only", "SCTP only", "All transports"],
        "b": ["Bits", "Packets"],
        "c": ["Total", "Fading rate"],
        "l": ["Layout: rows", "Layout: Hilbert curve", "Layout: well-known ports enlarged"],
    },
    "lengths": {
        "u": ["UDP lengths", "Frame lengths"],
        "i": ["Bins: 128 bytes", "Bins: exact bytes", "Bins: Wireshark's ranges"],
        "y": ["Linear bars", "Log bars"],
        "d": ["Light theme", "Dark theme"],
        "t": ["Timing on", "Timing off"],
        "h": ["Keys: .*", "Keys hidden"],
    },
    "links": {"T": ["Links: the last day", "Links: the last month", "Links: the last hour"]},
}
TESTED_SINGLY = ["g", ":", "r", "F11", "F12", "Esc", "Ctrl+B", "f"]  # f is in test_inspect.py
TESTED_SINGLY += ["/", "E", "m", "M", "v", "a", "A", "x"]  # in test_search_alerts_shown.py
TESTED_SINGLY += ["X"]  # in test_alert_list.py


def office():
    packets = [(at / 4, udp_frame(40000, 53, bytes(30))) for at in range(400)]
    packets += [(at / 2, tcp_frame(50000, 443, bytes(700))) for at in range(200)]
    return pcap(sorted(packets))


class Coverage(unittest.TestCase):
    def test_no_key_goes_untested(self):
        listed = {key for keys, _ in ROWS for key in re.findall(r"`(.+?)`", keys)}
        steps = VIEW_STEPS + CURSOR_STEPS + ROW_STEPS + INSPECT_STEPS + SELECT_STEPS + REPLAY_STEPS
        tested = {key for key, _ in steps}
        self.assertEqual(listed, tested.union(TESTED_SINGLY, *ROUNDS.values()))


class Keys(WindowCase):
    def paused(self, *arguments, **options):
        return self.open(self.file("office.pcap", office()), "--paused", "--start", 10, *arguments, **options)

    def follow(self, window, steps):
        for key, notice in steps:
            window.step(key, notice)

    def at_rest(self, *arguments, **options):
        """As paused(), once neither the timeline nor the seek can change the picture any more. The inspector tells,
        since it answers only when a seek has landed."""
        window = self.paused(*arguments, **options)
        for command, packets in (("end", 600), ("seek 10", 92)):  # it looks 5 seconds ahead
            window.type(f":{command}\n:inspect all\n")
            window.expect(f".*: {packets} packets, most from .*")
            window.step("Backspace", "Inspector closed")
        return window

    def test_views(self):
        window = self.paused()
        for key, notice in VIEW_STEPS:
            window.step(key, notice)
            self.assertRegex(f"View: {window.view()}", notice)

    def test_each_value_of_a_setting_has_its_own_picture(self):
        for view, rounds in ROUNDS.items():
            window = self.at_rest("--view", view)
            for key, notices in rounds.items():
                with self.subTest(key=key):
                    pictures = [window.picture()]
                    for notice in notices:
                        window.step(key, notice)
                        pictures.append(window.picture())
                    self.assertEqual(len(set(pictures)), len(notices))
            window.close()

    def test_cursor_and_zoom(self):
        window = self.paused("--view", "lengths", "--layout", "rows")
        window.type("g53\n")
        window.expect("Port 53 dns")
        self.assertEqual(window.view(), "ports")
        self.follow(window, CURSOR_STEPS)

    def test_rows(self):
        window = self.at_rest(size="1280x720")
        window.picture()  # rows are those of the last frame, which may still have been the inspector's
        self.follow(window, ROW_STEPS)

    def test_inspecting(self):
        self.follow(self.at_rest(), INSPECT_STEPS)

    def test_selecting(self):
        self.follow(self.at_rest(), SELECT_STEPS)

    def test_replay(self):
        script = self.file("talk.script", "")
        self.follow(self.paused("--script", script), REPLAY_STEPS)
        self.assertEqual(script.read_text(), "1:10.000 bookmark\n0:09.900 bookmark\n")

    def test_a_bookmark_takes_a_label(self):
        script = self.file("talk.script", "")
        window = self.paused("--script", script)
        window.press("Ctrl+B")
        window.type("All quiet\n")
        window.expect("Bookmarked 0:10")
        self.assertEqual(script.read_text(), "0:10.000 bookmark All quiet\n")

    def test_a_time_after_a_gap_of_years_is_given_in_days(self):
        window = self.open(self.file("gap.pcap", pcap((at, udp_frame(1, 2)) for at in (0, 1, 2e8))), "--paused")
        for typed, notice in (
            ("99:59:59", "At 99:59:59"),
            ("120:00:05", "At 5 days 0:00:05"),
            ("48279:54:22", "At 2,011 days 15:54:22"),
        ):
            window.type(f":seek {typed}\n")
            window.expect(notice)

    def test_a_clock_time_is_found_in_saved_history(self):
        state = self.folder / "wall"
        for start in 0, 7200:
            capture = self.file("run.pcap", pcap((start + at, udp_frame(1, 2)) for at in range(60)))
            self.report(capture, "--state", state)
        window = self.open("--state", state, "--paused")
        for moment, notice in (20, "(98|99) s ago"), (7230, "(29|30) s ago"):
            window.type(time.strftime(":seek @%H:%M:%S\n", time.localtime(EPOCH + moment)))
            window.expect(f"({notice}): End returns to now")

    def test_reset_changes_the_picture(self):
        window = self.at_rest("--measure", "total")
        before = window.picture()
        window.step("r", "Totals and history reset")
        wait_for(lambda: window.picture() != before, "the totals to go")

    def test_a_typed_command_can_be_corrected(self):
        window = self.paused()
        self.assertLess(max(png_corner(window.picture())), 80)
        window.type(":theme lightt\n")
        window.press("Backspace", "Enter")
        window.expect("Light theme")
        self.assertGreater(min(png_corner(window.picture())), 170)

    def test_fullscreen_and_back(self):
        window = self.paused()
        screen = tuple(map(int, self.display.xdotool("getdisplaygeometry").split()))
        for notice, size in (("Fullscreen on", screen), ("Fullscreen off", (640, 360))):
            window.step("F11", notice)
            wait_for(lambda size=size: png_size(window.picture()) == size, f"a picture of {size}")

    def test_escape_closes_what_is_open_and_otherwise_quits(self):
        window = self.paused()
        window.press("g", "Esc")
        window.step("2", "View: ports")
        window.step("h", "Keys: .*")
        window.step("Esc", "Keys hidden")
        window.press("Esc")
        self.assertEqual(window.wait()[0], 0)
