"""Probes and walls around one broker on loopback."""

import base64
import json
import re
import subprocess
import time
from collections import Counter

import incidents
import messages
import state_format
from broker import Client, Run, Server
from harness import ROOT, Case, needs, pcap, run, udp_frame, wait_for
from messages import TICK, Record, message, running_totals, udp_counts
from nkeys import Key
from screen import NO_OPENGL, Screen, row_of, texts
from test_links import interface, packet, section

COUNTS = ("packets", "bytes", "network", "transport", "ports", "services", "frame_length", "udp_length", "direction")
SECOND = 10**9


def to_ports(by_port, step=0.001):
    frames = [udp_frame(40000, port, bytes(58)) for port, count in by_port.items() for _ in range(count)]
    return pcap((at * step, frame) for at, frame in enumerate(frames))


def udp_ports(report):
    return {int(port): count for port, count in report["ports"]["udp"]["dst"].items()}


def links(report):
    return {link["name"]: link["packets"] for link in report["links"]}


class Sender:
    """Makes a probe's records, to be sent in any order or not at all."""

    def __init__(self, client, name="fake", ahead=0):
        self.client, self.name, self.ahead = client, name, ahead
        self.run, self.count, self.sum = time.time_ns() + ahead, 0, Counter()

    def record(self, by_port, ago=0, ticks=1):
        self.sum.update(by_port)
        self.count += 1
        stamp = time.time_ns() + self.ahead - ago - ticks * TICK
        parts = {0: udp_counts(by_port)} if by_port else {}
        return Record(self.run, self.count - 1, stamp, running_totals(udp_counts(self.sum)), parts, ticks=ticks)

    def send(self, *records):
        answer = self.client.request(f"portglow.{self.name}", message(time.time_ns() + self.ahead, *records))
        assert "seq" in answer, answer


@needs("nats-server")
class BrokerCase(Case):
    def setUp(self):
        super().setUp()
        self.server = Server(self, self.folder / "stream")

    def wall(self, *arguments):
        """One that has made or found the stream."""
        wall = Run(self, "--subscribe", self.server.url, "--stream-mib", 64, *arguments)
        self.client = Client(self, self.server.port)
        wait_for(lambda: self.client.stream().get("state", {}).get("consumer_count"), "the wall to subscribe")
        return wall

    def probe_flags(self, name):
        return "--publish", self.server.url, "--probe-name", name, "--stream-mib", 64

    def publish(self, name, content, *arguments):
        return self.report("-r", self.file(f"{name}.pcap", content), *self.probe_flags(name), *arguments)

    def stored(self):
        """Each message in the stream."""
        client = Client(self, self.server.port)
        asked = (json.dumps({"seq": at + 1}).encode() for at in range(client.stream()["state"]["last_seq"]))
        answers = (client.request("$JS.API.STREAM.MSG.GET.PORTGLOW", each) for each in asked)
        return [base64.b64decode(answer["message"]["data"]) for answer in answers]


