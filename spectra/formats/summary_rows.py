"""Rows of totals or means, which spreadsheets put under a table and which are no samples."""

import math
import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from specvigil.spectra.numerals import to_number
from specvigil.spectra.samples import Table, fold
from specvigil.spectra.spectrum import Floats

_FOOTER = 8  # rows at the end in which a summary is looked for
_COLUMNS = 40  # that are compared
_FEWEST = 3  # samples, and columns, whose arithmetic cannot agree by chance
_STATISTICS: dict[str, Callable[[Floats], Floats]] = {
    "sum": lambda values: values.sum(axis=0),
    "mean": lambda values: values.mean(axis=0),
    "standard deviation": lambda values: values.std(axis=0, ddof=1),
}
# These also give away a summary of too few rows, or of rows that have since been changed.
_NAMES = ("total", "totals", "grand total", "sum", "mean", "average", "median", "stdev")


def _values(table: Table) -> Floats:
    """Take some columns of numbers: channels or, without any, the named columns."""
    if table.x.size:
        return table.y[:, :: math.ceil(table.x.size / _COLUMNS)]
    numeric = [cells for cells in table.columns.values() if to_number(cells[0]) is not None]
    columns = [[to_number(cell) for cell in cells] for cells in numeric[:_COLUMNS]]
    return np.array(columns, dtype=float).reshape(-1, len(table)).T


def _last_place(values: Floats) -> float:
    """Find the unit of the last decimal place to which the values are written."""
    places = (n for n in range(12) if np.allclose(values, values.round(n), 1e-13, 0))
    return 10.0 ** -next(places, 12)


def _statistic(row: Floats, samples: Floats) -> str | None:
    """Name the statistic of the samples that the row equals, to within rounding."""
    usable = np.isfinite(row) & np.isfinite(samples).all(axis=0)
    row, samples = row[usable], samples[:, usable]
    if len(samples) < _FEWEST or not row.size:
        return None
    spread = samples.std(axis=0)
    for name, compute in _STATISTICS.items():
        expected = compute(samples)
        rounding = _last_place(samples[0]) * (np.sqrt(len(samples)) if name == "sum" else 0.5)
        slack = 0.51 * _last_place(row) + rounding + 1e-5 * np.abs(expected)
        # Agreement means something only where a sample would be far from agreeing.
        distance = np.abs(expected - samples.mean(axis=0)) + spread
        conclusive = np.count_nonzero(slack < 0.1 * distance)
        needed = 1 if name == "sum" and len(samples) > 9 else _FEWEST
        if conclusive >= needed and (np.abs(row - expected) <= slack).all():
            return name
    return None


def summary_rows(table: Table, labels: list[str]) -> dict[int, str]:
    """Find the rows that sum up the others, and say of each what it is.

    `labels` is the table's first named column, if it has one.
    """
    labels = labels or [""] * len(table)
    # Samples' names have numbers in them, and a word that comes again is a class.
    rows = [*range(max(len(table) - _FOOTER, 1), len(table)), 0] if labels else []
    rows = [row for row in rows if not re.search(r"\d", labels[row])]
    if not rows:
        return {}
    counts, values, found = Counter(labels), _values(table), dict[int, str]()
    for row in (row for row in rows if not labels[row] or counts[labels[row]] == 1):
        end = min(found, default=row or len(table))
        name = _statistic(values[row], values[:end] if row else values[1:end])
        if name:
            found[row] = f"it is the {name} of the other rows"
        elif row and fold(labels[row]).rstrip(":") in _NAMES:
            found[row] = "it is named as a summary"
    return found
