"""Reads the bookmarks of release 0.1.0, which kept a position in each file."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from specvigil.spectra.spectrum import Spectrum


@dataclass(frozen=True)
class OldMark:
    """How far release 0.1.0 had taken a file."""

    count: int = 0
    first: str = ""  # fingerprints of the first spectrum, and of the last one taken
    last: str = ""
    time: float | None = None  # of the last one taken, where the file states it
    version: str = ""  # the file's size and date, once all of it had been taken

    def taken(self, spectra: Iterable[Spectrum], version: str) -> set[int]:
        """Work out the positions of the spectra that were taken, in the file as it is now."""
        if version == self.version:
            return {position for position, _ in enumerate(spectra)}
        times: list[float | None] = []
        firsts, lasts = [], []
        for position, spectrum in enumerate(spectra):
            times.append(spectrum.time.timestamp() if spectrum.time else None)
            if self.first in _old_fingerprints(spectrum, 1):
                firsts.append(position)
            if self.last in _old_fingerprints(spectrum, self.count):
                lasts.append(position)
        if lasts:
            # Of equal rows, it is the one nearest to where it was.
            last = min(lasts, key=lambda position: abs(position + 1 - self.count))
            first = firsts[0] if firsts else 0
            between = range(min(first, last), max(first, last) + 1)
            # If new rows have been sorted in among them, the oldest are those that were taken.
            by_age = sorted(between, key=lambda at: (at not in (first, last), times[at] or 0))
            return set(by_age[: self.count])
        if not firsts:  # another file under the old name
            return set()
        if self.time is None:  # the last one taken was deleted or changed
            return set(range(firsts[0], firsts[0] + max(1, self.count - 1)))
        return {position for position, time in enumerate(times) if time and time <= self.time}


def _old_fingerprints(spectrum: Spectrum, number: int) -> set[str]:
    """The fingerprints that release 0.1.0 could have given a spectrum.

    It numbered a table's unnamed rows, and could not read every kind of date.
    """
    values = spectrum.y.tobytes()
    return {
        hashlib.sha256(f"{sample} {clock}".encode() + values).hexdigest()[:16]
        for sample in ([spectrum.id] if spectrum.id else [None, number])
        for clock in {None, spectrum.time and spectrum.time.replace(tzinfo=None)}
    }
