"""Runs portglow with --web on a free loopback port, and asks it for things as a client or a proxy would."""

import http.client
import http.server
import json
import re
import signal
import subprocess
import threading
from dataclasses import dataclass
from email.message import Message

from harness import PORTGLOW, wait_for

PATIENCE = 300  # only keeps a broken test from hanging


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Message
    body: bytes


class Client:
    def __init__(self, address):
        self.address, self.headers = address, {}

    @classmethod
    def of(cls, process):
        """Reads the process's messages until it says where it serves."""
        said = ""
        while not (found := re.search(r"the web page at http://(\S+)/", said)):
            line = process.stderr.readline()
            if not line:
                raise AssertionError(f"portglow did not serve: {said}")
            said += line
        client = cls(found[1])
        client.said = said
        return client

    def ask(self, path, headers=(), method="GET", body=None):
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        try:
            connection.request(method, path, body, {**self.headers, **dict(headers)})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path):
        answer = self.ask(path)
        if answer.status != 200:
            raise AssertionError(f"{path} gave {answer.status}: {answer.body!r}")
        return answer.body

    def status(self):
        return json.loads(self.get("/status.json"))

    def frame(self, view):
        return self.get(f"/frame.png?view={view}")

    def wait_for(self, **wanted):
        """Returns the first status that has those values."""

        def match():
            status = self.status()
            return wanted.items() <= status.items() and status

        return wait_for(match, f"a status with {wanted}", PATIENCE)


class Server(Client):
    """A probe, which must end well."""

    def __init__(self, case, *arguments, address="0", **options):
        command = [PORTGLOW, "--no-window", "--web", address, *map(str, arguments)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
        case.addCleanup(self.stop, signal.SIGKILL)
        first = Client.of(self.process)
        super().__init__(first.address)
        self.said = first.said
        case.addCleanup(lambda: case.assertEqual(self.stop(), 0, self.said))

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status, and adds the later messages to `said`."""
        if self.process.returncode is None:
            self.process.send_signal(how)
            self.said += self.process.communicate(timeout=PATIENCE)[1]
        return self.process.returncode


class Proxy(http.server.ThreadingHTTPServer):
    """A reverse proxy that serves `upstream`, a Client, under /wall."""

    def __init__(self, case, upstream):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.upstream = upstream
        threading.Thread(target=self.serve_forever, daemon=True).start()
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)

    def handle_error(self, *_):
        """A browser hangs up on what it no longer wants."""


class Forwarder(http.server.BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith("/wall"):
            return self.send_error(404)
        path = "/" + self.path.removeprefix("/wall").removeprefix("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {**self.headers, "X-Forwarded-For": self.client_address[0]}
        try:
            answer = self.server.upstream.ask(path, headers, self.command, body or None)
        except (OSError, http.client.HTTPException):
            return self.send_error(502)
        self.send_response_only(answer.status)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(answer.body)

    do_GET = do_POST = forward

    def log_message(self, *_):
        pass
