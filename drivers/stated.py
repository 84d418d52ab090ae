"""The unit and signal of spectra that come from files, which do not always state their own."""

from dataclasses import replace
from pathlib import Path

from specvigil.common.errors import InputError
from specvigil.common.settings import Settings, StationPath
from specvigil.spectra.spectrum import Signal, Spectrum, Unit


class FileSettings(Settings):
    path: StationPath
    unit: Unit | None = None
    signal: Signal | None = None

    def label(self, spectrum: Spectrum, file: Path) -> Spectrum:
        """Fill in what the file leaves out. What it does state is never overruled."""
        for key in ("unit", "signal"):
            found, stated = getattr(spectrum, key), getattr(self, key)
            if found and stated and found != stated:
                raise InputError(
                    f'{file}: its {key} is {found}, but the station file says {key} = "{stated}". '
                    f"Correct or remove that line"
                )
            if not (found or stated) and len(spectrum.x):
                raise InputError(f"{file} does not state its {key}. Add `{key}` to the instrument")
        return replace(
            spectrum, unit=spectrum.unit or self.unit, signal=spectrum.signal or self.signal
        )
