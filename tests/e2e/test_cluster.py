"""Three probes in namespaces of their own, three brokers and two walls, through each kind of fault."""

import itertools
import json
import random
import signal
from collections import Counter

from broker import Client, Run, Server, connect
from harness import needs, udp_frame, wait_for
from network import NetworkCase

HUB = "10.18.0.1"
NODES = range(3)
URLS = ",".join(f"nats://{HUB}:{4222 + node}" for node in NODES)


@needs("nats-server", "ip")
class Cluster(NetworkCase):
    def setUp(self):
        super().setUp()
        self.network.configure("link set lo up", f"address add {HUB}/32 dev lo")
        self.sites = [self.site(number) for number in range(3)]
        self.servers = [self.server(node) for node in NODES]
        self.dice, self.ports, self.links = random.Random(18), Counter(), Counter()

    def site(self, number):
        site, path = self.linkable_network()
        site.add_veth("eth0", "wire0")
        self.network.configure(
            f"link add to{number} up type veth peer uplink netns {path}",
            f"route add 10.18.1.{number + 1} dev to{number}",
        )
        site.configure(
            "link set lo up",
            "link set uplink up",
            f"address add 10.18.1.{number + 1}/32 dev uplink",
            f"route add {HUB} dev uplink",
        )
        return site

    def server(self, node):
        routes = ",".join(f"nats://127.0.0.1:{6222 + other}" for other in NODES)
        cluster = ["--cluster_name", "lab", "--cluster", f"nats://127.0.0.1:{6222 + node}", "--routes", routes]
        flags = ["-n", f"node{node}", "-m", 8222 + node, *cluster]
        return Server(self, self.folder / f"node{node}", *flags, port=4222 + node, host="0.0.0.0", network=self.network)

    def start(self, name, network, *arguments):
        started = Run(self, *arguments, "--state", self.folder / name, "--stream-mib", 64, network=network)
        if "-i" in arguments:
            started.wait_to_say("listening on")
        return started

    def probe(self, number):
        return self.start(
            f"probe{number}", self.sites[number], "-i", "eth0", "--publish", URLS, "--probe-name", f"site{number}"
        )

    def leader(self):
        """The stream's, as that server itself has it."""
        for node, server in enumerate(self.servers):
            if server.process.poll() is None:
                with connect(("127.0.0.1", 8222 + node), self.network) as link, link.makefile("rb") as answer:
                    link.sendall(b"GET /jsz?streams=1 HTTP/1.0\r\n\r\n")
                    accounts = json.loads(answer.read().partition(b"\r\n\r\n")[2]).get("account_details", [])
                streams = itertools.chain(*(account.get("stream_detail", []) for account in accounts))
                if any(stream.get("cluster", {}).get("leader") == f"node{node}" for stream in streams):
                    return server
        return None

    def send(self):
        """At every site, and on the first wall's own link. Returns once the probes have counted it."""
        for name, network in [
            *((f"site{number}/eth0", site) for number, site in enumerate(self.sites)),
            ("eth0", self.network),
        ]:
            ports = [self.dice.randrange(1, 200) for _ in range(300)]
            network.send("wire0", (udp_frame(40000, port, bytes(port)) for port in ports))
            self.links[name] += len(ports)
            self.ports.update((name == "eth0", port) for port in ports)
        for number, probe in enumerate(self.probes):
            probe.counted(self.links[f"site{number}/eth0"])

    def settle(self):
        self.near.counted(self.links.total())
        self.far.counted(self.links.total() - self.links["eth0"] - self.far_missed)

    def assert_exact(self, wall, with_own):
        report, expected = wall.report(), Counter()
        for (own, port), count in self.ports.items():
            expected[str(port)] += count * (with_own or not own)
        self.assertEqual(report["ports"]["udp"]["dst"], +expected)
        self.assertEqual(report["bytes"], sum((42 + int(port)) * count for port, count in expected.items()))
        counted = {link["name"]: link["packets"] for link in report["links"]}
        self.assertEqual(counted, {name: count for name, count in self.links.items() if with_own or name != "eth0"})

    def test_sums_are_exact_through_every_fault(self):
        self.near = self.start("near", self.network, "--subscribe", URLS, "-i", "eth0")
        self.far, self.far_missed = self.start("far", self.network, "--subscribe", URLS), 0
        self.probes = [self.probe(number) for number in range(3)]
        self.send()
        self.settle()
        self.assertEqual(Client(self, 4222, self.network).stream()["config"]["num_replicas"], 3)

        # The leader is lost.
        leader = wait_for(self.leader, "a leader")
        self.send()
        leader.stop(signal.SIGKILL)
        self.send()
        self.settle()
        self.servers[self.servers.index(leader)] = leader.again()

        # A site is cut off, and its probe restarts meanwhile.
        self.network.configure("route replace blackhole 10.18.1.1")
        self.send()
        self.near.wait_until('link_up{link="site0/eth0"}', lambda up: not up)
        self.assertEqual(self.probes[0].stop(), 0)
        self.probes[0] = self.probe(0)
        self.send()
        self.network.configure("route replace 10.18.1.1 dev to0")
        self.settle()

        # A wall restarts, and then crashes.
        self.send()
        self.assertEqual(self.far.stop(), 0)
        self.send()
        self.far = self.start("far", self.network, "--subscribe", URLS)
        self.settle()
        self.far.stop(signal.SIGKILL)
        self.send()
        saved = self.report("--state", self.folder / "far")["packets"]
        self.far, self.far_missed = self.start("far", self.network, "--subscribe", URLS), saved  # by its metrics
        self.settle()

        # Every broker restarts.
        self.send()
        for server in self.servers:
            server.stop(signal.SIGINT)
        self.send()
        self.servers = [server.again() for server in self.servers]
        self.settle()

        self.assert_exact(self.near, True)
        self.assert_exact(self.far, False)
