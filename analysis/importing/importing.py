"""Joins another program's calibration to a verdict that is fitted to a table of fresh samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from specvigil.analysis.fitting.fitting import TrainingRows, UnusableRow
from specvigil.analysis.importing.files import file_steps
from specvigil.analysis.importing.pipelines import pipeline_steps
from specvigil.analysis.inputs import Inputs
from specvigil.analysis.model import Model
from specvigil.analysis.model_file import INDEX, pack
from specvigil.analysis.recipe import Recipe, load_recipe, step_name
from specvigil.analysis.steps import Absorbance, Linear, Scale, Step, run
from specvigil.analysis.training.building import build_model, outputs_of
from specvigil.analysis.training.figures import target_metrics
from specvigil.analysis.training.reader import SampleReader
from specvigil.analysis.training.request import (
    alignment_for,
    check_channels,
    class_names,
    described,
    holds_classes,
)
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.training.sources import Source, Sources
from specvigil.analysis.training.target_units import target_units as units_of
from specvigil.analysis.verdict.evidence import TargetEvidence
from specvigil.common.errors import InputError
from specvigil.spectra.read import read_file
from specvigil.spectra.table import Table

FEWEST_ROWS = 10  # for a 95 % interval that means anything


def import_model(
    original: Path | str | Any,
    table: Source,
    targets: str | Sequence[str],
    recipe: Recipe | str | Path | None = None,
    *,
    spectra: Path | str | None = None,
    unit: str | None = None,
    signal: str | None = None,
    percent: bool | None = None,
    group: str | None = None,
    as_classes: bool = False,
    skip_missing: bool = False,
    target_units: Mapping[str, str] | None = None,
) -> Model:
    """Make a model of a coefficients file, an ONNX file or a fitted scikit-learn estimator.

    `table` holds samples that the original was not fitted on, and sets the intervals and the
    limits of the verdict. The recipe's `range` and `steps` come before the original. The model is
    not yet saved.
    """
    if not isinstance(recipe, Recipe):
        recipe = load_recipe(recipe, needs_model=False) if recipe else Recipe.model_construct()
    if recipe.dry or recipe.lags or recipe.library:
        raise InputError(f"the recipe {recipe.name} is not one of pretreatments. Use another.")
    rows, _ = Sources(table, None, spectra, unit, signal, percent).read(recipe)
    rows = described(rows, recipe.unit, recipe.signal)
    names = [targets] if isinstance(targets, str) else targets
    classes = _classes(rows, names, as_classes or hasattr(original, "classes_"))
    reader = SampleReader(alignment_for(rows, recipe), Inputs(), classes, group, None, skip_missing)
    samples = reader.read(rows)
    _check_enough(samples, classes)

    first = _pretreated(samples, recipe, rows.percent)
    labels, references = next(iter(classes.values())), list(samples.references.values())
    if isinstance(original, Path | str):
        source = Path(original).name
        last, notes = file_steps(Path(original), first, labels, references, _descends(table))
    else:
        source = f"scikit-learn's {type(original).__name__}"
        last, notes = pipeline_steps(original, first, labels, references, _descends(table))

    evidence = _evidence(source, (*first.steps, *last), samples, classes)
    about: dict[str, Any] = {
        "source": source,
        "recipe_text": recipe.text if first.estimators else "",
        "notes": notes,
    }
    about["metrics"] = {name: _metrics(samples, each) for name, each in evidence.items()}
    amounts = [name for name in classes if not classes[name]]
    units = units_of(rows, amounts, target_units or {})
    return build_model(samples, evidence, about, units=units, origin="imported")


def _classes(table: Table, names: Sequence[str], stated: bool) -> dict[str, tuple[str, ...]]:
    check_channels(table)
    classes = {
        name: class_names(table, name) if holds_classes(table, name, stated) else ()
        for name in map(table.name_of, names)
    }
    if not classes or (len(classes) > 1 and any(classes.values())):
        raise InputError(
            f"{table.path}: name one column of classes, or one or more columns of numbers.",
            options=("target",),
        )
    return classes


def _check_enough(samples: Samples, classes: Mapping[str, tuple[str, ...]]) -> None:
    for name, values in samples.references.items():
        known = ~np.isnan(values)
        if (count := len(set(samples.groups[known]))) < FEWEST_ROWS:
            raise InputError(
                f"{samples.path}: it has {count} separate samples of {name!r}, and the intervals "
                f"need at least {FEWEST_ROWS}. Give dozens, from the whole range."
            )
        if np.ptp(values[known]) == 0:
            raise InputError(
                f"{samples.path}: {name!r} is the same in every row. Add samples that differ."
            )
        for code, label in enumerate(classes[name]):
            if len(set(samples.groups[values == code])) < 2:
                raise InputError(f"{samples.path}: add samples of the {name} {label!r}.")


def _pretreated(samples: Samples, recipe: Recipe, percent: bool) -> TrainingRows:
    """The rows as the original takes them: as the table has them, after the recipe's steps."""
    treated = TrainingRows(samples.rows, samples.variables, samples.unit, samples.signal)
    y = np.nan_to_num(next(iter(samples.references.values())))
    for estimator in recipe.steps:
        try:
            half = replace(treated, rows=treated.rows[::2]).through([estimator], y[::2])
            treated = treated.through([estimator], y)
        except UnusableRow as error:
            raise InputError(f"{samples.path}: {error}") from None
        if pack(half.steps)[INDEX] != pack(treated.steps)[INDEX]:
            raise InputError(
                f"the step {step_name(type(estimator))} learns from the rows, and would not learn "
                "from this table what it did from the original's. Put it into the coefficients, "
                "or export the whole model as ONNX."
            )
    if percent and not any(isinstance(step, Absorbance) for step in treated.steps):
        width = len(samples.axis)
        steps = (Scale(np.zeros(width), np.full(width, 0.01)), *treated.steps)
        treated = replace(treated, steps=steps, rows=run(steps, samples.rows))
    return treated


