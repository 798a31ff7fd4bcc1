"""The window's life, its flags and the mouse. test_keys.py has the keys."""

import os
import signal
import subprocess
import sys
import time

from harness import needs, pcap, run, udp_frame, wait_for
from test_alerts import flood
from window import Display, WindowCase, png_size

MINUTE = pcap((at / 2, udp_frame(40000, 53)) for at in range(121))
TIMELINE_Y = 670


class Life(WindowCase):
    def test_no_display_names_the_alternatives(self):
        environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
        result = run("--demo", env=environment)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "DISPLAY is not set.*--screenshot")

    def test_signals_end_it_cleanly(self):
        for number in (signal.SIGTERM, signal.SIGINT):
            window = self.open("--demo")
            window.process.send_signal(number)
            self.assertEqual(window.wait()[0], 0)

    def test_a_program_for_alerts_is_scheduled_as_portglow_was(self):
        heard = self.folder / "heard"
        script = f"import os\nprint(os.sched_getscheduler(0), os.sched_getaffinity(0), file=open('{heard}', 'w'))\n"
        program = self.file("program", f"#!{sys.executable}\n{script}")
        program.chmod(0o755)
        result = run(
            self.file("flood.pcap", pcap(flood())),
            "--on-alert",
            program,
            "--speed",
            "max",
            "--exit-at-end",
            env=self.display.environment,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(heard.read_text(), f"{os.sched_getscheduler(0)} {os.sched_getaffinity(0)}\n")

    def test_it_stays_at_the_end_unless_told_otherwise(self):
        capture = self.file("minute.pcap", MINUTE)
        flags = (capture, "--speed", "max", "--size", "320x180")
        self.assertEqual(run(*flags, "--exit-at-end", env=self.display.environment).returncode, 0)
        window = self.open(capture, "--speed", "max", "--script", self.file("end.script", "1:00 view lengths"))
        wait_for(lambda: window.view() == "lengths", "the end")
        window.press("Left")
        window.expect("At 0:55")

    def test_the_demo_loops_and_its_script_starts_over(self):
        window = self.open("--demo", "--paused", "--start", "1:59", "--script", self.file("s", "1:58 view ports"))
        wait_for(lambda: window.view() == "ports", "the last scene")
        window.press("Space")
        wait_for(lambda: window.view() == "overview", "the next pass")

    def test_a_destroyed_window_ends_it(self):
        window = self.open("--demo", "--paused")
        self.display.xdotool("windowclose", window.id)
        self.assertEqual(window.wait()[0], 0)

    def test_a_lost_server_is_a_failure(self):
        for flags in ([], ["--paused"]):
            display = Display(private=True)
            self.addCleanup(display.close)
            window = self.open("--demo", *flags, display=display)
            display.close()
            status, messages = window.wait()
            self.assertEqual(status, 1, messages)
            self.assertIn("the X server has gone", messages)

    def test_a_server_without_opengl_is_explained(self):
        display = Display(private=True, flags=["-extension", "GLX"])
        self.addCleanup(display.close)
        result = run("--demo", env=display.environment)
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot open a window with OpenGL 3.3", result.stderr)

    @needs("openbox")
    def test_under_a_window_manager(self):
        display = Display(private=True)
        self.addCleanup(display.close)
        manager = subprocess.Popen(
            ["openbox"], env=display.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self.addCleanup(lambda: (manager.terminate(), manager.wait()))
        # It announces itself before it handles requests, so wait until it obeys one.
        wait_for(lambda: display.xdotool("set_num_desktops", 7, "get_num_desktops") == "7", "the window manager")
        window = self.open("--demo", "--paused", "--fullscreen", display=display)
        wait_for(lambda: window.size() == (1280, 720), "fullscreen")
        wait_for(lambda: display.xdotool("getactivewindow") == window.id, "the focus")
        window.press("F11")
        window.expect("Fullscreen off")
        wait_for(lambda: window.size() == (640, 360), "the window's own size")
        display.xdotool("key", "alt+F4")
        self.assertEqual(window.wait()[0], 0)


class Wall(WindowCase):
    def test_title_and_rotation(self):
        window = self.open("--demo", "--paused", "--title", "Büro %s\n", "--rotate", 1)
        self.assertTrue(window.title().startswith("Büro %s\\x0a - "), window.title())
        seen = set()
        wait_for(lambda: seen.add(window.view()) or len(seen) == 3, "three views")

    def test_fullscreen_on_a_named_monitor(self):
        window = self.open("--demo", "--paused", "--fullscreen", "--monitor", 1)
        screen = tuple(map(int, self.display.xdotool("getdisplaygeometry").split()))
        wait_for(lambda: window.size() == screen, "fullscreen")
        result = run("--demo", "--monitor", "HDMI-9", env=self.display.environment)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r'no monitor "HDMI-9": give --monitor 1 or \S+ \({}x{}\)'.format(*screen))

    def test_holds_at_the_end_keep_the_window_open(self):
        script = self.file("a.script", "0 card 0.1 Title\n0.1 seek 0.2\nend hold 0.1\nend view lengths\nend hold 9000")
        window = self.open("--demo", "--duration", 0.3, "--exit-at-end", "--script", script)
        wait_for(lambda: window.view() == "lengths", "the second hold")
        window.step("b", "Bits")
        script.write_text("0.1 seek 0.2\nend hold 0.1")
        flags = ("--demo", "--duration", 0.3, "--exit-at-end", "--script", script, "--size", "320x180")
        self.assertEqual(run(*flags, env=self.display.environment).returncode, 0)

    def test_a_lock_ignores_keys_and_the_wheel(self):
        window = self.open("--demo", "--paused", "--lock", "--view", "ports")
        window.press("3", "Esc")
        window.click(200, 180, button=4)
        window.expect("Locked: .*")
        window.press("Ctrl+L", "z")
        window.expect("Zoom 2x")
        self.assertEqual(window.view(), "ports")

    def test_a_screenshot_replaces_no_file(self):
        window = self.open("--demo", "--paused")
        moments = (time.localtime(time.time() + ahead) for ahead in range(90))
        taken = [self.file(time.strftime("portglow-%Y%m%d-%H%M%S.png", moment), "mine") for moment in moments]
        self.assertEqual(png_size(window.picture()), (640, 360))
        self.assertEqual({path.read_text() for path in taken}, {"mine"})


class Mouse(WindowCase):
    def ports(self):
        capture = self.file("minute.pcap", MINUTE)
        return self.open(capture, "--paused", "--view", "ports", "--layout", "rows", size="1280x720")

    def port_at(self, window, x, y):
        """The keyboard's cursor starts from the pointer, and names its port."""
        window.press("*")
        window.expect("Speed 1x")
        window.move(x, y)
        window.press("Shift+Right")
        return divmod(int(window.expect(r"Port (\d+).*")[1]) - 1, 256)

    def test_hover_wheel_and_drag(self):
        window = self.ports()
        row, column = self.port_at(window, 500, 350)
        lower, further = self.port_at(window, 560, 410)
        self.assertTrue(lower > row and further > column)
        for notice in ("Zoom 1.4x", "Zoom 2x", "Zoom 2.7x"):
            window.click(500, 350, button=4)
            window.expect(notice)
        window.picture()
        self.assertEqual(self.port_at(window, 500, 350), (row, column))
        window.drag((500, 350), (560, 410))
        window.picture()
        self.assertEqual(self.port_at(window, 560, 410), (row, column))

    def test_the_timeline_is_clicked_and_dragged(self):
        window = self.ports()
        window.type(":stretch 0\n")  # whose count waits for the whole timeline
        window.expect("0:00 onwards: 121 packets")
        window.step("U", "Selection cleared")

        def clicked_midway():
            window.click(640, TIMELINE_Y)
            return window.notice() in ("At 0:28", "At 0:29", "At 0:30", "At 0:31")

        wait_for(clicked_midway, "a seek to the middle")
        window.drag((640, TIMELINE_Y), (1279, 300))
        window.expect("At 1:00")
        window.drag((640, TIMELINE_Y), (0, 300))
        window.expect(r"0:00(\.000)? to 0:(28|29|30|31)(\.\d00)?: [\d,]+ packets")
