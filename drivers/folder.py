"""Follows a folder that another program writes spectra into, and takes each spectrum once."""

import hashlib
import json
import os
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import Field

from specvigil.common.errors import InputError
from specvigil.drivers.driver import Driver, InstrumentError, SampleError
from specvigil.drivers.stated import FileSettings
from specvigil.spectra.read import holds_table, read_spectra
from specvigil.spectra.spectrum import Spectrum

PATIENCE = 5  # times `settle`: how long a file that looks unfinished gets to be finished
FORGET = 7 * 86400  # seconds for which a deleted file is remembered
TEXT = (".csv", ".tsv", ".txt", ".dpt", ".asc", ".prn")  # no stated length: only a newline ends it


class FolderSettings(FileSettings):
    pattern: str | None = None
    subfolders: bool = False
    settle: float = Field(2, gt=0)


@dataclass(frozen=True)
class Mark:
    """How far a file has been taken. Journals keep it, so its fields may only be added to."""

    count: int = 0
    first: str = ""  # fingerprints of the first spectrum, and of the last one taken
    last: str = ""
    time: float | None = None  # of the last one taken, where the file states it
    version: str = ""  # the file's size and date, once all of it has been taken

    def resume(self, spectra: list[Spectrum]) -> tuple[int, list[Spectrum]]:
        start = self._start(spectra)
        return start, spectra[start:]

    def _start(self, spectra: list[Spectrum]) -> int:
        """Where the new spectra begin, in a file that has grown, been edited or been replaced."""
        if not self.count or not spectra:
            return 0
        for index in reversed(range(min(self.count, len(spectra)))):
            if fingerprint(spectra[index]) == self.last:
                return index + 1
        prints = [fingerprint(spectrum) for spectrum in spectra]
        if self.last in prints:
            return prints.index(self.last) + 1
        if prints[0] != self.first:
            return 0
        if self.time is None:
            return max(1, self.count - 1)  # the last one taken was deleted or changed
        return sum(bool(s.time and s.time.timestamp() <= self.time) for s in spectra)


def fingerprint(spectrum: Spectrum) -> str:
    # The clock's reading without its zone, which may be set otherwise after a restart.
    clock = spectrum.time and spectrum.time.replace(tzinfo=None)
    return hashlib.sha256(f"{spectrum.id} {clock}".encode() + spectrum.y.tobytes()).hexdigest()[:16]


@dataclass(slots=True)
class _Watch:
    """Times are this machine's monotonic ones, as a share's clock may be far off."""

    version: str
    changed: float  # when this version was first seen
    waiting: float  # since when the file has held something untaken
    done: bool = False
    reported: bool = False


