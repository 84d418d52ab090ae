"""Notices purge gas that nobody has announced: a cell in which every value has gone to zero."""

import math
import time
from collections.abc import Iterator

from specvigil.common.quantities import format_value
from specvigil.config.station import ReferenceSettings
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.processing.sample_state import SampleState
from specvigil.daemon.state import EXPECTS_GAS, Change, State
from specvigil.daemon.station import LoadedInstrument

# In half-widths of a value's interval. The gap keeps a trace of gas from flickering between them.
SOME_GAS, MUCH_GAS = 3, 10
USUAL_FOR = 86400.0  # seconds for which an empty cell is no surprise, once it was the process
EMPTY = "every value has gone to zero, so the cell may hold purge gas"


def _amounts(instrument: LoadedInstrument, measurement: Measurement) -> Iterator[tuple[float, str]]:
    """Each value in half-widths and in words, from the models that know an empty cell."""
    in_cell = {model.name for model in instrument.models if model.reads_blanks}
    for result in measurement.results:
        prediction = result.prediction
        if result.model not in in_cell:
            continue
        for name, (low, high) in prediction.intervals.items():
            amount = format_value(prediction.values[name], prediction.units.get(name))
            yield (high + low) / max(high - low, 1e-300), f"{amount} of {name}"


def gas_shown(instrument: LoadedInstrument, measurement: Measurement | None) -> str | None:
    """The plainest gas in a measurement, in words, if there is any."""
    size, words = max(_amounts(instrument, measurement) if measurement else (), default=(0, ""))
    return words if size > SOME_GAS else None


class EmptyCellHistory:
    """Whether an instrument's process has been showing gas, and since when it has not."""

    def __init__(self, instrument: str, state: State) -> None:
        self.expects_gas = bool(EXPECTS_GAS.get(state, instrument))
        self.empty_since: float | None = None
        self.usual_until = -math.inf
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
        size = max((size for size, _ in _amounts(self._instrument, measurement)), default=None)
        if size is None or sample.busy or sample.maintenance or measurement.is_history:
            return
        if size > SOME_GAS:
            if sample.purged_at is not None:  # so any empty cell before it was purge gas too
                history.usual_until = -math.inf
            sample.purged_at = history.empty_since = None
            if size > MUCH_GAS and not measurement.purpose:
                measurement.state_changes |= history.expect(time.monotonic() > history.usual_until)
        elif sample.purged_at is not None and history.expects_gas:
            self._await_sample(measurement, time.monotonic() - sample.purged_at)
        elif not measurement.purpose:
            self._judge_empty(measurement)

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
