"""Generated incidents raise the one alert that they should, and ordinary work raises none.

Every expected value follows from how incidents.py made the packets.
"""

import json
import re

import incidents as make
import state_format
from harness import Case, pcap, run, wait_for
from incidents import (
    ATTACKER,
    ATTACKER_6,
    LAPTOP,
    LAPTOP_6,
    SCANNER,
    SCANNER_6,
    SERVER,
    SERVER_6,
    STORMER,
    STORMER_MAC,
    VICTIM,
    VICTIM_6,
    flood,
    merged,
    office,
    scan,
    storm,
    sweep,
)

# A name, the kind of flood, its details, and the service that its sentence names.
FLOODS = [
    ("spoofed SYNs", "syn", {"port": 443}, "on https"),
    ("answered SYNs from one sender", "syn", {"port": 8443, "sender": ATTACKER, "answered": True}, ""),
    ("SYNs to random ports", "syn", {}, ""),
    ("SYN-ACKs", "syn-ack", {}, ""),
    ("SNMP reflection", "reflection", {"port": 161, "size": 900}, "snmp"),
    ("DNS reflection in fragments", "reflection", {"port": 53, "size": 4000}, "dns"),
    ("UDP from many", "udp", {"port": 27015, "size": 64}, ""),
    ("orphan fragments", "fragments", {}, ""),
    ("pings from many", "icmp", {}, ""),
    ("answered pings from one", "icmp", {"sender": ATTACKER, "answered": True}, ""),
    ("ACKs", "ack", {"port": 80}, ""),
]
# A name, the start, rate and length, the seconds of office traffic around it, and whether it is IPv6.
TIMINGS = [
    ("from the first packet", 0, 9000, 0.3, 0, False),
    ("for 25 ms", 0.4, 90000, 0.025, 0, True),
    ("in mid-capture", 7.3, 1800, 2.5, 12, False),
    ("across a second's boundary", 5.985, 60000, 0.025, 9, False),
    ("cut off by the end", 6.7, 4000, 0.6, 7.3, True),
]
OTHER_FLOODS = [
    # The kind, start, rate, length and details.
    ("syn", 0, 12000, 0.7, {"port": 25565}),
    ("syn", 4.5, 600, 4, {"port": 22, "answered": True}),
    ("syn", 2.5, 300, 6, {"port": 443}),
    ("syn", 2.5, 300, 6, {"port": 80, "sender": ATTACKER, "answered": True}),
    ("reflection", 2.5, 300, 6, {"port": 161, "size": 1400}),
    ("reflection", 2.5, 450, 6, {"port": 53, "size": 4000}),
    ("udp", 3.3, 4000, 2, {"size": 900, "spread": True}),
    ("reflection", 0, 900, 2, {"port": 1194, "size": 600}),
    ("reflection", 0, 3000, 2, {"port": 53, "size": 200}),
    ("syn", 4.2, 2000, 2, {"sender": ATTACKER, "port": 80}),
    ("syn", 4.2, 2000, 2, {"answered": True}),
    ("syn", 3.1, 3000, 2, {"port": 80, "spread": True}),
    ("syn-ack", 2.5, 3000, 2, {"port": 443, "answered": True}),
    ("syn-ack", 4.5, 700, 3, {"port": 179}),
    ("reflection", 0, 180000, 0.025, {"port": 161, "size": 1200}),
    ("reflection", 3.6, 700, 3, {"port": 123, "size": 440}),
    ("reflection", 3.6, 2000, 2, {"port": 123, "size": 440, "answered": True}),
    ("reflection", 2.2, 2000, 2, {"port": 1900, "size": 320, "target": 80}),
    ("reflection", 5.9, 5000, 0.5, {"port": 11211, "size": 1400, "victim": VICTIM_6}),
    ("reflection", 1.5, 900, 3, {"port": 389, "size": 3000}),
    ("reflection", 3.1, 3000, 1.5, {"port": 53, "size": 1200, "spread": True}),
    ("udp", 3.3, 2500, 2, {"size": 512}),
    ("udp", 3.3, 2500, 2, {"port": 443, "size": 1200}),
    ("udp", 3.3, 2500, 2, {"port": 80, "size": 0, "sender": ATTACKER}),
    ("fragments", 4.4, 2000, 1.5, {"sender": ATTACKER}),
    ("icmp", 2.8, 1500, 2, {"sender": ATTACKER}),
    ("icmp", 2.8, 1500, 2, {"answered": True}),
    ("ack", 3.5, 2500, 2, {"port": 443, "answered": True}),
    ("rst", 3.5, 2500, 2, {"port": 443}),
    ("rst", 0, 30000, 0.1, {"port": 22, "victim": VICTIM_6}),
]
SCANS = [
    # The start, probes a second, hosts, port, what comes of them, and the scanner.
    (0, 5000, 254, 22, "silence", SCANNER),
    (6.5, 50, 254, 22, "mixed", SCANNER),
    (3.98, 1000, 30, 3389, "refused", ATTACKER),
    (2.2, 200, 254, 445, "connected", SCANNER),
    (4.1, 100, 254, 443, "mixed", SCANNER),
    (1.5, 3000, 4000, 23, "silence", SCANNER),
    (3.3, 100, 254, 161, "udp", SCANNER),
    (5.5, 100, 200, 22, "mixed", SCANNER_6),
    (0, 1, 60, 5900, "silence", SCANNER),
    (9.4, 1, 60, 22, "mixed", SCANNER_6),
    (9.4, 1, 90, 80, "mixed", SCANNER),
]
SWEEPS = [
    # The start, probes a second, ports, what comes of them, the scanner and its victim.
    (0, 20000, 1000, "refused", SCANNER, VICTIM),
    (4.5, 3000, 6000, "refused", ATTACKER, VICTIM),
    (6.5, 100, 400, "silence", SCANNER, VICTIM),
    (3.98, 500, 25, "mixed", SCANNER, VICTIM),
    (2.2, 300, 1000, "connected", SCANNER_6, VICTIM_6),
    (3.3, 100, 300, "udp", SCANNER, VICTIM),
    (0, 1, 40, "silence", SCANNER, VICTIM),
    (9.4, 1, 60, "refused", SCANNER_6, VICTIM_6),
]
STORMS = [
    # The protocol, start, rate and length, and the seconds of office traffic.
    ("arp", 0, 4000, 1.5, 0),
    ("arp", 0, 60000, 0.03, 0),
    ("arp", 6.4, 400, 6, 15),
    ("arp", 5.5, 3000, 1, 9),
    ("arp", 5.2, 5000, 0.6, 5.8),
    ("dhcp", 3.5, 1500, 3, 9),
    ("netbios", 3.5, 500, 5, 10),
    ("mdns", 4.5, 2000, 3, 9),
    ("mdns6", 0, 3000, 2, 0),
    ("ssdp", 2.3, 500, 5, 10),
    ("ssdp", 2.3, 1500, 3, 9),
]
CROWD, CROWD_6 = make.crowd(900, VICTIM), make.crowd(900, VICTIM_6)
TWO_WAY_WORK = [
    # A name, the machine at one end, and the packets from a given start.
    ("download", LAPTOP, lambda at: make.transfer(at, 3000, 3, LAPTOP, SERVER, 443)),
    ("backup", LAPTOP_6, lambda at: make.transfer(at, 3000, 3, LAPTOP_6, SERVER_6, 873, upload=True)),
    ("QUIC download", LAPTOP, lambda at: make.quic_download(at, 3000, 3, LAPTOP, SERVER)),
    ("API with one client", VICTIM, lambda at: make.requests(at, 700, 2.5, [LAPTOP], VICTIM, 8080)),
    ("API with far clients", VICTIM, lambda at: make.requests(at, 900, 2.5, CROWD, VICTIM, 443, 0.3)),
]
OTHER_WORK = [
    ("video", lambda at: make.video(at, 2500, 3, SERVER, LAPTOP, 5004)),
    ("video by IPv6", lambda at: make.video(at, 1400, 3, SERVER_6, LAPTOP_6, 40000)),
    ("video in short packets", lambda at: make.video(at, 1400, 3, SERVER, LAPTOP, 5004, 376)),
    ("video to an unnamed low port", lambda at: make.video(at, 1400, 3, SERVER, LAPTOP, 900)),
    ("multicast audio", lambda at: make.video(at, 4000, 3, LAPTOP, "239.1.1.1", 5004, 108)),
    ("cameras", lambda at: make.streams(at, 60, 3, CROWD[:64], VICTIM, 6970, None, 1300)),
    ("agents", lambda at: make.streams(at, 20, 3, CROWD[:100], VICTIM, None, 9101, 400)),
    ("statistics", lambda at: make.video(at, 2000, 3, LAPTOP, VICTIM, 8125, 12)),
    ("NTP requests", lambda at: make.streams(at, 5, 3, CROWD[:150], VICTIM, 123, 123, 48)),
    ("requests on old connections", lambda at: make.old_requests(at, 2000, 3, CROWD, VICTIM)),
    ("health checks", lambda at: make.health_checks(at, 30, LAPTOP)),
    ("multicast video", lambda at: make.video(at, 2500, 3, LAPTOP, "239.1.1.1", 1234)),
    ("video in fragments", lambda at: make.video(at, 400, 3, SERVER, LAPTOP, 5004, 8000)),
    ("video in IPv6 fragments", lambda at: make.video(at, 400, 3, SERVER_6, LAPTOP_6, 5004, 8000)),
    ("API by IPv6", lambda at: make.requests(at, 2000, 1, CROWD_6, VICTIM_6, 8443, 0.3)),
    ("DNS server", lambda at: make.lookups(at, 2000, 2.5, CROWD, [VICTIM])),
    ("DNS resolver", lambda at: make.lookups(at, 2000, 2.5, [VICTIM], CROWD, 0.08)),
    ("BitTorrent", lambda at: make.torrent(at, 25, LAPTOP)),
    ("traceroute", lambda at: make.traceroute(at, LAPTOP, SERVER)),
    ("traceroute by IPv6", lambda at: make.traceroute(at, LAPTOP_6, SERVER_6)),
]
ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+|(\w\w:){5}\w\w|\w::")
UNITS = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9}