def _version(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


S = TypeVar("S", bound=FolderSettings)


class FolderFollower(Driver[S]):
    drains = True

    def __init__(self, settings: S, bookmarks: Mapping[str, str] | None = None) -> None:
        super().__init__(settings, bookmarks)
        self._watches: dict[str, _Watch] = {}
        self._gone: dict[str, float] = {}  # since when each file has been missed
        self._forget_at = 0.0
        self._files: deque[str] = deque()
        self._spectra: deque[Spectrum] = deque()

    @abstractmethod
    def wants(self, name: str) -> bool:
        """Whether a file of this lower-case name holds spectra, when no `pattern` is set."""

    def grows(self, file: Path) -> bool:
        """Whether spectra are appended to it, so that each is whole once another follows."""
        return file.suffix.lower() in TEXT and holds_table(file)

    def cut_short(self, file: Path) -> bool:
        """Whether `read` left out an unfinished spectrum at the end."""
        return False

    def read(self, file: Path, mark: Mark) -> tuple[int, list[Spectrum]]:
        """The index of the first new spectrum, and the spectra from there on."""
        return mark.resume(read_spectra(file))

    @property
    def deadline(self) -> float:
        return 120.0  # a large file on a slow share

    def open(self) -> str:
        self._scan()
        return f"{self.settings.path}, with {len(self._watches)} files of spectra"

    def acquire(self) -> Spectrum | None:
        if not (self._spectra or self._files):
            self._scan()
        while self._files and not self._spectra:
            self._take(self._files.popleft())
        if not self._spectra:
            return None
        spectrum = self._spectra.popleft()
        assert spectrum.bookmark
        self.bookmarks.update([spectrum.bookmark])
        return spectrum

    def close(self) -> None:
        self._watches.clear()
        self._files.clear()
        self._spectra.clear()

    def _mark(self, name: str) -> Mark:
        return Mark(*json.loads(self.bookmarks.get(name) or "[]"))

    def _listing(self, folder: Path, prefix: str = "") -> Iterator[tuple[int, str, str]]:
        pattern = self.settings.pattern
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name.lower()
                if name.startswith((".", "~")):
                    continue
                try:
                    if entry.is_dir(follow_symlinks=False):
                        if self.settings.subfolders:
                            yield from self._listing(Path(entry), f"{prefix}{entry.name}/")
                    elif entry.is_file() and (
                        fnmatchcase(name, pattern.lower()) if pattern else self.wants(name)
                    ):
                        # Windows lists an old size for a file that its writer still has open.
                        status = os.stat(entry)  # noqa: PTH116
                        yield status.st_mtime_ns, prefix + entry.name, _version(status)
                except FileNotFoundError:
                    continue

    def _scan(self) -> None:
        try:
            listing = sorted(self._listing(self.settings.path))
        except OSError as error:
            raise InstrumentError(
                f"cannot list {error.filename}: {error.strerror}. Check `path`, its permissions, "
                "and that the share is mounted"
            ) from error
        now = time.monotonic()
        watches = {}
        for _, name, version in listing:
            watch = self._watches.get(name)
            if watch is None or watch.version != version:
                waiting = watch.waiting if watch and not watch.done else now
                watch = _Watch(
                    version, now, waiting, done=self._mark(_key(name)).version == version
                )
            watches[name] = watch
        self._watches = watches
        self._files = deque(
            name
            for name, watch in watches.items()
            if not watch.done and now - watch.waiting >= self.settings.settle
        )
        self._scanned = now
        if watches and now >= self._forget_at:  # an empty folder may be a share that is unmounted
            self._forget_the_long_gone(now)

    def _forget_the_long_gone(self, now: float) -> None:
        gone = self.bookmarks.keys() - set(map(_key, self._watches))
        self._gone = {key: self._gone.get(key, now) for key in gone}
        self.bookmarks |= {key: "" for key, since in self._gone.items() if now - since > FORGET}
        self._forget_at = now + FORGET / 100

    def _take(self, name: str) -> None:
        file, watch, mark = self.settings.path / name, self._watches[name], self._mark(_key(name))
        still = (self._scanned - watch.changed) / self.settings.settle
        try:
            if still < 1 and not self.grows(file):
                return
            start, spectra = self.read(file, mark)
            spectra = [self.settings.label(spectrum, file) for spectrum in spectra]
            intact = len(spectra)  # a copy may set the size first, and leave blanks at the end
            while intact and not np.isfinite(spectra[intact - 1].y).all():
                intact -= 1
            finished = intact == len(spectra) and _ends_line(file)
            cut = self.cut_short(file)
            status = file.stat()
            unchanged = _version(status) == watch.version
            watch.done = unchanged and still >= (1 if finished else PATIENCE)
            if not watch.done:
                spectra = spectra[: max(0, intact - 1)] if self.grows(file) else []
        except InputError as error:
            watch.done = still >= PATIENCE  # until it changes
            self._report(watch, still, str(error))
            return
        except OSError as error:  # perhaps locked by its writer, so it is tried again
            self._report(watch, still, f"{file}: {error.strerror}. Check its permissions")
            return
        if cut and watch.done:
            watch.done = still >= PATIENCE
        first = mark.first if start or not spectra else fingerprint(spectra[0])
        for count, spectrum in enumerate(spectra, start + 1):
            whole = watch.done and count == start + len(spectra)
            stated = spectrum.time.timestamp() if spectrum.time else None
            taken = Mark(count, first, fingerprint(spectrum), stated, watch.version * whole)
            spectrum.bookmark = (_key(name), json.dumps(astuple(taken)))
            spectrum.id = spectrum.id or _key(file.stem)
            if not spectrum.time:  # a microsecond apart, or a time series would keep only one
                spectrum.time = datetime.fromtimestamp(status.st_mtime, UTC)
                spectrum.time += timedelta(microseconds=count - 1)
            self._spectra.append(spectrum)
        if cut:
            self._report(watch, still, f"{file}: its last spectrum is cut short. Export it again")

    def _report(self, watch: _Watch, still: float, problem: str) -> None:
        if still >= PATIENCE and not watch.reported:
            watch.reported = True
            raise SampleError(_key(problem))


def _ends_line(file: Path) -> bool:
    if file.suffix.lower() not in TEXT:
        return True
    with file.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - 2))
        return stream.read().rstrip(b"\0").endswith((b"\n", b"\r"))  # a NUL follows it in UTF-16


def _key(name: str) -> str:
    """Text that can be stored, even from a file's name in another encoding."""
    return name.encode(errors="backslashreplace").decode()
