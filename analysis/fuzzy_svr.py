"""Fuzzy support vector regression with automatic memberships, after Gao Jue and others (2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, cast

import numpy as np
from sklearn.svm import OneClassSVM

from specvigil.analysis.estimators.base import Groups, Positive, Regressor, spread
from specvigil.analysis.estimators.svm import SVR
from specvigil.analysis.estimators.tuning import tuning_folds
from specvigil.analysis.steps import Indices, Kernel, Step
from specvigil.spectra.spectrum import Floats

FLOORS = np.arange(1, 10) / 10
POWERS = 2.0 ** np.arange(-8, 9)
SHARES = np.arange(6) / 10


class Membership(NamedTuple):
    """The curve from a row's distance to its membership.

    1 for the `trusted` share of rows nearest the centre, `floor` for the `doubted` furthest.
    """

    floor: float
    power: float
    trusted: float = 0.0
    doubted: float = 0.0

    def of(self, distances: Floats) -> Floats:
        """Give each row's membership, from its distance to the centre."""
        near, far = np.quantile(distances, [self.trusted, 1 - self.doubted])
        nearness = (far - distances) / (far - near) if far > near else 1.0 * (distances <= near)
        return np.asarray(self.floor + (1 - self.floor) * nearness.clip(0, 1) ** self.power)


@dataclass(eq=False, repr=False)
class FuzzySVR(Regressor):
    """An SVR in which each row's penalty is `C` times its membership.

    Membership falls with the row's distance from the centre of a support vector data description,
    by a curve that is found by cross-validation. Fitting sets `distances_`, `memberships_` and
    `membership_` (the curve). `C`, `gamma` and `epsilon` are as for SVR.
    """

    C: Positive | None = None
    gamma: Positive | None = None
    epsilon: Positive = 0.1
    random_state: int | None = 0

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        from specvigil.analysis.fitting.smo import held_out  # numba is slow to import

        rows, folds = tuning_folds(len(y), 5, self.random_state, groups)
        plain = SVR(self.C, self.gamma, self.epsilon, self.random_state)
        plain.fit(X[rows], y[rows], None if groups is None else groups[rows])
        self.C_, self.gamma_ = cast(float, plain.C_), cast(float, plain.gamma_)
        squares = Kernel(X[rows], 1.0).distances(X)
        self.distances_ = _distances_from_centre(squares, rows)

        kernel = np.exp(-self.gamma_ * squares[rows]).astype(np.float32)
        scaled = ((y - y.mean()) / spread(y))[rows]

        def loss(membership: Membership) -> float:
            bounds = self.C_ * membership.of(self.distances_)[rows]
            outputs = held_out(kernel, scaled, -bounds, bounds, self.epsilon, folds)
            return float(np.sum((outputs - scaled) ** 2))

        floor, power, *_ = min((Membership(*each) for each in product(FLOORS, POWERS)), key=loss)
        self.membership_ = min(
            (Membership(floor, power, *each) for each in product(SHARES, SHARES)), key=loss
        )
        self.memberships_ = self.membership_.of(self.distances_)
        final = SVR(self.C_, self.gamma_, self.epsilon)
        return final.fit(X, y, sample_weight=self.memberships_).steps_


def _distances_from_centre(squares: Floats, rows: Indices) -> Floats:
    """From the squared distances of all rows to `rows`, which the description is fitted to.

    With an RBF kernel the description is a one-class SVM. Half the rows may lie outside it: with
    few, it would stretch to take the outliers in, and put them no further out than its other edges.
    """
    kernel = np.exp(-squares / (4 * np.median(squares[rows]) or 1.0))
    description = OneClassSVM(kernel="precomputed", nu=0.5).fit(kernel[rows])
    weights = description.dual_coef_[0] / description.dual_coef_.sum()
    closeness = kernel[:, description.support_] @ weights
    centre = weights @ closeness[rows[description.support_]]
    return np.asarray(np.sqrt(np.maximum(1 - 2 * closeness + centre, 0)))
