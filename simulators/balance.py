"""A balance under the rock."""

from collections import deque
from collections.abc import Callable

import numpy as np

from specvigil.simulators.device import Device, Port
from specvigil.simulators.faults import Faults
from specvigil.simulators.rock import DRY_MASS_G


class SimulatedBalance(Device):
    """Answers MT-SICS or SBI with the mass that `mass_g` gives."""

    unit, per_gram = "g", 1.0
    stable = True

    def __init__(
        self,
        port: Port,
        mass_g: Callable[[], float],
        protocol: str = "mt-sics",
        faults: Faults | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(port, faults)
        self.mass_g, self.protocol = mass_g, protocol
        self.commands: deque[bytes] = deque(maxlen=100)
        self.measured: deque[float] = deque(maxlen=100)
        self._random = np.random.default_rng(seed)

    def settings(self) -> dict[str, object]:
        return {
            "driver": "balance",
            "port": self.port.name,
            "protocol": self.protocol,
            "dry_mass_g": DRY_MASS_G,
        }

    def hears(self) -> bool:
        return self.port.baud() in (None, 1200 if self.protocol == "sbi" else 9600)

    def step(self) -> None:
        command = self.read_line()
        self.commands.append(command)
        sbi = self.protocol == "sbi"
        if command in ((b"\x1bP",) if sbi else (b"S", b"SI")):
            self._weigh(sbi)
        elif not sbi:
            self.reply(b'I4 A "SIM0922"\r\n' if command == b"I4" else b"ES\r\n")
        elif command == b"\x1bx1_":
            self.reply(b"SIM2202-1S    \r\n")

    def _weigh(self, sbi: bool) -> None:
        condition = self.faults.next()
        grams = round(self.mass_g() + condition.shift + self._random.normal(0, 0.004), 3)
        self.measured.append(grams)
        value = grams * self.per_gram
        if condition.fault == "saturation":
            line = "Stat        High    " if sbi else "S +"
        elif sbi:
            sign = "-" if value < 0 else "+"
            unit = self.unit if self.stable else ""
            line = f"N     {sign} {abs(value):8.3f} {unit:3}"
        else:
            line = f"S {'S' if self.stable else 'D'} {value:10.3f} {self.unit}"
        self.reply(line.encode() + b"\r\n", condition.fault)
