"""Forward selection of bands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils.validation import check_is_fitted, validate_data

from specvigil.analysis.estimators.base import Count
from specvigil.analysis.estimators.distil import band_ranges
from specvigil.analysis.estimators.headers import fitted_axis, with_text_headers
from specvigil.analysis.selection.least_squares import responses
from specvigil.analysis.selection.selector import (
    Labels,
    Mask,
    Selector,
    Several,
    inner_folds,
)
from specvigil.analysis.selection.stepwise import CandidateBands, Stepwise
from specvigil.analysis.steps import Bands
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats


@dataclass(eq=False, repr=False)
class ForwardBands(Selector):
    """Adds the band, of any of `widths` channels, that most improves a linear regression.

    `bands_` holds their [start, stop) columns, `order_` their centres, and `transform` gives their
    means. Without a `count`, the whole selection is repeated inside
    each fold, and the count that predicts best is kept, up to `most`. Given the channels' positions
    as `axis`, no band spans a gap in them.
    """

    count: Count | None = None
    most: Count = 31
    widths: Annotated[Sequence[Count], Field(min_length=1)] = (1, 3, 5, 9, 15, 25, 45)
    folds: Several = 10
    axis: Floats | None = None
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose bands. Rows of one group stay together in the cross-validation."""
        table, target = self._checked(X, y)
        ranges = band_ranges(table, self.widths, fitted_axis(self))
        if not len(ranges):
            raise InputError(
                f"no band of {min(self.widths)} neighbours fits in the {table.shape[1]} "
                "feature(s). Give narrower widths"
            )
        bands, Y = CandidateBands(table, ranges), responses(target)
        fold = inner_folds(target, groups, self.folds, self.random_state)
        trainings = fold[:, None] != np.arange(-1, fold.max() + 1)  # all rows, then each fold's
        energies = bands.energies(trainings.astype(float))
        whole, *inner = (
            Stepwise(bands, Y, training, energy)
            for training, energy in zip(trainings.T, energies.T, strict=True)
        )

        squares = np.zeros(self.count or self.most)
        for number, search in enumerate(inner):
            for step in range(len(squares)):
                search.add()
                squares[step] += (search.residuals[fold == number] ** 2).sum()
        self.errors_ = np.sqrt(squares / len(Y))

        if self.count:
            whole.fill(self.count)
        else:
            for _ in range(self.errors_.argmin() + 1):
                whole.add()
        self.bands_ = bands.ranges[whole.chosen]
        self.steps_ = [Bands(self.bands_[:, 0].copy(), self.bands_[:, 1].copy())]
        self.order_ = (self.bands_.sum(axis=1) - 1) // 2
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Give each band's mean, in order of choice."""
        check_is_fitted(self)
        return self.steps_[0](
            validate_data(self, with_text_headers(X), dtype=np.float64, reset=False)
        )

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Labels:
        """Name each band by its first and last column."""
        covered = super().get_feature_names_out(input_features)
        names = dict(zip(self.get_support(indices=True), covered, strict=True))
        labels = [names[a] if b - a == 1 else f"{names[a]}-{names[b - 1]}" for a, b in self.bands_]
        return np.array(labels, dtype=object)

    def _get_support_mask(self) -> Mask:
        mask = super()._get_support_mask()
        for start, stop in self.bands_:
            mask[start:stop] = True
        return mask