class Sums(BrokerCase):
    def test_walls_have_the_counts_of_the_file_whether_they_start_before_or_after(self):
        path = self.folder / "demo.pcap"
        run("--demo", "-c", 30000, "-w", path, check=True)
        expected, early = self.report("-r", path), self.wall()
        self.publish("lab", path.read_bytes())
        for wall in early, self.wall():
            wall.counted(30000)
            report = wall.report()
            self.assertEqual({name: report[name] for name in COUNTS}, {name: expected[name] for name in COUNTS})
            self.assertEqual(links(report), {f"lab/{name}": count for name, count in links(expected).items()})

    def test_a_tick_with_every_port_busy_comes_whole(self):
        frames = (udp_frame(65535 - port, port, bytes(port % 1400)) for port in range(65536))
        self.publish("lab", pcap((0, frame) for frame in frames))
        wall = self.wall()
        wall.counted(65536)
        self.assertEqual(udp_ports(wall.report()), dict.fromkeys(range(65536), 1))

    def test_a_brief_report_waits_for_all_of_the_stream(self):
        self.wall().stop()
        sender, ports = Sender(self.client), dict.fromkeys(range(1, 1000), 1)
        for at in range(300):
            sender.send(sender.record(ports, ago=(600 - at) * SECOND))
        report = self.report("--subscribe", self.server.url, "--duration", 0.01)
        self.assertEqual((report["packets"], report["complete"]), (300 * 999, True))

    def test_the_stream_is_bounded(self):
        flags = "--publish", self.server.url, "--probe-name", "lab", "--stream-mib", 7
        self.report("--demo", "-c", 10, *flags)
        config = Client(self, self.server.port).stream()["config"]
        self.assertEqual((config["max_bytes"], config["max_age"]), (7 << 20, 48 * 3600 * SECOND))

    def test_a_probe_tells_its_links_apart_in_the_documented_layout(self):
        sent = [(0, 53, 30), (1, 123, 20), (1, 53, 5), (2, 500, 7)]
        packets = [
            packet(link, udp_frame(40000, port, bytes(58)), at / 50)
            for at in range(30)
            for link, port, count in sent
            if at < count
        ]
        self.publish("lab", b"".join([section(), interface(b"a"), interface(b"b"), interface(b"c"), *packets]))
        records = [record for body in self.stored() for record in messages.read_message(body)]
        self.assertEqual([record.first for record in records], list(range(len(records))))
        counted = Counter()
        for record in records:
            for link, counts in record.parts.items():
                for (block, key), (count, size) in counts.items():
                    if block == messages.PORTS and key >> 16 == 1:
                        counted[record.links[link], key & 0xFFFF] += count
                        self.assertEqual(size, count * 100)
        self.assertEqual(counted, {(b"abc"[link : link + 1], port): count for link, port, count in sent})
        self.assertEqual(records[-1].totals[messages.PROTO_CLASSES, messages.UDP_CLASS], (62, 6200))

    def test_a_record_that_comes_again_counts_once_across_a_restart(self):
        state = self.folder / "wall.state"
        wall = self.wall("--state", state)
        sender = Sender(self.client)
        first, second, third = sender.record({53: 1}), sender.record({53: 10}), sender.record({123: 100})
        sender.send(first)
        sender.send(first, second)
        wall.counted(11)
        self.assertEqual(wall.report()["packets"], 11)
        sender.send(first, second, third)
        wall = self.wall("--state", state)
        wall.counted(111)
        self.assertEqual(udp_ports(wall.report()), {53: 11, 123: 100})

    def test_a_backlog_of_many_runs_that_comes_again_counts_once(self):
        wall = self.wall()
        records = [Sender(self.client).record({53: 1}) for _ in range(100)]
        sender = Sender(self.client)
        sender.send(*records)
        sender.send(*records, sender.record({123: 1000}))
        wall.counted(1100)
        self.assertEqual(udp_ports(wall.report()), {53: 100, 123: 1000})
        self.assertNotIn("two probes", wall.said())

    def test_two_probes_with_one_name_are_summed_and_named(self):
        wall = self.wall()
        for sender in 2 * [Sender(self.client), Sender(self.client)]:
            sender.send(sender.record({53: 1}))
        wall.wait_to_say("two probes are called fake.*--probe-name")
        wall.counted(4)
        self.assertEqual(wall.report()["packets"], 4)

    def test_running_totals_make_up_for_a_lost_message(self):
        wall = self.wall()
        sender = Sender(self.client)
        records = [sender.record({53: 1}), sender.record({123: 10}), sender.record({53: 100})]
        sender.send(records[0])
        sender.send(records[2])
        wall.counted(111)
        report = wall.report()
        self.assertEqual((report["bytes"], links(report), udp_ports(report)), (11100, {"fake/eth0": 111}, {53: 101}))

    def test_a_wall_goes_on_when_the_stream_is_made_anew(self):
        wall = self.wall()
        self.publish("one", to_ports({53: 300}))
        wall.counted(300)
        self.client.request("$JS.API.STREAM.DELETE.PORTGLOW")
        self.publish("two", to_ports({123: 5}))
        wall.counted(305)
        self.assertEqual(udp_ports(wall.report()), {53: 300, 123: 5})

    def test_bad_messages_are_counted_and_named_and_later_blocks_passed_over(self):
        wall = self.wall()
        sender = Sender(self.client)
        record = sender.record({53: 3})
        self.client.request("portglow.future", message(time.time_ns(), record, version=2))
        wall.wait_to_say("from future has version 2.*upgrade the wall")
        for body in b"", b"hello", message(1, record)[:-9], message(1, Record(1, 0, 1, {}, {7: {}})):
            self.client.request("portglow.other", body)
        self.client.request("portglow.odd\x1bname", message(1, record))
        record.parts[0][99, 5] = (1, 1)
        record.rest += b"a later field"
        sender.send(record)
        wall.counted(3)
        self.assertEqual(wall.samples()["refused_messages_total"], 6)
        self.assertEqual(udp_ports(wall.report()), {53: 3})


