"""The features that a recipe's pretreatments make of a table's spectra."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from specvigil.analysis.estimators.headers import position_name
from specvigil.analysis.fitting.fitting import TrainingRows, split_pretreatments
from specvigil.analysis.inputs import Inputs
from specvigil.analysis.inspection.cells import wide_line
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.steps import Variables
from specvigil.analysis.training.reader import SampleReader
from specvigil.analysis.training.request import (
    alignment_for,
    check_channels,
    dead_in_many,
    described,
)
from specvigil.analysis.training.samples import Samples
from specvigil.common.errors import InputError
from specvigil.spectra.spreadsheet import csv_line
from specvigil.spectra.table import Table


def spectra_in(table: Table, recipe: Recipe) -> Samples:
    """Give a table's usable spectra as training would take them, with dead channels filled in."""
    check_channels(table)
    align = alignment_for(table, recipe)
    align = replace(align, axis=align.axis[~dead_in_many(table, align.axis)])
    return SampleReader(align, Inputs(), {}).read(table)


def feature_table(table: Table, recipe: Recipe, steps: int | None = None) -> Table:
    """Give the table with features in the place of its channels.

    They come from the recipe's first `steps` or, by default, from those before any scaling.
    """
    possible, _ = split_pretreatments(recipe.steps)
    if recipe.dry or not possible or (steps or 0) > len(possible):
        raise InputError(
            f"the recipe {recipe.name} starts with {0 if recipe.dry else len(possible)} steps that "
            "need only the spectra. Later features depend on the target: train it, and write its "
            "CSV files."
        )
    chosen = possible[:steps] if steps else list(takewhile(lambda each: each.spectral, possible))
    samples = spectra_in(described(table, recipe.unit, recipe.signal), recipe)
    start = TrainingRows(samples.spectra, samples.variables, samples.unit, samples.signal)
    end = start.through(chosen, None)
    return replace(
        table.take(samples.places), x=end.variables.positions, y=end.rows,
        headers=headings(end.variables), signal=end.signal,
    )  # fmt: skip


def headings(variables: Variables) -> list[str]:
    """Head each variable by its name or its position, so that a table of them can be read again."""
    columns = zip(variables.names, variables.positions, strict=True)
    return [name or position_name(position) for name, position in columns]


def table_lines(table: Table) -> Iterator[bytes]:
    """Write lines of CSV: a header, and then each row's id, named cells and features."""
    yield csv_line(["id", *table.columns, *table.headers]) + b"\r\n"
    for *named, features in zip(table.ids, *table.columns.values(), table.y, strict=True):
        yield wide_line(named, features)
