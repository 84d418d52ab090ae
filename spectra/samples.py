"""Samples in rows: their spectra on one axis, and named columns such as reference values."""

import difflib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from specvigil.common.errors import InputError
from specvigil.spectra.numerals import MISSING, decimal_mark, plain_numbers, to_number
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.times import DateOrder, holds_times, order_in, times_or_errors
from specvigil.spectra.units import RATIOS, beyond_fractions, standard_unit

# What laboratories type in a column of numbers: "<0.1", "12 %", and words for "no result".
_AMOUNT = re.compile(r"[<>≤≥~=]*\s*[+\-−]?(\d+)\s*(%|pp[mb]|[mkµu]?g(/\w+)?|°\w*)?")
_FRACTION = re.compile(r"[<>≤≥~=]*\s*[+\-−]?\d*[.,]\d+\s*[^\d.,]{0,8}")
_NO_RESULT = MISSING | {"nd", "n.d.", "bdl", "lod", "<lod", "loq", "<loq", "trace", "missing"}
_NO_CLASS = ("", "n/a", "N/A", "#N/A", "NA", "nan", "NaN", "null", "NULL")
_TIME_HEADINGS = {
    "date": r"(date|datum|fecha|日期|(采集|采样|测量|检测)日期)",
    "time": r"(time|date[ _/&-]*time|time[ _]?stamp|(uhr)?zeit|heure|hora"
    r"|(日期|采集|采样|测量|检测)?时间)",
}
_REMARK = r"( ?[(\[（].*[)\]）])?"
_CLOCK_ALONE = re.compile(r"\D*\d\d?[:：时]\d\d([:：分]\d\d([.,]\d+)?)?(\D*|\D*[+-][\d:]+)")
_NO_ZONE = re.compile(r"[ T]\d\d?:[\d:.]+$")


def fold(name: str) -> str:
    """Reduce a name to the form in which it is compared: without case or stray spaces."""
    return " ".join(name.casefold().split())


def _date_and_clock(day: str, clock: str) -> str:
    """Join the cells of a date column and a time column, unless the second has its own date."""
    if clock and not _CLOCK_ALONE.fullmatch(clock):
        return clock
    return f"{day.removesuffix(' 00:00:00')} {clock}".strip()


