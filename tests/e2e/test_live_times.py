"""Live packets count when they arrived, and not when they are read."""

import os
import signal
import time

from harness import moment, udp_frame
from network import NetworkCase


class Times(NetworkCase):
    def test_a_backlog_keeps_its_times_and_its_order_across_interfaces(self):
        self.network.add_veth("eth1", "wire1")
        listener = self.listen("-i", "eth1", "-i", "eth0", "--threads", 1, "-c", 3)
        listener.process.send_signal(signal.SIGSTOP)
        os.waitpid(listener.process.pid, os.WUNTRACED)
        time.sleep(0.15)
        for _ in range(3):
            time.sleep(0.04)  # so that each has a block of the ring to itself
            before = time.time()
            self.network.send("wire0", [udp_frame(1, 53)])
            after = time.time()
        time.sleep(0.04)
        self.network.send("wire1", [udp_frame(1, 54)])
        time.sleep(0.3)
        listener.process.send_signal(signal.SIGCONT)

        report = listener.report(stop=None)
        self.assertEqual(report["ports"]["udp"]["dst"], {"53": 3})
        last_packet = moment(report["first_time"]).timestamp() + report["duration"]
        self.assertGreater(last_packet, before - 0.005)
        self.assertLess(last_packet, after + 0.005)
