"""--metrics: exact counters, through restarts, and summed by a real Prometheus."""

import http.client
import json
import os
import re
import signal
import socket
import struct
import subprocess
import urllib.error
import urllib.parse

import capture_files
from harness import ROOT, Case, needs, pcap, run, tcp_frame, udp_frame, wait_for
from probe import Probe, fetch

MONITORING = ROOT / "assets" / "monitoring"
DNS = 'port_packets_total{transport="udp",side="dst",port="53"}'

BURST = 'port_packets_total{transport="udp",side="dst",port="7777"}'


class Metrics(Case):
    def capture(self, name, queries, streamed):
        """60-byte queries to UDP 53, 1054-byte frames to TCP 7000, and one packet to a client's port."""
        frames = [udp_frame(40000 + n, 53, bytes(18)) for n in range(queries)]
        frames += [tcp_frame(50000, 7000, bytes(1000))] * streamed + [udp_frame(53, 60000, bytes(100))]
        return self.file(name, pcap((n / len(frames) / 20, frame) for n, frame in enumerate(frames)))

    def test_counters_are_exact(self):
        samples = Probe(self, self.capture("a.pcap", 30, 2000)).counted(2031)
        expected = {
            "packets_total": 2031,
            "bytes_total": 30 * 60 + 2000 * 1054 + 142,
            'network_packets_total{network="ipv4"}': 2031,
            'transport_packets_total{transport="udp"}': 31,
            'transport_bytes_total{transport="tcp"}': 2000 * 1054,
            DNS: 30,
            'port_packets_total{transport="tcp",side="dst",port="7000"}': 2000,
            'port_packets_total{transport="udp",side="dst",port="other"}': 1,
            'port_packets_total{transport="udp",side="src",port="other"}': 30,
            'frame_length_bytes_bucket{le="64"}': 30,
            'frame_length_bytes_bucket{le="1023"}': 31,
            'frame_length_bytes_bucket{le="1518"}': 2031,
            'frame_length_bytes_bucket{le="+Inf"}': 2031,
            "frame_length_bytes_count": 2031,
            'alerts_total{kind="flood"}': 0,
        }
        self.assertEqual({name: samples.get(name) for name in expected}, expected)
        self.assertNotIn("dropped_packets_total", samples, "a file's drops are unknown, not zero")

    @needs("promtool")
    def test_promtool_is_content_even_with_an_odd_file_name(self):
        probe = Probe(self, self.capture('a"b\\c\nd\udcff.pcap', 5, 2000))
        probe.counted(2006)
        self.assertIn(r'input="a\"b\\c\\x0ad\\xff.pcap"', probe.text())
        check = subprocess.run(["promtool", "check", "metrics"], input=probe.text(), capture_output=True, text=True)
        self.assertEqual((check.returncode, check.stdout + check.stderr), (0, ""))

    def test_counters_go_on_after_an_exit_and_restart_from_zero_after_a_crash(self):
        arguments = self.capture("a.pcap", 30, 2000), "--state", self.folder / "state"
        first = Probe(self, *arguments)
        first.counted(2031)
        self.assertEqual(first.stop(), 0)
        second = Probe(self, *arguments)
        self.assertEqual(second.counted(2 * 2031)[DNS], 60)
        second.stop(signal.SIGKILL)
        self.assertEqual(Probe(self, *arguments).counted(2031)[DNS], 30)

    def test_stuck_clients_hold_nothing_up(self):
        probe = Probe(self, "--demo", "--loop")
        host, port = probe.address.split(":")
        self.assertEqual(host, "127.0.0.1")
        for request in [b"GET /metr", b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 100] * 5:
            client = socket.create_connection((host, int(port)))
            self.addCleanup(client.close)
            client.sendall(request)
        probe.counted(probe.samples()["packets_total"] + 10000)
        self.assertEqual(probe.stop(), 0)

    def test_more_stuck_clients_than_there_is_room_for_lock_no_scrape_out(self):
        probe = Probe(self, self.capture("a.pcap", 1, 1))
        host, port = probe.address.split(":")
        clients = []
        for request in (b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n") * 250:
            clients.append(socket.create_connection((host, int(port)), timeout=60))
            self.addCleanup(clients[-1].close)
            clients[-1].sendall(request)
        # The server's own timeout is far longer than this waits.
        self.assertEqual(probe.counted(3)[DNS], 1)
        self.assertEqual(clients[0].recv(1), b"")
        self.assertEqual(probe.stop(), 0)

    def probe_on_fifo(self, name, header, *arguments):
        fifo = self.folder / name
        os.mkfifo(fifo)
        stream = open(os.open(fifo, os.O_RDWR), "wb")  # noqa: SIM115
        self.addCleanup(stream.close)
        stream.write(header)
        stream.flush()
        return Probe(self, "-r", fifo, *arguments), stream

    def send_burst(self, stream):
        stream.write(pcap((at / 10**6, udp_frame(40000, 7777)) for at in range(50_000))[24:])
        stream.close()

    def test_each_scraper_first_sees_a_new_series_at_zero(self):
        probe, stream = self.probe_on_fifo("fifo", pcap([]))

        def scrape(connection, agent):
            connection.request("GET", "/metrics", headers={"User-Agent": agent})
            found = re.search(re.escape(BURST) + r" (\d+)", connection.getresponse().read().decode())
            return found and int(found[1])

        def connect():
            connection = http.client.HTTPConnection(probe.address, timeout=60)
            self.addCleanup(connection.close)
            return connection

        twins = connect(), connect()

        def scrape_all():
            return [*(scrape(twin, "twin") for twin in twins), scrape(connect(), "connects each time")]

        self.assertEqual(scrape_all(), [None] * 3)
        self.send_burst(stream)
        probe.counted(50_000)
        self.assertEqual([scrape_all(), scrape_all()], [[0] * 3, [50_000] * 3])
        self.assertEqual(scrape(connect(), "newcomer"), 50_000)

    def scrape_burst(self, probe):
        """As Prometheus would."""
        connection = http.client.HTTPConnection(probe.address, timeout=60)
        self.addCleanup(connection.close)
        connection.request("GET", "/metrics", headers={"X-Prometheus-Scrape-Timeout-Seconds": "10"})
        return int(re.search(re.escape(BURST) + r" (\d+)", connection.getresponse().read().decode())[1])

    def test_a_series_that_nobody_scraped_begins_after_a_restart(self):
        burst = self.file("burst.pcap", pcap((at / 10**6, udp_frame(40000, 7777)) for at in range(50_000)))
        state = ("--state", self.folder / "state")
        only_looked_at = Probe(self, burst, *state)
        only_looked_at.counted(50_000)
        only_looked_at.stop()
        for expected in [0, 50_000], [50_000, 50_000]:
            probe = Probe(self, self.file("none.pcap", pcap([])), *state)
            self.assertEqual([self.scrape_burst(probe), self.scrape_burst(probe)], expected)
            probe.stop()

    def test_stored_state_with_a_gap_and_an_unscraped_series_opens_whole(self):
        """The file is of two runs that nobody scraped, each of 2,500 packets to the burst's port."""
        state = self.file("state", (ROOT / "tests" / "fixtures" / "version-1-with-lists.state").read_bytes())
        self.assertEqual(self.report("--state", state)["ports"]["udp"]["dst"], {"7777": 5000})
        probe = Probe(self, self.file("none.pcap", pcap([])), "--state", state)
        self.assertEqual([self.scrape_burst(probe), self.scrape_burst(probe)], [0, 5000])

    def test_drops_that_a_pcapng_records(self):
        probe, stream = self.probe_on_fifo("fifo", capture_files.section() + capture_files.interface(1))
        self.assertNotIn("dropped_packets_total", probe.samples())
        stream.write(capture_files.block(5, struct.pack("<3IHHQ", 0, 0, 0, 5, 8, 520)))
        stream.flush()
        first = wait_for(lambda: [value for name, value in probe.samples().items() if "dropped" in name], "drops")
        self.assertEqual(set(first), {0})
        self.assertEqual(probe.samples()["dropped_packets_total"], 520)
        self.assertEqual(probe.samples()['link_dropped_packets_total{link="interface 0"}'], 520)

    def test_other_paths_and_methods(self):
        probe = Probe(self, self.capture("a.pcap", 1, 1))
        for path, body, status in [("/", None, 404), ("/metrics", b"", 405)]:
            with self.assertRaises(urllib.error.HTTPError) as refusal:
                fetch(f"http://{probe.address}{path}", body, 60)
            refusal.exception.close()
            self.assertEqual(refusal.exception.code, status)

    def test_ipv6(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("no IPv6 on loopback")
        probe = Probe(self, self.capture("a.pcap", 1, 1), address="[::1]:0")
        self.assertRegex(probe.address, r"^\[::1\]:\d+$")
        self.assertEqual(probe.counted(3)[DNS], 1)

    def test_bad_addresses(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            rows = [(address, 2) for address in ["65536", "::1", "127.0.0.1", "127.0.0.1:", "[::1", "web"]]
            for address, status in [*rows, (str(taken.getsockname()[1]), 1)]:
                result = run("--demo", "--no-window", "--metrics", address)
                self.assertEqual(result.returncode, status, address)
                self.assertIn(address, result.stderr)

    def start_prometheus(self, probes):
        """Runs the shipped configuration with our targets, and returns a function that asks it a query."""
        config = (MONITORING / "prometheus.yml").read_text().replace("15s", "1s")
        config = config.replace("- 127.0.0.1:9876", "\n          ".join(f"- {probe.address}" for probe in probes))
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        command = ["prometheus", "--config.file", self.file("prometheus.yml", config)]
        command += ["--storage.tsdb.path", self.folder / "data", "--web.listen-address", address]
        server = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)

        def ask(query):
            self.assertIsNone(server.poll())
            try:
                with fetch(f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}", timeout=60) as reply:
                    rows = json.load(reply)["data"]["result"]
            except urllib.error.URLError as failure:
                self.assertNotEqual(getattr(failure, "code", 0), 400, query)
                return {}
            return {"/".join(row["metric"].values()): float(row["value"][1]) for row in rows}

        return ask

    @needs("prometheus")
    def test_prometheus_sees_all_of_a_burst_on_a_new_port(self):
        probe, stream = self.probe_on_fifo("fifo", pcap([]))
        ask = self.start_prometheus([probe])
        wait_for(lambda: ask("count(portglow_packets_total)"), "the first scrape")
        self.send_burst(stream)
        wait_for(lambda: ask(f"sum(portglow_{BURST})") == {"": 50_000}, "the burst")
        # increase() stretches its samples over a little more time, so what it is made of is checked exactly.
        series = 'portglow_port_packets_total{side="dst"}[5m]'
        self.assertEqual(ask(f"sum(max_over_time({series}) - min_over_time({series}))"), {"": 50_000})
        self.assertGreaterEqual(ask(f"sum(increase(portglow_{BURST}[5m]))")[""], 50_000)

    @needs("promtool")
    def test_the_rules_give_each_kind_of_alert_one_severity(self):
        kinds = {"critical": "flood storm link", "warning": "scan sweep loss silent", "info": "busy"}
        severities = {kind: severity for severity, names in kinds.items() for kind in names.split()}
        series = [{"series": f'portglow_alerts_open{{kind="{kind}"}}', "values": "0 1"} for kind in severities]
        firing = [{"labels": f'{{kind="{kind}",severity="{its}"}}', "value": 1} for kind, its in severities.items()]
        query = "count by (kind, severity) (ALERTS)"
        checks = [{"expr": query, "eval_time": at, "exp_samples": want} for at, want in (("0m", []), ("1m", firing))]
        test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
        suite = {"rule_files": [str(MONITORING / "prometheus-rules.yml")], "tests": [test]}
        subprocess.run(
            ["promtool", "test", "rules", self.file("test.yml", json.dumps(suite))],
            check=True,
            stdout=subprocess.DEVNULL,
        )

    @needs("prometheus")
    def test_the_dashboard_sums_two_probes(self):
        started = [self.probe_on_fifo(name, pcap([]), "--capacity", "1G") for name in ("one", "two")]
        probes, inputs = zip(*started, strict=True)
        ask = self.start_prometheus(probes)
        wait_for(lambda: ask("count(portglow_packets_total)") == {"": 2}, "the first scrapes")
        for stream, queries in zip(inputs, (30, 500), strict=True):
            stream.write(self.capture("part.pcap", queries, 0).read_bytes()[24:])
            stream.close()
        wait_for(lambda: ask("sum(portglow_packets_total)") == {"": 532}, "the sum of both probes")
        self.assertEqual(ask(f"sum(portglow_{DNS})"), {"": 530})

        dashboard = json.loads((MONITORING / "grafana-dashboard.json").read_text())
        queries = {panel["title"]: panel["targets"][0]["expr"].replace("$probe", ".*") for panel in dashboard["panels"]}
        side = next(each for each in dashboard["templating"]["list"] if each["name"] == "side")["current"]["value"]
        queries = {title: query.replace("$side", side) for title, query in queries.items()}
        for title, query in queries.items():
            wait_for(lambda query=query: "dropped" in query or ask(query.replace("$__rate_interval", "5m")), title)
        self.assertEqual(ask(queries["Dropped"].replace("$__rate_interval", "5m")), {})
        # Rates depend on when the scrapes fell, so exact values come from the same sums over the counters.
        totals = {title: re.sub(r"rate\((.*?)\[.*?\]\)", r"\1", query) for title, query in queries.items()}
        self.assertEqual(ask(totals["Traffic"]), {"": 8 * (530 * 60 + 2 * 142)})
        wait_for(lambda: ask("sum(portglow_link_packets_total)") == {"": 532}, "the links' second samples")
        self.assertEqual(ask(totals["Busiest ports by packets, side $side"]), {"53/udp": 532})
        self.assertEqual(ask(totals["Busiest services"]), {"53/udp": 8 * (530 * 60 + 2 * 142)})
        self.assertEqual(ask(totals["Traffic by direction, with out below"])["transit"], 8 * (530 * 60 + 2 * 142))
        self.assertEqual(ask(totals["Probes with input"]), {"": 2})
