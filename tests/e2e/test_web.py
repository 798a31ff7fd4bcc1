"""--web: what it serves, to whom, and what it keeps to itself."""

import contextlib
import json
import os
import re
import socket
import subprocess
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import incidents
from harness import Case, pcap, run, udp_frame, wait_for
from web_page import PATIENCE, Client, Server
from window import WindowCase, png_size

PLAIN_VIEWS = ["overview", "ports", "lengths", "waterfall", "protocols", "unusual", "alerts", "links"]
VIEWS = [*PLAIN_VIEWS, "matches", "hosts", "addresses"]
SMALL = ("--size", "640x360")
TOKEN = "correct horse+battery/stäple"
BEARER = {"Authorization": f"Bearer {TOKEN}".encode()}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
PATHS = "/", "/frame.png?view=ports", "/status.json"


def steady(first, count):
    return [(number / 100, udp_frame(40000, 53, b"needle")) for number in range(first, first + count)]


def links_in(page):
    return re.findall(r'<a href="\?view=(\w+)"', page.decode())


def connect(server):
    host, port = server.address.split(":")
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.connect((host, int(port)))
    return client


class WebCase(Case):
    def serve(self, *arguments, **options):
        capture = self.file("steady.pcap", pcap(steady(0, 300)))
        return Server(self, capture, "--speed", "max", *SMALL, *arguments, **options)

    def serve_with_token(self, *arguments, **options):
        return self.serve("--web-token-file", self.file("token", TOKEN), *arguments, **options)


class Serving(WebCase):
    def test_every_view_has_its_picture_in_both_shapes(self):
        server = self.serve("--web-hosts", "--match", "needle", "--view", "lengths")
        server.wait_for(state="ended")
        self.assertCountEqual(links_in(server.get("/")), VIEWS)
        for shape, size in ("wide", (640, 360)), ("narrow", (840, 1260)):
            answers = [server.ask(f"/frame.png?view={view}&shape={shape}") for view in VIEWS]
            self.assertEqual({(each.status, each.headers["Content-Type"]) for each in answers}, {(200, "image/png")})
            self.assertEqual({png_size(each.body) for each in answers}, {size})
            self.assertEqual(len({each.body for each in answers}), len(VIEWS))
        wait_for(lambda: server.get("/frame.png") == server.frame("lengths"), "the first view", PATIENCE)

    def test_the_status_has_the_figures_and_a_probe_asks_for_no_gpu(self):
        server = self.serve("--title", 'a "b" <c>')
        status = server.wait_for(state="ended")
        size = len(steady(0, 1)[0][1])
        wanted = {"title": 'a "b" <c>', "packets": 300, "bytes": 300 * size, "dropped": None, "alerts": []}
        self.assertEqual({name: status[name] for name in wanted}, wanted)
        self.assertEqual(server.said, f"portglow: the web page at http://{server.address}/\n")

    def test_what_is_not_there_and_what_would_write_are_refused(self):
        server = self.serve()
        for path in "/metrics", "/wall/", "/frame.png?view=port", "/?view=", "/frame.png?shape=round":
            self.assertEqual(server.ask(path).status, 404, path)
        self.assertIn(b"overview ports", server.ask("/frame.png?view=port").body)
        for method in "POST", "PUT", "DELETE":
            self.assertEqual(server.ask("/", FORM, method).status, 405)
        answer = server.ask("/frame.png", method="HEAD")
        self.assertEqual((answer.status, answer.body, answer.headers["Cache-Control"]), (200, b"", "no-store"))

    def test_viewers_share_frames(self):
        server = Server(self, "--demo", *SMALL)
        started = time.monotonic()
        with ThreadPoolExecutor(10) as viewers:
            frames = list(viewers.map(server.frame, ["overview"] * 100))
        self.assertLessEqual(len(set(frames)), 2 + 2 * (time.monotonic() - started))
        wait_for(lambda: server.frame("overview") not in frames, "a later frame", PATIENCE)

    def test_nothing_is_drawn_while_nobody_watches(self):
        if os.nice(0) == 19:
            self.skipTest("the threads that draw are known by their lower priority")
        server = Server(self, "--demo")

        def drawing_ticks():
            total = 0
            for thread in Path(f"/proc/{server.process.pid}/task").iterdir():
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    fields = (thread / "stat").read_text().rpartition(")")[2].split()
                    total += (int(fields[11]) + int(fields[12])) * (int(fields[16]) > os.nice(0))
            return total

        idle = drawing_ticks()
        wait_for(lambda: server.frame("overview") and drawing_ticks() > idle + 20, "drawing to take time", PATIENCE)
        watched, packets = drawing_ticks(), server.status()["packets"]
        wait_for(lambda: server.status()["packets"] > packets + 10000, "the demo to go on", PATIENCE)
        self.assertLess(drawing_ticks(), watched + 10)

    def test_viewers_that_stall_or_leave_hold_up_neither_others_nor_the_exit(self):
        server = Server(self, "--demo", *SMALL)
        for number in range(60):
            client = connect(server)
            self.addCleanup(client.close)
            request = f"GET /frame.png?view={VIEWS[number % 4]} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
            client.sendall(request[:30] if number % 3 == 0 else request * 50)
            if number % 3 == 1:
                client.close()
        self.assertEqual(png_size(server.frame("alerts")), (640, 360))
        for view in VIEWS:
            client = connect(server)
            self.addCleanup(client.close)
            client.sendall(f"GET /frame.png?view={view}&shape=narrow HTTP/1.0\r\n\r\n".encode())
        self.assertEqual(server.stop(), 0, server.said)

    def test_it_goes_with_a_report_and_with_metrics(self):
        result = run(self.file("a.pcap", pcap(steady(0, 300))), "--web", 0, "--metrics", 0, "--report", "json")
        self.assertEqual((result.returncode, json.loads(result.stdout)["packets"]), (0, 300), result.stderr)
        self.assertRegex(result.stderr, "metrics at .*\n.*the web page at")


