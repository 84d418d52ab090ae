"""Notices purge gas that nobody has announced: a cell in which every value has gone to zero."""

import math
import time
from typing import NamedTuple

from specvigil.common.quantities import format_value
from specvigil.config.station import ReferenceSettings
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.carry_over import half_width
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.processing.sample_state import SampleState
from specvigil.daemon.state import EXPECTS_GAS, Change, State
from specvigil.daemon.station import LoadedInstrument

# In half-widths of a value's interval. The gap keeps a trace of gas from flickering between them.
SOME_GAS, MUCH_GAS = 3, 10
USUAL_FOR = 86400.0  # seconds for which an empty cell is no surprise, once it was the process
UNEVEN = 0.03  # of a gas: how much faster or slower than the others it may leave the cell
NEARLY_EMPTY = 0.05  # of the sample
LEVEL_SCANS = 3  # without a new low, after which a diluted sample is taken for the process
EMPTY = "every gas has fallen toward zero together, so the cell may hold purge gas"


class Amount(NamedTuple):
    """One value of a model that knows an empty cell."""

    name: str
    value: float
    half_width: float
    unit: str | None

    @property
    def size(self) -> float:
        """The value in half-widths."""
        return self.value / max(self.half_width, 1e-300)


Amounts = dict[tuple[str | None, str], Amount]  # by model and name


def _amounts(instrument: LoadedInstrument, measurement: Measurement) -> Amounts:
    in_cell = {model.name for model in instrument.models if model.reads_blanks}
    return {
        (result.model, name): Amount(
            name,
            float(prediction.values[name]),
            half_width(prediction, name),
            prediction.units.get(name),
        )
        for result in measurement.results
        if result.model in in_cell and (prediction := result.prediction)
        for name in prediction.intervals
    }


def gas_shown(instrument: LoadedInstrument, measurement: Measurement | None) -> str | None:
    """The plainest gas in a measurement, in words, if there is any."""
    amounts = _amounts(instrument, measurement).values() if measurement else ()
    plainest = max(amounts, key=lambda amount: amount.size, default=None)
    if plainest is None or plainest.size <= SOME_GAS:
        return None
    return f"{format_value(plainest.value, plainest.unit)} of {plainest.name}"


def share_left(before: Amounts, after: Amounts) -> float | None:
    """The one share to which every gas has fallen, if two or more plainly have."""
    pairs = [(before[key], after[key]) for key in before.keys() & after.keys()]
    fallen = [(old, new) for old, new in pairs if old.value - new.value > 2 * old.half_width]
    if len({old.name for old, _ in fallen}) < 2:
        return None
    old, new = max(fallen, key=lambda pair: pair[0].size)
    share = new.value / old.value if old.value > 0 else math.inf
    together = (
        abs(new.value - share * old.value) <= 2 * old.half_width + UNEVEN * abs(old.value)
        for old, new in pairs
    )
    return share if all(together) else None


class Dilution:
    """Follows a sample whose gases all fall together, as they do when purge gas comes in."""

    def __init__(self) -> None:
        self._before: Amounts = {}  # the last scan before the values began to fall
        self._lowest, self._level_scans = math.inf, 0

    def share(self, amounts: Amounts) -> float | None:
        """Take the next scan. Return the share of the sample that is left, while that falls."""
        plainest = max(amounts, key=lambda key: self._before.get(key, amounts[key]).size)
        value, share = amounts[plainest].value, share_left(self._before, amounts)
        self._level_scans = 0 if value < self._lowest else self._level_scans + 1
        self._lowest = min(self._lowest, value)
        nearly_empty = share is not None and share < NEARLY_EMPTY
        rising = plainest not in self._before or value >= self._before[plainest].value
        if rising or (self._level_scans >= LEVEL_SCANS and not nearly_empty):
            self._before, self._lowest, self._level_scans = amounts, value, 0
            return None
        return share


class EmptyCellHistory:
    """Whether an instrument's process has been showing gas, and since when it has not."""

    def __init__(self, instrument: str, state: State) -> None:
        self.expects_gas = bool(EXPECTS_GAS.get(state, instrument))
        self.empty_since: float | None = None
        self.usual_until = -math.inf
        self.dilution = Dilution()
        self._instrument = instrument

    def expect(self, gas: bool) -> Change:
        """Say whether the process shows gas, and return what to save."""
        changed, self.expects_gas = gas != self.expects_gas, gas
        return EXPECTS_GAS.change(self._instrument, to=gas or None) if changed else {}


class DoubtEmptyCell(Processor):
    """Keeps purge gas from passing for the process, and so from clearing its alarms.

    After a reference, the wait for the sample starts again with each empty scan.
    """

    def __init__(
        self, instrument: LoadedInstrument, sample: SampleState, history: EmptyCellHistory
    ) -> None:
        self._instrument, self._sample, self._history = instrument, sample, history
        self._longest_wait = (instrument.settings.reference or ReferenceSettings()).purge_timeout

    def process(self, measurement: Measurement) -> None:
        sample, history = self._sample, self._history
        amounts = _amounts(self._instrument, measurement)
        if not amounts or sample.busy or sample.maintenance or measurement.is_history:
            return
        if measurement.purpose:
            history.dilution = Dilution()
        size = max(amount.size for amount in amounts.values())
        share = history.dilution.share(amounts)
        if size > SOME_GAS and (share is None or share >= NEARLY_EMPTY):
            self._note_gas(measurement, size, falling=share is not None)
        elif sample.purged_at is not None and history.expects_gas:
            self._await_sample(measurement, time.monotonic() - sample.purged_at)
        elif not measurement.purpose:
            self._judge_empty(measurement)

    def _note_gas(self, measurement: Measurement, size: float, falling: bool) -> None:
        sample, history = self._sample, self._history
        if sample.purged_at is not None:  # so any empty cell before it was purge gas too
            history.usual_until = -math.inf
        sample.purged_at = history.empty_since = None
        if falling and history.expects_gas and self._instrument.settings.sampling.doubt_empty:
            measurement.doubt(EMPTY)
        elif size > MUCH_GAS and not measurement.purpose:
            measurement.state_changes |= history.expect(time.monotonic() > history.usual_until)

    def _await_sample(self, measurement: Measurement, waited: float) -> None:
        settle = self._instrument.settle_after_reference
        if settle and waited < self._longest_wait:
            self._sample.await_sample(settle)
            measurement.purpose = "purge"
        elif not measurement.purpose:
            measurement.doubt("the sample has not come back since the reference. Check the valves")

    def _judge_empty(self, measurement: Measurement) -> None:
        history, moment = self._history, time.monotonic()
        if history.empty_since is None:
            history.empty_since = moment
        patience = self._instrument.settings.sampling.doubt_empty
        if history.expects_gas and moment - history.empty_since < patience:
            measurement.doubt(EMPTY)
        else:
            history.usual_until = moment + USUAL_FOR
            measurement.state_changes |= history.expect(False)
