"""Judges each gas by the fit in the regions where it is read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.gas_library.fit import CurveFit, Solution
from specvigil.analysis.model_file import stored
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.steps import Indices
from specvigil.analysis.verdict.outputs import Interval
from specvigil.analysis.verdict.spectral import UNITS
from specvigil.spectra.spectrum import Floats

COVERAGE = 2.2  # standard deviations in a 95 % interval, as neighbouring points share some noise
MOST_MISFIT = 3.0
READ_THERE = 0.1  # a gas is doubted if misfit regions give this share of what is known of it
FEWEST_LEVELS = 3  # of a gas, for its standards to check each other
STRONG = 10.0  # times the noise: a gas with bands this high in a region can mislead there
UNCHECKED_CURVE = 0.3  # relative error for each factor of e from the nearest standard


@stored("library-interval")
@dataclass(frozen=True, eq=False, kw_only=True)
class GasInterval(Interval):
    """`half_width` is that of a clean spectrum without the gas. It grows with amount and noise."""

    gas: int  # its place in the library
    share: float  # the relative error, at 95 %
    levels: tuple[float, ...]  # the standards' amounts, ascending
    interference: Floats  # the error that a unit amount of each other gas adds, at 95 %

    def half_width_at(self, value: float) -> float:
        """Give the half-width for a spectrum with no noise."""
        amount, share = abs(value), self.share
        # Between three or more levels, cross-validation has checked the curve.
        if amount and (
            len(self.levels) < FEWEST_LEVELS or not self.levels[0] <= amount <= self.levels[-1]
        ):
            ends = self.levels[0], self.levels[-1]
            distance = min(abs(math.log(amount / level)) for level in ends)
            share = math.hypot(share, UNCHECKED_CURVE * distance)
        return math.hypot(self.half_width, share * amount)

    def judge_fit(
        self, name: str, amount: float, solution: Solution, density: float, prediction: Prediction
    ) -> None:
        """Give the value and its interval. `amount` is the solution's, after any correction."""
        others = self.interference * solution.amounts
        noise = math.hypot(COVERAGE * solution.errors.item(self.gas), *others.tolist())
        half = math.hypot(self.half_width_at(amount), noise) / density
        prediction.values[name] = value = amount / density
        prediction.intervals[name] = (value - half, value + half)
        middle = min(math.sqrt(self.levels[0] * self.high), self.high / 4)
        if noise > max(middle, abs(amount) / 2):
            reason = f"the bands of {name} are hidden by noise or by other gases"
            if noise > self.high:
                prediction.refuse(reason, [name])
            else:
                prediction.doubt(reason, [name])
        elif not -2 * half * density <= amount <= self.high * (1 + self.share) + noise:
            prediction.doubt(
                f"{name} is {value:.6g}, outside the calibrated range "
                f"of 0 to {self.high / density:.6g}",
                [name],
            )


def misfits(
    fit: CurveFit, solution: Solution, positions: Floats, unit: str | None
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Give a reason for each stretch that the library does not explain, and the gases read there.

    `positions` are those of the fit's points on the axis.
    """
    unit = UNITS.get(unit or "", unit)
    if (misfit := solution.misfit > MOST_MISFIT).any():
        shares = np.abs(solution.information.diagonal(axis1=1, axis2=2))
        for regions, gases in _stretches(fit, misfit, shares):
            worst = regions[solution.misfit[regions].argmax()]
            peak = positions[worst, np.abs(solution.residual[worst]).argmax()]
            reason = (
                f"the library does not explain the spectrum from {_span(positions, regions)} {unit}"
                f", most at {peak:.0f}: an unknown gas or a fault (the residual is "
                f"{solution.misfit[worst] / MOST_MISFIT:.3g} times its limit)"
            )
            yield reason, gases
    if solution.blocked.any():
        # Nothing is known from a blocked region, so the gases are those that have bands in it.
        for regions, gases in _stretches(fit, solution.blocked, fit.curves.typical.var(axis=2).T):
            reason = (
                f"the spectrum passes no light from {_span(positions, regions)} {unit}, "
                "where the library's gases would let it through"
            )
            yield reason, gases


def overloads(
    fit: CurveFit, solution: Solution, names: Sequence[str]
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Give a reason for each gas far past its standards, and the others read among its bands."""
    for gas in np.flatnonzero(solution.amounts > fit.curves.highest).tolist():
        known = np.abs(solution.information.diagonal(axis1=1, axis2=2))
        strong = solution.amounts[gas] ** 2 * known[:, gas] > STRONG**2 * fit.regions.points
        gases = known[strong].sum(axis=0) > READ_THERE * known.sum(axis=0)
        gases[gas] = False
        yield f"there is far more {names[gas]} than in its standards, and it interferes", gases


def _stretches(
    fit: CurveFit, marked: NDArray[np.bool_], weights: Floats
) -> Iterator[tuple[Indices, NDArray[np.bool_]]]:
    """Each run of adjoining marked regions, and the gases that it helps to put in doubt."""
    shares = weights / (weights.sum(axis=0) + 1e-300)
    doubted = shares[marked].sum(axis=0) > READ_THERE
    regions = np.flatnonzero(marked)
    apart = fit.regions.starts[regions[1:]] > fit.regions.ends[regions[:-1]] + 1
    runs = np.split(regions, np.flatnonzero(apart) + 1)
    for run in runs:
        yield run, doubted & (shares[run].sum(axis=0) > READ_THERE / len(runs))


def _span(positions: Floats, regions: Sequence[int] | Indices) -> str:
    return f"{positions[regions[0], 0]:.0f} to {positions[regions[-1], -1]:.0f}"