class Privacy(WebCase):
    def attacked(self, victim, attacker, *flags):
        flood = [
            (10 + at / 5000, incidents.tcp(attacker, victim, 30000 + at, 443, incidents.SYN)) for at in range(20000)
        ]
        folder = self.folder / f"{victim}-{len(flags)}"
        folder.mkdir()
        (folder / "a.pcap").write_bytes(pcap(incidents.merged(steady(0, 1400), flood)))
        (folder / "hosts").write_text(f"{victim} host-{victim[-2:]}\n")
        arguments = ("a.pcap", "--hosts", "hosts", "--match", victim, "--speed", "max", "--show-hosts", *flags)
        server = Server(self, *arguments, "--size", "960x540", cwd=folder)
        server.wait_for(state="ended", open_alerts=1)
        return server

    def pair(self, *flags):
        return self.attacked("10.0.0.20", "203.0.113.7", *flags), self.attacked("10.0.9.77", "198.51.100.99", *flags)

    def test_captures_that_differ_only_in_addresses_look_the_same(self):
        one, other = self.pair()
        for path in "/", "/status.json", *(f"/frame.png?view={view}" for view in VIEWS):
            wait_for(lambda path=path: one.get(path) == other.get(path), f"the same {path}", PATIENCE)
        self.assertEqual(one.status()["alerts"][0]["victim"], None)
        self.assertCountEqual(links_in(one.get("/")), [*PLAIN_VIEWS, "matches"])

    def test_web_hosts_shows_them(self):
        one, other = self.pair("--web-hosts")
        (alert,) = one.status()["alerts"]
        self.assertEqual((alert["kind"], alert["victim"], alert["culprit"]), ("flood", "10.0.0.20", "203.0.113.7"))
        self.assertNotEqual(one.frame("overview"), other.frame("overview"))

    def test_a_probe_keeps_hosts_and_addresses_for_the_page(self):
        servers = []
        for last in 1, 2:
            (self.folder / str(last)).mkdir()
            frame = udp_frame(40000, 53, src=(10, 0, 0, last))
            capture = self.file(f"{last}/a.pcap", pcap((at / 100, frame) for at in range(300)))
            servers.append(Server(self, capture, "--speed", "max", "--web-hosts", *SMALL))
            servers[-1].wait_for(state="ended")
        one, other = servers
        wait_for(lambda: one.frame("ports") == other.frame("ports"), "the same ports", PATIENCE)
        for view in "hosts", "addresses":
            self.assertNotEqual(one.frame(view), other.frame(view), view)


