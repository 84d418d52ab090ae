"""Support vector machines with a radial basis kernel, tuned on distances computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import svm

from specvigil.analysis.estimators.base import (
    Classifier,
    Groups,
    Positive,
    Regressor,
    evenly_spaced,
    spread,
)
from specvigil.analysis.estimators.tuning import log_loss, tuning_folds, typical_gamma
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.steps import Indices, Kernel, Linear, Step, WorstMargins, run
from specvigil.spectra.spectrum import Floats

WIDTHS = (1 / 64, 1 / 16, 1 / 4, 1.0, 4.0)  # gamma, times the mean squared distance between rows
PENALTIES = (1.0, 10.0, 100.0, 1000.0)
WHOLE_KERNEL = 5000  # rows, beyond which the matrix of all their pairs is too large
COMPONENTS = 100

Problem = tuple[Floats, Floats, Floats]  # targets, and their weights' bounds for a C of 1
Trial = tuple[float, float, Floats]  # gamma, C, and the held-out outputs


def _trials(
    X: Floats,
    folds: Indices,
    gamma: float | None,
    C: float | None,
    problems: Sequence[Problem],
    epsilon: float,
) -> Iterator[Trial]:
    """Cross-validate each pair of a gamma and a C. Either is fixed if it is given."""
    from specvigil.analysis.fitting import smo  # numba is slow to import

    unit = typical_gamma(X)
    distances = smo.squared_distances(X * np.sqrt(unit))
    for width in [gamma / unit] if gamma else WIDTHS:
        kernel = np.exp(-width * distances)
        for penalty in [C] if C else PENALTIES:
            outputs = [
                smo.held_out(kernel, y, penalty * low, penalty * high, epsilon, folds)
                for y, low, high in problems
            ]
            yield gamma or width * unit, penalty, np.column_stack(outputs)


def _fit_machine(machine: Any, X: Floats, y: Any, gamma: float, weights: Floats) -> list[Step]:
    """Fit the SVM, and give the steps from a row to its kernel with each support vector."""
    steps: list[Step] = []
    if len(X) <= WHOLE_KERNEL:
        machine.set_params(kernel="precomputed").fit(Kernel(X, gamma)(X), y, weights)
    else:  # libsvm's own kernel is slow on long rows, and a few components hold their distances
        if X.shape[1] > COMPONENTS:
            centre = X.mean(axis=0)
            sample = X[evenly_spaced(len(X), 2000)] - centre
            loadings = principal_components(sample, COMPONENTS).loadings.T.copy()
            steps.append(Linear(loadings, -centre @ loadings))
        X = run(steps, X)
        machine.set_params(gamma=gamma).fit(X, y, weights)
    return [*steps, Kernel(X[machine.support_], gamma)]


@dataclass(eq=False, repr=False)
class SVR(Regressor):
    """Support vector regression with a radial basis kernel.

    `C` and `epsilon` are in standard deviations of the target. What is unset is tuned.
    """

    C: Positive | None = None
    gamma: Positive | None = None
    epsilon: Positive = 0.1
    random_state: int | None = 0

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. A row's penalty is `C` times its weight."""
        self.steps_ = self._steps(*self._checked(X, y, groups), sample_weight)
        return self

    def held_out(self, X: Floats, y: Floats, folds: Indices) -> Floats:
        """Give each row's outputs from the other folds, at the best settings."""
        *_, outputs = self._tune(X, (y - y.mean()) / spread(y), folds, np.ones(len(y)))
        return np.asarray(outputs * spread(y) + y.mean())

    def _tune(self, X: Floats, y: Floats, folds: Indices, weights: Floats) -> Trial:
        trials = _trials(X, folds, self.gamma, self.C, [(y, -weights, weights)], self.epsilon)
        return min(trials, key=lambda trial: float(weights @ (trial[2][:, 0] - y) ** 2))

    def _steps(
        self, X: Floats, y: Floats, groups: Groups, sample_weight: ArrayLike | None = None
    ) -> Sequence[Step]:
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != y.shape or not (weights > 0).any():
            raise ValueError("sample_weight needs a number for each row, and not all zero")
        # In a fixed order, with copies merged, a weight of 2 is exactly a row given twice.
        kept = np.flatnonzero(weights > 0)
        table = np.ascontiguousarray(np.column_stack([y, X])[kept])
        whole = table.view(f"V{table.strides[0]}")[:, 0]
        _, firsts, copies = np.unique(whole, return_index=True, return_inverse=True)
        kept, weights = kept[firsts], np.bincount(copies, weights[kept]).astype(float)
        X, y = X[kept], y[kept]
        scaled = (y - y.mean()) / spread(y)
        self.gamma_, self.C_ = self.gamma, self.C
        if not (self.gamma_ and self.C_):
            groups = None if groups is None else groups[kept]
            rows, folds = tuning_folds(len(y), 5, self.random_state, groups)
            self.gamma_, self.C_, _ = self._tune(X[rows], scaled[rows], folds, weights[rows])
        machine = svm.SVR(C=self.C_, epsilon=self.epsilon)
        kernel = _fit_machine(machine, X, scaled, self.gamma_, weights)
        offset = machine.intercept_ * spread(y) + y.mean()
        if not len(machine.support_):
            return [Linear(np.zeros((X.shape[1], 1)), offset)]
        weights = machine.dual_coef_.T * spread(y)
        return [*kernel, Linear(weights, offset)]


