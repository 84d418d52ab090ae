"""What goes wrong with a simulated instrument, by seed or on demand."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from specvigil.common.errors import InputError

# Each of these strikes one measurement. Its rate is the chance that it does.
SUDDEN = ("hang", "disconnect", "garbage", "babble", "short", "late", "saturation")
# These grow. The rate is the share of light lost, or the shift in nm or 1/cm, at each measurement.
GRADUAL = ("ageing", "drift")


@dataclass(frozen=True)
class Condition:
    """The state of the instrument for one measurement."""

    fault: str | None = None
    lamp: float = 1.0
    shift: float = 0.0


class Faults:
    """Decides which fault strikes each measurement."""

    def __init__(
        self, rates: Mapping[str, float] | None = None, seed: int = 0, delay: float = 15.0
    ) -> None:
        self.rates = dict(rates or {})
        self.delay = delay  # seconds by which a reply is late, and for which babble lasts
        for name, rate in self.rates.items():
            if name not in SUDDEN + GRADUAL:
                raise InputError(f"there is no fault {name!r}. Use: {', '.join(SUDDEN + GRADUAL)}")
            if not 0 <= rate <= 1:
                raise InputError(f"the rate of {name} is {rate}. Give one from 0 to 1")
        self._random = np.random.default_rng([seed, 1])
        self._noise = np.random.default_rng([seed, 2])
        self._lamp, self._shift = 1.0, 0.0
        self.pending: deque[str | None] = deque()  # what strikes the next measurements, in turn

    def next(self) -> Condition:
        """Give the instrument's condition for the next measurement."""
        self._lamp *= 1 - self.rates.get("ageing", 0)
        self._shift += self.rates.get("drift", 0)
        struck = [name for name in SUDDEN if self._random.random() < self.rates.get(name, 0)]
        fault = self.pending.popleft() if self.pending else next(iter(struck), None)
        return Condition(fault, self._lamp * (4 if fault == "saturation" else 1), self._shift)

    def noise(self, count: int) -> bytes:
        """Make bytes as a wrong baud rate does: no text and no line ends."""
        return self._noise.integers(0x80, 0x100, count, dtype=np.uint8).tobytes()

    def spoil(self, reply: bytes, fault: str | None) -> bytes:
        """Cut a reply short, or put noise over its middle, as the fault asks."""
        middle = len(reply) // 2
        if fault == "short":
            return reply[: len(reply) * 2 // 3]
        if fault == "garbage":
            return reply[:middle] + self.noise(3) + reply[middle + 3 :]
        return reply
