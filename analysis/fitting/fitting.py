"""Fits a list of estimators in turn, and gathers their steps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import has_fit_parameter

from specvigil.analysis.steps import OnChannels, Step, Take, Variables, run, trace
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

SET_BY_TRAINING = ("axis", "unit", "signal", "random_state")  # the parameters that training sets


class UnusableRow(InputError):
    """A step gave a value that is not finite. `row` counts among the rows being fitted."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem

    def __str__(self) -> str:
        return f"row {self.row + 1} {self.problem}"


class UnfitStep(InputError):
    """A step cannot be fitted to these rows with its settings."""

    def __init__(self, kind: type, problem: str) -> None:
        super().__init__(kind, problem)
        self.kind, self.problem = kind, problem

    def __str__(self) -> str:
        return f"{self.kind.__name__} cannot be fitted: {self.problem}"


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Training rows as the steps fitted so far leave them, with those steps."""

    rows: Floats
    variables: Variables
    unit: str | None = None
    signal: str | None = None
    seed: int | None = 0
    steps: tuple[Step, ...] = ()
    estimators: tuple[Any, ...] = ()
    has_axis: bool = True  # or else the variables' positions are only the columns' numbers

    def through(
        self, estimators: Sequence[Any], y: NDArray[Any] | None, groups: NDArray[Any] | None = None
    ) -> "TrainingRows":
        """Fit a copy of each estimator in turn, on the rows that the one before it gives."""
        treated = self
        for estimator in estimators:
            treated = treated._next(estimator, y, groups)
        return treated

    def through_each(
        self, estimators: Sequence[Any], Y: Floats, groups: NDArray[Any] | None = None
    ) -> list["TrainingRows"]:
        """Fit the estimators for each column of `Y`, sharing what work the targets can share."""
        pretreatments, rest = split_pretreatments(estimators)
        treated = self.through(pretreatments, None)
        if len(rest) != 1 or not hasattr(rest[0], "fit_each"):
            return [treated.through(rest, y, groups) for y in Y.T]
        model = treated._configured(rest[0])
        with treated._explaining(model):
            return [treated._after(each) for each in model.fit_each(treated.rows, Y, groups)]

    def _next(self, estimator: Any, y: NDArray[Any] | None, groups: NDArray[Any] | None) -> Self:
        width = self._width(estimator)
        if not width:
            return self
        estimator = self._configured(estimator)
        options = {"groups": groups} if has_fit_parameter(estimator, "groups") else {}
        with self._explaining(estimator):
            estimator.fit(self.rows[:, :width], y, **options)
        return self._after(estimator)

    def _width(self, estimator: Any) -> int:
        """How many of the first columns it reads: the channels alone, or the readings too."""
        if getattr(estimator, "spectral", False):
            return int(np.isfinite(self.variables.positions).sum())
        return len(self.variables)

    def _configured(self, estimator: Any) -> Any:
        """An unfitted copy that knows the axis, unit, signal and seed."""
        axis = self.variables.positions[: self._width(estimator)] if self.has_axis else None
        given = zip(SET_BY_TRAINING, (axis, self.unit, self.signal, self.seed), strict=True)
        own = estimator.get_params(deep=False)
        return clone(estimator).set_params(**{name: value for name, value in given if name in own})

    @contextmanager
    def _explaining(self, estimator: Any) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except ValueError as error:
            self.refuse_unusable()
            raise UnfitStep(type(estimator), str(error).rstrip(".")) from error

    def _after(self, fitted: Any) -> Self:
        steps, width = tuple(_steps_of(fitted)), self._width(fitted)
        if steps and width < len(self.variables):
            steps = (OnChannels(steps, width),)
        after = replace(self, steps=self.steps + steps, estimators=(*self.estimators, fitted))
        if is_regressor(fitted) or is_classifier(fitted):
            return after
        with np.errstate(all="ignore"):
            rows = run(steps, self.rows)
        signal = "absorbance" if hasattr(fitted, "signal") else self.signal
        return replace(after, rows=rows, variables=trace(steps, self.variables), signal=signal)

    def refuse_unusable(self) -> None:
        """Raise UnusableRow for the first row with a value that is not finite."""
        finite = np.isfinite(self.rows)
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            raise UnusableRow(
                int(row),
                f"is flat, or passes no light at {self.variables.labels()[column]}. "
                "Remove it, or leave those channels out with the recipe's `range`.",
            )


def split_pretreatments(estimators: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    """Split a chain into the first estimators, which never see the target, and the rest."""
    first = list(takewhile(lambda each: getattr(each, "ignores_target", False), estimators))
    return first, estimators[len(first) :]


def class_scores(scores: Floats, present: NDArray[Any], classes: int) -> Floats:
    """Widen the scores of a fit that saw only some classes to all. The others rank last."""
    widened = np.repeat(scores.min(axis=1, keepdims=True) - 1, classes, axis=1)
    widened[:, present.astype(np.intp)] = scores
    return widened


def _steps_of(estimator: Any) -> Sequence[Step]:
    if hasattr(estimator, "steps_"):
        steps: Sequence[Step] = estimator.steps_
        return steps
    if hasattr(estimator, "get_support"):
        return [Take(np.flatnonzero(estimator.get_support()))]
    raise InputError(
        f"{type(estimator).__name__} cannot be saved in a model file. "
        "Use a selector, or an estimator that sets `steps_`."
    )
