"""A Metrohm NIRS XDS, through the files that Vision exports. Its own link is encrypted."""

from pathlib import Path
from zoneinfo import ZoneInfo

from specvigil.drivers.folder import FolderFollower, FolderSettings, Mark, fingerprint
from specvigil.spectra.formats.foss import da_ends_whole, read_da
from specvigil.spectra.spectrum import Spectrum

EXPORTS = (".da", ".nir", ".cal", ".jdx", ".dx", ".jcm", ".txt", ".csv", ".tsv")


class XdsSettings(FolderSettings):
    timezone: ZoneInfo | None = None  # of Vision's computer, as a .da file states none


def _is_da(file: Path) -> bool:
    return file.suffix.lower() == ".da"


class Xds(FolderFollower[XdsSettings]):
    schema = XdsSettings

    def wants(self, name: str) -> bool:
        return name.endswith(EXPORTS)

    def grows(self, file: Path) -> bool:
        return _is_da(file) or super().grows(file)

    def cut_short(self, file: Path) -> bool:
        return _is_da(file) and not da_ends_whole(file)

    def read(self, file: Path, mark: Mark) -> tuple[int, list[Spectrum]]:
        if not _is_da(file):
            return super().read(file, mark)
        # Months of scans may share one file, so only its end is read, if that is as it was left.
        tail = self._records(file, mark.count - 1) if mark.count else []
        if tail and fingerprint(tail[0]) == mark.last:
            return mark.count, tail[1:]
        return mark.resume(self._records(file, 0))

    def _records(self, file: Path, start: int) -> list[Spectrum]:
        spectra = read_da(file, start)
        if zone := self.settings.timezone:
            for spectrum in spectra:
                spectrum.time = spectrum.time and spectrum.time.replace(tzinfo=zone)
        return spectra
