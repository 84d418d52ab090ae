"""Estimates how much of the gas before is still in a reading, from the way it has changed."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from specvigil.daemon.catalogue import DERIVED
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.processing.sample_state import SampleState

MOST_SCANS = 2000  # of one flush that are kept
Key = tuple[str | None, str]  # a model and one of its values


def carry_over(readings: Sequence[tuple[float, float]]) -> float:
    """How far the last of some (time, value) pairs may be from where they will end.

    The first pair is from before the change. The answer is the lesser of the change over the last
    third of the time, and what an exponential through the quarter points has yet to cover. As the
    process itself may wander, that third's trend is first taken out of the curve.
    """
    if len(readings) < 3:
        return math.inf
    times, values = np.array(readings).T
    times, values = times - times[0], values - values[0]
    earlier = int(np.searchsorted(times, times[-1] * 2 / 3, "right")) - 1
    earlier = max(1, min(earlier, len(times) - 2))
    lately = float(values[-1] - values[earlier])
    level = values - times * lately / max(times[-1] - times[earlier], 1e-9)
    if abs(level[-1]) <= abs(lately):  # there is no step to be seen beside the trend
        return abs(lately)
    covered = np.maximum.accumulate(level / level[-1])
    quarter, three_quarters = np.interp([0.25, 0.75], covered, times)
    time_constant = max((three_quarters - quarter) / math.log(3), 1e-9)
    uncovered = 0.25 * math.exp((three_quarters - times[-1]) / time_constant)
    return min(abs(lately), float(abs(values[-1])) * uncovered)


class FlushCurves(Processor):
    """Keeps each value's readings since the cell last began to fill with something else."""

    def __init__(self, sample: SampleState) -> None:
        self._sample, self._changed_at = sample, sample.changed_at
        self._before: dict[Key, tuple[float, float]] = {}
        self._since: dict[Key, deque[tuple[float, float]]]
        self._since = defaultdict(lambda: deque(maxlen=MOST_SCANS))
        self.settled = False  # this filling has been judged to be complete

    def process(self, measurement: Measurement) -> None:
        if self._sample.changed_at != self._changed_at:
            self._changed_at, self.settled = self._sample.changed_at, False
            self._before = {k: (self._changed_at, each[-1][1]) for k, each in self._since.items()}
            self._since.clear()
        if measurement.started < self._changed_at:
            return
        for result in measurement.results:
            for name in result.prediction.intervals:
                value = float(result.prediction.values[name])
                self._since[result.model, name].append((measurement.started, value))

    def carry_over(self, model: str | None, name: str) -> float:
        """How much of a value's last reading may still be due to the gas before."""
        before = self._before.get((model, name))
        return carry_over([*filter(None, [before]), *self._since.get((model, name), ())])


class DoubtUnsettled(Processor):
    """Doubts a stream's results until its carry-over is within every value's interval."""

    def __init__(self, curves: FlushCurves) -> None:
        self._curves = curves

    def process(self, measurement: Measurement) -> None:
        if measurement.purpose or self._curves.settled:
            return
        within = {
            name: self._curves.carry_over(result.model, name) <= (high - low) / 2
            for result in measurement.results
            if not result.shadow and result.model != DERIVED
            for name, (low, high) in result.prediction.intervals.items()
        }
        if moving := [name for name, settled in within.items() if not settled]:
            measurement.doubt(
                f"the stream has not settled, and may hold some of the gas before it: "
                f"{', '.join(moving)} still changing. If this recurs, lengthen settle"
            )
        elif within:
            self._curves.settled = True
