"""Partial least squares for one target, with every fold of a cross-validation fitted at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpstrf

from specvigil.analysis.estimators.base import Count, Groups, Regressor, centred_line
from specvigil.analysis.fitting.splits import fold_numbers
from specvigil.analysis.steps import Indices, Linear, Step
from specvigil.spectra.spectrum import Floats

Product = Callable[[Floats], Floats]


def _coefficients(product: Product, moments: Floats, count: int, trace: float) -> Floats:
    """Give several fits' coefficients, with 1 to `count` components (fits x count x columns).

    PLS is the method of conjugate gradients on X'X b = X'y, so the data are never deflated. Each
    row of `moments` is a fit's X'y, and `product` multiplies each row by that fit's X'X.
    """
    directions, images, steps = np.zeros((3, len(moments), count, moments.shape[1]))
    left, rounding = moments.copy(), 1e-26 * np.vecdot(moments, moments)
    for k in range(count):
        direction = left - ((images[:, :k] @ left[:, :, None]).mT @ directions[:, :k])[:, 0]
        image = product(direction)
        square, length = np.vecdot(direction, image), np.vecdot(direction, direction)
        real = (square > 1e-15 * trace * length) & (length > rounding)  # or it is past the rank
        size = np.sqrt(np.where(real, square, np.inf))[:, None]
        directions[:, k], images[:, k] = direction / size, image / size
        loading = np.vecdot(directions[:, k], left)[:, None]
        left -= loading * images[:, k]
        steps[:, k] = loading * directions[:, k]
    return np.asarray(steps.cumsum(axis=1))


def _times(matrix: Floats, rows: Floats) -> Floats:
    return rows @ matrix


def cross_validate_pls(X: Floats, y: Floats, folds: Indices, count: int) -> Floats:
    """Predict each row from the other folds, with 1 to `count` components (count x rows)."""
    X = X - X.mean(axis=0)
    # With far more columns than rows, it pays to find fewer that give the same products of rows.
    if len(X) <= min(X.shape[1] / 2, 1000):
        factor, order, rank, _ = dpstrf(X @ X.T, lower=True)
        X = np.tril(factor)[np.argsort(order), : max(rank, 1)]
    tests = folds == np.arange(folds.max() + 1)[:, None]
    trains = 1.0 - tests
    sizes = trains.sum(axis=1, keepdims=True)
    centres, levels = trains @ X / sizes, trains @ y[:, None] / sizes
    moments, trace = ((y - levels) * trains) @ X, float(np.vdot(X, X))

    # With many rows and few columns, each fold's X'X is small and stays in the cache.
    if 3 * X.shape[1] <= min(len(X), 4500) and X.size > 50_000:
        parts = [(part := X[test]).T @ part for test in tests]
        whole, paths = sum(parts), []
        for part, size, centre, moment in zip(parts, sizes, centres, moments, strict=True):
            gram = np.subtract(whole, part, out=part)
            gram -= np.outer(size * centre, centre)
            paths += list(_coefficients(partial(_times, gram), moment[None], count, trace))
    else:

        def product(directions: Floats) -> Floats:
            scores = directions @ X.T - np.vecdot(directions, centres)[:, None]
            return np.asarray((scores * trains) @ X)

        paths = list(_coefficients(product, moments, count, trace))

    predictions = np.empty((count, len(y)))
    for test, path, centre, level in zip(tests, paths, centres, levels, strict=True):
        predictions[:, test] = path @ (X[test] - centre).T + level
    return predictions


def pls_coefficients(centred: Floats, Y: Floats, count: int) -> Floats:
    """Regress each column of `Y` with 1 to `count` components (responses x count x columns)."""
    moments, trace = (Y - Y.mean(axis=0)).T @ centred, float(np.vdot(centred, centred))
    return _coefficients(lambda rows: rows @ centred.T @ centred, moments, count, trace)


def fit_pls(X: Floats, y: Floats, count: int) -> Linear:
    """Fit PLS with `count` components, and give it as one linear step."""
    return centred_line(X, y, pls_coefficients(X - X.mean(axis=0), y[:, None], count)[0, -1])


@dataclass(eq=False, repr=False)
class PLS(Regressor):
    """Centred, unscaled PLS. Unset, `components` is the best of 1 to `most` over ten folds."""

    components: Count | None = None
    most: Count = 20
    random_state: int | None = 0

    def held_out(self, X: Floats, y: Floats, folds: Indices) -> Floats:
        """Give each row's outputs from the other folds, at the best settings."""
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
