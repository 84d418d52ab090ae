"""A few bands that stand in for a model of the whole spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from specvigil.analysis.estimators.base import Count, Groups, Regressor, centred_line
from specvigil.analysis.estimators.combined import Estimators, training_rows
from specvigil.analysis.estimators.headers import fitted_axis
from specvigil.analysis.estimators.pls import PLS
from specvigil.analysis.estimators.pretreatments import NoiseScale
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.steps import Bands, Indices, Step, run
from specvigil.spectra.spectrum import Floats

COMPONENTS = 30  # of the spectra that count as signal
PASSES = 4


def band_ranges(X: Floats, widths: Sequence[int], axis: Floats | None) -> Indices:
    """List overlapping bands as [start, stop) columns. None spans a gap or a constant column."""
    varies = np.ptp(X, axis=0) > 0
    joined = varies[1:] & varies[:-1]
    if axis is not None and len(varies) > 1:
        steps = np.abs(np.diff(axis))
        joined &= steps < 1.5 * np.median(steps[np.isfinite(steps)].tolist() or 0)
    stretch = np.concatenate([[0], np.cumsum(~joined)])
    ranges = []
    for width in widths:
        starts = np.arange(0, len(varies) - width + 1, max(1, width // 4))
        starts = starts[varies[starts] & (stretch[starts] == stretch[starts + width - 1])]
        ranges.append(np.column_stack([starts, starts + width]))
    return np.vstack(ranges)


@dataclass(eq=False, repr=False)
class Distil(Regressor):
    """A regression on at most `count` bands that gives what `teacher` does with every channel.

    The teacher averages away much of the references' error, which a search for bands would fit.
    The bands are judged on the spectra's main components plus each channel's noise, as if on
    endless new samples, so the search cannot fit the noise of these rows either.
    """

    teacher: Estimators | None = None
    count: Count = 31
    widths: Annotated[Sequence[Count], Field(min_length=1)] = (1, 3, 5, 9, 15, 25, 45, 90)
    axis: Floats | None = None
    unit: str | None = None
    signal: str | None = None
    random_state: int | None = 0

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        teacher = training_rows(self, X).through(self.teacher or [PLS()], y, groups)
        taught = run(teacher.steps, X)[:, 0]
        ranges = band_ranges(X, self.widths, fitted_axis(self))
        if not len(ranges):
            raise ValueError(f"no band of these widths varies among the {X.shape[1]} feature(s)")
        most = min(COMPONENTS, len(X) // 2)
        scores = principal_components(NoiseScale().fit_transform(X)).scores[:, :most]
        centred = X - X.mean(axis=0)
        loadings = scores.T @ centred
        noise = np.sum((centred - scores @ loadings) ** 2, axis=0) / (1 - len(loadings) / len(X))

        search = _Search(Bands(*ranges.T), loadings, noise, (taught - taught.mean()) @ scores)
        chosen, weights = search.best(self.count)
        bands = Bands(*ranges[chosen].T.copy())
        return [bands, centred_line(bands(X), taught, weights)]


class _Search:
    """Chooses bands by least squares on their sums of products, which need no rows."""

    def __init__(self, bands: Bands, loadings: Floats, noise: Floats, target: Floats) -> None:
        self.bands, self.widths = bands, bands.stops - bands.starts
        self.signal, self.noise = bands(loadings), np.concatenate([[0], np.cumsum(noise)])
        self.moments = target @ self.signal
        self.energies = np.sum(self.signal**2, axis=0) + bands(noise[None])[0] / self.widths
        self.enough = 1e-12 * float(target @ target)

    def products(self, band: int) -> Floats:
        """Give one band's sum of products with each, with the noise of channels in common."""
        first, last = self.bands.starts[band], self.bands.stops[band]
        shared = self.noise[self.bands.stops.clip(first, last)]
        shared = (shared - self.noise[self.bands.starts.clip(first, last)]) / self.widths[band]
        products: Floats = self.signal[:, band] @ self.signal + shared / self.widths
        products[band] = self.energies[band]
        return products

    def best(self, count: int) -> tuple[Indices, Floats]:
        """Add the best band until there are `count`, then replace each in turn with the best."""
        chosen: list[int] = []
        products = np.empty((0, len(self.widths)))
        for _ in range(count * (1 + PASSES)):
            if len(chosen) == count:
                chosen, products = chosen[1:], products[1:]
            whiten = np.linalg.inv(np.linalg.cholesky(products[:, chosen]))
            explained = whiten @ products
            energies = self.energies - np.einsum("ij,ij->j", explained, explained)
            moments = self.moments - (whiten @ self.moments[chosen]) @ explained
            gains = moments**2 / np.where(energies > 1e-10 * self.energies, energies, np.inf)
            if chosen and gains.max() <= self.enough:
                break
            chosen.append(int(gains.argmax()))
            products = np.vstack([products, self.products(chosen[-1])])
        order = np.argsort(self.bands.starts[chosen], kind="stable")
        weights = np.linalg.solve(products[:, chosen], self.moments[chosen])
        return np.array(chosen)[order], np.asarray(weights[order])
