"""A request to train, and its checks against the table's columns and channels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.classes import natural_order
from specvigil.analysis.inputs import Inputs
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training.reader import FEW_ROWS, SampleReader
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import Table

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


def reader_for(table: Table, recipe: Recipe, request: Request) -> SampleReader:
    """Check the request against the table, and give the reader of the samples that it asks for."""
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
    dead = dead_in_many(table, align.axis)
    return SampleReader(
        replace(align, axis=align.axis[~dead]), inputs, classes, request.group, recipe.dry,
        request.skip_missing, align.axis[dead],
    )  # fmt: skip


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


def check_channels(table: Table) -> None:
    """Refuse a table that has no spectra."""
    if not len(table.x):
        raise InputError(
            f"{table.path}: the axis is missing: no column is a channel, which has a number as its "
            "header. Head each channel with its wavelength or wavenumber, or give the folder of "
            "spectra.",
            options=("spectra",),
        )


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


def dead_in_many(table: Table, axis: Floats) -> NDArray[np.bool_]:
    """Mark the channels of `axis` that too many rows lack for them to be filled in."""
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
