"""`specvigil convert`: any spectrum file as CSV or JSON."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


class Format(StrEnum):
    csv = "csv"
    json = "json"


@app.command()
def convert(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders.")],
    form: Annotated[Format, typer.Option("--format", help="A table, or a line each.")] = Format.csv,
) -> None:
    """Print the spectra in instruments' files, in each file's own order and scale.

    Reads OPUS, Foss .da, .nir and .cal, JCAMP-DX, SPC, Ocean text, two-column text, CSV and xlsx.

    \b
    Example:
      specvigil convert scans/*.0 > spectra.csv
    """
    from specvigil.spectra.printing import csv_lines, json_lines
    from specvigil.spectra.read import files_in, read_spectra

    # All are read first, so that a damaged file leaves no half table that could pass for whole.
    spectra = [(file, spectrum) for file in files_in(*files) for spectrum in read_spectra(file)]
    sys.stdout.buffer.writelines((json_lines if form is Format.json else csv_lines)(spectra))
