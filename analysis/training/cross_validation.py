"""Fits a recipe on all its rows, and again from the start in each fold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from specvigil.analysis.fitting.fitting import TrainingRows, UnfitStep, UnusableRow, class_scores
from specvigil.analysis.fitting.metrics import score
from specvigil.analysis.fitting.parallel import Progress, one_thread, run_all
from specvigil.analysis.fitting.splits import Fold
from specvigil.analysis.recipe import Recipe, in_words, step_name
from specvigil.analysis.steps import Indices, Linear, Step, trace
from specvigil.analysis.training.building import outputs_of
from specvigil.analysis.training.calibration import Calibration, Fitted
from specvigil.analysis.training.figures import target_metrics
from specvigil.analysis.training.order import block_folds, is_ordered
from specvigil.analysis.training.outliers import screen
from specvigil.analysis.training.request import TrainingPlan
from specvigil.analysis.training.samples import Samples
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats


@dataclass(frozen=True, eq=False)
class _Task:
    """One fit of the targets that can share it."""

    plan: TrainingPlan
    part: str  # "final", "cv" or "blocks"
    targets: list[str]
    fold: Fold | None = None


@dataclass(frozen=True, eq=False)
class _Fit:
    """A fold gives only outputs, and the final fit all but outputs."""

    outputs: Floats
    steps: tuple[Step, ...] = ()
    estimators: tuple[Any, ...] = ()
    outliers: tuple[tuple[int, str], ...] = ()


def calibrate(plans: Sequence[TrainingPlan], progress: Progress | None = None) -> list[Calibration]:
    """Fit and cross-validate every target of every plan."""
    with one_thread():
        tasks = [task for plan in plans for task in _tasks(plan)]
    work = []
    for task in tasks:
        plan, classes = task.plan, len(task.plan.reader.classes[task.targets[0]])
        work.append(
            partial(_fit, plan.recipe, plan.seed, plan.samples, task.targets, classes, task.fold)
        )

    finals: dict[tuple[TrainingPlan, str], _Fit] = {}
    held_out: dict[tuple[TrainingPlan, str], dict[str, Floats]] = defaultdict(dict)
    for task, fits in zip(tasks, run_all(work, progress), strict=True):
        for name, fit in zip(task.targets, fits, strict=True):
            if task.fold is None:
                finals[task.plan, name] = fit
            else:
                empty = np.full((len(task.plan.samples), fit.outputs.shape[1]), np.nan)
                held_out[task.plan, name].setdefault(task.part, empty)[task.fold[1]] = fit.outputs

    def fitted(plan: TrainingPlan, name: str) -> Fitted:
        return _fitted(plan, name, finals[plan, name], held_out[plan, name])

    with one_thread():
        return [Calibration(p, {name: fitted(p, name) for name in p.reader.classes}) for p in plans]


def _tasks(plan: TrainingPlan) -> Iterator[_Task]:
    samples, classes = plan.samples, plan.reader.classes
    together: dict[object, list[str]] = defaultdict(list)
    for name, reference in samples.references.items():
        alone = classes[name] or plan.recipe.outliers
        together[name if alone else np.isnan(reference).tobytes()].append(name)
    for targets in together.values():
        yield _Task(plan, "final", targets)
        for fold in plan.folds:
            yield _Task(plan, "cv", targets, fold)
        if plan.chronological or classes[targets[0]]:
            continue
        if ordered := [name for name in targets if is_ordered(samples, name)]:
            for fold in block_folds(samples):
                yield _Task(plan, "blocks", ordered, fold)


def _fit(
    recipe: Recipe, seed: int, samples: Samples, targets: list[str], classes: int, fold: Fold | None
) -> list[_Fit]:
    """Fit one target of classes, or some targets of numbers that have the same rows."""
    references = np.column_stack([samples.references[name] for name in targets])
    rows, judged = fold or (np.arange(len(samples)), np.arange(0))
    rows = rows[~np.isnan(references[rows, 0])]
    outliers = {}
    if recipe.outliers:
        known = None if classes else references[rows, 0]
        found = screen(samples.spectra[rows], samples.rows[rows], known, samples.groups[rows])
        outliers = {int(rows[row]): reason for row, reason in found.items()}
        rows = np.delete(rows, list(found))

    present = [np.unique(column) for column in references[rows].T]
    if classes and not fold and len(present[0]) < classes:
        raise InputError(
            f"{samples.path}: a whole class of {targets[0]!r} is outliers. Check its rows."
        )
    varying = [column for column, values in enumerate(present) if len(values) > 1]
    stages = {}
    if varying:
        with _explained(recipe, samples, [targets[column] for column in varying], rows):
            fitted = _through(recipe, seed, samples, rows, references[rows][:, varying], classes)
        stages = dict(zip(varying, fitted, strict=True))

    fits = []
    for column, values in enumerate(present):
        stage = stages.get(column)
        steps = stage.steps if stage else _constant(samples, values, classes)
        if fold:
            outputs = outputs_of(steps, samples.rows[judged])
            fits.append(
                _Fit(class_scores(outputs, values, classes) if stage and classes else outputs)
            )
        else:
            estimators = stage.estimators if stage else ()
            fits.append(_Fit(np.empty(0), steps, estimators, tuple(outliers.items())))
    return fits


def _through(
    recipe: Recipe, seed: int, samples: Samples, rows: Indices, references: Floats, classes: int
) -> list[TrainingRows]:
    start = TrainingRows(samples.rows[rows], samples.variables, samples.unit, samples.signal, seed)
    groups = samples.groups[rows] if 1 < len(set(samples.groups[rows])) < len(rows) else None
    if classes:
        codes = references[:, 0].astype(np.int64)
        return [start.through([*recipe.steps, *recipe.classification], codes, groups)]
    return start.through_each([*recipe.steps, *recipe.regression], references, groups)


def _constant(samples: Samples, seen: Floats, classes: int) -> tuple[Step, ...]:
    """Rows that all have one value teach only to repeat it."""
    outputs = np.full(classes or 1, np.nan)
    if len(seen):
        outputs[:] = np.arange(classes) == seen if classes else seen
    return (Linear(np.zeros((samples.rows.shape[1], len(outputs))), outputs),)


@contextmanager
def _explained(
    recipe: Recipe, samples: Samples, targets: list[str], rows: Indices
) -> Iterator[None]:
    """Put a failure to fit in the words of the user's table and recipe."""
    names = ", ".join(map(repr, targets))
    try:
        yield
    except UnusableRow as error:
        row = samples.ids[rows[error.row]]
        raise InputError(f"{samples.path}: row {row} {error.problem}") from None
    except UnfitStep as error:
        problem = error.problem.replace("feature(s)", "channels")  # scikit-learn's word
        raise InputError(
            f"{samples.path}: the step {step_name(error.kind)} of the recipe {recipe.name} cannot "
            f"be fitted for {names}: {problem}. Change the recipe, or check the table."
        ) from error
    except InputError as error:
        raise InputError(f"{samples.path}: for {names}, {error}") from error


