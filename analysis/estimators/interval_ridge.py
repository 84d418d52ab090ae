"""Ridge regression with a penalty of its own for each stretch of the spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from specvigil.analysis.estimators.base import (
    TUNING_ROWS,
    Count,
    Groups,
    SharingRegressor,
    TargetFit,
    centred_line,
    spread,
)
from specvigil.analysis.fitting.leave_out import LeaveOut
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.fitting.splits import fold_numbers, folds_of
from specvigil.analysis.steps import Indices, Take
from specvigil.spectra.spectrum import Floats

# With fewer samples than this, the penalties fit their noise, and would make the error seem too
# small unless they were learnt again without the rows to be judged.
AMPLE_SAMPLES = 150
FOLDS = 5


@dataclass(eq=False, repr=False)
class IntervalRidge(SharingRegressor):
    """Ridge regression that learns a penalty for each of `intervals` stretches of the spectrum.

    The penalties follow MacKay's (1992) rule for the evidence, which drops the stretches that
    do not help. A named reading, whose place on `axis` is NaN, is an interval of its own.
    """

    intervals: Count = 32
    rounds: Count = 10
    axis: Floats | None = None
    random_state: int | None = 0
    cross_validates_itself = True

    def _fit_targets(self, X: Floats, Y: Floats, groups: Groups) -> Sequence[TargetFit]:
        named = np.zeros(X.shape[1], dtype=bool) if self.axis is None else np.isnan(self.axis)
        channels = max(1, int((~named).sum()))
        interval = np.arange(len(named)) * self.intervals // channels
        interval[named] = self.intervals + np.arange(named.sum())
        scale = np.where(named, spread(X), spread(X)[~named].max(initial=0) or 1)
        scaled = X / scale
        whole, leave_out = _Ridge(scaled, interval, self.rounds), LeaveOut(len(X), groups)
        parts = []
        if len(X) <= TUNING_ROWS and leave_out.count < AMPLE_SAMPLES:
            for train, test in folds_of(fold_numbers(len(X), FOLDS, self.random_state, groups)):
                parts.append((_Ridge(scaled[train], interval, self.rounds), train, test))

        fits = []
        for y in Y.T:
            variances, weights = whole.learn(y)
            held_out = None
            if parts:
                held_out = np.empty(len(y))
                for part, train, test in parts:
                    held_out[test] = whole.held_out(y, part.learn(y[train])[0], leave_out)[test]
            elif len(X) <= TUNING_ROWS:
                held_out = whole.held_out(y, variances, leave_out)
            read = np.flatnonzero(weights) if weights.any() else np.arange(1)
            line = centred_line(X[:, read], y, (weights / scale)[read])
            fits.append(TargetFit([Take(read), line], held_out))
        return fits


class _Ridge:
    """Ridge regressions of any target on the same rows.

    A column's variance is that of its weight's prior over that of the noise: one over its penalty.
    """

    def __init__(self, X: Floats, interval: Indices, rounds: int) -> None:
        self._X, self._interval, self._rounds = X - X.mean(axis=0), interval, rounds
        self._scores, self._sizes, _ = principal_components(self._X)
        self._gram = self._X.T @ self._X if X.shape[1] < len(X) else None

    def learn(self, y: Floats) -> tuple[Floats, Floats]:
        """Give each column's variance and weight, which are 0 where it is dropped."""
        rows, width = self._X.shape
        size, variances, weights = spread(y), np.zeros(width), np.zeros(width)
        y = (y - y.mean()) / size
        if not len(self._sizes) or not y.any():
            return variances, weights
        following = np.full(width, self._common_variance(y))
        for _ in range(self._rounds + 1):
            variances, read = following, np.flatnonzero(following)
            found, determined = self._solve(y, read, variances[read])
            weights = np.zeros(width)
            weights[read] = found
            misfit = np.sum((y - self._X @ weights) ** 2) + found**2 @ (1 / variances[read])
            own = self._interval[read]
            determined = np.bincount(own, determined)[own].astype(float)
            kept = determined > 1e-3
            if not kept.any():
                break
            wanted = np.bincount(own, found**2)[own][kept] / determined[kept] / misfit
            following = np.zeros(width)
            following[read[kept]] = np.minimum(wanted * (rows - 1), 1e13 / self._sizes[0] ** 2)
        return variances, weights * size

    def _common_variance(self, y: Floats) -> float:
        """Find the one variance for all columns that has the highest evidence."""
        tried = 10 ** np.arange(0, 11, 0.25) / self._sizes[0] ** 2
        shrink, fitted = 1 / (1 + tried[:, None] * self._sizes**2), (y @ self._scores) ** 2
        misfit = shrink @ fitted + max(y @ y - fitted.sum(), 1e-14 * len(y))
        return float(tried[((len(y) - 1) * np.log(misfit) - np.log(shrink).sum(axis=1)).argmin()])

    def _solve(self, y: Floats, read: Indices, variances: Floats) -> tuple[Floats, Floats]:
        """Give the weights of the columns `read`, and the share of each that the data fix."""
        if self._gram is not None:
            root = self._root_for_columns(self._gram, read, variances)
            weights = root @ (y @ self._X)[read] @ root
            return weights, 1 - np.einsum("ij,ij->j", root, root) / variances
        scaled = self._X[:, read] * np.sqrt(variances)
        root = _inverse_root(scaled @ scaled.T, 1.0)
        solved = root @ scaled
        return root @ y @ solved * np.sqrt(variances), np.einsum("ij,ij->j", solved, solved)

    def _root_for_columns(self, gram: Floats, read: Indices, variances: Floats) -> Floats:
        return _inverse_root(gram.take(read, axis=0).take(read, axis=1), 1 / variances)

    def held_out(self, y: Floats, variances: Floats, leave_out: LeaveOut) -> Floats:
        """Predict each row without its group, with these variances and a free intercept."""
        read, rows = np.flatnonzero(variances), len(y)
        if self._gram is not None and len(read):
            basis = self._X[:, read] @ self._root_for_columns(self._gram, read, variances[read]).T
            vectors, sign, identity = np.column_stack([basis, np.full(rows, rows**-0.5)]), -1, 1
        else:
            kernel = (self._X[:, read] * variances[read]) @ self._X[:, read].T
            root = _inverse_root(kernel + kernel.trace() / rows**2, 1.0)
            level = root.sum(axis=1) / np.linalg.norm(root.sum(axis=1))
            vectors, sign, identity = root.T - np.outer(level @ root, level), 1, 0
        centred = y - y.mean()
        residuals = identity * centred + sign * (vectors @ (centred @ vectors))
        blocks = leave_out.inverse_blocks(vectors, np.full((1, vectors.shape[1]), sign), identity)
        return np.asarray(y - leave_out.errors(blocks, residuals[None])[0])


def _inverse_root(products: Floats, ridge: Floats | float) -> Floats:
    """Give the triangle R for which R'R inverts `products` plus `ridge`, overwriting `products`."""
    np.fill_diagonal(products, products.diagonal() + ridge)
    factor, failed = lapack.dpotrf(products.T, lower=1, overwrite_a=1)
    if failed:
        raise ValueError("the columns are too nearly copies of each other")
    return np.asarray(lapack.dtrtri(factor, lower=1, overwrite_c=1)[0])
