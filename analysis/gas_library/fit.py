"""Finds the amounts of all the gases at once, by weighted least squares on their curves."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specvigil.analysis.gas_library.curves import Curves
from specvigil.analysis.gas_library.regions import LEAST_NOISE, Regions, noise_of
from specvigil.analysis.model_file import stored
from specvigil.analysis.steps import Step, Variables
from specvigil.analysis.verdict.space import Singles
from specvigil.analysis.verdict.spectral import Mask
from specvigil.spectra.spectrum import Floats

LN10 = math.log(10)
DARK_NOISE = 0.02  # a region this noisy is past the end of the detector's range
# How far a sample's bands may differ from the library's, as a share of their height.
FIT_ERROR = 0.01  # for the weights
ROUGH_ERROR = 0.05  # for the first estimate
TOLERATED_ERROR = 0.05  # for the verdict, as it is usual between instruments of one kind
MOST_ROUNDS, MOST_ROUGH_ROUNDS = 20, 8
ROUGH_POINTS = 16  # of each region, for the first estimate
# Besides the gases, each region fits an offset, a tilt, and a shift and a broadening of its lines.
# These are their inverse variances: the last two are expected to be under a fifth of a point.
LOCAL_PRIOR = np.diag([1e-6, 1e-6, 25.0, 25.0])


@dataclass(frozen=True, eq=False)
class Solution:
    """The fit to one spectrum."""

    amounts: Floats
    errors: Floats  # the amounts' standard deviations, from the noise and the residual
    settled: bool
    measured: Singles  # regions x points
    residual: Singles  # the same, and zero where the spectrum is opaque
    clear: Mask
    blocked: Mask  # the regions that are largely opaque, though the gases are not
    misfit: Singles  # each region's RMS residual, over what noise and line shapes explain
    information: Floats  # regions x gases x gases, as it is where the spectrum fits


@stored("library-fit")
@dataclass(frozen=True, eq=False)
class CurveFit(Step):
    """From absorbance to the amount of each gas in the library."""

    regions: Regions
    curves: Curves
    opaque: float  # points with a higher absorbance are left out
    mixes = True
    precision = 5e-3  # another machine's rounding can add a round to the fit

    def __call__(self, rows: Floats) -> Floats:
        return np.array([self.solve(row).amounts for row in rows])

    def variables(self, before: Variables) -> Variables:
        """Give a variable for each region."""
        starts, ends = before[self.regions.starts], before[self.regions.ends]
        return Variables(starts.low, ends.high, starts.names, (starts.low + ends.high) / 2)

    @cached_property
    def _stride(self) -> slice:
        return slice(None, None, max(1, self.regions.points // ROUGH_POINTS))

    @cached_property
    def _rough_curves(self) -> Curves:
        return self.curves.part(slice(None), self._stride)

    def solve(self, absorbance: Floats) -> Solution:
        """Fit one spectrum. A gas that no clear point shows has an enormous error."""
        measured, darkest = self.regions.of(absorbance)
        clear = darkest < self.opaque
        darkness = np.exp(2 * LN10 * darkest)  # the variance of noise grows so, as light is lost
        lit = clear.sum(axis=1) > clear.shape[1] // 2
        noise = _noise_floor(measured, lit)
        noises = noise[:, None] ** 2 * darkness
        amounts = self._first_estimate(measured, clear, noises)

        problem = _Problem(self.curves, measured, clear, self.opaque)
        problem.terms[-2] = self.regions.slopes(absorbance, self.opaque)
        counts = np.maximum(clear.sum(axis=1) - 2, 1).astype(np.float32)
        excess = np.ones_like(noise)
        for rounds in range(1, MOST_ROUNDS + 1):
            bands = problem.linearise(amounts) ** 2
            scatter = self.curves.variance(amounts)
            known = scatter + FIT_ERROR**2 * bands
            step, errors = problem.step((known + noises) * excess[:, None])
            amounts, residual = amounts + step, problem.residual(step)
            settled = bool((np.abs(step) <= 3 * errors + 0.005 * np.abs(amounts)).all())
            if (settled and rounds > 1) or rounds == MOST_ROUNDS:
                break
            noise = _noise_floor(residual, lit)
            noises = noise[:, None] ** 2 * darkness
            # A region that fits badly, as under an unknown band, counts for less in the next round.
            excess = _excess(residual * clear / np.sqrt(known + noises), counts)

        residual *= clear
        information = problem.information * excess[:, None, None]
        tolerated = scatter + TOLERATED_ERROR**2 * bands + noises
        misfit = np.sqrt(np.vecdot(residual, residual / tolerated) / counts)
        unexplained = ~clear & (bands < (self.opaque / 4) ** 2)
        blocked = (10 * unexplained.sum(axis=1) > clear.shape[1]) & (noise < DARK_NOISE)
        return Solution(
            amounts, errors, settled, measured, residual, clear, blocked, misfit, information
        )

    def _first_estimate(self, measured: Singles, clear: Mask, noises: Singles) -> Floats:
        """Come near the answer quickly: on a few points, whose differences need no baseline."""
        curves, some = self._rough_curves, (slice(None), self._stride)
        measured, clear, noises = measured[some], clear[some], noises[some]
        # The standards' impurities must count for little from the start, when no amount is known:
        # a sample without them would otherwise seem to hold none of the gas.
        most = curves.amounts_alone((measured - measured.mean(axis=1, keepdims=True)) * clear)
        variance = noises + (ROUGH_ERROR * measured) ** 2 + curves.variance(most)
        weights = (clear[:, 1:] & clear[:, :-1]) / np.sqrt(variance[:, 1:] + variance[:, :-1])

        # The first round is a straight-line fit of each gas's typical spectrum.
        terms, amounts = np.concatenate([curves.typical, measured[None]]), np.zeros(len(curves))
        for rounds in range(MOST_ROUGH_ROUNDS):
            if rounds:
                fitted = curves.absorbance(amounts, terms[:-1].reshape(len(curves), -1))
                terms[-1] = measured - fitted
            rises = ((terms[..., 1:] - terms[..., :-1]) * weights).reshape(len(terms), -1)
            step, errors = _solved(rises @ rises.T, curves)
            amounts = amounts + step
            if rounds and (np.abs(step) <= 5 * errors + 0.3 * np.abs(amounts)).all():
                break
        return amounts


def _solved(products: Floats | Singles, curves: Curves) -> tuple[Floats, Floats]:
    """Solve normal equations, whose last column is their right side. Gives the errors too."""
    normal = products[:-1, :-1].astype(np.float64)
    # This keeps them solvable when a gas shows nowhere, or two have one spectrum.
    np.fill_diagonal(normal, normal.diagonal() * (1 + 1e-6) + (100 * curves.highest) ** -2.0)
    covariance = np.linalg.inv(normal)
    return covariance @ products[:-1, -1], np.sqrt(np.abs(covariance.diagonal()))


class _Problem:
    """Gauss-Newton steps on all the points of one spectrum."""

    def __init__(self, curves: Curves, measured: Singles, clear: Mask, opaque: float) -> None:
        self.curves, self.measured, self.clear, self.opaque = curves, measured, clear, opaque
        gases, points = len(curves), measured.shape[1]
        # The terms are each gas's slope, what is left to explain, and the four local terms.
        self.terms = np.zeros((gases + 5, *measured.shape), np.float32)
        self.terms[-4], self.terms[-3] = 1, np.arange(points) / points - 0.5
        self.weighted = np.empty_like(self.terms)
        self.last_step, self.damping = np.zeros(gases), np.ones(gases)

    def linearise(self, amounts: Floats) -> Singles:
        """Take the slopes at these amounts, and give the absorbance there."""
        gases = len(amounts)
        fitted = self.curves.absorbance(amounts, self.terms[:gases].reshape(gases, -1))
        np.subtract(self.measured, fitted, out=self.terms[gases])
        lines = np.minimum(fitted, self.opaque)
        self.terms[-1, :, 1:-1] = lines[:, 2:] + lines[:, :-2] - 2 * lines[:, 1:-1]
        return fitted

    def step(self, variance: Singles) -> tuple[Floats, Floats]:
        """Give the change in the amounts, and their standard deviations."""
        weighted = np.multiply(self.terms, self.clear / np.sqrt(variance), out=self.weighted)
        products = (weighted.transpose(1, 0, 2) @ weighted.transpose(1, 2, 0)).astype(np.float64)
        # Each region's local terms are eliminated first, which leaves equations in the gases alone.
        self.local = np.linalg.inv(products[:, -4:, -4:] + LOCAL_PRIOR) @ products[:, -4:, :-4]
        reduced = products[:, :-4, :-4] - products[:, :-4, -4:] @ self.local
        self.information = reduced[:, :-1, :-1]
        step, errors = _solved(reduced.sum(axis=0), self.curves)
        # An amount can swing to and fro across a knot for ever, unless its steps are shortened.
        swings = (step * self.last_step < 0) & (np.abs(step) > np.abs(self.last_step) / 2)
        self.damping = np.where(swings, self.damping / 2, self.damping)
        self.last_step = step * self.damping
        return self.last_step, errors

    def residual(self, step: Floats) -> Singles:
        """Give what the last step leaves unexplained."""
        shared = np.concatenate([-step, [1.0]])
        factors = np.empty((len(self.local), 1, len(self.terms)), np.float32)
        factors[:, 0, :-4], factors[:, 0, -4:] = shared, -(self.local @ shared)
        residual: Singles = (factors @ self.terms.transpose(1, 0, 2))[:, 0]
        return residual


def _excess(scaled: Singles, counts: Singles) -> Singles:
    """Give how much less each region tells than its weights say, from its scaled residual.

    A smooth residual does not average away as noise does, so it counts for more than its size.
    """
    squares = np.vecdot(scaled, scaled)
    likeness = (np.vecdot(scaled[:, 1:], scaled[:, :-1]) / (squares + 1e-30)).clip(0, 0.9)
    excess: Singles = np.maximum(squares / counts * (1 + likeness) / (1 - likeness), 1)
    return excess


def _noise_floor(values: Singles, lit: Mask) -> Singles:
    """Give each region's noise, without the roughness that bands add.

    An instrument is brightest somewhere along its axis, and its noise rises from there towards
    both ends. A hump in between is therefore not noise.
    """
    rough = np.where(lit, noise_of(values), 1.0)
    floor = np.maximum(np.minimum.accumulate(rough), np.minimum.accumulate(rough[::-1])[::-1])
    # The lowest of several estimates is too low, by about this factor.
    noise: Singles = np.maximum(1.2 * floor, LEAST_NOISE)
    return noise