def _fitted(plan: TrainingPlan, name: str, final: _Fit, held_out: dict[str, Floats]) -> Fitted:
    samples, test, classes = plan.samples, plan.test, plan.reader.classes[name]
    naive = _naive_errors(plan, name) if plan.chronological and not classes else {}
    # An analyser of spectra has no last reference to repeat, so only a forecast must beat that.
    forecasts = not len(samples.axis) or name in plan.reader.inputs.names
    rival = naive.get("test") or naive.get("cv", {})
    fitted = Fitted(
        steps=final.steps,
        reference=samples.references[name],
        held_out=held_out["cv"],
        classes=classes,
        outliers=tuple(row for row, _ in final.outliers),
        in_blocks=held_out.get("blocks"),
        test_reference=test.references[name] if test else None,
        test_outputs=outputs_of(final.steps, test.rows) if test else None,
        last_value_rmse=rival.get("last_value") if forecasts else None,
        reads=trace(final.steps, samples.variables).cover(samples.axis),
        estimators=final.estimators,
        metrics={},
    )
    metrics = target_metrics(samples, fitted)
    for part, errors in naive.items():
        metrics[part]["naive"] = errors
    if final.estimators and (choices := getattr(final.estimators[-1], "choices_", None)):
        metrics["chose"] = [f"{share:.0%} {in_words(each)}" for share, each in choices]
    if plan.recipe.outliers:
        metrics["outliers"] = {samples.ids[row]: reason for row, reason in final.outliers}
    if plan.withheld:
        metrics["withheld"] = plan.withheld
    if test and test.path != samples.path and test.findings.get("unusable"):
        metrics["test"]["unusable"] = test.findings["unusable"]
    return replace(fitted, metrics=metrics)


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
