"""A Bruker FTIR, through the HTTP command server of the OPUS program that runs it."""

import socket
import time
from contextlib import suppress
from typing import Annotated

import numpy as np
from pydantic import Field

from specvigil.common.server import Host
from specvigil.common.settings import Settings
from specvigil.drivers.driver import Driver, InstrumentError, ReferenceKind, SampleError
from specvigil.spectra.spectrum import NO_CHANNELS, Signal, Spectrum

BLOCKS = {"absorbance": "AB", "transmittance": "TR", "reflectance": "Refl", "counts": "ScSm"}
LONGEST_REPLY = 32_000_000  # bytes: over a million points

FAILED = "Error in Opus Command Line Execution - ID: "
OTHER_CLIENT = "Check that nobody else is loading or unloading files in OPUS"
UNSUPPORTED = "This version of OPUS may not support the command"
CURES = {
    "File not Found": OTHER_CLIENT,
    "File not loaded": OTHER_CLIENT,
    "No Filename or Filenumber defined": OTHER_CLIENT,
    "No Blocktype defined": OTHER_CLIENT,
    "Unknown blocktype": "Choose another `signal`",
    "Error Reading File": "Check the disk that OPUS saves to",
    f"{FAILED}1": f"It is not a command. {UNSUPPORTED}",
    f"{FAILED}2": f"The command is unknown. {UNSUPPORTED}",
    f"{FAILED}3": "A bracket is missing. Check `experiment` and `experiment_folder`",
    f"{FAILED}4": "The function is unavailable. Check the OPUS licence and the user's rights",
    f"{FAILED}5": f"A parameter's name is wrong. {UNSUPPORTED}",
    f"{FAILED}6": "Parameters are missing. Check that the experiment file is complete",
    f"{FAILED}7": "A file's name is wrong. Check `experiment` and `experiment_folder`",
    f"{FAILED}8": "A file is missing or corrupt. Check `experiment` and `experiment_folder`",
    f"{FAILED}9": "The measurement could not finish. Try the experiment by hand in OPUS",
}

# OPUS quotes with ' and has no escapes, so a name holds none of its punctuation.
Name = Annotated[str, Field(pattern=r"^[ !$&(-:=@-z~\u00a0-\u00ff]+$")]


class OpusSettings(Settings):
    """Where OPUS listens, and the experiment that it is to run."""

    host: Host = "127.0.0.1"
    port: int = Field(80, ge=1, le=65535)
    experiment: Name
    experiment_folder: Name
    signal: Signal = "absorbance"
    scans: int | None = Field(None, ge=1)
    background_scans: int | None = Field(None, ge=1)
    resolution: float | None = Field(None, gt=0)
    timeout: float = Field(10, gt=0)
    measure_timeout: float = Field(300, gt=0)


