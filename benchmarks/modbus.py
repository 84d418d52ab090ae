"""The Modbus server of a running daemon: `python -m benchmarks.station modbus`."""

import socket
import struct
import threading
import time
from datetime import datetime

import numpy as np
import psutil

from support.command import eventually
from support.servers import free_port, listening


class Client:
    """Reads a value's registers with bare sockets, so that it costs the machine little."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def read(self):
        self.socket.sendall(struct.pack(">3H2B2H", 1, 0, 6, 1, 4, 100, 4))
        value, status, _age = struct.unpack(">9xfHH", self.socket.recv(17, socket.MSG_WAITALL))
        return value, status


def _station(setup, name, count, interval, **tables):
    port = free_port()
    values = [
        {"address": 100 + 4 * n, "instrument": f"cell{n}", "value": "methane"} for n in range(count)
    ]
    output = {"kind": "modbus", "port": port, "values": values}
    return port, setup.station(name, count, interval, output=[output], **tables)


def latency(setup, seconds=30):
    """From a spectrum's time until a client that asks every millisecond has read its value."""
    port, station = _station(setup, "register", 1, 0.05)
    seen = []
    with station:
        eventually(lambda: listening(port) and station.counts()["results"] > 20)
        client, start = Client(port), time.time()
        while time.time() < start + seconds:
            seen.append((client.read()[0], time.time()))
            time.sleep(0.0005)
    values, times = np.array(seen).T
    delays = []
    for result in station.export():
        taken = datetime.fromisoformat(result["time"]).timestamp()
        if start < taken < start + seconds - 1 and "methane" in result["values"]:
            shown = (values == np.float32(result["values"]["methane"])) & (times > taken)
            delays.append(times[shown][0] - taken if shown.any() else seconds)
    median, high = 1000 * np.percentile(delays, [50, 99])
    return (
        "Spectrum to Modbus client at 20 Hz",
        f"median {median:.1f} ms, 99th percentile {high:.1f} ms",
    )


def ten_clients(setup, seconds=30):
    """Whether busy clients cost the instruments a poll, and the daemon's size meanwhile."""
    port, station = _station(setup, "clients", 3, 0.1, web={"port": free_port()})
    answers = []

    def poll():
        client, start = Client(port), time.monotonic()
        for turn in range(10 * seconds):
            time.sleep(max(0, start + turn / 10 - time.monotonic()))
            answers.append(client.read())

    with station:
        eventually(lambda: listening(port) and station.counts()["results"] > 30)
        before = station.counts()
        clients = [threading.Thread(target=poll) for _ in range(10)]
        for client in clients:
            client.start()
        for client in clients:
            client.join()
        after, megabytes = (
            station.counts(),
            psutil.Process(station.process.pid).memory_info().rss / 1e6,
        )
    missed, results = (after[key] - before[key] for key in ("missed_polls", "results"))
    return (
        "Ten Modbus clients and three instruments at 10 Hz, with the page",
        f"{missed} of {missed + results:,} polls missed; "
        f"{len(answers):,} of {100 * seconds:,} requests answered; {megabytes:.0f} MB",
    )
