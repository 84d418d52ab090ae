"""Limits from cross-validated figures, which hold for small calibrations too."""

import math

import numpy as np
from scipy.special import stdtrit

from specvigil.spectra.spectrum import Floats

PLENTY = 100  # figures, beyond which their own quantile is steadier than any assumed shape
GROSS = 20.0  # times the upper quartile: a faulty or exotic sample, which must not set a limit


def _rank(values: Floats, level: float) -> float:
    """The value that a further one stays under with probability `level`, or else the largest."""
    return float(np.sort(values)[min(math.ceil(level * (len(values) + 1)), len(values)) - 1])


def upper_limits(statistics: Floats) -> Floats:
    """For rows of Position.statistics, whose last two are distances and not squares."""
    powers = np.array([1, 1, 2, 2])
    limits: Floats = np.array([upper_limit(each) for each in (statistics**powers).T]) ** (
        1 / powers
    )
    return limits


def upper_limit(values: Floats) -> float:
    """What 99 % of new samples stay under, for a statistic that is a sum of squares."""
    gross = GROSS * float(np.quantile(values, 0.75))
    values = values[values <= gross]
    if len(values) < 2 or not values.any():
        return float(values.max())
    # A hundred figures say little about their own top hundredth, so a fitted tail backs them up.
    middle, high = np.log(np.quantile(values[values > 0], [0.5, 0.9]))
    spread = (high - middle) / 1.2816 * math.sqrt(1 + 1 / len(values))
    tail = math.exp(middle + stdtrit(max(len(values) // 2, 3), 0.99) * spread)
    return max(_rank(values, 0.99), min(tail, 3 * float(values.max()), gross))


def half_width(errors: Floats) -> float:
    """Of an interval that holds 95 % of errors like these."""
    ranked = _rank(np.abs(errors), 0.95)
    if len(errors) >= PLENTY:
        return ranked
    return max(ranked, float(stdtrit(len(errors), 0.975) * np.sqrt(np.mean(errors**2))))
