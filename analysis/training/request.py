"""Checks a request to train against its table, and fixes the rows and folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.fitting.splits import (
    Fold,
    chronological_folds,
    fold_numbers,
    folds_of,
    hold_out,
)
from specvigil.analysis.inputs import Inputs, check_order
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training.replicates import among, families
from specvigil.analysis.training.samples import Layout, Samples
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats, Signal, Unit
from specvigil.spectra.table import Table, read_table

Source = Table | Path | str

FEWEST_ROWS = 5
MOST_CLASSES = 50


@dataclass(frozen=True)
class Job:
    """The table's columns, and their parts."""

    targets: Sequence[str]
    inputs: Sequence[str] = ()
    group: str | None = None  # rows that share its value stay in one fold
    as_classes: Sequence[str] = ()  # targets whose numbers only name classes
    skip_missing: bool = False  # a row with no reference value is left out of that target
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Plan:
    recipe: Recipe
    seed: int
    layout: Layout
    samples: Samples
    test: Samples | None
    folds: list[Fold]
    chronological: bool
    withheld: list[str]  # the ids of rows that may not train, being test samples too


def read_tables(
    table: Source,
    test: Source | None,
    spectra: Path | str | None,
    recipe: Recipe,
    unit: str | None,
    signal: str | None,
    percent: bool | None,
) -> tuple[Table, Table | None]:
    """What neither a file nor the options state is the recipe's or, for `test`, the table's."""
    for value, allowed in ((unit, get_args(Unit)), (signal, get_args(Signal))):
        if value and value not in allowed:
            raise InputError(f"{value!r} is not known. Use one of: {', '.join(allowed)}.")

    def read(source: Source, other: Recipe | Table) -> Table:
        if not isinstance(source, Table) and Path(source).is_dir():
            raise InputError(
                f"{source}: it is a folder. Give the table of reference values, "
                "and the folder as --spectra."
            )
        found = source if isinstance(source, Table) else read_table(source, spectra)
        stated = unit or found.unit or other.unit, signal or found.signal or other.signal
        if found is source and stated == (found.unit, found.signal) and percent is None:
            return found  # its caller has described it
        return found.describe(*stated, percent)

    rows = read(table, recipe)
    return rows, None if test is None else read(test, rows)


def plan(table: Table, recipe: Recipe, job: Job, test: Table | None = None) -> Plan:
    return plans_to_compare(table, [recipe], job, test)[0]


def plans_to_compare(
    table: Table, recipes: Sequence[Recipe], job: Job, test: Table | None = None, repeats: int = 1
) -> list[Plan]:
    """Each recipe with each seed. All have the same rows, divided as the first recipe asks."""
    first = recipes[0]
    table = _described(table, first.unit, first.signal)
    test = _described(test, table.unit, table.signal) if test is not None else None
    layouts = [_layout(table, recipe, job) for recipe in recipes]
    lead_in = max(layout.inputs.history for layout in layouts)
    if first.split == "chronological" or lead_in:
        for each in filter(None, (table, test)):
            check_order(each.path, each.spectra())
    read = [
        (each.read(table, lead_in), None if test is None else each.read(test, lead_in))
        for each in layouts
    ]
    if test is not None and not read[0][1]:
        raise InputError(f"{test.path}: its rows only fill the model's lags. Give more of them.")
    _check_enough(whole := read[0][0], layouts[0])

    plans = []
    for seed in (each % 2**32 for each in range(job.seed, job.seed + repeats)):
        out = np.zeros(len(whole), dtype=bool)
        if first.holdout and test is None:
            strata = _strata(whole, layouts[0])
            out = hold_out(first.split, first.holdout, whole.rows, seed, whole.groups, strata)
        for recipe, layout, (samples, held) in zip(recipes, layouts, read, strict=True):
            if out.any():
                samples, held = samples.take(~out), samples.take(out)
            if layout is layouts[0]:
                twins = _twins(samples, held) if held else np.zeros(len(samples), dtype=bool)
            withheld = samples.take(twins).ids
            if withheld:
                samples = samples.take(~twins)
            _check_enough(samples, layout, len(whole) - len(samples))
            if layout is layouts[0]:
                folds = _folds(first, samples, layout, seed)
            chronological = first.split == "chronological"
            plans.append(Plan(recipe, seed, layout, samples, held, folds, chronological, withheld))
    return plans


def _twins(samples: Samples, judged: Samples) -> NDArray[np.bool_]:
    """The rows that must not train a model that these others judge."""
    twins = among(samples.marks, judged.marks)
    if twins.mean() > 0.5:
        where = "later rows" if judged.path == samples.path else f"rows of {judged.path}"
        raise InputError(
            f"{samples.path}: {twins.sum()} of {len(samples)} training rows, such as "
            f"{samples.ids[twins.argmax()]}, are copies of the {where} that would judge them, or "
            "share their group. Test on other samples, or give other specimens other group names."
        )
    return twins


def _layout(table: Table, recipe: Recipe, job: Job) -> Layout:
    if not job.targets:
        raise InputError(f"{table.path}: nothing is to be predicted. Name a column with --target.")
    classes = {table.name_of(name): _classes(table, name, recipe, job) for name in job.targets}
    for name in sorted(set(map(table.name_of, job.as_classes)) - set(classes)):
        raise InputError(f"{table.path}: {name!r} is not a target. Name it with --target too.")
    if recipe.dry and not (job.group and len(table.x)):
        raise InputError(
            f"{table.path}: dry spectra are found within each specimen's rows. "
            "Name the column of specimens with --group."
        )
    align, inputs = _alignment(table, recipe), _inputs(table, recipe, job, list(classes))
    return Layout(align, inputs, classes, job.group, recipe.dry, job.skip_missing)


