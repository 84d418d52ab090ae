"""Limits from cross-validated figures, which hold for small calibrations too."""

import math

import numpy as np
from scipy.special import stdtrit

from specvigil.spectra.spectrum import Floats

PLENTY = 100  # figures, beyond which their own quantile is steadier than any assumed shape
GROSS = 30.0  # times the upper quartile: a faulty calibration row, which must not set a limit


def _rank(values: Floats, level: float) -> float:
    """The value that a further one stays under with probability `level`, or else the largest."""
    return float(np.sort(values)[min(math.ceil(level * (len(values) + 1)), len(values)) - 1])


def upper_limit(values: Floats) -> float:
    """What 99 % of new samples stay under, for a statistic that is positive and skewed."""
    values = values[values <= GROSS * np.quantile(values, 0.75)]
    if len(values) < 2 or not values.any():
        return float(values.max())
    # A hundred figures say little about their own top hundredth, so a fitted tail backs them up.
    middle, high = np.log(np.quantile(values[values > 0], [0.5, 0.9]))
    spread = (high - middle) / 1.2816 * math.sqrt(1 + 1 / len(values))
    tail = math.exp(middle + stdtrit(max(len(values) // 2, 3), 0.99) * spread)
    return max(_rank(values, 0.99), min(tail, 3 * float(values.max())))


def half_width(errors: Floats) -> float:
    """Of an interval that holds 95 % of errors like these."""
    ranked = _rank(np.abs(errors), 0.95)
    if len(errors) >= PLENTY:
        return ranked
    return max(ranked, float(stdtrit(len(errors), 0.975) * np.sqrt(np.mean(errors**2))))
