"""Samples in rows: their spectra on one axis, and named columns such as reference values."""

import csv
import gzip
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from specvigil.spectra.errors import InputError
from specvigil.spectra.spectrum import Floats, Spectrum


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


@dataclass(eq=False)
class Table:
    path: Path
    x: Floats  # ascending
    y: Floats  # rows x channels
    headers: list[str]  # of the channels, as written
    ids: list[str]
    columns: dict[str, list[str]]  # the named columns but `id`, as text
    unit: str | None = None
    signal: str | None = None
    percent: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    def name_of(self, name: str) -> str:
        for column in self.columns:
            if column.casefold() == name.strip().casefold():
                return column
        raise InputError(f"{self.path}: no column {name!r}. Use one of: {', '.join(self.columns)}.")

    def is_numeric(self, name: str) -> bool:
        return any(_number(cell) is not None for cell in self.columns[self.name_of(name)])

    def labels(self, name: str) -> list[str]:
        cells = self.columns[self.name_of(name)]
        if "" in cells:
            row = self.ids[cells.index("")]
            raise InputError(f"{self.path}: row {row}, column {name!r} is empty. Fill it in.")
        return list(cells)

    def numbers(self, name: str) -> Floats:
        return np.array(self.labels(name), dtype=float)

    def take(self, rows: Sequence[int] | NDArray[np.intp] | NDArray[np.bool_]) -> "Table":
        kept = np.arange(len(self))[rows]
        columns = {name: [cells[i] for i in kept] for name, cells in self.columns.items()}
        return replace(self, y=self.y[kept], ids=[self.ids[i] for i in kept], columns=columns)

    def spectra(self) -> list[Spectrum]:
        return [
            Spectrum(
                self.x, y, self.unit, self.signal, self.percent, id=self.ids[i],
                point=self.columns["point"][i] if "point" in self.columns else None,
                readings={
                    name: cells[i] if (value := _number(cells[i])) is None else value
                    for name, cells in self.columns.items()
                    if cells[i]
                },
            )
            for i, y in enumerate(self.y)
        ]  # fmt: skip


def read_table(path: Path | str, spectra: Path | str | None = None) -> Table:
    path = Path(path)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    channels = [i for i, name in enumerate(header) if _number(name) is not None]
    channels.sort(key=lambda i: float(header[i]))
    named = {n: [row[i] for row in rows] for i, n in enumerate(header) if _number(n) is None}
    y = np.array([[float(row[i] or "nan") for i in channels] for row in rows])
    headers = [header[i] for i in channels]
    ids = named.pop("id", [str(i + 1) for i in range(len(rows))])
    return Table(path, np.array(headers, dtype=float), y, headers, ids, named)
