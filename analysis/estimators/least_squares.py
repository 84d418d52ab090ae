"""Linear regressions other than PLS."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.estimators.base import (
    Count,
    Groups,
    Regressor,
    centred_line,
    spread,
)
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.fitting.splits import fold_numbers, folds_of
from specvigil.analysis.steps import Indices, Step, Take
from specvigil.spectra.spectrum import Floats


class MLR(Regressor):
    """Least squares. With more columns than rows, the solution of least length."""

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        return [centred_line(X, y, np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0])]


@dataclass(eq=False, repr=False)
class PCR(Regressor):
    """Principal component regression.

    Unset, `components` is not chosen: the models of 1 to `most` are averaged, each weighted by the
    likelihood of its cross-validated errors.
    """

    components: Count | None = None
    most: Count = 30
    random_state: int | None = 0

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        scores, sizes, directions = principal_components(X - X.mean(axis=0))
        count = min(self.components or min(self.most, len(y) // 2), len(sizes))
        scores, shares = scores[:, :count], np.ones(count)
        if count and not self.components:
            design = np.column_stack([np.ones(len(y)), scores])
            squares = np.zeros(count)
            for train, test in folds_of(fold_numbers(len(y), 10, self.random_state, groups)):
                q, r = np.linalg.qr(design[train])
                nested = np.cumsum(design[test] @ np.linalg.pinv(r, 1e-10) * (y[train] @ q), axis=1)
                nested = nested[:, np.minimum(np.arange(1, count + 1), len(r) - 1)]
                squares += ((nested - y[test, None]) ** 2).sum(axis=0)
            likelihood = ((squares.min() + 1e-300) / (squares + 1e-300)) ** (len(y) / 2)
            shares = np.cumsum(likelihood[::-1])[::-1] / likelihood.sum()
        loadings = shares * ((y - y.mean()) @ scores) / sizes[:count]
        return [centred_line(X, y, loadings @ directions[:count])]


@dataclass(eq=False, repr=False)
class IntervalRidge(Regressor):
    """Ridge regression that learns a penalty for each of `intervals` stretches of the spectrum.

    The penalties follow MacKay's (1992) rule for the evidence, which silences the stretches that
    do not help. A named reading, whose place on `axis` is NaN, is an interval of its own.
    """

    intervals: Count = 32
    rounds: Count = 10
    axis: Floats | None = None

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        named = np.zeros(X.shape[1], dtype=bool) if self.axis is None else np.isnan(self.axis)
        channels = max(1, int((~named).sum()))
        interval = np.arange(len(named)) * self.intervals // channels
        interval[named] = self.intervals + np.arange(named.sum())
        scale = np.where(named, spread(X), spread(X)[~named].max(initial=0) or 1)
        weights = _by_evidence(
            (X - X.mean(axis=0)) / scale, (y - y.mean()) / spread(y), interval, self.rounds
        )
        read = np.flatnonzero(weights) if weights.any() else np.arange(1)
        return [Take(read), centred_line(X[:, read], y, (weights * spread(y) / scale)[read])]


def _by_evidence(X: Floats, y: Floats, interval: Indices, rounds: int) -> Floats:
    scores, sizes, _ = principal_components(X)
    weights, rows = np.zeros(X.shape[1]), len(y)
    if not len(sizes) or not y.any():
        return weights
    # A column's freedom is its weight's prior variance over the noise's. All start at the best.
    tried = 10 ** np.arange(0, 11, 0.25)[:, None] / sizes[0] ** 2
    shrink, fitted = 1 / (1 + tried * sizes**2), (y @ scores) ** 2
    misfit = shrink @ fitted + max(y @ y - fitted.sum(), 1e-14 * rows)
    best = ((rows - 1) * np.log(misfit) - np.log(shrink).sum(axis=1)).argmin()
    freedom, read = np.full(X.shape[1], tried[best, 0]), np.arange(X.shape[1])
    gram = X.T @ X if X.shape[1] < rows else None

    for _ in range(rounds + 1):
        root = np.sqrt(freedom)
        scaled = X[:, read] * root
        if gram is not None:
            inverse = np.linalg.inv(gram[read][:, read] * root * root[:, None] + np.eye(len(read)))
            mean, settled = inverse @ (y @ scaled), 1 - inverse.diagonal()
        else:
            solved = np.linalg.inv(scaled @ scaled.T + np.eye(rows)) @ scaled
            mean, settled = y @ solved, np.einsum("ij,ij->j", scaled, solved)
        weights = np.zeros(X.shape[1])
        weights[read] = mean * root
        noise = (np.sum((y - scaled @ mean) ** 2) + mean @ mean) / (rows - 1)
        own = interval[read]
        settled = np.bincount(own, settled)[own]
        if not (alive := settled > 1e-3).any():
            break
        freedom = np.bincount(own, weights[read] ** 2)[own][alive] / settled[alive] / noise
        freedom, read = np.minimum(freedom, 1e13 / sizes[0] ** 2), read[alive]
    return weights
