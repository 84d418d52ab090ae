"""Ranking by the maximal information coefficient (MIC)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from specvigil.analysis.estimators.base import Count
from specvigil.analysis.selection.selector import Labels, Ranking, Score, Share, has_classes
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats


def mic(X: ArrayLike, y: ArrayLike, alpha: float = 0.6, clumps: int = 15) -> Floats:
    """The MIC of each column of X with y, from 0 to 1, over grids of up to n^alpha cells.

    A grid can only join classes that are neighbours, and classes have no order. So for each column,
    they are put in the order of their mean rank in it.
    """
    from specvigil.analysis.selection.mic_grids import best_grid  # numba is slow to import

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


def _sorted(values: Labels) -> tuple[Indices, Indices, Indices]:
    """The points in order, each point's place in that order, and the ends of runs of ties."""
    order = values.argsort()
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    ordered = values[order]
    last_of_run = np.ones(len(order), dtype=bool)
    last_of_run[:-1] = ordered[1:] != ordered[:-1]
    return order, places, last_of_run.nonzero()[0] + 1


@dataclass(eq=False, repr=False)
class MIC(Ranking):
    """Keeps the columns with the highest MIC against the target. A score is 100 x MIC."""

    count: Count | None = None
    threshold: Score | None = None
    alpha: Share = 0.6
    clumps: Count = 15

    def _score(self, X: Floats, y: Labels) -> Floats:
        return 100 * mic(X, y, self.alpha, self.clumps)
