"""OPUS's HTTP command server, in front of an FTIR whose cell holds the gas stream."""

import re
from collections import deque

import numpy as np

from specvigil.simulators import gas
from specvigil.simulators.device import Device, SocketPort
from specvigil.simulators.faults import Faults
from specvigil.spectra.spectrum import Floats

FUNCTION = re.compile(r"(\w+) ?\(0, \{(.*)\}\);")
PARAMETERS = {"EXP", "XPP", "NSS", "NSR", "RES", "MDM"}
SCALE = 0.5


def _failure(number: int) -> list[str]:
    return [f"Error in Opus Command Line Execution - ID: {number}"]


class SimulatedOpus(Device):
    """Answers OPUS's commands, and keeps its background and loaded files."""

    port: SocketPort
    status = 0

    def __init__(
        self, port: SocketPort, stream: gas.GasSource, faults: Faults | None = None, seed: int = 0
    ) -> None:
        super().__init__(port, faults)
        self.stream = stream
        self._random = np.random.default_rng(seed)
        self.background: Floats | None = gas.single_beam({}, self._random)
        self.files: dict[str, dict[str, Floats]] = {}  # those loaded, by number, then by block
        self.measured: deque[dict[str, Floats]] = deque(maxlen=100)
        self.refusals: dict[str, str] = {}  # a command, and the error to answer it with once
        self._count = 0
        self._fault: str | None = None
        self.power_up()

    def settings(self) -> dict[str, object]:
        return {
            "driver": "opus",
            "port": self.port.number,
            "experiment": "gas.xpm",
            "experiment_folder": r"C:\xpm",
        }

    def power_up(self) -> None:
        super().power_up()
        self.files.clear()
        self._file = self._block = ""
        self._waits = False

    def stall(self, seconds: float) -> None:
        self.pause(seconds)  # a reply belongs to its own connection, however late

    def step(self) -> None:
        request = self.read_line(b"\r\n\r\n").decode("cp1252", "replace").split()
        query = request[1].removeprefix("/OpusCommand.htm?") if len(request) > 1 else ""
        command, _, argument = query.replace("%20", " ").partition(" ")
        refusal = self.refusals.pop(command, None)
        lines = [refusal] if refusal else self._answer(command, argument)
        fault = self._fault if command == "READ_DATA" else None
        self.reply("\n".join(["", *lines, ""]).encode("cp1252"), fault)
        if fault != "hang":
            self.port.unplug()

    def _answer(self, command: str, argument: str) -> list[str]:
        match command:
            case "GET_VERSION":
                return ["20190310"]
            case "GET_VERSION_EXTENDED":
                return ["8.2 Build: 8, 2, 28 20190310"]
            case "DIAG_STATUS":
                return ["OK", str(self.status)]
            case "REQUEST_MODE":
                self._waits = True
                return ["OK"]
            case "DATA_VALUES":
                return ["OK"]
            case "COMMAND_LINE":
                return self._function(argument)
            case "READ_FROM_FILE" | "UNLOAD_FILE":
                if argument not in self.files:
                    return ["File not loaded"]
                self._file, self._block = argument, ""
                if command == "UNLOAD_FILE":
                    del self.files[argument]
                return ["OK", _path(argument), argument]
            case "READ_FROM_BLOCK" | "READ_DATA" if self._file not in self.files:
                return ["No Filename or Filenumber defined"]
            case "READ_FROM_BLOCK":
                if argument not in self.files[self._file]:
                    return ["Block not found"]
                self._block = argument
                return ["OK"]
            case "READ_DATA":
                if not self._block:
                    return ["No Blocktype defined"]
                y = self.files[self._file][self._block][::-1] / SCALE  # high wavenumbers first
                head = [str(len(y)), f"{gas.AXIS[-1]:f}", f"{gas.AXIS[0]:f}", str(SCALE)]
                return ["OK", *head, *map("{:.8g}".format, y.tolist()), "OK"]
        return _failure(2)

    def _function(self, text: str) -> list[str]:
        if not (call := FUNCTION.fullmatch(text)):
            return _failure(3)
        names = set(re.findall(r"(\w+)=(?:'[^']*'|[^,]*)", call[2]))
        if call[1] not in ("MeasureSample", "MeasureReference"):
            return _failure(2)
        if not names <= PARAMETERS:
            return _failure(5)
        if not names >= {"EXP", "XPP"}:
            return _failure(6)
        if not self._waits:
            return ["OK", "1"]  # a thread's number, and no result
        condition = self.faults.next()
        mixture = self.stream.ppm() if self.view == "sample" else {}
        beam = np.minimum(
            condition.lamp * gas.single_beam(mixture, self._random, condition.shift), 1.5
        )
        if call[1] == "MeasureReference":
            self.background = beam
            return ["OK"]
        blocks = {"ScSm": beam}
        if self.background is not None:
            blocks |= {"AB": gas.ratio(beam, self.background), "TR": beam / self.background}
        self._count += 1
        self._fault, number = condition.fault, str(self._count)
        self.files[number] = blocks
        self.measured.append(blocks)
        return ["OK", "1", _path(number), number, "0"]


def _path(number: str) -> str:
    return rf'"C:\Données\gas.{number}" 1'
