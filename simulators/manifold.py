"""A gas manifold: three process streams, purge gas and two bottles, each on a valve to one cell."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from specvigil.common.errors import InputError
from specvigil.simulators.gas import INTERFERING, MAIN, GasStream
from specvigil.simulators.scene import Clock

GASES = MAIN + INTERFERING
STREAM_MEANS = {  # ppm, in the order of GASES
    "stream1": (330_000, 120_000, 80_000, 110_000, 12_000, 9_000, 6_000),
    "stream2": (50_000, 200_000, 30_000, 250_000, 6_000, 12_000, 4_000),
    "stream3": (180_000, 40_000, 160_000, 60_000, 9_000, 5_000, 10_000),
}
SPAN_GAS = {"methane": 400_000.0, "ethane": 150_000.0, "propane": 100_000.0, "co2": 150_000.0}
BOTTLES = {"purge": {}, "zero": {}, "span": SPAN_GAS}  # the rest of each is nitrogen
VALVES = (*STREAM_MEANS, *BOTTLES)
TROUBLES = ("leak", "stuck", "empty", "no-flow", "fault", "maintenance", "mend")

FLUSH_SECONDS = 20.0  # at full flow, all but 1/e of the old gas leaves the cell in this time
LEAK_SHARE = 0.1  # of an open valve's flow
STANDARD_KPA, STANDARD_CELSIUS = 101.325, 22.85  # those of the simulated training data
KELVIN = 273.15


class Manifold:
    """The valves, and the gas in the cell, which follows them with carry-over.

    It starts on `stream1`. With no flow, the cell keeps the gas that it has.
    """

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.streams = {name: GasStream(clock, means) for name, means in STREAM_MEANS.items()}
        self.pressure_kpa, self.temperature_c = STANDARD_KPA, STANDARD_CELSIUS
        self.energised = {"stream1"}  # the valves that are told to be open
        self.open_valves = {"stream1"}
        self.troubles: set[tuple[str, str | None]] = set()  # each with its valve, if it has one
        self._cell = self.streams["stream1"].ppm()
        self._updated = clock()
        self._lock = threading.RLock()

    def switch(self, valve: str, on: bool) -> None:
        """Tell a valve to open or close. A stuck one stays as it is."""
        with self._up_to_date():
            self.energised = self.energised | {valve} if on else self.energised - {valve}
            self._move_valves()

    def cause(self, trouble: str, valve: str | None = None) -> None:
        """Start one of TROUBLES, which lasts until "mend" ends them all.

        "leak", "stuck" and "empty" need a valve. "fault" and "maintenance" close those contacts.
        """
        if trouble not in TROUBLES:
            raise InputError(f"there is no trouble {trouble!r}. Use: {', '.join(TROUBLES)}")
        if trouble not in ("leak", "stuck", "empty"):
            valve = None
        elif valve not in VALVES:
            raise InputError(f"{trouble} needs a valve: {', '.join(VALVES)}")
        with self._up_to_date():
            if trouble == "mend":
                self.troubles = set()
            else:
                self.troubles = self.troubles | {(trouble, valve)}
            self._move_valves()

    def has(self, trouble: str, valve: str | None = None) -> bool:
        """Whether this trouble has been caused."""
        return (trouble, valve) in self.troubles

    def flow(self) -> float:
        """The flow through the cell, where one open valve gives 1."""
        return sum(self._flows().values())

    def stream_number(self) -> int:
        """The process stream whose valve alone is open, from 1, or else 0."""
        for number, name in enumerate(self.streams, 1):
            if self.open_valves == {name}:
                return number
        return 0

    def cell_ppm(self) -> dict[str, float]:
        """The true make-up of the gas in the cell."""
        with self._up_to_date():
            return self._cell.copy()

    def ppm(self) -> dict[str, float]:
        """The make-up that would absorb as much at standard pressure and temperature."""
        density = self.pressure_kpa / STANDARD_KPA
        density *= (STANDARD_CELSIUS + KELVIN) / (self.temperature_c + KELVIN)
        return {gas: amount * density for gas, amount in self.cell_ppm().items()}

    def _move_valves(self) -> None:
        stuck = {valve for valve in VALVES if self.has("stuck", valve)}
        self.open_valves = (self.open_valves & stuck) | (self.energised - stuck)

    def _flows(self) -> dict[str, float]:
        flows = {}
        for valve in VALVES:
            if self.has("no-flow") or self.has("empty", valve):
                continue
            if valve in self.open_valves:
                flows[valve] = 1.0
            elif self.has("leak", valve):
                flows[valve] = LEAK_SHARE
        return flows

    @contextmanager
    def _up_to_date(self) -> Iterator[None]:
        """Flush the cell for the time since the last look, with the valves as they have been."""
        with self._lock:
            now, flows = self.clock(), self._flows()
            total = sum(flows.values())
            kept = math.exp(-total * (now - self._updated) / FLUSH_SECONDS)
            cell = {gas: kept * amount for gas, amount in self._cell.items()}
            for valve, flow in flows.items():
                source = self.streams[valve].ppm() if valve in self.streams else BOTTLES[valve]
                for gas, amount in source.items():
                    cell[gas] += (1 - kept) * amount * flow / total
            self._cell, self._updated = cell, now
            yield