class BesideAWindow(WindowCase):
    def open_both(self, *arguments, **options):
        window = self.open(*arguments, "--web", 0, "--backend", "cpu", **options)
        return window, Client.of(window.process)

    def test_the_keyboard_does_not_reach_the_page(self):
        capture = self.file("a.pcap", pcap(steady(0, 300)))
        window, page = self.open_both(capture, "--speed", "max")
        alone = Server(self, capture, "--speed", "max", *SMALL)
        for server in page, alone:
            server.wait_for(state="ended")
        window.type("/needle\n")
        window.type(":filter udp port 9\n")
        window.type(":unit bits\n")
        window.type(":view hosts\n")
        wait_for(lambda: window.view() == "hosts", "the hosts view")
        for view in "overview", "matches", "hosts":
            wait_for(lambda view=view: page.frame(view) == alone.frame(view), f"the probe's {view}", PATIENCE)
        window.process.terminate()
        self.assertEqual(window.wait()[0], 0)

    def test_a_pause_or_a_reset_of_a_pipe_leaves_the_page_in_the_present(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, writer)
        os.write(writer, pcap(steady(0, 100)))
        window, page = self.open_both("-r", "-", stdin=reader)
        os.close(reader)
        page.wait_for(packets=100)
        window.step("r", "Totals and history reset")
        window.step("Space", "Paused.*")
        os.write(writer, pcap(steady(100, 100))[24:])
        self.assertIn(page.wait_for(packets=200)["state"], ("live", "stalled"))


class Access(WebCase):
    def test_loopback_answers_only_to_its_own_names(self):
        server = self.serve()
        for host in "localhost", "LOCALHOST.:8080", "127.0.0.1", server.address, "[::1]:80":
            self.assertEqual(server.ask("/", {"Host": host}).status, 200, host)
        for host in "wall.test", "localhost.wall.test", "127.0.0.1.wall.test", "localhost:80@wall.test", "10.0.0.1", "":
            for path in PATHS:
                self.assertEqual(server.ask(path, {"Host": host}).status, 403, host)

    def test_a_forwarded_request_needs_a_token_even_where_there_is_none(self):
        server = self.serve()
        for header in "Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via":
            for path in PATHS:
                answer = server.ask(path, {header: "192.0.2.1", "Authorization": "Bearer "})
                self.assertEqual(answer.status, 401)
                self.assertIn(b"--web-token-file", answer.body)

    def test_a_token_is_asked_of_every_request(self):
        server = self.serve_with_token("--web-host", "one.test", "--web-host", "Two.test:8443")
        for path in PATHS:
            for wrong in "", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}":
                answer = server.ask(path, {"Authorization": wrong.encode()})
                self.assertEqual((answer.status, answer.headers["WWW-Authenticate"].split()[0]), (401, "Bearer"))
            for host, status in ("localhost", 200), ("one.test:443", 200), ("two.test", 200), ("three.test", 403):
                self.assertEqual(server.ask(path, {**BEARER, "Host": host, "Via": "1.1 proxy"}).status, status)

    def test_another_address_takes_any_host_with_the_token(self):
        server = self.serve_with_token(address="127.0.0.2:0")
        self.assertEqual(server.ask("/", {"Host": "wall.test"}).status, 401)
        self.assertEqual(server.ask("/", {"Host": "wall.test", **BEARER}).status, 200)

    def test_the_form_gives_a_cookie_that_outlasts_a_restart_but_not_the_token(self):
        def post(token, **headers):
            return server.ask("/?view=ports", {**FORM, **headers}, "POST", urllib.parse.urlencode({"token": token}))

        server = self.serve_with_token()
        for wrong in "", TOKEN[1:], "x" * 100000:
            answer = post(wrong)
            self.assertEqual((answer.status, answer.headers["Set-Cookie"]), (401, None))
        answer = post(f" {TOKEN} ")
        self.assertEqual((answer.status, answer.headers["Location"]), (303, "?view=ports"))
        cookie, *attributes = answer.headers["Set-Cookie"].split("; ")
        self.assertIn("HttpOnly", attributes)
        self.assertNotIn("Secure", attributes)
        self.assertNotIn("horse", cookie)
        self.assertIn("; Secure", post(TOKEN, Origin="https://wall.test").headers["Set-Cookie"])
        self.assertEqual(server.ask("/", {"Cookie": cookie[:-1] + "x"}).status, 401)
        self.assertEqual(self.serve_with_token().ask("/status.json", {"Cookie": f"a=b; {cookie}"}).status, 200)
        changed = self.serve("--web-token-file", self.file("other", TOKEN + "2"))
        self.assertEqual(changed.ask("/status.json", {"Cookie": cookie}).status, 401)

    def test_token_files_as_editors_save_them(self):
        for content in f"{TOKEN}\n", f"\ufeff{TOKEN}\r\n\r\n", f"\n  {TOKEN}\t\n", f"{TOKEN}\r\n".encode("utf-16"):
            server = self.serve("--web-token-file", self.file("token", content))
            self.assertEqual(server.ask("/", BEARER).status, 200, content)
            server.stop()


