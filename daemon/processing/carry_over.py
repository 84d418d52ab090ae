"""Estimates how much of the gas before is still in a reading, from the way it has changed."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from specvigil.analysis.prediction import Prediction
from specvigil.daemon.catalogue import DERIVED
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.processing.sample_state import SampleState
from specvigil.daemon.records import now

FEWEST_FOR_TREND = 6  # readings. With fewer, any trend but a small one may be the flush itself
SMALL_TREND = 0.05  # of the step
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
    most_trend = 1.0 if len(times) >= FEWEST_FOR_TREND else SMALL_TREND
    if abs(lately) >= most_trend * abs(level[-1]):  # the step cannot be told from the trend
        return abs(lately)
    covered = np.maximum.accumulate(level / level[-1])
    quarter, three_quarters = np.interp([0.25, 0.75], covered, times)
    time_constant = max((three_quarters - quarter) / math.log(3), 1e-9)
    uncovered = 0.25 * math.exp((three_quarters - times[-1]) / time_constant)
    return min(abs(lately), float(abs(values[-1])) * uncovered)


def half_width(prediction: Prediction, name: str) -> float:
    """The half-width of a value's interval, of which one side may have been cut off."""
    (low, high), value = prediction.intervals[name], float(prediction.values[name])
    return max(high - value, value - low)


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
        # A scan may have seen the cell as late as its end, and a flush must not look quicker.
        moment = time.monotonic() - max(0.0, (now() - measurement.time).total_seconds())
        for result in measurement.results:
            for name in result.prediction.intervals:
                value = float(result.prediction.values[name])
                self._since[result.model, name].append((moment, value))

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
        judged = [
            (result, name)
            for result in measurement.results
            if not result.shadow and result.model != DERIVED
            for name in result.prediction.intervals
        ]
        moving = dict.fromkeys(
            name
            for result, name in judged
            if self._curves.carry_over(result.model, name) > half_width(result.prediction, name)
        )
        if moving:
            measurement.doubt(
                f"the stream has not settled, and may hold some of the gas before it: "
                f"{', '.join(moving)} still changing. If this recurs, lengthen settle"
            )
        elif judged:
            self._curves.settled = True
