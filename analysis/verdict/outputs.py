"""How far one target's result can be relied on: an interval for a number, odds for a class."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.verdict.space import Position, Singles
from specvigil.common.quantities import format_value, whole_sample
from specvigil.spectra.spectrum import Floats

OVER_WHOLE, BELOW_NONE, GROSS_TOTAL = 1.1, 0.5, 10.0
_whole_sample = lru_cache(whole_sample)


@stored("interval")
@dataclass(frozen=True, eq=False)
class Interval:
    half_width: float
    low: float  # the lowest and highest references
    high: float

    def judge(self, name: str, output: Floats, _: object, prediction: Prediction) -> None:
        value, half = output.item(0), self.half_width
        prediction.intervals[name] = (value - half, value + half)
        if not self.low - half <= value <= self.high + half:
            prediction.doubt(
                f"{name} is {value:.6g}, outside the calibrated range "
                f"of {self.low:.6g} to {self.high:.6g}",
                [name],
            )

    def check_possible(self, name: str, unit: str, prediction: Prediction) -> None:
        """Refuse a share of the sample that is clearly more than all of it, or far below none."""
        whole = _whole_sample(unit)
        if whole is None or self.high > whole or self.low < -self.half_width:
            return  # not a share: moisture on a dry basis, say, or a difference
        low, high = prediction.intervals[name]
        if low > OVER_WHOLE * whole:
            problem = "more than the whole sample"
        elif high < -BELOW_NONE * self.high:
            problem = "far below zero"
        else:
            return
        value = format_value(prediction.values[name], unit)
        prediction.refuse(f"{name} would be {value}, which is {problem}", [name])


@stored("total")
@dataclass(frozen=True, eq=False)
class Total:
    """The parts of a mixture can each be in range, and yet add up to more than there is."""

    most: float

    def judge(self, prediction: Prediction) -> None:
        total = sum(low + high for low, high in prediction.intervals.values()) / 2
        if total > self.most:
            object_to = prediction.refuse if total > GROSS_TOTAL * self.most else prediction.doubt
            object_to(
                f"the values add up to {total:.6g}, more than in any calibration sample: "
                "check the cell's pressure and the scale of the spectrum"
            )


def support(distances: Singles, members: NDArray[np.intp], named: int) -> float:
    """Positive where the nearest sample of the named class is nearer than any other class's."""
    own = distances.min(where=members == named, initial=1e30)
    other = distances.min(where=(members != named) & (members >= 0), initial=1e30)
    return min(max(math.log((abs(other) + 1e-6) / (abs(own) + 1e-6)), -3.0), 3.0)


@stored("odds")
@dataclass(frozen=True, eq=False)
class Odds:
    """The log odds that the winning class is right, from its lead and its neighbours' support."""

    offsets: tuple[float, ...]  # for each class
    slope: float  # for the lead over the next class
    support: float
    members: NDArray[np.intp]  # the class of each calibration sample, or -1
    usual_q: float
    least: float  # the lowest probability of a good result

    def judge(
        self, name: str, output: Floats, position: Position | None, prediction: Prediction
    ) -> None:
        assert position
        scores = output.tolist()
        *_, second, best = sorted(scores)
        named = scores.index(best)
        log_odds = self.offsets[named] + self.slope * (best - second)
        log_odds += self.support * support(position.distances, self.members, named)
        # Cross-validation vouches for material like the calibration's. Another material often stays
        # under the limit of Q but above its usual level, and its classes are wrong far more often.
        if position.q > self.usual_q:
            log_odds -= 2 * math.log(position.q / self.usual_q)
        probability = prediction.probabilities[name] = (1 + math.tanh(log_odds / 2)) / 2
        if probability < self.least:
            unusual = position.q > 1.5 * self.usual_q
            cause = "the material is unusual" if unusual else "it lies between classes"
            prediction.doubt(
                f"{name} is only {math.floor(100 * probability)} % likely "
                f"to be {prediction.values[name]}: {cause}",
                [name],
            )
