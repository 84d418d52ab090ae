"""Chooses the correction that some laboratory pairs can support: a bias, a span, or both."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from specvigil.spectra.spectrum import Floats

FEWEST_PAIRS, FEWEST_FOR_BOTH = 3, 4
SLOPES = (0.5, 2.0)  # beyond these the model is wrong, not out of adjustment
CLEARLY_BETTER = 4.0  # in chi-square: the other fit is then under a seventh as likely
LEAST_SCATTER = 0.5  # of the model's error; a few pairs may agree more closely by chance
WIDEST_SCATTER = 3.0

NEEDS_MORE = f"A correction needs at least {FEWEST_PAIRS} pairs."
SOUND = "The bias is within chance, so no correction is needed."
SCATTERED = (
    "The differences scatter too widely for any correction. "
    "Check the sampling, the times and the unit, or update the model."
)
MANYFOLD = (
    "The values differ too much to correct. Check the laboratory's unit, or update the model."
)
ONE_LEVEL = (
    "The analyser is off, but pairs at so nearly one level cannot tell a bias from a span error. "
    "Enter a value at a second level, or a zero if the calibration reaches it."
)


class Proposal(NamedTuple):
    """The correction `slope * analyser + offset`, or why there is none."""

    slope: float = 1.0
    offset: float = 0.0
    why_not: str = ""


@dataclass(frozen=True)
class _Fit:
    """The analyser reads `gain * true + zero`."""

    gain: float
    zero: float
    misfit: float  # chi-square

    @property
    def plausible(self) -> bool:
        return SLOPES[0] <= self.gain <= SLOPES[1]

    def at(self, levels: Floats) -> Floats:
        return self.gain * levels + self.zero


def propose(read: Floats, true: Floats, sigmas: Floats, ends: tuple[float, float]) -> Proposal:
    """Give the simplest correction that fits, and holds between the `ends` of the calibration."""
    count, weights = len(read), sigmas**-2.0
    if count < FEWEST_PAIRS:
        return Proposal(why_not=NEEDS_MORE)

    def fit(gain: float, zero: float) -> _Fit:
        return _Fit(gain, zero, float(weights @ (read - gain * true - zero) ** 2))

    mean_read, mean_true = (float(np.average(each, weights=weights)) for each in (read, true))
    unchanged, bias = fit(1, 0), fit(1, mean_read - mean_true)
    power = float(weights @ true**2)
    span = fit(float(weights @ (read * true)) / power, 0) if power else bias
    chosen = min(bias, span, key=lambda each: each.misfit)

    centred = true - mean_true
    if count >= FEWEST_FOR_BOTH and (spread := weights @ centred**2):
        gain = float(weights @ (centred * read) / spread)
        both = fit(gain, mean_read - gain * mean_true)
        # Over a narrow range noise flattens the line, and one far pair would set it alone.
        noise = max(_scatter(both, count - 2), 1) * np.median(sigmas)
        wide = np.std(np.sort(true)[1:-1]) * abs(gain) >= 3 * noise
        if wide and _improves(both, chosen, count - 2, 0.995):
            return _correction(both, read, true)

    scatter = _scatter(chosen, count - 1)
    if not _improves(chosen, unchanged, count - 1, 0.98):
        return Proposal(why_not=SCATTERED if scatter > WIDEST_SCATTER else SOUND)
    if scatter > WIDEST_SCATTER and not span.plausible:
        return Proposal(why_not=MANYFOLD)
    # At one level, the laboratory's own noise favours one of the two; but they predict alike.
    unlike = float(weights @ (bias.at(true) - span.at(true)) ** 2)
    if min(unlike, abs(bias.misfit - span.misfit)) >= CLEARLY_BETTER * max(scatter, 1) ** 2:
        return _correction(chosen, read, true)
    if not span.plausible:
        return Proposal(why_not=MANYFOLD)
    apart = np.abs(bias.at(np.array(ends)) - span.at(np.array(ends))).max()
    if apart > 1.96 * np.median(sigmas):  # the wrong one would take values out of their intervals
        return Proposal(why_not=ONE_LEVEL)
    return _correction(bias, read, true)


def _scatter(fit: _Fit, freedom: int) -> float:
    """The scatter about a fit, over the model's error."""
    return max(math.sqrt(fit.misfit / freedom), LEAST_SCATTER)


def _improves(fit: _Fit, simpler: _Fit, freedom: int, level: float) -> bool:
    needed = stdtrit(freedom, level) * _scatter(fit, freedom)
    return bool(simpler.misfit - fit.misfit > needed**2)


def _correction(fit: _Fit, read: Floats, true: Floats) -> Proposal:
    if not fit.plausible:
        return Proposal(why_not=MANYFOLD)
    slope, offset = 1 / fit.gain, 0.0 - fit.zero / fit.gain
    if np.sum((slope * read + offset - true) ** 2) >= np.sum((read - true) ** 2):
        return Proposal(why_not=SCATTERED)
    return Proposal(slope, offset)
