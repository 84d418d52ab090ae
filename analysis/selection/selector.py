"""What all selectors share: checks of their input, and the results that a report draws."""

from abc import abstractmethod
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from specvigil.analysis.classes import has_classes
from specvigil.analysis.estimators.headers import with_text_headers
from specvigil.analysis.fitting.splits import fold_numbers
from specvigil.analysis.steps import Indices
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

Mask = NDArray[np.bool_]
Labels = NDArray[Any]  # classes or numbers: see has_classes

# Recipes are checked against these.
Several = Annotated[int, Field(ge=2)]
Share = Annotated[float, Field(ge=0, le=1)]
Score = Annotated[float, Field(ge=0, le=100)]


class Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn selector that never picks a constant column, nor fewer than `count`.

    Attributes, once fitted; the last three are None where a method has no such thing:
        order_: the chosen columns, in order of choice.
        scores_: for each chosen column, 0 to 100, or its VIP.
        history_: the best fitness at the start and after each move or generation; lower is better.
        errors_: the cross-validated error with the first 1, 2, ... variables.
    """

    count: int | None = None
    order_: Indices

    def _checked(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Labels]:
        table, target = validate_data(
            self, with_text_headers(X), y, dtype=np.float64, ensure_min_samples=2
        )
        if target.dtype == object:
            target = np.array(target.tolist())
        if (target == target[0]).all():
            raise InputError(
                "the target has only one class or value, so no variable can explain it. "
                "Add rows with other values"
            )
        if self.count is not None and self.count < 1:
            raise InputError(f"count is {self.count}. Ask for at least one variable")
        varying = np.count_nonzero(np.ptp(table, axis=0))
        if not varying:
            raise InputError("every column is constant. Give columns that vary between rows")
        if varying < (self.count or 0):
            raise InputError(
                f"{self.count} variables were asked for, but only {varying} of the "
                f"{table.shape[1]} feature(s) vary between rows. Ask for at most {varying}"
            )
        self.scores_: Floats | None = None
        self.history_: Floats | None = None
        self.errors_: Floats | None = None
        return table, target

    def transform(self, X: ArrayLike) -> Any:
        """Keep the chosen columns, in the table's order."""
        return super().transform(with_text_headers(X))

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class ColumnSelector(Selector):
    """Chooses single columns."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose columns. Rows of one group stay together in any cross-validation."""
        table, target = self._checked(X, y)
        usable = np.flatnonzero(np.ptp(table, axis=0))
        if len(usable) < table.shape[1]:
            table = table[:, usable]
        self.order_ = usable[self._choose(table, target, groups)]
        return self

    @abstractmethod
    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        """Columns of X, none of which is constant, in order of choice."""


class Ranking(ColumnSelector):
    """Scores each column alone. Keeps the best `count`, those over `threshold`, or both."""

    threshold: float | None

    @abstractmethod
    def _score(self, X: Floats, y: Labels) -> Floats:
        """Each column's score, from 0 to 100."""

    def _choose(self, X: Floats, y: Labels, groups: ArrayLike | None) -> Indices:
        order, self.scores_ = keep_best(self._score(X, y), self.count, self.threshold)
        return order


def keep_best(scores: Floats, count: int | None, threshold: float | None) -> tuple[Indices, Floats]:
    """Give the best `count` columns that score over `threshold`, at least one, and their scores."""
    scores = scores.round(9)  # rounding error must not decide between equals
    order = np.argsort(-scores, kind="stable")[:count]
    if threshold is not None:
        order = order[: max(1, np.count_nonzero(scores > threshold))]
    return order, scores[order]


def inner_folds(y: Labels, groups: ArrayLike | None, count: int, seed: int | None) -> Indices:
    """Give each row's fold. Groups stay whole, and classes are spread evenly."""
    members = None if groups is None else np.asarray(groups)
    folds = fold_numbers(len(y), count, seed, members, y if has_classes(y) else None)
    if not folds.any():
        raise InputError("all rows are in one group, so none can be held out. Give more groups")
    return folds
