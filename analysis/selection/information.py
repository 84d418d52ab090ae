"""Selection by the mutual information of binned variables: BIF and mRMR."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field
from scipy.special import xlogy

from specvigil.analysis.estimators.base import Count
from specvigil.analysis.selection.selector import (
    ColumnSelector,
    Labels,
    Ranking,
    Score,
    has_classes,
)
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

Bins = Annotated[int, Field(ge=2, le=100)]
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

    def __init__(self, X: Floats, y: Labels, bins: int | None) -> None:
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

    def redundancy(self, column: int) -> Floats:
        """Give the mutual information of each column with this one."""
        return self._with(self._levels[:, :, [column]])

    def _with(self, variable: Levels) -> Floats:
        joint = sum(self._entropy(self._levels & level) for level in variable if level.any())
        return np.maximum(self._entropies + self._entropy(variable) - joint, 0)

    def _entropy(self, levels: Levels) -> Floats:
        counts = np.bitwise_count(levels).sum(axis=1, dtype=np.min_scalar_type(len(self._terms)))
        return np.asarray(self._terms.take(counts).sum(axis=0))


def _levels(codes: Labels) -> Levels:
    rows, columns = codes.shape
    at_level = np.zeros((columns, rows + -rows % 64), dtype=bool)
    by_column = np.ascontiguousarray(codes.T)
    levels = np.empty((int(codes.max()) + 1, at_level.shape[1] // 64, columns), dtype=np.uint64)
    for level in range(len(levels)):
        at_level[:, :rows] = by_column == level
        levels[level] = np.packbits(at_level, axis=1).view(np.uint64).T
    return levels


@dataclass(eq=False, repr=False)
class BIF(Ranking):
    """Best individual features. A score is the per cent of the target's entropy explained."""

    count: Count | None = None
    threshold: Score | None = None
    bins: Bins | None = None

    def _score(self, X: Floats, y: Labels) -> Floats:
        information = Information(X, y, self.bins)
        return 100 * information.relevance / information.target_entropy


@dataclass(eq=False, repr=False)
class MRMR(ColumnSelector):
    """Minimum redundancy, maximum relevance: Peng, Long and Ding (2005), IEEE TPAMI 27, 1226.

    Adds the column with the best difference (or quotient) of its relevance and its mean redundancy
    with those chosen. The first scores 100, and one as redundant as it is relevant scores 50. It
    stops at `count`, or before a score at or under `threshold`; given neither, the threshold is 50.
    """

    count: Count | None = None
    threshold: Score | None = None
    quotient: bool = False
    bins: Bins | None = None

    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        information = Information(X, y, self.bins)
        relevance = information.relevance
        threshold = 50 if self.threshold is None and self.count is None else self.threshold
        order, scores = [int(relevance.round(12).argmax())], [100.0]
        total = np.zeros(X.shape[1])
        while len(order) < (self.count or X.shape[1]):
            total += information.redundancy(order[-1])
            merit = self._merit(relevance, total / len(order)).round(10)
            merit[order] = -np.inf
            best = int(merit.argmax())
            score = max(merit[best], 0)
            if threshold is not None and score <= threshold:
                break
            order.append(best)
            scores.append(score)
        self.scores_ = np.array(scores)
        return np.array(order)

    def _merit(self, relevance: Floats, redundancy: Floats) -> Floats:
        """Peng's criteria, each put on the scale of scores without changing its order."""
        if self.quotient:
            return 100 * relevance / (relevance + redundancy + 0.0001)  # Peng's guard against 0 / 0
        # Information grows as the square of an effect, so its root is the fairer scale.
        gain = ((relevance - redundancy) / max(float(relevance.max()), 1e-12)).round(11)
        return np.asarray(50 + 50 * np.sign(gain) * np.sqrt(np.abs(gain)))
