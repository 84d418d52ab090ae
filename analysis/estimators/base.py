"""The base classes of the estimators. Each turns what it learnt into `steps_`, and runs those."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    OneToOneFeatureMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from specvigil.analysis.estimators.headers import fitted_axis, position_name, with_text_headers
from specvigil.analysis.steps import Indices, Linear, Step, Variables, run, trace
from specvigil.spectra.spectrum import Floats

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Groups = NDArray[Any] | None

TUNING_ROWS = 600  # settings are chosen on at most these; the final fit has all rows


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Fits steps, and runs them.

    A model may add `held_out(X, y, folds)`, where that is quicker than a fit for each fold.
    """

    steps_: Sequence[Step]

    def _rows(self, X: ArrayLike, reset: bool) -> Floats:
        finite = not self.__sklearn_tags__().input_tags.allow_nan
        rows: Floats = validate_data(
            self, with_text_headers(X), reset=reset, dtype=np.float64, ensure_all_finite=finite
        )
        return rows

    def _run(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        with np.errstate(divide="ignore", invalid="ignore"):
            return run(self.steps_, self._rows(X, reset=False))


class Pretreatment(TransformerMixin, Estimator):  # type: ignore[misc]
    """Transforms spectra, without regard to the target."""

    spectral = True  # named readings pass it by
    ignores_target = True

    @abstractmethod
    def _steps(self, X: Floats) -> Sequence[Step]: ...

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn what the transformation needs from the rows. `y` is ignored."""
        self.steps_ = self._steps(self._rows(X, reset=True))
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Transform the rows."""
        return self._run(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Name the output columns. A new channel, such as a band's mean, gets its position."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        axis, prefix = fitted_axis(self), ""
        if axis is None:
            axis, prefix = np.arange(len(names), dtype=float), "x"
        elif input_features is None and not hasattr(self, "feature_names_in_"):
            names = np.full(len(axis), "", dtype=object)
        after = trace(self.steps_, Variables(axis, axis, names, axis))
        columns = zip(after.names, after.positions, strict=True)
        return np.array([name or prefix + position_name(at) for name, at in columns], dtype=object)


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Predicts one number for each row."""

    @abstractmethod
    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]: ...

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the model. In any cross-validation, the rows of a group stay together."""
        self.steps_ = self._steps(*self._checked(X, y, groups))
        return self

    def _checked(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[Floats, Floats, Groups]:
        rows, values = validate_data(
            self, with_text_headers(X), y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        return rows, values.astype(np.float64), several_groups(groups)

    def predict(self, X: ArrayLike) -> Floats:
        """Predict a number for each row."""
        return self._run(X)[:, 0]


class TargetFit(NamedTuple):
    """What a model learnt for one target."""

    steps: Sequence[Step]
    held_out: Floats | None = None  # each row's prediction without its group
    choices: Sequence[tuple[float, Sequence[Any]]] = ()  # a blend's shares and members


class SharingRegressor(Regressor):
    """A model that does most of its work once for any number of targets.

    One that `cross_validates_itself` sets `held_out_`, when fitted on at most TUNING_ROWS rows.
    """

    cross_validates_itself = False

    @abstractmethod
    def _fit_targets(self, X: Floats, Y: Floats, groups: Groups) -> Sequence[TargetFit]: ...

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        [(steps, self.held_out_, self.choices_)] = self._fit_targets(X, y[:, None], groups)
        return steps

    def fit_each(self, X: ArrayLike, Y: Floats, groups: ArrayLike | None = None) -> list[Self]:
        """Give a fitted copy for each column of `Y`, the same as if it were fitted alone."""
        rows, _, several = self._checked(X, Y[:, 0], groups)
        copies = []
        for fit in self._fit_targets(rows, np.asfortranarray(Y, dtype=float), several):
            fitted = copy(self)
            fitted.steps_, fitted.held_out_, fitted.choices_ = fit
            copies.append(fitted)
        return copies


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Predicts a class for each row."""

    @abstractmethod
    def _steps(self, X: Floats, y: Indices, groups: Groups) -> Sequence[Step]:
        """Steps that give a score for each class, where `y` counts classes from 0."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the model. In any cross-validation, the rows of a group stay together."""
        rows, labels = validate_data(self, with_text_headers(X), y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("the rows hold only one class")
        self.steps_ = self._steps(rows, codes, several_groups(groups))
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict a class for each row."""
        best = self._run(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels


def several_groups(groups: ArrayLike | None) -> Groups:
    """Give the groups, or None if there is only one, which nothing could be judged against."""
    return None if groups is None or len(np.unique(groups)) < 2 else np.asarray(groups)


def spread(values: Floats) -> Floats:
    """Give the standard deviation of each column, or 1 where only rounding makes it vary."""
    deviation = values.std(axis=0)
    return np.where(deviation > 1e-12 * np.abs(values).max(axis=0), deviation, 1.0)


def centred_line(X: Floats, y: Floats, weights: Floats) -> Linear:
    """Make a linear step of `weights`, with the offset that takes it through the means."""
    column = weights.reshape(-1, 1).copy()
    return Linear(column, y.mean() - X.mean(axis=0) @ column)


def evenly_spaced(rows: int, most: int) -> Indices:
    """Pick at most `most` row numbers, evenly from first to last."""
    return np.linspace(0, rows - 1, min(rows, most)).astype(np.intp)
