"""A simulated device: a thread that answers on a port, and misbehaves when its faults say so."""

import select
import socket
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Protocol, Self

from specvigil.simulators.faults import Faults

TICK = 0.02  # seconds between looks at whether to stop


class Port(Protocol):
    """The device's end of a wire."""

    name: str  # as a station file gives it

    def receive(self) -> bytes:
        """Give what arrives within a tick."""

    def send(self, data: bytes) -> None:
        """Send bytes. With nobody listening, they are lost."""

    def baud(self) -> int | None:
        """The rate that the other end has set, where that can be known."""

    def unplug(self) -> None:
        """Break the connection. A new one can then be made."""

    def close(self) -> None:
        """Take the port away for good."""


class SocketPort(Port):
    """A TCP port on loopback, for one client at a time.

    As with a serial server, the device outlives connections: a late reply goes to the next client.
    """

    def __init__(self, number: int = 0) -> None:
        self._listener = socket.create_server(("127.0.0.1", number))
        self._client: socket.socket | None = None
        self.number: int = self._listener.getsockname()[1]
        self.name = f"socket://127.0.0.1:{self.number}"
        self.connections = 0

    def _accept(self) -> None:
        self.unplug()
        self._client = self._listener.accept()[0]
        self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.settimeout(5)
        self.connections += 1

    def receive(self) -> bytes:
        sockets = [self._listener, self._client] if self._client else [self._listener]
        ready = select.select(sockets, [], [], TICK)[0]
        if self._client and self._client in ready:
            with suppress(OSError):
                if data := self._client.recv(65536):
                    return data
            self.unplug()
        elif ready:
            self._accept()
        return b""

    def accept_newest(self) -> None:
        """Turn to the newest client."""
        while select.select([self._listener], [], [], 0)[0]:
            self._accept()

    def send(self, data: bytes) -> None:
        if self._client:
            with suppress(OSError):
                self._client.sendall(data)

    def baud(self) -> int | None:
        return None

    def unplug(self) -> None:
        if self._client:
            self._client.close()
            self._client = None

    def close(self) -> None:
        self.unplug()
        self._listener.close()


class _Stopped(Exception):
    pass


class Simulator(ABC):
    """Plays an instrument on a thread of its own, for the length of a `with` block."""

    table = "instrument"  # the kind of table that it has in a station file
    view = "sample"  # or "reference" (a white tile, a purged cell), or "dark"

    def __init__(self, faults: Faults | None) -> None:
        self.faults = faults or Faults()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)

    @abstractmethod
    def settings(self) -> dict[str, object]:
        """The keys of a station file that reach this simulator."""

    @abstractmethod
    def step(self) -> None:
        """Do the next thing, waiting for it if need be."""

    def pause(self, seconds: float) -> None:
        """Wait, unless the simulator is being stopped."""
        if self._stopping.wait(seconds):
            raise _Stopped

    def _run(self) -> None:
        with suppress(_Stopped):
            while not self._stopping.is_set():
                self.step()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()


class Device(Simulator):
    """A simulator that answers on a port."""

    def __init__(self, port: Port, faults: Faults | None) -> None:
        super().__init__(faults)
        self.port = port
        self._received = b""

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.port.close()

    def power_up(self) -> None:
        """Forget what a loss of power would."""
        self._received = b""

    def hears(self) -> bool:
        """Whether what arrives is understood. At a wrong baud rate it is not."""
        return True

    def _listen(self) -> None:
        self.pause(0)
        data = self.port.receive()
        if data and self.hears():
            self._received += data

    def read(self, count: int) -> bytes:
        """Wait for so many bytes."""
        while len(self._received) < count:
            self._listen()
        data, self._received = self._received[:count], self._received[count:]
        return data

    def read_line(self, end: bytes = b"\r\n") -> bytes:
        """Wait for a line, and give it without its end."""
        while end not in self._received:
            self._listen()
        line, _, self._received = self._received.partition(end)
        return line

    def reply(self, data: bytes, fault: str | None = None) -> None:
        """Send an answer, or do to it what the fault does."""
        if fault == "disconnect":
            self.port.send(data[: len(data) // 2])
            self.port.unplug()
            self.power_up()
        elif fault == "babble":
            end = time.monotonic() + self.faults.delay
            while time.monotonic() < end:
                self.port.send(self.faults.noise(256))
                self.stall(0.005)
        elif fault != "hang":
            if fault == "late":
                self.stall(self.faults.delay)
            self.port.send(self.faults.spoil(data, fault))

    def stall(self, seconds: float) -> None:
        """Be busy for a time, in which a client may give up and connect again."""
        self.pause(seconds)
        if isinstance(self.port, SocketPort):
            self.port.accept_newest()
