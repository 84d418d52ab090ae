"""Least squares that grows by one band at a time."""

import numpy as np

from specvigil.analysis.selection.least_squares import responses
from specvigil.analysis.selection.selector import Labels, Mask
from specvigil.analysis.steps import Indices
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

RANKED = 40  # how many of a large subset are put in order and drawn


class CandidateBands:
    """Candidate variables, each the sum of a [start, stop) range of centred columns.

    A band's product with a vector is a difference of two running sums, so one pass over X serves
    all bands, however many there are.
    """

    def __init__(self, X: Floats, ranges: Indices) -> None:
        self.ranges = ranges
        self._columns = np.ascontiguousarray((X - X.mean(axis=0)).T)
        self._starts, self._stops = np.ascontiguousarray(ranges.T)
        self._single = bool((self._stops - self._starts == 1).all())

    def values(self, band: int) -> Floats:
        """Give one band's value in each row."""
        return np.asarray(self._columns[self._starts[band] : self._stops[band]].sum(axis=0))

    def products(self, vectors: Floats) -> Floats:
        """Multiply each band by each column of `vectors` (bands x vectors)."""
        products = self._columns @ vectors
        if self._single:  # sensors differ in scale, and a running sum would swamp the small ones
            return np.asarray(products[self._starts])
        sums = _running(products)
        return np.asarray(sums.take(self._stops, axis=0) - sums.take(self._starts, axis=0))

    def energies(self, weights: Floats) -> Floats:
        """Give each band's sum of squares under each weighting of the rows."""
        if self._single:
            return np.asarray((self._columns**2 @ weights)[self._starts])
        sums = _running(self._columns)
        parts = np.array_split(self.ranges, 1 + len(self.ranges) * len(weights) // 50_000)
        return np.vstack([(sums[part[:, 1]] - sums[part[:, 0]]) ** 2 @ weights for part in parts])


def _running(values: Floats) -> Floats:
    sums = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


class Stepwise:
    """Adds, at each step, the band that most lowers the residuals of the training rows.

    The other rows take no part in the fit, so their residuals are errors of prediction.
    """

    def __init__(self, bands: CandidateBands, Y: Floats, training: Mask, energies: Floats) -> None:
        self.chosen: list[int] = []
        self.residuals = Y - Y[training].mean(axis=0)
        self._bands = bands
        self._training = training
        self._basis = np.empty((0, len(Y)))
        self._moments = bands.products(self.residuals * training[:, None])
        self._energies = energies.copy()  # what the chosen bands leave of each other one
        self._rounding = 1e-12 * energies
        self._extend(np.ones(len(Y)))

    def add(self, among: Mask | None = None) -> bool:
        """Add the best band. False if each one left is a combination of those chosen."""
        free = self._energies > self._rounding
        if among is not None:
            free &= among
        if not free.any():
            return False
        explained = np.einsum("br,br->b", self._moments, self._moments)
        gains = np.divide(explained, self._energies, out=np.full(len(free), -1.0), where=free)
        self.chosen.append(int(gains.argmax()))
        self._extend(self._bands.values(self.chosen[-1]))
        self._energies[self.chosen] = 0
        return True

    def fill(self, count: int) -> None:
        """Add bands until there are `count`, or explain why there cannot be."""
        while len(self.chosen) < count:
            if not self.add():
                raise InputError(
                    f"{count} variables were asked for, but a regression can use only "
                    f"{len(self.chosen)}: over these {len(self.residuals)} rows the rest are "
                    f"combinations of them. Ask for at most {len(self.chosen)}, or add rows"
                )

    def _extend(self, column: Floats) -> None:
        for _ in range(2):  # once is not enough for columns as alike as neighbouring channels
            column = column - self._basis @ (column * self._training) @ self._basis
        column = column / np.linalg.norm(column[self._training])
        self._basis = np.vstack([self._basis, column])
        trained = column * self._training
        overlaps, slopes = self._bands.products(trained[:, None]), trained @ self.residuals
        self.residuals = self.residuals - np.outer(column, slopes)
        self._moments -= overlaps * slopes
        self._energies -= overlaps[:, 0] ** 2


def forward_order(X: Floats, y: Labels, subset: Indices, count: int | None) -> Indices:
    """Order a subset of columns by forward selection, and cut or extend it to any `count`."""
    columns, all_rows = np.arange(X.shape[1]), np.ones(len(X), dtype=bool)
    bands = CandidateBands(X, np.column_stack([columns, columns + 1]))
    search = Stepwise(bands, responses(y), all_rows, bands.energies(np.ones(len(X))))
    for _ in range(count or RANKED):
        search.add(among=np.isin(columns, subset))
    if count:
        search.fill(count)
        return np.array(search.chosen)
    return np.concatenate([search.chosen, np.setdiff1d(subset, search.chosen)])
