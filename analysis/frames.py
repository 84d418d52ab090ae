"""Tables from DataFrames and arrays, without importing pandas, and their rows for a model."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.inputs import Inputs, check_order
from specvigil.common.errors import InputError
from specvigil.spectra.formats.header import read_header
from specvigil.spectra.samples import Table
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import beyond_fractions

GAPS = ("None", "nan", "<NA>", "NaT")  # how Python, NumPy and pandas print a missing value


def table_of(
    data: Any, axis: ArrayLike | None = None, columns: Mapping[str, ArrayLike] | None = None
) -> Table:
    """Make a table of a DataFrame, or of an array with a spectrum in each row and its `axis`.

    A DataFrame's headers are read as a file's are. `columns` adds named columns to either.
    """
    if getattr(data, "ndim", 2) == 1 and hasattr(data, "to_frame"):  # a row of a DataFrame
        data = data.to_frame().T
    table = _of_frame(data) if _is_headed(data) else _of_array(data, axis)
    for name, values in (columns or {}).items():
        if np.shape(values) not in ((len(table),), (len(table), 1)):
            raise InputError(
                f"{name!r} has the shape {np.shape(values)}, and there are {len(table)} spectra. "
                "Give one value for each."
            )
        _check_same_order(data, name, values)
        table.columns[str(name)] = _cells(np.ravel(values))
    if ids := table.columns.pop("id", None):
        table = replace(table, ids=ids, has_ids=True)
    order = np.argsort(table.x)
    headers = [table.headers[channel] for channel in order]
    return replace(table, x=table.x[order], y=table.y.take(order, axis=1), headers=headers)


def spectra_for(
    table: Table,
    align: Alignment,
    readings: Inputs,
    unit: str | None = None,
    signal: str | None = None,
    percent: bool | None = None,
) -> list[Spectrum]:
    """Give a table's rows to a model. What it leaves unstated is as given, or else the model's."""
    if len(align.axis) and not len(table.x):
        raise InputError(
            f"{table.path}: the axis is missing: no heading gives a channel's position. Head each "
            "channel with its wavelength or wavenumber, or give an instrument's file."
        )
    for name in readings.names:
        if name not in readings.targets:
            table.name_of(name)  # which names a missing column
    if percent is None and not table.percent and not _mostly_percent(table):
        percent = False  # a few bright rows are for the verdict to judge
    unit, signal = unit or table.unit or align.unit, signal or table.signal or align.signal
    spectra = table.describe(unit, signal, percent).spectra()
    if readings.history:
        check_order(table.path, spectra)
    return spectra


def _check_same_order(data: Any, name: str, values: Any) -> None:
    """Refuse a Series that its index would pair with other spectra than its order does."""
    if not (hasattr(data, "iloc") and hasattr(values, "iloc")):
        return
    labels = set(data.index)
    for own, other in zip(data.index, values.index, strict=True):
        if own != other and other in labels:
            raise InputError(
                f"{name!r} has the row {other!r} where the spectra have {own!r}. Put both in the "
                "same order or, if they are and only their indexes differ, give it as an array."
            )


def _mostly_percent(table: Table) -> bool:
    return 2 * sum(map(beyond_fractions, table.y)) >= len(table) > 0 if len(table.x) else False


def _is_headed(data: Any) -> bool:
    """Say whether it is a DataFrame whose headers do more than count its columns from 0."""
    headers = list(getattr(data, "columns", ()))
    return headers != list(range(len(headers)))


def _of_frame(frame: Any) -> Table:
    keys = list(frame.columns)
    try:
        header = read_header(_cells(keys), ".")
        columns = header.name_columns([_cells(frame[keys[i]]) for i in header.named])
    except InputError as error:
        raise InputError(f"the DataFrame: {error}") from None
    y = _numbers(frame[[keys[i] for i in header.channels]]).reshape(len(frame), len(header.x))
    index = getattr(frame, "index", range(len(frame)))
    if hasattr(index, "tz"):  # of times
        columns.setdefault("time", _cells(index))
    headers = [header.cells[i] for i in header.channels]
    return Table(Path("the DataFrame"), header.x, y, headers, _cells(index), columns, header.unit)


def _of_array(array: Any, axis: ArrayLike | None) -> Table:
    if axis is None:
        raise InputError(
            "the axis is missing. Give each channel's wavelength or wavenumber as `axis`, "
            "or give a DataFrame with those as its headers."
        )
    x, y = _numbers(axis), np.atleast_2d(_numbers(array))
    if x.ndim != 1 or y.shape[1:] != x.shape:
        raise InputError(
            f"the spectra have the shape {y.shape}, and the axis has {x.size} channels. "
            "Give a row for each spectrum, and the `axis` that it was measured on."
        )
    if not np.isfinite(x).all() or len(np.unique(x)) < len(x):
        raise InputError("the axis has a gap, or a position twice. Give each channel its own.")
    return Table(Path("the array"), x, y, _cells(x), _cells(range(len(y))), {}, has_ids=False)


def _numbers(values: Any) -> Floats:
    try:
        return np.ma.asarray(values, dtype=float).filled(np.nan)  # a masked value is missing
    except (TypeError, ValueError) as error:
        raise InputError(f"the spectra and their axis must be numbers: {error}.") from None


def _cells(values: Any) -> list[str]:
    """Write values as a file's cells would hold them."""
    cells = [str(v).removesuffix(".0") if isinstance(v, Real) else str(v).strip() for v in values]
    return ["" if cell in GAPS else cell for cell in cells]
