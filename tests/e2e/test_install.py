"""make install and make deb: what they leave works with no checkout."""

import configparser
import os
import re
import shlex
import shutil
import socket
import subprocess

from harness import BUILD, PORTGLOW, ROOT, Case, needs, run
from window import Display

# The outer make's settings must not reach the inner ones.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
BUILT = ["portglow", "portglow.1", "portglow.bash"]


def call(*command, **options):
    options = {"capture_output": True, "text": True, "env": ENVIRONMENT, "timeout": 1800, **options}
    result = subprocess.run(list(map(str, command)), **options)
    if result.returncode:
        raise AssertionError(f"{command} gave {result.returncode}: {result.stdout}{result.stderr}")
    return result.stdout + result.stderr


@needs("make")
class Install(Case):
    def make(self, *arguments):
        """Uses what is already built, from a folder of its own."""
        build = self.folder / "build"
        if not build.exists():
            build.mkdir()
            for name in BUILT:
                (build / name).symlink_to(BUILD / name)
        return call(
            "make", "-sC", ROOT, f"BUILD={build}", *(f"--old-file={build / name}" for name in BUILT), *arguments
        )

    def installed(self):
        prefix = self.folder / "some prefix"
        self.make("install", f"PREFIX={prefix}")
        return prefix

    def check_demo(self, program):
        arguments = ["--demo", "--duration", "2", "--report", "csv", "--backend", "cpu"]
        self.assertEqual(call(program, *arguments, cwd=self.folder), call(PORTGLOW, *arguments))
        call(program, "--demo", "--duration", "2", "--size", "640x360", "--screenshot", "demo.png", cwd=self.folder)
        self.assertEqual((self.folder / "demo.png").read_bytes()[:4], b"\x89PNG")

    def test_destdir_and_uninstall(self):
        stage = self.folder / "stage"
        arguments = f"DESTDIR={stage}", "PREFIX=/usr"
        self.make("install", *arguments)
        self.check_demo(stage / "usr/bin/portglow")
        for name in "lib/systemd/system/portglow-probe.service", "share/applications/portglow.desktop":
            self.assertIn('="/usr/bin/portglow"', (stage / "usr" / name).read_text())
        settings = stage / "etc/portglow/probe.conf"
        settings.write_text("interface = mine\n")
        self.make("install", *arguments)
        self.make("uninstall", *arguments)
        self.assertEqual(settings.read_text(), "interface = mine\n")
        self.assertEqual([path for path in (stage / "usr").rglob("*") if path.is_file()], [])

    @needs("dpkg-deb", "dpkg-shlibdeps", "strip")
    def test_deb(self):
        package = self.make("deb").split()[-1]
        depends = call("dpkg-deb", "--field", package, "Depends")
        for name in "libpcap", "libmicrohttpd", "libjansson", "libc6", "fonts-dejavu-core":
            self.assertIn(name, depends)
        self.assertNotRegex(depends, "cuda|nvidia")
        self.assertIn("/etc/portglow/kiosk.conf", call("dpkg-deb", "--info", package, "conffiles"))
        call("dpkg-deb", "--extract", package, self.folder / "unpacked")
        self.check_demo(self.folder / "unpacked/usr/bin/portglow")

    @needs("git", "cc", "pkg-config")
    def test_a_clone_installs_and_is_not_needed_afterwards(self):
        if not (ROOT / ".git").exists() or subprocess.run(["pkg-config", "--exists", "libpcap", "jansson"]).returncode:
            self.skipTest("needs a git checkout and the libraries' headers")
        clone, prefix = self.folder / "clone", self.folder / "prefix"
        call("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
        call("make", "-C", clone, f"-j{os.cpu_count()}", "emu=1", "san=", "CFLAGS=-O0", "install", f"PREFIX={prefix}")
        shutil.rmtree(clone)
        self.check_demo(prefix / "bin/portglow")

    @needs("groff")
    def test_the_manual_has_every_option_and_the_keys(self):
        page = call("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", BUILD / "portglow.1")
        self.assertNotIn("warning", page)
        for option in re.findall(r"^  (?:-\w, |    )(--\S+)", run("--help").stdout, re.M):
            self.assertRegex(page, rf"(?m)^ +(-\w, )?{option}\b")
        self.assertIn(r"\xNN and \\ as escapes", page)
        self.assertRegex(page, r"(?s)KEYS.*Esc")
        for settings in (ROOT / "assets/package").glob("*.conf"):
            self.assertIn(f"/etc/portglow/{settings.name}", page)

    def test_completion(self):
        def offers(*words):
            script = '. "$0"; COMP_WORDS=(portglow "$@") COMP_CWORD=$#; _portglow portglow "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'  # noqa: E501
            return call("bash", "-c", script, BUILD / "portglow.bash", *words).split()

        self.assertEqual(offers("--fulls"), ["--fullscreen"])
        self.assertEqual(offers("--backend", "c"), ["cuda", "cpu"])
        self.assertEqual(offers("--tunnels", "=", "i"), ["inner"])
        self.assertIn("any", offers("-i", "a"))
        self.assertEqual(offers("--title", "--"), [])

    @needs("desktop-file-validate")
    def test_the_desktop_entry_is_valid(self):
        self.assertEqual(call("desktop-file-validate", self.installed() / "share/applications/portglow.desktop"), "")

    @needs("systemd-analyze")
    def test_the_units_are_valid(self):
        units = sorted((self.installed() / "lib/systemd/system").iterdir())
        self.assertEqual(len(units), 3)
        self.assertNotIn("portglow", call("systemd-analyze", "verify", "--man=no", *units))

    def start_unit(self, name, environment):
        """Runs a unit's command and settings as systemd would, but on the demo and with a damaged state."""
        unit = configparser.ConfigParser(interpolation=None)
        unit.read(self.installed() / f"lib/systemd/system/portglow-{name}.service")
        self.assertEqual((unit["Service"]["Restart"], unit["Unit"]["StartLimitIntervalSec"]), ("always", "0"))
        command = shlex.split(unit["Service"]["ExecStart"]) + ["--demo", "--loop", "--metrics", "0"]
        command += ["--state", self.file("state", "PGSTATE\ndamaged"), "--alert-log", self.folder / "log"]
        notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.addCleanup(notices.close)
        notices.bind(str(self.folder / "notices"))
        notices.settimeout(120)
        environment = {**environment, "NOTIFY_SOCKET": notices.getsockname()}
        process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL, cwd=self.folder)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        for _ in range(2):
            self.assertEqual(notices.recv(100).split(), [b"READY=1", b"WATCHDOG=1"])
        self.assertTrue((self.folder / "state.damaged-1").exists())
        return process

    def test_the_probe_feeds_the_watchdog(self):
        process = self.start_unit("probe", ENVIRONMENT)
        process.terminate()
        self.assertEqual(process.wait(60), 0)

    def test_the_kiosk_ends_with_x_so_that_systemd_starts_it_again(self):
        display = Display(private=True)
        self.addCleanup(display.close)
        process = self.start_unit("kiosk", display.environment)
        display.close()
        self.assertEqual(process.wait(60), 1)
        self.assertGreater(self.report("--demo", "-c", 1, "--state", self.folder / "state")["packets"], 1)
