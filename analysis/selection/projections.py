"""The successive projections algorithm (SPA)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from specvigil.analysis.estimators.base import Count, evenly_spaced
from specvigil.analysis.selection.least_squares import LeastSquaresError
from specvigil.analysis.selection.selector import ColumnSelector, Labels, Several, inner_folds
from specvigil.analysis.selection.stepwise import forward_order
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

ROUNDING = 1e-10  # of a column's variance: with less left, it is a combination of those chosen


def projection_chains(X: Floats, starts: Indices, length: int) -> list[Indices]:
    """From each start, add in turn the autoscaled column least explained by those before it."""
    X = X - X.mean(axis=0)
    X /= np.linalg.norm(X, axis=0)

    @lru_cache(maxsize=1000)  # the chains soon come to the same few columns
    def correlations(column: int) -> Floats:
        return np.asarray(X[:, column] @ X)

    # This is a Cholesky factorisation of the correlations, pivoted on the largest remainder.
    chains, factor = [], np.empty((length, X.shape[1]))
    for start in starts:
        chain, unexplained = [int(start)], np.ones(X.shape[1])
        for step in range(length - 1):
            last = chain[-1]
            factor[step] = correlations(last) - factor[:step, last] @ factor[:step]
            factor[step] /= np.sqrt(unexplained[last])
            unexplained -= factor[step] ** 2
            if unexplained.max() < ROUNDING:
                break
            chain.append(int(unexplained.argmax()))
        chains.append(np.array(chain))
    return chains


@dataclass(eq=False, repr=False)
class SPA(ColumnSelector):
    """Successive projections: Araújo and others (2001), Chemom. Intell. Lab. Syst. 57, 65.

    From each of `starts` evenly spaced columns, it builds a chain of up to `most` that are as
    little collinear as can be. It keeps the beginning of a chain on which a linear regression
    cross-validates best. With a `count`, forward selection cuts or extends that to so many.
    """

    count: Count | None = None
    most: Count = 20
    starts: Count = 200
    folds: Several = 10
    random_state: int | None = 0

    def _error(self, X: Floats, y: Labels, fold: Indices) -> Callable[[Indices], float]:
        return LeastSquaresError(X, y, fold)

    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        error = self._error(X, y, inner_folds(y, groups, self.folds, self.random_state))
        length = max(1, min(self.most, len(X) // 2))
        chains = projection_chains(X, evenly_spaced(X.shape[1], self.starts), length)
        subsets = (chain[:size] for chain in chains for size in range(1, len(chain) + 1))
        order = forward_order(X, y, min(subsets, key=error), self.count)
        self.errors_ = np.array([error(order[: n + 1]) for n in range(len(order))])
        return order