def size_of(packets):
    return sum(len(frame) for _, frame in packets)


def figures(text, unit):
    found = re.findall(rf"([\d,.]+) ([kMG]?){unit}", text)
    return [float(number.replace(",", "")) * UNITS[prefix] for number, prefix in found]


def lines(path, event):
    every = map(json.loads, path.read_text().splitlines())
    return sorted((line for line in every if line["event"] == event), key=lambda line: line["id"])


class Judged(Case):
    def capture(self, *parts):
        return self.file("capture.pcap", pcap(merged(*parts)))

    def alerts(self, *arguments):
        return self.report(*arguments, "--alerts")["alerts"]

    def assert_fields(self, alert, fields):
        self.assertEqual({name: alert[name] for name in fields}, fields, alert["text"])

    def assert_within(self, alert, name, least, most, slack):
        self.assertTrue(
            least * (1 - slack) <= alert[name] <= most * (1 + slack),
            f"{name} is {alert[name]}, not from {least:g} to {most:g}: {alert['text']}",
        )

    def only_alert(self, incident, *around, patience=3):
        """Checks what every kind of alert has, and returns it."""
        packets = merged(incident.packets, *around)
        alerts = self.alerts(self.capture(packets))
        self.assertEqual([alert["kind"] for alert in alerts], [incident.fields["kind"]], [a["text"] for a in alerts])
        (alert,) = alerts
        self.assert_fields(alert, incident.fields)
        self.assertRegex(alert["text"], incident.words)
        self.assertNotRegex(alert["text"], ADDRESS)
        start, end = (incident.attack[at][0] - packets[0][0] for at in (0, -1))
        self.assert_within(alert, "start_seconds", start - 1, start + 1, 0)
        self.assert_within(alert, "raised_seconds", start, start + patience, 0)
        self.assert_within(alert, "end_seconds", end - 1, end + 1.01, 0)
        return alert

    def assert_measured(self, alert, incident):
        """The figures may take in the victim's answers, or leave them out. The fastest floods are sampled."""
        attack, both = incident.attack, incident.attack + incident.answers
        slack = 0.05 if incident.rate > 100000 else 0.02
        self.assert_within(alert, "packets", len(attack), len(both), slack)
        self.assert_within(alert, "bytes", size_of(attack), size_of(both), slack)
        rounds = incident.rate / len(attack)
        self.assert_within(alert, "peak", incident.rate, rounds * len(both), 0.1)
        self.assert_within(alert, "peak_bits_per_second", 8 * rounds * size_of(attack), 8 * rounds * size_of(both), 0.1)
        for unit, name in ("pps", "peak"), ("bit/s", "peak_bits_per_second"):
            said = figures(alert["text"], unit)
            self.assertTrue(any(abs(each / alert[name] - 1) < 0.06 for each in said), (alert[name], alert["text"]))

    def check_flood(self, incident, *around):
        alert = self.only_alert(incident, *around)
        self.assert_measured(alert, incident)
        self.assert_within(alert, "senders", incident.senders, incident.senders, 0.25)
        return alert


