"""--doctor, on machines that lack one thing or have it broken."""

import os
import re
import subprocess

from harness import PORTGLOW, Case, needs, run, udp_frame
from network import NetworkCase
from window import start_xvfb

HEADLESS = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "WSL" not in name}


class Machine(Case):
    def doctor(self, status=0, **environment):
        result = run("--doctor", env={**HEADLESS, **environment})
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout

    def start_display(self, *arguments):
        server, name = start_xvfb("640x480", arguments)
        self.addCleanup(server.communicate)
        self.addCleanup(server.terminate)
        return name

    def test_what_is_missing_is_a_finding_and_not_a_failure(self):
        findings = self.doctor(CUDA_VISIBLE_DEVICES="", PATH=str(self.folder), WSL_DISTRO_NAME="Debian")
        for line in ("CPU back end +ok", "CUDA +absent", "Display +absent", "ffmpeg +absent.*\n.*install", "WSL2"):
            self.assertRegex(findings, f"(?m)^{line}")

    def test_what_is_present_and_broken_fails(self):
        self.file("ffmpeg", "#!/bin/sh\nexit 1\n").chmod(0o755)
        self.assertRegex(self.doctor(status=1, PATH=str(self.folder)), "(?m)^ffmpeg +FAILED")

    @needs("Xvfb")
    def test_both_kinds_of_context_draw(self):
        findings = self.doctor(DISPLAY=self.start_display(), WAYLAND_DISPLAY="absent")
        for line in ("Display +ok.*640x480", "Window +ok", "Offscreen +ok", "XWayland +warning"):
            self.assertRegex(findings, f"(?m)^{line}")

    @needs("Xvfb")
    def test_a_display_without_opengl_fails(self):
        findings = self.doctor(status=1, DISPLAY=self.start_display("-extension", "GLX"))
        self.assertRegex(findings, "(?m)^Window +FAILED.*OpenGL 3.3")

    @needs("unshare", "mount")
    def test_two_gpus_get_the_offload_command(self):
        script = 'mount --bind "$0" /sys/bus/pci/devices || exit 77; echo mounted; exec "$1" --doctor'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, self.folder, PORTGLOW]
        for vendor, offered in (("0x10de", False), ("0x8086", True)):
            (self.folder / vendor).mkdir()
            self.file(f"{vendor}/vendor", vendor + "\n")
            self.file(f"{vendor}/class", "0x030000\n")
            findings = subprocess.run(command, capture_output=True, text=True, env=HEADLESS).stdout
            if "mounted" not in findings:
                self.skipTest("cannot stand in for the PCI bus in a mount namespace")
            self.assertIn("Capture rights", findings)
            self.assertEqual("__NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia" in findings, offered)


class Interfaces(NetworkCase):
    def doctor(self, *arguments, status=0, prefix=()):
        result = self.network.run(*prefix, PORTGLOW, "--doctor", *arguments, env=HEADLESS)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout

    def test_unicast_broadcast_and_down(self):
        self.network.add_veth("eth1", "wire1")
        unicast = udp_frame(1, 2)
        with (
            self.network.trickling("wire0", [unicast] * 300000),
            self.network.trickling("wire1", [b"\xff" * 6 + unicast[6:]] * 300000),
        ):
            findings = self.doctor("-i", "eth0", "-i", "eth1", "-i", "lo")
        for line in (
            "Capture rights +ok",
            "eth0 +ok",
            "eth1 +warning +no unicast.*\n.*mirror",
            "lo +warning +lo is down",
        ):
            self.assertRegex(findings, f"(?m)^{line}")

    @needs("ethtool", "setarch")
    def test_gro_is_a_warning_only_where_its_packets_are_estimated(self):
        self.network.run("ethtool", "-K", "eth0", "gro", "on", check=True)
        if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 9):
            self.assertNotIn("estimated", self.doctor("-i", "eth0"))
        findings = self.doctor("-i", "eth0", prefix=("setarch", "--uname-2.6"))
        self.assertRegex(findings, "estimated\n.*use Linux 5.9 or later")
        self.assertIn("no traffic at all", findings)

    @needs("setpriv")
    def test_missing_rights_fail_only_when_an_interface_is_named(self):
        prefix = ("setpriv", "--bounding-set=-net_raw")
        self.assertRegex(self.doctor(prefix=prefix), "Capture rights +absent.*\n +sudo setcap cap_net_raw=ep /")
        self.assertRegex(self.doctor("-i", "eth0", status=1, prefix=prefix), "(?m)^eth0 +FAILED")
