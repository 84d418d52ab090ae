"""Limits from cross-validated figures, which hold for small calibrations too."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from specvigil.analysis.verdict import constants
from specvigil.spectra.spectrum import Floats


def _ranked(values: Floats, level: float) -> float:
    """Give the value that a further one stays under with probability `level`, or the largest."""
    return float(np.sort(values)[min(math.ceil(level * (len(values) + 1)), len(values)) - 1])


def upper_limits(statistics: Floats) -> Floats:
    """Give the limits for rows of `Statistics`, whose last two are distances and not squares."""
    powers = np.array([1, 1, 2, 2])
    squares = np.array([upper_limit(each) for each in (statistics**powers).T])
    limits: Floats = squares ** (1 / powers)
    return limits


def upper_limit(values: Floats) -> float:
    """Give what 99 % of new samples stay under, for a statistic that is a sum of squares."""
    gross = constants.GROSS * float(np.quantile(values, 0.75))
    values = values[values <= gross]
    if len(values) < 2 or not values.any():
        return float(values.max())
    # A hundred figures say little about their own top hundredth, so a fitted tail backs them up.
    middle, high = np.log(np.quantile(values[values > 0], [0.5, 0.9]))
    spread = (high - middle) / ndtri(0.9) * math.sqrt(1 + 1 / len(values))
    tail = math.exp(middle + stdtrit(max(len(values) // 2, 3), constants.LIMIT_LEVEL) * spread)
    return max(
        _ranked(values, constants.LIMIT_LEVEL),
        min(tail, constants.MOST_EXTRAPOLATED * float(values.max()), gross),
    )


def half_width(errors: Floats) -> float:
    """Give the half-width of an interval that holds 95 % of errors like these."""
    counted = _ranked(np.abs(errors), constants.COVERAGE)
    if len(errors) >= constants.PLENTY:
        return counted
    t = stdtrit(len(errors), (1 + constants.COVERAGE) / 2)
    return max(counted, float(t * np.sqrt(np.mean(errors**2))))
