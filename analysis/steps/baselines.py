"""Steps that subtract curved baselines. They import SciPy only on first use."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.step import Step
from specvigil.spectra.spectrum import Floats


class CurvedBaseline(Step):
    """Subtracts a baseline that is found for each spectrum on its own."""

    @abstractmethod
    def baseline(self, row: Floats) -> Floats:
        """Find the baseline of one spectrum."""

    def __call__(self, rows: Floats) -> Floats:
        return rows - np.array([self.baseline(r) if np.isfinite(r).all() else r for r in rows])


@stored("rubber-band")
@dataclass(frozen=True, eq=False)
class RubberBand(CurvedBaseline):
    """Subtracts the lower convex hull, found by isotonic regression of the spectrum's slopes."""

    gaps: Floats  # between neighbouring channels

    def baseline(self, row: Floats) -> Floats:
        from scipy.optimize import isotonic_regression

        slopes = isotonic_regression(np.diff(row) / self.gaps, weights=self.gaps).x
        return np.concatenate([row[:1], slopes * self.gaps]).cumsum()


@stored("asymmetric-baseline")
@dataclass(frozen=True, eq=False)
class AsymmetricBaseline(CurvedBaseline):
    """Subtracts the curve of asymmetric least squares (Eilers and Boelens, 2005)."""

    stiffness: float
    asymmetry: float

    def baseline(self, row: Floats) -> Floats:
        from scipy.linalg import solveh_banded

        # The three lower bands of D'D, where D takes second differences.
        penalty = np.zeros((3, len(row)))
        for band, products in enumerate(([1, 4, 1], [-2, -2, 0], [1, 0, 0])):
            penalty[band] = self.stiffness * np.convolve(np.ones(len(row) - 2), products)
        weights = np.ones(len(row))
        for _ in range(50):
            bands = penalty.copy()
            bands[0] += weights
            baseline: Floats = solveh_banded(bands, weights * row, lower=True, check_finite=False)
            last, weights = weights, np.where(row > baseline, self.asymmetry, 1 - self.asymmetry)
            if (weights == last).all():
                break
        return baseline
