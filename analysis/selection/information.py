"""Selection by the mutual information of binned variables: BIF and mRMR."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from specvigil.analysis.estimators.base import Count
from specvigil.analysis.fitting.information import Information
from specvigil.analysis.selection.selector import (
    ColumnSelector,
    Labels,
    Ranking,
    Score,
)
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

Bins = Annotated[int, Field(ge=2, le=100)]


@dataclass(eq=False, repr=False)
class BIF(Ranking):
    """Best individual features. A score is the per cent of the target's entropy explained."""

    count: Count | None = None
    threshold: Score | None = None
    bins: Bins | None = None

    def _score(self, X: Floats, y: Labels) -> Floats:
        return Information(X, y, self.bins).bif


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
