"""A serial port whose reads end on time, and whose errors say what to fix."""

import errno
import time
from contextlib import suppress
from typing import Any

import serial
from pydantic import Field

from specvigil.common.settings import Settings
from specvigil.drivers.driver import InstrumentError

QUIET = 0.05  # seconds without a byte that count as a pause
BITS_A_BYTE = 11  # on the line, with its start, parity and stop bits


class SerialSettings(Settings):
    """A serial port, and how long to wait for an answer on it."""

    port: str = Field(min_length=1)  # a device, or a pyserial URL such as socket://host:port
    timeout: float = Field(3, gt=0)  # seconds of silence after which an answer is overdue


class SerialLine:
    """An open serial port. Every failure is an InstrumentError."""

    def __init__(self, settings: SerialSettings, baud: int, **framing: Any) -> None:
        self.name = settings.port
        self._timeout = settings.timeout
        try:
            # One short timeout for good: pyserial reconfigures the port whenever it changes.
            self._port = serial.serial_for_url(
                self.name, baud, timeout=QUIET, exclusive=True, do_not_open=True, **framing
            )
            if not self.name.startswith("rfc2217:"):  # which has no write timeout
                self._port.write_timeout = settings.timeout
            self._port.open()
        except Exception as error:  # termios raises errors of its own through pyserial
            raise InstrumentError(f"cannot open {self.name}: {self._cure(error)}") from error

    def _cure(self, error: Exception) -> str:
        code = getattr(error, "errno", None)
        if code == errno.EACCES:
            return "permission denied. Add this user to the port's group (dialout) and log in again"
        if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
            return "another program has it open. Close that program"
        if "://" in self.name:
            return f"{error}. Check the address, and that the serial server is on"
        if code == errno.ENOENT or "FileNotFoundError" in str(error):
            from serial.tools.list_ports import comports  # it loads system libraries

            found = ", ".join(sorted(port.device for port in comports())) or "none"
            return f"there is no such port. Check the cable and `port`. Ports found: {found}"
        return f"{error}. Check `port` and the serial settings"

    def close(self) -> None:
        """Let go of the port."""
        with suppress(OSError):
            self._port.close()

    def set_baud(self, baud: int) -> None:
        """Change the line's rate."""
        try:
            self._port.baudrate = baud
        except Exception as error:
            raise self._lost(error) from error

    def write(self, data: bytes) -> None:
        """Send bytes."""
        try:
            self._port.write(data)
        except OSError as error:
            raise self._lost(error) from error

    def read(self, count: int, *, until: bytes = b"", wait: float = 0) -> bytes:
        """Read `count` bytes, or fewer that end in one of `until`, but never a fragment.

        `wait` is how long the instrument is expected to work before it answers.
        """
        data = b""
        overdue = time.monotonic() + wait + self._timeout
        end = overdue + 2 * self._duration(count)
        while len(data) < count and not (data and data[-1] in until):
            late = time.monotonic() > min(overdue, end)
            if more := self.poll(1 if until else count - len(data)):
                data += more
                overdue = time.monotonic() + self._timeout
            if (late and not more) or time.monotonic() > end + self._timeout:
                what = f"stopped after {data[-24:]!r}" if data else "did not answer"
                raise InstrumentError(
                    f"{self.name} {what}. Check the instrument's power, its cable and `baud`"
                )
        return data

    def poll(self, count: int) -> bytes:
        """Read what comes within one short pause, up to `count` bytes."""
        try:
            return bytes(self._port.read(count))
        except OSError as error:
            raise self._lost(error) from error

    def waiting(self) -> bool:
        """Whether bytes have arrived that nothing has read."""
        try:
            return bool(self._port.in_waiting)
        except OSError as error:
            raise self._lost(error) from error

    def drain(self, limit: int) -> bytes:
        """Read everything up to the next pause. More than `limit` bytes is a failure."""
        data = b""
        end = time.monotonic() + self._duration(limit) + self._timeout
        while more := self.poll(limit):
            data += more
            if len(data) > limit or time.monotonic() > end:
                raise InstrumentError(
                    f"{self.name} keeps sending unasked. Turn off its automatic output, "
                    "and check `port` and `baud`"
                )
        return data

    def _duration(self, count: int) -> float:
        return count * BITS_A_BYTE / int(self._port.baudrate)

    def _lost(self, error: Exception) -> InstrumentError:
        return InstrumentError(f"lost {self.name} ({error}). Check the cable and the handshake")
