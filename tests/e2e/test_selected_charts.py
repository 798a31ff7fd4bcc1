"""A filter that passes every packet leaves the charts of a whole capture as they were made."""

from harness import Case, pcap, wait_for
from incidents import ACK, LAPTOP, SERVER, moments, tcp
from screen import open_screen, texts

FRAME = tcp(SERVER, LAPTOP, 443, 40000, ACK, 946)  # 1,000 bytes
HOUR = 3600


class SelectedCharts(Case):
    def shown(self, times, count, *flags):
        """The filter is typed after the end, since one that follows the playing counts every tick."""
        made = self.file("made.pcap", pcap([(at, FRAME) for at in times]))
        screen = open_screen(self, made, "--speed=max", "--unit=bits", *flags)

        def showing(text):
            shown = texts(screen.read())
            return shown if text in shown else None

        wait_for(lambda: showing("ENDED"), "the end")
        for key in "f", "i", "p", "Enter":
            screen.read(key)
        return wait_for(lambda: showing(count), count)

    def test_the_last_hour_of_a_long_file_has_its_burst(self):
        burst = list(moments(8 * HOUR - 600, 100, 10))  # 800 kbit/s
        shown = self.shown([0, *burst, 8 * HOUR], "1,002 of 1,002 packets", "--view=links")
        self.assertIn("peak 800 kbit/s", shown)

    def test_a_stretch_that_jumps_years_has_the_rate_of_its_last_seconds(self):
        years = 3 * 365 * 24 * HOUR
        times = [
            *moments(0, 10, 2),
            *moments(years, 10, 10),
            *moments(years + 10, 1000, 1),
            *moments(years + 11, 10, 10),
        ]
        script = self.file("made.script", f"end stretch 5 {years + 21}\n")
        shown = self.shown(times, "1,200 packets", "--script", script)
        self.assertIn("peak 8.00 Mbit/s", shown)

    def test_its_count_is_not_set_against_earlier_runs(self):
        times, state = list(moments(0, 10, 3)), self.folder / "state"
        self.report(self.file("earlier.pcap", pcap([(at, FRAME) for at in times])), "--state", state)
        shown = self.shown(times, "30 packets in this run", "--state", state)
        self.assertNotIn("30 of 60 packets", shown)