class Floods(Judged):
    def test_each_kind_at_each_timing(self):
        for name, kind, details, service in FLOODS:
            for when, start, rate, seconds, around, six in TIMINGS:
                with self.subTest(f"{name} {when}"):
                    hosts = {"victim": VICTIM_6, "sender": details.get("sender") and ATTACKER_6} if six else {}
                    incident = flood(kind, start, rate, seconds, **details | hosts)
                    self.assertIn(service, self.check_flood(incident, office(around))["text"].lower())

    def test_other_ports_rates_and_senders(self):
        for kind, start, rate, seconds, details in OTHER_FLOODS:
            with self.subTest(f"{kind} at {rate} {details}"):
                self.check_flood(flood(kind, start, rate, seconds, **details), office(9 if start else 0))

    def test_a_trickle_is_no_flood(self):
        for name, kind, details, _ in FLOODS:
            with self.subTest(name):
                alerts = self.alerts(self.capture(flood(kind, 2.5, 150, 4, **details).packets, office(8)))
                self.assertNotIn("flood", [alert["kind"] for alert in alerts])

    def test_the_sentence(self):
        """3,000 frames of 60 bytes a second are 1.44 Mbit/s."""
        log = self.folder / "alerts.jsonl"
        (alert,) = self.alerts(self.capture(flood("syn", 0, 3000, 2, port=443).packets), "--alert-log", log)
        (start,) = lines(log, "start")
        self.assert_within(start, "rate", 3000, 3000, 0.01)
        self.assert_within(start, "bits_per_second", 1440000, 1440000, 0.01)
        self.assertRegex(start["text"], r"^SYN flood on https: 3.00 kpps, 1.44 Mbit/s, from about [1-3],\d00 senders$")
        self.assertRegex(alert["text"], r"^SYN flood on https: peak 3.00 kpps, 1.44 Mbit/s, from about [56],\d00 s")

    def test_the_present_rate_is_kept_apart_from_the_peak(self):
        """An alert that has ended has no present rate."""
        waning = flood("syn", 0, 5000, 2, port=443).packets + flood("syn", 2, 1000, 3, port=443).packets
        (alert,) = self.alerts(self.capture(waning))
        self.assert_fields(alert, {"rate": None, "bits_per_second": None})
        self.assert_within(alert, "peak", 5000, 5000, 0.02)
        self.assertIn("peak 5.00 kpps, 2.40 Mbit/s", alert["text"])

    def test_several_vectors_at_one_victim_are_one_alert(self):
        parts = [
            flood("syn", 3.2, 2000, 3, port=443),
            flood("reflection", 3.5, 1500, 2, port=53, size=4000),
            flood("icmp", 4.1, 1500, 2),
        ]
        (alert,) = self.alerts(self.capture(office(9), *(part.packets for part in parts)))
        self.assert_fields(alert, {"kind": "flood", "victim": VICTIM, "culprit": None})
        self.assertIn(alert["vector"], ("syn", "reflection", "icmp"))
        self.assert_within(alert, "packets", 12000, 12000, 0.05)
        self.assert_within(alert, "peak", 5000, 5000, 0.1)

    def test_two_victims_are_two_alerts(self):
        first = flood("syn", 3.2, 3000, 2, port=443)
        for name, second in [
            ("the same flood next door", flood("syn", 3.2, 2000, 2, "10.0.0.21", 443)),
            ("another kind", flood("reflection", 3.6, 1000, 2, VICTIM_6, 123, size=440)),
        ]:
            with self.subTest(name):
                alerts = self.alerts(self.capture(first.packets, second.packets, office(8)))
                self.assertEqual(len(alerts), 2, [alert["text"] for alert in alerts])
                alerts.sort(key=lambda alert: alert["victim"] != VICTIM)
                for alert, incident in zip(alerts, (first, second), strict=True):
                    self.assert_fields(alert, incident.fields)
                    self.assert_measured(alert, incident)

    def test_a_syn_flood_on_a_server_that_is_busy_with_real_clients(self):
        clients = merged(make.requests(0, 300, 8, CROWD, VICTIM, 443, 0.05), until=8)
        for rate in 900, 4000:
            with self.subTest(f"at {rate}"):
                alert = self.only_alert(flood("syn", 4.5, rate, 2, port=443, answered=True), clients)
                self.assert_within(alert, "peak", rate, 2 * rate + 300, 0.1)


