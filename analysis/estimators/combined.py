"""Chooses among other models by cross-validation, and blends the best."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone

from specvigil.analysis.estimators.base import (
    Classifier,
    Count,
    Groups,
    Pretreatment,
    Regressor,
    log_loss,
    tuning_folds,
)
from specvigil.analysis.estimators.discriminant import PLSLDASVM
from specvigil.analysis.estimators.headers import fitted_axis
from specvigil.analysis.estimators.pls import PLS
from specvigil.analysis.fitting.fitting import TrainingRows, class_scores
from specvigil.analysis.fitting.metrics import rmse
from specvigil.analysis.fitting.splits import folds_of
from specvigil.analysis.steps import Blend, Indices, Step, Variables, run
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

T = TypeVar("T")
Estimators = Sequence[Any]
ROUNDS = 12  # so a member's weight is a number of twelfths


def training_rows(estimator: Any, X: Floats) -> TrainingRows:
    """Start a chain of estimators on the rows that an enclosing estimator was given."""
    axis = fitted_axis(estimator)
    variables = Variables.of(np.arange(X.shape[1], dtype=float) if axis is None else axis)
    return TrainingRows(
        X,
        variables,
        estimator.unit,
        estimator.signal,
        estimator.random_state,
        has_axis=axis is not None,
    )


@dataclass(eq=False, repr=False)
class _Best:
    pretreatments: Sequence[Estimators] = ((),)
    models: Sequence[Estimators] | None = None
    choose: bool = True  # or else average them all, which is steadier with few specimens
    keep: Count = 4
    folds: Count = 5
    axis: Floats | None = None
    unit: str | None = None
    signal: str | None = None
    random_state: int | None = 0

    def _blend(
        self, default: Any, X: Floats, y: Any, groups: Groups, classes: int = 0
    ) -> Sequence[Step]:
        start = training_rows(self, X)
        pairs = [[*p, *model] for p in self.pretreatments for model in self.models or [[default]]]
        if self.choose:
            chosen = self._chosen(pairs, start, y, groups, classes)
            stages = [start.through(pair, y, groups) for pair, *_ in chosen]
            shares = [share for _, share, _ in chosen]
            weights = [share * gain for _, share, gain in chosen]
            self.choices_ = list(zip(shares, (stage.estimators for stage in stages), strict=True))
        else:
            found = _each(pairs, start, y, lambda stage, rest: stage.through(rest, y, groups))
            stages, weights = [stage for _, stage in found], [1 / len(found)] * len(found)
        if len(stages) == 1:
            return stages[0].steps
        return [Blend(tuple(stage.steps for stage in stages), tuple(weights))]

    def _chosen(
        self, pairs: Sequence[Estimators], start: TrainingRows, y: Any, groups: Groups, classes: int
    ) -> list[tuple[Estimators, float, float]]:
        """Each member's estimators and share, and the gain that makes its class scores log odds."""
        strata = y if classes else None
        rows, folds = tuning_folds(len(y), max(2, self.folds), self.random_state, groups, strata)
        y, groups = y[rows], None if groups is None else groups[rows]
        held_out = partial(_held_out, y=y, groups=groups, folds=folds, classes=classes)
        tried = _each(pairs, replace(start, rows=start.rows[rows]), y, held_out)
        gains = [log_loss(outputs, y)[1] if classes else 1.0 for _, outputs in tried]

        def loss(outputs: Floats) -> float:
            return log_loss(outputs, y)[0] if classes else rmse(y, outputs[:, 0])

        scaled = [gain * outputs for gain, (_, outputs) in zip(gains, tried, strict=True)]
        shares = _shares(scaled, loss, self.keep)
        return [(tried[i][0], share, gains[i]) for i, share in shares.items()]


def _each(
    pairs: Sequence[Estimators],
    start: TrainingRows,
    y: Any,
    work: Callable[[TrainingRows, Estimators], T],
) -> list[tuple[Estimators, T]]:
    """`work` on each pair that suits these spectra, and is not an earlier one over again.

    Its pretreatments never see `y`, so they are fitted once, and `work` gets the rest.
    """
    done: dict[tuple[bytes, str], tuple[Estimators, T]] = {}
    failure = None
    for pair in pairs:
        blind = list(takewhile(lambda step: isinstance(step, Pretreatment), pair))
        rest = pair[len(blind) :]
        try:
            stage = start.through(blind, y)
            stage.refuse_unusable()
            if (key := (hashlib.sha1(stage.rows.tobytes()).digest(), repr(rest))) not in done:
                done[key] = pair, work(stage, rest)
        except InputError as error:
            failure = failure or error
    if failure and not done:
        raise failure
    return list(done.values())


def _held_out(
    stage: TrainingRows, chain: Estimators, y: Any, groups: Groups, folds: Indices, classes: int
) -> Floats:
    if hasattr(chain[0], "held_out"):
        outputs: Floats = clone(chain[0]).held_out(stage.rows, y, folds)
        return outputs
    outputs = np.zeros((len(y), classes or 1))
    for train, test in folds_of(folds):
        if len(present := np.unique(y[train])) < 2:
            continue
        part = replace(stage, rows=stage.rows[train], steps=())
        fitted = part.through(chain, y[train], None if groups is None else groups[train])
        found = run(fitted.steps, stage.rows[test])
        outputs[test] = class_scores(found, present, classes) if classes else found
    return outputs


def _shares(
    candidates: Sequence[Floats], loss: Callable[[Floats], float], keep: int
) -> dict[int, float]:
    """Greedy selection with replacement (Caruana and others, 2004), of at most `keep` members."""
    chosen: list[int] = []
    losses, total = [], np.zeros_like(candidates[0])
    for count in range(1, ROUNDS + 1):
        allowed = range(len(candidates)) if len(set(chosen)) < keep else sorted(set(chosen))
        least, best = min(
            (np.nan_to_num(loss((total + candidates[i]) / count), nan=np.inf), i) for i in allowed
        )
        chosen.append(best)
        losses.append(least)
        total += candidates[best]
    chosen = chosen[: int(np.argmin(losses)) + 1]
    return {i: times / len(chosen) for i, times in Counter(chosen).most_common()}


class BestRegressor(_Best, Regressor):
    """Cross-validates each pretreatment with each model, and blends at most `keep` of the pairs."""

    def _steps(self, X: Floats, y: Floats, groups: Groups) -> Sequence[Step]:
        return self._blend(PLS(), X, y, groups)


class BestClassifier(_Best, Classifier):
    """Cross-validates each pretreatment with each model, and blends at most `keep` of the pairs."""

    def _steps(self, X: Floats, y: Indices, groups: Groups) -> Sequence[Step]:
        return self._blend(PLSLDASVM(), X, y, groups, len(self.classes_))
