"""What the wall says of a real download, upload and DNS look-up between two namespaces."""

import re
import socket
import ssl
import struct
import subprocess
import threading
import time

from harness import needs, wait_for
from network import NetworkCase
from screen import NO_OPENGL, Screen, row_of, texts

LAPTOP, DESKTOP = "192.168.7.20", "192.168.7.21"
RESOLVER, MIRROR, BACKUP = "198.51.100.53", "198.51.100.80", "203.0.113.9"
MIRROR_NAME, BACKUP_NAME = "mirror.example.org", "backup.example.net"
PERSONAL = re.compile(r"\d+\.\d+\.\d+\.\d+|example")
STREAM, TRICKLE = 8e6, 1e6  # bits a second


def rows_under(frame, title):
    """The lines below a card's title, from its left edge on."""
    left, top = next(((x, y) for x, y, text in frame if text == title), (0, 1 << 20))
    card = [place for place in frame if place[0] >= left and place[1] > top + 30]
    rows = (row_of(card, y) for y in sorted({y for _, y, _ in card}))
    return [list(row) for row in dict.fromkeys(map(tuple, rows))]


def full_directions(frame):
    return [
        max((x, text) for x, its, text in frame if text in ("In", "Out") and x < left and abs(its - y) <= 4)[1]
        for left, y, word in frame
        if word == "FULL"
    ]


@needs("ip", "openssl")
class Wall(NetworkCase):
    def setUp(self):
        super().setUp()
        self.far, far = self.linkable_network()
        self.ip(self.network, f"link add uplink up type veth peer far0 netns {far}")
        self.ip(
            self.far, "link set far0 up", *(f"address add {each}/32 dev far0" for each in (RESOLVER, MIRROR, BACKUP))
        )
        self.ip(self.far, "route add default dev far0")
        self.ip(self.network, *(f"address add {each}/24 dev uplink" for each in (LAPTOP, DESKTOP)))
        self.ip(self.network, "route add default dev uplink")

    def ip(self, network, *commands):
        network.run("ip", "-batch", "-", input="\n".join(commands), check=True)
        wait_for(network.settled, "the carriers")

    def socket(self, network, kind, address, port=0):
        opened = self.kept(network.socket(socket.AF_INET, kind))
        opened.bind((address, port))
        opened.settimeout(60)
        return opened

    def kept(self, opened):
        self.addCleanup(opened.close)
        return opened

    def look_up(self, name, address):
        server = self.socket(self.far, socket.SOCK_DGRAM, RESOLVER, 53)
        client = self.socket(self.network, socket.SOCK_DGRAM, DESKTOP)
        question = b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0\0\1\0\1"
        client.sendto(struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + question, (RESOLVER, 53))
        record = struct.pack("!HHHIH", 0xC00C, 1, 1, 300, 4) + socket.inet_aton(address)
        server.sendto(struct.pack("!6H", 7, 0x8180, 1, 1, 0, 0) + question + record, server.recvfrom(512)[1])
        return socket.inet_ntoa(client.recv(512)[-4:])

    def connect(self, machine, address, port):
        """Returns the client's end and the server's."""
        listener = self.socket(self.far, socket.SOCK_STREAM, address, port)
        listener.listen()
        client = self.socket(self.network, socket.SOCK_STREAM, machine)
        client.connect((address, port))
        return client, self.kept(listener.accept()[0])

    def secure(self, client, server, name):
        key, certificate = self.folder / "key.pem", self.folder / "certificate.pem"
        request = f"req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name}".split()
        subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(certificate, key)
        server = self.kept(serving.wrap_socket(server, server_side=True, do_handshake_on_connect=False))
        handshake = threading.Thread(target=server.do_handshake)
        handshake.start()
        asking = ssl.create_default_context(cafile=certificate)
        client = self.kept(asking.wrap_socket(client, server_hostname=name))
        handshake.join()
        return client, server

    def transfer(self, sender, receiver, rate):
        """Goes on at so many bits a second until the test ends."""
        stop = threading.Event()

        def pump():
            started, sent = time.monotonic(), 0
            while not stop.wait(max(started + sent * 8 / rate - time.monotonic(), 0)):
                sender.sendall(bytes(8000))
                sent += 8000
                left = 8000
                while left:
                    left -= len(receiver.recv(left))

        thread = threading.Thread(target=pump)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(stop.set)

    def watch(self, download, upload):
        """The download is named by its TLS hello, and the upload by DNS alone."""
        screen = Screen(self.network, "-i", "uplink", "--capacity", "8M")
        self.addCleanup(screen.close)
        if not screen.read():
            self.assertEqual(screen.process.wait(60), NO_OPENGL)
            self.skipTest("there is no OpenGL")
        client, server = self.secure(*self.connect(LAPTOP, MIRROR, 443), MIRROR_NAME)
        self.transfer(server, client, download)
        self.transfer(*self.connect(DESKTOP, self.look_up(BACKUP_NAME, BACKUP), 873), upload)
        return screen

    def check(self, screen, direction, busiest, other):
        def overview():
            frame = screen.read()
            self.assertEqual(list(filter(PERSONAL.search, texts(frame))), [])
            services = [row[1] for row in rows_under(frame, "Top services") if len(row) > 1]
            return full_directions(frame) == [direction] and services[:2] == [busiest[1], other[1]]

        def conversations(key=""):
            return [tuple(row[:3]) for row in rows_under(screen.read(key), "Conversations")]

        wait_for(overview, "the service and the full direction")
        self.assertEqual(conversations("6")[:3], [busiest, other, (DESKTOP, "dns", RESOLVER)])
        diagram = [place for place in screen.read() if place[1] < 450]
        self.assertLessEqual({*busiest, *other}, set(texts(diagram)))
        self.transfer(*self.connect(LAPTOP, BACKUP, 22), TRICKLE)
        wait_for(lambda: (LAPTOP, "ssh", BACKUP_NAME) in conversations(), "a later conversation")
        screen.read("1")
        self.assertLessEqual({*busiest, *other}, set(texts(screen.read("H"))))

    def test_a_download_fills_the_way_in(self):
        screen = self.watch(STREAM, TRICKLE)
        self.check(screen, "In", (LAPTOP, "https", MIRROR_NAME), (DESKTOP, "rsync", BACKUP_NAME))

    def test_an_upload_fills_the_way_out(self):
        screen = self.watch(TRICKLE, STREAM)
        self.check(screen, "Out", (DESKTOP, "rsync", BACKUP_NAME), (LAPTOP, "https", MIRROR_NAME))