class ScansAndStorms(Judged):
    def check_probing(self, incident, start):
        """A slow one has to get as far as the most that any threshold asks for."""
        around = office(round(incident.attack[-1][0]) + 3 if start else 0)
        return self.only_alert(incident, around, patience=3 + 40 / incident.rate)

    def test_one_port_across_a_network(self):
        for row in SCANS:
            with self.subTest(f"scan {row}"):
                self.check_probing(scan(*row), row[0])

    def test_many_ports_of_one_host(self):
        for row in SWEEPS:
            with self.subTest(f"sweep {row}"):
                self.check_probing(sweep(*row), row[0])

    def test_a_few_failed_connections_are_neither(self):
        for name, incident in [
            ("15 hosts", scan(2, 50, 15, 22, "silence")),
            ("30 web servers", scan(2, 50, 30, 443, "silence")),
            ("10 ports", sweep(2, 50, 10, "refused")),
        ]:
            with self.subTest(name):
                self.assertEqual(self.alerts(self.capture(incident.packets, office(6))), [])

    def test_storms(self):
        for *row, around in STORMS:
            with self.subTest(f"storm {row}"):
                incident = storm(*row)
                self.assert_measured(self.only_alert(incident, office(around), patience=4), incident)

    def test_a_little_chatter_is_no_storm(self):
        for row in ("arp", 2, 150, 6), ("arp", 2, 500, 1), ("mdns", 2, 200, 5):
            with self.subTest(f"chatter {row}"):
                self.assertLessEqual(
                    {a["kind"] for a in self.alerts(self.capture(storm(*row).packets, office(9)))}, {"busy"}
                )


