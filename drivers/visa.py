"""A SCPI optical spectrum analyser, through VISA. The commands default to Yokogawa's AQ637x."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Literal, Self

import numpy as np
import pyvisa
from pydantic import Field, model_validator
from pyvisa.resources import MessageBasedResource

from specvigil.common.settings import Settings
from specvigil.drivers.driver import Driver, InstrumentError, ReferenceKind
from specvigil.spectra.spectrum import NO_CHANNELS, Floats, Spectrum

LONGEST_REPLY = 8_000_000  # bytes: twice the AQ637x's 200,001 points
IDENTITY = re.compile(r"[A-Za-z][ -~]*,[ -~]*")  # maker, model, and so on
CHALLENGE = re.compile(r".*AUTHENTICATE.*", re.IGNORECASE)
LATE_REPLIES = 3  # that may still be on their way from before a reopening
Command = Annotated[str, Field(pattern=r"^[ -~]*$")]


class Commands(Settings):
    """The analyser's SCPI commands."""

    login: list[Command] | None = None  # each is answered; unset, Yokogawa's on a socket
    identify: Command = "*IDN?"
    setup: list[Command] = Field(default=[":FORM:DATA ASCII", ":INIT:SMOD 1"])
    start: Command = ":SENS:WAV:STAR {}nm"
    stop: Command = ":SENS:WAV:STOP {}nm"
    points: Command = ":SENS:SWE:POIN {}"
    sweep: list[Command] = Field(default=["*CLS", ":INIT"])
    finished: Command = ":STAT:OPER:EVEN?"  # its bit 0 is set once the sweep is over
    abort: Command = ":ABOR"
    x: Command = ":TRAC:X? TRA"
    y: Command = ":TRAC:Y? TRA"
    termination: Literal["\r\n", "\n"] = "\r\n"


class VisaSettings(Settings):
    """The analyser's address, its sweep, and the units in which it answers."""

    resource: str = Field(min_length=1)
    library: str = "@py"
    start_nm: float | None = Field(None, gt=0)
    stop_nm: float | None = Field(None, gt=0)
    sweep_points: int | None = Field(None, ge=2)
    x_unit: Literal["m", "nm"] = "m"
    y_unit: Literal["dBm", "linear"] = "dBm"
    timeout: float = Field(10, gt=0)
    sweep_timeout: float = Field(120, gt=0)
    commands: Commands = Commands()

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.start_nm and self.stop_nm and self.start_nm >= self.stop_nm:
            raise ValueError("start_nm must be below stop_nm")
        return self


