"""Fits the interval of one target of numbers."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.evidence import TargetEvidence, misses_too_often
from specvigil.analysis.verdict.limits import half_width
from specvigil.analysis.verdict.outputs import Interval, Spread
from specvigil.spectra.spectrum import Floats

SIGNED_UNITS = ("°C", "°F", "℃")  # whose zero is not the absence of anything


def fit_interval(target: TargetEvidence, statistics: Floats, unit: str | None) -> Interval:
    """Fit an interval to the held-out errors. `statistics` holds each row's held-out T² and Q."""
    references = target.reference[target.kept]
    low, high = float(references.min()), float(references.max())
    known = target.kept & np.isfinite(target.held_out[:, 0])
    predicted = target.held_out[known, 0]
    errors = predicted - target.reference[known]
    spread, shares = _spread(np.abs(errors), (predicted - low).clip(0), statistics[known])
    half = half_width(errors / shares)

    if target.in_blocks is not None:  # later samples err as whole blocks do, and not as neighbours
        drifts = (target.in_blocks[:, 0] - target.reference)[target.kept]
        drifts = drifts[np.isfinite(drifts)]
        later = max(half_width(drifts), constants.BLOCKS_T * float(np.sqrt(np.mean(drifts**2))))
        half *= max(later / (half_width(errors) or 1.0), 1.0)
    never_negative = low >= 0 and unit not in SIGNED_UNITS
    return _holding_the_test_rows(Interval(half, low, high, spread, never_negative), target)


def _spread(sizes: Floats, levels: Floats, statistics: Floats) -> tuple[Spread, Floats]:
    """Fit the likeliest spread to errors of these sizes, and give each row's relative width."""
    even = Spread(), np.ones(len(sizes))
    if not sizes.any() or np.isnan(statistics).all():
        return even
    usual = np.nanmedian(statistics, axis=0).clip(constants.LEAST_LIMIT)
    distances = np.sqrt(np.nan_to_num(np.mean(statistics / usual, axis=1), nan=1.0))
    usual_level = float(levels.mean()) or 1.0
    design = np.column_stack([np.ones(len(sizes)), levels / usual_level, distances])
    sizes = sizes / sizes.mean()

    def loss(terms: Floats) -> tuple[float, Floats]:
        """Give Laplace's negative log likelihood, which gross errors sway less than Gauss's."""
        scales = design @ terms
        return np.sum(np.log(scales) + sizes / scales), design.T @ ((1 - sizes / scales) / scales)

    bounds = [(constants.NARROWEST, None), (0, None), (0, None)]
    best = minimize(loss, np.full(3, 1 / 3), jac=True, bounds=bounds)
    if len(sizes) - best.fun < constants.WORTH_VARYING:
        return even
    terms = best.x / np.median(design @ best.x)
    base, level, distance = terms.tolist()
    t2, q = (distance**2 / 2 / usual).tolist()
    lowest = levels <= np.quantile(levels, 0.25)
    at_lowest = base + distance * float(np.median(distances[lowest]))
    return Spread(base, level / usual_level, t2, q, at_lowest), design @ terms


def _holding_the_test_rows(interval: Interval, target: TargetEvidence) -> Interval:
    """Widen the interval if more test rows fall outside it than chance allows."""
    if target.test_outputs is None or target.test_reference is None or not interval.spread:
        return interval
    predicted, spread = target.test_outputs[:, 0], interval.spread
    shares = spread.at_lowest + spread.level * (predicted - interval.low).clip(0)
    errors = (predicted - target.test_reference) / shares
    errors = errors[np.isfinite(errors)]
    if misses_too_often(np.abs(errors) > interval.half_width, constants.COVERAGE):
        return replace(interval, half_width=half_width(errors))
    return interval
