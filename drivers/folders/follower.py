"""Follows a folder that another program writes spectra into, and takes each spectrum once."""

import math
import re
import time
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import Field

from specvigil.common.errors import InputError
from specvigil.drivers.driver import Driver, InstrumentError, SampleError
from specvigil.drivers.file_settings import FileSettings
from specvigil.drivers.folders.axes import AGREEING_SCANS, Axis, KnownAxes
from specvigil.drivers.folders.exports import (
    Export,
    Rest,
    grows,
    is_da,
    read_da_export,
    read_export,
)
from specvigil.drivers.folders.intake import FileRead, Intake
from specvigil.drivers.folders.listing import Listing, Version, version_of
from specvigil.drivers.folders.taken import FORGET, Fingerprints, TakenSpectra, storable
from specvigil.spectra.read import is_readable_name
from specvigil.spectra.spectrum import Spectrum

PATIENCE = 5  # times `settle`: how long a file that looks unfinished gets to be finished
LONGEST_SEARCH = 10.0  # seconds spent on files with nothing new, before the poll ends
LONG_DA = 200  # records, beyond which only the end of a growing .da file is read
XDS_SUFFIXES = (".da", ".nir", ".cal", ".jdx", ".dx", ".jcm", ".txt", ".csv", ".tsv")


class FolderSettings(FileSettings):
    """The folder, and which of its files to take."""

    pattern: str | None = None
    subfolders: bool = False
    settle: float = Field(2, gt=0)
    timezone: ZoneInfo | None = None  # of Vision's computer, as a .da file states none


@dataclass(slots=True)
class _Waiting:
    """A file that may hold something new. Times are this machine's monotonic ones."""

    version: Version
    since: float
    changed: float  # when this version was first seen
    read_at: Rest | None = None  # how long this version had rested when it was last read
    failing_since: float | None = None


