"""Simulated instruments by their drivers' names, looking at one rock and one gas cell."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from specvigil.common.errors import InputError
from specvigil.simulators.analyser import SimulatedAnalyser
from specvigil.simulators.balance import SimulatedBalance
from specvigil.simulators.device import Port, Simulator, SocketPort
from specvigil.simulators.exports import OpusExporter, VisionExporter
from specvigil.simulators.faults import Faults
from specvigil.simulators.manifold import Manifold
from specvigil.simulators.modbus import SimulatedTransmitter, SimulatedValves
from specvigil.simulators.ocean import Optics
from specvigil.simulators.opus import SimulatedOpus
from specvigil.simulators.rock import Rock
from specvigil.simulators.scene import stopwatch
from specvigil.simulators.usb2000_serial import SerialUsb2000
from specvigil.simulators.usb2000_usb import UsbUsb2000

NAMES = (
    "opus",
    "opus-folder",
    "xds",
    "usb2000-serial",
    "usb2000",
    "visa",
    "balance",
    "balance-sbi",
    "modbus",
    "modbus-rtu",
)
ACTUATORS = ("manifold",)


@dataclass
class Laboratory:
    """The samples and the clock that simulators share."""

    folder: Path  # for exports and terminals, each under its instrument's name
    speed: float = 1  # simulated seconds in a real one
    interval: float = 1  # real seconds between exports
    seed: int = 0
    terminals: bool = False
    rates: Mapping[str, float] = field(default_factory=dict)
    delay: float = 15

    def __post_init__(self) -> None:
        clock = stopwatch(self.speed)
        self.rock, self.manifold = Rock(clock), Manifold(clock)

    def build(self, name: str, port: int = 0) -> Simulator:
        """Make the simulator of this name, on a TCP port or on any free one."""
        seed, folder = self.seed, self.folder / name
        faults = Faults(self.rates, seed, self.delay)
        match name:
            case "opus":
                return SimulatedOpus(SocketPort(port), self.manifold, faults, seed)
            case "opus-folder":
                return OpusExporter(folder, self.manifold, self.interval, faults, seed)
            case "xds":
                return VisionExporter(folder, self.rock, self.interval, faults, seed)
            case "usb2000-serial":
                return SerialUsb2000(self._serial(name, port), Optics(seed), faults, self.speed)
            case "usb2000":
                return UsbUsb2000(Optics(seed), faults, self.speed, port)
            case "visa":
                return SimulatedAnalyser(SocketPort(port), self.manifold, faults, seed)
            case "balance" | "balance-sbi":
                protocol = "mt-sics" if name == "balance" else "sbi"
                line = self._serial(name, port)
                return SimulatedBalance(line, self.rock.mass_g, protocol, faults, seed)
            case "modbus":
                return SimulatedTransmitter(SocketPort(port), self.manifold, False, faults, seed)
            case "modbus-rtu":
                line = self._serial(name, port)
                return SimulatedTransmitter(line, self.manifold, True, faults, seed)
            case "manifold":
                return SimulatedValves(SocketPort(port), self.manifold, False, faults, seed)
        known = ", ".join(NAMES + ACTUATORS)
        raise InputError(f"there is no simulator {name!r}. Use one of: {known}")

    def _serial(self, name: str, port: int) -> Port:
        if not self.terminals:
            return SocketPort(port)
        try:
            from specvigil.simulators.terminal import TerminalPort
        except ImportError as error:
            raise InputError(
                "this system has no pseudo-terminals. Serve serial instruments on TCP ports"
            ) from error
        self.folder.mkdir(parents=True, exist_ok=True)
        return TerminalPort(self.folder / name)


def toml_table(header: str, keys: Mapping[str, object]) -> str:
    """Write keys as a table of a station file."""
    return "\n".join([header, *(f"{key} = {_toml(value)}" for key, value in keys.items()), ""])


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
