"""Tells a half-written export from a whole one, by the axes that the instrument has given."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from specvigil.spectra.spectrum import Floats, Spectrum

AGREEING_SCANS = 3  # so many that stop at the same channel show that the range has been changed
FRAGMENT = 5  # fewer channels than this may be the first lines of an export, misread


class Axis(NamedTuple):
    """An axis's length and beginning, by which it is recognised."""

    channels: int
    first: float
    step: float  # to the second channel

    @classmethod
    def of(cls, x: Floats) -> Self:
        """Summarise an axis that has at least one channel."""
        return cls(len(x), float(x[0]), float(x[1] - x[0]) if len(x) > 1 else 0.0)

    def starts_like(self, other: "Axis") -> bool:
        """Whether both begin alike, within the shift that an FTIR shows between scans."""
        same_step = abs(self.step - other.step) <= abs(other.step) / 10
        return same_step and abs(self.first - other.first) <= abs(other.step) / 2

    def matches(self, other: "Axis") -> bool:
        """Whether both are the same axis."""
        return self.channels == other.channels and self.starts_like(other)


class KnownAxes:
    """The axes of whole spectra, and the files that stop short of one."""

    def __init__(self, axes: Iterable[Axis]) -> None:
        self._whole: list[Axis] = []
        self._short: dict[str, tuple[Axis, dict[bytes, float]]] = {}  # each scan, and when seen
        for axis in axes:
            self.learn(axis)

    def __bool__(self) -> bool:
        return bool(self._whole)

    def knows(self, axis: Axis) -> bool:
        """Whether whole spectra have had this axis."""
        return any(map(axis.matches, self._whole))

    def learn(self, axis: Axis, earlier: Axis | None = None) -> None:
        """Accept an axis. If its file had a shorter one `earlier`, that was only its beginning."""
        if earlier and earlier.channels < axis.channels:
            self._whole = [known for known in self._whole if not earlier.matches(known)]
        if not self.knows(axis):
            self._whole.append(axis)

    def longer_than(self, axis: Axis) -> Axis | None:
        """The known axis of which this is only the beginning, if there is one."""
        if self.knows(axis):
            return None
        for known in reversed(self._whole):
            is_fragment = axis.channels < FRAGMENT or axis.starts_like(known)
            if axis.channels < known.channels and is_fragment:
                return known
        return None

    def note_short(self, name: str, spectrum: Spectrum, now: float) -> None:
        """Count a file that stops short. One that is overwritten counts for each of its scans."""
        axis = Axis.of(spectrum.x)
        if name not in self._short or not axis.matches(self._short[name][0]):
            self._short[name] = (axis, {})
        scan = spectrum.y[:-1].tobytes()  # the last number may still be gaining digits
        self._short[name][1].setdefault(scan, now)

    def forget_short(self, name: str) -> None:
        """Stop counting a file, which is now whole or gone."""
        self._short.pop(name, None)

    def accept_if_lasting(self, axis: Axis, seen_before: float) -> list[str]:
        """Accept a short axis if enough scans have it, since long enough. Give their files."""
        files = {name: scans for name, (own, scans) in self._short.items() if own.matches(axis)}
        seen = [moment for scans in files.values() for moment in scans.values()]
        if len(seen) < AGREEING_SCANS or min(seen) > seen_before:
            return []
        self.learn(axis)
        for name in files:
            del self._short[name]
        return list(files)