class SeveralEvents(Judged):
    def kinds(self, *parts):
        return [(alert["kind"], alert["vector"]) for alert in self.alerts(self.capture(*parts))]

    def test_a_monitor_that_pings_is_no_victim_until_it_is_flooded(self):
        asked = zip(make.moments(0, 1500, 2), make.crowd(3000, VICTIM), strict=True)
        pings = [
            packet
            for at, host in asked
            for packet in [(at, make.icmp(VICTIM, host, make.PING)), (at + 0.001, make.icmp(host, VICTIM, make.PONG))]
        ]
        self.assertEqual(self.kinds(pings, flood("syn", 6, 2000, 2, port=443).packets), [("flood", "syn")])

    def test_many_scanners_leave_room_for_a_flood(self):
        scans = [scan(n / 10, 100, 25, 23, "silence", f"203.0.113.{n}").packets for n in range(1, 71)]
        kinds = self.kinds(*scans, flood("syn", 9, 2000, 2, port=443).packets)
        self.assertEqual(kinds, [("scan", None)] * 64 + [("flood", "syn")])

    def test_a_storm_hides_no_flood_of_what_might_be_a_broadcast_address(self):
        parts = storm("netbios", 1, 2000, 4).packets, flood("syn", 2, 1000, 2, "10.0.0.23", 80).packets
        self.assertEqual(self.kinds(*parts), [("storm", None), ("flood", "syn")])

    def test_a_resolver_s_own_answers_hide_no_reflection(self):
        parts = make.lookups(0, 6000, 4, [VICTIM], CROWD), flood("reflection", 2, 1200, 2, port=53, size=1400).packets
        self.assertEqual(self.kinds(*parts), [("flood", "reflection")])

    def test_the_storms_of_a_loop_are_one(self):
        parts = [storm(name, 2, rate, 3).packets for name, rate in (("mdns", 1500), ("arp", 4000), ("netbios", 2000))]
        (alert,) = self.alerts(self.capture(*parts))
        self.assertRegex(alert["text"], "^ARP broadcast storm, with other protocols")
        self.assert_within(alert, "packets", 22500, 22500, 0)
        self.assert_within(alert, "peak", 7500, 7500, 0.05)

    def test_each_machine_s_storm_is_its_own(self):
        first = storm("arp", 1, 1200, 12).packets
        second = [(at, make.arp_request(LAPTOP, "10.0.0.1")) for at in make.moments(9, 5000, 3)]
        macs = [STORMER_MAC, make.mac(LAPTOP).hex(":")]
        for name, until in ("after a pause", 4), ("on top of the first", 12):
            with self.subTest(name):
                capture = self.capture(merged(first, until=until), second)
                self.assertEqual([alert["mac"] for alert in self.alerts(capture)], macs)
                self.assertEqual([alert["mac"] for alert in self.alerts(capture, "--mute", macs[0])], macs[1:])

    def test_a_scan_some_time_after_a_sweep_is_another_alert(self):
        parts = sweep(0, 500, 1000, "refused").packets, scan(10, 50, 50, 22, "silence").packets
        self.assertEqual(self.kinds(*parts), [("sweep", None), ("scan", None)])

    def test_a_flood_that_ramps_up_from_the_start_does_not_become_normal(self):
        ramp = [flood("udp", n, 400 + 200 * n, 1, port=53, size=40).packets for n in range(12)]
        self.assertEqual(self.kinds(*ramp), [("flood", "udp")])

    def test_a_muted_host_hides_no_other_busy_service(self):
        parts = [
            make.transfer(15, *row, VICTIM, port) for *row, port in ((900, 4, LAPTOP, 4444), (400, 4, SCANNER, 5555))
        ]
        alerts = self.alerts(self.capture(office(20), *parts), "--mute", LAPTOP)
        self.assertEqual([(alert["port"], alert["culprit"]) for alert in alerts], [(5555, SCANNER)])

    def test_a_machine_that_sends_nothing_is_no_culprit(self):
        (alert,) = self.alerts(self.capture(office(20), flood("reflection", 14, 150, 5, port=161, size=1400).packets))
        self.assert_fields(alert, {"kind": "busy", "victim": VICTIM, "culprit": None})

    def test_slow_syn_acks_from_two_ports_are_one_alert(self):
        for start in 15.1, 15.3, 15.7:
            with self.subTest(f"from {start} s"):
                parts = [flood("syn-ack", start, 200 + n, 4, port=port).packets for n, port in enumerate((80, 443))]
                self.assertEqual(self.kinds(office(21), *parts), [("flood", "syn-ack")])

    def test_floods_of_neighbouring_subnets_are_one(self):
        parts = [flood("syn", 2, 1500, 2, f"10.0.{n}.1", 80, spread=True).packets for n in range(4)]
        (alert,) = self.alerts(self.capture(*parts))
        self.assert_within(alert, "packets", 12000, 12000, 0.01)
        self.assert_within(alert, "peak", 6000, 6000, 0.05)

    def test_the_resets_of_forged_senders_are_no_syns(self):
        attack = flood("syn", 1, 3000, 2, port=80, answered=True)
        resets = [(at + 0.03, frame[:47] + bytes([make.RST]) + frame[48:]) for at, frame in attack.attack]
        (alert,) = self.alerts(self.capture(attack.packets, resets))
        self.assert_within(alert, "packets", 6000, 6000, 0)

    def test_a_scan_from_the_service_s_own_port(self):
        probes = [(n / 50, make.udp(SCANNER, make.neighbour(VICTIM, n), 137, 137, 50)) for n in range(1, 250)]
        (alert,) = self.alerts(self.capture(probes))
        self.assert_fields(alert, {"kind": "scan", "culprit": SCANNER, "port": 137})


