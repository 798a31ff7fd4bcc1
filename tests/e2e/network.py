"""A private network namespace to capture in, built with system calls alone so that it needs no tools or rights.

Nothing in it has an address or a route, and nothing speaks unless a test does.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from harness import PORTGLOW, Case, wait_for

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
RTM_NEWLINK, RTM_DELLINK, RTM_GETLINK = 16, 17, 18
NLM_F_REQUEST, NLM_F_ACK, NLM_F_DUMP, NLM_F_CREATE = 0x1, 0x4, 0x300, 0x400
IFLA_IFNAME, IFLA_MTU, IFLA_LINKINFO, IFLA_INFO_KIND, IFLA_INFO_DATA, VETH_INFO_PEER = 3, 4, 18, 1, 2, 1
IFF_UP, IFF_RUNNING, IFF_LOWER_UP = 0x1, 0x40, 0x10000
IFF_TUN_NO_PI, IFF_TAP_NO_PI, IFF_VNET_HDR = 0x1001, 0x1002, 0x4000
TUNSETIFF, TUNSETLINK = 0x400454CA, 0x400454CD
LIBC = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def from_child(open_files: Callable[[], list[int]]) -> list[int]:
    """Descriptors opened by a child process, which may change its namespaces as this one must not."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        if (child := os.fork()) == 0:
            try:
                socket.send_fds(theirs, [b"ok"], open_files())
            except OSError as error:
                theirs.send(str(error).encode())
            finally:
                os._exit(0)
        theirs.close()
        message, descriptors, _, _ = socket.recv_fds(ours, 1024, 2)
    os.waitpid(child, 0)
    if not descriptors:
        raise OSError(message.decode())
    return descriptors


def new_namespaces() -> list[int]:
    kinds = ["net"]
    if LIBC.unshare(CLONE_NEWNET):
        kinds.insert(0, "user")
        maps = {"setgroups": "deny", "uid_map": f"0 {os.getuid()} 1", "gid_map": f"0 {os.getgid()} 1"}
        checked(LIBC.unshare(CLONE_NEWUSER | CLONE_NEWNET))
        for name, text in maps.items():
            Path("/proc/self", name).write_text(text)
    # Otherwise every new interface announces itself.
    with contextlib.suppress(FileNotFoundError):
        Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
    return [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in kinds]


def attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def link(name: str, flags: int = 0, changed: int = 0) -> bytes:
    return struct.pack("IiII", 0, 0, flags, changed) + attribute(IFLA_IFNAME, name.encode() + b"\0")


class Network:
    """Raises OSError where the kernel refuses. Processes started with `preexec_fn=network.enter` run inside."""

    def __init__(self) -> None:
        self.namespaces = from_child(new_namespaces)
        self.privileged = len(self.namespaces) == 1
        self.netlink = self.socket(socket.AF_NETLINK)
        self.packets = self.socket(socket.AF_PACKET)

    def close(self) -> None:
        self.netlink.close()
        self.packets.close()
        for namespace in self.namespaces:
            os.close(namespace)

    def enter(self) -> None:
        for namespace in self.namespaces:
            checked(LIBC.setns(namespace, 0))

    def open(self, open_file: Callable[[], int]) -> int:
        return from_child(lambda: self.enter() or [open_file()])[0]

    def socket(self, family: int, kind: int = socket.SOCK_RAW, protocol: int = 0) -> socket.socket:
        return socket.socket(family, kind, protocol, self.open(lambda: socket.socket(family, kind, protocol).detach()))

    def request(self, kind: int, body: bytes, flags: int = 0) -> None:
        self.netlink.send(struct.pack("IHHII", 16 + len(body), kind, NLM_F_REQUEST | NLM_F_ACK | flags, 0, 0) + body)
        if error := -struct.unpack_from("i", self.netlink.recv(4096), 16)[0]:
            raise OSError(error, os.strerror(error))

    def set_up(self, name: str, up: bool = True) -> None:
        self.request(RTM_NEWLINK, link(name, IFF_UP if up else 0, IFF_UP))
        wait_for(self.settled, "the kernel to notice the carrier")

    def settled(self) -> bool:
        """A veth end may discard what is sent on it until the kernel has marked it as running, which can take a
        second. Asking about one interface makes recent kernels do so at once."""
        all_flags = []
        for index in self.indexes():
            self.netlink.send(struct.pack("IHHII4xi8x", 32, RTM_GETLINK, NLM_F_REQUEST, 0, 0, index))
            all_flags += struct.unpack_from("I", self.netlink.recv(1 << 16), 24)
        return all(bool(flags & IFF_RUNNING) == bool(flags & IFF_LOWER_UP) for flags in all_flags)

    def indexes(self) -> list[int]:
        self.netlink.send(struct.pack("IHHII16x", 32, RTM_GETLINK, NLM_F_REQUEST | NLM_F_DUMP, 0, 0))
        indexes, messages = [], b""
        while True:
            messages = messages or self.netlink.recv(1 << 16)
            size, kind = struct.unpack_from("IH", messages)
            if kind != RTM_NEWLINK:
                return indexes
            indexes += struct.unpack_from("i", messages, 20)
            messages = messages[size:]

    def add_veth(self, name: str, peer: str, up: bool = True) -> None:
        """What is sent on one end arrives at the other. Both take jumbo frames."""
        mtu = attribute(IFLA_MTU, struct.pack("I", 9000))
        data = attribute(IFLA_INFO_DATA, attribute(VETH_INFO_PEER, link(peer) + mtu))
        kind = attribute(IFLA_LINKINFO, attribute(IFLA_INFO_KIND, b"veth") + data)
        self.request(RTM_NEWLINK, link(name) + mtu + kind, NLM_F_CREATE)
        self.set_up(peer)
        self.set_up(name, up)

    def add_tun(self, name: str, hardware_type: int | None = None, flags: int = IFF_TUN_NO_PI) -> int:
        """Packets written to the descriptor arrive on the interface, which lasts until it is closed."""
        tun = self.open(lambda: os.open("/dev/net/tun", os.O_RDWR))
        fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", name.encode(), flags))
        if hardware_type is not None:
            fcntl.ioctl(tun, TUNSETLINK, hardware_type)
        self.set_up(name)
        return tun

    def remove(self, name: str) -> None:
        self.request(RTM_DELLINK, link(name))

    def send(self, name: str, frames: Iterable[bytes]) -> None:
        for frame in frames:
            self.packets.sendto(frame, (name, 0))

    @contextlib.contextmanager
    def trickling(self, name: str, frames: Iterable[bytes]) -> Iterator[None]:
        """Sends up to 5,000 frames a second in the background, for as long as the block and the frames last."""
        if (sender := os.fork()) == 0:
            try:
                for frame in frames:
                    self.send(name, [frame])
                    time.sleep(0.0002)
            finally:
                os._exit(0)
        try:
            yield
        finally:
            os.kill(sender, signal.SIGKILL)
            os.waitpid(sender, 0)

    def run(self, *command: object, **options: Any) -> subprocess.CompletedProcess[str]:
        options = {"capture_output": True, "text": True, "timeout": 300, **options}
        return subprocess.run(list(map(str, command)), preexec_fn=self.enter, **options)

    def configure(self, *commands: str) -> None:
        """Runs lines of `ip`, which must be installed."""
        result = self.run("ip", "-batch", "-", input="\n".join(commands))
        if result.returncode:
            raise OSError(result.stderr)
        wait_for(self.settled, "the carriers")


