"""A USB2000 or USB2000+ as its bulk endpoints show it. `usb_bus` brings it to pyusb.

Each transfer crosses loopback as a line of JSON, so that the unit, with whatever it still has to
send, outlives the process that reads it.
"""

import errno
import json
import socketserver
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from specvigil.simulators.device import TICK, Simulator
from specvigil.simulators.faults import Faults
from specvigil.simulators.ocean import Optics

SPECTRA = 0x82


class UsbUsb2000(Simulator):
    """A USB2000, or a USB2000+ if its detector has 16 bits, or with `firmware` 3 a Flame-S."""

    high_speed = True  # otherwise 12 Mbit/s, as behind a USB 1.1 hub or an isolator

    def __init__(
        self,
        optics: Optics,
        faults: Faults | None = None,
        speed: float = 1,
        port: int = 0,
        firmware: int = 2,
    ) -> None:
        super().__init__(faults)
        self.optics, self.speed, self.firmware = optics, speed, firmware
        self.plus = optics.full_scale > 4095
        self.replies = 0x81 if self.plus else 0x87
        # For each endpoint, the transfers that wait, each with the time when it is ready.
        self.queues: dict[int, deque[tuple[float, bytes]]] = {
            SPECTRA: deque(),
            self.replies: deque(),
        }
        self.owner: object = None
        self.resets = 0
        self._trouble: str | None = None
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", port), _Connection)
        self._server.unit, self._server.timeout = self, TICK
        self.number = self._server.server_address[1]

    def settings(self) -> dict[str, object]:
        return {
            "driver": "usb2000",
            "usb_backend": ["specvigil.simulators.usb_bus", str(self.number)],
        }

    def step(self) -> None:
        self._server.handle_request()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._server.server_close()

    def transfer(self, client: object, action: str, *arguments: Any) -> Any:
        """Carry out one request of a process on the bus."""
        if action == "describe":
            command = 0x01 if self.plus else 0x02
            return 0x101E if self.plus else 0x1002, [command, self.replies, SPECTRA]
        with self._lock:
            if action == "reset":  # any process can, as on a real bus
                self.resets += 1
            elif self.owner not in (None, client):
                raise OSError(errno.EBUSY, "Resource busy")
            elif action in ("claim", "release"):
                self.owner = client if action == "claim" else None
        if action == "write":
            self._obey(bytes.fromhex(arguments[0]))
        return self._read(*arguments).hex() if action == "read" else None

    def _obey(self, command: bytes) -> None:
        code, value = command[0], int.from_bytes(command[1:], "little")
        answer = None
        if code == 0x01:
            self.optics.power_up()
            self.queues[SPECTRA].append((0, self._frame(np.full(2048, 100.0))))
        elif code == 0x02:
            self.optics.ms = value / 1000 if self.plus else value % 65536
        elif code == 0x03:
            self.optics.lamp = bool(value)
        elif code == 0x05:
            text = self.optics.slots[value] if value < len(self.optics.slots) else ""
            answer = command[:2] + text.encode("latin-1").ljust(15, b"\0")
        elif code == 0x09:
            self._scan()
        elif code == 0x6B:
            answer = bytes([value, 0, self.firmware << 4])
        elif code == 0xFE:
            answer = bytes(14) + bytes([0x80 if self.high_speed else 0, 0])
        if answer:
            self.queues[self.replies].append((0, answer))

    def _frame(self, counts: Any) -> bytes:
        pairs = counts.astype("<u2").view(np.uint8)
        if not self.plus:  # 64 low bytes, then their 64 high bytes, whose top bits are undefined
            pairs = (pairs.reshape(32, 64, 2) | np.array([0, 0xA0], np.uint8)).transpose(0, 2, 1)
        return bytes(pairs.tobytes()) + b"\x69"

    def _scan(self) -> None:
        condition = self.faults.next()
        fault, frame = condition.fault, self._frame(self.optics.scan(self.view, condition))
        ready = time.monotonic() + self.optics.ms / 1000 / self.speed
        self._trouble = fault
        # USB checks its packets, so damage shows as bytes out of step and not as changed ones.
        transfers = {
            "garbage": [self.faults.noise(64) + frame],
            "babble": [self.faults.noise(4097) for _ in range(24)],
            "short": [frame[-1:]],
        }.get(fault or "", [frame])
        if fault == "late":
            ready += self.faults.delay
        self.queues[SPECTRA].extend((ready, data) for data in transfers)

    def _read(self, endpoint: int, size: int, ms: int) -> bytes:
        trouble, self._trouble = self._trouble, None
        if trouble == "hang":
            raise _Stuck
        if trouble == "disconnect":
            self.optics.power_up()
            self.queues[SPECTRA].clear()
            raise OSError(errno.ENODEV, "No such device")
        queue = self.queues[endpoint]
        wait = max(0, queue[0][0] - time.monotonic()) if queue else float("inf")
        self._stopping.wait(min(wait, ms / 1000))
        if wait > ms / 1000:
            raise OSError(errno.ETIMEDOUT, "Operation timed out")
        data = queue.popleft()[1]
        if len(data) > size:
            queue.appendleft((0, data[size:]))
        return data[:size]


class _Stuck(Exception):
    """A read that ignores its timeout and never returns."""


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    unit: UsbUsb2000


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        unit = self.server.unit
        with suppress(OSError):
            for line in self.rfile:
                try:
                    reply = {"value": unit.transfer(self, *json.loads(line))}
                except _Stuck:
                    continue
                except OSError as error:
                    reply = {"error": [error.strerror, None, error.errno]}
                self.wfile.write(json.dumps(reply).encode() + b"\n")
        if unit.owner is self:  # the kernel frees what a dead process had claimed
            unit.owner = None