class OrdinaryWork(Judged):
    def check(self, name, packets):
        """Once over other traffic, and once in a capture that begins and ends in the middle of it."""
        first, last = min(packets)[0], max(packets)[0]
        middle = [packet for packet in packets if first + 0.45 <= packet[0] < last - 0.65] or packets
        for how, parts in ("whole", (packets, office(round(last) + 2))), ("cut", (middle,)):
            with self.subTest(f"{name}, {how}"):
                alerts = self.alerts(self.capture(*parts))
                self.assertEqual([alert["text"] for alert in alerts if alert["kind"] != "busy"], [])

    def test_in_both_directions_and_in_either(self):
        for name, host, work in TWO_WAY_WORK:
            packets = work(5.3)
            self.check(name, packets)
            self.check(f"{name}, outward only", make.sent_by([host], packets))
            self.check(f"{name}, inward only", make.sent_to([host], packets))

    def test_streams_resolvers_and_peers(self):
        for name, work in OTHER_WORK:
            self.check(name, work(5.3))

    def test_a_service_in_use_is_not_newly_busy(self):
        for start, rate in (8.5, 4000), (20, 600):
            with self.subTest(f"download from {start} s"):
                download = make.transfer(start, rate, 4, LAPTOP, SERVER, 443)
                self.assertEqual(self.alerts(self.capture(download, office(28))), [])

    def test_a_download_early_in_a_watch_is_not_newly_busy(self):
        for port in 80, 445, 8080:
            with self.subTest(f"from {port}"):
                download = make.transfer(15, 2000, 4, LAPTOP, SERVER, port)
                self.assertEqual(self.alerts(self.capture(download, office(20))), [])


