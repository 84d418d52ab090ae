"""Which spectra have been taken, known by their content, and how that is kept in bookmarks.

A file's fingerprints are kept in small pages, so that taking a spectrum rewrites one page, however
long the file is. A page is a bookmark. Its key is the file's name, with "//" and the page's number
after the first. Its value is a JSON object, and the last page also says how far the file was read.
Journals keep these, so their fields may only be added to.
"""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import orjson

from specvigil.drivers.folders.axes import Axis
from specvigil.drivers.folders.old_marks import OldMark
from specvigil.spectra.spectrum import Spectrum

PAGE = 32  # fingerprints
FORGET = 7 * 86400  # seconds for which a spectrum that has left the folder is remembered
MOST_GONE = 200_000  # of those spectra; past this, the oldest are forgotten sooner
UNNAMED_ROW = re.compile(r"row \d+")  # a table's name for a row whose id is blank


class Fingerprints:
    """Gives each spectrum of one file, in turn, a short text that stands for its content."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._seen: Counter[str] = Counter()

    def next(self, spectrum: Spectrum) -> str:
        """The next spectrum's fingerprint."""
        # The clock's reading without its zone, which may be set otherwise after a restart.
        clock = spectrum.time and spectrum.time.replace(tzinfo=None)
        sample = None if UNNAMED_ROW.fullmatch(spectrum.id or "") else spectrum.id
        words = f"{sample} {spectrum.point} {clock}"
        if not len(spectrum.y):
            words += f" {sorted(spectrum.readings.items())}"
        if not clock and not (len(spectrum.y) and _has_a_number(spectrum)):
            words += f" {self._name} {spectrum.doubts}"  # other measurements could be just the same
        fingerprint = _digest(words.encode() + spectrum.y.tobytes())
        if clock:
            return fingerprint
        # With no time to tell them apart, equal rows of one file are separate measurements.
        self._seen[fingerprint] += 1
        count = self._seen[fingerprint]
        return fingerprint if count == 1 else _digest(f"{fingerprint} {count}".encode())


def _has_a_number(spectrum: Spectrum) -> bool:
    return math.isfinite(spectrum.y[0]) or bool(np.isfinite(spectrum.y).any())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Progress:
    """How far a file has been read."""

    version: str = ""  # the file's size and date, once all of it has been taken
    axis: Axis | None = None
    count: int = 0  # every spectrum up to this one has been taken
    last: str = ""  # that one's fingerprint


@dataclass(slots=True)
class _File:
    pages: dict[int, list[str]] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)
    last_page: int = 0


