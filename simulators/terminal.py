"""A pseudo-terminal, which a driver opens as it does a real serial port. POSIX only."""

import os
import select
import termios
import tty
from contextlib import suppress
from pathlib import Path

from specvigil.common.errors import InputError
from specvigil.simulators.device import TICK, Port

RATES = {getattr(termios, f"B{rate}"): rate for rate in (1200, 2400, 4800, 9600, 19200, 38400)}


class TerminalPort(Port):
    """A pseudo-terminal behind a link, which follows it when it is unplugged, as udev's do."""

    def __init__(self, link: Path) -> None:
        if os.path.lexists(link):
            raise InputError(f"{link} exists. Remove it, or choose another path for the terminal")
        self._link = link
        self.name = str(link.absolute())
        self._plug()

    def _plug(self) -> None:
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self._link.symlink_to(os.ttyname(self._far))

    def receive(self) -> bytes:
        return os.read(self._near, 4096) if select.select([self._near], [], [], TICK)[0] else b""

    def send(self, data: bytes) -> None:
        # What nobody reads is lost, as on a wire.
        while data and select.select([], [self._near], [], 1)[1]:
            with suppress(BlockingIOError):
                data = data[os.write(self._near, data) :]

    def baud(self) -> int | None:
        return RATES.get(termios.tcgetattr(self._far)[5], 0)

    def unplug(self) -> None:
        self.close()
        self._plug()

    def close(self) -> None:
        self._link.unlink(missing_ok=True)
        os.close(self._near)
        os.close(self._far)
