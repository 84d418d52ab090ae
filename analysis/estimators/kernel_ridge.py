"""Kernel ridge regression, whose cross-validation follows from one decomposition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.estimators.base import (
    Groups,
    Positive,
    Regressor,
    evenly_spaced,
    tuning_folds,
    typical_gamma,
)
from specvigil.analysis.steps import Indices, Kernel, Linear, Step
from specvigil.analysis.steps.predictors import Shape, similarity
from specvigil.spectra.spectrum import Floats

WIDTHS = (1 / 256, 1 / 32, 1 / 4, 1.0, 3.0)  # gamma, times the mean squared distance between rows
PENALTIES = 10 ** np.arange(-8, 1.1, 0.75)
MOST_CENTRES = 1500


@dataclass(eq=False, repr=False)
class KernelRidge(Regressor):
    """The mean of a Gaussian process. What is unset is tuned.

    The kernel is a bell plus 1, so the level far from all training rows is learnt too.
    """

    alpha: Positive | None = None
    gamma: Positive | None = None
    shape: Shape = "gaussian"
    random_state: int | None = 0

    def held_out(self, X: Floats, y: Floats, folds: Indices) -> Floats:
        return self._tune(X, y, folds)[2][:, None]

    def _tune(self, X: Floats, y: Floats, folds: Indices) -> tuple[float, float, Floats]:
        """A fold's errors are its block of the inverse, solved for its share of the weights."""
        distances = Kernel(X, 1.0).distances(X)
        penalties = np.array([self.alpha]) if self.alpha else PENALTIES
        tried = []
        for gamma in [self.gamma] if self.gamma else np.multiply(WIDTHS, typical_gamma(X)):
            sizes, vectors = np.linalg.eigh(similarity(gamma * distances, self.shape) + 1)
            inverses = 1 / (sizes.clip(0) + penalties[:, None])
            weights = inverses * ((y - y.mean()) @ vectors) @ vectors.T
            errors = np.empty_like(weights)
            for fold in np.unique(folds):
                part = vectors[rows := folds == fold]
                blocks = (part * inverses[:, None]) @ part.T
                errors[:, rows] = np.linalg.solve(blocks, weights[:, rows, None])[..., 0]
            tried += [(float(gamma), *each) for each in zip(penalties, y - errors, strict=True)]
        return min(tried, key=lambda each: float(np.sum((each[2] - y) ** 2)))

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        rows, folds = tuning_folds(len(y), 10, self.random_state, groups)
        self.gamma_, self.alpha_, _ = self._tune(X[rows], y[rows], folds)
        kernel = Kernel(X[evenly_spaced(len(y), MOST_CENTRES)], self.gamma_, self.shape)
        if len(y) <= MOST_CENTRES:
            weights = np.linalg.solve(kernel(X) + 1 + self.alpha_ * np.eye(len(y)), y - y.mean())
        else:  # Nyström: all rows are fitted, in the space that the centres span
            sizes, vectors = np.linalg.eigh(kernel(kernel.centres) + 1)
            basis = vectors[:, sizes > 1e-10] / np.sqrt(sizes[sizes > 1e-10])
            features = (kernel(X) + 1) @ basis
            normal = features.T @ features + self.alpha_ * np.eye(basis.shape[1])
            weights = basis @ np.linalg.solve(normal, (y - y.mean()) @ features)
        return [kernel, Linear(weights[:, None], y.mean(keepdims=True) + weights.sum())]