class TakenSpectra:
    """The fingerprints of the spectra taken from a folder, with the files that hold them."""

    def __init__(self, bookmarks: Mapping[str, str]) -> None:
        self._old_marks: dict[str, OldMark] = {}
        self._files: dict[str, _File] = {}
        self._unsaved: set[str] = set()  # files whose last page has changed
        self._deleted: list[str] = []  # keys
        self._left: dict[str, set[int]] = {}  # pages whose spectra are no longer in their file
        self._gone_since: dict[tuple[str, int], float] = {}
        for key, value in bookmarks.items():
            if value.startswith(("[", "{")):
                self._load(key, orjson.loads(value))
        self._known = self._all_fingerprints()

    def __contains__(self, fingerprint: str) -> bool:
        return fingerprint in self._known

    def progress(self, name: str) -> Progress:
        """How far this file has been read."""
        return self._files[name].progress if name in self._files else Progress()

    def axes(self) -> list[Axis]:
        """The axis that each file last had."""
        return [file.progress.axis for file in self._files.values() if file.progress.axis]

    def take(self, name: str, fingerprint: str, progress: Progress) -> tuple[str, str]:
        """Remember a new spectrum, and give the bookmark to journal with its results."""
        self._add(name, [fingerprint])
        self._files[name].progress = progress
        self._unsaved.discard(name)
        return self._bookmark(name)

    def convert_old_mark(self, name: str, spectra: Iterable[Spectrum], version: str) -> None:
        """Turn a file's bookmark of release 0.1.0, if it has one, into fingerprints."""
        if mark := self._old_marks.pop(name, None):
            taken = mark.taken(spectra, version)
            fingerprints = map(Fingerprints(name).next, spectra)
            found = [each for position, each in enumerate(fingerprints) if position in taken]
            self.found_in(name, found, whole_file=False)

    def found_in(self, name: str, fingerprints: Iterable[str], whole_file: bool) -> None:
        """Note spectra that a file holds and that were taken before, perhaps from another file."""
        pages = self._files[name].pages if name in self._files else {}
        found = set(fingerprints)
        if others := found.difference(*pages.values()):
            self._add(name, sorted(others))
        if whole_file:
            self._left[name] = {n for n, page in pages.items() if found.isdisjoint(page)}

    def advance(self, name: str, progress: Progress) -> None:
        """Note how far a file has been read, when it had nothing new."""
        if progress != self.progress(name):
            self._files.setdefault(name, _File({0: []})).progress = progress
            self._unsaved.add(name)

    def unsaved(self) -> dict[str, str]:
        """Hand over, once, the bookmarks that no spectrum has carried."""
        changes = dict.fromkeys(self._deleted, "") | dict(map(self._bookmark, self._unsaved))
        self._deleted, self._unsaved = [], set()
        return changes

    def forget_old(self, is_present: Callable[[str], bool], now: float) -> None:
        """Forget the pages whose spectra left the folder long ago. To be called now and then."""
        gone_since = {}
        for name, file in self._files.items():
            gone = set(file.pages)
            if is_present(name):
                gone = self._left.get(name, set()) - {file.last_page}
            for number in sorted(gone):
                gone_since[name, number] = self._gone_since.get((name, number), now)
        self._gone_since = gone_since
        count = sum(len(self._files[name].pages[number]) for name, number in gone_since)
        for (name, number), since in sorted(gone_since.items(), key=lambda item: item[1]):
            # What has only just gone may be a table that is being written again.
            if now - since > FORGET or (count > MOST_GONE and since < now):
                count -= self._delete(name, number)
        self._known = self._all_fingerprints()

    def _load(self, key: str, value: list[object] | dict[str, object]) -> None:
        name, _, number = key.partition("//")
        file = self._files.setdefault(name, _File())
        if isinstance(value, list):
            self._old_marks[name] = OldMark(*value)  # type: ignore[arg-type]
            file.pages[0] = []
            return
        page = int(number or 0)
        file.pages[page] = str(value.pop("spectra")).split()
        if page >= file.last_page:
            axis = value.pop("axis")
            file.last_page = page
            file.progress = Progress(axis=axis and Axis(*axis), **value)  # type: ignore[arg-type,misc]

    def _add(self, name: str, fingerprints: list[str]) -> None:
        file = self._files.setdefault(name, _File({0: []}))
        # A page is left only once it has been saved, so one bookmark holds all that is unsaved.
        if len(file.pages[file.last_page]) >= PAGE and name not in self._unsaved:
            file.last_page += 1
        file.pages.setdefault(file.last_page, []).extend(fingerprints)
        self._left.get(name, set()).discard(file.last_page)
        self._known.update(fingerprints)
        self._unsaved.add(name)

    def _bookmark(self, name: str) -> tuple[str, str]:
        file = self._files[name]
        progress = file.progress
        value = {
            "version": progress.version,
            "axis": progress.axis and list(progress.axis),
            "count": progress.count,
            "last": progress.last,
            "spectra": " ".join(file.pages[file.last_page]),
        }
        return _key(name, file.last_page), orjson.dumps(value).decode()

    def _delete(self, name: str, number: int) -> int:
        file = self._files[name]
        self._deleted.append(_key(name, number))
        self._left.get(name, set()).discard(number)
        page = file.pages.pop(number)
        if not file.pages:
            del self._files[name]
            self._unsaved.discard(name)
            self._left.pop(name, None)
            self._old_marks.pop(name, None)
        return len(page)

    def _all_fingerprints(self) -> set[str]:
        return set().union(*(page for file in self._files.values() for page in file.pages.values()))


def _key(name: str, page: int) -> str:
    return f"{name}//{page}" if page else name


def storable(text: str) -> str:
    """Make text that can be stored, even from a file's name in another encoding."""
    return text.encode(errors="backslashreplace").decode()
