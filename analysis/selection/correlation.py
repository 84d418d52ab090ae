"""The correlation filter."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from specvigil.analysis.selection.selector import ColumnSelector, Labels, Share
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats


@dataclass(eq=False, repr=False)
class CorrelationFilter(ColumnSelector):
    """Goes through the columns in order, and drops each with |r| over `limit` to a kept one."""

    limit: Share = 0.95

    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        columns = (X - X.mean(axis=0)).T
        columns /= np.linalg.norm(columns, axis=1, keepdims=True)
        left = np.ones(len(columns), dtype=bool)
        for column in range(len(columns)):
            if left[column]:
                correlations = np.abs(columns[column + 1 :] @ columns[column]).round(12)
                left[column + 1 :] &= correlations <= self.limit
        return np.flatnonzero(left)
