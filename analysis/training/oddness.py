"""Measures how unlike the rest of a table each spectrum is, with no target and no model.

The verdict's limits cannot serve here: they are fitted to the very rows that are in question.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.fitting.pca import principal_components
from specvigil.spectra.spectrum import Floats

FEWEST_ROWS, FEWEST_CHANNELS = 16, 10  # with fewer, nothing can be called odd
MOST_FITTED = 200  # rows of each half; more add time, and nothing to the main components
SCORED, COMPONENTS = 4, 12  # T² spans the first few, and Q is what all of them leave
TYPICAL = 0.85  # of the rows: the others might be odd, and must not shape the components
# A limit is so many times the median distance, or so far up a long tail as real sets have.
LEAST_LIMIT = np.array([5.0, 3.0, 3.0, 4.0])  # for each of the distances
TAIL = np.array([2.5, 3.0, 3.5, 3.0])  # powers of the upper tenth over the median
VERY_ODD = 4.0  # times a limit: such a spectrum is worth a warning even if it is predicted well


@dataclass(frozen=True, eq=False)
class Oddness:
    """Each spectrum's T² and Q, over their limits. They are NaN in a table too small to tell."""

    t2: Floats
    q: Floats

    @property
    def worst(self) -> Floats:
        """The larger of the two."""
        return np.maximum(self.t2, self.q)

    @property
    def odd(self) -> NDArray[np.bool_]:
        """The spectra that are over a limit."""
        return self.worst > 1


def oddness(spectra: Floats, others: Floats | None = None) -> Oddness:
    """Judge each spectrum by the rest or, if they are given, judge `others` by the spectra."""
    if len(spectra) < FEWEST_ROWS or spectra.shape[1] < FEWEST_CHANNELS:
        unknown = np.full(len(spectra if others is None else others), np.nan)
        return Oddness(unknown, unknown)
    # Each half is judged by the other, or an odd spectrum would get a component of its own.
    first = np.random.default_rng(0).permutation(len(spectra)) % 2 == 0
    distances = np.ones((len(spectra), 4))
    sizes = np.linalg.norm(spectra - np.median(spectra, axis=0), axis=1)
    for _ in range(3):
        typical = sizes <= np.quantile(sizes, TYPICAL)
        for half in (first, ~first):
            shapes = _Shapes(spectra[~half & typical][:MOST_FITTED])
            distances[half] = shapes.distances(spectra[half])
        middle, high = np.quantile(distances, [0.5, 0.9], axis=0)
        limits = middle * np.maximum(LEAST_LIMIT, (high / middle) ** TAIL)
        sizes = np.max(distances / limits, axis=1)
    if others is not None:
        distances = shapes.distances(others)
    squares = np.square(distances / limits)
    return Oddness(squares[:, 0], squares[:, 1:].max(axis=1))


class _Shapes:
    """The main components of some typical spectra, with each channel weighted by its noise."""

    def __init__(self, spectra: Floats) -> None:
        self.centre = spectra.mean(axis=0)
        centred, least = spectra - self.centre, 1e-6 * np.abs(spectra).mean() + 1e-100
        count = min(COMPONENTS, len(spectra) // 3, spectra.shape[1] // 3)
        loadings = principal_components(centred, count).loadings
        self.noise = _noise(centred - centred @ loadings.T @ loadings, least)
        _, sizes, self.loadings = principal_components(centred / self.noise, count)
        self.spreads = sizes[:SCORED] / np.sqrt(len(spectra))
        self.roughness = _noise(np.diff(centred, 2), least)

    def distances(self, spectra: Floats) -> Floats:
        """Give the square roots of each spectrum's T², its Q, and its sharp features and noise."""
        centred = spectra - self.centre
        weighted = centred / self.noise
        scores = weighted @ self.loadings.T
        # Among very varied materials, spikes and noise stand out only in the second differences.
        sharp = np.diff(centred, 2) / self.roughness
        parts = scores[:, :SCORED] / self.spreads, weighted - scores @ self.loadings, sharp
        noise = np.median(np.abs(sharp), axis=1)
        sizes = [np.linalg.norm(part, axis=1) for part in parts]
        distances: Floats = np.column_stack([*sizes, noise]) + 1e-3  # so that none is zero
        return distances


def _noise(residuals: Floats, least: float) -> Floats:
    """Each channel's spread, raised a little so that no channel is taken as free of noise."""
    spreads = residuals.std(axis=0)
    noise: Floats = spreads + np.quantile(spreads, 0.25) + least
    return noise