class Folder(Driver[FolderSettings]):
    """Takes each whole spectrum once, from files of any format that can be read."""

    schema = FolderSettings
    drains = True
    noisy = True

    def __init__(
        self, settings: FolderSettings, bookmarks: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(settings)
        self._taken = TakenSpectra(bookmarks or {})
        self._axes = KnownAxes(self._taken.axes())
        self._reported: dict[str, Counter[str]] = {}  # by file
        self._problems: deque[str] = deque()
        self._forget_at = 0.0
        self._options = settings.read_options()
        self._start_afresh()

    def wants(self, name: str) -> bool:
        """Whether a file of this lower-case name holds spectra, when no `pattern` is set."""
        return is_readable_name(name)

    @property
    def deadline(self) -> float:
        return 120.0  # a large file on a slow share

    def open(self) -> str:
        self._look_for_changes()
        return f"{self.settings.path}, with {len(self._listing.files)} files of spectra"

    def acquire(self) -> Spectrum | None:
        if not (self._intake or self._due or self._problems):
            self._look_for_changes()
        end = time.monotonic() + LONGEST_SEARCH
        while self._due and not (self._intake or self._problems) and time.monotonic() < end:
            self._visit(self._due.popleft())
        if self._problems:
            raise SampleError(storable(self._problems.popleft()))
        return self._intake.take_next() if self._intake else None

    def has_waiting(self) -> bool:
        return bool(self._intake) and not self._problems

    def changed_bookmarks(self) -> dict[str, str]:
        return self._taken.unsaved()

    def advice(self) -> str | None:
        if not self._listing.unreadable:
            return None
        path, reason = next(iter(self._listing.unreadable.items()))
        return storable(f"cannot read {self.settings.path / path}: {reason}. Check its permissions")

    def close(self) -> None:
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Forget the listing and the files that wait. What has been taken is kept."""
        self._listing = Listing(self.settings.path, self._matches, self.settings.subfolders)
        self._waiting: dict[str, _Waiting] = {}
        self._due: deque[str] = deque()
        self._intake = Intake(self.settings, self._taken)

    def _matches(self, name: str) -> bool:
        pattern = self.settings.pattern
        return fnmatchcase(name, pattern.lower()) if pattern else self.wants(name)

    def _look_for_changes(self) -> None:
        try:
            changes = self._listing.changes()
        except OSError as error:
            raise InstrumentError(
                f"cannot list {self.settings.path}: {error.strerror}. Check `path`, its "
                "permissions, and that the share is mounted"
            ) from error
        now = time.monotonic()
        for path in changes:
            version = self._listing.files.get(path)
            if version is None:
                self._waiting.pop(path, None)
                self._reported.pop(path, None)
                self._axes.forget_short(path)
            elif str(version) != self._taken.progress(storable(path)).version:
                self._note_version(path, version, now)
        settle = self.settings.settle
        due = [path for path, waiting in self._waiting.items() if now - waiting.since >= settle]
        due.sort(key=lambda path: (self._waiting[path].version.modified_ns, path))
        self._due = deque(due)
        # An empty folder may be a share that is not mounted.
        if self._listing.files and now >= self._forget_at:
            self._forget_old(now)

    def _forget_old(self, now: float) -> None:
        present = set(map(storable, self._listing.files))
        hidden = tuple(map(storable, self._listing.unreadable))
        self._taken.forget_old(lambda name: name in present or name.startswith(hidden), now)
        self._forget_at = now + FORGET / 100

    def _note_version(self, path: str, version: Version, now: float) -> _Waiting:
        waiting = self._waiting.setdefault(path, _Waiting(version, now, now))
        if waiting.version != version:
            waiting.version, waiting.changed, waiting.read_at = version, now, None
        return waiting

    def _rest(self, waiting: _Waiting) -> Rest:
        settles = (time.monotonic() - waiting.changed) / self.settings.settle
        if settles >= PATIENCE:
            return Rest.LONG
        return Rest.SETTLED if settles >= 1 else Rest.CHANGING

    def _visit(self, path: str) -> None:
        """Read a waiting file, if it has changed or rested since it was last read."""
        file, waiting = self.settings.path / path, self._waiting[path]
        try:
            self._note_version(path, version_of(file), time.monotonic())
            rest = self._rest(waiting)
            if rest != waiting.read_at and (rest > Rest.CHANGING or grows(file, self._options)):
                self._read(path, waiting.version, rest)
                waiting.failing_since = None
        except InputError as error:
            self._report_if_lasting(path, waiting, str(error))
            self._give_up(path, rest, str(error))
        except FileNotFoundError:
            return  # the listing will say so
        except OSError as error:  # perhaps locked by its writer, so it is tried again
            problem = f"{file}: {error.strerror}. Check its permissions"
            self._report_if_lasting(path, waiting, problem)
            return
        waiting.read_at = rest

    def _report_if_lasting(self, path: str, waiting: _Waiting, problem: str) -> None:
        """Report a file that stays unreadable, even if it never rests."""
        now = time.monotonic()
        if waiting.failing_since is None:
            waiting.failing_since = now
        if now - waiting.failing_since >= PATIENCE * self.settings.settle:
            self._report(path, [problem])

    def _give_up(self, path: str, rest: Rest, problem: str) -> None:
        """After a long rest, report what is wrong with a file, and leave it until it changes."""
        if rest == Rest.LONG:
            self._waiting.pop(path, None)
            self._report(path, [problem])

    def _report(self, path: str, problems: list[str]) -> None:
        """Report each problem once, even when its row moves to another line."""
        reported = self._reported.setdefault(path, Counter())
        seen: Counter[str] = Counter()
        for problem in problems:
            kind = re.sub(r"\b(line|row) \d+", "", problem)
            seen[kind] += 1
            if seen[kind] > reported[kind]:
                reported[kind] += 1
                self._problems.append(problem)

    def _read(self, path: str, version: Version, rest: Rest) -> None:
        file, name = self.settings.path / path, storable(path)
        if is_da(file):
            export = self._read_da(file, name)
        else:
            export = read_export(file, self._options, waited=rest == Rest.LONG)
        if export.first:
            self._taken.convert_old_mark(name, export.spectra, str(version))
        if not self._is_ready(path, export, rest):
            return
        axis = earlier = self._taken.progress(name).axis
        if export.first and len(export.first.x):
            axis = Axis.of(export.first.x)
        finished = self._intake.add(FileRead(file, name, version, rest, export), axis)
        if axis:
            self._axes.learn(axis, earlier)
            self._axes.forget_short(path)

        if export.bad_rows:
            self._report(path, export.bad_rows)
        elif finished and not export.cut:
            self._reported.pop(path, None)
        if export.cut:
            self._give_up(path, rest, f"{file}: {export.cut}")
        elif finished:
            del self._waiting[path]

    def _read_da(self, file: Path, name: str) -> Export:
        """Read only the end of a long file, if it has grown from what was last read."""
        progress, zone = self._taken.progress(name), self.settings.timezone
        if progress.count > LONG_DA:
            export = read_da_export(file, progress.count - 1, zone)
            records = iter(export.spectra)
            last, following = next(records, None), next(records, None)
            grown = following or export.cut or not progress.version
            if last and grown and Fingerprints(name).next(last) == progress.last:
                return export
        return read_da_export(file, 0, zone)

    def _is_ready(self, path: str, export: Export, rest: Rest) -> bool:
        """Whether a file's spectra can be taken now, and are not the start of longer ones."""
        file, first = self.settings.path / path, export.first
        if first is None or Fingerprints(storable(path)).next(first) in self._taken:
            return export.by_rows or rest > Rest.CHANGING
        if not len(first.x):
            if self._axes and not first.time:  # perhaps the header of an export, and no more
                self._give_up(path, rest, f"{file}: it holds no spectrum. Export it again")
                return False
            return bool(first.time) or rest > Rest.CHANGING
        if not export.by_rows and rest == Rest.CHANGING:
            return False
        axis = Axis.of(first.x)
        if not export.states_length and (longer := self._axes.longer_than(axis)):
            self._hold_short_file(path, first, longer, rest)
            return False
        return not export.unsure or rest == Rest.LONG or self._axes.knows(axis)

    def _hold_short_file(self, path: str, first: Spectrum, longer: Axis, rest: Rest) -> None:
        file, axis, now = self.settings.path / path, Axis.of(first.x), time.monotonic()
        self._axes.note_short(path, first, now)
        held = self._axes.accept_if_lasting(axis, now - (PATIENCE - 1) * self.settings.settle)
        if not held:
            problem = (
                f"{file}: it stops after {axis.channels} of the usual {longer.channels} channels, "
                f"so it waits to be finished. If the range was changed on purpose, it is taken "
                f"when {AGREEING_SCANS} scans have the new one"
            )
            self._give_up(path, rest, problem)
            return
        self._problems.append(
            f"{self.settings.path}: the exports now have {axis.channels} channels, not "
            f"{longer.channels}. Check that the instrument's range was changed on purpose"
        )
        self._due.clear()
        # They are read again at the next look, oldest first.
        for each in self._listing.files.keys() & held:
            self._waiting[each] = _Waiting(self._listing.files[each], -math.inf, -math.inf)


class OpusFolder(Folder):
    """A Bruker FTIR that OPUS runs by itself, through the folder that OPUS saves to."""

    flow_cell = True

    def wants(self, name: str) -> bool:
        return "." in name and name.rpartition(".")[2].isdecimal()  # sample.0, sample.1, ...


class Xds(Folder):
    """A Metrohm NIRS XDS, through the files that Vision exports. Its own link is encrypted."""

    def wants(self, name: str) -> bool:
        return name.endswith(XDS_SUFFIXES)
