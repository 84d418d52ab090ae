"""Plays a table, a file or a folder of files as if an instrument were measuring them."""

import threading
from pathlib import Path
from weakref import WeakValueDictionary

from pydantic import field_validator

from specvigil.common.errors import InputError
from specvigil.drivers.driver import Driver, InstrumentError
from specvigil.drivers.file_settings import FileSettings
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.read import read_spectra
from specvigil.spectra.spectrum import Spectrum


class ReplaySettings(FileSettings):
    """The recorded spectra, and whether to start again at their end."""

    loop: bool = False

    @field_validator("path")
    @classmethod
    def _exists(cls, path: Path) -> Path:
        if not path.exists():
            raise ValueError(f"there is no file or folder {path}")
        return path


class _Recording:
    """One file, parsed once however many instruments play it."""

    def __init__(self, file: Path, options: ReadOptions) -> None:
        self.file, self._options = file, options
        self._lock = threading.Lock()
        self._spectra: list[Spectrum] | None = None

    def spectra(self) -> list[Spectrum]:
        with self._lock:
            if self._spectra is None:
                self._spectra = list(read_spectra(self.file, self._options))
            return self._spectra


_recordings: WeakValueDictionary[tuple[object, ...], _Recording] = WeakValueDictionary()
_recordings_lock = threading.Lock()


def _recording(file: Path, options: ReadOptions) -> _Recording:
    status = file.stat()
    with _recordings_lock:
        key = (file.resolve(), status.st_size, status.st_mtime_ns, options)
        return _recordings.setdefault(key, _Recording(file, options))


class Replay(Driver[ReplaySettings]):
    """Gives one recorded spectrum at each poll."""

    schema = ReplaySettings
    recorded = True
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
            self._recordings = [_recording(file, self.settings.read_options()) for file in files]
            self._spectra: list[Spectrum] = []
            for recording in self._recordings:
                for spectrum in recording.spectra():
                    self.settings.check_labels(spectrum, recording.file)
                    self._spectra.append(spectrum)
        except OSError as error:
            raise InstrumentError(f"{path}: {error.strerror}. Check `path`") from error
        except InputError as error:
            raise InstrumentError(str(error)) from error
        if not self._spectra:
            raise InstrumentError(f"{path} holds no spectra. Check `path`")
        return f"{len(self._spectra)} spectra in {path}"

    def acquire(self) -> Spectrum | None:
        if not self.has_waiting():
            return None
        recorded = self._spectra[self._played % len(self._spectra)]
        self._played += 1
        # A new object with no time, for the daemon to stamp.
        return Spectrum(
            recorded.x,
            recorded.y,
            recorded.unit or self.settings.unit,
            recorded.signal or self.settings.signal,
            recorded.percent,
            id=recorded.id,
            point=recorded.point,
            readings=recorded.readings,
            doubts=recorded.doubts,
        )

    def has_waiting(self) -> bool:
        return self.settings.loop or self._played < len(self._spectra)

    def close(self) -> None:
        self._spectra, self._recordings = [], []
