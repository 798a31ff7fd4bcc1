"""nats-server on loopback or in a namespace, a plain client of it, and portglow as its probes and walls."""

import json
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import PORTGLOW, wait_for


def connect(address, network=None):
    link = network.socket(socket.AF_INET, socket.SOCK_STREAM) if network else socket.socket()
    link.settimeout(60)
    try:
        link.connect(address)
    except OSError:
        link.close()
        raise
    return link


class Process:
    """Its messages go to a file, so that it never waits for a reader."""

    def __init__(self, case, command, network=None, **options):
        self.case, self.network = case, network
        self.output, self.messages = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdout=self.output,
            stderr=self.messages,
            preexec_fn=network.enter if network else None,
            **options,
        )
        case.addCleanup(self.close)

    def said(self):
        return Path(f"/proc/self/fd/{self.messages.fileno()}").read_text(errors="replace")

    def wait_to_say(self, pattern):
        wait_for(lambda: self.process.poll() is not None or re.search(pattern, self.said()), repr(pattern))
        self.case.assertRegex(self.said(), pattern)
        return re.search(pattern, self.said())

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(120)

    def close(self):
        self.stop(signal.SIGKILL)
        self.output.close()
        self.messages.close()


class Server(Process):
    def __init__(self, case, store, *arguments, port=-1, host="127.0.0.1", jetstream=True, network=None):
        self.again = lambda: Server(case, store, *arguments, port=self.port, host=host, network=network)
        storage = ["-js", "-sd", store] if jetstream else []
        super().__init__(case, ["nats-server", *storage, "-a", host, "-p", port, *arguments], network)
        self.port = int(self.wait_to_say(r"Listening for client connections on \S+:(\d+)")[1])
        self.wait_to_say("Server is ready")
        self.url = f"nats://127.0.0.1:{self.port}"


class Client:
    """The few verbs of NATS's text protocol that tests need."""

    def __init__(self, case, port, network=None):
        self.link = connect(("127.0.0.1", port), network)
        self.file = self.link.makefile("rb")
        case.addCleanup(self.link.close)
        case.addCleanup(self.file.close)
        self.file.readline()
        self.link.sendall(b'CONNECT {"verbose": false}\r\nSUB inbox.* 1\r\n')
        self.requests = 0

    def send(self, subject, body, reply=""):
        self.link.sendall(f"PUB {subject} {reply} {len(body)}\r\n".encode() + body + b"\r\n")

    def request(self, subject, body=b""):
        self.requests += 1
        inbox = f"inbox.{self.requests}"
        self.send(subject, body, inbox)
        while True:
            words = self.file.readline().split()
            if words[0] == b"PING":
                self.link.sendall(b"PONG\r\n")
            elif words[0] == b"MSG":
                answer = self.file.read(int(words[-1]) + 2)
                if words[1] == inbox.encode():
                    return json.loads(answer)

    def stream(self):
        return self.request("$JS.API.STREAM.INFO.PORTGLOW")


class Run(Process):
    """A probe or a wall with no window, which reports as it stops."""

    def __init__(self, case, *arguments, network=None, **options):
        command = [PORTGLOW, "--no-window", "--metrics", "0", "--report", "json", *arguments]
        super().__init__(case, command, network, **options)
        self.port = int(self.wait_to_say(r"metrics at http://127.0.0.1:(\d+)")[1])

    def samples(self):
        with connect(("127.0.0.1", self.port), self.network) as link, link.makefile("rb") as answer:
            link.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            text = answer.read().decode().partition("\r\n\r\n")[2]
        lines = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
        return {name.removeprefix("portglow_"): float(value) for name, value in lines}

    def wait_until(self, name, holds):
        try:
            wait_for(lambda: (value := self.samples().get(name)) is not None and holds(value), name, 120)
        except AssertionError as error:
            raise AssertionError(f"{error}, which is {self.samples().get(name)}: {self.said()}") from None

    def counted(self, packets):
        self.wait_until("packets_total", lambda count: count >= packets)

    def report(self, status=0):
        self.case.assertEqual(self.stop(), status, self.said())
        self.output.seek(0)
        return json.load(self.output)
