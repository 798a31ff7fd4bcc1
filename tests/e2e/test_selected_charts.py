"""A filter that passes every packet leaves the charts of a whole capture as they were made."""

from harness import Case, pcap, wait_for
from incidents import ACK, LAPTOP, SERVER, moments, tcp
from screen import NO_OPENGL, Screen, texts

FRAME = tcp(SERVER, LAPTOP, 443, 40000, ACK, 946)  # 1,000 bytes
HOUR = 3600


class SelectedCharts(Case):
    def shown(self, times, commands, count, *flags):
        script = self.file("made.script", "".join(f"end {command}\n" for command in commands).encode())
        made = self.file("made.pcap", pcap([(at, FRAME) for at in times]))
        screen = Screen(None, made, "--speed=max", "--unit=bits", "--script", script, *flags)
        self.addCleanup(screen.close)
        if not screen.read():
            self.assertEqual(screen.process.wait(60), NO_OPENGL)
            self.skipTest("there is no OpenGL")

        def settled():
            shown = texts(screen.read())
            return shown if "ENDED" in shown and count in shown else None

        return wait_for(settled, count)

    def peaks(self, times, *commands):
        shown = self.shown(times, commands, f"{len(times):,} of {len(times):,} packets")
        return "\n".join(text for text in shown if "peak" in text)

    def test_the_last_hour_of_a_long_file_has_its_burst(self):
        burst = list(moments(8 * HOUR - 600, 100, 10))  # 800 kbit/s
        self.assertIn("800 kbit/s", self.peaks([0, *burst, 8 * HOUR], "filter ip", "view links"))

    def test_the_last_seconds_of_a_file_that_jumps_years_have_their_rate(self):
        years = 3 * 365 * 24 * HOUR
        times = [0, *moments(years, 10, 10), *moments(years + 10, 1000, 1), *moments(years + 11, 10, 10)]
        (peak,) = self.peaks(times, "filter ip").splitlines()
        self.assertAlmostEqual(float(peak.split()[1]), 8, delta=0.1)  # Mbit/s

    def test_its_count_is_not_set_against_earlier_runs(self):
        times, state = list(moments(0, 10, 3)), self.folder / "state"
        self.report(self.file("earlier.pcap", pcap([(at, FRAME) for at in times])), "--state", state)
        shown = self.shown(times, ["filter ip"], "30 packets in this run", "--state", state)
        self.assertNotIn("30 of 60 packets", shown)