class Times(BrokerCase):
    def ages(self, state, port):
        """That port's packets in history, by whole minutes before its end."""
        content = state.read_bytes()
        end = state_format.Numbers(state_format.unpack(content)["buckets"]).one() // TICK
        by_age = Counter()
        for (start, _, block, key, _), counts in state_format.model_of(content).history.items():
            if (block, key) == ("ports.udp.dst", port):
                by_age[(end - start) // 600] += counts[0]
        return by_age

    def test_late_counts_land_at_their_own_time_by_the_walls_clock_and_are_no_flood(self):
        state = self.folder / "wall.state"
        wall = self.wall("--state", state)
        sender = Sender(self.client, ahead=3600 * SECOND)
        sender.send(
            sender.record({53: 9_000_000}, ago=30 * 60 * SECOND),
            sender.record({123: 60_000}, ago=10 * 60 * SECOND, ticks=6000),
        )
        sender.send(sender.record({500: 1}))
        wall.counted(9_060_001)
        self.assertAlmostEqual(wall.samples()['link_clock_offset_seconds{link="fake/eth0"}'], 3600, delta=30)
        self.assertEqual([alert for alert in wall.report()["alerts"] if alert["kind"] != "link"], [])
        self.assertIn(self.ages(state, 53), [{age: 9_000_000} for age in (29, 30, 31)])
        spread = self.ages(state, 123)
        self.assertEqual(sum(spread.values()), 60_000)
        self.assertTrue(all(abs(spread[age] - 6000) <= 2 for age in range(12, 19)), spread)

    def test_a_silent_probe_raises_link_until_it_is_back(self):
        log = self.folder / "alerts.jsonl"
        wall = self.wall("--alert-log", log)
        sender = Sender(self.client)
        sender.send(sender.record({53: 1}))
        wall.wait_until('alerts_open{kind="link"}', bool)
        self.assertEqual(wall.samples()['link_up{link="fake/eth0"}'], 0)
        self.assertGreater(wall.samples()['link_lag_seconds{link="fake/eth0"}'], 4)
        wait_for(lambda: sender.send(sender.record({})) or '"end"' in log.read_text().replace('"end": ', ""), "its end")
        start = json.loads(log.read_text().splitlines()[0])
        self.assertEqual((start["kind"], start["link"], start["probe"]), ("link", "fake/eth0", None))
        self.assertIn("probe is silent", start["text"])

    def test_a_lost_broker_is_one_alert(self):
        log = self.folder / "alerts.jsonl"
        wall = self.wall("--alert-log", log)
        for sender in (Sender(self.client, name) for name in ("a", "b", "c")):
            sender.send(sender.record({53: 1}))
        wall.counted(3)
        self.server.stop()
        wall.wait_until('link_lag_seconds{link="c/eth0"}', lambda lag: lag > 10)
        self.assertEqual(wall.stop(), 1)
        ends = [line["text"] for line in map(json.loads, log.read_text().splitlines()) if line["event"] == "end"]
        self.assertEqual(len(ends), 1, ends)
        self.assertRegex(ends[0], "^Link a/eth0 and 2 more unseen for .*: the broker is out of reach$")


class Backlog(BrokerCase):
    def test_counts_wait_in_the_state_file_for_a_broker(self):
        self.server.stop()
        state = self.folder / "probe.state"
        self.publish("lab", to_ports({53: 500}), "--state", state)
        self.server = self.server.again()
        self.publish("lab", to_ports({123: 20}), "--state", state)
        self.publish("lab", to_ports({123: 1}), "--state", state)
        wall = self.wall()
        wall.counted(521)
        self.assertEqual(udp_ports(wall.report()), {53: 500, 123: 21})

    def test_counts_that_are_lost_fail_the_run(self):
        self.server.stop()
        result = run("-r", self.file("a.pcap", to_ports({53: 5})), *self.probe_flags("lab"), "--report", "json")
        self.assertEqual((result.returncode, json.loads(result.stdout)["packets"]), (1, 5))
        self.assertRegex(result.stderr, "(?s)cannot reach the broker.*nats-server -js.*never reached.*--state")

    def test_a_full_backlog_keeps_to_its_cap_and_to_the_totals(self):
        self.server.stop()
        frames = [udp_frame(at * 7 % 65536, at, bytes(at % 300)) for at in range(65536)]
        wires = [interface(name) for name in (b"a", b"b", b"c")]
        packets = [packet(at % 3, frames[at % 65536], at / 2000) for at in range(200_000)]
        path = self.file("scan.pcapng", b"".join([section(), *wires, *packets]))
        probe = Run(self, "-r", path, "--speed", "max", *self.probe_flags("lab"), "--backlog-mib", 1)
        probe.counted(200_000)
        self.assertLessEqual(probe.samples()["backlog_bytes"], 1 << 20)
        self.assertEqual(probe.samples()["broker_up"], 0)
        self.server = self.server.again()
        wall = self.wall()
        wall.counted(200_000)
        report, expected, totals = wall.report(), probe.report(), ("packets", "bytes", "transport")
        self.assertEqual([report[name] for name in totals], [expected[name] for name in totals])
        self.assertIn("backlog of lab was full", wall.said())

    def test_saved_probes_and_walls_go_on(self):
        """Both fixtures are of one run of `lab`, which read FLOOD. The wall has had it all."""
        probe, saved_wall = (
            self.file(name, (ROOT / f"tests/fixtures/version-2-{name}.state").read_bytes())
            for name in ("backlog", "probes")
        )
        old, new = self.wall("--state", saved_wall), self.wall()
        self.publish("lab", to_ports({123: 1}), "--state", probe)
        old.counted(1)
        new.counted(len(FLOOD.packets) + 1)
        for report in old.report(), new.report():
            self.assertEqual(report["packets"], len(FLOOD.packets) + 1)
            self.assertEqual(
                [(alert["probe"], alert["port"]) for alert in report["alerts"] if alert["kind"] == "flood"],
                [("lab", 443)],
            )


FLOOD = incidents.flood("syn", 1, 3000, 3, port=443)


class Hosts(BrokerCase):
    def floods(self, wall):
        wall.counted(len(FLOOD.packets))
        wall.wait_until('alerts_open{kind="flood"}', lambda count: count == 0)
        return [alert for alert in wall.report()["alerts"] if alert["kind"] != "link"]

    def personal(self):
        bodies = self.stored()
        blocks = {
            block
            for body in bodies
            for record in messages.read_message(body)
            for counts in record.parts.values()
            for block, _ in counts
        }
        victim = (incidents.VICTIM.encode(), incidents.packed(incidents.VICTIM))
        return bool(blocks & set(messages.PERSONAL)), any(form in body for body in bodies for form in victim)

    def test_addresses_stay_at_the_probe_even_if_its_backlog_had_them(self):
        self.server.stop()
        state = self.folder / "probe.state"
        self.publish("lab", pcap(FLOOD.packets), "--state", state, "--publish-hosts")
        self.server = self.server.again()
        self.publish("lab", pcap(FLOOD.packets), "--state", state)
        self.assertEqual(self.personal(), (False, False))

    def test_alerts_reach_the_outputs_once_and_old_ones_only_the_list(self):
        logs = [self.folder / f"{name}.jsonl" for name in ("early", "private", "late")]
        early, private = self.wall("--alert-log", logs[0]), self.wall("--alert-log", logs[1], "--private")
        self.publish("lab", pcap(FLOOD.packets), "--publish-hosts")
        self.assertEqual(self.personal(), (True, True))
        time.sleep(1)  # so that the flood's last tick is over
        late = self.wall("--alert-log", logs[2])
        for wall, log, victim, events in (
            (early, logs[0], incidents.VICTIM, ["start", "end"]),
            (private, logs[1], None, ["start", "end"]),
            (late, logs[2], incidents.VICTIM, []),
        ):
            (alert,) = self.floods(wall)
            self.assertEqual(
                (alert["kind"], alert["probe"], alert["port"], alert["victim"]), ("flood", "lab", 443, victim)
            )
            self.assertTrue(alert["text"].startswith("lab: SYN flood"), alert["text"])
            lines = [json.loads(line) for line in log.read_text().splitlines()]
            self.assertEqual([line["event"] for line in lines if line["kind"] != "link"], events)


class Views(BrokerCase):
    def screen(self, *script, flags=()):
        path = self.file("wall.script", "".join(f"0 {line}\n" for line in script))
        screen = Screen(None, "--subscribe", self.server.url, "--script", path, "--measure", "total", *flags)
        self.addCleanup(screen.close)
        if not screen.read() and screen.process.wait() == NO_OPENGL:
            self.skipTest("no OpenGL")
        return screen

    def wait_to_show(self, screen, pattern, key=""):
        screen.read(key)
        return wait_for(
            lambda: (frame := screen.read()) and any(re.search(pattern, text) for text in texts(frame)) and frame,
            pattern,
        )

    def setUp(self):
        super().setUp()
        packets = [packet(at % 2, udp_frame(40000, (53, 123)[at % 2], bytes(58)), at / 100) for at in range(41)]
        self.publish("one", b"".join([section(), interface(b"a"), interface(b"b"), *packets]))
        self.publish("two", to_ports({500: 7}), "--publish-hosts")

    def test_a_probe_or_a_link_is_shown_alone(self):
        for choice, count, services in (
            ("probe one", 41, {"dns", "ntp"}),
            ("link one/b", 20, {"ntp"}),
            ("probe two", 7, {"ike"}),
        ):
            with self.subTest(choice):
                frame = self.wait_to_show(self.screen(f"select {choice}"), f"^{count} (packets|of 48)")
                self.assertIn(choice, texts(frame))
                self.assertEqual({"dns", "ntp", "ike"} & set(texts(frame)), services)

    def test_links_show_their_probes_and_hosts_come_where_they_were_sent(self):
        screen = self.screen("view links")
        frame = self.wait_to_show(screen, "^2 probes are silent")
        for name in "one/a", "one/b", "two/interface 0":
            self.assertIn("PROBE SILENT", row_of(frame, next(y for _, y, text in frame if text == name)))
        self.wait_to_show(self.screen("select probe two", "view hosts"), r"192\.0\.2\.1")

    def test_a_private_wall_does_not_name_its_broker(self):
        self.server.stop()
        self.wait_to_show(self.screen("view links"), "cannot reach the broker at nats://127")
        frame = self.wait_to_show(self.screen("view links", flags=["--private"]), "broker is out of reach")
        self.assertNotIn("127.0.0.1", " ".join(texts(frame)))

    def test_what_needs_packets_says_where_they_are(self):
        for key in "/", "w", "Enter":
            self.wait_to_show(self.screen("view ports"), "packets are at the probes", key)
        self.wait_to_show(self.screen("select 53"), "^The packets are at the probes$")


class Usage(Case):
    def test_refusals(self):
        here = "nats://127.0.0.1:1"
        for arguments, words in (
            (["--demo", "--publish", here, "--publish-hosts", "--private"], "--private forbids"),
            (["--demo", "--publish", f"{here},nats://192.0.2.1", "--publish-hosts"], "use tls://"),
            (["--demo", "--publish", "nats://user:secret@127.0.0.1:1"], "--nats-password"),
            (["--demo", "--publish", "http://127.0.0.1:1"], "give nats://HOST"),
            (["--demo", "--publish", f"{here},"], "give nats://HOST"),
            (["--demo", "--publish", "127.0.0.1:65536"], "give nats://HOST"),
            (["--demo", "--publish", here, "--probe-name", "a/b"], "cannot be called"),
            (["--publish", here], "no input was named"),
            (["--demo", "--subscribe", here], "--subscribe is live input"),
            (["--subscribe", here, "--match", "x"], "at the probes"),
            (["--subscribe", here, "--publish", here], "twice"),
        ):
            with self.subTest(arguments):
                result = run(*arguments, "--report", "json", "--duration", 0.1)
                self.assertEqual(result.returncode, 2)
                self.assertIn(words, result.stderr)
                self.assertNotIn("secret", result.stderr)


@needs("nats-server", "openssl")
class Security(Case):
    def certificate(self, name, host):
        paths = [self.folder / f"{name}.{kind}" for kind in ("pem", "key")]
        request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
        names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={host}"]
        subprocess.run([*request, *names, "-out", paths[0], "-keyout", paths[1]], check=True, capture_output=True)
        return paths

    def serve(self, config):
        self.server = Server(self, self.folder / "stream", "-c", self.file("nats.conf", config))

    def assert_works(self, url, *flags):
        flags = (*flags, "--stream-mib", 8)
        self.report("-r", self.file("a.pcap", to_ports({53: 5})), "--publish", url, "--probe-name", "lab", *flags)
        Run(self, "--subscribe", url, *flags).counted(5)

    def assert_fails(self, words, url, *flags):
        wall = Run(self, "--subscribe", url, *flags)
        wall.wait_to_say(words)
        report = wall.report(status=1)
        self.assertEqual((report["packets"], report["complete"]), (0, False))

    def test_tls_checks_both_ends(self):
        (server, key), (client, client_key) = (
            self.certificate("server", "IP:127.0.0.1"),
            self.certificate("client", "DNS:lab"),
        )
        self.serve(
            f'tls {{ cert_file: "{server}", key_file: "{key}", ca_file: "{client}", verify: true, timeout: 60 }}'
        )
        url, own = f"tls://127.0.0.1:{self.server.port}", ("--nats-cert", client, "--nats-key", client_key)
        self.assert_works(url, "--nats-ca", server, *own)
        self.assert_fails("--nats-ca", url, *own)
        self.assert_fails("--nats-ca", url, "--nats-ca", client, *own)
        self.assert_fails("cannot reach", url, "--nats-ca", server)

    def test_tls_checks_the_name(self):
        server, key = self.certificate("server", "DNS:elsewhere.example")
        self.serve(f'tls {{ cert_file: "{server}", key_file: "{key}", timeout: 60 }}')
        self.assert_fails("mismatch", f"tls://127.0.0.1:{self.server.port}", "--nats-ca", server)

    def test_tls_is_not_given_up_for_a_plain_server(self):
        self.serve("")
        self.assert_fails("has TLS", f"tls://127.0.0.1:{self.server.port}")

    def test_passwords_as_people_save_them(self):
        self.serve('authorization { user: lab, password: "a:b c", timeout: 60 }')
        self.assert_works(self.server.url, "--nats-password", self.file("right", "\ufefflab:a:b c\r\n\r\n"))
        self.assert_fails("--nats-password", self.server.url, "--nats-password", self.file("wrong", "lab:no"))

    def test_an_nkey(self):
        user = Key(self.folder / "user", "user")
        self.serve(f"authorization {{ users: [{{nkey: {user.public}}}], timeout: 60 }}")
        saved = self.file("lab.nk", f"\ufeff{user.seed} \r\n{user.public}\r\n")
        self.assert_works(self.server.url, "--nats-nkey", saved)
        for text, words in (f"{user.seed[:-3]}\n{user.public}", "seed in .* is damaged"), (user.seed, "public key"):
            result = run("--subscribe", self.server.url, "--nats-nkey", self.file("cut.nk", text), "--report", "json")
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr, words)
            self.assertNotIn(user.seed[:20], result.stderr)

    def test_a_creds_file(self):
        kinds = "operator", "account", "account", "user"
        operator, system, account, user = (Key(self.folder / f"key{at}", kind) for at, kind in enumerate(kinds))
        rights = dict.fromkeys(("subs", "data", "payload"), -1)
        limits = rights | dict.fromkeys(("conn", "disk_storage", "streams", "consumer"), -1)
        accounts = {system.public: operator.jwt_for(system), account.public: operator.jwt_for(account, limits=limits)}
        self.serve(
            f"operator: {operator.jwt_for(operator)}\nsystem_account: {system.public}\n"
            f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}\nauthorization {{ timeout: 60 }}\n"
        )
        parts = ("NATS USER JWT", account.jwt_for(user, **rights)), ("USER NKEY SEED", user.seed)
        text = "".join(f"-----BEGIN {name}-----\r\n{body}\r\n------END {name}------\r\n\r\n" for name, body in parts)
        self.assert_works(self.server.url, "--nats-creds", self.file("lab.creds", "\ufeff" + text))
        self.assert_fails("--nats-creds", self.server.url)

    def test_a_broker_without_jetstream_is_named(self):
        self.assert_fails("start it as nats-server -js", Server(self, None, jetstream=False).url)
