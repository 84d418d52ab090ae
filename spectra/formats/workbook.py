"""Excel workbooks. A sheet becomes tab-separated lines, so that it is read as any table is."""

import csv
import io
import re
import zipfile

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from specvigil.spectra import limits
from specvigil.spectra.errors import InputError
from specvigil.spectra.formats.layout import channel_of, lay_out

_SAVE = "Save it again from Excel as .xlsx or CSV."
_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)\d+["'][^>/]*+>""")  # of cells with content
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]+(\d+)["'][^>/]*+>""")


def _check_size(content: bytes) -> None:
    """Calamine holds every cell up to the farthest, and ends the process if they do not fit."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limit = min(limits.WORKBOOK_BYTES, limits.unpacked_bytes(len(content)))
        limits.check(sum(part.file_size for part in archive.infolist()), limit, "bytes unpacked")
        for part in archive.infolist():
            xml = archive.read(part)
            if b"sheetData" not in xml:
                continue
            rows = max(map(int, set(_ROW.findall(xml))), default=0)
            letters = max(
                {name.upper() for name in set(_COLUMN.findall(xml))},
                key=lambda name: (len(name), name),
                default=b"",
            )
            columns = sum((letter - 64) * 26**i for i, letter in enumerate(letters[:9][::-1]))
            limits.check(rows * columns, limits.WORKBOOK_CELLS, "cells up to a sheet's farthest")


def _text(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    return re.sub(r"[\r\n]+", " ", cell) if isinstance(cell, str) else cell


def _sheets(content: bytes) -> dict[str, list[str]]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = {}
    for about in workbook.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible:
            rows = workbook.get_sheet_by_name(about.name).to_python(skip_empty_area=False)
            text = io.StringIO()
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
                map(_text, row) for row in rows
            )
            if text.getvalue().strip():
                sheets[about.name] = text.getvalue().split("\n")
    return sheets


def _has_channels(lines: list[str]) -> bool:
    layout = lay_out(lines, "\t")
    return sum(channel_of(cell) is not None for cell in layout.rows[layout.header][1]) > 1


def workbook_lines(content: bytes) -> list[str]:
    """The one sheet that has channels or, if none has, the first."""
    try:
        _check_size(content)
        sheets = _sheets(content)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, RuntimeError, OSError) as error:
        raise InputError(f"it is not a whole Excel workbook ({error}). {_SAVE}") from None
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # which cannot be imported
            raise
        raise InputError(f"it is not a whole Excel workbook ({error}). {_SAVE}") from None
    spectral = [name for name, lines in sheets.items() if _has_channels(lines)]
    if len(spectral) > 1:
        raise InputError(
            f"sheets {', '.join(map(repr, spectral))} all hold spectra. "
            "Hide the others, or save each as a file of its own."
        )
    return sheets[spectral[0]] if spectral else next(iter(sheets.values()), [""])
