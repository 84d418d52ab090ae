"""Plays a table, a file or a folder of files as if an instrument were measuring them."""

import threading
from pathlib import Path
from weakref import WeakValueDictionary

from pydantic import field_validator

from specvigil.common.errors import InputError
from specvigil.drivers.driver import Driver, InstrumentError
from specvigil.drivers.stated import FileSettings
from specvigil.spectra.read import read_spectra
from specvigil.spectra.spectrum import Spectrum


class ReplaySettings(FileSettings):
    loop: bool = False

    @field_validator("path")
    @classmethod
    def _exists(cls, path: Path) -> Path:
        if not path.exists():
            raise ValueError(f"there is no file or folder {path}")
        return path


class _Recording:
    """One file, parsed once however many instruments play it."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.Lock()
        self._spectra: list[Spectrum] | None = None

    def spectra(self) -> list[Spectrum]:
        with self._lock:
            if self._spectra is None:
                self._spectra = list(read_spectra(self.file))
            return self._spectra


_recordings: WeakValueDictionary[tuple[Path, int, int], _Recording] = WeakValueDictionary()
_recordings_lock = threading.Lock()


def _recording(file: Path) -> _Recording:
    status = file.stat()
    with _recordings_lock:
        key = (file.resolve(), status.st_size, status.st_mtime_ns)
        return _recordings.setdefault(key, _Recording(file))


class Replay(Driver[ReplaySettings]):
    schema = ReplaySettings
    repeats = True
    _played = 0  # kept over a reopening, so that nothing plays twice

    @property
    def deadline(self) -> float:
        return 600.0  # opening parses every file

    def open(self) -> str:
        path = self.settings.path
        try:
            files = [path]
            if path.is_dir():
                files = sorted(f for f in path.iterdir() if f.is_file() and f.name[0] != ".")
            self._recordings = [_recording(file) for file in files]
            self._spectra = [
                self.settings.label(spectrum, recording.file)
                for recording in self._recordings
                for spectrum in recording.spectra()
            ]
        except OSError as error:
            raise InstrumentError(f"{path}: {error.strerror}. Check `path`") from error
        except InputError as error:
            raise InstrumentError(str(error)) from error
        if not self._spectra:
            raise InstrumentError(f"{path} holds no spectra. Check `path`")
        return f"{len(self._spectra)} spectra in {path}"

    def acquire(self) -> Spectrum | None:
        if self._played >= len(self._spectra) and not self.settings.loop:
            return None
        s = self._spectra[self._played % len(self._spectra)]
        self._played += 1
        # A new object with no time, for the daemon to stamp.
        return Spectrum(
            s.x, s.y, s.unit, s.signal, s.percent, None, s.id, s.point, s.readings, s.doubts
        )

    def close(self) -> None:
        self._spectra, self._recordings = [], []
