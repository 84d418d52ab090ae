"""Support vector machines with a radial basis kernel, tuned on distances computed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context, svm
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from specvigil.analysis.estimators.base import (
    Classifier,
    Count,
    Groups,
    Positive,
    Regressor,
    spread,
)
from specvigil.analysis.splits import fold_numbers, folds_of
from specvigil.analysis.steps import Duels, Indices, Kernel, Linear, Step, run
from specvigil.spectra.spectrum import Floats

WIDTHS = (1 / 64, 1 / 16, 1 / 4, 1.0, 4.0)  # gamma, times the mean squared distance between rows
PENALTIES = (1.0, 10.0, 100.0, 1000.0)
TUNING_ROWS = 600

# From a kernel of all tuning rows, a penalty, the rows that train and those that judge: the loss.
Loss = Callable[[Floats, float, Indices, Indices], float]


def typical_gamma(X: Floats) -> float:
    """One over the mean squared distance between rows."""
    return 1 / (2 * float(X.var(axis=0).sum()) or 1.0)


def _tune(
    X: Floats, folds: Indices, gamma: float | None, C: float | None, loss: Loss
) -> tuple[float, float]:
    gammas = [gamma] if gamma else [width * typical_gamma(X) for width in WIDTHS]
    penalties = [C] if C else PENALTIES
    if gamma and C:
        return gamma, C
    rows = np.linspace(0, len(X) - 1, min(len(X), TUNING_ROWS)).astype(np.intp)
    distances = Kernel(X[rows], 1.0).distances(X[rows])
    losses = dict.fromkeys(((gamma, C) for gamma in gammas for C in penalties), 0.0)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for gamma in gammas:
            kernel = np.exp(-gamma * distances)
            for train, test in folds_of(folds[rows]):
                for C in penalties:
                    block = kernel[:, train]
                    losses[gamma, C] += loss(
                        np.vstack([block[train], block[test]]), C, rows[train], rows[test]
                    )
    return min(losses, key=losses.__getitem__)


def _machine(machine: Any, X: Floats, y: Any, gamma: float, **options: Any) -> Any:
    """libsvm's own kernel is slow on long rows, but a whole matrix is large on many."""
    if len(X) > 5000:
        return machine.set_params(gamma=gamma).fit(X, y, **options)
    return machine.set_params(kernel="precomputed").fit(Kernel(X, gamma)(X), y, **options)


@dataclass(eq=False, repr=False)
class SVR(Regressor):
    """`C` and `epsilon` are in standard deviations of the target. What is unset is tuned."""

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
        """A row's penalty is `C` times its weight."""
        self.steps_ = self._steps(*self._checked(X, y, groups), sample_weight)
        return self

    def _steps(
        self, X: Floats, y: Floats, groups: Groups, sample_weight: ArrayLike | None = None
    ) -> Sequence[Step]:
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != y.shape or not (weights > 0).any():
            raise ValueError("sample_weight needs a number for each row, and not all zero")
        kept = weights > 0
        X, y, weights, groups = X[kept], y[kept], weights[kept], _kept(groups, kept)
        scaled = (y - y.mean()) / spread(y)

        def loss(kernel: Floats, C: float, train: Indices, test: Indices) -> float:
            if not len(train) or not len(test):
                return 0.0
            machine = svm.SVR(kernel="precomputed", C=C, epsilon=self.epsilon, tol=0.01)
            machine.fit(kernel[: len(train)], scaled[train], sample_weight=weights[train])
            return float(
                weights[test] @ (machine.predict(kernel[len(train) :]) - scaled[test]) ** 2
            )

        folds = fold_numbers(len(y), 5, self.random_state, groups)
        self.gamma_, self.C_ = _tune(X, folds, self.gamma, self.C, loss)
        machine = svm.SVR(C=self.C_, epsilon=self.epsilon)
        machine = _machine(machine, X, scaled, self.gamma_, sample_weight=weights)
        offset = machine.intercept_ * spread(y) + y.mean()
        if not len(machine.support_):
            return [Linear(np.zeros((X.shape[1], 1)), offset)]
        weights = machine.dual_coef_.T * spread(y)
        return [Kernel(X[machine.support_], self.gamma_), Linear(weights, offset)]


def _kept(groups: Groups, rows: Any) -> Groups:
    return None if groups is None else groups[rows]


@dataclass(eq=False, repr=False)
class SVC(Classifier):
    """`balanced` weighs each class alike, however few its rows. What is unset is tuned."""

    C: Positive | None = None
    gamma: Positive | None = None
    balanced: bool = True
    random_state: int | None = 0

    def _steps(self, X: Floats, y: Indices, groups: Groups) -> Sequence[Step]:
        counts = np.bincount(y)
        weights = counts.mean() / counts[y] if self.balanced else np.ones(len(y))

        def loss(kernel: Floats, C: float, train: Indices, test: Indices) -> float:
            if len(set(y[train])) < 2 or not len(test):
                return 0.0
            machine = svm.SVC(kernel="precomputed", C=C, tol=0.01)
            machine.fit(kernel[: len(train)], y[train], sample_weight=weights[train])
            return float(weights[test] @ (machine.predict(kernel[len(train) :]) != y[test]))

        folds = fold_numbers(len(y), 5, self.random_state, groups, y)
        self.gamma_, self.C_ = _tune(X, folds, self.gamma, self.C, loss)
        machine = _machine(svm.SVC(C=self.C_), X, y, self.gamma_, sample_weight=weights)
        return [Kernel(X[machine.support_], self.gamma_), _margins(machine, y), Duels(len(counts))]


def _margins(machine: Any, y: Indices) -> Linear:
    """libsvm's packed coefficients, as one column for each pair of classes."""
    owners, packed = y[machine.support_], machine.dual_coef_
    columns = [
        packed[second - 1] * (owners == first) + packed[first] * (owners == second)
        for first, second in combinations(range(len(machine.classes_)), 2)
    ]
    sign = -1 if len(columns) == 1 else 1  # for two classes, scikit-learn favours the second
    return Linear(sign * np.column_stack(columns), sign * machine.intercept_)


@dataclass(eq=False, repr=False)
class PLSLDASVM(Classifier):
    """PLS scores, then their linear discriminants, then an SVM on those."""

    components: Count = 11
    discriminants: Count = 4
    C: Positive | None = 1.0
    gamma: Positive | None = None
    random_state: int | None = 0

    def _steps(self, X: Floats, y: Indices, groups: Groups) -> Sequence[Step]:
        classes = int(y.max()) + 1
        count = max(1, min(self.components, X.shape[1], len(X) - classes - 1))
        pls = PLSRegression(count, scale=False).fit(X, np.eye(classes)[y])
        lda = LinearDiscriminantAnalysis().fit(pls.x_scores_, y)
        weights = pls.x_rotations_ @ lda.scalings_[:, : min(self.discriminants, classes - 1)]
        projection = [Linear(weights, -X.mean(axis=0) @ weights)]
        machine = SVC(self.C, self.gamma, random_state=self.random_state)
        return [*projection, *machine.fit(run(projection, X), y, groups).steps_]