class Opus(Driver[OpusSettings]):
    """Tells OPUS to measure, and reads the spectrum back."""

    schema = OpusSettings
    takes = ("reference",)
    noisy = True
    flow_cell = True
    _warned = False
    _x = NO_CHANNELS

    @classmethod
    def names_samples(cls, settings: OpusSettings) -> bool:
        return False

    @property
    def deadline(self) -> float:
        return self.settings.measure_timeout + 8 * self.settings.timeout

    def open(self) -> str:
        version = self._exchange("GET_VERSION_EXTENDED", self.settings.timeout)[0]
        if not version[0].isdigit():
            raise InstrumentError(
                f"{self._address} answered {version[:60]!r}, so it is not OPUS. Check `port`"
            )
        self._check_status()
        return f"OPUS {version} at {self._address}"

    def acquire(self) -> Spectrum:
        return self._measure(self.settings.signal, self.settings.scans)

    def close(self) -> None:
        """Do nothing: each command has a connection of its own, so no reply can stray."""

    def measure_reference(self, kind: ReferenceKind) -> Spectrum:
        if kind not in self.takes:
            return super().measure_reference(kind)
        # Measured as a sample: MeasureReference would replace OPUS's background unchecked.
        return self._measure("counts", self.settings.background_scans)

    def adopt_reference(self, kind: ReferenceKind) -> None:
        if self.settings.signal != "counts":
            self._run("MeasureReference", NSR=self.settings.background_scans)

    def advice(self) -> str | None:
        return "OPUS shows an instrument warning. Open its status light" if self._warned else None

    @property
    def _address(self) -> str:
        return f"{self.settings.host}:{self.settings.port}"

    def _check_status(self) -> None:
        status = self._ask("DIAG_STATUS")[:1]
        if status == ["-1"]:
            raise InstrumentError(
                "OPUS has no spectrometer. Check the instrument's power and cable"
            )
        if status not in (["0"], ["1"]):
            raise InstrumentError("OPUS reports an instrument error. Open its status light")
        self._warned = status == ["1"]

    def _measure(self, signal: Signal, scans: int | None) -> Spectrum:
        self._check_status()
        reply = self._run("MeasureSample", NSS=scans)
        if len(reply) < 3 or not reply[2].isdecimal():
            raise InstrumentError(f"OPUS named no file for its measurement: {reply[:4]!r:.120}")
        file = reply[2]
        try:
            if self._ask(f"READ_FROM_FILE {file}")[-1:] != [file]:
                raise InstrumentError(f"OPUS selected another file than {file}. {OTHER_CLIENT}")
            self._ask(f"READ_FROM_BLOCK {BLOCKS[signal]}")
            self._ask("DATA_VALUES")
            spectrum = self._parse(self._ask("READ_DATA"), signal)
        except (InstrumentError, SampleError):
            with suppress(InstrumentError):
                self._ask(f"UNLOAD_FILE {file}")
            raise
        self._ask(f"UNLOAD_FILE {file}")  # OPUS keeps every file in memory until it is told
        return spectrum

    def _parse(self, lines: list[str], signal: Signal) -> Spectrum:
        try:
            numbers = np.array(lines[:-1], dtype=float)
            count, first, last, scale = numbers[:4]
            whole = lines[-1] == "OK" and count == len(numbers) - 4 > 1 and first != last
        except ValueError:
            whole = False
        if not (whole and np.isfinite(numbers).all()):
            ending = lines[-1][:60] if lines else ""
            raise InstrumentError(
                f"OPUS sent a damaged spectrum, ending {ending!r}. "
                + CURES.get(ending, "Check the network")
            )
        x = np.linspace(first, last, int(count))
        if not np.array_equal(x, self._x):
            self._x = x
        exposure = f"{self.settings.experiment}, {len(x)} points from {first:.0f} to {last:.0f}"
        if self.settings.resolution:
            exposure += f", resolution {self.settings.resolution:g}"
        return Spectrum(self._x, numbers[4:] * scale, "1/cm", signal, exposure=exposure)

    def _run(self, function: str, **scans: int | None) -> list[str]:
        """Run one of OPUS's functions with the experiment, and wait until it has finished."""
        settings = self.settings
        # Each time, as OPUS forgets it on a restart: without it, a function returns unfinished.
        self._ask("REQUEST_MODE")
        parameters = {
            "EXP": f"'{settings.experiment}'",
            "XPP": f"'{settings.experiment_folder}'",
            "MDM": 0,  # no prompt on the screen
            "RES": f"{settings.resolution:g}" if settings.resolution else None,
            **scans,
        }
        text = ", ".join(f"{key}={value}" for key, value in parameters.items() if value is not None)
        return self._ask(f"COMMAND_LINE {function} (0, {{{text}}});", settings.measure_timeout)

    def _ask(self, command: str, seconds: float | None = None) -> list[str]:
        """Send a command, and give the lines that follow its OK."""
        first, *rest = self._exchange(command, seconds or self.settings.timeout)
        if first == "OK":
            return rest
        if first == "Block not found":
            raise SampleError(
                f"OPUS saved no {command.split()[-1]} block. Take a background, and tick that "
                "block under 'Data blocks to be saved' in the experiment"
            )
        cure = CURES.get(first, "Look for a message on the OPUS screen")
        raise InstrumentError(f"OPUS answered {first[:80]!r} to {command}. {cure}")

    def _exchange(self, command: str, seconds: float) -> list[str]:
        """Send a command on a new connection, and give the lines of the reply."""
        # A raw socket, as the reply has no status line or headers for an HTTP library to find.
        request = f"GET /OpusCommand.htm?{command.replace(' ', '%20')}\r\n\r\n".encode("cp1252")
        end = time.monotonic() + seconds
        try:
            address = (self.settings.host, self.settings.port)
            connection = socket.create_connection(address, min(seconds, self.settings.timeout))
        except (OSError, UnicodeError) as error:
            raise InstrumentError(
                f"cannot reach OPUS at {self._address} ({error}). Start OPUS with /HTTPSERVER=ON, "
                "and check `host`, `port` and the firewall"
            ) from error
        reply = bytearray()
        try:
            with connection:
                connection.sendall(request)
                while True:
                    if (left := end - time.monotonic()) <= 0:
                        raise TimeoutError
                    connection.settimeout(left)
                    if not (more := connection.recv(65536)):
                        break
                    reply += more
                    if len(reply) > LONGEST_REPLY:
                        raise InstrumentError(f"{self._address} sends without end. Check `port`")
        except TimeoutError as error:
            raise InstrumentError(
                f"OPUS did not finish {command} in {seconds:g} s. Close any dialogue on its "
                "screen, or raise `measure_timeout` for a long measurement"
            ) from error
        except OSError as error:
            raise InstrumentError(f"lost OPUS during {command} ({error}). Restart it") from error
        lines = [
            text for line in reply.decode("cp1252", "replace").split("\n") if (text := line.strip())
        ]
        if not lines:
            raise InstrumentError(f"OPUS gave no answer to {command}. Restart it")
        return lines
