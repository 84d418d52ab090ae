"""Fits a recipe on all its rows, and again from the start in each fold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from specvigil.analysis.fitting.metrics import score
from specvigil.analysis.fitting.parallel import Progress, one_thread, run_all
from specvigil.analysis.fitting.splits import Fold
from specvigil.analysis.recipe import in_words
from specvigil.analysis.steps import trace
from specvigil.analysis.training.building import outputs_of
from specvigil.analysis.training.calibration import Calibration, Fitted
from specvigil.analysis.training.figures import figures_of_test_suspects, target_metrics
from specvigil.analysis.training.fit import Fit, fit_targets
from specvigil.analysis.training.order import block_folds, is_ordered
from specvigil.analysis.training.plan import TrainingPlan
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.training.suspects import (
    Suspect,
    find_suspects,
    find_test_suspects,
    rows_that_spoil,
)
from specvigil.analysis.verdict.evidence import TargetEvidence
from specvigil.spectra.spectrum import Floats

MOST_REFITS = 2  # one gross error can hide a smaller one, which the next round shows
REASONS = {
    "spectrum": "its spectrum is unlike the others",
    "reference": "its reference value does not agree with its spectrum",
}


@dataclass(frozen=True, eq=False)
class _Task:
    """One fit of the targets that can share it."""

    plan: TrainingPlan
    samples: Samples
    part: str  # "final", "cv" or "blocks"
    targets: list[str]
    fold: Fold | None = None


@dataclass(eq=False)
class _Outcome:
    """What the fits have so far given for one target of one plan."""

    final: Fit | None = None
    held_out: dict[str, Floats] = field(default_factory=dict)  # by part


_Key = tuple[TrainingPlan, str]


def calibrate(plans: Sequence[TrainingPlan], progress: Progress | None = None) -> list[Calibration]:
    """Fit and cross-validate every target of every plan, and look for suspect rows."""
    with one_thread():
        # Which rows a recipe's `outliers` leaves out of the final fit depends on the folds.
        tasks = [task for plan in plans for task in _tasks(plan, plan.samples)]
        first = _run([t for t in tasks if t.fold or not t.plan.recipe.outliers], progress)
        suspects, refitted = _suspects(first, progress)
        finals = [
            _Task(plan, plan.samples.without_references({name: _rows(found)}), "final", [name])
            for (plan, name), found in suspects.items()
            if plan.recipe.outliers
        ]
        for key, outcome in _run(finals, progress).items():
            first[key].final = outcome.final

        def fitted(plan: TrainingPlan, name: str) -> Fitted:
            key = plan, name
            return _fitted(plan, name, first[key], suspects[key], refitted.get(key))

        return [Calibration(p, {name: fitted(p, name) for name in p.reader.classes}) for p in plans]


def _tasks(plan: TrainingPlan, samples: Samples) -> Iterator[_Task]:
    classes = plan.reader.classes
    together: dict[object, list[str]] = defaultdict(list)
    for name, reference in samples.references.items():
        alone = classes[name] or plan.recipe.outliers
        together[name if alone else np.isnan(reference).tobytes()].append(name)
    for targets in together.values():
        yield _Task(plan, samples, "final", targets)
        for fold in plan.folds:
            yield _Task(plan, samples, "cv", targets, fold)
        if plan.chronological or classes[targets[0]]:
            continue
        if ordered := [name for name in targets if is_ordered(samples, name)]:
            for fold in block_folds(samples):
                yield _Task(plan, samples, "blocks", ordered, fold)


def _run(tasks: Sequence[_Task], progress: Progress | None) -> dict[_Key, _Outcome]:
    work = []
    for task in tasks:
        plan, classes = task.plan, len(task.plan.reader.classes[task.targets[0]])
        arguments = plan.recipe, plan.seed, task.samples, task.targets, classes, task.fold
        work.append(partial(fit_targets, *arguments))

    outcomes: dict[_Key, _Outcome] = defaultdict(_Outcome)
    for task, fits in zip(tasks, run_all(work, progress) if work else [], strict=True):
        for name, fit in zip(task.targets, fits, strict=True):
            outcome = outcomes[task.plan, name]
            if task.fold is None:
                outcome.final = fit
            else:
                empty = np.full((len(task.samples), fit.outputs.shape[1]), np.nan)
                outcome.held_out.setdefault(task.part, empty)[task.fold[1]] = fit.outputs
    return outcomes


def _suspects(
    first: dict[_Key, _Outcome], progress: Progress | None
) -> tuple[dict[_Key, list[Suspect]], dict[_Key, Floats]]:
    """Each target's suspects and, where they spoil its fits, the folds' outputs without them."""
    suspects, refitted, outcomes = {}, {}, first
    left_out: dict[_Key, list[int]] = defaultdict(list)
    for refits in range(MOST_REFITS + 1):
        again: dict[TrainingPlan, dict[str, list[int]]] = defaultdict(dict)
        for (plan, name), outcome in outcomes.items():
            evidence, out = _evidence(plan, name, outcome), left_out[plan, name]
            suspects[plan, name] = found = find_suspects(plan.samples, evidence, out)
            if refits:
                refitted[plan, name] = evidence.held_out
            if plan.recipe.outliers:  # whose folds have screened their own rows
                continue
            if rows := rows_that_spoil(plan.samples, evidence, found, out):
                again[plan][name] = left_out[plan, name] = out + rows
        if refits < MOST_REFITS:
            cleaned = [
                (plan, plan.samples.without_references(rows)) for plan, rows in again.items()
            ]
            outcomes = _run([t for each in cleaned for t in _tasks(*each) if t.fold], progress)
    return suspects, refitted


def _rows(suspects: Sequence[Suspect]) -> list[int]:
    return [each.row for each in suspects]


def _evidence(plan: TrainingPlan, name: str, outcome: _Outcome) -> TargetEvidence:
    """What the folds alone show."""
    return TargetEvidence(
        steps=(),
        reference=plan.samples.references[name],
        held_out=outcome.held_out["cv"],
        classes=plan.reader.classes[name],
        in_blocks=outcome.held_out.get("blocks"),
    )


def _fitted(
    plan: TrainingPlan,
    name: str,
    outcome: _Outcome,
    suspects: list[Suspect],
    refitted: Floats | None,
) -> Fitted:
    samples, test, classes = plan.samples, plan.test, plan.reader.classes[name]
    final = outcome.final
    assert final
    naive = _naive_errors(plan, name) if plan.chronological and not classes else {}
    # An analyser of spectra has no last reference to repeat, so only a forecast must beat that.
    forecasts = not len(samples.axis) or name in plan.reader.inputs.names
    rival = naive.get("test") or naive.get("cv", {})
    fitted = Fitted(
        steps=final.steps,
        reference=samples.references[name],
        held_out=outcome.held_out["cv"],
        classes=classes,
        outliers=tuple(_rows(suspects)) if plan.recipe.outliers else (),
        in_blocks=outcome.held_out.get("blocks"),
        test_reference=test.references[name] if test else None,
        test_outputs=outputs_of(final.steps, test.rows) if test else None,
        last_value_rmse=rival.get("last_value") if forecasts else None,
        reads=trace(final.steps, samples.variables).cover(samples.axis),
        estimators=final.estimators,
        suspects=suspects,
        metrics={},
    )
    metrics = target_metrics(samples, fitted, suspects, refitted)
    if test and (found := find_test_suspects(samples, fitted, suspects, plan.test_oddness)):
        fitted = replace(fitted, test_suspects=found)
        metrics["test"] |= figures_of_test_suspects(test, fitted, found)
    for part, errors in naive.items():
        metrics[part]["naive"] = errors
    if final.estimators and (choices := getattr(final.estimators[-1], "choices_", None)):
        metrics["chose"] = [f"{share:.0%} {in_words(each)}" for share, each in choices]
    if plan.recipe.outliers:
        metrics["outliers"] = {samples.ids[each.row]: REASONS[each.cause] for each in suspects}
    if plan.withheld:
        metrics["withheld"] = plan.withheld
    if test and test.path != samples.path and test.findings.get("unusable"):
        metrics["test"]["unusable"] = test.findings["unusable"]
    if test and len(set(test.files)) > 1:
        metrics["tests"] = _each_test(test, fitted)
    return replace(fitted, metrics=metrics)


def _each_test(test: Samples, fitted: Fitted) -> dict[str, dict[str, Any]]:
    reference, outputs, files = fitted.test_reference, fitted.test_outputs, np.array(test.files)
    assert reference is not None
    assert outputs is not None
    return {
        file: score(reference[files == file], outputs[files == file], fitted.classes)
        for file in dict.fromkeys(test.files)
    }


def _naive_errors(plan: TrainingPlan, name: str) -> dict[str, dict[str, float]]:
    """For each part, the RMSE of repeating the last value and of the training mean."""
    reference = plan.samples.references[name]
    means = np.full(len(reference), np.nan)
    for earlier, judged in plan.folds:
        if (known := ~np.isnan(reference[earlier])).any():
            means[judged] = reference[earlier][known].mean()
    errors = {"cv": _naive(plan.samples, name, means)}
    if plan.test:
        errors["test"] = _naive(plan.test, name, np.full(len(plan.test), np.nanmean(reference)))
    return errors


def _naive(samples: Samples, name: str, means: Floats) -> dict[str, float]:
    reference = np.where(np.isnan(means), np.nan, samples.references[name])
    forecasts = {"last_value": samples.previous[name], "mean": means}
    scores = {kind: score(reference, values[:, None]) for kind, values in forecasts.items()}
    return {kind: each["rmse"] for kind, each in scores.items() if each}
