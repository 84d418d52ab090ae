"""Balance and sensor readings, kept for attaching to the spectra taken at the same time."""

from collections import Counter, deque
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from specvigil.spectra.spectrum import Spectrum

KEPT = 3600  # readings a source: an export can reach its folder long after the scan


class _Entry(NamedTuple):
    time: float
    lasts: float
    measured: Spectrum


class RecentReadings:
    def __init__(self) -> None:
        self._sources: dict[str, deque[_Entry]] = {}
        self._names: dict[str, frozenset[str]] = {}  # all that each source may give

    def expect(self, source: str, names: Iterable[str]) -> None:
        self._names[source] = frozenset(names)

    def forget(self, source: str) -> None:
        self._sources.pop(source, None)
        self._names.pop(source, None)

    def add(self, source: str, time: datetime, lasts: float, measured: Spectrum) -> None:
        self._names[source] = self._names.get(source, frozenset()).union(measured.readings)
        entries = self._sources.setdefault(source, deque(maxlen=KEPT))
        entries.append(_Entry(time.timestamp(), lasts, measured))

    def end(self, source: str, time: datetime) -> None:
        if (entries := self._sources.get(source)) and entries[-1].measured.readings:
            self.add(source, time, 0, Spectrum())

    def at(
        self, time: datetime, sources: list[str] | None
    ) -> tuple[dict[str, float | str], dict[str, tuple[str, ...]]]:
        """The nearest readings, and any doubts by name. A name in two sources is `source.name`."""
        if not self._sources:
            return {}, {}
        offered = {
            s: n for s, n in self._names.copy().items() if n and (sources is None or s in sources)
        }
        # Counted over silent sources too, so that one never stands in for another.
        counts = Counter(name for names in offered.values() for name in names)
        readings, doubts = {}, {}
        for source in offered:
            if entry := self._nearest(source, time.timestamp()):
                for name, value in entry.measured.readings.items():
                    key = name if counts[name] <= 1 else f"{source}.{name}"
                    readings[key] = value
                    if entry.measured.doubts:
                        doubts[key] = entry.measured.doubts
        return readings, doubts

    def _nearest(self, source: str, time: float) -> _Entry | None:
        entries = self._sources.get(source)
        if not entries:
            return None
        best = entries[-1]
        if best.time > time:
            best = min(entries.copy(), key=lambda entry: abs(entry.time - time))
        return best if abs(best.time - time) <= best.lasts else None
