"""A Metrohm NIRS XDS, through the files that Vision exports. Its own link is encrypted."""

from pathlib import Path
from zoneinfo import ZoneInfo

from specvigil.drivers.folder import FolderFollower, FolderSettings, Mark, fingerprint
from specvigil.spectra.formats.foss import read_da
from specvigil.spectra.spectrum import Spectrum

FOSS = (".da", ".nir", ".cal")
EXPORTS = (*FOSS, ".jdx", ".dx", ".jcm", ".txt", ".csv", ".tsv")


class XdsSettings(FolderSettings):
    timezone: ZoneInfo | None = None  # of Vision's computer


class Xds(FolderFollower[XdsSettings]):
    schema = XdsSettings

    def wants(self, name: str) -> bool:
        return name.endswith(EXPORTS)

    def read(self, file: Path, mark: Mark) -> tuple[int, list[Spectrum]]:
        if file.suffix.lower() == ".da" and mark.count:
            # Months of scans may share one file, so only its end is read.
            tail = self._zoned(file, read_da(file, mark.count - 1))
            if tail and fingerprint(tail[0]) == mark.last:
                return mark.count, tail[1:]
        return super().read(file, mark)

    def load(self, file: Path) -> list[Spectrum]:
        return self._zoned(
            file, read_da(file) if file.suffix.lower() == ".da" else super().load(file)
        )

    def _zoned(self, file: Path, spectra: list[Spectrum]) -> list[Spectrum]:
        if self.settings.timezone and file.suffix.lower() in FOSS:  # they state no zone
            for spectrum in spectra:
                spectrum.time = spectrum.time and spectrum.time.replace(
                    tzinfo=self.settings.timezone
                )
        return spectra
