"""What real tools raise when they run between two private namespaces, and what a link that fails raises."""

import json
import socket
import sys

from harness import needs, wait_for
from network import Listener, NetworkCase

CLIENT, ROUTER, SERVER = "192.0.2.66", "192.0.2.1", "10.0.0.20"
ANSWERING, SILENT = "10.0.0.0/24", "10.0.1.0/24"
CURL = ("curl", "--disable", "--noproxy", "*", "--silent", "--show-error", "--fail")
WEB_SERVER = f"""
import socket, sys
server = socket.create_server(("{SERVER}", 80), backlog=1024)
print("listening on port 80", file=sys.stderr, flush=True)
while True:
    with server.accept()[0] as client:
        size = int(client.recv(4096).split()[1][1:].partition(b"?")[0])
        client.sendall(b"HTTP/1.0 200 OK\\r\\nContent-Length: %d\\r\\n\\r\\n" % size + bytes(size))
"""


class Watched(NetworkCase):
    def watch(self, *interfaces):
        self.log = self.file("alerts.jsonl", "")
        self.portglow = self.listen(*(f"--interface={name}" for name in interfaces), "--alert-log", self.log)

    def lines(self, event):
        lines = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [line for line in lines if line["event"] == event]

    def logged(self, event, count=1):
        wait_for(lambda: len(self.lines(event)) >= count, f"an alert's {event}", 20)
        return self.lines(event)[count - 1]

    def assert_fields(self, alert, **fields):
        self.assertEqual({name: alert[name] for name in fields}, fields, alert["text"])


@needs("ip")
class Routed(Watched):
    """The client reaches two networks through the watched namespace, which answers for all of one and drops what is
    sent to the other. Neither namespace has a default route, or an interface that leads anywhere else."""

    def setUp(self):
        super().setUp()
        self.client, client = self.linkable_network()
        self.network.configure(
            f"link add port0 up type veth peer client0 netns {client}",
            "link set lo up",
            f"address add {ROUTER}/24 dev port0",
            f"address add {SERVER}/32 dev lo",
            f"route add local {ANSWERING} dev lo",
            f"route add blackhole {SILENT}",
        )
        self.client.configure(
            "link set lo up",
            "link set client0 up",
            f"address add {CLIENT}/24 dev client0",
            *(f"route add {network} via {ROUTER}" for network in (ANSWERING, SILENT)),
        )
        wait_for(self.network.settled, "the carrier")
        self.watch("port0")

    def open_port(self, port):
        listener = self.network.socket(socket.AF_INET, socket.SOCK_STREAM)
        self.addCleanup(listener.close)
        listener.bind((SERVER, port))
        listener.listen()

    def serve(self, *command):
        self.addCleanup(Listener(self.network, *command).close)

    def tool(self, *command, statuses=(0,)):
        result = self.client.run(*command)
        self.assertIn(result.returncode, statuses, result.stderr + result.stdout[-1000:])
        return result.stdout

    def only_alert(self, **fields):
        """It must be logged while the capture goes on, and be right from its first line."""
        start = self.logged("start")
        alerts = self.portglow.report()["alerts"]
        self.assertEqual([alert["kind"] for alert in alerts], [fields["kind"]], [alert["text"] for alert in alerts])
        self.assert_fields(start, **fields)
        self.assert_fields(alerts[0], **fields)
        self.assertLessEqual(start["raised_seconds"] - start["start_seconds"], 3)
        return alerts[0]

    def assert_ordinary(self, least_packets):
        report = self.portglow.report()
        self.assertGreaterEqual(report["packets"], least_packets)
        self.assertEqual([alert["text"] for alert in report["alerts"] if alert["kind"] != "busy"], [])


@needs("nmap")
class Nmap(Routed):
    def nmap(self, *arguments):
        self.open_port(22)
        self.assertIn("22/open", self.tool("nmap", "-n", "-Pn", "-oG", "-", *arguments))

    def test_a_syn_sweep(self):
        self.nmap("-sS", SERVER)
        self.only_alert(kind="sweep", victim=SERVER, culprit=CLIENT)

    def test_a_connect_sweep(self):
        self.nmap("-sT", SERVER)
        self.only_alert(kind="sweep", victim=SERVER, culprit=CLIENT)

    def test_one_port_across_a_network_that_answers(self):
        self.nmap("-sS", "-p", 22, ANSWERING)
        self.only_alert(kind="scan", victim=None, culprit=CLIENT, port=22)

    def test_one_port_across_a_network_that_is_silent(self):
        self.tool("nmap", "-n", "-Pn", "-sS", "-p", 445, "--min-rate", 300, "--max-rtt-timeout", "100ms", SILENT)
        self.only_alert(kind="scan", victim=None, culprit=CLIENT, port=445)


