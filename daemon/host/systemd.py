"""Tells systemd how the daemon is doing. Without systemd it does nothing."""

import os
import socket
import time
from contextlib import suppress


def notify(message: str) -> None:
    """Send systemd a message, such as "READY=1"."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):  # an abstract socket, which has no file
            address = "\0" + address[1:]
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.setblocking(False)
            link.sendto(message.encode(), address)


class Watchdog:
    """Keeps systemd from restarting a daemon that is working."""

    def __init__(self) -> None:
        limit = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6  # seconds
        self._period = limit / 4
        self._fed_at = 0.0

    def feed(self, moved_at: float) -> None:
        """Tell systemd that all is well, if the pipeline has moved since the last time."""
        if self._period and moved_at > self._fed_at + self._period:
            self._fed_at = time.monotonic()
            notify("WATCHDOG=1")