def rings(process: subprocess.Popen[bytes]) -> int:
    """Each has two listening sockets, for packets and for their sizes. A test's own sockets do not listen."""
    rows = Path(f"/proc/{process.pid}/net/packet").read_text().splitlines()
    return sum(row.split()[3] == "0003" for row in rows) // 2


class Listener:
    """A capturing program, started inside a network and waited for until it says that it is listening."""

    def __init__(self, network: Network, *command: object, **options: Any) -> None:
        self.files = contextlib.ExitStack()
        self.output, self.messages = (self.files.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=self.output, stderr=self.messages, preexec_fn=network.enter, **options
        )
        try:
            self.wait_to_say("listening on")
        except AssertionError:
            self.close()
            raise

    def said(self) -> str:
        return os.pread(self.messages.fileno(), 1 << 20, 0).decode()

    def wait_to_say(self, text: str, times: int = 1) -> None:
        wait_for(lambda: self.process.poll() is not None or self.said().count(text) >= times, repr(text))
        if self.said().count(text) < times:
            raise AssertionError(f"it ended without saying {text!r}: {self.said()}")

    def expect(self, text: str, action: Callable[[], None]) -> None:
        """Waits for `action` to make it say `text` once more."""
        before = self.said().count(text)
        action()
        self.wait_to_say(text, before + 1)

    def finish(self, stop: signal.Signals | None = signal.SIGINT) -> str:
        """Returns its standard output."""
        if stop:
            self.process.send_signal(stop)
        if self.process.wait(120):
            raise AssertionError(f"exit status {self.process.returncode}: {self.said()}")
        self.output.seek(0)
        return self.output.read().decode()

    def report(self, stop: signal.Signals | None = signal.SIGINT) -> dict[str, Any]:
        return json.loads(self.finish(stop))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.files.close()


class NetworkCase(Case):
    """Each test has its own network, in which frames sent on `wire0` arrive on `eth0`."""

    def setUp(self) -> None:
        super().setUp()
        try:
            self.network = Network()
            self.addCleanup(self.network.close)
            self.network.add_veth("eth0", "wire0")
        except OSError as error:
            self.skipTest(f"cannot make a network namespace with a veth pair: {error}")

    def linkable_network(self) -> tuple[Network, str]:
        """Another network, and the path that names it after `netns` in an `ip link` command."""
        if not self.network.privileged:
            self.skipTest("linking namespaces needs root")
        network = Network()
        self.addCleanup(network.close)
        return network, f"/proc/{os.getpid()}/fd/{network.namespaces[0]}"

    def open_tun(self) -> int:
        try:
            tun = self.network.add_tun("tun0")
        except OSError as error:
            self.skipTest(f"cannot make a tun interface: {error}")
        self.addCleanup(os.close, tun)
        return tun

    def listen(self, *arguments: object, **options: Any) -> Listener:
        listener = Listener(self.network, PORTGLOW, *arguments, "--report", "json", **options)
        self.addCleanup(listener.close)
        return listener