@dataclass(eq=False)
class Table:
    """A table as it was read, with its named cells still as text."""

    path: Path
    x: Floats  # ascending, in a table from read_table
    y: Floats  # rows x channels
    headers: list[str]  # of the channels, as written
    ids: list[str]
    columns: dict[str, list[str]]  # the named columns but `id`, as text
    unit: str | None = None
    signal: str | None = None
    percent: bool = False
    lines: list[int] = field(default_factory=list)  # each row's number in the file, for messages
    decimal: str = "."  # the file's decimal mark, for a column that does not show its own
    has_ids: bool = True  # false where the rows are only counted
    date_order: DateOrder | None = None  # if the user has said

    def __len__(self) -> int:
        return len(self.ids)

    def place(self, row: int, column: str | None = None) -> str:
        """Write the start of a message about a row or a cell."""
        name = f"id {self.ids[row]!r}"
        where = f"row {self.lines[row]} ({name})" if self.lines else f"the row with {name}"
        return f"{self.path}: {where}" + ("" if column is None else f", column {column!r}")

    def find(self, name: str) -> str | None:
        """Find the column's name as the file has it, if there is such a column."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if fold(column) == fold(name)), None)

    def name_of(self, name: str) -> str:
        """Find the column's name as the file has it, or raise an error that lists the others."""
        if (column := self.find(name)) is not None:
            return column
        if fold(name) == "id":
            return "id"
        names = list(self.columns)
        if len(names) > 20:
            names = difflib.get_close_matches(name, names, 20, 0)
        cure = f"Use one of {', '.join(map(repr, names))}, or add it" if names else "Add it"
        if not self.x.size:
            cure += ". A table has a header row, then one row for each sample"
        raise InputError(f"{self.path}: there is no column {name!r}. {cure}.")

    def _cells(self, name: str) -> list[str]:
        return self.columns.get(self.name_of(name), self.ids)

    def filled(self, name: str) -> NDArray[np.bool_]:
        """Tell which rows have a value in the column."""
        return np.array([cell not in _NO_CLASS for cell in self._cells(name)], dtype=bool)

    def is_numeric(self, name: str) -> bool:
        """Tell whether the column is meant as numbers, even if some of its cells are not."""
        cells = [cell for cell in self._cells(name) if cell.casefold() not in _NO_RESULT]
        if any(_FRACTION.fullmatch(cell) for cell in cells):
            return True
        amounts = sum(
            to_number(cell) is not None or bool(_AMOUNT.fullmatch(cell)) for cell in cells
        )
        return 2 * amounts >= len(cells) > 0

    def values(self, name: str) -> list[float | str]:
        """Read each cell's number, or the reason that it has none."""
        cells = self._cells(name)
        mark = decimal_mark(cells) or self.decimal
        plain = plain_numbers(cells, mark)
        if plain is not None and np.isfinite(plain).all():
            return list(plain.tolist())

        def value(cell: str) -> float | str:
            try:
                number = to_number(cell, mark)
            except InputError as error:
                return str(error)
            if number is not None and math.isfinite(number):
                return number
            if not cell:
                return "the cell is empty. Fill it in, or delete the row."
            return (
                f"{cell!r} is not a number. Put a plain number there, or delete the row. "
                "If the column holds classes, start each with a letter."
            )

        return [value(cell) for cell in cells]

    def numbers(self, name: str) -> Floats:
        """Read a column as numbers, and refuse any cell that is not one."""
        values = self.values(name)
        for row, value in enumerate(values):
            if isinstance(value, str):
                raise InputError(f"{self.place(row, self.name_of(name))}: {value}")
        return np.array(values, dtype=float)

    def labels(self, name: str) -> list[str]:
        """Read a column as classes, and refuse a missing one or two that are nearly alike."""
        cells, spellings = self._cells(name), dict[str, str]()
        for row, cell in enumerate(cells):
            if cell in _NO_CLASS:
                fault = f"{cell!r} marks a missing value" if cell else "the cell is empty"
                fault += ". Fill it in, or delete the row."
            elif (first := spellings.setdefault(fold(cell), cell)) != cell:
                fault = f"{cell!r} is nearly {first!r}. Spell them alike, or more differently."
            else:
                continue
            raise InputError(f"{self.place(row, self.name_of(name))}: {fault}")
        return list(cells)

    def take(self, rows: Sequence[int] | NDArray[np.integer] | NDArray[np.bool_]) -> "Table":
        """Make a table of some of the rows, given by their indexes or by a mask."""
        kept = np.arange(len(self))[np.asarray(rows)].tolist() if len(rows) else []
        return replace(
            self,
            y=self.y[kept],
            ids=[self.ids[i] for i in kept],
            columns={name: [cells[i] for i in kept] for name, cells in self.columns.items()},
            lines=[self.lines[i] for i in kept] if self.lines else [],
        )

    def describe(
        self, unit: str | None = None, signal: str | None = None, percent: bool | None = None
    ) -> "Table":
        """Add what the user says of the spectra, which must not contradict the file."""
        unit = unit and standard_unit(unit)
        scales = ("percent", "fractions") if self.percent and percent is False else (None, None)
        for in_file, given in ((self.unit, unit), (self.signal, signal), scales):
            if in_file and given and in_file != given:
                raise InputError(
                    f"{self.path}: the file says {in_file}, not {given}. "
                    "Leave that option out, or correct the file."
                )
        table = replace(self, unit=unit or self.unit, signal=signal or self.signal)
        if table.signal not in RATIOS:
            if percent:
                raise InputError(
                    f"{self.path}: only reflectance and transmittance come in percent. "
                    "Say which signal it is, or do not say that it is in percent.",
                    options=("signal", "percent"),
                )
        elif percent is not None:
            table.percent = percent
        elif not self.percent:
            for row, y in enumerate(self.y):
                if beyond_fractions(y):
                    raise InputError(
                        f"{self.place(row)}: {table.signal} reaches {np.nanmax(y):g}, which looks "
                        "like percent. Say whether the table runs to 100 or to 1.",
                        options=("percent", "fraction"),
                    )
        return table

    def time_columns(self) -> list[str]:
        """Name the column that holds the rows' times, or the two that hold date and time of day."""
        found = {}
        for role, words in _TIME_HEADINGS.items():
            names = [name for name in self.columns if re.fullmatch(words + _REMARK, fold(name))]
            if names := [name for name in names if holds_times(self.columns[name])]:
                found[role] = names[0]
        clocks = self.columns[found["time"]] if "time" in found else []
        if clocks and not any(map(_CLOCK_ALONE.fullmatch, clocks)):
            return [found["time"]]
        return list(found.values())

    def _times(self, need_clock: bool = False) -> list[datetime | InputError | None]:
        names = self.time_columns()
        if not names:
            return [None] * len(self)
        texts = self.columns[names[0]]
        if len(names) == 2:
            texts = list(map(_date_and_clock, texts, self.columns[names[1]]))
            need_clock = True
        if re.search(r"\b(utc|gmt)\W*$", names[-1], re.IGNORECASE):
            texts = [f"{text}Z" if _NO_ZONE.search(text) else text for text in texts]
        try:
            return times_or_errors(texts, self.date_order or order_in(names[0]), need_clock)
        except InputError as error:
            raise InputError(
                f"{self.path}: column {names[0]!r}: {error} Or say which order it has, by heading "
                f"it '{names[0]} (day first)' or '{names[0]} (month first)'."
            ) from None

    def times(self, need_clock: bool = False) -> list[datetime | None]:
        """Read each row's time, with None where it states none. One that is not clear is refused.

        A date alone is its midnight, or is refused if `need_clock` is set.
        """
        times = []
        for row, time in enumerate(self._times(need_clock)):
            if isinstance(time, InputError):
                raise InputError(f"{self.place(row, self.time_columns()[-1])}: {time}")
            times.append(time)
        return times

    def spectra_and_bad_times(self) -> tuple[list[Spectrum], dict[int, str]]:
        """Give the rows as spectra, but for those with a bad time: a message for each of these."""
        found, names = self._times(), self.time_columns()
        bad = {
            row: f"{self.place(row, names[-1])}: {time}"
            for row, time in enumerate(found)
            if isinstance(time, InputError)
        }
        spectra = self._spectra([time if isinstance(time, datetime) else None for time in found])
        return [spectrum for row, spectrum in enumerate(spectra) if row not in bad], bad

    def spectra(self) -> list[Spectrum]:
        """Give the rows as spectra on one axis, with their filled named cells as readings."""
        return self._spectra(self.times())

    def _spectra(self, times: list[datetime | None]) -> list[Spectrum]:
        spectra = [
            Spectrum(self.x, y, self.unit, self.signal, self.percent, time, name)
            for name, y, time in zip(self.ids, self.y, times, strict=True)
        ]
        readings: list[dict[str, float | str]] = [{} for _ in spectra]
        time_columns = self.time_columns()
        for name, cells in self.columns.items():
            if time_columns and name == time_columns[-1] and fold(name) != "date":
                continue
            values = self.values(name) if self.is_numeric(name) else cells
            role = fold(name)
            for spectrum, own, cell, value in zip(spectra, readings, cells, values, strict=True):
                spectrum.readings = own
                if role == "point":
                    spectrum.point = cell or None
                elif role == "doubts":
                    spectrum.doubts = tuple(filter(None, cell.split("; ")))
                elif cell:
                    own[name] = cell if isinstance(value, str) else value
        return spectra
