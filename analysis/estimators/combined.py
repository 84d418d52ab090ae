"""Chooses among other models by cross-validation, and blends the best."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from sklearn.base import clone

from specvigil.analysis.estimators.base import (
    Classifier,
    Count,
    Groups,
    SharingRegressor,
    TargetFit,
)
from specvigil.analysis.estimators.discriminant import PLSLDASVM
from specvigil.analysis.estimators.headers import fitted_axis
from specvigil.analysis.estimators.pls import PLS
from specvigil.analysis.estimators.tuning import log_loss, tuning_folds
from specvigil.analysis.fitting.blending import bagged_shares, greedy_shares
from specvigil.analysis.fitting.fitting import TrainingRows, class_scores, split_pretreatments
from specvigil.analysis.fitting.splits import folds_of
from specvigil.analysis.steps import Blend, Indices, Step, Variables, run
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

T = TypeVar("T")
Estimators = Sequence[Any]


def training_rows(estimator: Any, X: Floats) -> TrainingRows:
    """Start a chain of estimators on the rows that an enclosing estimator was given."""
    axis = fitted_axis(estimator)
    variables = Variables.of(np.arange(X.shape[1], dtype=float) if axis is None else axis)
    settings = estimator.unit, estimator.signal, estimator.random_state
    return TrainingRows(X, variables, *settings, has_axis=axis is not None)


@dataclass(eq=False, repr=False)
class _Best:
    """Tries each pretreatment with each model, and blends at most `keep` of the pairs."""

    pretreatments: Sequence[Estimators] = ((),)
    models: Sequence[Estimators] | None = None
    choose: bool = True  # or else average them all, which is steadier with few specimens
    keep: Count = 4
    folds: Count = 5
    axis: Floats | None = None
    unit: str | None = None
    signal: str | None = None
    random_state: int | None = 0
    _default_model: ClassVar[type]

    def _chains(self) -> list[Estimators]:
        models = self.models or [[self._default_model()]]
        return [[*pretreatment, *model] for pretreatment in self.pretreatments for model in models]

    def _cross_validate(
        self,
        start: TrainingRows,
        y: Any,
        groups: Groups,
        work: Callable[[TrainingRows, Estimators, Any, Groups, Indices], T],
        classes: Indices | None = None,
    ) -> tuple[Indices, list[tuple[Estimators, T]]]:
        """Pick the rows to judge on, and give them with what `work` finds for each chain."""
        rows, folds = tuning_folds(len(y), max(2, self.folds), self.random_state, groups, classes)
        own_groups = None if groups is None else groups[rows]
        return rows, _try_each(
            self._chains(),
            replace(start, rows=start.rows[rows]),
            lambda treated, rest: work(treated, rest, y[rows], own_groups, folds),
        )


class _Candidate(NamedTuple):
    """What one chain gives for one target."""

    held_out: Floats
    fitted: TrainingRows | None = None  # on the same rows, where that came at no further cost


class BestRegressor(_Best, SharingRegressor):
    """Predicts a number by the blend of pretreatments and models that cross-validates best.

    `choices_` holds each member's share and its fitted estimators.
    """

    _default_model = PLS

    def _fit_targets(self, X: Floats, Y: Floats, groups: Groups) -> Sequence[TargetFit]:
        start = training_rows(self, X)
        if not self.choose:
            found = _try_each(
                self._chains(), start, lambda rows, rest: rows.through_each(rest, Y, groups)
            )
            targets = zip(*(fitted for _, fitted in found), strict=True)
            return [TargetFit(_average(members)) for members in targets]

        rows, tried = self._cross_validate(start, Y, groups, _candidates)
        shares = np.zeros((Y.shape[1], len(tried)))
        for target, y in enumerate(Y[rows].T):
            errors = np.array([candidates[target].held_out for _, candidates in tried]) - y
            shares[target] = bagged_shares(errors, self.keep, self.random_state)

        members: list[dict[int, TrainingRows]] = [{} for _ in Y.T]
        for number, (chain, candidates) in enumerate(tried):
            to_fit = []
            for target in np.flatnonzero(shares[:, number]).tolist():
                fitted = candidates[target].fitted
                if fitted is not None and len(rows) == len(X):
                    members[target][number] = fitted
                else:
                    to_fit.append(target)
            if to_fit:
                refitted = start.through_each(chain, Y[:, to_fit], groups)
                for target, fitted in zip(to_fit, refitted, strict=True):
                    members[target][number] = fitted

        fits = []
        for own, fitted_chains in zip(shares, members, strict=True):
            order = _largest_first(own)
            chosen = [fitted_chains[number] for number in order]
            fits.append(TargetFit(_blend(chosen, own[order]), choices=_choices(chosen, own[order])))
        return fits


class BestClassifier(_Best, Classifier):
    """Predicts a class by the blend of pretreatments and models that cross-validates best.

    `choices_` holds each member's share and its fitted estimators.
    """

    _default_model = PLSLDASVM

    def _steps(self, X: Floats, y: Indices, groups: Groups) -> Sequence[Step]:
        start = training_rows(self, X)
        if not self.choose:
            found = _try_each(
                self._chains(), start, lambda rows, rest: rows.through(rest, y, groups)
            )
            return _average([fitted for _, fitted in found])

        held_out = partial(_held_out, classes=len(self.classes_))
        rows, tried = self._cross_validate(start, y, groups, held_out, classes=y)
        # A gain makes each model's scores log odds, so that they can be added.
        gains = np.array([log_loss(scores, y[rows])[1] for _, scores in tried])
        log_odds = gains[:, None, None] * np.array([scores for _, scores in tried])

        def losses(blends: Floats) -> Floats:
            return np.array([log_loss(scores, y[rows])[0] for scores in blends])

        shares = greedy_shares(log_odds, losses, self.keep)
        order = _largest_first(shares)
        members = [start.through(tried[number][0], y, groups) for number in order]
        self.choices_ = _choices(members, shares[order])
        return _blend(members, (shares * gains)[order])


def _largest_first(shares: Floats) -> list[int]:
    return list(np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)])


def _choices(members: Sequence[TrainingRows], shares: Floats) -> list[tuple[float, Estimators]]:
    return [(share, each.estimators) for share, each in zip(shares.tolist(), members, strict=True)]


def _blend(members: Sequence[TrainingRows], weights: Floats) -> Sequence[Step]:
    if len(members) == 1:
        return members[0].steps
    return [Blend(tuple(member.steps for member in members), tuple(weights.tolist()))]


def _average(members: Sequence[TrainingRows]) -> Sequence[Step]:
    return _blend(members, np.full(len(members), 1 / len(members)))


def _try_each(
    chains: Sequence[Estimators], start: TrainingRows, work: Callable[[TrainingRows, Estimators], T]
) -> list[tuple[Estimators, T]]:
    """Do `work` on each chain that suits these spectra, and is not an earlier one over again.

    Its pretreatments never see the target, so they are fitted once, and `work` gets the rest.
    """
    done: dict[tuple[bytes, str], tuple[Estimators, T]] = {}
    failure = None

    @lru_cache(maxsize=8)  # the chains of one pretreatment begin with the same estimators
    def through(pretreatments: tuple[Any, ...]) -> TrainingRows:
        if not pretreatments:
            return start
        return through(pretreatments[:-1]).through(pretreatments[-1:], None)

    for chain in chains:
        pretreatments, rest = split_pretreatments(chain)
        try:
            treated = through(tuple(pretreatments))
            treated.refuse_unusable()
            key = hashlib.sha1(treated.rows.tobytes()).digest(), repr(rest)
            if key not in done:
                done[key] = chain, work(treated, rest)
        except InputError as error:
            failure = failure or error
    if failure and not done:
        raise failure
    return list(done.values())


def _candidates(
    rows: TrainingRows, chain: Estimators, Y: Floats, groups: Groups, folds: Indices
) -> list[_Candidate]:
    """Cross-validate one chain for each target."""
    if getattr(chain[0], "cross_validates_itself", False):
        fitted = rows.through_each(chain, Y, groups)
        return [_Candidate(each.estimators[-1].held_out_, each) for each in fitted]
    return [_Candidate(_held_out(rows, chain, y, groups, folds)[:, 0]) for y in Y.T]


def _held_out(
    rows: TrainingRows, chain: Estimators, y: Any, groups: Groups, folds: Indices, classes: int = 0
) -> Floats:
    """Give each row's outputs from a fit of the chain to the other folds."""
    if hasattr(chain[0], "held_out"):
        outputs: Floats = clone(chain[0]).held_out(rows.rows, y, folds)
        return outputs
    outputs = np.zeros((len(y), classes or 1))
    for train, test in folds_of(folds):
        present = np.unique(y[train])
        if len(present) < 2:
            continue
        part = replace(rows, rows=rows.rows[train], steps=())
        fitted = part.through(chain, y[train], None if groups is None else groups[train])
        found = run(fitted.steps, rows.rows[test])
        outputs[test] = class_scores(found, present, classes) if classes else found
    return outputs
