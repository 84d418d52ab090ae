"""The spectra in a file of any format."""

from pathlib import Path

from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.table import read_table


def holds_table(path: Path | str) -> bool:
    return Path(path).suffix.lower() in (".csv", ".tsv", ".gz", ".xlsx")


def read_spectra(path: Path | str) -> list[Spectrum]:
    return read_table(path).spectra()
