"""Fits a recipe once, on some of the rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from specvigil.analysis.fitting.fitting import TrainingRows, UnfitStep, UnusableRow, class_scores
from specvigil.analysis.fitting.splits import Fold
from specvigil.analysis.recipe import Recipe, step_name
from specvigil.analysis.steps import Indices, Linear, Step
from specvigil.analysis.training.building import outputs_of
from specvigil.analysis.training.outliers import sound_rows
from specvigil.analysis.training.samples import Samples
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats


@dataclass(frozen=True, eq=False)
class Fit:
    """What a fit gives: a fold's outputs, or the final fit's steps and estimators."""

    outputs: Floats
    steps: tuple[Step, ...] = ()
    estimators: tuple[Any, ...] = ()


def fit_targets(
    recipe: Recipe, seed: int, samples: Samples, targets: list[str], classes: int, fold: Fold | None
) -> list[Fit]:
    """Fit one target of classes, or some targets of numbers that have the same rows."""
    references = np.column_stack([samples.references[name] for name in targets])
    rows, judged = fold or (np.arange(len(samples)), np.arange(0))
    rows = rows[~np.isnan(references[rows, 0])]
    if recipe.outliers and fold:
        known = None if classes else references[rows, 0]
        spectra, groups = samples.spectra[rows], samples.groups[rows]
        rows = rows[sound_rows(spectra, samples.rows[rows], known, groups)]

    present = [np.unique(column) for column in references[rows].T]
    if classes and not fold and len(present[0]) < classes:
        raise InputError(
            f"{samples.path}: a whole class of {targets[0]!r} is outliers. Check its rows."
        )
    varying = [column for column, values in enumerate(present) if len(values) > 1]
    by_column = {}
    if varying:
        with _explained(recipe, samples, [targets[column] for column in varying], rows):
            fitted = _through(recipe, seed, samples, rows, references[rows][:, varying], classes)
        by_column = dict(zip(varying, fitted, strict=True))

    fits = []
    for column, values in enumerate(present):
        treated = by_column.get(column)
        steps = treated.steps if treated else _constant(samples, values, classes)
        if fold:
            outputs = outputs_of(steps, samples.rows[judged])
            fits.append(
                Fit(class_scores(outputs, values, classes) if treated and classes else outputs)
            )
        else:
            estimators = treated.estimators if treated else ()
            fits.append(Fit(np.empty(0), steps, estimators))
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
    """Make steps that repeat the one value that all the rows have."""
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
