"""systemd's watchdog is fed while capture runs, and only then."""

import os
import socket
import threading

from harness import udp_frame, wait_for
from network import NetworkCase

FED = b"READY=1\nWATCHDOG=1"


class Watchdog(NetworkCase):
    def notice(self, patience):
        self.notices.settimeout(patience)
        try:
            return self.notices.recv(100)
        except TimeoutError:
            return None

    def test_a_stuck_capture_thread_goes_unfed(self):
        """Saving to a pipe that nobody reads stops the thread that captures, and no other."""
        self.notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.addCleanup(self.notices.close)
        self.notices.bind(str(self.folder / "notices"))
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        reader = open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb")  # noqa: SIM115
        self.addCleanup(reader.close)
        listener = self.listen(
            "-i", "eth0", "--no-window", "-w", pipe, env={**os.environ, "NOTIFY_SOCKET": self.notices.getsockname()}
        )
        self.assertEqual([self.notice(120) for _ in range(3)], [FED] * 3, "an idle link is no hang")

        self.network.send("wire0", [udp_frame(40000, 53, bytes(1400))] * 5000)
        wait_for(lambda: self.notice(3) is None, "the watchdog to go unfed")

        os.set_blocking(reader.fileno(), True)
        drain = threading.Thread(target=reader.read, daemon=True)
        drain.start()
        self.assertEqual(self.notice(120), FED)
        self.assertEqual(listener.report()["packets"], 5000)
        drain.join()