class Mistakes(WebCase):
    def fails(self, status, words, *arguments, **options):
        result = run("--demo", "--no-window", "--duration", 0.1, *arguments, stdin=subprocess.DEVNULL, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(words, result.stderr)
        self.assertNotIn(TOKEN, result.stderr)

    def test_flags_that_do_not_go_together(self):
        token = ("--web-token-file", self.file("token", TOKEN))
        self.fails(2, "add --web-token-file", "--web", "127.0.0.2:0")
        self.fails(2, "add --web-token-file", "--web", 0, "--web-host", "wall.test")
        self.fails(2, "unencrypted", "--web", "127.0.0.2:0", *token, "--web-hosts")
        self.fails(2, "--private forbids", "--web", 0, "--web-hosts", "--private")
        self.fails(2, "no scheme or path", "--web", 0, *token, "--web-host", "https://wall.test/")
        self.fails(2, "--screenshot", "--web", 0, "--screenshot", self.folder / "a.png")
        self.fails(2, "is both", "--web", 0, *token, "--alert-log", token[1])
        for flags in token, ("--web-hosts",), ("--web-host", "wall.test"):
            self.fails(2, "add --web PORT", *flags)
        for address in "http", "65536", "localhost:", "http://localhost:80":
            self.fails(2, "--web cannot use", "--web", address, *token)

    def test_token_files_that_will_not_do(self):
        for content, words in [
            ("", "is empty"),
            ("\ufeff \r\n", "is empty"),
            ("fifteen-letters\n", "too short"),
            ("x" * 513, "too long"),
            (f"{TOKEN}\n{TOKEN}\n", "line 2"),
        ]:
            self.fails(2, words, "--web", 0, "--web-token-file", self.file("token", content))
        self.fails(1, "cannot open", "--web", 0, "--web-token-file", self.folder / "absent")

    def test_a_port_in_use_and_a_machine_that_cannot_draw(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            self.fails(1, "in use", "--web", taken.getsockname()[1])
        no_driver = {**os.environ, "__EGL_VENDOR_LIBRARY_FILENAMES": str(self.folder / "absent")}
        self.fails(1, "--web cannot draw", "--web", 0, env=no_driver)
