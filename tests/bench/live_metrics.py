"""Reads the packet counts of a portglow that runs inside a test network with `--metrics METRICS_PORT`."""

import re
import socket
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from network import Network

METRICS_PORT = 9876


def scrape(network: Network) -> tuple[int, int]:
    """Packets counted so far, and packets dropped."""
    with network.socket(socket.AF_INET, socket.SOCK_STREAM) as client:
        client.settimeout(60)
        client.connect(("127.0.0.1", METRICS_PORT))
        client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        text = b"".join(iter(lambda: client.recv(1 << 16), b"")).decode()
    counted, dropped = (re.findall(rf"^portglow_{kind}packets_total (\d+)", text, re.M) for kind in ("", "dropped_"))
    return sum(map(int, counted)), sum(map(int, dropped))
