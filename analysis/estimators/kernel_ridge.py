"""Kernel ridge regression, whose cross-validation follows from one decomposition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specvigil.analysis.estimators.base import Groups, Positive, Regressor, evenly_spaced
from specvigil.analysis.estimators.tuning import tuning_folds, typical_gamma
from specvigil.analysis.fitting.leave_out import LeaveOut
from specvigil.analysis.steps import Indices, Kernel, Linear, Step
from specvigil.analysis.steps.predictors import Shape, similarity
from specvigil.spectra.spectrum import Floats

WIDTHS = (1 / 256, 1 / 32, 1 / 4, 1.0, 3.0)  # gamma, times the mean squared distance between rows
PENALTIES = 10 ** np.arange(-8, 1.1, 0.75)
MOST_CENTRES = 1500


@dataclass(eq=False, repr=False)
class KernelRidge(Regressor):
    """Kernel ridge regression. What is unset is tuned by cross-validation.

    1 is added to the kernel, so the level far from all training rows is learnt too.
    """

    alpha: Positive | None = None
    gamma: Positive | None = None
    shape: Shape = "gaussian"
    random_state: int | None = 0

    def held_out(self, X: Floats, y: Floats, folds: Indices) -> Floats:
        """Give each row's outputs from the other folds, at the best settings."""
        return self._tune(X, y, folds)[2][:, None]

    def _tune(self, X: Floats, y: Floats, folds: Indices) -> tuple[float, float, Floats]:
        """Give the gamma and alpha that cross-validate best, and their held-out predictions."""
        distances = Kernel(X, 1.0).distances(X)
        penalties = np.array([self.alpha]) if self.alpha else PENALTIES
        gammas = [self.gamma] if self.gamma else np.multiply(WIDTHS, typical_gamma(X)).tolist()
        leave_out, tried = LeaveOut(len(y), folds), []
        for gamma in gammas:
            solver = KernelSolver(gamma * distances, self.shape, penalties, leave_out)
            _, errors = solver.solve(y)
            tried += [(gamma, *each) for each in zip(penalties, y - errors, strict=True)]
        return min(tried, key=lambda each: float(np.sum((each[2] - y) ** 2)))

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        rows, folds = tuning_folds(len(y), 10, self.random_state, groups)
        self.gamma_, self.alpha_, _ = self._tune(X[rows], y[rows], folds)
        return fit_kernel_ridge(X, y, self.gamma_, self.alpha_, self.shape)


class KernelSolver:
    """Solves for any target at every penalty, from one decomposition of a kernel plus 1.

    `squares` holds the squared distances between the rows, times gamma.
    """

    def __init__(
        self, squares: Floats, shape: Shape, penalties: Floats, leave_out: LeaveOut
    ) -> None:
        sizes, self._vectors = np.linalg.eigh(similarity(squares, shape) + 1)
        self._inverses = 1 / (sizes.clip(0) + penalties[:, None])
        self._leave_out = leave_out
        self._blocks = leave_out.inverse_blocks(self._vectors, self._inverses)

    def solve(self, y: Floats) -> tuple[Floats, Floats]:
        """Give, for each penalty, the rows' weights and their errors when they are left out."""
        weights = (self._inverses * ((y - y.mean()) @ self._vectors)) @ self._vectors.T
        return weights, self._leave_out.errors(self._blocks, weights)

    def likelihood_losses(self, y: Floats) -> Floats:
        """Give, for each penalty, a loss that falls as the marginal likelihood rises."""
        losses: Floats = self._inverses @ ((y - y.mean()) @ self._vectors) ** 2
        return losses * np.exp(self._log_determinants / len(y))

    @cached_property
    def _log_determinants(self) -> Floats:
        logs: Floats = -np.log(self._inverses).sum(axis=1)
        return logs


def kernel_line(weights: Floats, y: Floats) -> Linear:
    """Make the step from a row's kernel to its value. Its offset holds the 1 that was added."""
    return Linear(weights[:, None], y.mean(keepdims=True) + weights.sum())


def fit_kernel_ridge(X: Floats, y: Floats, gamma: float, alpha: float, shape: Shape) -> list[Step]:
    """Fit with known settings, on at most MOST_CENTRES of the rows as centres."""
    kernel = Kernel(X[evenly_spaced(len(y), MOST_CENTRES)], gamma, shape)
    if len(y) <= MOST_CENTRES:
        weights = np.linalg.solve(kernel(X) + 1 + alpha * np.eye(len(y)), y - y.mean())
    else:  # Nyström: all rows are fitted, in the space that the centres span
        sizes, vectors = np.linalg.eigh(kernel(kernel.centres) + 1)
        basis = vectors[:, sizes > 1e-10] / np.sqrt(sizes[sizes > 1e-10])
        features = (kernel(X) + 1) @ basis
        normal = features.T @ features + alpha * np.eye(basis.shape[1])
        weights = basis @ np.linalg.solve(normal, (y - y.mean()) @ features)
    return [kernel, kernel_line(weights, y)]
