"""Joins several tables of samples into one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from specvigil.analysis.alignment import Alignment
from specvigil.common.errors import InputError
from specvigil.spectra.numerals import decimal_mark
from specvigil.spectra.samples import Table, fold


def join_tables(tables: Sequence[Table], align: Alignment) -> Table:
    """Put the tables' rows one after another, with their spectra on one axis and in one signal.

    Columns are matched by name, and are empty in the rows of a table that lacks them.
    """
    columns: dict[str, list[str]] = {}
    count = 0
    for table in tables:
        names = {fold(name): name for name in columns}
        for name, cells in _plain_columns(table).items():
            column = columns.setdefault(names.get(fold(name), name), [])
            column += [""] * (count - len(column)) + cells
        count += len(table)
    return Table(
        Path(" + ".join(str(table.path) for table in tables)),
        align.axis,
        np.vstack([_aligned(table, align) for table in tables]),
        [f"{x:.10g}" for x in align.axis],
        [n if table.has_ids else f"{table.path.name} {n}" for table in tables for n in table.ids],
        {name: cells + [""] * (count - len(cells)) for name, cells in columns.items()},
        align.unit,
        align.signal,
        lines=[n for t in tables for n in t.lines] if all(t.lines for t in tables) else [],
    )


def _plain_columns(table: Table) -> dict[str, list[str]]:
    """Each file has its own decimal mark and order of dates, so both are written in one way."""
    timed, columns = table.time_columns(), {}
    if timed:
        columns["time"] = [time.isoformat() if time else "" for time in table.times()]
    for name, cells in table.columns.items():
        if name in timed and fold(name) != "date":  # a date may still name a group
            continue
        columns[name] = list(cells)
        commas = (decimal_mark(cells) or table.decimal) == ","
        if commas and name not in timed and table.is_numeric(name):
            for row, value in enumerate(table.values(name)):
                if not isinstance(value, str):
                    columns[name][row] = f"{value:.15g}"
    return columns


def _aligned(table: Table, align: Alignment) -> np.ndarray:
    if not len(align.axis):
        return np.empty((len(table), 0))
    try:
        return np.array([align(spectrum) for spectrum in table.spectra()])
    except InputError as error:
        raise InputError(
            f"{table.path}: its spectra cannot join the others: {str(error).rstrip('.')}. "
            "Give the recipe a range that all the tables cover."
        ) from None
