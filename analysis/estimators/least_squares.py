"""Multiple linear regression, and principal component regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.estimators.base import (
    Count,
    Groups,
    Regressor,
    centred_line,
)
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.fitting.splits import fold_numbers, folds_of
from specvigil.analysis.steps import Step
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
