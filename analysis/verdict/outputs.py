"""How far a number can be relied on: its interval, its range, and the total of a mixture."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.space import Positions
from specvigil.common.quantities import format_value, whole_sample

_whole_sample = lru_cache(whole_sample)


@stored("spread")
@dataclass(frozen=True, eq=False)
class Spread:
    """How the error grows with the amount, and with the distance from the calibration's centre.

    A sample's half-width, over the usual one, is
    `base + level * (value - lowest reference) + sqrt(t2 * T² + q * Q)`.
    """

    base: float = 1.0
    level: float = 0.0
    t2: float = 0.0
    q: float = 0.0
    at_lowest: float = 1.0  # what that comes to for an ordinary sample with the lowest reference


@stored("interval")
@dataclass(frozen=True, eq=False)
class Interval:
    """The 95 % interval of a number, and the range that it was calibrated over."""

    half_width: float  # of the usual sample
    low: float  # the lowest and highest references
    high: float
    spread: Spread | None = None  # without one, every sample has the usual width
    never_negative: bool = False

    @property
    def detection_limit(self) -> float:
        """The least amount that can be told from none, by the error at the lowest reference."""
        return constants.DETECTION * self.half_width * (self.spread.at_lowest if self.spread else 1)

    def half_width_at(self, value: float) -> float:
        """Give the half-width to expect of an ordinary sample with about this value."""
        return self.half_width

    def widened(self, added: float) -> "Interval":
        """Give the interval with a further, independent error of this half-width at every level."""
        half_width, spread = math.hypot(self.half_width, added), self.spread
        if spread and half_width:
            kept = self.half_width / half_width
            lowest = math.hypot(spread.at_lowest * self.half_width, added) / half_width
            base = kept * spread.base + lowest - kept * spread.at_lowest
            spread = Spread(
                base, kept * spread.level, kept**2 * spread.t2, kept**2 * spread.q, lowest
            )
        return replace(self, half_width=half_width, spread=spread)

    def judge(
        self,
        name: str,
        positions: Positions | None,
        shifts: Mapping[int, float],
        predictions: Sequence[Prediction],
    ) -> None:
        """Give each value its interval, and doubt any that lies outside the calibrated range.

        `shifts` holds, by row, how far a misfit of the spectrum may have moved the value.
        """
        usual, low, high, spread = self.half_width, self.low, self.high, self.spread
        for row, prediction in enumerate(predictions):
            value = prediction.values.get(name)
            if not isinstance(value, float):
                continue
            half = usual
            if spread and positions:
                t2, q, _, neighbour = positions.statistics[row]
                share = spread.base + math.sqrt(spread.t2 * t2 + spread.q * q)
                if value > low:
                    share += spread.level * (value - low)
                if t2 > 1.0 or q > 1.0 or neighbour > 1.0:
                    # It is further out than any sample whose error was measured.
                    share = max(share, math.sqrt(t2), math.sqrt(q), neighbour)
                    share = min(share, constants.MOST_WIDENING)
                half *= share
                if row in shifts and math.isfinite(shifts[row]):
                    half += shifts[row]
            if self.never_negative and value < half:
                # It stops at zero, or at a value that noise has put below zero.
                prediction.intervals[name] = (min(value, 0.0), max(value, 0.0) + half)
            else:
                prediction.intervals[name] = (value - half, value + half)
            if not low - usual <= value <= high + usual:
                unit = prediction.units.get(name)
                prediction.doubt(
                    f"{name} is {format_value(value, unit)}, outside the calibrated range "
                    f"of {format_value(low)} to {format_value(high, unit)}",
                    [name],
                )

    def check_possible(self, name: str, unit: str, prediction: Prediction) -> None:
        """Refuse a share of the sample that is clearly more than all of it, or far below none."""
        whole, value = _whole_sample(unit), float(prediction.values[name])
        if whole is None or self.high > whole or self.low < -self.half_width:
            return  # not a share: moisture on a dry basis, say, or a difference
        if value - self.half_width > constants.OVER_WHOLE * whole:
            problem = "more than the whole sample"
        elif value + self.half_width < -constants.BELOW_NONE * self.high:
            problem = "far below zero"
        else:
            return
        prediction.refuse(f"{name} would be {format_value(value, unit)}, {problem}", [name])


@stored("total")
@dataclass(frozen=True, eq=False)
class Total:
    """The most that a mixture's parts may add up to, as each can be in range and the sum not."""

    most: float

    def judge(self, names: Iterable[str], prediction: Prediction) -> None:
        """Doubt a total over the calibration's, and refuse one that is grossly so."""
        total = 0.0
        for name in names:
            total += float(prediction.values.get(name, 0.0))
        if total > self.most:
            reason = (
                f"the values add up to {format_value(total)}, more than in any calibration sample: "
                "check the cell's pressure and the scale of the spectrum"
            )
            if total > constants.GROSS_TOTAL * self.most:
                prediction.refuse(reason)
            else:
                prediction.doubt(reason)
