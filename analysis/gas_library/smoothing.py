"""Draws a smooth calibration curve through each gas's standards, at every point."""

from collections.abc import Sequence

import numpy as np

from specvigil.analysis.gas_library.curves import KNOT_STEP, Curves
from specvigil.analysis.gas_library.fit import LN10
from specvigil.analysis.gas_library.regions import Regions, standard_noise
from specvigil.analysis.verdict.spectral import Mask
from specvigil.spectra.spectrum import Floats

# The curve reaches a little past the standards, in the logarithm of the amount.
REACH_BELOW, REACH_ABOVE = 0.7, 0.35
# How much absorbance for a unit amount is expected to vary, as a share of itself: from one
# standard to the next, and in its slope and its curvature over the logarithm of the amount.
SCATTER, SLOPE, CURVATURE = 0.005, 0.3, 0.06
# A standard counts to this multiple of the opaque limit, so that the curve is sound up to it.
PAST_OPAQUE = 1.6
NOISE_SPREAD = 4  # no standard is taken to have more than this multiple of the least noise
IMPURITY = 0.3  # a region that scatters about its curve by this share of itself is no band


def fit_curves(gases: Sequence[tuple[Floats, Floats]], regions: Regions, opaque: float) -> Curves:
    """Fit the curves to each gas's amounts and its spectra, of which there may be only one."""
    lowest, knots, typical, variances = zip(
        *(_one_gas(amounts, spectra, regions, opaque) for amounts, spectra in gases), strict=True
    )
    shape = (-1, len(regions), regions.points)
    arrays = (np.vstack(each).astype(np.float32, order="C") for each in (knots, typical, variances))
    counts = np.array([len(each) for each in knots], dtype=np.intp)
    return Curves(np.array(lowest), counts, *(each.reshape(shape) for each in arrays))


def _one_gas(
    amounts: Floats, spectra: Floats, regions: Regions, opaque: float
) -> tuple[float, Floats, Floats, Floats]:
    means, darkest = np.stack([regions.of(each) for each in spectra], axis=1, dtype=np.float64)
    noise = 2 * _noise_of_each(amounts, means)
    means, darkest = means.reshape(len(amounts), -1), darkest.reshape(len(amounts), -1)
    clear = darkest < PAST_OPAQUE * opaque
    per_unit = means / amounts[:, None]
    errors = (noise / amounts)[:, None] * np.exp(LN10 * darkest)
    # An opaque value has next to no weight, but stands in where all the standards are opaque.
    weights = np.where(clear, 1, 1e-9) / (errors**2 + (SCATTER * per_unit) ** 2)
    typical = np.average(per_unit, axis=0, weights=weights)
    least_variance = 1 / weights.sum(axis=0)
    # With the weights in units of each point's own size, one penalty serves all the points.
    weights *= np.average(per_unit**2, axis=0, weights=weights) + least_variance

    lowest = float(amounts.min() * np.exp(-REACH_BELOW))
    places = np.log(amounts / lowest) / KNOT_STEP
    count = int(places.max() + REACH_ABOVE / KNOT_STEP) + 2
    shares = np.maximum(1 - np.abs(places[:, None] - np.arange(count)), 0)
    slopes, bends = (np.diff(np.eye(count), order, axis=0) for order in (1, 2))
    penalty = slopes.T @ slopes / (SLOPE**2 * KNOT_STEP)
    penalty += bends.T @ bends / (CURVATURE**2 * KNOT_STEP**3)
    pairs = (shares[:, :, None] * shares[:, None, :]).reshape(len(amounts), -1)
    normal = (weights.T @ pairs).reshape(-1, count, count) + penalty
    knots = np.linalg.solve(normal, ((weights * per_unit).T @ shares)[..., None])[..., 0].T

    # The strong standards, which show the most, count the most. Baselines do not count.
    strength = clear * amounts[:, None] ** 2 + 1e-12 * amounts.min() ** 2
    signal, variances = (
        np.average(_centred(each, clear, regions.points) ** 2, axis=0, weights=strength)
        for each in (per_unit, per_unit - shares @ knots)
    )
    absent = _without_bands(signal, variances, least_variance, regions.points)
    absent |= _negative(typical, regions.points)
    knots[:, absent], typical[absent], variances[absent] = 0, 0, signal[absent]
    # Where even the weakest standard is opaque, it gives only the order of size.
    unknown, weakest = ~clear.any(axis=0), per_unit[amounts.argmin()]
    knots[:, unknown], typical[unknown] = weakest[unknown], 0
    variances[unknown] = weakest[unknown] ** 2
    return lowest, knots, typical, variances


def _noise_of_each(amounts: Floats, means: Floats) -> Floats:
    """Estimate each standard's noise, without taking its lines for noise.

    Where there are lines everywhere, even the weakest standard looks rough. The next one has the
    same lines, so what is left after subtracting it shows the noise.
    """
    noise = np.array([standard_noise(each) for each in means])
    least = noise.min()
    if len(amounts) > 1:
        weakest, second = np.argsort(amounts)[:2]
        left = means[weakest] - means[second] * (amounts[weakest] / amounts[second])
        least = min(least, standard_noise(left))
    return noise.clip(max=NOISE_SPREAD * least)


def _centred(values: Floats, clear: Mask, points: int) -> Floats:
    """Each row less the mean of the clear points in each region, and zero at the other points."""
    regional = (values * clear).reshape(-1, points)
    counts = clear.reshape(-1, points).sum(axis=1, keepdims=True)
    centred = regional - regional.sum(axis=1, keepdims=True) / np.maximum(counts, 1)
    return np.where(clear, centred.reshape(values.shape), 0)


def _without_bands(signal: Floats, scatter: Floats, noise: Floats, points: int) -> Mask:
    """The points of the regions that show only noise, or an impurity that comes and goes.

    Either would pass for a band by which to measure the gas. The arguments are variances.
    """
    signal, scatter, noise = (each.reshape(-1, points) for each in (signal, scatter, noise))
    # A wrong concentration adds scatter to all of a gas's bands, which are no less real for it.
    most = max(IMPURITY**2, 9 * float(scatter.sum() / signal.sum()))
    varies = scatter.sum(axis=1) > most * signal.sum(axis=1)
    return np.repeat(varies | (signal.mean(axis=1) < noise.min(axis=1)), points)


def _negative(typical: Floats, points: int) -> Mask:
    """The points of the regions that dip below the baseline, as where the background held water."""
    regional = typical.reshape(-1, points) - np.quantile(typical, 0.3)
    return np.repeat(-regional.min(axis=1) > 2 * regional.max(axis=1), points)
