"""Runs portglow as a probe on a free loopback port, and reads its metrics."""

import re
import signal
import subprocess
import urllib.request

from harness import PORTGLOW, wait_for

# Loopback must not go through a proxy named in the environment.
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


class Probe:
    def __init__(self, case, *arguments, address="0", **options):
        command = [PORTGLOW, "--no-window", "--speed", "max", "--metrics", address, *map(str, arguments)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, **options)
        case.addCleanup(self.stop, signal.SIGKILL)
        said = ""
        while not (found := re.search(r"metrics at http://(\S+)/metrics", said)):
            line = self.process.stderr.readline().decode()
            case.assertTrue(line, said)
            said += line
        self.address = found[1]

    def text(self):
        with fetch(f"http://{self.address}/metrics", timeout=60) as response:
            return response.read().decode()

    def samples(self):
        lines = (line.rsplit(" ", 1) for line in self.text().splitlines() if not line.startswith("#"))
        return {name.removeprefix("portglow_"): float(value) for name, value in lines}

    def counted(self, packets):
        """Waits until it has counted so many, and returns the samples."""
        wait_for(lambda: self.samples()["packets_total"] >= packets, f"{packets} packets")
        return self.samples()

    def stop(self, how=signal.SIGTERM):
        if self.process.returncode is None:
            self.process.send_signal(how)
            self.process.communicate(timeout=60)
        return self.process.returncode
