"""Fits a list of estimators in turn, and gathers their steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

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
        self, estimators: Sequence[Any], y: NDArray[Any], groups: NDArray[Any] | None = None
    ) -> "TrainingRows":
        """Fit a copy of each estimator in turn, on the rows that the one before it gives."""
        stage = self
        for estimator in estimators:
            stage = stage._next(clone(estimator), y, groups)
        return stage

    def through_each(
        self, estimators: Sequence[Any], Y: Floats, groups: NDArray[Any] | None = None
    ) -> list["TrainingRows"]:
        """Fit the estimators for each column of `Y`, sharing what work the targets can share."""
        return [self.through(estimators, y, groups) for y in Y.T]

    def _next(self, estimator: Any, y: NDArray[Any], groups: NDArray[Any] | None) -> "TrainingRows":
        axis = self.variables.positions
        width = len(axis)
        if getattr(estimator, "spectral", False):
            width = int(np.isfinite(axis).sum())
            if not width:
                return self
        known = axis[:width] if self.has_axis else None
        given = dict(zip(SET_BY_TRAINING, (known, self.unit, self.signal, self.seed), strict=True))
        own = estimator.get_params(deep=False)
        estimator.set_params(**{name: value for name, value in given.items() if name in own})
        options = {"groups": groups} if has_fit_parameter(estimator, "groups") else {}
        try:
            estimator.fit(self.rows[:, :width], y, **options)
        except InputError:
            raise
        except ValueError as error:
            self.refuse_unusable()
            raise UnfitStep(type(estimator), str(error).rstrip(".")) from error

        steps = tuple(_steps_of(estimator))
        if steps and width < len(axis):
            steps = (OnChannels(steps, width),)
        stage = replace(self, steps=self.steps + steps, estimators=(*self.estimators, estimator))
        if is_regressor(estimator) or is_classifier(estimator):
            return stage
        with np.errstate(all="ignore"):
            rows = run(steps, self.rows)
        signal = "absorbance" if "signal" in own else self.signal
        return replace(stage, rows=rows, variables=trace(steps, self.variables), signal=signal)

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
