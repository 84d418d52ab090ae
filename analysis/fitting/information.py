"""Mutual information of binned variables, and the maximal information coefficient.

They are apart from their selectors so that a run's report can use them without scikit-learn.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import xlogy

from specvigil.analysis.classes import has_classes
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

Levels = NDArray[np.uint64]  # level x word x column: one bit for each row that is at that level


def bin_columns(X: Floats, bins: int | None = None) -> NDArray[np.uint8]:
    """Number each column's bins, of equal mass. A column with few values keeps them as its bins.

    By default there are 3 to 10 bins, so that each cell of a joint table expects five rows.
    """
    rows = len(X)
    bins = bins or int(np.clip(np.sqrt(rows / 5), 3, 10))
    ordered = np.sort(X.T)
    codes = np.zeros(X.shape, dtype=np.uint8)
    for edge in ordered[:, np.arange(1, bins) * rows // bins - 1].T:
        # A cut inside a run of ties goes above it, unless that run is the highest.
        codes += np.minimum(edge, np.nextafter(ordered[:, -1], -np.inf)) < X
    steps = ordered[:, 1:] != ordered[:, :-1]
    for column in np.flatnonzero(steps.sum(axis=1) < max(bins, min(10, rows // 5))):
        codes[:, column] = ordered[column, :-1][steps[column]].searchsorted(X[:, column])
    return codes


class Information:
    """Mutual information, in bits, between all columns and one variable at a time.

    Rows are held as bits, so that a cell of a joint table is an AND and a count of 64 rows at once.
    """

    def __init__(self, X: Floats, y: NDArray[Any], bins: int | None) -> None:
        counts = np.arange(len(X) + 1.0)
        self._terms = -xlogy(counts / len(X), counts / len(X)) / np.log(2)
        self._levels = _levels(bin_columns(X, bins))
        self._entropies = self._entropy(self._levels)
        if has_classes(y):
            target = _levels(np.unique(y, return_inverse=True)[1][:, None])
        else:
            target = _levels(bin_columns(y[:, None].astype(float), bins))
        self.target_entropy = float(self._entropy(target)[0])
        self.relevance = self._with(target)

    @property
    def bif(self) -> Floats:
        """The per cent of the target's entropy that each column explains."""
        return 100 * self.relevance / self.target_entropy

    def redundancy(self, column: int) -> Floats:
        """Give the mutual information of each column with this one."""
        return self._with(self._levels[:, :, [column]])

    def _with(self, variable: Levels) -> Floats:
        joint = sum(self._entropy(self._levels & level) for level in variable if level.any())
        return np.maximum(self._entropies + self._entropy(variable) - joint, 0)

    def _entropy(self, levels: Levels) -> Floats:
        counts = np.bitwise_count(levels).sum(axis=1, dtype=np.min_scalar_type(len(self._terms)))
        return np.asarray(self._terms.take(counts).sum(axis=0))


def _levels(codes: NDArray[Any]) -> Levels:
    rows, columns = codes.shape
    at_level = np.zeros((columns, rows + -rows % 64), dtype=bool)
    by_column = np.ascontiguousarray(codes.T)
    levels = np.empty((int(codes.max()) + 1, at_level.shape[1] // 64, columns), dtype=np.uint64)
    for level in range(len(levels)):
        at_level[:, :rows] = by_column == level
        levels[level] = np.packbits(at_level, axis=1).view(np.uint64).T
    return levels


def mic(X: ArrayLike, y: ArrayLike, alpha: float = 0.6, clumps: int = 15) -> Floats:
    """Give the MIC of each column of X with y, from 0 to 1, over grids of up to n^alpha cells.

    A grid can only join classes that are neighbours, and classes have no order. So for each column,
    they are put in the order of their mean rank in it.
    """
    from specvigil.analysis.fitting.mic_grids import best_grid  # numba is slow to import

    target = np.asarray(y)
    columns = np.asarray(X, dtype=np.float64).reshape(len(target), -1).T
    codes = np.unique(target, return_inverse=True)[1]
    classes = has_classes(target)
    sizes = np.bincount(codes)
    counts = np.arange(len(target) + 1.0)
    xlogx = xlogy(counts, counts)
    terms = np.rint(xlogx / xlogx[-1] * 2**30).astype(np.int32)
    settings = max(len(target) ** alpha, 4.0), clumps, terms

    y_order, y_places, y_ties = _sorted(codes)
    scores = np.empty(len(columns))
    for index, column in enumerate(columns):
        x_order, x_places, x_ties = _sorted(column)
        if classes:
            class_order = np.argsort(np.bincount(codes, x_places) / sizes)
            y_order, y_places, y_ties = _sorted(np.argsort(class_order)[codes])
        scores[index] = max(
            best_grid(y_ties, y_places[x_order], x_ties, *settings),
            best_grid(x_ties, x_places[y_order], y_ties, *settings),
        )
    return scores.clip(0, 1)


def _sorted(values: NDArray[Any]) -> tuple[Indices, Indices, Indices]:
    """The points in order, each point's place in that order, and the ends of runs of ties."""
    order = values.argsort()
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    ordered = values[order]
    last_of_run = np.ones(len(order), dtype=bool)
    last_of_run[:-1] = ordered[1:] != ordered[:-1]
    return order, places, last_of_run.nonzero()[0] + 1