def _folds(recipe: Recipe, samples: Samples, layout: Layout, seed: int) -> list[Fold]:
    if recipe.split == "chronological":
        return [
            (earlier[~_twins(samples.take(earlier), samples.take(later))], later)
            for earlier, later in chronological_folds(len(samples), recipe.folds)
        ]
    strata = _strata(samples, layout)
    return list(folds_of(fold_numbers(len(samples), recipe.folds, seed, samples.groups, strata)))


def _described(table: Table, unit: str | None, signal: str | None) -> Table:
    if not len(table.x):
        return replace(table, unit=None, signal=None)
    table = replace(table, unit=table.unit or unit, signal=table.signal or signal)
    if not (table.unit and table.signal):
        raise InputError(
            f"{table.path}: it does not say what its spectra are. Pass --unit (nm or 1/cm) and "
            "--signal (absorbance, reflectance, transmittance or counts)."
        )
    return table


def _alignment(table: Table, recipe: Recipe) -> Alignment:
    axis = table.x
    if recipe.range and len(axis):
        axis = axis[(axis >= min(recipe.range)) & (axis <= max(recipe.range))]
        if not len(axis):
            raise InputError(
                f"{table.path}: its channels, {table.x[0]:g} to {table.x[-1]:g} {table.unit}, lie "
                "outside the recipe's range. Give the range in the table's unit."
            )
    return Alignment(axis, table.unit, table.signal)


def _classes(table: Table, name: str, recipe: Recipe, job: Job) -> tuple[str, ...]:
    name = table.name_of(name)
    named = name in map(table.name_of, job.as_classes)
    if recipe.regression and table.is_numeric(name) and not named:
        return ()
    if not recipe.classification:
        raise InputError(
            f"{table.path}: the column {name!r} holds classes, and the recipe {recipe.name} is for "
            "numbers. Choose another, such as auto."
        )
    return class_names(table, name)


def class_names(table: Table, name: str) -> tuple[str, ...]:
    labels = tuple(sorted(set(table.take(table.filled(name)).labels(name))))
    if len(labels) > min(MOST_CLASSES, len(table) // 2):
        raise InputError(
            f"{table.path}: the column {name!r} would make {len(labels)} classes of {len(table)} "
            f"rows, such as {labels[0]!r}. If it holds amounts, write plain numbers in it and use "
            "a recipe for numbers."
        )
    return labels


def _inputs(table: Table, recipe: Recipe, job: Job, targets: list[str]) -> Inputs:
    names = tuple(dict.fromkeys(map(table.name_of, job.inputs)))
    if not names and not len(table.x):
        raise InputError(
            f"{table.path}: no column is a channel, which has a number as its header. "
            "Give the folder of spectra with --spectra or, for a model of sensor readings, "
            "name their columns with --input."
        )
    coded = {column.casefold(): words for column, words in recipe.codes.items()}
    codes = {}
    for name in names:
        if name in targets and not recipe.lags:
            raise InputError(
                f"{table.path}: {name!r} is both a target and an input. Leave it out of the "
                "inputs, or set `lags` in the recipe to read only its earlier values."
            )
        if words := coded.get(name.casefold()):
            codes[name] = {word.strip().casefold(): float(code) for word, code in words.items()}
        elif not table.is_numeric(name):
            example = f'codes = {{ "{name}" = {{ "{table.labels(name)[0]}" = 1, ... }} }}'
            raise InputError(
                f"{table.path}: the input {name!r} holds words. "
                f"Give each a number in the recipe: {example}"
            )
        else:
            table.numbers(name)  # which names any cell that is not a number
    steps = {table.name_of(column): float(step) for column, step in recipe.max_step.items()}
    max_step = {name: steps[name] for name in names if name in steps}
    return Inputs(names, codes, recipe.lags if names else 0, tuple(targets), max_step)


def _strata(samples: Samples, layout: Layout) -> Floats | None:
    return next((samples.references[n] for n, classes in layout.classes.items() if classes), None)


def _check_enough(samples: Samples, layout: Layout, tested: int = 0) -> None:
    place = (
        f"{samples.path}, without the {tested} rows kept for the test" if tested else samples.path
    )
    copies = families([fingerprint for fingerprint, _ in samples.marks])
    for name, values in samples.references.items():
        known = ~np.isnan(values)
        if (count := len(set(copies[known]))) < FEWEST_ROWS:
            rows = "rows" if count == known.sum() else "different rows"
            raise InputError(
                f"{place}: {count} {rows} can train {name!r}. "
                f"Give at least {FEWEST_ROWS}; a sound calibration needs dozens."
            )
        if np.ptp(values[known]) == 0:
            raise InputError(
                f"{place}: {name!r} is the same in every row. Add samples that differ."
            )
        if len(set(samples.groups[known])) < 2:
            raise InputError(
                f"{place}: the rows are all one group, so none can judge the others. "
                "Add samples, or leave out --group."
            )
        for code, label in enumerate(layout.classes[name]):
            if len(set(samples.groups[values == code])) < 2:
                raise InputError(
                    f"{place}: the {name} {label!r} has fewer than two separate samples to "
                    "train on. Add some, correct its spelling, or remove it."
                )
