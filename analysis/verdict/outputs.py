"""How far one target's result can be relied on: an interval for a number, odds for a class."""

import math
from dataclasses import dataclass

from specvigil.analysis.prediction import Prediction
from specvigil.analysis.stored import stored
from specvigil.spectra.spectrum import Floats


@stored("interval")
@dataclass(frozen=True, eq=False)
class Interval:
    half_width: float
    low: float  # the lowest and highest references
    high: float

    def judge(self, name: str, output: Floats, prediction: Prediction) -> None:
        value, half = output.item(0), self.half_width
        prediction.intervals[name] = (value - half, value + half)
        if not self.low - half <= value <= self.high + half:
            prediction.doubt(
                f"{name} is {value:.6g}, outside the calibrated range "
                f"of {self.low:.6g} to {self.high:.6g}"
            )


@stored("odds")
@dataclass(frozen=True, eq=False)
class Odds:
    """The log odds that the winning class is right: a straight line in its lead over the next."""

    offsets: tuple[float, ...]  # for each class
    slope: float
    least: float  # the lowest probability of a good result

    def judge(self, name: str, output: Floats, prediction: Prediction) -> None:
        scores = output.tolist()
        *_, second, best = sorted(scores)
        log_odds = self.offsets[scores.index(best)] + self.slope * (best - second)
        probability = prediction.probabilities[name] = (1 + math.tanh(log_odds / 2)) / 2
        if probability < self.least:
            prediction.doubt(
                f"{name} is only {math.floor(100 * probability)} % likely "
                f"to be {prediction.values[name]}"
            )
