"""From a table and a recipe to a model, with an honest estimate of its error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from specvigil.analysis.fitting.fitting import TrainingRows, UnfitStep, UnusableRow, class_scores
from specvigil.analysis.fitting.metrics import score
from specvigil.analysis.fitting.parallel import Progress, one_thread, run_all
from specvigil.analysis.fitting.splits import Fold
from specvigil.analysis.model import Chain, Model, checks_for
from specvigil.analysis.recipe import Recipe, in_words, load_recipe, step_name
from specvigil.analysis.steps import Step, run, trace
from specvigil.analysis.training.calibration import Calibration, Fitted
from specvigil.analysis.training.outliers import screen
from specvigil.analysis.training.request import Job, Plan, Source, plan, read_tables
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.verdict.fit import fit_verdict
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats


def train(
    table: Source,
    targets: str | Sequence[str],
    recipe: Recipe | str | Path = "auto",
    *,
    test: Source | None = None,
    spectra: Path | str | None = None,
    unit: str | None = None,
    signal: str | None = None,
    percent: bool | None = None,
    inputs: str | Sequence[str] = (),
    group: str | None = None,
    as_classes: str | Sequence[str] = (),
    skip_missing: bool = False,
    simulated: bool = False,
    seed: int = 0,
) -> Model:
    """What `specvigil train` does, with the same options. The model is not yet saved."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    table, test = read_tables(table, test, spectra, recipe, unit, signal, percent)
    targets, inputs, as_classes = (
        [names] if isinstance(names, str) else names for names in (targets, inputs, as_classes)
    )
    job = Job(targets, inputs, group, as_classes, skip_missing, seed)
    return build_model(calibrate([plan(table, recipe, job, test)])[0], simulated)


def calibrate(plans: Sequence[Plan], progress: Progress | None = None) -> list[Calibration]:
    """Fits every target of every plan on all its rows, and again from the start in each fold."""
    tasks = [
        partial(_fit, each.recipe, each.seed, each.samples, name, len(classes), fold)
        for each in plans
        for name, classes in each.layout.classes.items()
        for fold in (None, *each.folds)
    ]
    fits = iter(run_all(tasks, progress))
    with one_thread():
        return [
            Calibration(
                each.recipe, each.seed, each.layout.inputs, each.samples, each.test, each.folds,
                {
                    name: _judged(each, name, next(fits), [next(fits) for _ in each.folds])
                    for name in each.layout.classes
                },
            )
            for each in plans
        ]  # fmt: skip


def build_model(calibration: Calibration, simulated: bool = False) -> Model:
    samples = calibration.samples
    chains = {name: fitted.chain for name, fitted in calibration.targets.items()}
    extremes = set()
    for fitted in calibration.targets.values():
        known = np.where(fitted.kept, fitted.reference, np.nan)
        extremes |= {np.nanargmin(known), np.nanargmax(known), np.flatnonzero(fitted.kept)[0]}
    rows = samples.rows[sorted(extremes)]
    usable = [~np.isnan(_outputs(chain.steps, rows)[:, 0]) for chain in chains.values()]
    rows = rows[np.all(usable, axis=0)]  # one target's rows may be dark where another reads
    about = {
        "specvigil": version("specvigil"),
        "recipe": calibration.recipe.name,
        "recipe_text": calibration.recipe.text,
        "seed": calibration.seed,
        "rows": len(samples),
        "data_sha256": samples.digest(),
        "metrics": calibration.metrics,
    }
    with one_thread():
        return Model(
            samples.axis, samples.unit, samples.signal, calibration.readings, chains,
            fit_verdict(calibration), checks_for(chains, rows), about,
            needs_dry=samples.dry is not None, simulated=simulated,
        )  # fmt: skip


@dataclass(frozen=True, eq=False)
class _Fit:
    """A fold gives only outputs, and the final fit all but outputs."""

    outputs: Floats
    steps: tuple[Step, ...] = ()
    estimators: tuple[Any, ...] = ()
    outliers: tuple[tuple[int, str], ...] = ()


