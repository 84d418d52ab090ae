"""Chooses among other models by cross-validation, and blends the best."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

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
from specvigil.analysis.estimators.pls import PLS
from specvigil.analysis.estimators.svm import PLSLDASVM
from specvigil.analysis.fitting import Stage, class_scores
from specvigil.analysis.splits import folds_of
from specvigil.analysis.steps import Blend, Indices, Step, Variables, run
from specvigil.spectra.errors import InputError
from specvigil.spectra.spectrum import Floats

Estimators = Sequence[Any]
ROUNDS = 12  # so a member's weight is a number of twelfths


def first_stage(estimator: Any, X: Floats) -> Stage:
    axis = np.arange(X.shape[1], dtype=float) if estimator.axis is None else estimator.axis
    return Stage(X, Variables.of(axis), estimator.unit, estimator.signal, estimator.random_state)


@dataclass(eq=False, repr=False)
class _Best:
    pretreatments: Sequence[Estimators] = ((),)
    models: Sequence[Estimators] | None = None
    keep: Count = 4
    folds: Count = 5
    axis: Floats | None = None
    unit: str | None = None
    signal: str | None = None
    random_state: int | None = 0

    def _blend(
        self, default: Any, X: Floats, y: Any, groups: Groups, classes: int = 0
    ) -> Sequence[Step]:
        start, strata = first_stage(self, X), y if classes else None
        rows, folds = tuning_folds(len(y), max(2, self.folds), self.random_state, groups, strata)
        tried = list(
            self._trials(
                self.models or [[default]], replace(start, rows=X[rows]), y[rows],
                None if groups is None else groups[rows], folds, classes,
            )
        )  # fmt: skip
        gains = [log_loss(outputs, y[rows])[1] if classes else 1.0 for _, outputs in tried]

        def loss(outputs: Floats) -> float:
            if classes:
                return log_loss(outputs, y[rows])[0]
            return float(np.mean((outputs[:, 0] - y[rows]) ** 2))

        scaled = [gain * outputs for gain, (_, outputs) in zip(gains, tried, strict=True)]
        shares = _shares(scaled, loss, self.keep)
        self.choices_ = [
            f"{share:.0%} {', '.join(map(repr, tried[i][0]))}" for i, share in shares.items()
        ]
        members = tuple(start.through(tried[i][0], y, groups).steps for i in shares)
        if len(members) == 1:
            return members[0]
        return [Blend(members, tuple(share * gains[i] for i, share in shares.items()))]

    def _trials(
        self, models: Sequence[Estimators], start: Stage, y: Any, groups: Groups, folds: Indices,
        classes: int,
    ) -> Iterator[tuple[Estimators, Floats]]:  # fmt: skip
        """Each pair that suits these spectra, and is not an earlier one again, with its outputs."""
        seen, failure = set(), None
        for pretreatment in self.pretreatments:
            for model in models:
                chain = [*pretreatment, *model]
                blind = list(takewhile(lambda step: isinstance(step, Pretreatment), chain))
                try:
                    stage = start.through(blind, y)
                    stage.refuse_unusable()
                    key = hashlib.sha1(stage.rows.tobytes()).digest(), repr(chain[len(blind) :])
                    if key not in seen:
                        rest = chain[len(blind) :]
                        outputs = _held_out(stage, rest, y, groups, folds, classes)
                        seen.add(key)
                        yield chain, outputs
                except InputError as error:
                    failure = failure or error
        if failure and not seen:
            raise failure


def _held_out(
    stage: Stage, chain: Estimators, y: Any, groups: Groups, folds: Indices, classes: int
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
