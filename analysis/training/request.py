"""Checks a request to train against its table, and fixes the rows and folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.classes import natural_order
from specvigil.analysis.fitting.splits import (
    Fold,
    chronological_folds,
    fold_numbers,
    folds_of,
    hold_out,
)
from specvigil.analysis.inputs import Inputs, check_order
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training.replicates import among, sample_numbers
from specvigil.analysis.training.samples import FEW_ROWS, SampleReader, Samples
from specvigil.analysis.training.target_units import target_units
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import Table

FEWEST_ROWS = 5
MOST_CLASSES = 50


@dataclass(frozen=True)
class Request:
    """What to predict from a table, and the part that each of its columns plays."""

    targets: Sequence[str]
    inputs: Sequence[str] = ()
    group: str | None = None  # rows that share its value stay in one fold
    as_classes: Sequence[str] = ()  # targets whose numbers only name classes
    skip_missing: bool = False  # a row with no reference value is left out of that target
    seed: int = 0
    target_units: Mapping[str, str] = field(default_factory=dict)  # beyond those of the headings
    simulated: bool = False


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    """A recipe, with the rows that it is to be fitted on and the folds that are to judge it."""

    recipe: Recipe
    seed: int
    reader: SampleReader
    samples: Samples
    test: Samples | None
    folds: list[Fold]
    chronological: bool
    withheld: list[str]  # the ids of rows that may not train, being test samples too
    units: dict[str, str]


def plan(table: Table, recipe: Recipe, request: Request, *tests: Table) -> TrainingPlan:
    """Check the request against the tables, and fix the rows and folds."""
    return plans_to_compare(table, [recipe], request, tests)[0]


def plans_to_compare(
    table: Table,
    recipes: Sequence[Recipe],
    request: Request,
    tests: Sequence[Table] = (),
    repeats: int = 1,
) -> list[TrainingPlan]:
    """Plan each recipe with each seed. All have the same rows, divided as the first recipe asks."""
    first = recipes[0]
    for recipe in recipes:
        if recipe.library:
            raise InputError(
                f"the recipe {recipe.name} can be compared only with other library recipes. A "
                "library is judged on the rows that hold each gas, and other recipes on all rows, "
                "so their errors do not measure the same thing. Train each, and predict the same "
                "test table with both."
            )
    table = described(table, first.unit, first.signal)
    tests = [described(test, table.unit, table.signal) for test in tests]
    readers = [_reader(table, recipe, request) for recipe in recipes]
    lead_in = max(reader.inputs.history for reader in readers)
    if first.split == "chronological" or lead_in:
        for each in (table, *tests):
            check_order(each.path, each.spectra())
    read = [(each.read(table, lead_in), _test_rows(each, tests, lead_in)) for each in readers]
    _check_enough(whole := read[0][0], readers[0])

    amounts = [name for name, classes in readers[0].classes.items() if not classes]
    units = target_units(table, amounts, request.target_units)

    plans = []
    for seed in (each % 2**32 for each in range(request.seed, request.seed + repeats)):
        out = np.zeros(len(whole), dtype=bool)
        if first.holdout and not tests:
            strata = _strata(whole, readers[0])
            out = hold_out(first.split, first.holdout, whole.rows, seed, whole.groups, strata)
        for recipe, reader, (samples, held) in zip(recipes, readers, read, strict=True):
            if out.any():
                samples, held = samples.take(~out), samples.take(out)
            if reader is readers[0]:
                seen = _seen_again(samples, held) if held else np.zeros(len(samples), dtype=bool)
            withheld = samples.take(seen).ids
            if withheld:
                samples = samples.take(~seen)
            _check_enough(samples, reader, len(whole) - len(samples))
            if reader is readers[0]:
                folds = _folds(first, samples, reader, seed)
            chronological = first.split == "chronological"
            plans.append(
                TrainingPlan(
                    recipe, seed, reader, samples, held, folds, chronological, withheld, units
                )
            )
    return plans


def _test_rows(reader: SampleReader, tests: Sequence[Table], lead_in: int) -> Samples | None:
    """Each table is read by itself, as its lags and dry spectra are its own."""
    parts = []
    for test in tests:
        parts.append(reader.read(test, lead_in))
        if not parts[-1]:
            raise InputError(
                f"{test.path}: its rows only fill the model's lags. Give more of them."
            )
    return reduce(Samples.followed_by, parts) if parts else None


def _seen_again(samples: Samples, judged: Samples) -> NDArray[np.bool_]:
    """The rows that must not train a model that these others judge."""
    seen = among(samples.marks, judged.marks)
    if seen.mean() > 0.5:
        where = "later rows" if judged.path == samples.path else f"rows of {judged.path}"
        raise InputError(
            f"{samples.path}: {seen.sum()} of {len(samples)} training rows, such as "
            f"{samples.ids[seen.argmax()]}, are copies of the {where} that would judge them, or "
            "share their group. Test on other samples, or give other specimens other group names."
        )
    return seen


def _reader(table: Table, recipe: Recipe, request: Request) -> SampleReader:
    if not request.targets:
        raise InputError(
            f"{table.path}: nothing is to be predicted. Name a column.", options=("target",)
        )
    classes = {
        table.name_of(name): _classes(table, name, recipe, request) for name in request.targets
    }
    for name in map(table.name_of, request.as_classes):
        if name not in classes:
            raise InputError(
                f"{table.path}: {name!r} is not a target. Make it one too.", options=("target",)
            )
    if recipe.dry and not (request.group and len(table.x)):
        raise InputError(
            f"{table.path}: dry spectra are found within each specimen's rows. "
            "Name the column of specimens.",
            options=("group",),
        )
    align, inputs = alignment_for(table, recipe), _inputs(table, recipe, request, list(classes))
    dead = _dead_in_many(table, align.axis)
    return SampleReader(
        replace(align, axis=align.axis[~dead]), inputs, classes, request.group, recipe.dry,
        request.skip_missing, align.axis[dead],
    )  # fmt: skip


def _folds(recipe: Recipe, samples: Samples, reader: SampleReader, seed: int) -> list[Fold]:
    if recipe.split == "chronological":
        return [
            (earlier[~_seen_again(samples.take(earlier), samples.take(later))], later)
            for earlier, later in chronological_folds(len(samples), recipe.folds)
        ]
    strata = _strata(samples, reader)
    return list(folds_of(fold_numbers(len(samples), recipe.folds, seed, samples.groups, strata)))


def described(table: Table, unit: str | None, signal: str | None) -> Table:
    """Give the table with this unit and signal where it states none, or refuse it without them."""
    if not len(table.x):
        return replace(table, unit=None, signal=None)
    table = replace(table, unit=table.unit or unit, signal=table.signal or signal)
    if not (table.unit and table.signal):
        raise InputError(
            f"{table.path}: it does not say what its spectra are. Give their unit (nm or 1/cm) and "
            "signal (absorbance, reflectance, transmittance or counts).",
            options=("unit", "signal"),
        )
    return table


def alignment_for(table: Table, recipe: Recipe) -> Alignment:
    """Give the table's channels within the recipe's range."""
    axis = table.x
    if recipe.range and len(axis):
        axis = axis[(axis >= min(recipe.range)) & (axis <= max(recipe.range))]
        if not len(axis):
            raise InputError(
                f"{table.path}: its channels, {table.x[0]:g} to {table.x[-1]:g} {table.unit}, lie "
                "outside the recipe's range. Give the range in the table's unit."
            )
    return Alignment(axis, table.unit, table.signal)


def _dead_in_many(table: Table, axis: Floats) -> NDArray[np.bool_]:
    """The channels of `axis` that too many rows lack for them to be filled in."""
    missing = ~np.isfinite(table.y)
    missing = missing[~missing.all(axis=1)]  # a row with no spectrum says nothing of the channels
    dead = np.isin(axis, table.x[missing.sum(axis=0) > FEW_ROWS * len(missing)])
    if len(axis) and dead.all():
        raise InputError(f"{table.path}: every channel is empty in many rows. Remove those rows.")
    return dead


def _classes(table: Table, name: str, recipe: Recipe, request: Request) -> tuple[str, ...]:
    name = table.name_of(name)
    named = name in map(table.name_of, request.as_classes)
    if not holds_classes(table, name, named or not recipe.regression):
        return ()
    if not recipe.classification:
        raise InputError(
            f"{table.path}: the column {name!r} holds classes, and the recipe {recipe.name} is for "
            "numbers. Choose another, such as auto."
        )
    return class_names(table, name)


def holds_classes(table: Table, name: str, stated: bool = False) -> bool:
    """Say whether a column holds classes: it holds words, or its numbers are `stated` to be so."""
    return stated or not table.is_numeric(name)


def class_names(table: Table, name: str) -> tuple[str, ...]:
    """Give a column's classes, in their natural order."""
    labels = natural_order(set(table.take(table.filled(name)).labels(name)))
    if len(labels) > min(MOST_CLASSES, len(table) // 2):
        raise InputError(
            f"{table.path}: the column {name!r} would make {len(labels)} classes of {len(table)} "
            f"rows, such as {labels[0]!r}. If it holds amounts, write plain numbers in it and use "
            "a recipe for numbers."
        )
    return labels


def _inputs(table: Table, recipe: Recipe, request: Request, targets: list[str]) -> Inputs:
    names = tuple(dict.fromkeys(map(table.name_of, request.inputs)))
    if not names and not len(table.x):
        raise InputError(
            f"{table.path}: the axis is missing: no column is a channel, which has a number as "
            "its header. "
            "Give the folder of spectra or, for a model of sensor readings, "
            "name their columns as inputs.",
            options=("spectra", "input"),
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


def _strata(samples: Samples, reader: SampleReader) -> Floats | None:
    return next((samples.references[n] for n, classes in reader.classes.items() if classes), None)


def _check_enough(samples: Samples, reader: SampleReader, tested: int = 0) -> None:
    place = (
        f"{samples.path}, without the {tested} rows kept for the test" if tested else samples.path
    )
    copies = sample_numbers([fingerprint for fingerprint, _ in samples.marks])
    for name, values in samples.references.items():
        known = ~np.isnan(values)
        if (count := len(set(copies[known]))) < FEWEST_ROWS:
            rows = "rows" if count == known.sum() else "different rows"
            raise InputError(
                f"{place}: {count} {rows} can train {name!r}. "
                f"Give at least {FEWEST_ROWS}; a sound calibration needs dozens."
            )
        if not reader.classes[name] and np.ptp(values[known]) == 0:
            raise InputError(
                f"{place}: {name!r} is the same in every row. Add samples that differ."
            )
        if len(set(samples.groups[known])) < 2:
            raise InputError(
                f"{place}: the rows are all one group, so none can judge the others. "
                "Add samples, or do not group them.",
                options=("group",),
            )
        for code, label in enumerate(reader.classes[name]):
            if len(set(samples.groups[values == code])) < 2:
                raise InputError(
                    f"{place}: the {name} {label!r} has fewer than two separate samples to "
                    "train on. Add some, correct its spelling, or remove it."
                )
