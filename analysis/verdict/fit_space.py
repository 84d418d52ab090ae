"""Fits the region that calibration samples fill, with limits from samples that were held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.limits import upper_limits
from specvigil.analysis.verdict.space import Singles, Space
from specvigil.analysis.verdict.spectral import Mask
from specvigil.spectra.spectrum import Floats

Folds = Sequence[tuple[NDArray[np.intp], NDArray[np.intp]]]


def _most_components(spectra: Floats) -> int:
    rows, channels = spectra.shape
    by_size = min(rows // constants.ROWS_A_COMPONENT, channels // constants.CHANNELS_A_COMPONENT)
    return max(min(constants.COMPONENTS, by_size), 1)


def _least_noise(rows: Floats) -> float:
    return constants.PRECISION * float(np.abs(rows).mean()) or 1e-12


def _noise(spectra: Floats, scale: Floats, count: int | None = None) -> Floats:
    """Measure what the components leave in each channel, with extra weight on its worst rows."""
    weighted = (spectra - spectra.mean(axis=0)) / scale
    loadings = principal_components(
        weighted, count or _most_components(spectra), constants.ROUNDING
    ).loadings
    # As if each channel were left out: a component that follows one channel's own noise would
    # make it look quiet, so weigh it more, and so follow it further.
    own = np.sum(loadings**2, axis=0).clip(0, 0.99)
    squares = np.square((weighted - weighted @ loadings.T @ loadings) / (1 - own))
    noise = np.mean(squares * squares, axis=0) ** 0.25 * scale
    # A channel that the components happen to fit closely is no quieter than its neighbours.
    nearby = uniform_filter1d(noise, 2 * max(len(noise) // 200, 2) + 1)
    smoothed = np.maximum(noise, np.minimum(nearby, constants.MOST_SMOOTHING * noise))
    floored: Floats = smoothed + _least_noise(spectra)
    return floored


def _spread(rows: Floats) -> Floats:
    spread: Floats = rows.std(axis=0) + _least_noise(rows)
    return spread


def usable_channels(spectra: Floats, signal: str | None) -> Mask:
    """Mark all channels but those that some sample darkens until only noise is left."""
    dark = spectra.max(axis=0) > constants.DARK
    if signal != "absorbance" or not dark.any():
        return np.ones(spectra.shape[1], dtype=bool)
    noise = _noise(spectra, _noise(spectra, _spread(spectra)))
    usable: Mask = ~dark | (noise <= constants.SWAMPED * np.quantile(noise, 0.1))
    return usable


def _space(rows: Floats, scale: Floats, count: int, above_noise: bool = False) -> Space:
    centre = rows.mean(axis=0)
    weighted = (rows - centre) / scale
    loadings = principal_components(weighted, count, constants.ROUNDING).loadings
    scores = weighted @ loadings.T
    if above_noise:  # components of noise would drown the distances in the real ones
        noise = np.mean(np.square(weighted - scores @ loadings))
        edge = noise * (np.sqrt(len(rows)) + np.sqrt(len(scale))) ** 2  # Marchenko and Pastur's
        real = max(np.sum(np.sum(scores**2, axis=0) > constants.ABOVE_NOISE * edge), 1)
        loadings, scores = loadings[:real], scores[:, :real]
    spreads = scores.std(axis=0)
    parts = centre, 1 / scale, loadings, spreads, scores / spreads
    centre32, weights32, loadings32, spreads32, neighbours32 = (
        np.ascontiguousarray(part, dtype=np.float32) for part in parts
    )
    return Space(centre32, weights32, loadings32, spreads32, neighbours32)


def space_of_spectra(spectra: Floats) -> Space:
    """Fit the components of spectra, with each channel weighted by its noise."""
    # The noise and the count of real components depend on each other, so it goes round twice.
    scale, most = _noise(spectra, _spread(spectra)), _most_components(spectra)
    scale = _noise(spectra, scale, len(_space(spectra, scale, most, above_noise=True).loadings))
    return _space(spectra, scale, most, above_noise=True)


def space_of_readings(readings: Floats) -> Space:
    """Fit the components of readings, with each weighted by its spread."""
    spread = readings.std(axis=0)
    varies = spread > constants.PRECISION * np.abs(readings).max(axis=0)
    scale = np.where(varies, spread, np.abs(readings).max(axis=0) + 1)
    count = min(constants.COMPONENTS, len(readings) // constants.ROWS_A_COMPONENT)
    return _space(readings, scale, max(count, 1))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A space with its limits, and where each of its rows lay while a fold left it out."""

    space: Space
    columns: Floats  # the rows
    folds: Folds
    statistics: Floats  # over the limits, or NaN for a row that was never left out
    distances: Singles  # squared; infinite to the rows that were left out with it


def validated(fit: Callable[[Floats], Space], rows: Floats, folds: Folds) -> HeldOut:
    """Fit a space to the rows, with limits from fitting it again in each fold."""
    statistics = np.full((len(rows), 4), np.nan)
    distances = np.full((len(rows), len(rows)), np.inf, dtype=np.float32)
    for train, test in folds:
        space = fit(rows[train])
        positions = space.place(rows[test].astype(np.float32))
        statistics[test] = positions.statistics
        distances[np.ix_(test, train)] = positions.distances()
    limits = upper_limits(statistics[~np.isnan(statistics[:, 0])]).clip(constants.LEAST_LIMIT)
    space = replace(fit(rows), limits=tuple(limits.tolist()))
    return HeldOut(space, rows, folds, statistics / limits, distances)
