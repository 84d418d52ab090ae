"""A table in text: a header, then a row for each sample."""

import logging
import re
from collections.abc import Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.axes import (
    counts_up,
    is_ordered,
    is_regular,
    is_true_axis,
    restates_axis,
)
from specvigil.spectra.formats.header import Header, channel_of, read_header
from specvigil.spectra.formats.layout import TextLayout, no_axis, split_row, trimmed
from specvigil.spectra.formats.source import cut_short
from specvigil.spectra.formats.summary_rows import summary_rows
from specvigil.spectra.formats.table_body import TableBody
from specvigil.spectra.formats.text import LineReader, Text
from specvigil.spectra.numerals import decimal_mark, looks_cut, to_number
from specvigil.spectra.samples import Table
from specvigil.spectra.units import signal_named, unit_named

log = logging.getLogger(__name__)


def _decimal_mark(layout: TextLayout) -> str:
    """Find it in the data or else the header. If nothing tells, semicolons go with commas."""
    header, *rows = (cells for _, cells in layout.rows[layout.header :])
    # Channels say more than names such as 1.2 do.
    channels = [i for i, cell in enumerate(header[:100]) if channel_of(cell)]
    cells = [row[i] for row in rows for i in channels if i < len(row)]
    cells += [cell for row in (*rows, header) for cell in row[:-100:-1]]
    commas = layout.delimiter == ";" and any("," in cell for cell in cells)
    return decimal_mark(cells) or ("," if commas else ".")


def _lacks_first_heading(cells: list[str], line: str, layout: TextLayout) -> bool:
    """Tell whether the rows start with names that have no heading, as R's `write.table` writes."""
    rows = [row for _, row in layout.rows[layout.header + 1 :]]
    if not rows or any(len(row) != len(cells) + 1 for row in rows) or "id" in cells:
        return False
    named_rows = channel_of(cells[0]) is not None and to_number(rows[0][0]) is None
    return named_rows or line.count('"') == 2 * len(cells)


def _check_axis(cells: list[str], layout: TextLayout) -> None:
    """Refuse a first row that is a sample, and not the channels' positions."""
    if cells[0].lower() == "id" or len(layout.rows) == layout.header + 1:
        return
    below = layout.rows[layout.header + 1][1]
    pairs = [(to_number(a), to_number(b)) for a, b in zip(cells[1:2000], below[1:], strict=False)]
    x, y = np.array([pair for pair in pairs if None not in pair], dtype=float).reshape(-1, 2).T
    if x.size < 4 or is_regular(x) or is_regular(np.sort(x)):
        return
    like_a_sample = np.median(np.abs(x - y)) < 0.5 * np.median(np.abs(x))
    if like_a_sample or np.median(np.abs(x)) < 0.2 or (x.size > 20 and not is_ordered(x)):
        raise no_axis(f"row {layout.rows[layout.header][0] + 1} holds values, and not a header")


def _gives_units(layout: TextLayout) -> bool:
    """Tell whether the row under the header has no sample's name and no number, but units."""
    rows = [cells for _, cells in layout.rows[layout.header + 1 :][:2]]
    if len(rows) < 2 or not re.fullmatch(r"-*|units?|单位|[(\[].*[)\]]", rows[0][0], re.IGNORECASE):
        return False
    units, sample = ([cell for cell in cells[:50] if to_number(cell) is not None] for cells in rows)
    return bool(sample) and not units


def _read_header(lines: LineReader, layout: TextLayout, mark: str) -> Header:
    start = layout.rows[layout.header][0]
    line = next(islice(lines, start, None))
    cells = trimmed(split_row(chain([line], lines), layout.delimiter, start + 1))
    limits.check_shape(1, len(cells))
    if _lacks_first_heading(cells, line, layout):
        cells = ["", *cells]
    if cells and not layout.options.layout:
        _check_axis(cells, layout)
    try:
        header = read_header(cells, mark, layout.options.layout != "readings")
    except InputError as error:
        raise InputError(f"row {start + 1}, the header: {error}") from None
    if len(cells) == len(header.channels) == 1:
        raise InputError("it is one column of numbers. Export it with its axis beside them.")
    if _gives_units(layout):
        log.debug("Left out: the row of units under the header")
        while lines.number <= layout.rows[layout.header + 1][0]:
            next(lines)
    return header


