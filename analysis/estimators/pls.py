"""Partial least squares for one target, with every fold of a cross-validation fitted at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.estimators.base import Count, Groups, Regressor
from specvigil.analysis.splits import fold_numbers
from specvigil.analysis.steps import Indices, Linear, Step
from specvigil.spectra.spectrum import Floats


def _components(
    X: Floats, y: Floats, trains: NDArray[np.bool_], count: int
) -> tuple[Floats, Floats]:
    """One PLS for each row of `trains`, a mask of the rows that it may learn from.

    Gives the predictions of all rows after each component (fits x components x rows) and, for the
    last, the mix of the centred rows `X` that makes its coefficients (fits x rows). A component's
    scores are XX' times the residuals, made orthogonal to the earlier scores. The rows held out
    ride along, and the data are never deflated, so all the fits share one product with XX'.
    """
    fits, rows = trains.shape
    few_rows = rows * (X.shape[1] + 2 * fits * count) < 4 * fits * count * X.shape[1]
    gram = X @ X.T if few_rows else None
    mask = trains.astype(float)
    mean = mask / mask.sum(axis=1, keepdims=True)
    scores, mixes, predictions = np.zeros((3, fits, count, rows))
    predicted = np.repeat(mean @ y[:, None], rows, axis=1)
    total = np.zeros((fits, rows))
    floor = 1e-14 * np.vdot(X, X)
    for k in range(count):
        mix = (y - predicted) * mask
        mix -= mask * np.vecdot(mean, mix)[:, None]
        smallest = floor * np.sqrt(np.vecdot(mix, mix)) + 1e-300
        score = mix @ X @ X.T if gram is None else mix @ gram
        score -= np.vecdot(mean, score)[:, None]
        overlap = (scores[:, :k] @ (score * mask)[:, :, None]).transpose(0, 2, 1)
        score -= (overlap @ scores[:, :k])[:, 0]
        mix -= (overlap @ mixes[:, :k])[:, 0]
        size = np.sqrt(np.vecdot(score * mask, score))
        size = np.where(size > smallest, size, np.inf)[:, None]  # past the rank, add nothing
        scores[:, k], mixes[:, k] = score / size, mix / size
        loading = np.vecdot(scores[:, k] * mask, y - predicted)[:, None]
        predictions[:, k] = predicted = predicted + loading * scores[:, k]
        total += loading * mixes[:, k]
    return predictions, total


def cross_validate_pls(X: Floats, y: Floats, folds: Indices, count: int) -> Floats:
    """Each row's prediction from the other folds, with 1 to `count` components (count x rows)."""
    trains = folds != np.arange(folds.max() + 1)[:, None]
    predictions, _ = _components(X - X.mean(axis=0), y, trains, count)
    return predictions[folds, :, np.arange(len(y))].T


def fit_pls(X: Floats, y: Floats, count: int) -> Linear:
    centre = X.mean(axis=0)
    _, mix = _components(centred := X - centre, y, np.ones((1, len(y)), dtype=bool), count)
    weights = (mix @ centred).T
    return Linear(weights, y.mean() - centre @ weights)


@dataclass(eq=False, repr=False)
class PLS(Regressor):
    """Centred, unscaled PLS. Unset, `components` is the best of 1 to `most` over ten folds."""

    components: Count | None = None
    most: Count = 20
    random_state: int | None = 0

    def held_out(self, X: Floats, y: Floats, folds: Indices) -> Floats:
        predictions = cross_validate_pls(X, y, folds, min(self.components or self.most, *X.shape))
        best = -1 if self.components else np.sum((predictions - y) ** 2, axis=1).argmin()
        return predictions[best, :, None]

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        self.components_ = self.components
        if self.components_ is None:
            folds = fold_numbers(len(y), 10, self.random_state, groups)
            predictions = cross_validate_pls(X, y, folds, min(self.most, *X.shape))
            self.errors_ = np.sqrt(np.mean((predictions - y) ** 2, axis=1))
            self.components_ = int(self.errors_.argmin()) + 1
        return [fit_pls(X, y, min(self.components_, *X.shape))]
