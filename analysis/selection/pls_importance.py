"""Selection by what a PLS regression makes of each variable: VIP and CARS."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from specvigil.analysis.estimators.base import Count
from specvigil.analysis.estimators.pls import cross_validate_pls, pls_coefficients
from specvigil.analysis.selection.least_squares import responses
from specvigil.analysis.selection.selector import (
    ColumnSelector,
    Labels,
    Several,
    inner_folds,
    keep_best,
)
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats


def vip_scores(centred: Floats, y: Labels, components: int) -> Floats:
    """Give each column's variable importance in projection, in a PLS of these columns.

    Their squares average 1. Classes are regressed as one 0/1 column each, and the components of
    all those regressions are pooled.
    """
    X, Y = centred, responses(y)
    paths = pls_coefficients(X, Y, min(components, *X.shape))
    fitted = paths @ X.T  # responses x components x rows
    gained = np.diff(fitted, axis=1, prepend=0)
    # A component's weights are the columns' covariances with what was unexplained before it.
    weights = ((Y - Y.mean(axis=0)).T[:, None] - (fitted - gained)) @ X
    explained, lengths = np.vecdot(gained, gained), np.vecdot(weights, weights)
    if not explained.any():
        return np.ones(X.shape[1])
    shares = explained / explained.sum() / np.where(lengths > 0, lengths, np.inf)
    return np.asarray(np.sqrt(X.shape[1] * np.tensordot(shares, weights**2)))


def _centred(X: Floats, scale: bool) -> Floats:
    centred: Floats = X - X.mean(axis=0)
    if scale:
        centred *= np.sqrt(len(X) / np.einsum("ij,ij->j", centred, centred))
    return centred


def _errors(X: Floats, Y: Floats, folds: Indices, components: int) -> Floats:
    """The cross-validated RMSE with 1 to `components` components."""
    components = min(components, *X.shape)
    squares = [(cross_validate_pls(X, y, folds, components) - y) ** 2 for y in Y.T]
    return np.asarray(np.sqrt(np.mean(squares, axis=(0, 2))))


def _best_components(X: Floats, Y: Floats, folds: Indices, most: int) -> int:
    """The number of components, up to `most`, that cross-validates best."""
    return int(_errors(X, Y, folds, most).argmin()) + 1


@dataclass(eq=False, repr=False)
class VIP(ColumnSelector):
    """Keeps the columns of highest variable importance in projection (Wold and others, 1993).

    It keeps the best `count`, those over `threshold`, or both; given neither, those over 1.
    Unset, `components` is the best of 1 to `most`. `scale` autoscales the columns first.
    """

    count: Count | None = None
    threshold: Annotated[float, Field(ge=0)] | None = None
    components: Count | None = None
    most: Count = 20
    scale: bool = True
    folds: Several = 10
    random_state: int | None = 0

    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        X = _centred(X, self.scale)
        self.components_ = self.components
        if self.components_ is None:
            folds = inner_folds(y, groups, self.folds, self.random_state)
            self.components_ = _best_components(X, responses(y), folds, self.most)
        threshold = 1.0 if self.threshold is None and self.count is None else self.threshold
        order, self.scores_ = keep_best(vip_scores(X, y, self.components_), self.count, threshold)
        return order


@dataclass(eq=False, repr=False)
class CARS(ColumnSelector):
    """Competitive adaptive reweighted sampling: Li and others (2009), Anal. Chim. Acta 648, 77.

    Each of `runs` fits PLS to a random `share` of the rows, and drops the columns with the smallest
    coefficients, down to two in the last run. The run that cross-validates best is kept or, given
    a `count`, that many of the columns that lasted longest. Unset, `components` is the best of 1 to
    `most` on all columns. `scale` autoscales the columns first.
    """

    count: Count | None = None
    runs: Several = 50
    share: Annotated[float, Field(gt=0, le=1)] = 0.8
    components: Count | None = None
    most: Count = 10
    scale: bool = True
    folds: Several = 5
    random_state: int | None = 0

    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        X = _centred(X, self.scale)
        Y, folds = responses(y), inner_folds(y, groups, self.folds, self.random_state)
        self.components_ = self.components or _best_components(X, Y, folds, self.most)
        random = np.random.default_rng(self.random_state)
        rows, width = X.shape

        order = np.arange(width)  # begins with the columns that are still in X
        errors: dict[int, float] = {}  # by the number of columns still in
        history = []
        for quota in np.geomspace(width, min(2, width), self.runs).round().astype(int):
            sample = random.permutation(rows)[: max(2, round(self.share * rows))]
            weights = self._weights(X[sample], Y[sample], self.components_)
            ranked, alive = _compete(weights, quota, width, random)
            order[: len(ranked)] = order[ranked]
            X = X.take(ranked[:alive], axis=1)
            if alive not in errors:
                errors[alive] = self._error(X, Y, folds, self.components_)
            history.append(min(errors.values()))
        self.history_ = np.array(history)
        return order[: self.count or min(errors, key=lambda size: errors[size])]

    def _weights(self, X: Floats, Y: Floats, components: int) -> Floats:
        paths = pls_coefficients(X - X.mean(axis=0), Y, min(components, *X.shape))
        return np.asarray(np.linalg.norm(paths[:, -1], axis=0))

    def _error(self, X: Floats, Y: Floats, folds: Indices, components: int) -> float:
        return float(_errors(X, Y, folds, components)[-1])


def _compete(
    weights: Floats, quota: int, draws: int, random: np.random.Generator
) -> tuple[Indices, int]:
    """Rank the columns with the survivors first, and count those.

    The heaviest `quota` enter a draw by weight, and those that are drawn at least once survive.
    """
    ranked = np.argsort(-weights, kind="stable")
    entered = weights[ranked[:quota]]
    if not entered.any():  # these rows all have one value of the target
        return ranked, len(ranked)
    drawn = np.zeros(len(ranked), dtype=bool)
    drawn[: len(entered)] = random.multinomial(draws, entered / entered.sum()) > 0
    return np.concatenate([ranked[drawn], ranked[~drawn]]), int(drawn.sum())