def _descends(table: Source) -> bool:
    """Say whether the file's channels descend. Those of a table that has been read never do."""
    found = None if isinstance(table, Table) else read_file(Path(table), prefer_table=True)
    return isinstance(found, Table) and len(found.x) > 1 and bool(found.x[0] > found.x[-1])


def _evidence(
    source: str, steps: tuple[Step, ...], samples: Samples, classes: Mapping[str, tuple[str, ...]]
) -> dict[str, TargetEvidence]:
    outputs = outputs_of(steps, samples.rows)
    if (lost := np.isnan(outputs[:, 0])).any():
        raise InputError(
            f"{samples.path}: {source} gives no value, or a class that the table lacks, for "
            f"{lost.sum()} rows, such as {samples.ids[lost.argmax()]}. Check those rows."
        )
    if not any(classes.values()) and outputs.shape[1] != len(classes):
        raise InputError(
            f"{source} gives {outputs.shape[1]} values for each spectrum. "
            "Name a column for each, in their order.",
            options=("target",),
        )
    evidence = {}
    for column, (name, labels) in enumerate(classes.items()):
        own = steps
        if len(classes) > 1:
            own = (*steps, Linear(np.eye(len(classes))[:, [column]], np.zeros(1)))
        evidence[name] = TargetEvidence(
            steps=own,
            reference=samples.references[name],
            held_out=outputs if labels else outputs[:, [column]],
            classes=labels,
        )
    return evidence


def _metrics(samples: Samples, evidence: TargetEvidence) -> dict[str, Any]:
    """The table's rows are test rows, as nothing was fitted or cross-validated here."""
    metrics = target_metrics(samples, evidence)
    metrics |= {"test": metrics["cv"], "cv": {}, "imported": True}
    if "rmsecv" in metrics:
        metrics["rmsep"] = metrics.pop("rmsecv")
    return metrics
