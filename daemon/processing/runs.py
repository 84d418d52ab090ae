"""What a run means for a measurement: which specimen it is of, and where the balance's zero is."""

from collections.abc import Sequence

from specvigil.common.quantities import LEAST_WATER_PCT, Quantity
from specvigil.daemon.journal.runs import Run
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.state import BALANCE_ZERO, State

MASS, UPTAKE, WATER = "mass_g", "uptake_g", "water_pct"
OF_A_RUN = (Quantity(UPTAKE, "g"), Quantity(WATER, "%"))  # what any mass gives during a run
LEAST_MASS = 1.0  # g: a first weighing below this is of a tared balance, and is no dry mass


def assign_run(measurement: Measurement, runs: Sequence[Run]) -> None:
    """Note the run that was open at a measurement's own time, which for a file may be long past."""
    run = next((run for run in reversed(runs) if run.began <= measurement.time), None)
    if run and not (run.ended and run.ended < measurement.time):
        measurement.run, measurement.dry_mass_g = run.name, run.dry_mass_g


class ZeroBalance(Processor):
    """Gives the uptake since a run's first weighing, and the water content of its own specimen.

    The balance itself is never tared, so its readings stay the true masses.
    """

    def __init__(self, instrument: str, state: State) -> None:
        self._instrument = instrument
        self._run, self._zero = BALANCE_ZERO.get(state, instrument) or ("", 0.0)

    def process(self, measurement: Measurement) -> None:
        spectrum, dry = measurement.spectrum, measurement.dry_mass_g
        mass = None if len(spectrum.y) else spectrum.readings.get(MASS)
        if not measurement.run or measurement.purpose or not isinstance(mass, float):
            return
        # Any water content that came with the mass is from another specimen's dry mass.
        readings = {name: value for name, value in spectrum.readings.items() if name != WATER}
        doubts = {name: why for name, why in spectrum.reading_doubts.items() if name != WATER}
        if dry and 100 * (mass - dry) / dry < LEAST_WATER_PCT:
            doubts[MASS] = (
                f"it is less than the run's dry mass of {dry:g} g. Check the specimen and the tare"
            )
        if self._run != measurement.run and MASS not in doubts:
            self._run, self._zero = measurement.run, mass
            measurement.state_changes |= BALANCE_ZERO.change(self._instrument, to=(self._run, mass))
        if self._run == measurement.run:
            readings |= self._since_zero(mass, dry)
        for quantity in OF_A_RUN:
            if quantity.name in readings:
                measurement.reading_units[quantity.name] = quantity.unit or ""
                if MASS in doubts:
                    doubts[quantity.name] = doubts[MASS]
        spectrum.readings, spectrum.reading_doubts = readings, doubts

    def _since_zero(self, mass: float, dry: float | None) -> dict[str, float]:
        found = {UPTAKE: round(mass - self._zero, 6)}
        dry = dry or (self._zero if self._zero >= LEAST_MASS else None)
        if dry and (water := 100 * (mass - dry) / dry) >= LEAST_WATER_PCT:
            found[WATER] = water
        return found
