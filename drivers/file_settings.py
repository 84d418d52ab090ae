"""The settings of every driver that reads its spectra from files."""

from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import model_validator

from specvigil.common.errors import InputError
from specvigil.common.settings import Settings, StationPath
from specvigil.spectra.options import Layout, ReadOptions
from specvigil.spectra.settings import UnitSetting
from specvigil.spectra.spectrum import Signal, Spectrum
from specvigil.spectra.times import DateOrder


class FileSettings(Settings):
    """Where the files are, and what they do not say about themselves."""

    path: StationPath
    unit: UnitSetting | None = None
    signal: Signal | None = None
    date_order: DateOrder | None = None
    layout: Layout | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    @model_validator(mode="after")
    def _readable(self) -> Self:
        self.read_options()
        return self

    def read_options(self) -> ReadOptions:
        """The settings that say how a file is written, for the reader."""
        return ReadOptions(
            self.date_order, self.layout, self.delimiter, self.decimal, self.encoding
        )

    def label(self, spectrum: Spectrum, file: Path) -> Spectrum:
        """Fill in a unit or signal that the file leaves out. One that differs is refused."""
        self.check_labels(spectrum, file)
        return replace(
            spectrum, unit=spectrum.unit or self.unit, signal=spectrum.signal or self.signal
        )

    def check_labels(self, spectrum: Spectrum, file: Path) -> None:
        """Raise InputError if the file's unit or signal is unknown, or is not as set here."""
        for key in ("unit", "signal"):
            found, setting = getattr(spectrum, key), getattr(self, key)
            if found and setting and found != setting:
                raise InputError(
                    f'{file}: its {key} is {found}, but the station file says {key} = "{setting}". '
                    f"Correct or remove that line"
                )
            if not (found or setting) and len(spectrum.x):
                raise InputError(f"{file} does not state its {key}. Add `{key}` to the instrument")