class Outputs(Judged):
    """One capture holds a flood, a scan, a sweep and a storm."""

    def setUp(self):
        super().setUp()
        self.incidents = [
            flood("syn", 1.5, 1500, 2, port=443, sender=ATTACKER),
            scan(5.5, 200, 254, 22, "mixed"),
            sweep(8.5, 200, 300, "refused", SCANNER_6, VICTIM_6),
            storm("arp", 11.5, 1500, 2),
        ]
        self.path = self.capture(office(16), *(incident.packets for incident in self.incidents))
        self.log, self.state = self.folder / "alerts.jsonl", self.folder / "state"

    def assert_all(self, alerts, **changed):
        self.assertEqual(len(alerts), len(self.incidents), [alert["text"] for alert in alerts])
        for alert, incident in zip(alerts, self.incidents, strict=True):
            self.assert_fields(alert, incident.fields | changed)

    def hook(self):
        heard = self.file("heard", "")
        program = self.file("hook", f"#!/bin/sh\ncat >>{heard}\n")
        program.chmod(0o755)
        return program, heard

    def restored(self, *arguments):
        return self.alerts(self.file("later.pcap", pcap(office(1))), "--state", self.state, *arguments)

    def test_mute(self):
        for mute, gone in [
            (SCANNER, {"scan"}),
            (ATTACKER, {"flood"}),
            (VICTIM, {"flood"}),
            (SCANNER_6, {"sweep"}),
            ("10.0.0.64/28", {"scan"}),
            ("fd00::/64", {"sweep"}),
            (STORMER_MAC, {"storm"}),
            ("tcp/22", {"scan"}),
            ("flood", {"flood"}),
            ("scan,sweep", {"scan", "sweep"}),
            (f"storm,{ATTACKER},udp/22", {"storm", "flood"}),
            ("10.0.0.67,192.0.2.0/24,02:00:0a:00:00:0c,link", set()),
        ]:
            with self.subTest(f"mute {mute}"):
                self.log.unlink(missing_ok=True)
                alerts = self.alerts(self.path, "--mute", mute, "--alert-log", self.log)
                left = [kind for kind in ("flood", "scan", "sweep", "storm") if kind not in gone]
                self.assertEqual([alert["kind"] for alert in alerts], left)
                self.assertEqual([line["kind"] for line in lines(self.log, "start")], left)

    def test_a_muted_scanner_hides_no_other(self):
        other = scan(5.6, 150, 200, 22, "silence", ATTACKER)
        (alert,) = self.alerts(self.capture(self.incidents[1].packets, other.packets), "--mute", SCANNER)
        self.assert_fields(alert, other.fields)

    def test_a_mute_that_names_nothing_is_refused(self):
        for mute in "scans", "10.0.0.256", "10.0.0.0/33", "02:00:0a:00:00":
            result = run(self.path, "--alerts", "--report", "json", "--mute", mute)
            self.assertEqual((result.returncode, result.stdout), (2, ""), mute)
            self.assertIn(mute, result.stderr)

    def test_the_log_and_the_hook_say_whose_it_is(self):
        program, heard = self.hook()
        alerts = self.alerts(self.path, "--alert-log", self.log, "--on-alert", program)
        self.assert_all(lines(self.log, "start"))
        self.assertEqual(lines(self.log, "end"), [alert | {"event": "end"} for alert in alerts])
        wait_for(lambda: heard.read_text().count("\n") >= len(alerts), "the hook")
        self.assertEqual(lines(heard, "start"), lines(self.log, "start"))

    def test_private_names_nobody(self):
        program, heard = self.hook()
        alerts = self.alerts(
            self.path, "--private", "--alert-log", self.log, "--on-alert", program, "--state", self.state
        )
        nobody = {"victim": None, "culprit": None, "mac": None}
        self.assert_all(alerts, **nobody)
        wait_for(lambda: heard.read_text().count("\n") >= len(alerts), "the hook")
        self.assertNotRegex(json.dumps(alerts) + self.log.read_text() + heard.read_text(), ADDRESS)
        saved = b"".join(state_format.unpack(self.state.read_bytes()).values())
        for host in VICTIM, ATTACKER, SCANNER, VICTIM_6, SCANNER_6, STORMER:
            self.assertFalse(host.encode() in saved or make.packed(host) in saved, host)
        self.assert_all(self.restored(), **nobody)

    def test_a_host_can_be_muted_in_private(self):
        alerts = self.alerts(self.path, "--private", "--mute", f"{SCANNER},{STORMER_MAC}")
        self.assertEqual([alert["kind"] for alert in alerts], ["flood", "sweep"])

    def test_private_still_names_a_storm_s_protocol(self):
        for protocol in "arp", "mdns":
            with self.subTest(f"private {protocol} storm"):
                incident = storm(protocol, 0, 2000, 2)
                (alert,) = self.alerts(self.capture(incident.packets), "--private")
                self.assertRegex(alert["text"], incident.words)

    def test_saved_state_keeps_whose_it_was(self):
        alerts = self.alerts(self.path, "--state", self.state)
        self.assert_all(self.restored("--private"), victim=None, culprit=None, mac=None)
        restored = self.restored()
        self.assert_all(restored)
        for name in "text", "packets", "bytes", "peak", "peak_bits_per_second", "senders":
            self.assertEqual([alert[name] for alert in restored], [alert[name] for alert in alerts], name)

    def test_threads_and_pipes_change_nothing(self):
        alerts = self.alerts(self.path, "--threads", 1)
        self.assert_all(alerts)
        self.assertEqual(self.alerts(self.path, "--threads", 4), alerts)
        piped = run("-r", "-", "--alerts", "--report", "json", input=self.path.read_bytes(), text=False)
        self.assertEqual(json.loads(piped.stdout)["alerts"], alerts)
