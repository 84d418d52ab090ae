"""Gaussian process regression on principal components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from specvigil.analysis.estimators.base import (
    Count,
    Groups,
    SharingRegressor,
    TargetFit,
    evenly_spaced,
    several_groups,
)
from specvigil.analysis.estimators.kernel_ridge import (
    MOST_CENTRES,
    KernelSolver,
    fit_kernel_ridge,
    kernel_line,
)
from specvigil.analysis.estimators.tuning import tuning_rows, typical_gamma
from specvigil.analysis.fitting.leave_out import LeaveOut
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.steps import Kernel, Linear
from specvigil.spectra.spectrum import Floats

WIDTHS = (1 / 512, 1 / 32, 1 / 2)  # gamma, times the mean squared distance between rows
PENALTIES = 10 ** np.arange(-9, 1.1, 0.5)
FEW_REPLICATES = 0.05  # of the rows: so many do not mislead the likelihood


@dataclass(eq=False, repr=False)
class GaussianProcess(SharingRegressor):
    """Regression with a Matérn kernel, on at most `components` principal components.

    Each is divided by its size to the power `whiten`, so that the weaker ones count for more. The
    kernel's width and the penalty are tuned to the highest marginal likelihood, or to the least
    cross-validated error. Replicates, which share a group and a reference value, would make the
    references seem exact to the likelihood, so with those it is always the error.
    """

    components: Count = 50
    whiten: Annotated[float, Field(ge=0, le=1)] = 0.5
    tune: Literal["likelihood", "error"] = "likelihood"
    random_state: int | None = 0
    cross_validates_itself = True

    def _fit_targets(self, X: Floats, Y: Floats, groups: Groups) -> Sequence[TargetFit]:
        projection = self._projection(X)
        scores = projection(X)
        rows = tuning_rows(len(X), self.random_state)
        groups = None if groups is None else several_groups(groups[rows])
        leave_out = LeaveOut(len(rows), groups)
        by_errors = [self.tune == "error" or _has_replicates(y[rows], groups) for y in Y.T]
        distances = Kernel(scores[rows], 1.0).distances(scores[rows])

        trials: list[list[_Trial]] = [[] for _ in Y.T]
        for gamma in np.multiply(WIDTHS, typical_gamma(scores)).tolist():
            solver = KernelSolver(gamma * distances, "matern", PENALTIES, leave_out)
            for tried, y, by_error in zip(trials, Y.T, by_errors, strict=True):
                tried.append(_best_trial(solver, gamma, y[rows], by_error))

        fits = []
        for tried, y in zip(trials, Y.T, strict=True):
            best = min(tried, key=lambda trial: trial.loss)
            if len(rows) < len(X):
                steps = fit_kernel_ridge(scores, y, best.gamma, best.penalty, "matern")
                fits.append(TargetFit([projection, *steps]))
            else:
                line = kernel_line(best.weights, y)
                kernel = Kernel(scores, best.gamma, "matern")
                fits.append(TargetFit([projection, kernel, line], y - best.errors))
        return fits

    def _projection(self, X: Floats) -> Linear:
        centre = X.mean(axis=0)
        sample = X[evenly_spaced(len(X), MOST_CENTRES)] - centre
        _, sizes, loadings = principal_components(sample, self.components)
        if not len(sizes):
            raise ValueError("every row is the same")
        weights = np.ascontiguousarray(loadings.T / sizes**self.whiten)
        return Linear(weights, -centre @ weights)


def _has_replicates(y: Floats, groups: Groups) -> bool:
    if groups is None:
        return False
    return len(set(zip(groups.tolist(), y.tolist(), strict=True))) < (1 - FEW_REPLICATES) * len(y)


@dataclass(frozen=True, eq=False)
class _Trial:
    loss: float
    gamma: float
    penalty: float
    weights: Floats
    errors: Floats  # of each row, with its group left out


def _best_trial(solver: KernelSolver, gamma: float, y: Floats, by_error: bool) -> _Trial:
    """Choose the penalty for one width of the kernel."""
    weights, errors = solver.solve(y)
    losses = np.vecdot(errors, errors) if by_error else solver.likelihood_losses(y)
    best = losses.argmin()
    return _Trial(losses[best], gamma, PENALTIES[best], weights[best].copy(), errors[best].copy())