@needs("hping3")
class Hping(Routed):
    PACKETS = 8000

    def flood(self, *arguments, **fields):
        """At up to 5,000 packets a second. Its status is 1 where nothing answered."""
        self.tool("hping3", "-n", "-q", "-i", "u200", "-c", self.PACKETS, *arguments, SERVER, statuses=(0, 1))
        alert = self.only_alert(kind="flood", victim=SERVER, **fields)
        self.assertGreater(alert["packets"], 0.8 * self.PACKETS, "the alert is dated from the flood's start")

    def test_a_syn_flood_from_one_source(self):
        self.open_port(80)
        self.flood("--syn", "-p", 80, vector="syn", culprit=CLIENT, port=80)

    def test_a_syn_flood_on_a_closed_port(self):
        self.flood("--syn", "-p", 8080, vector="syn", culprit=CLIENT, port=8080)

    def test_a_syn_flood_from_random_sources(self):
        self.open_port(443)
        self.flood("--syn", "-p", 443, "--rand-source", vector="syn", culprit=None, port=443)

    def test_a_udp_flood(self):
        self.flood("--udp", "-p", 80, vector="udp", culprit=CLIENT, port=80)

    def test_a_udp_flood_from_one_port(self):
        self.flood("--udp", "-p", 80, "--keep", vector="udp", culprit=CLIENT, port=80)

    def test_a_flood_of_empty_datagrams_on_the_dns_port(self):
        self.flood("--udp", "-p", 53, vector="udp", culprit=CLIENT, port=53)

    def test_an_icmp_flood(self):
        self.flood("--icmp", vector="icmp", culprit=CLIENT, port=None)


@needs("iperf3")
class Iperf(Routed):
    def measure(self, *arguments):
        """Three seconds at 40 Mbit/s are over 10,000 full frames."""
        self.serve("sh", "-c", f"exec iperf3 --server --bind {SERVER} --forceflush >&2")
        self.tool("iperf3", "--client", SERVER, "--time", 3, "--bitrate", "40M", *arguments)
        self.assert_ordinary(5000)

    def test_tcp(self):
        self.measure()

    def test_udp(self):
        self.measure("--udp")


@needs("curl")
class Curl(Routed):
    def setUp(self):
        super().setUp()
        self.serve(sys.executable, "-c", WEB_SERVER)

    def test_a_download(self):
        self.tool(*CURL, "--limit-rate", "10M", "--output", self.folder / "download", f"http://{SERVER}/30000000")
        self.assert_ordinary(20000)

    def test_a_loop_of_requests(self):
        """Each has a connection of its own."""
        self.assertEqual(len(self.tool(*CURL, f"http://{SERVER}/100?[1-4000]")), 100 * 4000)
        self.assert_ordinary(7 * 4000)


class Links(Watched):
    def fail_and_return(self, end):
        """A second link stays up, and must not be blamed."""
        self.network.add_veth("eth1", "wire1")
        self.watch("eth1", "eth0")
        self.network.set_up(end, False)
        start = self.logged("start")
        self.assert_fields(start, kind="link", link="eth0", victim=None, culprit=None, end=None)
        self.assertRegex(start["text"], "eth0.*down")
        self.assertLessEqual(start["raised_seconds"] - start["start_seconds"], 5)
        self.assertEqual(self.lines("end"), [])
        self.network.set_up(end)
        self.assert_fields(self.logged("end"), id=start["id"], link="eth0")
        self.assertEqual([alert["id"] for alert in self.portglow.report()["alerts"]], [start["id"]])

    def test_an_interface_that_is_set_down(self):
        self.fail_and_return("eth0")

    def test_an_interface_that_loses_its_carrier(self):
        self.fail_and_return("wire0")
