"""`specvigil convert`: any spectrum file as CSV or JSON."""

import logging
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from specvigil.common.errors import InputError

if TYPE_CHECKING:
    from specvigil.spectra.options import ReadOptions
    from specvigil.spectra.spectrum import Spectrum

app = typer.Typer()
log = logging.getLogger("specvigil.spectra")

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
DECIMAL_MARKS = {"point": ".", "comma": ","}


class Format(StrEnum):
    """How spectra are printed."""

    csv = "csv"
    json = "json"


@app.command()
def convert(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders.")],
    form: Annotated[Format, Option("--format", help="A table, or a line each.")] = Format.csv,
    explain: Annotated[
        bool, Option("--explain", help="Say how each file is read, in place of its spectra.")
    ] = False,
    layout: Annotated[
        Literal["rows", "columns", "readings"] | None,
        Option(help="Spectra are in rows or in columns, or the rows hold sensors' readings."),
    ] = None,
    delimiter: Annotated[
        Literal["comma", "semicolon", "tab", "space", "bar"] | None,
        Option(help="What separates the cells."),
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="The decimal mark.")] = None,
    encoding: Annotated[str | None, Option(help="Of the text, such as shift_jis.")] = None,
    date_order: Annotated[
        Literal["day-first", "month-first", "year-first"] | None,
        Option(help="Of dates such as 01/03/2026."),
    ] = None,
) -> None:
    """Print the spectra in instruments' files, in each file's own order and scale.

    Reads OPUS, OMNIC, Foss, ASD, Spectral Evolution, SVC, JCAMP-DX and SPC files, most makers'
    text exports, CSV and xlsx. It works out how a text file is laid out, unless options say.

    \b
    Example:
      specvigil convert scans/*.0 > spectra.csv
    """
    from specvigil.spectra.options import ReadOptions
    from specvigil.spectra.printing import csv_lines, json_lines
    from specvigil.spectra.read import files_in

    options = ReadOptions(
        date_order=date_order,
        layout=layout,
        delimiter=DELIMITERS.get(delimiter or ""),
        decimal=DECIMAL_MARKS.get(decimal or ""),
        encoding=encoding,
    )
    if explain:
        for file in files_in(*files):
            _explain(file, options)
        return
    # All are read first, so that a damaged file leaves no half table that could pass for whole.
    spectra = [(file, spectrum) for file in files_in(*files) for spectrum in _read(file, options)]
    sys.stdout.buffer.writelines((json_lines if form is Format.json else csv_lines)(spectra))


def _read(file: Path, options: "ReadOptions") -> list["Spectrum"]:
    """Read a file, and refuse a table without channels unless it is plainly one of sensors."""
    from specvigil.spectra.formats.header import is_sensor_table
    from specvigil.spectra.read import read_file, spectra_of

    found = read_file(file, options=options)
    spectra = spectra_of(found, options)
    if isinstance(found, list) or found.x.size or options.layout == "readings":
        return spectra
    if not is_sensor_table(found):
        raise InputError(
            f"{file}: the axis is missing: no heading gives a channel's position. Head each "
            "channel with its wavelength or wavenumber. Or give --layout columns if the first "
            "column is the axis, or --layout readings if the columns are sensors."
        )
    return spectra


def _explain(file: Path, options: "ReadOptions") -> None:
    """Print the reader's decisions as it makes them, and then what it found."""
    typer.echo(file)
    handler, level, propagate = logging.StreamHandler(sys.stdout), log.level, log.propagate
    handler.setFormatter(logging.Formatter("  %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        spectra = _read(file, options)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
    first = spectra[0]
    typer.echo(f"  Spectra: {len(spectra)}")
    if first.x.size:
        unit, signal = first.unit or "(no unit stated)", first.signal or "not stated"
        typer.echo(f"  Axis: {first.x.size} channels, {first.x[0]:g} to {first.x[-1]:g} {unit}")
        typer.echo(f"  Signal: {signal}{', in percent' if first.percent else ''}")
    typer.echo(f"  First time: {first.time or 'none'}")
    typer.echo(f"  Named columns: {', '.join(first.readings) or 'none'}")
