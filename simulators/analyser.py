"""A Yokogawa AQ6370 on its LAN port, looking at an LED through 10 cm of the gas stream."""

from collections import deque

import numpy as np

from specvigil.simulators import gas
from specvigil.simulators.device import Device, SocketPort
from specvigil.simulators.faults import Condition, Faults
from specvigil.simulators.scene import band
from specvigil.spectra.spectrum import Floats


class SimulatedAnalyser(Device):
    """Sweeps when it is told to, once a client has logged in."""

    port: SocketPort
    password: bytes | None = None

    def __init__(
        self, port: SocketPort, stream: gas.GasSource, faults: Faults | None = None, seed: int = 0
    ) -> None:
        super().__init__(port, faults)
        self.stream = stream
        self.measured: deque[Floats] = deque(maxlen=100)  # in mW
        self._random = np.random.default_rng(seed)
        self._session = 0  # the connection that has logged in
        self._sense = {"WAV:STAR": 1600.0, "WAV:STOP": 1700.0, "SWE:POIN": 1001.0}
        self._nm = self._dbm = np.empty(0)
        self._condition = Condition()
        self._polls_left = -1

    def settings(self) -> dict[str, object]:
        return {"driver": "visa", "resource": f"TCPIP0::127.0.0.1::{self.port.number}::SOCKET"}

    def step(self) -> None:
        header, _, argument = self.read_line().decode("latin-1").upper().partition(" ")
        if header == "OPEN":
            self._say("AUTHENTICATE CRAM-MD5.")
            if argument == '"ANONYMOUS"':
                self.password = self.read_line()  # any will do for this user
                self._session = self.port.connections
                self._say("ready")
        elif self._session != self.port.connections:
            self.port.unplug()
        elif header == "*IDN?":
            self._say("YOKOGAWA,AQ6370D,SIMULATED,02.08")
        elif header.removeprefix(":SENS:") in self._sense:
            metres = "WAV" in header and not argument.endswith("NM")
            value = float(argument.removesuffix("NM")) * (1e9 if metres else 1)
            self._sense[header.removeprefix(":SENS:")] = value
        elif header in ("*CLS", ":ABOR", ":INIT"):
            self._polls_left = 2 if header == ":INIT" else -1
        elif header == ":STAT:OPER:EVEN?":
            self._polls_left -= 1
            if self._polls_left == 0:  # until now, the trace is the last sweep's
                self._sweep()
            self._say("1" if self._polls_left == 0 else "0")
        elif header == ":TRAC:X?":
            self._say(_listed(self._nm * 1e-9))
        elif header == ":TRAC:Y?":
            self._say(_listed(self._dbm), self._condition.fault)

    def _say(self, text: str, fault: str | None = None) -> None:
        self.reply(text.encode() + b"\r\n", fault)

    def _sweep(self) -> None:
        self._condition = self.faults.next()
        start, stop, points = self._sense.values()
        self._nm = np.linspace(start, stop, int(points))
        true_nm = self._nm + self._condition.shift
        mixture = self.stream.ppm() if self.view == "sample" else {}
        power = 0.01 * self._condition.lamp * band(true_nm, 1650, 60)
        if self.view == "dark":
            power = np.zeros_like(power)
        power = power * gas.transmittance(mixture, 1e7 / true_nm, path_cm=10)
        power = power + abs(self._random.normal(2e-6, 5e-7, len(power)))
        self.measured.append(power)
        self._dbm = 10 * np.log10(power)


def _listed(values: Floats) -> str:
    """Write numbers with Yokogawa's three-digit exponents, as in +8.45000000E-007."""
    return ",".join(f"{text[:-2]}0{text[-2:]}" for text in map("{:+.8E}".format, values))
