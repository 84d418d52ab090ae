"""Steps that let a kernel tell classes apart from a few channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from specvigil.analysis.estimators.base import Pretreatment, spread
from specvigil.analysis.selection.selector import Share
from specvigil.analysis.steps import Linear, Step, Take
from specvigil.spectra.spectrum import Floats

FLOOR = 1e-4  # of a column's variance: differences smaller than this are noise or drift


def whitening(scaled: Floats) -> Floats:
    """Give the matrix that removes the correlations between autoscaled columns.

    Channels rise and fall together, so plain distance mostly measures brightness and hides the
    small differences between them. Too few rows cannot give the correlations, which then stay.
    """
    rows, width = scaled.shape
    if rows < 3 * width:
        return np.eye(width)
    factor = np.linalg.cholesky(scaled.T @ scaled / rows + FLOOR * np.eye(width))
    return np.asarray(lapack.dtrtri(factor, lower=1)[0].T)


class Whiten(Pretreatment):
    """Autoscales, then removes the correlations between columns."""

    spectral = False

    def _steps(self, X: Floats) -> Sequence[Step]:
        mean, deviation = X.mean(axis=0), spread(X)
        weights = whitening((X - mean) / deviation) / deviation[:, None]
        return [Linear(weights, -mean @ weights)]


@dataclass(eq=False, repr=False)
class DropFaint(Pretreatment):
    """Drops the channels that vary less than `share` of what the median channel does.

    Scaled up, the dark ends of a detector tell the day of a measurement, not the sample.
    """

    share: Share = 0.25

    def _steps(self, X: Floats) -> Sequence[Step]:
        deviation = X.std(axis=0)
        return [Take(np.flatnonzero(deviation >= self.share * np.median(deviation)))]