@dataclass(eq=False, repr=False)
class SVC(Classifier):
    """Support vector classification with a radial basis kernel.

    `balanced` weighs each class alike, however few its rows. What is unset is tuned.
    """

    C: Positive | None = None
    gamma: Positive | None = None
    balanced: bool = True
    random_state: int | None = 0

    def held_out(self, X: Floats, y: Indices, folds: Indices) -> Floats:
        """Give each row's outputs from the other folds, at the best settings."""
        return self._tune(X, y, folds)[2]

    def _weights(self, y: Indices) -> Floats:
        counts = np.bincount(y)
        return counts.mean() / counts[y] if self.balanced else np.ones(len(y))

    def _tune(self, X: Floats, y: Indices, folds: Indices) -> Trial:
        classes, weights = int(y.max()) + 1, self._weights(y)
        problems = []
        for first, second in combinations(range(classes), 2):
            signs = np.select([y == first, y == second], [1.0, -1.0])
            problems.append((signs, weights * signs.clip(-1, 0), weights * signs.clip(0, 1)))
        # A margin is unbounded where a fold lacks a class.
        trials = (
            (gamma, C, WorstMargins(classes)(margins.clip(-10, 10)))
            for gamma, C, margins in _trials(X, folds, self.gamma, self.C, problems, 0.0)
        )
        return min(trials, key=lambda trial: log_loss(trial[2], y, self.balanced)[0])

    def _steps(self, X: Floats, y: Indices, groups: Groups) -> Sequence[Step]:
        self.gamma_, self.C_ = self.gamma, self.C
        if not (self.gamma_ and self.C_):
            rows, folds = tuning_folds(len(y), 5, self.random_state, groups, y)
            _, codes = np.unique(y[rows], return_inverse=True)
            self.gamma_, self.C_, _ = self._tune(X[rows], codes, folds)
        machine = svm.SVC(C=self.C_)
        kernel = _fit_machine(machine, X, y, self.gamma_, self._weights(y))
        return [*kernel, _margins(machine, y), WorstMargins(len(self.classes_))]


def _margins(machine: Any, y: Indices) -> Linear:
    """Unpack libsvm's coefficients into one column for each pair of classes."""
    owners, packed = y[machine.support_], machine.dual_coef_
    columns = [
        packed[second - 1] * (owners == first) + packed[first] * (owners == second)
        for first, second in combinations(range(len(machine.classes_)), 2)
    ]
    sign = -1 if len(columns) == 1 else 1  # for two classes, scikit-learn favours the second
    return Linear(sign * np.column_stack(columns), sign * machine.intercept_)
