"""What the lengths view says, against how the capture was made."""

from harness import ROOT, Case, pcap, run, wait_for
from incidents import ACK, LAPTOP, SERVER, merged, moments, tcp, udp
from screen import open_screen, row_of, texts

DOWNLOAD = [(at, tcp(SERVER, LAPTOP, 443, 40000, ACK, 1460)) for at in moments(0, 30, 10)]  # 300 of 1,514 bytes
CALL = [(at, udp(LAPTOP, SERVER, 40002, 5004, 172)) for at in moments(0, 50, 14)]  # 700 of 214 bytes
SPLIT = "width by direction"


class Lengths(Case):
    def setUp(self):
        super().setUp()
        self.capture = self.file("made.pcap", pcap(merged(DOWNLOAD, CALL)))

    def frame(self, *arguments, then="ENDED"):
        screen = open_screen(self, "--view=lengths", "--speed=max", *arguments)

        def settled():
            frame = screen.read()
            return frame if {"ENDED", then} <= set(texts(frame)) else None

        return wait_for(settled, then)

    def listed(self, frame):
        (top,) = [y for _, y, text in frame if text == "Top lengths"]
        return [row_of(frame, y)[-3:] for _, y, text in frame if y > top and text.endswith(" B")]

    def test_the_top_lengths_are_listed_and_named_on_their_stripes(self):
        frame = self.frame(self.capture)
        self.assertEqual(self.listed(frame), [["214 B", "700", "70.0%"], ["1,514 B", "300", "30.0%"]])
        self.assertLessEqual({"214", "1514", SPLIT, "in", "out"}, set(texts(frame)))
        by_bytes = self.listed(self.frame(self.capture, "--unit=bits"))
        self.assertEqual([(row[0], row[2]) for row in by_bytes], [("1,514 B", "75.2%"), ("214 B", "24.8%")])

    def test_directions_need_no_addresses(self):
        self.assertIn(SPLIT, texts(self.frame(self.capture, "--private")))

    def test_a_selection_has_its_own_lengths_and_directions(self):
        frame = self.frame(self.capture, "--script", self.file("a.script", "end select tcp"), then="100%")
        self.assertEqual(self.listed(frame), [["1,514 B", "300", "100%"]])
        self.assertEqual([text in texts(frame) for text in (SPLIT, "in", "out")], [True, True, False])

    def test_the_split_is_saved(self):
        state = self.folder / "wall.state"
        self.frame(self.capture)  # which skips the test where nothing can be drawn
        drawn = run(self.capture, "--state", state, "--screenshot", self.folder / "a.png")
        self.assertEqual(drawn.returncode, 0, drawn.stderr)
        self.assertIn(SPLIT, texts(self.frame("--state", state, then="70.0%")))

    def test_state_without_the_split_has_whole_bars(self):
        state = self.file("wall.state", (ROOT / "tests/fixtures/version-2.state").read_bytes())
        frame = self.frame(self.capture, "--state", state)
        self.assertIn(["214 B", "700", "5.4%"], self.listed(frame))  # of those and the file's 12,054
        self.assertNotIn(SPLIT, texts(frame))