def _take_scale(table: Table) -> None:
    """Take unit and signal from columns so named. One alone must hold a word that we know."""
    names = {role: name for role in ("unit", "signal") if (name := table.find(role))}
    for role, name in names.items():
        words = set(table.columns[name])
        meanings = {(unit_named(w), False) if role == "unit" else signal_named(w) for w in words}
        # A single letter is more likely the name of a class.
        if (None, False) in meanings or min(map(len, words)) < 2:
            if len(names) < 2:
                continue
            meanings = {(word or None, False) for word in words}
        (meaning, percent), *others = meanings
        if others or (role == "unit" and table.unit not in (None, meaning)):
            raise InputError(
                f"column {name!r} gives the spectra more than one {role}. "
                "Split the table, or rename the column if it means something else."
            )
        if role == "unit":
            table.unit = meaning
        else:
            table.signal, table.percent = meaning, percent
        del table.columns[name]


def _without(table: Table, rows: Sequence[int]) -> Table:
    return table.take(np.delete(np.arange(len(table)), rows)) if rows else table


def _samples_only(table: Table, labels: list[str], bad_rows: dict[int, str] | None) -> Table:
    """Leave out a second row of channel positions, and refuse or report summary rows."""
    if len(table) and is_true_axis(table.y[0], table.x):
        raise InputError(
            f"row {table.lines[0]} is the axis, and the header only counts the channels. "
            "Put the axis in the header's place."
        )
    axes = [row for row, y in enumerate(table.y[:2]) if restates_axis(y, table.x)]
    for row in axes:
        log.debug("Left out: row %d, which is the axis again", table.lines[row])
    table = _without(table, axes)
    labels = [label for row, label in enumerate(labels) if row not in axes] if axes else labels
    summaries = summary_rows(table, labels) if len(table) else {}
    for row, reason in summaries.items():
        name = f", {labels[row]!r}," if labels else ""
        message = (
            f"row {table.lines[row]}{name} is not a sample: {reason}. "
            "Delete it and any other summary rows, or give it a name with a number in it."
        )
        if bad_rows is None:
            raise InputError(message)
        bad_rows[table.lines[row]] = message
    return _without(table, list(summaries))


@cache  # so that a folder of such files gives one warning
def _warn_of_counted_channels(first: float, last: float) -> None:
    log.warning(
        "A table's headings %g to %g only count its columns, and are no wavelengths or "
        "wavenumbers. Each such column is taken for a channel, and suits only a model that was "
        "trained on these numbers. Head each channel with its position, and the rest with names.",
        first, last,
    )  # fmt: skip


def parse_table(
    text: Text, layout: TextLayout, path: Path, bad_rows: dict[int, str] | None = None
) -> Table:
    """Read the table, with its channels in the file's order and NaN in their empty cells.

    A bad row is an error or, if `bad_rows` is given, is left out and noted there by its line.
    """
    lines, mark = LineReader(text.content), layout.options.decimal or _decimal_mark(layout)
    header = _read_header(lines, layout, mark)
    log.debug("Layout: rows, under a header in row %d; decimal mark %r", lines.number, mark)
    # A row takes a line at least, and a character for each cell.
    most = min(text.line_count - lines.number, len(text.content) // max(len(header.cells), 1))
    limits.check_shape(most - 1, len(header.channels))
    body = TableBody(header, layout.delimiter, mark, most + 1)
    body.read(lines, bad_rows)
    count = len(body.numbers)
    if not count and bad_rows is None:
        raise InputError("it has no rows under its header. Add a row for each sample.")
    if len(header.cells) - 1 in header.channels[-1:] and bad_rows is None:
        last = text.last_line().decode(errors="replace").split(layout.delimiter)
        if looks_cut(last[max(header.named, default=-1) + 1 :]):
            raise cut_short("its last number is incomplete")
    columns = header.name_columns(body.named, guarded=b"'" in text.content)
    given = columns.pop("id", None)
    ids = given or [str(row) for row in range(1, count + 1)]
    if "" in ids:
        ids = [name or f"row {number}" for name, number in zip(ids, body.numbers, strict=True)]
    table = Table(
        path, header.x, body.y[:count], [header.cells[i] for i in header.channels], ids, columns,
        unit=header.unit, lines=body.numbers, decimal=mark, has_ids=bool(given),
        date_order=layout.options.date_order,
    )  # fmt: skip
    table = _samples_only(table, next(filter(any, body.named), []), bad_rows)
    if header.channels and len(table):
        _take_scale(table)
    if not table.unit and table.x.size > 2 and counts_up(table.x):
        _warn_of_counted_channels(table.x[0], table.x[-1])
    return table