class Visa(Driver[VisaSettings]):
    """Runs one sweep at each poll, and reads its trace."""

    schema = VisaSettings
    takes = ("dark", "reference")
    noisy = True
    _resource: MessageBasedResource | None = None
    _x = NO_CHANNELS

    @classmethod
    def names_samples(cls, settings: VisaSettings) -> bool:
        return False

    @property
    def deadline(self) -> float:
        return self.settings.sweep_timeout + 20 * self.settings.timeout

    def open(self) -> str:
        settings, commands = self.settings, self.settings.commands
        with self._explained("opening"):
            # The manager is shared by every instrument, so it is never closed.
            resource = pyvisa.ResourceManager(settings.library).open_resource(
                settings.resource, open_timeout=round(settings.timeout * 1000)
            )
            assert isinstance(resource, MessageBasedResource), "it takes no text commands"
            self._resource = resource
            resource.timeout = settings.timeout * 1000
            resource.read_termination = "\n"
            resource.write_termination = commands.termination
        self._log_in()
        self._identity = self._ask_past_late_replies(commands.identify, IDENTITY)
        self._send(commands.abort, *commands.setup)
        for command, value in (
            (commands.start, settings.start_nm),
            (commands.stop, settings.stop_nm),
            (commands.points, settings.sweep_points),
        ):
            if value:
                self._send(command.replace("{}", f"{value:.10g}"))
        return f"{self._identity} at {settings.resource}"

    def acquire(self) -> Spectrum:
        settings, commands = self.settings, self.settings.commands
        self._sweep()
        x = self._numbers(commands.x) * (1e9 if settings.x_unit == "m" else 1)
        y = self._numbers(commands.y)
        if len(x) != len(y) or len(x) < 2 or not (np.diff(x) > 0).all():
            raise InstrumentError(
                f"the analyser's {len(x)} wavelengths and {len(y)} levels make no spectrum. "
                "Check that trace A is in write mode, and the connection"
            )
        if not 50 < x[0] < x[-1] < 1e5:
            raise InstrumentError(
                f"the sweep starts at {x[0]:g} nm. Set the analyser to wavelength; check `x_unit`"
            )
        if settings.y_unit == "dBm":
            if y.min() > -1 or y.max() > 100:
                raise InstrumentError(
                    'the levels are not in dBm. Set a log scale, or y_unit = "linear"'
                )
            y = 10 ** (y / 10)  # mW, so that a ratio to a reference is a transmittance
        if not np.array_equal(x, self._x):
            self._x = x
        exposure = f"{self._identity}, {len(x)} points from {x[0]:.2f} to {x[-1]:.2f} nm"
        exposure = "; ".join([exposure, settings.y_unit, *commands.setup])
        return Spectrum(self._x, y, "nm", "counts", exposure=exposure)

    def measure_reference(self, kind: ReferenceKind) -> Spectrum:
        return self.acquire()

    def close(self) -> None:
        if self._resource is not None:
            with suppress(pyvisa.Error, OSError):
                self._resource.close()
            self._resource = None

    def _log_in(self) -> None:
        login = self.settings.commands.login
        if login is None and self.settings.resource.upper().endswith("::SOCKET"):
            self._ask_past_late_replies('OPEN "anonymous"', CHALLENGE)
            if (reply := self._ask(" ")).lower() != "ready":  # a space stands for no password
                raise InstrumentError(
                    f"the analyser answered {reply[:40]!r} to the login. Allow the user anonymous"
                )
        for command in login or ():
            self._ask(command)

    def _ask_past_late_replies(self, command: str, expected: re.Pattern[str]) -> str:
        """Ask, and drop what comes before the expected reply. Replies come in order."""
        reply = self._ask(command)
        for _ in range(LATE_REPLIES):
            if expected.fullmatch(reply):
                break
            try:
                reply = self._read(command)
            except InstrumentError:
                break
        if not expected.fullmatch(reply):
            raise self._unexpected(command, reply)
        return reply

    def _sweep(self) -> None:
        commands = self.settings.commands
        self._send(*commands.sweep)
        end = time.monotonic() + self.settings.sweep_timeout
        while not int(self._numbers(commands.finished, count=1)[0]) & 1:
            if time.monotonic() > end:
                self._send(commands.abort)
                raise InstrumentError("the sweep did not finish. Raise `sweep_timeout`")
            time.sleep(0.05)

    def _numbers(self, command: str, count: int | None = None) -> Floats:
        reply = self._ask(command)
        with suppress(ValueError):
            numbers = np.array(reply.split(","), dtype=float)
            if np.isfinite(numbers).all() and count in (None, len(numbers)):
                return numbers
        raise self._unexpected(command, reply)

    def _send(self, *commands: str) -> None:
        assert self._resource is not None
        for command in filter(None, commands):
            with self._explained(command):
                self._resource.write(command)

    def _ask(self, command: str) -> str:
        assert self._resource is not None
        with self._explained(command):
            self._resource.write(command)
        return self._read(command)

    def _read(self, command: str) -> str:
        assert self._resource is not None
        # In pieces, as pyvisa's own read follows a babbling instrument for ever.
        reply = bytearray()
        end = time.monotonic() + 5 * self.settings.timeout
        while not reply.endswith(b"\n"):
            if len(reply) > LONGEST_REPLY or time.monotonic() > end:
                raise self._unexpected(command, "a reply without end")
            with self._explained(command):
                reply += self._resource.read_bytes(4096, break_on_termchar=True)
        return reply.decode("ascii", "replace").strip()

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # pyvisa-py raises even plain Exception
            raise InstrumentError(
                f"{self.settings.resource} failed at {doing!r} ({error}). Check `resource`, that "
                "the analyser's remote interface is on, and that no other program is connected"
            ) from error

    def _unexpected(self, command: str, reply: str) -> InstrumentError:
        return InstrumentError(
            f"the analyser answered {reply[:40]!r} to {command}. Check the link and `commands`"
        )
