"""Finds where an analyser's error last changed, and the stray pairs since then.

Within a period, the error is a straight line in the amount. The history is divided at the least
cost, where a pair costs its squared distance from its period's line up to a cap, and each change
costs a little more than two strays. So three like errors in a row are a shift, and two are not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from specvigil.spectra.spectrum import Floats

MOST_PAIRS = 300  # of the newest; a period needs no more
STRAY_COST = 9.0  # three standard errors, squared
CHANGE_COST = 20.0
BEGINS_SOUND = 12.0  # in favour of a history that begins with no error, as most do
LINE_COST = 4.0  # for a line that needs both a slope and an offset
LEFT_OUT = 5.0  # standard errors from the line
STEEPEST = (-0.5, 1.0)  # of a line through two pairs, which may be at nearly one level
MANY = 8  # pairs, with which one stray cannot spoil the steps from each to the next


class Period(NamedTuple):
    """The pairs since the error last changed."""

    start: int
    believed: NDArray[np.bool_]  # of all pairs: those from the start on, but for the strays
    excess_scatter: float  # over the sigmas that were given


def present_period(levels: Floats, errors: Floats, sigmas: Floats) -> Period:
    """Find the present period among pairs in order of time."""
    skipped = max(len(levels) - MOST_PAIRS, 0)
    levels, errors, sigmas = levels[skipped:], errors[skipped:], sigmas[skipped:]
    slopes, offsets = _lines(levels, errors)
    excess = _excess_scatter(levels, errors, sigmas)
    distances = np.abs(errors - np.outer(slopes, levels) - offsets[:, None]) / (excess * sigmas)
    line_costs = LINE_COST * ((slopes != 0) & (offsets != 0))

    # For each line: the least cost of a history that ends on it, and where that period began.
    totals, starts = line_costs.copy(), np.zeros(len(slopes), dtype=int)
    totals[0] -= BEGINS_SOUND
    for pair, costs in enumerate(np.minimum(distances.T, STRAY_COST**0.5) ** 2):
        anew = totals.min() + CHANGE_COST + line_costs
        starts[anew <= totals] = pair
        totals = np.minimum(totals, anew) + costs
    best = int(totals.argmin())
    start = int(starts[best])
    believed = np.zeros(skipped + len(levels), dtype=bool)
    near = distances[best, start:] <= LEFT_OUT
    believed[skipped + start :] = near if 2 * near.sum() > len(near) else True  # strays are few
    return Period(skipped + start, believed, excess)


def _ratios(above: Floats, below: Floats) -> Floats:
    usable = np.abs(below) > 1e-100
    return above[usable] / below[usable]


def _lines(levels: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """The lines that are tried: no error, each pair's offset and span, and those through two."""
    spans = _ratios(errors, levels)
    slopes = [np.zeros(len(errors) + 1), spans]
    offsets = [np.append(0.0, errors), np.zeros(len(spans))]
    for gap in range(1, min(len(levels), 6)):
        run, rise = levels[gap:] - levels[:-gap], errors[gap:] - errors[:-gap]
        apart = np.abs(run) > 1e-100
        slopes.append(through := (rise[apart] / run[apart]).clip(*STEEPEST))
        offsets.append(errors[gap:][apart] - through * levels[gap:][apart])
    return np.concatenate(slopes), np.concatenate(offsets)


def _excess_scatter(levels: Floats, errors: Floats, sigmas: Floats) -> float:
    """How many times the model's error the pairs scatter, as sampling and the laboratory add to it.

    It is taken from the steps between one pair and the next, of which a shift spoils only one.
    """
    if len(levels) < 3:
        return 1.0
    ratios = [_ratios(errors, levels)]
    if len(levels) >= MANY:
        ratios.append(_ratios(np.diff(errors), np.diff(levels)).clip(*STEEPEST))
    scatters = []
    for slope in (0.0, *(np.median(each) for each in ratios if len(each))):
        rest = errors - slope * levels
        scatters.append(np.median(np.abs(np.diff(rest)) / np.hypot(sigmas[1:], sigmas[:-1])))
        if len(levels) < MANY:
            scatters.append(np.median(np.abs(rest - np.median(rest)) / sigmas))
    # The least of several estimates from few pairs is too low.
    return max(1.4826 * float(min(scatters)) * (1 + 3 / len(levels)), 1.0)
