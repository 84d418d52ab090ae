"""Excel workbooks. A sheet becomes tab-separated lines, so that it is read as any table is."""

import csv
import io
import logging
import re
import zipfile
from datetime import date, datetime
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.header import channel_of, read_header
from specvigil.spectra.formats.layout import find_layout
from specvigil.spectra.options import ReadOptions

log = logging.getLogger(__name__)

_SAVE = "Save it again from Excel as .xlsx or CSV."
_DAMAGE = (CalamineError, zipfile.BadZipFile, RuntimeError, OSError)
_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)\d+["'][^>/]*+>""")  # of cells with content
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]+(\d+)["'][^>/]*+>""")


def _extent(sheet: bytes) -> int:
    rows = max(map(int, set(_ROW.findall(sheet))), default=0)
    columns = (
        sum((letter & 31) * 26**i for i, letter in enumerate(name[:9][::-1]))
        for name in set(_COLUMN.findall(sheet))
    )
    return rows * int(max(columns, default=0))


def _check_size(content: bytes) -> None:
    """Refuse a workbook that is too large, for which calamine would end the process."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limit = min(limits.WORKBOOK_BYTES, limits.unpacked_bytes(len(content)))
        limits.check(sum(part.file_size for part in archive.infolist()), limit, "bytes unpacked")
        sheets = (xml for xml in map(archive.read, archive.infolist()) if b"sheetData" in xml)
        if not (extents := [_extent(xml) for xml in sheets]):
            raise InputError(f"it is an archive, and not an .xlsx workbook. {_SAVE}")
        limits.check(sum(extents), limits.WORKBOOK_CELLS, "cells, counted from A1 to the farthest")


def _text(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    return re.sub(r"[\r\n]+", " ", cell) if isinstance(cell, str) else cell


def _restore_midnights(rows: list[list[Any]]) -> None:
    """Put back the 00:00 that calamine drops, in columns of dates with times."""
    for column, cells in enumerate(zip(*rows, strict=True)):
        if {date, datetime} <= set(map(type, cells)):
            for row in rows:
                if type(row[column]) is date:
                    row[column] = f"{row[column]} 00:00:00"


def _sheets(content: bytes) -> dict[str, list[str]]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = {}
    for about in workbook.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False)
            _restore_midnights(rows)
            text = io.StringIO()
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
                map(_text, row) for row in rows
            )
            if text.getvalue().strip():
                sheets[about.name] = text.getvalue().split("\n")
    return sheets


def _has_channels(lines: list[str]) -> bool:
    layout = find_layout(lines, ReadOptions(delimiter="\t"))
    try:
        return len(read_header(layout.rows[layout.header][1], ".").channels) > 1
    except InputError:  # a fault among its channels, which reading the sheet will name
        return sum(channel_of(cell) is not None for cell in layout.rows[layout.header][1]) > 1


def workbook_text(content: bytes) -> bytes:
    """Write as UTF-8 text the one sheet that has channels or, if none has, the first."""
    try:
        _check_size(content)
        sheets = _sheets(content)
    except BaseException as error:
        # Calamine's PanicException cannot be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"it is not a whole Excel workbook ({error}). {_SAVE}") from None
    spectral = [name for name, lines in sheets.items() if _has_channels(lines)]
    if len(spectral) > 1:
        raise InputError(
            f"sheets {', '.join(map(repr, spectral))} all hold spectra. "
            "Hide the others, or save each as a file of its own."
        )
    name = spectral[0] if spectral else next(iter(sheets), "")
    log.debug("Sheet: %r", name)
    return "\n".join(sheets.get(name, [])).encode()