def _fit(
    recipe: Recipe, seed: int, samples: Samples, target: str, classes: int, fold: Fold | None
) -> _Fit:
    y = samples.references[target]
    rows, judged = fold or (np.arange(len(y)), np.arange(0))
    rows = rows[~np.isnan(y[rows])]
    outliers = {}
    if recipe.outliers:
        known = None if classes else y[rows]
        found = screen(samples.spectra[rows], samples.rows[rows], known, samples.groups[rows])
        outliers = {int(rows[row]): reason for row, reason in found.items()}
        rows = np.delete(rows, list(found))

    outputs = np.full((len(judged), classes or 1), np.nan)
    present = np.unique(y[rows])
    if fold and len(present) < 2:  # nothing to learn, so the fold can only repeat what it saw
        if len(present):
            outputs[:] = np.arange(classes) == present if classes else present
        return _Fit(outputs)
    if classes and not fold and len(present) < classes:
        raise InputError(
            f"{samples.path}: a whole class of {target!r} is outliers. Check its rows."
        )

    estimators = [*recipe.steps, *(recipe.classification if classes else recipe.regression)]
    groups = samples.groups[rows]
    start = TrainingRows(samples.rows[rows], samples.variables, samples.unit, samples.signal, seed)
    try:
        stage = start.through(
            estimators,
            y[rows].astype(np.int64) if classes else y[rows],
            groups if 1 < len(set(groups)) < len(groups) else None,
        )
    except UnusableRow as error:
        row = samples.ids[rows[error.row]]
        raise InputError(f"{samples.path}: row {row} {error.problem}") from None
    except UnfitStep as error:
        problem = error.problem.replace("feature(s)", "channels")  # scikit-learn's word
        raise InputError(
            f"{samples.path}: the step {step_name(error.kind)} of the recipe {recipe.name} cannot "
            f"be fitted for {target!r}: {problem}. Change the recipe, or check the table."
        ) from error
    except InputError as error:
        raise InputError(f"{samples.path}: for {target!r}, {error}") from error
    if not fold:
        return _Fit(outputs, stage.steps, stage.estimators, tuple(outliers.items()))
    scores = _outputs(stage.steps, samples.rows[judged])
    return _Fit(class_scores(scores, present, classes) if classes else scores)


def _outputs(steps: Sequence[Step], rows: Floats) -> Floats:
    """NaN where the daemon would say `bad`."""
    with np.errstate(all="ignore"):
        outputs = run(steps, rows)
    return np.where(np.isfinite(outputs).all(axis=1, keepdims=True), outputs, np.nan)


def _judged(plan: Plan, name: str, final: _Fit, folds: Sequence[_Fit]) -> Fitted:
    samples, classes = plan.samples, plan.layout.classes[name]
    reference = samples.references[name]
    cv = np.full((len(samples), len(classes) or 1), np.nan)
    for (_, judged), fit in zip(plan.folds, folds, strict=True):
        cv[judged] = fit.outputs
    kept = ~np.isnan(reference)
    kept[[row for row, _ in final.outliers]] = False
    variables = trace(final.steps, samples.variables)

    parts = {"cv": score(reference, cv, classes)}
    test_reference = test_outputs = None
    if plan.test:
        test_reference = plan.test.references[name]
        test_outputs = _outputs(final.steps, plan.test.rows)
        parts["test"] = score(test_reference, test_outputs, classes)
        if lost := np.isnan(test_outputs[~np.isnan(test_reference), 0]).sum():
            parts["test"]["unpredictable"] = int(lost)
    if plan.chronological and not classes:
        means = np.full(len(samples), np.nan)
        for earlier, judged in plan.folds:
            if (known := ~np.isnan(reference[earlier])).any():
                means[judged] = reference[earlier][known].mean()
        parts["cv"]["naive"] = _naive(samples, name, means)
        if plan.test:
            means = np.full(len(plan.test), np.nanmean(reference))
            parts["test"]["naive"] = _naive(plan.test, name, means)

    reads = variables.cover(samples.axis)
    most = int(reads.sum()) + len(samples.input_names)  # a blend's members overlap
    count = min(len(variables), most) if len(variables) > 100 else len(variables)
    metrics: dict[str, Any] = {"variables": count, "rows": int(kept.sum())}
    if not classes:
        levels = np.unique(reference[kept])
        if len(levels) <= min(10, kept.sum() / 5) and (np.diff(levels) == 1).all():
            metrics["levels"] = len(levels)
        metrics["rmsecv"] = parts["cv"].get("rmse")
        metrics |= {"rmsep": parts["test"].get("rmse")} if plan.test else {}
    headline = parts.get("test") or parts["cv"]
    for key in ("accuracy", "balanced_accuracy") if classes else ("bias", "r2", "rpd"):
        metrics[key] = headline.get(key)
    metrics |= parts
    if len(variables) <= 100:
        metrics["selected"] = variables.labels()
    if choices := getattr(final.estimators[-1], "choices_", None):
        metrics["chose"] = [f"{share:.0%} {in_words(each)}" for share, each in choices]
    if plan.recipe.outliers:
        metrics["outliers"] = {samples.ids[row]: reason for row, reason in final.outliers}
    if plan.withheld:
        metrics["withheld"] = plan.withheld
    chain = Chain(final.steps, classes)
    return Fitted(
        reference, cv, chain, variables, reads, kept, final.estimators,
        metrics, test_reference, test_outputs,
    )  # fmt: skip


def _naive(samples: Samples, name: str, means: Floats) -> dict[str, float]:
    """The RMSE of repeating the last value, and of the training mean, where `means` has one."""
    reference = np.where(np.isnan(means), np.nan, samples.references[name])
    forecasts = {"last_value": samples.previous[name], "mean": means}
    scores = {kind: score(reference, values[:, None]) for kind, values in forecasts.items()}
    return {kind: each["rmse"] for kind, each in scores.items() if each}
